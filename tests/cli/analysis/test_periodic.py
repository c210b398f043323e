"""Periodic threads, timer wakeups and preemptions, in traces with exact times."""

import csv
import io
import json
import random

import pytest

from support.dat import BLOCKED, IN_IRQ, IN_SOFTIRQ, PREEMPTED, RUNNABLE, SLEEPING, ZOMBIE, Dat
from support.loops import CLOCK, DELAY, MS, OTHER, START, THREAD, TIMERFD, US, Loop
from support.perfetto import ERRORS, query
from support.program import validate

PERIOD = 10 * MS
with_and_without_symbols = pytest.mark.parametrize("symbols", [True, False])


def due(cycle):
    return START + (cycle + 1) * PERIOD


@pytest.fixture
def report(tracerec, tmp_path):
    return lambda loop, *options: tracerec.json("report", loop.write(tmp_path / "t.dat"), *options)


def periodic(report):
    return next((row for row in report["periodic_threads"] if row["tid"] == THREAD), None)


def latency(report, kind, tid=THREAD):
    return next((row for row in report["latencies"] if (row["kind"], row["id"]) == (kind, tid)),
                None)


def misses(row):
    return [(miss["release_ns"], miss["response_ns"]) for miss in row["misses"]]


def control_loop(cycles=100, **options):
    """A hog delays cycle 0 and preempts 20, cycle 40 waits for a lock, and 60 overruns."""
    loop = Loop(**options)
    for cycle in range(cycles):
        if due(cycle) < loop.now:
            continue
        loop.sleep_until(due(cycle), delay=22 * MS if cycle == 0 else DELAY)
        if cycle == 20:
            loop.be_preempted(12 * MS)
        if cycle == 40:
            loop.wait(25 * MS)
        loop.compute(14 * MS if cycle == 60 else MS)
    loop.at().switch(THREAD, 0, ZOMBIE)
    return loop


@with_and_without_symbols
def test_a_hog_a_lock_and_an_overrun_are_misses_and_leave_the_period(report, symbols):
    result = report(control_loop(symbols=symbols))
    row = periodic(result)

    assert (row["period_ns"], row["deadline_ns"], row["period_changes"]) == (PERIOD, PERIOD, 0)
    assert (row["paced_by"], row["relative"]) == ("timer", False)
    assert [[miss[key] for key in ("release_ns", "delay_ns", "execution_ns", "waiting_ns")]
            for miss in row["misses"]] == [
        [due(0), 22 * MS, MS, 0], [due(20), DELAY, MS, 12 * MS], [due(40), DELAY, MS, 25 * MS],
        [due(60), DELAY, 14 * MS, 0]]
    assert (row["cycles"], row["missed"], row["skipped"], row["overdue"]) == (93, 4, 6, 0)
    assert row["response"]["min_ns"] == MS + DELAY
    assert row["jitter"]["max_ns"] == 0
    assert [latency(result, "timer_wakeup")[key] for key in ("count", "min_ns", "max_ns")] == [
        94, DELAY, 22 * MS]
    assert [latency(result, "cycle")[key] for key in ("count", "max_ns")] == [93, 26 * MS + DELAY]
    assert [latency(result, "preempted")[key] for key in ("count", "max_ns")] == [1, 12 * MS]


def test_a_given_deadline_replaces_the_period_in_the_report_alone(tracerec, report):
    row = periodic(report(control_loop(), "--deadline", "20ms"))
    assert (row["period_ns"], row["deadline_ns"]) == (PERIOD, 20 * MS)
    assert [release for release, _ in misses(row)] == [due(0), due(40)]
    assert periodic(report(control_loop(), "--deadline", "1ms"))["missed"] == 93
    assert "deadline" in tracerec("report", "t.dat", "--deadline", "0", status=2).stderr


