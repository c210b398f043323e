tracerec-fetch(1)

# NAME

tracerec-fetch - bring a trace that is already in a board's buffer

# SYNOPSIS

*tracerec fetch* *--board* _BOARD_ [*--instance* _NAME_] [*--output* _DIR_] [*--dry-run*]

# DESCRIPTION

Makes a verified recording of what the kernel's command line, *cyclictest -b* or
a script has traced. Reading takes the events out of the buffer. No setting is
changed: tracing that is on stays on, and the trace then ends where the reading
starts. After a lost link, *tracerec-recover*(1) finishes it.

To trace the boot, add *trace_event=initcall:\*,module:module_load* to the
kernel's command line. *tracerec-report*(1) then ranks the initcalls.

# OPTIONS

*-b*, *--board* _BOARD_
	As in *tracerec-board*(1), whose options for the connection apply.

*--instance* _NAME_
	Read that instance of tracefs, and not the top-level buffer.

*-o*, *--output* _DIR_
	The folder to create. The default is a new one under _./recordings_.

*-n*, *--dry-run*
	Say what the buffer holds and what the board would do, and read nothing.

*--fail-on-loss*
	Exit with 5 if the buffer had overwritten events, or if that is not known.

# SEE ALSO

*tracerec*(1), *tracerec-record*(1), *tracerec-recover*(1)
