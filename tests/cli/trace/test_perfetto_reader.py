"""Reading Perfetto's traces: its own recordings, and packets built by field number."""

import gzip
import json
import random
import re
import subprocess
import zlib

import pytest

from support.dat import compress
from support.perfetto import TOOLS, need_oracle, query
from support.program import ROOT
from support.protobuf import fields, message as m, packed

DATA = ROOT / "tests" / "data" / "perfetto"
CLEAN_STATS = m(f35=m(f1=b""))


def report(tracerec, trace, *options):
    return json.loads(tracerec("report", trace, "--format", "json", *options).stdout)


def write(tracerec, *packets):
    path = tracerec.cwd / "made.pftrace"
    path.write_bytes(m(f1=list(packets)))
    return path


def listed(tracerec, *packets):
    return tracerec.json("events", write(tracerec, *packets))


def marker(ts, text="x"):
    return m(f1=ts, f2=7, f3=m(f2=text))


def bundle(cpu, *events, **more):
    return m(f1=m(f1=cpu, f2=list(events), **more), f10=2)


def cpu_stats(**at_end):
    return [m(f34=m(f1=1, f2=m(f1=0, f3=5)), f10=2),
            m(f34=m(f1=2, f2=m(**{"f1": 0, "f3": 5, **at_end})), f10=2)]


def causes(loss):
    return {detail["cause"] for detail in loss["details"]}


def assert_counts_equal_the_processors(tracerec, trace):
    raw, stats, [(samples,)], [(counters,)] = query(
        trace, "select name, count(*) from raw group by name",
        "select name, value from stats where name glob 'compact_sched_*_skipped'",
        "select count(*) from perf_sample",
        """select count(*) from counter join counter_track t on t.id = track_id
           where name = 'MemFree'""")
    expected = dict(raw)
    # Perfetto discards compact events until it knows who runs on their CPU.
    for name, skipped in stats:
        if skipped:
            expected[name.removeprefix("compact_").removesuffix("_skipped")] += skipped
    if samples:
        expected["perf_sample"] = samples

    ours = report(tracerec, trace)
    assert {name: count for name, count in ours["event_counts"].items()
            if not re.search("_stats$|frame_|_log$", name)} == expected
    assert counters == sum(c["count"] for c in ours["counters"] if c["name"] == "meminfo.mem_free")


@pytest.mark.parametrize("name", ["sched", "ftrace-overrun", "ring-overwrite", "unknown"])
def test_counts_equal_the_trace_processors(tracerec, name):
    assert_counts_equal_the_processors(tracerec, DATA / f"{name}.pftrace")


def test_an_android_trace_with_samples(tracerec, shared):
    trace = shared / "public/perfetto/android-cpu-sampling.pftrace"
    assert_counts_equal_the_processors(tracerec, trace)
    assert report(tracerec, trace)["loss"]["events"] == 58


def test_the_table_of_names_is_the_oracles():
    need_oracle()
    made = subprocess.check_output([TOOLS / "perfetto-schema"], text=True)
    assert made == (ROOT / "src/trace/perfetto/schema.txt").read_text()


def test_real_recordings_are_reported_for_what_they_are(tracerec):
    def read(name):
        result = tracerec.json("events", DATA / f"{name}.pftrace")
        return result["loss"], " ".join(result["warnings"])

    assert read("sched") == (
        {"status": "none", "events": 0, "lower_bound": False, "details": []}, "")
    loss, _ = read("ftrace-overrun")
    assert (loss["events"], loss["lower_bound"], causes(loss)) == (624 + 718, False, {"overrun"})
    assert (53170702080, 0) in [(d["from_ns"], d["cpu"]) for d in loss["details"]]
    loss, said = read("ring-overwrite")
    assert (loss["status"], loss["events"], causes(loss)) == ("lost", None, {"overwritten"})
    assert "ring buffer wrapped" in said
    loss, said = read("noprobes")
    assert loss["status"] == "unknown" and "linux.ftrace; traced_probes was not running" in said
    _, said = read("unknown")
    assert "sched/nosuch" in said and "delivered nothing: linux.nosuch" in said


