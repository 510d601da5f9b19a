"""Ways to take one run's figures."""

import json
import statistics
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

from contenders import Contender, Endpoint, Setup
from loads import Load, generated
from processes import COMMAND_SECONDS, TIDEMARK, Failure, cpu_seconds, memory_mib, output_of


@dataclass(frozen=True)
class Figure:
    heading: str
    form: str


CPU = Figure("CPU us/query", ",.1f")
RATE = Figure("queries/s", ",.0f")
MEAN = Figure("mean us", ",.0f")
MEDIAN = Figure("median us", ",.0f")
P99 = Figure("99th us", ",.0f")
ON_REPLICAS = Figure("on Replicas", ".1%")
PROBES = Figure("probes/read", ".3f")
PEAK = Figure("peak MiB", ".1f")
MISSED = Figure("missed own writes", ",.0f")
WENT_BACK = Figure("went back", ",.0f")
ERRORS = Figure("errors", ",.0f")
IDLE_CPU = Figure("idle CPU", ".2%")
IDLE_MEMORY = Figure("idle MiB", ".1f")
PER_CLIENT = Figure("KiB/client", ".2f")
SOURCE_CONNECTIONS = Figure("more Source connections", ".0f")
GROWTH = Figure("MiB more", ".1f")

Figures = dict[Figure, float]


@dataclass(frozen=True)
class Run:
    contender: Contender
    setup: Setup
    endpoint: Endpoint
    seconds: int

    @property
    def proxy(self) -> int:
        if self.endpoint.group is None:
            raise Failure("it is not a proxy")
        return self.endpoint.group


Measure = Callable[[Run], Figures]


def _counters(endpoint: Endpoint) -> dict[str, float]:
    counters = {"time": time.monotonic()}
    if endpoint.group is not None:
        counters["cpu"] = cpu_seconds(endpoint.group)
    if endpoint.metrics_port is not None:
        reads_on_source = r'role="source",reason="(?!write"|transaction"|setting")'
        counters["replica reads"] = endpoint.metric("statements_total", 'role="replica"')
        counters["reads"] = counters["replica reads"] + endpoint.metric("statements_total", reads_on_source)
        counters["probes"] = endpoint.metric("probes_total")
    return counters


def under(load: Load, clients: int) -> Measure:
    """The figures of a steady load, after its first second."""

    def measure(run: Run) -> Figures:
        with closing(load(run.setup, run.endpoint, run.seconds + 3)) as stream:
            next(stream)
            before = _counters(run.endpoint)
            ticks = list(islice(stream, run.seconds))
            used = {name: value - before[name] for name, value in _counters(run.endpoint).items()}
        rate = statistics.mean(tick["rate"] for tick in ticks)
        if rate == 0:
            raise Failure("no query was answered")
        figures = {CPU: 1e6 * used["cpu"] / used["time"] / rate} if "cpu" in used else {}
        figures[RATE] = rate
        if timed := [tick for tick in ticks if "median_us" in tick]:
            figures[MEDIAN] = statistics.median(tick["median_us"] for tick in timed)
            figures[P99] = statistics.median(tick["p99_us"] for tick in timed)
        else:
            figures[MEAN] = 1e6 * clients / rate  # each client always has one query in flight
        if used.get("reads"):
            figures[ON_REPLICAS] = used["replica reads"] / used["reads"]
            figures[PROBES] = used["probes"] / used["reads"]
        return figures

    return measure


def with_peak_memory(inner: Measure) -> Measure:
    def measure(run: Run) -> Figures:
        figures = inner(run)
        return figures if run.endpoint.group is None else {**figures, PEAK: memory_mib(run.proxy, "VmHWM")}

    return measure


def lagging(lag_seconds: int) -> Measure:
    """1,000 users who pause about 2 s between requests, of which 5% write."""

    def measure(run: Run) -> Figures:
        cluster, endpoint = run.setup.cluster, run.endpoint
        urls = [cluster.url(endpoint.port)]
        if endpoint.read_ports:
            urls = ["--write-url", *urls, *map(cluster.url, endpoint.read_ports)]
        warm_up = 6  # a user's first request has no token, and its name is unknown
        users = ["--users", "1000", "--think", "2s", "--write-share", "0.05", "--connections", "48"]
        length = ["--operations", "0", "--warm-up", f"{warm_up}s", "--duration", f"{warm_up + 5 * run.seconds}s"]
        with cluster.lagging(lag_seconds):
            command = [TIDEMARK, "verify", "--json", *users, *length, *run.contender.verify_options, *urls]
            report = json.loads(output_of(command, accepted=(0, 1)))
        return {
            ON_REPLICAS: report["replica_share"],
            MISSED: report["missed_own_writes"],
            WENT_BACK: report["reads_that_went_back"],
            ERRORS: report["errors"],
            MEAN: 1000 * report["mean_read_ms"],
        }

    return measure


def idle(run: Run) -> Figures:
    before = _counters(run.endpoint)
    time.sleep(run.seconds)
    cpu = cpu_seconds(run.proxy) - before["cpu"]
    return {IDLE_CPU: cpu / (time.monotonic() - before["time"]), IDLE_MEMORY: memory_mib(run.proxy)}


def idle_clients(count: int) -> Measure:
    """What clients cost that have each read once. The first few pay for the pools, and are left out."""

    def measure(run: Run) -> Figures:
        def source_connections() -> float:
            return run.endpoint.metric("server_connections", f':{run.setup.cluster.source_port}"')

        ours = run.endpoint.metrics_port is not None
        with closing(generated("idle", 32)(run.setup, run.endpoint, COMMAND_SECONDS)) as first:
            next(first)
            memory, connections = memory_mib(run.proxy), source_connections() if ours else 0
            with closing(generated("idle", count)(run.setup, run.endpoint, COMMAND_SECONDS)) as rest:
                next(rest)
                figures = {PER_CLIENT: 1024 * (memory_mib(run.proxy) - memory) / count}
                if ours:
                    figures[SOURCE_CONNECTIONS] = source_connections() - connections
        return figures

    return measure


def million_names(run: Run) -> Figures:
    before, names = memory_mib(run.proxy), 0.0
    with closing(generated("new-names", 32)(run.setup, run.endpoint, COMMAND_SECONDS)) as ticks:
        while names < 1_000_000:
            names = next(ticks)["total"]
    return {GROWTH: memory_mib(run.proxy) - before}
