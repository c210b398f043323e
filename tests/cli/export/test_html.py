"""The page, from a file and from a server, in headless Chromium. tests/browser has the scenarios.

Every one of them also fails on a console message, or on a request that leaves the page's source.
"""

import json
import os

import pytest

from support import machines, pftrace, phoenix
from support.browser import write_page as page
from support.ctf import unpack
from support.dat import RUNNABLE, Dat
from support.frames import OTHER, RENDER, Frames
from support.loops import THREAD, Loop
from support.program import ROOT

MS = 1_000_000
START = 5000 * MS
CONTROL, HOG, HOSTILE = 10, 11, 12


def planted(path, lost=0):
    """100 ms. control sleeps in read(), is woken at 20, waits behind hog until 40, runs to 45."""
    trace = Dat(cpus=2)
    trace.names.update({CONTROL: "control", HOG: "hog", HOSTILE: "</script><b>"})

    def at(ms, cpu=0, tid=None):
        return trace.at(START + ms * MS, cpu, tid)

    at(0).switch(0, CONTROL, state=RUNNABLE)
    at(1).event("sys_enter", id=63)
    at(2, tid=CONTROL).switch(CONTROL, HOG).stack("schedule", "vfs_read")
    at(0, 1).switch(0, HOSTILE, state=RUNNABLE)
    at(19, 1).marker("<img src=x onerror=alert(1)>")
    at(20, 1).waking(CONTROL).wakeup(CONTROL)
    at(25, 1, HOSTILE).switch(HOSTILE, 0).stack("schedule", "do_nanosleep")
    at(30).event("irq_handler_entry", irq=5, name="eth0")
    at(31).event("irq_handler_exit", irq=5, ret=1)
    at(40).switch(HOG, CONTROL)
    at(42).event("sys_exit", id=63, ret=-11)
    at(45).switch(CONTROL, 0)
    if lost:
        trace.lose(cpu=0, count=lost)
    at(80).wakeup(HOSTILE, target_cpu=1)
    at(81, 1).switch(0, HOSTILE, state=RUNNABLE)
    at(100, 1).switch(HOSTILE, 0)
    return trace.write(path)


@pytest.mark.parametrize("scenario", ["zoom", "worstCase", "rangeTotals", "filters", "address"])
def test_planted_trace(address_of, browser, tmp_path, scenario):
    browser(scenario, address_of(planted(tmp_path / "t.dat")))


def test_a_late_answer_does_not_undo_a_later_action(browser, view, tmp_path):
    browser("lateAnswers", view(planted(tmp_path / "t.dat")).address)


def test_text_from_the_trace_stays_text(address_of, browser, tmp_path):
    browser("hostileText", address_of(planted(tmp_path / "<i>{{data}}&.dat")))


def test_the_kernels_log_has_a_row(tracerec, browser, tmp_path):
    planted(tmp_path / "trace.dat")
    (tmp_path / "kernel.log").write_text("3,1,5030000,-;<b>link</b> is down\n")
    (tmp_path / "parts.json").write_text(json.dumps(
        {"schema": "tracerec.parts/1", "parts": [{"path": "trace.dat"}, {"path": "kernel.log"}]}))
    browser("kernelLog", page(tracerec, "parts.json"))


def test_loss_is_stated_and_shaded(tracerec, browser, tmp_path):
    browser("lossInTheDark", page(tracerec, planted(tmp_path / "t.dat", lost=12)), "dark")


def test_page_of_a_range(tracerec, browser, tmp_path):
    browser("range", page(tracerec, planted(tmp_path / "t.dat"), "--from", 5.015, "--to", 5.045))


