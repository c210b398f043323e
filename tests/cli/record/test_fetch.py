"""tracerec fetch: a buffer that somebody else has filled."""

import contextlib
import signal

import pytest

from support.recording import count_events, marks_of

TRACEFS = "/sys/kernel/tracing"
THEIRS = f"{TRACEFS}/instances/their.buffer"


@contextlib.contextmanager
def their_instance(board, script):
    board.sh(f"mkdir {THEIRS} && cd {THEIRS} && {script}")
    try:
        yield
    finally:
        board.sh(f"rmdir {THEIRS}")


def marks(count):
    return f"i=0; while [ $i -lt {count} ]; do echo mark $i; i=$((i + 1)); done >trace_marker"


def fetch(tracerec, board, *args, **options):
    return tracerec.json("fetch", *board.args, "--instance", "their.buffer", *args, **options)


@pytest.mark.parametrize("name", ["", "..", "a/b", "x" * 201])
def test_what_is_no_instance_s_name_is_refused_without_a_board(tracerec, name):
    said = tracerec("fetch", "-b", "qemu-armhf", "--instance", name, status=2).stderr
    assert "is not the name of an instance" in said


def test_a_stopped_instance_arrives_whole_and_keeps_its_settings(tracerec, armhf):
    with their_instance(armhf, f"""echo mono >trace_clock; echo sched_process_exec >set_event
            {marks(500)}; /bin/true; echo 0 >tracing_on; echo >set_event"""):
        before = armhf.state()
        refusal = tracerec("fetch", *armhf.args, "--instance", "thier", status=2).stderr
        assert "no instance 'thier'" in refusal and "--instance their.buffer" in refusal
        warning = "holds 501 events, and reading takes them out of it"
        assert warning in fetch(tracerec, armhf, "--dry-run")["reason"]

        manifest = fetch(tracerec, armhf, "-o", "theirs")
        assert armhf.state() == before
        assert "holds no events" in fetch(tracerec, armhf, status=2)["error"]["message"]
    assert marks_of(manifest) == list(range(500))
    assert count_events(manifest)["sched_process_exec"] == 1
    assert (manifest["status"], manifest["loss"]["status"]) == ("complete", "none")
    assert tracerec.json("report", "theirs")["info"]["clock"] == "mono"
    tracerec("verify", "theirs")


def test_a_cancel_keeps_what_has_left_the_buffer(tracerec, armhf):
    with their_instance(armhf, f"{marks(500)}; echo 0 >tracing_on"):
        before = armhf.state()
        with tracerec.start("fetch", *armhf.args, "--instance", "their.buffer", "-o",
                            "theirs") as process:
            assert any(line.startswith("copy ") for line in process.stderr)
            process.send_signal(signal.SIGTERM)
            said = process.stderr.read()
        # The signal may come too late.
        if process.returncode:
            assert process.returncode == 130 and "tracerec recover" in said
            tracerec("recover", *armhf.args)
        armhf.wait_for_state(before)
    assert marks_of({"folder": str(tracerec.cwd / "theirs")}) == list(range(500))


@pytest.mark.slow
def test_what_was_overwritten_or_read_before_is_told(tracerec, armhf):
    with their_instance(armhf, f"""echo 16 >buffer_size_kb; echo mark 9999 >trace_marker
            head -n 1 trace_pipe; taskset 1 sh -c '{marks(3000)}'"""):
        manifest = fetch(tracerec, armhf, "--fail-on-loss", status=5)
    kept = marks_of(manifest)
    assert kept[-1] == 2999 and len(kept) + manifest["loss"]["events"] == 3000
    assert manifest["warnings"] == ["1 earlier events had already been read out of the buffer"]


@pytest.mark.slow
def test_a_buffer_that_is_being_written_is_cut_at_one_moment(tracerec, any_board, repetition):
    writer = f"""cd {THEIRS}; i=0; while :; do i=$((i + 1)); taskset -p $((i % 2 + 1)) $$
        echo mark $i >trace_marker; done"""
    with their_instance(any_board, "echo 8192 >buffer_size_kb; echo sched:* >set_event"):
        with any_board.background(writer):
            manifest = fetch(tracerec, any_board)
        assert any_board.sh(f"cat {THEIRS}/tracing_on") == "1"
    found = marks_of(manifest)
    assert found and found == list(range(1, len(found) + 1))
    assert manifest["loss"]["status"] == "none"
