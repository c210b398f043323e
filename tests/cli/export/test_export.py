"""tracerec export, judged by Perfetto's own trace processor."""

import collections
import json
import shutil
import subprocess

import pytest

from support import ctf, phoenix
from support.dat import DEAD, PREEMPTED, Dat
from support.perfetto import ERRORS, query
from support.program import ROOT

PERFETTO = ROOT / "tests" / "data" / "perfetto"
CPU_TIME = """select tid, sum(iif(dur < 0, trace_end() - ts, dur)) from sched
              join thread using (utid) where tid != 0 group by tid"""
RAW_COUNTS = "select name, count(*) from raw group by name"
HANDLERS = """select iif(name glob 'IRQ (*', 'irq', 'softirq'), count(*), sum(dur) from slice
              where category = 'irq' group by 1"""
THREAD_SLICES = """select tid, s.name, ts, dur, depth from slice s
                   join thread_track t on t.id = track_id join thread using (utid)
                   order by ts, depth, s.name"""
GAPS = """select t.name, s.name, ts, dur from slice s join track t on t.id = track_id
          where category = 'loss' order by ts, t.name"""
LOSS_STATS = """select name, idx, value from stats where value > 0 and name in (
                'ftrace_cpu_overrun_delta', 'ftrace_cpu_has_data_loss', 'perf_cpu_lost_records',
                'traced_buf_trace_writer_packet_loss') order by name, idx"""
FLOWS = """select a.name, a.ts, b.ts from flow join slice a on a.id = slice_out
           join slice b on b.id = slice_in order by a.name, a.ts"""
# What the export turns into slices, samples and counters; all else is in the list of raw events.
AS_SLICES = ("sys", "compat_sys", "exit_syscall", "funcgraph_", "kernel_stack", "user_stack",
             "process_stats", "perf_sample")


def ask(tracerec, trace, *statements, options=()):
    """Exports the trace and returns the answers; Perfetto must find no error in it."""
    tracerec("export", trace, "-o", "out.pftrace", *options)
    errors, *answers = query(tracerec.cwd / "out.pftrace", ERRORS, *statements)
    assert errors == []
    return answers


def report_of(tracerec, trace):
    return json.loads(tracerec("report", trace, "--format", "json").stdout)


def assert_agrees_with_report(tracerec, trace):
    report = report_of(tracerec, trace)
    result = tracerec.json("export", trace, "-o", "out.pftrace")
    # Perfetto leaves each CPU's last slice open. The report ends it with the last event of any CPU.
    end = max((cpu["last_ns"] or 0 for cpu in report["cpus"]), default=0)
    errors, times, raw, handlers, gaps, stats, [(samples,)] = query(
        tracerec.cwd / "out.pftrace", ERRORS, CPU_TIME.replace("trace_end()", str(end)), RAW_COUNTS,
        HANDLERS, GAPS, LOSS_STATS, "select count(*) from perf_sample")
    assert errors == []
    assert result["events"] == report["info"]["events"]

    expected = collections.Counter()
    for thread in report["threads"]:
        expected[thread["tid"]] += thread["cpu_ns"] or 0
    assert +collections.Counter(dict(times)) == +expected

    for kind in "irq", "softirq":
        rows = [row for row in report["latencies"] if row["kind"] == kind]
        totals = sum(row["count"] for row in rows), sum(row["total_ns"] for row in rows)
        assert totals == next((row[1:] for row in handlers if row[0] == kind), (0, 0))

    counts, raw = report["event_counts"], dict(raw)
    assert raw.get("sched_switch", 0) == counts.get("sched_switch", 0) + result["added_switches"]
    assert result["added_switches"] <= len(gaps)
    for name, count in counts.items():
        if not name.startswith(AS_SLICES) and ":" not in name and "irq" not in name:
            assert raw.get(name, 0) >= count or samples >= count, name

    assert bool(gaps) == bool(stats) == (report["loss"]["status"] == "lost")
    counted = sum(value for name, _, value in stats if name != "ftrace_cpu_has_data_loss")
    assert counted >= (report["loss"]["events"] or 0)


