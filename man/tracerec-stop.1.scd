tracerec-stop(1)

# NAME

tracerec-stop - mark and end a detached recording

# SYNOPSIS

*tracerec mark* [_JOB_] _TEXT_++
*tracerec stop* [_JOB_] [*--wait*]

# DESCRIPTION

*tracerec record --detach* returns once tracing runs, and prints the id of its
_JOB_. Without an id, these commands take the account's newest detached
recording, and refuse if an older one still runs.

*mark* returns once the board has written _TEXT_ into the trace, as the event
*print*. _TEXT_ is one line of at most 900 bytes. LTTng keeps markers only
beside kernel events, Perfetto only with the event *print* or with atrace, and
perf keeps none; *mark* then exits with 2.

*stop* ends the recording as Ctrl-C would, and waits until the trace is in its
folder and the board is clean. Its output and exit status are those of
*record*, also if the recording has ended by itself meanwhile. A result is given
once, and is kept for seven days until then. Interrupting *stop* does no harm to
the recording.

# OPTIONS

*--wait*
	Do not end the recording: wait until its duration, its program or its
	spike does.

# EXAMPLES

```
tracerec record --board imx8 --recipe sched-irq --detach -o login
tracerec mark 'login starts'
tracerec stop
```

# SEE ALSO

*tracerec*(1), *tracerec-record*(1), *tracerec-recover*(1)
