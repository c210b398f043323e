"""Several recorders in one recording, on the emulated boards."""

import json
import re
import subprocess

import pytest

from support.boards import cross_compile, wait_until
from support.program import validate
from support.wrapper import wrapped

# The tenth frame logs a message between two markers and computes for long; every seventh sleeps.
SOURCE = r"""
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define MESSAGE "<3>frame 10 is <late> \303\251\n"

static volatile unsigned long sink;

static long cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#define SPIN(ms) for (long end = cpu_ms() + ms; cpu_ms() < end;) \
                     for (int i = 0; i < 100000; i++) sink += i

__attribute__((noinline)) void draw(void) { SPIN(15); }
__attribute__((noinline)) void decode(void) __asm__("_ZN5Image6decodeEi");
void decode(void) { SPIN(100); }
__attribute__((noinline)) void wait_for_disk(void) { usleep(50000); sink++; }

int main(void)
{
    const char *path = getenv("TRACEREC_MARKER");
    int marker = open(path ? path : "/dev/null", O_WRONLY), log = open("/dev/kmsg", O_WRONLY);

    for (int frame = 1; frame <= 20; frame++) {
        dprintf(marker, "B|%d|frame", getpid());
        draw();
        if (frame == 10) {
            dprintf(marker, "before");
            if (write(log, MESSAGE, sizeof(MESSAGE) - 1) < 0)
                return 1;
            dprintf(marker, "after");
            decode();
        }
        if (frame % 7 == 0)
            wait_for_disk();
        dprintf(marker, "E");
        usleep(2000);
    }
    return 0;
}
"""
FLAGS = ("-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer", "-Wl,--build-id")
MESSAGE = "frame 10 is <late> é"


@pytest.fixture(scope="module")
def program(arm64):
    return arm64.compile(SOURCE, "frames", *FLAGS)


def record(tracerec, board, *args, out="out"):
    before = board.state()
    manifest = tracerec.json("record", "-b", board.name, "-o", out, *args)
    board.wait_for_state(before)
    return manifest


def tools(manifest):
    return [manifest["tool"], *(companion["tool"] for companion in manifest["companions"])]


def events(tracerec, trace):
    return [json.loads(line)
            for line in tracerec("events", trace, "--format", "jsonl").stdout.splitlines()]


def share_on_the_scheduled_thread(events):
    running, agree = {}, []
    for event in events:
        if event["event"] == "sched_switch":
            running[event["cpu"]] = event["fields"]["next_pid"]
        elif event["event"].startswith("cpu-clock") and event["cpu"] in running:
            agree.append(event["tid"] == running[event["cpu"]])
    assert len(agree) > 200
    return sum(agree) / len(agree)


def message_is_between_its_markers(events, error_ns=1000):
    def at(text):
        [ns] = [event["ts_ns"] for event in events
                if text in (str(value).strip() for value in event["fields"].values())]
        return ns
    return at("before") - error_ns <= at(MESSAGE) <= at("after") + error_ns


@pytest.fixture(scope="module")
def whole(arm64, program, tmp_path_factory):
    """(folder, manifest) of a recording of the scheduler, markers, samples and the log."""
    folder = tmp_path_factory.mktemp("together") / "out"
    arm64.sh("echo from long before >/dev/kmsg")
    return folder, record(arm64.tracerec, arm64, "-e", "sched", "--markers", "--frequency", 499,
                          "--off-cpu", "--kernel-log", "--", program, out=folder)


