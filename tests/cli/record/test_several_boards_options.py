"""What is refused or warned of when several boards are named, and needs no board to tell."""

import contextlib
import re
import socket
import subprocess

import pytest

from support.program import ROOT


@pytest.fixture
def dead():
    """The addresses of two ports of ours on which nothing listens."""
    with contextlib.ExitStack() as stack:
        holders = [stack.enter_context(socket.socket()) for _ in range(2)]
        for holder in holders:
            holder.bind(("127.0.0.1", 0))
        yield [f"127.0.0.1:{holder.getsockname()[1]}" for holder in holders]


@pytest.mark.parametrize("line, complaint", [
    ("record -e sched --persistent", "--persistent takes only one board"),
    ("record -r reset.json", "--persistent takes only one board"),
    ("record -e sched --live", "--live shows only one board"),
    ("view --no-open", "only one board can be watched"),
    ("view both --no-open", "leave it out to see them all"),
])
def test_what_takes_one_board_refuses_two_before_it_connects(tracerec, dead, line, complaint):
    (tracerec.cwd / "reset.json").write_text('{"events": ["sched"], "persistent": true}')
    assert complaint in tracerec(*line.split(), "-b", dead[0], "-b", dead[1], status=2).stderr


@pytest.mark.parametrize("chosen, warns", [((0, 0), True), ((0, 0, 1), True), ((0, 1), False)])
def test_a_repeated_board_counts_as_one_with_a_warning(tracerec, dead, chosen, warns):
    said = tracerec("record", "-e", "sched", *(f"--board={dead[i]}" for i in chosen), status=3)
    assert ("--board is given the same value twice" in said.stderr) == warns
    assert ("board 1 of 2" in said.stderr) == (1 in chosen)


def test_the_uptime_is_told_with_the_six_decimals_that_the_host_takes(tmp_path):
    (tmp_path / "trace_clock").write_text("[local] boot\n")
    script = 'tr_print() { echo "$1"; }; . "$1"; TR_TRACEFS=$2; tr_tell_time "" boot'
    told = subprocess.check_output(
        ["sh", "-c", script, "sh", ROOT / "src/record/job/clock.sh", tmp_path], text=True)
    assert re.fullmatch(r"now up \d+\.\d{6} \[boot\]\n", told)
