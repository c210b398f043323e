tracerec-serve(1)

# NAME

tracerec-serve - serve JSON-RPC 2.0, for IDEs and scripts

# SYNOPSIS

*tracerec serve* *--stdio* [_OPTIONS_]++
*tracerec serve* *--socket* _PATH_ [_OPTIONS_]

# DESCRIPTION

Offers tracerec's operations as JSON-RPC methods. Messages come one a line, or
with Content-Length headers, and are answered in the same framing. The method
*rpc.discover* describes all others.

A recording takes two steps. *record.plan* checks a request on the board and
gives the exact commands and a plan id. *record.start* runs that plan, once, as
a job, which *record.status*, *record.wait*, *record.stop* and *record.cancel*
follow.

A client can do whatever you can do with tracerec. For an agent, use
*tracerec-mcp*(1), which has limits and asks first.

# OPTIONS

*--stdio*
	Serve one client on standard input and output. With
	_ssh buildhost tracerec serve --stdio_ another machine does the work.

*--socket* _PATH_
	Serve up to 128 clients on a Unix socket of mode 0600. Other users are
	turned away. A job goes on when its client leaves.

*--plan-lifetime* _TIME_
	How long a plan may wait to be started. The default is 5m.

*--client-timeout* _TIME_
	Drop a client that reads nothing of its replies for this long. The
	default is 30s.

# ENDING

The end of standard input, SIGINT or SIGHUP stops the running jobs and keeps
their traces. SIGTERM or a second SIGINT cancels them. Either way the boards
are cleaned before the service exits, with status 0.

# EXAMPLES

```
echo '{"jsonrpc":"2.0","id":1,"method":"board.list"}' | tracerec serve --stdio
```

# SEE ALSO

*tracerec*(1), *tracerec-mcp*(1), and docs/rpc.md in the source for the
protocol