@pytest.mark.parametrize("cause, events, packets", [
    ("commit_overrun", 3, cpu_stats(f4=3)),
    ("dropped", 4, cpu_stats(f8=4)),
    ("overrun", None, [bundle(0, marker(30), f3=1)]),
    ("damaged", None, [bundle(0, marker(30), f8=m(f2=1))]),
    ("damaged", None, [m(f34=m(f9=[12, 3]))]),
    ("packets_dropped", None, [bundle(0, marker(30)) + m(f42=256)]),
    ("packets_dropped", None, [m(f35=m(f1=m(f19=1)))]),
    ("buffer_full", None, [m(f35=m(f1=m(f18=1)))]),
    ("damaged_chunks", None, [m(f35=m(f1=m(f6=1)))]),
    ("damaged_chunks", None, [m(f35=m(f1=m(f9=1)))]),
    ("damaged_chunks", None, [m(f35=m(f10=1))]),
    ("flush_failed", None, [m(f35=m(f14=1))]),
    ("flush_failed", None, [m(f35=m(f15=2))]),
    ("samples_lost", 9, [m(f8=20, f66=m(f1=0, f17=9))]),
    ("samples_skipped", 1, [m(f8=20, f66=m(f1=0, f18=3))]),
    ("sampler_stopped", None, [m(f8=20, f66=m(f19=m(f1=1)))]),
])
def test_each_kind_of_loss(tracerec, cause, events, packets):
    first = bundle(0, marker(10)) + m(f42=1, f87=1)
    assert listed(tracerec, first, *cpu_stats(), CLEAN_STATS)["loss"]["status"] == "none"
    loss = listed(tracerec, first, *cpu_stats(), CLEAN_STATS, *packets)["loss"]
    assert (causes(loss), loss["events"]) == ({cause}, events)


@pytest.mark.parametrize("packets", [
    [CLEAN_STATS], cpu_stats(), [*cpu_stats(), m(f35=m(f8=20))]])
def test_loss_is_unknown_without_statistics_that_rule_it_out(tracerec, packets):
    assert listed(tracerec, bundle(0, marker(10)), *packets)["loss"]["status"] == "unknown"


@pytest.mark.parametrize("pack", [
    lambda data: data, gzip.compress, lambda data: m(f1=m(f50=zlib.compress(data))),
    lambda data: m(f1=m(f133=compress("zstd", data)))], ids=["plain", "gzip", "deflate", "zstd"])
def test_events_in_any_order_come_out_in_time_order(tracerec, tmp_path, pack):
    times = list(range(1, 6001))
    random.Random(1).shuffle(times)
    packets = [bundle(at % 3, *(marker(ts, f"{ts:040}") for ts in times[at:at + 50]))
               for at in range(0, len(times), 50)]
    (tmp_path / "t").write_bytes(b"".join(
        pack(m(f1=packets[at:at + 40])) for at in range(0, len(packets), 40)))
    events = tracerec.json("events", "t")["events"]
    assert [(e["ts_ns"], int(e["fields"]["buf"])) for e in events] == [
        (ts, ts) for ts in sorted(times)]


def test_compact_events_do_not_guess_the_running_thread_after_a_loss(tracerec):
    def compact(ts, *tids):
        count = len(tids)
        return m(f5=["a", "b"], f1=packed([ts] + [10] * (count - 1)), f2=[1] * count,
                 f3=packed(tids), f4=packed([120] * count), f6=packed(range(count)),
                 f7=ts + 5, f8=9, f9=0, f10=120, f11=1)

    events = listed(tracerec, bundle(0, f4=compact(100, 7, 8)),
                    bundle(0, f4=compact(500, 7), f3=1))["events"]
    assert [(e["ts_ns"], e["fields"].get("prev_pid"), e["fields"].get("next_pid"))
            for e in events] == [
        (100, None, 7), (105, None, None), (110, 7, 8), (500, None, 7), (505, None, None)]
    assert events[1]["tid"] == 7 and events[1]["fields"]["comm"] == "b"


def test_events_mean_what_they_mean_in_a_trace_dat(tracerec):
    def generic(ts, name, **values):
        return m(f1=ts, f2=7, f327=m(f1=name, f2=[m(f1=k, f5=v) for k, v in values.items()]))

    def switch(ts, prev, state, next):
        return m(f1=ts, f2=prev, f4=m(f2=prev, f4=state, f6=next))

    def wakeup(ts, success):
        return m(f1=ts, f2=0, f17=m(f2=7, f4=success))

    result = report(tracerec, write(tracerec, bundle(
        0, generic(10, "contention_begin", lock_addr=0xbeef), switch(20, 7, 1, 0),
        wakeup(30, success=0), wakeup(50, success=1), switch(55, 0, 0, 7),
        generic(70, "contention_end", lock_addr=0xbeef),
        generic(80, "call_function_single_entry", vector=251),
        generic(83, "call_function_single_exit", vector=251))))
    assert [(row["kind"], row["id"], row["max_ns"]) for row in result["latencies"]] == [
        ("lock_wait", 0xbeef, 60), ("contention", 0, 60), ("wakeup", 7, 5), ("ipi", 251, 3)]
    assert result["latencies"][3]["name"] == "call_function_single"


