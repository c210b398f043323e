"""The index's cache, and answers from the index against those from a pass over the trace."""

import base64
import fcntl
import json
import os
import random
import re
import resource
import shutil
import signal
import subprocess
import time
import zlib

import pytest

from support import waits
from support import phoenix, rpc
from support.ctf import unpack
from support.dat import IN_IRQ, Dat
from support.loops import MS, START, THREAD, Loop
from support.program import BUILD, ROOT
from support.terminal import Terminal

DATA = ROOT / "tests" / "data"
RECORDED = DATA / "dat" / "sched-irq.dat"
COUNT = "SELECT count(*), sum(dur_ns) FROM slices"
QUIET_SECONDS = 2.1

services = rpc.services


class Cache:
    def __init__(self, tracerec):
        self.tracerec = tracerec
        self.folder = tracerec.cwd / "cache" / "tracerec" / "index"
        self.spare = tracerec.cwd / "spare"
        self.folder.mkdir(parents=True)
        self.spare.mkdir()
        tracerec.env.update(XDG_CACHE_HOME=str(tracerec.cwd / "cache"), TMPDIR=str(self.spare),
                            TRACEREC_INDEX_CACHE_SIZE="")

    def files(self):
        return set(self.folder.iterdir())

    def ask(self, trace, *options, query=COUNT, **more):
        return self.tracerec.json("sql", trace, query, *options, **more)["rows"]

    def add(self, trace):
        before = self.files()
        self.ask(trace)
        [path] = self.files() - before
        return path


@pytest.fixture
def cache(tracerec):
    return Cache(tracerec)


def stopping_at(*changes):
    """Options for a process that the kernel stops at the first change of a kind in each folder."""
    def watch():
        for folder, change in changes:
            fd = os.open(folder, os.O_RDONLY)
            os.set_inheritable(fd, True)
            fcntl.fcntl(fd, fcntl.F_SETSIG, signal.SIGSTOP)
            fcntl.fcntl(fd, fcntl.F_NOTIFY, change)
    return {"preexec_fn": watch, "close_fds": False}


def await_stop(process):
    assert os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED).si_code == os.CLD_STOPPED


@pytest.fixture
def builder(tracerec, cache):
    """A process that stands still with a part of its index written."""
    with tracerec.start("sql", RECORDED, COUNT, "--json", **stopping_at(
            (cache.folder, fcntl.DN_MODIFY), (cache.spare, fcntl.DN_CREATE))) as process:
        try:
            await_stop(process)
            yield process
        finally:
            process.kill()


def resume(process):
    process.send_signal(signal.SIGCONT)
    return json.loads(process.communicate()[0])["rows"]


def one_slice(path, ns=500):
    trace = Dat()
    trace.at(1000).switch(0, 7).marker("go")
    trace.at(1000 + ns).marker("done").switch(7, 0)
    return trace.write(path)


def test_an_index_is_private_and_serves_every_command(tracerec, cache):
    path = cache.add(RECORDED)
    os.link(path, tracerec.cwd / "held")
    tracerec("why", RECORDED)
    tracerec("report", RECORDED, "--format", "html", "--from", "102s", "--to", "102.1s")
    assert cache.files() == {path} and path.samefile(tracerec.cwd / "held")
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_report_needs_none(tracerec, cache):
    tracerec("report", RECORDED)
    assert not cache.files()


def test_a_trace_rewritten_in_place_is_read_again(cache, tmp_path):
    path = one_slice(tmp_path / "t.dat")
    before = path.stat()
    assert cache.ask(path)[0][1] == 500
    one_slice(path, 700)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size and cache.ask(path)[0][1] == 700


def test_other_definitions_have_another_index(cache, tmp_path):
    path, query = one_slice(tmp_path / "t.dat"), "SELECT name, dur_ns FROM sections"
    assert cache.ask(path, query=query) == []
    for name in "one", "two":
        assert cache.ask(path, "--define-section", f"{name} from marker go to marker done",
                         query=query) == [[name, 500]]


def test_a_recording_is_only_read_and_its_manifest_counts(cache, tmp_path):
    folder = tmp_path / "recording"
    folder.mkdir()
    one_slice(folder / "trace.dat")
    for status, events in ("none", 0), ("lost", 3):
        (folder / "manifest.json").write_text(json.dumps({
            "schema": "tracerec.recording/1", "status": "complete", "tool": "tracefs",
            "files": [], "loss": {"status": status, "events": events, "details": [
                {"cause": "overrun", "cpu": 0, "events": events}][:events]}}))
        before = {path: path.stat().st_ctime_ns for path in (folder, *folder.iterdir())}
        assert cache.ask(folder, query="SELECT value FROM info WHERE key = 'loss'") == [[status]]
        assert {path: path.stat().st_ctime_ns for path in (folder, *folder.iterdir())} == before


