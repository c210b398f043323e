"""One recording on several boards, and the clock readings that every recording keeps."""

import contextlib
import json
import re

import pytest

from faults.proxy import Proxy
from support.recording import outcome, recording, visible
from support.rpc import services, under  # noqa: F401

MS = 1_000_000
PORT = 7000
BOTH = "-b", "qemu-arm64", "-b", "qemu-armhf"
SET_TICK = """#include <stdlib.h>
#include <sys/timex.h>
int main(int argc, char **argv)
{ return adjtimex(&(struct timex){ .modes = ADJ_TICK, .tick = atoi(argv[1]) }) < 0; }"""


@pytest.fixture
def proxy(tracerec, armhf):
    """The board "far" is qemu-armhf behind it."""
    with contextlib.closing(Proxy(armhf.port)) as proxy:
        tracerec("board", "add", "far", f"root@127.0.0.1:{proxy.port}", "--key", armhf.key)
        yield proxy


@contextlib.contextmanager
def fast_clock(board, ppm):
    """CLOCK_MONOTONIC gains so much."""
    board.compile(SET_TICK, "set-tick")
    board.sh(f"set-tick {10000 + ppm // 100}")
    try:
        yield
    finally:
        board.sh("set-tick 10000")


def markers(tracerec, folder):
    """Each marker's text and time, in their order."""
    lines = tracerec("events", folder, "--format", "jsonl").stdout.splitlines()
    return [(row["fields"]["buf"].strip(), row["ts_ns"]) for row in map(json.loads, lines)
            if "buf" in row.get("fields", {})]


def flights_ns(tracerec, folder):
    """From sending to receiving, of each request and each answer."""
    times = dict(markers(tracerec, folder))
    return [times["received" + text.removeprefix("sent")] - ns for text, ns in times.items()
            if text.startswith("sent")]


def ask(tracerec, boards, *options, count=20, pause_us=100_000):
    client, server = boards
    with server.background(f"requests serve {PORT}"):
        server.wait_for_listener(PORT)
        return tracerec.json("record", *options, "--markers", "--clock", "mono", "-o", "both", "--",
                             "requests", "ask", server.address, PORT, count, pause_us)


def test_requests_are_in_order_despite_a_lopsided_link_and_a_drift(
        tracerec, two_boards, proxy, repetition):
    proxy.delay_to_board_s = 0.02
    with fast_clock(two_boards[1], 50_000):
        result = ask(tracerec, two_boards, "-b", "qemu-arm64", "-b", "far", "--accept-host-key")
    near, far = result["traces"]
    bound_ns = near["error_ns"] + far["error_ns"]
    flights = flights_ns(tracerec, "both")
    print(f"bound {bound_ns}, quickest flight {min(flights)}, {near}, {far}")
    assert len(flights) == 40 and min(flights) > -bound_ns
    assert far["aligned_by"] == "readings" and far["error_ns"] >= 10 * MS

    times = [ns for text, ns in markers(tracerec, "both/far")]
    length_ns = times[-1] - times[0]
    planted_ppb = (1 / 1.05 - 1) * 1e9
    assert abs(far["drift_ppb"] - planted_ppb) / 1e9 * length_ns <= 2 * bound_ns


def test_two_boards_make_one_recording(tracerec, two_boards, repetition):
    before = [board.state() for board in two_boards]
    result = ask(tracerec, two_boards, *BOTH, "-e", "sched_switch", count=5, pause_us=10_000)
    assert (result["status"], result["ended_by"]) == ("complete", "program")
    assert result["program"]["exit_status"] == 0 and result["loss"]["status"] == "none"
    assert visible(tracerec.cwd / "both") == [
        "SHA256SUMS", "manifest.json", "parts.json", "qemu-arm64", "qemu-armhf"]

    own = [json.loads((tracerec.cwd / "both" / trace["path"] / "manifest.json").read_text())
           for trace in result["traces"]]
    assert result["events"] == sum(manifest["events"] for manifest in own)
    assert ["program" in manifest for manifest in own] == [True, False]
    for trace, manifest in zip(result["traces"], own):
        print(trace)
        trips = [reading["received_ns"] - reading["sent_ns"]
                 for reading in manifest["clock_readings"]["readings"]]
        assert 0 < trace["error_ns"] <= max(trips) and trace["round_trip_ns"] == min(trips)

    # The probes of the clocks are not among the markers.
    assert {re.sub(r"\d+", "", text) for text, ns in markers(tracerec, "both")} == {
        "B||request", "E|", "sent request ", "received request ", "sent answer ",
        "received answer "}
    flights = flights_ns(tracerec, "both")
    print("quickest flight", min(flights))
    assert len(flights) == 10 and min(flights) > -sum(t["error_ns"] for t in result["traces"])

    assert tracerec.json("verify", "both")["ok"]
    [listed] = tracerec.json("list", ".")["recordings"]
    assert listed["board"] == "qemu-arm64, qemu-armhf"
    for board, state in zip(two_boards, before):
        board.wait_for_state(state)


