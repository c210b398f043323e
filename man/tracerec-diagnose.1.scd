tracerec-diagnose(1)

# NAME

tracerec-diagnose - find what lagged, and every cause

# SYNOPSIS

*tracerec diagnose* _TRACE_ [*--section* _NAME_ | *--thread* _ID_|_NAME_] [*--over* _TIME_]

*tracerec diagnose* *--board* _BOARD_ [_OPTIONS_] [*--* _PROGRAM_ _ARGS_...]

# DESCRIPTION

Finds the sections that have outliers, the periodic threads that miss their
deadlines and the real-time threads that wait. Each slow case is put down to the
cause that took the most time beyond what it takes in the normal cases. The cases
are grouped by cause and culprit, and each group has its worst example and what
to try. A healthy trace gets "Nothing stands out", with what was checked.

# OPTIONS

*--section* _NAME_
	Explain the slow runs of this section; the name may hold \* and ?. Of a
	section that ran fewer than five times, all runs are explained.

*-t*, *--thread* _ID_|_NAME_
	Explain this thread's slow sections, cycles and waits for a CPU.

*--over* _TIME_
	What counts as slow. By default that is far above the median, or a missed
	deadline.

*--page* _FILE_, *--no-page*
	Where to write the web page, which opens on the findings, or to write none.
	Without *--json* the default is _NAME.diagnosis.html_ in the current folder.

*--board* _NAME_
	With a _TRACE_ of several boards, look for slow cases only on this one. Their
	waits are still followed to the others.

*--partial*
	Use what is intact of a damaged trace.

*--define-section* _DEFINITION_
	As in *tracerec-report*(1).

# ON A BOARD

*-b*, *--board* _BOARD_
	Record first: the recipe _diagnose_, with kernel stacks, a probe on page faults
	and samples, each where the board supports it. The answer ends with what was
	left out, and with what the recording cost the board. The first Ctrl-C stops
	the recording and diagnoses it; a second cancels. Repeat it for several boards, of
	which the first runs _PROGRAM_.

*--without* *stacks*|*faults*|*samples*
	Leave these out, to disturb the board less.

*-d*, *--duration* _TIME_, *-o*, *--output* _DIR_, *--push* _FILE_, *--timeout* _TIME_, *--buffer-size* _SIZE_, *--sysroot* _DIR_
	As in *tracerec-record*(1), and so are the options for reaching the board.

# SEE ALSO

*tracerec*(1), *tracerec-why*(1), *tracerec-report*(1)
