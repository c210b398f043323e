# shellcheck shell=sh
# shellcheck disable=SC2034,SC2153,SC2154 # variables shared with job.sh and set by the host
#
# The guard ends a recording on time, and before the board runs out of memory. It is a subshell of
# the job with the highest normal priority, and it stops tracing with builtins alone, since a crowd
# of busy threads can keep the job itself waiting for minutes. The host sets, in KiB:
#
#   TR_RESERVE  the memory that must stay free, with what the recorder writes as it stops
#   TR_COPIES   1 if the recorder, as it stops, makes a copy of all that it has written
#   TR_CMA      the memory that is set aside for devices; TR_CMA_FACTOR is facts.h's cma_factor
#   TR_BUFFERED the most that the recorder keeps in its own memory, and writes only as it stops
#
# TR_CPUS is the number of CPUs. TR_NEEDS_PROGRAM is not empty if the recorder needs answers from
# the program in order to stop.
#
# Its pipe carries a line to start, and an empty one to halt. mksh counts in 32
# bits, so times are in hundredths of a second.

# Sets tr_elapsed to the time since tr_start_clock.
tr_read_clock() {
	read -r tr_now _ </proc/uptime
	tr_elapsed=$(((${tr_now%.*} - ${tr_zero%.*}) * 100 + 1${tr_now#*.} - 1${tr_zero#*.}))
}

tr_start_clock() { read -r tr_zero _ </proc/uptime; }

# Sets tr_total, and tr_free as tr_facts_usable_bytes() does. The shell reads a byte at a time, so
# it goes on to CmaFree only if that can matter.
tr_read_memory() {
	tr_cma=${TR_CMA:-0}
	{
		read -r _ tr_total _ && read -r _ tr_free _ && read -r tr_key tr_value _
		[ "$tr_key" != MemAvailable: ] || tr_free=$tr_value
		if [ "$tr_cma" != 0 ] && [ "$tr_free" -lt $((3 * tr_cma)) ]; then
			while read -r tr_key tr_cma _ && [ "$tr_key" != CmaFree: ]; do :; done
		fi
	} </proc/meminfo
	tr_value=$(((tr_free - ${tr_cma:-0}) * ${TR_CMA_FACTOR:-1}))
	tr_free=$((tr_value < 0 ? 0 : tr_value < tr_free ? tr_value : tr_free))
}

# tr_fits WRITTEN: sets tr_spare to what more the recorder may write, and fails if that is nothing.
# Memory that others use is no reason to stop, since that may be what is traced.
tr_fits() {
	tr_spare=$(((tr_free - tr_needed - TR_COPIES * $1) / (1 + TR_COPIES)))
	[ $tr_spare -gt 0 ] || [ $(($1 + tr_buffered)) -lt 1024 ]
}

# Fails if the next look might come too late.
tr_check_memory() {
	tr_before=$tr_free
	tr_read_memory
	: "${tr_before:=$tr_free}" "${tr_free_at_start:=$tr_free}"
	tr_buffered=$((tr_free < tr_free_at_start ? tr_free_at_start - tr_free : 0))
	tr_buffered=$((tr_buffered < TR_BUFFERED ? tr_buffered : TR_BUFFERED))
	tr_drop=$((tr_before > tr_free ? tr_before - tr_free : 0))
	# Stopping takes a moment, in which as much may go again. A larger drop is not a recorder's.
	tr_needed=$((TR_RESERVE + tr_buffered + 2 * (tr_drop < 8192 ? tr_drop : 8192)))
	# Measuring our files takes a process. They cannot have grown by more than the memory that went,
	# unless others freed some meanwhile; and they cannot be larger than all that is in use.
	tr_written=$((tr_written + tr_drop))
	if [ $((tr_looks += 1)) -lt 10 ]; then
		tr_fits $tr_written && return
	else
		tr_fits $((tr_total - tr_free)) && return
	fi
	tr_limit_own
	tr_line=$(tr_exec guard du -sk "$TR_DIR")
	tr_line=${tr_line%%[!0-9]*}
	tr_written=${tr_line:-$((tr_free_at_start - tr_free))} tr_looks=0
	tr_fits "$tr_written"
}

tr_is_crowded() {
	read -r _ _ _ tr_runnable _ </proc/loadavg
	[ "${tr_runnable%/*}" -gt $((TR_CPUS * 4)) ]
}

tr_raise_if_crowded() {
	tr_is_crowded || return 0
	tr_list_own_threads
	# shellcheck disable=SC2086
	(tr_exec guard renice -n -10 -p "$tr_self" $$ $tr_own_threads)
}

# tr_halt [REASON]: without a reason, the job knows already.
tr_halt() {
	tr_job_lives || exit
	tr_stage_halt
	tr_read_clock
	[ -z "$TR_HALTS" ] || tr_remark "halted $tr_elapsed"
	[ -z "${1-}" ] || echo "stop $1" >&3
	# Where the tracing goes on for a moment, it should not show a stopped program without need.
	if [ -n "${tr_program_pid-}" ] && [ -z "$TR_NEEDS_PROGRAM" ] &&
		{ [ -n "$TR_HALTS" ] || tr_is_crowded; }; then
		kill -STOP "-$tr_program_pid"
	fi
	[ -z "$TR_HALTS" ] || tr_pause 100 || tr_pause 100
	tr_raise_if_crowded
	# It stays until it is dismissed, so that its pid is nobody else's.
	while tr_job_lives; do tr_pause 500; done
	exit
}

# Sets tr_wait to the time until the next look at the memory, and halts if that is short.
tr_watch_memory() {
	tr_check_memory || { tr_remark "low_memory $tr_free" && tr_halt memory; }
	# No recorder is expected to write more than 100 MB a second.
	tr_wait=$((tr_spare / 1000))
	tr_wait=$((tr_wait < 10 ? 10 : tr_wait < 100 ? tr_wait : tr_wait / 100 * 100))
	tr_wait=$((tr_spare <= 0 ? 50 : tr_wait < 500 ? tr_wait : 500))
}

# Only root may do so. The guard works without it, on a board that is not crowded.
tr_raise_guard() {
	(tr_exec guard renice -n -20 -p "$tr_guard_pid")
	tr_raised=1
}

tr_guard() {
	# Whoever terminates the board's shells ends the guard, and with that the recording.
	trap - TERM
	tr_become_helper guard
	tr_guard_pid=$tr_own_pid tr_raised=''
	[ -z "$1" ] || tr_raise_guard
	# Only a recorder's processes can take memory before the first look.
	tr_free=
	[ -z "$TR_HAS_PROCESSES" ] || tr_read_memory
	tr_free_at_start=$tr_free tr_written=0 tr_looks=0 tr_zero=''
	echo "set guard_ready 1" >&3
	until [ -n "$tr_zero" ]; do read -r tr_zero <&6; done
	[ -n "$tr_raised" ] || tr_raise_guard
	while tr_job_lives; do
		tr_wait=500
		[ -z "$TR_IN_RAM" ] || tr_watch_memory
		if [ -n "$TR_HUNDREDTHS" ]; then
			tr_read_clock
			tr_left=$((TR_HUNDREDTHS - tr_elapsed))
			[ $tr_left -gt 0 ] || tr_halt duration
			tr_wait=$((tr_left < tr_wait ? tr_left : tr_wait))
		fi
		tr_pause $tr_wait || tr_halt
		# The clock's coarse steps can make a pause of the right length seem one too short.
		tr_read_clock
		[ -z "$TR_HUNDREDTHS" ] || [ $((tr_elapsed + 1)) -lt "$TR_HUNDREDTHS" ] || tr_halt duration
	done
}

# The rest runs outside the guard.

tr_guard_lives() { [ -e "/proc/$tr_guard_pid/fd/3" ]; }

tr_may_starve() { [ -n "${tr_program_pid-}" ] || tr_is_crowded; }

# tr_start_guard [raised]: with that, it waits until the guard has its priority.
tr_start_guard() {
	tr_guard_ready=
	tr_fork tr_guard "${1-}"
	tr_guard_pid=$!
	while [ -z "$tr_guard_ready" ]; do tr_guard_lives && tr_listen || return; done
}

# tr_tell_guard [LINE]
tr_tell_guard() { [ -p "/proc/$tr_guard_pid/fd/6" ] && echo "${1-}" >"/proc/$tr_guard_pid/fd/6"; }

# The guard may not have come so far as to raise the job's priority.
tr_dismiss_guard() {
	[ -z "$tr_recorded" ] || tr_raise_if_crowded
	[ -z "$tr_guard_pid" ] || ! tr_guard_lives || kill -KILL "$tr_guard_pid"
}
