#!/usr/bin/python3
"""events.py [TRACE]: `events`, in each format, against `trace-cmd report`.

Times are the least of two runs, taken in turns. Exits 1 if the text takes longer than trace-cmd's.
"""

from measure import PROGRAM, costs, judge, run, show

FORMATS = "text", "csv", "jsonl"


def bench(trace, folder):
    peer, *ours = costs(2, ["trace-cmd", "report", trace],
                        *([PROGRAM, "events", trace, "--format", form] for form in FORMATS))
    show("trace-cmd report", peer)
    for form, spent in zip(FORMATS, ours):
        show(f"tracerec events --format {form}", spent)
    text = ours[0]
    return judge(f"{text.cpu / peer.cpu:.2f} of its CPU time, and {text.wall / peer.wall:.2f} of "
                 "its wall time; at most 1", text.cpu <= peer.cpu and text.wall <= peer.wall)


if __name__ == "__main__":
    run(bench)
