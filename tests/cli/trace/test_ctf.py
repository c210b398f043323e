"""Reading CTF: LTTng's, perf's, Phoenix-RTOS's and anybody's, with babeltrace2 as the oracle."""

import collections
import json
import os
import random
import select
import shutil
import signal
import struct
import time
from pathlib import Path

import pytest

from support import phoenix
from support.ctf import LttngTrace, babeltrace, switch, unpack, wakeup

IDLE, APP, OTHER = (0, "swapper/0"), (40, "app"), (41, "other")


def listed(tracerec, path, *options):
    out = tracerec("events", path, "--format", "jsonl", *options).stdout
    return [json.loads(line) for line in out.splitlines()]


def latency(report, kind, name):
    row, = [row for row in report["latencies"] if (row["kind"], row["name"]) == (kind, name)]
    return row


def thread(report, tid):
    row, = [row for row in report["threads"] if row["tid"] == tid]
    return row


def gaps(report):
    return [(gap["cause"], gap["cpu"], gap["events"], gap["from_ns"], gap["to_ns"])
            for gap in report["loss"]["details"]]


def woken_once(**options):
    """Thread 40 wakes at 2000 and runs from 2500 to 4000."""
    return LttngTrace(**options).packet(0, [
        switch(1000, APP, IDLE), wakeup(2000, APP), switch(2500, IDLE, APP, 0),
        switch(4000, APP, IDLE)])


def check_woken_once(report):
    assert latency(report, "wakeup", "app")["max_ns"] == 500
    assert (thread(report, 40)["cpu_ns"], thread(report, 40)["prio"]) == (1500, 120)
    assert (report["info"]["start_ns"], report["loss"]["status"]) == (1000, "none")


def check_against_babeltrace(tracerec, program, path):
    events, discarded = babeltrace(program, path)
    report = tracerec.json("report", path)
    assert report["event_counts"] == collections.Counter(name for _, name in events)
    ours = [(event["ts_ns"], event["event"]) for event in listed(tracerec, path)]
    assert [ns for ns, _ in ours] == sorted(ns for ns, _ in ours)
    assert sorted(ours) == sorted(events)
    assert sorted(gap[2:] for gap in gaps(report) if "discarded" in gap[0]) == sorted(discarded)
    return report


@pytest.mark.parametrize("name, events, status, lost", [
    ("lttng-kernel", 50897, "none", 0), ("lttng-discarded", 2753, "lost", 28918),
    ("lttng-snapshot", 11005, "lost", None), ("lttng-ust", 256, "none", 0),
    ("lttng-empty", 0, "none", 0)])
def test_recorded_traces_match_babeltrace(tracerec, need, tmp_path, name, events, status, lost):
    report = check_against_babeltrace(tracerec, need("babeltrace2"), unpack(name, tmp_path))
    assert report["info"]["events"] == events
    assert (report["loss"]["status"], report["loss"]["events"]) == (status, lost)
    assert report["loss"]["lower_bound"] == (name == "lttng-snapshot")


@pytest.mark.parametrize("name, events, calls", [
    ("kernel-wget", 28383, 7000), ("le32-kernel-ltsi", 31556, 1700),
    ("kernel-ust-discarded", 4272, 0)])
def test_public_traces_match_babeltrace(tracerec, need, shared, name, events, calls):
    report = check_against_babeltrace(tracerec, need("babeltrace2"), shared / "public/ctf" / name)
    assert report["info"]["events"] == events
    assert sum(row["count"] for row in report["latencies"] if row["kind"] == "syscall") >= calls


def test_public_traces_that_babeltrace_cannot_read(tracerec, shared):
    folder = shared / "public/ctf"
    # Its packets overlap in time. The program wrote a million events.
    report = tracerec.json("report", folder / "ust-lost")
    assert report["incomplete"] and report["info"]["events"] + report["loss"]["events"] == 10**6