def frames(path, lost=False):
    """A frame every 20 ms takes 4, of which layout has 2. The fourth takes 15 and the seventh 9.

    queue is the frame's number, and CPU 0 doubles its frequency at 100 ms. A touch lasts from the
    start of each frame to the end of the next.
    """
    trace = Dat()
    trace.names[CONTROL] = "render"
    trace.at(START).switch(0, CONTROL, state=RUNNABLE)
    trace.at(START).event("cpu_frequency", state=600000, cpu_id=0)
    for frame in range(10):
        start, ms = START + 20 * frame * MS, {3: 15, 6: 9}.get(frame, 4)
        trace.at(start).marker("B|10|frame").marker(f"S|10|touch|{frame}")
        trace.at(start).marker(f"C|10|queue|{frame}")
        if frame == 5:
            trace.at(start).event("cpu_frequency", state=1200000, cpu_id=0)
        trace.at(start + MS).marker("B|10|<b>layout")
        trace.at(start + (ms - 1) * MS).marker("E|10")
        trace.at(start + ms * MS).marker("E|10").marker(f"F|10|touch|{frame - 1}")
        if lost and frame == 7:
            trace.lose(cpu=0, count=3)
    for number in range(8):
        trace.at(START + 200 * MS).marker(f"C|10|other {number}|1")
    return trace.write(path)


@pytest.mark.parametrize("scenario", ["sections", "graphs", "search"])
def test_sections_and_counters(address_of, browser, tmp_path, scenario):
    browser(scenario, address_of(frames(tmp_path / "t.dat")))


def test_no_graph_crosses_a_gap(address_of, browser, tmp_path):
    browser("graphsAtGap", address_of(frames(tmp_path / "t.dat", lost=True)))


def test_a_value_from_before_the_page_holds_on_it(tracerec, browser, tmp_path):
    browser("heldValue", page(tracerec, frames(tmp_path / "t.dat"), "--from", 5.065, "--to", 5.095))


def test_cycles_show_their_misses(tracerec, browser, view, tmp_path):
    loop = Loop()
    for cycle in range(1, 41):
        if (due := 1000 * MS + cycle * 10 * MS) >= loop.now:
            loop.sleep_until(due)
            loop.compute({20: 14, 30: 12}.get(cycle, 4) * MS)
    loop.at().switch(THREAD, 0)
    browser("cycles", page(tracerec, loop.write(tmp_path / "t.dat")))
    browser("cycles", view("t.dat").address)
    browser("givenDeadline", page(tracerec, tmp_path / "t.dat", "--deadline", "13ms"))