@pytest.mark.parametrize("name", ["lttng-kernel", "lttng-discarded"])
def test_lttng_export_agrees_with_the_report(tracerec, tmp_path, name):
    assert_agrees_with_report(tracerec, ctf.unpack(name, tmp_path))


@pytest.mark.parametrize("name", ["ftrace-overrun", "ring-overwrite"])
def test_export_of_a_perfetto_trace_agrees_with_the_report(tracerec, name):
    assert_agrees_with_report(tracerec, PERFETTO / f"{name}.pftrace")


@pytest.mark.parametrize("name", [
    "samples/overrun.dat", "public/dat/x86_64-v7-stacks.dat",
    *(pytest.param(name, marks=pytest.mark.slow) for name in """
        samples/sched-irq-v6.dat samples/sched-irq-v7-none.dat samples/sched-irq-v7-zstd.dat
        samples/function-graph.dat samples/sched-stacks.dat samples/lttng-snapshot
        samples/lttng-ust samples/lttng-empty samples/sched.pftrace samples/unknown.pftrace
        samples/noprobes.pftrace samples/perf.data samples/perf-pipe.data samples/perf-lost.data
        public/dat/arm32-exynos-thermal.dat public/dat/arm64-sched-bprint.dat
        public/ctf/le32-kernel-ltsi public/ctf/kernel-ust-discarded public/ctf/kernel-wget
        samples/big/sched-irq.dat public/perfetto/android-cpu-sampling.pftrace""".split())])
def test_export_of_a_shared_trace_agrees_with_the_report(tracerec, shared, name):
    assert_agrees_with_report(tracerec, shared / name)


@pytest.mark.slow
def test_export_of_the_big_lttng_trace_agrees_with_the_report(tracerec, shared, tmp_path):
    (tmp_path / "big").mkdir()
    subprocess.run(["tar", "-C", tmp_path / "big", "-xf", shared / "samples/big/ctf.tar.zst"],
                   check=True)
    assert_agrees_with_report(tracerec, tmp_path / "big")


def test_threads_get_states_wakers_processes_and_priorities(tracerec, tmp_path):
    trace = Dat(cpus=2)
    trace.at(500, cpu=0, tid=8).event("task_newtask", pid=7, comm="task7", clone_flags=0)
    trace.at(1000, cpu=0).switch(0, 7)
    trace.at(1100, cpu=1).switch(0, 8)
    trace.at(2000, cpu=1).switch(8, 0)
    trace.at(3000, cpu=0).wakeup(8, target_cpu=1)  # with no sched_waking before it
    trace.at(3500, cpu=1).switch(0, 8)
    trace.at(4000, cpu=0).event("task_newtask", pid=9, comm="task9", clone_flags=0x10000)
    trace.at(4100, cpu=0).event("sched_pi_setprio", comm="task7", pid=7, oldprio=120, newprio=9)
    trace.at(5000, cpu=0).switch(7, 9, state=PREEMPTED, prev_prio=9)
    trace.at(6000, cpu=0).switch(9, 7, state=DEAD)
    trace.at(6100, cpu=0).task("sched_process_free", 9)
    trace.names[9] = "second"
    trace.at(7000, cpu=1).event("task_newtask", pid=9, comm="second", clone_flags=0)
    trace.at(8000, cpu=1).switch(8, 9)
    trace.at(9000, cpu=1).switch(9, 0)

    states, threads, priorities = ask(
        tracerec, trace.write(tmp_path / "t.dat"),
        """select ts, state, (select tid from thread where utid = waker_utid) from thread_state
           join thread using (utid) where tid = 8 order by ts""",
        """select tid, t.name, pid from thread t join process using (upid) where tid > 0
           order by tid, utid""",
        """select tid, ts, value from counter join thread_counter_track t on t.id = track_id
           join thread using (utid) where t.name = 'priority'""")
    assert states == [(1100, "Running", None), (2000, "S", None), (3000, "R", 7),
                      (3500, "Running", None), (8000, "S", None)]
    assert threads == [(7, "task7", 7), (8, "task8", 8), (9, "task9", 7), (9, "second", 9)]
    assert priorities == [(7, 1000, 120), (7, 4100, 9), (7, 6000, 120)]


