"""--tool lttng on the real board, with babeltrace2 as the judge of what was recorded."""

import collections
import contextlib
import json
import re
import signal
import subprocess

import pytest

from support.boards import wait_until
from support.program import ROOT
from support.wrapper import wrapped

RECORD = ["record", "--board", "qemu-arm64", "--tool", "lttng", "-o", "out"]
# Two processes that wake each other N times, and compute in between.
PING_PONG = """
#include <stdlib.h>
#include <unistd.h>
int main(int argc, char **argv)
{
    int there[2], back[2], rounds = atoi(argv[1]), work = argc > 2 ? atoi(argv[2]) : 0;
    char byte = 0;
    if (pipe(there) || pipe(back))
        return 1;
    int parent = fork();
    while (rounds--) {
        if (parent ? write(there[1], &byte, 1) < 1 || read(back[0], &byte, 1) < 1
                   : read(there[0], &byte, 1) < 1 || write(back[1], &byte, 1) < 1)
            return 1;
        for (volatile int i = 0; i < work; i++)
            ;
    }
    return 0;
}
"""


@pytest.fixture(scope="module")
def lttng(arm64):
    arm64.provide("lttng")
    arm64.compile(PING_PONG, "ping-pong")
    return arm64


@pytest.fixture
def board(lttng):
    """Every test must leave the board as it found it: no session, daemon, module or file."""
    with lttng.left_as_found():
        yield lttng


@contextlib.contextmanager
def daemon(board):
    """Somebody else's session daemon."""
    board.sh("lttng-sessiond --daemonize")
    try:
        yield
    finally:
        board.sh("killall lttng-sessiond; while pidof lttng-sessiond; do sleep 0.1; done")


@pytest.fixture
def babeltrace(need, tmp_path):
    def read(folder="out"):
        return subprocess.run([need("babeltrace2"), "--clock-cycles", tmp_path / folder / "ctf"],
                              capture_output=True, text=True, errors="replace")
    return read


@pytest.fixture
def events(babeltrace):
    """(name, the rest of the line) of each event."""
    def read(folder="out"):
        done = babeltrace(folder)
        assert done.returncode == 0, done.stderr
        return re.findall(r"^\[\d+\] \(\S+\) \S+ (\S+): (.*)$", done.stdout, re.M)
    return read


def named(events, name):
    return [text for event, text in events if event == name]


def numbers(texts, field):
    return [int(re.search(rf"\b{field} = (-?\d+)", text)[1]) for text in texts]


def sessions(board):
    return re.findall(r"\d+\) (\S+) \[(\w+)\]", board.sh("lttng -n list", check=False))


@contextlib.contextmanager
def recording(tracerec, board, *args):
    """A tracerec whose session is active."""
    with tracerec.start(*RECORD, *args) as process:
        try:
            wait_until(lambda: process.poll() is not None or board.sh(
                "grep -sx recording /tmp/tracerec-job-*/notes", check=False), "the recording")
            assert process.poll() is None, process.stderr.read()
            yield process
        finally:
            process.kill()


def test_a_session_has_the_events_contexts_and_state_dump(tracerec, board, events, tmp_path):
    manifest = tracerec.json(*RECORD, "--events", "sched,irq:softirq_entry,block",
                             "--", "sh", "-c", "ping-pong 50; exit 7")
    assert (manifest["status"], manifest["tool"]) == ("complete", "lttng")
    assert manifest["loss"]["status"] == "none"
    assert manifest["warnings"] == ["'block' was enabled, but never fired"]

    folder = tmp_path / "out"
    on_disk = {str(path.relative_to(folder)) for path in folder.glob("ctf/**/*") if path.is_file()}
    assert "ctf/kernel/metadata" in on_disk
    assert on_disk <= {file["path"] for file in manifest["files"]}
    subprocess.run(["sha256sum", "--quiet", "-c", "SHA256SUMS"], cwd=folder, check=True)

    recorded = events()
    counts = collections.Counter(name for name, _ in recorded)
    assert counts["sched_switch"] >= 50 and counts["irq_softirq_entry"]
    assert not counts["irq_softirq_exit"]
    assert any('name = "dropbear"' in t for t in named(recorded, "lttng_statedump_process_state"))
    assert any(re.search(r'vpid = \d+, vtid = \d+, procname = "ping-pong"', text)
               for text in named(recorded, "sched_waking"))
    report = json.loads(tracerec("report", "out", "--format", "json").stdout)
    assert report["event_counts"] == counts


