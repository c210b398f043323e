"""Writes Phoenix-RTOS kernel traces, since no recorded one is public.

    trace = PhoenixTrace(cpus=2)
    trace.add(100, 0, "thread_scheduling", tid=5)    # microseconds, CPU, event, fields
    trace.write(folder)

lock_contention() is a ready-made one whose figures are in its description.
"""

import struct
from pathlib import Path

TID, LOCK = [("tid", "H")], [("tid", "H"), ("lid", "I")]
NAMED = [("pid", "H"), ("tid", "H"), ("prio", "B"), ("name", "128s")]
FIRST_ID = 0x20
EVENTS = {
    "interrupt_enter": [("irq", "B")],
    "interrupt_exit": [("irq", "B")],
    "thread_scheduling": TID,
    "thread_preempted": TID,
    "thread_enqueued": TID,
    "thread_waking": TID,
    "thread_create": NAMED,
    "thread_end": [("pid", "H"), ("tid", "H")],
    "syscall_enter": [("n", "B"), ("tid", "H")],
    "syscall_exit": [("n", "B"), ("tid", "H")],
    "sched_enter": [("cpu", "B")],
    "sched_exit": [("cpu", "B")],
    "lock_name": [("lid", "I"), ("name", "16s")],
    "lock_set_enter": LOCK,
    "lock_set_acquired": LOCK,
    "lock_set_exit": LOCK,
    "lock_clear": LOCK,
    "thread_priority": [("tid", "H"), ("priority", "B")],
    "process_kill": [("pid", "H")],
    "process_exec": NAMED,
}
META = {"thread_create", "process_exec", "lock_name"}


def declare(name, code):
    if code.endswith("s"):
        return f"integer {{ size = 8; align = 8; encoding = ASCII; }} {name}[{code[:-1]}];"
    return f"integer {{ size = {8 * struct.calcsize('<' + code)}; align = 8; }} {name};"


def metadata():
    lines = [
        "/* CTF 1.8 */",
        "trace { major = 1; minor = 8; byte_order = le; };",
        "clock { name = monotonic; freq = 1000000; };",
        f"stream {{ event.header := struct {{ {declare('timestamp', 'I')} {declare('id', 'B')} }};",
        f"  packet.context := struct {{ {declare('cpu', 'B')} }}; }};",
    ]
    for number, (name, fields) in enumerate(EVENTS.items(), FIRST_ID):
        members = " ".join(declare(*field) for field in fields)
        lines.append(f"event {{ name = {name}; id = {number}; "
                     f"fields := struct {{ {members} }}; }};")
    return "\n".join(lines) + "\n"


class PhoenixTrace:
    def __init__(self, cpus=1):
        self.streams = {(kind, cpu): [] for kind in ("meta", "event") for cpu in range(cpus)}

    def add(self, us, on_cpu, event, /, **values):
        # The kernel does not clear what follows a name.
        payload = [values[name].encode() + b"\0stale" if code.endswith("s") else values[name]
                   for name, code in EVENTS[event]]
        layout = "<IB" + "".join(code for _, code in EVENTS[event])
        data = struct.pack(layout, us % 2**32, FIRST_ID + list(EVENTS).index(event), *payload)
        self.streams["meta" if event in META else "event", on_cpu].append((us, data))

    def switch(self, us, cpu, to, preempted=None, enqueued=None):
        """The scheduler runs for the microsecond before `us`."""
        if enqueued is not None:
            self.add(us - 1, cpu, "thread_enqueued", tid=enqueued)
        self.add(us - 1, cpu, "sched_enter", cpu=cpu)
        if preempted is not None:
            self.add(us, cpu, "thread_preempted", tid=preempted)
        self.add(us, cpu, "thread_scheduling", tid=to)
        self.add(us, cpu, "sched_exit", cpu=cpu)

    def lock(self, asked_us, got_us, cpu, tid, lid):
        self.add(asked_us, cpu, "lock_set_enter", tid=tid, lid=lid)
        self.add(got_us, cpu, "lock_set_exit", tid=tid, lid=lid)
        self.add(got_us, cpu, "lock_set_acquired", tid=tid, lid=lid)

    def write(self, folder, raw=False, with_metadata=True):
        """With raw, the streams are as the target writes them: without the CPU's number."""
        folder = Path(folder)
        folder.mkdir(parents=True)
        if with_metadata:
            (folder / "metadata").write_text(metadata())
        for (kind, cpu), events in self.streams.items():
            data = b"".join(data for _, data in sorted(events, key=lambda event: event[0]))
            (folder / f"channel_{kind}{cpu}").write_bytes(data if raw else bytes([cpu]) + data)
        return folder


