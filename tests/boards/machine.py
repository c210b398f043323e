"""Running a test board under QEMU."""

import contextlib
import re
import subprocess
import tempfile
from pathlib import Path

from boards import images
from support.boards import Board, wait_until

# QEMU and its machine, the console, the network device.
ARM64 = ("qemu-system-aarch64 -M virt -cpu cortex-a53", "ttyAMA0", "virtio-net-device")
MACHINES = {
    "riscv64": ("qemu-system-riscv64 -M virt", "ttyS0", "virtio-net-device"),
    "s390x": ("qemu-system-s390x -M s390-ccw-virtio", "ttysclp0", "virtio-net-ccw"),
}
# src/board/qemu/boot.sh gives the reasons.
KERNEL_OPTIONS = ("quiet rcupdate.rcu_expedited=1 norandmaps cryptomgr.notests mitigations=off "
                  "initcall_blacklist=init_encrypted,crypto_kdf108_init")
TRACEFS = {"yocto": "/sys/kernel/debug/tracing", "buildroot": None}


class StockBoard(Board):
    """A board that tracerec knows only as an SSH host. The kernel ends its QEMU when we end."""

    def __init__(self, name, folder, kernel_args="", machine=None):
        self.kernel_args, self.machine = kernel_args, machine
        super().__init__(name, folder)

    def _start(self):
        folder, image = self.ssh_config.parent, images.image(self.name)
        self.args += ["--ssh-config", str(self.ssh_config)]
        self.tracefs = TRACEFS.get(self.name, self.tracefs)
        self.key, self.known_hosts = image / "id_ed25519", folder / "known_hosts"
        self.monitor_path, self.console = folder / "monitor.sock", folder / "console.log"
        self.console.write_text("")

        machine, console, network = MACHINES.get(self.name, ARM64)
        self.qemu = subprocess.Popen([
            "setpriv", "--pdeathsig", "KILL", *(self.machine or machine).split(),
            "-name", self.name,
            "-accel", "tcg,thread=single", "-smp", "2", "-m", "1024", "-nodefaults",
            "-display", "none", "-kernel", image / "kernel", "-initrd", image / "initrd",
            "-append", f"console={console} {KERNEL_OPTIONS} {self.kernel_args}",
            "-netdev", "user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:0-:22",
            "-device", f"{network},netdev=net", "-serial", "file:console.log",
            "-monitor", "unix:monitor.sock,server=on,wait=off", "-pidfile", "qemu.pid",
        ], cwd=folder, stdin=subprocess.DEVNULL)
        self.pid = self.qemu.pid
        try:
            wait_until(lambda: self.boots() or self.qemu.poll() is not None,
                       f"{self.name} to boot", timeout=600)
            assert self.boots(), f"QEMU ended:\n{self.console.read_text(errors='replace')}"
        except BaseException:
            self.stop()
            raise

        self.host = "127.0.0.1"
        self.port = int(re.search(r"127\.0\.0\.1 +(\d+)", self.monitor("info usernet"))[1])
        self.ports = {22: self.port}
        self.known_hosts.write_text(
            f"[{self.host}]:{self.port} {(image / 'host_key.pub').read_text()}")
        self.ssh_config.write_text(
            f'Host {self.name}\nHostName {self.host}\nPort {self.port}\nUser root\n'
            f'IdentityFile "{self.key}"\nIdentitiesOnly yes\n'
            f'UserKnownHostsFile "{self.known_hosts}"\n')

    def provide(self, addon):
        """Add qemu-arm64's lttng, perfetto or adbd to yocto, buildroot or toybox."""
        assert self.name in images.STOCK_USERLANDS
        script = (images.QEMU / "install.sh").read_text()
        if self.inspect(f"set -- ask {addon}\n{script}") != "installed":
            self.inspect(f"set -- install {addon}\n{script}",
                         input=images.addon(addon).read_bytes())

    def stop(self):
        self.disconnect()
        self.qemu.kill()
        self.qemu.wait()


@contextlib.contextmanager
def booted(name, kernel_args="", machine=None):
    """`machine` replaces QEMU's program, machine and CPU."""
    # The path of ssh's control socket must be short.
    with tempfile.TemporaryDirectory(prefix="board-", dir="/tmp") as folder:
        board = StockBoard(name, Path(folder), kernel_args, machine)
        try:
            yield board
        finally:
            board.stop()