@pytest.mark.slow
def test_a_snapshot_keeps_the_end_and_calls_its_loss_a_lower_bound(tracerec, board, events):
    manifest = tracerec.json(*RECORD, "--snapshot", "--events", "sched", "--buffer-size", "64K",
                             "--", "sh", "-c", "echo first >/proc/lttng-logger;"
                             "taskset 1 ping-pong 1000; taskset 2 ping-pong 1000;"
                             "echo last >/proc/lttng-logger")
    recorded = events()
    assert [re.search(r'msg = "(\w+)', t)[1] for t in named(recorded, "lttng_logger")] == ["last"]
    assert named(recorded, "lttng_statedump_process_state")
    assert manifest["loss"]["status"] == "lost" and manifest["loss"]["lower_bound"]
    assert any("lower bounds" in warning for warning in manifest["warnings"])


@pytest.mark.slow
def test_the_shipped_recipes_apply(tracerec, board):
    with daemon(board):
        for recipe, event in [("sched-irq", "irq_softirq_raise"), ("block-io", "block_rq_issue"),
                              ("syscalls", "--syscall --channel=kernel --all"),
                              ("power", "power_cpu_frequency"), ("realtime", "timer_hrtimer_start"),
                              ("storage", "workqueue_execute_start")]:
            plan = tracerec.json(*RECORD, "--recipe", recipe, "--dry-run")
            commands = "\n".join(plan["commands"])
            assert "sched_switch" in commands and event in commands
            assert not re.search(r"\btr_|TR_", "\n".join(plan["script"]))
        # This board's LTTng is built without the probe for reclaim.
        assert "has no probe for it" in tracerec(*RECORD, "--recipe", "memory", status=2).stderr


def test_system_calls_and_filters_in_ftrace_s_words(tracerec, board, events):
    manifest = tracerec.json(*RECORD, "--syscalls", "write,pipe*", "--events", "sched_switch",
                             "--filter", 'write:comm ~ "ping-*" && fd > 2',
                             "--filter", "sched_switch:next_pid == 0", "--", "ping-pong", 40)
    recorded = events()
    assert len(named(recorded, "syscall_entry_write")) == 80
    assert sum("ping-pong" in text for text in named(recorded, "syscall_exit_pipe2")) == 2
    assert not named(recorded, "syscall_entry_read")
    assert set(numbers(named(recorded, "sched_switch"), "next_tid")) == {0}
    assert manifest["warnings"] == [
        "the exits of write lack a field of its filter, so LTTng records none of them"]


def test_the_user_events_of_a_program_that_is_yet_to_start(tracerec, board, events):
    manifest = tracerec.json(*RECORD, "--user-events", "demo:frame,demo:error", "--events",
                             "sched_switch", "--allow-pending-events", "--", "lttng-demo", 30, 1)
    recorded = events()
    assert numbers(named(recorded, "demo:frame"), "number") == list(range(30))
    assert named(recorded, "sched_switch")
    assert manifest["warnings"] == ["'demo:error' was enabled, but never fired"]


@pytest.mark.slow
def test_one_pid_among_two_with_what_wakes_it(tracerec, board, events):
    with board.background("exec lttng-demo 0") as pid, board.background("exec lttng-demo 0"):
        tracerec(*RECORD, "--pid", pid, "--events", "sched", "--syscalls", "all", "--user-events",
                 "demo:frame", "--filter", 'demo:frame:kind == "delta"', "--duration", "1s")
    recorded = events()
    frames = named(recorded, "demo:frame")
    assert set(numbers(frames, "vpid")) == {pid} and not any('"key"' in text for text in frames)
    calls = [text for name, text in recorded if name.startswith("syscall_")]
    assert set(numbers(calls, "vpid")) == {pid}
    assert pid in numbers(named(recorded, "sched_switch"), "next_tid")
    assert pid in numbers(named(recorded, "sched_waking"), "tid")
    assert named(recorded, "lttng_statedump_process_state")


