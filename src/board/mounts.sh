# shellcheck shell=sh
# shellcheck disable=SC2034,SC2154 # results for callers, and a variable that a trap sets
#
# Finding tracefs, and mounting it for as long as it is needed where the board has not.
#
#   TR_TRACEFS    where it is, or will be     TR_MOUNTS  not empty if it is ours to mount
#   TR_MAY_MOUNT  not empty if tracerec may mount anything on this board
#
# Our mount has the source "tracerec". Each shell that needs it keeps it open as descriptor 8, so
# the kernel refuses to unmount it for any but the last of them. Children must close that.

# tr_find_mount FOLDER: sets tr_source, tr_type and tr_options to those of the mount that holds it.
tr_find_mount() {
	tr_source='' tr_type='' tr_options='' tr_longest='' tr_here=$PWD
	cd -P "$1" 2>/dev/null || return
	set -- "${PWD%/}/"
	cd "$tr_here" 2>/dev/null || cd / || return
	while read -r tr_a tr_where tr_b tr_c _; do
		case $1 in "${tr_where%/}"/*) ;; *) continue ;; esac
		[ ${#tr_where} -lt ${#tr_longest} ] ||
			tr_longest=$tr_where tr_source=$tr_a tr_type=$tr_b tr_options=$tr_c
	done </proc/mounts
}

tr_find_tracefs() {
	TR_TRACEFS=${TRACEREC_TRACEFS-} TR_MOUNTS=
	[ -z "$TR_TRACEFS" ] || return 0
	tr_debugfs=
	while read -r tr_source tr_where tr_type _; do
		case $tr_type:$tr_source in
		tracefs:tracerec) [ -n "$TR_MAY_MOUNT" ] || tr_debugfs=$tr_where ;;
		tracefs:*) [ "$TR_TRACEFS" = /sys/kernel/tracing ] || TR_TRACEFS=$tr_where ;;
		debugfs:tracerec) ;;
		debugfs:*) tr_debugfs=$tr_where/tracing ;;
		esac
	done </proc/mounts
	: "${TR_TRACEFS:=$tr_debugfs}"
	[ -d "$TR_TRACEFS" ] || [ ! -x "${TR_TRACEFS%/*}" ] || TR_TRACEFS=
	if [ -z "$TR_TRACEFS" ] && [ -n "$TR_MAY_MOUNT" ] && [ -d /sys/kernel/tracing ]; then
		TR_TRACEFS=/sys/kernel/tracing TR_MOUNTS=1
	fi
}

# Another recording may unmount it just before it is opened.
tr_hold_tracefs() {
	[ -n "${TR_MOUNTS-}" ] || return 0
	for _ in 1 2 3; do
		exec 8<"$TR_TRACEFS"
		[ ! -e /proc/self/fd/8/trace ] || return 0
		exec 8<&-
		tr_line=$(mount -t tracefs tracerec "$TR_TRACEFS" 2>&1)
	done
	tr_refuse "cannot mount tracefs on the board: $tr_line" \
		'remedy: build the kernel with CONFIG_FTRACE and CONFIG_EVENT_TRACING'
}

tr_tracefs_is_held() {
	for tr_held in /proc/[0-9]*/fd/8; do
		# shellcheck disable=SC3013 # ash, dash, bash and mksh all have -ef
		[ ! "$tr_held" -ef "$TR_TRACEFS" ] || return 0
	done
	return 1
}

tr_release_tracefs() {
	[ -n "${TR_MOUNTS-}" ] || return 0
	exec 8<&-
	for _ in 1 2 3; do
		tr_find_mount "$TR_TRACEFS"
		if [ "$tr_source" != tracerec ] || umount "$TR_TRACEFS" 2>/dev/null || tr_tracefs_is_held
		then
			return 0
		fi
		tr_nap
	done
	# An application has opened trace_marker meanwhile. It can go on using that.
	umount -l "$TR_TRACEFS"
}

# tr_with_tracefs COMMAND...: it may run in a subshell.
tr_with_tracefs() {
	if [ -z "${TR_MOUNTS-}" ]; then
		"$@"
		return
	fi
	(
		trap 'tr_status=$?; tr_release_tracefs >/dev/null; exit $tr_status' EXIT
		tr_hold_tracefs && "$@"
	)
}
