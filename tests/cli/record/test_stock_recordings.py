"""One suite of recordings for every test board.

Each case checks the trace with a reader that is not ours, and that the board is left as it was. A
refusal counts only where the board itself shows the reason to be true.
"""

import json
import re
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support.boards import wait_until
from support.perfetto import ERRORS, query
from support.program import ROOT
from support.protobuf import message
from support.recording import (count_events, outcome, read_events, record_graph_of_dd, recording,
                               trace_cmd_report)

ADDONS = {("yocto", "lttng"), ("buildroot", "lttng"), ("toybox", "perfetto")}
ENDLESS = ["--", "sh", "-c", "sleep 1001 & sleep 1002; :"]
WORK = """
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static volatile unsigned long sink;

__attribute__((noinline)) void hot_loop(void) { for (int i = 0; i < 3000000; i++) sink += i; }

/* work CALLS MILLISECONDS */
int main(int argc, char **argv)
{
    for (int calls = atoi(argv[1]); calls; calls--)
        syscall(SYS_getsid, calls);
    /* The clock also counts what the process did before its exec. */
    for (clock_t end = clock() + atoi(argv[2]) * (CLOCKS_PER_SEC / 1000); clock() < end;)
        hot_loop();
    return 0;
}
"""


def install_programs(board):
    board.compile(WORK, "work")
    for name in "marks", "spike":
        board.compile(ROOT / "tests" / "support" / f"{name}.c", name)


@pytest.fixture(scope="module")
def programs(stock_board):
    install_programs(stock_board)


@pytest.fixture
def board(stock_board, programs):
    before = stock_board.state()
    yield stock_board
    try:
        stock_board.wait_for_state(before)
    except AssertionError:
        # What this case left would fail the later ones, or hide that they leave the same.
        stock_board.reboot()
        install_programs(stock_board)
        raise


@pytest.fixture
def record(tracerec, board):
    """The manifest of a recording that must be complete and without loss."""
    def run(*args):
        manifest = tracerec.json("record", *board.args, "-o", "out", *args)
        assert (manifest["status"], manifest["loss"]["status"]) == ("complete", "none")
        return manifest
    return run


@pytest.fixture
def refusal(tracerec, board):
    return lambda *args: tracerec("record", *board.args, *args, status=2).stderr


@pytest.fixture
def has_recorder(board, refusal):
    """Whether the board has it. If not, asking for it must be refused by name."""
    def check(tool, *args):
        if (board.name, tool) in ADDONS:
            board.provide(tool)
        if board.run(f"command -v {tool}").returncode == 0:
            return True
        assert f"the board has no {tool}" in refusal("--tool", tool, *args).lower()
        return False
    return check


def in_tracefs(board, script):
    """Run a script in a mount of tracefs that nobody else sees."""
    return board.inspect("unshare -m sh",
                         input=f"mount -t tracefs none /home && cd /home && {script}")


def texts(manifest, name):
    return [event[4] for event in read_events(manifest) if event[3] == name]


def marks(manifest):
    return [int(re.search(r"mark (\d+)", text)[1]) for text in texts(manifest, "print")]


def exits(manifest):
    return [re.search(r"comm=(\S+)", text)[1] for text in texts(manifest, "sched_process_exit")]


def report(tracerec):
    return tracerec.json("report", "out")


def test_events(tracerec, board, record):
    with board.background("while :; do work 0 1; sleep 0.1; done"):
        manifest = record("--recipe", "sched-irq", "-d", "1s")
    counts = count_events(manifest)
    assert any("prev_comm=work" in text for text in texts(manifest, "sched_switch"))
    assert counts["sched_waking"] and counts["softirq_entry"]
    assert report(tracerec)["event_counts"] == counts and counts.total() == manifest["events"]
    assert tracerec.json("verify", "out")["ok"]


def test_filter(record):
    manifest = record("-e", "sched_process_exit", "--filter", 'sched_process_exit:comm == "work"',
                      "--", "sh", "-c", "work 0 0; marks; work 0 0; marks; :")
    assert exits(manifest) == ["work", "work"]


