"""The emulated boards: how they come and go, and what is on them."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support.boards import wait_until

pytestmark = pytest.mark.board


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] not in "ZX"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.fixture
def private(tracerec, tmp_path):
    """tracerec with boards of its own, under an awkward path too long for a Unix socket."""
    state = tmp_path / ("a long, 100% 'odd' folder " * 5)
    tracerec.env["XDG_STATE_HOME"] = str(state)
    tracerec.state = state / "tracerec" / "qemu-armhf"
    yield tracerec
    tracerec("board", "down", "qemu-armhf", "--force")


def start_user(private):
    """A tracerec that uses the board until its input ends."""
    return private.start("board", "shell", "qemu-armhf", "--", "sh", "-c", "echo in; cat",
                         stdin=subprocess.PIPE)


def test_two_users_share_a_board_which_ends_with_the_last_even_if_it_is_killed(private):
    with start_user(private) as first, start_user(private) as second:
        assert first.stdout.readline() == second.stdout.readline() == "in\n"
        qemu = private.json("board", "ssh-config", "qemu-armhf")["pid"]
        assert "another tracerec is using" in private("board", "down", "qemu-armhf",
                                                      status=3).stderr
        first.communicate("")
        assert first.returncode == 0
        second.stdin.write("still here\n")
        second.stdin.flush()
        assert second.stdout.readline() == "still here\n"
        assert is_alive(qemu)
        second.kill()
    wait_until(lambda: not is_alive(qemu), "QEMU to end")
    assert not private.json("board", "down", "qemu-armhf")["was_up"]


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_no_qemu_outlives_an_interrupted_boot(private, how):
    pid_file = private.state / "qemu.pid"
    with private.start("board", "up", "qemu-armhf") as up:
        qemu = int(wait_until(lambda: pid_file.exists() and pid_file.read_text(), "QEMU", 1800))
        up.send_signal(how)
        up.communicate()
    if how == signal.SIGTERM:
        assert up.returncode == 130 and not is_alive(qemu)
    wait_until(lambda: not is_alive(qemu), "QEMU to end")


@pytest.mark.slow
def test_qemu_inherits_no_password(private):
    private("board", "add", "other", "192.0.2.7", "--password-env", "OTHERS")
    secrets = {"TRACEREC_PASSWORD": "hunter2", "OTHERS": "hunter2", "KEPT": "yes"}
    qemu = private.json("board", "up", "qemu-armhf", env=secrets)["pid"]
    names = {entry.partition(b"=")[0].decode()
             for entry in Path(f"/proc/{qemu}/environ").read_bytes().split(b"\0")}
    assert sorted(names & set(secrets)) == ["KEPT"]


def test_a_kept_board_serves_plain_ssh_on_loopback_until_it_is_taken_down(private, tmp_path):
    up = private.json("board", "up", "qemu-armhf")
    config = tmp_path / "ssh_config"
    config.write_text(private("board", "ssh-config", "qemu-armhf").stdout)
    private("board", "shell", "qemu-armhf", "--", "true")
    assert private.json("board", "up", "qemu-armhf")["pid"] == up["pid"]

    ssh = ["ssh", "-F", config, "-o", "BatchMode=yes", "qemu-armhf", "uname -m"]
    assert subprocess.check_output(ssh, text=True) == "armv7l\n"
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    for port in up["ports"]:
        assert [s[1][:8] for s in sockets
                if s[3] == "0A" and s[1].endswith(f":{port['host']:04X}")] == ["0100007F"]

    assert private.json("board", "down", "qemu-armhf")["was_up"]
    assert not is_alive(up["pid"])
    assert "board up qemu-armhf" in private("board", "ssh-config", "qemu-armhf", status=3).stderr


@pytest.mark.parametrize("args, message", [
    (["up", "qemu-x86"], "not an emulated board"),
    (["down", "root@somewhere"], "not an emulated board"),
    (["up", "qemu-armhf", "--with", "lttng"], "takes no add-ons"),
    (["up", "qemu-arm64", "--with", "ltng"], "lttng"),
])
def test_bad_requests_are_refused(private, args, message):
    assert message in private("board", *args, status=2).stderr


def path_without(tmp_path, missing):
    """A PATH with all of the usual programs but one."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for program in Path("/usr/bin").iterdir():
        if program.name != missing:
            (folder / program.name).symlink_to(program)
    return folder


@pytest.mark.parametrize("program, package", [("qemu-system-arm", "qemu-system-arm"),
                                              ("ssh-keygen", "openssh-client")])
