"""The perf recorder on the arm64 board, with the board's own perf as the oracle."""

import json
import re
import signal
import subprocess

import pytest

from support.boards import cross_compile, wait_until
from support.program import validate
from support.wrapper import wrapped

SOURCE = """
#include <stdlib.h>
#include <unistd.h>

static volatile unsigned long sink;

__attribute__((noinline)) void known_hot(void) { for (int i = 0; i < 3000000; i++) sink += i; }
__attribute__((noinline)) void known_cold(void) { for (int i = 0; i < 100000; i++) sink += i; }
__attribute__((noinline)) void long_wait(void) { usleep(600000); sink++; }
__attribute__((noinline)) void short_wait(void) { usleep(1000); sink++; }

int main(int argc, char **argv)
{
    if (argv[1][0] == 'w') {
        for (int i = 0; i < 10; i++)
            short_wait();
        long_wait();
        return 0;
    }
    for (int rounds = atoi(argv[1]); rounds; rounds--) {
        known_hot();
        known_cold();
    }
    return 3;
}
"""
FLAGS = ("-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer", "-Wl,--build-id")


@pytest.fixture(scope="module")
def program(arm64):
    return arm64.compile(SOURCE, "known", *FLAGS)


@pytest.fixture
def record(tracerec, arm64):
    """Records into the folder "out", and requires that the board is left as it was."""
    def run(*args, **options):
        before = arm64.state()
        manifest = tracerec.json("record", "--board", arm64.name, "-o", "out", *args, **options)
        arm64.wait_for_state(before)
        return manifest
    return run


def report(tracerec):
    return json.loads(tracerec("report", "out", "--format", "json").stdout)


def folded(tracerec, *args):
    lines = tracerec("report", "out", "--format", "folded", *args).stdout.splitlines()
    return sorted(((int(line.split()[-1]), line) for line in lines if "<idle>" not in line),
                  reverse=True)


def ask_perf(arm64, tracerec, arguments):
    return arm64.sh(f"cat >/tmp/oracle.data; HOME=/nonexistent perf {arguments} "
                    "-i /tmp/oracle.data; rm /tmp/oracle.data",
                    input=(tracerec.cwd / "out" / "perf.data").read_bytes())


def test_the_hot_function_tops_the_profile_and_perf_agrees(tracerec, record, arm64, program):
    manifest = record("--recipe", "cpu-profile", "--", program, "80")
    assert manifest["program"]["exit_status"] == 3 and manifest["loss"]["status"] == "none"
    assert sorted(file["path"] for file in manifest["files"]) == [
        "kallsyms", "perf.data", "symbols.json"]
    assert manifest["event_bytes"] == (tracerec.cwd / "out" / "perf.data").stat().st_size
    validate(json.loads((tracerec.cwd / "out" / "symbols.json").read_text()), "symbols")
    assert re.search(r"^known\b.*;main;known_hot \d+$", folded(tracerec)[0][1])

    theirs = ask_perf(arm64, tracerec, "script --ns -G -F tid,time,ip,sym").splitlines()
    ours = [json.loads(line) for line in
            tracerec("events", "out", "--format", "jsonl").stdout.splitlines()]
    # A thread at the very end of its exit has no id any more, which perf prints as -1.
    ours = [{**e, "tid": -1 if e["tid"] is None else e["tid"]} for e in ours]
    rows = sorted((int(time.strip(":").replace(".", "")), int(tid), symbol)
                  for tid, time, _, symbol in (line.split(None, 3) for line in theirs))
    assert [row[:2] for row in rows] == sorted((e["ts_ns"], e["tid"]) for e in ours)
    by_time = {(e["ts_ns"], e["tid"]): e["stack"][0] for e in ours}
    ours_named = [(by_time[row[:2]].get("symbol"), row[2]) for row in rows
                  if row[2].startswith("known") or by_time[row[:2]].get("module") == "[kernel]"]
    # Where one address has several names, the two may choose differently.
    assert sum(a == b for a, b in ours_named) > 0.97 * len(ours_named) > 100


@pytest.mark.parametrize("scope", [("--program-only",), pytest.param((), marks=pytest.mark.slow)])
def test_the_long_wait_tops_off_cpu(tracerec, record, program, scope):
    record("--recipe", "off-cpu", *scope, "--", program, "wait")
    stacks = [s for s in report(tracerec)["stacks"] if s["name"] == "known" or scope]
    top = stacks[0]
    assert top["kind"] == "off_cpu" and top["samples"] == 1 and top["blocked_ns"] > 500e6
    assert "do_nanosleep" in top["frames"]
    assert {"long_wait", "usleep"} & set(top["frames"])
    assert any(s["samples"] > 5 and s["blocked_ns"] < top["blocked_ns"] for s in stacks)


