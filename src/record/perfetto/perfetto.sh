# shellcheck shell=sh
# shellcheck disable=SC2016,SC2154 # quoted scripts for other shells; variables that messages set
#
# Perfetto. The board's own daemons are used where they run. Otherwise ours are started, with
# sockets in the job's folder, so that nobody else comes to depend on them.

TR_ANDROID_TRACES=/data/misc/perfetto-traces

# tr_perfetto_find PROGRAM: sets tr_box to what goes before its name.
tr_perfetto_find() {
	tr_box=
	tr_has "$1" || { tr_box=tracebox && tr_has tracebox; } ||
		tr_refuse "Perfetto's $1 is not running on the board, and not installed" \
			'remedy: add it, or tracebox, to the image'
}

# tr_perfetto ARGS...: a short command, which a frozen service must not hang.
tr_perfetto() {
	tr_perfetto_find perfetto || return
	tr_within Perfetto 20 ${tr_box:+"$tr_box"} perfetto "$@"
}

# tr_perfetto_parse TEXT: prints the errors in a config. One more is put after its end, so that
# nothing is recorded.
tr_perfetto_parse() {
	tr_print "$1" 'tracerec_only_checks: true' | tr_perfetto --txt -c - -o /dev/null 2>&1
	return 0
}

# The shortest of sessions, which leaves ftrace alone.
tr_perfetto_try_session() {
	echo 'duration_ms: 1 buffers { size_kb: 64 }
		data_sources { config { name: "linux.process_stats" } }' |
		tr_perfetto --txt -c - -o /dev/null >/dev/null 2>&1
}

tr_perfetto_sockets() {
	[ ${#1} -lt 98 ] ||
		tr_refuse "the scratch folder's path is too long for Perfetto's sockets" \
			'remedy: choose a shorter one with --scratch' || return
	export PERFETTO_CONSUMER_SOCK_NAME="$1/consumer" PERFETTO_PRODUCER_SOCK_NAME="$1/producer"
}

# Sets tr_state to the service's state, and fails with 10 if it lacks the ftrace source. A client
# from before --query prints its usage; then the state is empty, and the daemons are tried.
tr_perfetto_query() {
	tr_state=$(tr_perfetto --query 2>&1)
	set -- $?
	case $1:$tr_state in
	0:*linux.ftrace*) ;;
	*Usage:*)
		tr_state=
		tr_perfetto_try_session || return
		grep -qs '^[0-9]* (traced_probes) [^Z]' /proc/[0-9]*/stat || return 10
		;;
	0:*) return 10 ;;
	*) return "$1" ;;
	esac
}

