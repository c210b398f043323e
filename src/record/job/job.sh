# shellcheck shell=sh
# shellcheck disable=SC2034,SC2153,SC2154 # the host and the recorders set and use variables too
#
# The board's half of a recording. The job is a background shell that needs no host to finish: it
# never writes much to the link, so a stalled link cannot block it. The session's own shell passes
# it messages and sends its files. The host defines tr_stage_setup and the other stages, and:
#
#   TR_ID        this job                     TR_OWNER     who started it, for others to see
#   TR_DIR       its folder on the board      TR_OUT       the files to deliver, in TR_DIR
#   TR_INSTANCE  a free path for an instance  TR_PID       the process to follow, or empty
#   TR_PATIENCE  seconds to do without the host
#   TR_KEEP      empty: keep nothing when the host is gone
#   TR_HALTS     not empty if the stage "halt" stops the tracing
#   TR_HAS_PROCESSES  not empty if the recorder runs as processes of its own
#   TR_COMPANIONS     the recorders that run beside the leading one
#   TR_LATE_GUARD     not empty if the start need not wait for the guard and the watchdog
#   TR_HOLD, TR_RELEASE  with a program, the functions that start and end it
#   TR_FOLDER_HOOK    empty, or a function that sets tr_also to a folder to make with TR_DIR, which
#                     saves a process. Its failure is left for the setup to find.
#
# Descriptors: 3 messages to the job, 4 lines to the host, 5 notes for a host that comes back, 8
# tracefs where we mounted it.

tr_say() { tr_print "$*" >&4; } 2>/dev/null
tr_note() { tr_print "$*" >&5; tr_say "$@"; } 2>/dev/null

# tr_is_held FILE: whether the job that made this lock still runs. Sets tr_holder.
tr_is_held() {
	read -r tr_pid tr_boot tr_holder <"$1"
	[ "$tr_boot" = "$TR_BOOT" ] && [ -d "/proc/$tr_pid" ]
}

# tr_lock NAME: takes something that only one recording can use. tr_unlocked only looks.
tr_unlocked() {
	tr_lock_file=$TR_SHARED/tracerec-$1.lock
	[ -e "$tr_lock_file" ] || return 0
	if tr_is_held "$tr_lock_file"; then
		tr_busy "$1 is in use by the recording of $tr_holder" 'remedy: wait for it to end'
	else
		tr_busy "$1 is held by a killed recording of $tr_holder" \
			"remedy: 'tracerec board clean' restores the board"
	fi
}

#> # create the file tracerec-{1}.lock, so that other recordings of this kind are refused
#< # remove tracerec-{1}.lock
tr_lock() {
	tr_unlocked "$1" || return
	if ! (set -C && umask 022 && tr_print "$tr_self $TR_BOOT $TR_OWNER" >"$tr_lock_file"); then
		[ -s "$tr_lock_file" ] || rm -f "$tr_lock_file"
		tr_unlocked "$1" || return
		return 1
	fi
	tr_undo rm -f "$tr_lock_file" || { rm -f "$tr_lock_file"; return 1; }
}

tr_has_room() { printf '%65536s' '' >"$TR_DIR/room" && true >"$TR_DIR/room"; } 2>/dev/null

# tr_copy_if_possible FROM TO: for what a trace is still good without.
tr_copy_if_possible() { cat "$1" >"$2" || rm -f "$2"; }

tr_end() { TR_END=${TR_END:-$1}; }

# tr_failed STATUS WHAT LOG
tr_failed() {
	tr_end failed
	[ -z "$tr_failure" ] && [ "$TR_END" != cancel ] || return 0
	tr_failure=1
	tail -n 12 "$3" 2>/dev/null | while IFS= read -r tr_line || [ -n "$tr_line" ]; do
		tr_note "said $tr_line"
	done
	tr_has_room || tr_note no_room
	tr_note "failed $1 $2"
}

tr_is_among() { case " $2 " in *" $1 "*) ;; *) false ;; esac }

# tr_drop_companion NAME WHY LOG: the others go on without it. Fails if they cannot.
tr_drop_companion() {
	! tr_is_among "$1" "${tr_dropped-}" || return 0
	tr_is_among "$1" "$TR_COMPANIONS" && tr_has_room || return
	tr_dropped="${tr_dropped-} $1"
	tr_print "$2" "$(tail -n 4 "$3")" >"$TR_OUT/work/dropped-$1"
}

