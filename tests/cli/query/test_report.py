"""The figures of a report, on traces whose right answers are known by construction."""

import itertools
import json
import math
import random
import subprocess
from pathlib import Path

import pytest

from support.dat import Dat, IN_IRQ, RUNNABLE, ZOMBIE
from support.program import BUILD
from support.scheduling import straddling, two_threads


@pytest.fixture
def report(tracerec, tmp_path):
    return lambda trace, *args: tracerec.json("report", trace.write(tmp_path / "t.dat"), *args)


def rows(report, kind, *keys):
    return sorted(tuple(row[key] for key in keys)
                  for row in report["latencies"] if row["kind"] == kind)


def states(report):
    return {thread["tid"]: thread["states_ns"] for thread in report["threads"]}


def test_states_and_usage_add_up(report):
    result = report(two_threads())
    assert states(result) == {
        7: {"running": 4500, "blocked": 3000, "runnable": 500, "preempted": 2000},
        8: {"running": 10000}, 9: {"running": 2000, "sleeping": 3000}}
    assert [(cpu["busy_ns"], cpu["idle_ns"], cpu["unknown_ns"], cpu["busy_percent"])
            for cpu in result["cpus"]] == [(6500, 3500, 0, 65), (10000, 0, 0, 100)]
    assert [thread["tid"] for thread in result["cpus"][0]["busiest_threads"]] == [7, 9]
    assert rows(result, "wakeup", "id", "max_ns", "max_at_ns", "max_cpu") == [(7, 300, 5500, 0)]
    assert result["info"]["common_window"] == {"from_ns": 1000, "to_ns": 8000}


def test_wakeups_are_timed_from_waking_if_need_be_and_it_is_said(report):
    trace = Dat()
    trace.at(1000).switch(7, 0)
    trace.at(2000).waking(7)
    trace.at(2700).switch(0, 7)
    result = report(trace)
    assert (result["wakeup_source"], rows(result, "wakeup", "max_ns")) == ("waking", [(700,)])
    assert "from sched_waking" in result["notes"][0]


def test_a_waking_that_overtakes_the_sleep_still_ends_it(report):
    trace = Dat(cpus=2)
    trace.at(1000).switch(0, 7)
    trace.at(1900, cpu=1, tid=8).waking(7)
    trace.at(2000).switch(7, 0)
    trace.at(2100, cpu=1, tid=8).wakeup(7)
    trace.at(9000).switch(0, 7)
    assert states(report(trace))[7] == {"running": 1000, "sleeping": 100, "runnable": 6900}


def test_no_span_is_paired_across_a_gap(report):
    whole, broken = report(straddling(None)), report(straddling(0))
    assert sorted(row["name"] for row in whole["latencies"]) == [
        "TIMER", "a", "read", "task6", "task8", "vfs_write", "write"]
    assert not whole["incomplete"]

    # Only the call of the thread that never left the other CPU is still certain.
    assert [(row["name"], row["max_ns"]) for row in broken["latencies"]] == [("read", 8200)]
    assert broken["incomplete"]
    assert [(d["cpu"], d["events"], d["from_ns"], d["to_ns"])
            for d in broken["loss"]["details"]] == [(0, 40, 2000, 9000)]
    assert states(broken) == {5: {"running": 8300}, 6: {"sleeping": 100, "runnable": 900},
                              7: {"running": 1000, "sleeping": 100},
                              8: {"sleeping": 1000, "running": 100}}
    assert broken["cpus"][0]["unknown_ns"] == 7200
    assert [level["total_ns"] for level in broken["cpus"][1]["frequencies"]] == [0]


def test_time_before_an_unmatched_switch_is_unknown(report):
    trace = Dat()
    trace.at(1000).switch(7, 8)
    trace.at(9000).switch(9, 7)
    result = report(trace)
    assert result["cpus"][0]["unknown_ns"] == 8000 and 8 not in states(result)
    assert "PID or event filter" in result["notes"][-1]


