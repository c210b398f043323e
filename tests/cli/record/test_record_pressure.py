"""A recording ends, and does no harm, on a board that is short of memory or of time."""

import contextlib
import re
import signal
import subprocess

import pytest

from support.boards import wait_until
from support.program import ROOT
from support.recording import count_events, marks_of, outcome, read_events, recording

pytestmark = pytest.mark.board

HOLD_MEMORY = ROOT / "tests" / "guest" / "hold-memory.c"
MARKS = ROOT / "tests" / "support" / "marks.c"
FLOOD = ["--", "dd", "if=/dev/zero", "of=/dev/null", "bs=1"]


@contextlib.contextmanager
def application(board, leaves_mib):
    """Holds all but so much of the board's memory, and must still be alive afterwards."""
    board.compile(HOLD_MEMORY, "hold-memory")
    with board.background(f"exec hold-memory {leaves_mib} >/held") as pid:
        wait_until(lambda: board.sh("cat /held"), "the application to take its memory")
        yield
        assert board.sh(f"cat /proc/{pid}/comm", check=False) == "hold-memory"


@contextlib.contextmanager
def other_dd(board, script):
    """Debian's BusyBox shell finds its own dd before the PATH, so that is renamed in a copy."""
    board.sh("""cd /usr/bin; LC_ALL=C sed 's/\\x00dd\\x00/\\x00de\\x00/' busybox >/lacking
        chmod +x /lacking; mkdir -p /real; cp busybox /real/dd; mv dd /dd.link""")
    board.put(f"#!/bin/sh\n{script}\nexec /real/dd \"$@\"", "/usr/bin/dd")
    board.sh("mount --bind /lacking /usr/bin/busybox")
    try:
        yield
    finally:
        board.sh("umount -l /usr/bin/busybox; rm -rf /lacking /real /seen; mv /dd.link /usr/bin/dd")


@pytest.mark.parametrize("buffer", ["64k", "4M"])
def test_a_read_of_more_pages_than_there_are_holds_nothing_up(tracerec, armhf, buffer):
    """On this board's kernel such a read blocks, whether tracing is on or off."""
    armhf.compile(MARKS, "marks")
    before = armhf.state()
    with other_dd(armhf, 'case $1 in *trace_pipe_raw) echo >>/seen; set -- "$1" "$2";; esac'):
        manifest = tracerec.json("record", *armhf.args, "-e", "module_load", "--buffer-size",
                                 buffer, "--", "sh", "-c", "taskset 1 marks 200 0; sleep 2")
        assert armhf.sh("wc -l </seen") != "0"
    assert marks_of(manifest) == list(range(200)) and manifest["loss"]["status"] == "none"
    armhf.wait_for_state(before)


def test_a_tiny_buffer_under_load_ends(tracerec, armhf, repetition):
    with armhf.background("exec dd if=/dev/zero of=/dev/null bs=1"):
        manifest = tracerec.json("record", *armhf.args, "-e", "sched,raw_syscalls", "--buffer-size",
                                 "8k", "-d", "1s")
    assert manifest["status"] == "complete" and manifest["events"]
    assert {detail["cause"] for detail in manifest["loss"]["details"]} == {"overrun"}


@pytest.mark.parametrize("pages_taken", [0, 1])
def test_a_killed_reader_costs_at_most_its_page(tracerec, armhf, pages_taken):
    armhf.compile(MARKS, "marks")
    script = f"""case $1 in *trace_pipe_raw) [ -e /seen ] || {{ : >/seen
        /real/dd "$1" "$2" count={pages_taken} >/dev/null; kill -KILL $$; }};; esac"""
    with other_dd(armhf, script):
        manifest = tracerec.json("record", *armhf.args, "-e", "module_load", "--", "taskset", "1",
                                 "marks", "200", "0")
    lost = [(detail["cause"], detail["events"]) for detail in manifest["loss"]["details"]]
    arrived = marks_of(manifest)
    assert arrived == list(range(200 - len(arrived), 200)) and len(arrived) > 150
    assert lost == ([("reader_ended", 200 - len(arrived))] if pages_taken else [])


