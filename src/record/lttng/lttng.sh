# shellcheck shell=sh
# shellcheck disable=SC2153,SC2154 # tr_threads is set by tr_family
#
# LTTng on the board. The checks and the recording each have a session of their own, whose name is
# in $TR_LTTNG. Other sessions, and the account's idea of the current one, are never touched.

# tr_lttng_within SECONDS PROGRAM...: LTTng's client waits for ever on a daemon that hangs.
tr_lttng_within() { tr_within "LTTng's session daemon" "$@"; }

#> lttng {1...}
tr_lttng_client() { tr_lttng_within 25 lttng --no-sessiond "$@"; }

# tr_lttng_list ARGUMENT...: prints the list as XML. A client that fails writes XML too, which is
# of no use in an error, so then there is only the complaint, on stderr.
#> lttng --mi xml list {1...}
tr_lttng_list() {
	tr_xml=$(tr_lttng_client --mi xml list "$@")
	set -- $?
	case $1 in
	0) tr_print "$tr_xml" ;;
	124) echo "LTTng's session daemon did not answer in time" >&2 && return 124 ;;
	*) return "$1" ;;
	esac
}

# Daemons of ours, and their helpers, that somebody has stopped.
tr_lttng_wake() { tr_signal_marked TRACEREC_STARTED_THIS= CONT || :; }

# For the commands that wait until the buffers are written out.
#> lttng {1...}
tr_lttng_flush() {
	tr_lttng_wake
	tr_lttng_within 120 lttng --no-sessiond "$@"
}

# tr_lttng COMMAND ARGUMENT...: on our session.
#> lttng {1} --session="$LTTNG" {2...}
tr_lttng() {
	tr_command=$1
	shift
	tr_lttng_client "$tr_command" --session="$TR_LTTNG" "$@"
}

tr_lttng_is_root() { tr_is_ours /proc/sys; }

tr_lttng_find_rundir() {
	tr_rundir=${LTTNG_HOME:-$HOME}/.lttng
	! tr_lttng_is_root || tr_rundir=${LTTNG_RUNDIR:-/var/run/lttng}
}

# Sets tr_modules to LTTng's loaded modules, newest first.
tr_lttng_list_modules() {
	tr_modules=$(grep -so '^lttng_[^ ]*' /proc/modules) || :
}

tr_lttng_no_daemon_runs() { ! grep -qs '^[0-9]* (lttng-sessiond) [^Z]' /proc/[0-9]*/stat; }

# tr_lttng_bury MODULES: a daemon of ours that was killed leaves its sockets, and the modules that
# it loaded. MODULES were there before.
tr_lttng_bury() {
	tr_lttng_find_rundir
	[ -e "$tr_rundir/lttng-sessiond.lck" ] || return 0
	tr_lttng_no_daemon_runs || return 0
	rm -f "$tr_rundir"/*lttng-sessiond* "$tr_rundir"/sessiond-* "$tr_rundir"/lttng-ust-sock-* \
		"$tr_rundir/agent.port" "$tr_rundir"/*consumerd*/command "$tr_rundir"/*consumerd*/error \
		"$tr_rundir"/*consumerd*/health
	tr_lttng_is_root || return 0
	# Its consumer daemon holds them until it has noticed.
	tr_tries=0
	while tr_lttng_no_daemon_runs; do
		tr_lttng_list_modules
		tr_left=
		for tr_name in $tr_modules; do
			case "$TR_NEWLINE$1$TR_NEWLINE" in *"$TR_NEWLINE$tr_name$TR_NEWLINE"*) continue ;; esac
			rmmod "$tr_name" 2>/dev/null || tr_left=$tr_name
		done
		[ -n "$tr_left" ] || return 0
		[ $((tr_tries += 1)) -lt 20 ] || { echo "cannot unload $tr_left" && return 1; }
		tr_nap
	done
}

# Sets tr_daemon to the pid of the account's session daemon, and succeeds if tracerec started it.
# The mark is in the daemon's environment, so that whichever recording ends last can find it.
tr_lttng_daemon_is_ours() {
	tr_lttng_find_rundir
	read -r tr_daemon 2>/dev/null <"$tr_rundir/lttng-sessiond.pid" &&
		grep -q TRACEREC_STARTED_THIS "/proc/$tr_daemon/environ" 2>/dev/null
}

