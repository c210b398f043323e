# shellcheck shell=sh
# shellcheck disable=SC2154 # variables of the job; see job.sh
#
# Raw pages out of a ring buffer, with dd. A read of a live buffer chases its own events, so dd is
# told a count: "bytes" in a CPU's statistics, divided by the page size. That is only a guess, and a
# read of an empty buffer may block for ever, so a dd that waits is ended.

# tr_describe GLOB...: what the host needs to write trace.dat, from the top of our buffer.
#> # copy the formats of the events from $BUFFER/events to $OUT
tr_describe() {
	tr_batch=100000
	# shellcheck disable=SC2048,SC2086
	(cd "$TR_BUFFER" && export LC_ALL=C && tr_exec describe $TR_DUMP $*) >"$TR_OUT/work/formats"
}

#> # copy the formats of the events from $BUFFER/events to $OUT
tr_describe_few() { tr_describe "$@" && tr_expect_small "$TR_OUT/work/formats"; }

# tr_name_callbacks SYSTEM/EVENT: has the kernel list the event's values of "function", with their
# names. That is only a short cut, and may fail. With no variables, it goes with the instance.
#> echo hist:keys=function.sym-offset >>"$BUFFER"/events/{1}/trigger  # to learn their names
tr_name_callbacks() {
	echo hist:keys=function.sym-offset:size=128 >>"$TR_BUFFER/events/$1/trigger" || return 0
	tr_callbacks="${tr_callbacks-} events/$1/hist"
}

