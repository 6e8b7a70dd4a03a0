"""A bad network link on loopback, between a client and a server that a test has started."""

import socket
import threading
import time
from contextlib import suppress


class BadLink:
    """Forwards connections to `port`. Each direction, "up" and "down", has a list of faults.

    A fault is ("drop" | "stall" | "flip", BYTES). It strikes once, when so many bytes have passed.
    """

    def __init__(self, port):
        self.faults = {"up": [], "down": []}
        self.passed = {"up": 0, "down": 0}
        self.bytes_per_s = None
        self._port, self._sockets, self._lock = port, [], threading.Lock()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        _end(self._listener, *self._sockets)

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(("127.0.0.1", self._port))
                self._sockets += [client, server]
                for ends in ((client, server, "up"), (server, client, "down")):
                    threading.Thread(target=self._forward, args=ends, daemon=True).start()

    def _forward(self, source, target, direction):
        with suppress(OSError):
            while block := bytearray(source.recv(1 << 16)):
                fault = self._fault_after(len(block), direction)
                if fault == "stall":
                    return
                if fault == "drop":
                    break
                block[-1] ^= fault == "flip"
                target.sendall(block)
                time.sleep(len(block) / self.bytes_per_s if self.bytes_per_s else 0)
        _end(source, target)

    def _fault_after(self, size, direction):
        with self._lock:
            self.passed[direction] += size
            faults = self.faults[direction]
            return faults.pop(0)[0] if faults and self.passed[direction] >= faults[0][1] else None


def _end(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
        each.close()
