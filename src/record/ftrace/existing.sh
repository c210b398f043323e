# shellcheck shell=sh
# shellcheck disable=SC2034,SC2154 # variables of the job and of tracefs.sh
#
# Reading a buffer that somebody else has filled, and may still be filling. Nothing in tracefs is
# written to.

# tr_find_existing [/instances/NAME]
#> BUFFER=$TRACEFS{1}
tr_find_existing() { TR_BUFFER=$TR_TRACEFS${1-}; }

# tr_survey_existing NAME: prints what existing.c reads, of that buffer and of all others.
tr_survey_existing() (
	tr_find_existing "${1:+/instances/$1}"
	cd "$TR_TRACEFS" || exit
	LC_ALL=C grep -s '^entries:' per_cpu/cpu*/stats instances/*/per_cpu/cpu*/stats /dev/null
	[ -d "$TR_BUFFER" ] && cd "$TR_BUFFER" || exit 0
	[ ! -r per_cpu/cpu0/trace_pipe_raw ] || echo readable:yes
	LC_ALL=C grep -sF '' tracing_on current_tracer set_event events/header_page last_boot_info
	exit 0
)

# tr_each_cpu FUNCTION TEXT: calls it for each CPU in the output of tr_look. tr_gone is the number
# of events that have left the buffer, read or overwritten.
tr_each_cpu() {
	tr_visit=$1 tr_ifs=$IFS IFS=$TR_NEWLINE
	# shellcheck disable=SC2086
	set -- $2
	IFS=$tr_ifs
	for tr_line; do
		case ${tr_line#*:} in
		entries:*) tr_entries=${tr_line##* } ;;
		overrun:*) tr_gone=${tr_line##* } ;;
		bytes:*) tr_bytes=${tr_line##* } ;;
		'read events:'*)
			tr_gone=$((tr_gone + ${tr_line##* })) tr_cpu=${tr_line%%/stats*} tr_cpu=${tr_cpu##*/cpu}
			"$tr_visit"
			;;
		esac
	done
}

tr_set_goal() { eval "tr_goal_$tr_cpu=\$((tr_gone + tr_entries))"; }

# The trace ends at the time of the first look. The second counts every event up to then.
#> grep '' "$BUFFER"/per_cpu/cpu*/stats >"$OUT/before"  # the trace ends here
tr_note_existing() {
	tr_look "$TR_BUFFER" >"$TR_OUT/work/before" && tr_stats=$(tr_look "$TR_BUFFER") || return
	tr_each_cpu tr_set_goal "$tr_stats"
	tr_print "$tr_stats" >"$TR_OUT/work/goal"
	tr_due_before=
	echo 'stop recorder' >&3
}

tr_order_pages() {
	tr_get "goal_$tr_cpu"
	tr_left=$((${tr_value:-0} - tr_gone))
	[ $tr_left -gt 0 ] && [ "$tr_entries" != 0 ] || return 0
	tr_due=$((tr_due + tr_left)) tr_count=$((tr_bytes / tr_size + 1))
	# Of a buffer that is being written, only a share is due.
	[ $tr_left -ge "$tr_entries" ] || tr_count=$((tr_count / (tr_entries / tr_left + 1) + 1))
	[ "$tr_count" -le "$tr_room" ] || tr_count=$tr_room
	tr_room=$((tr_room - tr_count))
	[ "$tr_count" = 0 ] || tr_pairs="$tr_pairs $tr_cpu:$tr_count"
}

# tr_read_existing SIZE MOST: the events that tr_note_existing has counted. Returns 75 after MOST
# pages, if there may be more.
#> # for each CPU N, until the events that were there at the start have been read:
#> dd if="$BUFFER/per_cpu/cpu$N/trace_pipe_raw" bs={1} count="$PAGES" >"$OUT/pages.$N"
tr_read_existing() {
	tr_size=$1 tr_room=$2 tr_fruitless=''
	tr_may_pile_up || return 0
	while [ "$tr_room" -gt 0 ]; do
		tr_pairs='' tr_due=0
		tr_stats=$(tr_look "$TR_BUFFER") || return
		tr_each_cpu tr_order_pages "$tr_stats"
		# Entries that no read yields stay behind, and are reported as unread.
		[ $tr_due != "$tr_due_before" ] || tr_fruitless=x$tr_fruitless
		[ -n "$tr_pairs" ] && [ "$tr_fruitless" != xx ] || return 0
		tr_due_before=$tr_due
		# shellcheck disable=SC2086
		tr_read_pages "$1" $tr_pairs || return
	done
	return 75
}
