"""A program's frames at exact times, of which some are made slow. Times are in milliseconds."""

from support.dat import IN_IRQ, IN_SOFTIRQ, SLEEPING, Dat

MS = 10**6
RENDER, OTHER, TWIN = 7, 8, 9
NET_RX = 3
FORMATS = {
    "timer/hrtimer_start": "void * hrtimer; void * function; s64 expires; s64 softexpires",
    **{f"block/block_rq_{name}":
       "u32 dev; u64 sector; unsigned int nr_sector; int error; char rwbs[8]"
       for name in ("issue", "complete")},
    **{f"dma_fence/dma_fence_wait_{name}":
       "__data_loc char[] driver; __data_loc char[] timeline; u32 context; u32 seqno"
       for name in ("start", "end")},
    "vmscan/mm_vmscan_direct_reclaim_begin": "int order",
    "vmscan/mm_vmscan_direct_reclaim_end": "unsigned long nr_reclaimed",
    "probe/handle_mm_fault": "unsigned long __probe_ip",
    "probe/handle_mm_fault__return": "unsigned long __probe_func",
}


class Frames:
    """render has CPU 0, and is running between the methods. The others use CPU 1."""

    def __init__(self, prio=120):
        self.dat = Dat(cpus=2)
        for path, fields in FORMATS.items():
            self.dat.define(path, fields)
        self.dat.names.update({RENDER: "render", OTHER: "other", TWIN: "other"})
        self.dat.prios[RENDER] = prio
        self.now = 1000
        self.at(1).switch(OTHER, 0)
        self.at().waking(RENDER).switch(0, RENDER)

    def at(self, cpu=0, **options):
        return self.dat.at(round(self.now * MS), cpu, **options)

    def spend(self, ms):
        self.now += ms

    def irq(self, name, ms=0, inside=None, cpu=0):
        moment = self.at(cpu, flags=IN_IRQ).event("irq_handler_entry", irq=33, name=name)
        if inside:
            inside(moment)
        self.spend(ms)
        self.at(cpu, flags=IN_IRQ).event("irq_handler_exit", irq=33, ret=1)

    def wait(self, ms, wake, state=SLEEPING, tid=RENDER, cpu=0):
        self.at(cpu).switch(tid, 0, state)
        self.spend(ms)
        wake()
        self.at(cpu).switch(0, tid)

    def timer(self, function, tid=None, cpu=0):
        moment = self.at(cpu, flags=IN_IRQ).event(
            "hrtimer_expire_entry", hrtimer=1, now=round(self.now * MS),
            function=self.dat.symbol(function))
        if tid:
            moment.waking(tid, cpu).wakeup(tid, cpu)
        moment.event("hrtimer_expire_exit", hrtimer=1)

    def sleep(self, ms, late=0, tid=RENDER, cpu=0):
        due = round((self.now + ms) * MS)
        self.at(cpu).event("hrtimer_start", hrtimer=1, expires=due, softexpires=due,
                           function=self.dat.symbol("hrtimer_wakeup"))
        self.wait(ms + late, lambda: self.timer("hrtimer_wakeup", tid, cpu), tid=tid, cpu=cpu)

    def receive(self, cpu):
        self.at(cpu, flags=IN_SOFTIRQ).event("softirq_entry", vec=NET_RX)
        self.spend(0.01)
        self.at(cpu, flags=IN_SOFTIRQ).waking(RENDER).wakeup(RENDER).event(
            "softirq_exit", vec=NET_RX)

    def ask(self, work, tid=OTHER, reply=None, state=SLEEPING):
        """render waits while another thread works, and is then woken by it."""
        self.at().waking(tid, 1).wakeup(tid, 1).switch(RENDER, 0, state)
        self.at(1).switch(0, tid)
        work()
        if reply:
            reply()
        else:
            self.at(1).waking(RENDER).wakeup(RENDER)
        self.at(1).switch(tid, 0)
        self.spend(0.001)
        self.at().switch(0, RENDER)

    def section(self, name, work):
        self.at().marker(f"B|7|{name}")
        self.spend(0.001)
        work()
        self.spend(0.001)
        self.at().marker("E|7")
        self.spend(0.001)

    def run(self, slow, count=20, usual=None):
        """`slow` has what the frames with those numbers do besides the usual 4 ms of work."""
        def frame(number):
            self.spend(4)
            if usual:
                usual(self)
            if number in slow:
                slow[number](self)

        for number in range(count):
            self.section("frame", lambda: frame(number))
            self.spend(1 + number % 7)
        self.at().switch(RENDER, 0)
        return self.dat