# A daemon in which somebody has a session by now is left to them.
tr_lttng_release_daemon() {
	tr_lttng_daemon_is_ours || return 0
	tr_lttng_wake
	case $(tr_lttng_list 2>&1) in *'<session>'*) return 0 ;; esac
	kill -TERM "$tr_daemon" || return 0
	tr_tries=0
	while grep -q . "/proc/$tr_daemon/environ" 2>/dev/null; do
		[ $((tr_tries += 1)) -lt 200 ] || { echo 'lttng-sessiond does not stop'; return 1; }
		[ $((tr_tries % 20)) != 0 ] || tr_lttng_wake
		tr_nap
	done
}

# tr_lttng_destroy NAME: a session that does not exist, or no daemon, is fine.
tr_lttng_destroy() {
	tr_lttng_flush destroy "$1" >/dev/null 2>&1 && return
	tr_line=$(tr_lttng_list 2>&1)
	case $?:$tr_line in
	124:* | *"<name>$1</name>"*) echo "cannot destroy the LTTng session $1" && return 1 ;;
	esac
}

# tr_lttng_create FOLDER OPTION...: 'create' notes the current session in LTTng's home, so it gets
# FOLDER as one, with a way to the account's own daemon.
tr_lttng_create() {
	tr_home=$1
	shift
	tr_lttng_is_root || [ -L "$tr_home/.lttng" ] ||
		ln -s "${LTTNG_HOME:-$HOME}/.lttng" "$tr_home/.lttng" || return
	tr_lttng_within 25 env LTTNG_HOME="$tr_home" lttng --no-sessiond create "$TR_LTTNG" "$@"
}

# One that hangs while it starts has no pid file yet, by which to find it later.
tr_lttng_start_daemon() {
	tr_lttng_within 25 env TRACEREC_STARTED_THIS="$TR_ID" lttng-sessiond --daemonize </dev/null && return
	tr_result=$?
	[ $tr_result != 124 ] || tr_signal_marked "TRACEREC_STARTED_THIS=$TR_ID" KILL
	return $tr_result
}

# tr_lttng_open NAME FOLDER OPTION...: a session, and a daemon if there is none.
#> LTTNG=tracerec-ID
#> lttng-sessiond --daemonize  # unless one runs
#> lttng create "$LTTNG" {3...}
#< # stop lttng-sessiond and unload its modules, if it was started for this and has no other session
#< lttng destroy "$LTTNG"  # if it is still there
tr_lttng_open() {
	TR_LTTNG=$1
	shift
	tr_lttng_find_rundir
	tr_found_lock=1
	if [ ! -e "$tr_rundir/lttng-sessiond.lck" ]; then
		tr_lttng_list_modules
		tr_found_lock='' tr_modules_before=$tr_modules
		tr_undo tr_lttng_bury "$tr_modules" || return
	fi
	tr_undo tr_lttng_release_daemon && tr_undo tr_lttng_destroy "$TR_LTTNG" || return
	tr_said=
	# A daemon that another recording is just stopping is of no use, and keeps a new one out.
	for _ in 1 2 3 4 5 6 7 8 9 10; do
		tr_line=$(tr_lttng_create "$@" 2>&1) && return
		[ $? != 124 ] || break
		if tr_lttng_client list >/dev/null 2>&1; then
			tr_lttng_create "$@"
			return
		fi
		tr_said=$(tr_lttng_start_daemon 2>&1) && continue
		[ $? != 124 ] || break
		sleep 1
		[ -n "$tr_found_lock" ] || tr_lttng_bury "$tr_modules_before"
	done
	tr_print "cannot reach or start LTTng's session daemon: ${tr_said:-$tr_line}"
	return 1
}

tr_lttng_open_for_checks() {
	tr_make_check_folder && tr_lttng_open "tracerec-check-$TR_ID" "$TR_DIR" --output="$TR_DIR/ctf" "$@"
}

# tr_lttng_need_kernel: before any daemon is started, since only root's can trace the kernel.
tr_lttng_need_kernel() {
	tr_lttng_is_root && return
	tr_lttng_client list --kernel >/dev/null 2>&1 && return
	case " $(id -Gn) " in
	*' tracing '*)
		[ ! -e /var/run/lttng/client-lttng-sessiond ] || return 0
		tr_refuse "LTTng's kernel tracer needs a session daemon that root has started, and none runs" \
			"remedy: run 'lttng-sessiond --daemonize' as root, or use an account with sudo"
		;;
	*)
		tr_refuse "$(id -un) is not in the group 'tracing', which LTTng's kernel tracer needs" \
			"remedy: add the account to that group, or use root or sudo; --user-events alone needs neither"
		;;
	esac
}