# tr_stage NAME: each of its commands sets tr_step and sends its output to the file "said".
tr_stage() {
	"tr_stage_$1" && return
	tr_result=$?
	[ "$tr_result" = 75 ] && [ "$1" = collect ] && return 75
	# A stop while a stage waits for its recorder is no failure of the stage.
	[ "$tr_phase" = setup ] && [ -n "$TR_END" ] && return 1
	tr_failed "$tr_result" "step $tr_step" "$TR_DIR/said"
	return 1
}

tr_exited() {
	tr_get "$1_pid"
	[ "$tr_value" = "$3" ] || return 0
	eval "tr_$1_status=\$2"
	case $1 in
	patience) ;;
	program) tr_end program ;;
	*)
		# One that follows a process rightly ends with it.
		if [ "$tr_phase" = record ] && { [ "$2" != 0 ] || [ -z "$TR_PID" ]; } &&
			tr_drop_companion "$1" "it ended by itself with status $2" "$TR_DIR/$1.log"; then
			return 0
		elif [ "$2" = 0 ] && [ "$tr_phase" = record ]; then
			tr_end recorder
		elif [ "$tr_phase" = setup ] || [ "$tr_phase" = record ]; then
			tr_failed 1 "process $1 $2" "$TR_DIR/$1.log"
		fi
		;;
	esac
}

tr_watchdog() {
	tr_become_helper watchdog
	while tr_pause $((TR_PATIENCE * 100)) && tr_job_lives; do echo tick >&3; done
}

tr_watch() {
	[ -z "$tr_watch_pid" ] || return 0
	tr_fork tr_watchdog
	tr_watch_pid=$!
}

tr_end_watchdog() {
	[ -z "$tr_watch_pid" ] || { kill -KILL "$tr_watch_pid" && wait "$tr_watch_pid"; }
	tr_watch_pid=
}

# Waits for one message and acts on it. The watchdog sees to it that one comes.
tr_listen() {
	tr_watch
	read -r tr_word tr_rest <&3 || return 0
	case $tr_word in
	set) eval "tr_${tr_rest%% *}=\${tr_rest#* }" ;;
	exited) eval "tr_exited $tr_rest" ;;
	alive) tr_credit=${tr_rest:-1} ;;
	tick) [ $((tr_credit -= 1)) -ge 0 ] || echo evicted >&3 ;;
	drain) TR_DRAIN=$tr_rest ;;
	offer) tr_asked=1 tr_serial=$tr_rest ;;
	next) tr_next=1 ;;
	stop) tr_end "$tr_rest" ;;
	cancel) TR_END=cancel tr_closing=1 ;;
	lost | evicted)
		tr_end lost
		tr_alone=$tr_word
		;;
	esac
}

tr_begin() {
	exec 3<>/proc/self/fd/0 </dev/null >/dev/null 2>&1
	tr_find_self
	tr_self=$tr_own_pid tr_guard_pid='' tr_watch_pid=''
	TR_UNDO='' TR_END='' TR_DRAIN='' tr_phase=setup tr_credit=1 tr_serial=0 tr_rounds=0
	tr_alone='' tr_asked='' tr_closing='' tr_failure='' tr_recorded='' tr_spawned='' tr_stuck=''
	tr_owes_kills='' tr_vmstat='' tr_told=''
	tr_say ready
}

# A redirection of exec that fails would end the shell.
tr_open_notes() { true >>"$TR_DIR/notes" && exec 5>>"$TR_DIR/notes"; }

# tr_begin_check SECONDS: tr_restore ends the check, or else so long a silence of the host.
tr_begin_check() {
	TR_CHECK_PATIENCE=$1
	[ -z "$TR_MOUNTS" ] || { tr_undo tr_release_tracefs && tr_hold_tracefs; }
}

# For a check that starts daemons. It is laid out as a job's, so that 'board clean' can rescue it.
tr_make_check_folder() {
	tr_undo tr_remove_check_folder
	if mkdir -m 700 "$TR_DIR" && tr_open_notes &&
		tr_print "job $$" "boot $TR_BOOT" >&5; then
		TR_UNDO_FILE=$TR_DIR/undo
		return
	fi
	tr_refuse_scratch
}

tr_refuse_scratch() {
	tr_refuse "the board's scratch folder $TR_SCRATCH is full or read-only" \
		'remedy: make room there, or choose another with --scratch'
}

# After a failed check. A daemon with no room fails in many ways, and names none.
tr_blame_scratch() { [ ! -d "$TR_DIR" ] || tr_has_room || tr_refuse_scratch; }

