#!/usr/bin/python3
"""many_cases.py: `diagnose` against the first `why`, on ten times the big sample.

Each starts without an index. Times are CPU seconds, the least of three runs. Exits 1 if explaining
at least 10,000 slow cases takes more than twice as long.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from reshape import Source

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.program import PROGRAM, SHARED  # noqa: E402


def cost(*args):
    with subprocess.Popen([PROGRAM, *args, "--json", "--quiet"], stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, args
    return usage.ru_utime + usage.ru_stime, output


def main():
    with tempfile.TemporaryDirectory(dir=os.environ.get("TMPDIR", "/var/tmp")) as folder:
        os.environ.update(TRACEREC_INDEX_CACHE_SIZE="0", TMPDIR=folder)
        source = Source(SHARED / "samples/big/sched-irq.dat")
        trace = source.write_zstd(Path(folder) / "long.dat", 10)
        why, _ = min(cost("why", trace) for _ in range(3))
        ours, output = min(cost("diagnose", trace) for _ in range(3))
    cases = sum(len(finding["cases"]) for finding in json.loads(output)["findings"])
    print(f"the first why {why:.2f} s; {cases} cases {ours:.2f} s: {ours / why:.2f} times")
    return int(cases < 10_000 or ours > 2 * why)


if __name__ == "__main__":
    sys.exit(main())
