tracerec-report(1)

# NAME

tracerec-report - say what is in a trace

# SYNOPSIS

*tracerec report* _TRACE_ [_options_]

# DESCRIPTION

Reads a recording folder, trace.dat, CTF folder, Perfetto trace, perf.data or text, and
prints its loss; the worst wakeups, interrupts, marked sections, calls and waits for
disks, memory and locks; the hottest stacks; and where each CPU and thread spent its
time. For a table without data, it names the options that would record it.

A latency includes the interrupts and the sleep inside it. "Max at" is when the
longest case ended. Percentiles are within 0.8%; all else is exact. Nothing is
measured across lost events, and a trace with loss has every heading marked
"(incomplete)".

Threads that run to a period are found without markers, and each gets its period,
jitter, execution and response time and missed deadlines. Record the events
*sched* and *timer* for that; a cycle then starts when its timer was due.

The threads of tracerec and of the SSH server are marked in the column *Own*.
They count in every table, but the *Worst* lines leave them out.

# OPTIONS

*--format* text|json|markdown|csv|html|folded
	The default goes by the ending of the output file, or is text. Markdown and
	CSV are the timing record, with the board, the commands and the hashes.

*-o*, *--output* _FILE_
	Write to _FILE_, which appears only once it is whole.

*--json*
	The same as *--format json*, which always has every row.

*--from* _TIME_, *--to* _TIME_
	Timestamps in seconds. A latency counts only if it lies wholly between them.

*--cpu* _LIST_
	Only these CPUs, such as 0-3,6.

*--pid* _N_,..., *--name* _GLOB_
	Only these threads, and the threads of these processes. Both may be
	repeated, and a thread needs to match only one.

*--deadline* _TIME_
	A periodic thread's cycle that takes longer is a miss. The default is that
	thread's period.

*--top* _N_
	Rows in each table: 10 in text, 30 in Markdown, all in CSV. 0 is all.

*--sort* max|total|p99|mean|count
	What makes a latency the worst. The default is max.

*--stacks* on-cpu|off-cpu|event|graph
	Which stacks to fold; the default is the first of these that the trace has.
	Off-CPU stacks are weighted by microseconds blocked where that is known,
	the calls of a function graph by their own nanoseconds, samples by their
	periods where those vary, and the others by their number.

*--event* _NAME_
	Whose samples to fold, where perf sampled on several events. The default is
	a clock, or else cycles, or else the first.

*--board* _NAME_
	Of several boards, report only on this one.

*--define-section* '_NAME_ from _BEGIN_ to _END_ [by _KEY_]'
	Measure the time from each _BEGIN_ to the next _END_ that has the same _KEY_, as
	a section. Each is an event with up to 4 conditions _FIELD_=_VALUE_, or the word
	*marker* and a marker's text, in which \* stands for any text. _KEY_ is a field,
	*thread*, *cpu*, or \* for the text at the marker's last \*. _BEGIN_ may be
	followed by a key of its own. May be given 32 times.

*--partial*
	Report the intact part of a damaged trace, and say so, instead of failing.

# ENVIRONMENT

*COLUMNS* sets the width when the output is not a terminal. Histograms are drawn
with block characters in a UTF-8 locale, and in ASCII otherwise.

# EXIT STATUS

0, also for a trace with loss. 2 for a bad option or a selection that misses the
trace. 4 for a damaged or unreadable trace.

# EXAMPLES

```
tracerec report trace.dat --name cyclictest --sort p99
tracerec report trace.dat -o timing.md
```

# SEE ALSO

*tracerec*(1), *tracerec-why*(1), *tracerec-events*(1), *tracerec-compare*(1)