def test_nested_handlers_and_functions_have_self_time(report):
    trace = Dat()
    for ts, step in [(1000, "+outer"), (1100, "+inner"), (1400, "-inner"), (1500, "+outer"),
                     (1600, "-outer"), (2000, "-outer")]:
        (trace.at(ts, tid=7).enter if step[0] == "+" else trace.at(ts, tid=7).leave)(step[1:])
    trace.at(3000).event("softirq_entry", vec=3)
    trace.at(3100, flags=IN_IRQ).event("irq_handler_entry", irq=9, name="eth0")
    trace.at(3300, flags=IN_IRQ).event("irq_handler_exit", irq=9)
    trace.at(3300, flags=IN_IRQ).event("irq_handler_entry", irq=9, name="usb")
    trace.at(3350, flags=IN_IRQ).event("irq_handler_exit", irq=9)
    trace.at(4000).event("softirq_exit", vec=3)
    result = report(trace)
    assert rows(result, "function", "name", "count", "total_ns", "self_ns") == [
        ("inner", 1, 300, 300), ("outer", 2, 1100, 700)]
    assert rows(result, "softirq", "name", "total_ns", "self_ns") == [("NET_RX", 1000, 750)]
    assert rows(result, "irq", "id", "name", "total_ns") == [(9, "eth0", 200), (9, "usb", 50)]


@pytest.mark.parametrize("arch, size, number", [("aarch64", 8, 56), ("armv7l", 4, 322),
                                                ("x86_64", 8, 257)])
def test_system_calls_have_names_and_errors(report, arch, size, number):
    trace = Dat(arch=arch, long_size=size)
    for i, result in enumerate([3, -2, -2, -13, -5000]):
        trace.at(1000 * i + 1000, tid=7).event("sys_enter", id=number)
        trace.at(1000 * i + 1100, tid=7).event("sys_exit", id=number, ret=result)
    (row,) = report(trace)["latencies"]
    assert (row["name"], row["id"], row["count"], row["errors"]) == ("openat", number, 5, 3)
    assert [(e["name"], e["count"]) for e in row["errnos"]] == [("ENOENT", 2), ("EACCES", 1)]


@pytest.mark.parametrize("arch, big_endian, names", [
    ("ppc", True, {3: "read", 192: "mmap2", 326: "socket"}),
    ("ppc64", True, {286: "openat", 291: "newfstatat", 192: None}),
    ("ppc64le", False, {286: "openat", 462: "mseal"}),
    ("s390", True, {199: "getuid32"}),
    ("s390x", True, {199: "getuid", 288: "openat"}),
    ("mips", True, {4003: "read", 4462: "mseal", 3: None}),
    ("mips64", False, {4004: "write", 5000: "read", 6002: "open", 6462: "mseal", 1: None}),
    ("armv7l", False, {341: "sync_file_range2", 0xf0005: "set_tls", 0xf0000 + 462: None}),
    ("aarch64", False, {467: "open_tree_attr", 258: None, 999: None}),
    ("riscv64", False, {258: "riscv_hwprobe", 259: "riscv_flush_icache"}),
    ("x86_64", False, {0: "read", 0x40000001: "write"}),
    ("i686", False, {102: "socketcall", 359: "socket"}),
    ("sparc64", True, {3: None})])
def test_each_abi_has_its_own_system_calls(report, arch, big_endian, names):
    trace = Dat(arch=arch, big_endian=big_endian)
    for i, number in enumerate(names):
        trace.at(1000 * i + 1000, tid=7).event("sys_enter", id=number).event("sys_exit", id=number)
    assert dict(rows(report(trace), "syscall", "id", "name")) == {
        number: name or f"syscall_{number}" for number, name in names.items()}


@pytest.mark.parametrize("arch, number", [("i686", 359), ("mips", 4183), ("mips64", -1)])
def test_a_named_system_call_gets_the_kernels_number_if_that_is_certain(report, arch, number):
    trace = Dat(arch=arch)
    trace.define("syscalls/sys_enter_socket", "long family")
    trace.define("syscalls/sys_exit_socket", "long ret")
    trace.at(1000, tid=7).event("sys_enter_socket").event("sys_exit_socket")
    assert rows(report(trace), "syscall", "id", "name") == [(number, "socket")]