@pytest.mark.slow
def test_waits_are_not_timed_on_some_cpus(tracerec, record, program):
    record("--off-cpu", "--cpus", "0", "--", "taskset", "1", program, "wait")
    result = report(tracerec)
    assert {stack["blocked_ns"] for stack in result["stacks"]} == {0}
    assert "1 of 2 CPUs" in " ".join(result["notes"])


@pytest.mark.slow
def test_a_running_process_with_its_children_and_nothing_else(tracerec, record, arm64, program):
    with arm64.background(f"{program} 999999; true") as pid:
        wait_until(lambda: arm64.sh("pidof known", check=False), "the child")
        record("--frequency", "200", "--off-cpu", "--pid", pid, "--duration", "1s")
    assert "known_hot" in folded(tracerec)[0][1]
    assert {stack["name"] for stack in report(tracerec)["stacks"]} == {"known"}
    assert report(tracerec)["event_counts"]["sched_switch"] > 0


@pytest.mark.parametrize("same_build", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_a_stripped_program_gets_its_names_from_the_same_build(tracerec, record, arm64, tmp_path,
                                                               same_build):
    built = cross_compile(arm64.name, SOURCE, *FLAGS)
    subprocess.run(["aarch64-linux-gnu-strip", built, "-o", tmp_path / "bare"], check=True)
    path = arm64.put(tmp_path / "bare", "/usr/bin/it's $(bare)")
    copy = tmp_path / "root" / path[1:]
    copy.parent.mkdir(parents=True)
    copy.write_bytes((built if same_build else
                      cross_compile(arm64.name, SOURCE, *FLAGS, "-O0")).read_bytes())
    manifest = record("--tool", "perf", "--sysroot", "root", "--program-only", "--", path, "30")
    arm64.sh("rm /usr/bin/it?s*")
    warnings = " ".join(manifest["warnings"])
    assert ("known_hot" in folded(tracerec)[0][1]) == same_build
    assert ("is not the build that was sampled" in warnings) != same_build


def test_lost_samples_are_perf_s_own_count(tracerec, arm64):
    before = arm64.state()
    # Left to run, perf sometimes keeps up even with one page.
    script = """kill -STOP $(pidof perf); hackbench -g1 -f4 -l100
        kill -CONT $(pidof perf); hackbench -g1 -f4 -l100"""
    tracerec("record", "--board", arm64.name, "-o", "out", "--off-cpu", "--buffer-size", "4k",
             "--fail-on-loss", "--", "sh", "-c", script, status=5)
    arm64.wait_for_state(before)
    for_each_event = ask_perf(arm64, tracerec, "report --stats").split(" stats:\n", 2)[2]
    lost = re.findall(r"LOST_SAMPLES events: +(\d+)", for_each_event)
    assert report(tracerec)["loss"]["events"] == sum(map(int, lost)) > 0


ONLINE = "/sys/devices/system/cpu/cpu1/online"
SLOW = pytest.mark.slow


@pytest.fixture
def hotplug(tracerec, arm64, program):
    """CPU 1 starts in the first state and goes through the others, with work in each."""
    def run(states, *options, work="10"):
        script = "".join(f"echo {state} >{ONLINE}; taskset 2 {program} {work}; "
                         for state in states[1:])
        arm64.sh(f"echo {states[0]} >{ONLINE}")
        try:
            return tracerec.json("record", "--board", arm64.name, "-o", "out", "--tool", "perf",
                                 *options, "--", "sh", "-c", script)
        finally:
            arm64.sh(f"echo 1 >{ONLINE}")
    return run


def samples(tracerec, cpu):
    lines = tracerec("events", "out", "--format", "jsonl", "-e", "cpu-clock").stdout.splitlines()
    return [event for event in map(json.loads, lines) if event["cpu"] == cpu and "stack" in event]


@pytest.mark.parametrize("states, options", [
    ("1101", []), ("010", []), ("01", ["--program-only"]),
    pytest.param("01", [], marks=SLOW), pytest.param("101", ["--cpus", "1"], marks=SLOW)])
def test_a_cpu_that_runs_unsampled_is_loss(tracerec, hotplug, states, options):
    loss = hotplug(states, *options)["loss"]
    [detail] = loss["details"]
    assert (detail["cause"], detail["cpu"], detail["events"]) == ("cpu_hotplug", 1, None)
    assert all(event["ts_ns"] <= detail["from_ns"] for event in samples(tracerec, 1))
    assert detail["to_ns"] >= max([0] + [event["ts_ns"] for event in samples(tracerec, 0)])
    if states[0] == "1":
        assert detail["from_ns"] - samples(tracerec, 1)[-1]["ts_ns"] < 1e9
    assert report(tracerec)["loss"] == loss
    validate(json.loads((tracerec.cwd / "out" / "hotplug.json").read_text()), "hotplug")


@pytest.mark.slow
@pytest.mark.parametrize("states, options", [
    ("10", []), pytest.param("00", [], marks=SLOW), ("101", ["--cpus", "0"])])
def test_a_cpu_that_stays_offline_or_is_not_wanted_is_no_loss(hotplug, states, options):
    manifest = hotplug(states, *options)
    assert manifest["loss"]["status"] == "none" and "CPU 1" not in " ".join(manifest["warnings"])


@pytest.mark.slow
def test_a_process_is_still_sampled_on_a_cpu_that_came_back(tracerec, hotplug):
    assert hotplug("101", "--program-only")["loss"]["status"] == "none"
    assert any(event["stack"][0].get("symbol") == "known_hot" for event in samples(tracerec, 1))


@pytest.mark.slow
def test_a_cpu_that_may_have_come_back_makes_the_loss_unknown(tracerec, hotplug):
    manifest = hotplug("1010")
    assert manifest["loss"]["status"] == report(tracerec)["loss"]["status"] == "unknown"
    assert "CPU 1 went offline" in " ".join(manifest["warnings"])


@pytest.mark.slow
def test_no_wait_is_timed_while_a_cpu_runs_unsampled(tracerec, arm64, program):
    try:
        manifest = tracerec.json(
            "record", "--board", arm64.name, "-o", "out", "--off-cpu", "--", "sh", "-c",
            f"echo 0 >{ONLINE}; echo 1 >{ONLINE}; taskset 1 {program} wait")
    finally:
        arm64.sh(f"echo 1 >{ONLINE}")
    assert [detail["cause"] for detail in manifest["loss"]["details"]] == ["cpu_hotplug"]
    assert {stack["blocked_ns"] for stack in report(tracerec)["stacks"]
            if stack["name"] == "known" and "do_nanosleep" in stack["frames"]} == {0}


@pytest.mark.slow
def test_a_perf_without_sample_cpu_follows_a_process(tracerec, record, arm64, program):
    """No such perf runs on this kernel, so a script hides the option."""
    with wrapped(arm64, "/usr/bin/perf", """
            case $* in
            *--sample-cpu*) exit 129 ;;
            'record -h') "$real" record -h 2>&1 | grep -v sample-cpu; exit 129 ;;
            esac"""):
        manifest = record("--tool", "perf", "--program-only", "--", program, "20")
    assert "no --sample-cpu" in " ".join(manifest["warnings"])
    assert "known_hot" in folded(tracerec)[0][1]


@pytest.mark.slow
def test_a_full_scratch_folder_is_named(tracerec, arm64, tmp_path):
    small = ["--scratch", "/tmp/small"]
    arm64.sh("mkdir /tmp/small && mount -t tmpfs -o size=128k small /tmp/small")
    try:
        said = tracerec("record", "-b", arm64.name, "--frequency", "999", *small, "-d", "3s", "-o",
                        "out", "--", "hackbench", "-g1", "-f2", "-l1000000", status=4).stderr
    finally:
        tracerec("board", "clean", arm64.name, *small)
        wait_until(lambda: arm64.run("umount /tmp/small && rmdir /tmp/small").returncode == 0,
                   "the scratch folder to be free")
    assert "scratch folder /tmp/small" in said and not (tmp_path / "out").exists()


@pytest.mark.parametrize("number, status", [(signal.SIGINT, 0), (signal.SIGTERM, 130)])
def test_stop_keeps_the_samples_and_cancel_nothing(tracerec, arm64, number, status):
    before = arm64.state()
    process = tracerec.start("record", "--board", arm64.name, "-o", "out", "--tool", "perf",
                             "--cpus", "1", "--duration", "0")
    wait_until(lambda: arm64.sh("grep -ls recording /tmp/tracerec-job-*/notes", check=False),
               "the recording")
    process.send_signal(number)
    errors = process.communicate(timeout=300)[1]
    assert process.returncode == status, errors
    arm64.wait_for_state(before)
    assert (tracerec.cwd / "out").exists() == (status == 0)
    if status == 0:
        lines = tracerec("events", "out", "--format", "jsonl").stdout.splitlines()
        assert {json.loads(line)["cpu"] for line in lines} == {1}


@pytest.mark.parametrize("options, cause", [
    (("--cpus", "0", "--pid", "1"), "not both"),
    (("--sysroot", "absent"), "is not a folder"),
    (("--user", "nobody-special"), "perf_event_paranoid is"),
    (("--frequency", "5000"), "allows 1000 samples a second"),
])
def test_refusals(tracerec, arm64, options, cause):
    limit = "/proc/sys/kernel/perf_event_max_sample_rate"
    if "--user" in options:
        arm64.add_user("nobody-special", groups=["tracing"])
    before = arm64.sh(f"cat {limit}; echo 1000 >{limit}")
    try:
        done = tracerec("record", "--board", arm64.name, "--tool", "perf", *options, status=2)
    finally:
        arm64.sh(f"echo {before} >{limit}")
    assert cause in done.stderr
