"""`tracerec diagnose`, and the causes in `why`, on traces with exact times."""

import shlex

import pytest

from support.dat import BLOCKED, IN_IRQ, PREEMPTED, SLEEPING
from support.frames import MS, NET_RX, OTHER, RENDER, TWIN, Frames
from support.loops import START, Loop

STOPPED = 4
KSOFTIRQD, KWORKER = 20, 21
REQUEST = dict(dev=179 << 20, sector=8, nr_sector=8, rwbs="R")
FENCE = dict(driver="gpu", timeline="ring0", context=1, seqno=1)


def wake_by_irq(frames, name):
    return lambda: frames.irq(name, inside=lambda moment: moment.waking(RENDER).wakeup(RENDER))


def preempt(frames, tid=OTHER, prio=39, first_prio=None):
    frames.at().switch(RENDER, tid, PREEMPTED, next_prio=first_prio or prio)
    frames.spend(40)
    frames.at().switch(tid, RENDER, prev_prio=prio)


def throttle_on_a_busy_cpu(frames):
    frames.at().switch(RENDER, OTHER, PREEMPTED)
    frames.spend(39)
    frames.timer("sched_cfs_period_timer")
    frames.spend(1)
    frames.at().switch(OTHER, RENDER, PREEMPTED)


def storm(frames):
    for _ in range(40):
        frames.irq("uart", 0.9)
        frames.spend(0.1)


def disk(frames):
    frames.at().event("block_rq_issue", **REQUEST)

    def complete():
        frames.at(flags=IN_IRQ).event("block_rq_complete", **REQUEST)
        frames.timer("null_cmd_timer_expired", RENDER)
    frames.wait(40, complete, BLOCKED)


def reclaim(frames):
    frames.at().event("mm_vmscan_direct_reclaim_begin")
    frames.spend(40)
    frames.at().event("mm_vmscan_direct_reclaim_end")


def faults(frames):
    for _ in range(400):
        frames.at().event("handle_mm_fault")
        frames.spend(0.04)
        frames.at().event("handle_mm_fault__return")
        frames.spend(0.06)


def network(frames):
    def arrive():
        frames.irq("eth0", 0.01, lambda moment: moment.event("softirq_raise", vec=NET_RX))
        frames.receive(0)
    frames.wait(40, arrive)


def local_socket(frames, with_raise=True):
    def reply():
        if with_raise:
            frames.at(1).event("softirq_raise", vec=NET_RX)
        frames.receive(1)
    frames.irq("arch_timer")
    frames.ask(lambda: frames.spend(40), reply=reply)


def starve_ksoftirqd(frames, raised_after=0):
    """A hog keeps ksoftirqd off CPU 1 for 40 ms. A packet comes at some time in those."""
    def arrive():
        frames.dat.names[KSOFTIRQD] = "ksoftirqd/1"
        frames.at(1).switch(0, OTHER, next_prio=39).waking(KSOFTIRQD, 1).wakeup(KSOFTIRQD, 1)
        frames.spend(raised_after)
        frames.irq("eth0", 0.01, lambda at: at.event("softirq_raise", vec=NET_RX), cpu=1)
        frames.spend(40 - raised_after)
        frames.at(1).switch(OTHER, KSOFTIRQD, prev_prio=39)
        frames.spend(0.01)
        frames.receive(1)
        frames.spend(0.01)
        frames.at(1).switch(KSOFTIRQD, 0)
    frames.wait(0.01, arrive)


def shared_worker(frames):
    """The other computes, and then answers through a worker, which has a chore meanwhile."""
    def visit(wake, work):
        wake()
        frames.spend(0.01)
        frames.at().switch(0, KWORKER)
        frames.spend(0.5)
        work()
        frames.at().switch(KWORKER, 0)

    def serve():
        frames.at(1).waking(OTHER, 1).wakeup(OTHER, 1).switch(0, OTHER)
        visit(lambda: frames.at(1).waking(KWORKER).wakeup(KWORKER), lambda: None)
        frames.spend(30)
        visit(lambda: frames.timer("delayed_work_timer_fn", KWORKER), lambda: None)
        frames.spend(9)
        visit(lambda: frames.at(1).waking(KWORKER).wakeup(KWORKER).switch(OTHER, 0),
              lambda: frames.at().waking(RENDER).wakeup(RENDER))

    frames.dat.names[KWORKER] = "kworker/u8:0"
    frames.wait(0.01, serve)


