# shellcheck shell=sh
# shellcheck disable=SC2034,SC2153,SC2154 # job.sh sets TR_PID, and tr_family sets tr_threads
#
# What the tracefs and trace-cmd recorders share. TR_BUFFER is the folder of the buffer in use:
# our own instance, or else tracefs itself or a persistent instance, where every change is first
# saved.

# tr_setting FILE: sets tr_setting to what, written to the file, restores it.
tr_setting() {
	tr_setting=$(cat "$1") || return
	case $1 in
	*/trace_clock) tr_setting=${tr_setting#*[} tr_setting=${tr_setting%]*} ;;
	# "7 (expanded: 1408)" until first use. Writing 7 would make the next user lose events.
	*/buffer_size_kb) tr_setting=${tr_setting##* } tr_setting=${tr_setting%)} ;;
	*/filter) case $tr_setting in none | *parse_error*) tr_setting=0 ;; esac ;;
	*)
		case $tr_setting in
		'#'* | 'no pid') tr_setting= ;;
		# A list of functions shows the module of each, and does not take it back.
		*' ['*) tr_setting=$(sed 's/ \[.*\]$//' "$1") ;;
		esac
		;;
	esac
}

# A list of pids whose processes have all ended reads as empty too, and lets nothing through.
# The filter of a probe goes with the probe.
tr_put_back() {
	[ -e "$1" ] || return 0
	[ -n "$2" ] || { true >"$1"; return; }
	{ tr_setting "$1" && [ "$tr_setting" = "$2" ]; } || tr_put "$1" "$2"
}

# tr_save FILE...: paths from the top of tracefs; a kernel may lack some.
tr_save() {
	for tr_path; do
		case $tr_path in /*) ;; *) tr_path=$TR_TRACEFS/$tr_path ;; esac
		[ -w "$tr_path" ] || continue
		tr_setting "$tr_path" || return
		if [ "$tr_setting" = X ]; then # the CPUs' buffers differ in size
			tr_save "$TR_TRACEFS"/per_cpu/cpu*/buffer_size_kb
		else
			tr_undo tr_put_back "$tr_path" "$tr_setting"
		fi || return
	done
}

#> echo {2} >"$TRACEFS"/{1}
#< # write the earlier value back to $TRACEFS/{1}
tr_set_global() { tr_save "$1" && tr_put "$TR_TRACEFS/$1" "$2"; }

# tr_set FILE VALUE: in our buffer.
#> echo {2} >"$BUFFER"/{1}
tr_set() {
	[ "$TR_BUFFER" = "$TR_INSTANCE" ] || tr_save "$TR_BUFFER/$1" || return
	tr_put "$TR_BUFFER/$1" "$2"
}

#> [ ! -e "$BUFFER"/{1} ] || echo {2} >"$BUFFER"/{1}
tr_set_if_there() { [ ! -e "$TR_BUFFER/$1" ] || tr_set "$@"; }

# For undoing, when the instance may be gone already.
#> echo {2} >{1}
tr_put_if_there() { [ ! -e "$1" ] || tr_put "$@"; }

tr_append() {
	tr_print "$2" >>"$1" || { tr_print "cannot add \"$2\" to $1"; return 1; }
}

