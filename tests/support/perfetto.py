"""Perfetto's own trace processor as an oracle.

Loading a trace costs about a CPU-second, so ask everything in one call:

    errors, threads = query(path, ERRORS, "select tid, name from thread")
"""

import csv
import functools
import io
import re
import subprocess

from .needs import lacking, need_program
from .program import ROOT

TOOLS = ROOT / "tests" / "tools"
SQL = TOOLS / "perfetto-sql.cjs"
ERRORS = "select name, value from stats where severity = 'error' and value > 0"
SEPARATOR = "end_of_result"


@functools.lru_cache(maxsize=None)
def why_missing():
    done = subprocess.run([SQL, "--ui-dir"], capture_output=True, text=True)
    return done.stderr.strip() if done.returncode else None


def need_oracle():
    """Installs it on first use. Without it a test fails in CI, or else skips."""
    need_program("node")
    if why_missing():
        lacking(f"no Perfetto: {why_missing()}")


def cell(text):
    if re.fullmatch(r"-?\d+", text):
        return int(text)
    return None if text == "[NULL]" else float(text) if re.fullmatch(r"-?\d+\.\d+", text) else text


def query(trace, *statements):
    """For each statement, its rows as tuples of int, float, str and None."""
    need_oracle()
    words = [word for sql in statements for word in (sql, f"select 1 as {SEPARATOR}")]
    done = subprocess.run([SQL, trace, *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [[tuple(map(cell, row)) for row in csv.reader(io.StringIO(table)) if row][1:]
            for table in done.stdout.split(f"{SEPARATOR}\n1\n")[:-1]]
