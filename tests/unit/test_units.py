"""Runs the C unit tests, so that one command and one count cover everything."""

import os
import subprocess

import pytest

from support.program import BUILD, ROOT

NAMES = sorted(path.stem for path in (ROOT / "tests" / "unit").glob("test-*.c"))


@pytest.mark.parametrize("name", NAMES)
def test_unit(name):
    result = subprocess.run(
        [BUILD / "tests" / "unit" / name], env={**os.environ, "G_TEST_SRCDIR": str(ROOT)},
        capture_output=True, errors="replace", timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "\nok " in result.stdout
