"""diagnose --board, on a few of the scenes that tests/bench/diagnose.py scores."""

import pytest

from support import planted, rpc
from support.rpc import services  # noqa: F401

QUICK = "--without", "samples,stacks"


def diagnose(tracerec, board, scene, *options):
    program = planted.build(board.name)
    diagnosis = tracerec.json("diagnose", *board.args, *options, "-o", "rec", "--push", program,
                              "--", program, scene)
    return planted.read_truth(tracerec.cwd / "rec"), diagnosis


def require_most_right(truth, diagnosis):
    """A busy host can pause the board for longer than a planted delay, and so spoil a case."""
    verdicts, _ = planted.judge(truth, diagnosis)
    assert sum(verdict == "right" for verdict, _, _ in verdicts) >= 2, (verdicts, diagnosis)


def test_a_board_gets_all_that_it_supports_and_is_left_clean(tracerec, arm64):
    before = arm64.state()
    truth, diagnosis = diagnose(tracerec, arm64, "compute-chain")
    arm64.wait_for_state(before)
    require_most_right(truth, diagnosis)
    assert any("function" in cause for finding in diagnosis["findings"]
               for cause in finding["causes"] if cause["culprit"]["name"] == "db")

    recording, report = diagnosis["recording"], tracerec.json("report", "rec")
    assert (recording["tools"], recording["left_out"]) == ("tracefs and perf", [])
    assert recording["program"] == {"exit_status": 0, "terminated": False}
    assert recording["events_per_second"] == pytest.approx(
        report["info"]["events"] * 1e9 / report["info"]["duration_ns"], abs=1)
    assert 0 < recording["own_cpu_ns"] < recording["duration_ns"]
    assert tracerec.json("diagnose", "rec")["findings"] == diagnosis["findings"]


@pytest.mark.parametrize("scene", ["two-preempt-disk", "sleep-mutex", "faults-server"])
def test_planted_causes_are_found(tracerec, arm64, scene):
    truth, diagnosis = diagnose(tracerec, arm64, scene, *QUICK)
    require_most_right(truth, diagnosis)
    left_out = diagnosis["recording"]["left_out"]
    assert [line.endswith("on request.") for line in left_out] == [True] * 2


def test_a_healthy_run_has_no_case_but_what_the_program_saw(tracerec, arm64):
    truth, diagnosis = diagnose(tracerec, arm64, "healthy-disk", *QUICK)
    _, found = planted.judge(truth, diagnosis)
    far_over = planted.usual_ns(truth) + 20e6
    assert [case for case in found if case["subject"]["kind"] == "section"
            and planted.length(case) > far_over and not planted.was_slow(truth, case)] == []


def test_what_a_board_lacks_is_said_and_a_failure_keeps_the_recording(tracerec, armhf):
    done = tracerec("diagnose", *armhf.args, "--without", "stacks", "--", "false")
    text = " ".join(done.stdout.split())
    assert "exited with status 1" in text and "events a second" in text
    assert "the function that computed is not known: the board lacks perf" in text
    assert "no program" in tracerec("diagnose", *armhf.args, "--", "absent", status=2).stderr

    failure = tracerec("diagnose", *armhf.args, *QUICK, "--section", "absent", "-d", "100ms", "-o",
                       "rec", status=2)
    assert "the recording was kept" in failure.stderr
    assert (tracerec.cwd / "rec" / "trace.dat").exists()


def test_the_events_of_a_defined_section_are_recorded(tracerec, arm64):
    def define(end, **options):
        return tracerec.json("diagnose", *arm64.args, "--without", "samples,stacks,faults",
                             "--define-section", f"sync from sys_enter_sync to {end}", "--section",
                             "sync", "--", "sh", "-c", "sync; sync; sync", **options)

    assert [finding["subject"]["count"] for finding in define("sys_exit_sync")["findings"]] == [3]
    assert "sys_exit_sync" in define("sys_exit_synk", status=2)["error"]["message"]


@rpc.under("plain")
def test_an_agent_diagnoses_a_board_only_with_consent(services, armhf, tmp_path):  # noqa: F811
    agent = services.mcp()
    arguments = {"board": armhf.name, "duration": "100ms", "without": ["stacks"], "wait": "50s"}
    accept = {"consent": {"action": "accept"}}
    assert next(iter(agent.tools)) == "diagnose"
    assert "--allow-board" in agent.failure("diagnose", **arguments)

    agent.capabilities = {"elicitation": {}}
    assert "--allow-run" in agent.failure("diagnose", **arguments, program=["true"])
    asked = agent.attempt("diagnose", arguments)
    question = asked["inputRequests"]["consent"]["params"]["message"]
    assert "sched_switch" in question and "handle_mm_fault" not in question
    changed = agent.attempt("diagnose", {**arguments, "without": []}, inputResponses=accept,
                            requestState=asked["requestState"])
    assert "not those" in changed["content"][0]["text"]
    assert not (tmp_path / "recordings").exists()

    job = agent.attempt("diagnose", arguments, inputResponses=accept,
                        requestState=asked["requestState"])["structuredContent"]
    while job["state"] == "running":
        job = agent.use("record_status", job=job["job"])
    assert job["diagnosis"]["summary"] and not list(tmp_path.glob("*.html"))
    assert job["diagnosis"]["recording"]["folder"] == job["recording"]["folder"]
    assert any("--allow-run" in line for line in job["diagnosis"]["recording"]["left_out"])


@pytest.mark.parametrize("args, complaint", [
    ([], "give a TRACE or --board"),
    (["rec", "--duration", "1s"], "--duration goes with --board"),
    (["rec", "--", "true"], "a program goes with --board"),
    (["--board", "qemu-arm64", "--without", "events"], "stacks"),
    (["--board", "qemu-arm64", "--buffer-size", "1"], "buffer"),
    (["--board", "qemu-arm64", "--section", "a", "--thread", "b"], "--section"),
])
def test_a_senseless_request_is_refused_before_a_board_is_reached(tracerec, args, complaint):
    failure = tracerec("diagnose", *args, status=2)
    assert complaint in failure.stderr and "booting" not in failure.stderr
