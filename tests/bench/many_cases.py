#!/usr/bin/python3
"""many_cases.py [TRACE]: `diagnose` against the first `why`, on ten times the trace.

Each starts without an index. Times are CPU seconds, the least of three runs. Exits 1 if explaining
at least 10,000 slow cases takes more than twice as long.
"""

import json
import os
import subprocess

from measure import PROGRAM, costs, judge, run, show
from reshape import Source


def bench(original, folder):
    os.environ["TMPDIR"] = str(folder)
    trace = Source(original).write_zstd(folder / "long.dat", 10)
    diagnose = [PROGRAM, "diagnose", trace, "--json", "--quiet"]
    why, ours = costs(3, [PROGRAM, "why", trace, "--json", "--quiet"], diagnose)
    findings = json.loads(subprocess.check_output(diagnose))["findings"]
    cases = sum(len(finding["cases"]) for finding in findings)
    show("the first why", why)
    show(f"diagnose, with {cases} cases", ours)
    return judge(f"{ours.cpu / why.cpu:.2f} times the CPU time; at most 2, for 10,000 cases",
                 cases >= 10_000 and ours.cpu <= 2 * why.cpu)


if __name__ == "__main__":
    run(bench)