def test_calls_markers_power_and_other_events(tracerec, tmp_path):
    trace = Dat()
    trace.define("odd/thing", "int number; char text[8]")
    trace.at(1000).switch(0, 7)
    trace.at(1100).event("sys_enter", id=64)
    trace.at(1200).enter("outer")
    trace.at(1200).enter("inner", 1)
    trace.at(1250).marker("B|7|frame")
    trace.at(1300).leave("inner", 1)
    trace.at(1400).event("sys_exit", id=64, ret=5)  # these three kinds of slice cross
    trace.at(1500).leave("outer")
    trace.at(1600).marker("C|7|queue|3")
    trace.at(1650).marker("plain words")
    trace.at(1700).marker("E|7")
    trace.at(1710).marker("S|7|load|1")
    trace.at(1790).marker("F|7|load|1")
    trace.at(1800).event("cpu_frequency", state=800000, cpu_id=0)
    trace.at(1900).event("thing", number=-4, text=b"a\xffb")
    trace.at(1950).stack("inner", "outer")
    trace.at(2000).event("cpu_idle", state=1, cpu_id=0)

    slices, asynchronous, counters, fields, frames, ret = ask(
        tracerec, trace.write(tmp_path / "t.dat"), THREAD_SLICES,
        "select ts, dur from slice where name = 'load'",
        """select name, ts, value from counter join counter_track t on t.id = track_id
           where name != 'stacks' order by ts""",
        "select key, display_value from raw join args using (arg_set_id) where name = 'thing'",
        """select depth, name from stack_profile_callsite join stack_profile_frame f
           on f.id = frame_id order by depth""",
        "select extract_arg(arg_set_id, 'debug.ret') from slice where category = 'syscall'",
        options=["--compress"])
    assert [row[1:] for row in slices[1:]] == [
        ("outer", 1200, 300, 0), ("inner", 1200, 100, 1), ("frame", 1250, 450, 0),
        ("plain words", 1650, 0, 1)]
    assert slices[0][2:] == (1100, 300, 0) and ret == [(5,)]
    assert asynchronous == [(1710, 80)]
    assert counters == [("queue", 1600, 3), ("cpufreq", 1800, 800000), ("cpuidle", 2000, 1)]
    assert fields == [("number", -4), ("text", "a\\xffb")]
    assert frames == [(0, "outer"), (1, "inner")]


def test_nothing_is_paired_across_a_gap(tracerec, tmp_path):
    trace = Dat()
    trace.at(1000).switch(0, 7)
    trace.at(1100).marker("B|7|frame")
    trace.at(2000).event("irq_handler_entry", irq=5, name="eth0")
    trace.lose(count=12)
    trace.at(9000, tid=8).event("irq_handler_exit", irq=5, ret=1)
    trace.at(9100).switch(8, 7)
    trace.at(9200).marker("E|7")
    trace.at(9500).switch(7, 0)
    trace.at(9600).switch(0, 8)
    trace.at(9900).switch(9, 0)  # the CPU changed hands unseen, as under a PID filter

    times, handlers, slices, gaps, stats, raw = ask(
        tracerec, trace.write(tmp_path / "t.dat"), CPU_TIME, HANDLERS, THREAD_SLICES, GAPS,
        LOSS_STATS, RAW_COUNTS)
    assert times == [(7, 1400), (8, 0)]
    assert handlers == [] and dict(raw)["irq_handler_entry"] == dict(raw)["irq_handler_exit"] == 1
    assert slices[0] == (7, "frame", 1100, 900, 0)
    assert gaps == [("CPU 0", "12 events lost (overrun)", 2000, 7000)]
    assert stats == [("ftrace_cpu_has_data_loss", 0, 1), ("ftrace_cpu_overrun_delta", 0, 12)]
    assert report_of(tracerec, "out.pftrace")["loss"]["events"] == 12