def test_fields_contexts_and_system_calls_of_a_recorded_trace(tracerec, tmp_path):
    path = unpack("lttng-kernel", tmp_path)
    fork, = listed(tracerec, path, "-e", "sched_process_fork", "-n", 1)
    assert (fork["tid"], fork["thread"], fork["cpu"]) == (136, "sh", 1)
    assert {"child_tid": 198, "vtids": "[198]", "procname": "sh"}.items() <= fork["fields"].items()
    poll, = listed(tracerec, path, "-e", "syscall_exit_epoll_pwait", "-n", 1)
    assert poll["fields"]["fds"].startswith("[{data_union={u64=0x22, fd=34}, raw_events=0x1")

    report = tracerec.json("report", path)
    exits = listed(tracerec, path, "-e", "syscall_exit_openat")
    failed = [event for event in exits if event["fields"]["ret"] < 0]
    opens = latency(report, "syscall", "openat")
    assert failed and (opens["count"], opens["errors"]) == (len(exits), len(failed))
    assert thread(report, 179)["pid"] == 172
    assert report["info"]["kernel"] == "6.12.117+deb13-arm64"


def test_faster_metadata_gives_the_same_events(tracerec, tmp_path):
    """Without a temporary folder, the library gets the trace's own metadata."""
    command = "events", unpack("lttng-kernel", tmp_path), "--format", "csv"
    plain = tracerec(*command, env={"TMPDIR": str(tmp_path / "absent")}).stdout
    assert "prev_comm=Client manageme" in plain and tracerec(*command).stdout == plain


@pytest.mark.parametrize("order", ["le", "be"])
def test_either_byte_order(tracerec, need, tmp_path, order):
    path = woken_once(order=order).write(tmp_path / "t")
    check_woken_once(check_against_babeltrace(tracerec, need("babeltrace2"), path))


def packetize(text, order):
    data = text.encode()
    bits = 8 * (37 + len(data))
    uuid = bytes.fromhex(text.split('uuid = "')[1][:36].replace("-", ""))
    return struct.pack(order + "I16sIII5B", 0x75D11D57, uuid, 0, bits, bits, 0, 0, 0, 1, 8) + data


@pytest.mark.parametrize("order, packed", [("le", None), ("le", "<"), ("be", ">")])
def test_negative_clock_offset_is_read_from_a_copy(tracerec, tmp_path, order, packed):
    path = woken_once(order=order, offset=-7_500_000_123).write(tmp_path / "t")
    if packed:
        (path / "metadata").write_bytes(packetize((path / "metadata").read_text(), packed))
    before = {file: file.read_bytes() for file in path.iterdir()}
    (tmp_path / "temp").mkdir()
    check_woken_once(tracerec.json("report", "t", env={"TMPDIR": str(tmp_path / "temp")}))
    assert {file: file.read_bytes() for file in path.iterdir()} == before
    assert not list((tmp_path / "temp").iterdir())