tr_remove_check_folder() {
	exec 5>&-
	TR_UNDO_FILE=
	# What could not be undone stays written down.
	[ -n "$tr_dirty" ] || rm -rf "$TR_DIR" 2>/dev/null ||
		{ echo "cannot remove $TR_DIR: the scratch folder is read-only" && return 1; }
}

# What has been noted so far. From here on, tr_undo adds to the file.
tr_write_undo() {
	tr_quote "$TR_UNDO"
	[ -z "$TR_UNDO" ] || tr_print "TR_UNDO=${tr_quoted# }" >"$TR_DIR/undo" || return
	TR_UNDO_FILE=$TR_DIR/undo
}

tr_make_folder() {
	tr_also=
	${TR_FOLDER_HOOK:-:}
	tr_line=$(mkdir -m 700 "$TR_DIR" "$TR_OUT" "$TR_OUT/work" ${tr_also:+"$tr_also"} 2>&1)
	if tr_is_ours "$TR_DIR" && [ -d "$TR_OUT/work" ] && tr_open_notes &&
		tr_print "job $tr_self" "boot $TR_BOOT" "owner $TR_OWNER" >&5 && tr_write_undo; then
		echo "own $tr_self " >"$TR_DIR/remarks"
		tr_remark_link
		[ -n "$TR_LATE_GUARD" ] || tr_watch
		return
	fi
	tr_say "said ${tr_line%%"$TR_NEWLINE"*}"
	tr_say no_room
	tr_failed 2 folder /dev/null
	return 1
}

tr_stop() {
	tr_phase=stop
	tr_tell_guard
	tr_stage halt
	[ -z "$TR_HALTS" ] || tr_remark_halt
	# A recorder may take long to finish its file, and the host should know what it waits for.
	tr_told=$TR_END
	tr_say "ended $TR_END"
	[ "$TR_END" = cancel ] || tr_list_own_threads
	tr_stage stop
	[ -n "$TR_HALTS" ] || tr_remark_halt
}

tr_remark_halt() { [ -z "$tr_recorded" ] || { tr_read_clock && tr_remark "halted $tr_elapsed"; }; }