def test_program(tracerec, record):
    manifest = record("-e", "raw_syscalls", "--program-only", "--",
                      "sh", "-c", 'work 300 0; echo "$0"; exit 7', "it's $a word")
    assert manifest["program"] == {"exit_status": 7, "terminated": False}
    assert Path(manifest["folder"], "program.log").read_text() == "it's $a word\n"
    assert len({event[1] for event in read_events(manifest)}) == 2

    calls = Counter(text.split()[1] for text in texts(manifest, "sys_enter"))
    assert calls.most_common(1)[0][1] == 300
    assert [row["count"] for row in report(tracerec)["latencies"]
            if (row["kind"], row["name"]) == ("syscall", "getsid")] == [300]


def test_graph(record):
    record_graph_of_dd(record)


def test_stacks(record):
    manifest = record("-e", "sched_process_exit", "--stacks", "sched_process_exit",
                      "--program-only", "--", "work", "0", "0")
    assert exits(manifest) == ["work"] and count_events(manifest)["kernel_stack"] == 1
    assert re.search(r"^=> do_group_exit \(", trace_cmd_report(manifest), re.M)


@pytest.mark.parametrize("earlier", [pytest.param("none", marks=pytest.mark.slow), "stray"])
def test_markers(board, record, earlier):
    if earlier == "stray":
        in_tracefs(board, "echo mark 999 >trace_marker")
    marker = f"{board.tracefs or '/sys/kernel/tracing'}/trace_marker"
    try:
        manifest = record("-e", "sched_switch", "--markers", "--", "marks", "200", "0", marker)
    finally:
        if earlier == "stray":
            in_tracefs(board, ": >trace")
    assert marks(manifest) == list(range(200))


def test_draining(record):
    """The writer pauses while its buffer is half full, so that a slow host cannot fail this."""
    script = """PATH=/test-tools:$PATH; for round in $(seq 13); do
        while [ $(sed -n 's/^bytes: //p' ${TRACEREC_MARKER%/*}/per_cpu/cpu0/stats) -gt 70000 ]
        do sleep 0.05; done; marks 230 0; done"""
    manifest = record("-e", "module_load", "--buffer-size", "128k", "--",
                      "/test-tools/taskset", "1", "sh", "-c", script)
    assert manifest["event_bytes"] > 4 * 128 * 1024
    assert marks(manifest) == list(range(230)) * 13


def test_spike(board, record):
    has_triggers = in_tracefs(board, "ls events/sched/sched_switch | grep -x hist; :")
    # A host that watches must fetch every event, which takes a buffer that can wait for it.
    manifest = record("--until", "wakeup > 600 ms", "--until-thread", "victim", "--buffer-size",
                      "128k" if has_triggers else "4M", "-d", "5min", "--", "spike", "1500", "800")
    assert manifest["until"].get("by_host", False) == (not has_triggers)
    assert manifest["until"]["caught"]
    assert manifest["until"]["overwritten"] > 0 or not has_triggers  # the host keeps more
    assert "hog" in " ".join(manifest["until"]["why"]["summary"])
    lines = trace_cmd_report(manifest, "-N")
    woken = re.findall(r"([\d.]+): sched_wakeup: +comm=victim", lines)[-1]
    running = re.findall(r"([\d.]+): sched_switch: .*next_comm=victim", lines)[-1]
    assert float(running) - float(woken) > 0.6


@pytest.mark.slow
def test_live(tracerec, board):
    done = tracerec("record", *board.args, "-e", "sched_switch", "--live", "--json", "--", "sh",
                    "-c", "marks 100 1000; sleep 2; marks 100 0")
    *lines, manifest = map(json.loads, done.stdout.splitlines())
    assert len(lines) == manifest["events"] and manifest["loss"]["status"] == "none"
    assert [int(line["fields"]["buf"].split()[1]) for line in lines
            if line["event"] == "print"] == [*range(100)] * 2


@pytest.mark.slow_except("toybox")
def test_until_an_event(record):
    manifest = record("--until", 'sched_process_exit:comm == "marks"', "--",
                      "sh", "-c", "work 0 0; marks; work 0 0; sleep 1000")
    assert manifest["until"]["caught"]
    assert [name for name in exits(manifest) if name in ("work", "marks")] == ["work", "marks"]


