"""The table of scenarios, with their targets."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import measures as m
from cluster import DIALECTS
from contenders import (
    BY_HAND,
    CONNECTION,
    DIRECT,
    EVERYONE,
    HAPROXY,
    NAMES,
    PGBOUNCER,
    PGPOOL,
    PROXYSQL,
    STALE,
    STICKY,
    TOKENS,
    TWO_THREADS,
    Contender,
)
from loads import copy_in, copy_out, generated, point_selects
from measures import Figure, Figures, Measure

Round = Mapping[str, Figures]  # by contender


@dataclass(frozen=True)
class Quantity:
    text: str
    form: str
    of: Callable[[Round], float]  # raises KeyError if a contender or figure is missing


@dataclass(frozen=True)
class Target:
    quantity: Quantity
    bound: float
    most: bool
    dialects: Sequence[str]


def at_most(bound: float, quantity: Quantity, dialects: Sequence[str] = DIALECTS) -> Target:
    return Target(quantity, bound, True, dialects)


def at_least(bound: float, quantity: Quantity) -> Target:
    return Target(quantity, bound, False, DIALECTS)


@dataclass(frozen=True)
class Scenario:
    name: str
    about: str
    measure: Measure
    contenders: Sequence[Contender]
    targets: Sequence[Target] = ()
    reference: Contender | None = None  # each round's figures are divided by this one's
    charted: Sequence[Figure] = (m.CPU, m.RATE)
    modes: Sequence[str] = ("text", "prepared")
    dialects: Sequence[str] = DIALECTS
    on_source: bool = False  # where the contenders that do not split send everything
    replicas: int = 1
    tls: bool = False
    repeated: bool = True  # counts and sizes need only one round


def figure(contender: Contender, what: Figure) -> Quantity:
    return Quantity(f"{contender.name}: {what.heading}", what.form, lambda run: run[contender.name][what])


def ratio(contender: Contender, what: Figure, other: Contender) -> Quantity:
    text = f"{contender.name}: {what.heading}, times {other.name}'s"
    return Quantity(text, ".2f", lambda run: run[contender.name][what] / run[other.name][what])


def excess(contender: Contender, what: Figure, other: Contender) -> Quantity:
    text = f"{contender.name}: {what.heading}, less {other.name}'s"
    return Quantity(text, what.form, lambda run: run[contender.name][what] - run[other.name][what])


def _work(workload: str, clients: int = 32) -> Measure:
    return m.under(generated(workload, clients), clients)


def _against_pgbouncer(name: str, about: str, workload: str, tls: bool = False) -> Scenario:
    targets = [
        at_most(1, ratio(CONNECTION, m.CPU, PGBOUNCER)),
        at_least(1, ratio(CONNECTION, m.RATE, PGBOUNCER)),
    ]
    return Scenario(name, about, _work(workload), (HAPROXY, PGBOUNCER, PROXYSQL, *OURS), targets, HAPROXY, tls=tls)


def _slow(name: str, about: str) -> Scenario:
    targets = [at_most(5000, excess(ours, m.P99, HAPROXY)) for ours in OURS]
    return Scenario(name, about, _work(name), (HAPROXY, *OURS), targets, HAPROXY, charted=(m.P99,))


def _bulk(name: str, about: str, measure: Measure, postgres_only: bool = False, on_source: bool = False) -> Scenario:
    return Scenario(
        name,
        about,
        m.with_peak_memory(measure),
        (DIRECT, HAPROXY, *OURS),
        [at_least(0.9, ratio(ours, m.RATE, HAPROXY)) for ours in OURS],
        HAPROXY,
        modes=("text",) if postgres_only else ("text", "prepared"),
        dialects=("postgres",) if postgres_only else DIALECTS,
        on_source=on_source,
    )


def _lag(seconds: int, least_on_replicas: float | None) -> Scenario:
    targets = [at_most(0, figure(ours, kind)) for ours in (EVERYONE, TOKENS, NAMES) for kind in (*VIOLATIONS, m.ERRORS)]
    if least_on_replicas is not None:
        targets += [at_least(least_on_replicas, figure(ours, m.ON_REPLICAS)) for ours in (TOKENS, NAMES)]
    return Scenario(
        f"lag-{seconds}s",
        f"Replicas {seconds} s behind; 1,000 users who pause about 2 s, and write in 5% of requests",
        m.lagging(seconds),
        (STICKY, EVERYONE, TOKENS, NAMES),
        targets,
        charted=(m.ON_REPLICAS, *VIOLATIONS),
        modes=("text",),
        replicas=2,
        repeated=False,
    )


def _size(
    name: str, about: str, measure: Measure, who: Sequence[Contender], most: Mapping[Figure, float]
) -> Scenario:
    targets = [at_most(bound, figure(who[-1], what)) for what, bound in most.items()]
    return Scenario(name, about, measure, who, targets, charted=list(most), modes=("text",), repeated=False)


OURS = (CONNECTION, EVERYONE)
POOLERS = (PGBOUNCER, PROXYSQL, EVERYONE)
VIOLATIONS = (m.MISSED, m.WENT_BACK)
MORE_ROUND_TRIPS = Quantity(
    f"{EVERYONE.name}: median above {CONNECTION.name}'s, in direct round trips",
    ".2f",
    lambda run: excess(EVERYONE, m.MEDIAN, CONNECTION).of(run) / run[DIRECT.name][m.MEDIAN],
)

SCENARIOS = (
    Scenario(
        "point",
        "point selects, 32 clients",
        m.under(point_selects(32), 32),
        (DIRECT, HAPROXY, PGBOUNCER, PGPOOL, PROXYSQL, *OURS),
        [
            at_most(1.25, ratio(CONNECTION, m.CPU, HAPROXY)),
            at_least(0.6, ratio(EVERYONE, m.RATE, HAPROXY)),
            at_most(0.8, ratio(CONNECTION, m.CPU, HAPROXY), dialects=("postgres",)),
            at_most(0.7, ratio(CONNECTION, m.CPU, HAPROXY), dialects=("mysql", "mariadb")),
            at_least(1.4, ratio(CONNECTION, m.RATE, HAPROXY)),
            at_least(0.8, ratio(EVERYONE, m.RATE, CONNECTION)),
            at_most(0.15, figure(EVERYONE, m.PROBES)),
            *(at_least(0.9, figure(ours, m.ON_REPLICAS)) for ours in OURS),
        ],
        HAPROXY,
    ),
    _lag(1, least_on_replicas=0.9),
    _lag(3, least_on_replicas=None),
    Scenario(
        "named",
        "point selects, 32 clients, each read under one of 1,000 names where the proxy keeps names",
        lambda run: _work("named" if run.contender is NAMES else "point")(run),
        (CONNECTION, NAMES),
        [at_most(1.1, ratio(NAMES, m.CPU, CONNECTION))],
        CONNECTION,
        modes=("text",),
    ),
    _size("million-names", "one read under each of a million names", m.million_names, (NAMES,), {m.GROWTH: 256}),
    _slow("slow", "point selects, 32 clients; one in a hundred takes 50 ms, and the times are the others'"),
    _slow("turns-slow", "the same, where only a literal tells the slow read from the others"),
    Scenario(
        "millisecond",
        "reads that each sleep about 1 ms, and so should not queue behind each other; 16 clients",
        _work("millisecond", 16),
        (HAPROXY, *OURS),
        [at_least(0.8, ratio(ours, m.RATE, HAPROXY)) for ours in OURS],
        HAPROXY,
    ),
    Scenario(
        "mixed",
        "90% reads and 10% writes, 32 clients; by-hand asks the Source, waits on the Replica, then reads",
        lambda run: _work("mixed-stale" if run.contender is STALE else "mixed")(run),
        (BY_HAND, EVERYONE, STALE),
        [at_least(2, ratio(EVERYONE, m.RATE, BY_HAND)), at_least(0.95, figure(EVERYONE, m.ON_REPLICAS))],
        BY_HAND,
        charted=(m.RATE,),
    ),
    Scenario(
        "one-client",
        "point selects, one client",
        _work("point", 1),
        (DIRECT, HAPROXY, PGBOUNCER, PROXYSQL, *OURS),
        [at_most(1.1, ratio(CONNECTION, m.MEDIAN, HAPROXY)), at_most(1, MORE_ROUND_TRIPS)],
        HAPROXY,
        charted=(m.MEDIAN,),
    ),
    Scenario(
        "after-write",
        "one client; the time from a write's reply to a read that shows it; by-hand polls the Replica",
        _work("after-write", 1),
        (BY_HAND, *OURS),
        [at_most(1000, excess(ours, m.MEDIAN, BY_HAND)) for ours in OURS],
        charted=(m.MEDIAN,),
    ),
    Scenario(
        "write",
        "transactions that only write, 32 clients; each counts as one query",
        _work("write"),
        (DIRECT, HAPROXY, PGBOUNCER, PROXYSQL, *OURS),
        [at_least(0.95, ratio(ours, m.RATE, HAPROXY)) for ours in OURS],
        HAPROXY,
        on_source=True,
    ),
    _bulk("rows", "results of 100,000 rows, 2 clients", _work("rows", 2)),
    _bulk("copy", "COPY of 100,000 rows to one client", m.under(copy_out, 1), postgres_only=True),
    _bulk("copy-in", "COPY of 100,000 rows from one client", m.under(copy_in, 1), postgres_only=True, on_source=True),
    _bulk("big-statement", "reads whose text is 1 MB long, 2 clients", _work("big", 2)),
    _against_pgbouncer("tls", "point selects, 32 clients over TLS, which HAProxy leaves to the server", "point", True),
    _against_pgbouncer("connect", "a new connection for each point select, 32 clients", "connect"),
    _against_pgbouncer("orm", "an ORM's long reads with comments, 32 clients", "orm"),
    _against_pgbouncer("distinct", "10,000 distinct reads, 32 clients", "distinct"),
    Scenario(
        "threads",
        "point selects, 32 clients, scope: connection on one thread and on two",
        m.under(point_selects(32), 32),
        (CONNECTION, TWO_THREADS),
        reference=CONNECTION,
    ),
    _size("idle", "a proxy with no clients", m.idle, POOLERS, {m.IDLE_MEMORY: 24, m.IDLE_CPU: 0.005}),
    _size(
        "idle-clients",
        "10,000 clients that have each read once",
        m.idle_clients(10_000),
        POOLERS,
        {m.PER_CLIENT: 4, m.SOURCE_CONNECTIONS: 0},
    ),
)
