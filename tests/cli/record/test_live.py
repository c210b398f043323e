"""record --live, spikes that the host watches for, and the trace methods on a running job."""

import json
import re
import signal
import subprocess
import time

import pytest

from support import rpc
from support.boards import wait_until
from support.browser import serving
from support.program import ROOT, validate
from support.recording import read_events, trace_cmd_report

SUPPORT = ROOT / "tests" / "support"
services = rpc.services


def write_marker(board, text):
    board.sh(f"echo {text} >$(echo /sys/kernel/tracing/instances/tracerec-*)/trace_marker")


def test_events_come_while_it_records_and_are_those_of_the_recording(tracerec, armhf, repetition):
    before = armhf.state()
    with tracerec.start("record", *armhf.args, "-e", "sched,irq", "--live", "--json") as process:
        try:
            lines = [json.loads(process.stdout.readline())]
            write_marker(armhf, "poke")
            while lines[-1]["event"] != "print":
                lines.append(json.loads(process.stdout.readline()))
            assert lines[-1]["fields"]["buf"].strip() == "poke"
            process.send_signal(signal.SIGINT)
            lines += map(json.loads, process.stdout)
            assert process.wait() == 0
        finally:
            process.kill()
    manifest = validate(lines.pop(), "recording")
    validate(lines[0], "event")
    assert (manifest["status"], manifest["loss"]["status"]) == ("stopped", "none")
    tracerec("verify", manifest["folder"])

    # Only the recording has the kernel's symbols, and an event that came late has its own time.
    recorded = read_events(manifest)
    for cpu in 0, 1:
        assert [(line["tid"], line["event"]) for line in lines if line["cpu"] == cpu] == [
            (event[1], event[3]) for event in recorded if event[2] == cpu]
    assert [line["ts_ns"] for line in lines] == sorted(line["ts_ns"] for line in lines)
    armhf.wait_for_state(before)


@pytest.mark.parametrize("full", ["--overwrite",
                                  pytest.param("--no-overwrite", marks=pytest.mark.slow)])
def test_loss_shows_and_a_stalled_reader_holds_nothing_up(tracerec, armhf, full):
    armhf.compile(SUPPORT / "marks.c", "marks")
    before = armhf.state()
    with tracerec.start("record", *armhf.args, "-e", "sched_switch", "--live", "-o", "out", full,
                        "--buffer-size", "128k", "--", "sh", "-c",
                        "marks 20000 0; sleep 1; marks 5 0", stderr=subprocess.STDOUT) as process:
        try:
            wait_until((tracerec.cwd / "out").exists, "the recording")
            armhf.wait_for_state(before)
            assert process.poll() is None
            text = process.stdout.read()
            assert process.wait() == 0
        finally:
            process.kill()
    manifest = json.loads((tracerec.cwd / "out" / "manifest.json").read_text())
    dropped = re.findall(r"^CPU:\d \[(\d* ?)EVENTS DROPPED\]$", text, re.M)
    assert dropped and manifest["loss"]["status"] == "lost"
    assert "" in dropped or sum(map(int, dropped)) == manifest["loss"]["events"]
    assert len(re.findall(r"^ *\S.*\[00\d\] +[\d.]+: ", text, re.M)) == manifest["events"]


@pytest.mark.slow
def test_a_reader_that_has_seen_enough_ends_it_and_the_trace_is_kept(tracerec, armhf):
    with tracerec.start("record", *armhf.args, "-e", "sched", "--live", "-o", "out") as process:
        try:
            assert "sched_" in process.stdout.readline()
            process.stdout.close()
            assert process.wait(300) == 0
        finally:
            process.kill()
    assert json.loads((tracerec.cwd / "out" / "manifest.json").read_text())["status"] == "stopped"


def test_until_a_slow_section(tracerec, armhf, repetition):
    armhf.compile(SUPPORT / "pace.c", "pace")
    before = armhf.state()
    manifest = tracerec.json("record", *armhf.args, "--until", "section of frame > 900ms", "-d",
                             "5min", "--buffer-size", "256k", "--", "pace", "600", "5", "1000")
    until, spike = manifest["until"], manifest["until"]["sample"]
    assert until["caught"] and until["by_host"] and manifest["ended_by"] == "goal"
    assert (spike["kind"], spike["name"]) == ("section", "frame") and until["why"]["summary"]
    times = re.findall(r"([\d.]+): print: .*([BE])\|", trace_cmd_report(manifest, "-N", "-t"))
    assert (spike["from_ns"], "B") in [(int(time.replace(".", "")), mark) for time, mark in times]
    assert spike["unfinished"] or (f"{spike['to_ns'] / 1e9:.9f}", "E") in times
    armhf.wait_for_state(before)


@pytest.mark.slow
def test_until_a_missed_deadline_keeps_a_bounded_lead_up(tracerec, armhf, repetition):
    armhf.compile(SUPPORT / "pace.c", "pace")
    manifest = tracerec.json("record", *armhf.args, "--until", "missed deadline of control", "-d",
                             "5min", "--buffer-size", "512k", "--", "pace", "100", "300", "450")
    spike = manifest["until"]["sample"]
    assert manifest["until"]["caught"] and spike["to_ns"] - spike["from_ns"] > 300e6
    [row] = [row for row in tracerec.json("report", manifest["folder"])["periodic_threads"]
             if row["name"] == "control"]
    assert row["missed"] > 0 and manifest["event_bytes"] < 9 * 2 * 512 * 1024


