"""What the Python programs share. harness/flows.py describes the commands."""

import os
import sys

POSTGRES = os.environ["DIALECT"] == "postgres"
HOST, PORT = "127.0.0.1", int(os.environ["DB_PORT"])
NAME, USER, PASSWORD = (os.environ[key] for key in ("DB_NAME", "DB_USER", "DB_PASSWORD"))
SERVER_PORT = os.environ["SERVER_PORT_SQL"]


def serve(commands):
    for line in sys.stdin:
        command, key, *text = line.split()
        print(*commands[command](int(key), *text) or ["done"], flush=True)
