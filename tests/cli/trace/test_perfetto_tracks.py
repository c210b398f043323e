"""What a Perfetto trace holds besides ftrace's events: slices, counters, the log and frames."""

import collections
import csv
import io
import json
import re
import zlib

import pytest

from support import pftrace as pf
from support.dat import Dat
from support.perfetto import ERRORS, cell, query
from support.pftrace import BEGIN, CLEARED, COUNTER, END, INSTANT, MS, NEEDS_STATE, event, thread
from support.protobuf import message as m

# Perfetto calls a frame by its token, and counts an instant as a slice of no length.
OUR_SLICES = " union all ".join(
    [f"select start_ns, dur_ns, name from {table}"
     for table in ("sections", "instants", "gpu_stages")]
    + [f"select start_ns, dur_ns, token from {table}"
       for table in ("frames", "expected_frames")])
OURS = {
    "slices": OUR_SLICES,
    "counters": "select ts_ns, printf('%!.17g', value) from counters",
    "log": "select start_ns, ifnull(tid, 0), priority, name from android_log",
    "flows": "select count(*) from flows",
    "jank": "select start_ns, name from jank",
}
THEIRS = {
    "slices": "select ts, dur, name from slice where dur >= 0",
    "counters": """select ts, printf('%!.17g', value) from counter join track t on t.id = track_id
                   where t.type != 'perf_counter_track' and name not in ('cpuidle', 'cpufreq')""",
    "log": """select ts, tid, prio, replace(rtrim(tag || ': ' || msg, char(9, 10, 32)), char(10),
              '\\x0a') from android_logs join thread using (utid)""",
    "flows": """select count(*) from flow
                where slice_in not in (select id from actual_frame_timeline_slice)""",
    "jank": """select ts + dur, jank_type from actual_frame_timeline_slice
               where jank_type != 'None' and dur >= 0""",
}


def write(tracerec, packets, name="made.pftrace"):
    return pf.write(tracerec.cwd / name, packets)


def sql(tracerec, trace, statement):
    text = tracerec("sql", trace, statement, "--format", "csv").stdout
    return [tuple(map(cell, row)) for row in list(csv.reader(io.StringIO(text)))[1:]]


def report(tracerec, trace):
    return json.loads(tracerec("report", trace, "--format", "json").stdout)


def tally(what, rows):
    if what == "counters":
        # CSV guards a text that starts with a minus sign from spreadsheets.
        rows = [(ts, float(str(value).lstrip("'"))) for ts, value in rows]
    if what == "jank":
        rows = [(ts, reason) for ts, reasons in rows for reason in reasons.split(", ")]
    return collections.Counter(rows)


def ask_tracerec(tracerec, trace):
    return {what: tally(what, sql(tracerec, trace, text)) for what, text in OURS.items()}


def ask_perfetto(trace, *more):
    tables = query(trace, *THEIRS.values(), *more)
    return {what: tally(what, rows) for what, rows in zip(THEIRS, tables)}, tables[len(THEIRS):]


def assert_equal(ours, theirs):
    for what, rows in theirs.items():
        assert (list(ours[what] - rows)[:5], list(rows - ours[what])[:5]) == ([], []), what


@pytest.mark.parametrize("packets, sizes", [
    ([*pf.sdk(), *pf.legacy(), *pf.android(), *pf.memory()], [27, 17, 4, 1, 3]),
    (pf.incremental(1000), [4000, 8000, 0, 1, 0]),
], ids=["every-source", "steps-across-blocks"])
def test_made_traces_equal_the_trace_processors(tracerec, packets, sizes):
    trace = write(tracerec, packets)
    theirs, _ = ask_perfetto(trace)
    assert [rows.total() for rows in theirs.values()] == sizes
    assert_equal(ask_tracerec(tracerec, trace), theirs)


@pytest.mark.parametrize("name, slices, values, lines", [
    ("android-cpu-sampling", 557, None, 349), ("android-gpu", 0, 11564, 0),
    pytest.param("android-memory", 0, 98109, 0, marks=pytest.mark.slow),
    pytest.param("chrome-track-events", 147906, 284767, 43, marks=pytest.mark.slow)])
def test_public_traces_equal_the_trace_processors(tracerec, shared, name, slices, values, lines):
    trace = shared / f"public/perfetto/{name}.pftrace"
    ours = ask_tracerec(tracerec, trace)
    theirs, [[(unfinished,)]] = ask_perfetto(trace, "select count(*) from slice where dur < 0")
    assert_equal(ours, theirs)
    assert (ours["slices"].total() + unfinished, ours["log"].total()) == (slices, lines)
    assert values in (None, ours["counters"].total())


