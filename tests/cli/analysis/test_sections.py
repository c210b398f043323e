"""Sections and counters, from every source, against planted times and Perfetto's processor."""

import csv
import io
import json
import random
import re
from collections import defaultdict

import pytest

from support.ctf import LttngTrace, switch
from support.dat import RUNNABLE, Dat
from support.perfetto import ERRORS, query
from support.protobuf import message as m
from support.rpc import services, under  # noqa: F401

MS = 1_000_000
SECTIONS = """select s.name, count(*), sum(dur), min(dur), max(dur),
                sum(dur - (select total(dur) from slice c where c.parent_id = s.id))
              from slice s where dur > 0 group by 1"""
COUNTERS = """select t.name, pid, count(*), min(value), max(value), avg(value)
              from counter join counter_track t on t.id = track_id
              left join process_counter_track p on p.id = t.id left join process using (upid)
              group by 1, 2"""


def report(tracerec, trace, *options):
    return tracerec.json("report", trace, *options)


def sections(document, *keys):
    """{name: (count, total, ...)} in milliseconds."""
    return {row["name"]: (row["count"], *(row[key] / MS for key in ("total_ns", *keys)))
            for row in document["latencies"] if row["kind"] == "section"}


def counters(document):
    return {row["name"]: row for row in document["counters"]}


