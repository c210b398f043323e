"""`tracerec why` on scenarios with exact times, and on real traces."""

import random

import pytest

from support import perfetto, phoenix
from support.dat import BLOCKED, DEAD, IN_IRQ, IN_SOFTIRQ, PREEMPTED, Dat
from support.perf_file import KERNEL, PerfFile

T0 = 10**9
MS = 10**6
NET_RX, READ = 3, 63


class Scene:
    """Two CPUs that are idle at time 0. Times are milliseconds after T0."""

    def __init__(self, tracerec, **names):
        self.tracerec = tracerec
        self.dat = Dat(cpus=2)
        self.dat.names.update({tid: name for name, tid in names.items()})
        for cpu in range(2):
            self.at(0, cpu).switch(900 + cpu, 0, DEAD)

    def at(self, ms, cpu=0, **options):
        return self.dat.at(T0 + round(ms * MS), cpu, **options)

    def wake(self, ms, whom, cpu=0, target=0, **options):
        return self.at(ms, cpu, **options).waking(whom, target).wakeup(whom, target)

    def irq(self, start, end, name="eth0", cpu=0, wakes=None, raises=None):
        self.at(start, cpu, flags=IN_IRQ).event("irq_handler_entry", irq=33, name=name)
        if wakes:
            self.wake(end, wakes, cpu, cpu, flags=IN_IRQ)
        if raises:
            self.at(end, cpu, flags=IN_IRQ).event("softirq_raise", vec=raises)
        self.at(end, cpu, flags=IN_IRQ).event("irq_handler_exit", irq=33, ret=1)

    def write(self):
        return self.dat.write(self.tracerec.cwd / "trace.dat")

    def why(self, *args):
        why = self.tracerec.json("why", self.write(), *args)
        assert sum(why["states"].values()) == why["window"]["duration_ns"]
        return why

    def refusal(self, *args):
        return self.tracerec("why", self.write(), *args, status=2).stderr


def states_ms(why):
    return {key[:-3]: ns / MS for key, ns in why["states"].items() if ns}


def culprit(why):
    return why["culprit"]["name"], why["culprit"]["how"], why["culprit"]["ns"] / MS


def path_ms(why):
    return [(row["depth"], row["actor"]["name"], row["ns"] / MS) for row in why["path"]]


def unknowns(why):
    return {item["kind"] for item in why["unknowns"]}


def test_a_busy_thread_is_cpu_bound_less_its_interrupts(tracerec):
    scene = Scene(tracerec, app=7)
    scene.at(10).switch(0, 7)
    scene.at(20).event("softirq_entry", vec=NET_RX)
    scene.irq(22, 23)
    scene.at(25).event("softirq_exit", vec=NET_RX)
    scene.at(110).switch(7, 0, DEAD)
    why = scene.why("--thread", "app")
    assert why["verdict"] == "cpu_bound"
    assert states_ms(why) == {"running": 95, "interrupted": 5}
    assert [(row["by"]["name"], row["ns"] / MS) for row in why["interrupts"]] == [
        ("NET_RX", 4), ("eth0", 1)]
    assert why["summary"] == ["app (7) was CPU-bound: it ran for 95.0 ms (95%) of the 100 ms in "
                              "which the trace shows it."]
    assert "--events sched,irq --frequency 499" in why["record_command"]


def test_an_interrupt_storm_is_blamed_on_its_line(tracerec):
    scene = Scene(tracerec, app=7)
    scene.at(10).switch(0, 7)
    for start in range(10, 110, 5):
        scene.irq(start, start + 4)
    scene.at(110).switch(7, 0, DEAD)
    why = scene.why("--thread", "7")
    assert (why["verdict"], culprit(why)) == ("interrupted", ("eth0", "interrupted", 80))
    assert why["summary"][1] == "It lost 80.0 ms to IRQ 33 (eth0), in 20 pieces of up to 4.00 ms."


def wakeups(tracerec):
    """app waits 1 ms, then 40 ms behind hog, then 2 ms."""
    scene = Scene(tracerec, app=7, hog=8)
    scene.dat.prios[8] = 19
    scene.at(1).switch(0, 7)
    scene.at(2).switch(7, 8)
    for woken, ran in (10, 11), (20, 60), (70, 72):
        scene.irq(woken - 1, woken, "arch_timer", wakes=7)
        scene.at(ran).switch(8, 7, PREEMPTED)
        scene.at(ran + 1).switch(7, 8)
    return scene


