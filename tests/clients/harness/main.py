"""Runs the client tests on the databases that the arguments name, each database in a thread of its own."""

import os
import re
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor

import dumps
import flows
import sessions
from servers import Cluster


def passes(name, test, cluster):
    started = time.monotonic()
    try:
        passed, details = True, f" {test(cluster) or ''}".rstrip()
    except Exception as error:
        passed, details = False, "\n" + textwrap.indent(f"{type(error).__name__}: {error}", "    ")
    sys.stdout.write(f"{'ok  ' if passed else 'FAIL'} {name} ({time.monotonic() - started:.1f} s){details}\n")
    sys.stdout.flush()
    return passed


def run_on(dialect):
    chosen = {
        f"{dialect}.{name}": test
        for suite in (flows, sessions, dumps)
        for name, test in suite.tests(dialect == "postgres").items()
        if re.search(os.environ.get("TIDEMARK_TEST_FILTER", ""), f"{dialect}.{name}")
    }
    if not chosen:
        return []
    with Cluster(dialect) as cluster:
        return [passes(name, test, cluster) for name, test in chosen.items()]


if __name__ == "__main__":
    with ThreadPoolExecutor() as threads:
        outcomes = sum(threads.map(run_on, sys.argv[1:]), [])
    print(f"{outcomes.count(True)} passed, {outcomes.count(False)} failed")
    sys.exit(0 if outcomes and all(outcomes) else 1)
