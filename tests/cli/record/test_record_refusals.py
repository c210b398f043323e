"""Requests that are refused before anything is traced, and what a board says of itself."""

import socket

import pytest

from support.recording import visible

ON_THE_BOARD = [
    (["-e", "sched_swich,irqq"], ["did you mean sched:sched_switch", "'irqq'; did you mean irq"]),
    (["-e", "sched", "--filter", "sched_switch:prev_pid == 1 && nxt_pid == 2"],
     ["Field not found", "  prev_pid == 1 && nxt_pid == 2\n", "^\n", "did you mean next_pid"]),
    (["-e", "sched", "--filter", "sched:sched_switch:prev_pid =="], ["refuses the filter"]),
    (["-e", "sched", "--filter", "sched:prev_pid == 1"], ["refuses the filter on sched:sched_"]),
    (["-e", "irq", "--filter", "sched_switch:prev_pid == 1"], ["not among the recorded events"]),
    (["--functions", "vfs_raed"], ["no traceable function matches", "vfs_read"]),
    (["--graph-roots", "vfs_read,zzz*"], ["matches 'zzz*'"]),
    (["--functions", "vfs_read:traceoff"], ["not a function's name"]),
    (["-e", "sched", "--pid", "999999"], ["no process 999999"]),
    (["-e", "sched", "--cpus", "7"], ["no CPU 7"]),
    (["-e", "sched", "--buffer-size", "2G"], ["free memory", "at most"]),
    (["-e", "sched", "--clock", "sundial"], ["no clock 'sundial'", "mono"]),
    (["-e", "sched", "--scratch", "/nowhere"], ["/nowhere", "--scratch"]),
    (["-e", "sched", "--", "no-such-program"], ["no program 'no-such-program'"]),
    (["--until", "sched_switch:nope == 1"], ["Field not found"]),
]


@pytest.fixture
def dead_board():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{closed.getsockname()[1]}"


def test_refusals_leave_nothing_behind(tracerec, any_board):
    before = any_board.state()
    for index, (args, words) in enumerate(ON_THE_BOARD):
        # The recorders share their checks, so each case runs with one of them.
        tool = ["--tool", "trace-cmd"] if any_board.name == "qemu-arm64" and index < 12 else []
        said = tracerec("record", "-b", any_board.name, *tool, *args, status=2).stderr
        assert all(word in said for word in words), said
        assert "\nrecord " not in said
    any_board.wait_for_state(before)
    assert visible(tracerec.cwd) == []


@pytest.mark.parametrize("args, words", [
    ([], "nothing to record"),
    (["-r", "shed"], "did you mean sched"),
    (["-e", "sched", "--filter", "prev_pid == 1"], "is not EVENT:EXPRESSION"),
    (["-e", "sched", "--cpus", "3-1"], "not a CPU number"),
    (["-e", "sched", "-d", "soon"], "not a duration"),
    (["-e", "sched", "--buffer-size", "4096"], "with a unit"),
    (["-e", "sched", "--program-only"], "needs a program"),
    (["-e", "sched", "--tool", "tracefs", "--snapshot"], "tracefs has no --snapshot"),
    (["-e", "sched", "-o", "/etc"], "already exists"),
])
def test_bad_requests_are_refused_without_a_board(tracerec, dead_board, args, words):
    assert words in tracerec("record", "-b", dead_board, *args, status=2).stderr


def test_a_misspelt_recipe_key_is_named_with_its_line(tracerec, dead_board):
    (tracerec.cwd / "r.json").write_text('{\n"events": ["sched"],\n"duraton": "1s"\n}')
    said = tracerec("record", "-b", dead_board, "-r", "r.json", status=2).stderr
    assert "r.json:3: unknown key 'duraton'; did you mean duration?" in said


def test_someone_elses_tracing_is_left_alone(tracerec, arm64):
    arm64.sh("echo irq:softirq_entry >/sys/kernel/tracing/set_event")
    try:
        before = arm64.state()
        said = tracerec("record", "-b", arm64.name, "--tool", "trace-cmd", "-e", "sched", status=3)
        assert "someone else is tracing" in said.stderr and "irq:softirq_entry" in said.stderr
        assert tracerec.json("record", "-b", arm64.name, "-e", "sched", "-d", "0.1")["events"]
        arm64.wait_for_state(before)
    finally:
        arm64.sh("cd /sys/kernel/tracing; echo >set_event; echo >trace")


def test_probe_says_what_to_add(tracerec, armhf):
    probe = tracerec.json("board", "probe", armhf.name)
    recorders = {row["name"]: row for row in probe["recorders"]}
    assert (probe["board"]["arch"], probe["board"]["kernel"][:4]) == ("armv7l", "6.1.")
    assert recorders["tracefs"]["available"] and not recorders["trace-cmd"]["available"]
    assert "add the package trace-cmd" in recorders["trace-cmd"]["remedy"]
    assert "add the package trace-cmd" in tracerec("board", "probe", armhf.name).stdout
    assert "no trace-cmd" in tracerec("record", "-b", armhf.name, "--tool", "trace-cmd", "-e",
                                      "sched", status=2).stderr


def test_events_and_functions_are_listed_and_searched(tracerec, armhf):
    listed = tracerec("board", "events", armhf.name).stdout.splitlines()
    assert listed == sorted(armhf.sh("cat /sys/kernel/tracing/available_events").splitlines())
    assert tracerec.json("board", "events", armhf.name, "sched/*_wakeup*")["events"] == [
        "sched:sched_wakeup", "sched:sched_wakeup_new"]
    found = tracerec.json("board", "functions", armhf.name, "vfs_rea", "--limit", "1")
    assert found["functions"] == ["vfs_read"] and found["total"] > 1
