"""record --until: the board's kernel stops the ring buffer at a spike."""

import re

from support.program import ROOT
from support.recording import read_events, trace_cmd_report

SPIKE = ROOT / "tests" / "support" / "spike.c"


def test_a_spike_after_many_wraps_is_caught_and_explained(tracerec, any_board):
    any_board.compile(SPIKE, "spike")
    before = any_board.state()
    manifest = tracerec.json(
        "record", "-b", any_board.name, "--until", "wakeup > 600 ms", "--until-thread", "victim",
        "--buffer-size", "256k", "--fail-on-loss", "-d", "5min", "--", "spike", "6000", "800")
    until = manifest["until"]

    assert until["caught"] and manifest["ended_by"] == "goal"
    assert until["overwritten"] > 5 * manifest["events"]
    assert manifest["loss"]["status"] == "none"
    assert "hog" in " ".join(until["why"]["summary"])
    # The other CPU runs on for as long as the emulator keeps this one from turning tracing off.
    switches = [event for event in read_events(manifest) if event[2:4] == (0, "sched_switch")]
    assert "next_comm=victim" in switches[-1][4]
    report = tracerec.json("report", manifest["folder"])
    assert report["loss"]["status"] == "none"
    assert max(row["max_ns"] for row in report["latencies"] if row["name"] == "victim") > 600e6
    any_board.wait_for_state(before)


def longest_wakeup_s(manifest):
    """From the events as trace-cmd prints them, without the recording's own threads."""
    own = {str(thread["id"]) for thread in manifest["own_threads"]}
    woken, longest = {}, 0
    for time, name, text in re.findall(r"([\d.]+): (sched_wakeup|sched_switch): (.*)",
                                       trace_cmd_report(manifest, "-N", "-t")):
        pids = re.findall(r"pid=(\d+)", text)
        if name == "sched_wakeup":
            woken[pids[0]] = float(time)
            continue
        woken.pop(pids[0], None)
        if pids[1] in woken and pids[1] not in own:
            longest = max(longest, float(time) - woken.pop(pids[1]))
    return longest


def test_a_spike_that_comes_at_once_is_in_the_trace(tracerec, arm64, repetition):
    manifest = tracerec.json("record", *arm64.args, "--until", "wakeup > 3ms", "--",
                             "hackbench", "-g", "1", "-f", "4", "-l", "2000000")
    assert manifest["until"]["caught"] and manifest["until"]["why"]["summary"]
    assert longest_wakeup_s(manifest) > 0.003
    assert max(row["max_ns"] for row in tracerec.json("report", manifest["folder"])["latencies"]
               if row["kind"] == "wakeup") > 3e6


def test_a_spike_that_is_longer_than_the_buffer_is_not_called_caught(tracerec, armhf):
    armhf.compile(SPIKE, "spike")
    with armhf.background("exec taskset 2 dd if=/dev/zero of=/dev/null bs=1"):
        manifest = tracerec.json(
            "record", *armhf.args, "--until", "wakeup > 600 ms", "--until-thread", "victim", "-e",
            "raw_syscalls", "--buffer-size", "8k", "-d", "5min", "--", "spike", "100", "800",
            status=6)
    assert manifest["ended_by"] == "goal" and not manifest["until"]["caught"]
    assert "raise --buffer-size" in manifest["warnings"][0]
    assert manifest["until"]["inconclusive"] == manifest["warnings"][0]


def test_tracing_that_somebody_stops_is_no_spike(tracerec, armhf):
    for condition in "wakeup > 100s", "sched_switch:prev_pid == 99999":
        done = tracerec("record", *armhf.args, "--until", condition, "--", "sh", "-c",
                        "echo 0 >${TRACEREC_MARKER%/*}/tracing_on; sleep 1000", status=6)
        assert "none in the trace" in done.stdout and "somebody else stopped it" in done.stdout


def test_until_an_event_matches(tracerec, armhf, repetition):
    before = armhf.state()
    manifest = tracerec.json(
        "record", "-b", armhf.name, "--until", 'sched_process_exit:comm == "false"', "--",
        "sh", "-c", "/bin/true; /bin/false; /bin/true; sleep 1000")
    events = read_events(manifest)
    exits = [e for e in events
             if e[3] == "sched_process_exit" and re.match("comm=(true|false) ", e[4])]
    assert manifest["until"]["caught"]
    assert [e[4].split()[0] for e in exits] == ["comm=true", "comm=false"]
    # Tracing stops before that thread leaves its CPU. The other CPU runs on until then.
    match = exits[-1]
    assert not [e for e in events[events.index(match):] if e[2:4] == (match[2], "sched_switch")]
    armhf.wait_for_state(before)


def test_no_spike_is_its_own_outcome(tracerec, armhf):
    before = armhf.state()
    done = tracerec("record", "-b", armhf.name, "--until", "wakeup>100s", "-d", "0.3", status=6)
    assert "none: the recording ended before 'wakeup>100s' held" in done.stdout
    armhf.wait_for_state(before)


def test_a_misspelt_thread_is_no_all_clear(tracerec, armhf):
    done = tracerec("record", "-b", armhf.name, "--until", "wakeup > 1ms", "--until-thread",
                    "nobody", "-d", "0.2", status=6)
    assert "no thread is named 'nobody'" in done.stderr and "check its spelling" in done.stdout
