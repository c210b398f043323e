"""Recordings that scripts drive: --detach, mark, stop, --push, and the text of --dry-run.

test_stock_recordings.py runs a whole shell script, and kills a host that has pushed a file.
"""

import os
import re
import signal

import pytest

from support import rpc
from support.boards import cross_compile, wait_until
from support.recording import outcome, read_events, recording, visible

services = rpc.services
NOWHERE = "-b", "nowhere.invalid", "-e", "sched"
PRINT_FILE = """
#include <stdio.h>
int main(int argc, char **argv)
{
    FILE *file = fopen(argv[1], "r");
    for (int c; (c = getc(file)) != EOF;)
        printf("%02x", c);
    return 7;
}
"""


@pytest.fixture
def board(armhf):
    with armhf.left_as_found():
        yield armhf


@pytest.fixture
def detach(tracerec):
    """Starts detached recordings, and cancels those that a test leaves."""
    jobs = []

    def start(board, *args):
        jobs.append(tracerec.json("record", *board.args, "--detach", *args))
        return jobs[-1]

    yield start
    for job in jobs:
        tracerec("stop", job["job"], status=None)


def markers(manifest):
    return [(cpu, text.partition(": ")[2]) for _, _, cpu, name, text in read_events(manifest)
            if name == "print"]


@pytest.mark.parametrize("args, complaint", [
    (["record", *NOWHERE, "-o", "-"], "cannot go to the standard output"),
    (["record", *NOWHERE, "-o", "-", "--detach"], "cannot go to the standard output"),
    (["recover", "-b", "nowhere.invalid", "-o", "-"], "cannot go to the standard output"),
    (["record", *NOWHERE, "--push", "app"], "--push needs a program"),
    (["record", "-b", "nowhere.invalid", "--kernel-log"], "--kernel-log only adds to a trace"),
    (["stop"], "no detached recording"),
    (["stop", "0123456789ab"], "no detached recording 0123456789ab"),
    (["stop", "../jobs/x"], "not a job's id"),
    (["mark", "text"], "no detached recording"),
    (["mark", "0123456789ab", "text"], "job 0123456789ab is not recording"),
    (["mark", "two", "words"], "several words in quotes"),
    (["mark", "two\nlines"], "a single line"),
    (["mark", "x" * 901], "1 to 900 bytes"),
    (["mark"], "TEXT is missing"),
], ids=lambda value: value if isinstance(value, str) else value[0])
def test_refusals_that_need_no_board(tracerec, args, complaint):
    done = tracerec(*args, status=2, env={"XDG_STATE_HOME": str(tracerec.cwd / ".state")})
    assert complaint in done.stderr and done.stdout == "" and visible(tracerec.cwd) == []


def test_two_detached_recordings_keep_their_markers_apart(tracerec, board, detach):
    first = detach(board, "-e", "sched_process_exit", "--cpus", "1", "-o", "first")
    second = detach(board, "--until", "sched_process_exit:pid == 1", "-o", "second")
    assert first["folder"] == str(tracerec.cwd / "first")
    refusal = tracerec("stop", status=2).stderr
    assert first["job"] in refusal and second["job"] in refusal
    assert tracerec("completion", "bash", "--", "stop", "").stdout.split() == sorted(
        [first["job"], second["job"]])

    texts = ["-n $(reboot) `id` 'a' \"b\" \\n %s é", "x" * 900, "3", "4", "5"]
    for text in texts:
        assert tracerec.json("mark", first["job"], "--", text)["text"] == text
    manifest = tracerec.json("stop", first["job"])
    assert (manifest["id"], manifest["status"]) == (first["job"], "stopped")
    assert markers(manifest) == [(1, text) for text in texts]
    assert "is given once" in tracerec("stop", first["job"], status=2).stderr

    tracerec("mark", "only here")
    assert [text for _, text in markers(tracerec.json("stop", status=6))] == ["only here"]


def test_stop_gives_the_result_of_a_recording_that_has_ended(tracerec, board, detach):
    job = detach(board, "-e", "sched_process_exit", "-d", "0.1", "-o", "out")["job"]
    wait_until((tracerec.cwd / "out").exists, "the recording")
    assert f"tracerec stop {job}" in tracerec("mark", "late", status=2).stderr
    assert "TEXT is missing" in tracerec("mark", job, status=2).stderr
    assert "Folder   out (complete)" in tracerec("stop").stdout


def test_a_detached_recording_that_is_killed_is_left_to_recover(tracerec, board, detach):
    job = detach(board, "-e", "sched_process_exit")
    tracerec("mark", "before the kill")
    os.kill(job["pid"], signal.SIGKILL)
    assert f"tracerec recover --board {board.name}" in tracerec("stop", status=4).stderr
    [manifest] = tracerec.json("recover", *board.args)["recordings"]
    assert [text for _, text in markers(manifest)] == ["before the kill"]


