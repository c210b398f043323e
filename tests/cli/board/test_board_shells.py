"""The board's scripts in each shell that a board may have. They run here, and trace nothing."""

import re
import subprocess
from pathlib import Path

import pytest

from support.boards import wait_until
from support.program import ROOT

SCRIPTS = "".join((ROOT / "src" / name).read_text()
                  for name in ("board/mounts.sh", "board/session.sh", "record/job/processes.sh",
                               "record/job/program.sh", "record/job/remarks.sh",
                               "record/job/guard.sh", "record/job/offer.sh", "record/job/job.sh",
                               "record/ftrace/ftrace.sh", "record/deliver/clean.sh"))


@pytest.fixture(params=["dash", "bash --posix", "busybox sh", "mksh"])
def say(request, need, tmp_path):
    """Runs a script as a session does, and gives what it printed."""
    name, *options = request.param.split()
    with subprocess.Popen([need(name), *options], cwd=tmp_path, text=True, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as shell:
        def run(script):
            print(f"tr_awake; {{ {script}\n}} </dev/null 2>&1; tr_answer the end $?",
                  file=shell.stdin, flush=True)
            lines = []
            while not (line := shell.stdout.readline()).startswith("the-end "):
                assert line, "the shell has ended"
                lines.append(line)
            return "".join(lines).strip()

        shell.stdin.write(SCRIPTS)
        run(f"TR_ID={shell.pid} TR_DIR=$PWD/job TR_OUT=$PWD/job/out TR_PATIENCE=300 TR_CPUS=2")
        run("tr_stage_begun() { :; }")
        yield run


def test_a_check_is_undone_only_when_the_host_falls_silent(say, tmp_path):
    say("TR_CHECK_PATIENCE=300; tr_undo mkdir undone")
    assert {say("ls") for _ in range(50)} == {""}
    say("TR_CHECK_PATIENCE=1")
    wait_until((tmp_path / "undone").exists, "the alarm")


@pytest.mark.parametrize("undo, left", [("true", ""), ("false", "job")])
def test_a_check_that_cannot_be_undone_stays_written_down(say, undo, left):
    assert say(f"tr_make_check_folder; tr_undo {undo}; tr_restore; ls") == left


@pytest.mark.parametrize("undo, said", [
    ("true", ""), ("tr_put_if_there gone/current_tracer nop", ""),
    ("tr_put_back gone/filter 0", ""), ("false", "stuck")])
def test_undoing_for_a_killed_job_says_if_it_failed(say, undo, said):
    assert say(f"mkdir job; TR_UNDO_FILE=job/undo; tr_undo {undo}; TR_UNDO= TR_UNDO_FILE=; "
               "tr_replay_undo || echo stuck") == said


def test_all_instances_of_a_dead_job_are_found(say):
    names = [f"./instances/tracerec-0123456789ab{part}.9999999" for part in ("", "-log")]
    said = say(f"mkdir -p {' '.join(names)} instances/tracerec-mine.9999999; "
               "TR_TRACEFS=. TR_REMOVE= tr_running=; tr_clean_instances")
    assert set(said.splitlines()) == {f"left instance {name}" for name in names}


def test_a_recorder_can_tell_its_job_that_it_has_started(say, tmp_path):
    say("""tr_stage_setup() { :; }; tr_stage_halt() { :; }; tr_stage_stop() { :; }
        tr_stage_collect() { :; }
        tr_stage_start() {
            tr_spawn recorder sh -c 'echo "set on 1" >&3; exec sleep 300'
            tr_await_start recorder on
        }
        TR_KEEP=; tr_record_for ever""")
    notes = tmp_path / "job" / "notes"
    wait_until(lambda: notes.exists() and "recording" in notes.read_text(), "the recording")
    say("tr_tell cancel")
    wait_until(lambda: not notes.exists(), "the job to end")


def start_job(say, tmp_path, seconds):
    say(f"""tr_stage_setup() {{ :; }}; tr_stage_start() {{ :; }}; tr_stage_stop() {{ :; }}
        tr_stage_collect() {{ :; }}; tr_stage_halt() {{ echo >>halted; }}
        TR_HALTS=1 TR_KEEP=1; tr_record_for {seconds}""")
    notes = tmp_path / "job" / "notes"
    wait_until(lambda: notes.exists() and "recording" in notes.read_text(), "the recording")
    return notes


def test_a_duration_is_kept_by_a_sleep_that_knows_no_fractions(say, tmp_path):
    (tmp_path / "sleep").write_text('#!/bin/sh\ncase $1 in *.*) exit 1; esac\nexec /bin/sleep "$1"')
    (tmp_path / "sleep").chmod(0o755)
    say("PATH=$PWD:$PATH")
    notes = start_job(say, tmp_path, "2.5")
    wait_until(lambda: "collected" in notes.read_text(), "the end")
    remarks = (tmp_path / "job" / "remarks").read_text()
    assert "ended duration" in notes.read_text()
    assert min(map(int, re.findall(r"halted (\d+)", remarks))) >= 249
    say("tr_tell cancel")


def test_a_job_without_its_host_ends_and_leaves_no_process(say, tmp_path):
    say("TR_PATIENCE=2")
    notes = start_job(say, tmp_path, "ever")
    wait_until(lambda: "ended lost" in notes.read_text(), "the watchdog")
    own = re.findall(r"own (\d+)", (tmp_path / "job" / "remarks").read_text())
    assert len(own) >= 4
    wait_until(lambda: not any(Path(f"/proc/{pid}/cwd").exists() for pid in own), "them to end")


def test_the_guard_halts_for_a_job_that_does_not_run(say, tmp_path):
    notes = start_job(say, tmp_path, "ever")
    say("kill -STOP $TR_JOB; tr_find_helper guard && echo >/proc/$tr_helper/fd/6")
    wait_until((tmp_path / "halted").exists, "the guard")
    say("tr_tell cancel")
    wait_until(lambda: not notes.exists(), "the job to end")


def test_terminating_the_shells_ends_the_recording_in_order(say, tmp_path):
    notes = start_job(say, tmp_path, "ever")
    say("tr_find_helper guard && kill -TERM $$ $TR_JOB $tr_helper")
    wait_until(lambda: not say("tr_tell alive") and "restored" in notes.read_text(), "the end")
    assert "ended stopped\ncollected" in notes.read_text()
    say("tr_tell cancel")


@pytest.mark.parametrize("rescue", ["tr_rescue", "TR_SALVAGE=; tr_launch tr_resume"])
def test_an_instance_goes_although_its_job_was_killed_before_any_note(say, tmp_path, rescue):
    say("TR_TRACEFS=$PWD; mkdir -p job instances/tracerec-$TR_ID.7 instances/tracerec-other.7")
    say(rescue)
    wait_until(lambda: say("ls instances") == "tracerec-other.7", "the instance to go")


def test_a_slow_command_gives_signs_of_life(say):
    assert say("""exec 4>signs
        slow() { until [ -s signs ]; do sleep 0.1; done; return 7; }
        tr_audibly slow; echo $?""") == "7"


def test_a_command_that_hangs_is_ended(say):
    assert say("tr_within it 1 sleep 300; echo $?").endswith("did not answer within 1 s\n124")
    assert say("echo input | tr_within it 300 sh -c 'cat; exit 3'; echo $?") == "input\n1"
