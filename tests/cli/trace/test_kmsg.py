# SPDX-License-Identifier: MIT
"""Copies of /dev/kmsg that people make themselves. test_merge.py has the log of a recording."""
from pathlib import Path

import pytest

LOG = "6,7,12000,-;link is up\n SUBSYSTEM=net\n3,8,15000,-;broken\n"
DUMP = (Path(__file__).parents[2] / "fuzz" / "corpus" / "kmsg" / "dump").read_text()


def report_of(tracerec, text, encoding="utf-8"):
    (tracerec.cwd / "t").write_bytes(text.encode(encoding))
    return tracerec.json("report", "t")


def wakeups(report):
    return [row["max_ns"] for row in report["latencies"] if row["kind"] == "wakeup"]


@pytest.mark.parametrize("text, encoding", [
    (LOG, "utf-8-sig"), (LOG.replace("\n", "\r\n"), "utf-16"),
    ("\n" + LOG.replace("\n", "\n\n"), "utf-8")], ids=["mark", "Windows", "blank lines"])
def test_a_log_as_people_save_it(tracerec, text, encoding):
    assert [row["text"] for row in report_of(tracerec, text, encoding)["messages"]] == [
        "broken", "link is up"]


def test_two_logs_in_one_file_are_refused(tracerec):
    (tracerec.cwd / "t").write_text(LOG * 2)
    assert "starts again at line 4" in tracerec("report", "t", status=4).stderr


def test_a_dump_of_ftrace_is_read_as_a_trace(tracerec):
    assert wakeups(report_of(tracerec, DUMP)) == [250_000]


def test_nothing_is_measured_across_messages_that_a_dump_lacks(tracerec):
    report = report_of(tracerec, "".join(
        line.replace(",7", ",8", 1) if number >= 7 else line
        for number, line in enumerate(DUMP.splitlines(keepends=True))))
    assert wakeups(report) == [] and len(report["loss"]["details"]) == 2


def test_the_log_of_a_recording_stays_a_log(tracerec):
    report = report_of(tracerec, "# /dev/kmsg after message 699\n" + DUMP)
    assert report["event_counts"] == {"kernel_log": 11}
