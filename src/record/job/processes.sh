# shellcheck shell=sh
# shellcheck disable=SC2034,SC2154 # variables shared with job.sh, whose tr_listen sets many
# shellcheck disable=SC2030,SC2031 # TR_ID is changed in subshells on purpose
#
# Background processes of a job. Each has a NAME of lower-case letters and underscores. Its pid is
# in $tr_NAME_pid and, once it has ended, its status in $tr_NAME_status. It and its descendants
# carry TRACEREC_PART in their environment, by which they are found even when orphaned.

# tr_within WHO SECONDS PROGRAM...: for a short command that may hang. Then it returns 124.
tr_within() (
	exec 3>&- 4>&- 5>&- 6>&- 8<&- 7<&0
	tr_own
	{ tr_own sleep && exec sleep "$2"; } >/dev/null 2>&1 &
	tr_clock=$! tr_complaint="$1 did not answer within $2 s"
	shift 2
	(
		tr_own
		{ tr_own "${1##*/}" && trap - HUP PIPE TERM && exec "$@"; } <&7 7<&- &
		trap 'kill -KILL $!' TERM
		wait $!
		tr_result=$?
		kill -KILL $tr_clock 2>/dev/null
		exit $tr_result
	) &
	if wait $tr_clock 2>/dev/null; then
		kill -TERM $!
		echo "$tr_complaint"
		exit 124
	fi
	# A program's own 2 or 3 does not mean that the request is refused or the board busy.
	wait $!
	set -- $?
	case $1 in 2 | 3) exit 1 ;; *) exit "$1" ;; esac
)

tr_tick() {
	trap 'kill -KILL $!; exit' USR1
	exec sleep 1 >/dev/null &
	exec >/dev/null
	tr_ticks=0
	while wait $! && [ -d /proc/$$ ] && [ $((tr_ticks += 1)) -lt 600 ]; do
		echo >&4
		exec sleep 1 &
	done
}

# tr_audibly COMMAND...: for a slow one in the session's shell. For ten minutes the host hears an
# empty line every second, so that it can still tell when the link falls silent.
tr_audibly() {
	tr_ticker=$(exec 2>/dev/null 8<&-; tr_tick & echo $!)
	"$@"
	set -- $?
	kill -USR1 "$tr_ticker" 2>/dev/null
	return "$1"
}

# tr_get NAME: sets tr_value to $tr_NAME.
tr_get() { eval "tr_value=\${tr_$1-}"; }

tr_supervise() {
	tr_name=$1
	shift
	exec 8<&-
	tr_own
	(exec 4>&- 5>&- && tr_exec "$tr_name" "$@") &
	echo "set ${tr_name}_pid $!" >&3
	wait $! 2>/dev/null
	echo "exited $tr_name $? $!" >&3
}

tr_start() {
	eval "tr_$1_pid= tr_$1_status="
	tr_supervise "$@" &
	until tr_get "$1_pid" && [ -n "$tr_value" ]; do tr_listen; done
}

# tr_spawn NAME PROGRAM...: its output goes to $TR_DIR/NAME.log. If it ends while recording, the
# job fails. It can set $tr_X for tr_await with: echo "set X VALUE" >&3
tr_spawn() {
	tr_spawned=1
	tr_start "$@" >>"$TR_DIR/$1.log" 2>&1
}

# tr_signal NAME SIGNAL: fails if the process has ended.
tr_signal() {
	tr_get "$1_status" && [ -z "$tr_value" ] && tr_get "$1_pid" && [ -n "$tr_value" ] &&
		kill "-$2" "$tr_value" 2>/dev/null
}

# tr_await X SECONDS: until $tr_X is set. Before recording, a cancel or a failure also ends it.
tr_await() {
	tr_get "$1" && [ -n "$tr_value" ] && return
	tr_start patience sleep "$2" >/dev/null 2>&1
	while tr_get "$1" && [ -z "$tr_value$tr_patience_status" ]; do
		[ "$tr_phase" = setup ] && [ -n "$TR_END" ] && break
		[ "$TR_END" != cancel ] || [ "$2" -le 3 ] || break
		tr_listen
	done
	tr_signal patience KILL
	tr_get "$1" && [ -n "$tr_value" ]
}

# tr_await_from NAME X SECONDS: the same, but wakes the process NAME if somebody stops it meanwhile.
tr_await_from() {
	while [ "$3" -gt 10 ]; do
		tr_await "$2" 10 && return
		[ -n "$tr_patience_status" ] || return 1
		tr_signal_all "$1" CONT
		set -- "$1" "$2" $(($3 - 10))
	done
	tr_await "$2" "$3"
}

