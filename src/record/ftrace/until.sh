# shellcheck shell=sh
#
# The flight recorder: triggers that stop our buffer at a spike.

tr_unsynthesise() { ! grep -qw "$1" "$2" || tr_print "!$1" >>"$2"; }

# Synthetic events are global, and can go only after the instance that uses them. An action bears
# the name of its event, and one whose name starts with "trace" would be taken for that keyword.
#> echo 'spike_tracerec_ID u64 latency_us; u64 woken_us; pid_t pid' >>"$TRACEFS"/synthetic_events
#< echo '!spike_tracerec_ID' >>"$TRACEFS"/synthetic_events
tr_make_spike_event() {
	tr_spike=spike_tracerec_$TR_ID
	tr_undo tr_unsynthesise "$tr_spike" "$TR_TRACEFS/synthetic_events" &&
		tr_append "$TR_TRACEFS/synthetic_events" "$tr_spike u64 latency_us; u64 woken_us; pid_t pid"
}

# Sets tr_filter to one that passes over the recording's own threads, which wake up all the time.
tr_filter_own_threads() {
	tr_filter=' if pid > 0'
	while read -r tr_key tr_pid _; do
		case $tr_key in own | link) tr_filter="$tr_filter && pid != $tr_pid" ;; esac
	done <"$TR_DIR/remarks"
}

# tr_time_wakeups CLOCK FILTER. A variable can be read only once, so the second trigger forgets the
# wakeup of a thread that never left its CPU.
#> # with histogram triggers, time each wakeup on the clock {1}, and emit it as spike_tracerec_ID
#> echo 'hist:keys=pid:woken=common_timestamp.usecs'{2} >>"$BUFFER"/events/sched/sched_wakeup/trigger
#> echo 'hist:keys=next_pid:waited=common_timestamp.usecs-$woken:onmatch(sched.sched_wakeup).spike_tracerec_ID($waited,$woken,next_pid)' >>"$BUFFER"/events/sched/sched_switch/trigger
#< # remove the triggers of $BUFFER
tr_time_wakeups() {
	tr_time=common_timestamp.usecs tr_filter=$2
	[ -n "$2" ] || tr_filter_own_threads || return
	tr_trigger sched/sched_wakeup "hist:keys=pid:woken=$tr_time:size=8192:clock=$1$tr_filter" &&
		tr_trigger sched/sched_switch "hist:keys=prev_pid:stale=$tr_time-\$woken:clock=$1" &&
		tr_trigger sched/sched_switch "hist:keys=next_pid:waited=$tr_time-\$woken:size=8192:clock=$1:onmatch(sched.sched_wakeup).$tr_spike(\$waited,\$woken,next_pid)"
}

# tr_stop_on_wakeup MICROSECONDS. Triggers run while tracing is off, and adding a histogram empties
# the buffer. So they know of wakeups that the trace does not, which must not count.
#> echo 'traceoff if latency_us > {1}' >>"$BUFFER"/events/synthetic/spike_tracerec_ID/trigger
tr_stop_on_wakeup() {
	tr_line=$(tr_exec start grep -h '^now ts:' "$TR_BUFFER/per_cpu/cpu0/stats") || return
	tr_line=${tr_line##* }
	tr_trigger "synthetic/$tr_spike" \
		"traceoff if latency_us > $1 && woken_us > ${tr_line%.*}${tr_line#*.}"
}

# tr_stop_on_event SYSTEM/EVENT EXPRESSION: the trigger's count shows afterwards whether it fired.
#> echo 'traceoff:1 if '{2} >>"$BUFFER"/events/{1}/trigger
#< # remove the triggers of $BUFFER
tr_stop_on_event() {
	tr_stoppers="${tr_stoppers-} events/$1/trigger"
	tr_trigger "$1" "traceoff:1 if $2"
}

# Tracing is off already if a trigger has fired. The job and its guard may both be here at once.
#> echo 0 >"$BUFFER"/tracing_on  # if no spike has done so
tr_halt_flight() {
	read -r tr_on <"$TR_BUFFER/tracing_on"
	[ -s "$TR_DIR/outcome" ] || echo "tracing_on:$tr_on" >>"$TR_DIR/outcome"
	tr_put "$TR_BUFFER/tracing_on" 0
}

#> # note whether a trigger has fired
tr_note_outcome() {
	read -r tr_line <"$TR_DIR/outcome" || return
	{
		echo "$tr_line"
		# shellcheck disable=SC2086
		[ -z "${tr_stoppers-}" ] || (cd "$TR_BUFFER" && exec grep -h ^traceoff $tr_stoppers)
		tail -n 4 "$TR_BUFFER/events/sched/sched_wakeup/hist" 2>/dev/null || :
	} >"$TR_OUT/work/outcome"
}
