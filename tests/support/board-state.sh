#!/bin/sh
# Prints, one fact a line, everything that a recording could leave behind on a board.
sed 's/^/mount /' /proc/mounts

# Of the filters and triggers only a few are read: there are thousands.
# shellcheck disable=SC2016 # the inner shell expands it
settings='cd /sys/kernel/tracing || exit
for dir in . instances/*; do
	[ -d "$dir" ] || continue
	echo "instance $dir"
	for name in tracing_on current_tracer trace_clock buffer_size_kb buffer_percent set_event \
		tracing_cpumask set_event_pid set_ftrace_pid set_ftrace_filter set_ftrace_notrace \
		set_graph_function set_graph_notrace max_graph_depth trace_options tracing_thresh \
		saved_cmdlines_size dynamic_events events/sched/sched_switch/filter \
		events/sched/sched_waking/filter events/sched/sched_switch/trigger \
		events/sched/sched_waking/trigger osnoise/cpus osnoise/options osnoise/print_stack \
		osnoise/period_us osnoise/runtime_us osnoise/timerlat_period_us \
		osnoise/stop_tracing_us osnoise/stop_tracing_total_us; do
		[ ! -e "$dir/$name" ] || set -- "$@" "$dir/$name"
	done
done
grep -H "^[^#]" "$@"'
if [ -e /sys/kernel/tracing/trace ]; then
	found=$(eval "$settings")
else
	# Nobody else sees this mount, and it ends with the shell.
	found=$(unshare -m sh -c "mount -t tracefs tracefs /sys/kernel/tracing && $settings") || exit
fi
# The kernel allocates the top-level buffer at its first use, and nothing can undo that.
printf '%s\n' "$found" |
	sed 's/[0-9]* (expanded: \([0-9]*\))/\1/; s/\(buffer_size_kb:\)14[01][0-9]$/\1default/'
grep -H '' /proc/sys/kernel/kptr_restrict /proc/sys/kernel/perf_event_paranoid \
	/proc/sys/kernel/ftrace_enabled

# Processes, without kernel threads, zombies, the SSH servers' children and this script.
set -- /proc/[0-9]*/stat
cat "$@" 2>/dev/null | awk -v self=$$ -v server="$PPID" '{
	pid = $1; name = $0
	sub(/^[^(]*\(/, "", name); sub(/\)[^)]*$/, "", name)
	sub(/.*\) /, "") # $1 is now the state, and $2 the parent
	if (pid != 2 && $2 != 2 && $1 != "Z" && pid != self && pid != server &&
		name !~ /^(dropbear$|sshd-)/)
		print "process", pid, name
}'

# init keeps utmp and sudo its time stamps, and LTTng never removes its meeting places.
find /tmp /var/tmp /dev/shm /run /root /home -mindepth 1 ! -name utmp ! -name 'lttng-ust-wait-*' \
	! -path '/run/sudo*' ! \( -type d -path '*/*lttng*' ! -name 'tracerec*' \) 2>/dev/null |
	sed 's/^/file /'
sed 's/^\([^ ]*\).*/module \1/' /proc/modules
