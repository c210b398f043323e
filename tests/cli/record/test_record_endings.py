"""Every way in which a recording can end leaves the board as it was found."""

import contextlib
import json
import signal
from pathlib import Path

import pytest

from support.boards import wait_until
from support.program import ROOT, validate
from support.recording import count_events, outcome, recording, visible

pytestmark = pytest.mark.board

SETUPS = {
    "instance": ("arm64", ["-e", "sched"]),
    "trace-cmd": ("arm64", ["-e", "sched", "--tool", "trace-cmd", "--clock", "mono", "--filter",
                            "sched_switch:prev_prio > 0"]),
    "top-level": ("armhf", ["-e", "sched", "--graph-roots", "do_mkdirat", "--graph-depth", "3",
                            "--clock", "mono", "--filter", "sched_switch:prev_prio > 0"]),
}
SHA256SUM = "/usr/bin/sha256sum"
PROGRAM = ["--", "sh", "-c", "(setsid sleep 1001 &); env -i sleep 1002; :"]


@pytest.fixture(params=SETUPS)
def setup(request):
    """(board, arguments) of a recording that would go on for long."""
    name, args = SETUPS[request.param]
    board = request.getfixturevalue(name)
    with board.left_as_found():
        yield board, ["-b", board.name, "-o", "out", *args]


def hidden(tracerec):
    return list(tracerec.cwd.glob(".tracerec-*"))


def test_stop_keeps_the_trace(tracerec, setup):
    with recording(tracerec, *setup[1], *PROGRAM) as process:
        process.send_signal(signal.SIGINT)
        manifest = outcome(process)
    assert manifest["status"] == "stopped" and manifest["program"]["terminated"]
    assert count_events(manifest)["sched_switch"] > 0


@pytest.mark.parametrize("phase", ["setup", "record"])
def test_cancel_keeps_nothing(tracerec, setup, phase):
    with recording(tracerec, *setup[1], *PROGRAM, phase=phase) as process:
        process.send_signal(signal.SIGTERM)
        outcome(process, 130)
    assert visible(tracerec.cwd) == [] and hidden(tracerec) == []


def test_a_killed_host_leaves_only_the_data_which_recover_takes(tracerec, setup, state_home):
    board, args = setup
    before = board.state()
    with recording(tracerec, *args, *PROGRAM) as process:
        process.kill()

    wait_until(lambda: [line for line in board.state() if "/tracerec-job-" not in line] == before,
               "the board to restore itself")
    assert visible(tracerec.cwd) == []
    for journal in (state_home / "tracerec" / "jobs").glob("*.json"):
        validate(json.loads(journal.read_text()), "journal")
    [manifest] = tracerec.json("recover", "-b", board.name)["recordings"]
    assert (manifest["status"], manifest["ended_by"]) == ("recovered", "lost")
    assert manifest["loss"]["status"] == "none" and count_events(manifest)["sched_switch"] > 0
    assert tracerec.json("verify", "out")["ok"] and hidden(tracerec) == []


def test_a_killed_host_leaves_nothing_if_told_so(tracerec, any_board):
    before = any_board.state()
    with recording(tracerec, "-b", any_board.name, "-e", "sched", "--on-lost-link", "discard",
                   *PROGRAM) as process:
        process.kill()
    any_board.wait_for_state(before)
    assert tracerec.json("recover", "-b", any_board.name, status=4)["unrecoverable"]
    assert visible(tracerec.cwd) == ["recordings"] and not list(tracerec.cwd.glob("recordings/*"))


@pytest.mark.slow
def test_recover_is_not_held_back_by_what_the_board_cannot_do(tracerec, armhf):
    """An open file keeps our instance from being removed, and the symbols cannot be read."""
    before = armhf.state()
    with contextlib.ExitStack() as faults:
        with recording(tracerec, "-b", armhf.name, "-e", "hrtimer_expire_entry", "-o", "out",
                       "--stacks", "hrtimer_expire_entry", "-d", "0"):
            faults.enter_context(armhf.background(
                "exec sleep 600 >$(echo /sys/kernel/tracing/instances/tracerec-*)/trace_marker"))
            armhf.put('#!/bin/sh\n[ $# != 0 ] && exec busybox sha256sum "$@"\n', SHA256SUM)
            faults.callback(armhf.sh, f"rm {SHA256SUM}; ln -s /bin/busybox {SHA256SUM}")
        [manifest] = tracerec.json("recover", "-b", armhf.name)["recordings"]
    assert count_events(manifest)["hrtimer_expire_entry"] > 0
    assert [text.split(",")[0].split(" (")[0] for text in manifest["warnings"]] == [
        "functions may lack their names", "the board may not be clean"]
    tracerec("board", "clean", armhf.name)
    armhf.wait_for_state(before)


