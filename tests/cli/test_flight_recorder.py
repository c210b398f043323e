"""record --until: the board's kernel stops the ring buffer at a spike."""

from support.program import ROOT
from support.recording import read_events

SPIKE = ROOT / "tests" / "support" / "spike.c"


def test_a_spike_after_many_wraps_is_caught_and_explained(tracerec, any_board):
    any_board.compile(SPIKE, "spike")
    before = any_board.state()
    manifest = tracerec.json(
        "record", "-b", any_board.name, "--until", "wakeup > 600 ms", "--until-thread", "victim",
        "--buffer-size", "256k", "--fail-on-loss", "-d", "5min", "--", "spike", "6000", "800")
    until = manifest["until"]

    assert until["caught"] and manifest["ended_by"] == "goal"
    assert until["overwritten"] > 5 * manifest["events"]
    assert manifest["loss"]["status"] == "none"
    assert "hog" in " ".join(until["why"]["summary"])
    switches = [event for event in read_events(manifest) if event[3] == "sched_switch"]
    assert any("next_comm=victim" in event[4] for event in switches[-2:])
    report = tracerec.json("report", manifest["folder"])
    assert report["loss"]["status"] == "none"
    assert max(row["max_ns"] for row in report["latencies"] if row["name"] == "victim") > 600e6
    any_board.wait_for_state(before)


def test_until_an_event_matches(tracerec, armhf):
    before = armhf.state()
    manifest = tracerec.json(
        "record", "-b", armhf.name, "--until", 'sched_process_exit:comm == "false"', "--",
        "sh", "-c", "/bin/true; /bin/false; /bin/true; sleep 1000")
    exits = [e[4].split()[0] for e in read_events(manifest) if e[3] == "sched_process_exit"]
    assert manifest["until"]["caught"] and exits[-1] == "comm=false" and "comm=true" in exits
    armhf.wait_for_state(before)


def test_no_spike_is_its_own_outcome(tracerec, armhf):
    before = armhf.state()
    done = tracerec("record", "-b", armhf.name, "--until", "wakeup>100s", "-d", "0.3", status=6)
    assert "none: the recording ended before 'wakeup>100s' held" in done.stdout
    armhf.wait_for_state(before)


def test_a_kernel_without_the_triggers_is_refused_by_name(tracerec, armhf):
    armhf.sh("mount -t tmpfs none /sys/kernel/tracing/events/sched/sched_switch")
    try:
        done = tracerec("record", "-b", armhf.name, "--until", "wakeup > 1ms", status=2)
    finally:
        armhf.sh("umount /sys/kernel/tracing/events/sched/sched_switch")
    assert "CONFIG_HIST_TRIGGERS" in done.stderr


def test_a_misspelt_thread_is_no_all_clear(tracerec, armhf):
    done = tracerec("record", "-b", armhf.name, "--until", "wakeup > 1ms", "--until-thread",
                    "nobody", "-d", "0.2", status=6)
    assert "no thread is named 'nobody'" in done.stderr and "check its spelling" in done.stdout