tr_record() {
	tr_hold_tracefs >"$TR_DIR/said" || { tr_failed 2 tracefs "$TR_DIR/said"; return; }
	if [ $# -gt 0 ]; then
		"$TR_HOLD" "$@" || { tr_failed 1 program "$TR_DIR/program.log"; return; }
		[ -z "$TR_PROGRAM_ONLY" ] || TR_PID=$tr_program_pid
	fi
	tr_stage setup && [ -z "$TR_END" ] || return
	if tr_may_starve; then
		tr_start_guard raised || { tr_failed 1 guard /dev/null; return; }
	elif [ -z "$TR_LATE_GUARD" ]; then
		tr_start_guard || { tr_failed 1 guard /dev/null; return; }
	fi
	[ -z "$TR_END" ] || return
	if tr_stage start && [ -z "$TR_END" ]; then
		tr_recorded=1 tr_phase=record
		tr_start_clock
		[ -n "$tr_guard_pid" ] || tr_start_guard || tr_failed 1 guard /dev/null
		tr_tell_guard "$tr_zero"
		tr_note recording
		[ $# = 0 ] || tr_signal program CONT
		tr_stage begun
	fi
	while [ -z "$TR_END" ]; do
		tr_listen
		tr_guard_lives || tr_end stopped
		[ -z "$TR_DRAIN" ] || { tr_stage drain; tr_limit_own; tr_asked=1 TR_DRAIN=; }
		[ -z "$tr_asked" ] || tr_offer
	done
	tr_stop
}

# Sets tr_next if the host has taken the files.
tr_offer_and_wait() {
	tr_offer
	tr_next=
	until [ -n "$tr_next$tr_alone$tr_closing" ]; do
		tr_listen
		[ -z "$tr_asked" ] || tr_offer
	done
}

tr_collect() {
	tr_phase=collect
	while [ "$TR_END" != cancel ]; do
		tr_stage collect
		set -- $?
		tr_deliver_oom_kills
		[ "$1" != 0 ] || tr_note collected
		[ "$1" = 75 ] || return
		tr_offer_and_wait
	done
}

# Sets tr_line to what failed. A file spares a subshell, but the folder may be read-only, and a
# recorder's program may fail if it cannot print.
tr_restore_board() {
	[ -n "$TR_UNDO" ] || return 0
	if [ -z "$TR_HAS_PROCESSES" ]; then
		{ tr_restore; } >"$TR_DIR/said" 2>&1 && return
		if [ -z "$TR_UNDO" ]; then
			read -r tr_line <"$TR_DIR/said" || tr_line='a setting could not be put back'
			return 1
		fi
	fi
	tr_line=$(tr_restore 2>&1)
}

tr_clean_up() {
	[ -z "$tr_spawned" ] || tr_sweep
	if tr_restore_board; then
		echo restored >&5
	else
		tr_note "dirty ${tr_line%%"$TR_NEWLINE"*}"
		tr_stuck=1
	fi
	TR_UNDO=
	# Not in a subshell, since this shell keeps it open.
	tr_release_tracefs >/dev/null || tr_note "dirty cannot unmount $TR_TRACEFS"
}

# Waits until the host has what it wants, or is gone.
tr_serve() {
	until [ -n "$tr_closing$tr_alone" ]; do
		tr_listen
		[ -z "$tr_asked" ] || tr_offer
	done
	tr_end_watchdog
	tr_end_pauses
	tr_remove_pushed || tr_say "dirty cannot remove $TR_DIR/pushed"
	if [ -n "$tr_closing" ] || [ -z "$TR_KEEP" ] || [ -z "$tr_recorded" ]; then
		# What could not be undone stays written down, for 'board clean'.
		[ -z "$tr_stuck" ] || TR_DIR=$TR_OUT
		rm -rf "$TR_DIR" || tr_say "dirty cannot remove $TR_DIR"
	fi
	# Behind a stalled link, the session's shell would wait for ever.
	# shellcheck disable=SC3013
	if [ "$tr_alone" = evicted ] && [ "/proc/$$/fd/4" -ef /proc/self/fd/4 ]; then
		kill -KILL $$
		TR_ID=link-$TR_ID
		tr_sweep
	fi
	tr_say closed
}

# tr_job [PROGRAM...]
tr_job() {
	tr_begin
	if tr_make_folder; then
		tr_record "$@"
		tr_phase=stop
		tr_print "ended $TR_END" >&5
		[ "$tr_told" = "$TR_END" ] || tr_say "ended $TR_END"
		tr_dismiss_guard
		[ $# = 0 ] || "$TR_RELEASE"
		[ -z "$tr_recorded" ] || [ "$TR_END" = cancel ] || tr_deliver_remarks
		[ -z "$tr_recorded" ] || [ -n "$tr_failure" ] || tr_collect
		tr_deliver_oom_kills
	fi
	# The host copies while the board is restored.
	tr_phase=finished
	[ -n "$tr_closing" ] || tr_offer
	tr_clean_up
	tr_serve
}

# In a subshell, since a full disk may have cut the file's last line short.
# shellcheck disable=SC1091
tr_replay_undo() { [ ! -s "$TR_DIR/undo" ] || (trap 'tr_restore; exit $?' EXIT && . "$TR_DIR/undo"); }

# One that was made with the folder, by a job that was killed before it could write that down.
tr_remove_unnoted_instance() {
	[ ! -s "$TR_DIR/undo" ] || return 0
	for tr_path in "$TR_TRACEFS/instances/tracerec-$TR_ID".*; do
		[ ! -d "$tr_path" ] || rmdir "$tr_path" 2>/dev/null
	done
}

# tr_rescue: does for a killed job what it would have done. After a reboot there is nothing to do.
tr_rescue() {
	tr_remove_unnoted_instance
	tr_is_ours "$TR_DIR" || return 0
	tr_remove_pushed
	grep -qx "boot $TR_BOOT" "$TR_DIR/notes" || return 0
	for tr_name in guard watchdog; do ! tr_find_helper $tr_name || kill -KILL "$tr_helper"; done
	tr_end_pauses
	grep -qx restored "$TR_DIR/notes" && return
	# The program's children may have cleared their environment.
	if tr_signal_all program STOP; then
		for tr_marked in $tr_found; do
			tr_marked=${tr_marked%/environ}
			# shellcheck disable=SC2086
			tr_family "${tr_marked#/proc/}" >/dev/null && kill -KILL $tr_threads 2>/dev/null
			kill -KILL "-${tr_marked#/proc/}" 2>/dev/null
		done
	fi
	tr_sweep
	TR_UNDO=
	tr_with_tracefs tr_replay_undo || return
	echo restored >>"$TR_DIR/notes" || :
}

# Takes over the folder of a job whose link was lost, and offers what is in it. TR_SALVAGE is
# empty, or a command that adds what a recorder keeps elsewhere.
tr_resume() {
	tr_begin
	tr_phase=finished tr_recorded=1
	if tr_is_ours "$TR_DIR" && [ -f "$TR_DIR/notes" ]; then
		tr_is_job "$TR_DIR" && kill -CONT "$tr_job_pid" && echo evicted >"/proc/$tr_job_pid/fd/3"
		tr_tries=0
		while tr_is_job "$TR_DIR"; do
			tr_nap
			[ $((tr_tries += 1)) -lt 1800 ] || kill -KILL "$tr_job_pid"
		done
		tr_open_notes && echo "job $tr_self" >"$TR_DIR/heir"
		[ -z "$TR_SALVAGE" ] || eval "tr_with_tracefs $TR_SALVAGE"
		tr_line=$(tr_rescue 2>&1) || { tr_stuck=1 && tr_say "dirty ${tr_line%%"$TR_NEWLINE"*}"; }
		cat "$TR_DIR/notes" >&4
	else
		[ -z "$TR_SALVAGE" ] || eval "tr_with_tracefs $TR_SALVAGE"
		tr_remove_unnoted_instance
		tr_say gone
	fi
	tr_offer
	tr_say settled
	tr_serve
}

# The rest runs in the session's shell.

# tr_launch FUNCTION ARGS...: the pipe that the job reopens is its message queue; a FIFO would do
# as well, but Android forbids them.
tr_launch() {
	tr_fork "$@"
	TR_JOB=$! TR_ON_EXIT=tr_leave_job
}

# tr_record_for SECONDS|ever [pid PID] [run|only PROGRAM...]: runs the stages as a job.
tr_record_for() {
	TR_HUNDREDTHS='' TR_PID='' TR_PROGRAM_ONLY=''
	case $1 in
	*.*) tr_line=${1#*.}00 && TR_HUNDREDTHS=$((${1%.*} * 100 + 1${tr_line%"${tr_line#??}"} - 100)) ;;
	[0-9]*) TR_HUNDREDTHS=$(($1 * 100)) ;;
	esac
	shift
	[ "${1-}" != pid ] || { TR_PID=$2 && shift 2; }
	[ "${1-}" != only ] || TR_PROGRAM_ONLY=1
	[ $# = 0 ] || shift
	tr_launch tr_job "$@"
}

# tr_tell MESSAGE: fails if the job is dead.
tr_tell() {
	[ -p "/proc/$TR_JOB/fd/3" ] && kill -CONT "$TR_JOB" && echo "$*" >"/proc/$TR_JOB/fd/3"
} 2>/dev/null

# tr_tell_to_stop MESSAGE: the job may be busy with a batch, so its guard is told too.
tr_tell_to_stop() {
	tr_tell "$@" || return
	! tr_find_helper guard || { tr_guard_pid=$tr_helper && tr_tell_guard; } || :
} 2>/dev/null

# tr_mark FILE TEXT MASK: where only some CPUs are recorded, it must be written on one of them.
tr_mark() {
	tr_find_helper guard && if [ -n "$3" ] && tr_has taskset; then
		(tr_own && tr_find_self && (tr_exec mark taskset -p "$3" "$tr_own_pid") && tr_put "$1" "$2")
	else
		tr_put "$1" "$2"
	fi >/dev/null && return
	echo "the board did not take the marker: its tracing has stopped, or its buffer is full"
	[ -z "$3" ] || tr_has taskset || echo 'remedy: with --cpus, the board needs taskset'
	return 1
} 2>/dev/null

# tr_kill_job: for a job that does not answer. tr_abandon also cleans up after it.
tr_kill_job() {
	[ -n "${TR_JOB-}" ] || return 0
	[ ! -p "/proc/$TR_JOB/fd/3" ] || kill -KILL "$TR_JOB"
	wait "$TR_JOB"
	TR_JOB=
} 2>/dev/null

tr_abandon() { tr_kill_job && tr_rescue && rm -rf "$TR_DIR"; }

tr_leave_job() {
	[ -n "${TR_JOB-}" ] || return 0
	# A job that has only just been launched has no queue yet.
	tr_tell_to_stop lost || { tr_nap && tr_tell lost; } || { tr_kill_job && tr_rescue; }
}
