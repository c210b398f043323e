"""The faults. Each is a context manager: entering injects it, and leaving mends the world."""

import contextlib
import dataclasses
import subprocess

SCRATCH = "/scratch"
LINK = r"link|connection|not answer|timed out|closed|reset|cannot connect|start SSH"
JOB_SHELL = f"sed -n 's/^job //p' {SCRATCH}/tracerec-job-*/notes"
RECORDER_PIDS = {
    "tracefs": JOB_SHELL, "trace-cmd": "pidof trace-cmd", "lttng": "pidof lttng-sessiond",
    "perfetto": "pidof perfetto", "perf": "pidof perf",
}
FAULTS = {}


class NothingToHit(Exception):
    """The fault has no target at this moment, such as a recorder that has not started."""


@dataclasses.dataclass
class Fault:
    inject: object
    statuses: tuple  # the exit statuses that may be right, depending on the moment
    cause: str  # what the message of a failure must match
    keeps_data: bool  # a recording that had begun must be recoverable
    phased: bool  # it strikes in a phase, rather than being there from the start
    grace: int  # seconds that tracerec rightly waits, beyond the link's timeouts


def fault(statuses, cause="", keeps_data=True, phased=True, grace=0):
    def register(function):
        FAULTS[function.__name__.replace("_", "-")] = Fault(
            contextlib.contextmanager(function), statuses, cause, keeps_data, phased, grace)
    return register


@fault((0, 3, 4), LINK)
def link_cut(case):
    case.proxy.cut()
    yield


@fault((0, 3, 4), LINK)
def link_stalled(case):
    case.proxy.stall()
    yield


@fault((0,))
def link_throttled(case):
    case.proxy.bytes_per_second = 500_000
    yield
    case.proxy.bytes_per_second = None


@fault((0, 3, 4), LINK)
def link_corrupting(case):
    case.proxy.corrupt_next = True
    yield
    case.hit, case.proxy.corrupt_next = not case.proxy.corrupt_next, False


@fault((0, -9))
def host_killed(case):
    case.process.kill()
    yield


@fault((0, 3, 4), LINK)
def board_frozen(case):
    case.board.monitor("stop")
    try:
        yield
    finally:
        case.board.monitor("cont")


@fault((0, 3, 4), LINK + "|rebooted", keeps_data=False)
def board_rebooted(case):
    boots = case.board.boots()
    case.board.monitor("system_reset")
    try:
        yield
    finally:
        case.board.wait_for_boot(boots)
        case.after_reboot()


def signal_recorder(case, name):
    script = f"pids=$({RECORDER_PIDS[case.tool]}) && kill -{name} $pids && echo hit"
    if not case.board.inspect(script, check=False):
        raise NothingToHit


@fault((0, 2, 4), "killed|ended|daemon|status 137", keeps_data=False)
def recorder_killed(case):
    signal_recorder(case, "KILL")
    yield


# LTTng is given two minutes to write out its buffers.
@fault((0, 2, 4), "did not (end|answer|start)|hangs|daemon", keeps_data=False, grace=120)
def recorder_stopped(case):
    signal_recorder(case, "STOP")
    yield


@fault((0, 2, 4), f"scratch folder|in {SCRATCH}, which has .* free", keeps_data=False)
def scratch_full(case):
    # The size goes down to what is in use, and a file takes up whatever is freed later.
    case.board.inspect(f"mount -o remount,size=$(($(du -sk {SCRATCH} | cut -f1) + 64))k {SCRATCH}; "
                       f"cat /dev/zero >{SCRATCH}/ballast", check=False)
    try:
        yield
    finally:
        case.board.inspect(f"rm {SCRATCH}/ballast; mount -o remount,size=200m {SCRATCH}")


