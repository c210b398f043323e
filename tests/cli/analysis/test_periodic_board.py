"""Periodic threads on real kernels, against cyclictest and against loops that log their cycles."""

import collections
import re
import shutil

import pytest

from support.program import ROOT

MS = 1000_000
PERIOD = 40 * MS
PLANTED = {10, 25, 40}
Cycle = collections.namedtuple("Cycle", "number release start end")


def record(tracerec, board, tool, command):
    """The report, and what the command printed."""
    shutil.rmtree(tracerec.cwd / "rec", ignore_errors=True)
    tracerec("record", "--board", board.name, "--tool", tool, "--recipe", "realtime",
             "--buffer-size", "4M", "-o", "rec", "--", "sh", "-c", f"exec {command} >/tmp/loops")
    report = tracerec.json("report", "rec")
    assert not report["incomplete"]
    return report, board.sh("cat /tmp/loops; rm /tmp/loops")


def run_loops(tracerec, board, tool, which):
    program = board.compile(ROOT / "tests/guest/periodic.c", "periodic")
    report, printed = record(tracerec, board, tool, f"{program} {which}")
    logs = collections.defaultdict(list)
    for name, *numbers in map(str.split, printed.splitlines()):
        logs[name].append(Cycle(*map(int, numbers)))
    return {row["name"]: row for row in report["periodic_threads"]}, logs


def assert_same_misses(row, log):
    """The last cycle ends with its thread, so the trace does not show where its work ended."""
    reported = {round((miss["release_ns"] - row["first_ns"]) / PERIOD) for miss in row["misses"]}
    logged, undecided = set(), set()
    for cycle, after in zip(log, log[1:]):
        release = round((cycle.release - log[0].release) / PERIOD)
        if cycle.end - cycle.release > PERIOD:
            logged.add(release)
        # A busy host can stop the guest between its look at the clock and its sleep.
        if (abs(cycle.end - cycle.release - PERIOD) < MS
                or cycle.end < cycle.release + PERIOD < after.start - MS):
            undecided.add(release)
    assert reported - undecided == logged - undecided
    assert (row["period_ns"], row["cycles"]) == (PERIOD, len(log) - 1)
    assert row["missed"] == len(reported)


def check_control_loop(tracerec, board, tool):
    threads, logs = run_loops(tracerec, board, tool, "control")
    late = {cycle.number for cycle in logs["control"] if cycle.end - cycle.release > PERIOD}
    assert len(late) >= len(PLANTED) and max(PLANTED) in late
    assert_same_misses(threads["control"], logs["control"])
    assert {"hog", "holder", "periodic"}.isdisjoint(threads)


def check_kinds(tracerec, board, tool):
    threads, logs = run_loops(tracerec, board, tool, "kinds")
    for name in "catch-up", "timerfd", "posix-timer":
        assert threads[name]["period_ns"] == PERIOD and threads[name]["relative"] is False, name
    assert_same_misses(threads["catch-up"], logs["catch-up"])
    assert threads["timerfd"]["execution"]["max_ns"] >= 2 * PERIOD and threads["timerfd"]["missed"]
    for name, pace in ("relative", "timer"), ("poll", "timer"), ("deadline", "SCHED_DEADLINE"):
        # These periods are measured, and a very busy host can leave the loop without one.
        intervals = sorted(b.start - a.start for a, b in zip(logs[name], logs[name][1:]))
        if intervals[-len(intervals) // 10] < 1.2 * PERIOD:
            assert threads[name]["period_ns"] == pytest.approx(intervals[len(intervals) // 2],
                                                               rel=0.1)
        if name in threads:
            assert (threads[name]["paced_by"], threads[name]["relative"]) == (pace, pace == "timer")
    assert {"random-sleeps", "random-ticks"}.isdisjoint(threads)


def check_cyclictest(tracerec, board):
    """cyclictest reads the clock after the switch, and now and then the host stalls in between."""
    for _ in range(3):
        report, printed = record(tracerec, board, "tracefs", "cyclictest -q -m -p80 -i10000 -l200")
        tid, count, *theirs = map(int, re.search(
            r"\( *(\d+)\).*C: *(\d+).*Avg: *(\d+) Max: *(\d+)", printed).groups())
        row = {(row["kind"], row["id"]): row for row in report["latencies"]}["timer_wakeup", tid]
        ours = [row["mean_ns"] // 1000, row["max_ns"] // 1000]
        print(f"mean and max in us: {ours}; cyclictest {theirs}")
        assert row["count"] == count
        if ours == pytest.approx(theirs, abs=100, rel=0.2):
            return
    pytest.fail(f"mean and max are {ours} us, and cyclictest's {theirs}")


@pytest.mark.parametrize("tool", ["tracefs", "lttng"])
def test_a_control_loop_has_the_misses_that_it_logs(tracerec, arm64, tool, repetition):
    check_control_loop(tracerec, arm64, tool)


@pytest.mark.parametrize("tool", [
    "tracefs", "perfetto", pytest.param("lttng", marks=pytest.mark.slow)])
def test_each_way_to_keep_a_period_is_found(tracerec, arm64, tool, repetition):
    check_kinds(tracerec, arm64, tool)


def test_timer_wakeups_are_those_of_cyclictest(tracerec, arm64, repetition):
    check_cyclictest(tracerec, arm64)


def test_on_a_real_time_kernel(tracerec, rt, repetition):
    check_cyclictest(tracerec, rt)


@pytest.mark.slow
def test_loops_on_a_real_time_kernel(tracerec, rt, repetition):
    check_control_loop(tracerec, rt, "tracefs")
    check_kinds(tracerec, rt, "tracefs")