def test_all_of_it_survives_an_export(tracerec):
    trace = write(tracerec, [*pf.sdk(), *pf.legacy(), *pf.android()])
    tracerec("export", trace, "-o", "again.pftrace")
    again, before = tracerec.cwd / "again.pftrace", ask_tracerec(tracerec, trace)
    assert_equal(ask_tracerec(tracerec, again), before)

    theirs, [errors, args] = ask_perfetto(again, ERRORS, """
        select name, category, key, display_value from slice join args using (arg_set_id)
        where key in ('debug.n', 'debug.url', 'w')""")
    # The slice that never ends is drawn up to the trace's end, and the object as an instant.
    assert [name for _, _, name in theirs.pop("slices") - before["slices"]] == [
        "never ends", "other_event"]
    assert_equal(before, theirs)
    assert errors == []
    assert sorted(args) == [("frame|1", "gfx,ui", "debug.n", 5), ("get|x", None, "debug.url", "/a"),
                            ("render", None, "w", 64)]


def test_an_export_of_markers_reads_back_each_section_once(tracerec):
    trace = Dat()
    trace.at(1000, tid=7).marker("B|7|draw")
    trace.at(2000, tid=7).marker("C|7|queue|3")
    trace.at(4000, tid=7).marker("E|7")
    tracerec("export", trace.write(tracerec.cwd / "t.dat"), "-o", "t.pftrace")
    assert sql(tracerec, "t.pftrace", OUR_SLICES) == [(1000, 3000, "draw")]
    assert sql(tracerec, "t.pftrace", OURS["counters"]) == [(2000, 3)]


def test_slices_and_counters_have_their_owners_names_and_units(tracerec):
    trace = write(tracerec, pf.sdk())
    assert sql(tracerec, trace, """select name, thread, process, depth, self_ns from sections
                                   order by start_ns, name""") == [
        ("frame|1", "main", "game", 0, 700), ("get|x", "", "game", 0, 200),
        ("layout", "main", "game", 1, 200), ("beside", "main", "game", 0, 450),
        ("parse", "", "game", 1, 200), ("load", "loader", "game", 0, 450)]
    assert {(c["name"], c["pid"], c["unit"], c["max"])
            for c in report(tracerec, trace)["counters"]} == {
        ("heap", 7, "bytes", 3072), ("heap #2", 7, None, 2), ("load", None, "%", 12.5)}
    assert sql(tracerec, trace, "select name, start_ns, dur_ns from flows") == [
        ("frame|1 -> load", 1000, 350), ("load -> done|ok", 1350, 350)]


def test_a_slice_of_no_thread_is_diagnosed_without_one(tracerec):
    done = tracerec("diagnose", write(tracerec, pf.sdk()), "--section", "get|x")
    assert "400 ns at 0.000001100, on no known thread" in done.stdout


def test_arguments_are_fields(tracerec):
    first = tracerec.json("events", write(tracerec, pf.sdk()), "-e", "slice_begin")["events"][0]
    assert first["fields"] == {
        "name": "frame|1", "cat": "gfx,ui", "flows": "0xb", "arg_n": 5, "arg_ok": 1,
        "arg_p": "0xff", "arg_size.w": -3, "arg_size.tags[0]": "a", "arg_size.tags[1]": 0.5}


def test_arguments_nested_too_deeply_are_cut_and_say_so(tracerec):
    value = m(f4=1)
    for _ in range(200):
        value = m(f12=value)
    trace = write(tracerec, [event(5, INSTANT, 1, "x", f4=m(f10="deep") + value)])
    assert tracerec.json("events", trace)["events"][0]["fields"]["more_args"] == "left out"


def test_a_slice_that_outlasts_the_one_around_it_keeps_its_own_end(tracerec):
    steps = [(10, "b", "fetch"), (20, "b", "dns"), (30, "e", "fetch"), (70, "e", "dns")]
    trace = write(tracerec, [m(f8=ts, f10=2, f11=m(f23=name, f22="net", f6=m(f2=ord(phase), f6=1)))
                             for ts, phase, name in steps])
    assert sql(tracerec, trace, OUR_SLICES) == [(10, 20, "fetch"), (20, 50, "dns")]


def test_packed_lists(tracerec):
    trace = write(tracerec, pf.packed_lists())
    assert sql(tracerec, trace, "select name, value from counters") == [("a", 6), ("b", 1.5)]
    assert sql(tracerec, trace, "select dur_ns from flows") == [(20,), (20,)]


def test_compressed_blocks_in_any_order_keep_their_steps(tracerec):
    packets = pf.incremental(50)
    blocks = [m(f50=zlib.compress(m(f1=packets[at:at + 7]))) for at in range(0, len(packets), 7)]
    assert (sql(tracerec, write(tracerec, blocks, "blocks.pftrace"), OUR_SLICES)
            == sql(tracerec, write(tracerec, packets), OUR_SLICES) != [])