# tr_perfetto_await_probes PID: until the service has the ftrace source.
tr_perfetto_await_probes() {
	read -r tr_now _ </proc/uptime
	tr_until=$((${tr_now%.*} + 30))
	until tr_perfetto_query; do
		tr_result=$?
		read -r tr_now _ </proc/uptime
		if [ $tr_result = 124 ] || [ "${tr_now%.*}" -gt $tr_until ] || [ ! -d "/proc/$1" ]; then
			echo "Perfetto's daemons did not start"
			tail -n 3 "$TR_DIR"/*.log
			return 1
		fi
		tr_nap
	done
}

# Sources are registered one by one, so this prints the state once it has stopped growing.
tr_perfetto_print_settled() {
	tr_length=0
	while [ ${#tr_state} -gt "$tr_length" ]; do
		tr_length=${#tr_state}
		tr_nap
		tr_perfetto_query || { echo "Perfetto's daemons have ended: $tr_state" && return 1; }
	done
	tr_print "$tr_state"
}

# tr_perfetto_try_daemon NAME: for the check; tr_undo ends it.
tr_perfetto_try_daemon() {
	tr_perfetto_find "$1" || return
	TRACEREC_PART=$TR_ID.$1 $tr_box "$1" </dev/null >"$TR_DIR/$1.log" 2>&1 4>&- 5>&- 8<&- &
}

tr_perfetto_try_daemons() {
	if [ "$1" = none ]; then
		tr_perfetto_sockets "$TR_DIR" && tr_perfetto_try_daemon traced || return
	fi
	tr_perfetto_try_daemon traced_probes && tr_perfetto_await_probes $! && tr_perfetto_print_settled
}

# Prints which daemons run (all, traced or none), and what the service offers with all of them.
tr_perfetto_survey() {
	[ ! -d $TR_ANDROID_TRACES ] || echo android:yes
	case $(tr_perfetto --help 2>&1) in
	*--notify-fd*) echo notifies:yes ;;
	*--txt*) ;;
	*Usage:*)
		tr_refuse "the board's Perfetto is too old: like Android 9's, it has no --txt" \
			'remedy: use --tool tracefs'
		return
		;;
	esac
	tr_perfetto_query
	case $? in
	0) tr_running=all ;;
	10) tr_running=traced ;;
	124)
		tr_busy "Perfetto's traced runs on the board, but does not answer" 'remedy: restart it'
		return
		;;
	*) tr_running=none ;;
	esac
	echo "running:$tr_running"
	if [ $tr_running = all ]; then
		tr_print "$tr_state"
		return
	fi

	tr_remedy='start traced and traced_probes on the board, or allow sudo'
	[ ! -d $TR_ANDROID_TRACES ] ||
		tr_remedy="run 'setprop persist.traced.enable 1' on the board, which starts them"
	tr_can_trace ||
		tr_refuse "Perfetto's daemons are not running, and this account may not start them" \
			"remedy: $tr_remedy" || return
	tr_make_check_folder && tr_undo tr_sweep || return
	(tr_perfetto_try_daemons $tr_running) && return
	set -- $?
	[ "$1" != 1 ] || [ ! -d $TR_ANDROID_TRACES ] || tr_print "remedy: $tr_remedy"
	return "$1"
}

# Perfetto lets its own sessions share ftrace, and restores it after the last of them. What
# a killed traced_probes has left is nobody's.
tr_perfetto_shares_ftrace() {
	grep -qs '\[boot\]' "$TR_TRACEFS/trace_clock" && grep -q . "$TR_TRACEFS/set_event" &&
		tr_perfetto_query && tr_print "$tr_state" | grep -q 'sessions: [1-9]'
}

# Unless this account can write to tracefs, it is all the daemon's business.
tr_perfetto_is_not_ours() { [ ! -w "$TR_TRACEFS/set_event" ] || tr_perfetto_shares_ftrace; }

tr_perfetto_check_ftrace() {
	tr_unlocked ftrace || return
	tr_perfetto_is_not_ours || tr_check_top_level
}

tr_perfetto_remove_kprobes() {
	[ -w "$TR_TRACEFS/kprobe_events" ] || return 0
	# shellcheck disable=SC2013 # the names of probes hold no blanks
	for tr_name in $(grep -o ':perfetto_k[a-z]*probes/[^ ]*' "$TR_TRACEFS/kprobe_events"); do
		tr_append "$TR_TRACEFS/kprobe_events" "-$tr_name" || return
	done
}

# tr_perfetto_print_undo FILE...: takes the top-level buffer, and prints what restores ftrace.
# shellcheck disable=SC2034 # tr_undo reads it
tr_perfetto_print_undo() (
	TR_UNDO='' TR_UNDO_FILE=''
	# Perfetto puts back what it finds here, which matters if another session outlasts ours.
	read -r tr_on <"$TR_TRACEFS/tracing_on"
	tr_use_top_level && tr_put "$TR_TRACEFS/tracing_on" "$tr_on" &&
		tr_undo tr_perfetto_remove_kprobes &&
		tr_save /proc/sys/kernel/kptr_restrict buffer_size_kb buffer_percent trace_clock \
			tracing_cpumask set_ftrace_filter set_graph_function max_graph_depth \
			set_event_pid events/raw_syscalls/sys_enter/filter \
			events/raw_syscalls/sys_exit/filter "$@" current_tracer set_event &&
		tr_print "$TR_UNDO" && exit
	set -- $?
	tr_restore
	exit "$1"
)

# tr_perfetto_release_ftrace UNDO: unless someone's session has joined ours and still needs it.
tr_perfetto_release_ftrace() (
	TR_UNDO=$1
	tr_perfetto_shares_ftrace || tr_restore
)

# tr_perfetto_claim_ftrace FILE...: it uses the top-level buffer and leaves its clock and a size of
# 7 KB there. Killed, it leaves everything.
#> # Perfetto uses the buffer of $TRACEFS that all share: give up if somebody else traces there
#< # write the earlier value back to each file of $TRACEFS that Perfetto changes
tr_perfetto_claim_ftrace() {
	tr_perfetto_is_not_ours && return
	tr_lock ftrace || return
	tr_said=$(tr_perfetto_print_undo "$@")
	tr_result=$?
	[ $tr_result = 0 ] || { tr_print "$tr_said" && return $tr_result; }
	tr_undo tr_perfetto_release_ftrace "$tr_said"
}

# The board's traced_probes resets ftrace some time after our client has gone. It works in order,
# so it has done that once it has served another session.
tr_perfetto_settle() { tr_perfetto_try_session || :; }

# tr_perfetto_daemons RUNNING: starts those that do not.
#> # of the daemons traced and traced_probes, start those that do not run (now running: {1})
#< # end the daemons that were started for this
tr_perfetto_daemons() {
	if [ "$1" = all ]; then
		tr_undo tr_perfetto_settle
		return
	fi
	if [ "$1" = none ]; then
		tr_perfetto_sockets "$TR_DIR" && tr_perfetto_find traced &&
			tr_export PERFETTO_PRODUCER_SOCK_NAME "$PERFETTO_PRODUCER_SOCK_NAME" || return
		tr_spawn traced ${tr_box:+"$tr_box"} traced
	fi
	tr_perfetto_find traced_probes || return
	tr_spawn probes ${tr_box:+"$tr_box"} traced_probes
	tr_perfetto_await_probes "$tr_probes_pid" >/dev/null || { cat "$TR_DIR"/*.log; return 1; }
}

# On Android, SELinux lets Perfetto write only in a folder of its own.
tr_perfetto_choose_output() {
	tr_trace=$TR_DIR/trace.pftrace
	[ -d $TR_ANDROID_TRACES ] || return 0
	tr_trace=$TR_ANDROID_TRACES/tracerec-$TR_ID.pftrace
	tr_undo rm -f "$tr_trace"
}

# tr_perfetto_start CONFIG SIGN ARGS...: SIGN says how to tell that it records. The config goes
# through a pipe, since before Android 12 SELinux lets Perfetto read no file of ours.
#> perfetto -c - -o "$DIR/trace.pftrace" {3...} <"$OUT"/{1} &
tr_perfetto_start() {
	tr_perfetto_choose_output && tr_perfetto_find perfetto || return
	tr_config=$TR_OUT/$1
	tr_sign=$2
	shift 2
	case $tr_sign in
	notify)
		tr_test='[ -s "$1/started" ]'
		set -- "$@" --notify-fd 6
		;;
	ftrace) tr_test='grep -q . "$2/set_event" && grep -q 1 "$2/tracing_on"' ;;
	*) tr_test='sleep 1' ;;
	esac
	tr_spawn perfetto sh -c 'config=$1 && shift
		cat "$config" | "$@" 6>"$0" &
		echo "set client_pid $!" >&3
		wait $!' "$TR_DIR/started" "$tr_config" ${tr_box:+"$tr_box"} perfetto -c - -o "$tr_trace" "$@"
	tr_spawn start_watcher sh -c 'until eval "$0"; do sleep 0.1 || sleep 1; done
		echo "set started 1" >&3
		exec sleep 31536000' "$tr_test" "$TR_DIR" "$TR_TRACEFS"
	tr_await_start perfetto started && tr_await_start perfetto client_pid
}

#> kill -INT $! && wait  # Perfetto writes its file
tr_perfetto_stop() {
	[ -n "$tr_recorded" ] && [ "$TR_END" != cancel ] || return 0
	[ -n "$tr_perfetto_status" ] || tr_signal client INT
	tr_finish perfetto 0
}

#> mv "$DIR/trace.pftrace" "$OUT"
tr_perfetto_collect() {
	mv "$tr_trace" "$TR_OUT/trace.pftrace" 2>/dev/null || cat "$tr_trace" >"$TR_OUT/trace.pftrace"
}