def test_a_missing_program_is_named_with_its_package(private, tmp_path, program, package):
    env = {"PATH": str(path_without(tmp_path, program)), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    message = private("board", "up", "qemu-armhf", env=env, status=1).stderr
    assert program in message and f"apt install {package}" in message


def test_a_failed_build_publishes_nothing(private, tmp_path):
    env = {"XDG_CACHE_HOME": str(tmp_path), "TRACEREC_DEBIAN_MIRROR": f"file:{tmp_path}/empty"}
    message = private("board", "up", "qemu-armhf", env=env, status=1).stderr
    assert "cannot read the package list of Debian bookworm" in message
    assert {path.suffix for path in (tmp_path / "tracerec" / "boards").iterdir()} == {
        ".lock", ".log", ".scripts"}


def test_a_killed_build_ends_and_clears_away_its_work(private, tmp_path):
    folder = path_without(tmp_path, "apt-get")
    (folder / "apt-get").write_text(f"#!/bin/sh\necho $$ >{tmp_path}/pid\nexec sleep 600\n")
    (folder / "apt-get").chmod(0o755)
    env = {"PATH": str(folder), "XDG_CACHE_HOME": str(tmp_path)}
    pid_file = tmp_path / "pid"
    with private.start("board", "up", "qemu-armhf", env=env) as up:
        download = int(wait_until(lambda: pid_file.exists() and pid_file.read_text(), "apt-get"))
        up.kill()
    wait_until(lambda: not is_alive(download), "the download to end")
    wait_until(lambda: not list(tmp_path.glob("tracerec/boards/*.work")), "the work to go")


def test_qemu_s_own_complaint_is_passed_on(private, tmp_path, armhf):
    folder = path_without(tmp_path, "qemu-system-arm")
    (folder / "qemu-system-arm").write_text(
        f'#!/bin/sh\nexec {shutil.which("qemu-system-arm")} -no-such-option "$@"\n')
    (folder / "qemu-system-arm").chmod(0o755)
    message = private("board", "up", "qemu-armhf", env={"PATH": str(folder)}, status=3).stderr
    assert "qemu-armhf did not boot" in message and "no-such-option" in message


def test_armhf_is_bare(armhf):
    assert armhf.sh("uname -mr").startswith("6.1.")
    assert armhf.sh("which trace-cmd perf scp sftp-server sshd sudo", check=False) == ""


def test_arm64_has_recorders_both_servers_and_sudo(arm64):
    arm64.sh("perf --version && cyclictest -q -l1 && trace-cmd stat")
    arm64.add_user("admin", sudo=True)
    arm64.add_user("guest", groups=["tracing"])

    def as_user(user, command):
        return subprocess.run([*arm64.ssh, "-l", user, "qemu-arm64-openssh", command],
                              capture_output=True, text=True).stdout

    assert as_user("admin", "sudo -n id -u") == "0\n"
    assert as_user("guest", "id -Gn; sudo -n id -u") == "guest tracing\n"


def test_programs_can_be_compiled_and_the_state_shows_what_is_left_behind(any_board):
    program = any_board.compile("#include <unistd.h>\nint main(void) { return pause(); }", "idle")
    before = any_board.state()
    any_board.sh("mkdir /sys/kernel/tracing/instances/left; : >/tmp/left")
    with any_board.background(f"exec {program}") as pid:
        wait_until(lambda: f"process {pid} idle" in any_board.state(), "the program")
        assert {"instance instances/left", "file /tmp/left"} < set(any_board.state())
    any_board.sh("rmdir /sys/kernel/tracing/instances/left; rm /tmp/left")
    any_board.wait_for_state(before)


@pytest.mark.slow
def test_the_guest_can_reboot_and_the_monitor_answers(armhf):
    boot_id = "cat /proc/sys/kernel/random/boot_id"
    first, boots = armhf.sh(boot_id), armhf.boots()
    armhf.sh("reboot -f >/dev/null 2>&1 </dev/null -d 1 &")
    armhf.wait_for_boot(boots)
    assert armhf.sh(boot_id) != first
    assert armhf.monitor("info status") == "VM status: running"


@pytest.mark.parametrize("addon, command, output", [
    ("perfetto", "perfetto --version", "Perfetto"),
    ("adbd", "ls /usr/sbin/adbd", "adbd"),
])
def test_an_addon_goes_into_the_running_board(arm64, addon, command, output):
    before = arm64.state()
    arm64.provide(addon)
    assert output in arm64.sh(command)
    assert os.path.exists(f"/proc/{arm64.pid}")
    arm64.wait_for_state(before)
