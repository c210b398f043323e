"""The program on a pseudo-terminal, as a person would meet it."""

import fcntl
import os
import select
import struct
import termios


class Terminal:
    """with Terminal(tracerec, ARGS...) as terminal: terminal.expect(...); terminal.type(...)"""

    def __init__(self, tracerec, *args, prepare=lambda: None, **options):
        self.fd, self.peer = os.openpty()
        self.resize(24, 80)
        self.seen, self._read_to = "", 0
        self.process = tracerec.start(
            *args, stdin=self.peer, stdout=self.peer, stderr=self.peer,
            preexec_fn=lambda: (fcntl.ioctl(0, termios.TIOCSCTTY, 0), prepare()), **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.fd)
        os.close(self.peer)

    def resize(self, rows, columns):
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def expect(self, text):
        while (at := self.seen.find(text, self._read_to)) < 0:
            assert select.select([self.fd], [], [], 120)[0], f"no {text!r} in {self.seen!r}"
            self.seen += os.read(self.fd, 65536).decode(errors="replace")
        self._read_to = at + len(text)

    def type(self, text):
        os.write(self.fd, text.encode())

    def status(self):
        return self.process.wait(120)