def test_the_default_is_the_worst_wakeup(tracerec):
    why = wakeups(tracerec).why()
    assert why["window"] == {"from_ns": T0 + 20 * MS, "to_ns": T0 + 60 * MS, "longest_of": 3,
                             "duration_ns": 40 * MS, "chosen_by": "worst_wakeup"}
    assert why["summary"] == [
        "app (7) waited 40.0 ms for a CPU after IRQ 33 (arch_timer) woke it at 1.020000000, the "
        "worst of 3 wakeups.",
        "The CPU was held for 40.0 ms by hog (8, real-time priority 80), which outranks it."]
    assert why["inversions"] == []


def test_a_window_narrows_the_search_for_the_worst_wakeup(tracerec):
    why = wakeups(tracerec).why("--thread", "app", "--worst-wakeup", "--from", "1.065")
    assert states_ms(why) == {"waiting_for_cpu": 2}


def test_a_window_cuts_the_states_at_its_ends(tracerec):
    why = wakeups(tracerec).why("--thread", "app", "--from", "1.015", "--to", "1.0605")
    assert states_ms(why) == {"blocked": 5, "waiting_for_cpu": 40, "running": 0.5}


def test_a_wait_is_for_the_cpu_that_the_thread_was_queued_on(tracerec):
    scene = Scene(tracerec, app=7, hog=8)
    scene.at(1).switch(0, 7)
    scene.at(2).switch(7, 8, PREEMPTED)
    scene.at(50, 1).task("sched_migrate_task", 7, orig_cpu=0, dest_cpu=1)
    scene.at(51, 1).switch(0, 7)
    scene.at(52, 1).switch(7, 0, DEAD)
    holders = scene.why("--thread", "app")["cpu_holders"]
    assert [(row["by"]["name"], row["cpu"], row["ns"] / MS) for row in holders] == [
        ("hog", 0, 48), ("idle", 1, 1)]


def test_waits_are_followed_through_threads_to_the_network(tracerec):
    scene = Scene(tracerec, ui=7, worker=8)
    scene.at(1, 1).switch(0, 8)
    scene.at(2, 1).switch(8, 0)
    scene.at(9).switch(0, 7)
    scene.at(10).event("sys_enter", id=READ).switch(7, 0).stack("schedule", "pipe_read")
    scene.irq(78, 79, cpu=1, raises=NET_RX)
    scene.at(79, 1).event("softirq_entry", vec=NET_RX)
    scene.wake(80, 8, 1, 1, flags=IN_SOFTIRQ).event("softirq_exit", vec=NET_RX)
    scene.at(80, 1).switch(0, 8)
    scene.wake(90, 7, 1)
    scene.at(90.5).switch(0, 7).event("sys_exit", id=READ, ret=1)
    scene.at(91).switch(7, 0, DEAD)
    why = scene.why("--thread", "ui")
    assert path_ms(why) == [(0, "ui", 82), (1, "worker", 80), (2, "NET_RX", 70)]
    assert culprit(why) == ("NET_RX", "awaited", 70)
    assert why["waits"][0]["call"] == "read"
    assert why["waits"][0]["stack"] == ["schedule", "pipe_read"]
    assert why["summary"][1] == (
        "It waited 80.0 ms in read() for worker (8), which waited 70.0 ms for the network, until "
        "the NET_RX softirq woke it after IRQ 33 (eth0).")
    assert [(step["at_ns"] - T0) / MS for step in why["steps"]] == [9, 10, 80, 90, 90.5]


def test_the_thread_that_an_interrupt_landed_on_is_not_the_waker(tracerec):
    scene = Scene(tracerec, app=7, bystander=8)
    scene.at(1).switch(0, 7)
    scene.at(2).switch(7, 8, BLOCKED)
    scene.wake(50, 7, flags=IN_IRQ)
    scene.at(50).switch(8, 7, PREEMPTED)
    why = scene.why("--thread", "app")
    assert why["summary"][1] == "It waited 48.0 ms for an interrupt."
    assert "no_interrupts" in unknowns(why)