# tr_enable SYSTEM:EVENT|SYSTEM:*...: a write to set_event would search all events for each.
#> echo {each} >>"$BUFFER"/set_event
tr_enable() {
	[ "$TR_BUFFER" = "$TR_INSTANCE" ] || tr_undo tr_put_back "$TR_BUFFER/set_event" '' || return
	for tr_event; do
		tr_event=${tr_event%%:*}/${tr_event#*:}
		tr_put "$TR_BUFFER/events/${tr_event%/\*}/enable" 1 || return
	done
}

#> echo '!'{2} >>{1}
tr_untrigger() { tr_print "!$2" 2>/dev/null >>"$1" || :; }

# tr_trigger SYSTEM/EVENT TEXT. An instance with histogram triggers cannot be removed.
#> echo {2} >>"$BUFFER"/events/{1}/trigger
#< echo '!'{2} >>"$BUFFER"/events/{1}/trigger
tr_trigger() {
	tr_undo tr_untrigger "$TR_BUFFER/events/$1/trigger" "$2" &&
		tr_append "$TR_BUFFER/events/$1/trigger" "$2"
}

# tr_follow FILE: limits the buffer to $TR_PID and its family.
#> echo "$PID" >>"$BUFFER"/{1}
tr_follow() {
	tr_family "$TR_PID" || return
	[ "$TR_BUFFER" = "$TR_INSTANCE" ] || tr_save "$TR_BUFFER/$1" || return
	for tr_pid in $tr_threads; do tr_append "$TR_BUFFER/$1" "$tr_pid" || return; done
}

# Someone who has one of its files open keeps an instance busy; a killed reader soon lets go.
tr_remove_instance() {
	for _ in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20; do
		[ -d "$1" ] || return 0
		rmdir "$1" 2>/dev/null && return
		echo 0 >"$1/tracing_on"
		tr_nap
	done
	true >"$1/set_event"
	rmdir "$1"
}

# tr_regrow SMALL DEFAULT. On Linux 6.1, resizing any instance cancels the growth that the unused
# top-level buffer gets at first use, and its next user would record into 7 KB.
tr_regrow() {
	read -r tr_size <"$TR_TRACEFS/buffer_size_kb"
	[ "$tr_size" != "$1" ] || tr_put "$TR_TRACEFS/buffer_size_kb" "$2"
}

# Before the instance is made. As TR_FOLDER_HOOK, it has the job make it with its own folder.
tr_order_instance() {
	read -r tr_size _ tr_default <"$TR_TRACEFS/buffer_size_kb"
	[ -z "$tr_default" ] || tr_undo tr_regrow "$tr_size" "${tr_default%)}" || return
	tr_also=$TR_INSTANCE
	tr_undo tr_remove_instance "$TR_INSTANCE"
}

#> BUFFER=$TRACEFS/instances/tracerec-ID
#> mkdir "$BUFFER"
#< rmdir "$BUFFER"
tr_use_instance() {
	TR_BUFFER=$TR_INSTANCE
	[ -d "$TR_INSTANCE" ] || { tr_order_instance && mkdir "$TR_INSTANCE"; }
}

tr_someone_traces() {
	tr_busy "someone else is tracing with ftrace: $1" \
		"remedy: wait for them, or record plain events with --tool tracefs, which needs no shared setting; if it is left over, 'tracerec fetch' saves what it has traced, and 'trace-cmd reset' on the board clears it"
}

tr_check_nobody_traces() {
	read -r tr_line <"$TR_TRACEFS/current_tracer"
	[ "$tr_line" = nop ] || { tr_someone_traces "the tracer $tr_line is on"; return; }
	tr_line=
	read -r tr_line <"$TR_TRACEFS/set_event"
	[ -z "$tr_line" ] || tr_someone_traces "the event $tr_line is on"
}

tr_top_level_is_empty() { ! grep -qs '^entries: [1-9]' "$TR_TRACEFS"/per_cpu/cpu*/stats; }

# Applications and drivers write text there whether anybody traces or not, but events are what
# somebody has recorded. Those are the oldest lines, and a writer could keep a reader going for ever.
tr_top_level_has_events() {
	tr_line=$(LC_ALL=C sed -n -e 500q -e '/: tracing_mark_write: /d' \
		-e 's/^.*\] .*[0-9]: \([A-Za-z0-9_][A-Za-z0-9_]*\)[:( ].*/\1/p' "$TR_TRACEFS/trace")
	tr_seen=' '
	for tr_name in $tr_line; do
		case $tr_seen in *" $tr_name "*) continue ;; esac
		tr_seen="$tr_seen$tr_name "
		for tr_path in "$TR_TRACEFS"/events/*/"$tr_name" \
			"$TR_TRACEFS/events/syscalls/sys_enter_${tr_name#sys_}"; do
			[ ! -d "$tr_path" ] || return 0
		done
	done
	return 1
}

# Using the top-level buffer would wipe what is in it.
tr_check_top_level() {
	tr_check_nobody_traces || return
	tr_stray=
	tr_top_level_is_empty && return
	tr_stray=1
	! tr_top_level_has_events ||
		tr_busy "the top-level trace buffer holds events that someone may want, such as $tr_name" \
			"remedy: 'tracerec fetch' makes a recording of them; if nobody wants them, run 'echo >$TR_TRACEFS/trace' on the board"
}

# The roots and the depth of function_graph hold for all instances.
#> # give up if somebody else uses the tracer function_graph
tr_check_graph() {
	tr_line=$(grep -ls function_graph "$TR_TRACEFS/current_tracer" \
		"$TR_TRACEFS"/instances/*/current_tracer)
	[ -z "$tr_line" ] || tr_someone_traces "function_graph is on in ${tr_line%%/current_tracer*}"
}

tr_list_filters() { (cd "${1:-$TR_TRACEFS}" && exec grep -slvx none events/*/*/filter); }

# tr_empty_global FILE...: lists that narrow a trace without a word.
#> : >"$TRACEFS"/{each}
#< # write the earlier value back to $TRACEFS/{each}
tr_empty_global() {
	for tr_list; do
		[ -w "$TR_TRACEFS/$tr_list" ] || continue
		tr_save "$tr_list" && true >"$TR_TRACEFS/$tr_list" || return
	done
}