@pytest.mark.parametrize("edit", [
    lambda text: text.split(b"\n", 1)[1],
    lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")], ids=["no-signature", "windows"])
def test_edited_metadata_and_stray_files(tracerec, tmp_path, edit):
    path = woken_once().write(tmp_path / "t")
    (path / "metadata").write_bytes(edit((path / "metadata").read_bytes()))
    (path / "notes.txt").write_text("from the lab\n")
    check_woken_once(tracerec.json("report", path))
    check_woken_once(tracerec.json("report", path / "channel_0"))


def test_rotated_chunks_and_files_are_one_trace(tracerec, need, tmp_path):
    trace = LttngTrace().packet(0, [switch(1000, APP, IDLE), wakeup(2000, APP)])
    trace.write(tmp_path / "t/archives/one/kernel")
    trace.packet(0, [switch(2500, IDLE, APP, 0)], file="channel_0_1")
    trace.packet(0, [switch(4000, APP, IDLE)], file="channel_0_0")
    trace.write(tmp_path / "t/archives/two/kernel")
    check_woken_once(check_against_babeltrace(tracerec, need("babeltrace2"), tmp_path / "t"))


def test_user_events_join_the_kernel_timeline(tracerec, tmp_path):
    """The domains' offsets differ, the thread is in a container, and user events were lost."""
    LttngTrace(offset=10**18, context={"vtid": 0}).packet(0, [
        switch(1000, APP, IDLE, vtid=1), wakeup(2000, APP, vtid=0),
        switch(2500, IDLE, APP, 0, vtid=0), switch(4000, APP, IDLE, vtid=1),
    ]).write(tmp_path / "t/kernel")
    user = LttngTrace(offset=10**18 + 5000, context={"vtid": 0}, tracer_name="lttng-ust",
                      domain="ust")
    user.packet(0, [(2600, "demo:begin", {"vtid": 1})])
    user.packet(0, [(3900, "demo:end", {"vtid": 1})], discarded=3).write(tmp_path / "t/ust/uid/0")
    assert [(event["event"], event["tid"]) for event in listed(tracerec, "t")[2:]] == [
        ("sched_switch", 0), ("demo:begin", 40), ("demo:end", 40), ("sched_switch", 40)]
    report = tracerec.json("report", "t")
    assert gaps(report) == [("user_discarded", 0, 3, 2600, 3900)]
    assert thread(report, 40)["cpu_ns"] == 1500
    assert {row["name"] for row in report["user_events"]} == {"demo:begin", "demo:end"}


def test_traces_of_two_boots_are_lined_up_and_pointed_out(tracerec, tmp_path):
    woken_once(offset=-10**9).write(tmp_path / "t/a")
    woken_once(offset=10**9, clock="00000000-0000-0000-0000-000000000001").write(tmp_path / "t/b")
    report = tracerec.json("report", "t")
    assert report["info"]["end_ns"] == 2 * 10**9 + 4000
    assert "2 different boots" in " ".join(report["notes"])


def test_each_kind_of_loss_has_its_range_and_no_span_crosses_it(tracerec, tmp_path):
    trace = LttngTrace().packet(0, [switch(1000, APP, IDLE), wakeup(2000, APP)])
    trace.packet(0, [switch(3000, IDLE, APP, 0), switch(3500, APP, IDLE)], skipped=2)
    trace.packet(1, [wakeup(5000, OTHER), wakeup(6000, OTHER)], discarded=7)
    trace.packet(2, [wakeup(1500, OTHER)], skipped=5)
    report = tracerec.json("report", trace.write(tmp_path / "t"))
    assert gaps(report) == [("overwritten", 2, None, 1000, 1500),
                            ("lost_packets", 0, None, 2000, 3000), ("discarded", 1, 7, 5000, 6000)]
    assert report["loss"]["lower_bound"] and not report["latencies"]


@pytest.mark.parametrize("kernel, minor, word, state", [
    ("6.12.0", 13, 256, "preempted"), ("6.12.0", 13, 128, "idle"), ("6.12.0", 13, 2, "blocked"),
    ("4.15.0", 9, 4096, "preempted"), ("4.15.0", 9, 1026, "idle"), ("4.15.0", 9, 258, "blocked"),
    ("3.10.31", 5, 1024, "preempted"), ("3.10.31", 5, 130, "blocked")])
def test_states_as_each_version_writes_them(tracerec, tmp_path, kernel, minor, word, state):
    LttngTrace(kernel_release=kernel, tracer_minor=minor).packet(0, [
        switch(1000, APP, IDLE, word), switch(1700, IDLE, APP, 0)]).write(tmp_path / "t")
    assert thread(tracerec.json("report", "t"), 40)["states_ns"] == {state: 700}


@pytest.mark.parametrize("entry, leave, prefix", [
    ("sys_read", "exit_syscall", ""), ("syscall_entry_read", "syscall_exit_read", "irq_"),
    ("compat_syscall_entry_read", "compat_syscall_exit_read", "irq_")])
def test_old_and_new_event_names(tracerec, tmp_path, entry, leave, prefix):
    LttngTrace().packet(0, [
        switch(1000, IDLE, APP, 0), (1100, entry, {"fd": 3}),
        (1200, prefix + "softirq_entry", {"vec": 3}), (1250, prefix + "softirq_exit", {"vec": 3}),
        (1400, leave, {"ret": -11})]).write(tmp_path / "t")
    report = tracerec.json("report", "t")
    call = latency(report, "syscall", "read")
    assert (call["max_ns"], call["errnos"][0]["name"]) == (300, "EAGAIN")
    assert latency(report, "softirq", "NET_RX")["max_ns"] == 50


def test_recorded_perf_conversion(tracerec, need, tmp_path):
    path = unpack("perf-ctf", tmp_path)
    events, _ = babeltrace(need("babeltrace2"), path)
    counts = collections.Counter(name for _, name in events)
    report = tracerec.json("report", path)
    assert report["event_counts"] == counts
    assert report["info"]["start_ns"] == min(ns for ns, name in events if "perf_" not in name)
    assert report["samples"]["on_cpu"] == counts["cpu-clock/freq=99/"]
    assert sum(row["count"] for row in report["latencies"] if row["kind"] == "irq") == counts[
        "irq:irq_handler_exit"]
    assert latency(report, "wakeup", "rcu_sched")["count"] == 40


def test_perf_names(tracerec, tmp_path):
    def perf(tid, **fields):
        return {"perf_ip": 1, "perf_tid": tid, "perf_pid": tid, **fields}

    def switched(ns, prev, to, state):
        return ns, "sched:sched_switch", perf(
            prev[0], common_flags=1, prev_comm=prev[1], prev_pid=prev[0], prev_prio=120,
            prev_state=state, next_comm=to[1], next_pid=to[0], next_prio=120)

    LttngTrace(tracer_name="perf", machine="aarch64").packet(0, [
        switched(1000, APP, IDLE, 1),
        (2000, "sched:sched_wakeup", perf(0, common_flags=9, comm="app", pid=40, prio=120)),
        switched(2500, IDLE, APP, 0),
        (2600, "raw_syscalls:sys_enter", perf(40, common_flags=0, id=63)),
        (2700, "cpu-clock", perf(40, perf_callchain=[2**64 - 128, 0xA0, 2**64 - 512, 0xB0])),
        (2800, "raw_syscalls:sys_exit", perf(40, common_flags=0, id=63, ret=0)),
        switched(4000, APP, IDLE, 1)]).write(tmp_path / "t")
    report = tracerec.json("report", "t")
    assert latency(report, "wakeup", "app")["max_ns"] == 500
    assert latency(report, "syscall", "read")["max_ns"] == 200
    assert (thread(report, 40)["prio"], report["loss"]["status"]) == (120, "unknown")
    assert [stack["frames"] for stack in report["stacks"]] == [["0xb0", "0xa0"]]


def test_events_of_another_producer_are_listed_without_a_meaning(tracerec, tmp_path):
    report = tracerec.json("report", woken_once(tracer_name="barectf").write(tmp_path / "t"))
    assert report["event_counts"] == {"sched_switch": 3, "sched_wakeup": 1}
    assert not report["latencies"]
    assert listed(tracerec, "t")[1]["fields"]["comm"] == "app"


@pytest.mark.parametrize("start_us", [0, 2**32 - 500], ids=["plain", "wrapping"])
def test_phoenix(tracerec, need, tmp_path, start_us):
    path = phoenix.lock_contention(start_us).write(tmp_path / "t")
    report = tracerec.json("report", path)
    events, _ = babeltrace(need("babeltrace2"), phoenix.with_packet_start(path, tmp_path / "copy"))
    assert sorted((event["ts_ns"], event["event"]) for event in listed(tracerec, path)) == sorted(
        (1000 * us, name) for us, name in events)
    assert report["info"]["start_ns"] == 1000 * min(us for us, _ in events)
    assert (report["info"]["os"], report["loss"]["status"]) == ("Phoenix-RTOS", "unknown")

    def times(kind, name):
        row = latency(report, kind, name)
        return row["count"], row["min_ns"] // 1000, row["max_ns"] // 1000

    assert times("lock_wait", "uart") == (2, 0, 650)
    assert times("lock_hold", "uart") == (2, 50, 800)
    assert times("wakeup", "control") == (1, 40, 40)  # the first follows no known sleep
    assert times("irq", "irq_33") == (1, 15, 15)
    assert times("syscall", "syscall_17") == (1, 800, 800)
    assert {(row["pid"], row["name"], row["threads"], row["cpu_ns"])
            for row in report["processes"]} == {
        (2, "logger", 2, 1300000), (7, "control", 1, 370000)}
    assert (thread(report, 7)["switches"], thread(report, 8)["prio"]) == (1, 1)


@pytest.mark.parametrize("raw, with_metadata, missing", [
    (True, False, "no metadata file"), (False, False, "perf/tsdl/metadata"),
    (True, True, "lack the CPU's number")])
def test_phoenix_says_what_raw_streams_lack(tracerec, tmp_path, raw, with_metadata, missing):
    phoenix.lock_contention().write(tmp_path / "t", raw, with_metadata)
    assert missing in tracerec("report", "t", status=4).stderr


def test_phoenix_stream_that_ends_inside_an_event(tracerec, tmp_path):
    stream = phoenix.lock_contention().write(tmp_path / "t") / "channel_event0"
    os.truncate(stream, stream.stat().st_size - 1)
    assert "channel_event0" in tracerec("report", "t", status=4).stderr
    assert tracerec.json("report", "t", "--partial")["info"]["events"] == 60


def overwrite(path, at, data):
    with open(path, "r+b") as file:
        file.seek(at)
        file.write(data)


@pytest.mark.parametrize("damage, message, salvaged", [
    (lambda k: os.truncate(k / "c_1", 30000), "c_1 is cut short: its last packet", True),
    (lambda k: os.truncate(k / "c_1", 8192 + 20), "inside the header", True),
    (lambda k: os.truncate(k / "c_1", 8192), "2 of the 15 packets", True),
    (lambda k: (k / "c_1").unlink(), "c_1 is missing", True),
    (lambda k: overwrite(k / "c_1", 8192, b"junk"), "no packet at byte 8192", True),
    (lambda k: overwrite(k / "c_1", 8192 + 84, b"\xff" * 64), "c_1 cannot be decoded", True),
    (lambda k: os.truncate(k / "metadata", 5000), "metadata is cut short", False),
    (lambda k: overwrite(k / "metadata", 300, b"}}}}"), "libbabeltrace2 cannot open it", False),
    (lambda k: (k / "metadata").unlink(), "no metadata file", False),
    (lambda k: (k / "metadata").write_text(""), "metadata is empty", False)])
def test_damage_is_named_and_never_shown_as_whole(tracerec, tmp_path, damage, message, salvaged):
    path = unpack("lttng-discarded", tmp_path)
    damage(path / "kernel")
    done = tracerec("report", path, status=4)
    assert message in done.stderr and not done.stdout
    if salvaged:
        report = tracerec.json("report", path, "--partial")
        assert message in report["info"]["partial"] and 0 < report["info"]["events"] < 2753
    else:
        assert message in tracerec("report", path, "--partial", status=4).stderr


def test_random_damage_never_ends_the_program_by_a_signal(tracerec, tmp_path):
    sound, chance = unpack("lttng-discarded", tmp_path), random.Random(4)
    statuses = set()
    for number in range(25):
        path = shutil.copytree(sound, tmp_path / str(number)) / "kernel"
        file = path / chance.choice(["c_0", "c_1", "c_1", "metadata", "index/c_0.idx"])
        for _ in range(chance.choice([1, 20])):
            overwrite(file, chance.randrange(file.stat().st_size), chance.randbytes(4))
        statuses.add(tracerec("report", path, status=None).returncode)
    assert statuses == {0, 4}


def decoder_of(process):
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    deadline = time.monotonic() + 120
    while True:
        for pid in children.read_text().split():
            if Path(f"/proc/{pid}/cmdline").read_bytes().startswith(b"tracerec-ctf"):
                return int(pid)
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_an_abort_in_the_library_is_an_error(tracerec, tmp_path):
    """The listing is not read at first, so the decoder is still at work when it is aborted."""
    with tracerec.start("events", unpack("lttng-kernel", tmp_path)) as process:
        process.stdout.readline()
        os.kill(decoder_of(process), signal.SIGABRT)
        _, err = process.communicate()
    assert process.returncode == 4 and "libbabeltrace2 crashed" in err


def test_the_decoder_ends_with_its_parent(tracerec, tmp_path):
    path = unpack("lttng-kernel", tmp_path)
    with tracerec.start("events", path, env={"TMPDIR": str(tmp_path)}) as process:
        process.stdout.readline()
        decoder = os.pidfd_open(decoder_of(process))
        process.kill()
    assert select.select([decoder], [], [], 120)[0]
    os.close(decoder)


def test_metadata_without_its_streams_is_refused(tracerec):
    folder = LttngTrace().packet(0, [wakeup(10, (7, "app"))]).write(tracerec.cwd / "t")
    (folder / "channel_0").unlink()
    assert "no stream with any data" in tracerec("report", folder, status=4).stderr
