"""A loopback TCP proxy that can treat its connections badly."""

import contextlib
import socket
import threading
import time


class Proxy:
    """Forwards .port to a port on loopback. A fault hits the connections that are open."""

    def __init__(self, target):
        self.target = target
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.sockets = []
        self.stalled = set()
        self.bytes_per_second = None
        self.delay_to_board_s = 0
        self.corrupt_next = False
        self.from_board = 0
        self.connected = threading.Event()
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                host = self.listener.accept()[0]
                board = socket.create_connection(("127.0.0.1", self.target))
                for end in host, board:
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.sockets += [host, board]
                for ends in (host, board, False), (board, host, True):
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()
                self.connected.set()

    def _pump(self, source, sink, from_board):
        with contextlib.suppress(OSError):
            while data := bytearray(source.recv(16384)):
                if source in self.stalled:
                    return
                if from_board and self.corrupt_next and len(data) > 40:
                    self.corrupt_next = False
                    data[-20] ^= 1
                if self.bytes_per_second:
                    time.sleep(len(data) / self.bytes_per_second)
                if self.delay_to_board_s and not from_board:
                    time.sleep(self.delay_to_board_s)
                self.from_board += from_board and len(data)
                sink.sendall(data)
        if source not in self.stalled:
            with contextlib.suppress(OSError):
                sink.shutdown(socket.SHUT_RDWR)

    def stall(self):
        """Nothing passes any more, and neither end is told, as when a cable falls out."""
        self.stalled.update(self.sockets)

    def cut(self):
        while self.sockets:
            with self.sockets.pop() as end, contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
        self.cut()