# tr_reset_shared_buffer PREFIX: what an earlier user left in TR_BUFFER would silently hide events.
# Clearing also resets the counters. PREFIX leads there from the top of tracefs.
tr_reset_shared_buffer() {
	tr_undo tr_put "$TR_BUFFER/trace" '' && tr_put "$TR_BUFFER/trace" '' &&
		tr_empty_global "$1set_event_pid" "$1set_event_notrace_pid" "$1set_ftrace_pid" \
			"$1set_ftrace_notrace_pid" "$1set_ftrace_notrace" &&
		tr_set_if_there options/markers 1 && tr_set_if_there options/stacktrace 0 || return
	for tr_filter in $(tr_list_filters "$TR_BUFFER"); do tr_set "$tr_filter" 0 || return; done
}

#> BUFFER=$TRACEFS  # shared by all; give up if somebody else traces there
#> echo 0 >"$BUFFER"/tracing_on
#> # keep a copy of any text in the buffer, and clear its filters and lists of pids
#> echo 1 >"$BUFFER"/options/markers
#> echo 0 >"$BUFFER"/options/stacktrace
#> echo >"$BUFFER"/trace
#< # write the earlier value back to each file of $TRACEFS that was changed
#< echo >"$BUFFER"/trace
tr_use_top_level() {
	TR_BUFFER=$TR_TRACEFS
	tr_check_top_level && tr_set tracing_on 0 || return
	[ -z "$tr_stray" ] || cat "$TR_TRACEFS/trace" >"$TR_OUT/top-level-buffer.txt" || return
	tr_reset_shared_buffer ''
}

# From Linux 6.12 on, one buffer at a time gets what trace_printk() writes. Removing the instance
# gives that back to the top level.
#> echo 1 >"$BUFFER"/options/trace_printk_dest  # unless somebody else has it
tr_take_printk() {
	read -r tr_line <"$TR_TRACEFS/options/trace_printk_dest" &&
		if [ "$tr_line" = 1 ] && tr_check_nobody_traces >/dev/null; then
			tr_set options/trace_printk_dest 1
		else
			true >"$TR_OUT/work/no-printk"
		fi
}

# tr_note_time from|to: the buffer's clock, if it still records. The shell reads it a digit at a
# time, which at worst makes it a little early.
#> grep 'now ts' "$BUFFER"/per_cpu/cpu0/stats >"$OUT"/work/time-{1}
tr_note_time() {
	tr_key=
	while read -r tr_key _ tr_value && [ "$tr_key" != now ]; do :; done <"$TR_BUFFER/per_cpu/cpu0/stats"
	# Looked at last, since the job and its guard may be halting at once.
	read -r tr_line <"$TR_BUFFER/tracing_on"
	[ "$tr_key $tr_line" != 'now 1' ] || tr_print "$tr_value" >"$TR_OUT/work/time-$1" || :
}

tr_check_functions_on() {
	[ "$(cat /proc/sys/kernel/ftrace_enabled 2>/dev/null)" != 0 ] ||
		tr_refuse 'function tracing is turned off on the board' \
			"remedy: run 'sysctl kernel.ftrace_enabled=1' there"
}

# The rest tries things where no event or tracer is on. Each returns 10 for "no".

# A new instance's files belong to root, so an account that traces through a group cannot use one.
tr_instance_works() {
	[ -w "$TR_TRACEFS/instances" ] || return 10
	tr_use_instance || return
	[ -w "$TR_INSTANCE/tracing_on" ] || return 10
}

# tr_prepare_try FILE
tr_prepare_try() {
	tr_instance_works && return
	[ $? = 10 ] || return 1
	TR_BUFFER=$TR_TRACEFS
	tr_unlocked ftrace && tr_check_top_level && tr_save "$1"
}

# tr_try_filter SYSTEM/EVENT EXPRESSION: on failure, prints the kernel's complaint.
tr_try_filter() {
	tr_prepare_try "events/$1/filter" || return
	tr_print "$2" 2>/dev/null >"$TR_BUFFER/events/$1/filter" && return
	cat "$TR_BUFFER/events/$1/filter"
	return 10
}

tr_try_function() {
	tr_prepare_try set_ftrace_filter || return
	[ -e "$TR_BUFFER/set_ftrace_filter" ] ||
		tr_refuse 'the kernel cannot trace chosen functions' \
			'remedy: build it with CONFIG_DYNAMIC_FTRACE' || return
	tr_print "$1" 2>/dev/null >"$TR_BUFFER/set_ftrace_filter" || return 10
	# A pattern that matches nothing in a module is kept for later, and reads back as it was given.
	case $1 in *:mod:*) grep -q '^[^#:]*$' "$TR_BUFFER/set_ftrace_filter" || return 10 ;; esac
}

# tr_instance_has FILE [WORD]
tr_instance_has() {
	tr_instance_works || return
	[ -e "$TR_BUFFER/$1" ] && { [ $# = 1 ] || grep -qw "$2" "$TR_BUFFER/$1"; } || return 10
}