def lock_contention(start_us=0):
    """Two CPUs, with idle threads 0 and 1. Times are microseconds after start_us.

    "logger" (thread 7, process 2) runs on CPU 0 from 100 to 1200, holds the lock "uart" from 200 to
    1000, and inherits priority 1 from 401. Interrupt 33 (CPU 1, 280 to 295) wakes "control" (thread
    8, process 7) at 290. That runs from 300, is in system call 17 from 350 to 1150, waits for the
    lock from 400 to 1050, sleeps from 410 until logger wakes it at 1000, runs again from 1040,
    holds the lock until 1100 and ends at 1300. Thread 9 is a second one of process 2, and runs on
    CPU 0 from 1200 to 1400.
    """
    trace, lid = PhoenixTrace(cpus=2), 0xC0A01000

    def add(us, cpu, event, **values):
        trace.add(start_us + us, cpu, event, **values)

    for pid, tid, prio, name in [(0, 0, 7, "kernel"), (0, 1, 7, "kernel"), (2, 7, 4, "logger"),
                                 (7, 8, 1, "control"), (2, 9, 4, "logger")]:
        add(0, 0, "thread_create", pid=pid, tid=tid, prio=prio, name=name)
    trace.switch(start_us + 10, 0, to=0)
    trace.switch(start_us + 10, 1, to=1)
    trace.switch(start_us + 100, 0, to=7, preempted=0)
    add(200, 0, "lock_name", lid=lid, name="uart")
    trace.lock(start_us + 200, start_us + 200, 0, 7, lid)
    add(280, 1, "interrupt_enter", irq=33)
    add(290, 1, "thread_waking", tid=8)
    add(295, 1, "interrupt_exit", irq=33)
    trace.switch(start_us + 300, 1, to=8, preempted=1)
    add(350, 1, "syscall_enter", n=17, tid=8)
    trace.lock(start_us + 400, start_us + 1050, 1, 8, lid)
    add(401, 1, "thread_priority", tid=7, priority=1)
    trace.switch(start_us + 410, 1, to=1, enqueued=8)
    trace.switch(start_us + 600, 0, to=7, preempted=7)
    add(1000, 0, "lock_clear", tid=7, lid=lid)
    add(1000, 0, "thread_waking", tid=8)
    add(1000, 0, "thread_priority", tid=7, priority=4)
    trace.switch(start_us + 1040, 1, to=8, preempted=1)
    add(1100, 1, "lock_clear", tid=8, lid=lid)
    add(1150, 1, "syscall_exit", n=17, tid=8)
    trace.switch(start_us + 1200, 0, to=9, enqueued=7)
    add(1290, 1, "thread_end", pid=7, tid=8)
    trace.switch(start_us + 1300, 1, to=1)
    add(1310, 1, "process_kill", pid=7)
    trace.switch(start_us + 1400, 0, to=0, enqueued=9)
    return trace


def with_packet_start(folder, copy):
    """A copy whose packets have a timestamp_begin, without which babeltrace2 2.1 aborts."""
    copy.mkdir()
    for path in folder.glob("channel_*"):
        data = path.read_bytes()
        (copy / path.name).write_bytes(data[:1] + bytes(4) + data[1:])
    context = f"packet.context := struct {{ {declare('cpu', 'B')}"
    (copy / "metadata").write_text((folder / "metadata").read_text().replace(
        context, f"{context} {declare('timestamp_begin', 'I')}"))
    return copy
