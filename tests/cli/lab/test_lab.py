"""`tracerec lab`: plans on the emulated boards, and judging recordings with exact figures.

A run judges a recording that is already in its place instead of making it again, as it must after a
crash. The tests without a board use that to hand it built traces.
"""

import hashlib
import importlib
import json
import os
import re
import shutil
import signal
import socket
from pathlib import Path

import pytest

from faults.sweep import Step, environment
from support import machines
from support.boards import wait_until
from support.dat import PREEMPTED, Dat
from support.program import ROOT, validate

US = 1000


@pytest.fixture
def junit():
    """junit(run) gives {(board, case): (outcome, text)}, as read by a real JUnit parser."""
    load = importlib.import_module if os.environ.get("CI") else pytest.importorskip
    parser = load("junitparser")

    def read(run):
        cases = {}
        for suite in parser.JUnitXml.fromfile(str(run / "junit.xml")):
            claimed = suite.tests, suite.failures, suite.errors, suite.skipped
            suite.update_statistics()
            assert claimed == (suite.tests, suite.failures, suite.errors, suite.skipped)
            for case in suite:
                outcome = [(type(item).__name__, item.text) for item in case.result]
                cases[suite.name, case.name] = outcome[0] if outcome else ("Pass", "")
        return cases
    return read


