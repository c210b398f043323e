"""timerlat and osnoise: on the real-time board against rtla, and from traces with exact times."""

import re
import subprocess
from collections import Counter

import pytest

from support.boards import wait_until
from support.dat import IN_IRQ, Dat
from support.recording import count_events, recording

# What an earlier user might leave. With PANIC_ON_STOP, a limit would bring the board down.
ODD_SETTINGS = """cd /sys/kernel/tracing/osnoise; echo 1 >cpus; echo 40000 >runtime_us
    echo 50000 >period_us; echo 7000 >timerlat_period_us; echo 9 >stop_tracing_us
    echo 11 >stop_tracing_total_us; echo 13 >print_stack; echo 15 >../tracing_thresh
    echo PANIC_ON_STOP >options; echo NO_OSNOISE_WORKLOAD >options"""
# It is more urgent than timerlat's thread.
HOG = """#include <sched.h>
#include <time.h>
#include <unistd.h>
int main(void) {
    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 99 });
    for (int i = 0; i < 30; i++) {
        usleep(100000);
        for (clock_t end = clock() + 400000; clock() < end;) {}
    }
}"""
# rtla analyses only its own instance. So it runs with no measuring threads, and our pages are
# mounted over that instance's before it is told that tracing has stopped.
RTLA = """cd /sys/kernel/tracing/instances
    rtla timerlat top -U -q -T {limit} >/tmp/rtla.txt 2>&1 & rtla=$!
    until [ "$(cat timerlat_aa/tracing_on timerlat_top/tracing_on)" = "1
1" ] && grep -q timerlat timerlat_aa/current_tracer; do kill -0 $rtla || exit; done
    kill -STOP $rtla
    for cpu in 0 1; do mount --bind /tmp/cpu$cpu timerlat_aa/per_cpu/cpu$cpu/trace_pipe_raw; done
    echo 0 >timerlat_top/tracing_on
    kill -CONT $rtla; wait $rtla; cat /tmp/rtla.txt; rm /tmp/rtla.txt /tmp/cpu?"""
# Our parts, by the start of their names, and rtla's lines.
LINES = {"previous IRQ": "Previous IRQ interference", "IRQ handler delay": "IRQ handler delay",
         "timer IRQ": "Timerlat IRQ duration", "blocking thread": "Blocking thread",
         "NMI interference": "NMI interference", "IRQ interference": "IRQ interference",
         "softirq interference": "Softirq interference",
         "thread interference": "Thread interference"}


def rows(tracerec, trace, kind):
    return {row["name"]: row for row in tracerec.json("report", trace)["latencies"]
            if row["kind"] == kind}