def test_each_tracer_leaves_its_own_file(tracerec, whole, need):
    folder, manifest = whole
    assert tools(manifest) == ["tracefs", "perf", "kmsg"] and manifest["loss"]["status"] == "none"
    parts = validate(json.loads((folder / "parts.json").read_text()), "parts")
    assert [part["path"] for part in parts["parts"]] == ["trace.dat", "perf.data", "kernel.log"]
    assert tracerec.json("verify", folder)["ok"]

    listed = subprocess.run([need("trace-cmd"), "report", "-N", folder / "trace.dat"],
                            capture_output=True, text=True, errors="replace").stdout
    report = tracerec.json("report", folder)
    assert report["event_counts"]["sched_switch"] == listed.count(" sched_switch: ")
    assert report["info"]["events"] == manifest["events"]
    assert "Image::decode(int)" in [row["name"] for row in report["hot_functions"]]
    # Two sleeps of 50 ms, whose timers already run before the thread leaves the CPU.
    assert any("wait_for_disk" in row["frames"] and row["blocked_ns"] > 50_000_000
               for row in report["stacks"])


def test_a_sample_is_of_the_thread_that_the_scheduler_shows(tracerec, whole):
    assert share_on_the_scheduled_thread(events(tracerec, whole[0])) >= 0.99


def test_why_names_the_hot_function_of_the_slowest_frame(tracerec, whole):
    why = tracerec.json("why", whole[0], "--from-marker", "after", "--to-marker", "E")
    assert "is in Image::decode(int), with" in " ".join(why["summary"])
    assert "no_samples" not in str(why["unknowns"])


def test_why_shows_where_the_program_blocked(tracerec, whole):
    why = tracerec.json("why", whole[0], "--thread", "frames")
    [wait] = [wait for wait in why["waits"] if "wait_for_disk" in wait.get("user_stack", ())]
    assert wait["count"] == 2 and wait["stack"][-len(wait["user_stack"]):] == wait["user_stack"]
    assert "do_nanosleep" in wait["stack"][:-len(wait["user_stack"])]
    assert re.search(r"called from [^:]*wait_for_disk",
                     tracerec("why", whole[0], "--thread", "frames").stdout)


def test_the_log_has_only_the_messages_of_that_time(tracerec, whole):
    texts = [row["text"] for row in tracerec.json("report", whole[0])["messages"]]
    assert MESSAGE in texts and "from long before" not in texts
    assert message_is_between_its_markers(events(tracerec, whole[0]))


def test_a_log_that_wraps_is_a_counted_loss_with_busybox_alone(tracerec, armhf):
    flood = 'i=0; while [ $((i += 1)) -le 200 ]; do printf "<7>%-900s\\n" $i. >/dev/kmsg; done'
    manifest = record(tracerec, armhf, "-e", "sched_process_exit", "--kernel-log", "--clock",
                      "mono", "--", "sh", "-c", flood)
    kept = [int(event["fields"]["msg"].split(".")[0]) for event in events(tracerec, "out")
            if event["event"] == "kernel_log" and event["fields"]["facility"]]
    [lost] = manifest["loss"]["details"]
    assert kept == list(range(kept[0], 201))
    assert lost["cause"] == "log_overwritten" and lost["events"] >= kept[0] - 1 > 0


@pytest.mark.slow
def test_user_events_beside_tracefs_put_all_on_the_monotonic_clock(tracerec, arm64, program):
    arm64.provide("lttng")
    manifest = record(tracerec, arm64, "-e", "sched_switch", "--markers", "--user-events",
                      "demo:frame", "--allow-pending-events", "--frequency", 499, "--kernel-log",
                      "--buffer-size", "64K", "--", "sh", "-c", f"lttng-demo 100 1; {program}")
    assert tools(manifest) == ["tracefs", "lttng", "perf", "kmsg"] and manifest["clock"] == "mono"
    recorded = events(tracerec, "out")
    assert share_on_the_scheduled_thread(recorded) >= 0.99

    running, frames = {}, []
    for event in recorded:
        if event["event"] == "sched_switch":
            running[event["cpu"]] = event["fields"]["next_pid"]
        elif event["event"] == "demo:frame":
            frames.append((event["fields"]["number"], event["tid"] in running.values()))
    assert frames == [(number, True) for number in range(100)]

    log = json.loads((tracerec.cwd / "out/parts.json").read_text())["parts"][-1]
    assert message_is_between_its_markers(
        recorded, max(snapshot["error_ns"] for snapshot in log["snapshots"]))


