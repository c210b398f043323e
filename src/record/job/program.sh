# shellcheck shell=sh
# shellcheck disable=SC2034,SC2154 # variables shared with job.sh, whose tr_listen sets many
#
# The user's processes: the one that is followed, and the program that the job runs.

# tr_family PID: sets tr_processes to a process and its descendants, and tr_threads to their threads.
tr_family() {
	tr_threads='' tr_processes=''
	# A thread's id stands for its process.
	while read -r tr_key tr_pid; do [ "$tr_key" != Tgid: ] || { set -- "$tr_pid"; break; }; done \
		2>/dev/null <"/proc/$1/status"
	while [ $# -gt 0 ]; do
		tr_parents=
		for tr_pid; do
			tr_parents="$tr_parents${tr_parents:+|}$tr_pid"
			[ ! -d "/proc/$tr_pid" ] || tr_processes="$tr_processes${tr_processes:+ }$tr_pid"
			for tr_file in "/proc/$tr_pid/task"/[0-9]*; do
				[ -e "$tr_file" ] && tr_threads="$tr_threads${tr_threads:+ }${tr_file##*/}"
			done
		done
		tr_found=$(grep -lE "^PPid:.($tr_parents)\$" /proc/[0-9]*/status 2>/dev/null)
		set --
		for tr_file in $tr_found; do
			tr_file=${tr_file%/status}
			set -- "$@" "${tr_file#/proc/}"
		done
	done
	[ -n "$tr_threads" ] || tr_refuse 'the process to trace has ended'
}

# tr_check_subject PID PROGRAM: for the check; a PID of 0 is none.
tr_check_subject() {
	if [ "$1" != 0 ] && ! grep -qs '^State:.[^ZX]' "/proc/$1/status"; then
		tr_refuse "there is no process $1 on the board" \
			"remedy: find it with 'tracerec board shell BOARD -- ps'"
		return
	fi
	case $2 in
	-*) ;;
	*/*) [ -f "$2" ] && [ -x "$2" ] && return ;;
	*) tr_has "$2" && return ;;
	esac
	tr_refuse "the board has no program '$2', or it is not executable" \
		"remedy: give each argument as a word of its own, or use: -- sh -c 'COMMAND'"
}

tr_check_exec() {
	tr_find_mount "$TR_SCRATCH"
	case ,$tr_options, in
	*,noexec,*)
		tr_refuse "the board's scratch folder $TR_SCRATCH is mounted noexec, so a pushed program cannot run" \
			'remedy: choose another with --scratch'
		;;
	esac
}

# The host sends the files of --push meanwhile. They stay until it has what it needs of the board,
# which may be their symbols.
#> mkdir "$DIR/pushed" && cd "$DIR/pushed" && PATH=$PWD:$PATH
tr_await_pushed() {
	mkdir "$TR_DIR/pushed" && tr_export PATH "$TR_DIR/pushed:$PATH" || return
	tr_quote "$TR_DIR/pushed"
	tr_print "cd$tr_quoted" >>"$TR_DIR/environment" || return
	tr_pushed=
	tr_say push
	until [ -n "$tr_pushed$TR_END" ]; do tr_listen; done
	[ -z "$TR_END" ]
}

# tr_accept_pushed NAME SHA256
#> # the host copies {1} there, with the SHA-256 {2}
#> chmod 755 ./{1}
tr_accept_pushed() {
	case $($TR_SHA256 <"$TR_DIR/pushed/$1") in
	"$2"*) chmod 755 "$TR_DIR/pushed/$1" ;;
	*) tr_print "$1 arrived damaged, or has changed on the host since the check" && return 1 ;;
	esac
}

tr_remove_pushed() { [ ! -d "$TR_DIR/pushed" ] || rm -rf "$TR_DIR/pushed"; }

# tr_hold_program PROGRAM...: starts it, stopped just before its exec, so that the recorder can be
# told its pid. It gets a process group of its own. Only the last MiB of its output is kept.
tr_hold_program() {
	tr_program_pid='' tr_program_status='' tr_spawned=1
	# shellcheck disable=SC2016
	set -- sh -c 'kill -STOP $$
		[ ! -s "$0/environment" ] || . "$0/environment"
		exec "$@" 3>&-' "$TR_DIR" "$@"
	! tr_has setsid || set -- setsid "$@"
	tr_supervise program "$@" 2>&1 | {
		exec 8<&-
		tr_own
		(tr_exec tail tail -c 1048576) >"$TR_DIR/program.log"
		echo 'set logged 1' >&3
	} &
	until [ -n "$tr_program_pid" ]; do tr_listen; done
	tr_remark "program $tr_program_pid"
	tr_state=
	while [ "$tr_state" != T ]; do
		read -r _ _ tr_state _ <"/proc/$tr_program_pid/stat" || return
	done
}

# tr_export NAME VALUE: for the program's environment.
#> export {1}={2}
tr_export() {
	tr_quote "$1=$2"
	tr_print "export$tr_quoted" >>"$TR_DIR/environment"
}

tr_end_program() {
	[ -n "${tr_program_pid-}" ] || return 0
	if [ -z "$tr_program_status" ]; then
		tr_note program_ended_by_us
		[ -n "$tr_recorded" ] || tr_signal program KILL
		# Children with a cleared environment can be found only while their parent lives; it is
		# held still, so that it starts no more.
		kill -STOP "-$tr_program_pid" || tr_signal program STOP
		tr_family "$tr_program_pid"
		tr_children=$tr_processes
		kill -TERM "-$tr_program_pid" || tr_signal program TERM
		kill -CONT "-$tr_program_pid"
		tr_reap program 0 2
	fi
	# The group goes first and at once, since a busy one leaves little time for the others.
	kill -KILL "-$tr_program_pid"
	# shellcheck disable=SC2086
	[ "${tr_children:-$tr_program_pid}" = "$tr_program_pid" ] || kill -KILL $tr_children
	tr_note "program $tr_program_status"
	tr_sweep program
	tr_await logged 10 || tr_note program_lingers
	[ ! -s "$TR_DIR/program.log" ] || mv "$TR_DIR/program.log" "$TR_OUT"
}
