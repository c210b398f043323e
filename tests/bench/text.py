#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""text.py [TRACE]: ftrace text against Perfetto's trace processor; text and JSON at ten times.

The text is the start of `trace-cmd report -N TRACE`. Times are CPU seconds, and Perfetto's leave
out what it takes to start. Exits 1 if a target is missed.
"""

import itertools
import subprocess

from measure import PROGRAM, cost, judge, run
from support import perfetto

LINES, JSON_EVENTS = 100_000, 150_000
FASTER, MOST_GROWTH = 3, 1.5


def write_text(path, trace, count):
    with subprocess.Popen(["trace-cmd", "report", "-N", trace], stdout=subprocess.PIPE) as report, \
            open(path, "wb") as out:
        out.write(b"# tracer: nop\n")
        out.writelines(itertools.islice((line for line in report.stdout if b"] " in line), count))
        report.kill()
    return path


def write_json(path, count):
    """Eight threads, one after the other, so that the events have to be sorted."""
    with open(path, "w") as out:
        out.write('{"traceEvents": [\n')
        out.writelines(f'{{"ph":"X","name":"task{i % 50}","cat":"bench","pid":1,"tid":{tid},'
                       f'"ts":{i * 100 + tid},"dur":{1 + i % 90},"args":{{"n":{i}}}}},\n'
                       for tid in range(1, 9) for i in range(count // 8))
        out.write("{}]}\n")
    return path


def is_flat(name, small, large):
    little, much = cost(PROGRAM, "report", small), cost(PROGRAM, "report", large)
    return much.cpu, judge(
        f"{name}: {large.stat().st_size / 1e6:.0f} MB in {much.cpu:.2f} s and "
        f"{much.megabytes:.0f} MB of memory; a tenth of it in {little.megabytes:.0f} MB",
        much.megabytes <= little.megabytes * MOST_GROWTH)


def bench(trace, folder):
    perfetto.need_oracle()
    tiny, small, large = (write_text(folder / f"{count}.txt", trace, count)
                          for count in (100, LINES, 10 * LINES))
    ours, text_flat = is_flat("text", small, large)
    _, json_flat = is_flat("JSON", *(write_json(folder / f"{count}.json", count)
                                     for count in (JSON_EVENTS, 10 * JSON_EVENTS)))
    start, whole = (cost(perfetto.SQL, path, "select count(*) from sched")
                    for path in (tiny, large))
    assert perfetto.query(small, "select count(*) from sched")[0][0][0], "it read nothing"
    peer = whole.cpu - start.cpu
    faster = judge(f"Perfetto reads the text in {peer:.2f} s and {whole.megabytes:.0f} MB: "
                   f"tracerec is {peer / ours:.1f} times as fast", peer >= FASTER * ours)
    return text_flat and json_flat and faster


if __name__ == "__main__":
    run(bench)
