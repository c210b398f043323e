tracerec-export(1)

# NAME

tracerec-export - convert a trace for the Perfetto UI and other viewers

# SYNOPSIS

*tracerec export* _TRACE_ *-o* _FILE_ [*--format* _FORMAT_] [*--compress*] [*--partial*] [*--json*]++
	[_RANGE_] [*--margin* _TIME_]

# DESCRIPTION

_TRACE_ is a recording folder, a trace.dat, a CTF folder, a Perfetto trace, a perf.data
or a trace as text.
_FILE_ appears, or is replaced, only once it is whole. Memory grows with the number of threads,
not of events.

Perfetto knows no gaps. Where events were lost, the thread on that CPU is switched out and the
time is shown as idle, under a labelled slice in the group "Lost events". The states of threads
inside such a slice mean nothing. The result counts these switches as *added_switches*.

# OPTIONS

*-o*, *--output* _FILE_
	The file to write; *-* is standard output. The trace itself, and any file
	of its recording, is refused.

*--format* perfetto|systrace|sqlite
	*perfetto* is the protobuf that the Perfetto UI and its trace processor open. *systrace* is
	ftrace's text, for chrome://tracing. *sqlite* is a database with the tables of
	*tracerec-sql*(1). The default is *systrace* for a name that ends in .systrace or .txt,
	*sqlite* for .db or .sqlite, and otherwise *perfetto*.

*--compress*
	Deflate the packets of a Perfetto trace, which takes longer.

*--board* _NAME_
	Of several boards, export only this one.

*--define-section* _DEFINITION_
	Measure a section of your own; see *tracerec-report*(1).

*--partial*
	Export the intact part of a damaged or truncated trace, instead of failing.

*--json*
	Print the size, the number of events and the loss as JSON.

# CUTTING

A _RANGE_ is one of the first four below. The file then holds only that time, with the threads'
names, their states and their open slices at its start. Times stay as they were. A database
cannot be cut.

*--from* _TIME_, *--to* _TIME_
	Timestamps in seconds, on the trace's clock. Either may be left out.

*--marker* _TEXT_
	The first marker with this text.

*--from-marker* _TEXT_ [*--to-marker* _TEXT_]
	The longest such section, or stretch between markers, as in *tracerec-why*(1).

*--case* _N_ [*--section* _NAME_] [*-t*, *--thread* _ID_|_NAME_] [*--over* _TIME_]
	A slow case that *tracerec-diagnose*(1) finds with those options. Cases count from 1,
	finding by finding, and the longest of each comes first.

*--margin* _TIME_
	Keep this much more on each side. The default is 50ms, or none with *--from* and *--to*.

# EXIT STATUS

0 if the file was written, also with loss; 1 if it cannot be written; 2 for bad usage; 4 if the
trace is damaged, unreadable, or names more than 1024 CPUs.

# SEE ALSO

*tracerec*(1), *tracerec-report*(1), *tracerec-sql*(1)
