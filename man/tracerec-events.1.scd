tracerec-events(1)

# NAME

tracerec-events - list a trace's events

# SYNOPSIS

*tracerec events* _TRACE_ [_options_]

# DESCRIPTION

Lists the events of a recording folder, trace.dat, CTF folder, text, Perfetto trace or
perf.data in time order. The text is that of *trace-cmd report -N*: each event as
the kernel's own format prints it, with the field names that *--filter* takes.
Control bytes and newlines inside an event are shown as \\xNN.

Where events were lost, the text has a line such as
"CPU:1 [2372 EVENTS DROPPED]" at the start of the gap, whichever events were
chosen. In every format, the total goes to standard error.

# OPTIONS

An event must meet every condition that is given. Lists take commas or a
repeated option. If nothing is listed, a warning says which condition no event
met.

*-e*, *--events* _GLOB_
	An event (sched_switch), a system (sched) or both (sched:sched_w\*).

*--cpu* _LIST_
	Events of these CPUs, such as 0-3,6.

*--pid* _N_
	Events written by these threads, and the switches, wakeups and other
	scheduler events about them.

*--name* _GLOB_
	Events written by threads of this name. Commas do not separate names.
	A name that the kernel cut to 15 bytes may be given in full.

*--from* _TIME_, *--to* _TIME_
	Timestamps in seconds, both included. Text rounds to microseconds unless
	*-t* is given.

*--filter* _EXPR_
	A condition on fields; see *FILTERS*.

*-n*, *--limit* _N_
	Stop after _N_ events.

*--cursor* _CURSOR_
	Go on from the next_cursor of an earlier *--json* result that had the same
	conditions.

*--format* text|jsonl|csv
	JSON Lines has the fields and stacks. In CSV, a cell that a spreadsheet
	would run as a formula starts with an apostrophe.

*--json*
	One document, with the events, the loss and next_cursor.

*-t*, *--nanoseconds*
	Show nine decimals.

*--graph*
	In text, show the events of a function graph as indented calls, with the
	duration and the function's name at each return.

*--board* _NAME_
	Of several boards, list only this one's events.

*--partial*
	Pass over the damaged parts of a trace, and say so, instead of failing.

# FILTERS

Compare a field with ==, !=, <, <=, >, >=, & (any of these bits) or ~ (a glob),
and combine comparisons with &&, ||, ! and parentheses. Numbers are decimal or
0x hexadecimal; text may be in either kind of quotes. Values are the tracer's
own, so vec is a number although the text also names the softirq. Only
prev_state takes both: its number, or the letter (R, R+, S, D, I and so on),
which means the same on every kernel.

Every event also has *common_pid*, *CPU* and *COMM* (the running thread), and
*cpu* and *comm* unless it has fields of those names. A comparison with a field
that an event lacks is false, and so is one of a number with a word.

# EXIT STATUS

0, also when the reader of a pipe goes away. 2 for a bad option, or if nothing
was listed and the trace lacks a named event or field, or the field has another
type. 4 for a damaged trace; the events before the damage have then been printed.

# EXAMPLES

Switches to real-time threads:

```
tracerec events trace.dat -e sched_switch --filter 'next_prio < 100'
```

Threads that go into an uninterruptible wait:

```
tracerec events trace.dat --filter 'prev_state == D'
```

# SEE ALSO

*tracerec*(1), *tracerec-report*(1), *tracerec-sql*(1)