@fault((0, 2, 4), "scratch folder", keeps_data=False)
def scratch_read_only(case):
    # Made read-only elsewhere, where nobody can have a file open for writing.
    case.board.inspect(f"mkdir -p /spare && mount --bind {SCRATCH} /spare && "
                       f"mount -o remount,ro,bind /spare && mount --move /spare {SCRATCH}")
    try:
        yield
    finally:
        case.board.inspect(f"umount -l {SCRATCH}")


@fault((0, 1), "No space left")
def host_disk_full(case):
    subprocess.run(["dd", "if=/dev/zero", f"of={case.disk}/ballast", "bs=1M"], capture_output=True)
    try:
        yield
    finally:
        (case.disk / "ballast").unlink()


@fault((0,))
def cpu_offline(case):
    case.board.inspect("echo 0 >/sys/devices/system/cpu/cpu1/online")
    try:
        yield
    finally:
        case.board.inspect("echo 1 >/sys/devices/system/cpu/cpu1/online")


def beside(case, start, running, stop):
    """Someone else traces, and must still be tracing afterwards."""
    case.board.inspect(start)
    try:
        before = case.board.state()
        yield
        case.board.wait_for_state(before, timeout=case.deadline)
        case.board.inspect(running)
    finally:
        case.board.inspect(stop, check=False)


@fault((0, 3), "someone else|in use", phased=False)
def others_use_ftrace(case):
    yield from beside(
        case, f"cd {case.board.tracefs}; echo module:module_load >set_event; "
        "echo theirs >trace_marker", f"grep -q theirs {case.board.tracefs}/trace",
        f"cd {case.board.tracefs}; echo >set_event; echo >trace")


@fault((0,), phased=False)
def others_use_lttng(case):
    case.board.provide("lttng")
    yield from beside(
        case, "lttng-sessiond -d && lttng create theirs --snapshot && "
        "lttng enable-event -k sched_switch && lttng start",
        "lttng list | grep -q 'theirs.*\\[active'",
        "lttng destroy theirs; kill $(pidof lttng-sessiond); while pidof lttng-sessiond; "
        "do sleep 0.2; done")


@fault((0, 3), "someone else|in use", phased=False)
def others_use_perfetto(case):
    case.board.provide("perfetto")
    yield from beside(
        case, "traced --background && traced_probes --background && sleep 1 && "
        "perfetto --background-wait -t 1h -o /tmp/theirs sched/sched_switch >/dev/null 2>&1",
        "pidof perfetto && grep -q sched_switch /sys/kernel/tracing/set_event",
        "for name in perfetto traced_probes traced; do kill $(pidof $name); "
        "while pidof $name; do sleep 0.2; done; done; rm -f /tmp/theirs /tmp/perfetto-*; "
        "cd /sys/kernel/tracing; echo local >trace_clock; echo 1408 >buffer_size_kb; echo >trace")


@fault((0,), phased=False)
def chatty_login(case):
    case.board.put("""#!/bin/sh
        printf 'Welcome!\\nroot:no\\nready\\n\\033[1mno newline'; echo 'closed for today' >&2
        exec /bin/sh "$@" """, "/usr/bin/chatty")
    case.board.inspect("echo /usr/bin/chatty >>/etc/shells; "
                       "sed -i '/^root:/s,/bin/sh$,/usr/bin/chatty,' /etc/passwd")
    try:
        yield
    finally:
        case.board.inspect("sed -i '/^root:/s,/usr/bin/chatty$,/bin/sh,' /etc/passwd")


@fault((0, 2), "sha256sum", phased=False)
def no_sha256sum(case):
    # Debian's busybox shell finds its applets without a link, so they are renamed in a copy.
    case.board.inspect("""cd /usr/bin; LC_ALL=C sed s/sha256sum/sha256sux/g busybox >/lacking
        chmod +x /lacking; mv sha256sum /sha256sum; mount --bind /lacking busybox""")
    try:
        yield
    finally:
        case.board.inspect("umount -l /usr/bin/busybox; rm /lacking; mv /sha256sum /usr/bin")