def gpu(frames):
    frames.at().event("dma_fence_wait_start", **FENCE)
    frames.wait(40, wake_by_irq(frames, "mali"), BLOCKED)
    frames.at().event("dma_fence_wait_end", **FENCE)


def idle_exit(frames):
    frames.at().switch(RENDER, 0).event("cpu_idle", state=2, cpu_id=0)
    frames.at(1, tid=OTHER).waking(RENDER).wakeup(RENDER)
    frames.spend(40)
    frames.at().event("cpu_idle", state=2**32 - 1, cpu_id=0).switch(0, RENDER)


def slow_clock(frames):
    frames.at().event("cpu_frequency", state=100_000, cpu_id=0)
    frames.spend(30)
    frames.at().event("cpu_frequency", state=1_000_000, cpu_id=0)


def poll(frames, timeouts=8, where="ep_poll", asks_late=False):
    """render waits 5 ms at a time while the other works."""
    def ask():
        frames.at().waking(OTHER, 1).wakeup(OTHER, 1)
        frames.at(1).switch(0, OTHER)

    for turn in range(timeouts + 1):
        if turn == (timeouts if asks_late else 0):
            ask()
        frames.spend(0.01)
        frames.at().switch(RENDER, 0, SLEEPING)
        frames.at(tid=RENDER).stack("schedule", where)
        frames.spend(40 / timeouts if turn < timeouts else 1)
        if turn < timeouts:
            frames.timer("hrtimer_wakeup", RENDER)
        else:
            frames.at(1).waking(RENDER).wakeup(RENDER).switch(OTHER, 0)
        frames.spend(0.001)
        frames.at().switch(0, RENDER)


def sleep_in(frames, function):
    frames.at().switch(RENDER, 0, SLEEPING)
    frames.at(tid=RENDER).stack("schedule", function)
    frames.spend(40)
    frames.timer("hrtimer_wakeup", RENDER)
    frames.at().switch(0, RENDER)


def many_sleeps(frames):
    for _ in range(20):
        frames.sleep(0.8, late=1.2)
        frames.spend(0.01)


CASES = {
    "own work": (lambda f: f.spend(40), "computing", "render"),
    "another's work": (lambda f: f.ask(lambda: f.spend(40)), "computing", "other"),
    "local socket": (local_socket, "computing", "other"),
    "local socket, no raise": (lambda f: local_socket(f, False), "computing", "other"),
    "a worker with other work": (shared_worker, "computing", "other"),
    "hog": (preempt, "preempted", "other"),
    "storm": (storm, "interrupts", "uart"),
    "late timer": (lambda f: f.sleep(1, late=40), "late_timer", "render"),
    "own sleep": (lambda f: f.sleep(40), "sleeping", "render"),
    "a name like the disk's": (lambda f: sleep_in(f, "audio_schedule"), "sleeping", "render"),
    "holder sleeps": (lambda f: f.ask(lambda: f.sleep(40, tid=OTHER, cpu=1)), "sleeping", "other"),
    "stopped": (lambda f: f.ask(lambda: f.spend(40), state=STOPPED), "stopped", "render"),
    "disk": (disk, "disk", "179:0"),
    "reclaim": (reclaim, "reclaim", "render"),
    "faults": (faults, "page_faults", "render"),
    "network": (network, "network", "NET_RX"),
    "starved ksoftirqd": (starve_ksoftirqd, "preempted", "other"),
    "starved ksoftirqd, late packet": (lambda f: starve_ksoftirqd(f, 38), "network", "NET_RX"),
    "fence": (gpu, "gpu", "render"),
    "throttled": (lambda f: f.wait(40, lambda: None, PREEMPTED), "throttled", "render"),
    "throttled, busy CPU": (throttle_on_a_busy_cpu, "throttled", "render"),
    "idle exit": (idle_exit, "idle_exit", "idle"),
    "slow clock": (slow_clock, "slow_clock", "render"),
    "some device": (lambda f: f.wait(40, wake_by_irq(f, "spi0"), BLOCKED), "unknown", "spi0"),
    "a driver's timer": (lambda f: f.wait(40, lambda: f.timer("poll_device", RENDER), BLOCKED),
                         "unknown", "poll_device"),
}


