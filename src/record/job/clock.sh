# shellcheck shell=sh
# shellcheck disable=SC2154 # variables of the job; see job.sh
#
# Telling the host the time on the trace's clock, without leaving anything in the trace. Each way
# prints a line "now ...", and then the clock's name in brackets. With a CUE, it first prints that,
# and reads the clock only when a line arrives, so that starting a program does not count.

tr_await_cue() { [ -z "$1" ] || { echo "$1" && read -r _; }; }

# tr_time_of_buffer BUFFER CUE: the shell would read the statistics a byte at a time, each from
# another moment. The cue is a file that does not exist, of which grep complains once it runs.
tr_time_of_buffer() {
	(TR_ID=link-$TR_ID && tr_exec clock grep -hF -m 1 now ${2:+"$2" -} "$1/per_cpu/cpu0/stats")
	read -r tr_line <"$1/trace_clock" && tr_print "$tr_line"
}

tr_time_of_timers() {
	[ -r /proc/timer_list ] && tr_await_cue "$1" &&
		{ read -r _ && read -r _ && read -r tr_line; } </proc/timer_list && tr_print "$tr_line [mono]"
}

# Perfetto puts the top-level buffer on that clock while it records the kernel. The host takes only
# times with six decimals, as tracefs prints them.
tr_time_since_boot() {
	read -r tr_line <"$TR_TRACEFS/trace_clock"
	case $tr_line in
	*'[boot]'*) tr_time_of_buffer "$TR_TRACEFS" "$1" ;;
	*) tr_await_cue "$1" && read -r tr_line _ </proc/uptime && tr_print "now up ${tr_line}0000 [boot]" ;;
	esac
}

# tr_tell_time CUE CLOCK [MARKER_FILE]: from the buffer that has this file, while it is there.
tr_tell_time() {
	if [ -e "${3-}" ]; then
		tr_time_of_buffer "${3%/*}" "$1"
		return
	fi
	case $2 in
	mono) tr_time_of_timers "$1" ;;
	boot) tr_time_since_boot "$1" ;;
	*) tr_time_of_buffer "$TR_TRACEFS" "$1" ;;
	esac
}

# tr_await_turn start|collect: in the job, which the host holds while it reads the clock, and until
# the other boards are ready. It goes on by itself if the host does not.
#> # before the {1}, wait until the host has read the clock and the other boards are ready
tr_await_turn() {
	tr_get "may_$1" && [ -z "$tr_value" ] || return 0
	tr_say "waits_to_$1"
	until tr_get "may_$1" && [ -n "$tr_value$tr_alone$tr_closing" ]; do
		[ "$1" = collect ] || [ -z "$TR_END" ] || return 0
		tr_listen
	done
}