def test_without_lttng_modules_the_kernels_events_come_from_tracefs(tracerec, arm64):
    arm64.provide("lttng")
    with wrapped(arm64, "/usr/bin/lttng-sessiond", 'set -- "$@" --no-kernel'):
        plan = tracerec.json("record", "-b", arm64.name, "--dry-run", "-e", "sched",
                             "--user-events", "demo", "--allow-pending-events")
    assert tools(plan) == ["tracefs", "lttng"] and "lttng-modules" in plan["reason"]


@pytest.mark.slow_except("KILL")
@pytest.mark.parametrize("signal, status", [("KILL", 137), ("TERM", 143)])
def test_a_companion_that_dies_is_a_loss_and_costs_no_other(tracerec, arm64, signal, status):
    manifest = record(tracerec, arm64, "-e", "sched_switch", "--markers", "--frequency", 99,
                      "--kernel-log", "--", "sh", "-c", f"""kill -{signal} $(pidof perf)
                      while pidof perf; do sleep 0.1; done; sleep 0.3; echo later >$TRACEREC_MARKER
                      echo logged >/dev/kmsg""")
    assert (manifest["status"], manifest["ended_by"]) == ("complete", "program")
    assert [detail["cause"] for detail in manifest["loss"]["details"]] == ["sample_missing"]
    assert any(re.search(f"what perf recorded is missing.* status {status}", text)
               for text in manifest["warnings"])
    assert {"later", "logged"} <= {str(value).strip() for event in events(tracerec, "out")
                                   for value in event["fields"].values()}


def test_recover_finishes_a_recording_of_several_recorders(tracerec, arm64, state_home):
    program = cross_compile(arm64.name, SOURCE, *FLAGS)
    before = arm64.state()
    with tracerec.start("record", "-b", arm64.name, "-o", "out", "-e", "sched", "--frequency", 499,
                        "--kernel-log", "--push", program, "--", "sh", "-c",
                        f"{program.name}; touch /tmp/ran; sleep 600") as process:
        wait_until(lambda: process.poll() or arm64.sh("rm -v /tmp/ran", check=False), "frames")
        process.kill()
    wait_until(lambda: [line for line in arm64.state() if "/tracerec-job-" not in line] == before,
               "the board to restore itself")
    assert arm64.sh("find /tmp -name pushed") == ""
    for journal in (state_home / "tracerec" / "jobs").glob("*.json"):
        validate(json.loads(journal.read_text()), "journal")

    [manifest] = tracerec.json("recover", "-b", arm64.name)["recordings"]
    arm64.wait_for_state(before)
    assert (tools(manifest), manifest["loss"]["status"]) == (["tracefs", "perf", "kmsg"], "none")
    report = tracerec.json("report", "out")
    assert report["event_counts"]["sched_switch"] and MESSAGE in str(report["messages"])
    assert "Image::decode(int)" in [row["name"] for row in report["hot_functions"]]


@pytest.mark.parametrize("args, status, complaint", [
    (["--frequency", 99, "--clock", "local"], 2, "perf cannot use 'local'.*leave out --clock"),
    (["--kernel-log", "--clock", "counter"], 2, "does not count nanoseconds"),
    (["--off-cpu", "--clock", "boot"], 2, "cannot put --off-cpu on the clock 'boot'"),
    (["--frequency", 99, "--sysroot", "/nonexistent"], 2, "not a folder"),
])
def test_a_companion_is_refused_before_anything_is_traced(tracerec, arm64, args, status, complaint):
    said = tracerec("record", "-b", arm64.name, "-o", "out", "-e", "sched", *args, status=status)
    assert re.search(complaint, said.stderr, re.S) and not (tracerec.cwd / "out").exists()