def test_threads_of_two_sandboxes_with_one_id_stay_apart(tracerec):
    trace = write(tracerec, [thread(1, 100, 2, "one"), thread(2, 200, 2, "other"),
                             event(10, BEGIN, 1, "a"), event(20, BEGIN, 2, "b"),
                             event(30, END, 1), event(70, END, 2)])
    assert sql(tracerec, trace, "select name, thread, pid, dur_ns from sections") == [
        ("a", "one", 100, 20), ("b", "other", 200, 50)]


def test_two_tracks_of_one_thread_do_not_swap_ends(tracerec):
    trace = write(tracerec, [thread(1, 7, 7, "main"), thread(2, 7, 7, "main"),
                             event(10, BEGIN, 1, "a"), event(20, BEGIN, 2, "b"),
                             event(40, END, 1), event(90, END, 2),
                             event(100, BEGIN, 2, "c"), event(105, END, 2)])
    assert sql(tracerec, trace, "select name, dur_ns from sections") == [("a", 30), ("c", 5)]


def test_no_slice_is_paired_across_its_writers_loss(tracerec):
    """The lost packets ended both slices and began two more. Another writer is not affected."""
    trace = write(tracerec, [
        m(f10=2, f13=CLEARED), thread(1, 7, 7, "loses"), thread(2, 7, 8, "keeps", 3),
        event(10, BEGIN, 1, "a"), event(11, BEGIN, 9, "async"),
        event(15, BEGIN, 2, "b", sequence=3),
        event(20, BEGIN, 1, "needs names") + m(f42=1, f13=NEEDS_STATE), m(f10=2, f13=CLEARED),
        event(30, END, 1), event(31, END, 9), event(40, BEGIN, 1, "c"), event(45, END, 1),
        event(50, END, 2, sequence=3)])
    assert sql(tracerec, trace, OUR_SLICES) == [(40, 5, "c"), (15, 35, "b")]
    result = report(tracerec, trace)
    assert {d["cause"] for d in result["loss"]["details"]} == {"packets_dropped", "state_lost"}
    assert any(re.search("depend on packets that were lost: 1$", note) for note in result["notes"])


@pytest.mark.parametrize("packets, times, clock", [
    ([pf.snapshot(c6=900, c3=100, primary=[3]), event(1000, INSTANT, 1, "x")], [200], "mono"),
    ([pf.snapshot(c6=900, c3=100), pf.snapshot(c3=200, c200=(7, 0, 10)),
      event(9, INSTANT, 1, "x") + m(f58=200)], [1020], "boot"),
    ([event(pf.WALL, INSTANT, 1, "x") + m(f58=1)], [pf.WALL], "realtime"),
    ([event(0, INSTANT, 1, "x"), event(5, INSTANT, 1, "y")], [0, 5], "boot"),
], ids=["primary", "chain", "alone", "from-zero"])
def test_clocks(tracerec, packets, times, clock):
    trace = write(tracerec, packets)
    assert sql(tracerec, trace, "select start_ns from instants") == [(ts,) for ts in times]
    assert report(tracerec, trace)["info"]["clock"] == clock