def test_lost_user_events_leave_the_kernels_slices_whole(tracerec, tmp_path):
    ctf.LttngTrace().packet(0, [
        ctf.switch(1000, (0, "swapper"), (7, "app"), 0),
        (2000, "irq_handler_entry", {"irq": 5, "name": "eth0"}),
        (3000, "irq_handler_exit", {"irq": 5, "ret": 1}),
        ctf.switch(4000, (7, "app"), (0, "swapper"))]).write(tmp_path / "t/kernel")
    user = ctf.LttngTrace(tracer_name="lttng-ust", domain="ust")
    user.packet(0, [(2500, "demo:tick", {"n": 1})])
    user.packet(0, [(3500, "demo:tick", {"n": 5})], discarded=3).write(tmp_path / "t/ust")
    handlers, gaps, stats = ask(tracerec, "t", HANDLERS, GAPS, LOSS_STATS)
    assert handlers == [("irq", 1, 1000)]
    assert gaps == [("CPU 0", "3 events lost (user_discarded)", 2500, 1000)]
    assert stats == [("traced_buf_trace_writer_packet_loss", 0, 3)]


def test_phoenix_has_kernel_tracks_locks_and_flows(tracerec, tmp_path):
    trace = phoenix.lock_contention().write(tmp_path / "ctf")
    times, threads, slices, kernel, flows, priorities = ask(
        tracerec, trace, CPU_TIME,
        """select tid, p.name from thread join process p using (upid) where tid between 1 and 99
           order by tid""",
        THREAD_SLICES,
        """select t.name, s.name, ts, dur from slice s join track t on t.id = track_id
           where category in ('irq', 'scheduler')""",
        FLOWS, "select ts, value from counter order by ts")
    assert dict(times) == {t["tid"]: t["cpu_ns"] for t in report_of(tracerec, trace)["threads"]}
    assert threads == [(7, "logger(pid=2)"), (8, "control(pid=7)"), (9, "logger(pid=2)")]
    assert {(7, "hold uart", 200_000, 800_000, 0), (8, "wait for uart", 400_000, 650_000, 0),
            (8, "hold uart", 1_050_000, 50_000, 0),
            (8, "syscall_17", 350_000, 800_000, 0)} <= set(slices)
    assert ("CPU 1 interrupts", "IRQ (33)", 280_000, 15_000) in kernel
    assert {row[0] for row in kernel} == {"CPU 0 scheduler", "CPU 1 scheduler", "CPU 1 interrupts"}
    assert flows == [("hold uart", 200_000, 1_050_000), ("running on CPU 0", 100_000, 1_200_000),
                     ("running on CPU 1", 300_000, 1_040_000)]
    assert priorities[:2] == [(0, 4), (401_000, 1)]


def test_user_events_are_instants_on_their_threads(tracerec, tmp_path):
    [[(count, threads, sizes)]] = ask(
        tracerec, ctf.unpack("lttng-ust", tmp_path),
        """select count(*), count(distinct utid), count(extract_arg(arg_set_id, 'debug.size'))
           from slice s join thread_track t on t.id = track_id
           where s.name glob 'lttng_ust_libc:*'""")
    assert (count, threads) == (256, 1) and sizes > 0