def test_generic_described_and_unknown_events_keep_their_fields(tracerec):
    described = m(f1=70000, f3="g", f2=m(f1="told", f2=m(f1="level", f3=1, f5=3)))
    events = listed(tracerec, bundle(
        0, m(f1=1, f2=7, f327=m(f1="free", f2=[m(f1="a", f4=-1), m(f1="b", f3="text")])),
        m((70000, m(f1=-2)), f1=2, f2=7), m(f1=3, f2=7, f9999=m(f4=6)),
        m(f1=4, f2=7, f58=m(f2=1)), f11=described) + m(f13=1, f12=m(f26=m(f1=1, f2="worker"))))
    assert [(e["event"], e["fields"]) for e in events["events"]] == [
        ("free", {"a": -1, "b": "text"}), ("told", {"level": -2}),
        ("ftrace_event_9999", {"field_4": 6}), ("workqueue_execute_start", {"function": "worker"})]


def test_samples_use_their_own_clock_and_the_names_of_their_time(tracerec):
    def sample(ts, name):
        names = m(f5=[m(f1=1, f2="main"), m(f1=2, f2=name)], f7=m(f1=1, f2=[1, 2]),
                  f6=[m(f1=1, f2=1), m(f1=2, f2=2)])
        return m(f8=ts, f10=3, f13=1, f12=names, f59=m(f58=3), f66=m(f1=0, f2=7, f3=7, f4=1))

    snapshot = m(f6=m(f1=[m(f1=6, f2=5000), m(f1=3, f2=1000)]))
    path = write(tracerec, sample(1200, "_ZN3app4lateEi"), sample(1100, "early"), snapshot)
    assert [e["ts_ns"] for e in tracerec.json("events", path)["events"]] == [5100, 5200]
    folded = tracerec("report", path, "--format", "folded").stdout
    assert ";main;early " in folded and ";main;app::late(int) " in folded


def test_events_left_in_the_kernel_from_before_the_start_are_dropped(tracerec):
    events = listed(tracerec, m(f8=100, f69=m(f2=1)), bundle(0, marker(50), marker(150)))["events"]
    assert [e["ts_ns"] for e in events] == [150]


def test_damage_is_an_error_or_a_partial_result(tracerec, tmp_path):
    whole = (DATA / "sched.pftrace").read_bytes()
    packets = [packet for _, packet in fields(whole)]
    for data, said in [
            (whole[:40000], "cut off"), (gzip.compress(whole)[:15000], "cut off"),
            (whole + bytes(20), "no packet at byte"),
            (m(f1=[*packets, m(f50=b"junk")]), "compressed packet"),
            (m(f1=[*packets, bundle(0, f4=m(f1=[1, 1], f3=7))]), "is damaged"),
            (m(f1=[*packets, bundle(5000, marker(1))]), "is damaged")]:
        (tmp_path / "t").write_bytes(data)
        assert said in tracerec("events", "t", status=4).stderr
        partial = tracerec.json("events", "t", "--partial", "-n", 10)
        assert said in partial["partial"] and len(partial["events"]) == 10
        assert partial["loss"]["status"] != "none"


def test_text_that_starts_with_a_newline_is_no_trace(tracerec, tmp_path):
    (tmp_path / "t").write_text("\n\n" + "  buffers { size_kb: 1 }\n" * 400)
    assert "not a trace" in tracerec("events", "t", status=4).stderr


def test_packets_dropped_after_a_cpus_last_event_are_its_gap_to_the_end(tracerec):
    loss = listed(tracerec, bundle(1, marker(10)) + m(f42=1, f87=1),
                  bundle(0, marker(90)) + m(f42=256), *cpu_stats(), CLEAN_STATS)["loss"]
    assert ("packets_dropped", 1, 10, 90) in [
        (row["cause"], row["cpu"], row["from_ns"], row["to_ns"]) for row in loss["details"]]


def test_ftrace_on_another_clock_is_converted_or_told_of(tracerec):
    related = listed(tracerec, bundle(0, marker(110), f5=2, f6=100, f7=5000))
    assert [event["ts_ns"] for event in related["events"]] == [5010]
    assert "does not relate" in " ".join(listed(tracerec, bundle(0, marker(110), f5=2))["warnings"])


def test_nested_arguments_become_fields(tracerec):
    inner = m(f1=2, f4=[m(f5=3), m(f8="x")])
    annotation = m(f10="a", f8=m(f1=1, f2="list", f3=inner))
    [event] = listed(tracerec, m(f8=10, f10=2, f11=m(f9=3, f23="tick", f4=annotation)))["events"]
    assert {name: value for name, value in event["fields"].items() if "list" in name} == {
        "arg_a.list[0]": 3, "arg_a.list[1]": "x"}