def test_before_a_waker_is_born_the_wait_is_for_its_creator(tracerec):
    scene = Scene(tracerec, client=7, server=8, child=9)
    scene.at(1).switch(0, 7)
    scene.at(10).switch(7, 8)
    scene.at(70).fork(8, 9).switch(8, 9)
    scene.wake(80, 7).switch(9, 7, DEAD)
    assert path_ms(scene.why("--thread", "client")) == [
        (0, "client", 79), (1, "server", 60), (1, "child", 10)]


@pytest.mark.parametrize("mid, inverted", [(79, True), (9, False)])
def test_inversion_takes_a_holder_that_is_less_urgent(tracerec, mid, inverted):
    scene = Scene(tracerec, high=7, low=8, mid=9)
    scene.dat.prios.update({7: 69, 8: 89, 9: mid})
    scene.at(1).switch(0, 8)
    scene.at(2).switch(8, 7, PREEMPTED)
    scene.at(3).switch(7, 9)
    scene.at(93).switch(9, 8)
    scene.wake(94, 7).switch(8, 7, PREEMPTED)
    why = scene.why("--thread", "high")
    assert culprit(why) == ("mid", "held_cpu", 90)
    assert len(why["inversions"]) == inverted
    assert inverted == (
        "This is a priority inversion: mid (9, real-time priority 20) kept low (8) off the CPU "
        "for 90.0 ms, and so held up the more urgent high (7)." in why["summary"])


def test_a_gap_is_unknown_time_and_nothing_is_paired_across_it(tracerec):
    scene = Scene(tracerec, app=7, other=8)
    scene.at(1).switch(0, 7)
    scene.at(10).marker("begin").switch(7, 8)
    scene.dat.lose(0, 500)
    scene.wake(80, 7, tid=8)
    scene.at(81).switch(8, 7)
    scene.at(90).marker("end").switch(7, 0, DEAD)
    why = scene.why("--thread", "app")
    assert (why["verdict"], why["culprit"], why["loss"]) == ("unknown", None, "lost")
    assert states_ms(why) == {"running": 18, "unknown": 70, "waiting_for_cpu": 1}
    assert "Events were lost during 70.0 ms of this window" in " ".join(why["summary"])
    assert "--buffer-size" in why["record_command"]
    assert "no events lost" in scene.refusal("--from-marker", "begin", "--to-marker", "end")


def test_a_wait_that_outlasts_the_trace_has_no_culprit(tracerec):
    scene = Scene(tracerec, app=7)
    scene.at(1).switch(0, 7)
    scene.at(2).switch(7, 0)
    scene.at(50, 1).marker("still here")
    why = scene.why("--thread", "app")
    assert why["culprit"] is None
    assert {"not_woken", "no_wakeups"} <= unknowns(why)


@pytest.mark.parametrize("args, start, end", [
    (["--from-marker", "begin", "--to-marker", "end"], 20, 50),
    (["--from-marker", "begin 1", "--to-marker", "end 1"], 10, 12),
    (["--from-marker", "begin"], 20, 60),
    (["--from-marker", "*|draw"], 70, 90),
])
def test_markers_choose_the_longest_stretch(tracerec, args, start, end):
    scene = Scene(tracerec, app=7)
    scene.at(1).switch(0, 7)
    for ms, text in [(10, "begin 1"), (12, "end 1"), (20, "begin 10"), (50, "end 10"),
                     (60, "begin 11"), (61, "end 11"), (70, "B|7|draw"), (71, "B|7|inner"),
                     (72, "E|7"), (90, "E|7")]:
        scene.at(ms).marker(text)
    why = scene.why(*args)
    assert why["thread"]["id"] == 7
    assert (why["window"]["from_ns"], why["window"]["to_ns"]) == (T0 + start * MS, T0 + end * MS)


def test_of_several_threads_with_one_name_the_busiest_is_taken_and_that_is_said(tracerec):
    scene = Scene(tracerec)
    scene.dat.names.update({7: "a-very-long-nam", 8: "a-very-long-nam"})
    scene.at(1).switch(0, 7)
    scene.at(2).switch(7, 8)
    scene.at(9).switch(8, 0)
    why = scene.why("--thread", "a-very-long-name-in-full")
    assert why["thread"]["id"] == 8
    assert "busiest of 2 threads" in " ".join(why["summary"])


