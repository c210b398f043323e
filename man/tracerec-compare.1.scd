tracerec-compare(1)

# NAME

tracerec-compare - tell whether latencies got worse

# SYNOPSIS

*tracerec compare* _OLD_ _NEW_ [_options_]

# DESCRIPTION

_OLD_ and _NEW_ are two traces, two folders of repetitions, or two lab runs,
which are compared job by job. Threads are matched by name, and interrupts by
handler.

A figure is a regression if its change is both large and certain. With at least
three recordings on each side, certainty comes from Student's t-test on the
logarithms, with Holm's correction for the number of figures. With fewer, the
intervals of the percentiles must not overlap, and the noise between recordings
is unknown. A large change that is not certain is listed, and does not fail.

# OPTIONS

*--kind* _KIND_,...
	These kinds of latency, such as section, timer_wakeup or block_io. The
	default is wakeup, irq, softirq, ipi, timer, scheduler, syscall, function,
	lock_wait and lock_hold.

*--name* _GLOB_
	Only threads, handlers, calls, functions or locks of this name. May be
	repeated.

*--board* _NAME_
	Of recordings of several boards, compare only this one.

*--define-section* _DEFINITION_
	Measure a section of your own; see *tracerec-report*(1).

*--statistic* p50|p90|p99|max,...
	The default is p50,p99. A recording needs 10, 30, 100 or 10 cases to give one.

*--threshold* _PERCENT_
	The least change that matters: 20 with repetitions, and 100 without.

*--min-change* _TIME_
	The same as a time: 5us. A change must reach both.

*--alpha* _N_
	The accepted chance that noise alone flags anything: 0.05.

*--profiles*
	Also list how each function's share of the samples changed, for each event
	that both sides sampled. That gets no verdict.

*--top* _N_
	Rows in each table: 10. With 0, all are listed, the unchanged ones too.

*--json*
	Every figure, with its value in each recording.

# EXIT STATUS

0 without a regression, and 5 with one. 2 if nothing can be compared. 4 for a
damaged trace.

# EXAMPLES

```
tracerec compare before after --kind wakeup --name cyclictest
```

# SEE ALSO

*tracerec*(1), *tracerec-report*(1), *tracerec-lab*(1)