def test_one_refusal_keeps_all_boards_from_recording(tracerec, arm64, armhf):
    said = tracerec("record", *BOTH, "--tool", "trace-cmd", "-e", "sched", "-o", "both", status=2)
    assert "qemu-armhf: " in said.stderr and "setup" not in said.stderr
    assert visible(tracerec.cwd) == []


def test_a_failed_board_costs_no_other_and_is_recovered_into_the_whole(
        tracerec, arm64, armhf, proxy, repetition):
    before = armhf.state()
    with recording(tracerec, "-b", "qemu-arm64", "-b", "far", "--accept-host-key", "-e",
                   "sched_switch", "-d", "1s", "-o", "both") as process:
        proxy.cut()
        result = outcome(process, status=4)
    near, far = result["traces"]
    assert "path" in near and "path" not in far and "recover --board far" in far["failure"]
    assert [detail["cause"] for detail in result["loss"]["details"]] == ["board_missing"]
    assert "far failed" in tracerec("report", "both", status=None).stdout
    assert tracerec.json("verify", "both")["ok"]

    [recovered] = tracerec.json("recover", "-b", "far")["recordings"]
    whole = json.loads((tracerec.cwd / "both" / "manifest.json").read_text())
    assert (whole["id"], whole["status"]) == (result["id"], "recovered")
    assert whole["events"] == result["events"] + recovered["events"]
    assert whole["traces"][1]["aligned_by"] == "readings" and whole["loss"]["status"] == "none"
    assert tracerec.json("verify", "both")["ok"]
    armhf.wait_for_state(before)


@under("plain")
def test_a_service_records_on_several_boards(services, arm64, armhf):  # noqa: F811
    client = services.stdio()
    plan = client.call("record.plan", board=["qemu-arm64", "qemu-armhf"], events=["sched_switch"],
                       duration="100ms")
    assert [other["board"]["name"] for other in plan["other_boards"]] == ["qemu-armhf"]
    job = client.call("record.wait", job=client.call("record.start", plan=plan["plan"])["job"])
    assert (job["state"], job["board"]) == ("done", "qemu-arm64, qemu-armhf")
    assert [trace["path"] for trace in job["recording"]["traces"]] == ["qemu-arm64", "qemu-armhf"]


def test_recordings_made_apart_merge_by_their_readings(tracerec, two_boards, repetition):
    client, server = two_boards
    with server.background(f"requests serve {PORT}"), recording(
            tracerec, *server.args, "--markers", "-d", "0", "-o", "server") as process:
        server.wait_for_listener(PORT)
        log = tracerec("--verbose", "record", *client.args, "--markers", "-o", "client", "--",
                       "requests", "ask", server.address, PORT, 3, 0).stderr
        process.send_signal(2)
        outcome(process)
    # A reading costs no round trip: the next script is sent before its answer is awaited.
    assert set(re.findall(r"\| tr_tell_time .*\n[^:]*: (\w+)", log)) == {"script"}

    traces = tracerec.json("merge", "client", "server", "-o", "both")["traces"]
    print(traces)
    assert traces[1]["aligned_by"] == "readings"
    flights = flights_ns(tracerec, "both")
    assert len(flights) == 6 and min(flights) > -sum(trace["error_ns"] for trace in traces)