@pytest.fixture
def diagnose(tracerec):
    return lambda dat, *args: tracerec.json("diagnose", dat.write(tracerec.cwd / "t.dat"), *args)


def groups(diagnosis):
    [finding] = diagnosis["findings"]
    return [(group["cause"], group["culprit"]["name"], group["cases"])
            for group in finding["causes"]]


@pytest.mark.parametrize("name", CASES)
def test_each_cause_and_its_culprit(tracerec, diagnose, name):
    slow, cause, culprit = CASES[name]
    assert groups(diagnose(Frames().run({5: slow, 12: slow}))) == [(cause, culprit, 2)]
    assert tracerec.json("why", "t.dat", "--from-marker", "frame")["cause"] == cause


def test_the_sentences_lead_with_each_cause_and_its_section(diagnose):
    def layout(frames):
        frames.section("layout", lambda: frames.spend(33))

    def swap(frames):
        frames.section("swap", lambda: CASES["holder sleeps"][0](frames))

    diagnosis = diagnose(Frames().run({3: layout, 9: layout, 14: swap}))
    assert diagnosis["summary"] == [
        "3 of 20 frames took over 30.0 ms (the median is 4.00 ms).",
        "2 computed in layout.",
        "1 waited 40.0 ms in swap for other (8), which slept.",
        "The trace cannot tell page faults from computing."]
    assert {item["kind"] for item in diagnosis["unknowns"]} >= {"no_samples", "no_faults"}


@pytest.mark.parametrize("hog_prio, advice", [(39, "Give the waiting"), (120, "will not help")])
def test_a_higher_priority_is_advised_only_where_it_helps(diagnose, hog_prio, advice):
    def wake_behind_the_hog(frames):
        frames.at().switch(RENDER, OTHER, next_prio=hog_prio)
        frames.spend(0.1)
        frames.at().waking(RENDER).wakeup(RENDER)
        frames.spend(15)
        frames.at().switch(OTHER, RENDER, PREEMPTED, prev_prio=hog_prio)

    dat = Frames(prio=49).run({5: wake_behind_the_hog})
    assert advice in diagnose(dat)["findings"][0]["causes"][0]["advice"]


def test_the_suggested_command_keeps_a_defined_section(diagnose):
    dat = Frames().run({5: lambda frames: frames.spend(40)})
    options = ["--define-section", "lap from marker B|7|frame to marker E|7", "--section", "lap"]
    first = diagnose(dat, *options)
    words = shlex.split(first["record_command"])
    again = diagnose(dat, *words[words.index("BOARD") + 1:words.index("--duration")])
    assert again["findings"] == first["findings"] != []


def test_a_bad_definition_is_refused_before_a_board_is_asked(tracerec):
    done = tracerec("diagnose", "--board", "no board", "--define-section", "lap", status=2)
    assert "cannot define the section" in done.stderr


def test_what_every_frame_does_is_not_the_cause(diagnose):
    dat = Frames().run({5: lambda frames: frames.spend(15)}, usual=lambda frames: frames.sleep(50))
    assert groups(diagnose(dat, "--section", "frame", "--over", "60ms")) == [
        ("computing", "render", 1)]


@pytest.mark.parametrize("options, cause, culprit", [
    ({}, "computing", "other"), ({"timeouts": 1}, "sleeping", "render"),
    ({"asks_late": True}, "sleeping", "render"), ({"where": "do_nanosleep"}, "sleeping", "render")])
