"""--tool perfetto on the real board. Every test must leave the board as it found it."""

import contextlib
import json
import signal

import pytest

from support.boards import wait_until
from support.perfetto import ERRORS, query
from support.protobuf import message as m
from support.recording import outcome, recording
from support.wrapper import wrapped

RECORD = ["record", "--board", "qemu-arm64", "--tool", "perfetto", "-o", "out"]
SWITCHES = ["--events", "sched_switch"]
TRACEFS = "/sys/kernel/tracing"
PASTED = """\
adb shell perfetto \\
  -c - --txt -o /data/misc/perfetto-traces/trace \\
<<EOF

buffers: { size_kb: 4096 fill_policy: DISCARD}
data_sources: { config { name: "linux.ftrace" ftrace_config {
    ftrace_events: ["sched/sched_switch", 'sched_waking']  // both are fine
    ftrace_events: "sched/sched_wakeupp"
    ftrace_events: "gadget/gadget_event"
    drain_period_ms: 0x100
} } }
data_sources { config { name: "ftrace" ftrace_config { ftrace_events: "input/touch" } } }
data_sources { config { name: "linux.ftrace" ftrace_config { ftrace_events: "sched_switch" } } }
data_sources { config { name: "linux.sys_stats" sys_stats_config { meminfo_period_ms: 250 } } }
data_sources { config { name: "linux.inode_file_map" } }
duraton_ms: 500
output_path: "/etc/passwd"

EOF
echo done
"""


@pytest.fixture(scope="module")
def provided(arm64):
    arm64.provide("perfetto")
    return arm64


@pytest.fixture
def board(provided):
    with provided.left_as_found():
        yield provided


@contextlib.contextmanager
def daemons(board):
    """The board's own, on the default sockets."""
    try:
        with board.background("traced & exec traced_probes"):
            wait_until(lambda: "linux.ftrace" in board.sh("perfetto --query", check=False),
                       "the daemons")
            yield
    finally:
        board.sh("rm -f /tmp/perfetto-consumer /tmp/perfetto-producer")


def endless(tracerec):
    return recording(tracerec, *RECORD[1:], *SWITCHES, "--duration", "0")


def finish(process, sign, status):
    process.send_signal(sign)
    return outcome(process, status)


def counts(tracerec):
    return json.loads(tracerec("report", "out", "--format", "json").stdout)["event_counts"]


def test_a_recipe_covers_the_whole_run_of_a_program(tracerec, board, tmp_path):
    manifest = tracerec.json(*RECORD, "--recipe", "ui-lag", "--", "/bin/uname")
    assert (manifest["status"], manifest["loss"]["status"]) == ("complete", "none")
    assert manifest["warnings"] == [] and "input" in manifest["settings"]["skipped_events"]

    errors, raw, programs = query(
        tmp_path / "out" / "trace.pftrace", ERRORS, "select name, count(*) from raw group by 1",
        "select extract_arg(arg_set_id, 'filename') from raw where name = 'sched_process_exec'")
    assert errors == [] and ("/bin/uname",) in programs
    assert counts(tracerec)["irq_handler_entry"] == dict(raw)["irq_handler_entry"] > 0


def test_all_mistakes_of_a_pasted_config_are_refused_at_once_or_dropped(tracerec, board, tmp_path):
    (tmp_path / "my.cfg").write_bytes(("\ufeff" + PASTED).replace("\n", "\r\n").encode())
    said = tracerec(*RECORD, "--config", "my.cfg", status=2).stderr
    mistakes = [line[line.index("my.cfg"):] for line in said.splitlines() if "my.cfg" in line]
    assert [line.split(":")[1] for line in mistakes] == ["8", "9", "12", "12", "16", "17"]
    for words in ("did you mean sched:sched_wakeup", "gadget_event", "input/touch",
                  "did you mean linux.ftrace?", "did you mean duration_ms?", "--drop-unavailable"):
        assert words in said
    assert not (tmp_path / "out").exists()

    manifest = tracerec.json(*RECORD, "--config", "my.cfg", "--drop-unavailable", "-d", "1s")
    sent = (tmp_path / "out" / "perfetto-config.txt").read_text()
    assert manifest["settings"]["dropped"] == mistakes
    assert "delivered nothing: linux.inode_file_map" in " ".join(manifest["warnings"])
    assert sent.count("sched_switch") == 1 and "drain_period_ms: 256" in sent
    assert set(counts(tracerec)) == {"sched_switch", "sched_waking", "sys_stats"}


