# shellcheck shell=sh
# shellcheck disable=SC2034,SC2154 # variables of the job; see job.sh
#
# The kernel's log. It is read before and after the recording, so nothing of ours runs meanwhile.
# dmesg will not do: it gives no times unless printk.time is on, and no numbers to count a loss by.

tr_kmsg_check() {
	true 2>/dev/null </dev/kmsg ||
		tr_refuse "the kernel's log /dev/kmsg cannot be read" \
			'remedy: use root or sudo, or set the sysctl kernel.dmesg_restrict to 0; the kernel needs CONFIG_PRINTK, and no printk.devkmsg=off'
}

# tr_kmsg_read FILE: the log has no end, so dd is ended once it waits. It fails when the kernel
# overwrites the message that it was about to read, and then starts again.
tr_kmsg_read() {
	for _ in 1 2 3 4 5; do
		(tr_exec kmsg dd if=/dev/kmsg bs=8192 count=1000000 >"$1") 2>/dev/null &
		tr_state=R
		while read -r _ _ tr_state _ 2>/dev/null <"/proc/$!/stat"; do
			case $tr_state in
			S) kill -KILL $! && { wait $! 2>/dev/null || :; } && return ;;
			T) kill -CONT $! ;;
			Z) break ;;
			esac
		done
		wait $! && return
	done
	echo "cannot copy the kernel's log: it is overwritten too fast, or the scratch folder is full"
	return 1
}

#> dd if=/dev/kmsg bs=8192 | tail -n 8 >"$OUT/work/kmsg-before"  # ended once it waits
tr_kmsg_start() {
	tr_kmsg_read "$TR_DIR/kmsg" &&
		(tr_exec kmsg tail -n 8 "$TR_DIR/kmsg") >"$TR_OUT/work/kmsg-before"
}

# A log that cannot be read now is reported as missing, and must not cost the trace.
#> dd if=/dev/kmsg bs=8192 >"$DIR/kmsg"  # ended once it waits
tr_kmsg_stop() {
	[ "$TR_END" != cancel ] || return 0
	tr_kmsg_read "$TR_DIR/kmsg" || rm -f "$TR_DIR/kmsg"
}

#> mv "$DIR/kmsg" "$OUT/work/kmsg-after"
tr_kmsg_collect() { [ ! -e "$TR_DIR/kmsg" ] || mv "$TR_DIR/kmsg" "$TR_OUT/work/kmsg-after"; }

# tr_kmsg_make_clock NAME CLOCK: an idle instance, whose statistics tell the time on that clock.
#> mkdir "$TRACEFS"/instances/tracerec-ID-{1}
#> echo 0 >"$TRACEFS"/instances/tracerec-ID-{1}/tracing_on
#> echo 4 >"$TRACEFS"/instances/tracerec-ID-{1}/buffer_size_kb
#> echo {2} >"$TRACEFS"/instances/tracerec-ID-{1}/trace_clock
#< rmdir "$TRACEFS"/instances/tracerec-ID-{1}
tr_kmsg_make_clock() {
	set -- "$TR_INSTANCE" "${TR_BUFFER-}" "$1" "$2"
	TR_INSTANCE=${1%.*}-$3.${1##*.}
	tr_use_instance && tr_set tracing_on 0 && tr_set buffer_size_kb 4 && tr_set trace_clock "$4"
	set -- "$1" "$2" $?
	TR_INSTANCE=$1 TR_BUFFER=$2
	return "$3"
}

# Reads the trace's clock between two readings of the log's, a few times.
#> grep -h 'now ts' "$TRACEFS"/instances/tracerec-ID-*/per_cpu/cpu0/stats >>"$DIR/kmsg-clocks"
tr_kmsg_compare_clocks() {
	set -- "${TR_INSTANCE%.*}-log.${TR_INSTANCE##*.}/per_cpu/cpu0/stats" \
		"${TR_INSTANCE%.*}-trace.${TR_INSTANCE##*.}/per_cpu/cpu0/stats"
	(tr_exec kmsg grep -h '^now ts' "$@" "$@" "$@" "$@" "$1") >>"$TR_DIR/kmsg-clocks"
}