def test_timeouts_that_are_retried_wait_for_who_answers(diagnose, options, cause, culprit):
    dat = Frames().run({5: lambda frames: poll(frames, **options)})
    assert groups(diagnose(dat, "--section", "frame")) == [(cause, culprit, 1)]


def test_the_lateness_of_many_sleeps_follows_from_them(diagnose):
    assert groups(diagnose(Frames().run({5: many_sleeps}))) == [("sleeping", "render", 1)]


def test_a_slow_majority_is_pointed_out_with_the_option_that_explains_it(diagnose):
    dat = Frames().run({number: CASES["own sleep"][0] for number in range(20) if number % 5 > 1})
    diagnosis = diagnose(dat)
    assert not diagnosis["findings"] and "--over 22ms explains" in diagnosis["summary"][1]
    asked = diagnose(dat, "--section", "frame", "--over", "22ms")
    assert groups(asked) == [("sleeping", "render", 12)]


def test_a_section_that_is_always_slow_is_pointed_out_too(diagnose):
    dat = Frames().run({number: preempt for number in range(20)})
    diagnosis = diagnose(dat)
    assert not diagnosis["findings"] and "--over 22ms says where" in diagnosis["summary"][1]
    assert groups(diagnose(dat, "--over", "22ms"))[0][::2] == ("preempted", 20)
    assert diagnose(dat, "--over", "50ms")["summary"] == ["Nothing stands out."]


def test_culprits_of_one_name_stay_apart(diagnose):
    [finding] = diagnose(Frames().run(
        {4: preempt, 8: lambda frames: preempt(frames, TWIN), 9: preempt}))["findings"]
    assert [(group["culprit"]["id"], group["cases"]) for group in finding["causes"]] == [
        (OTHER, 2), (TWIN, 1)]


def test_turns_lost_to_an_equal_follow_from_more_work(diagnose):
    def share(frames):
        frames.spend(35)
        preempt(frames, prio=120)
    assert groups(diagnose(Frames().run({5: share}))) == [("computing", "render", 1)]


def test_a_priority_raised_while_running_counts(tracerec):
    Frames().run({5: lambda frames: preempt(frames, first_prio=120)}).write(tracerec.cwd / "t.dat")
    why = tracerec.json("why", "t.dat", "--from-marker", "frame")
    assert why["culprit"]["label"] == "other (8, real-time priority 60)"


def test_a_healthy_trace_says_what_was_checked(diagnose):
    diagnosis = diagnose(Frames().run({0: lambda frames: frames.spend(40),
                                       7: lambda frames: frames.spend(5)}))
    assert (diagnosis["summary"], diagnosis["findings"]) == (["Nothing stands out."], [])
    assert diagnosis["checked"][0].startswith("20 frames: median 4.00 ms, longest 44.0 ms")


def test_a_section_that_ran_once_is_explained_when_asked_for(diagnose):
    dat = Frames().run({0: disk}, count=1)
    assert diagnose(dat)["findings"] == []
    assert groups(diagnose(dat, "--section", "fr*")) == [("disk", "179:0", 1)]


def test_a_wait_without_inheritance_is_a_design_fault(diagnose):
    diagnosis = diagnose(Frames(prio=19).run({5: CASES["another's work"][0]}))
    assert [(fault["kind"], fault["thread"]["id"]) for fault in diagnosis["design_faults"]] == [
        ("no_inheritance", RENDER)]


@pytest.mark.parametrize("overrun", [False, True])
def test_a_periodic_thread_s_sleep_is_no_finding_and_its_overrun_is(tracerec, overrun):
    loop = Loop(prio=19)
    for number in range(1, 30):
        loop.sleep_until(START + number * 10 * MS)
        loop.compute((12 if overrun and number == 15 else 1) * MS)
    diagnosis = tracerec.json("diagnose", loop.write(tracerec.cwd / "t.dat"))
    assert [(finding["subject"]["kind"], finding["cases"][0]["cause"])
            for finding in diagnosis["findings"]] == [("cycle", "computing")] * overrun


