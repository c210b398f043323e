#!/usr/bin/python3
"""ctf.py [FOLDER]: the full report of an LTTng trace against `babeltrace2 -o dummy`.

CPU time includes the decoding process, and memory is that of the larger process. Memory is also
measured on an eighth of each stream. Exits 1 if a target is missed.
"""

import os
import shutil
import subprocess

from measure import PROGRAM, SHARED, costs, judge, run, show


def eighth_of(trace, copy):
    """Its streams are cut short, so it must be read with --partial."""
    shutil.copytree(trace, copy, ignore=shutil.ignore_patterns("index"))
    for stream in copy.rglob("*_[0-9]*"):
        stream.chmod(0o600)
        os.truncate(stream, stream.stat().st_size // 8)
    return copy


def bench(trace, folder):
    if not trace:
        trace = folder / "ctf"
        subprocess.run(["tar", "-C", folder, "-xf", SHARED / "samples/big/ctf.tar.zst"], check=True)
    peer, ours, short = costs(5, ["babeltrace2", "-o", "dummy", trace], [PROGRAM, "report", trace],
                              [PROGRAM, "report", "--partial", eighth_of(trace, folder / "short")])
    show("babeltrace2 -o dummy", peer)
    show("tracerec report", ours)
    show("tracerec report, an eighth of it", short)
    return all([
        judge(f"CPU time is {ours.cpu / peer.cpu:.2f} of babeltrace2's (at most 1.3)",
              ours.cpu <= 1.3 * peer.cpu),
        judge(f"wall time is {ours.wall / peer.wall:.2f} of babeltrace2's (at most 1.3)",
              ours.wall <= 1.3 * peer.wall),
        judge(f"memory is {ours.megabytes / short.megabytes:.2f} of an eighth's (at most 1.5)",
              ours.megabytes <= 1.5 * short.megabytes)])


if __name__ == "__main__":
    run(bench, default=None)
