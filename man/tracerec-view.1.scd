tracerec-view(1)

# NAME

tracerec-view - explore a trace of any size, or watch a board, in a browser

# SYNOPSIS

*tracerec view* _TRACE_ [_OPTIONS_]

*tracerec view* *--board* _BOARD_ [_OPTIONS_] [*--* _PROGRAM_ _ARGS_...]

# DESCRIPTION

Serves the page of the HTML report on 127.0.0.1, and opens it with
*xdg-open*(1) if there is a display. The page asks for what is in sight, so it
is exact at any zoom. It also has SQL, the findings of *tracerec-diagnose*(1),
and the flame graph of a dragged range.

The first line of standard output is the address. It holds a secret token:
whoever has it and can reach the port can read the trace. A request without the
token, or with a foreign Host or Origin, gets nothing.

Ctrl-C or SIGTERM ends the server, with status 0.

With *--board* and no _TRACE_, it records as *record --live* does, and the page
grows with the events. Without *--recipe* or *--events* it uses the recipe
*diagnose*. The page's button or Ctrl-C
stops the recording and keeps it; a second Ctrl-C, or SIGTERM, discards one that
still runs. The last output and the exit status are those of *record*. Whoever
has the address can stop the recording.

# OPTIONS

*--baseline* _TRACE_
	Also show how the flame graph differs from that of this trace.

*--port* _N_
	Listen on this port. The default is any that is free.

*--no-open*
	Only print the address.

*--partial*
	Read what is intact of a damaged or truncated trace.

*--define-section* _SENTENCE_
	Measure a section between two events, as *tracerec-report*(1) does.

*-b*, *--board* _BOARD_
	Record on this board. With a _TRACE_, show only this one of its boards.

*--recipe*, *--events*, *--duration*, *--output*, *--markers*, *--probe*, *--until*, *--buffer-size*, *--push*
	As in *tracerec-record*(1). A recipe can hold its other options.

*--user*, *--key*, *--password-env*, *--jump*, *--ssh-config*, *--accept-host-key*, *--ignore-host-key*, *--allow-ssh-rsa*, *--connect-timeout*, *--reserve-timeout*, *--sudo*, *--scratch*
	How to reach the board; see *tracerec-board*(1).

# EXAMPLES

```
tracerec view rec
tracerec view after --baseline before
tracerec view --board qemu-arm64 -o lag
```

For a trace on a build host, forward the port, and open the address that is
printed. The local port may differ, if you change it in the address too.

```
ssh -t -L 8700:127.0.0.1:8700 buildhost tracerec view rec --port 8700
```

# SEE ALSO

*tracerec*(1), *tracerec-report*(1), and docs/html.md in the source for the page