@pytest.mark.slow
def test_the_host_does_not_take_its_own_wakeups_for_a_spike(tracerec, armhf, repetition):
    armhf.compile(SUPPORT / "spike.c", "spike")
    done = tracerec("record", *armhf.args, "--until", "wakeup of sh > 1us", "-d", "3", status=6)
    assert "holds no wakeup of sh at all" in done.stdout
    manifest = tracerec.json("record", *armhf.args, "--until", "no wakeup of vic* over 600 ms",
                             "--buffer-size", "512k", "-d", "5min", "--", "spike", "12000", "800")
    assert manifest["until"]["caught"] and manifest["until"]["overwritten"] > 0
    assert "hog" in " ".join(manifest["until"]["why"]["summary"])


@rpc.under("plain")
def test_the_trace_methods_follow_a_job(services, armhf):
    client = services.stdio()
    plan = client.call("record.plan", board=armhf.name, recipe="sched-irq", live=True)
    job = client.call("record.start", plan=plan["plan"])["job"]
    trace = f"job:{job}"

    def markers(trace):
        return [event["fields"]["buf"].strip()
                for event in client.call("trace.events", trace=trace, events=["print"])["events"]]

    client.call("record.mark", job=job, text="first")
    wait_until(lambda: markers(trace) == ["first"], "the marker")
    early = client.call("trace.info", trace=trace)
    assert early["loss"]["status"] == "none"
    assert client.call("trace.why", trace=trace)["summary"]
    assert client.call("trace.sql", trace=trace, query="select count(*) from events")["rows"][0][0]
    assert client.call("trace.timeline", trace=trace)
    assert client.call("trace.cpu_usage", trace=trace)
    [poke] = client.call("trace.events", trace=trace, events=["print"])["events"]
    assert markers(f"{trace}:{poke['ts_ns']}ns-{poke['ts_ns']}ns") == ["first"]
    assert markers(f"{trace}:0-{poke['ts_ns'] - 1}ns") == []
    wait_until(lambda: markers(trace + ":100ms") == [], "the marker to leave the window")

    client.call("record.stop", job=job)
    folder = client.call("record.wait", job=job)["recording"]["folder"]
    assert client.call("trace.info", trace=trace) == client.call("trace.info", trace=folder)
    assert markers(trace) == ["first"]
    assert client.refusal("trace.info", trace="job:" + "0" * 12)["code"] == "not_found"


@pytest.mark.parametrize("words, complaint", [
    (["--until", "sectoin of frame > 3ms"], "did you mean"),
    (["--until", "section of frame > 30"], "needs a unit"),
    (["--until", "section of frame"], "is not 'KIND [of NAME] > TIME'"),
    (["--until", "p99 section of frame under 3ms"], "for a lab's budgets"),
    (["--until", "missed deadline of control > 3ms"], "takes no limit"),
    (["--until", "probe of vfs_read > 3ms"], "needs --probe"),
    (["-e", "sched", "--format", "jsonl"], "only for --live"),
    (["-e", "sched", "--live", "--detach"], "nowhere to print"),
    (["-e", "sched", "--live", "--tool", "lttng"], "has no --live"),
])
def test_a_mistake_is_refused_without_a_board(tracerec, words, complaint):
    assert complaint in tracerec("record", "-b", "root@127.0.0.1:1", *words, status=2).stderr


def test_the_page_follows_a_board_and_stops_it(tracerec, armhf, browser):
    before = armhf.state()
    with serving(tracerec, *armhf.args, "--no-open", "-r", "sched-irq", "-o", "out") as viewer:
        job = viewer.call("live.status")["job"]
        assert viewer.call("live.status", after="soon")["code"] == -32602
        asked = time.monotonic()
        assert viewer.call("live.status", after="100h")["state"] == "running"
        assert time.monotonic() - asked > 0.4
        for name in ["job:" + "0" * 12, f"job:{job}0", f"job:{job}:1s/../out"]:
            assert viewer.call("trace.info", trace=name)["data"]["code"] == "forbidden"
        shown = browser("live", viewer.address, given=[str(tracerec.program), "mark", job])
        armhf.wait_for_state(before)
    manifest = json.loads((tracerec.cwd / "out" / "manifest.json").read_text())
    assert manifest["status"] == "stopped" and shown == manifest["events"]


@pytest.mark.slow
def test_the_page_keeps_the_end_of_a_long_recording(tracerec, armhf, browser):
    flood = ("dd if=/dev/zero of=/dev/null bs=1 count=110000; "
             "echo done >$(echo /sys/kernel/tracing/instances/tracerec-*)/trace_marker")
    with serving(tracerec, *armhf.args, "--no-open", "-e", "sched,raw_syscalls:sys_exit",
                 "--buffer-size", "16M", "-o", "out") as viewer:
        shown = browser("liveTrimming", viewer.address, given=[*armhf.ssh, armhf.name, flood])
    manifest = json.loads((tracerec.cwd / "out" / "manifest.json").read_text())
    assert shown == manifest["events"] > 200_000


@pytest.mark.parametrize("words, complaint", [
    ([], "give a TRACE or --board"),
    (["t.dat", "-d", "1s"], "--duration goes with --board"),
    (["-b", "root@127.0.0.1:1", "--baseline", "t.dat"], "go with a TRACE"),
    (["-b", "root@127.0.0.1:1", "--buffer-size", "1"], "buffer"),
])
def test_view_refuses_what_does_not_go_together(tracerec, words, complaint):
    assert complaint in tracerec("view", *words, status=2).stderr
