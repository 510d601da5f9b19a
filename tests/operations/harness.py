"""A cluster, a folder and programs on loopback, which all end with the test class."""

import json
import os
import shlex
import socket
import subprocess
import tempfile
import unittest
import urllib.request
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from cluster import HOST, SANDBOX, Cluster
from processes import ROOT, TIDEMARK, Failure, output_of, running, wait_until

DEPLOY = ROOT / "deploy"
REQUEST_SECONDS = 30
# With no proxy, whatever the environment says.
LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(port: int, path: str) -> str:
    with LOOPBACK.open(f"http://{HOST}:{port}{path}", timeout=REQUEST_SECONDS) as reply:
        return str(reply.read().decode())


def answers(port: int, path: str) -> bool:
    try:
        get(port, path)
    except OSError:
        return False
    return True


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


class WithCluster(unittest.TestCase):
    stack: ExitStack
    folder: Path
    cluster: Cluster
    source: str  # with no password
    replicas: list[str]

    @classmethod
    def setUpClass(cls) -> None:
        cls.stack = ExitStack()
        cls.addClassCleanup(cls.stack.close)
        cls.folder = Path(cls.stack.enter_context(tempfile.TemporaryDirectory(prefix="tidemark-deploy-")))
        cls.folder.chmod(0o755)
        cls.cluster = Cluster(output_of([str(SANDBOX / "cluster.sh"), "start", "postgres", str(os.getpid())]))
        cls.stack.callback(cls.cluster.control, "stop")
        cls.source = f"postgres://{cls.cluster.user}@{HOST}:{cls.cluster.source_port}/{cls.cluster.database}"
        cls.replicas = [f"{HOST}:{port}" for port in cls.cluster.replica_ports]

    @classmethod
    def start(cls, command: Sequence[str], user: Sequence[str] = ()) -> tuple[subprocess.Popen[str], Path]:
        """Returns the process and its log."""
        log = cls.stack.enter_context(tempfile.NamedTemporaryFile("w", dir=cls.folder, suffix=".log"))
        return cls.stack.enter_context(running(command, log, user)), Path(log.name)

    @classmethod
    def serve(cls, command: Sequence[str], port: int, path: str, user: Sequence[str] = ()) -> subprocess.Popen[str]:
        """Starts a program, and waits until it answers there."""
        process, log = cls.start(command, user)
        try:
            wait_until(f"{path} answers", lambda: process.poll() is not None or answers(port, path))
        except Failure as failure:
            raise Failure(f"{failure}:\n{log.read_text()}") from None
        if process.poll() is not None:
            raise Failure(log.read_text())
        return process

    def assert_proxies(self, command: Sequence[str], user: Sequence[str] = (), binary: str = TIDEMARK) -> None:
        """`command` must run a proxy for the cluster, which reads on Replicas and ends cleanly."""
        port, http = free_port(), free_port()
        proxy = self.serve([*command, f"--listen={HOST}:{port}", f"--http={HOST}:{http}"], http, "/readyz", user)
        wait_until("both Replicas serve", lambda: serving_replicas(http) == 2)
        if os.geteuid() != 0 or user:
            self.assertNotEqual(Path(f"/proc/{proxy.pid}/status").read_text().split("Uid:")[1].split()[0], "0")
        report = json.loads(output_of([binary, "verify", "--json", "--operations=500", self.cluster.url(port)]))
        self.assertEqual(report["errors"], 0)
        self.assertGreater(report["replica_share"], 0)
        proxy.terminate()
        self.assertEqual(proxy.wait(REQUEST_SECONDS), 0)

    def assert_installed(self, prefix: Path) -> None:
        """Follows docs/operations.md with the files under `prefix`, as a user who is not root."""
        binary = str(prefix / "bin/tidemark")
        version = output_of([binary, "--version"]).split()[1]
        self.assertIn(f"## {version}\n", (prefix / "share/doc/tidemark/CHANGELOG.md").read_text())
        self.assertNotIn(str(ROOT), output_of(["readelf", "--dynamic", binary]))
        runtime = output_of(["ldd", binary]).split("libstdc++.so.6 => ")[1].split()[0]
        self.assertEqual(Path(runtime).resolve(), (prefix / "lib/tidemark/libstdc++.so.6").resolve())

        example = (prefix / "share/tidemark/tidemark.example.yaml").read_text()
        config = prefix / "tidemark.yaml"
        config.write_text(
            example.replace("postgres://app@db1:5432/shop", self.source).replace("db2, db3", ", ".join(self.replicas))
        )
        (prefix / "password").write_text(self.cluster.password + "\n")
        user = ["--reuid=65532", "--regid=65532", "--clear-groups"] if os.geteuid() == 0 else []
        self.assertIn("0 errors", output_of(["setpriv", *user, binary, "check", f"--config={config}"]))

        unit = (prefix / "lib/systemd/system/tidemark.service").read_text()
        arguments = shlex.split(unit.split("\nExecStart=")[1].splitlines()[0])[1:]
        self.assert_proxies(["env", f"TIDEMARK_CONFIG={config}", binary, *arguments], user, binary)


def serving_replicas(port: int) -> int:
    servers = json.loads(get(port, "/status"))["servers"]
    return sum(server["role"] == "replica" and bool(server["serving"]) for server in servers)