def test_a_refusal_or_a_signal_comes_before_the_detaching(tracerec, board):
    error = tracerec.json("record", *board.args, "--detach", "-e", "shed", status=2)["error"]
    assert error["code"] == "refused"
    with recording(tracerec, *board.args, "--detach", "-e", "sched", phase="check") as process:
        process.send_signal(signal.SIGTERM)
        outcome(process, 130)
    tracerec("stop", status=2)


@rpc.under("plain")
def test_a_service_marks_its_job_and_pushes(services, board, tmp_path):
    (tmp_path / "wait.sh").write_text("exec sleep 1000\n")
    client = services.listen()
    plan = client.call("record.plan", board=board.name, events=["sched_process_exit"],
                       push=[str(tmp_path / "wait.sh")], program=["sh", "wait.sh"])
    job = client.call("record.start", plan=plan["plan"])["job"]
    client.call("record.mark", job=job, text="sent before the tracing began")
    client.call("record.stop", job=job)
    manifest = client.call("record.wait", job=job)["recording"]
    assert [text for _, text in markers(manifest)] == ["sent before the tracing began"]
    assert manifest["program"]["terminated"]


def test_a_program_of_the_host_gets_the_hint_and_then_runs(tracerec, board, detach):
    program, data = cross_compile(board.name, PRINT_FILE), bytes(range(256)) * 200
    (tracerec.cwd / "it's $data").write_bytes(data)
    record = "record", *board.args, "-e", "sched_process_exec"
    assert f"add --push {program}," in tracerec(*record, "--", program, status=2).stderr
    assert re.search(r"built for x86-64, and the board is arm", tracerec(
        *record, "--push", foreign_program(tracerec.cwd), "--", "foreign", status=2).stderr)

    detach(board, "-e", "sched_process_exec", "-o", "out", "--push", program, "--push",
           "it's $data", "--", program, "it's $data")
    manifest = tracerec.json("stop", "--wait")
    assert (manifest["ended_by"], manifest["program"]["exit_status"]) == ("program", 7)
    assert (tracerec.cwd / "out/program.log").read_text() == data.hex()


def foreign_program(folder):
    (folder / "foreign").write_bytes(b"\x7fELF\2\1\1".ljust(18, b"\0") + b"\x3e\0" + bytes(44))
    return "foreign"


@pytest.mark.parametrize("options, complaint", [("size=256k", "is full"), ("noexec", "noexec")])
def test_a_scratch_folder_that_cannot_take_the_program(tracerec, board, options, complaint):
    board.sh(f"mkdir /tmp/small && mount -t tmpfs -o {options} none /tmp/small")
    try:
        (tracerec.cwd / "large").write_bytes(b"#!/bin/sh\n".ljust(600_000, b"\n"))
        done = tracerec("record", *board.args, "--scratch", "/tmp/small", "-e", "sched", "--push",
                        "large", "--", "large", status=2)
        assert complaint in done.stderr and board.sh("ls -A /tmp/small") == ""
    finally:
        board.sh("umount /tmp/small && rmdir /tmp/small")


def test_the_dry_run_sets_up_what_a_recording_does(tracerec, board, detach):
    request = ("-e", "irq,sched_switch", "--filter", 'sched_switch:prev_comm != "$TR_X y"',
               "--stacks", "softirq_entry", "--clock", "mono", "--buffer-size", "64k",
               "--cpus", "1")
    settings = ("cd /sys/kernel/tracing/instances/tracerec-* && grep '' set_event trace_clock "
                "buffer_size_kb tracing_on tracing_cpumask trace_options "
                "events/sched/sched_switch/filter events/irq/softirq_entry/trigger")
    script = tracerec("record", *board.args, *request, "-n").stdout.partition("this:\n\n")[2]
    assert "tr_" not in script and "sleep 5\n" in script
    set_up, undo = script.partition("# Record.")[0], script[script.index("# Undo."):]
    by_hand = board.sh(f"set -e\n{set_up}({settings})\n{undo}")

    detach(board, *request)
    assert board.sh(settings) == by_hand


@pytest.mark.slow
@pytest.mark.parametrize("tool, events", [("trace-cmd", "sched_switch"), ("lttng", "sched_switch"),
                                          ("perfetto", "sched_switch,print")])
def test_other_recorders_keep_markers(tracerec, arm64, detach, tool, events):
    detach(arm64, "--tool", tool, "-e", events, "-o", "out")
    tracerec("mark", "from the host")
    tracerec("stop")
    assert tracerec("events", "out").stdout.count("from the host") == 1


@pytest.mark.slow
def test_perf_keeps_no_markers_and_names_a_pushed_program(tracerec, arm64, detach):
    program = cross_compile(arm64.name, """volatile int n;
        __attribute__((noinline)) void spin_here(void) { for (;;) n++; }
        int main(void) { spin_here(); }""")
    detach(arm64, "--frequency", "199", "-d", "3s", "-o", "out", "--push", program, "--", program)
    assert "keeps no markers" in tracerec("mark", "text", status=2).stderr
    tracerec("stop", "--wait")
    assert "spin_here" in tracerec("report", "out").stdout