# tr_lttng_list_kernel [--syscall]
tr_lttng_list_kernel() {
	tr_lttng_list --kernel "$@" 2>/dev/null && return
	if [ $? = 124 ] || ! tr_lttng_client list >/dev/null 2>&1; then
		echo "LTTng's session daemon has ended, or does not answer"
		return 1
	elif grep -qs lttng-tracer "/lib/modules/$(uname -r)/modules.dep"; then
		tr_refuse "lttng-modules is installed, but the session daemon has not loaded it" \
			"remedy: start lttng-sessiond as root without --no-kernel, and see dmesg; or use --tool tracefs"
	else
		tr_refuse "the board has no lttng-modules for Linux $(uname -r)" \
			"remedy: add lttng-modules to its image; or use --tool tracefs, or --user-events alone"
	fi
}

# Programs that are already running find a new daemon at once, or only 5 s later if they have just
# lost another one. Until then their events are neither listed nor recorded.
#> # wait up to 12 s for running programs to register with a new daemon
tr_lttng_await_programs() {
	tr_lttng_daemon_is_ours || return 0
	tr_found=$(grep -ls 'liblttng-ust\.so' /proc/[0-9]*/maps)
	read -r tr_now _ </proc/uptime
	tr_until=$((${tr_now%.*} + 12)) tr_line=
	for tr_file in $tr_found; do
		tr_id=${tr_file%/maps}
		while [ -e "$tr_file" ]; do
			case $tr_line in *"<id>${tr_id#/proc/}</id>"*) break ;; esac
			read -r tr_now _ </proc/uptime
			[ "${tr_now%.*}" -lt "$tr_until" ] || return 0
			[ -z "$tr_line" ] || tr_nap
			tr_line=$(tr_lttng_list --userspace) || return
		done
	done
}

# Only a trace's metadata tells the fields of kernel events. The events have a filter that no event
# passes, so this traces nothing. The file is binary, and no warning may come before it.
tr_lttng_dump_metadata() {
	tr_said=$(exec 2>&1; tr_lttng_client start "$TR_LTTNG" && tr_lttng_flush stop "$TR_LTTNG") ||
		{ tr_print "$tr_said" && return 1; }
	cat "$TR_DIR/ctf/kernel/metadata"
}

# Prints the free KiB of the scratch folder.
tr_lttng_room() {
	df -Pk "$TR_SCRATCH" 2>/dev/null | { read -r _ && read -r _ _ _ tr_line _ && echo "$tr_line"; }
	return 0
}

# Sets filters for $TR_PID and its descendants. LTTng's own tracker would drop the state dump, and
# the wakeups and switches that lead to the process, since those happen in other processes.
#> # make filters that keep only the events of $PID and its children
tr_lttng_follow() {
	tr_family "$TR_PID" || return
	read -r _ _ _ _ tr_line </proc/loadavg
	tr_lttng_kernel='' tr_lttng_user='' tr_lttng_switch="next_tid > $tr_line"
	tr_lttng_wakeup="tid > $tr_line"
	tr_count=0
	for tr_id in $tr_threads; do
		if [ $((tr_count += 1)) -le 200 ]; then
			tr_lttng_switch="$tr_lttng_switch || next_tid == $tr_id"
			tr_lttng_wakeup="$tr_lttng_wakeup || tid == $tr_id"
		else
			tr_lttng_switch='1 == 1' tr_lttng_wakeup='1 == 1'
		fi
	done
	for tr_id in $tr_processes; do
		tr_lttng_kernel="$tr_lttng_kernel || \$ctx.pid == $tr_id || \$ctx.ppid == $tr_id"
		tr_lttng_user="$tr_lttng_user || \$ctx.vpid == $tr_id"
	done
	tr_lttng_switch=$tr_lttng_switch$tr_lttng_kernel tr_lttng_wakeup=$tr_lttng_wakeup$tr_lttng_kernel
	tr_lttng_kernel=${tr_lttng_kernel# || } tr_lttng_user=${tr_lttng_user# || }
}

# tr_lttng_enable_followed kernel|user|switch|wakeup FILTER ARGUMENT...: FILTER may be empty.
#> lttng enable-event --session="$LTTNG" --filter="$FILTER" {3...}  # for $PID; your own filter is {2}
tr_lttng_enable_followed() {
	tr_get "lttng_$1"
	tr_line="($tr_value)${2:+ && $2}"
	shift 2
	tr_lttng enable-event --filter="$tr_line" "$@"
}

# LTTng reports no error when it cannot write the trace.
#> # make sure that the scratch folder did not fill up
tr_lttng_check_room() {
	tr_has_room && return
	echo "$TR_SCRATCH filled up, so LTTng could not write all of the trace"
	return 1
}
