"""Compares `tidemark relay` with the usual hand-written publisher, on librdkafka's mock cluster."""

import argparse
import json
import statistics
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from cluster import DIALECTS, Cluster, is_installed, started
from processes import ROOT, TIDEMARK, WAIT_SECONDS, Failure, output_of, running, wait_until

LOAD = str(ROOT / "build/bench_outbox_load")
MOCK = str(ROOT / "build/mock_kafka")
KEYS = 10_000
USUAL_EVENTS = 3_000
BACKLOG = 100_000
PUBLISHED_ROWS = 1_000_000
TIMED_EVENTS = 1_000
ROWS_PER_INSERT = 100_000
TARGET_TIMES = 10
TARGET_MS = 100


class Outbox:
    def __init__(self, cluster: Cluster, broker: str) -> None:
        self.cluster = cluster
        self.broker = broker
        self.url = cluster.url(cluster.source_port)
        config = Path(cluster.folder, "relay.yaml")
        config.write_text(f"source: {self.url}\nhttp: off\noutbox:\n  kafka:\n    bootstrap.servers: {broker}\n")
        self.relay = [TIDEMARK, "relay", "--config", str(config)]
        output_of([*self.relay, "--create-table"])

    def sql(self, statement: str) -> str:
        return self.cluster.sql("source", statement)

    def add(self, events: int, keys: int = KEYS, published: bool = False) -> None:
        """Each payload has 200 bytes."""
        status = "'PUBLISHED', now()" if published else "'PENDING', NULL"
        payload = json.dumps({"pad": "x" * 189})
        for done in range(0, events, ROWS_PER_INSERT):
            self.sql(
                "INSERT INTO outbox (aggregatetype, aggregateid, type, payload, status, published_at) "
                f"SELECT 'store', concat(id % {keys}), 'STORE_CREATED', '{payload}', {status} "
                f"FROM sbtest1 WHERE id <= {min(events - done, ROWS_PER_INSERT)} ORDER BY id"
            )

    def usual_rate(self) -> float:
        self.add(USUAL_EVENTS)
        if self.cluster.postgres:
            self.sql("ANALYZE outbox")
        return USUAL_EVENTS / float(output_of([LOAD, "publish", self.url, self.broker]))

    def relay_rate(self, events: int, keys: int = KEYS) -> float:
        """From the first mark to the last, by the Source's clock, so that connecting is not measured."""
        before = self.sql("SELECT coalesce(max(seq), 0) FROM outbox")
        self.add(events, keys)
        pending = "SELECT 1 FROM outbox WHERE status = 'PENDING' ORDER BY status, seq LIMIT 1"
        with running(self.relay, subprocess.DEVNULL):
            wait_until("the backlog has drained", lambda: not self._later(pending))
        ours = f"FROM outbox WHERE status = 'PUBLISHED' AND seq > {before}"
        seconds = "extract(epoch FROM published_at)" if self.cluster.postgres else "unix_timestamp(published_at)"
        marks = self.sql(f"SELECT concat({seconds}, ' ', count(*)) {ours} GROUP BY published_at ORDER BY published_at")
        times, counts = zip(*(map(float, line.split()) for line in marks.splitlines()))
        if len(times) < 2:
            raise Failure("the backlog drained in one batch")
        return float(sum(counts[1:]) / (times[-1] - times[0]))

    def _later(self, statement: str) -> str:
        time.sleep(0.5)  # each question starts a client, which competes with the relay
        return self.sql(statement)

    def latencies(self) -> list[float]:
        """In milliseconds, from just before the commit until kcat has the event. The first second warms up."""
        warm_up = 100
        consumer = ["kcat", "-C", "-b", self.broker, "-t", "outbox.event.timed", "-qu", "-X", "fetch.wait.max.ms=5"]
        limit = ["timeout", str(WAIT_SECONDS)]
        with (
            running(self.relay, subprocess.DEVNULL),
            running([*limit, *consumer, "-c", str(TIMED_EVENTS + warm_up)], subprocess.PIPE) as kcat,
            running([LOAD, "write", self.url, str(TIMED_EVENTS + warm_up)], subprocess.DEVNULL),
        ):
            delays = [(time.monotonic_ns() - json.loads(line)[0]) / 1e6 for line in kcat.stdout or () if line[0] == "["]
        if len(delays) < TIMED_EVENTS + warm_up:
            raise Failure(f"only {len(delays)} timed events arrived")
        return delays[warm_up:]


@contextmanager
def _mock_kafka() -> Iterator[str]:
    with running([MOCK], subprocess.PIPE) as mock:
        yield next(iter(mock.stdout or ())).strip()


def _make_durable(cluster: Cluster) -> None:
    if cluster.postgres:
        cluster.sql("source", "ALTER SYSTEM SET fsync = on; SELECT pg_reload_conf()")
    else:
        cluster.sql("source", "SET GLOBAL innodb_flush_log_at_trx_commit = 1, GLOBAL sync_binlog = 1")


def _measure(dialect: str, durable: bool) -> None:
    def show(what: str, figure: str, met: bool | None = None) -> None:
        print(f"  {what:<48}{figure:<34}{'' if met is None else 'met' if met else 'MISSED'}".rstrip(), flush=True)

    print(f"\noutbox, {dialect}, commits {'' if durable else 'not '}synced to disk", flush=True)
    with started(dialect, replicas=0) as cluster, _mock_kafka() as broker:
        if durable:
            _make_durable(cluster)
        outbox = Outbox(cluster, broker)
        usual = outbox.usual_rate()
        show("usual publisher", f"{usual:,.0f} events/s")

        def compare(what: str, rate: float, has_target: bool = True) -> None:
            met = rate >= TARGET_TIMES * usual if has_target else None
            show(what, f"{rate:,.0f} events/s ({rate / usual:.1f} times)", met)

        compare(f"relay, {KEYS:,} keys (target: {TARGET_TIMES} times)", outbox.relay_rate(BACKLOG))
        compare("relay, one key", outbox.relay_rate(USUAL_EVENTS, keys=1), has_target=False)
        outbox.add(PUBLISHED_ROWS - BACKLOG, published=True)
        compare("relay, with a million published rows", outbox.relay_rate(BACKLOG))
        delays = outbox.latencies()
        p99 = statistics.quantiles(delays, n=100)[98]
        figure = f"p50 {statistics.median(delays):.0f} ms, p99 {p99:.0f} ms"
        show(f"commit to consumer at 100/s (p99 under {TARGET_MS} ms)", figure, p99 < TARGET_MS)


def main(words: Sequence[str]) -> int:
    """Returns 1 if a measurement failed. A missed target is only reported."""
    parser = argparse.ArgumentParser(prog="./dev bench outbox", description=__doc__)
    parser.add_argument("--database", nargs="+", choices=DIALECTS, help="default: each that is installed")
    parser.add_argument("--no-sync", action="store_true", help="do not sync the Source's commits to disk")
    arguments = parser.parse_args(words)
    try:
        for dialect in arguments.database or filter(is_installed, DIALECTS):
            _measure(dialect, not arguments.no_sync)
    except Failure as failure:
        print(f"error: {failure}")
        return 1
    return 0
