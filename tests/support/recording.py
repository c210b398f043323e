"""Driving a recording from outside, and reading the result with the host's trace-cmd."""

import contextlib
import json
import re
import subprocess
from collections import Counter

from support.program import validate

# The column after the CPU, such as "d.h..", which trace-cmd 3.3 prints and 3.1 does not.
FLAGS = r"(?: [\w.]+(?= ))?"
LINE = re.compile(rf"^\s*(.*)-(\d+)\s+\[(\d+)\]{FLAGS}\s+[\d.]+: (\w+):\s*(.*)$")


@contextlib.contextmanager
def recording(tracerec, *args, phase="record", **options):
    """A `tracerec record --json` that has reached a phase. The block's end kills it."""
    with tracerec.start("record", "--json", *args, **options) as process:
        try:
            process.said = ""
            for line in process.stderr:
                process.said += line
                if line.startswith(phase + " "):
                    break
            else:
                raise AssertionError(f"it ended before the phase {phase}:\n{process.said}")
            yield process
        finally:
            process.kill()


def outcome(process, status=0, timeout=300):
    """The manifest, or the error document, of a process from recording()."""
    process.wait(timeout)
    out, err = process.stdout.read(), process.stderr.read()
    assert status in (None, process.returncode), f"exit {process.returncode}\n{process.said}{err}"
    document = json.loads(out)
    return validate(document, document["schema"].removeprefix("tracerec.").split("/")[0])


def trace_cmd_report(manifest, *options):
    command = ["trace-cmd", "report", *options, "-i", manifest["folder"] + "/trace.dat"]
    return subprocess.run(command, capture_output=True, errors="replace", check=True).stdout


def read_events(manifest):
    """(comm, pid, cpu, name, text) for each event, as the host's trace-cmd reads them."""
    matches = map(LINE.match, trace_cmd_report(manifest, "-N").splitlines())
    return [(m[1], int(m[2]), int(m[3]), m[4], m[5]) for m in matches if m]


def count_events(manifest):
    return Counter(event[3] for event in read_events(manifest))


def record_graph_of_dd(record):
    """Checks a function graph of one program, and gives its manifest."""
    manifest = record("--graph-roots", "vfs_read", "--graph-depth", "2", "--program-only", "--",
                      "dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=25")
    events = read_events(manifest)
    assert len({event[1] for event in events}) == 1
    assert {event[3] for event in events} == {"funcgraph_entry", "funcgraph_exit"}
    assert max(map(int, re.findall(r"depth=(\d+)", trace_cmd_report(manifest, "-R")))) == 1
    assert trace_cmd_report(manifest).count("vfs_read()") >= 25
    return manifest


def marks_of(manifest):
    return [int(re.search(r"mark (\d+)", event[4])[1]) for event in read_events(manifest)
            if event[3] == "print"]


def visible(folder):
    """What a user sees in a folder, apart from the tests' own configuration."""
    return sorted(path.name for path in folder.iterdir()
                  if not path.name.startswith(".") and path.name != "config")
