"""A seeded part of the sweep (docs/faults.md)."""

import random

import pytest

from faults.sweep import Sweep


@pytest.mark.parametrize("scenario, count", [("tracefs", 5), ("recover", 2), ("index", 4)])
def test_some_steps_fail(arm64, scenario, count):
    sweep = Sweep({arm64.name: arm64}.get)
    cases = random.Random(1).sample(sweep.cases(scenario), count)
    assert {sweep.play(scenario, *case) for case in cases} != {"missed"}


def test_every_step_of_joining_two_boards_fails():
    sweep = Sweep(None)
    assert {sweep.play("join", *case) for case in sweep.cases("join")} == {"recovered"}
