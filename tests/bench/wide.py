"""wide.py OUT [EVENTS]: a zstd trace.dat of a made-up server with 64 CPUs and 50,000 threads.

Any thread may run next on any CPU, which is the worst case for the processor's caches. One
switch in four is a preemption.
"""

import random
import struct
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.dat import PREEMPTED, SLEEPING, Dat  # noqa: E402

CPUS, THREADS, FIRST_TID = 64, 50_000, 1000


def write(path, events):
    dat, dice = Dat(cpus=CPUS, version=7, compression="zstd"), random.Random(1)
    ids = {name: form.id for name, form in dat.formats.items()}
    # Dat's own methods would take minutes for this many events.
    task, switch = struct.Struct("<HBBi16siii").pack, struct.Struct("<HBBi16siiq16sii").pack
    irq = [dat.formats[name].pack({"common_type": ids[name], "irq": 11, **more}, dat.number)
           for name, more in [("irq_handler_entry", {"name": "timer"}), ("irq_handler_exit", {})]]
    names = {tid: dat.name(tid).encode() for tid in (0, *range(FIRST_TID, FIRST_TID + THREADS))}
    waiting, states, running, ts = list(names)[1:], {}, [0] * CPUS, 10**9

    def add(cpu, record):
        nonlocal ts, events
        ts, events = ts + dice.randrange(50, 2000), events - 1
        dat.ring(cpu).add(ts, record)

    while events > 0:
        cpu, waker, at = dice.randrange(CPUS), dice.randrange(CPUS), dice.randrange(len(waiting))
        waiting[at], waiting[-1] = waiting[-1], waiting[at]
        old, new = running[cpu], waiting.pop()
        state = (PREEMPTED if dice.random() < 0.25 else SLEEPING) if old else 0
        for event in () if states.get(new) == PREEMPTED else ("sched_waking", "sched_wakeup"):
            add(waker, task(ids[event], 0, 0, running[waker], names[new], new, 120, cpu))
        add(cpu, switch(ids["sched_switch"], 0, 0, old, names[old], old, 120, state,
                        names[new], new, 120))
        running[cpu], states[old] = new, state
        if old:
            waiting.append(old)
        for record in irq if dice.random() < 0.25 else ():
            add(cpu, record[:4] + struct.pack("<i", new) + record[8:])
    return dat.write(Path(path))


if __name__ == "__main__":
    write(sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 2_800_000)
