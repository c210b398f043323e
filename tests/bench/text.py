#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""text.py [TRACE]: ftrace text against Perfetto's trace processor; text and JSON at ten times.

The text is the start of `trace-cmd report -N TRACE`. Times are CPU seconds, and Perfetto's leave
out what it takes to start. Exits 1 if a target is missed.
"""

import itertools
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support import perfetto  # noqa: E402
from support.program import PROGRAM, SHARED  # noqa: E402

LINES, JSON_EVENTS = 100_000, 150_000
FASTER, MOST_GROWTH = 3, 1.5


def cost(*command):
    """CPU seconds and peak megabytes. A child of Python would start with Python's memory."""
    done = subprocess.run(["/usr/bin/time", "-f", "%U %S %M", *command], check=True, text=True,
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    user, system, kilobytes = map(float, done.stderr.split()[-3:])
    return user + system, kilobytes / 1024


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
    (_, little), (seconds, much) = cost(PROGRAM, "report", small), cost(PROGRAM, "report", large)
    print(f"{name:5} {large.stat().st_size / 1e6:.0f} MB in {seconds:.2f} s and {much:.0f} MB of "
          f"memory; a tenth of it in {little:.0f} MB")
    return seconds, much <= little * MOST_GROWTH


def main():
    trace = sys.argv[1] if len(sys.argv) > 1 else SHARED / "samples/big/sched-irq.dat"
    perfetto.need_oracle()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tiny, small, large = (write_text(folder / f"{count}.txt", trace, count)
                              for count in (100, LINES, 10 * LINES))
        ours, text_flat = is_flat("text", small, large)
        _, json_flat = is_flat("JSON", *(write_json(folder / f"{count}.json", count)
                                         for count in (JSON_EVENTS, 10 * JSON_EVENTS)))
        (start, _), (peer, megabytes) = (cost(perfetto.SQL, path, "select count(*) from sched")
                                         for path in (tiny, large))
        assert perfetto.query(small, "select count(*) from sched")[0][0][0], "it read nothing"
    print(f"Perfetto reads the text in {peer - start:.2f} s and {megabytes:.0f} MB: tracerec is "
          f"{(peer - start) / ours:.1f} times as fast")
    return 0 if text_flat and json_flat and peer - start >= FASTER * ours else 1


if __name__ == "__main__":
    sys.exit(main())