@pytest.mark.parametrize("tool, events", [
    ("trace-cmd", ["-e", "raw_syscalls"]),
    ("lttng", ["--syscalls", "read,write"]),
    ("perfetto", ["-e", "raw_syscalls"]),
    ("perf", ["--frequency", "5000"]),
])
@pytest.mark.slow_except("trace-cmd")
def test_a_recorder_stops_before_the_application_is_killed(tracerec, arm64, tool, events):
    if tool in ("lttng", "perfetto"):
        arm64.provide(tool)
    before = arm64.state()
    with application(arm64, 80):
        manifest = tracerec.json("record", *arm64.args, "--tool", tool, *events, "-d", "5min",
                                 *FLOOD)
    assert (manifest["status"], manifest["ended_by"]) == ("stopped", "memory")
    assert manifest["events"] > 5000 and manifest["oom_kills"] == 0
    assert any("running out of memory" in text and "--scratch" in text
               for text in manifest["warnings"])
    arm64.wait_for_state(before)


def test_too_little_memory_to_finish_is_a_refusal_and_tracefs_still_records(tracerec, arm64):
    with application(arm64, 40):
        said = tracerec("record", *arm64.args, "--tool", "trace-cmd", "-e", "sched",
                        "--buffer-size", "8M", status=2).stderr
        manifest = tracerec.json("record", *arm64.args, "-e", "sched", "-d", "1s")
    assert "to write its trace" in said and "--tool tracefs" in said
    assert manifest["status"] == "complete"


@pytest.mark.slow
def test_memory_that_others_take_at_once_is_no_reason_to_stop(tracerec, arm64):
    guard = "$(cat /tmp/tracerec-job-*/guard)"
    manifest = tracerec.json(
        "record", *arm64.args, "--tool", "trace-cmd", "--buffer-size", "512K", "-e", "raw_syscalls",
        "--", "sh", "-c", f"""dd if=/dev/zero of=/dev/null bs=1 count=12000; kill -STOP {guard}
        fallocate -l 380M /tmp/taken; kill -CONT {guard}; sleep 6; rm /tmp/taken""")
    assert manifest["ended_by"] == "program" and manifest["event_bytes"] > 1 << 20


def test_a_kill_for_want_of_memory_is_reported(tracerec, armhf):
    armhf.compile(HOLD_MEMORY, "hold-memory")
    manifest = tracerec.json("record", *armhf.args, "-e", "sched_process_exit", "--", "hold-memory")
    pid = manifest["program_pid"]
    assert manifest["oom_kills"] == 1 and manifest["program"]["exit_status"] == 137
    assert any(f"killed 1 process: hold-memory ({pid})" in text for text in manifest["warnings"])
    assert tracerec.json("record", *armhf.args, "-e", "sched", "-d", "0.1")["oom_kills"] == 0


def test_tracing_stops_while_the_job_cannot_run(tracerec, armhf):
    """A stopped shell stands for one that a crowd of threads keeps from the CPU."""
    before = armhf.state()
    with recording(tracerec, *armhf.args, "-e", "sched", "-d", "5s", "--", "sh", "-c",
                   "sleep 1000 & sleep 1000") as process:
        process.send_signal(signal.SIGSTOP)
        job = armhf.sh("sed -n 's/^job //p' /tmp/tracerec-job-*/notes")
        armhf.sh(f"kill -STOP {job}")
        wait_until(lambda: armhf.sh("cat /sys/kernel/tracing/instances/*/tracing_on") == "0",
                   "tracing to stop")
        wait_until(lambda: armhf.sh("grep -h '(sleep) T' /proc/*/stat | wc -l") == "2",
                   "the program's group to stop")
        process.send_signal(signal.SIGCONT)
        assert outcome(process)["ended_by"] == "duration"
    armhf.wait_for_state(before)


