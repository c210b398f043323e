"""Traces on the clock "tai", which steps when someone sets the board's time."""

import json

import pytest

from support.dat import Dat

MS, S = 10**6, 10**9
T = 1_800_000_000 * S


@pytest.fixture
def report(tracerec, tmp_path):
    return lambda trace, *args: tracerec.json("report", trace.write(tmp_path / "t.dat"), *args)


def calls(trace, cpu, times, number=63):
    """A call of 1 ms that starts at each time."""
    for ts in times:
        trace.at(ts, cpu, tid=7 + cpu).event("sys_enter", id=number)
        trace.at(ts + MS, cpu, tid=7 + cpu).event("sys_exit", id=number)


def counts(result):
    return {row["name"]: (row["count"], row["max_ns"]) for row in result["latencies"]}


def steps(result):
    return [(step["at_ns"], step["by_ns"]) for step in result["info"]["clock_steps"]]


def stepped_back(clock="tai", marked=True, **layout):
    """Both CPUs read throughout, and thread 9 sleeps across a step of 100 s."""
    trace = Dat(cpus=2, clock=clock, **layout)
    trace.at(T, 0, tid=9).event("sys_enter", id=101)
    for cpu in 0, 1:
        calls(trace, cpu, [T + 10 * MS * (1 + cpu)])
        if marked:
            trace.ring(cpu).mark_step()
            calls(trace, cpu, [trace.ring(cpu).now], number=64)
        trace.ring(cpu).resume_at(T - 100 * S)
        calls(trace, cpu, range(T - 100 * S + cpu * MS, T - 96 * S, 10 * MS))
    trace.at(T - 96 * S, 0, tid=9).event("sys_exit", id=101)
    return trace


@pytest.mark.parametrize("marked", [True, False], ids=["within a page", "between pages"])
@pytest.mark.parametrize("layout", [{}, {"version": 7, "compression": "zstd", "big_endian": True}])
def test_time_goes_on_after_a_step_back(report, marked, layout):
    result = report(stepped_back(marked=marked, **layout))
    [(at, by)] = steps(result)
    assert at == T + 21 * MS and -by == pytest.approx(100 * S, abs=25 * MS)
    assert "stepped back by at least 100 s at 1800000000.021" in result["notes"][0]
    assert (result["loss"]["status"], result["info"]["events"]) == ("none", 1606 + 4 * marked)
    assert result["info"]["duration_ns"] == pytest.approx(4 * S, abs=25 * MS)
    # CPU 0's first call after the step begins while CPU 1's time is still in doubt.
    assert counts(result) == {"read": (801, MS)}


def test_a_listing_shows_the_step_and_can_start_after_it(tracerec, tmp_path):
    path = stepped_back().write(tmp_path / "t.dat")
    assert "CPU:1 [CLOCK STEPPED]" in tracerec("events", path).stdout

    def times(*args):
        lines = tracerec("events", path, "--format", "jsonl", *args).stdout.splitlines()
        return [json.loads(line)["ts_ns"] for line in lines]

    every = times()
    assert every == sorted(every)
    assert times("--from", "1800000003") == [ts for ts in every if ts >= T + 3 * S] != []


@pytest.mark.parametrize("missing", [0, 5])
def test_events_read_after_the_statistics_are_not_lost_by_a_step_back(report, missing):
    """trace-cmd takes the statistics while its readers are still at work."""
    trace = stepped_back()
    # Those of CPU 0: two calls before the step, 400 after it, and thread 9's.
    trace.ring(0).stats.update({"entries": 806 + missing, "read events": 0,
                                "oldest event ts": f"{T // S}.000000"})
    loss = report(trace)["loss"]
    assert [(row["cause"], row["cpu"], row["events"]) for row in loss["details"]] == (
        [("unread", 0, missing)] if missing else [])


@pytest.mark.parametrize("name", ["t.pftrace", "t.systrace"])
def test_exports_do_not_call_a_step_loss(tracerec, tmp_path, name):
    done = tracerec("export", stepped_back().write(tmp_path / "t.dat"), "-o", name)
    assert "stepped back" in done.stderr
    data = (tracerec.cwd / name).read_bytes()
    assert b"clock_step" in data or b"the clock stepped" in data
    assert b"events lost" not in data and b"lost_events" not in data


def test_a_step_ends_the_interrupts_of_all_cpus_in_an_export_too(tracerec, tmp_path):
    trace = Dat(cpus=2, clock="tai")
    trace.at(T - 2 * MS, 1).event("softirq_entry", vec=1)
    trace.at(T - MS, 1).event("softirq_exit", vec=1)
    trace.at(T, 1).event("softirq_entry", vec=1)
    calls(trace, 0, [T + MS])
    trace.ring(0).mark_step()
    calls(trace, 0, [T + 3 * MS])
    trace.at(T + 9 * MS, 1).event("softirq_exit", vec=1)
    tracerec("export", trace.write(tmp_path / "t.dat"), "-o", "t.systrace")
    for path in tmp_path / "t.dat", "t.systrace":
        assert counts(tracerec.json("report", path))["TIMER"] == (1, MS)