# tr_pack FILE...: packing costs less than hashing and sending the four fifths that it saves. What
# cannot be packed is sent as it is.
tr_pack() {
	if [ $# = 0 ] || ! tr_has lzop || (unset LZOP && tr_exec pack lzop -1 -U "$@"); then
		return 0
	fi
	for tr_file; do [ ! -e "$tr_file" ] || rm -f "$tr_file.lzo"; done
}

# tr_reader_waits PID: a dd that works is running, or waits for its disk in the state D.
tr_reader_waits() {
	read -r _ _ tr_state tr_parent _ <"/proc/$1/stat" && [ "$tr_parent" = "$tr_self" ] || return
	[ "$tr_state" != T ] || kill -CONT "$1"
	[ "$tr_state" = S ]
}

# tr_end_waiting_readers CPU:PID...
tr_end_waiting_readers() {
	tr_become_helper
	while tr_pause 100 && tr_job_lives; do
		tr_waiting=
		for tr_pair; do ! tr_reader_waits "${tr_pair#*:}" || tr_waiting="$tr_waiting ${tr_pair#*:}"; done
		[ -z "$tr_waiting" ] || tr_pause 10
		for tr_pid in $tr_waiting; do ! tr_reader_waits "$tr_pid" || kill -KILL "$tr_pid"; done
	done
}

# The readers inherit descriptor 7, so that 6 ends when the last of them does.
tr_open_readers_pipe() {
	exec 6</dev/null
	! tr_has_free_pipes || exec 6<<-EOF 7>/proc/self/fd/6
	EOF
}

# tr_readers_end_soon CPU:PID...: most do, and then need no process to watch them. Fails at once in
# a shell that cannot wait in this way.
tr_readers_end_soon() {
	exec 7>&-
	# shellcheck disable=SC3045
	read -r -t 0.5 _ <&6 2>/dev/null
	exec 6<&-
	# Not descriptor 0, which a child that is starting closes for a moment.
	for tr_pair; do [ ! -e "/proc/${tr_pair#*:}/fd/2" ] || return; done
}

# tr_await_readers CPU:PID...: one that was ended may have taken a page with it; the host can tell
# that from the kernel's counts, and the file ".cut" says where. Fails if the folder is full.
tr_await_readers() {
	tr_watcher='' tr_full=''
	if ! tr_readers_end_soon "$@"; then
		tr_fork tr_end_waiting_readers "$@"
		tr_watcher=$!
		[ -e "$TR_DIR/listed" ] || tr_remark "own $tr_watcher "
	fi
	for tr_pair; do
		wait "${tr_pair#*:}" ||
			{ true >"$TR_OUT/work/$tr_batch.${tr_pair%:*}.cut" && tr_has_room; } || tr_full=1
	done
	[ -z "$tr_watcher" ] || { kill -KILL $tr_watcher && wait $tr_watcher; } 2>/dev/null
	[ -z "$tr_full" ]
}

# tr_read_pages SIZE CPU:COUNT...
#> dd if="$BUFFER/per_cpu/cpu$N/trace_pipe_raw" bs={1} count="$PAGES" >"$OUT/pages.$N"
tr_read_pages() {
	tr_size=$1 tr_batch=$((tr_batch + 1)) tr_readers=''
	shift
	tr_open_readers_pipe
	for tr_pair; do
		shift
		tr_cpu=${tr_pair%:*} tr_count=${tr_pair#*:}
		tr_file=$TR_OUT/work/$tr_batch.$tr_cpu
		(tr_exec read dd "if=$TR_BUFFER/per_cpu/cpu$tr_cpu/trace_pipe_raw" "bs=$tr_size" \
			"count=$tr_count" >"$tr_file") &
		tr_readers="$tr_readers $tr_cpu:$!"
		[ $((tr_count * tr_size)) -gt 65536 ] || tr_expect_small "$tr_file"
		# Packing a small file costs more than it saves.
		[ $((tr_count * tr_size)) -lt 262144 ] || set -- "$@" "$tr_file"
	done
	# shellcheck disable=SC2086
	tr_await_readers $tr_readers || return
	for tr_file; do
		shift
		[ ! -s "$tr_file" ] || set -- "$@" "$tr_file"
	done
	tr_pack "$@"
}

# tr_look BUFFER
tr_look() { (cd "$1" && tr_exec look grep -F '' per_cpu/cpu*/stats /dev/null); }

# tr_look_live BUFFER [FILE]: fails once the recording has ended, when the job may be reading too.
tr_look_live() {
	tr_limit_own
	(cd "$1" && shift && tr_exec look grep -sF '' per_cpu/cpu*/stats tracing_on "$@")
	tr_find_helper guard
}

# tr_peek BUFFER: the lines "bytes" of tr_look, without a process. The shell reads a byte at a time
# while the numbers change, so they are only a hint, and no count for dd.
tr_peek() {
	for tr_stats in "$1"/per_cpu/cpu*/stats; do
		{ read -r _ && read -r _ && read -r _ && read -r tr_line; } <"$tr_stats" &&
			tr_print "${tr_stats#"$1"/}:$tr_line"
	done
}

# Pages do not say where a full buffer dropped new events; the count after each batch does.
#> grep '' "$BUFFER"/per_cpu/cpu*/stats >"$OUT/drops"
tr_note_drops() { tr_look "$TR_BUFFER" >"$TR_OUT/work/$tr_batch.stats"; }

# Without a host to take them, the pages pile up. Those that do not fit are reported as unread.
tr_may_pile_up() {
	[ -n "$tr_alone" ] && [ -n "$TR_IN_RAM" ] || return 0
	tr_read_memory
	[ "$tr_free" -gt "$TR_RESERVE" ]
}

# tr_read_rest SIZE MOST: once tracing is off. Returns 75 after MOST pages, if there are more.
#> # for each CPU N, with the number of PAGES that its statistics give:
#> dd if="$BUFFER/per_cpu/cpu$N/trace_pipe_raw" bs={1} count="$PAGES" >"$OUT/pages.$N"
tr_read_rest() {
	tr_room=$2 tr_fruitless=''
	tr_may_pile_up || return 0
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
		[ -z "$tr_fruitless" ] || return 0
		tr_fruitless=1 tr_room=$2
	done
	[ "$tr_entries" = 0 ] || [ "$tr_room" -gt 0 ] || return 75
}

# /proc/vmstat is for tr_deliver_oom_kills.
#> grep '' "$BUFFER"/per_cpu/cpu*/stats "$TRACEFS"/saved_cmdlines "$TRACEFS"/saved_tgids >"$OUT/summary"
#> # the host then looks up the trace's addresses in /proc/kallsyms
tr_sum_up() {
	# shellcheck disable=SC2086
	tr_vmstat=$(cd "$TR_BUFFER" && LC_ALL=C exec grep -sF '' per_cpu/cpu*/stats \
		"$TR_TRACEFS/saved_cmdlines" "$TR_TRACEFS/saved_tgids" ${tr_callbacks-} /proc/vmstat)
	[ ${#tr_vmstat} -gt 65536 ] || tr_expect_small "$TR_OUT/work/summary"
	tr_print "$tr_vmstat" end: >"$TR_OUT/work/summary"
}

tr_copy_symbols() {
	tr_copy_if_possible /proc/kallsyms "$TR_OUT/work/kallsyms"
	tr_pack "$TR_OUT/work/kallsyms"
}

# tr_exec_symbols MOST PATTERNS...: replaces a subshell.
tr_exec_symbols() { LC_ALL=C exec grep -m "$@" /proc/kallsyms; }
tr_print_symbols() (tr_exec_symbols "$@")
