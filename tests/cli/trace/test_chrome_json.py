# SPDX-License-Identifier: MIT
"""Traces in Chrome's JSON."""
import json
from pathlib import Path

import pytest

SAMPLE = Path(__file__).parents[2] / "fuzz" / "corpus" / "text" / "chrome"


def test_each_phase_has_its_meaning(tracerec):
    report = tracerec.json("report", SAMPLE)
    assert {row["name"]: row["max_ns"] for row in report["latencies"]} == {
        "inner": 2001, "outer": 20_000, "late": 7000, "other|process": 39_500, "load": 100_000}
    assert {row["name"]: row["max"] for row in report["counters"]} == {"heap used": 3,
                                                                       "heap free": 1.5}
    assert (report["info"]["events"], report["loss"]["status"]) == (10, "unknown")
    notes = "\n".join(report["notes"])
    assert "1 of the events could not be read" in notes and "no time" in notes
    [event] = tracerec.json("events", SAMPLE, "--name", "main", "-n", 1)["events"]
    assert event["fields"]["arg_file"] == 'a}"b'


def test_flows_lead_from_slice_to_slice(tracerec):
    (tracerec.cwd / "t").write_text("""[
        {"ph":"X","name":"post","pid":1,"tid":1,"ts":1,"dur":5,"bind_id":"0x9","flow_out":true},
        {"ph":"s","name":"hop","cat":"c","id":9,"pid":1,"tid":1,"ts":2},
        {"ph":"X","name":"run","pid":1,"tid":2,"ts":21,"dur":9,"bind_id":"0x9","flow_in":true},
        {"ph":"f","name":"hop","cat":"c","id":9,"bp":"e","pid":1,"tid":2,"ts":25}]""")
    tracerec("export", "t", "-o", "t.pftrace")
    for trace in "t", "t.pftrace":
        assert {row["name"]: row["max_ns"] for row in tracerec.json("report", trace)["latencies"]
                } == {"post": 5000, "run": 9000, "post -> run": 20_000, "hop": 23_000}


def test_complete_slices_and_pairs_keep_their_own_ends(tracerec):
    """Each thread has a complete slice and a pair, which start and end in another order."""
    times = [(start, end) for start in (5, 10, 15) for end in (16, 20, 25)]
    events, expected = [], {"x of an open pair": 10_000}
    for tid, (start, end) in enumerate(times, 1):
        events += [{"ph": "X", "name": f"x{tid}", "tid": tid, "ts": 10, "dur": 10},
                   {"ph": "B", "name": f"b{tid}", "tid": tid, "ts": start},
                   {"ph": "E", "tid": tid, "ts": end}]
        expected |= {f"x{tid}": 10_000, f"b{tid}": (end - start) * 1000}
    events += [{"ph": "X", "name": "x of an open pair", "tid": 99, "ts": 10, "dur": 10},
               {"ph": "B", "name": "open", "tid": 99, "ts": 15}]
    (tracerec.cwd / "t").write_text(json.dumps([{**event, "pid": 1} for event in events]))
    rows = tracerec.json("report", "t", "--top", 0)["latencies"]
    assert {row["name"]: row["max_ns"] for row in rows} == expected


def test_a_global_id_pairs_across_processes(tracerec):
    (tracerec.cwd / "t").write_text("""[
        {"ph":"b","name":"load","cat":"c","id2":{"global":"0x1"},"pid":1,"tid":1,"ts":1},
        {"ph":"e","name":"load","cat":"c","id2":{"global":"0x1"},"pid":2,"tid":2,"ts":8}]""")
    tracerec("export", "t", "-o", "t.pftrace")
    for trace in "t", "t.pftrace":
        assert [row["max_ns"] for row in tracerec.json("report", trace)["latencies"]] == [7000]


