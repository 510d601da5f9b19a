"""Picks the scenarios, and runs their rounds."""

import argparse
import os
import resource
import signal
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import chart
from cluster import DIALECTS, Cluster, is_installed, started
from contenders import Contender, Setup
from measures import Run
from processes import Failure
from results import Result
from scenarios import SCENARIOS, Scenario


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not '{text}'")
    return int(text)


def _arguments() -> argparse.Namespace:
    names = [scenario.name for scenario in SCENARIOS]
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description="Compares Tidemark with other proxies, side by side on loopback.",
        epilog="scenarios:\n" + "\n".join(f"  {scenario.name:<15}{scenario.about}" for scenario in SCENARIOS),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    contenders = sorted({one.name for scenario in SCENARIOS for one in scenario.contenders})
    parser.add_argument("scenario", nargs="*", default=["point"], help="from the list below, or all (default: point)")
    parser.add_argument("--database", nargs="+", choices=DIALECTS, help="default: each that is installed")
    parser.add_argument("--contenders", nargs="+", choices=contenders, metavar="NAME", help=", ".join(contenders))
    parser.add_argument("--mode", choices=("text", "prepared"), help="default: both")
    parser.add_argument("--rounds", type=_positive, default=5, metavar="N", help="default: 5")
    parser.add_argument("--seconds", type=_positive, default=2, metavar="S", help="measured in each run (default: 2)")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="also draw the results as SVG")
    arguments = parser.parse_args()
    if unknown := set(arguments.scenario) - {"all", *names}:
        parser.error(f"no scenario is called {', '.join(sorted(unknown))}; choose from {', '.join(names)}")
    return arguments


def _play(result: Result, cluster: Cluster, contenders: Sequence[Contender], rounds: int, seconds: int) -> None:
    scenario = result.scenario
    working_port = cluster.source_port if scenario.on_source else cluster.replica_ports[0]
    setup = Setup(cluster, working_port, cluster.replica_ports, result.mode == "prepared", scenario.tls)
    for number in range(rounds if scenario.repeated else 1):
        result.rounds.append({})
        # The order turns round, so that a drift in the machine's speed favours no one.
        for contender in contenders[:: -1 if number % 2 else 1]:
            if contender.name in result.failures:
                continue
            _show_progress(f"{result.title}: round {number + 1}, {contender.name}")
            cluster.catch_up()
            try:
                with contender.started(setup) as endpoint:
                    result.rounds[-1][contender.name] = scenario.measure(Run(contender, setup, endpoint, seconds))
            except (Failure, OSError) as failure:
                result.failures[contender.name] = str(failure)
    _show_progress("")


def _show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)


def _results(dialect: str, scenarios: Sequence[Scenario], arguments: argparse.Namespace) -> Iterator[Result]:
    scenarios = [scenario for scenario in scenarios if dialect in scenario.dialects]
    for replicas in sorted({scenario.replicas for scenario in scenarios}):
        _show_progress(f"starting {dialect}")
        with started(dialect, replicas) as cluster:
            for scenario in (one for one in scenarios if one.replicas == replicas):
                wanted = [one for one in scenario.contenders if one.name in (arguments.contenders or [one.name])]
                contenders = [one for one in wanted if one.can_run(dialect)]
                for mode in scenario.modes:
                    if contenders and arguments.mode in (None, mode):
                        result = Result(scenario, dialect, mode)
                        _play(result, cluster, contenders, arguments.rounds, arguments.seconds)
                        yield result


def _note_missing(scenarios: Sequence[Scenario]) -> None:
    contenders = {one.name: one for scenario in scenarios for one in scenario.contenders}
    missing = [name for name, one in contenders.items() if not one.can_run(one.dialects[0])]
    if missing:
        print(f"Not installed, and so left out: {', '.join(missing)}")


def main() -> int:
    """Returns 1 if a measurement failed. A missed target is only reported, as it depends on the machine."""
    arguments = _arguments()
    scenarios = [scenario for scenario in SCENARIOS if {"all", scenario.name} & set(arguments.scenario)]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    print(f"{os.cpu_count()} cores, Linux {os.uname().release}, load average {os.getloadavg()[0]:.1f}")
    _note_missing(scenarios)
    results = []
    try:
        for dialect in arguments.database or filter(is_installed, DIALECTS):
            for result in _results(dialect, scenarios, arguments):
                print(f"\n{result.text()}", end="", flush=True)
                results.append(result)
    except Failure as failure:
        print(f"error: {failure}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    if arguments.chart:
        arguments.chart.write_text(chart.svg(results))
    return 1 if any(result.failures for result in results) else 0
