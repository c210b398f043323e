"""A cut has the figures that `report --from --to` gives for the whole trace."""

import json
import os
import random

import pytest

from support.dat import BLOCKED, PREEMPTED, SLEEPING, Dat
from support.perfetto import ERRORS, query
from support.program import ROOT

DATA = ROOT / "tests/data"
KINDS = {"wakeup", "preempted", "irq", "softirq", "section", "timer_wakeup"}
MS = 10**6


def seconds(ns):
    return f"{ns // 10**9}.{ns % 10**9:09}"


def span(start, end):
    return "--from", seconds(start), "--to", seconds(end)


def report(tracerec, *args):
    return json.loads(tracerec("report", *args, "--json").stdout)


def without(row, *keys):
    return {key: value for key, value in row.items() if key not in keys}


def figures(report):
    """Without what describes the whole file, and what a thread can change after the range."""
    return {
        "range": report["selection"],
        # A cut with no interrupt cannot tell that they were recorded, and gives null for 0.
        "cpus": [{**without(cpu, "events", "first_ns", "last_ns", "busiest_threads"),
                  "irq_ns": cpu["irq_ns"] or 0, "softirq_ns": cpu["softirq_ns"] or 0}
                 for cpu in report["cpus"]],
        "threads": {row["tid"]: {**without(row, "name", "pid", "process", "board"),
                                 "prio": row["prio"] if row["cpu_ns"] else None}
                    for row in report["threads"]},
        "latencies": {(row["kind"], row["id"] or row["name"]): without(row, "name", "max_thread")
                      for row in report["latencies"] if row["kind"] in KINDS}}


def scene():
    """From 10 to 20 ms, with something open of each kind at both ends."""
    trace = Dat(cpus=2)
    trace.names.update({7: "render", 8: "sleeper", 9: "disk", 10: "woken", 11: "pushed aside"})
    trace.at(1 * MS, cpu=1).switch(0, 8).event("cpu_frequency", state=800000, cpu_id=0)
    trace.at(2 * MS, cpu=1).marker("B|8|wait").switch(8, 9, SLEEPING)
    trace.at(3 * MS, cpu=1).switch(9, 10, BLOCKED)
    trace.at(4 * MS, cpu=1).switch(10, 0, SLEEPING)
    trace.at(4 * MS).switch(0, 11)
    trace.at(5 * MS).switch(11, 7, PREEMPTED).marker("B|7|frame").marker("C|7|queue|3")
    trace.at(6 * MS).marker("B|7|before").marker("C|7|queue|5")
    trace.at(7 * MS).marker("E|7")
    trace.at(8 * MS).waking(10).wakeup(10)
    trace.at(9 * MS).event("irq_handler_entry", irq=3, name="eth")
    trace.at(11 * MS).event("irq_handler_exit", irq=3, ret=1)
    trace.at(12 * MS, cpu=1).switch(0, 10)
    trace.at(13 * MS).marker("B|7|inside").waking(8).wakeup(8)
    trace.at(15 * MS).marker("E|7").marker("C|7|queue|1").marker("glitch")
    trace.at(16 * MS, cpu=1).switch(10, 8, SLEEPING)
    trace.at(17 * MS, cpu=1).marker("E|8")
    trace.at(18 * MS).marker("E|7").marker("B|7|frame")
    trace.at(19 * MS).event("irq_handler_entry", irq=3, name="eth")
    trace.at(22 * MS).event("irq_handler_exit", irq=3, ret=1)
    trace.at(200 * MS).marker("E|7").marker("glitch").switch(7, 11)
    return trace


