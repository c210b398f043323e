"""The test boards are what they claim to be, and their fixture sees what is left on them."""

import pytest

from support.boards import wait_until

# Shell text that succeeds on the board, in its own userland.
TRAITS = {
    "yocto": ["type sleep | grep builtin", "! od -An /dev/null", "! command -v lzop",
              "[ ! -e /sys/kernel/tracing/trace ]", "[ -e /sys/kernel/debug/tracing/trace ]"],
    "buildroot": ["type sleep | grep builtin", "! command -v stat", "! command -v lzop",
                  "! grep -e tracefs -e debugfs /proc/mounts"],
    "toybox": ['echo "$KSH_VERSION" | grep MIRBSD', "dd --version | grep toybox",
               "! command -v busybox", "! command -v awk",
               # The newline comes in a write of its own, which is no number.
               "printf '%s\\n' 0 2>&1 >/proc/self/coredump_filter | grep 'Invalid argument'"],
    "old": ["uname -r | grep '^5\\.10\\.'", "trace-cmd --version | grep 'version 2\\.9'"],
    "new": ["lttng --version | grep -E ' 2\\.(1[6-9]|[2-9][0-9])'", "perf --version",
            "perfetto --version"],
    "rt": ["uname -v | grep PREEMPT_RT"],
    "riscv64": ["[ $(uname -m) = riscv64 ]"],
    "s390x": ["[ $(printf '\\1\\2' | od -An -tx2) = 0102 ]"],
}


def test_a_board_has_its_traits(stock_board):
    assert [trait for trait in TRAITS[stock_board.name] if stock_board.run(trait).returncode] == []


def test_the_state_shows_what_is_left_behind(stock_board):
    board = stock_board
    before = board.state()
    board.inspect("mkdir /tmp/t; mount -t tracefs none /tmp/t; mkdir /tmp/t/instances/left; "
                  "umount /tmp/t; mount -t tmpfs left /tmp/t")
    with board.background("exec sleep 1000") as pid:
        wait_until(lambda: {"instance instances/left", "file /tmp/t", f"process {pid} sleep",
                            "instances/left/tracing_on:1"} <= set(board.state()), "the state")
        assert any(line.startswith("mount left /tmp/t ") for line in board.state())
        with pytest.raises(AssertionError):
            board.wait_for_state(before, timeout=0)
    board.inspect("umount /tmp/t; mount -t tracefs none /tmp/t; rmdir /tmp/t/instances/left; "
                  "umount /tmp/t; rmdir /tmp/t")
    board.wait_for_state(before)


def test_the_demo_driver_prints_and_can_be_traced(demo_driver):
    trace = demo_driver.sh(f"""set -e; cd {demo_driver.tracefs}
        echo 42 >/sys/module/demo/parameters/work; cat trace
        mkdir instances/demo; cd instances/demo; trap 'cd ..; rmdir demo' EXIT
        echo :mod:demo >set_ftrace_filter; echo function >current_tracer
        echo 1 >/sys/module/demo/parameters/work; echo 1 >/sys/module/demo/parameters/timer_ms
        until grep -q demo_timer_expired trace; do sleep 0.1; done; cat trace""", timeout=120)
    for text in ("demo value 42 of demo", "demo constant text", "demo_work <-demo_set_work",
                 "demo_timer_expired <-"):
        assert text in trace