@pytest.mark.parametrize("args, message", [
    (["--thread", "apq"], "did you mean app"),
    (["--thread", "99"], "the busiest are hog (8), app (7)"),
    (["--from", "5", "--to", "6"], "runs from 1.000000000 to 1.073000000"),
    (["--from", "1.05", "--to", "1.04"], "not after its start"),
    (["--from-marker", "x"], "no markers"),
    (["--to-marker", "x"], "needs --from-marker"),
    (["--thread", "hog", "--worst-wakeup"], "has no wakeup"),
])
def test_a_question_without_an_answer_is_refused(tracerec, args, message):
    assert message in wakeups(tracerec).refusal(*args)


def test_a_trace_without_switches_is_refused_with_a_remedy(tracerec, tmp_path):
    trace = Dat()
    trace.at(T0).marker("hello")
    assert "--events sched" in tracerec("why", trace.write(tmp_path / "t.dat"), status=2).stderr


def test_a_trace_without_wakeups_is_not_taken_for_one_in_which_nothing_woke(tracerec):
    scene = Scene(tracerec, app=7)
    scene.at(1).switch(0, 7)
    scene.at(2).switch(7, 0)
    assert "no wakeup events, which --events sched records" in scene.refusal()
    assert "leave out --worst-wakeup" in scene.refusal("--thread", "app", "--worst-wakeup")


@pytest.mark.parametrize("recorded", [False, True])
def test_an_idle_cpu_may_hide_interrupts_that_were_not_recorded(tracerec, recorded):
    scene = Scene(tracerec, app=7)
    scene.at(1).switch(0, 7)
    scene.at(2).switch(7, 0)
    if recorded:
        scene.irq(3, 4)
    scene.wake(10, 7)
    scene.at(50).switch(0, 7)
    sentence = scene.why()["summary"][1]
    assert "CPU 0 was idle" in sentence and ("interrupts" in sentence) != recorded


def test_text_gives_sentences_first_and_keeps_names_harmless(tracerec):
    scene = wakeups(tracerec)
    scene.dat.names[8] = "\033[2Jhog"
    scene.at(80).switch(8, 0)
    text = tracerec("why", scene.write()).stdout
    assert text.startswith("app (7) waited 40.0 ms")
    assert "1.020000000   40.0 ms  app (7) waits for CPU 0, held by \\x1b[2Jhog (8)" in text
    assert "\033" not in text


def test_a_phoenix_wait_names_its_lock(tracerec, tmp_path):
    phoenix.lock_contention().write(tmp_path / "ctf")
    why = tracerec.json("why", "ctf", "--thread", "control")
    assert (why["culprit"]["name"], why["culprit"]["ns"]) == ("logger", pytest.approx(590e3, 0.01))
    assert why["waits"][0]["call"] == "lock uart"
    assert "on lock uart for logger (7, priority" in why["summary"][1]


def test_wget_waits_for_the_network(tracerec, shared):
    why = tracerec.json("why", shared / "public/ctf/kernel-wget", "--thread", "wget")
    assert (why["thread"]["id"], why["verdict"]) == (12243, "blocked")
    assert [(name, round(ms)) for _, name, ms in path_ms(why)] == [
        ("wget", 235), ("NET_RX", 183), ("BLOCK", 46)]
    assert (why["waits"][0]["call"], round(why["waits"][0]["ns"] / MS)) == ("select", 183)
    assert "for the network" in why["summary"][1]


@pytest.mark.parametrize("name", ["samples/sched.pftrace",
                                  "public/perfetto/android-cpu-sampling.pftrace"])
def test_state_totals_agree_with_perfetto(tracerec, shared, name):
    [rows] = perfetto.query(shared / name, """
        select tid, min(ts), max(ts + dur), sum(dur * (state = 'Running')),
               sum(dur * (state in ('R', 'R+'))), sum(dur * (state in ('S', 'D', 'I', 'DK')))
        from thread_state join thread using (utid)
        where dur >= 0 and tid != 0 and state not in ('X', 'Z', 'x')
        group by utid order by count(*) desc limit 8""")
    assert len(rows) == 8
    for tid, start, end, running, runnable, blocked in rows:
        states = tracerec.json("why", shared / name, "--thread", tid,
                               "--from", f"{start}ns", "--to", f"{end}ns")["states"]
        assert states["running_ns"] + states["interrupted_ns"] == running
        # The two differ on a wakeup that races with its thread leaving the CPU.
        dropped = states["waiting_for_cpu_ns"] - runnable
        assert abs(dropped) <= (end - start) / 1000
        assert states["blocked_ns"] == blocked - dropped