def test_forced_discards_equal_lttng_s_count(tracerec, board, babeltrace, tmp_path):
    tracerec(*RECORD, "--events", "sched", "--subbuffer-size", "4K", "--subbuffers", 2,
             "--fail-on-loss", "--", "ping-pong", 3000, status=5)
    manifest = json.loads((tmp_path / "out" / "manifest.json").read_text())
    loss = manifest["loss"]
    assert loss["events"] == manifest["settings"]["discarded_events"] > 1000
    assert all(detail["from_ns"] <= detail["to_ns"] for detail in loss["details"])
    # babeltrace2 gives no count for what was discarded before a stream's first packet.
    assert 0 < sum(map(int, re.findall(r"discarded (\d+) event", babeltrace().stderr))) <= loss[
        "events"]


@pytest.mark.slow
def test_discarded_user_events_are_counted_once(tracerec, board, events):
    manifest = tracerec.json(*RECORD, "--user-events", "demo:frame", "--allow-pending-events",
                             "--subbuffer-size", "4K", "--subbuffers", 2, "--",
                             "lttng-demo", 50000, 0)
    assert manifest["loss"]["events"] == 50000 - len(events()) > 0
    assert manifest["loss"]["events"] == manifest["settings"]["discarded_events"]


REFUSALS = [
    (["--events", "sched_swich,nosuch"], "'sched_swich'; did you mean sched:sched_sw.*'nosuch'"),
    (["--events", "kmem"], "no probe for it; use --tool tracefs"),
    (["--syscalls", "opneat"], "no system call 'opneat'; did you mean openat"),
    (["--events", "sched_switch", "--filter", "sched_switch:nxt_prio < 9"], "mean next_prio"),
    (["--events", "sched_switch", "--filter", "sched_switch:next_prio <"], "syntax error"),
    (["--events", "irq", "--filter", "sched_switch:next_prio < 9"], "no event that is being"),
    (["--user-events", "demo:fram"], "did you mean demo:frame.*--allow-pending-events"),
    (["--user-events", "demo:frame", "--filter", "demo:frame:kind == 1"], "text is compared"),
    (["--user-events", "a;b", "--allow-pending-events"], "not PROVIDER:NAME"),
    (["--events", "sched", "--subbuffer-size", "5K"], "power of two"),
    (["--events", "sched", "--subbuffer-size", "256M"], "memory"),
    (["--events", "sched", "--pid", 999999], "999999"),
]


def test_refusals(tracerec, board, tmp_path):
    with daemon(board), board.background("exec lttng-demo 0 1000"):
        wait_until(lambda: "demo:frame" in board.sh("lttng list -u"), "the program to register")
        for args, message in REFUSALS:
            said = tracerec(*RECORD, *args, status=2).stderr
            assert re.search(message, said, re.S), said
        assert not sessions(board) and not (tmp_path / "out").exists()


def test_an_error_while_setting_up_leaves_only_other_people_s_sessions(tracerec, board, tmp_path):
    with wrapped(board, "/usr/bin/lttng", """
            case $* in *add-context*) set -- "$@" --type=unknown ;; esac"""), daemon(board):
        board.sh("LTTNG_HOME=/ lttng create theirs --no-output && rm -f /.lttngrc")
        said = tracerec(*RECORD, "--events", "sched_switch", status=4).stderr
        assert sessions(board) == [("theirs", "inactive")]
    assert "add-context" in said and not (tmp_path / "out").exists()


@pytest.mark.slow
def test_a_killed_daemon_of_ours_leaves_no_module_or_socket(tracerec, board):
    with recording(tracerec, board, "--events", "sched_switch", "--duration", "0") as process:
        board.sh("killall -9 lttng-sessiond")
        process.send_signal(signal.SIGINT)
        assert process.wait(300) == 4
    assert "lttng" not in board.sh("cat /proc/modules")


