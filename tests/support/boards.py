"""The emulated boards as fixtures, seen through plain ssh and so independently of tracerec.

Each test process has its own boards, which stop when it ends, however it ends. With
TRACEREC_TEST_KEEP=1 they stay up for the next run; stop them with
XDG_STATE_HOME=build/state/main build/tracerec board down qemu-arm64.
"""

import contextlib
import fcntl
import hashlib
import os
import shlex
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from support.program import BUILD, Tracerec

__all__ = ["arm64", "armhf", "rt", "any_board"]

# All other boards are arm64.
COMPILERS = {"qemu-armhf": "arm-linux-gnueabihf-gcc", "riscv64": "riscv64-linux-gnu-gcc",
             "s390x": "s390x-linux-gnu-gcc"}
SPARE_PORTS = (2201, 2202, 2203, 2204)
STATE_SCRIPT = Path(__file__).with_name("board-state.sh")


def wait_until(condition, what, timeout=120):
    """Return the first true result of condition()."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return result


def cross_compile(board_name, source, *flags):
    """A static program for the board, from a C file or a folder of them (a Path), or C text.

    It is cached in the build.
    """
    if isinstance(source, Path) and source.is_dir():
        text = "".join(path.read_text() for path in sorted(source.glob("*.[ch]")))
        inputs = sorted(map(str, source.glob("*.c")))
    else:
        text = source.read_text() if isinstance(source, Path) else source
        inputs = ["-x", "c", "-"]
    command = [COMPILERS.get(board_name, "aarch64-linux-gnu-gcc"), "-static", "-O1", "-g",
               "-pthread", "-Wall", "-D_GNU_SOURCE", *inputs, *flags]
    program = BUILD / "guest" / hashlib.sha256(repr((command, text)).encode()).hexdigest()[:16]
    if not program.exists():
        program.parent.mkdir(exist_ok=True)
        staged = program.with_suffix(f".{os.getpid()}")
        subprocess.run([*command, "-o", staged], input=text, text=True, check=True)
        staged.rename(program)
    return program


class Board:
    """A running board.

    name, args (the options with which tracerec reaches it; commands that take the board as their
    argument get args[1:]), host, port (dropbear), ports (guest: host), key, known_hosts, ssh_config
    (a file with the aliases NAME and qemu-arm64-openssh), monitor_path, pid (QEMU's), tracefs
    (where that is mounted, or None).
    """

    def __init__(self, name, folder):
        self.name = name
        self.args = ["-b", name]
        self.tracefs = "/sys/kernel/tracing"
        self.tracerec = Tracerec(folder)
        self.ssh_config = Path(folder) / "ssh_config"
        self.ssh = ["ssh", "-F", str(self.ssh_config), "-o", "BatchMode=yes"]
        self._control = ["-S", str(Path(folder) / "control")]
        self._master = None
        self._start()

    def _start(self):
        info = self.tracerec.json("board", "up", self.name, timeout=1800)
        self.host, self.port, self.pid = info["host"], info["port"], info["pid"]
        self.ports = {port["guest"]: port["host"] for port in info["ports"]}
        self.key, self.known_hosts = Path(info["key"]), Path(info["known_hosts"])
        self.monitor_path, self.console = Path(info["monitor"]), Path(info["console"])
        self.ssh_config.write_text(info["ssh_config"])

    def _connect(self):
        """One connection carries all commands: a login costs the guest far more than a command."""
        if self._master and self._master.poll() is None:
            return
        Path(self._control[1]).unlink(missing_ok=True)
        self._master = subprocess.Popen([*self.ssh, *self._control, "-MN", self.name],
                                        stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_until(lambda: os.path.exists(self._control[1]) or self._master.poll() is not None,
                   f"a login on {self.name}")

    def disconnect(self):
        if self._master:
            self._master.kill()
            self._master.wait()

    def run(self, command, input=b"", timeout=300):
        """Run shell text as root; a CompletedProcess with bytes."""
        self._connect()
        return subprocess.run([*self.ssh, *self._control, self.name, command], capture_output=True,
                              input=input.encode() if isinstance(input, str) else input,
                              timeout=timeout)

    def sh(self, command, input=b"", check=True, timeout=300):
        """Run shell text as root, and return its standard output without the last newline."""
        done = self.run(command, input, timeout)
        assert done.returncode == 0 or not check, f"{command}: {done.returncode}: {done.stderr}"
        return done.stdout.decode(errors="backslashreplace").removesuffix("\n")

    def inspect(self, script, **options):
        """Like sh, but with a full BusyBox on every board, whatever its own utilities lack."""
        return self.sh(f"PATH=/test-tools:$PATH; exec sh -c {shlex.quote(script)}", **options)

    def put(self, source, path, mode=0o755):
        """Write a file (a Path), text or bytes to path on the board, and return path."""
        data = source.read_bytes() if isinstance(source, Path) else source
        quoted = shlex.quote(path)
        self.sh(f"rm -f {quoted} && cat >{quoted} && chmod {mode:o} {quoted}", input=data)
        return path

    def compile(self, source, name, *flags):
        """Cross-compile a C file or text into /usr/bin/NAME on the board, and return that path."""
        return self.put(cross_compile(self.name, source, *flags), f"/usr/bin/{name}")

    def provide(self, addon):
        """Add lttng, perfetto or adbd. No daemon is started."""
        self.tracerec("board", "up", self.name, "--with", addon, timeout=1800)
        self._unkeep()

    def _unkeep(self):
        if os.environ.get("TRACEREC_TEST_KEEP") != "1":
            self.monitor_path.with_name("keep").unlink()

    @contextlib.contextmanager
    def background(self, command):
        """Keep a command running, as a process group of its own; gives its PID."""
        pid = int(self.inspect(
            f"setsid env PATH=${{PATH#*:}} /bin/sh -c {shlex.quote(command)} </dev/null >/dev/null "
            "2>&1 & until kill -0 -$! 2>/dev/null || ! kill -0 $!; do :; done; echo $!"))
        try:
            yield pid
        finally:
            self.inspect(f"kill -9 -{pid}; while kill -0 -{pid}; do sleep 0.05; done", check=False)

    def add_user(self, name, password=None, groups=(), sudo=False):
        """Create or replace an account that also takes the board's key.

        password may be "" for an empty one. sudo gives password-less sudo, on qemu-arm64.
        """
        secret = "'*'" if password is None else "''"
        if password:
            secret = f"$(mkpasswd -m md5 {shlex.quote(password)})"
        joins = "".join(f"sed -i '/^{group}:/{{s/[^:]$/&,/; s/$/{name}/}}' /etc/group\n"
                        for group in groups)
        rule = f"echo '{name} ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/{name}" if sudo else ""
        self.inspect(f"""set -e
            sed -i '/^{name}:/d' /etc/passwd /etc/shadow /etc/group
            sed -i -E 's/([:,]){name}(,|$)/\\1/; s/,$//' /etc/group
            rm -rf /etc/sudoers.d/{name} /home/{name}
            id=1000; while grep -q ":x:$id:" /etc/passwd; do id=$((id + 1)); done
            echo "{name}:x:$id:$id::/home/{name}:/bin/sh" >>/etc/passwd
            echo "{name}:x:$id:" >>/etc/group
            echo {name}:{secret}:1:::::: >>/etc/shadow
            mkdir /home/{name}; cp -r /root/.ssh /home/{name}; chown -R $id:$id /home/{name}
            {joins}{rule}""")

    def wait_for_listener(self, guest_port):
        wait_until(lambda: f":{guest_port} " in self.inspect("netstat -ltn"), f"port {guest_port}")

    def monitor(self, command):
        """Give QEMU's monitor a command, such as stop, cont or "set_link net off"."""
        folder = os.open(self.monitor_path.parent, os.O_RDONLY)
        with socket.socket(socket.AF_UNIX) as monitor:
            try:
                monitor.settimeout(60)
                # The real path may be too long for a socket address.
                monitor.connect(f"/proc/self/fd/{folder}/{self.monitor_path.name}")
            finally:
                os.close(folder)
            monitor.sendall(command.encode() + b"\n")
            text = b""
            while text.count(b"(qemu) ") < 2:
                text += monitor.recv(65536) or pytest.fail("QEMU closed its monitor")
        return "\n".join(text.decode().splitlines()[2:-1])

    def boots(self):
        return self.console.read_text(errors="replace").count("tracerec: board ready")

    def wait_for_boot(self, boots_before):
        self.disconnect()
        wait_until(lambda: self.boots() > boots_before, f"{self.name} to boot", timeout=300)

    def reboot(self):
        """Press the reset button. Add-ons, accounts and files are gone afterwards."""
        before = self.boots()
        self.monitor("system_reset")
        self.wait_for_boot(before)

    def state(self):
        """Tracing settings, instances, probes, mounts, processes and files, as sorted lines."""
        return sorted(self.inspect(STATE_SCRIPT.read_text()).splitlines())

    @contextlib.contextmanager
    def left_as_found(self):
        """Require that the board returns to its present state()."""
        before = self.state()
        yield
        self.wait_for_state(before)

    def wait_for_state(self, before, timeout=120):
        """Require that the board returns to an earlier state()."""
        deadline = time.monotonic() + timeout
        while (now := self.state()) != before and time.monotonic() < deadline:
            time.sleep(0.3)
        assert now == before, (f"new: {[line for line in now if line not in before]}, "
                               f"gone: {[line for line in before if line not in now]}")


def hold_board(name, state_home):
    """Hold the board as tracerec itself does, so that it stops even if the tests are killed."""
    state = Path(state_home) / "tracerec" / name
    state.mkdir(parents=True, exist_ok=True)
    keep = os.environ.get("TRACEREC_TEST_KEEP") == "1"
    with tempfile.TemporaryDirectory(prefix="board-", dir="/tmp") as folder:
        with open(state / "users", "a") as users:
            fcntl.flock(users, fcntl.LOCK_SH)
            board = Board(name, folder)
            board._unkeep()
            yield board
            board.disconnect()
        if not keep:
            board.tracerec("board", "down", name, "--force")


@pytest.fixture(scope="session")
def arm64(state_home):
    yield from hold_board("qemu-arm64", state_home)


@pytest.fixture(scope="session")
def armhf(state_home):
    yield from hold_board("qemu-armhf", state_home)


@pytest.fixture(scope="module")
def rt(state_home):
    yield from hold_board("qemu-rt", state_home)


@pytest.fixture(params=["arm64", "armhf"])
def any_board(request):
    """Runs a test once on each board."""
    return request.getfixturevalue(request.param)
