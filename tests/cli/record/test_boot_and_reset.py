"""The trace of a boot, and the buffer that survives a reset, on a board booted for them."""

import re
import statistics

import pytest

from boards.fixtures import CHOSEN
from boards.machine import booted
from support.recording import marks_of, outcome, read_events, recording

pytestmark = pytest.mark.board

PERSISTENT = "reserve_mem=12M:2M:trace trace_instance=persistent^traceoff@trace"
BUFFER = "/sys/kernel/tracing/instances/persistent"
# This CPU has a source of randomness, so that the kernel lies elsewhere after each reset.
MOVING = "qemu-system-aarch64 -M virt,dtb-randomness=off -cpu max,pauth=off,sve=off,sme=off"
MARKS = "for i in 1 2 3; do echo mark $i >$TRACEREC_MARKER; done"
PLACE = "grep -m 1 ' _stext$' /proc/kallsyms"


# Buildroot's image does not mount tracefs, and a newer kernel describes the last boot otherwise.
@pytest.fixture(scope="module", params=[name for name in CHOSEN if name in ("buildroot", "new")])
def board(request):
    args = f"{PERSISTENT} panic=-1 trace_event=initcall:*,module:module_load initcall_debug"
    with booted(request.param, f"{args} log_buf_len=1M", MOVING) as running:
        yield running


def in_buffer(board, script):
    mount = f"[ -d {BUFFER} ] || mount -t tracefs tracefs /sys/kernel/tracing"
    return board.inspect(f"unshare -m sh -c '{mount}; cd {BUFFER} && {script}'")


def recovered(tracerec, board):
    [manifest] = tracerec.json("recover", *board.args)["recordings"]
    assert manifest["status"] == "recovered"
    tracerec("verify", manifest["folder"])
    return manifest


def record_until_reset(tracerec, board, *args):
    boots = board.boots()
    said = tracerec("record", *board.args, "--persistent", *args, status=4).stderr
    assert "tracerec recover" in said
    board.wait_for_boot(boots)


def names(tracerec, manifest, kind):
    return {row["name"] for row in tracerec.json("report", manifest["folder"])["latencies"]
            if row["kind"] == kind}


def test_the_trace_ends_with_the_last_marker_before_a_reset(tracerec, board):
    record_until_reset(tracerec, board, "-e", "sched_process_exec", "--",
                       "sh", "-c", f"{MARKS}; echo b >/proc/sysrq-trigger")
    said = tracerec("fetch", *board.args, "--instance", "persistent", status=2).stderr
    assert "run 'tracerec recover' first" in said

    manifest = recovered(tracerec, board)
    assert marks_of(manifest) == [1, 2, 3]
    assert read_events(manifest)[-1][4].endswith("mark 3")
    assert (manifest["ended_by"], manifest["loss"]["status"]) == ("reset", "unknown")


@pytest.mark.slow
def test_initcalls_take_the_time_that_the_kernel_logs(tracerec, board):
    said = tracerec("record", *board.args, "--markers", status=3).stderr
    assert "tracerec fetch" in said
    before = board.state()
    manifest = tracerec.json("fetch", *board.args, "-o", "boot")
    assert board.state() == before and manifest["loss"]["status"] == "none"

    rows = [row for row in tracerec.json("report", "boot")["latencies"]
            if row["kind"] == "initcall"]
    rows.sort(key=lambda row: row["max_at_ns"])
    logged = re.findall(r"initcall (\S+)\+\S+(?: \[(\w+)\])? returned \S+ after (\d+) usecs",
                        board.inspect("dmesg"))
    assert [row["name"] for row in rows] == [f"module {module}" if module else name
                                             for name, module, _ in logged]
    # Until it has chosen a clock, the log counts in ticks. Its line "calling" lies within our time,
    # and a busy host stretches that now and then.
    first = [name for name, _, _ in logged].index("clocksource_done_booting") + 1
    excess_us = [row["max_ns"] / 1000 - int(line[2]) for row, line in zip(rows, logged)][first:]
    print(len(rows), len(excess_us), "excess in us:", statistics.quantiles(excess_us, n=20))
    assert len(excess_us) > 500 and statistics.median(map(abs, excess_us)) < 200
    assert len(names(tracerec, manifest, "boot_level")) == 10


@pytest.mark.slow
def test_after_a_panic_functions_have_the_names_of_that_boot(tracerec, board):
    place = board.inspect(PLACE)
    record_until_reset(tracerec, board, "--functions", "sysrq_handle_crash,panic,start_xmit", "--",
                       "sh", "-c", "sleep 4; echo c >/proc/sysrq-trigger")
    assert board.inspect(PLACE) != place
    assert "events that someone may want" in tracerec(
        "record", *board.args, "--persistent", "-e", "sched", status=3).stderr

    calls = [event[4].split()[0] for event in read_events(recovered(tracerec, board))]
    assert calls[-2:] == ["sysrq_handle_crash", "panic"]
    assert "start_xmit" in calls  # of the module virtio_net


@pytest.mark.slow
def test_a_shutdown_is_recorded_beyond_the_end_of_the_link(tracerec, board):
    boots = board.boots()
    with recording(tracerec, *board.args, "--persistent", "-e", "signal_generate") as process:
        board.inspect("reboot", check=False)
        outcome(process, status=4)
    board.wait_for_boot(boots)
    signals = [event[4].split()[0] for event in read_events(recovered(tracerec, board))
               if event[1] == 1]
    assert signals[0] == "sig=15" and "sig=9" in signals