def test_an_open_array_in_reverse_order_is_sorted(tracerec):
    count = 140_000
    (tracerec.cwd / "t").write_text("[" + "".join(
        f'{{"ph":"{"BE"[i % 2]}","name":"a","pid":1,"tid":1,"ts":{i * 3}}},\n'
        for i in reversed(range(count))))
    [row] = tracerec.json("report", "t")["latencies"]
    assert (row["count"], row["min_ns"], row["max_ns"]) == (count // 2, 3000, 3000)


def test_a_file_that_ends_inside_an_event_is_truncated(tracerec):
    (tracerec.cwd / "t").write_text(SAMPLE.read_text().split('"late"')[0])
    assert "ends inside the event at byte" in tracerec("report", "t", status=4).stderr
    assert tracerec.json("report", "t", "--partial")["info"]["events"] == 2


@pytest.mark.parametrize("form", [
    "\ufeff\r\n[\r\n%s\r\n]", "Monday's glitch\nroot@board:~# cat t.json\n[%s]\nroot@board:~# ",
    "%s\n",
    '{"devices": [' + '{"name": "gpu"}, ' * 1000 + '{}], "traceEvents": [%s]}',
    '{"traceEvents": [%s], "systemTraceEvents": ""}'], ids=range(5))
def test_json_as_programs_and_people_save_it(tracerec, form):
    (tracerec.cwd / "t").write_text(form % '{"ph":"X","name":"a","pid":1,"tid":1,"ts":5,"dur":3}')
    report = tracerec.json("report", "t")
    assert ([row["max_ns"] for row in report["latencies"]], report["notes"]) == ([3000], [])
    assert "System   not named by the trace" in tracerec("report", "t").stdout


def test_json_with_no_readable_event_is_refused(tracerec):
    (tracerec.cwd / "t").write_text('[{"ph":"X","name":"a","ts":"noon"}]')
    assert "none of the events of t can be read" in tracerec("report", "t", status=4).stderr


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16(tracerec, encoding):
    """The characters of four bytes cross the blocks in which the file is converted."""
    events = [{"ph": "X", "name": name, "pid": 1, "tid": 1, "ts": 2 * n, "dur": 1}
              for n, name in enumerate(["half \ud800", *["\U0001f600" * 50] * 3000])]
    text = "\ufeff" + json.dumps(events, ensure_ascii=False)
    (tracerec.cwd / "t").write_bytes(text.encode(encoding, "surrogatepass"))
    assert {row["name"]: row["count"] for row in tracerec.json("report", "t")["latencies"]} == {
        "half \ufffd": 1, "\U0001f600" * 50: 3000}


@pytest.mark.parametrize("start, end, is_told", [
    ('{"traceEvents": [', ",", True), ('{"traceEvents": [', "]}", False), ("[", ",", False)])
def test_an_object_that_ends_between_events_may_be_cut_off(tracerec, start, end, is_told):
    (tracerec.cwd / "t").write_text(
        start + '{"ph":"X","name":"a","pid":1,"tid":1,"ts":1,"dur":5}' + end)
    assert ("may be cut off" in tracerec("report", "t").stdout) == is_told


def test_a_slice_without_a_duration_has_not_ended(tracerec):
    (tracerec.cwd / "t").write_text("""[
        {"ph":"X","name":"open","pid":1,"tid":1,"ts":1,"args":{"share":0.5}},
        {"ph":"X","name":"bad","pid":1,"tid":1,"ts":2,"dur":"soon"},
        {"ph":"n","name":"step","cat":"c","id":1,"pid":1,"tid":1,"ts":3},
        {"ph":"X","name":"whole","pid":1,"tid":1,"ts":4,"dur":5}]""")
    report = tracerec.json("report", "t")
    assert [row["name"] for row in report["latencies"] if row["count"]] == ["whole"]
    assert "1 of the events could not be read" in " ".join(report["notes"])
    assert tracerec.json("events", "t")["events"][0]["fields"]["arg_share"] == 0.5


@pytest.mark.parametrize("form", ['{"traceEvents": [%s]}', "[%s]", "%s"])
def test_the_events_after_a_torn_one_are_read(tracerec, form):
    events = [json.dumps({"name": "s", "ph": "X", "ts": 100 * n, "dur": 1, "pid": 1, "tid": 1})
              for n in range(6)]
    events[2] = events[2][1:]
    (tracerec.cwd / "t").write_text(form % ",\n".join(events))
    report = tracerec.json("report", "t")
    assert [row["count"] for row in report["latencies"]] == [5]
    assert any("1 of the events could not be read" in note for note in report["notes"])