def test_a_step_in_the_last_page_has_no_size_but_ends_spans(report):
    trace = Dat(clock="tai")
    trace.at(T, tid=9).event("sys_enter", id=101)
    calls(trace, 0, [T + MS])
    trace.ring(0).mark_step()
    trace.at(T + 2 * MS, tid=9).event("sys_exit", id=101)
    result = report(trace)
    assert (steps(result), counts(result)) == ([(T + 2 * MS, None)], {"read": (1, MS)})


def test_the_mark_of_an_interrupted_write_is_no_step(report):
    trace = Dat(clock="tai")
    trace.at(T, tid=9).event("sys_enter", id=101)
    trace.ring(0).mark_step()
    trace.at(T).marker("interrupted")
    trace.at(T + MS, tid=9, absolute=True).event("sys_exit", id=101)
    result = report(trace)
    assert (steps(result), counts(result)) == ([], {"nanosleep": (1, MS)})


def test_a_cpu_that_slept_through_the_step_keeps_its_place(report):
    trace = Dat(cpus=2, clock="tai")
    calls(trace, 0, [T + 5 * S])
    trace.ring(0).mark_step()
    calls(trace, 0, [T + 5 * S + MS])
    trace.ring(0).resume_at(T + 4 * S)
    trace.at(T + 4 * S).switch(7, 0)
    trace.at(T, 1).marker("before")
    trace.at(T + 6 * S, 1).wakeup(7)
    trace.at(T + 6 * S + MS).switch(0, 7)
    assert counts(report(trace))["task7"] == (1, MS)


def test_steps_that_the_cpus_disagree_on_end_all_measuring(report):
    trace = Dat(cpus=2, clock="tai")
    for cpu, resumptions in (0, [T - 10 * S, T - 20 * S]), (1, [T - 20 * S]):
        calls(trace, cpu, [T - cpu * MS])
        for ts in resumptions:
            trace.ring(cpu).mark_step()
            calls(trace, cpu, [trace.ring(cpu).now], number=64)
            trace.ring(cpu).resume_at(ts)
            calls(trace, cpu, [ts], number=64)
    result = report(trace)
    assert counts(result) == {"read": (1, MS)} and "at least 2 times" in result["notes"][0]


def test_no_other_clock_may_step_back(tracerec, tmp_path):
    path = stepped_back(clock="mono").write(tmp_path / "t.dat")
    assert "is damaged" in tracerec("report", path, status=4).stderr


@pytest.mark.parametrize("page, error", [(2, -100 * S), (2, 100 * S), (-1, -100 * S)])
def test_one_page_with_a_wrong_time_is_damage(tracerec, tmp_path, page, error):
    trace = Dat(clock="tai")
    calls(trace, 0, range(T, T + 5 * S, 10 * MS))
    trace.ring(0).pages[page][0] += error
    assert "is damaged" in tracerec("report", trace.write(tmp_path / "t.dat"), status=4).stderr


@pytest.mark.parametrize("doing, silence, is_step", [
    ("setting", S // 2, True), ("running", 2 * S, True), ("running", S // 2, False),
    ("idle", 100 * S, False), ("idle", 86400 * S, True)])
def test_a_silence_is_a_step_forward_only_with_evidence(report, doing, silence, is_step):
    trace = Dat(cpus=2, clock="tai")
    trace.at(T, 1).switch(0, 9).event("sys_enter", id=101).switch(9, 0)
    moment = trace.at(T + MS).switch(5, 0 if doing == "idle" else 7)
    if doing == "setting":
        moment.event("sys_enter", id=112)
    trace.at(T + MS + silence).marker("after")
    trace.at(T + 2 * MS + silence, 1).switch(0, 9).event("sys_exit", id=101)
    result = report(trace)
    assert steps(result) == [(T + MS, silence)] * is_step
    assert ("nanosleep" in counts(result)) != is_step


@pytest.mark.parametrize("tool", ["tracefs", "trace-cmd"])
@pytest.mark.parametrize("seconds", [-1000, 1000])
def test_a_recording_outlives_setting_the_boards_time(tracerec, arm64, tool, seconds):
    step = "date -s @$(($(date +%s) + {}))".format
    try:
        said = tracerec("record", "-b", arm64.name, "--tool", tool, "-e", "sched,raw_syscalls",
                        "--clock", "tai", "-o", "out", "--", "sh", "-c",
                        f"{step(seconds)}; ls -R /etc; sleep 0.2").stdout
    finally:
        arm64.sh(step(-seconds))
    result = tracerec.json("report", "out")
    assert "Clock    stepped" in said and result["loss"]["status"] == "none"
    assert max((by for _, by in steps(result)), key=abs) == pytest.approx(seconds * S, rel=0.03)
    assert 0 < max(row["max_ns"] for row in result["latencies"]) < 300 * S
