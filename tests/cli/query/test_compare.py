"""tracerec compare, on made-up runs with known noise, and on a real board."""

import itertools
import math
import random
import re
import statistics

import pytest

from support.dat import Dat


def run(path, median_us, seed=0, name="audio", lose=False, irq_us=20, rounds=120, clock="local"):
    """Wakeups around a median and a steady interrupt, under ids that differ from run to run."""
    rng, trace, now = random.Random(seed), Dat(clock=clock), 1000
    tid, irq = rng.randrange(100, 900), rng.randrange(10, 90)
    trace.names[tid] = name
    for _ in range(rounds):
        trace.at(now).switch(tid, 0).event("irq_handler_entry", irq=irq, name="eth0")
        trace.at(now := now + irq_us * 1000).event("irq_handler_exit", irq=irq).wakeup(tid)
        trace.at(now := now + int(median_us * 1000 * rng.lognormvariate(0, 0.1))).switch(0, tid)
    if lose:
        trace.lose(count=3)
    trace.at(now + 1000).switch(tid, 0)
    path.parent.mkdir(parents=True, exist_ok=True)
    return trace.write(path)


def runs(folder, *medians_us, **options):
    for i, median_us in enumerate(medians_us):
        run(folder / f"{i}.dat", median_us, seed=f"{folder.name}{i}", **options)
    return folder


def flagged(result, verdict="regression"):
    return {(row["kind"], row["name"]) for row in result["rows"] if row["verdict"] == verdict}


def test_a_regression_is_flagged_although_ids_differ(tracerec, tmp_path):
    old, new = runs(tmp_path / "old", 100, 105, 96), runs(tmp_path / "new", 160, 150, 170)
    result = tracerec.json("compare", old, new, status=5)
    assert flagged(result) == {("wakeup", "audio")}
    assert flagged(result, "unchanged") == {("irq", "eth0")}
    assert re.fullmatch(r"p\d\d wakeup of audio went from \d+ us to \d+ us",
                        result["rows"][0]["text"])
    assert "REGRESSION in 2 of 4 figures" in tracerec("compare", old, new, status=5).stdout
    assert flagged(tracerec.json("compare", new, old), "improvement") == {("wakeup", "audio")}
    for args in ["--threshold", "80"], ["--min-change", "1ms"], ["--kind", "irq"], ["--name", "e*"]:
        assert not tracerec.json("compare", old, new, *args)["regressed"]


def test_a_change_within_the_noise_is_only_a_suspect(tracerec, tmp_path):
    result = tracerec.json("compare", runs(tmp_path / "old", 100, 300, 60),
                           runs(tmp_path / "new", 400, 90, 200))
    assert (flagged(result), flagged(result, "suspect")) == (set(), {("wakeup", "audio")})


@pytest.mark.parametrize("new", [(150, 210, 130), (150, 210, 130, 170)])
def test_p_values_are_students_with_holms_correction(tracerec, tmp_path, new):
    result = tracerec.json("compare", runs(tmp_path / "old", 100, 120, 80),
                           runs(tmp_path / "new", *new), "--statistic", "p50", status=None)
    row = next(row for row in result["rows"] if row["kind"] == "wakeup")
    a, b = ([math.log(ns) for ns in row[f"{side}_values_ns"]] for side in ("old", "new"))
    freedom = len(a) + len(b) - 2
    variance = sum(len(side) * statistics.pvariance(side) for side in (a, b)) / freedom
    t = (statistics.mean(b) - statistics.mean(a)) / math.sqrt(variance * (1 / len(a) + 1 / len(b)))
    scale = math.gamma((freedom + 1) / 2) / math.gamma(freedom / 2) / math.sqrt(freedom * math.pi)
    inside = sum(scale * (1 + (t * (i + 0.5) / 10**4)**2 / freedom)**(-(freedom + 1) / 2)
                 for i in range(10**4)) * 2 * t / 10**4
    assert len(result["rows"]) == 2
    assert row["p_value"] == pytest.approx(2 * (1 - inside), 1e-4)


def test_single_recordings_need_a_large_change(tracerec, tmp_path):
    old = run(tmp_path / "old.dat", 100)
    assert "noise between recordings" in " ".join(
        tracerec("compare", old, run(tmp_path / "a.dat", 150, seed=1)).stdout.split())
    new = run(tmp_path / "b.dat", 100, seed=2, irq_us=90)
    result = tracerec.json("compare", old, new, status=5)
    assert (flagged(result), result["groups"][0]["method"]) == ({("irq", "eth0")}, "intervals")


def test_kernel_threads_match_without_their_numbers(tracerec, tmp_path):
    result = tracerec.json("compare", run(tmp_path / "old.dat", 100, name="irq/45-spi"),
                           run(tmp_path / "new.dat", 900, name="irq/51-spi"), status=5)
    assert flagged(result) == {("wakeup", "irq/*-spi")}


def test_what_cannot_be_compared_is_said(tracerec, tmp_path):
    old = run(tmp_path / "old.dat", 100)
    new = run(tmp_path / "new.dat", 100, name="video", lose=True)
    result = tracerec.json("compare", old, new)
    assert (flagged(result, "removed"), flagged(result, "added")) == (
        {("wakeup", "audio")}, {("wakeup", "video")})
    assert result["incomplete"] and "new.dat has lost events" in result["notes"][0]
    assert "in common" in tracerec("compare", old, new, "--name", "audio", status=2).stderr
    tracerec("compare", old, "nowhere", status=2)


