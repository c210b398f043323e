tracerec(1)

# NAME

tracerec - record kernel traces on remote Linux boards, and say what is in them

# SYNOPSIS

*tracerec* _COMMAND_ [_OPTIONS_]

# DESCRIPTION

*tracerec* connects to a board over SSH, checks a request there, records with
tracefs, trace-cmd, LTTng, Perfetto or perf, and copies the trace back under
SHA-256. It reports every loss, and leaves the board as it found it. It then
analyses the trace with no other tool installed.

A _TRACE_ may be compressed, or lie in a tar or zip archive. _ARCHIVE/NAME_ is one
of several traces in an archive, and *-* is standard input.

Results go to standard output, progress and messages to standard error. Every
command that prints a result takes *--json*; each document names its schema,
which is installed under _share/tracerec/schemas_. Nothing prompts without a
terminal. *--quiet* leaves out progress, and *--help* shows a command's options
with examples.

*--verbose*, before or after the command, logs each exchange with a board on
standard error, with its time. Passwords, passphrases and keys are left out.

When its terminal is closed (SIGHUP), a command that records stops and keeps its
recordings, and *lab run* goes on to its end. Any other command is cancelled;
*recover* can then be run again.

# COMMANDS

Each has a page, such as *tracerec-record*(1).

*record*, *fetch*, *recover*
	Record a trace; bring one that a board already holds; finish one that was cut off.

*mark*, *stop*
	Write a marker into a detached recording; end it. See *tracerec-stop*(1).

*board*
	Keep an inventory of boards, and probe, test, search, enter or clean one.

*list*, *verify*, *recipes*
	List recordings, check one against its hashes, list recipes.

*diagnose*, *report*, *why*, *events*, *sql*
	Find every cause of a lag, summarise a trace, explain one delay, list events,
	or query them.

*view*
	Explore a trace, or watch a board, in a browser.

*merge*
	Join traces that were recorded apart, of one machine or of several.

*export*
	Convert a trace for the Perfetto UI, chrome://tracing or SQLite, or cut one.

*compare*, *lab*
	Find regressions; run a plan over many boards.

*serve*, *mcp*
	Serve IDEs over JSON-RPC, and agents over the Model Context Protocol.

*completion*
	Print the completion script for a shell.

# EXIT STATUS

*0*
	Done. Loss is reported, and is no failure unless asked.

*1*
	Any other failure.

*2*
	Bad usage, or a request that was refused before anything was traced.

*3*
	The board is unreachable, untrusted or busy, or refuses the login.

*4*
	A recording or copy failed or timed out; a trace is damaged or unreadable.

*5*
	A gate failed: *--fail-on-loss*, a budget, a regression.

*6*
	*record --until* ended without its spike.

*130*
	Cancelled.

# ENVIRONMENT

*TRACEREC_PASSWORD*
	The password for a board.

*TRACEREC_UNPACK_SIZE*
	The most that a packed trace, or one from a pipe, may hold (default 16G).
	It is unpacked under *TMPDIR*, or else _/var/tmp_.

*TRACEREC_TRACEFS*
	In the board's environment: where tracefs is, if not at its usual place.

*NO_COLOR*
	Turns colour off.

# FILES

_$XDG_CONFIG_HOME/tracerec_
	The inventory of boards, and your recipes.

_$XDG_CACHE_HOME/tracerec_
	Images of the emulated boards, and in _index_ the indexes of traces, up
	to *TRACEREC_INDEX_CACHE_SIZE* (default 10G). It may be removed.

_$XDG_STATE_HOME/tracerec_
	Running emulated boards, the journals of unfinished recordings, and the
	results of detached ones.

# EXAMPLES

```
tracerec diagnose --board root@192.0.2.7 --duration 10s -o lag
tracerec record --board qemu-arm64 --recipe sched-irq -o first
tracerec report first
tracerec why first
```

# SEE ALSO

*tracerec-diagnose*(1), *tracerec-record*(1), *tracerec-board*(1), *tracerec-report*(1),
*tracerec-recording*(5), *tracerec-recipe*(5), *trace-cmd*(1), and
docs/limits.md in the source for the limits of size and nesting