def test_large_trace_has_an_overview_and_its_worst_case(tracerec, browser, view, tmp_path):
    trace, period = Dat(), 36_000
    for number in range(-83_000, 20_000):
        woken = 4000 * MS + number * period + (5 * MS if number > 0 else 0)
        runs = woken + (1000 if number else 5 * MS)
        trace.at(woken if number > -83_000 else 1000 * MS).wakeup(7)
        trace.at(runs).switch(0, 7, state=RUNNABLE)
        if number % 10 == 0 and number < -40_000:
            trace.at(runs).marker(f"C|7|queue|{999 if number == -70_020 else 1}")
        if number % 100 == 0 and number < -40_000:
            trace.at(runs).marker("B|7|outer").marker("B|7|inner")
            length = {-50_000: 9000, -70_000: 8000}.get(number, 2000)
            trace.at(runs + length).marker("E").marker("E")
        trace.at(runs + period // 2).switch(7, 0)
    path = page(tracerec, trace.write(tmp_path / "t.dat"))
    browser("large", path)
    browser("largeGraph", path)
    browser("largeServed", view("t.dat").address)


@pytest.mark.parametrize("make", [
    lambda folder: unpack("lttng-discarded", folder), lambda folder: unpack("lttng-ust", folder),
    lambda folder: unpack("lttng-empty", folder),
    lambda folder: phoenix.lock_contention().write(folder / "t"),
    lambda folder: ROOT / "tests/data/perfetto/sched.pftrace",
    lambda folder: pftrace.write(folder / "t", [*pftrace.sdk(), *pftrace.android()]),
], ids=["lttng", "user-space", "empty", "phoenix", "perfetto", "track-events"])
@pytest.mark.slow
def test_every_tab_works_on_other_formats(tracerec, browser, tmp_path, make):
    browser("tour", page(tracerec, make(tmp_path)))


def test_page_of_the_big_sample_is_small(tracerec, browser, shared):
    path = page(tracerec, shared / "samples/big/sched-irq.dat")
    assert path.stat().st_size < 15_000_000
    browser("tour", path)


def test_damaged_trace_leaves_no_page(tracerec, tmp_path):
    path = unpack("lttng-discarded", tmp_path)
    os.truncate(path / "kernel/c_1", 30000)
    tracerec("report", path, "-o", "page.html", status=4)
    assert not (tmp_path / "page.html").exists()
    assert tracerec("report", path, "--format", "html", "--partial").stdout.startswith("<!DOCTYPE")


def test_own_threads_are_named_and_are_not_the_worst_case(tracerec, browser, tmp_path):
    (tmp_path / "rec").mkdir()
    planted(tmp_path / "rec/trace.dat")
    (tmp_path / "rec/manifest.json").write_text(json.dumps(
        {"own_threads": [{"id": CONTROL, "name": "control", "owner": "tracerec"}]}))
    browser("ownThreads", page(tracerec, tmp_path / "rec"))


def test_the_page_of_a_diagnosis_opens_on_its_findings(tracerec, browser, view):
    def preempt(frames):
        frames.at().switch(RENDER, OTHER, RUNNABLE, next_prio=9)
        frames.spend(30)
        frames.at().switch(OTHER, RENDER, prev_prio=9)

    dat = Frames().run({3: lambda frames: frames.spend(40), 15: preempt})
    tracerec("diagnose", dat.write(tracerec.cwd / "t.dat"), "--page", "page.html")
    browser("findings", tracerec.cwd / "page.html")
    browser("servedFindings", view("t.dat").address)


def test_what_only_a_server_can_do(browser, view, tmp_path):
    def sampled(name, reading):
        """A stack each millisecond. So many of the 100 end in vfs_read."""
        trace = Dat()
        trace.at(START).switch(0, HOG, state=RUNNABLE)
        for ms in range(100):
            trace.at(START + ms * MS).event("sys_enter", id=63).stack(
                "vfs_read" if ms < reading else "do_nanosleep", "schedule")
        trace.at(START + 100 * MS).switch(HOG, 0)
        return trace.write(tmp_path / name)

    address = view(sampled("new.dat", 60), "--baseline", sampled("old.dat", 20)).address
    browser("flames", address)
    browser("sql", address)


@pytest.mark.slow_except("server")
def test_processes_of_one_name_are_kept_apart(address_of, browser, tmp_path):
    trace, running = Dat(), 0
    trace.names.update({21: "worker", 22: "worker"})
    for turn, tid in enumerate([21, 22, 21]):
        start = START + turn * 20 * MS
        trace.at(start).waking(tid)
        trace.at(start + 2 * MS).wakeup(tid)
        trace.at(start + 5 * MS).switch(running, running := tid)
        trace.at(start + 6 * MS).event("sys_enter", id=63)
        trace.at(start + (7 + turn) * MS).event("sys_exit", id=63, ret=-11 if tid == 22 else 1)
    trace.at(START + 60 * MS).switch(running, 0)
    browser("processes", address_of(trace.write(tmp_path / "t.dat")))


@pytest.mark.slow_except("server")
def test_time_that_is_unknown_is_hatched(address_of, browser):
    browser("unknownEnd", address_of(ROOT / "tests/data/perfetto/ftrace-overrun.pftrace"))


@pytest.mark.slow_except("server")
def test_each_board_has_its_rows_and_tables(tracerec, address_of, browser):
    both = machines.write(tracerec.cwd / "both", *machines.scene())
    hog = next(row for row in tracerec.json("report", both)["processes"] if row["name"] == "hog")
    browser("boards", address_of(both), given=f"{hog['cpu_percent']:.1f}%")


def test_a_diagnosis_shows_the_culprit_on_its_board(tracerec, browser, view):
    both = machines.write(tracerec.cwd / "both", *machines.scene())
    tracerec("diagnose", both, "--page", "page.html")
    for address in tracerec.cwd / "page.html", view(both).address:
        browser("culpritElsewhere", address)
