"""Threads that wait for timers and interrupts, as the kernel traces them, at exact times.

    loop = Loop()
    for due in range(10 * MS, 200 * MS, 10 * MS):
        loop.sleep_until(due)
        loop.compute(1 * MS)
    path = loop.write(tmp_path / "loop.dat")

The thread has a CPU to itself. Times are those of the trace, and the timers' clock differs.
"""

from support.dat import BLOCKED, IN_IRQ, PREEMPTED, RUNNABLE, SLEEPING, Dat

US, MS = 1000, 1000_000
START = 1000 * MS
CLOCK = 123_456_789  # how far the timers' clock is ahead
DELAY = 50 * US  # from a due time until the thread runs; the interrupt comes after half of it
THREAD, OTHER = 7, 9
TIMERFD = 0xf000


class Loop:
    def __init__(self, prio=120, symbols=True, cpus=1):
        self.trace = Dat(cpus=cpus)
        self.trace.define("timer/hrtimer_start",
                          "void * hrtimer; void * function; s64 expires; s64 softexpires; int mode")
        self.trace.prios[THREAD] = prio
        self.symbols, self.now, self.calls = symbols, START, 0
        self.at().switch(0, THREAD)

    def at(self, **options):
        return self.trace.at(self.now, **options)

    def write(self, path):
        if not self.symbols:
            self.trace.symbols.clear()
        return self.trace.write(path)

    def compute(self, ns):
        self.now += ns

    def start_timer(self, timer, function, due, relative=False, flags=0):
        self.at(flags=flags).event("hrtimer_start", hrtimer=timer, mode=int(relative),
                                   function=self.trace.symbol(function), expires=due + CLOCK,
                                   softexpires=due + CLOCK)

    def expire(self, timer, function, due, wakes=True):
        self.now = max(self.now, due + DELAY // 2)
        moment = self.at(flags=IN_IRQ).event("hrtimer_expire_entry", hrtimer=timer,
                                             now=self.now + CLOCK,
                                             function=self.trace.symbol(function))
        if wakes:
            moment.waking(THREAD).wakeup(THREAD)
        moment.event("hrtimer_expire_exit", hrtimer=timer)

    def resume(self, at):
        self.now = at
        self.at().switch(0, THREAD)

    def stack_timer(self):
        """The kernel shifts its stack for each system call."""
        self.calls += 1
        return 0x1000 + 16 * (self.calls * 7 % 64)

    def sleep_until(self, due, relative=False, delay=DELAY):
        timer, sleeps = self.stack_timer(), due > self.now
        self.start_timer(timer, "hrtimer_wakeup", due, relative)
        if sleeps:
            self.at().switch(THREAD, 0, SLEEPING)
        self.expire(timer, "hrtimer_wakeup", due)
        if sleeps:
            self.resume(due + delay)

    def sleep(self, ns):
        self.sleep_until(self.now + ns, relative=True)

    def wait(self, ns, timeout=None, state=SLEEPING):
        """For another thread, which ends the wait."""
        if timeout:
            self.start_timer(self.stack_timer(), "hrtimer_wakeup", self.now + timeout)
        self.at().switch(THREAD, OTHER, state)
        self.now += ns
        self.at().waking(THREAD).wakeup(THREAD).switch(OTHER, THREAD)

    def be_preempted(self, ns):
        self.at().switch(THREAD, OTHER, PREEMPTED)
        self.now += ns
        self.at().switch(OTHER, THREAD)

    def wait_for_timerfd(self, due, next_due):
        self.at().switch(THREAD, 0, SLEEPING)
        self.expire(TIMERFD, "timerfd_tmrproc", due)
        self.resume(due + DELAY)
        self.start_timer(TIMERFD, "timerfd_tmrproc", next_due)

    def be_throttled(self, due, yields=True):
        self.start_timer(0xd000, "dl_task_timer", due, flags=0 if yields else IN_IRQ)
        self.at().switch(THREAD, 0, RUNNABLE)
        self.expire(0xd000, "dl_task_timer", due, wakes=False)
        self.resume(due + DELAY)

    def wait_for_interrupt(self, at, name="adc", irq=30, disk=False, handler=None):
        """`handler` is the id of the interrupt's thread, where it has one."""
        self.at().switch(THREAD, 0, BLOCKED if disk else SLEEPING)
        self.now = at
        self.at(flags=IN_IRQ).event("irq_handler_entry", irq=irq, name=name)
        self.now += 10 * US
        self.at(flags=IN_IRQ).waking(handler or THREAD).wakeup(handler or THREAD).event(
            "irq_handler_exit", irq=irq)
        if handler:
            self.trace.names[handler] = f"irq/{irq}-{name}"
            self.at().switch(0, handler)
            self.now += 20 * US
            self.at().waking(THREAD).wakeup(THREAD).switch(handler, 0)
        self.resume(at + DELAY)
