# shellcheck shell=sh
#
# Raw pages out of a ring buffer, with dd. A read of an empty buffer may block for ever, and one of
# a live buffer chases its own events, so dd is always told a count that is known to be there:
# "bytes" in a CPU's statistics, divided by the page size, counts only pages that are full.

# tr_describe GLOB...: what the host needs to write trace.dat, from the top of our buffer.
tr_describe() {
	tr_batch=100000
	# shellcheck disable=SC2048,SC2086
	(cd "$TR_BUFFER" && LC_ALL=C exec grep '' $*) >"$TR_OUT/work/formats"
}

# tr_pack FILE...: packing costs less than hashing and sending the four fifths that it saves. What
# cannot be packed is sent as it is.
tr_pack() {
	if [ $# = 0 ] || ! tr_has lzop || LZOP='' TRACEREC_PART=$TR_ID.pack lzop -1 -U "$@"; then
		return 0
	fi
	for tr_file; do [ ! -e "$tr_file" ] || rm -f "$tr_file.lzo"; done
}

# tr_read_pages SIZE CPU:COUNT...
tr_read_pages() {
	tr_size=$1 tr_batch=$((tr_batch + 1))
	shift
	for tr_pair; do
		shift
		tr_cpu=${tr_pair%:*} tr_count=${tr_pair#*:}
		tr_file=$TR_OUT/work/$tr_batch.$tr_cpu
		TRACEREC_PART=$TR_ID.read dd "if=$TR_BUFFER/per_cpu/cpu$tr_cpu/trace_pipe_raw" "bs=$tr_size" \
			"count=$tr_count" >"$tr_file" || return
		# Less is not worth a process.
		[ $((tr_count * tr_size)) -lt 262144 ] || [ ! -s "$tr_file" ] || set -- "$@" "$tr_file"
	done
	tr_pack "$@"
}

# tr_look BUFFER
tr_look() { (cd "$1" && exec grep '' per_cpu/cpu*/stats /dev/null); }

# tr_peek BUFFER: the lines "bytes" of tr_look, without a process. The shell reads a byte at a time
# while the numbers change, so they are only a hint, and no count for dd.
tr_peek() {
	for tr_stats in "$1"/per_cpu/cpu*/stats; do
		{ read -r _ && read -r _ && read -r _ && read -r tr_line; } <"$tr_stats" &&
			tr_print "${tr_stats#"$1"/}:$tr_line"
	done
}

# Pages do not say where a full buffer dropped new events; the count after each batch does.
tr_note_drops() { tr_look "$TR_BUFFER" >"$TR_OUT/work/$tr_batch.stats"; }

# tr_read_rest SIZE MOST: once tracing is off. Returns 75 after MOST pages, if there are more.
tr_read_rest() {
	tr_room=$2
	while :; do
		tr_pairs=
		for tr_stats in "$TR_BUFFER"/per_cpu/cpu*/stats; do
			tr_entries=0 tr_bytes=0
			{ read -r _ tr_entries && [ "$tr_entries" != 0 ] &&
				read -r _ && read -r _ && read -r _ tr_bytes; } <"$tr_stats" || continue
			[ "$tr_room" -gt 0 ] || break
			tr_count=$((tr_bytes / $1 + 1)) tr_cpu=${tr_stats%/stats}
			[ "$tr_count" -le "$tr_room" ] || tr_count=$tr_room
			tr_room=$((tr_room - tr_count)) tr_pairs="$tr_pairs ${tr_cpu##*/cpu}:$tr_count"
		done
		[ -n "$tr_pairs" ] || break
		# shellcheck disable=SC2086
		tr_read_pages "$1" $tr_pairs || return
		# Entries that no read yields stay behind, and are reported as unread.
		for tr_file in "$TR_OUT/work/$tr_batch".*; do [ -s "$tr_file" ] && continue 2; done
		return 0
	done
	[ "$tr_entries" = 0 ] || [ "$tr_room" -gt 0 ] || return 75
}

tr_sum_up() {
	(cd "$TR_BUFFER" && LC_ALL=C exec grep -s '' per_cpu/cpu*/stats \
		"$TR_TRACEFS/saved_cmdlines" "$TR_TRACEFS/saved_tgids") >"$TR_OUT/work/summary"
	echo end: >>"$TR_OUT/work/summary"
}

tr_copy_symbols() { tr_copy_if_possible /proc/kallsyms "$TR_OUT/work/symbols"; }

# The flight recorder.

tr_unsynthesise() { ! grep -qw "$1" "$2" || tr_print "!$1" >>"$2"; }

# Synthetic events are global, and can go only after the instance that uses them.
tr_make_spike_event() {
	tr_undo tr_unsynthesise "tracerec_$TR_ID" "$TR_TRACEFS/synthetic_events" &&
		tr_append "$TR_TRACEFS/synthetic_events" "tracerec_$TR_ID u64 latency_us; pid_t pid"
}

# tr_stop_on_wakeup MICROSECONDS CLOCK FILTER. A variable can be read only once, so the second
# trigger forgets the wakeup of a thread that never left its CPU.
tr_stop_on_wakeup() {
	tr_spike=tracerec_$TR_ID tr_now=common_timestamp.usecs
	tr_trigger sched/sched_wakeup "hist:keys=pid:woken=$tr_now:size=8192:clock=$2$3" &&
		tr_trigger sched/sched_switch "hist:keys=prev_pid:stale=$tr_now-\$woken:clock=$2" &&
		tr_trigger sched/sched_switch "hist:keys=next_pid:waited=$tr_now-\$woken:size=8192:clock=$2:onmatch(sched.sched_wakeup).trace($tr_spike,\$waited,next_pid)" &&
		tr_trigger "synthetic/$tr_spike" "traceoff if latency_us > $1"
}

# Tracing is off already if a trigger has fired.
tr_note_outcome() {
	read -r tr_on <"$TR_BUFFER/tracing_on" && tr_put "$TR_BUFFER/tracing_on" 0 || return
	{
		echo "tracing_on:$tr_on"
		tail -n 4 "$TR_BUFFER/events/sched/sched_wakeup/hist" 2>/dev/null || :
	} >"$TR_OUT/work/outcome"
}
