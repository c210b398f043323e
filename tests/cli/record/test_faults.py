"""The short form of the fault campaign (docs/faults.md), and a copy that resumes."""

import contextlib

import pytest

from faults.campaign import Lab
from faults.proxy import Proxy
from support.boards import wait_until
from support.needs import need_user_namespace
from support.recording import outcome, recording


@pytest.mark.parametrize("tool, phase, fault, expected", [
    ("tracefs", "record", "link-stalled", "recovered"),
    ("tracefs", "record", "link-corrupting", "recovered"),
    ("tracefs", "record", "scratch-full", "none"),
    ("tracefs", "all", "chatty-login", "complete"),
    ("tracefs", "all", "no-sha256sum", "none"),
    ("trace-cmd", "record", "recorder-killed", "none"),
    ("trace-cmd", "stop", "host-disk-full", "recovered"),
])
def test_fault(arm64, tool, phase, fault, expected):
    if fault == "host-disk-full":
        need_user_namespace()
    assert Lab(arm64, link_timeout=8).play(tool, phase, fault) == expected


def test_a_check_is_undone_behind_a_stalled_link(tracerec, arm64):
    """Filters are tried in an instance, which stays from one of the host's commands to the next."""
    with contextlib.closing(Proxy(arm64.port)) as proxy, tracerec.start(
            "record", "-b", f"root@127.0.0.1:{proxy.port}", "--key", arm64.key, "--accept-host-key",
            "--link-timeout", "5s", "-e", "syscalls", "--filter", "sys_*:common_pid > 0",
            "--dry-run") as process:
        def instances():
            return arm64.sh("ls /sys/kernel/tracing/instances")
        arm64.sh("until [ -d /sys/kernel/tracing/instances/tracerec-* ]; do :; done")
        proxy.stall()
        assert instances()
        wait_until(lambda: not instances(), "the board to undo the check")
        assert process.wait(300) in (3, 4)


def test_a_copy_resumes_where_it_broke(tracerec, arm64):
    with contextlib.closing(Proxy(arm64.port)) as proxy, recording(
            tracerec, "-b", f"root@127.0.0.1:{proxy.port}", "--key", arm64.key, "--accept-host-key",
            "-e", "module_load", "--", "head", "-c", "1000000", "/dev/urandom",
            phase="setup") as process:
        proxy.bytes_per_second = 300_000
        wait_until(lambda: proxy.from_board > 750_000, "most of the copy")
        proxy.cut()
        manifest = outcome(process)
    assert manifest["status"] == "complete" and manifest["files"][0]["bytes"] == 1_000_000
    # Starting over would take 1.75 MB, beside two probes.
    assert proxy.from_board < 1_700_000
