"""Text from applications and drivers, which goes to the top-level buffer, and modules' code."""

import re
from pathlib import Path

import pytest

from support.boards import wait_until
from support.recording import count_events, read_events, trace_cmd_report

pytestmark = pytest.mark.board

TRACEFS = "/sys/kernel/tracing"
PARAMETERS = "/sys/module/demo/parameters"


@pytest.fixture
def chatter(arm64):
    """An application that was writing markers long before the recording."""
    before = arm64.state()
    with arm64.background(f"exec 3>{TRACEFS}/trace_marker; echo 'the first' >&3; "
                          "while :; do echo 'B|1|frame' >&3; sleep 0.05; done 2>/dev/null"):
        wait_until(lambda: "frame" in arm64.sh(f"head -n 20 {TRACEFS}/trace"), "its markers")
        yield
    arm64.sh(f": >{TRACEFS}/trace")
    arm64.wait_for_state(before)


@pytest.mark.parametrize("request_", [
    ["--markers"], ["--recipe", "ui-lag"], ["--tool", "trace-cmd", "-e", "sched_switch"],
    ["--tool", "perfetto", "--recipe", "ui-lag"]], ids=" ".join)
def test_stray_text_is_kept_and_is_nobodys_session(tracerec, arm64, chatter, request_):
    if "perfetto" in request_:
        arm64.provide("perfetto")
    manifest = tracerec.json("record", *arm64.args, *request_, "-d", "1s", "-o", "out")
    markers = tracerec("events", "out", "-e", "print").stdout
    assert "B|1|frame" in markers and "the first" not in markers
    assert "the first" in Path(manifest["folder"], "top-level-buffer.txt").read_text()
    assert any("top-level-buffer.txt" in text for text in manifest["warnings"])
    assert manifest["loss"]["status"] == "none" and tracerec.json("verify", "out")["ok"]
    if "ui-lag" in request_:
        assert tracerec.json("report", "out")["event_counts"]["hrtimer_expire_entry"]


@pytest.mark.parametrize("event, name", [("sched:sched_process_exec", "sched_process_exec"),
                                         ("syscalls:sys_enter_execve", "sys_execve")])
def test_events_that_somebody_recorded_are_not_touched(tracerec, armhf, event, name):
    armhf.sh(f"cd {TRACEFS}; echo text >trace_marker; echo {event} >set_event; /bin/true; "
             ": >set_event")
    try:
        said = tracerec("record", *armhf.args, "--markers", status=3).stderr
        assert f"holds events that someone may want, such as {name}" in said
        # A recipe's markers are optional, so it still works beside other people.
        manifest = tracerec.json("record", *armhf.args, "-r", "ui-lag", "-d", "0.1")
        assert "markers are not recorded" in manifest["warnings"][0] and manifest["events"]
        assert name in armhf.sh(f"cat {TRACEFS}/trace")
    finally:
        armhf.sh(f": >{TRACEFS}/trace")


def test_counters_from_an_earlier_reader_are_no_loss(tracerec, armhf):
    armhf.sh(f"cd {TRACEFS}; for i in $(seq 300); do echo old >trace_marker; done; "
             "timeout 1 cat trace_pipe >/dev/null; :")
    manifest = tracerec.json("record", *armhf.args, "--markers", "--",
                             "sh", "-c", f"echo new >{TRACEFS}/trace_marker")
    assert (manifest["events"], manifest["loss"]["status"]) == (1, "none")


@pytest.mark.parametrize("request_", [["--markers"], ["-e", "bprint,bputs"]], ids=" ".join)
def test_a_drivers_trace_printk(tracerec, demo_driver, request_):
    demo_driver.sh(f"echo 1 >{PARAMETERS}/work")
    manifest = tracerec.json("record", *demo_driver.args, *request_, "-o", "out", "--",
                             "sh", "-c", f"echo 42 >{PARAMETERS}/work")
    for text in trace_cmd_report(manifest), tracerec("events", "out").stdout:
        assert re.findall(r"demo_work\S*: (demo .*)", text) == ["demo value 42 of demo",
                                                                "demo constant text"]
    assert "demo value 1 of" in Path(manifest["folder"], "top-level-buffer.txt").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("pattern, called", [
    (":mod:demo", {"demo_set_work", "demo_work"}), ("demo", {"demo_set_work", "demo_work"}),
    ("*set*:mod:demo", {"demo_set_work"})])
def test_the_functions_of_a_module(tracerec, demo_driver, pattern, called):
    manifest = tracerec.json("record", *demo_driver.args, "--functions", pattern, "--",
                             "sh", "-c", f"echo 42 >{PARAMETERS}/work")
    lines = trace_cmd_report(manifest, "-N")
    assert set(re.findall(r"function: +(\w+) <-+ \w+", lines)) == called
    assert count_events(manifest)["function"] == len(called)


@pytest.mark.parametrize("pattern, words", [(":mod:absent", "no module 'absent' is loaded"),
                                            ("zzz*:mod:demo", "no traceable function matches"),
                                            ("x:traceoff:mod:demo", "not a function's name")])
def test_a_module_pattern_that_matches_nothing_is_refused(tracerec, demo_driver, pattern, words):
    assert words in tracerec("record", *demo_driver.args, "--functions", pattern, status=2).stderr


def test_somebody_elses_list_with_a_modules_functions_comes_back(tracerec, demo_driver):
    roots = "/sys/kernel/tracing/set_graph_function"
    theirs = demo_driver.sh(f"echo demo_work demo_set_work >{roots}; sort {roots}")
    try:
        manifest = tracerec.json("record", *demo_driver.args, "--graph-roots", "do_exit",
                                 "-d", "0.1")
        assert demo_driver.sh(f"sort {roots}") == theirs and theirs.count("[demo]") == 2
        assert not [warning for warning in manifest["warnings"] if "set_graph" in warning]
    finally:
        demo_driver.sh(f": >{roots}")


def test_few_symbols_travel_and_each_is_the_kernels_own(tracerec, demo_driver):
    """Callbacks and return addresses, in the kernel and in a module."""
    manifest = tracerec.json(
        "record", *demo_driver.args, "-e", "hrtimer_expire_entry,sched_switch", "--stacks",
        "sched_switch", "--", "sh", "-c", f"echo 5 >{PARAMETERS}/timer_ms; sleep 0.3")
    table = sorted((int(line.split()[0], 16), -number, line.split()[2]) for number, line in
                   enumerate(demo_driver.sh("grep -v ' [aA] \\| [$]' /proc/kallsyms").splitlines()))
    frames = set(re.findall(r"^=> (\S+) \((\w+)\)", trace_cmd_report(manifest), re.M))
    assert len(frames) > 20
    for name, address in frames:
        start = max(entry for entry in table if entry[0] <= int(address, 16))[0]
        assert name in {entry[2] for entry in table if entry[0] == start}
    callbacks = {re.search(r"function=(\w+)", event[4])[1] for event in read_events(manifest)
                 if event[3] == "hrtimer_expire_entry"}
    assert {"demo_timer_expired", "hrtimer_wakeup"} <= callbacks
    assert not [name for name in callbacks if name.startswith("0x")]
    assert Path(manifest["folder"], "trace.dat").stat().st_size < manifest["event_bytes"] + 200_000
