# shellcheck shell=sh
# shellcheck disable=SC2034,SC2154 # variables shared with mounts.sh and the job
#
# One look at the board, which prints what board/facts.c reads, and sets:
#
#   TR_SCRATCH  a folder for temporary files  TR_SHARED  the folder of the locks
#   TR_SHA256   the command that hashes       TR_IN_RAM  not empty if TR_SCRATCH takes up memory
#   TR_BOOT     the kernel's boot id          TR_DUMP    the command that prints files for dump.c

# tr_fact KEY:VALUE...: they are printed together, since each write costs the SSH server a packet.
tr_fact() { for tr_text; do tr_facts=$tr_facts$TR_NEWLINE$tr_text; done; }

tr_can_trace() { [ -w "$TR_TRACEFS/tracing_on" ] && [ -r "$TR_TRACEFS/available_events" ]; }

tr_find_sha256() {
	TR_SHA256=sha256sum
	tr_has sha256sum && return
	for TR_SHA256 in 'busybox sha256sum' 'toybox sha256sum' 'openssl dgst -sha256 -r' ''; do
		case $($TR_SHA256 </dev/null 2>&1) in e3b0c442*) return ;; esac
	done
}

# BusyBox's test goes by a folder's mode alone, and so calls a read-only one writable.
tr_is_writable() {
	[ -w "$1" ] && tr_find_mount "$1" || return
	case $tr_options in ro | ro,*) ;; *) return 0 ;; esac
	mkdir "$1/tracerec-probe-$$" 2>/dev/null && rmdir "$1/tracerec-probe-$$"
}

# tr_find_scratch CHOSEN
tr_find_scratch() {
	TR_IN_RAM='' tr_found=''
	for TR_SHARED in /tmp /var/tmp /data/local/tmp /dev/shm /run /var/run "${HOME:-/}"; do
		tr_is_writable "$TR_SHARED" && tr_found=1 && break
	done
	[ -n "$tr_found" ] || TR_SHARED=/tmp
	TR_SCRATCH=${1:-$TR_SHARED}
	case $TR_SCRATCH in /*) ;; *) TR_SCRATCH=$PWD/$TR_SCRATCH ;; esac
	if [ "$TR_SCRATCH" != "$TR_SHARED" ]; then
		tr_is_writable "$TR_SCRATCH" || return 0
		[ -n "$tr_found" ] || TR_SHARED=$TR_SCRATCH
	elif [ -z "$tr_found" ]; then
		return 0
	fi
	tr_fact scratch_writable:yes
	# An overlay's upper layer is often a tmpfs.
	case $tr_type:$tr_source in
	tmpfs:* | ramfs:* | rootfs:* | devtmpfs:* | overlay:* | *:/dev/zram* | *:/dev/ram*)
		TR_IN_RAM=1
		tr_fact scratch_in_ram:yes
		;;
	esac
}

tr_list_systems() {
	for tr_name in $tr_systems; do set -- "$@" "events/$tr_name"/*; done
	tr_fact "listed_systems:$tr_systems" "listed_events:$*"
}

tr_print_files() {
	tr_fact "tracefs:$TR_TRACEFS" "mounts_tracefs:$TR_MOUNTS"
	tr_can_trace && tr_fact can_trace:yes
	for tr_name in instances set_ftrace_filter set_graph_function synthetic_events \
		events/syscalls events/block events/sched/sched_switch/hist \
		events/sched/sched_switch/trigger options/stacktrace options/event-fork \
		options/function-fork options/copy_trace_marker kprobe_events uprobe_events; do
		[ ! -e "$TR_TRACEFS/$tr_name" ] || tr_fact "tracefs_files:$tr_name"
	done
	set -- /proc/sys/kernel/hostname /proc/sys/kernel/osrelease /proc/sys/kernel/version \
		/proc/sys/kernel/arch /proc/sys/kernel/random/boot_id /proc/meminfo /proc/vmstat \
		/proc/modules /proc/sys/kernel/perf_event_paranoid /proc/sys/kernel/kptr_restrict \
		/sys/devices/system/cpu/online /sys/devices/system/cpu/possible \
		/sys/kernel/security/lockdown /sys/block/*/dev
	(
		cd "${TR_TRACEFS:-/}" || cd / || exit
		if [ -n "$tr_systems" ]; then tr_list_systems; else set -- "$@" available_events; fi
		tr_print "$tr_facts"
		LC_ALL=C exec $TR_DUMP "$@" available_tracers trace_clock events/header_page \
			instances/*/last_boot_info
	) 2>/dev/null
	return 0
}

# tr_probe SCRATCH HOST_BOOT_ID [PROGRAMS [SYSTEMS]]: PROGRAMS are further names to look for, as one
# word. With SYSTEMS, only their events are listed.
# Nothing is ever mounted under the kernel that the host runs on.
tr_probe() {
	read -r TR_BOOT </proc/sys/kernel/random/boot_id
	TR_MAY_MOUNT='' tr_facts=${TR_NEWLINE}facts: tr_systems=${4-}
	if tr_is_ours /proc/sys; then
		tr_fact root:yes
		[ -z "$2" ] || [ -z "$TR_BOOT" ] || [ "$2" = "$TR_BOOT" ] || TR_MAY_MOUNT=1
	fi
	tr_find_tracefs
	tr_find_sha256
	# head does not repeat the file's name on each line.
	TR_DUMP='head -n 1000000'
	tr_has head || TR_DUMP='grep ^'
	tr_find_scratch "$1"
	tr_fact "scratch:$TR_SCRATCH" "sha256:$TR_SHA256" "user:${SUDO_USER:-${USER:-${LOGNAME-}}}"
	[ -e /proc/sys/kernel/arch ] || tr_fact "/proc/sys/kernel/arch:$(uname -m)"
	for tr_name in dd grep sed sleep tail sudo ${3-}; do
		type "$tr_name" && tr_fact "programs:$tr_name"
	done >/dev/null 2>&1
	for tr_name in "$TR_SCRATCH"/tracerec-job-*; do
		tr_is_ours "$tr_name" && ! tr_is_job "$tr_name" && tr_fact "leftovers:$tr_name"
	done
	tr_with_tracefs tr_print_files && return
	TR_TRACEFS='' TR_MOUNTS=''
	tr_fact mount_failed:yes
	tr_print_files
}