def test_a_clock_that_counts_ticks_is_pointed_out_once(tracerec, tmp_path):
    old = runs(tmp_path / "old", 100, 100)
    new = runs(tmp_path / "new", 300, 300, clock="x86-tsc")
    [note] = tracerec.json("compare", old, new, status=5)["notes"]
    assert "new/0.dat: the clock 'x86-tsc' does not count nanoseconds" in note


def test_a_thread_that_starves_does_not_just_drop_out(tracerec, tmp_path):
    for side, rounds in ("old", 120), ("new", 8):
        for job, count in ("a/steady", 120), ("a/starved", rounds):
            folder = tmp_path / side / "jobs" / job / "1"
            run(folder / "trace.dat", 100, rounds=count)
            (folder / "manifest.json").write_text('{"schema": "tracerec.recording/1"}')
    assert "a/starved: The wakeup of audio now has too few cases to compare." in tracerec.json(
        "compare", "old", "new")["notes"]


def test_a_statistic_with_too_few_cases_is_named(tracerec, tmp_path):
    result = tracerec.json("compare", run(tmp_path / "old.dat", 100),
                           run(tmp_path / "new.dat", 100, rounds=50))
    assert {row["statistic"] for row in result["rows"]} == {"p50"}
    assert result["notes"] == ["Not compared, for want of cases: the p99 of 2 latencies."]


def test_lab_runs_are_compared_job_by_job(tracerec, tmp_path):
    for side, jobs in [("old", {"fast/idle": 50, "slow/idle": 900, "slow/load": 900}),
                       ("new", {"fast/idle": 200, "slow/idle": 900})]:
        for (job, median_us), n in itertools.product(jobs.items(), (1, 2, 3)):
            folder = run(tmp_path / side / "jobs" / job / str(n) / "trace.dat", median_us, n).parent
            (folder / "manifest.json").write_text('{"schema": "tracerec.recording/1"}')
    result = tracerec.json("compare", "old", "new", status=5)
    assert {row["group"] for row in result["rows"] if row["verdict"] == "regression"} == {
        "fast/idle"}
    assert result["notes"] == ["slow/load: Only the old run has this job, so it was not compared."]
    assert "only one of the two is a lab run" in tracerec("compare", "old", "new/jobs/slow/idle",
                                                          status=2).stderr
    tracerec("compare", "old/jobs/slow/idle", "new/jobs/slow/idle")


# The real-time waker keeps the CPU for argv[1] microseconds after each wakeup of "victim".
WORKLOAD = r"""
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static sem_t work;

static void *victim(void *unused)
{
    pthread_setname_np(pthread_self(), "victim");
    for (;;)
        sem_wait(&work);
    return NULL;
}

static long long now_us(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

int main(int argc, char **argv)
{
    cpu_set_t cpus = { { 1 } };
    pthread_t thread;

    sem_init(&work, 0, 0);
    if (sched_setaffinity(0, sizeof(cpus), &cpus) || pthread_create(&thread, NULL, victim, NULL) ||
        sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 50 }))
        return 1;
    for (int i = 0; i < 60; i++) {
        usleep(3000);
        sem_post(&work);
        for (long long end = now_us() + atoi(argv[1]); now_us() < end;)
            ;
    }
    return 0;
}
"""


def record(tracerec, board, name, delay_us):
    tracerec("record", "--board", board.name, "--events", "sched,irq", "-o", name,
             "--", "compare-load", delay_us)


def folder_of(tracerec, name, recordings):
    (tracerec.cwd / name).mkdir()
    for recording in recordings:
        (tracerec.cwd / name / recording).symlink_to(tracerec.cwd / recording)
    return name


def test_on_a_board_a_planted_regression_is_flagged_and_noise_is_not(tracerec, arm64):
    """The ten comparisons divide the same eight recordings in different ways."""
    arm64.compile(WORKLOAD, "compare-load")
    unchanged = [f"same{i}" for i in range(8)]
    for i, name in enumerate(unchanged):
        record(tracerec, arm64, name, 0)
        if i % 2:
            record(tracerec, arm64, f"planted/{i}", 8000)

    result = tracerec.json("compare", folder_of(tracerec, "all", unchanged), "planted", status=5)
    assert ("wakeup", "victim") in flagged(result)

    alarms = 0
    halves = [half for half in itertools.combinations(unchanged, 4) if unchanged[0] in half]
    for i, old in enumerate(random.Random(1).sample(halves, 10)):
        result = tracerec.json("compare", folder_of(tracerec, f"old{i}", old),
                               folder_of(tracerec, f"new{i}", set(unchanged) - set(old)),
                               status=None)
        assert "victim" in {row["name"] for row in result["rows"] if row["p_value"] is not None}
        alarms += result["regressed"]
    assert alarms <= 1


@pytest.mark.slow
def test_on_a_board_ten_separate_pairs_of_unchanged_runs_flag_at_most_one(tracerec, arm64):
    arm64.compile(WORKLOAD, "compare-load")
    alarms = 0
    for i in range(10):
        for side, n in itertools.product(("old", "new"), range(3)):
            record(tracerec, arm64, f"{side}{i}/{n}", 0)
        alarms += tracerec.json("compare", f"old{i}", f"new{i}", status=None)["regressed"]
    assert alarms <= 1