def test_a_crowd_of_threads_is_ended_as_a_group(tracerec, arm64):
    before = arm64.state()
    with recording(tracerec, *arm64.args, "-e", "sched_process_exit", "--", "hackbench", "-g", "4",
                   "-l", "100000000") as process:
        wait_until(lambda: int(arm64.sh("pidof hackbench | wc -w")) > 160, "the crowd", 300)
        process.send_signal(signal.SIGINT)
        manifest = outcome(process)
    assert manifest["program"]["terminated"]
    assert not [event for event in read_events(manifest) if "hackbench" in event[4]]
    arm64.wait_for_state(before)


def test_a_trace_that_runs_past_its_duration_says_so(tracerec, armhf):
    guard = "$(cat /tmp/tracerec-job-*/guard)"
    manifest = tracerec.json("record", *armhf.args, "-e", "sched", "-d", "2s", "--", "sh", "-c",
                             f"kill -STOP {guard}; sleep 5; kill -CONT {guard}; sleep 1000")
    assert any("past its duration of 2" in text for text in manifest["warnings"])


@pytest.mark.parametrize("tool", ["tracefs", "trace-cmd"])
def test_every_thread_that_the_recording_starts_is_listed_as_its_own(tracerec, arm64, tool):
    arm64.compile(MARKS, "marks")
    arm64.disconnect()
    manifest = tracerec.json("record", *arm64.args, "--tool", tool, "-e", "sched_switch",
                             "--buffer-size", "256k", "--", "marks", "3000", "1000")
    own = {(thread["id"], thread["name"]): thread["owner"] for thread in manifest["own_threads"]}
    last = {int(m[2]): m[1] for event in read_events(manifest)
            if (m := re.match(r"prev_comm=(.*) prev_pid=(\d+)", event[4]))}
    kernel = re.compile(r"swapper|kworker|ksoftirqd|rcu_|migration|kcompactd|khugepaged|kthreadd"
                        r"|khungtaskd|init|\(sd-")
    others = {(id, name) for id, name in last.items() if (id, name) not in own
              and not kernel.match(name)}
    assert others == {(manifest["program_pid"], "marks")}
    assert {name for (_, name), owner in own.items() if owner == "ssh"} == {"dropbear"}
    assert count_events(manifest)["sched_switch"] > 20


def test_the_hosts_copy_is_on_the_disk_before_the_board_loses_its_own(tracerec, armhf, need):
    armhf.compile(MARKS, "marks")
    log = tracerec.cwd / "calls"
    until_a_batch_is_gone = """marks 600 0
        until grep -q '^read events: [1-9]' ${TRACEREC_MARKER%/*}/per_cpu/cpu*/stats &&
            ! ls /tmp/tracerec-job-*/out/work/1* >/dev/null 2>&1
        do sleep 0.2; done"""
    subprocess.run([need("strace"), "-fy", "-s", "400", "-o", log, "-e",
                    "trace=fsync,rename,renameat,renameat2,write", tracerec.program, "--verbose",
                    "record", *armhf.args, "-e", "module_load", "--buffer-size", "128k",
                    "--", "sh", "-c", until_a_batch_is_gone], timeout=300,
                   cwd=tracerec.cwd, check=True, capture_output=True,
                   env={**tracerec.env, "ASAN_OPTIONS": "detect_leaks=0"})
    unsynced, removals = set(), 0
    for line in log.read_text(errors="replace").splitlines():
        if moved := re.search(r'rename\w*\(.*\.part", .*"(.*)/([^/]*)"', line):
            unsynced |= {moved[1], f"{moved[1]}/{moved[2]}"}
        elif synced := re.search(r"fsync\(\d+<(.*)>", line):
            unsynced.discard(synced[1])
        elif re.search("release rm -f|tr_tell(_to_stop)? cancel", line):
            removals += 1
            assert not unsynced, line
    assert removals >= 2
