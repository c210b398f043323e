"""Boards that have no tracefs mounted, or no /tmp to write to."""

import signal
import subprocess

import pytest

from support.boards import wait_until
from support.program import ROOT
from support.recording import outcome, recording

pytestmark = pytest.mark.board


def is_mounted(board):
    return "tracefs" in board.sh("cat /proc/mounts")


def test_looking_leaves_tracefs_unmounted(tracerec, buildroot):
    where = buildroot.args[1:]
    probe = tracerec.json("board", "probe", *where)
    assert (probe["tracefs"], probe["mounts_tracefs"]) == (None, True) and probe["events"] > 1000
    assert probe["recorders"][0]["available"] and not is_mounted(buildroot)
    for command, status in [
        (["board", "functions", *where, "vfs_read"], 0),
        (["board", "clean", *where], 0),
        (["record", *buildroot.args, "-n", "-e", "sched", "--filter", "sched_switch:cpu > 0"], 0),
        (["record", *buildroot.args, "-e", "sched", "--filter", "sched_switch:nope > 0"], 2),
    ]:
        tracerec(*command, status=status)
        assert not is_mounted(buildroot), command


@pytest.mark.slow
def test_the_last_of_two_recordings_unmounts(tracerec, buildroot):
    before = buildroot.state()
    with recording(tracerec, *buildroot.args, "-e", "sched", "-d", "0") as first:
        with recording(tracerec, *buildroot.args, "-e", "sched", "-d", "0") as second:
            first.send_signal(signal.SIGINT)
            assert outcome(first)["warnings"] == [] and is_mounted(buildroot)
            second.send_signal(signal.SIGINT)
            manifest = outcome(second)
    assert manifest["events"] and manifest["warnings"] == [] and not is_mounted(buildroot)
    buildroot.wait_for_state(before)


def test_clean_unmounts_after_a_killed_job(tracerec, buildroot):
    before = buildroot.state()
    with recording(tracerec, *buildroot.args, "--graph-roots", "do_mkdirat", "-d", "0") as process:
        process.send_signal(signal.SIGSTOP)
        buildroot.sh("job=$(sed -n 's/^job //p' /tmp/tracerec-job-*/notes); "
                     "kill -9 $(sed -n 's/^PPid:.//p' /proc/$job/status) $job")
    assert is_mounted(buildroot)
    tracerec("board", "clean", *buildroot.args[1:])
    buildroot.wait_for_state(before)


@pytest.mark.slow
def test_a_silent_host_does_not_leave_its_check_mounted(tracerec, buildroot):
    before = buildroot.state()
    with tracerec.start("record", *buildroot.args, "--link-timeout", "5s", "--functions",
                        "no_such_function") as process:
        # The list of all functions, for a suggestion, keeps the check going for a while.
        wait_until(lambda: buildroot.sh("ls /sys/kernel/tracing/instances", check=False), "it")
        process.send_signal(signal.SIGSTOP)
        try:
            wait_until(lambda: not is_mounted(buildroot), "the board to unmount it")
        finally:
            process.kill()
    buildroot.wait_for_state(before)


@pytest.mark.slow
def test_an_application_that_keeps_the_marker_open_does_not_keep_the_mount(tracerec, buildroot):
    with recording(tracerec, *buildroot.args, "--markers", "-d", "0") as process:
        with buildroot.background("exec sleep 1000 3>/sys/kernel/tracing/trace_marker") as pid:
            wait_until(lambda: buildroot.sh(f"cat /proc/{pid}/comm") == "sleep", "it to open that")
            process.send_signal(signal.SIGINT)
            assert not [text for text in outcome(process)["warnings"] if "clean" in text]
            assert not is_mounted(buildroot)


def test_somebody_elses_mount_stays(tracerec, buildroot):
    buildroot.sh("mount -t tracefs nodev /sys/kernel/tracing")
    try:
        assert tracerec.json("record", *buildroot.args, "-e", "sched", "-d", "0.1")["events"]
        assert is_mounted(buildroot)
    finally:
        buildroot.sh("umount /sys/kernel/tracing")


@pytest.mark.parametrize("host", ["$own", "''"])
def test_nothing_is_mounted_under_the_hosts_own_kernel(buildroot, host):
    """The board stands for the host here, and is told its own boot id or, as for local, none."""
    scripts = "".join((ROOT / "src" / "board" / name).read_text()
                      for name in ("mounts.sh", "session.sh", "probe.sh"))
    probe = f"{scripts}\nread own </proc/sys/kernel/random/boot_id; tr_probe '' "
    assert "tracefs:/sys/kernel/tracing\n" in buildroot.sh("sh", input=probe + "another")
    assert "\ntracefs:\n" in buildroot.sh("sh", input=probe + host)


def test_the_local_board_is_never_told_to_mount(tracerec):
    done = tracerec("--verbose", "board", "probe", "local", env={"TRACEREC_TRACEFS": "/absent"},
                    stderr=subprocess.STDOUT)
    assert "tr_probe '' ''" in done.stdout


@pytest.mark.parametrize("spoil, mend", [
    ("mount -o remount,ro /tmp", "mount -o remount,rw /tmp"),
    ("umount /tmp && rmdir /tmp", "mkdir /tmp && mount -t tmpfs tmp /tmp")], ids=["ro", "missing"])
def test_another_scratch_folder_is_found_and_named(tracerec, buildroot, spoil, mend):
    buildroot.sh(spoil)
    try:
        done = tracerec("record", *buildroot.args, "--markers", "-e", "sched", "-d", "0.1",
                        "-o", "a")
        scratch = tracerec.json("board", "probe", *buildroot.args[1:])["scratch"]
        assert buildroot.sh(f"ls {scratch} | grep tracerec", check=False) == ""
    finally:
        buildroot.sh(mend)
    assert scratch != "/tmp" and f"so the scratch folder is {scratch}" in done.stderr
    assert tracerec.json("verify", "a")["ok"]
