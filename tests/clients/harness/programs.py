"""Running other programs, and waiting for things."""

import os
import select
import subprocess
import tempfile
import time
from pathlib import Path

CLIENTS = Path(__file__).resolve().parents[1]
ROOT = CLIENTS.parents[1]
BUILT = ROOT / "build/clients"
PATIENCE = 60  # seconds
LOG_TAIL = 3000  # bytes
JARS = ("HikariCP", "slf4j-api", "slf4j-nop", "postgresql", "mariadb-java-client")


def python(script, *arguments):
    return ["/usr/bin/python3", CLIENTS / "python" / script, *arguments]


def java(main):
    class_path = ":".join([str(BUILT), *(f"/usr/share/java/{jar}.jar" for jar in JARS)])
    return ["java", "-XX:TieredStopAtLevel=1", "-cp", class_path, main]


def check(condition, problem):
    if not condition:
        raise AssertionError(problem)


def check_equal(what, got, expected):
    check(got == expected, f"{what}: expected {expected!r}, got {got!r}")


def wait_until(what, condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        check(time.monotonic() < deadline, f"gave up waiting until {what}")
        time.sleep(0.05)


def output_of(command, environment=None, text=""):
    result = subprocess.run(
        command, env=os.environ | (environment or {}), input=text, text=True, capture_output=True, timeout=3 * PATIENCE
    )
    check(result.returncode == 0, f"{command[0]} ended with {result.returncode}: {result.stderr[-LOG_TAIL:]}")
    return result.stdout


class Program:
    """A program that talks in lines. It ends with its `with` block, and adds its log to any failure there."""

    def __init__(self, command, environment=None, folder=None):
        self.name = " ".join(Path(word).name for word in command)
        self.log = tempfile.TemporaryFile("ab+")
        self.process = subprocess.Popen(
            command,
            env=os.environ | (environment or {}),
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            bufsize=0,
        )

    def __enter__(self):
        return self

    def __exit__(self, _type, error, _traceback):
        with self.process, self.log:
            self.process.kill()
            self.log.seek(0)
            log = self.log.read()[-LOG_TAIL:].decode(errors="replace")
            if error and log:
                error.args = (f"{error}\n--- {self.name}:\n{log}",)

    def running(self):
        return self.process.poll() is None

    def send(self, *words):
        self.process.stdin.write(f"{' '.join(map(str, words))}\n".encode())

    def receive(self):
        check(select.select([self.process.stdout], [], [], PATIENCE)[0], f"{self.name} does not answer")
        words = self.process.stdout.readline().decode().split()
        check(words, f"{self.name} ended")
        return words

    def ask(self, *words):
        self.send(*words)
        return self.receive()