def test_the_longest_misses_are_listed_and_all_are_counted(report):
    row = periodic(report(control_loop(300), "--deadline", "1ms"))
    assert (row["missed"], len(row["misses"])) == (293, 100)
    assert misses(row) == sorted(misses(row))
    assert {due(0), due(20), due(40), due(60)} <= set(dict(misses(row)))


def test_a_selection_narrows_the_cycles(report):
    row = periodic(report(control_loop(), "--from", "1.3", "--to", "1.5"))
    assert (row["cycles"], misses(row)) == (18, [(due(40), 26 * MS + DELAY)])


def test_jitter_is_how_far_two_starts_are_from_a_period_apart(report):
    loop = Loop()
    for cycle in range(20):
        loop.sleep_until(due(cycle), delay=DELAY + 3 * MS * (cycle == 9))
    jitter = periodic(report(loop))["jitter"]
    assert (jitter["min_ns"], jitter["max_ns"], jitter["mean_ns"]) == (0, 3 * MS, 6 * MS // 18)


def catching_up(**options):
    loop = Loop(**options)
    for cycle in range(30):
        loop.sleep_until(due(cycle))
        loop.compute(25 * MS if cycle == 10 else MS)
    return loop


@with_and_without_symbols
def test_a_loop_that_catches_up_is_timed_from_times_that_have_passed(report, symbols):
    result = report(catching_up(symbols=symbols))
    assert misses(periodic(result)) == [(due(10), 25 * MS + DELAY), (due(11), 16 * MS + DELAY)]
    assert (periodic(result)["cycles"], periodic(result)["skipped"]) == (29, 0)
    assert [latency(result, "timer_wakeup")[key] for key in ("count", "max_ns")] == [
        30, 15 * MS + DELAY]


def test_a_loop_that_is_held_up_after_choosing_its_next_release_keeps_that_cycle(report):
    loop = Loop()
    for cycle in sorted(set(range(60)) - {41, 43, 44, 45}):
        loop.sleep_until(due(cycle))
        loop.compute(55 * MS if cycle == 40 else MS)
    row = periodic(report(loop))
    assert (row["cycles"], list(dict(misses(row)))) == (55, [due(40), due(42)])


@pytest.mark.parametrize("error", [2 * US, 40 * US])
def test_a_due_time_that_is_a_little_off_the_beat_is_no_miss(report, error):
    """A loop that turns its next release into a timeout reads the clock twice."""
    loop = Loop()
    for cycle in range(100):
        loop.sleep_until(due(cycle) + error * (cycle % 10 == 5))
        loop.compute(MS)
    row = periodic(report(loop))
    assert (row["period_ns"], row["cycles"], row["missed"], row["skipped"]) == (PERIOD, 99, 0, 0)


def test_a_loop_that_starts_anew_after_an_overrun_keeps_its_period(report):
    loop, release = Loop(), due(0)
    for cycle in range(90):
        loop.sleep_until(release)
        loop.compute(13 * MS if cycle in (20, 50, 51) else MS)
        release = (release if loop.now < release + PERIOD else loop.now) + PERIOD
    row = periodic(report(loop))
    assert (row["period_ns"], row["cycles"], row["missed"]) == (PERIOD, 89, 3)


@pytest.mark.parametrize("poll", [False, True])
def test_a_relative_sleep_has_the_period_that_it_achieves(report, poll):
    loop, work = Loop(), random.Random(1)
    for cycle in range(100):
        loop.sleep_until(loop.now + PERIOD, relative=not poll)
        loop.compute(30 * MS if cycle == 70 else MS + work.randrange(-200 * US, 200 * US))
    row = periodic(report(loop))
    assert row["period_ns"] == pytest.approx(11 * MS + DELAY, abs=60 * US)
    assert (row["relative"], row["cycles"], row["missed"]) == (True, 99, 1)


def test_delays_in_most_cycles_do_not_become_a_relative_period(report):
    loop, dice = Loop(), random.Random(1)
    for _ in range(60):
        loop.sleep_until(loop.now + PERIOD, relative=True, delay=dice.randrange(DELAY, 30 * MS))
        loop.compute(MS)
    assert 11 * MS < periodic(report(loop))["period_ns"] < 14 * MS


def test_a_poll_for_the_rest_of_the_period_in_whole_milliseconds(report):
    loop, work = Loop(), random.Random(2)
    for cycle in range(200):
        loop.sleep_until(loop.now - (loop.now - due(cycle)) // MS * MS)
        loop.compute(work.randrange(MS, 7 * MS))
    row = periodic(report(loop))
    assert row["period_ns"] == pytest.approx(PERIOD, rel=0.01)
    assert row["missed"] == 0 and row["cycles"] >= 197


def test_a_poll_that_gets_data_has_ended_its_cycle(report):
    loop = Loop()
    for cycle in range(60):
        for _ in range(100 if cycle == 45 else 0):
            loop.wait(3 * MS, timeout=PERIOD)
        loop.sleep_until(loop.now + PERIOD)
        loop.compute(MS + cycle % 7 * 10 * US)
    row = periodic(report(loop))
    assert (row["cycles"], row["missed"]) == (59, 0) and row["response"]["max_ns"] < 2 * MS


@with_and_without_symbols
def test_other_waits_inside_a_cycle_do_not_end_it(report, symbols):
    loop = Loop(symbols=symbols)
    for cycle in range(100):
        loop.sleep_until(due(cycle))
        loop.sleep(3 * MS)
        loop.wait(MS, timeout=1000 * MS)
        loop.wait_for_interrupt(loop.now + MS, "spi")
        if cycle % 25 == 5:
            loop.sleep_until(loop.now + MS)
        loop.compute(MS)
    row = periodic(report(loop))
    assert (row["period_ns"], row["cycles"], row["missed"]) == (PERIOD, 99, 0)
    assert (row["response"]["min_ns"], row["response"]["max_ns"]) == (
        6 * MS + 3 * DELAY, 7 * MS + 4 * DELAY)


@with_and_without_symbols
def test_a_timerfd_that_expires_during_an_overrun_or_a_lock(report, symbols):
    loop, cycle = Loop(symbols=symbols), 0
    loop.start_timer(TIMERFD, "timerfd_tmrproc", due(0), relative=True)
    while cycle < 60:
        loop.wait_for_timerfd(due(cycle), due(cycle + 1))
        if cycle == 20:
            loop.expire(TIMERFD, "timerfd_tmrproc", due(21), wakes=False)
            loop.now = due(22) + 4 * MS
        if cycle == 40:
            loop.at().switch(THREAD, 9)
            loop.expire(TIMERFD, "timerfd_tmrproc", due(41), wakes=False)
            loop.now = due(41) + 2 * MS
            loop.at().wakeup(THREAD).switch(9, THREAD)
        cycle = {20: 23, 40: 42}.get(cycle, cycle + 1)
        if cycle in (23, 42):
            loop.start_timer(TIMERFD, "timerfd_tmrproc", due(cycle))
        loop.wait(2 * MS)
        loop.compute(MS)
    row = periodic(report(loop))
    assert (row["period_ns"], row["relative"], row["first_ns"]) == (PERIOD, False, due(0))
    assert (misses(row), row["skipped"]) == ([(due(20), 24 * MS), (due(40), 12 * MS)], 1)
    assert row["response"]["min_ns"] == 3 * MS + DELAY


def test_a_timerfd_is_read_before_its_callback_returns(report):
    """On a real-time kernel the callback runs in a thread, which the reader preempts."""
    loop = Loop()
    loop.start_timer(TIMERFD, "timerfd_tmrproc", due(0))
    for cycle in range(20):
        loop.at().switch(THREAD, 20)
        loop.at(flags=IN_SOFTIRQ).event("hrtimer_expire_exit")
        loop.now = due(cycle) + DELAY
        loop.at(flags=IN_SOFTIRQ).event(
            "hrtimer_expire_entry", hrtimer=TIMERFD, now=loop.now + CLOCK).wakeup(THREAD)
        loop.at().switch(20, THREAD, PREEMPTED)
        loop.start_timer(TIMERFD, "timerfd_tmrproc", due(cycle + 1))
        loop.compute(MS)
    row = periodic(report(loop))
    assert (row["relative"], row["cycles"], row["response"]["min_ns"]) == (False, 19, MS + DELAY)


@with_and_without_symbols
def test_sched_deadline_ends_a_cycle_by_yielding_and_not_by_being_throttled(report, symbols):
    loop = Loop(prio=-1, symbols=symbols)
    for cycle in range(50):
        loop.be_throttled(due(cycle) + cycle % 3 * 5 * US, yields=cycle != 31)
        loop.compute(4 * MS if cycle == 30 else MS)
    result = report(loop)
    row = periodic(result)
    assert (row["paced_by"], row["relative"], row["cycles"]) == ("SCHED_DEADLINE", False, 48)
    assert row["period_ns"] == pytest.approx(PERIOD, abs=US)
    assert [(miss["release_ns"], miss["execution_ns"]) for miss in row["misses"]] == [
        (due(30), 5 * MS)]
    assert latency(result, "preempted")["count"] == 1


@pytest.mark.parametrize("handler, name", [(None, "adc"), (40, "irq/30-adc")])
def test_an_interrupt_paces_a_thread_from_its_entry(report, handler, name):
    loop = Loop()
    for cycle in range(80):
        if cycle != 51:
            loop.wait_for_interrupt(due(cycle), handler=handler)
            loop.wait_for_interrupt(loop.now + 2 * MS, "mmc", irq=31, disk=True)
            loop.compute(12 * MS if cycle == 50 else MS)
    result = report(loop)
    row = periodic(result)
    assert (row["paced_by"], row["relative"]) == (name, None)
    assert row["period_ns"] == pytest.approx(PERIOD, abs=US)
    assert (row["cycles"], misses(row)) == (78, [(due(50), 14 * MS + 2 * DELAY)])
    assert row["delay"]["max_ns"] == DELAY and latency(result, "timer_wakeup") is None


def wait_for_timer(loop, function, at, state, relative=False):
    loop.start_timer(0xe000, function, at, relative)
    loop.at().switch(THREAD, 0, state)
    loop.expire(0xe000, function, at)
    loop.resume(at + DELAY)


@with_and_without_symbols
def test_a_disk_that_completes_by_a_timer_is_no_timer_wakeup_and_no_pace(report, symbols):
    loop = Loop(symbols=symbols)
    for _ in range(40):
        wait_for_timer(loop, "null_cmd_timer_expired", loop.now + PERIOD, BLOCKED, relative=True)
        loop.compute(MS)
    result = report(loop)
    assert (latency(result, "timer_wakeup"), periodic(result)) == (None, None)


@pytest.mark.parametrize("function, state, wakeups", [
    ("snd_hrtimer_callback", SLEEPING, None), ("posix_timer_fn", SLEEPING, 20),
    ("hrtimer_wakeup.cfi_jt", SLEEPING, 20), ("hrtimer_wakeup", BLOCKED, 20)])
def test_any_timer_paces_but_a_drivers_is_no_timer_wakeup(report, function, state, wakeups):
    loop = Loop()
    for cycle in range(20):
        wait_for_timer(loop, function, due(cycle), state)
        loop.compute(MS)
    result = report(loop)
    assert (periodic(result)["period_ns"], periodic(result)["cycles"]) == (PERIOD, 19)
    assert (latency(result, "timer_wakeup") or {}).get("count") == wakeups


def test_a_trace_without_the_timers_starts_says_what_it_lacks(report):
    loop = Loop()
    for cycle in range(20):
        loop.wait_for_interrupt(due(cycle), "arch_timer")
    result = report(loop)
    assert periodic(result)["period_ns"] == PERIOD
    assert "--events sched,timer" in " ".join(result["notes"])


@pytest.mark.parametrize("factor", [0.5, 2, 3.3])
def test_a_new_period_is_no_miss(report, factor):
    loop, period = Loop(), int(PERIOD * factor)
    for release in [*map(due, range(50)), *(due(49) + period * n for n in range(1, 151))]:
        loop.sleep_until(release)
        loop.compute(MS)
    row = periodic(report(loop))
    assert (row["period_ns"], row["period_changes"], row["cycles"]) == (period, 1, 199)
    assert row["response"]["max_ns"] == MS + DELAY


IRREGULAR = {
    "random sleeps": lambda loop, dice, _: loop.sleep(dice.randrange(MS, 20 * MS)),
    "similar sleeps": lambda loop, dice, _: loop.sleep(dice.randrange(8 * MS, 12 * MS)),
    "random ticks": lambda loop, dice, _: loop.sleep_until(
        (loop.now // (5 * MS) + dice.randrange(1, 4)) * 5 * MS),
    "random ticks, far behind": lambda loop, dice, turn: (
        loop.compute(20 * MS),
        loop.sleep_until(START + (2 * turn + dice.randrange(1, 3)) * 5 * MS)),
    "a sleep after each request": lambda loop, dice, _: (
        loop.wait(dice.randrange(50 * MS)), loop.sleep(PERIOD)),
    "bursts of retries": lambda loop, dice, turn: (
        loop.sleep(MS) if turn % 9 else loop.wait(dice.randrange(50 * MS, 500 * MS))),
    "a pause between long work": lambda loop, dice, _: (
        loop.compute(PERIOD + dice.randrange(100 * US)), loop.sleep(60 * US)),
    "random interrupts": lambda loop, dice, _: loop.wait_for_interrupt(
        loop.now + dice.randrange(5 * MS, 15 * MS)),
    "a steady disk": lambda loop, dice, _: loop.wait_for_interrupt(loop.now + PERIOD, disk=True),
    "timeouts that never expire": lambda loop, dice, _: loop.wait(PERIOD, timeout=100 * MS),
}


@pytest.mark.parametrize("turns", [12, 1500])
@pytest.mark.parametrize("habit", IRREGULAR)
def test_a_thread_that_is_not_periodic_is_not_called_so(report, habit, turns):
    loop, dice = Loop(), random.Random(3)
    for turn in range(turns):
        IRREGULAR[habit](loop, dice, turn)
        loop.compute(100 * US)
    result = report(loop)
    assert result["periodic_threads"] == [] and latency(result, "cycle") is None


def test_interrupts_that_become_regular_late_are_found(report):
    loop, dice = Loop(), random.Random(4)
    for turn in range(2000):
        loop.wait_for_interrupt(loop.now - DELAY + (
            dice.randrange(5 * MS, 15 * MS) if turn < 500 else PERIOD))
    row = periodic(report(loop))
    assert (row["period_ns"], row["missed"]) == (PERIOD, 0) and row["cycles"] > 400


def test_the_threads_that_the_tick_wakes_are_not_periodic(report):
    loop = Loop()
    loop.trace.names[THREAD] = "rcuc/0"
    for cycle in range(50):
        loop.wait_for_interrupt(due(cycle), "arch_timer")
    assert report(loop)["periodic_threads"] == []


def test_a_loop_that_hangs_is_overdue_and_one_that_ends_is_not(report):
    for state, overdue in (1, 1), (ZOMBIE, 0):
        loop = Loop()
        for cycle in range(20):
            loop.sleep_until(due(cycle))
        loop.compute(50 * MS)
        loop.at().switch(THREAD, 0, state)
        loop.trace.at(loop.now + 100 * MS).marker("later")
        row = periodic(report(loop))
        assert (row["cycles"], row["missed"], row["overdue"]) == (19, 0, overdue)


def test_a_miss_in_the_last_cycle_counts_once_the_thread_sleeps_again(report):
    loop = Loop()
    for cycle in range(20):
        loop.sleep_until(due(cycle))
    loop.compute(15 * MS)
    loop.start_timer(0x1000, "hrtimer_wakeup", due(21))
    loop.at().switch(THREAD, 0)
    assert misses(periodic(report(loop))) == [(due(19), 15 * MS + DELAY)]


def test_no_span_crosses_a_gap(tracerec, report):
    """The other CPU loses events in a cycle, in a sleep, and before a time that has passed."""
    loop = Loop(cpus=2)
    for cycle in range(80):
        loop.sleep_until(due(cycle))
        loop.compute(25 * MS if cycle == 60 else 2 * MS)
    gaps = [(due(5) + MS, due(8) + MS), (due(40) + 5 * MS, due(40) + 6 * MS),
            (due(61) + MS, due(61) + 2 * MS)]
    loop.trace.at(START, cpu=1).marker("first")
    for begin, end in gaps:
        loop.trace.at(begin, cpu=1).marker("before")
        loop.trace.lose(cpu=1, count=5)
        loop.trace.at(end, cpu=1).marker("after")
    row = periodic(report(loop))

    spans = tracerec.json("sql", "t.dat", "select start_ns, start_ns + dur_ns from latencies "
                          "where kind in ('cycle', 'timer_wakeup')")["rows"]
    assert len(spans) > 130
    assert not [span for span in spans for begin, end in gaps if span[0] < end and span[1] > begin]
    assert (row["period_ns"], row["first_ns"], row["missed"]) == (PERIOD, due(0), 0)


def test_a_timer_is_late_by_the_callbacks_before_it(report):
    """On a real-time kernel, a thread that one callback wakes can hold up the next."""
    loop = Loop()
    loop.start_timer(1, "hrtimer_wakeup", due(0))
    loop.at().switch(THREAD, 20)
    soft = {"flags": IN_SOFTIRQ}
    loop.trace.at(due(0) + DELAY, **soft).event(
        "hrtimer_expire_entry", hrtimer=2, now=due(0) + DELAY + CLOCK).event("hrtimer_expire_exit")
    loop.now = due(0) + 3 * MS
    loop.at(**soft).event("hrtimer_expire_entry", hrtimer=1, now=due(0) + DELAY + CLOCK)
    loop.at(flags=IN_IRQ).wakeup(8)
    loop.at(**soft).wakeup(THREAD).event("hrtimer_expire_exit")
    loop.at().switch(20, THREAD).switch(THREAD, 8)
    result = report(loop)
    assert latency(result, "timer_wakeup")["max_ns"] == 3 * MS
    assert latency(result, "timer_wakeup", 8) is None


def test_a_timeout_that_is_long_past_is_no_latency(report):
    loop = Loop()
    loop.sleep_until(due(5))
    loop.sleep_until(due(1))
    loop.sleep_until(0)
    assert latency(report(loop), "timer_wakeup")["count"] == 1


def test_a_preemption_is_any_wait_of_a_thread_that_stayed_runnable(tracerec, tmp_path):
    trace = Dat(cpus=2)
    trace.at(1000).switch(0, 7)
    trace.at(2000).switch(7, 8, PREEMPTED)
    trace.at(2500, cpu=1).switch(0, 7)
    trace.at(3000, cpu=1).switch(7, 9, RUNNABLE)
    trace.at(5000, cpu=1).switch(9, 7)
    trace.at(6000, cpu=1).wakeup(9)
    trace.at(9000, cpu=1).switch(7, 9, PREEMPTED)
    result = tracerec.json("report", trace.write(tmp_path / "t.dat"))
    row = latency(result, "preempted")
    assert (row["count"], row["total_ns"], row["max_ns"], row["max_cpu"]) == (2, 2500, 2000, 1)
    assert latency(result, "preempted", 9) is None


def test_each_format_has_the_threads_and_their_misses(tracerec, tmp_path):
    control_loop().write(tmp_path / "t.dat")
    for form in "text", "markdown":
        text = " ".join(tracerec("report", "t.dat", "--format", form).stdout.split())
        text = text.replace(" |", "")
        assert "Periodic threads" in text and "task7 7 10.0 ms 93 4" in text
        assert "Missed deadlines" in text and "task7 7 1.410000" in text
    rows = [row for row in csv.DictReader(io.StringIO(
        tracerec("report", "t.dat", "--format", "csv").stdout)) if row["section"] == "periodic"]
    kinds = {row["kind"]: row for row in rows}
    assert (kinds["period"]["mean_ns"], kinds["missed"]["count"]) == (str(PERIOD), "4")
    assert kinds["execution"]["max_ns"] == str(14 * MS)
    assert [int(row["from_ns"]) for row in rows if row["kind"] == "miss"] == [
        due(0), due(20), due(40), due(60)]


def test_the_service_takes_a_deadline_for_each_call(tracerec, tmp_path):
    trace = str(control_loop().write(tmp_path / "t.dat"))
    with tracerec.start("serve", "--stdio", stdin=-1) as service:
        def call(part, **params):
            print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": f"trace.{part}",
                              "params": {"trace": trace, **params}}),
                  file=service.stdin, flush=True)
            return validate(json.loads(service.stdout.readline())["result"], part)

        whole, strict = call("periodic"), call("hotspots", kind="cycle", deadline="1ms", limit=3)
    assert whole["periodic_threads"] == tracerec.json("report", trace)["periodic_threads"]
    assert (periodic(strict)["missed"], len(periodic(strict)["misses"])) == (93, 3)
    assert strict["omitted"] == {"misses": 90}


def test_perfetto_gets_cycles_that_overlap_with_their_args(tracerec, tmp_path):
    tracerec("export", catching_up().write(tmp_path / "t.dat"), "-o", "out.pftrace")
    errors, cycles, wakeups = query(tmp_path / "out.pftrace", ERRORS, """
        select ts, dur, extract_arg(arg_set_id, 'debug.period_ns'),
        extract_arg(arg_set_id, 'debug.execution_ns') from slice
        where category = 'cycle' and extract_arg(arg_set_id, 'debug.missed') order by ts""", """
        select count(*), max(dur), max(depth) from slice where category = 'timer_wakeup'""")
    assert errors == []
    assert list(map(tuple, cycles)) == [(due(10), 25 * MS + DELAY, PERIOD, 25 * MS),
                                        (due(11), 16 * MS + DELAY, PERIOD, MS)]
    assert list(map(tuple, wakeups)) == [(30, 15 * MS + DELAY, 0)]


def test_cyclictest_on_a_real_time_kernel(tracerec, shared):
    result = tracerec.json("report", shared / "cases" / "cyclictest.dat")
    row = latency(result, "timer_wakeup", 457)
    assert (row["count"], row["max_ns"]) == (200, 5106832)
    assert row["mean_ns"] == pytest.approx(399 * US, abs=US)
    assert {row["tid"]: row["relative"] for row in result["periodic_threads"]} == {
        457: False, 453: True}


@pytest.mark.parametrize("raised_in, periodic", [(IN_IRQ, 1), (0, 0)])
def test_the_network_paces_a_thread_and_a_local_sender_does_not(tracerec, raised_in, periodic):
    loop = Loop()
    for number in range(1, 40):
        loop.at().switch(THREAD, OTHER)
        loop.now = START + number * 10 * MS
        loop.at(flags=raised_in).event("softirq_raise", vec=3)
        loop.at(flags=IN_SOFTIRQ).event("softirq_entry", vec=3).waking(THREAD).wakeup(THREAD).event(
            "softirq_exit", vec=3)
        loop.compute(10 * US)
        loop.at().switch(OTHER, THREAD, RUNNABLE)
        loop.compute(MS)
    report = tracerec.json("report", loop.write(tracerec.cwd / "loop.dat"))
    assert len(report["periodic_threads"]) == periodic
