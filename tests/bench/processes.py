"""Child processes that always end, and what they cost."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

ROOT = Path(__file__).resolve().parents[2]
TIDEMARK = os.environ.get("TIDEMARK_BINARY", str(ROOT / "build/tidemark"))
WAIT_SECONDS = 60
COMMAND_SECONDS = 900
STOP_SECONDS = 5


class Failure(Exception):
    """A measurement could not be taken. The message never holds a command line, which may hold a password."""


def output_of(command: Sequence[str], accepted: Sequence[int] = (0,)) -> str:
    try:
        result = subprocess.run(command, capture_output=True, text=True, timeout=COMMAND_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        raise Failure(f"{Path(command[0]).name} took over {COMMAND_SECONDS} s") from None
    if result.returncode not in accepted:
        raise Failure(f"{Path(command[0]).name}: {(result.stderr or result.stdout).strip()}")
    return result.stdout.strip()


def wait_until(what: str, holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + WAIT_SECONDS
    while not holds():
        if time.monotonic() > deadline:
            raise Failure(f"gave up waiting until {what}")
        time.sleep(0.02)


@contextmanager
def running(command: Sequence[str], output: IO[str] | int, user: Sequence[str] = ()) -> Iterator[subprocess.Popen[str]]:
    """Runs the command in a process group of its own, which ends with the block, or with this process."""
    with subprocess.Popen(
        ["setpriv", *user, "--pdeathsig=TERM", *command],
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(STOP_SECONDS)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def _sum_over_group(group: int, read: Callable[[Path], int]) -> int:
    total = 0
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(FileNotFoundError, ProcessLookupError):
            if os.getpgid(int(folder.name)) == group:
                total += read(folder)
    return total


def cpu_seconds(group: int) -> float:
    """User and system time of every thread in the process group."""

    def nanoseconds(folder: Path) -> int:
        return sum(int(file.read_text().split()[0]) for file in folder.glob("task/*/schedstat"))

    return _sum_over_group(group, nanoseconds) / 1e9


def memory_mib(group: int, field: str = "VmRSS") -> float:
    def kib(folder: Path) -> int:
        lines = (folder / "status").read_text().splitlines()
        return sum(int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))

    return _sum_over_group(group, kib) / 1024
