tracerec-recording(5)

# NAME

tracerec-recording - the folder that tracerec record makes

# DESCRIPTION

The folder appears under its name only when it is whole. It may be moved and
copied. It holds:

_trace.dat_, _ctf/_, _trace.pftrace_ or _perf.data_
	The tracer's native file, which that tracer's own tools open.

_parts.json_
	With several recorders: the list of their files, which are read as one trace.
	With several boards, or from *tracerec merge*, it lists a folder for each, with
	the conversion of its times. That of several boards is there while they record.

_kernel.log_
	With *--kernel-log*: the kernel's messages, as _/dev/kmsg_ gives them.

_SHA256SUMS_
	The hashes of the files, as *sha256sum -c* takes them.

_manifest.json_
	What was asked, what ran and what was lost; *record --json* prints it too.

_tgids_
	With _trace.dat_: lines of a thread's id and its process's.

_program.log_
	The last MiB that the program printed, if it printed anything.

_top-level-buffer.txt_
	Text that stood in the board's top-level buffer before a recording took that.

Every file that crossed the link was hashed on the board and on the host. The
tracefs recorder makes _trace.dat_ on the host, from such files.

# MANIFEST

_recording.schema.json_ has all keys. Later releases may add more.

*schema*
	"tracerec.recording/1".

*status*
	*complete*; *stopped* early, on request or for want of memory; or *recovered* after an interruption.

*ended_by*
	*duration*, *program*, *recorder*, *goal* (the spike of *--until*), *stopped*,
	*memory*, *timeout*, *lost*, *failed* or *reset* (of the board, with
	*--persistent*).

*tool*, *board*, *started*, *request*, *settings*, *commands*
	The recorder, the board's identity, the host's time in UTC, the recipe with
	the options over it, what the recorder chose, and what ran on the board.

*companions*, *clock*
	The recorders that ran beside *tool*, each with its *tool* and *settings*, and
	the clock that all shared.

*boot_id*, *clock_readings*
	The board's boot, and its trace's clock against the host's, for *tracerec merge*.

*traces*, *part_of*
	Of several boards, or from *tracerec merge*: each one's *machine* and *path*, or
	its *failure*; and *aligned_by*, *offset_ns*, *drift_ppb* and *error_ns*. Each
	board's own manifest names the whole in *part_of*.

*files*
	Each file's *path*, *bytes* and *sha256*.

*events*, *loss*, *warnings*
	*loss.status* is *none*, *lost* or *unknown*. *loss.events* is null when no
	count is known, and *loss.details* gives each cause with its CPU.

*program*, *program_pid*, *until*
	The program's *exit_status*, and its process; the flight recorder's outcome.

*probes*
	For each *--probe*: its *name* in reports, its *event*, a user function's
	*file*, *build_id* and *offsets*, and the counts *entries*, *returns* and
	*missed*.

*scratch*, *oom_kills*, *own_threads*
	The folder that held the data on the board; the processes that its kernel
	killed for want of memory meanwhile; the threads of tracerec and of the SSH
	server, each with its *id*, *name* and *owner*.

# SEE ALSO

*tracerec-verify*(1), *tracerec-list*(1), *trace-cmd.dat.v6*(5)
