"""`trace-cmd report --profile` as an oracle for a report's latencies."""

import collections
import re
import subprocess

from support.recording import FLAGS

ROW = re.compile(r"  Event: (func: |sched_wakeup:|irq_handler_entry:|softirq_entry:|sys_enter:)"
                 r"(\S+?)(?:\(\))? \((\d+)\) Total: (\d+) Avg: \d+ Max: (\d+)\(\S+ Min:(\d+)")
KINDS = {"func: ": "function", "sched_wakeup:": "wakeup", "irq_handler_entry:": "irq",
         "softirq_entry:": "softirq", "sys_enter:": "syscall"}
BY_NAME = ("function", "softirq")


def add(figures, key, count, total, low, high):
    before = figures.get(key, (0, 0, low, high))
    figures[key] = (before[0] + count, before[1] + total, min(before[2], low), max(before[3], high))


def profiled(path):
    """(count, total, min, max) by (kind, id or name), summed over tasks and CPUs."""
    text = subprocess.run(["trace-cmd", "report", "--profile", "-G", path], check=True,
                          capture_output=True, errors="replace").stdout
    figures = {}
    for prefix, subject, *numbers in ROW.findall(text):
        kind, (count, total, high, low) = KINDS[prefix], map(int, numbers)
        subject = subject.replace("BLOCK_IOPOLL", "IRQ_POLL")
        key = kind, subject if kind in BY_NAME else int(subject, 0)
        add(figures, key, count, total, low, high)
    return figures


def reported(report):
    """The same of our report."""
    figures = {}
    for row in report["latencies"]:
        if row["kind"] in KINDS.values():
            add(figures, (row["kind"], row["name" if row["kind"] in BY_NAME else "id"]),
                row["count"], row["total_ns"], row["min_ns"], row["max_ns"])
    return figures


def counted(path):
    """Events by name, as `trace-cmd report` lists them."""
    text = subprocess.run(["trace-cmd", "report", "-N", path], check=True, capture_output=True,
                          errors="replace").stdout
    return collections.Counter(re.findall(rf"(?m)^.*-\d+ +\[\d+\]{FLAGS} +[\d.]+: (\w+):", text))
