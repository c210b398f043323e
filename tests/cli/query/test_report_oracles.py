"""The report against trace-cmd's profiler and Perfetto's trace processor, on real recordings."""

import collections

import pytest

from support.dat import Dat, RUNNABLE
from support.perfetto import query
from support.profile import counted, profiled, reported
from support.program import ROOT

DATA = ROOT / "tests" / "data"
STATES = {"Running": "running", "R": "runnable", "R+": "preempted", "S": "sleeping",
          "D": "blocked", "I": "idle", "T": "stopped", "t": "traced", "P": "parked"}


@pytest.fixture(autouse=True)
def trace_cmd(need):
    need("trace-cmd")


def check(tracerec, trace, file, kinds):
    report = tracerec.json("report", trace)
    assert report["event_counts"] == counted(file)
    assert report["loss"]["status"] != "lost"
    ours, theirs = reported(report), profiled(file)
    if report["wakeup_source"] == "waking":
        ours = {key: figures for key, figures in ours.items() if key[0] != "wakeup"}
    for row in report["latencies"]:
        if row["name"].endswith("sigreturn") and ("syscall", row["id"]) not in theirs:
            ours.pop(("syscall", row["id"]), None)
    assert ours == theirs
    assert {kind for kind, _ in ours} >= set(kinds.split())
    return report


@pytest.mark.parametrize("name, kinds", [
    ("sched-irq.dat", "wakeup irq softirq"), ("function-graph.dat", "function")])
def test_fixtures_equal_the_profiler(tracerec, name, kinds):
    check(tracerec, DATA / "dat" / name, DATA / "dat" / name, kinds)


@pytest.mark.parametrize("name, kinds", [
    ("samples/sched-irq-v6.dat", "wakeup irq softirq"),
    ("samples/sched-irq-v7-none.dat", "wakeup irq softirq"),
    ("samples/sched-irq-v7-zstd.dat", "wakeup irq softirq"),
    ("samples/function-graph.dat", "function"),
    ("samples/sched-stacks.dat", ""),
    ("public/dat/arm32-exynos-thermal.dat", ""),
    ("public/dat/arm64-sched-bprint.dat", ""),
    ("public/dat/x86_64-v7-stacks.dat", ""),
    pytest.param("samples/big/sched-irq.dat", "wakeup irq softirq", marks=pytest.mark.slow)])
def test_samples_equal_the_profiler(tracerec, shared, name, kinds):
    check(tracerec, shared / name, shared / name, kinds)


def test_counts_of_a_trace_with_loss_equal_trace_cmds(tracerec, shared):
    path = shared / "samples/overrun.dat"
    report = tracerec.json("report", path)
    assert report["event_counts"] == counted(path)
    assert (report["loss"]["events"], report["incomplete"]) == (26516, True)


def test_fresh_scheduling_equals_the_profiler(tracerec, any_board):
    tracerec("record", "--board", any_board.name, "--events", "sched,irq,raw_syscalls", "-o", "rec",
             "--", "sh", "-c", "for i in 1 2 3 4 5; do ls /nowhere | cat; sleep 0.02; done 2>&1")
    report = check(tracerec, "rec", tracerec.cwd / "rec/trace.dat", "wakeup irq softirq syscall")
    errors = [error["name"] for row in report["latencies"] for error in row.get("errnos", [])]
    assert "ENOENT" in errors
    assert "execve" in [row["name"] for row in report["latencies"]]

    record = tracerec("report", "rec", "--format", "markdown").stdout
    assert any_board.name in record
    assert (tracerec.cwd / "rec/SHA256SUMS").read_text().split("  trace.dat")[0][-64:] in record


def test_fresh_function_graph_equals_the_profiler(tracerec, any_board):
    tracerec("record", "--board", any_board.name, "--graph-roots", "vfs_read", "--graph-depth", "3",
             "-o", "rec", "--", "cat", "/proc/version")
    check(tracerec, "rec", tracerec.cwd / "rec/trace.dat", "function")


def test_an_entry_without_its_exit_is_not_closed_later(tracerec, tmp_path):
    """A deliberate difference: the profiler pairs the second exit with the first entry."""
    trace = Dat()
    for ts, event in (1000, "entry"), (5000, "entry"), (5100, "exit"), (9000, "exit"):
        trace.at(ts, tid=7).event(f"irq_handler_{event}", irq=5)
    path = trace.write(tmp_path / "trace.dat")
    assert profiled(path) == {("irq", 5): (2, 8100, 100, 8000)}
    assert reported(tracerec.json("report", path)) == {("irq", 5): (1, 100, 100, 100)}