@pytest.mark.slow
@pytest.mark.parametrize("options, clock", [
    (("--tool", "trace-cmd", "-e", "sched_switch"), "local"),
    (("--tool", "perf"), "local"),
    (("-e", "sched_switch", "--frequency", "99", "--kernel-log"), "perf"),
    (("--tool", "lttng", "-e", "sched_switch"), "mono"),
    (("--tool", "perfetto", "-e", "sched_switch"), "boot"),
])
def test_every_recorder_has_its_clock_read(tracerec, arm64, options, clock):
    result = tracerec.json("record", *arm64.args, *options, "-d", "500ms", "-o", "one")
    readings = result["clock_readings"]
    first = json.loads(tracerec("events", "one", "--format", "jsonl").stdout.splitlines()[0])
    assert readings["clock"] == clock
    assert abs(readings["readings"][0]["board_ns"] - first["ts_ns"]) < 60_000 * MS


@pytest.mark.slow
def test_a_clock_that_counts_ticks_is_refused_before_anything_is_traced(tracerec, arm64, armhf):
    before = arm64.state(), armhf.state()
    said = tracerec("record", *BOTH, "-e", "sched", "--clock", "counter", "-o", "both", status=2)
    assert "cannot be read" in said.stderr and "record ..." not in said.stderr
    assert visible(tracerec.cwd) == []
    arm64.wait_for_state(before[0])
    armhf.wait_for_state(before[1])


@pytest.mark.slow
def test_a_killed_host_leaves_each_board_to_recover(tracerec, arm64, armhf):
    before = arm64.state(), armhf.state()
    with recording(tracerec, *BOTH, "-e", "sched_switch", "-d", "0", "-o", "both"):
        pass
    for name, loss in ("qemu-armhf", "lost"), ("qemu-arm64", "none"):
        tracerec("recover", "-b", name)
        [listed] = tracerec.json("list", ".")["recordings"]
        assert (listed["status"], listed["loss"]) == ("recovered", loss)
        assert tracerec.json("verify", "both")["ok"]
    arm64.wait_for_state(before[0])
    armhf.wait_for_state(before[1])


@pytest.mark.slow
def test_a_detached_recording_marks_the_first_board_and_stops_all(tracerec, arm64, armhf):
    job = tracerec("record", *BOTH, "-e", "print", "--detach", "-o", "both").stdout.strip()
    tracerec("mark", job, "here")
    result = tracerec.json("stop", job)
    assert (result["id"], result["status"], len(result["traces"])) == (job, "stopped", 2)
    assert [text for text, ns in markers(tracerec, "both/qemu-arm64")] == ["here"]


@pytest.mark.slow
def test_mark_and_stop_reach_the_others_once_the_first_board_has_failed(
        tracerec, arm64, armhf, proxy, repetition):
    before = armhf.state()
    job = tracerec("record", "-b", "far", "-b", "qemu-arm64", "--accept-host-key", "-e", "print",
                   "-d", "1h", "--detach", "-o", "both").stdout.strip()
    proxy.cut()
    # The first board's job may take this one before it finds its link dead.
    tracerec("mark", job, "early", status=None)
    tracerec("mark", job, "here")
    far, near = tracerec.json("stop", job, status=4)["traces"]
    assert "failure" in far and markers(tracerec, "both/qemu-arm64")[-1][0] == "here"
    tracerec("recover", "-b", "far")
    armhf.wait_for_state(before)


@pytest.mark.slow
def test_a_loss_names_its_board(tracerec, arm64, armhf):
    with recording(tracerec, *BOTH, "-e", "print", "--buffer-size", "8K", "-d", "0", "-o",
                   "both") as process:
        armhf.sh("i=0; while [ $((i += 1)) -lt 5000 ]; do echo $i; done "
                 ">/sys/kernel/tracing/trace_marker")
        line = next(line for line in process.stderr if "lost" in line)
        process.send_signal(2)
        outcome(process)
    assert "qemu-armhf: events are being lost" in line


@pytest.mark.slow
def test_a_spike_on_any_board_ends_all(tracerec, arm64, armhf):
    with recording(tracerec, *BOTH, "-e", "sched_switch", "--until", "signal_generate:sig == 28",
                   "-o", "both") as process:
        armhf.sh("kill -WINCH $$")
        result = outcome(process)
    assert result["until"]["caught"] and result["ended_by"] == "goal"
    assert any("the spike was on qemu-armhf" in warning for warning in result["warnings"])


@pytest.mark.slow
def test_diagnose_records_on_several_boards(tracerec, arm64, armhf):
    recorded = tracerec.json("diagnose", *BOTH, "-d", "300ms", "-o", "both")["recording"]
    assert any(line.startswith("qemu-armhf: Without samples") for line in recorded["left_out"])
    assert tracerec.json("verify", "both")["ok"]