# tr_reap NAME SIGNAL SECONDS: asks a process to end (signal 0 only waits), and kills it when the
# time is up. Returns its status. On cancel it does not wait.
tr_reap() {
	if tr_signal "$1" "$2"; then
		tr_signal "$1" CONT
		tr_await_from "$1" "$1_status" "$3" ||
			{ echo "$1 did not end within $3 s"; tr_signal "$1" KILL; }
	fi
	tr_get "$1_pid" && [ -n "$tr_value" ] || return 0
	tr_await "$1_status" 3
	return "${tr_value:-1}"
}

# tr_await_start NAME X: until the recorder NAME has set $tr_X, which says that it records.
tr_await_start() {
	tr_await_from "$1" "$2" 120 && return
	tail -n 8 "$TR_DIR/$1.log"
	echo "$1 did not start recording"
	return 1
}

# tr_finish NAME SIGNAL [STATUS]: lets the recorder NAME write its file. STATUS is as good as 0.
tr_finish() {
	tr_reap "$1" "$2" 300 && return
	set -- "$1" $? "${3-}"
	[ "$2" != "$3" ] || return 0
	tail -n 8 "$TR_DIR/$1.log"
	echo "$1 ended with status $2"
	return 1
}

# tr_signal_marked PATTERN SIGNAL: those with that in their environment. Fails if there are none.
tr_signal_marked() {
	# Not -F: busybox then stops at the first NUL.
	tr_found=$(LC_ALL=C grep -l "$1" /proc/[0-9]*/environ 2>/dev/null)
	tr_none=1
	for tr_file in $tr_found; do
		tr_file=${tr_file%/environ}
		tr_file=${tr_file#/proc/}
		kill "-$2" "$tr_file" 2>/dev/null && tr_none=0
	done
	return $tr_none
}

# tr_signal_all NAME SIGNAL: also its descendants; with an empty NAME, all.
tr_signal_all() { tr_signal_marked "TRACEREC_PART=$TR_ID\\.$1" "$2"; }

# tr_sweep [NAME]: kills what is left of one background process, or of all.
tr_sweep() {
	for _ in 1 2 3 4 5 6 7 8; do tr_signal_all "${1-}" KILL || break; done
}

# Where a here-document is a pipe, as in ash and dash, a pipe takes no process.
tr_has_free_pipes() {
	[ -z "${KSH_VERSION-}" ] && [ -p /proc/self/fd/0 ] <<-EOF
	EOF
}

# tr_fork FUNCTION ARGS...: runs it in the background, with an empty pipe as its input.
tr_fork() {
	if tr_has_free_pipes; then
		"$@" <<-EOF &
		EOF
	else
		tr_own | "$@" &
	fi
}

# Helpers are subshells of the job that mostly pause. Each is started by tr_fork, and keeps that
# pipe as descriptor 6.

# tr_become_helper [NAME]: one with a name keeps a file of that name open, for tr_find_helper.
tr_become_helper() {
	exec 6<>/proc/self/fd/0 </dev/null >/dev/null 2>&1 4>&- 5>&- 8<&-
	[ $# = 1 ] || return 0
	tr_find_self
	tr_remark "own $tr_own_pid "
	if echo "$tr_own_pid" >"$TR_DIR/$1"; then exec 7<"$TR_DIR/$1"; fi
}

# tr_find_helper NAME: sets tr_helper to its pid, in any shell that knows TR_DIR.
tr_find_helper() {
	# shellcheck disable=SC3013 # ash, dash, bash and mksh all have -ef
	read -r tr_helper <"$TR_DIR/$1" && [ "/proc/$tr_helper/fd/7" -ef "$TR_DIR/$1" ]
} 2>/dev/null

tr_job_lives() { [ -p "/proc/$tr_self/fd/3" ]; }

# tr_pause HUNDREDTHS: fails if an empty line on descriptor 6 cuts it short. It takes no process
# where the shell's read has such a timeout. Not every sleep knows fractions, so it may be off.
tr_pause() {
	tr_fraction=$(($1 % 100 + 100))
	set -- "$(($1 / 100)).${tr_fraction#1}"
	# shellcheck disable=SC3045
	read -r -t "${1%.00}" _ <&6 && return 1
	[ $? = 2 ] || return 0
	true >"$TR_DIR/sleeps"
	{
		tr_own
		TR_ID=pause-$TR_ID
		(tr_exec pause sleep "${1%.00}")
		[ $? != 1 ] || (tr_exec pause sleep 1)
		echo over >&6
	} 3>&- 7<&- &
	tr_limit_own
	read -r tr_line <&6
	[ -n "$tr_line" ] && wait $!
} 2>/dev/null

# Once the helpers have been killed.
tr_end_pauses() { [ ! -e "$TR_DIR/sleeps" ] || (TR_ID=pause-$TR_ID && tr_sweep pause); }
