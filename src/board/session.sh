# shellcheck shell=sh
# shellcheck disable=SC2034 # the TR_ variables are for the scripts that are loaded later
#
# Functions for every session. POSIX sh; builtins where possible, since starting a program costs
# tens of milliseconds on a slow board. A function that fails prints why, perhaps with a last line
# "remedy: ...", and returns 2 if the request is refused or 3 if the board is busy.
#
# A sleep in the background is started with exec. In BusyBox 1.36 it is otherwise a builtin, which
# keeps the descriptors that were sent elsewhere open, and has no environment in /proc.

PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
TR_NEWLINE='
'
TR_UNDO=
TR_UNDO_FILE=

# tr_print LINE...: each in one write, which tracefs requires. mksh has no printf of its own, and
# some versions of toybox's write the newline apart.
case ${KSH_VERSION-} in
*MIRBSD* | *LEGACY*) tr_print() { for tr_text; do print -r -- "$tr_text" || return; done; } ;;
*) tr_print() { printf '%s\n' "$@"; } ;;
esac

tr_refuse() { tr_print "$@"; return 2; }
tr_busy() { tr_print "$@"; return 3; }

# Some BusyBox shells are built without "command".
tr_has() { type "$1" >/dev/null 2>&1; }

# tr_put FILE VALUE
#> echo {2} >{1}
tr_put() {
	tr_print "$2" >"$1" || { tr_print "cannot write \"$2\" to $1"; return 1; }
}

# tr_quote WORD...: sets tr_quoted to text that the shell reads back as these words.
tr_quote() {
	tr_quoted=
	for tr_left; do
		tr_quoted="$tr_quoted '"
		# Cutting off a prefix that is not there takes time with the square of the length.
		while case $tr_left in *\'*) ;; *) false ;; esac do
			tr_quoted="$tr_quoted${tr_left%%\'*}'\\''"
			tr_left=${tr_left#*\'}
		done
		tr_quoted="$tr_quoted$tr_left'"
	done
}

# tr_undo COMMAND...: call it before a change. The commands run last first, on every way out. A job
# also writes them down, for whoever cleans up if it is killed; that may be a later session, with
# the scripts of all recorders but none of the job's variables.
tr_undo() {
	tr_quote "$@"
	tr_line="$tr_quoted || tr_dirty=1$TR_NEWLINE"
	if [ -n "$TR_UNDO_FILE" ]; then
		tr_quote "$tr_line"
		tr_print "TR_UNDO=${tr_quoted# }\$TR_UNDO" >>"$TR_UNDO_FILE" || return
	fi
	TR_UNDO=$tr_line$TR_UNDO
}

tr_restore() {
	tr_dirty='' tr_commands=$TR_UNDO TR_UNDO=
	eval "$tr_commands"
	[ -z "$tr_dirty" ]
}

# A check keeps its changes from one script to the next. Should the host fall silent in between,
# this undoes them. The session's shell is then blocked in a read that no trap interrupts.
tr_alarm() {
	trap 'kill -KILL $!; exit' USR1
	exec sleep "$TR_CHECK_PATIENCE" >/dev/null &
	exec >/dev/null
	wait $! && kill -KILL $$
	[ $? -gt 1 ] || tr_with_tracefs tr_restore
}

# tr_awake goes before each script, and "tr_answer TOKEN SERIAL STATUS" after it.
tr_awake() {
	[ -z "${tr_alarm_pid-}" ] || kill -USR1 "$tr_alarm_pid" 2>/dev/null
	tr_alarm_pid=
}

tr_answer() {
	if [ -n "$TR_UNDO" ] && [ -n "${TR_CHECK_PATIENCE-}" ]; then
		# This returns only once the alarm has set its trap.
		tr_alarm_pid=$(exec 2>/dev/null 4>&- 8<&-; tr_alarm & echo $!)
	fi
	tr_print "$TR_NEWLINE$1-$2 $3"
}

# tr_nap: a short pause. Not every sleep knows fractions.
tr_nap() { sleep 0.1 2>/dev/null || sleep 1; }

# tr_is_job FOLDER: whether the job that made it, or took it over, still runs. Sets tr_job_pid.
tr_is_job() {
	for tr_record in "$1/notes" "$1/heir"; do
		# shellcheck disable=SC3013 # ash, dash, bash and mksh all have -ef and -O
		[ -r "$tr_record" ] && read -r _ tr_job_pid <"$tr_record" &&
			[ "/proc/$tr_job_pid/fd/5" -ef "$1/notes" ] && return
	done
	return 1
}

# tr_is_ours FOLDER: anyone can make a folder of that name in /tmp, and its undo file is run.
# shellcheck disable=SC3067
tr_is_ours() { [ -d "$1" ] && [ ! -L "$1" ] && [ -O "$1" ]; }

# A job replaces this command, to be told that the host is gone.
TR_ON_EXIT=:

exec 4>&2
# In BusyBox 1.38, every read loops for ever once a trapped signal has come, so these are ignored.
# A closed connection shows as the end of the input. Programs that must heed them get them back.
trap '' HUP INT PIPE TERM
trap 'exec >/dev/null 2>&1; tr_awake; tr_restore; $TR_ON_EXIT' EXIT