def test_idle_tasks_do_not_share_their_calls(tracerec, tmp_path):
    """A deliberate difference: to the profiler, the idle tasks of all CPUs are one task."""
    trace = Dat(cpus=2)
    trace.at(1000, cpu=0).enter("tick")
    trace.at(1050, cpu=1).enter("tick")
    trace.at(1100, cpu=0).leave("tick")
    trace.at(1300, cpu=1).leave("tick")
    path = trace.write(tmp_path / "trace.dat")
    assert profiled(path) == {("function", "tick"): (2, 350, 50, 300)}
    assert reported(tracerec.json("report", path)) == {("function", "tick"): (2, 350, 100, 250)}


def test_a_thread_that_ran_needs_a_new_sleep_to_be_woken(tracerec, tmp_path):
    """A deliberate difference: the profiler times this wakeup of a running thread."""
    trace = Dat()
    trace.at(1000).switch(7, 8)
    trace.at(2000).switch(8, 7, state=RUNNABLE)
    trace.at(3000).wakeup(7)
    trace.at(4000).switch(7, 8, state=RUNNABLE)
    trace.at(9000).switch(8, 7, state=RUNNABLE)
    path = trace.write(tmp_path / "trace.dat")
    assert profiled(path) == {("wakeup", 7): (1, 6000, 6000, 6000)}
    assert reported(tracerec.json("report", path)) == {}


def test_a_return_from_a_signal_handler_is_timed(tracerec, tmp_path):
    """A deliberate difference: its exit has the number -1, so the profiler leaves it out."""
    trace = Dat()
    trace.at(1000, tid=7).event("sys_enter", id=139)
    trace.at(1400, tid=7).event("sys_exit", id=-1)
    path = trace.write(tmp_path / "trace.dat")
    assert profiled(path) == {}
    assert reported(tracerec.json("report", path)) == {("syscall", 139): (1, 400, 400, 400)}


def test_other_cpus_wakeups_during_a_gap_are_not_timed(tracerec, tmp_path):
    """A deliberate difference: the thread may have run on the other CPU in between."""
    trace = Dat(cpus=2)
    trace.at(500, cpu=0).switch(0, 9)
    trace.lose(cpu=0, count=10)
    trace.at(1000, cpu=1).switch(7, 0)
    trace.at(2000, cpu=1).wakeup(7)
    trace.at(8000, cpu=1).switch(0, 7)
    trace.at(9000, cpu=0).switch(9, 0)
    path = trace.write(tmp_path / "trace.dat")
    assert profiled(path) == {("wakeup", 7): (1, 6000, 6000, 6000)}
    assert reported(tracerec.json("report", path)) == {}


def both_states(tracerec, path):
    """Nanoseconds by (tid, state), ours and Perfetto's.

    Perfetto drops what precedes each CPU's second switch, so the start is left out.
    """
    cpus = tracerec.json("report", path)["cpus"]
    start = max(cpu["first_ns"] for cpu in cpus) + 50_000_000
    end = min(cpu["last_ns"] for cpu in cpus)
    length = f"sum(max(0, iif(dur = -1, {end}, min(ts + dur, {end})) - max(ts, {start})))"
    last = "id in (select max(id) from thread_state group by utid)"
    states, slices = query(
        path,
        f"select tid, state, {length} from (select * from thread_state where dur != -1 or {last}) "
        "join thread using (utid) where tid != 0 and state not in ('X', 'Z') group by 1, 2",
        f"select tid, {length} from sched join thread using (utid) where tid != 0 group by 1")
    report = tracerec.json("report", path, "--from", f"{start}ns", "--to", f"{end}ns")
    ours, cpu = collections.Counter(), collections.Counter()
    for thread in report["threads"]:
        cpu[thread["tid"]] += thread["cpu_ns"]
        ours.update({(thread["tid"], state): ns for state, ns in thread["states_ns"].items()})
    assert len(ours) > 20
    assert dict(+cpu) == {tid: ns for tid, ns in slices if ns}
    return dict(ours), {(tid, STATES[state]): ns for tid, state, ns in states if ns}


def test_states_equal_perfettos(tracerec):
    ours, theirs = both_states(tracerec, DATA / "perfetto/sched.pftrace")
    assert ours == theirs


def test_states_of_a_phone_differ_only_where_a_waking_overtakes_the_sleep(tracerec, shared):
    def merged(totals):
        sums = collections.Counter()
        for (tid, state), ns in totals.items():
            sums[tid, state in ("running", "preempted") and state] += ns
        return sums

    def runnable(totals):
        return sum(ns for (_, state), ns in totals.items() if state == "runnable")

    ours, theirs = both_states(tracerec, shared / "public/perfetto/android-cpu-sampling.pftrace")
    assert merged(ours) == merged(theirs)
    assert runnable(ours) == pytest.approx(runnable(theirs), 0.005)


def test_polled_statistics_do_not_lengthen_the_last_slices(tracerec):
    report = tracerec.json("report", DATA / "perfetto/sched.pftrace")
    polling_ns = report["info"]["end_ns"] - max(cpu["last_ns"] for cpu in report["cpus"])
    assert min(cpu["unknown_ns"] for cpu in report["cpus"]) >= polling_ns > 300_000_000