def test_a_damaged_index_is_built_again(cache):
    path = cache.add(RECORDED)
    sound, answer = path.read_bytes(), cache.ask(RECORDED)
    flipped = [sound[:at] + bytes([sound[at] ^ 1]) + sound[at:][1:]
               for at in (0, len(sound) // 2, -20, -1)]
    for damaged in *flipped, b"", sound[:10], sound[:len(sound) // 2], sound[:-1], sound + b"\0":
        path.write_bytes(damaged)
        assert cache.ask(RECORDED) == answer
        assert path.read_bytes() != damaged and path.stat().st_size == len(sound)


def test_a_killed_builder_leaves_nothing_that_is_trusted_or_kept(cache, builder):
    builder.kill()
    builder.wait()
    [draft] = cache.files()
    assert draft.stat().st_size and draft.suffix != ".index"
    assert cache.ask(RECORDED) == cache.ask(RECORDED, env={"TRACEREC_INDEX_CACHE_SIZE": "0"})
    assert [path.suffix for path in cache.files()] == [".index"]


def test_two_can_build_one_index_at_once(cache, builder):
    [draft] = cache.files()
    answer = cache.ask(RECORDED)
    assert draft.exists()
    assert resume(builder) == answer == cache.ask(RECORDED)
    assert [path.suffix for path in cache.files()] == [".index"]


def test_the_cache_can_be_emptied_under_a_builder(cache, builder):
    shutil.rmtree(cache.folder)
    assert resume(builder) == cache.ask(RECORDED)


def test_a_full_cache_is_emptied_and_the_answer_still_comes(cache, builder, tmp_path):
    """A limit on the size of files stands for the full disk, until the other folder is used."""
    cache.add(one_slice(tmp_path / "t.dat"))
    soft, hard = resource.prlimit(builder.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(builder.pid, resource.RLIMIT_FSIZE, (1000, hard))
    builder.send_signal(signal.SIGCONT)
    await_stop(builder)
    resource.prlimit(builder.pid, resource.RLIMIT_FSIZE, (soft, hard))
    answer = resume(builder)
    assert not cache.files() and not any(cache.spare.iterdir())
    assert answer == cache.ask(RECORDED)


def test_it_works_without_a_writable_cache_and_says_so_without_any_room(tracerec, cache):
    answer = cache.ask(RECORDED)
    tracerec.env["XDG_CACHE_HOME"] = str(RECORDED)
    assert cache.ask(RECORDED) == answer and not any(cache.spare.iterdir())
    cache.spare.rmdir()
    said = tracerec("why", RECORDED, status=1).stderr
    assert f"cannot write the trace's index in {cache.spare}" in said and "TMPDIR" in said


def test_the_least_recently_used_go_beyond_the_limit(tracerec, cache, tmp_path):
    traces = [one_slice(tmp_path / f"{name}.dat") for name in "abc"]
    first, second = map(cache.add, traces[:2])
    os.utime(first, (1, 1))
    os.utime(second, (2, 2))
    tracerec.env["TRACEREC_INDEX_CACHE_SIZE"] = f"{first.stat().st_size * 5 // 2 // 1024}K"
    cache.ask(traces[0])
    third = cache.add(traces[2])
    assert cache.files() == {first, third}

    assert cache.ask(RECORDED) == cache.ask(RECORDED, env={"TRACEREC_INDEX_CACHE_SIZE": "0"})
    assert cache.files() == {first, third}
    assert "TRACEREC_INDEX_CACHE_SIZE" in tracerec(
        "why", RECORDED, env={"TRACEREC_INDEX_CACHE_SIZE": "lots"}, status=2).stderr


def test_the_files_are_limited_too(cache):
    for number in range(300):
        (cache.folder / f"{number}.index").touch()
    assert cache.add(RECORDED) and len(cache.files()) == 256


def hold_up(process):
    time.sleep(QUIET_SECONDS)
    process.send_signal(signal.SIGCONT)


def test_a_long_pass_shows_progress_on_a_terminal(tracerec, cache):
    with Terminal(tracerec, "why", RECORDED, close_fds=False,
                  prepare=stopping_at((cache.folder, fcntl.DN_MODIFY))["preexec_fn"]) as terminal:
        await_stop(terminal.process)
        hold_up(terminal.process)
        terminal.expect("events read: ")
        terminal.expect("wakeup")
        assert terminal.status() == 0


def hold_up_a_service(tracerec, cache):
    """Its first message; None if the building thread got far before the stop reached it."""
    with tracerec.start("serve", "--stdio", stdin=subprocess.PIPE,
                        **stopping_at((cache.folder, fcntl.DN_MODIFY))) as service:
        try:
            print(json.dumps(rpc.request(5, "trace.why", trace=str(RECORDED))), file=service.stdin,
                  flush=True)
            await_stop(service)
            [draft] = cache.files()
            if draft.stat().st_size > 300_000:
                draft.unlink()
                return None
            hold_up(service)
            return json.loads(service.stdout.readline())
        finally:
            service.kill()


def test_a_long_pass_sends_notices_in_a_service(tracerec, cache):
    notice = next(filter(None, (hold_up_a_service(tracerec, cache) for _ in range(200))))
    rpc.check_notification(notice["method"], notice["params"])
    assert [notice["params"][key] for key in ("id", "kind", "text")] == [
        5, "progress", "events read"]
    assert 0 < notice["params"]["done"] <= 41860


def frames():
    """A periodic thread with sections, a counter, levels and two gaps."""
    loop = Loop()
    for cycle in range(1, 121):
        loop.sleep_until(START + cycle * 10 * MS)
        loop.at().marker(f"B|{THREAD}|frame").marker(f"B|{THREAD}|layout")
        if cycle % 7 == 1:
            loop.at().marker(f"C|{THREAD}|queue|{cycle % 5}").marker(f"I|{THREAD}|step {cycle}")
            loop.at().event("cpu_frequency", state=1000 * cycle).event("cpu_idle", state=cycle % 2)
        loop.be_preempted(12 * MS if cycle % 25 == 0 else MS)
        loop.at().marker(f"E|{THREAD}")
        if cycle in (40, 90):
            loop.trace.lose(0, 5)
        loop.compute(MS)
        loop.at().marker(f"E|{THREAD}")
    return loop


def test_the_spans_of_every_kind_are_the_trackers(tmp_path):
    traces = [frames().write(tmp_path / "frames.dat"),
              waits.one_of_each().write(tmp_path / "waits.dat"),
              waits.one_of_each(lose=True).write(tmp_path / "cut.dat"),
              phoenix.lock_contention().write(tmp_path / "phoenix"),
              unpack("lttng-discarded", tmp_path), *DATA.glob("dat/function-*"),
              *DATA.glob("perfetto/*")]
    done = subprocess.run([BUILD / "tests/unit/test-index", "-p", "/index/spans", *traces],
                          env={**os.environ, "G_TEST_SRCDIR": str(ROOT)}, capture_output=True,
                          errors="replace")
    assert done.returncode == 0, done.stdout + done.stderr
    assert set(re.findall(r"kind (\w+) [1-9]", done.stdout)) >= {
        "wakeup", "irq", "softirq", "timer", "syscall", "function", "lock_wait", "lock_hold",
        "section", "counter", "instant", "frequency", "idle", "cycle", "block_io", "workqueue",
        "fence", "reclaim", "page_fault"}


def page_data(tracerec, *args):
    page = tracerec("report", *args, "--format", "html").stdout
    packed = max(re.findall(r"[\w+/=]+", page), key=len)
    return json.loads(zlib.decompress(base64.b64decode(packed)))


def shifted(value, origin, key=""):
    if isinstance(value, dict):
        return {name: shifted(item, origin, name) for name, item in value.items()}
    if isinstance(value, list):
        return [shifted(item, origin) for item in value]
    is_time = key.endswith("at_ns") or key in ("from_ns", "to_ns", "start_ns", "end_ns")
    return value - origin if is_time and value is not None else value


def assert_the_page_has_the_report(tracerec, *args):
    data = page_data(tracerec, *args)
    want = shifted(tracerec.json("report", *args, "--sort", "max"), int(data["origin"]))
    for report in data["report"], want:
        report["latencies"].sort(key=lambda row: [str(row[key]) for key in ("kind", "name", "id",
                                                                            "max_at_ns")])
        for row in report["latencies"]:
            row.pop("why", None), row.pop("no_why", None)
    assert data["report"] == {key: want[key] for key in data["report"]}, args
    return want


def test_the_page_of_a_range_has_the_report_of_that_range(tracerec, cache, tmp_path):
    path = frames().write(tmp_path / "t.dat")
    for first, last, *more in [(1, 1300), (205, 795), (355, 420), (401.5, 540), (440, 905),
                               (500.05, 640.05), (300, 700, "--cpu", 0, "--pid", THREAD)]:
        report = assert_the_page_has_the_report(
            tracerec, path, "--from", f"{START + round(first * MS)}ns",
            "--to", f"{START + round(last * MS)}ns", *more)
        assert report["counters"] and report["loss"]["status"] == "lost"
    assert report["periodic_threads"]


@pytest.mark.parametrize("name", ["dat/sched-stacks.dat", "dat/function-graph.dat",
                                  "perfetto/sched.pftrace", "lttng-discarded"])
def test_so_has_that_of_a_recorded_trace(tracerec, cache, tmp_path, name):
    path = DATA / name if "/" in name else unpack(name, tmp_path)
    times = [ts for [ts] in cache.ask(path, query="SELECT ts_ns FROM events")]
    dice = random.Random(1)
    for _ in range(4):
        first = dice.randrange(len(times) - 500)
        assert_the_page_has_the_report(tracerec, path, "--from", f"{times[first]}ns",
                                       "--to", f"{times[first + 500]}ns")


@pytest.mark.parametrize("start", [2**53 + 1, 2**62 + 1])
def test_huge_times_are_kept(tracerec, cache, tmp_path, start):
    trace = Dat()
    trace.at(start).switch(0, 7)
    trace.at(start + 500).switch(7, 0)
    path = trace.write(tmp_path / "t.dat")
    query = f"SELECT start_ns, dur_ns FROM slices WHERE start_ns = {start}"
    assert cache.ask(path, query=query) == [[start, 500]]
    assert assert_the_page_has_the_report(tracerec, path)["info"]["start_ns"] == 0


@rpc.under("plain")
def test_the_timeline_has_the_modules_tracks(services, tmp_path):
    trace = waits.work_items()
    trace.at(START + 5000 * MS).marker("S|7|touch|1")
    trace.at(START + 5100 * MS).marker("F|7|touch|1")
    path, client = str(trace.write(tmp_path / "t.dat")), services.stdio()

    def tracks(**window):
        timeline = client.call("trace.timeline", trace=path, width=10000, **window)
        return {track["kind"]: [(start / MS, ns / MS, timeline["labels"][label])
                                for start, ns, label, *_ in track["slices"]]
                for track in timeline["threads"][0]["tracks"] + timeline["tracks"]}

    assert tracks() == {"section": [(5000, 100, "touch")], "workqueue": [
        (100 * i, 6 if i == 40 else 2, "flush_disk") for i in range(1, 41)]}
    assert tracks(**{"from": f"{START + 201 * MS}ns", "to": f"{START + 250 * MS}ns"}) == {
        "workqueue": [(0, 1, "flush_disk")]}


def test_an_interrupt_that_holds_a_timer_starts_at_its_entry(tracerec, tmp_path):
    trace = Dat()
    trace.at(START).switch(0, 7)
    for ms, event, fields in [(1, "irq_handler_entry", {"irq": 11, "name": "arch_timer"}),
                              (3, "hrtimer_expire_entry", {"function": trace.symbol("tick")}),
                              (4, "hrtimer_expire_exit", {}), (5, "irq_handler_exit", {"irq": 11})]:
        trace.at(START + ms * MS, flags=IN_IRQ).event(event, **fields)
    trace.at(START + 10 * MS).switch(7, 0)
    states = tracerec.json("why", trace.write(tmp_path / "t.dat"), "--thread", 7)["states"]
    assert sorted(ns for ns in states.values() if ns) == [4 * MS, 6 * MS]


@pytest.mark.parametrize("marker, start, end, count", [
    ("touch", 11, 60, 2), ("S|7|touch", 11, 60, 2), ("frame", 22, 30, 3), ("B|7|frame", 22, 30, 3)])
def test_why_takes_a_section_by_name_or_marker(tracerec, tmp_path, marker, start, end, count):
    """Touches overlap, one frame begins as another ends, and another marker shares their name."""
    trace = Dat()
    trace.at(START).switch(0, 7)
    for ms, text in [(10, "S|7|touch|1"), (11, "S|7|touch|2"), (12, "F|7|touch|1"),
                     (20, "B|7|frame"), (22, "E|7"), (22, "B|7|frame"), (30, "E|7"),
                     (31, "frame presented"), (40, "B|7|frame"), (41, "E|7"),
                     (58, "frame presented"), (60, "F|7|touch|2")]:
        trace.at(START + ms * MS).marker(text)
    path = trace.write(tmp_path / "t.dat")
    window = tracerec.json("why", path, "--from-marker", marker)["window"]
    assert (window["from_ns"], window["to_ns"], window["longest_of"]) == (
        START + start * MS, START + end * MS, count)