@pytest.mark.slow
def test_missing_pieces_are_named(tracerec, board, armhf):
    assert "no lttng-tools" in tracerec("record", "--board", "qemu-armhf", "--tool", "lttng",
                                        "--events", "sched", status=2).stderr
    board.sh("mv /lib/modules /lib/hidden")
    try:
        said = tracerec(*RECORD, "--events", "sched", status=2).stderr
    finally:
        board.sh("mv /lib/hidden /lib/modules")
    assert "no lttng-modules" in said and "<" not in said


def test_a_list_that_fails_gives_its_cause_and_no_xml(tracerec, board):
    with wrapped(board, "/usr/bin/lttng", """
            case $* in *--fields*) set -- --no-sessiond --mi xml list absent ;; esac"""):
        said = tracerec(*RECORD, "--user-events", "demo", status=4).stderr
    assert "not found" in said and "<" not in said


@pytest.mark.slow
def test_accounts_other_than_root(tracerec, lttng, events):
    lttng.add_user("outsider")
    lttng.add_user("member", groups=["tracing"])
    before = lttng.state()
    kernel = [*RECORD, "--events", "sched", "--duration", "0.2s", "--user"]
    assert "not in the group 'tracing'" in tracerec(*kernel, "outsider", status=2).stderr
    assert "that root has started" in tracerec(*kernel, "member", status=2).stderr
    with daemon(lttng):
        tracerec(*kernel, "member")
    assert named(events(), "sched_switch")

    tracerec(*RECORD[:-1], "own", "--user", "outsider", "--user-events", "demo",
             "--allow-pending-events", "--", "lttng-demo", 5)
    assert len(named(events("own"), "demo:frame")) == 5
    lttng.wait_for_state(before)


@pytest.mark.slow
def test_a_cpu_that_comes_and_goes_is_recorded(tracerec, board, events):
    board.sh("echo 0 >/sys/devices/system/cpu/cpu1/online")
    try:
        manifest = tracerec.json(*RECORD, "--syscalls", "write", "--filter", "write:fd > 2", "--",
                                 "sh", "-c", """for state in 1 0 1; do
            echo $state >/sys/devices/system/cpu/cpu1/online; taskset 2 ping-pong 20; done""")
    finally:
        board.sh("echo 1 >/sys/devices/system/cpu/cpu1/online")
    writes = [text for text in named(events(), "syscall_entry_write") if "ping-pong" in text]
    assert numbers(writes, "cpu_id") == [1] * 80 and manifest["loss"]["status"] == "none"


def test_stop_keeps_the_data(tracerec, board, events, tmp_path):
    with recording(tracerec, board, "--events", "sched", "--duration", "1h", "--json") as process:
        board.sh("echo marker >/proc/lttng-logger")
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    assert process.returncode == 0, err
    assert json.loads(out)["status"] == "stopped"
    assert len(named(events(), "lttng_logger")) == 1


def test_cancel_leaves_other_people_s_daemon_and_session_alone(tracerec, board, tmp_path):
    with daemon(board):
        board.sh("lttng create theirs --no-output && lttng enable-event -k sched_waking && "
                 "lttng start")
        with recording(tracerec, board, "--events", "sched", "--duration", "1h") as process:
            process.terminate()
            process.communicate()
        assert process.returncode == 130 and not (tmp_path / "out").exists()
        assert sessions(board) == [("theirs", "active")]
        assert "theirs" in board.sh("lttng status && lttng destroy")


def test_a_killed_host_leaves_no_session_and_no_daemon(tracerec, board, events):
    with recording(tracerec, board, "--events", "sched", "--duration", "1h") as process:
        process.kill()
    wait_until(lambda: not board.sh("pidof lttng-sessiond", check=False), "the daemon to stop")
    tracerec("recover", "--board", "qemu-arm64")
    assert named(events(), "sched_switch")