def test_a_real_time_thread_that_waits_is_found_without_markers(diagnose):
    frames = Frames(prio=19)
    for number in range(10):
        frames.at().switch(RENDER, OTHER, SLEEPING, next_prio=9)
        frames.spend(3 + number * number)
        frames.at().waking(RENDER).wakeup(RENDER)
        frames.spend(4 if number == 6 else 0.02)
        frames.at().switch(OTHER, RENDER, prev_prio=9)
        frames.spend(1)
    assert groups(diagnose(frames.dat)) == [("preempted", "other", 1)]


def test_loss_is_in_the_summary(diagnose):
    frames = Frames()
    frames.spend(1)
    frames.dat.lose(0, 5)
    assert "lost events" in diagnose(frames.run({}))["summary"][-1]


@pytest.mark.parametrize("args, message", [
    (["--section", "frme"], "did you mean frame"), (["--thread", "4000"], "no thread '4000'"),
    (["--section", "frame", "--thread", "7"], "give only one")])
def test_a_subject_that_is_not_there_is_refused(tracerec, args, message):
    Frames().run({}).write(tracerec.cwd / "t.dat")
    assert message in tracerec("diagnose", "t.dat", *args, status=2).stderr


def test_people_get_a_page_and_scripts_ask_for_one(tracerec, diagnose):
    assert diagnose(Frames().run({5: disk}))["page"] is None
    assert "diagnosis.html" not in tracerec("diagnose", "t.dat", "--no-page").stdout
    assert not list(tracerec.cwd.glob("*.html"))
    text = tracerec("diagnose", "t.dat").stdout
    assert "waited 40.0 ms for the disk 179:0" in text and "t.dat.diagnosis.html" in text
    assert (tracerec.cwd / "t.dat.diagnosis.html").stat().st_size
    tracerec("diagnose", "t.dat", "--page", "t.dat", status=2)


@pytest.mark.parametrize("trace, marker, cause, culprit", [
    ("stall", "wq", "preempted", "rthog"), ("stall", "tcp", "computing", "db"),
    ("fsync", "fsync", "disk", "254:0"), ("ui", "frame", "sleeping", "gpu")])
def test_recordings_of_planted_stalls(tracerec, shared, trace, marker, cause, culprit):
    why = tracerec.json("why", shared / f"cases/{trace}.dat", "--from-marker", marker)
    assert (why["cause"], why["culprit"]["name"]) == (cause, culprit)


def work_with_ticks(frames, ticks):
    for _ in range(ticks):
        frames.irq("arch_timer", 0.01)
        frames.spend(3.99)


@pytest.mark.parametrize("device, ticks_meanwhile, cause", [
    ("virtio0", False, None), ("virtio0", True, "computing"), ("eth0", False, "computing")])
def test_a_paused_virtual_cpu_is_no_finding(diagnose, device, ticks_meanwhile, cause):
    frames = Frames()
    frames.irq(device, 0.01)
    slow = (lambda f: work_with_ticks(f, 10)) if ticks_meanwhile else (lambda f: f.spend(40))
    dat = frames.run({5: slow}, usual=lambda f: work_with_ticks(f, 3))
    findings = diagnose(dat)["findings"]
    assert [finding["cases"][0]["cause"] for finding in findings] == [cause] * bool(cause)


@pytest.mark.parametrize("device, slow, ticks, found", [
    ("virtio0", [5, 9], 4, False), ("eth0", [5, 9], 4, True), ("virtio0", [5, 9, 14], 4, True),
    ("virtio0", [5], 6, True)])
def test_two_slight_delays_of_a_virtual_machine_are_no_finding(diagnose, device, slow, ticks,
                                                               found):
    frames = Frames()
    frames.irq(device, 0.01)
    dat = frames.run(dict.fromkeys(slow, lambda f: work_with_ticks(f, ticks)), count=40,
                     usual=lambda f: work_with_ticks(f, 2))
    diagnosis = diagnose(dat)
    assert bool(diagnosis["findings"]) == found
    assert found or "2 over " in diagnosis["checked"][0]
    assert groups(diagnose(dat, "--over", "20ms")) == [("computing", "render", len(slow))]
