"""Programs that make load. Each reports once a second, so that logins and warming up can be left out."""

import functools
import json
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing

from cluster import ROWS
from contenders import Endpoint, Setup
from processes import ROOT, Failure, output_of, running

Tick = dict[str, float]  # "rate" in operations a second, and maybe latencies
Ticks = Generator[Tick, None, None]
Load = Callable[[Setup, Endpoint, int], Ticks]  # runs for at most the given seconds

GRACE_SECONDS = 60


def _lines(command: Sequence[str], seconds: int) -> Generator[str, None, None]:
    """The command's output as it comes. The caller stops reading once it has enough, so the end is a failure."""
    last = "it printed nothing"
    with running(["timeout", str(seconds + GRACE_SECONDS), *command], subprocess.PIPE) as process:
        for line in process.stdout or ():
            last = line.strip()
            if re.search(r"error|fatal", line, re.IGNORECASE):
                break
            yield last
    raise Failure(f"the load stopped: {last}")


def _ticks(command: Sequence[str], seconds: int, rate: str) -> Iterator[Tick]:
    with closing(_lines(command, seconds)) as lines:
        for line in lines:
            if match := re.search(rate, line):
                yield {"rate": float(match[1])}


def point_selects(clients: int) -> Load:
    """By pgbench or sysbench."""

    def load(setup: Setup, endpoint: Endpoint, seconds: int) -> Ticks:
        cluster = setup.cluster
        if not cluster.postgres:
            mode = "auto" if setup.prepared else "disable"
            options = [f"--threads={clients}", f"--time={seconds}", f"--db-ps-mode={mode}", "--rand-type=uniform"]
            command = [*cluster.sysbench(endpoint.port), *options, "--report-interval=1", "run"]
            yield from _ticks(command, seconds, r"tps: (\S+)")
            return
        with tempfile.NamedTemporaryFile("w") as script:
            print(f"\\set id random(1, {ROWS})\nSELECT c FROM sbtest1 WHERE id = :id", file=script, flush=True)
            mode = "prepared" if setup.prepared else "simple"
            options = ["-n", "-f", script.name, "-c", str(clients), "-T", str(seconds), "-M", mode, "-P", "1"]
            command = [str(cluster.programs / "pgbench"), *options, cluster.url(endpoint.port)]
            yield from _ticks(command, seconds, r"progress: .* (\S+) tps")

    return load


def _copies(setup: Setup, endpoint: Endpoint, seconds: int, statement: str, first: Sequence[str] = ()) -> Ticks:
    """By psql, as pgbench cannot run COPY."""
    copies = 10
    psql = [str(setup.cluster.programs / "psql"), "-Xq", "-o", "/dev/null", setup.cluster.url(endpoint.port)]
    for _ in range(seconds):
        start = time.monotonic()
        output_of([*psql, *first, *copies * ["-c", statement]])
        yield {"rate": copies / (time.monotonic() - start)}


def copy_out(setup: Setup, endpoint: Endpoint, seconds: int) -> Ticks:
    yield from _copies(setup, endpoint, seconds, "COPY sbtest1 TO STDOUT")


def copy_in(setup: Setup, endpoint: Endpoint, seconds: int) -> Ticks:
    with tempfile.NamedTemporaryFile("w") as rows:
        print(*(f"{row}\t{row:0180}" for row in range(ROWS)), sep="\n", file=rows, flush=True)
        table = ["-c", "CREATE TEMPORARY TABLE copied (id integer, c text)"]
        yield from _copies(setup, endpoint, seconds, f"\\copy copied FROM '{rows.name}'", table)


@functools.cache
def _generator() -> str:
    output_of(["cmake", "--build", str(ROOT / "build"), "--target", "bench_load"])
    return str(ROOT / "build/bench_load")


def generated(workload: str, clients: int) -> Load:
    """By load.cpp, which lists the workloads."""

    def load(setup: Setup, endpoint: Endpoint, seconds: int) -> Ticks:
        mode = "prepared" if setup.prepared else "text"
        urls = [setup.cluster.url(port, setup.tls) for port in (endpoint.port, *endpoint.read_ports)]
        command = [_generator(), workload, setup.cluster.dialect, mode, str(clients), str(seconds), *urls]
        with closing(_lines(command, seconds)) as lines:
            for line in lines:
                if line.startswith("{"):
                    yield json.loads(line)

    return load
