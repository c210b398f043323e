"""Fixtures for all tests. Those for the emulated boards are in support/boards.py."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from support.boards import *  # noqa: F401,F403
from support.program import ROOT, SHARED, Tracerec


@pytest.fixture(scope="session", autouse=True)
def state_home():
    """Running boards and journals are private to one test process; the image cache is shared."""
    if os.environ.get("TRACEREC_TEST_KEEP") == "1":
        folder = ROOT / "build" / "state" / os.environ.get("PYTEST_XDIST_WORKER", "main")
        folder.mkdir(parents=True, exist_ok=True)
        os.environ["XDG_STATE_HOME"] = str(folder)
        yield folder
        return
    with tempfile.TemporaryDirectory(prefix="tracerec-test-") as folder:
        os.environ["XDG_STATE_HOME"] = folder
        yield Path(folder)


@pytest.fixture
def tracerec(tmp_path):
    """tracerec("report", path, status=0).stdout, or tracerec.json(...); see support/program.py."""
    return Tracerec(tmp_path)


@pytest.fixture(scope="session")
def shared():
    """The folder of large and third-party traces beside the checkout, which is optional."""
    if not (SHARED / "samples").is_dir():
        pytest.skip("there is no ../shared folder with sample and public traces")
    return SHARED


@pytest.fixture(scope="session")
def need():
    """need("trace-cmd") gives a program's path. Without it a test fails in CI, or else skips."""
    def find(program):
        path = shutil.which(program, path=os.environ["PATH"] + ":/usr/sbin:/sbin")
        if not path:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
        return path
    return find


def pytest_collection_modifyitems(config, items):
    if os.environ.get("TRACEREC_TEST_SLOW") != "1":
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]