@pytest.mark.parametrize("output", ["cut.pftrace", "cut.txt"])
def test_what_is_going_on_at_both_ends_is_kept(tracerec, tmp_path, output):
    scene().write(tmp_path / "t")
    result = tracerec.json("export", "t", *span(10 * MS, 20 * MS), "-o", output)
    assert (result["events"], result["from_ns"], result["to_ns"]) == (13, 10 * MS, 20 * MS)

    cut, whole = tracerec.json("report", output), report(tracerec, "t", *span(10 * MS, 20 * MS))
    assert figures(cut) == figures(whole)
    assert (cut["counters"], cut["event_counts"].get("sched_switch")) == (whole["counters"], 2)
    states = {row["name"]: {state: ns // MS for state, ns in row["states_ns"].items() if ns}
              for row in cut["threads"]}
    assert states["render"] == {"running": 10}
    assert states["sleeper"] == {"sleeping": 3, "runnable": 3, "running": 4}
    assert states["woken"] == {"runnable": 2, "running": 4, "sleeping": 4}
    assert {(row["kind"], row["name"], row["max_ns"]) for row in cut["latencies"]} == {
        ("wakeup", "sleeper", 3 * MS), ("section", "inside", 2 * MS)}
    assert any("cut from a longer trace" in note for note in cut["notes"])
    # The wait that began before the cut is no latency for the other commands either.
    worst = tracerec.json("why", output, "-t", "sleeper", "--worst-wakeup")
    assert worst["window"]["to_ns"] == 16 * MS
    assert "no wakeup" in tracerec("why", output, "-t", "woken", "--worst-wakeup", status=2).stderr

    tracerec("export", output, "--from", seconds(12 * MS + 5), "-o", "again.pftrace")
    assert figures(report(tracerec, "again.pftrace")) == figures(
        report(tracerec, "t", *span(12 * MS + 5, 20 * MS)))


def test_perfetto_shows_the_states_and_slices_from_the_start(tracerec, tmp_path):
    scene().write(tmp_path / "t")
    tracerec("export", "t", *span(10 * MS, 20 * MS), "-o", "cut")
    errors, bounds, states, slices, counters = query(
        tmp_path / "cut", ERRORS, "select start_ts, end_ts from trace_bounds",
        f"select name, state from thread_state join thread using (utid) where tid and "
        f"ts <= {10 * MS} and (dur < 0 or ts + dur > {10 * MS})",
        f"select name, (ts + dur) / {MS} from slice where ts < {10 * MS}",
        f"select name, value from counter join track on track.id = track_id where ts < {10 * MS}")
    assert errors == [] and bounds == [(10 * MS - 1, 20 * MS + 1)]
    assert dict(states) == {"render": "Running", "sleeper": "S", "disk": "D", "woken": "R",
                            "pushed aside": "R+"}
    assert dict(slices) == {"frame": 18, "wait": 17, "IRQ (eth)": 11}
    assert {("queue", 5), ("cpufreq", 800000)} <= set(counters)


@pytest.mark.parametrize("name", ["dat/sched-irq.dat", "ctf/lttng-kernel.tar.xz",
                                  "perfetto/sched.pftrace"])
def test_recorded_traces_cut_anywhere(tracerec, tmp_path, name, repetition):
    chance = random.Random(repetition)
    common = report(tracerec, DATA / name)["info"]["common_window"]
    start = chance.randrange(common["from_ns"], common["to_ns"] - 200 * MS)
    end = start + chance.randrange(MS, 200 * MS)
    tracerec("export", DATA / name, *span(start, end), "-o", "cut")

    whole = report(tracerec, DATA / name, *span(start, end))
    assert whole["threads"] and figures(report(tracerec, "cut")) == figures(whole)
    errors, running = query(
        tmp_path / "cut", ERRORS,
        f"select tid, sum(min(ts + dur, {end}) - max(ts, {start})) as ns from sched join thread "
        "using (utid) where tid and dur > 0 group by tid having ns > 0")
    assert errors == []
    assert dict(running) == {row["tid"]: row["cpu_ns"] for row in whole["threads"] if row["cpu_ns"]}


def test_only_the_loss_in_the_range_is_kept(tracerec, tmp_path):
    trace = Dat()
    trace.at(1 * MS).switch(0, 7)
    trace.at(2 * MS).switch(7, 8)
    trace.lose(count=40)
    for ms in 6, 8, 10, 12:
        trace.at(ms * MS).switch(7, 8).switch(8, 7)
    trace.write(tmp_path / "t")

    for start, status in (1, "lost"), (4, "lost"), (7, "none"):
        result = tracerec.json("export", "t", *span(start * MS, 11 * MS), "-o", "cut")
        assert result["loss"]["status"] == report(tracerec, "cut")["loss"]["status"] == status
        assert result["loss"]["events"] == (40 if status == "lost" else 0)


def test_around_a_marker_or_a_section(tracerec, tmp_path):
    scene().write(tmp_path / "t")
    for options, start, end in [
            (["--marker", "glitch", "--margin", "2ms"], 13, 17), (["--marker", "glit"], 1, 65),
            (["--from-marker", "frame", "--margin", "1ms"], 17, 200),
            (["--from-marker", "inside", "--to-marker", "glitch", "--margin", "0"], 13, 15),
            (["--to", "0.012", "--margin", "1ms"], 1, 13)]:
        result = tracerec.json("export", "t", *options, "-o", "cut")
        assert (result["from_ns"], result["to_ns"]) == (start * MS, end * MS)
    done = tracerec("export", "t", "--marker", "glitch", "-o", "cut")
    assert "2 markers fit" in done.stderr and "from 0.001000000 to 0.065000000" in done.stdout


def test_around_a_diagnosed_case(tracerec, tmp_path):
    trace = Dat()
    trace.at(MS).switch(0, 7)
    for frame in range(1, 41):
        trace.at(frame * 100 * MS).marker("B|7|frame")
        trace.at((frame * 100 + {10: 30, 20: 60}.get(frame, 2)) * MS).marker("E|7")
    trace.write(tmp_path / "t")

    for case, start, end in (1, 1950, 2110), (2, 950, 1080):
        result = tracerec.json("export", "t", "--case", case, "-o", "cut")
        assert (result["from_ns"], result["to_ns"]) == (start * MS, end * MS)
    [finding] = tracerec.json("diagnose", "cut", "--section", "frame", "--over", "20ms")["findings"]
    assert [(case["from_ns"], case["cause"]) for case in finding["cases"]] == [
        (1000 * MS, "computing")]
    said = tracerec("export", "t", "--case", 2, "--over", "40ms", "-o", "cut", status=2).stderr
    assert "no case 2: diagnose finds 1" in said


def test_a_range_that_cannot_be_cut(tracerec, tmp_path):
    scene().write(tmp_path / "t")
    for options, said in [
            (["--from", "5"], "outside the trace, which runs from 0.001000000 to 0.200000000"),
            (["--from", "0.02", "--to", "0.01"], "must end after it starts"),
            (["--from", "0.01", "--case", "1"], "give only one"), (["--margin", "1ms"], "needs"),
            (["--marker", "absent"], "no marker contains"), (["--over", "1ms"], "need --case"),
            (["--to", "0.01", "--format", "sqlite"], "cannot be cut")]:
        assert said in tracerec("export", "t", *options, "-o", "cut", status=2).stderr
    assert not os.path.exists(tmp_path / "cut")


def test_each_board_of_a_trace_is_cut(tracerec, tmp_path):
    for name in "a.dat", "b.dat":
        scene().write(tmp_path / name)
    tracerec("merge", "a.dat", "b.dat", "--offset", "2ms", "-o", "both")
    boards = [board["name"] for board in report(tracerec, "both")["boards"]]

    events = 0
    for board in boards:
        options = "--board", board, *span(10 * MS, 20 * MS)
        events += tracerec.json("export", "both", *options, "-o", "one")["events"]
        ours, whole = figures(report(tracerec, "one")), figures(report(tracerec, "both", *options))
        assert ours["threads"] == whole["threads"]
    assert tracerec.json("export", "both", *span(10 * MS, 20 * MS), "-o", "cut")["events"] == events
    errors, running = query(tmp_path / "cut", ERRORS, f"select count(*) from sched join thread "
                            f"using (utid) where name = 'render' and dur = {10 * MS + 2}")
    assert (errors, running) == ([], [(2,)])


def test_cuts_keep_their_figures_when_they_are_merged(tracerec, tmp_path):
    scene().write(tmp_path / "t")
    tracerec("export", "t", *span(10 * MS, 20 * MS), "-o", "cut")
    tracerec("merge", "cut", "cut", "--name", "a", "--name", "b", "--offset", "2ms", "-o", "cuts")
    tracerec("merge", "t", "t", "--name", "a", "--name", "b", "--offset", "2ms", "-o", "wholes")

    for board, start in ("a", 10 * MS), ("b", 12 * MS):
        whole = report(tracerec, "wholes", "--board", board, *span(start, start + 10 * MS))
        assert figures(report(tracerec, "cuts", "--board", board)) == figures(whole)
    said = tracerec("merge", "t", "cut", "--name", "a", "--name", "a", "--by", "clock", "-o", "one",
                    status=2).stderr
    assert "cut is cut from a longer trace" in said and not (tmp_path / "one").exists()


@pytest.mark.parametrize("names", [("t", "cut"), ("cut", "t")])
def test_a_cut_narrows_only_its_own_board(tracerec, tmp_path, names):
    scene().write(tmp_path / "t")
    tracerec("export", "t", *span(10 * MS, 20 * MS), "-o", "cut")
    tracerec("merge", *names, "--name", names[0], "--name", names[1], "--offset", "0", "-o", "both")

    both = report(tracerec, "both")
    assert both["selection"] is None
    assert {row["board"]: row["cpu_ns"] for row in both["threads"] if row["tid"] == 7} == {
        "t": 195 * MS, "cut": 10 * MS}
