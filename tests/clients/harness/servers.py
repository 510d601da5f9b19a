"""A sandbox cluster, and proxies in front of it."""

import json
import os
import re
import shlex
import urllib.request
from contextlib import contextmanager
from itertools import count, cycle
from pathlib import Path

from programs import PATIENCE, ROOT, Program, check, output_of, wait_until

REPLICAS = ("replica1", "replica2")
SCRIPT = ROOT / "deploy/sandbox/cluster.sh"
# Ignores any HTTP proxy in the environment.
HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Cluster:
    def __init__(self, dialect):
        self.dialect = dialect
        self.postgres = dialect == "postgres"
        self.folder = Path(output_of([SCRIPT, "start", dialect, str(os.getpid())]).strip())
        self.settings = dict(word.split("=", 1) for word in shlex.split((self.folder / "env").read_text()))
        self.source_port = int(self.settings["SOURCE_PORT"])
        self.replicas = dict(zip(map(int, self.settings["REPLICA_PORTS"].split()), REPLICAS))
        self.spare_ports = cycle(map(int, self.settings["SPARE_PORTS"].split()))
        self.note_ids = count(1)

    def __enter__(self):
        owner = f"SET ROLE {self.settings['DB_USER']};" if self.postgres else ""
        self.sql(f"{owner} CREATE TABLE notes (id int PRIMARY KEY, body varchar(200) NOT NULL)")
        wait_until("the Replicas have the table", self.replicas_have_notes)
        return self

    def __exit__(self, *_):
        self.control("stop")

    def control(self, action, *arguments):
        return output_of([SCRIPT, action, self.folder, *arguments])

    def sql(self, statement, server="source"):
        use = "\\connect {DB_NAME}\n" if self.postgres else "USE {DB_NAME};"
        return self.control("sql", server, use.format(**self.settings) + statement).strip()

    def replicas_have_notes(self):
        query = "SELECT count(*) FROM information_schema.tables WHERE table_name = 'notes'"
        return all(self.sql(query, replica) == "1" for replica in REPLICAS)

    def body(self, key, server):
        return self.sql(f"SELECT body FROM notes WHERE id = {key}", server)

    def add_note(self, body):
        """Returns its id once the Replicas show it, and so all that came before."""
        key = next(self.note_ids)
        self.sql(f"INSERT INTO notes VALUES ({key}, '{body}')")
        wait_until("the Replicas catch up", lambda: all(self.body(key, replica) == body for replica in REPLICAS))
        return key

    @contextmanager
    def stalled(self, *replicas):
        try:
            for replica in replicas:
                self.control("pause", replica)
            yield
        finally:
            for replica in replicas:
                self.control("resume", replica)

    def environment(self, port):
        """What a client program needs to log in at `port`."""
        return {key: self.settings[key] for key in ("DIALECT", "DB_NAME", "DB_USER", "DB_PASSWORD")} | {
            "DB_PORT": str(port),
            "DB_URL": self.settings["SOURCE_URL"].replace(f":{self.source_port}/", f":{port}/"),
            "SERVER_PORT_SQL": "inet_server_port()" if self.postgres else "@@port",
        }


class Proxy:
    def __init__(self, cluster, wait):
        self.port, self.http_port = next(cluster.spare_ports), next(cluster.spare_ports)
        config = {
            "source": cluster.settings["SOURCE_URL"],
            "replicas": [f"127.0.0.1:{port}" for port in cluster.replicas],
            "listen": f"127.0.0.1:{self.port}",
            "http": f"127.0.0.1:{self.http_port}",
            # A stalled Replica stays in service, so that only the floor keeps a read off it.
            "reads": {"wait": f"{wait}s", "deadline": f"{PATIENCE}s", "max_lag": "3600s"},
            "sessions": {"store": "memory"},
        }
        self.config = cluster.folder / f"proxy-{self.port}.yaml"
        self.config.write_text(json.dumps(config))

    def ready(self):
        try:
            self.get("/readyz")
        except OSError:
            return False
        return self.metric("tidemark_replica_serving") == len(REPLICAS)

    def get(self, path):
        with HTTP.open(f"http://127.0.0.1:{self.http_port}{path}", timeout=PATIENCE) as response:
            return response.read().decode()

    def metric(self, name, label=""):
        samples = re.findall(rf"^{name}{{.*{label}.*}} (\S+)$", self.get("/metrics"), re.MULTILINE)
        return sum(map(float, samples))

    def replica_statements(self):
        return self.metric("tidemark_statements_total", 'role="replica"')


@contextmanager
def running_proxy(cluster, wait):
    """A proxy whose reads wait `wait` seconds for a Replica."""
    proxy = Proxy(cluster, wait)
    with Program([os.environ["TIDEMARK_BINARY"], "run", "--config", proxy.config]) as program:
        wait_until("the proxy is ready", lambda: not program.running() or proxy.ready())
        check(program.running(), "the proxy did not start")
        yield proxy
        check(program.running(), "the proxy ended by itself")