@pytest.mark.parametrize("count", [1, 50, 128, 129, 5000])
def test_percentiles_are_within_one_percent(report, count):
    rng, trace, now = random.Random(count), Dat(), 1000
    durations = [int(rng.lognormvariate(9, 2.5)) for _ in range(count)]
    for ns in durations:
        trace.at(now).event("softirq_entry", vec=1)
        trace.at(now := now + ns).event("softirq_exit", vec=1)
    (row,) = report(trace)["latencies"]
    durations.sort()
    for key, share in ("p50", 500), ("p90", 900), ("p99", 990), ("p999", 999):
        exact = durations[math.ceil(count * share / 1000) - 1]
        assert row[f"{key}_ns"] == pytest.approx(exact, 0.01)
    assert (row["min_ns"], row["max_ns"], row["mean_ns"]) == (
        durations[0], durations[-1], sum(durations) // count)
    octaves = [max(ns, 1).bit_length() - 1 for ns in durations]
    assert row["histogram"] == {
        "first_log2_ns": octaves[0],
        "counts": [octaves.count(i) for i in range(octaves[0], octaves[-1] + 1)]}


@pytest.mark.parametrize("with_fork", [True, False])
def test_a_reused_id_is_another_thread(report, with_fork):
    trace = Dat()
    trace.names[7] = "first"
    trace.at(1000).switch(0, 7)
    trace.at(2000).switch(7, 5, state=ZOMBIE)
    trace.names[7] = "second"
    if with_fork:
        trace.at(3000).fork(5, 7)
    trace.at(4000).switch(5, 7, state=RUNNABLE)
    trace.at(7000).switch(7, 0)
    assert [(t["name"], t["cpu_ns"]) for t in report(trace)["threads"] if t["tid"] == 7] == [
        ("second", 3000), ("first", 1000)]


def test_threads_add_up_to_their_process(report):
    trace = Dat()
    trace.names.update({7: "server", 8: "worker"})
    trace.at(1000).switch(0, 7)
    trace.at(1000).event("sched_process_exec", filename="/bin/server", pid=7, old_pid=7)
    trace.at(1500).event("task_newtask", pid=8, comm="server", clone_flags=0x10000)
    trace.at(2000).switch(7, 8)
    trace.at(5000).switch(8, 0)
    assert [(p["pid"], p["name"], p["threads"], p["cpu_ns"])
            for p in report(trace)["processes"]] == [(7, "server", 2, 4000)]
    for narrowing in ["--pid", "7"], ["--name", "serv*"]:
        assert set(states(report(trace, *narrowing))) == {7, 8}
    assert set(states(report(trace, "--name", "worker"))) == {8}


def test_frequency_and_idle_residency(report):
    trace = Dat(cpus=2)
    trace.at(1000).event("cpu_frequency", state=600000, cpu_id=1)
    trace.at(2000, cpu=1).event("cpu_idle", state=2, cpu_id=1)
    trace.at(3000, cpu=1).event("cpu_idle", state=2**32 - 1, cpu_id=1)
    trace.at(4000).event("cpu_frequency", state=900000, cpu_id=1)
    trace.at(5000).marker("end")
    result = report(trace)
    assert [(f["khz"], f["percent"]) for f in result["cpus"][1]["frequencies"]] == [
        (600000, 75), (900000, 25)]
    assert [(s["state"], s["total_ns"]) for s in result["cpus"][1]["idle_states"]] == [(2, 1000)]
    assert [(e["name"], e["count"]) for e in result["user_events"]] == [("marker", 1)]


@pytest.mark.parametrize("count", [4096, 4097])
def test_frequencies_beyond_the_limit_are_noted(report, count):
    trace = Dat()
    for step in range(count):
        trace.at(1000 + step).event("cpu_frequency", state=600000 + step, cpu_id=0)
    trace.at(9000).marker("end")
    result = report(trace)
    assert len(result["cpus"][0]["frequencies"]) == 4096
    assert any("distinct frequencies" in note for note in result["notes"]) == (count > 4096)


def test_narrowing_clips_time_and_keeps_only_whole_latencies(report):
    result = report(two_threads(), "--from", "5300ns", "--to", "0.000007")
    assert states(result)[7] == {"runnable": 200, "running": 500, "preempted": 1000}
    assert (result["latencies"], result["event_counts"]) == ([], {"sched_switch": 2})
    result = report(two_threads(), "--cpu", "1")
    assert ([cpu["cpu"] for cpu in result["cpus"]], set(states(result))) == ([1], {8})
    result = report(two_threads(), "--pid", "9")
    assert (result["cpus"][0]["busy_ns"], result["cpus"][0]["other_ns"]) == (2000, 4500)


@pytest.mark.parametrize("args, message", [
    (["--name", "tsak7"], "did you mean task7"), (["--pid", "99"], "with the id 99"),
    (["--cpu", "2"], "no CPU 2"), (["--from", "5"], "runs from 0.000001000 to 0.000011000"),
    (["--from", "2", "--to", "1"], "ends before"), (["--format", "folded"], "no call stacks"),
    (["--json", "--format", "csv"], "contradicts"), (["-o", "t.dat"], "the trace itself")])
def test_a_request_that_cannot_be_met_is_refused(tracerec, tmp_path, args, message):
    assert message in tracerec("report", two_threads().write(tmp_path / "t.dat"), *args,
                               status=2).stderr


def test_any_kind_without_rows_says_what_it_lacks(tracerec, tmp_path):
    trace = two_threads()
    trace.define("block/block_rq_issue", "u32 dev; u64 sector; u32 nr_sector; char rwbs[8]")
    trace.at(20_000).event("block_rq_issue", dev=1, sector=8, nr_sector=8, rwbs="R")
    trace.at(21_000).marker("hello")
    path = trace.write(tmp_path / "t.dat")
    missing = {row["section"]: row for row in tracerec.json("report", path)["missing"]}
    assert "block_rq_complete" in missing["block_io"]["record_with"]
    assert (missing["block_io"]["recorded"], missing["section"]["recorded"]) == (False, True)
    assert not {"cycle", "fence", "reclaim"} & set(missing)


def test_states_without_wakeups_are_qualified(report):
    trace = Dat()
    trace.at(1000).switch(7, 8)
    trace.at(2000).switch(8, 7)
    assert "wait for a CPU counts as sleeping" in report(trace)["notes"][0]
    assert report(two_threads())["notes"] == []


def test_a_user_stack_continues_the_kernel_stack_before_it(report):
    trace = Dat()
    trace.define("ftrace/user_stack", "unsigned int tgid; unsigned long caller[8]")
    trace.at(1000).switch(7, 0)
    trace.at(1010, tid=7).stack("__schedule", "do_poll")
    trace.at(1020, tid=7).event("user_stack", tgid=7, caller=[0x4010, 0x4020])
    trace.at(5000).switch(0, 7)
    assert [(s["frames"], s["samples"], s["blocked_ns"]) for s in report(trace)["stacks"]] == [
        (["0x4020", "0x4010", "do_poll", "__schedule"], 1, 4000)]


def test_lock_waits_are_timed_from_the_first_attempt(report):
    trace = Dat()
    trace.define("lock/contention_begin", "void * lock_addr; unsigned int flags")
    trace.define("lock/contention_end", "void * lock_addr; int ret")
    trace.at(1000, tid=7).event("contention_begin", lock_addr=0xabc0)
    trace.at(1200, tid=7).event("contention_begin", lock_addr=0xabc0)
    trace.at(4000, tid=7).event("contention_end", lock_addr=0xabc0)
    assert rows(report(trace), "lock_wait", "name", "total_ns") == [("0xabc0", 3000)]


def jumble(seed):
    """Events in no order that a kernel would write them in."""
    rng, trace = random.Random(seed), Dat(cpus=3)
    for ts in range(1000, 2_000_000, 1000):
        a, b, cpu = rng.randrange(6), rng.randrange(6), rng.randrange(3)
        at = trace.at(ts, cpu=cpu, tid=rng.choice([None, None, a]))
        if rng.random() < 0.005 and ts > 100_000:
            trace.lose(cpu=cpu, count=1)
        rng.choice([
            lambda: at.switch(trace.ring(cpu).running, b, state=rng.choice([0, 1, 2, 32, 256])),
            lambda: at.switch(trace.ring(cpu).running, b), lambda: at.switch(a, b),
            lambda: at.waking(a, b), lambda: at.wakeup(a, b), lambda: at.fork(a, b),
            lambda: at.task("sched_process_free", a), lambda: at.stack(f"f{a}"),
            lambda: at.event("sched_process_exec", filename="/bin/x", pid=a, old_pid=b),
            lambda: at.enter(f"f{a % 2}"), lambda: at.leave(f"f{a % 2}"),
            lambda: at.event(f"irq_handler_{rng.choice(['entry', 'exit'])}", irq=a % 2),
            lambda: at.event(f"softirq_{rng.choice(['entry', 'exit'])}", vec=a % 2),
            lambda: at.event(f"sys_{rng.choice(['enter', 'exit'])}", id=a % 2),
            lambda: at.event("cpu_idle", state=a - 1, cpu_id=b)])()
    return trace


@pytest.mark.parametrize("seed", range(3))
def test_no_order_of_events_invents_time(report, seed):
    result = report(jumble(seed))
    span_ns = result["info"]["duration_ns"]
    for cpu in result["cpus"]:
        assert cpu["busy_ns"] + cpu["idle_ns"] + cpu["unknown_ns"] == span_ns
    assert sum(t["cpu_ns"] for t in result["threads"]) == sum(c["busy_ns"] for c in result["cpus"])
    assert result["latencies"] and result["loss"]["details"]
    for row, gap in itertools.product(result["latencies"], result["loss"]["details"]):
        assert 0 <= row["min_ns"] <= row["p50_ns"] <= row["max_ns"] <= span_ns
        if row["kind"] == "wakeup" or row["max_cpu"] == gap["cpu"] and "irq" in row["kind"]:
            assert not (row["max_at_ns"] - row["max_ns"] < gap["to_ns"] and
                        row["max_at_ns"] > gap["from_ns"])


def test_cpus_can_be_given_as_ranges(report):
    trace = Dat(cpus=5)
    for cpu in range(5):
        trace.at(1000 + cpu, cpu).switch(0, 10 + cpu)
    result = report(trace, "--cpu", "0-1,3-4")
    assert [cpu["cpu"] for cpu in result["cpus"]] == result["selection"]["cpu"] == [0, 1, 3, 4]


def test_json_takes_a_few_kilobytes_for_each_thread(tmp_path):
    def peak_bytes(threads):
        trace = Dat()
        for tid in range(1, threads + 1):
            trace.at(tid * 100).switch(tid, 0)
            trace.at(tid * 100 + 10).wakeup(tid)
            trace.at(tid * 100 + 20).switch(0, tid)
            trace.at(tid * 100 + 30).switch(tid, 0)
        # It prints once all is in memory, and then waits for the pipe to be read.
        with subprocess.Popen([BUILD / "tracerec", "report", trace.write(tmp_path / "t.dat"),
                               "--json"], stdout=subprocess.PIPE) as program:
            program.stdout.peek()
            status = Path(f"/proc/{program.pid}/status").read_text()
            sanitized = "asan" in Path(f"/proc/{program.pid}/maps").read_text()
            result = json.load(program.stdout)
        if sanitized or BUILD.name in ("asan", "tsan"):
            pytest.skip("a sanitizer keeps freed memory")
        assert [len(result[key]) for key in ("latencies", "threads", "processes")] == [threads] * 3
        return int(status.split("VmHWM:")[1].split()[0]) * 1024

    assert (peak_bytes(11000) - peak_bytes(1000)) / 10000 < 4000


def test_a_thread_s_time_is_kept_apart_on_each_of_many_cpus(tracerec, tmp_path):
    trace = Dat(cpus=200)
    for turn, cpu in enumerate([130, 0, 63, 64, 199, 130]):
        trace.at(1000 * turn, cpu).switch(0, 7)
        trace.at(1000 * turn + cpu + 1, cpu).switch(7, 0)
    report = tracerec.json("report", trace.write(tmp_path / "t.dat"))
    assert {cpu["cpu"]: thread["cpu_ns"] for cpu in report["cpus"]
            for thread in cpu["busiest_threads"]} == {0: 1, 63: 64, 64: 65, 130: 262, 199: 200}


@pytest.mark.parametrize("outer, field, irq_ns", [("softirq", "vec", 1000),
                                                  ("irq_handler", "irq", 3000)])
def test_a_local_interrupt_counts_once_wherever_it_falls(report, outer, field, irq_ns):
    trace = Dat(arch="x86_64")
    for edge in "entry", "exit":
        trace.define(f"irq_vectors/local_timer_{edge}", "int vector")
    trace.at(1000, tid=7).event(f"{outer}_entry", **{field: 3})
    trace.at(2000).event("local_timer_entry", vector=236)
    trace.at(3000).event("local_timer_exit", vector=236)
    trace.at(4000).event(f"{outer}_exit", **{field: 3})
    assert report(trace)["cpus"][0]["irq_ns"] == irq_ns