@pytest.mark.parametrize("packet, note", [
    (m(f8=5, f56=b""), "packets that are not read.*: 1 heap_graph"),
    (m((8, 5), (777, b"")), "packets that are not read.*: 1 of field 777"),
    (m(f8=5, f7=m(f13=m(f1="sda"))), "statistics that are not read: 1 disk_stat"),
    (event(5, INSTANT, 1, "x", f29=b""), "not read: 1 chrome_latency_info"),
    (m(f8=5, f10=2, f11=m(f6=m(f2=ord("O")))), "not analysed: 1 of phase 'O'"),
    (event(5, 5, 1, "state"), "not analysed: 1 of type 5"),
    (event(5, COUNTER, 1, f30=4), "no descriptor says what they count: 1"),
    (event(5, INSTANT, 1, "x") + m(f58=64), "does not relate to its own: 1"),
    (m(f39=m(f1=m(f5=pf.WALL, f8="x"))), "does not relate to its own: 1"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_what_is_skipped_is_named(tracerec, packet, note):
    result = report(tracerec, write(tracerec, [event(1, INSTANT, 2, "kept"), packet]))
    assert [text for text in result["notes"] if re.search(note, text)], result["notes"]
    assert result["info"]["duration_ns"] < 10


def test_holds_no_events_is_said_only_if_it_holds_none(tracerec):
    empty = write(tracerec, [pf.snapshot(c6=1, c3=1)], "empty.pftrace")
    assert "The trace holds no events." in report(tracerec, empty)["notes"]
    heap = write(tracerec, [m(f8=5, f10=2, f56=m(f1=7))])
    assert "no events of a kind that tracerec reads" in " ".join(report(tracerec, heap)["notes"])
    done = tracerec("events", heap)
    assert "no events of a kind that tracerec reads" in done.stdout + done.stderr


def test_the_report_has_frames_stages_power_and_the_log(tracerec):
    trace = write(tracerec, pf.android())
    result = report(tracerec, trace)
    assert {(row["kind"], row["name"]): row["max_ns"] for row in result["latencies"]} == {
        ("frame", "app"): 40 * MS, ("frame", "display"): 20 * MS, ("gpu_stage", "render"): 500,
        ("gpu_stage", "blit"): 700}
    assert {row["name"]: row["count"] for row in result["counts"]} == {
        "App Deadline Missed": 1, "Buffer Stuffing": 1, "SurfaceFlinger CPU Deadline Missed": 1}
    assert [(row["level"], row["text"]) for row in result["messages"]] == [
        ("err", "tag: second"), ("info", 'tag: n=-4 s="x" f=1.500000'), ("debug", "tag: first")]
    assert {(c["name"], c["unit"], c["last"]) for c in result["counters"]} >= {
        ("batt.capacity_pct", "%", 87.5), ("batt.case.charge_uah", "uAh", 40),
        ("power.VDD_uws", "uWs", 900)}
    assert sql(tracerec, trace, """select f.process, e.dur_ns, missed from frames f
                                   join expected_frames e using (pid, token) order by token""") == [
        ("app", 16 * MS, 0), ("app", 16 * MS, 1), ("flinger", 9 * MS, 1)]


def switch(ts, previous, state, following):
    names = {0: "swapper", 7: "app", 8: "RenderThread", 30: "hog"}
    return m(f1=ts, f2=previous, f4=m(f1=names[previous], f2=previous, f3=120, f4=state,
                                      f5=names[following], f6=following, f7=120))


def drawing(hogged=(), stuffed=(), slow_gpu=()):
    """Twenty frames. The main thread works for 2 ms, and then RenderThread for 3."""
    packets = [m(f8=MS, f2=m(f1=m(f1=7, f3="app"), f2=m(f1=8, f2="RenderThread", f3=7)))]
    events = []
    for n in range(20):
        at, delay = (n + 1) * 100 * MS, 30 * MS * (n in hogged)
        events += [m(f1=at, f2=0, f20=m(f1="app", f2=7, f3=120, f5=0)), switch(at + 1, 0, 0, 7),
                   m(f1=at + 2 * MS - 1, f2=7, f20=m(f1="RenderThread", f2=8, f3=120, f5=0))]
        events += [switch(at + 2 * MS, 7, 1, 30), switch(at + 2 * MS + delay, 30, 1, 8)] if delay \
            else [switch(at + 2 * MS, 7, 1, 8)]
        events += [switch(at + 5 * MS + delay, 8, 1, 0)]
        jank = 64 if n in hogged or n in slow_gpu else 128 if n in stuffed else 1
        packets += pf.frame(n + 1, n + 1, at, 5 * MS + delay + 40 * MS * (n in slow_gpu), jank)
    return [*packets, m(f1=m(f1=0, f2=events), f10=2)]


def test_janky_frames_are_diagnosed_with_their_reasons(tracerec):
    trace = write(tracerec, drawing(hogged=[4, 9, 15], stuffed=[10], slow_gpu=[12]))
    result = tracerec.json("diagnose", trace)
    [finding] = result["findings"]
    assert result["summary"][0] == (
        "5 of 20 frames of app (7) were janky: App Deadline Missed (4), Buffer Stuffing (1).")
    assert [(case["from_ns"] // (100 * MS) - 1, case["reasons"], case["cause"],
             (case["culprit"] or {}).get("name")) for case in finding["cases"]] == [
        (4, ["App Deadline Missed"], "preempted", "hog"),
        (9, ["App Deadline Missed"], "preempted", "hog"),
        (10, ["Buffer Stuffing"], "unknown", None),
        (12, ["App Deadline Missed"], "unknown", None),
        (15, ["App Deadline Missed"], "preempted", "hog")]
    assert tracerec.json("diagnose", write(tracerec, drawing(), "calm.pftrace"))["findings"] == []


def test_frames_from_before_the_recording_do_not_water_down_cpu_shares(tracerec):
    running = [switch(1000 * MS, 0, 0, 7), switch(1100 * MS, 7, 1, 0)]
    trace = write(tracerec, [m(f8=1000 * MS, f69=m(f2=1)), m(f1=m(f1=0, f2=running), f10=2),
                             *pf.frame(1, 1, MS, MS, 1)])
    tracerec("export", trace, "-o", "again.pftrace")
    for path in trace, "again.pftrace":
        assert [row["cpu_percent"] for row in report(tracerec, path)["threads"]] == [100]
