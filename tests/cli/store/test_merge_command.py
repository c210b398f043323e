"""`tracerec merge`, on files that the tests write."""

import hashlib
import json
import random

import pytest

from support import ctf
from support.dat import SLEEPING, Dat
from support.perf_file import KERNEL, PerfFile
from support.recording import visible

MS = 1_000_000
S = 1000 * MS
HOST_NS = 777_000 * S


def runs(*times_ms, tid=7, **options):
    """Thread `tid` runs for 1 ms from each time."""
    trace = Dat(**options)
    for ms in times_ms:
        trace.at(ms * MS).switch(0, tid)
        trace.at((ms + 1) * MS).switch(tid, 0, SLEEPING)
    return trace


def marks(times_ns, **options):
    trace = Dat(**options)
    for ns in times_ns:
        trace.at(ns, tid=7).marker(f"at {ns}")
    return trace


def rows(tracerec, path):
    return map(json.loads, tracerec("events", path, "--format", "jsonl").stdout.splitlines())


def times(tracerec, path):
    return [row["ts_ns"] for row in rows(tracerec, path)]


def as_recording(folder, trace, readings, host="one", wall_ns=0):
    """A recording of the board `folder.name`, with (sent, board, received) for each reading."""
    folder.mkdir()
    data = bytes(trace)
    digest = hashlib.sha256(data).hexdigest()
    (folder / "trace.dat").write_bytes(data)
    (folder / "SHA256SUMS").write_text(f"{digest}  trace.dat\n")
    (folder / "manifest.json").write_text(json.dumps({
        "schema": "tracerec.recording/1", "board": {"name": folder.name}, "boot_id": folder.name,
        "files": [{"path": "trace.dat", "bytes": len(data), "sha256": digest}],
        "clock_readings": {
            "clock": "local", "host_boot_id": host, "host_wall_offset_ns": wall_ns,
            "resolution_ns": 1, "readings": [
                dict(zip(("sent_ns", "board_ns", "received_ns"), each)) for each in readings]}}))


def exact(*times_ns, host_ns=HOST_NS):
    return [(ns + host_ns, ns, ns + host_ns) for ns in times_ns]


@pytest.fixture
def pair(tracerec):
    runs(10, 30).write(tracerec.cwd / "a.dat")
    runs(1020).write(tracerec.cwd / "b.dat")
    return "a.dat", "b.dat"


def test_an_offset_makes_two_machines(tracerec, pair):
    result = tracerec.json("merge", *pair, "--offset", "-1s", "-o", "ab")
    assert result["traces"] == [
        {"machine": "a", "path": "a/a.dat", "origin": "a.dat", "offset_ns": 0},
        {"machine": "b", "path": "b/b.dat", "origin": "b.dat", "aligned_by": "offset",
         "offset_ns": -1000 * MS}]
    assert times(tracerec, "ab") == [ms * MS for ms in (10, 11, 20, 21, 30, 31)]
    assert tracerec.json("verify", "ab")["ok"]


@pytest.mark.parametrize("options, complaint", [
    ((), "do not overlap: aligned by clock, b.dat starts 989 ms after a.dat ends"),
    (("--offset", "-2s"), "b.dat ends 989 ms before a.dat starts"),
    (("--name", "x", "--name", "y"), "give --offset"),
    (("--by", "wall"), "do not both tell the wall-clock time"),
    (("--by", "readings"), "do not both have clock readings"),
    (("--name", "x"), "once for each"),
    (("--offset", "a.dat=1s"), "none of the traces after the first"),
    (("--offset", "1s", "--offset", "b.dat=2s"), "twice"),
    (("--offset", "soon"), "soon"),
])
def test_a_refusal_leaves_nothing(tracerec, pair, options, complaint):
    assert complaint in tracerec("merge", *pair, *options, "-o", "ab", status=2).stderr
    assert sorted(path.name for path in tracerec.cwd.iterdir()) == list(pair)