@pytest.mark.slow
def test_tracing_goes_on_without_the_host_until_a_watchdog_resets(tracerec, board):
    with recording(tracerec, *board.args, "--persistent", "-e", "sched_process_exit"):
        pass
    # The session's shell ends once it has told the job.
    board.inspect("while [ -d /proc/$(sed -n 's/^own //p' /tmp/tracerec-job-*/remarks | "
                  "sed -n '2s/ //p') ]; do sleep 1; done; sleep 2")
    in_buffer(board, "echo mark 7 >trace_marker")
    board.reboot()
    assert marks_of(recovered(tracerec, board)) == [7]


@pytest.mark.slow
@pytest.mark.parametrize("killed", [False, True])
def test_without_a_reset_recover_restores_the_board(tracerec, board, killed):
    before = board.state()
    with recording(tracerec, *board.args, "--persistent", "-e", "sched_switch", "--clock", "mono"):
        in_buffer(board, "echo mark 1 >trace_marker")
        if killed:
            # Its helpers and the session's shell too, so that none of them undoes anything.
            board.inspect("kill -9 $(sed -n 's/^own \\([0-9]*\\) $/\\1/p' "
                          "/tmp/tracerec-job-*/remarks)", check=False)
    assert marks_of(recovered(tracerec, board)) == [1]
    board.wait_for_state(before)


@pytest.mark.slow
def test_a_recording_that_ends_well_leaves_the_buffer_as_found(tracerec, board):
    before = board.state()
    manifest = tracerec.json("record", *board.args, "--persistent", "-e", "sched_switch",
                             "--filter", "sched_switch:prev_prio < 200", "--probe", "vfs_write",
                             "--markers", "--program-only", "--", "sh", "-c", MARKS)
    assert (marks_of(manifest), manifest["loss"]["status"]) == ([1, 2, 3], "none")
    assert board.state() == before
    assert in_buffer(board, "grep -h ^entries per_cpu/*/stats").split() == ["entries:", "0"] * 2


@pytest.mark.slow
def test_a_full_buffer_gives_the_time_that_all_cpus_cover(tracerec, board):
    flood = ("line=$(printf %3000s x); taskset 2 sh -c 'echo early >$TRACEREC_MARKER'; "
             "taskset -p 1 $$; i=0; while [ $((i += 1)) -le 2000 ]; do "
             "echo \"mark $i $line\" >$TRACEREC_MARKER; done; echo b >/proc/sysrq-trigger")
    record_until_reset(tracerec, board, "-e", "sched_process_exec", "--",
                       "/test-tools/sh", "-c", f"PATH=/test-tools; {flood}")
    manifest = recovered(tracerec, board)
    found = marks_of(manifest)
    assert found[0] > 1 and found == list(range(found[0], 2001))
    assert any("only its last moments" in warning for warning in manifest["warnings"])


@pytest.mark.slow
def test_fetch_names_what_another_has_traced_before_the_kernel_moved(tracerec, board):
    in_buffer(board, "echo vfs_statx >set_ftrace_filter; echo function >current_tracer; "
                     "echo 1 >tracing_on; stat /; echo 0 >tracing_on")
    board.reboot()
    manifest = tracerec.json("fetch", *board.args, "--instance", "persistent")
    assert {event[4].split()[0] for event in read_events(manifest)} == {"vfs_statx"}
    assert not {"boot_id", "clock_readings"} & set(manifest)
    assert any("are from before the last reset" in warning for warning in manifest["warnings"])


@pytest.mark.slow
def test_only_the_newest_recording_gets_what_the_buffer_holds(tracerec, board):
    for number in 1, 2:
        in_buffer(board, "echo >trace")
        script = f"echo mark {number} >$TRACEREC_MARKER; echo b >/proc/sysrq-trigger"
        record_until_reset(tracerec, board, "-e", "sched_process_exec", "-o", number, "--",
                           "sh", "-c", script)
    result = tracerec.json("recover", *board.args, status=4)
    [found] = result["recordings"]
    assert found["folder"].endswith("/2") and marks_of(found) == [2]
    assert "once it is used again" in result["unrecoverable"][0]["message"]


def test_a_board_without_the_buffer_says_how_to_get_one(tracerec, armhf):
    [row] = [row for row in tracerec.json("board", "probe", armhf.name)["features"]
             if row["name"] == "persistent"]
    assert not row["available"] and "6.12" in row["remedy"] and PERSISTENT in row["remedy"]
    said = tracerec("record", *armhf.args, "--persistent", "-e", "sched", status=2).stderr
    assert PERSISTENT in said
    said = tracerec("board", "up", armhf.name, "--kernel-args", PERSISTENT, status=3).stderr
    assert "already up, with other kernel arguments" in said


@pytest.mark.parametrize("option", [["--until", "wakeup > 1ms"], ["--no-overwrite"],
                                    ["--buffer-size", "1M"], ["--live"]])
def test_what_a_persistent_buffer_cannot_do_is_refused_without_a_board(tracerec, option):
    said = tracerec("record", "-b", "qemu-armhf", "--persistent", "-e", "sched", *option,
                    status=2).stderr
    assert option[0] in said and "persistent" in said
