tracerec-record(1)

# NAME

tracerec-record - record a kernel trace on a board

# SYNOPSIS

*tracerec record* *--board* _BOARD_ [*--events* _LIST_ | *--recipe* _NAME_ |
*--config* _FILE_] [_OPTIONS_] [*--* _PROGRAM_ _ARGS_...]

# DESCRIPTION

Everything is checked on the board first; a bad request exits with 2 and traces
nothing. The result is a folder, described in *tracerec-recording*(5), that
appears only when it is whole.

The first Ctrl-C, or a closed terminal, stops early and keeps the trace. A second, or SIGTERM, cancels
and keeps nothing. After a timeout, a lost link or a crash of the host, the
board restores itself and *tracerec-recover*(1) finishes the recording.

A _PROGRAM_ runs on the board while it is traced, with no shell between. Its
exit status goes to the manifest, and its output to _program.log_.

# OPTIONS

The options for reaching a board are in *tracerec-board*(1).

## What to record

*-e*, *--events* _LIST_; *--optional-events* _LIST_
	Systems, names or globs. An optional one may be missing from the board.

*-r*, *--recipe* _NAME_|_FILE_
	Start from a recipe; see *tracerec-recipe*(5). Options replace its values.

*--filter* _EVENT_:_EXPR_
	In the recorder's filter language. May be repeated.

*--stacks* _LIST_
	Record the kernel stack at these events.

*--tracer* function|function_graph; *--functions* _GLOBS_
	Trace kernel functions; only these, if given. *:mod:*_NAME_ stands for all
	of a module's.

*--graph-roots* _GLOBS_; *--graph-depth* _N_
	Time these functions and what they call, to this depth.

*--probe* [_FILE_:]_FUNCTION_[(_ARGUMENT_, ...)][-> _TYPE_]
	Time a function of the kernel, a module, a program or a library, from entry
	to return. May be repeated. An _ARGUMENT_ is _NAME_, _NAME_:_TYPE_, or \_ to
	skip one; a _TYPE_ is *int*, *long*, *string*, or *s*, *u* or *x* with 8 to 64.
	The events are _FUNCTION_\_\_entry and _FUNCTION_\_\_return. A stripped file
	needs *--sysroot*.

*--tracer* timerlat|osnoise; *--period* _TIME_
	Measure timer latency, or what holds up a busy thread, on each CPU; take a
	sample this often (1ms and 100ms).

*--markers*
	Also record what programs write to the top-level _trace_marker_, and
	drivers with trace_printk().

*--cpus* _LIST_; *--pid* _N_; *--program-only*
	Trace only these CPUs; only this process, or only the program, with all
	threads and children.

## How

*-b*, *--board* _BOARD_; *-o*, *--output* _DIR_
	The default folder is a new one under _./recordings_. A recording cannot go
	to the standard output, so *-o -* is refused.

	Repeat *--board* for one recording of up to 16 boards, on one timeline. None is
	traced unless all can be. _PROGRAM_, *--push*, *--pid*, *--program-only* and
	*mark* are for the first, which the others outlast. If one fails, the others'
	traces are kept and the exit status is 4.

*--tool* auto|tracefs|trace-cmd|lttng|perfetto|perf
	*auto* takes the first of these that offers all options given. Samples and
	user events can come from a second recorder, on the same clock.

*-d*, *--duration* _TIME_
	5s by default, or as long as the program runs. 0 is until stopped.

*--kernel-log*
	Add the kernel's messages of that time, from _/dev/kmsg_.

*--buffer-size* _SIZE_; *--overwrite*, *--no-overwrite*; *--clock* _NAME_
	The buffer for each CPU; whether a full one loses its oldest events (the
	default) or its newest; the trace clock.

*--until* _CONDITION_; *--until-thread* _NAME_|_TID_
	Keep a ring buffer until 'wakeup > _TIME_', _EVENT_ or '_EVENT_:_EXPR_'
	holds; with timerlat, 'latency > _TIME_' or 'irq_latency > _TIME_'; with
	osnoise, 'noise > _TIME_' or 'total_noise > _TIME_'. Exits with 6 if the recording ends first.
	For '_KIND_ [of _NAME_] > _TIME_' and 'missed deadline [of _NAME_]', and for
	wakeups on a kernel without histogram triggers, the host fetches the events
	as they come, and keeps the lead-up.

*--live*; *--format* text|jsonl
	Print the events as they happen, which costs the board much more. With no
	*--duration* and no program, it records until it is stopped. The last of the
	JSON Lines is the result.

*--persistent*
	Keep the last moments in a ring buffer that survives a reset of the board,
	for *tracerec-recover*(1). It records until it is stopped. It needs Linux
	6.12; *tracerec board probe* says how to set the buffer up.

*-n*, *--dry-run*
	Check everything, and print what the board would do, as shell commands.

## For scripts

*--detach*
	Return once tracing runs, and print the job's id; see *tracerec-stop*(1).
	With no *--duration* and no program, it records until it is stopped.

*--push* _FILE_
	Copy a file to the board for _PROGRAM_, which starts in the folder that
	holds it, and remove it afterwards. May be repeated.

*--fail-on-loss*
	Exit with 5 unless it is known that nothing was lost.

*--timeout* _TIME_; *--link-timeout* _TIME_
	The limit for the whole job, and for silence on the link (30s).

*--on-lost-link* keep|discard
	Whether the board keeps undelivered data for *recover*. It does by default.

## LTTng

*--snapshot*
	Keep only the newest events, and write them at the end.

*--syscalls* _GLOBS_; *--user-events* _LIST_; *--allow-pending-events*
	System calls by name; user-space events, also of a program that has not
	started yet.

*--subbuffer-size* _SIZE_; *--subbuffers* _N_
	The shape of each CPU's buffer.

## Perfetto

*--config* _FILE_; *--drop-unavailable*
	A TraceConfig, as text or binary; leave out what the board lacks.

## perf

*--frequency* _HZ_; *--off-cpu*; *--sysroot* _DIR_
	Sample call stacks at a rate, or wherever a thread leaves its CPU; take
	symbols from a copy of the board's files. With another recorder's options, such
	as *--events*, both record, on one clock. So does *--user-events*.

# EXAMPLES

```
tracerec record -b qemu-arm64 -r sched-irq -- cyclictest -q -l 1000
tracerec record -b qemu-armhf --graph-roots vfs_read --graph-depth 3 -d 1s
tracerec record -b qemu-arm64 --probe 'vfs_read(_, _, count:u32) -> long' -d 1s
tracerec record -b qemu-rt --tracer timerlat --until 'latency > 5ms'
```

# SEE ALSO

*tracerec*(1), *tracerec-stop*(1), *tracerec-report*(1), *tracerec-why*(1)
