"""A link on loopback that passes a server's bytes on a fixed time late."""

import queue
import socket
import socketserver
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

READ_SIZE = 1 << 16


def _carry(sender: socket.socket, receiver: socket.socket, seconds: Callable[[], float]) -> None:
    under_way: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()

    def take() -> None:
        with suppress(OSError):
            while data := sender.recv(READ_SIZE):
                under_way.put((time.monotonic() + seconds(), data))
        under_way.put((0, b""))

    threading.Thread(target=take, daemon=True).start()
    with suppress(OSError):
        receiver.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while (piece := under_way.get())[1]:
            time.sleep(max(piece[0] - time.monotonic(), 0))
            receiver.sendall(piece[1])
        receiver.shutdown(socket.SHUT_RDWR)


class DelayLine(socketserver.ThreadingTCPServer):
    daemon_threads = True
    seconds = 0.0


@contextmanager
def delay_line(host: str, server_port: int) -> Iterator[DelayLine]:
    """It starts without a delay, so that logins are quick."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with socket.create_connection((host, server_port)) as server:
                threading.Thread(target=_carry, args=(self.request, server, lambda: 0), daemon=True).start()
                _carry(server, self.request, lambda: line.seconds)

    with DelayLine((host, 0), Handler) as line:
        threading.Thread(target=line.serve_forever, daemon=True).start()
        try:
            yield line
        finally:
            line.shutdown()
