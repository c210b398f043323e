"""`tracerec merge`, on files that the tests write."""

import json

from support.dat import SLEEPING, Dat

MS = 1_000_000


def runs(*times_ms, tid=7):
    """Thread `tid` runs for 1 ms from each time."""
    trace = Dat()
    for ms in times_ms:
        trace.at(ms * MS).switch(0, tid)
        trace.at((ms + 1) * MS).switch(tid, 0, SLEEPING)
    return trace


def times(tracerec, path):
    lines = tracerec("events", path, "--format", "jsonl").stdout.splitlines()
    return [json.loads(line)["ts_ns"] for line in lines]


def test_an_offset_makes_two_machines(tracerec):
    runs(10, 30).write(tracerec.cwd / "a.dat")
    runs(1020).write(tracerec.cwd / "b.dat")
    result = tracerec.json("merge", "a.dat", "b.dat", "--offset", "-1s", "-o", "ab")
    assert result["traces"] == [
        {"machine": "a", "path": "a/a.dat", "origin": "a.dat", "offset_ns": 0},
        {"machine": "b", "path": "b/b.dat", "origin": "b.dat", "aligned_by": "offset",
         "offset_ns": -1000 * MS}]
    assert times(tracerec, "ab") == [ms * MS for ms in (10, 11, 20, 21, 30, 31)]
    assert tracerec.json("verify", "ab")["ok"]
