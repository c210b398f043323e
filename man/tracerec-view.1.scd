tracerec-view(1)

# NAME

tracerec-view - explore a trace of any size in a browser

# SYNOPSIS

*tracerec view* _TRACE_ [_OPTIONS_]

# DESCRIPTION

Serves the page of the HTML report on 127.0.0.1, and opens it with
*xdg-open*(1) if there is a display. The page asks for what is in sight, so it
is exact at any zoom. It also has SQL, the findings of *tracerec-diagnose*(1),
and the flame graph of a dragged range.

The first line of standard output is the address. It holds a secret token:
whoever has it and can reach the port can read the trace. A request without the
token, or with a foreign Host or Origin, gets nothing.

Ctrl-C or SIGTERM ends the server, with status 0.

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

# EXAMPLES

```
tracerec view rec
tracerec view after --baseline before
```

For a trace on a build host, forward the port, and open the address that is
printed. The local port may differ, if you change it in the address too.

```
ssh -t -L 8700:127.0.0.1:8700 buildhost tracerec view rec --port 8700
```

# SEE ALSO

*tracerec*(1), *tracerec-report*(1), and docs/html.md in the source for the page