def test_a_binary_config_of_2018_keeps_its_unknown_fields(tracerec, board, tmp_path):
    source = m(f1="com.google.perfetto.ftrace", f100=m(f1="sched_switch"))
    (tmp_path / "old").write_bytes(m(f1=m(f1=1024, f3=1), f2=m(f1=source), f3=300, f22="100% 'it'"))
    manifest = tracerec.json(*RECORD, "--config", "old")
    assert "2018" in manifest["warnings"][0] and set(counts(tracerec)) == {"sched_switch"}
    assert b"100% 'it'" in (tmp_path / "out" / "trace.pftrace").read_bytes()


def test_a_text_config_of_2018_is_translated(tracerec, board, tmp_path):
    (tmp_path / "old").write_text("""buffers { size_kb: 64 optimize_for: ONE_SHOT_READ }
        duration_ms: 7000 data_sources { config {
        name: "com.google.perfetto.ftrace" ftrace_config { event_names: "sched_waking" } } }""")
    plan = "\n".join(tracerec.json(*RECORD, "--config", "old", "--dry-run")["commands"])
    assert 'ftrace_events: "sched/sched_waking"' in plan and '"linux.ftrace"' in plan
    assert "optimize_for" not in plan and "tr_record_for 7\n" in plan


def test_what_cannot_be_dropped_is_refused(tracerec, board, tmp_path):
    (tmp_path / "c").write_text("""buffers { size_kb: 4000000 fill_policy: RING }
        data_sources { config { name: "linux.sys_stats" target_buffer: 1 } }""")
    said = tracerec(*RECORD, "--config", "c", "--drop-unavailable", status=2).stderr
    assert "c:1: the board's Perfetto says" in said and "RING" in said
    assert "c:1: the buffers take 3.81 GiB" in said and "c:2: there is no buffer 1" in said
    assert "whole board" in tracerec(*RECORD, *SWITCHES, "--pid", "1", status=2).stderr


@pytest.mark.slow
def test_configs_as_their_users_wrote_them(tracerec, board, shared, tmp_path):
    touch = shared / "configs" / "touch-lag-with-mistakes.cfg"
    said = tracerec(*RECORD, "--config", touch, status=2).stderr
    for name in ("power/gpu_frequency power/gpu_work_period vblank/enable_vblank "
                 "vblank/disable_vblank input/input_handle_event input/input_event "
                 "input/input_mt_sync input/input_mt_report_slot_state ftrace gpu.renderstages "
                 "linux.input").split():
        assert f"'{name}'" in said
    for options in ([touch, "--drop-unavailable"], [shared / "configs" / "legacy-2018.cfg"]):
        assert tracerec.json(*RECORD, "--config", *options)["status"] == "complete"
        assert counts(tracerec)["sched_switch"] > 0
        (tmp_path / "out").rename(tmp_path / options[0].name)


@pytest.mark.slow
def test_an_early_end_is_pointed_out(tracerec, board, tmp_path):
    (tmp_path / "c").write_text("""buffers { size_kb: 1024 } write_into_file: true
        file_write_period_ms: 100 flush_period_ms: 100 max_file_size_bytes: 20000""")
    manifest = tracerec.json(*RECORD, *SWITCHES, "--config", "c", "-d", "10m")
    assert "ended the recording early" in " ".join(manifest["warnings"])
    assert counts(tracerec)["sched_switch"] > 0


@pytest.mark.slow
def test_a_full_scratch_folder_is_named_and_keeps_the_start(tracerec, board):
    board.sh("mkdir /tmp/small && mount -t tmpfs -o size=256k small /tmp/small")
    try:
        manifest = tracerec.json(*RECORD, "--events", "sched", "--scratch", "/tmp/small", "--",
                                 "hackbench", "-g1", "-f2", "-l1000000")
    finally:
        wait_until(lambda: board.run("umount /tmp/small && rmdir /tmp/small").returncode == 0,
                   "the scratch folder to be free")
    assert "scratch folder is full" in " ".join(manifest["warnings"])
    assert "cut_off" in [detail["cause"] for detail in manifest["loss"]["details"]]
    assert counts(tracerec)["sched_switch"] > 0
    tracerec("verify", "out")