def test_times_before_the_first_clock_began_lift_all(tracerec):
    runs(10, 30).write(tracerec.cwd / "a.dat")
    runs(500, 1020).write(tracerec.cwd / "b.dat")
    said = tracerec("merge", "a.dat", "b.dat", "--offset", "-1s", "-o", "ab").stdout
    assert "1.00 s later than in a.dat" in said
    assert times(tracerec, "ab")[::2] == [ms * MS for ms in (500, 1010, 1020, 1030)]


def test_one_boot_in_two_formats_is_aligned_by_its_clock(tracerec):
    runs(10, 30).write(tracerec.cwd / "a.dat")
    samples = PerfFile()
    samples.sample(10 * MS + 5, 7, KERNEL, 0x1000)
    (tracerec.cwd / "perf.data").write_bytes(samples.as_file())
    result = tracerec.json("merge", "a.dat", "perf.data", "-o", "ab")
    assert [(trace["machine"], trace.get("aligned_by")) for trace in result["traces"]] == [
        ("board", None), ("board", "clock")]
    assert any("taken to be of one boot" in warning for warning in result["warnings"])
    assert times(tracerec, "ab") == [10 * MS, 10 * MS + 5, 11 * MS, 30 * MS, 31 * MS]


def test_what_two_traces_of_a_boot_both_have_counts_once(tracerec):
    one, other = runs(10, 20, 30), runs(20, 30, 40)
    one.at(32 * MS, tid=7).marker("only here")
    one.at(45 * MS, tid=7).marker("and here")
    other.at(42 * MS, tid=7).marker("only there")
    one.write(tracerec.cwd / "a.dat")
    other.write(tracerec.cwd / "b.dat")
    said = tracerec("merge", "a.dat", "b.dat", "-o", "ab").stdout
    assert "read from a.dat and not from b.dat: sched_switch\n" in said
    assert times(tracerec, "ab") == [ms * MS for ms in (10, 11, 20, 21, 30, 31, 32, 40, 41, 42, 45)]


def test_a_thread_does_not_run_on_where_no_trace_has_switches(tracerec):
    one = runs(10)
    one.at(20 * MS).switch(0, 7)
    one.at(22 * MS).wakeup(8)
    one.write(tracerec.cwd / "a.dat")
    marks([MS, 15 * MS, 900 * MS]).write(tracerec.cwd / "b.dat")
    assert "887 ms of b.dat lie outside" in tracerec("merge", "a.dat", "b.dat", "-o", "ab").stdout
    report = tracerec.json("report", "ab")
    assert [task["cpu_ns"] for task in report["threads"] if task["tid"] == 7] == [3 * MS]
    assert report["info"]["events"] == 5 and report["loss"]["status"] == "none"


@pytest.mark.parametrize("other, complaint", [
    (marks([20 * MS, 21 * MS], clock="mono"), "their clocks are 'local' and 'mono'"),
    (runs(20, kernel="6.1.0"), "their kernels are 6.12.0 and 6.1.0"),
    (runs(20, 40), "their CPUs ran different threads"),
])
def test_traces_that_differ_are_not_taken_to_share_a_clock(tracerec, other, complaint):
    runs(10, 30).write(tracerec.cwd / "a.dat")
    other.write(tracerec.cwd / "b.dat")
    assert complaint in tracerec("merge", "a.dat", "b.dat", "-o", "ab", status=2).stderr
    tracerec("merge", "a.dat", "b.dat", "--by", "clock", "-o", "ab")
    assert len(times(tracerec, "ab")) == 4 + len(times(tracerec, "b.dat"))


def test_two_machines_meet_by_their_wall_clocks(tracerec):
    for name, booted_ns, times_ms in ("a", 0, (5010, 5030)), ("b", 5 * S, (20,)):
        trace = ctf.LttngTrace(offset=1_700_000_000 * S + booted_ns, hostname=name,
                               clock=ctf.CLOCK[:-1] + name)
        trace.packet(0, [ctf.switch(ms * MS, (0, "idle"), (7, "app")) for ms in times_ms])
        trace.write(tracerec.cwd / name)
    result = tracerec.json("merge", "a", "b", "-o", "ab")
    assert result["traces"][1] == {"machine": "b", "path": "b/ctf", "origin": "b",
                                   "aligned_by": "wall", "offset_ns": 5 * S}
    assert times(tracerec, "ab") == [5010 * MS, 5020 * MS, 5030 * MS]