@pytest.fixture
def dead():
    """The address of a port of ours on which nothing listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"


def write_plan(tracerec, **plan):
    plan = {"name": "night", "retry_delay": 0, "reports": "none", **plan}
    plan.setdefault("jobs", [{"name": "job", "events": "sched"}])
    (tracerec.cwd / "plan.json").write_text(json.dumps(plan, indent=1))


def lab(tracerec, *args, status=0):
    return tracerec.json("lab", "run", "plan.json", "-o", "out", *args, status=status)


def record(folder, latency_us=100, lost=False, name="app", **manifest):
    """A recording in which a thread waits behind hog 200 times: once for ten times as long."""
    trace = Dat()
    trace.names.update({7: name, 8: "hog"})
    now = 10**9
    trace.at(now).switch(0, 7)
    for i in range(200):
        trace.at(now + 10 * US).switch(7, 8)
        trace.at(now + 100 * US).waking(7).wakeup(7)
        now += (100 + latency_us * (10 if i == 50 else 1)) * US
        trace.at(now).switch(8, 7, PREEMPTED)
    if lost:
        trace.lose(0, 12)
        trace.at(now + US).marker("after")
    folder.mkdir(parents=True)
    data = trace.write(folder / "trace.dat").read_bytes()
    digest = hashlib.sha256(data).hexdigest()
    (folder / "SHA256SUMS").write_text(f"{digest}  trace.dat\n")
    (folder / "manifest.json").write_text(json.dumps({
        "schema": "tracerec.recording/1", "status": "complete", **manifest,
        "files": [{"path": "trace.dat", "bytes": len(data), "sha256": digest}]}))


def judge(tracerec, run, *args, status=0, **options):
    """Run a plan whose boards are all dead, put recordings in place, and run it again."""
    first = lab(tracerec, "--run", run, *args, status=None)
    for job in first["jobs"]:
        board = job["board"].replace(":", "_").replace("@", "_")
        record(tracerec.cwd / f"out/{run}/jobs/{board}/{job['job']}/{job['repetition']}", **options)
    return lab(tracerec, "--run", run, *args, status=status)


@pytest.mark.parametrize("until, allow_loss, verdict", [
    ({}, False, ("pass", None)),
    ({"by_host": True}, False, ("fail", "loss")),
    ({"by_host": True}, True, ("pass", None)),
    ({"inconclusive": "tracing stopped"}, True, ("fail", "no_data")),
])
def test_a_spike_that_could_have_been_missed_is_no_pass(tracerec, dead, until, allow_loss, verdict):
    write_plan(tracerec, boards=[dead], retries=0, allow_loss=allow_loss)
    until = {"condition": "wakeup > 1s", "caught": False, "overwritten": 0, **until}
    [job] = judge(tracerec, "run", status=None, lost=True, until=until)["jobs"]
    assert (job["status"], job["checks"][1]["reason"]) == verdict


def test_a_job_runs_a_pushed_file_and_fails_for_a_thread_that_never_woke(tracerec, armhf):
    write_plan(tracerec, boards=[armhf.name], jobs=[
        {"name": "job", "until": "wakeup > 100s", "until_thread": "nobody", "duration": "2m",
         "push": ["bin/work"], "program": ["sh", "bin/work"]}])
    (tracerec.cwd / "bin").mkdir()
    (tracerec.cwd / "bin/work").write_text("exit 7")
    [job] = lab(tracerec, status=5)["jobs"]
    recorded, spike = job["checks"]
    assert "status 7" in recorded["message"]
    assert spike["reason"] == "no_data" and "check its spelling" in spike["message"]


def test_a_budget_keeps_the_threads_of_two_boards_apart(tracerec, dead):
    budgets = ["max wakeup under 1 ms", "max wakeup of real-time * under 1 ms"]
    write_plan(tracerec, boards=[dead], retries=0, reports="all",
               jobs=[{"name": "job", "events": "sched", "budgets": budgets}])
    lab(tracerec, "--run", "run", status=None)
    front, back = machines.scene(client_prio=9)
    front.write(tracerec.cwd / "front.dat")
    back.write(tracerec.cwd / "back.dat")
    folder = tracerec.cwd / f"out/run/jobs/{dead.replace(':', '_')}/job/1"
    folder.parent.mkdir(parents=True, exist_ok=True)
    tracerec("merge", "front.dat", "back.dat", "--offset", f"-{machines.AHEAD}ns", "-o", folder)

    [job] = lab(tracerec, "--run", "run", status=5)["jobs"]
    _, of_all, of_realtime = job["checks"]
    assert (of_all["status"], of_all["value"]) == ("fail", machines.HOG)
    assert "server on back" in json.dumps(of_all) and "hog (9" in json.dumps(of_all)
    assert (of_realtime["status"], of_realtime["value"]) == ("pass", 10 * US)
    assert job["report"]


def test_a_plans_sections_reach_its_budgets_and_its_baseline(tracerec, dead):
    jobs = [{"name": "job", "events": "sched", "budgets": ["max section of wait under 5 ms"],
             "define_sections": "wait from sched_waking by pid to sched_switch by next_pid"}]
    write_plan(tracerec, boards=[dead], retries=0, jobs=jobs, compare={"kind": "section"})
    assert judge(tracerec, "old")["counts"]["pass"] == 1
    summary = judge(tracerec, "new", "--baseline", "out/old", latency_us=900, status=5)
    assert (summary["counts"]["fail"], summary["counts"]["regressions"]) == (1, 1)
    [finding] = summary["jobs"][0]["checks"][1]["diagnosis"]["findings"]
    assert (finding["subject"]["name"], finding["subject"]["over_ns"]) == ("wait", 5000 * US)
    assert [(case["to_ns"] - case["from_ns"], case["culprit"]["name"])
            for case in finding["cases"]] == [(9000 * US, "hog")]
    assert "1 of 200" in (tracerec.cwd / "out/new/junit.xml").read_text()

    write_plan(tracerec, boards=[dead], jobs=jobs, define_sections=["wait from a to b"])
    assert "another definition has that name" in tracerec("lab", "run", "plan.json",
                                                          status=2).stderr


def test_two_boards_and_a_dead_one_pass_fail_and_err_and_a_killed_run_resumes(
        tracerec, arm64, armhf, dead, junit):
    for board in arm64, armhf:
        board.sh("rm -f /tmp/lab-*")
    before = arm64.state()
    count = "echo >>/tmp/lab-count; sleep 0.1"
    write_plan(tracerec, boards=[arm64.name, armhf.name, dead], reports="failed", retries=3,
               retry_delay="1s", jobs=[
        {"name": "fine", "events": "sched", "workload": count, "budgets": ["max wakeup under 1m"]},
        {"name": "tight", "events": "sched", "boards": [arm64.name],
         "workload": "cd /tmp; touch lab-waits; while sleep 0.1; ! [ -e lab-go ]; do :; done",
         "budgets": ["max wakeup under 1 ns"]}])

    with tracerec.start("lab", "run", "plan.json", "-o", "out") as process:
        try:
            wait_until(lambda: arm64.run("test -e /tmp/lab-waits").returncode == 0, "the last job")
            wait_until(lambda: list(tracerec.cwd.glob("out/2*/results/qemu-armhf/fine/1.json")),
                       "the other board")
            assert "still going on" in tracerec("lab", "run", "plan.json", "-o", "out",
                                                status=3).stderr
        finally:
            process.send_signal(signal.SIGKILL)
    arm64.sh("touch /tmp/lab-go")
    summary = lab(tracerec, status=5)

    [run] = tracerec.cwd.glob("out/2*")
    assert [board.sh("wc -l </tmp/lab-count") for board in (arm64, armhf)] == ["1", "1"]
    assert summary["counts"] == {"pass": 2, "fail": 1, "error": 1, "regressions": 0}
    cases = junit(run)
    assert {key: outcome for key, (outcome, _) in cases.items()} == {
        (dead, "fine #1: recorded"): "Error",
        (dead, "fine #1: max wakeup under 1m"): "Skipped",
        (arm64.name, "fine #1: recorded"): "Pass",
        (arm64.name, "fine #1: max wakeup under 1m"): "Pass",
        (arm64.name, "tight #1: recorded"): "Pass",
        (arm64.name, "tight #1: max wakeup under 1 ns"): "Failure",
        (armhf.name, "fine #1: recorded"): "Pass",
        (armhf.name, "fine #1: max wakeup under 1m"): "Pass"}
    assert "for a CPU after" in cases[arm64.name, "tight #1: max wakeup under 1 ns"][1]
    assert summary["jobs"][0]["attempts"] == 4
    assert [path.name for path in run.glob("jobs/*/tight/*")] == ["1"]
    assert [path.parent.name for path in run.glob("reports/*/*/1.html")] == ["tight"]
    tracerec("verify", run / "jobs/qemu-arm64/tight/1")
    arm64.sh("rm -f /tmp/lab-*")
    arm64.wait_for_state(before)


def test_a_hung_board_times_out_alone_and_only_faults_are_retried(tracerec, arm64):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hung = f"127.0.0.1:{silent.getsockname()[1]}"
        write_plan(tracerec, boards=[arm64.name], jobs=[
            {"name": "hung", "events": "sched", "boards": [hung], "duration": "0.1s",
             "timeout": "0.5s", "repetitions": 2},
            {"name": "typo", "events": "sched_swich"},
            {"name": "crash", "events": "sched", "workload": "exit 7"},
            {"name": "spike", "until": "wakeup > 1us", "duration": "2m",
             "workload": "sleep 0.1"}])
        summary = lab(tracerec, status=5)
    assert [(job["job"], job["status"], job["attempts"], job["checks"][0]["reason"])
            for job in summary["jobs"]] == [
        ("hung", "error", 2, "timeout"), ("hung", "error", 0, "timeout"),
        ("typo", "error", 1, "refused"), ("crash", "fail", 1, "workload"),
        ("spike", "fail", 1, None)]
    assert summary["jobs"][-1]["checks"][1]["reason"] == "spike"


def test_what_a_broken_recording_leaves_lasts_only_until_the_next_run(tracerec, arm64):
    def night(run, name="night"):
        write_plan(tracerec, name=name, boards=[arm64.name], retries=0, jobs=[
            {"name": "job", "events": "sched", "workload": "touch /tmp/lab-began; sleep 600"}])
        with tracerec.start("lab", "run", "plan.json", "-o", "out", "--run", run) as process:
            try:
                wait_until(lambda: arm64.run("rm /tmp/lab-began").returncode == 0, "the workload")
            finally:
                process.kill()
        arm64.wait_for_state(before)
        journals = [json.loads(path.read_text()) for path in state.glob("*.json")]
        kept = sorted(path.parts[-5] for path in tracerec.cwd.glob("out/n?/jobs/*/job/.tracerec-*"))
        assert len(kept) == sum(str(tracerec.cwd) in journal["staging"] for journal in journals)
        return kept

    state, before = Path(tracerec.env["XDG_STATE_HOME"]) / "tracerec/jobs", arm64.state()
    assert night("n1", name="another plan") == ["n1"]
    assert night("n2") == ["n1", "n2"]
    assert night("n3") == ["n1", "n3"]
    shutil.rmtree(tracerec.cwd / "out")
    write_plan(tracerec, boards=[arm64.name], jobs=[
        {"name": "job", "events": "sched", "workload": "true"}])
    lab(tracerec)
    assert not [path for path in state.glob("*.json") if str(tracerec.cwd) in path.read_text()]


def test_a_dry_run_asks_the_board_and_writes_nothing(tracerec, arm64):
    write_plan(tracerec, boards=[arm64.name], repetitions=3, jobs=[
        {"name": "good", "events": "sched"}, {"name": "typo", "events": "sched_swich"}])
    summary = lab(tracerec, "--dry-run", status=2)
    assert [job["status"] for job in summary["jobs"]] == ["pass", "error"]
    assert not (tracerec.cwd / "out").exists()


def test_budgets_are_judged_by_their_figures(tracerec, dead):
    expected = {
        "P99  Wakeup latency of 'app' under 101us": (None, 100 * US),
        "max wakeup of a* < 1 ms": ("limit", 1000 * US),
        "max wakeup<=1ms": (None, 1000 * US),
        "total wakeup of app below 20 ms": ("limit", 20900 * US),
        "count wakeups of app at least 200": (None, 200),
        "cpu of hog under 50%": ("limit", pytest.approx(95.1, abs=0.1)),
        "p99 wakeup of apq under 1s": ("no_data", None),
        "max irq under 1s": ("no_data", None),
        "no loss": (None, None),
        "count wakeup of app over 100 us at most 1": (None, 1),
        "count wakeup over 99999ns < 200": ("limit", 200),
        "no wakeup of 'app' over 999 us": ("limit", 1),
        "no wakeups over 1ms": (None, 0),
        "no irq over 1 ms": ("no_data", None),
        "no missed deadlines": ("no_data", None),
        "max wakeup of 'a over 5' under 1s": ("no_data", None),
        "max wakeup of a<1> under 1s": ("no_data", None),
    }
    write_plan(tracerec, boards=[dead], budgets=list(expected))
    checks = judge(tracerec, "a", status=5)["jobs"][0]["checks"][1:]
    assert [(check["reason"], check.get("value")) for check in checks] == list(expected.values())
    assert checks[1]["why"]["culprit"]["name"] == "hog"
    assert checks[1]["why"]["window"]["duration_ns"] == 1000 * US
    assert "did you mean app" in checks[6]["message"]


@pytest.mark.parametrize("allow_loss", [False, True])
def test_a_budget_with_loss_never_passes_quietly(tracerec, dead, allow_loss):
    write_plan(tracerec, boards=[dead], budgets=["max wakeup under 1s"], allow_loss=allow_loss)
    check = judge(tracerec, "a", lost=True, status=0 if allow_loss else 5)["jobs"][0]["checks"][1]
    assert "12 events were lost" in check["message"]


def test_every_form_has_the_failure_and_keeps_names_as_text(tracerec, dead, junit):
    write_plan(tracerec, boards=[dead], budgets=["max wakeup under 500 us"], reports="all")
    judge(tracerec, "a", latency_us=10)
    judge(tracerec, "b", name="<b>|\x01]]>&", status=5)
    run = tracerec.cwd / "out/latest"

    _, failure = junit(run)[dead, "job #1: max wakeup under 500 us"]
    assert "<b>|\\x01]]>& (7) waited 1.00 ms" in failure
    case = dead.replace(":", "_") + ".job.1.max_wakeup_under_500_us"
    assert (run / "lava.txt").read_text().splitlines()[1] == f"{case} fail 1000000 ns"
    text = tracerec("lab", "run", "plan.json", "-o", "out", "--run", "b", "--lava", status=5).stdout
    assert f"TEST_CASE_ID={case} RESULT=fail MEASUREMENT=1000000 UNITS=ns>\n" in text
    assert "0 passed, 1 failed, 0 errors" in text
    markdown, page = (run / "summary.md").read_text(), (run / "index.html").read_text()
    assert "hog" in markdown and "<b>|" not in markdown and "<b>|" not in page
    assert "<title>a: 100 us</title>" in page and "<title>b: 1.00 ms</title>" in page
    [report] = run.glob("reports/*/job/1.html")
    assert f'href="{report.relative_to(run)}#case=wakeup:%3Cb%3E%7C%01%5D%5D%3E%26"' in page
    validate(json.loads((run / "summary.json").read_text()), "lab")


def test_a_report_says_what_it_is_and_opens_on_the_failed_case(tracerec, dead, browser):
    write_plan(tracerec, boards=[dead], budgets=["max wakeup under 500 us"], reports="all")
    judge(tracerec, "a", status=5)
    [report] = tracerec.cwd.glob("out/a/reports/*/job/1.html")
    assert browser("labReport", report) == (tracerec.cwd / "out/a/index.html").as_uri()


def test_a_plot_shows_a_run_as_failed_if_one_repetition_had_no_figure(tracerec, dead):
    write_plan(tracerec, boards=[dead], repetitions=2, budgets=["max wakeup of app under 1 s"])
    lab(tracerec, "--run", "a", status=None)
    for repetition, name in enumerate(("app", "other"), 1):
        record(tracerec.cwd / f"out/a/jobs/{dead.replace(':', '_')}/job/{repetition}", name=name)
    lab(tracerec, "--run", "a", status=5)
    page = (tracerec.cwd / "out/a/index.html").read_text()
    assert re.findall(r'<circle class="(\w+)"', page) == ["fail"]


def test_plots_have_dates_and_the_scale_of_their_figures(tracerec, dead):
    write_plan(tracerec, boards=[dead],
               budgets=["max wakeup under 10 s", "p50 wakeup under 400 us"])
    judge(tracerec, "a", latency_us=10)
    state = tracerec.cwd / "out/a/run.json"
    earlier = {**json.loads(state.read_text()), "started": "2020-02-03T04:05:06Z"}
    state.write_text(json.dumps(earlier))
    today = judge(tracerec, "b", latency_us=300)["started"][:10]

    page = (tracerec.cwd / "out/b/index.html").read_text()
    distant, near = re.findall(r"<svg.*?</svg>", page)
    assert ">2020-02-03<" in distant and f">{today}<" in distant
    # The plot is 80 high, and the figure has grown from a thirtieth of its present value.
    now, before = map(float, re.findall(r'cy="([\d.]+)"', distant))
    assert before - now == pytest.approx(80 * 29 / 30, abs=0.2)
    assert "the limit is 10.0 s" in distant and 'class="limit"' not in distant
    assert 'class="limit"' in near

    colours = re.compile(r"--[\w-]+: #\w+")
    assert set(colours.findall(page)) < set(colours.findall(
        (ROOT / "src/export/html/page/page.css").read_text()))


def test_a_baseline_flags_a_regression(tracerec, dead, junit):
    write_plan(tracerec, boards=[dead], repetitions=3)
    judge(tracerec, "old")
    assert judge(tracerec, "same", "--baseline", "out/old")["comparisons"][0]["status"] == "pass"
    worse = judge(tracerec, "worse", "--baseline", "out/old", latency_us=300, status=5)
    assert worse["counts"] == {"pass": 3, "fail": 0, "error": 0, "regressions": 1}
    outcome, text = junit(tracerec.cwd / "out/worse")[dead, "job: no worse than the baseline"]
    assert outcome == "Failure" and "wakeup" in text and "app" in text and "100 us" in text


def test_a_run_that_lacks_what_the_baseline_measured_fails(tracerec, dead):
    write_plan(tracerec, boards=[dead], compare={"name": "app"})
    judge(tracerec, "old")
    [check] = judge(tracerec, "new", "--baseline", "out/old", name="other", status=None)[
        "comparisons"]
    assert check["status"] in ("fail", "error")


@pytest.mark.parametrize("damaged", ["old", "new"])
def test_an_unreadable_recording_spoils_only_its_own_comparison(tracerec, dead, damaged):
    write_plan(tracerec, boards=[dead], jobs=[{"name": name, "events": "sched"} for name in "abc"])
    judge(tracerec, "old")
    judge(tracerec, "new", latency_us=300)
    [trace] = tracerec.cwd.glob(f"out/{damaged}/jobs/*/b/1/trace.dat")
    trace.write_bytes(trace.read_bytes()[:100])
    checks = lab(tracerec, "--run", "new", "--baseline", "out/old", status=5)["comparisons"]
    assert [check["status"] for check in checks] == ["fail", "error", "fail"]
    assert str(trace) in checks[1]["message"]
    compared = validate(json.loads((tracerec.cwd / "out/new/compare.json").read_text()), "compare")
    assert any("/b: This job was not compared" in note for note in compared["notes"])
    tracerec("compare", "out/old", "out/new", status=4)


@pytest.mark.parametrize("args", [[], ["--dry-run"], ["--run", "other"]])
def test_a_baseline_that_recorded_nothing_is_refused_before_anything_runs(tracerec, dead, args):
    write_plan(tracerec, boards=[dead], retries=0)
    lab(tracerec, "--run", "old", status=3)
    error = lab(tracerec, "--baseline", "out/old", *args, status=2)["error"]
    assert "has no recordings" in error["message"]
    assert sorted(os.listdir(tracerec.cwd / "out")) == [".lock", "latest", "old"]


@pytest.mark.parametrize("args", [[], ["--run", "new"]])
def test_a_run_with_no_recording_yet_resumes_although_it_is_latest(tracerec, dead, args):
    write_plan(tracerec, boards=[dead], retries=0)
    judge(tracerec, "old")
    lab(tracerec, "--run", "new", "--baseline", "out/latest", status=3)
    state = tracerec.cwd / "out/new/run.json"
    state.write_text(json.dumps({**json.loads(state.read_text()), "finished": None}))
    again = lab(tracerec, "--baseline", "out/latest", *args, status=3)
    assert (again["run"], Path(again["baseline"]).name) == ("new", "old")


def test_a_night_without_recordings_does_not_stop_those_that_compare_with_latest(tracerec, dead):
    write_plan(tracerec, boards=[dead], retries=0)
    judge(tracerec, "good")
    lab(tracerec, "--run", "bad", status=3)
    assert Path(lab(tracerec, "--baseline", "out/latest", status=3)["baseline"]).name == "good"


def test_a_resumed_run_is_not_its_own_baseline(tracerec, dead):
    write_plan(tracerec, boards=[dead], repetitions=3)
    judge(tracerec, "old")
    worse = judge(tracerec, "worse", "--baseline", "out/latest", latency_us=300, status=5)
    assert (Path(worse["baseline"]).name, worse["counts"]["regressions"]) == ("old", 1)
    assert lab(tracerec, "--run", "old", "--baseline", "out/old")["comparisons"] == []


def test_retention_prunes_only_our_old_recordings_and_never_a_baseline(tracerec, dead):
    out = tracerec.cwd / "out"
    write_plan(tracerec, boards=[dead], name="other plan")
    judge(tracerec, "other")
    write_plan(tracerec, boards=[dead])
    for run in "base", "old", "linked", "recent":
        judge(tracerec, run)
    [notes] = [path / "notes.txt" for path in out.glob("old/jobs/*/job/1")]
    notes.write_text("mine")
    shutil.move(out / "linked/jobs", tracerec.cwd / "elsewhere")
    (out / "linked/jobs").symlink_to(tracerec.cwd / "elsewhere")
    lab(tracerec, "--run", "all-dead", status=3)

    write_plan(tracerec, boards=[dead], keep={"runs": 2}, baseline="out/base")
    assert judge(tracerec, "new")["pruned"] == ["old"]
    assert sorted(path.parts[-6] for path in out.glob("*/jobs/*/job/1/trace.dat")) == [
        "base", "latest", "linked", "new", "other", "recent"]
    assert list(notes.parent.iterdir()) == [notes]
    assert (out / "old/summary.json").exists()


def test_a_baseline_that_cannot_be_marked_is_not_pruned_by_its_own_run(tracerec, dead):
    write_plan(tracerec, boards=[dead], keep={"runs": 1})
    judge(tracerec, "base")
    [job] = lab(tracerec, "--run", "new", status=3)["jobs"]
    record(tracerec.cwd / f"out/new/jobs/{job['board'].replace(':', '_')}/job/1")
    fault = environment("fail-once", Step("^rename .*KEEP", 1), tracerec.cwd / "steps")
    done = tracerec("lab", "run", "plan.json", "-o", "out", "--run", "new", "--baseline",
                    "out/base", env=fault)
    assert "a later run may prune the baseline" in done.stderr
    assert list(tracerec.cwd.glob("out/base/jobs/*/job/1/trace.dat"))


def test_shards_split_the_boards_and_merge(tracerec, dead):
    write_plan(tracerec, boards=[f"{user}@{dead}" for user in "abc"], repetitions=2)
    parts = [judge(tracerec, f"part{k}", "--shard", f"{k}/2") for k in (1, 2)]
    assert [[job["board"][0] for job in part["jobs"]] for part in parts] == [
        list("aacc"), list("bb")]

    merge = "lab", "merge", "-o", "merged", "out/part1"
    whole = tracerec.json(*merge, "out/part2")
    assert (whole["counts"]["pass"], whole["shard"]) == (6, None)
    assert len(list(tracerec.cwd.glob("merged/latest/jobs/*/job/*/trace.dat"))) == 6
    assert tracerec.json(*merge, status=4)["counts"]["error"] == 2
    assert "same shard" in tracerec(*merge, "out/part1", status=2).stderr
    next(tracerec.cwd.glob("out/part1/jobs/*/job/1/trace.dat")).write_bytes(b"damaged")
    assert "does not match its manifest" in tracerec(*merge, status=4).stderr


def test_an_old_or_changed_run_is_not_resumed_unasked(tracerec, dead):
    def interrupt(run, **changes):
        state = tracerec.cwd / "out" / run / "run.json"
        state.write_text(json.dumps({**json.loads(state.read_text()), "finished": None, **changes}))

    write_plan(tracerec, boards=[dead])
    first = lab(tracerec, status=3)["run"]
    interrupt(first, started="2020-01-01T00:00:00Z")
    assert lab(tracerec, "--resume", status=3)["run"] == first
    interrupt(first)
    second = lab(tracerec, status=3)["run"]
    interrupt(second)
    write_plan(tracerec, boards=[dead], repetitions=2)
    assert len({first, second, lab(tracerec, status=3)["run"]}) == 3


@pytest.mark.parametrize("plan, message", [
    ({"repetions": 2}, "did you mean repetitions"),
    ({"budgets": ["p99 wakeup under 200"]}, "needs a unit"),
    ({"budgets": ["p99 wakup under 2us"]}, "did you mean wakeup"),
    ({"budgets": ["p95 wakeup under 2us"]}, "no figure 'p95'"),
    ({"budgets": ["fast please"]}, "write it like"),
    ({"budgets": ["count wakeup of app over 2 ms"]}, "over 2 ms at most 3"),
    ({"budgets": ["count wakeup over 2 under 5"]}, "needs a unit"),
    ({"budgets": ["max wakeup of app over 1 ms under 2 ms"]}, "two limits"),
    ({"budgets": ["max wakeup of app under 1 ms and p99 under 2 us"]}, "1 ms and p99"),
    ({"budgets": ["max wakeup of 'app under 1 ms"]}, "does not look like a name"),
    ({"budgets": ["max wakeup of app under under 1 ms"]}, "does not look like a name"),
    ({"budgets": ["no wakeup of app under 1 ms"]}, "does not look like a name"),
    ({"budgets": ["no wakeup of app"]}, "needs a time"),
    ({"budgets": ["max irq of real-time * under 1 ms"]}, "no row for each thread"),
    ({"budgets": ["no losses"]}, "kind of latency"),
    ({"budgets": ["max missed deadlines under 3"]}, "no missed deadlines"),
    ({"budgets": ["no missed deadlines over 2 ms"]}, "no cycle of NAME over TIME"),
    ({"budgets": ["count missed deadlines under 0"]}, "at most 0"),
    ({"boards": ["tag:none"]}, "no board in the inventory"),
    ({"boards": ["127.0.0.1:ssh"]}, "port"),
    ({"boards": ["labgrid:imx8"]}, "is not labgrid:TAG=VALUE"),
    ({"boards": [" tag:none"]}, "no board in the inventory"),
    ({"connect": {"key": "absent"}}, "absent: No such file"),
    ({"jobs": [{"name": "a", "events": "irq", "workload": " "}]}, "workload is empty"),
    ({"boards": []}, "has no boards"),
    ({"baseline": "nowhere"}, "the baseline"),
    ({"jobs": []}, "no jobs"),
    ({"jobs": [{"name": "a b", "events": "irq"}, {"name": "A/b", "events": "irq"}]}, "share the"),
    ({"jobs": [{"name": "a", "events": "irq"}, {"name": "b", "recipe": "nosuch"}]}, "no recipe"),
    ({"jobs": [{"name": "a", "events": "irq", "duration": 0}]}, "never ends"),
    ({"jobs": [{"name": "a", "events": "irq", "duration": "1m"}], "timeout": "9s"}, "longer than"),
    ({"repetitions": 1000, "jobs": [{"name": str(i), "events": "irq"} for i in range(11)]},
     "limit of 10000"),
])
def test_a_bad_plan_is_refused_before_anything_runs(tracerec, dead, plan, message):
    write_plan(tracerec, **{"boards": [dead], **plan})
    assert message in tracerec("lab", "run", "plan.json", "-o", "out", status=2).stderr
    assert not (tracerec.cwd / "out").exists()


def test_the_examples_fit_the_schema_and_tags_choose_boards(tracerec, dead):
    for example in (ROOT / "recipes/lab").glob("*.json"):
        validate(json.loads(example.read_text()), "lab-plan")
    tracerec.config.mkdir(parents=True)
    (tracerec.config / "boards.json").write_text(json.dumps({"boards": [
        {"name": "one", "address": dead, "tags": ["RT"]}, {"name": "two", "address": dead}]}))
    plan = json.loads((ROOT / "recipes/lab/nightly.json").read_text())
    write_plan(tracerec, **{**plan, "retries": 0})
    assert {job["board"] for job in lab(tracerec, "--dry-run", status=3)["jobs"]} == {"one"}
