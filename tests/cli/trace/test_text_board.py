# SPDX-License-Identifier: MIT
"""One buffer of a real kernel, as trace.dat, as the kernel's text and as trace-cmd's."""
import subprocess

import pytest

RECORD = """set -e
trace-cmd start -B texts -b 4000 -e sched -e irq -e hrtimer_expire_entry -e hrtimer_expire_exit \
    -e workqueue >/dev/null
instance=/sys/kernel/tracing/instances/texts
for i in 1 2 3 4 5 6 7 8; do
    echo "B|$$|step" >$instance/trace_marker; sleep 0.01; echo "E|$$" >$instance/trace_marker
done
trace-cmd stop -B texts
cat $instance/trace >/tmp/texts.txt
trace-cmd extract -B texts -o /tmp/texts.dat >/dev/null 2>&1
"""
CLEAN_UP = "rmdir /sys/kernel/tracing/instances/texts; rm -f /tmp/texts.*"
SPANS = "SELECT kind, tid, start_ns, dur_ns FROM latencies ORDER BY kind, cpu, tid, start_ns"


@pytest.mark.slow
def test_a_kernel_s_buffer_gives_the_same_in_each_form(tracerec, arm64, need):
    try:
        arm64.sh(RECORD)
        for name in "texts.dat", "texts.txt":
            (tracerec.cwd / name).write_bytes(arm64.run(f"cat /tmp/{name}").stdout)
    finally:
        arm64.sh(CLEAN_UP, check=False)
    with open(tracerec.cwd / "report.txt", "w") as out:
        subprocess.run([need("trace-cmd"), "report", "-i", tracerec.cwd / "texts.dat"], stdout=out,
                       check=True)

    binary = tracerec.json("report", "texts.dat")
    spans = tracerec.json("sql", "texts.dat", SPANS)["rows"]
    assert {"wakeup", "irq", "softirq", "timer", "section"} <= {row[0] for row in spans}
    for name in "texts.txt", "report.txt":
        text = tracerec.json("report", name)
        assert text["event_counts"] == binary["event_counts"]
        assert len(text["notes"]) == len(binary["notes"]) + 1, "only the precision is added"
        read = tracerec.json("sql", name, SPANS)["rows"]
        assert [row[:2] for row in read] == [row[:2] for row in spans]
        assert [ns for row in read for ns in row[2:]] == pytest.approx(
            [ns for row in spans for ns in row[2:]], abs=1000, rel=0)