def test_stop(tracerec, board):
    with recording(tracerec, *board.args, "-e", "sched", *ENDLESS) as process:
        board.sh("work 0 0")
        process.send_signal(signal.SIGINT)
        manifest = outcome(process)
    assert (manifest["status"], manifest["loss"]["status"]) == ("stopped", "none")
    assert manifest["program"]["terminated"] and "work" in exits(manifest)


@pytest.mark.slow_except("toybox")
def test_a_script_detaches_marks_and_stops(tracerec, board):
    script = """set -e
        job=$("$0" record "$@" -e sched_process_exit --detach -o out 2>&1 | tail -n 1)
        "$0" mark 'first of two'
        "$0" mark "$job" second
        "$0" stop"""
    done = subprocess.run(["sh", "-c", script, tracerec.program, *board.args], cwd=tracerec.cwd,
                          env=tracerec.env, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0 and "Folder   out (stopped)" in done.stdout, done.stderr
    written = texts({"folder": str(tracerec.cwd / "out")}, "print")
    assert [text.partition(": ")[2] for text in written] == ["first of two", "second"]


def test_killed_host(tracerec, board):
    before = board.state()
    (tracerec.cwd / "endless").write_text(f"#!/bin/sh\n{ENDLESS[-1]}\n")
    with recording(tracerec, *board.args, "-o", "out", "-e", "sched", "--filter",
                   "sched_switch:prev_prio > 0", "--push", "endless", "--", "endless") as process:
        board.sh("work 0 0")
        assert any(line.endswith("/pushed/endless") for line in board.state())
        wait_until(lambda: any(line.endswith(" endless") for line in board.state()), "the program")
        process.kill()
    wait_until(lambda: [line for line in board.state()
                        if "/tracerec-job-" not in line or "/pushed" in line] == before,
               "the board to restore itself")
    [manifest] = tracerec.json("recover", *board.args)["recordings"]
    assert (manifest["status"], manifest["loss"]["status"]) == ("recovered", "none")
    assert "work" in exits(manifest) and tracerec.json("verify", "out")["ok"]


@pytest.mark.slow_except("yocto")
def test_trace_cmd(record, has_recorder):
    request = ("-e", "sched_process_exit", "--filter", 'sched_process_exit:comm == "work"', "--",
               "sh", "-c", "work 0 0; marks; work 0 0; :")
    if has_recorder("trace-cmd", *request):
        assert exits(record("--tool", "trace-cmd", *request)) == ["work", "work"]


@pytest.mark.slow_except("yocto")
def test_perf(tracerec, board, record, has_recorder):
    request = ("--frequency", "200", "--program-only", "--", "work", "0", "500")
    if not has_recorder("perf", *request):
        return

    manifest = record("--tool", "perf", *request)
    theirs = board.sh("cat >/tmp/oracle; HOME=/nonexistent perf script -G -F ip,sym -i /tmp/oracle;"
                      " rm /tmp/oracle", input=Path(manifest["folder"], "perf.data").read_bytes())
    ours = [json.loads(line)["stack"][0].get("symbol")
            for line in tracerec("events", "out", "--format", "jsonl").stdout.splitlines()]
    assert len(ours) == len(theirs.splitlines())
    assert ours.count("hot_loop") == theirs.split().count("hot_loop") > 0


@pytest.mark.slow
def test_perf_misses_a_cpu_that_was_offline(tracerec, board, has_recorder):
    online = "/sys/devices/system/cpu/cpu1/online"
    request = ("--", "sh", "-c", f"echo 0 >{online}; echo 1 >{online}; work 0 200")
    if has_recorder("perf", *request) and board.run(f"[ -w {online} ]").returncode == 0:
        loss = tracerec.json("record", *board.args, "--tool", "perf", *request)["loss"]
        assert [(row["cause"], row["cpu"]) for row in loss["details"]] == [("cpu_hotplug", 1)]


@pytest.fixture
def ctf_events(need, tmp_path):
    def read(name):
        text = subprocess.run([need("babeltrace2"), tmp_path / "out" / "ctf"], check=True,
                              stdout=subprocess.PIPE, errors="replace").stdout
        return re.findall(rf" {name}: (.*)", text)
    return read


@pytest.mark.slow
def test_lttng_kernel(board, record, refusal, has_recorder, ctf_events):
    request = ("--syscalls", "getsid", "--filter", "getsid:pid > 200", "--", "work", "300", "0")
    if not has_recorder("lttng", *request):
        return
    if not board.inspect("find /lib/modules/ -name 'lttng-tracer*'"):
        said = refusal("--tool", "lttng", *request)
        assert "lttng-modules" in said and "<?xml" not in said
        return

    record("--tool", "lttng", *request)
    assert [int(re.search(r"\{ pid = (\d+) \}$", text)[1])
            for text in ctf_events("syscall_entry_getsid")] == list(range(300, 200, -1))


@pytest.mark.slow
def test_lttng_user(tracerec, board, record, has_recorder, ctf_events):
    """LTTng's own wrapper of malloc makes any program a source of events; dd allocates a block."""
    request = ("--user-events", "lttng_ust_libc:malloc", "--allow-pending-events", "--", "sh", "-c",
               "LD_PRELOAD=$(echo /usr/lib/*/liblttng-ust-libc-wrapper.so.?) "
               "/test-tools/dd if=/dev/zero of=/dev/null bs=321 count=1")
    if has_recorder("lttng", *request):
        record("--tool", "lttng", *request)
        allocations = ctf_events("lttng_ust_libc:malloc")
        assert sum("size = 321," in text for text in allocations) == 1
        assert report(tracerec)["event_counts"]["lttng_ust_libc:malloc"] == len(allocations)


@pytest.mark.slow
def test_lttng_refuses_a_filter_that_does_not_parse(refusal, has_recorder):
    request = ("--user-events", "a:b", "--allow-pending-events", "--filter", "a:b:size <")
    if has_recorder("lttng", *request):
        assert "bad filter for a:b" in refusal("--tool", "lttng", *request)


def test_perfetto_takes_a_binary_config(tracerec, record, has_recorder):
    source = message(f1="linux.ftrace", f2=0, f100=message(f1="sched/sched_switch"))
    (tracerec.cwd / "config").write_bytes(
        message(f1=message(f1=1024), f2=message(f1=source), f3=300, f22="100% 'it'\0" "7"))
    if has_recorder("perfetto", "--config", "config"):
        folder = Path(record("--tool", "perfetto", "--config", "config")["folder"])
        assert b"100% 'it'\0" b"7" in (folder / "trace.pftrace").read_bytes()


def test_perfetto(record, has_recorder):
    request = ("-e", "sched_switch,sched_process_exec", "--", "/usr/bin/work", "0", "0")
    if has_recorder("perfetto", *request):
        errors, programs = query(
            Path(record("--tool", "perfetto", *request)["folder"], "trace.pftrace"), ERRORS,
            "select extract_arg(arg_set_id, 'filename') from raw where name = 'sched_process_exec'")
        assert errors == [] and ("/usr/bin/work",) in programs


@pytest.mark.slow_except("toybox")
def test_probes(tracerec, board, record, refusal):
    kernel, calls = ["--probe", "find_task_by_vpid(pid:int)"], 20
    if board.name == "riscv64":
        assert "--graph-roots" in refusal(*kernel)
        kernel, calls = [], 0
    manifest = record(*kernel, "--probe", "work:main(argc:int) -> int", "--program-only", "--",
                      "work", "20", "0")
    values = [re.sub(r"\(.*\) | sp=.*", "", text) for *_, name, text in read_events(manifest)
              if name != "find_task_by_vpid__return"]
    assert values == ["argc=3", *(f"pid={pid}" for pid in range(calls, 0, -1)), "ret=0"]
    assert Counter({row["name"]: row["count"] for row in report(tracerec)["latencies"]}) == Counter(
        find_task_by_vpid=calls, main=1)