@pytest.mark.parametrize("name", ["sched-irq-v6.dat", "overrun.dat", "lttng-kernel",
                                  "sched.pftrace"])
def test_the_default_is_the_worst_wakeup_of_the_report(tracerec, shared, name):
    rows = tracerec.json("report", shared / "samples" / name)["latencies"]
    worst = max((row for row in rows if row["kind"] == "wakeup"), key=lambda row: row["max_ns"])
    why = tracerec.json("why", shared / "samples" / name)
    assert (why["thread"]["id"], why["window"]["duration_ns"], why["window"]["to_ns"]) == (
        worst["id"], worst["max_ns"], worst["max_at_ns"])


def test_samples_give_hot_stacks_even_without_switches(tracerec, shared):
    why = tracerec.json("why", shared / "samples/perf.data", "--thread", "sched-pipe")
    assert (why["verdict"], "no_switches" in unknowns(why)) == ("unknown", True)
    assert why["hot_stacks"][0]["samples"] > 1 and why["hot_stacks"][0]["stack"]
    assert why["summary"][1].startswith("The hottest code of sched-pipe")


def test_the_hottest_function_may_be_named_like_the_scheduler(tracerec):
    file = PerfFile()
    file.mmap(0, -1, 0xFFFF0000, 0x100000, 0xFFFF0000, "[kernel.kallsyms]_text")
    for time in 100, 200, 300:
        file.sample(time, 10, KERNEL, 0xFFFF0104, 0xFFFF0204)
    (tracerec.cwd / "kallsyms").write_text(
        "ffff0000 T _text\nffff0100 t schedule_jobs\nffff0200 t caller\nffff0300 t next\n")
    (tracerec.cwd / "perf.data").write_bytes(file.as_file())
    summary = tracerec.json("why", "perf.data", "--thread", 10)["summary"]
    assert " is in schedule_jobs," in summary[1]


