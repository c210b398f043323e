tracerec-merge(1)

# NAME

tracerec-merge - join traces that were recorded apart

# SYNOPSIS

*tracerec merge* _TRACE_... *-o* _DIR_ [_OPTION_...]

# DESCRIPTION

Copies from 2 to 64 traces of any format into one recording, which every command
reads as one trace. Its times are those of the first trace. The result says how
each other one was aligned:

*clock*
	It is of the same boot and on the same clock.

*readings*
	Both are recordings that one host made, and have its readings of their
	clocks. Offset and drift are corrected, and the error has a stated bound.

*wall*
	Both tell the wall-clock time. The error is that of the wall clocks.

*offset*
	As *--offset* says.

Traces that cannot be aligned, or that do not overlap, are refused with the exit
status 2.

# OPTIONS

*-o*, *--output* _DIR_
	The folder to create.

*--name* _MACHINE_
	The machine of each trace: give it once for each, in their order. Traces
	with one name are of one boot. Without names, traces are of one boot unless
	something in them differs, or they have an *--offset*.

*--offset* _TRACE_=_TIME_
	Adds _TIME_, which may be negative, to the times of the trace with that path
	or name. That must give the times of its machine's first trace, or, if it is
	that one, of the first of all. With two traces, _TIME_ alone will do.

*--by* *auto*|*clock*|*readings*|*wall*
	How to align the traces that have no offset. *auto* takes the first of these
	that they allow.

# SEE ALSO

*tracerec-record*(1), *tracerec-recording*(5), *tracerec-compare*(1)
