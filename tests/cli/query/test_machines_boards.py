"""A client on one emulated board waits for a server that a hog delays on the other."""

import pytest

from support.machines import MS

BURST_MS = 800
HOG = f"""
#include <sched.h>
#include <time.h>
#include <unistd.h>

static long now_ms(void)
{{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}}

int main(void)
{{
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){{ .sched_priority = 50 }}))
        return 1;
    for (;; usleep(700000))
        for (long until = now_ms() + {BURST_MS}; now_ms() < until;)
            continue;
}}
"""


@pytest.mark.slow
def test_diagnose_names_the_hog_and_its_board(tracerec, two_boards, repetition):
    client, server = two_boards
    server.compile(HOG, "hog")
    with (server.background("taskset 1 requests serve 7001"),
          server.background("taskset 1 hog"),
          client.background(f"until requests ask {server.address} 7001 1000000 10000; do sleep 1;"
                            " done")):
        server.wait_for_listener(7001)
        diagnosis = tracerec.json("diagnose", "--board", client.name, "--board", server.name,
                                  "--without", "samples,stacks,faults", "--duration", "5s",
                                  "--section", "request", "--over", f"{BURST_MS * 2 // 3}ms")

    [finding] = diagnosis["findings"]
    worst = finding["causes"][0]
    assert finding["subject"]["board"] == client.name
    assert (worst["cause"], worst["culprit"]["name"], worst["culprit"]["board"]) == (
        "preempted", "hog", server.name), diagnosis
    assert (worst["waited_for"]["name"], worst["waited_for"]["board"]) == ("requests", server.name)
    assert 0 < diagnosis["clock_error_ns"] < BURST_MS * MS
