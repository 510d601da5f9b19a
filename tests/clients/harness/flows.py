"""One create-read-update flow, run by every client.

A client's program takes a command on each line, and answers with a line. A read tells the body of a note and the port
of the server that ran it.

    create ID BODY   inserts a note                                           done
    read ID          reads it, in the client's most ordinary way              BODY PORT
    append ID TEXT   in one transaction: reads it, updates it, reads again    BODY PORT BODY PORT
    report ID        reads it in a read-only transaction                      BODY PORT
    stream ID        reads it through a cursor or a pipeline                  BODY PORT
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial

from programs import BUILT, CLIENTS, PATIENCE, Program, check, check_equal, java, python
from servers import REPLICAS, running_proxy

ROUNDS = 12  # past the point at which drivers start to prepare on the server
LEAST_MOVED = 0.8
REPLICA, SOURCE = "a Replica", "the Source"


@dataclass
class Client:
    name: str
    command: list
    before_write: str = REPLICA  # where the first read of `append` runs
    report: str | None = None  # where `report` runs, if the program has it
    stream: str | None = None


def clients(postgres):
    # MySQL's transactions are snapshots by default, and one that may write stays on the Source.
    by_default = REPLICA if postgres else SOURCE
    # A cursor begins a READ COMMITTED transaction on the Source. These clients use none on MySQL.
    cursor = SOURCE if postgres else REPLICA
    yield Client("django", python("django_flow.py"), stream=cursor)
    yield Client("sqlalchemy", python("sqlalchemy_flow.py"))
    yield Client("rails", ["ruby", CLIENTS / "ruby/rails_flow.rb"], by_default)
    yield Client("pdo", ["php", CLIENTS / "php/pdo_flow.php"], by_default)
    yield Client("laravel", ["php", CLIENTS / "php/laravel_flow.php"], by_default)
    yield Client("sequelize", ["node", CLIENTS / "node/sequelize_flow.js"], report=REPLICA)
    yield Client("pg" if postgres else "mysql2", ["node", CLIENTS / "node/driver_flow.js"], by_default)
    yield Client("pgjdbc" if postgres else "connector-j", java("JdbcFlow"), by_default, report=REPLICA, stream=cursor)
    if postgres:
        yield Client("psycopg", python("dbapi_flow.py", "psycopg"), stream=REPLICA)
        yield Client("asyncpg", python("asyncpg_flow.py"), SOURCE, report=REPLICA)
        yield Client("libpqxx", [BUILT / "pqxx_flow"], report=REPLICA)
    else:
        yield Client("pymysql", python("dbapi_flow.py", "pymysql"))
        yield Client("mysqlclient", python("dbapi_flow.py", "MySQLdb"))
        yield Client("go", [BUILT / "go_flow"], report=REPLICA)
        yield Client("connector-cpp", [BUILT / "connector_flow"], SOURCE)


class Flow:
    """Drives a program, checks each answer, and notes where each kind of read ran."""

    def __init__(self, client, program, key):
        self.client, self.program, self.key = client, program, key
        self.ports = defaultdict(list)
        self.body = "note"
        check_equal("create", program.ask("create", key, self.body), ["done"])

    def saw(self, kind, body, port):
        check_equal(f"{kind} at port {port}", body, self.body)
        self.ports[kind].append(int(port))

    def append(self):
        answer = self.program.ask("append", self.key, "+")
        self.saw("read before a write", *answer[:2])
        self.body += "+"
        self.saw("read after a write", *answer[2:])

    def round(self):
        self.append()
        self.saw("read", *self.program.ask("read", self.key))
        for command in "report", "stream":
            if getattr(self.client, command):
                self.saw(command, *self.program.ask(command, self.key))


def run_with_stalls(cluster, flow):
    # The Replica that the client has settled on is the one that stays behind.
    behind = cluster.replicas.get(flow.ports["read"][-1], REPLICAS[0])
    [other] = set(REPLICAS) - {behind}
    with cluster.stalled(behind):
        flow.round()
        with cluster.stalled(other):
            flow.append()
            flow.program.send("read", flow.key)
            for replica in REPLICAS:
                check(cluster.body(flow.key, replica) != flow.body, f"{replica} is not stale")
        flow.saw("read", *flow.program.receive())
        for _ in range(ROUNDS):
            flow.round()


def run_flow(client, cluster):
    # Reads wait long for a Replica, so that a busy machine does not send them to the Source.
    with (
        running_proxy(cluster, wait=PATIENCE // 2) as proxy,
        Program(client.command, cluster.environment(proxy.port)) as program,
    ):
        flow = Flow(client, program, next(cluster.note_ids))
        for _ in range(ROUNDS):
            flow.round()
        run_with_stalls(cluster, flow)
        check_equal("the note on the Source", cluster.body(flow.key, "source"), flow.body)

        moved = {kind: sum(port in cluster.replicas for port in ports) for kind, ports in flow.ports.items()}
        shares = {kind: f"{count}/{len(flow.ports[kind])}" for kind, count in moved.items()}
        summary = "on Replicas: " + ", ".join(f"{kind} {share}" for kind, share in shares.items())
        places = {"read": REPLICA, "read before a write": client.before_write, "read after a write": SOURCE}
        for kind, place in (places | {"report": client.report, "stream": client.stream}).items():
            if place == REPLICA:
                check(moved[kind] >= LEAST_MOVED * len(flow.ports[kind]), f"too few of '{kind}' moved; {summary}")
            elif place == SOURCE:
                check(moved[kind] == 0, f"'{kind}' left the Source; {summary}")
        check(proxy.replica_statements() >= sum(moved.values()), f"the metrics count too few statements {summary}")
        return summary


def tests(postgres):
    return {f"flow.{client.name}": partial(run_flow, client) for client in clients(postgres)}
