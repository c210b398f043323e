# shellcheck shell=sh
# shellcheck disable=SC2154 # set by tr_family and by messages
#
# The board's own trace-cmd. It resets the top level of tracefs when it starts and leaves its
# settings behind when it ends, so all of them are saved first.

#> # note the settings that trace-cmd changes: in $TRACEFS, and three in /proc/sys/kernel
#< # write back the sysctls ftrace_enabled, kptr_restrict and stack_tracer_enabled
tr_save_for_trace_cmd() {
	tr_save /proc/sys/kernel/ftrace_enabled /proc/sys/kernel/kptr_restrict \
		/proc/sys/kernel/stack_tracer_enabled buffer_size_kb buffer_percent trace_clock \
		tracing_cpumask tracing_max_latency set_ftrace_filter set_ftrace_notrace \
		set_graph_function max_graph_depth set_event_pid set_ftrace_pid options/overwrite \
		options/event-fork options/function-fork options/record-tgid current_tracer set_event
}

tr_unmount_debugfs() {
	tr_find_mount /sys/kernel/debug
	[ "$tr_source" != tracerec ] || umount /sys/kernel/debug
}

# trace-cmd would mount it and leave it. A mount of our own can be told from somebody else's.
#> # mount debugfs on /sys/kernel/debug, if the board has not
#< # unmount debugfs, if it was mounted for this
tr_mount_debugfs() {
	[ -n "$TR_MAY_MOUNT" ] && [ -d /sys/kernel/debug ] && ! grep -q ' debugfs ' /proc/mounts ||
		return 0
	tr_undo tr_unmount_debugfs || return
	mount -t debugfs tracerec /sys/kernel/debug || :
}

#> # clear the filters that trace-cmd leaves on the events
tr_clear_filters() {
	for tr_filter in $(tr_list_filters); do tr_put "$TR_TRACEFS/$tr_filter" 0 || return; done
}

# tr_trace_cmd ARGS...: trace-cmd gives no sign of being ready, and loses a program's exit status.
# So its program only reports that it runs, and is ended to end the recording.
#> # to follow a process, it also gets -c -P "$PID"
#> trace-cmd record -o "$DIR/trace.dat" {1...} &
tr_trace_cmd() {
	if [ -n "$TR_PID" ]; then
		tr_family "$TR_PID" || return
		set -- "$@" -c
		for tr_pid in $tr_threads; do set -- "$@" -P "$tr_pid"; done
	fi
	# shellcheck disable=SC2016
	tr_spawn trace_cmd trace-cmd record -o "$TR_DIR/trace.dat" "$@" \
		sh -c 'echo "set waiter $$" >&3; exec sleep 31536000'
	tr_await_start trace_cmd waiter
}

#> kill -INT $! && wait  # trace-cmd writes its file
tr_stop_trace_cmd() {
	[ -n "${tr_waiter-}" ] && [ "$TR_END" != cancel ] || return 0
	kill "$tr_waiter"
	tr_signal_all trace_cmd CONT
	tr_finish trace_cmd 0
}

#> mv "$DIR/trace.dat" "$OUT"
#> cat "$TRACEFS/saved_tgids" >"$OUT/tgids"
tr_collect_trace_cmd() {
	mv "$TR_DIR/trace.dat" "$TR_OUT" || return
	cat "$TR_TRACEFS/saved_tgids" >"$TR_OUT/work/tgids" 2>/dev/null
	cat "$TR_DIR/trace_cmd.log" >"$TR_OUT/work/log"
}