@pytest.mark.slow
def test_the_daemon_stays_until_the_last_of_two_recordings_ends(tracerec, board, events):
    with recording(tracerec, board, "--events", "irq", "--duration", "1h") as first:
        args = [*RECORD[:-1], "second", "--events", "sched", "--duration", "1h"]
        with tracerec.start(*args) as second:
            wait_until(lambda: [state for _, state in sessions(board)] == ["active"] * 2
                       and board.sh("cat /tmp/tracerec-job-*/notes").count("recording") == 2,
                       "the second recording")
            for process in first, second:
                process.send_signal(signal.SIGINT)
                assert process.wait() == 0, process.stderr.read()
    assert named(events("second"), "sched_switch")


@pytest.mark.slow
def test_a_small_scratch_folder_ends_the_recording_or_fails_it(tracerec, board, tmp_path):
    board.sh("mkdir /tmp/small && mount -t tmpfs -o size=1m small /tmp/small")
    small = [*RECORD, "--scratch", "/tmp/small", "--events", "sched"]
    try:
        assert "free" in tracerec(*small, "--buffer-size", "1M", status=2).stderr
        done = tracerec(*small, "--buffer-size", "128K", "--", "ping-pong", 10 ** 9, status=None)
        if done.returncode == 0:
            assert "nearly full" in done.stderr + done.stdout
            manifest = json.loads((tmp_path / "out/manifest.json").read_text())
            assert (manifest["status"], manifest["ended_by"]) == ("stopped", "stopped")
        else:
            assert done.returncode == 4 and not (tmp_path / "out").exists()
            assert re.search("full|filled", done.stderr), done.stderr
    finally:
        wait_until(lambda: board.run("umount /tmp/small && rmdir /tmp/small").returncode == 0,
                   "the scratch folder to be free")


@pytest.mark.slow
def test_a_board_whose_clock_was_never_set(tracerec, board, babeltrace, tmp_path):
    board.compile(ROOT / "tests" / "guest" / "unset-clock.c", "unset-clock")
    now = board.sh("date +%s; unset-clock")
    try:
        # The offset is LTTng's error in measuring zero, which is negative nearly every time.
        for attempt in map(str, range(10)):
            tracerec(*RECORD[:-1], attempt, "--user-events", "demo", "--allow-pending-events",
                     "--", "lttng-demo", 20, 0)
            if b"offset = -" in next(tmp_path.glob(f"{attempt}/ctf/**/metadata")).read_bytes():
                break
        assert board.sh("date +%Y") == "1970"
    finally:
        board.sh(f"date -s @{now}")
    assert babeltrace(attempt).returncode != 0
    report = json.loads(tracerec("report", attempt, "--format", "json").stdout)
    assert report["event_counts"]["demo:frame"] == 20
    tracerec("verify", attempt)


def test_lttng_and_tracefs_agree_on_one_workload(tracerec, board):
    with recording(tracerec, board, "--events", "sched", "--duration", "1h") as process:
        tracerec("record", "--board", "qemu-arm64", "--tool", "tracefs", "--events", "sched",
                 "--buffer-size", "8M", "-o", "ftrace", "--", "sh", "-c",
                 "sleep 0.1; ping-pong 300 200000; sleep 0.1")
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0, process.stderr.read()

    def workload(folder):
        report = json.loads(tracerec("report", folder, "--format", "json").stdout)
        assert report["loss"]["status"] == "none"
        wakeups = {row["id"]: row["count"] for row in report["latencies"]
                   if row["kind"] == "wakeup" and row["name"] == "ping-pong"}
        return wakeups, {row["tid"]: row["cpu_ns"] for row in report["threads"]
                         if row["tid"] in wakeups}

    (wakeups, cpu), (ftrace_wakeups, ftrace_cpu) = workload("out"), workload("ftrace")
    assert len(wakeups) == 2 and sum(wakeups.values()) > 100
    assert wakeups == ftrace_wakeups
    assert cpu == pytest.approx(ftrace_cpu, rel=0.05)