@pytest.mark.parametrize("seed", range(5))
def test_events_that_make_no_sense_still_add_up(tracerec, seed):
    chance, scene = random.Random(seed), Scene(tracerec)
    for step in range(1, 600):
        a, b, cpu = chance.randrange(6), chance.randrange(6), chance.randrange(2)
        at = scene.at(step // 2, cpu, flags=chance.choice([0, 0, IN_IRQ, IN_SOFTIRQ]))
        chance.choice([
            *[lambda: at.switch(at.ring.running, b, chance.choice([0, 1, 2, PREEMPTED]))] * 6,
            *[lambda: at.waking(a, b).wakeup(a, b)] * 4,
            lambda: at.switch(a, b, chance.choice([1, DEAD])).stack("f"),
            lambda: at.fork(a, b) if step % 5 == 0 else at.marker("m"),
            lambda: at.task("sched_migrate_task", a, dest_cpu=b),
            lambda: at.event(chance.choice(["softirq_entry", "softirq_exit"]), vec=a * b),
            lambda: at.event(chance.choice(["irq_handler_entry", "irq_handler_exit"]), irq=a),
            lambda: step % 7 or scene.dat.lose(cpu, 1)])()
    for args in [], ["--from-marker", "m"], *(["--thread", tid] for tid in range(1, 6)):
        rows = scene.why(*args)["path"]
        assert all(sum(row["states"].values()) == row["ns"] for row in rows if "states" in row)


def test_a_preempted_softirq_does_not_hold_up_the_thread_that_preempts_it(tracerec):
    scene = Scene(tracerec, ksoftirqd=7, rt=8)
    scene.at(1).switch(0, 7)
    scene.at(2).event("softirq_entry", vec=NET_RX)
    scene.at(3).switch(7, 8, PREEMPTED)
    scene.irq(10, 11)
    scene.at(53).switch(8, 7)
    scene.at(55).event("softirq_exit", vec=NET_RX)
    scene.at(56).switch(7, 0)
    whole = "--from", "1.001", "--to", "1.056"
    assert states_ms(scene.why("--thread", "rt", *whole))["interrupted"] == 1
    assert states_ms(scene.why("--thread", "ksoftirqd", *whole))["interrupted"] == 3
    assert tracerec.json("report", scene.write())["cpus"][0]["softirq_ns"] == 3 * MS


@pytest.mark.parametrize("flags, states", [(IN_SOFTIRQ, {"running": 1, "interrupted": 88}),
                                           (0, {"running": 89})])
def test_a_softirq_without_an_exit_counts_while_events_come_from_it(tracerec, flags, states):
    scene = Scene(tracerec, app=7)
    scene.at(1).switch(0, 7)
    scene.at(2).event("softirq_entry", vec=NET_RX)
    scene.at(90, flags=flags).marker("last")
    assert states_ms(scene.why("--thread", "app", "--from", "1.001")) == states


def test_a_stretch_begins_at_the_first_of_several_markers(tracerec):
    scene = Scene(tracerec, app=7)
    scene.at(1).switch(0, 7)
    for ms, text in (2, "input"), (40, "input"), (41, "frame"):
        scene.at(ms).marker(text)
    why = scene.why("--from-marker", "input", "--to-marker", "frame")
    assert why["window"]["duration_ns"] == 39 * MS


@pytest.mark.parametrize("ender", [8, 9])
def test_a_stretch_does_not_pass_over_an_end_that_another_thread_wrote(tracerec, ender):
    scene = Scene(tracerec, one=7, two=8, screen=9)
    last = 0
    for ms, tid, text in (2, 7, "input"), (3, 8, "input"), (5, ender, "frame"), (
            90, 7, "input"), (91, 9, "frame"):
        if tid != last:
            scene.at(ms - 0.5).switch(last, tid)
        scene.at(ms).marker(text)
        last = tid
    why = scene.why("--from-marker", "input", "--to-marker", "frame")
    assert why["window"]["duration_ns"] == 2 * MS


def test_a_softirq_that_is_preempted_in_a_callback_keeps_its_time(tracerec):
    scene = Scene(tracerec, ktimers=7, rt=8)
    scene.at(1).switch(0, 7)
    scene.at(2).event("softirq_entry", vec=8)
    scene.at(3).event("hrtimer_expire_entry", hrtimer=1)
    scene.at(4).switch(7, 8, PREEMPTED)
    scene.at(54).switch(8, 7)
    scene.at(55).event("hrtimer_expire_exit", hrtimer=1)
    scene.at(57).event("softirq_exit", vec=8)
    scene.at(58).switch(7, 0)
    report = tracerec.json("report", scene.write())
    assert report["cpus"][0]["softirq_ns"] == 5 * MS
    assert [row["self_ns"] for row in report["latencies"] if row["kind"] == "softirq"] == [3 * MS]
    part = tracerec.json("report", scene.write(), "--from", "1.010", "--to", "1.020")
    assert part["cpus"][0]["softirq_ns"] is None


def test_an_interrupt_is_taken_from_the_softirq_that_has_the_cpu(tracerec):
    scene = Scene(tracerec, ksoftirqd=7, rt=8)
    scene.at(1).switch(0, 7)
    scene.at(2).event("softirq_entry", vec=NET_RX)
    scene.at(3).switch(7, 8, PREEMPTED)
    scene.at(10).event("softirq_entry", vec=1)
    scene.at(11).switch(8, 7, PREEMPTED)
    scene.at(12).event("irq_handler_entry", irq=5, name="eth0")
    scene.at(16).event("irq_handler_exit", irq=5, ret=1)
    scene.at(17).event("softirq_exit", vec=NET_RX)
    scene.at(18).switch(7, 8)
    scene.at(19).event("softirq_exit", vec=1)
    scene.at(20).switch(8, 0)
    rows = tracerec.json("report", scene.write())["latencies"]
    assert {row["name"]: row["self_ns"] for row in rows if row["kind"] == "softirq"} == {
        "NET_RX": 3 * MS, "TIMER": 2 * MS}


def test_softirqs_that_preempt_each_other_keep_their_own_times(tracerec):
    scene = Scene(tracerec, ksoftirqd=7, rt=8)
    scene.at(1).switch(0, 7)
    scene.at(2).event("softirq_entry", vec=NET_RX)
    scene.at(3).switch(7, 8, PREEMPTED)
    scene.at(10).event("softirq_entry", vec=1)
    scene.at(11).event("softirq_exit", vec=1)
    scene.at(53).switch(8, 7)
    scene.at(55).event("softirq_exit", vec=NET_RX)
    scene.at(56).switch(7, 0)
    whole = "--from", "1.001", "--to", "1.056"
    assert states_ms(scene.why("--thread", "rt", *whole))["interrupted"] == 1
    assert states_ms(scene.why("--thread", "ksoftirqd", *whole))["interrupted"] == 3