@pytest.mark.parametrize("source", ["lttng-kernel", "lttng-discarded", "polled", "untimed loss"])
def test_systrace_is_read_back_with_the_same_times_and_loss(tracerec, tmp_path, source):
    if source == "untimed loss":
        made = Dat()
        made.at(1000).switch(0, 7)
        made.at(2000).switch(7, 0)
        made.ring(0).stats["commit overrun"] = 9
        trace = made.write(tmp_path / "t.dat")
    else:
        trace = PERFETTO / "sched.pftrace" if source == "polled" else ctf.unpack(source, tmp_path)
    tracerec("export", trace, "-o", "t.systrace")
    reports = report_of(tracerec, trace), report_of(tracerec, "t.systrace")
    before, after = (({row["tid"]: row["cpu_ns"] for row in report["threads"] if row["cpu_ns"]},
                      report["loss"]["events"] or 0) for report in reports)
    assert after == before and "lacks what" not in " ".join(reports[1]["notes"])


def test_systrace_of_another_tracer_is_read_as_ftrace_text(tracerec, tmp_path):
    trace = ctf.unpack("lttng-discarded", tmp_path)
    report = report_of(tracerec, trace)
    result = tracerec.json("export", trace, "-o", "OUT.Systrace")
    text = (tmp_path / "OUT.Systrace").read_text()
    assert result["format"] == "systrace" and result["bytes"] == len(text)
    assert text.count(" lost_events: ") == len(report["loss"]["details"])

    errors, times = query(tmp_path / "OUT.Systrace", ERRORS, CPU_TIME)
    assert errors == []
    # Perfetto reads the text's seconds as floating point.
    assert {tid: ns for tid, ns in times if ns} == pytest.approx(
        {t["tid"]: t["cpu_ns"] for t in report["threads"] if t["cpu_ns"]}, abs=20_000)


def test_a_name_cannot_forge_a_line_of_systrace(tracerec, tmp_path):
    trace = Dat()
    trace.names[7] = "a\nb-1 [000] 1: x"
    trace.at(1000).switch(0, 7)
    trace.at(2000).marker("one\ntwo\n")
    out = tracerec("export", trace.write(tmp_path / "t.dat"), "--format", "systrace", "-o", "-")
    assert len(out.stdout.splitlines()) == 4
    assert out.stdout.endswith("0.000002000: tracing_mark_write: one\\x0atwo\n")


def test_a_failed_export_leaves_the_old_file_and_the_trace(tracerec, tmp_path):
    whole = shutil.copy(PERFETTO / "sched.pftrace", tmp_path)
    (tmp_path / "cut").write_bytes((PERFETTO / "sched.pftrace").read_bytes()[:40000])
    (tmp_path / "old").write_text("old")
    (tmp_path / "link").symlink_to(whole)

    assert "cut off" in tracerec("export", "cut", "-o", "old", status=4).stderr
    assert (tmp_path / "old").read_text() == "old"
    assert "the trace itself" in tracerec("export", whole, "-o", "link", status=2).stderr
    assert "No space left" in tracerec("export", whole, "-o", "/dev/full", status=1).stderr
    assert "--json" in tracerec("export", whole, "-o", "-", "--json", status=2).stdout
    assert "cut off" in tracerec.json("export", "cut", "-o", "old", "--partial")["partial"]


def test_a_partial_export_says_so_itself(tracerec, tmp_path):
    (tmp_path / "cut").write_bytes((PERFETTO / "sched.pftrace").read_bytes()[:40000])
    [gap], stats = ask(tracerec, "cut", GAPS, LOSS_STATS, options=["--partial"])
    assert "only a part" in gap[1] and gap[3] > 0 and stats
    text = tracerec("export", "cut", "--partial", "--format", "systrace", "-o", "-").stdout
    assert text.splitlines()[-1].startswith("# only a part")


def test_systrace_keeps_the_fields_of_phoenix_task_events(tracerec, tmp_path):
    trace = phoenix.lock_contention().write(tmp_path / "ctf")
    tracerec("export", trace, "--format", "systrace", "-o", "t.txt")
    assert "thread_end: pid=7 tid=8" in (tracerec.cwd / "t.txt").read_text()
