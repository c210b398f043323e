# shellcheck shell=sh
# shellcheck disable=SC2034,SC2154 # variables of the job and of tracefs.sh
#
# Recording into an instance whose memory the kernel has reserved, and keeps across a reset. Reading
# empties it, so nothing is read while the board may be going down.

tr_is_tracing() {
	read -r tr_line <"$1/current_tracer"
	[ "$tr_line" != nop ] || read -r tr_line <"$1/set_event"
}

# tr_check_persistent NAME
tr_check_persistent() {
	tr_line=$TR_TRACEFS/instances/$1
	if [ ! -w "$tr_line/tracing_on" ]; then
		tr_refuse "this account cannot write to the persistent buffer $1" 'remedy: record as root'
	elif tr_is_tracing "$tr_line"; then
		tr_busy "someone else is tracing into the persistent buffer $1: $tr_line is on" \
			"remedy: wait for them; if the kernel's command line turns it on, name no events there"
	elif grep -qs '^entries: [1-9]' "$TR_TRACEFS/instances/$1"/per_cpu/cpu*/stats; then
		tr_busy "the persistent buffer $1 holds events that someone may want" \
			"remedy: 'tracerec recover' finishes a recording that a reset cut off, and 'tracerec fetch --instance $1' brings any others; if nobody wants them, run 'echo >$TR_TRACEFS/instances/$1/trace' on the board"
	fi
}

#> BUFFER=$TRACEFS/instances/{1}  # give up if it is in use, or holds events
#> echo 0 >"$BUFFER"/tracing_on
#> # clear its filters and lists of pids
#> echo >"$BUFFER"/trace
#< # write the earlier value back to each file of $BUFFER that was changed
#< echo >"$BUFFER"/trace
tr_use_persistent() {
	TR_BUFFER=$TR_TRACEFS/instances/$1
	tr_check_persistent "$1" && tr_set tracing_on 0 && tr_reset_shared_buffer "instances/$1/"
}

# Hands the host what is in TR_OUT, and fails if the host is gone.
tr_hand_over() {
	set -- "$tr_phase"
	tr_phase=collect
	tr_offer_and_wait
	tr_phase=$1
	[ -n "$tr_next" ]
}

# After a reset the board can no longer tell what an address, an event's id or a thread's id meant.
#> cat /proc/kallsyms >"$OUT/kallsyms"  # if any event holds an address
#> cat "$TRACEFS"/printk_formats >"$OUT/strings"
#> grep '' /proc/[0-9]*/task/*/comm >"$OUT/threads"
#> # the host copies these and the formats before the tracing starts
tr_hand_over_names() {
	# The symbols take a slow board seconds. Most events hold no address, and a marker's is not needed.
	if grep -v 'REC->ip, REC->buf$' "$TR_OUT/work/formats" | grep -q '%p[sSfFB]'; then
		tr_copy_symbols
	fi
	tr_copy_if_possible "$TR_TRACEFS/printk_formats" "$TR_OUT/work/strings"
	LC_ALL=C grep -sF '' /proc/[0-9]*/task/*/comm >"$TR_OUT/work/threads"
	{ cat "$TR_DIR/remarks" && echo 'many 1'; } >"$TR_OUT/work/remarks" || return
	tr_hand_over
}

# A board that is shutting down terminates the guard, and should not have to wait for the job. That
# leaves as if it had been killed, with the events in the buffer.
tr_leave_to_reset() {
	tr_end_watchdog
	tr_end_pauses
	exit
}

# tr_await_reset SECONDS: or a host that comes back.
tr_await_reset() {
	tr_guard_lives || tr_leave_to_reset
	tr_end_watchdog
	trap - TERM
	tr_watch
	tr_credit=$(($1 / TR_PATIENCE)) tr_alone=lost
	until [ "$tr_alone" = evicted ] || [ -n "$tr_closing" ]; do tr_listen; done
	trap '' TERM
}

# tr_stop_persistent SECONDS: a board often loses its link some time before it resets.
#> # if the link is lost, go on tracing for up to {1} s, or until 'tracerec recover'
#> echo 0 >"$BUFFER"/tracing_on
tr_stop_persistent() {
	if [ "$TR_END" = lost ] && [ -n "$TR_KEEP" ]; then
		tr_read_clock
		tr_left=$(((${TR_HUNDREDTHS:-0} - tr_elapsed) / 100))
		[ -n "$TR_HUNDREDTHS" ] && [ $tr_left -lt "$1" ] || tr_left=$1
		tr_await_reset "$tr_left"
		set --
	fi
	tr_put "$TR_BUFFER/tracing_on" 0 || return
	[ $# = 0 ] || [ "$TR_END" = cancel ] || [ -z "$TR_KEEP" ] || tr_hand_over || tr_await_reset "$1"
}

# tr_salvage_persistent NAME SIZE MOST: in a job that has taken over from one that never collected.
tr_salvage_persistent() {
	TR_BUFFER=$TR_TRACEFS/instances/$1
	for tr_file in "$TR_OUT"/work/[0-9]*; do [ ! -e "$tr_file" ] || return 0; done
	[ -d "$TR_BUFFER" ] || return 0
	if grep -qsx "boot $TR_BOOT" "$TR_DIR/notes"; then
		! grep -qx restored "$TR_DIR/notes" && tr_put "$TR_BUFFER/tracing_on" 0 || return 0
	else
		! tr_is_tracing "$TR_BUFFER" || return 0
	fi
	# Laid out as a job's, so that what has been read outlives another lost link.
	if [ ! -e "$TR_DIR" ]; then
		mkdir -m 700 "$TR_DIR" "$TR_OUT" "$TR_OUT/work" && tr_print "job $tr_self" >"$TR_DIR/notes"
	fi
	tr_is_ours "$TR_DIR" && tr_print "$TR_BOOT" >"$TR_OUT/work/salvaged" || return
	tr_batch=100000
	while :; do
		tr_read_rest "$2" "$3"
		[ $? = 75 ] || return 0
	done
}
