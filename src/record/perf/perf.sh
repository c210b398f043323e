# shellcheck shell=sh
# shellcheck disable=SC2153,SC2154 # variables of the job; see job.sh
#
# The perf recorder.

# tr_perf_check FREQUENCY ARGUMENTS...: counts the events for an instant, which records nothing.
tr_perf_check() {
	# Not with read, which takes a byte at a time and so gets only the first digit of a sysctl.
	tr_value=$(cat /proc/sys/kernel/perf_event_max_sample_rate)
	if [ "$1" -gt "$tr_value" ]; then
		tr_refuse "the kernel allows $tr_value samples a second, not $1" \
			'remedy: lower --frequency, or raise the sysctl kernel.perf_event_max_sample_rate'
		return
	fi
	shift
	tr_line=$(tr_within perf 25 env TRACEREC_PART="$TR_ID.check" perf stat -x , "$@" true 2>&1)
	case $?:$tr_line in
	0:*'<not supported>'* | 0:*:u,*) ;;
	0:*) return 0 ;;
	124:* | 137:*)
		tr_sweep check
		echo "perf did not answer, or was killed, while it tried its events: $tr_line"
		return 1
		;;
	esac
	tr_value=$(cat /proc/sys/kernel/perf_event_paranoid)
	tr_print "perf cannot open its events (kernel.perf_event_paranoid is $tr_value):" \
		"$tr_line" | head -n 6
	tr_refuse 'remedy: use root or sudo, or set that sysctl to -1; check that perf suits this kernel'
}

# Prints the options of perf record.
tr_perf_list_options() {
	tr_within perf 25 perf record -h 2>&1
	[ $? != 124 ]
}

# tr_perf_note_cpus before|after: what hotplug.c compares.
tr_perf_note_cpus() {
	{
		(tr_exec cpus ls -di /sys/devices/system/cpu/cpu[0-9]*/topology)
		(tr_exec cpus grep -H '' /sys/kernel/uevent_seqnum /proc/softirqs)
	} >"$TR_OUT/work/cpus-$1" 2>/dev/null || :
}

# tr_perf_start ARGUMENTS...: perf starts its command once its events are on, which every version
# can tell us in no other way. The command only waits, and lets perf end with 0.
#> # to follow a process, it also gets --pid "$PID"
#> perf record {1...} --output "$DIR/perf.data" &
tr_perf_start() {
	if [ -n "$TR_PID" ]; then
		tr_family "$TR_PID" || return
		tr_pids=
		for tr_pid in $tr_processes; do tr_pids=$tr_pids${tr_pids:+,}$tr_pid; done
		set -- "$@" --pid "$tr_pids"
	fi
	echo >"$TR_DIR/perf.unfinished" && tr_undo tr_perf_tidy "$TR_DIR/perf.unfinished" || return
	tr_perf_note_cpus before
	# shellcheck disable=SC2016
	tr_spawn perf env HOME="$TR_DIR" perf record "$@" --output "$TR_DIR/perf.data" -- sh -c '
		trap "kill \$!; exit 0" TERM
		exec sleep 2147483647 &
		echo "set perf_ready 1" >&3
		wait'
	tr_await_start perf perf_ready || return
	# Its threads end with the process that it follows, before the job lists them.
	for tr_thread in "/proc/$tr_perf_pid/task"/[0-9]*; do tr_remark "own ${tr_thread##*/} perf"; done
}

# tr_perf_tidy MARK: perf leaves a copy of the vDSO in /tmp if it is killed while it finishes its
# file. One that is no older than the mark is ours, unless another perf runs.
tr_perf_tidy() {
	for tr_file in /tmp/perf-vdso.so-*; do
		# shellcheck disable=SC3013
		if [ ! -e "$1" ] || [ ! -f "$tr_file" ] || [ "$tr_file" -ot "$1" ]; then continue; fi
		tr_nap
		grep -qs '^[0-9]* (perf) [^Z]' /proc/[0-9]*/stat || rm -f "$tr_file"
	done
}

# Once it has finished the file, perf raises the signal again.
#> kill $! && wait  # perf writes its file
tr_perf_stop() {
	[ "$TR_END" != cancel ] || tr_signal perf KILL
	# Not after it has finished its file, which can take long.
	tr_signal perf TERM
	tr_perf_note_cpus after
	tr_finish perf 0 143 || return
	# It may end well with a file that a full disk has cut short.
	tr_has_room || tr_note no_room
	rm -f "$TR_DIR/perf.unfinished"
}

#> mv "$DIR/perf.data" "$OUT"
#> cat /proc/kallsyms >"$OUT/kallsyms"
#> # the host then asks for the programs and libraries that were sampled
tr_perf_collect() {
	mv "$TR_DIR/perf.data" "$TR_OUT" || return
	tr_copy_if_possible /proc/kallsyms "$TR_OUT/kallsyms"
}

# tr_perf_bring NAME PATH: a file whose symbols the host wants, while tr_perf_room bytes are left.
tr_perf_bring() {
	[ -f "$2" ] && [ -r "$2" ] || return 0
	# Buildroot has no stat, and BusyBox's wc would read all of a file that is too large.
	# shellcheck disable=SC2012
	tr_value=$(ls -Ln "$2" | { read -r _ _ _ _ tr_line _ && echo "$tr_line"; })
	# mksh counts in 32 bits.
	[ -n "$tr_value" ] && [ ${#tr_value} -le 9 ] || return 0
	[ "$tr_value" -le "$tr_perf_room" ] || return 0
	tr_read_memory
	[ -z "$TR_IN_RAM" ] || [ $((tr_value / 1024)) -lt $((tr_free / 2)) ] || return 0
	tr_perf_room=$((tr_perf_room - tr_value))
	tr_copy_if_possible "$2" "$TR_OUT/work/$1"
}
