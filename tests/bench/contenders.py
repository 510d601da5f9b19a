"""What is compared, and how each is set up: one thread, loopback, and no TLS towards the servers."""

import json
import os
import pwd
import re
import shutil
import socket
import tempfile
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from cluster import DIALECTS, HOST, Cluster
from processes import TIDEMARK, WAIT_SECONDS, Failure, running, wait_until

MAX_CLIENTS = 12_000
SERVER_CONNECTIONS = 64
SEARCH_PATH = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"])


@dataclass(frozen=True)
class Setup:
    """Every contender gets the same servers: those that split get the Source and `replica_ports`, the others the one
    server that does the work."""

    cluster: Cluster
    working_port: int
    replica_ports: Sequence[int]
    prepared: bool
    tls: bool


@dataclass(frozen=True)
class Endpoint:
    port: int
    group: int | None = None  # the proxy's process group
    metrics_port: int | None = None
    read_ports: Sequence[int] = ()  # if the client itself splits, its reads go here

    def metric(self, name: str, labels: str = "") -> float:
        """The sum of the series whose labels hold the pattern `labels`."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://{HOST}:{self.metrics_port}/metrics", timeout=WAIT_SECONDS) as response:
            series = re.findall(rf"^tidemark_{name}(\{{.*\}})? (\S+)$", response.read().decode(), re.MULTILINE)
        return sum(float(value) for found, value in series if re.search(labels, found))


# Writes the configuration into the folder, and returns the program's arguments.
Configure = Callable[[Setup, Path], list[str]]


@dataclass(frozen=True)
class Contender:
    name: str
    program: str | None = None
    configure: Configure | None = None
    dialects: Sequence[str] = DIALECTS
    client_splits: bool = False
    verify_options: Sequence[str] = ()

    def can_run(self, dialect: str) -> bool:
        return dialect in self.dialects and (self.program is None or self._path() is not None)

    def _path(self) -> str | None:
        return shutil.which(self.program or "", path=SEARCH_PATH)

    @contextmanager
    def started(self, setup: Setup) -> Iterator[Endpoint]:
        cluster = setup.cluster
        if self.configure is None:
            split = Endpoint(cluster.source_port, read_ports=setup.replica_ports)
            yield split if self.client_splits else Endpoint(setup.working_port)
            return
        with tempfile.TemporaryDirectory(prefix="tidemark-bench.") as name, open(Path(name, "log"), "w") as log:
            command = [str(self._path()), *self.configure(setup, Path(name))]
            with running(command, log, _leave_root(Path(name)) if self.program == "pgbouncer" else ()) as process:
                metrics_port = cluster.admin_port if self.program == TIDEMARK else None
                endpoint = Endpoint(cluster.proxy_port, process.pid, metrics_port)

                def ready() -> bool:
                    if process.poll() is not None:
                        raise Failure(f"it did not start: {Path(log.name).read_text().strip()}")
                    if metrics_port is None:
                        return _listens(endpoint.port)
                    return _listens(metrics_port) and endpoint.metric("replica_serving") == len(setup.replica_ports)

                wait_until(f"{self.name} is ready", ready)
                yield endpoint


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _leave_root(folder: Path) -> list[str]:
    """PgBouncer refuses to run as root."""
    if os.geteuid() != 0:
        return []
    nobody = pwd.getpwnam("nobody")
    os.chown(folder, nobody.pw_uid, nobody.pw_gid)
    return [f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups"]


def _write(file: Path, text: str) -> str:
    file.write_text("".join(f"{line.strip()}\n" for line in text.strip().splitlines()))
    file.chmod(0o644)  # the folder is private
    return str(file)


def _haproxy(setup: Setup, folder: Path) -> list[str]:
    text = f"""
        global
        nbthread 1
        maxconn 256
        listen database
        mode tcp
        bind {HOST}:{setup.cluster.proxy_port}
        timeout connect 10s
        timeout client 1h
        timeout server 1h
        server database {HOST}:{setup.working_port}"""
    return ["-db", "-f", _write(folder / "haproxy.cfg", text)]


def _pgbouncer(setup: Setup, folder: Path) -> list[str]:
    cluster = setup.cluster
    tls = f"""
        client_tls_sslmode = require
        client_tls_cert_file = {cluster.certificate}
        client_tls_key_file = {cluster.key}"""
    # Before 1.21, prepared statements work only in session mode.
    text = f"""
        [databases]
        {cluster.database} = host={HOST} port={setup.working_port}
        [pgbouncer]
        listen_addr = {HOST}
        listen_port = {cluster.proxy_port}
        unix_socket_dir =
        auth_type = scram-sha-256
        auth_file = {_write(folder / "users", f'"{cluster.user}" "{cluster.password}"')}
        pool_mode = {"session" if setup.prepared else "transaction"}
        default_pool_size = {SERVER_CONNECTIONS}
        max_client_conn = {MAX_CLIENTS}
        server_tls_sslmode = disable
        log_connections = 0
        log_disconnections = 0
        {tls if setup.tls else ""}"""
    return [_write(folder / "pgbouncer.ini", text)]


def _pgpool(setup: Setup, folder: Path) -> list[str]:
    cluster = setup.cluster
    servers = "".join(
        f"""
        backend_hostname{index} = '{HOST}'
        backend_port{index} = {port}
        backend_weight{index} = {min(index, 1)}"""
        for index, port in enumerate([cluster.source_port, *setup.replica_ports])
    )
    text = f"""
        backend_clustering_mode = 'streaming_replication'
        load_balance_mode = on
        listen_addresses = '{HOST}'
        port = {cluster.proxy_port}
        pcp_listen_addresses = '{HOST}'
        pcp_port = {cluster.admin_port}
        socket_dir = '{folder}'
        unix_socket_directories = '{folder}'
        pcp_socket_dir = '{folder}'
        logdir = '{folder}'
        pid_file_name = '{folder}/pid'
        pool_passwd = '{_write(folder / "users", f"{cluster.user}:TEXT{cluster.password}")}'
        num_init_children = {SERVER_CONNECTIONS}
        child_life_time = 0
        sr_check_user = '{cluster.user}'
        sr_check_password = '{cluster.password}'
        sr_check_database = '{cluster.database}'
        {servers}"""
    return ["-n", "-f", _write(folder / "pgpool.conf", text), "-F", _write(folder / "pcp.conf", "")]


def _proxysql(setup: Setup, folder: Path) -> list[str]:
    cluster = setup.cluster
    servers = ", ".join(
        f'{{ address="{HOST}", port={port}, hostgroup={min(index, 1)}, max_connections={SERVER_CONNECTIONS} }}'
        for index, port in enumerate([cluster.source_port, *setup.replica_ports])
    )
    text = f"""
        admin_variables={{ mysql_ifaces="{HOST}:{cluster.admin_port}", admin_credentials="admin:{cluster.password}"
          pgsql_ifaces="{folder}/pgsql-admin.sock" }}
        pgsql_variables={{ interfaces="{folder}/pgsql.sock", threads=1 }}
        mysql_variables={{ interfaces="{HOST}:{cluster.proxy_port}", threads=1, max_connections={MAX_CLIENTS}
          monitor_enabled=false, have_ssl={json.dumps(setup.tls)}, server_version="8.0.11" }}
        mysql_servers=( {servers} )
        mysql_users=( {{ username="{cluster.user}", password="{cluster.password}", max_connections={MAX_CLIENTS} }} )
        mysql_query_rules=(
          {{ rule_id=1, active=1, match_digest="^SELECT.*FOR UPDATE", destination_hostgroup=0, apply=1 }},
          {{ rule_id=2, active=1, match_digest="^SELECT", destination_hostgroup=1, apply=1 }} )"""
    return ["--foreground", "--no-version-check", "-D", str(folder), "-c", _write(folder / "proxysql.cnf", text)]


def _tidemark(settings: dict[str, object], setup: Setup, folder: Path) -> list[str]:
    cluster = setup.cluster
    clients = {"clients": {"cert_file": cluster.certificate, "key_file": cluster.key}} if setup.tls else {}
    config: dict[str, object] = {
        "source": cluster.url(cluster.source_port).partition("?")[0],
        "replicas": [f"{HOST}:{port}" for port in setup.replica_ports],
        "listen": f"{HOST}:{cluster.proxy_port}",
        "http": f"{HOST}:{cluster.admin_port}",
        "tls": {"servers": {"mode": "disable"}, **clients},
        **settings,
    }
    return ["run", "--config", _write(folder / "tidemark.yaml", json.dumps(config))]  # JSON is YAML


def _ours(name: str, settings: dict[str, object], verify_options: Sequence[str] = ()) -> Contender:
    return Contender(name, TIDEMARK, partial(_tidemark, settings), verify_options=verify_options)


DIRECT = Contender("direct")
BY_HAND = Contender("by-hand", client_splits=True)
STICKY = Contender("source-for-2s", client_splits=True, verify_options=("--session", "sticky"))
HAPROXY = Contender("haproxy", "haproxy", _haproxy)
PGBOUNCER = Contender("pgbouncer", "pgbouncer", _pgbouncer, dialects=("postgres",))
PGPOOL = Contender("pgpool", "pgpool", _pgpool, dialects=("postgres",))
PROXYSQL = Contender("proxysql", "proxysql", _proxysql, dialects=("mysql", "mariadb"))
EVERYONE = _ours("tidemark", {})
CONNECTION = _ours("tidemark-connection", {"reads": {"scope": "connection"}})
STALE = _ours("tidemark-stale", {})  # its reads ask for no promise, which shows what the machine allows
TWO_THREADS = _ours("tidemark-2-threads", {"reads": {"scope": "connection"}, "threads": 2})
NAMES = _ours("tidemark-names", {"sessions": {"store": "memory"}}, ("--session", "name"))
TOKENS = _ours("tidemark-tokens", {}, ("--session", "token", "--by-set"))
