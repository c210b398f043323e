"""The test boards as fixtures. Each test file gets freshly booted ones."""

import os

import pytest

from boards.images import NAMES, STOCK_USERLANDS, demo_module
from boards.machine import booted

__all__ = ["yocto", "buildroot", "toybox", "stock_board", "demo_driver"]

CHOSEN = os.environ.get("TRACEREC_TEST_BOARDS", "").split() or STOCK_USERLANDS
if CHOSEN == ["all"]:
    CHOSEN = NAMES
if not set(CHOSEN) <= set(NAMES):
    raise pytest.UsageError(f"TRACEREC_TEST_BOARDS takes 'all', or some of: {' '.join(NAMES)}")


def board_fixture(name):
    @pytest.fixture(scope="module", name=name)
    def fixture():
        with booted(name) as board:
            yield board
    return fixture


yocto, buildroot, toybox = map(board_fixture, STOCK_USERLANDS)


@pytest.fixture(scope="module", params=CHOSEN)
def stock_board(request):
    """Runs a test on each board of TRACEREC_TEST_BOARDS, with one of them up at a time."""
    with booted(request.param) as board:
        yield board


@pytest.fixture
def demo_driver(armhf):
    """qemu-armhf, with the module of module-demo.c.in loaded."""
    armhf.put(demo_module(), "/usr/lib/demo.ko")
    armhf.sh("insmod /usr/lib/demo.ko")
    yield armhf
    # What it printed would keep later recordings out of the top-level buffer.
    armhf.sh(f"rmmod demo; : >{armhf.tracefs}/trace")
