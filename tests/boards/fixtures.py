"""The test boards as fixtures. Each test file gets freshly booted ones."""

import os

import pytest

from boards.images import STOCK_USERLANDS
from boards.machine import booted

__all__ = ["yocto", "buildroot", "toybox", "stock_board"]

CHOSEN = os.environ.get("TRACEREC_TEST_BOARDS", "").split() or STOCK_USERLANDS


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
