"""The sandbox's Source and Replicas, filled with the benchmark's table."""

import os
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from delay_line import delay_line
from processes import ROOT, output_of, wait_until

SANDBOX = ROOT / "deploy/sandbox"
DIALECTS = ("postgres", "mysql", "mariadb")
REPLICAS = ("replica1", "replica2")
HOST = "127.0.0.1"
ROWS = 100_000  # as in load.cpp


def is_installed(dialect: str) -> bool:
    command = ["bash", "-c", 'source "$0" && server_bin "$1"', str(SANDBOX / "binaries.sh"), dialect]
    return subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode == 0


class Cluster:
    def __init__(self, folder: str, replicas: int = len(REPLICAS)) -> None:
        self.folder = folder
        self.replicas = REPLICAS[:replicas]
        settings = dict(word.split("=", 1) for word in shlex.split(Path(folder, "env").read_text()))
        self.dialect = settings["DIALECT"]
        self.postgres = self.dialect == "postgres"
        self.programs = Path(settings["BIN"])
        self.source_port = int(settings["SOURCE_PORT"])
        self.replica_ports = [int(port) for port in settings["REPLICA_PORTS"].split()[:replicas]]
        self.proxy_port, self.admin_port = [int(port) for port in settings["SPARE_PORTS"].split()[:2]]
        self.database = settings["DB_NAME"]
        self.user = settings["DB_USER"]
        self.password = settings["DB_PASSWORD"]
        self.certificate = settings["TLS_CERT"]
        self.key = settings["TLS_KEY"]
        self._marks = 0

    def url(self, port: int, tls: bool = False) -> str:
        scheme = "postgres" if self.postgres else "mysql"
        mode = "require" if tls else "disable"
        return f"{scheme}://{self.user}:{self.password}@{HOST}:{port}/{self.database}?sslmode={mode}"

    def sysbench(self, port: int) -> list[str]:
        driver = "pgsql" if self.postgres else "mysql"
        login = {"host": HOST, "port": port, "user": self.user, "password": self.password, "db": self.database}
        options = [f"--{driver}-{name}={value}" for name, value in login.items()]
        return ["sysbench", "oltp_point_select", f"--db-driver={driver}", f"--table-size={ROWS}", *options]

    def control(self, action: str, *arguments: str) -> str:
        return output_of([str(SANDBOX / "cluster.sh"), action, self.folder, *arguments])

    def sql(self, server: str, statement: str) -> str:
        use = f"\\connect {self.database}\n" if self.postgres else f"USE {self.database};"
        return self.control("sql", server, use + statement)

    def fill(self) -> None:
        output_of([*self.sysbench(self.source_port), "--create-secondary=off", "prepare"])
        self.sql("source", "VACUUM ANALYZE sbtest1" if self.postgres else "ANALYZE TABLE sbtest1")
        self.catch_up()

    def catch_up(self) -> None:
        """Waits until the Replicas have applied everything, so that no run pays for the writes of the one before."""
        self._marks += 1
        table = f"mark{self._marks}"
        self.sql("source", f"CREATE TABLE {table} (id integer)")
        question = f"SELECT count(*) FROM information_schema.tables WHERE table_name = '{table}'"
        wait_until("the Replicas catch up", lambda: all(self.sql(one, question) == "1" for one in self.replicas))

    @contextmanager
    def lagging(self, seconds: int) -> Iterator[None]:
        """The log reaches the Replicas late. MySQL's own delay counts in whole seconds, and can lag a second more."""
        with delay_line(HOST, self.source_port) as line:
            try:
                self._follow(str(line.server_address[1]))
                line.seconds = seconds
                yield
            finally:
                line.seconds = 0
                self._follow("source")

    def _follow(self, upstream: str) -> None:
        for replica in self.replicas:
            self.control("repoint", replica, upstream)
        self.catch_up()


@contextmanager
def started(dialect: str, replicas: int) -> Iterator[Cluster]:
    cluster = Cluster(output_of([str(SANDBOX / "cluster.sh"), "start", dialect, str(os.getpid())]), replicas)
    try:
        # One that nobody reads from would still take CPU to apply the writes.
        for unused in REPLICAS[replicas:]:
            cluster.control("kill", unused)
        cluster.fill()
        yield cluster
    finally:
        cluster.control("stop")
