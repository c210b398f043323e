"""Makes a board's real program behave like another version of it, or like a broken one."""

import contextlib


@contextlib.contextmanager
def wrapped(board, path, script):
    """Shell text runs ahead of the program at path, which it knows as $real."""
    real = f"/wrapped{path}"
    board.sh(f"mkdir -p $(dirname {real}) && mv {path} {real}")
    try:
        board.put(f'#!/bin/sh\nreal={real}\n{script}\nexec "$real" "$@"\n', path)
        yield
    finally:
        board.sh(f"mv {real} {path}")