def test_cancel_keeps_nothing(tracerec, board, tmp_path):
    with endless(tracerec) as process:
        finish(process, signal.SIGTERM, 130)
    assert not (tmp_path / "out").exists()


def test_the_trace_of_a_killed_host_is_recovered(tracerec, board):
    with endless(tracerec):
        pass
    wait_until(lambda: board.sh("grep -sx restored /tmp/tracerec-job-*/notes", check=False),
               "the board to restore itself")
    tracerec("recover", "--board", "qemu-arm64")
    assert counts(tracerec)["sched_switch"] > 0


def test_the_boards_own_daemons_serve_and_survive_a_stop_and_a_cancel(tracerec, board):
    with daemons(board):
        before = board.state()
        with endless(tracerec) as process:
            finish(process, signal.SIGTERM, 130)
        board.wait_for_state(before)
        with endless(tracerec) as process:
            manifest = finish(process, signal.SIGINT, 0)
        board.wait_for_state(before)
    assert (manifest["status"], manifest["settings"]["daemons_found"]) == ("stopped", "all")
    assert counts(tracerec)["sched_switch"] > 0


@pytest.mark.slow
def test_frozen_probes_are_no_success(tracerec, board):
    with endless(tracerec) as process:
        board.sh("kill -STOP $(pidof traced_probes)")
        result = finish(process, signal.SIGINT, None)
    # It depends on whether they had already handed something over.
    if process.returncode:
        assert process.returncode == 4 and "delivered nothing: linux.ftrace" in str(result)
    else:
        assert "flush_failed" in [detail["cause"] for detail in result["loss"]["details"]]


def test_someone_elses_ftrace_is_left_alone(tracerec, board):
    board.sh(f"echo sched:sched_kthread_stop >{TRACEFS}/set_event")
    try:
        assert "someone else is tracing" in tracerec(*RECORD, *SWITCHES, status=3).stderr
        assert board.sh(f"cat {TRACEFS}/set_event") == "sched:sched_kthread_stop"
    finally:
        board.sh(f"echo >{TRACEFS}/set_event")


def test_tracebox_and_androids_folders(tracerec, board):
    """A script stands in for tracebox, which Debian does not build; the folders have no SELinux."""
    board.sh("""mkdir -p /box /data/misc/perfetto-traces
                mv /usr/bin/perfetto /usr/sbin/traced /usr/sbin/traced_probes /box""")
    try:
        board.put('#!/bin/sh\necho "$*" >>/box/calls\nname=$1; shift; exec /box/$name "$@"\n',
                  "/usr/bin/tracebox")
        with board.background("exec /box/traced"):
            wait_until(lambda: board.sh("ls /tmp/perfetto-consumer", check=False), "traced")
            manifest = tracerec.json(*RECORD, *SWITCHES, "-d", "0.3s")
        calls = board.sh("cat /box/calls")
        assert board.sh("find /data -type f") == ""
    finally:
        board.sh("""mv /box/perfetto /usr/bin; mv /box/traced* /usr/sbin
                    rm -r /box /data /usr/bin/tracebox /tmp/perfetto-*""")
    assert manifest["settings"]["daemons_found"] == "traced" and "traced_probes\n" in calls
    assert "-c - -o /data/misc/perfetto-traces/" in calls
    assert counts(tracerec)["sched_switch"] > 0


@contextlib.contextmanager
def old_android(board, *lacking):
    """No old Perfetto can be had, so a script hides options and a field, and plays SELinux."""
    options = "|".join(["--notify-fd", *lacking])
    board.sh("mkdir -p /data/misc/perfetto-traces")
    try:
        with wrapped(board, "/usr/bin/perfetto", f"""
                for word; do
                    case $word in --help|{options})
                        "$real" --help 2>&1 | grep -vE -e '{options}' >&2; exit 1 ;;
                    esac
                done
                case " $* " in *' -c '*)
                    [ -p /proc/self/fd/0 ] || {{ echo 'Permission denied' >&2; exit 1; }}
                    sed s/symbolize_ksyms/unknown_field/ >/data/$$ && exec </data/$$ ;;
                esac"""):
            yield
    finally:
        board.sh("rm -r /data")


