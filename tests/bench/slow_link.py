"""A loopback TCP proxy with a long round trip, which counts how many of them a connection takes."""

import queue
import socket
import threading
import time


class SlowLink:
    """Forwards one connection from .port to a port on loopback.

    round_trips is the longest chain of a message and its answer, each sent after the one before had
    arrived. What is sent without waiting for the other end does not lengthen the chain.
    """

    def __init__(self, target, round_trip_s):
        self.target, self.delay_s = target, round_trip_s / 2
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.from_board = 0
        self.arrived = {"host": 0, "board": 0}  # the longest chain that has reached each end
        threading.Thread(target=self._accept, daemon=True).start()

    @property
    def round_trips(self):
        return self.arrived["host"] // 2

    def _accept(self):
        with self.listener:
            ends = {"host": self.listener.accept()[0],
                    "board": socket.create_connection(("127.0.0.1", self.target))}
        for source, sink in ("host", "board"), ("board", "host"):
            ends[sink].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            line = queue.SimpleQueue()
            for work, name in (self._take, source), (self._deliver, sink):
                threading.Thread(target=work, args=(name, ends[name], line), daemon=True).start()

    def _take(self, name, end, line):
        data = True
        while data:
            try:
                data = end.recv(65536)
            except OSError:
                data = b""
            self.from_board += len(data) * (name == "board")
            line.put((time.monotonic() + self.delay_s, self.arrived[name] + 1, data))

    def _deliver(self, name, end, line):
        while True:
            due, chain, data = line.get()
            time.sleep(max(due - time.monotonic(), 0))
            if not data:
                return end.close()
            self.arrived[name] = max(self.arrived[name], chain)
            try:
                end.sendall(data)
            except OSError:
                return None