def marked(tracerec, *marks):
    """Each mark is (ms, text) or (ms, text, thread)."""
    trace = Dat()
    trace.at(MS // 2).switch(0, 7, state=RUNNABLE)
    for ms, text, *thread in marks:
        trace.at(ms * MS, tid=thread[0] if thread else 7).marker(text)
    return trace.write(tracerec.cwd / "t.dat")


def perfetto(tracerec, *packets):
    path = tracerec.cwd / "t.pftrace"
    path.write_bytes(m(f1=list(packets)))
    return path


def assert_equal_to_the_processor(document, trace, names=None):
    slices, values, errors = query(trace, SECTIONS, COUNTERS, ERRORS)
    ours = sorted((row["name"], row["count"], row["total_ns"], row["min_ns"], row["max_ns"],
                   row["self_ns"]) for row in document["latencies"] if row["kind"] == "section")
    assert ours == sorted(row for row in slices if not names or row[0] in names)
    ours = sorted((row["name"], row["pid"], row["count"], row["min"], row["max"], row["mean"])
                  for row in document["counters"])
    theirs = sorted(row for row in values if not names or row[0] in names)
    assert [row[:3] for row in ours] == [row[:3] for row in theirs]
    assert [x for row in ours for x in row[3:]] == pytest.approx(
        [float(x) for row in theirs for x in row[3:]], abs=1e-5)
    assert errors == []


def test_a_section_has_its_distribution(tracerec):
    trace = marked(tracerec, (2, "B|7|draw"), (3, "E|7"), (10, "B|7|draw"), (12, "E"),
                   (20, "B|7|draw"), (50, "E|7|draw"))
    document = report(tracerec, trace)
    assert sections(document, "min_ns", "max_ns", "max_at_ns") == {"draw": (3, 33, 1, 30, 50)}
    assert "draw" in tracerec("report", trace).stdout


def test_nested_sections_have_self_time_on_each_thread(tracerec):
    trace = marked(tracerec, (1, "B|7|frame"), (2, "B|7|a|b"), (3, "B|7|other", 8), (5, "E|7"),
                   (6, "B|7|a|b"), (7, "E|7"), (9, "E|7", 8), (11, "E|7"), (12, "E|7"))
    assert sections(report(tracerec, trace), "self_ns") == {
        "frame": (1, 10, 6), "a|b": (2, 4, 4), "other": (1, 6, 6)}


def test_asynchronous_sections_pair_by_cookie(tracerec):
    trace = marked(tracerec, (1, "S|7|touch|1"), (2, "S|7|touch|2"), (3, "S|7|touch|1"),
                   (4, "F|7|touch|02", 8), (5, "F|9|touch|1"), (6, "H|7|touch|1"),
                   (21, "F|7|touch|1", 8), (22, "F|7|touch|1"))
    assert sections(report(tracerec, trace), "max_ns") == {"touch": (2, 22, 20)}


def test_markers_of_an_unknown_thread_are_noted(tracerec):
    trace = LttngTrace(domain="kernel").packet(0, [
        (MS, "lttng_logger", {"msg": "B|7|frame"}), (2 * MS, "lttng_logger", {"msg": "E|7"})])
    document = report(tracerec, trace.write(tracerec.cwd / "ctf"))
    assert sections(document) == {}
    assert any("which thread marked them" in note for note in document["notes"])


def test_other_text_is_no_section_and_no_counter(tracerec):
    texts = ["B", "B|7", "Exit", "C|7|c", "C|7|c|nan", "C|7|c|inf", "C|7|c|12x", "C|x|c|1", "S|7|a",
             "F|7|a", "G|7|t|1", "H|7|t|1", "N|7|t", "|", "", "X|7|a|1", "F|7|a|1"]
    trace = marked(tracerec, (1, "B|7|outer"), *((2, text) for text in texts), (9, "E"))
    document = report(tracerec, trace)
    assert sections(document) == {"outer": (1, 8)} and document["counters"] == []


def random_marks(seed):
    """(ns, thread, text) in every form, all closed in the end."""
    rng, ns, marks = random.Random(seed), MS, []
    depth, pairs = defaultdict(int), []

    def add(thread, text):
        nonlocal ns
        ns += rng.randrange(1, 9999)
        marks.append((ns, thread, text))

    for cookie in range(1500):
        thread, name = rng.choice([7, 8, 9]), rng.choice(["a", "b c", "d"])
        form = rng.choice("BBEESGFFCIN")
        if form == "B" or (form == "E" and depth[thread]):
            depth[thread] += 1 if form == "B" else -1
            add(thread, f"B|7|{name}|x" if form == "B" else rng.choice(["E", "E|7"]))
        elif form == "S":
            add(thread, f"S|7|async {name}|{cookie}")
            pairs.append(f"F|7|async {name}|{cookie}")
        elif form == "G":
            add(thread, f"G|7|track|on {name}|{cookie % 3}")
            pairs.append(rng.choice(["H|7|track|", "H|7|track|any|"]) + str(cookie % 3))
        elif form == "F" and pairs:
            add(thread, pairs.pop(rng.randrange(len(pairs))))
        elif form in "CIN":
            add(thread, {"C": f"C|7|level {name}|{rng.randrange(-99, 10**9)}", "I": f"I|7|{name}",
                         "N": f"N|7|notes|{name}"}[form])
    for thread, count in depth.items():
        for _ in range(count):
            add(thread, "E")
    for text in pairs:
        add(7, text)
    return marks


def test_the_whole_grammar_equals_the_processor_in_every_format(tracerec):
    marks = random_marks(1)
    original = perfetto(tracerec, m(f1=m(f1=0, f2=[
        m(f1=ns, f2=thread, f3=m(f2=text)) for ns, thread, text in marks]), f10=2))
    document = report(tracerec, original)
    assert len(sections(document)) == 9 and len(counters(document)) == 3
    assert_equal_to_the_processor(document, original)

    dat, events = Dat(), []
    for ns, thread, text in marks:
        dat.at(ns, tid=thread).marker(text)
        events.append((ns, "lttng_logger", {"tid": thread, "msg": text + "\n"}))
    ctf = LttngTrace(context={"tid": 0}, domain="kernel").packet(0, events)
    for other in dat.write(tracerec.cwd / "t.dat"), ctf.write(tracerec.cwd / "ctf"):
        again = report(tracerec, other)
        assert sections(again, "self_ns", "p99_ns") == sections(document, "self_ns", "p99_ns")
        assert ({name: row["mean"] for name, row in counters(again).items()} ==
                {name: row["mean"] for name, row in counters(document).items()})


def test_the_export_has_the_sections_counters_and_instants(tracerec):
    trace = marked(tracerec, (1, "B|7|frame"), (2, "B|7|layout"), (3, "C|7|queue|4"), (4, "E|7"),
                   (5, "S|7|touch|1"), (6, "G|7|gpu|blit|1"), (7, "I|7|tick"),
                   (8, "N|7|gpu|flip"), (9, "E|7"), (10, "H|7|gpu|1"), (11, "F|7|touch|1"))
    defined = ["--define-section", "mine from marker I|7|tick to marker N|*"]
    tracerec("export", trace, "-o", "out.pftrace", *defined)
    document = report(tracerec, trace, *defined)
    assert set(sections(document)) == {"frame", "layout", "touch", "blit", "mine"}
    assert_equal_to_the_processor(document, tracerec.cwd / "out.pftrace",
                                  {*sections(document), "queue"})
    assert query(tracerec.cwd / "out.pftrace", """
        select s.name, t.name from slice s join track t on t.id = track_id
        where s.name in ('tick', 'flip') order by ts""") == [[("tick", None), ("flip", "gpu")]]


@pytest.mark.parametrize("tool, markers", [("tracefs", "--markers"),
                                           ("perfetto", "--events=ftrace:print")])
def test_a_recording_equals_the_processor(tracerec, arm64, tool, markers):
    script = """exec 3>/sys/kernel/tracing/trace_marker
        for n in 1 2 3 4 5 6 7 8; do
            echo "B|$$|frame" >&3; echo "S|$$|load|$n" >&3; echo "C|$$|queue|$n" >&3
            echo "B|$$|wait" >&3; sleep 0.0$n; echo "E|$$" >&3
            echo "F|$$|load|$n" >&3; echo "E|$$" >&3
        done"""
    if tool == "perfetto":
        arm64.provide("perfetto")
    tracerec("record", *arm64.args, "--tool", tool, "--events", "sched_switch", markers,
             "-o", "out", "--", "sh", "-c", script)
    document = report(tracerec, "out")
    assert {name: row[0] for name, row in sections(document).items()} == {
        "frame": 8, "load": 8, "wait": 8}
    # Perfetto cannot open trace.dat, but it pairs the markers of the text by itself.
    original = tracerec.cwd / "out" / "trace.pftrace"
    if tool == "tracefs":
        original = tracerec.cwd / "out.txt"
        tracerec("export", "out", "--format", "systrace", "-o", original)
        # It reads seconds as a double and rounds down, so it needs half a nanosecond more.
        original.write_text(re.sub(r"( \d+\.\d{9}): ", r"\g<1>5: ", original.read_text()))
    assert_equal_to_the_processor(document, original, {"frame", "load", "wait", "queue"})


def test_drivers_own_events_equal_the_processor(tracerec):
    begin, end, count = b"BEC"
    events = [
        (80, m(f1=7, f2="mdss", f3=1)), (333, m(f1=7, f2="sde", f3=begin)),
        (333, m(f1=7, f2="sde level", f3=count, f4=4)), (333, m(f1=7, f2="sde", f3=end)),
        (333, m(f1=7, f2="old sde", f5=1)), (333, m(f1=7, f2="old sde", f5=0)),
        (348, m(f1=7, f4="dpu", f5=begin)), (348, m(f1=7, f4="dpu level", f5=count, f6=-2)),
        (348, m(f1=7, f5=end)), (349, m(f1=7, f4="g2d", f5=begin)), (349, m(f1=7, f5=end)),
        (350, m(f1="mali", f2=7, f3=begin)), (350, m(f1="mali", f2=7, f3=end)),
        (467, m(f1="camera", f2=begin, f3=7, f4="lwis")), (467, m(f2=end, f3=7, f4="lwis")),
        (331, m(f1=1, f2="zero", f3=7)), (331, m(f1=4, f2="zero level", f3=7, f4=9)),
        (331, m(f1=2, f2="zero", f3=7)), (80, m(f1=7, f2="mdss", f3=0))]
    trace = perfetto(tracerec, m(f1=m(f1=0, f2=[
        m(event, f1=MS + i * i, f2=7) for i, event in enumerate(events)]), f10=2))
    document = report(tracerec, trace)
    assert len(sections(document)) == 8 and len(counters(document)) == 3
    assert_equal_to_the_processor(document, trace)


def test_a_drivers_own_event_in_trace_dat(tracerec):
    trace = Dat()
    trace.define("dpu/tracing_mark_write",
                 "int pid; __data_loc char[] trace_name; int trace_begin")
    trace.define("dpu/dpu_trace_counter", "int pid; __data_loc char[] counter_name; int value")
    trace.define("mali/mali_tracing_mark_write", "char type; int pid; char name[16]; int value")
    trace.define("odd/odd_tracing_mark_write", "int what")
    trace.at(MS).switch(0, 7, state=RUNNABLE)
    trace.at(2 * MS).event("tracing_mark_write", pid=7, trace_name="commit", trace_begin=1)
    trace.at(3 * MS).event("dpu_trace_counter", pid=7, counter_name="bandwidth", value=-5)
    trace.at(4 * MS).event("mali_tracing_mark_write", type=ord("B"), pid=7, name="job")
    trace.at(6 * MS).event("mali_tracing_mark_write", type=ord("E"), pid=7, name="")
    trace.at(7 * MS).event("tracing_mark_write", pid=7, trace_name="commit", trace_begin=0)
    trace.at(8 * MS).event("odd_tracing_mark_write", what=1)
    document = report(tracerec, trace.write(tracerec.cwd / "t.dat"))
    assert sections(document, "self_ns") == {"commit": (1, 5, 3), "job": (1, 2, 2)}
    assert counters(document)["bandwidth"]["last"] == -5
    assert any(note.startswith("odd_tracing_mark_write events have no field")
               for note in document["notes"])


def test_a_marker_is_named_without_the_kernels_symbols(tracerec):
    trace = Dat()
    trace.define("ftrace/print", "unsigned long ip; char buf[]",
                 '"%ps: %s", (void *)REC->ip, REC->buf')
    trace.at(MS, tid=7).event("print", ip=0xffff80008021c728, buf=b"B|7|frame\n")
    listing = tracerec("events", trace.write(tracerec.cwd / "t.dat"), "-e", "print").stdout
    assert "tracing_mark_write: B|7|frame" in listing


def test_nothing_is_paired_or_held_across_a_gap(tracerec):
    trace = Dat(cpus=2)
    trace.at(MS).switch(0, 7, state=RUNNABLE)
    trace.at(MS, 1).switch(0, 8, state=RUNNABLE)
    for text in "B|7|cut", "S|7|cut too|1", "G|7|t|cut on track|1", "C|7|level|100", "go":
        trace.at(2 * MS).marker(text)
    trace.at(2 * MS, 1).marker("B|7|on a sound CPU")
    trace.at(4 * MS).marker("last before")
    trace.lose(cpu=0, count=5)
    trace.at(5 * MS, 1).marker("S|7|begun inside|1").marker("C|7|level|900")
    for text in "E|7", "F|7|cut too|1", "H|7|t|1", "F|7|begun inside|1", "done", "B|7|after":
        trace.at(10 * MS).marker(text)
    trace.at(11 * MS, 1).marker("E|7")
    trace.at(12 * MS).marker("E|7").marker("C|7|level|10")
    trace.at(18 * MS).marker("the end")
    document = report(tracerec, trace.write(tracerec.cwd / "t.dat"),
                      "--define-section", "mine from marker go to marker done")
    assert sections(document) == {"on a sound CPU": (1, 9), "after": (1, 2)}
    assert counters(document)["level"]["time_mean"] == (100 * 2 + 10 * 6) / 8


def test_a_section_that_never_ends_is_noted_if_it_is_the_longest(tracerec):
    trace = marked(tracerec, (1, "B|7|frame"), (3, "E"), (4, "B|7|frame"), (5, "B|7|short", 8),
                   (95, "E", 8), (96, "B|7|short", 8), (104, "still there", 8))
    notes = [note for note in report(tracerec, trace)["notes"] if "section" in note]
    assert len(notes) == 1 and "frame that began at 0.004000000 lasted at least 100" in notes[0]


def test_too_many_names_share_a_row_and_a_note_says_so(tracerec):
    marks = [m(f1=MS + 2 * n + end, f2=7, f3=m(f2="E" if end else f"B|7|frame {n}"))
             for n in range(65540) for end in (0, 1)]
    trace = perfetto(tracerec, m(f1=m(f1=0, f2=marks), f10=2))
    text = " ".join(tracerec("report", trace, "--sort", "count").stdout.split())
    assert "The kind section has more names" in text and "(other names) 4 4 ns" in text


def test_a_counter_has_its_statistics_in_every_format(tracerec):
    trace = marked(tracerec, (10, "C|7|queue|2"), (11, "C|7|queue|-1.5|ignored"),
                   (12, "C|7|queue|9", 8), (19, "C|7|queue|0.5"), (20, "end"))
    assert report(tracerec, trace)["counters"] == [{
        "name": "queue", "process": "task7", "pid": 7, "cpu": None, "unit": None, "count": 4,
        "first": 2, "last": 0.5, "min": -1.5, "max": 9, "mean": 2.5, "time_mean": 6.4,
        "first_ns": 10 * MS, "last_ns": 19 * MS, "min_at_ns": 11 * MS, "max_at_ns": 12 * MS}]
    [part] = report(tracerec, trace, "--from", "0.015")["counters"]
    assert (part["count"], part["max"], part["time_mean"]) == (1, 0.5, (9 * 4 + 0.5) / 5)

    line = next(line for line in tracerec("report", trace).stdout.splitlines() if "queue" in line)
    assert line.split()[:9] == "queue task7 7 4 -1.5 2.5 6.4 9 0.5".split()
    assert "| queue | task7 | 7 | 4 |" in tracerec("report", trace, "--format", "markdown").stdout
    rows = csv.DictReader(io.StringIO(tracerec("report", trace, "--format", "csv").stdout))
    assert {row["kind"]: row["value"] for row in rows if row["section"] == "counter"} == {
        "first": "2", "last": "0.5", "min": "-1.5", "max": "9", "mean": "2.5", "time_mean": "6.4",
        "process": "task7"}


def test_a_counter_from_a_container_bears_its_writers_name(tracerec):
    trace = Dat()
    trace.names.update({1: "init", 50: "player"})
    trace.at(MS).switch(0, 1, state=RUNNABLE).switch(1, 50)
    trace.at(2 * MS).event("sched_process_exec", filename="/bin/player", pid=50, old_pid=50)
    trace.at(3 * MS).marker("C|1|queue|1")
    document = report(tracerec, trace.write(tracerec.cwd / "t.dat"))
    assert counters(document)["queue"]["process"] == "player"
    assert "player" in tracerec("sql", "t.dat", "SELECT process FROM counters").stdout


def test_gpu_and_polled_counters_have_units(tracerec):
    specs = m(f1=[m(f1=1, f2="gpu load", f7=37), m(f1=2, f2="read", f7=7, f8=22)])
    trace = perfetto(
        tracerec, m(f8=0, f52=m(f1=specs)),
        *(m(f8=n * MS, f52=m(f2=[m(f1=1, f2=10 * n), m(f1=2, f3=n / 3e9)])) for n in (1, 2, 3)))
    document = report(tracerec, trace)
    assert_equal_to_the_processor(document, trace)
    assert [(row["unit"], row["min"], row["max"]) for row in document["counters"]] == [
        ("%", 10, 30), ("bytes/s", 1 / 3e9, 1e-9)]
    assert document["notes"] == []
    assert [event["fields"]["value"] for event in tracerec.json("events", trace)["events"]
            if event["fields"]["name"] == "gpu load"] == [10, 20, 30]

    trace = perfetto(tracerec, m(f8=MS, f2=m(f1=m(f1=40, f3="daemon"))),
                     m(f8=2 * MS, f9=m(f1=m(f1=40, f3=8))),
                     m(f8=3 * MS, f52=m(f2=m(f1=5, f2=1), f3=1)))
    rows = counters(report(tracerec, trace))
    assert set(rows) == {"mem.rss", "GPU 1 gpu_counter(5)"}
    assert [rows["mem.rss"][key] for key in ("max", "unit", "process")] == [8192, "bytes", "daemon"]
    tracerec("export", trace, "-o", "out.pftrace")
    assert query(tracerec.cwd / "out.pftrace", """
        select value, unit, pid from counter join process_counter_track t on t.id = track_id
        join process using (upid)""") == [[(8192, "bytes", 40)]]


def test_public_gpu_counters_equal_the_processor(tracerec, shared):
    trace = shared / "public/perfetto/android-gpu.pftrace"
    document = report(tracerec, trace)
    assert sum(row["count"] for row in document["counters"]) == 11564
    assert_equal_to_the_processor(document, trace)


@pytest.mark.parametrize("name", ["android-memory", "android-cpu-sampling"])
def test_public_polled_counters_equal_the_processor(tracerec, shared, name):
    trace = shared / f"public/perfetto/{name}.pftrace"
    [theirs] = query(trace, COUNTERS.replace(
        "group by 1, 2", "where t.name not in ('cpuidle', 'cpu-clock') group by t.id"))
    ours = report(tracerec, trace)["counters"]
    # Perfetto has other names for the counters of the whole system.
    assert sorted((row["pid"] or 0, row["name"] if row["pid"] else "", row["count"], row["min"],
                   row["max"]) for row in ours) == sorted(
        (pid or 0, name if pid else "", *rest[:3]) for name, pid, *rest in theirs)


def test_a_change_of_oom_score_joins_the_polled_values(tracerec):
    trace = perfetto(tracerec, m(f8=MS, f2=m(f1=m(f1=40, f3="app"), f2=m(f1=41, f3=40))),
                     m(f8=2 * MS, f9=m(f1=m(f1=40, f10=100))),
                     m(f1=m(f1=0, f2=m(f1=3 * MS, f2=7, f326=m(f2=-800, f3=41))), f10=2))
    [row] = report(tracerec, trace)["counters"]
    assert (row["name"], row["pid"], row["first"], row["last"]) == ("oom_score_adj", 40, 100, -800)


def ros(ms, name, tid=7, pid=7, **fields):
    return ms * MS, f"ros2:{name}", {"vtid": tid, "vpid": pid, **fields}


def ros_trace():
    return LttngTrace(context={"vtid": 0, "vpid": 0}, tracer_name="lttng-ust", domain="ust")


def test_ros_callbacks_are_named_by_their_functions(tracerec):
    def call(start, end, callback, **who):
        return [ros(start, "callback_start", callback=callback, **who),
                ros(end, "callback_end", callback=callback, **who)]

    trace = ros_trace().packet(0, [
        ros(1, "rclcpp_callback_register", callback=16, symbol="Arm::step()"),
        ros(1, "rclcpp_callback_register", callback=32, symbol="Arm::step()"),
        ros(1, "rclcpp_callback_register", tid=9, pid=9, callback=16, symbol="Eye::look()"),
        *call(2, 3, 16), *call(4, 6, 16, tid=8), *call(7, 11, 16, tid=9, pid=9),
        *call(12, 17, 32), *call(18, 24, 48)])
    document = report(tracerec, trace.write(tracerec.cwd / "ctf"))
    assert sections(document) == {"Arm::step()": (2, 3), "Eye::look()": (1, 4),
                                  "Arm::step() #2": (1, 5), "callback 0x30": (1, 6)}
    assert any("start recording before the nodes start" in note for note in document["notes"])


def test_no_ros_callback_crosses_a_loss_of_user_events(tracerec):
    trace = ros_trace().packet(0, [ros(1, "callback_start", callback=16)])
    trace.packet(0, [ros(5, "callback_end", callback=16)], discarded=2)
    trace.packet(0, [ros(6, "callback_start", callback=16), ros(7, "callback_end", callback=16)],
                 discarded=2)
    document = report(tracerec, trace.write(tracerec.cwd / "ctf"))
    assert sections(document) == {"callback 0x10": (1, 1)}


def test_public_ros_trace(tracerec, shared):
    found = sections(report(tracerec, shared / "public/ctf/ros2"))
    assert sum(count for count, _ in found.values()) == 6065
    assert not [name for name in found if name.startswith("callback 0x")]


def defined(tracerec, trace, *sentences):
    return report(tracerec, trace, *(w for text in sentences for w in ("--define-section", text)))


def test_each_defined_begin_pairs_with_the_next_end(tracerec):
    trace = marked(tracerec, (1, "frame presented"), (2, "input event"), (3, "input event 2"),
                   (5, "input event"), (9, "frame presented"), (19, "frame presented"))
    document = defined(tracerec, trace,
                       "response from marker 'input event' to marker \"frame presented\"",
                       "pace from marker frame* to marker frame*")
    assert sections(document, "max_ns") == {"response": (2, 11, 7), "pace": (2, 18, 10)}
    assert document["info"]["defined_sections"] == [
        "pace from marker frame* to marker frame*",
        'response from marker "input event" to marker "frame presented"']


@pytest.mark.parametrize("sentence, count, total", [
    ("x from submit to done by id", 2, 9 + 2),
    ("x from app:submit queue=2 to app:done by id", 1, 2),
    ("x from submit who=b* to done", 1, 2),
    ("x from submit to done by thread", 1, 9),
    ("x from submit to done by cpu", 2, 3 + 2),
    ("x from submit by id to marker ack* by job", 2, 11 + 11),
    ("x from submit by id to marker 'ack job=* ok' by *", 1, 11),
    ("x from submit by who to marker 'ack *by=*' by *", 1, 11),
])
def test_defined_sections_pair_by_key(tracerec, sentence, count, total):
    trace = Dat()
    trace.define("app/submit", "int id; int queue; char who[8]")
    trace.define("app/done", "u64 id")
    trace.at(1 * MS, tid=7).event("submit", id=1, queue=1, who="al")
    trace.at(2 * MS, tid=8).event("submit", id=16, queue=2, who="bo")
    trace.at(4 * MS, tid=9).event("done", id=16)
    trace.at(10 * MS, tid=7).event("done", id=1)
    trace.at(12 * MS, tid=7).marker("ack job=1 ok")
    trace.at(13 * MS, tid=7).marker("ack myjob=1,job=0x10 by=bo")
    document = defined(tracerec, trace.write(tracerec.cwd / "t.dat"), sentence)
    assert sections(document) == {"x": (count, total)}


def test_a_definition_holds_for_lttng_under_ftraces_names(tracerec):
    trace = LttngTrace(domain="kernel").packet(0, [
        (MS, "sched_waking", {"comm": "a", "tid": 7, "prio": 20, "target_cpu": 0}),
        switch(2 * MS, (0, "swapper"), (8, "b"), state=0), switch(4 * MS, (8, "b"), (7, "a"))])
    document = defined(tracerec, trace.write(tracerec.cwd / "ctf"),
                       "wait from sched:sched_waking by pid to sched_switch by next_pid")
    assert sections(document) == {"wait": (1, 3)}


def test_a_definition_that_measures_nothing_says_why(tracerec):
    notes = " ".join(defined(tracerec, marked(tracerec, (1, "go")),
                             "a from sched_swich to marker go",
                             "b from sched_switch to marker go by id",
                             "c from sched_switch prev_state=S to marker go")["notes"])
    assert "prev_state=S, but in sched_switch events that field is a number" in notes
    assert "a needs the event sched_swich, which the trace does not have; did you mean" in notes
    assert "b leaves out the sched_switch events that have no field id" in notes
    assert "The section a has no row" in notes and "The section b has no row" in notes


@pytest.mark.parametrize("sentences, cause", [
    ([""], "it is empty"), (["x"], "a name and 'from'"), (["x from"], "is missing"),
    (["x from a"], "'to' must follow"), (["x from marker a b to c"], "'to' must follow"),
    (["x from a to marker"], "needs a text"), (["x from a to b by"], "needs a field"),
    (["x from a to b c"], "words after the end"), (["x from a by k to b"], "the end needs one"),
    (["x from a to b by *"], "needs a marker with a *"), (["x from 'a to b"], "not closed"),
    (["x from a n>=3 to b"], "FIELD=VALUE"), (["x from a " + "f=1 " * 5 + "to b"], "at most 4"),
    (["x from a to " + "b" * 2000], "longer than 1024"),
    (["x from a to b", "x from c to d"], "has that name"),
    ([f"x{n} from a to b" for n in range(33)], "at most 32"),
])
def test_a_malformed_definition_is_refused_before_the_trace_is_opened(tracerec, sentences, cause):
    options = [word for text in sentences for word in ("--define-section", text)]
    assert cause in tracerec("report", "absent.dat", *options, status=2).stderr


def test_a_service_keeps_a_traces_definitions_apart(tracerec):
    trace = str(marked(tracerec, (1, "a"), (3, "b"), (7, "c")))
    calls = [{"jsonrpc": "2.0", "id": n, "method": "trace.hotspots",
              "params": {"trace": trace, **more}}
             for n, more in enumerate([{"define_sections": ["x from marker a to marker b"]},
                                       {"define_sections": "x from marker a to marker c"}, {}])]
    out = tracerec("serve", "--stdio",
                   input="".join(json.dumps(call) + "\n" for call in calls)).stdout
    results = {answer["id"]: sections(answer["result"])
               for answer in map(json.loads, out.splitlines()) if "id" in answer}
    assert results == {0: {"x": (1, 2)}, 1: {"x": (1, 6)}, 2: {}}


@under("plain")
def test_an_agent_can_define_a_section(services):  # noqa: F811
    trace = marked(services.tracerec, (1, "a"), (3, "b"))
    agent = services.mcp("--allow-read", trace.parent)
    result = agent.use("trace_hotspots", trace=str(trace), kind="section",
                       define_sections=["x from marker a to marker b"])
    assert [(row["name"], row["max_ns"]) for row in result["latencies"]] == [("x", 2 * MS)]


def test_compare_sees_defined_sections(tracerec):
    for name, ms in ("old", 1), ("new", 8):
        marks = [(10 * n + offset, text) for n in range(1, 60) for offset, text in
                 ((0, "a"), (ms, "b"))]
        marked(tracerec, *marks).rename(tracerec.cwd / f"{name}.dat")
    result = tracerec.json("compare", "old.dat", "new.dat", "--kind", "section",
                           "--define-section", "x from marker a to marker b", status=5)
    assert (result["rows"][0]["name"], result["rows"][0]["verdict"]) == ("x", "regression")
