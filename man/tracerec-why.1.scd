tracerec-why(1)

# NAME

tracerec-why - say why a thread was slow

# SYNOPSIS

*tracerec why* _TRACE_ [*--thread* _ID_|_NAME_] [*--from* _TIME_] [*--to* _TIME_] [*--worst-wakeup*]

*tracerec why* _TRACE_ *--from-marker* _TEXT_ [*--to-marker* _TEXT_]

# DESCRIPTION

Splits a window of one thread's time into running, waiting for a CPU, blocked,
interrupted and unknown. Each wait is charged to whatever ended it, and if that
is a thread, to what that thread did meanwhile. The answer comes first, in a few
sentences; then the evidence; then what the trace cannot tell, with a
*tracerec record* command that would.

With no options the worst wakeup latency in the trace is explained, apart from
those of tracerec's own threads and the SSH server's. The trace
must have context switches; *--events sched,irq* records all that the verdict needs.

The path follows wakeups, not locks. A thread that spins on a lock counts as running.

# OPTIONS

*-t*, *--thread* _ID_|_NAME_
	The thread; a name may hold \* and ?. Of several that fit, the busiest is
	taken. Without a window, its whole life is explained.

*--from* _TIME_, *--to* _TIME_
	The window, as timestamps in seconds on the trace's clock. With markers,
	*--worst-wakeup* or no thread, they narrow the search instead.

*--worst-wakeup*
	Explain the worst wakeup latency of the threads that fit.

*--from-marker* _TEXT_, *--to-marker* _TEXT_
	Explain the longest stretch from one trace marker to the other. Without
	*--to-marker* it ends at the same text again, or at the end of a section.

*--board* _NAME_
	Of several boards, the one that has the thread. Its waits are still followed
	to the others.

*--define-section* _DEFINITION_
	Measure a section of your own; see *tracerec-report*(1).

*--partial*
	Use what is intact of a damaged trace.

*--json*
	Print the answer as why.schema.json describes it.

# EXIT STATUS

0 with an answer; 2 if the trace has no such thread, marker or window; 4 if it
cannot be read.

# EXAMPLES

```
tracerec why rec --thread cyclictest --worst-wakeup
tracerec why rec --from-marker 'frame begin' --to-marker 'frame end'
```

# SEE ALSO

*tracerec*(1), *tracerec-record*(1), *tracerec-report*(1)