def test_a_timeout_publishes_nothing_and_loses_nothing(tracerec, armhf):
    before = armhf.state()
    with recording(tracerec, "-b", armhf.name, "-e", "sched", "-o", "out", "--timeout", "8s",
                   *PROGRAM) as process:
        error = json.dumps(outcome(process, 4))
    assert "timed out" in error and "tracerec recover" in error
    assert visible(tracerec.cwd) == []
    armhf.wait_for_state(before)
    [manifest] = tracerec.json("recover", "-b", armhf.name, "-o", "other")["recordings"]
    assert manifest["ended_by"] == "timeout" and visible(tracerec.cwd) == ["other"]


def test_clean_restores_after_a_killed_job_and_spares_what_is_not_ours(tracerec, armhf):
    armhf.sh("mkdir /tmp/tracerec-job-mine /sys/kernel/tracing/instances/tracerec-by.hand")
    try:
        before = armhf.state()
        with recording(tracerec, "-b", armhf.name, *SETUPS["top-level"][1], *PROGRAM) as process:
            process.send_signal(signal.SIGSTOP)
            armhf.sh("read -r _ job </tmp/tracerec-job-????????????/notes 2>/dev/null || "
                     "job=$(sed -n 's/^job //p' /tmp/tracerec-job-*/notes); "
                     "kill -9 $(sed -n 's/^PPid:.//p' /proc/$job/status) $job")
        assert "killed recording" in tracerec("record", "-b", armhf.name, "-r", "function-graph",
                                              status=3).stderr
        listed = tracerec.json("board", "clean", armhf.name, "--dry-run")["items"]
        assert {(item["state"], item["kind"]) for item in listed} == {
            ("left", "job"), ("left", "lock"), ("left", "host_copy")}
        tracerec("board", "clean", armhf.name)
        armhf.wait_for_state(before)
        assert tracerec.json("board", "clean", armhf.name)["items"] == []
    finally:
        armhf.sh("rmdir /tmp/tracerec-job-mine /sys/kernel/tracing/instances/tracerec-by.hand")


@pytest.mark.parametrize("times, status", [(1, 0), (99, 4)])
def test_a_byte_corrupted_in_transit_is_caught(tracerec, arm64, times, status):
    """SSH itself rejects corruption on the wire, so a `cat` that flips a byte stands before it."""
    before = arm64.state()
    arm64.sh("mv /usr/bin/cat /usr/bin/cat.real")
    try:
        arm64.sh("busybox cat >/usr/bin/cat; chmod +x /usr/bin/cat", input=f"""#!/bin/sh
            case $TRACEREC_PART in *.send) echo >>/flips;; *) exec busybox cat "$@";; esac
            [ $(wc -l </flips) -le {times} ] || exec busybox cat "$@"
            busybox cat "$@" | {{ dd bs=1 count=300; dd bs=1 count=1 | tr '\\0-\\377' '\\1-\\377\\0'
                busybox cat; }}""")
        done = tracerec("record", "-b", arm64.name, "-e", "sched", "-d", "0.1", "-o", "out",
                        status=status)
    finally:
        arm64.sh("mv /usr/bin/cat.real /usr/bin/cat; rm -f /flips")
    assert "SHA-256 differs" in done.stderr
    assert Path(tracerec.cwd / "out").exists() == (status == 0)
    if status:
        assert tracerec.json("recover", "-b", arm64.name)["recordings"][0]["events"] > 0
    arm64.wait_for_state(before)


def test_a_batch_that_a_power_cut_spoilt_costs_only_itself(tracerec, armhf):
    armhf.compile(ROOT / "tests" / "support" / "marks.c", "marks")
    script = "marks 2000 0; sleep 1000"
    with recording(tracerec, "-b", armhf.name, "-e", "module_load", "--buffer-size", "1M", "--",
                   "taskset", "1", "sh", "-c", script) as process:
        wait_until(lambda: list(tracerec.cwd.glob("**/work/*.0.lzo")), "a packed batch")
        process.kill()
    wait_until(lambda: armhf.sh("grep -x restored /tmp/tracerec-job-*/notes", check=False), "it")
    armhf.sh("""cd /tmp/tracerec-job-*/ && sed -i /collected/d notes && cd out/work &&
        rm -f 1* && printf '\\211LZO' >999999.0.lzo""")
    [manifest] = tracerec.json("recover", "-b", armhf.name)["recordings"]
    assert manifest["events"] > 1000 and manifest["loss"]["status"] == "lost"
