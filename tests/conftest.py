"""Fixtures for all tests. Those for boards are in support/boards.py and boards/fixtures.py."""

import collections
import os
import tempfile
import zlib
from pathlib import Path

import pytest

from boards import fixtures
from boards.fixtures import *  # noqa: F401,F403
from support.boards import *  # noqa: F401,F403
from support.browser import address_of, browser, firefox, view  # noqa: F401
from support.needs import need_program
from support.network import *  # noqa: F401,F403
from support.program import BUILD, ROOT, SHARED, Tracerec
from support.rpc import SANITIZER_ENV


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


@pytest.fixture(scope="session", autouse=True)
def sanitizer_logs():
    """A sanitizer's report goes to a file, since a test may expect or ignore a failure."""
    with tempfile.TemporaryDirectory(prefix="tracerec-reports-") as folder:
        if BUILD.name in ("asan", "tsan"):
            os.environ.update(SANITIZER_ENV)
        for name in "ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS":
            os.environ[name] = f"{os.environ.get(name, '')}:log_path={folder}/report"
        yield Path(folder)


@pytest.fixture(autouse=True)
def no_sanitizer_report(sanitizer_logs):
    yield
    reports = ""
    for path in sanitizer_logs.iterdir():
        reports += path.read_text(errors="replace")
        path.unlink()
    assert "Sanitizer" not in reports and "runtime error" not in reports, reports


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
    return need_program


def uses_board(fixture_names):
    return not {"arm64", "armhf", "rt", "any_board", *fixtures.__all__}.isdisjoint(fixture_names)


@pytest.fixture(autouse=True)
def board_marker(request):
    """Collection cannot see a board that a fixture looks up by name, so that takes a marker."""
    yield
    assert request.node.get_closest_marker("board") or not uses_board(request.fixturenames), (
        "this test uses a board; give it pytest.mark.board")


def mark_repeats(items):
    """Of a test's cases for several builds or for both built-in boards, one is in the quick suite.

    ThreadSanitizer's are never, since its build alone takes minutes.
    """
    def get(item, name):
        return getattr(item, "callspec", None) and item.callspec.params.get(name)

    with_asan = {item.function for item in items if get(item, "services") == "asan"}
    for item in items:
        build, board = get(item, "services"), get(item, "any_board")
        left_out = ("arm64", "armhf")[zlib.crc32(item.originalname.encode()) % 2]
        if build == "tsan" or build == "plain" and item.function in with_asan or board == left_out:
            item.add_marker("slow")


@pytest.hookimpl(tryfirst=True)  # before -m selects by marker
def pytest_collection_modifyitems(config, items):
    for item in items:
        if uses_board(item.fixturenames):
            item.add_marker("board")
        quick = item.get_closest_marker("slow_except")
        if quick and not any(value in quick.args for value in item.callspec.params.values()):
            item.add_marker("slow")
    mark_repeats(items)
    # The long files go first, so that no worker is left alone with one at the end.
    on_boards = collections.Counter(item.path for item in items if item.get_closest_marker("board"))
    items.sort(key=lambda item: -on_boards[item.path])
    if os.environ.get("TRACEREC_TEST_SLOW") != "1":
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


@pytest.fixture(params=range(int(os.environ.get("TRACEREC_TEST_REPEAT", "1"))))
def repetition(request):
    """For a test that depends on timing: TRACEREC_TEST_REPEAT=20 runs it so many times."""
    return request.param