def test_a_machine_may_have_several_traces(tracerec, pair):
    marks([1020 * MS + 5]).write(tracerec.cwd / "c.dat")
    result = tracerec.json("merge", *pair, "c.dat", "--name", "x", "--name", "y z", "--name", "y z",
                           "--offset", "y z=-1s", "-o", "ab")
    assert [trace["path"] for trace in result["traces"]] == ["x/a.dat", "y_z"]
    assert times(tracerec, "ab")[2:5] == [20 * MS, 20 * MS + 5, 21 * MS]
    assert times(tracerec, "ab/y_z") == [1020 * MS, 1020 * MS + 5, 1021 * MS]
    assert tracerec.json("verify", "ab")["ok"]
    said = tracerec("merge", "ab", "a.dat", "-o", "c", status=2).stderr
    assert "several machines already" in said


@pytest.mark.parametrize("seed", range(12))
def test_the_bound_holds_whatever_the_link_and_the_drift(tracerec, seed):
    """The first board's readings are exact, and its clock is the true time."""
    chance = random.Random(seed)
    there_ns, back_ns = (chance.choice([50_000, 20 * MS]) for _ in range(2))
    inside = seed % 2
    rate = 1 + chance.uniform(-1, 1) * (0.0009 if inside else 0.05)
    steps_ns = 30 * MS if seed >= 10 else 0

    def shown(true_ns):
        return round(5000 * S + true_ns * rate) + steps_ns * (true_ns > 14 * S)

    moments = [10 * S + n * S // 4 for n in range(41)]
    asked = [12, 13, 15][:1 + seed % 3] if inside and not steps_ns else [9, 11, 13, 15, 17, 21]
    readings = [(HOST_NS + s * S - there_ns - chance.randrange(100_000), shown(s * S),
                 HOST_NS + s * S + back_ns + chance.randrange(100_000)) for s in asked]
    as_recording(tracerec.cwd / "a", runs(10_000, 20_000), exact(9 * S, 21 * S))
    as_recording(tracerec.cwd / "b", marks(map(shown, moments)), readings)

    a, b = tracerec.json("merge", "a", "b", "-o", "ab")["traces"]
    found = [row["ts_ns"] for row in rows(tracerec, "ab") if "buf" in row["fields"]]
    assert len(found) == len(moments) and b["aligned_by"] == "readings"
    assert max(abs(ns - true) for ns, true in zip(found, moments)) <= a["error_ns"] + b["error_ns"]
    if not inside and not steps_ns:
        assert b["error_ns"] <= (there_ns + back_ns) / 2 + 200_000


def test_readings_of_two_hosts_meet_by_the_wall_clock(tracerec):
    as_recording(tracerec.cwd / "a", runs(10, 30), exact(0, S), wall_ns=7 * S)
    as_recording(tracerec.cwd / "b", runs(1020), exact(S, 2 * S, host_ns=HOST_NS + 4 * S),
                 host="two", wall_ns=2 * S)
    a, b = tracerec.json("merge", "a", "b", "-o", "ab")["traces"]
    assert (b["aligned_by"], b["offset_ns"], "error_ns" in b) == ("wall", -S, False)


def test_a_damaged_recording_is_not_given_new_hashes(tracerec, pair):
    as_recording(tracerec.cwd / "r", runs(20), exact(0))
    runs(21).write(tracerec.cwd / "r" / "trace.dat")
    said = tracerec("merge", "a.dat", "r", "-o", "ab", status=4).stderr
    assert "r does not match its manifest" in said
    assert visible(tracerec.cwd) == [*pair, "r"]