@pytest.mark.slow
@pytest.mark.parametrize("lacking", [pytest.param([], id="11", marks=pytest.mark.slow),
                                     pytest.param(["--query"], id="10")])
def test_the_perfetto_of_an_old_android_records(tracerec, board, lacking):
    with daemons(board), old_android(board, *lacking):
        manifest = tracerec.json(*RECORD, "--recipe", "sched-irq", "-d", "0.3s")
    assert manifest["settings"]["daemons_found"] == "all" and counts(tracerec)["sched_switch"] > 0
    assert "too old to name kernel functions" in " ".join(manifest["warnings"])


def test_a_new_perfetto_is_asked_for_the_names_of_functions(tracerec, board):
    plan = tracerec.json(*RECORD, "--recipe", "sched-irq", "--dry-run")
    assert "symbolize_ksyms: true" in "\n".join(plan["commands"])


def test_what_an_old_android_lacks_is_named(tracerec, board):
    with old_android(board, "--query", "--txt"):
        assert "too old" in tracerec(*RECORD, *SWITCHES, status=2).stderr
    with old_android(board, "--query"), wrapped(board, "/usr/sbin/traced_probes", "exit 1"):
        assert "setprop persist.traced.enable 1" in tracerec(*RECORD, *SWITCHES, status=4).stderr


def test_a_cpu_that_comes_and_goes_is_recorded(tracerec, board):
    board.sh("echo 0 >/sys/devices/system/cpu/cpu1/online")
    try:
        manifest = tracerec.json(*RECORD, "--events", "sched_process_exec", "--", "sh", "-c", """
            for state in 1 0 1; do
                echo $state >/sys/devices/system/cpu/cpu1/online; taskset 2 /bin/uname
            done""")
    finally:
        board.sh("echo 1 >/sys/devices/system/cpu/cpu1/online")
    lines = tracerec("events", "out", "--format", "jsonl").stdout.splitlines()
    assert [json.loads(line)["cpu"] for line in lines if "/bin/uname" in line] == [1, 1]
    assert manifest["loss"]["status"] == "none"


@pytest.mark.slow
@pytest.mark.parametrize("first", [pytest.param("theirs", marks=pytest.mark.slow), "ours"])
def test_another_perfetto_session_shares_ftrace_and_goes_on(tracerec, board, first):
    theirs = "perfetto -o /dev/null -t 1h -b 1mb sched/sched_kthread_stop"
    settings = f"cd {TRACEFS}; cat set_event tracing_on; grep -o '\\[.*]' trace_clock"
    with daemons(board):
        try:
            with contextlib.ExitStack() as running:
                ours = running.enter_context(endless(tracerec)) if first == "ours" else None
                running.enter_context(board.background(f"exec {theirs}"))
                wait_until(lambda: "kthread_stop" in board.sh(settings), "their session")
                finish(ours or running.enter_context(endless(tracerec)), signal.SIGINT, 0)
                assert board.sh(settings) == "sched:sched_kthread_stop\n1\n[boot]"
        finally:
            wait_until(lambda: board.sh(f"cat {TRACEFS}/buffer_size_kb") == "7", "its end")
            board.sh(f"cd {TRACEFS}; echo local >trace_clock; echo 1408 >buffer_size_kb")
    assert counts(tracerec)["sched_switch"] > 0


@pytest.mark.slow
def test_a_config_with_a_trigger_ends_by_itself(tracerec, board, tmp_path):
    (tmp_path / "c").write_text("""buffers { size_kb: 1024 } trigger_config {
        trigger_mode: STOP_TRACING trigger_timeout_ms: 600000 triggers { name: "lag" } }""")
    fire = "echo 'activate_triggers: \"lag\"' | perfetto --txt -c -; sleep 600"
    manifest = tracerec.json(*RECORD, *SWITCHES, "--config", "c", "--", "sh", "-c", fire)
    assert (manifest["status"], manifest["ended_by"]) == ("complete", "recorder")
    assert manifest["warnings"] == []