def ask_rtla(board, manifest):
    """The lines of rtla's analysis of the recording's own pages, for the sample's CPU."""
    path = manifest["folder"] + "/trace.dat"
    table = subprocess.run(["trace-cmd", "dump", "--flyrecord", "-i", path], text=True,
                           capture_output=True, check=True).stdout
    data = open(path, "rb").read()
    for offset, size, cpu in re.findall(r"(\d+)\s+(\d+)\s+\[offset, size of cpu (\d)\]", table):
        board.put(data[int(offset):int(offset) + int(size)], f"/tmp/cpu{cpu}")
    said = board.sh(RTLA.format(limit=manifest["until"]["limit_ns"] // 1000), timeout=120)
    return said.split(f"## CPU {manifest['until']['sample']['cpu']} hit stop")[1].split("## CPU")[0]


def test_the_sample_that_stops_the_trace_is_split_as_rtla_splits_it(tracerec, rt, repetition):
    manifest = tracerec.json("record", *rt.args, "--tracer", "timerlat", "--until",
                             "latency > 300ms", "--", rt.compile(HOG, "hog"))
    assert manifest["loss"]["status"] == "none"
    sample = manifest["until"]["sample"]
    said = ask_rtla(rt, manifest)

    ours = Counter({"Thread latency": sample["to_ns"] - sample["from_ns"],
                    "IRQ latency": sample["irq_latency_ns"]})
    for part in sample["parts"]:
        [line] = [line for start, line in LINES.items() if part["name"].startswith(start)]
        ours[line] += part["ns"]
    # rtla keeps one previous interrupt, and a later one takes its place.
    if any(event["ts_ns"] > sample["to_ns"] for event in tracerec.json(
            "events", manifest["folder"], "-e", "irq_noise", "--cpu", sample["cpu"], "--from",
            f"{sample['to_ns'] / 1e9 - 1e-6:.9f}")["events"]):
        del ours["Previous IRQ interference"]
    theirs = dict(re.findall(r"^  (\w[\w ]+?):?  .*?([\d.]+) us", said, re.M))
    assert {line: f"{ns / 1000:.2f}" for line, ns in ours.items() if ns} == {
        line: us for line, us in theirs.items() if float(us)}, said
    assert ("(exit from idle)" in said) == any("idle)" in p["name"] for p in sample["parts"])


def test_every_sample_is_split_and_odd_settings_come_back(tracerec, rt):
    rt.sh(ODD_SETTINGS)
    before = rt.state()
    manifest = tracerec.json("record", *rt.args, "--tracer", "timerlat", "--period", "5ms",
                             "-d", "1s")
    whole, parts = (rows(tracerec, manifest["folder"], k) for k in ("timerlat", "timerlat_part"))
    irqs = rows(tracerec, manifest["folder"], "timerlat_irq")
    samples = sum(row["count"] for row in whole.values())
    records = samples + sum(row["count"] for row in irqs.values())
    assert records == count_events(manifest)["timerlat"]
    # Each CPU's first sample may have begun before the trace.
    assert set(whole) == {"CPU 0", "CPU 1"} and 0 <= samples - parts["timer IRQ"]["count"] <= 2

    manifest = tracerec.json("record", *rt.args, "--tracer", "osnoise", "--until", "noise > 200us",
                             "--cpus", "0")
    sample = manifest["until"]["sample"]
    assert sample["cpu"] == 0 and sample["to_ns"] - sample["from_ns"] >= 200_000
    assert rt.state() == before


def test_a_killed_host_leaves_no_tracer_or_setting_and_others_are_kept_out(tracerec, rt):
    rt.sh(ODD_SETTINGS)
    before = rt.state()
    with recording(tracerec, *rt.args, "--tracer", "timerlat", "--period", "50ms",
                   "-d", "0") as process:
        assert rt.sh("cat /sys/kernel/tracing/osnoise/timerlat_period_us") == "50000"
        assert "in use" in tracerec("record", *rt.args, "--tracer", "osnoise", status=3).stderr
        process.kill()
    wait_until(lambda: [line for line in rt.state() if "tracerec-job-" not in line] == before,
               "the board to restore itself")
    [manifest] = tracerec.json("recover", *rt.args)["recordings"]
    assert manifest["status"] == "recovered"
    assert "CPU 1" in rows(tracerec, manifest["folder"], "timerlat")
    rt.wait_for_state(before)


def test_somebody_else_s_timerlat_is_left_alone(tracerec, rt):
    folder = "/sys/kernel/tracing/instances/theirs"
    rt.sh(f"mkdir {folder}; echo timerlat >{folder}/current_tracer")
    try:
        assert folder in tracerec("record", *rt.args, "--tracer", "osnoise", status=3).stderr
    finally:
        rt.sh(f"rmdir {folder}")


def test_a_kernel_without_the_tracer_is_refused(tracerec, arm64):
    said = tracerec("record", *arm64.args, "--tracer", "timerlat", status=2).stderr
    assert "CONFIG_TIMERLAT_TRACER" in said


@pytest.mark.parametrize("args, complaint", [
    (["--until", "latency > 1ms"], "needs --tracer timerlat"),
    (["--tracer", "timerlat", "--until", "noise > 1ms"], "needs --tracer osnoise"),
    (["--tracer", "timerlat", "--until", "latency > 5"], "needs a unit"),
    (["--tracer", "timerlat", "--period", "10us"], "period"),
    (["--tracer", "timerlat", "--pid", "1"], "whole CPUs"),
    (["--tracer", "osnoise", "--functions", "vfs_read"], "one tracer"),
    (["--tracer", "osnoise", "--tool", "trace-cmd"], "trace-cmd has no --tracer osnoise"),
    (["-e", "sched", "--period", "1ms"], "--period needs"),
])
def test_mistakes_are_refused_without_a_board(tracerec, args, complaint):
    assert complaint in tracerec("record", "-b", "nowhere.invalid", *args, status=2).stderr


def noisy_trace(clock="local"):
    trace = Dat(clock=clock)
    times = "u64 start; u64 duration"
    trace.define("ftrace/timerlat", "unsigned int seqnum; int context; u64 timer_latency")
    trace.define("ftrace/osnoise", "u64 noise; u64 runtime")
    trace.define("osnoise/nmi_noise", times)
    trace.define("osnoise/irq_noise", f"{times}; __data_loc char[] desc; int vector")
    trace.define("osnoise/softirq_noise", f"{times}; int vector")
    trace.define("osnoise/thread_noise", f"char comm[16]; {times}; int pid")
    trace.define("osnoise/sample_threshold", f"{times}; u64 interference")
    return trace


def noise(trace, source, start, duration, tid=7, **fields):
    trace.at(start + duration + 10, tid=tid).event(f"{source}_noise", start=start,
                                                   duration=duration, **fields)


def timer_record(trace, serial, due, at, tid, context=0):
    trace.at(at, tid=tid, flags=0 if context else IN_IRQ).event(
        "timerlat", seqnum=serial, context=context, timer_latency=at - due)


def totals(tracerec, trace, kind):
    path = trace.write(tracerec.cwd / "trace.dat")
    return {name: row["total_ns"] for name, row in rows(tracerec, path, kind).items()}


@pytest.mark.parametrize("clock, skew", [("local", 0), ("mono", 10)])
def test_each_part_of_a_timer_latency(tracerec, clock, skew):
    trace = noisy_trace(clock)
    noise(trace, "irq", 990_000, 15_000, desc="eth0")
    timer_record(trace, 1, 1_000_000, 1_008_000, 7)
    noise(trace, "irq", 1_006_000, 5000, desc="arch_timer")
    noise(trace, "nmi", 1_012_000, 300)
    noise(trace, "irq", 1_013_000, 700, desc="mmc0")
    noise(trace, "softirq", 1_014_000, 900, vector=3)
    noise(trace, "thread", 1_011_000, 9000, comm="app", pid=7)
    noise(trace, "thread", 1_021_000, 4000, 9, comm="migration/0", pid=9)
    timer_record(trace, 1, 1_000_000, 1_030_000, 50, context=1)
    noise(trace, "irq", 1_500_000, 1000, 0, desc="eth0")
    timer_record(trace, 2, 2_000_000, 2_041_000, 0)
    noise(trace, "irq", 2_040_000, 2000, 0, desc="arch_timer")
    timer_record(trace, 2, 2_000_000, 2_050_000, 50, context=1)
    assert totals(tracerec, trace, "timerlat") == {"CPU 0": 80_000}
    assert totals(tracerec, trace, "timerlat_irq") == {"CPU 0": 49_000}
    assert totals(tracerec, trace, "timerlat_part") == {
        "previous IRQ (at most): eth0": 15_000, "IRQ handler delay": 6000 + skew,
        "IRQ handler delay (exit from idle)": 40_000 + skew, "timer IRQ": 7000,
        "NMI interference": 300, "IRQ interference: mmc0": 700, "softirq interference: NET_RX": 900,
        "blocking thread: app": 9000, "thread interference: migration/0": 4000}


def test_a_sample_with_lost_events_has_no_parts(tracerec):
    trace = noisy_trace()
    timer_record(trace, 1, 1_000_000, 1_008_000, 7)
    trace.lose(count=1)
    noise(trace, "irq", 1_013_000, 700, desc="mmc0")
    timer_record(trace, 1, 1_000_000, 1_030_000, 50, context=1)
    assert totals(tracerec, trace, "timerlat_part") == {}


def test_noise_is_put_down_to_its_sources(tracerec):
    trace = noisy_trace()
    noise(trace, "irq", 500_000, 100, desc="between the periods")
    noise(trace, "irq", 1_000_100, 3000, desc="eth0")
    noise(trace, "thread", 1_004_000, 5000, comm="app", pid=7)
    trace.at(1_010_100).event("sample_threshold", start=1_000_000, duration=10_000, interference=2)
    trace.at(1_502_100).event("sample_threshold", start=1_500_000, duration=2000, interference=0)
    trace.at(2_000_000).event("osnoise", noise=12, runtime=1000)
    assert totals(tracerec, trace, "noise") == totals(tracerec, trace, "total_noise") == {
        "CPU 0": 12_000}
    assert totals(tracerec, trace, "noise_source") == {
        "IRQ eth0": 3000, "thread app": 5000, "hardware or hypervisor": 2000}
