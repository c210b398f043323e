# shellcheck shell=sh
# shellcheck disable=SC2034,SC2154 # variables shared with job.sh and processes.sh
#
# What a recording did to the board, for record/deliver/remarks.c: which threads were its own, when it
# stopped, and whether the kernel ran out of memory. The host sets TR_OOM_KILLS to the count before.

# tr_remark LINE...: a full scratch folder is noticed elsewhere.
tr_remark() {
	[ ! -e "$TR_DIR/remarks" ] || tr_print "$@" >>"$TR_DIR/remarks" || :
} 2>/dev/null

# Sets tr_own_pid to this shell's. In a subshell, $$ is still the session's.
tr_find_self() { for tr_own_pid in /proc/self/task/*; do tr_own_pid=${tr_own_pid##*/}; done; }

# tr_own [NAME]: notes that this shell is ours, and about to become the program NAME.
tr_own() { [ -e "$TR_DIR/listed" ] || { tr_find_self && tr_remark "own $tr_own_pid ${1-}"; }; }

# For each round of a loop that may start programs: the list must not grow for as long as that runs.
tr_limit_own() {
	[ $((tr_rounds += 1)) != 400 ] || { tr_remark 'many 1' && true >"$TR_DIR/listed"; }
}

# tr_exec PART PROGRAM...: replaces a subshell. Whatever runs during a recording starts this way.
tr_exec() {
	trap - HUP PIPE TERM
	export "TRACEREC_PART=$TR_ID.$1"
	[ "$1" = program ] || tr_own "${2##*/}"
	shift
	# mksh passes on only the descriptors that are named.
	[ ! -e /proc/self/fd/3 ] || exec "$@" 3>&3
	exec "$@"
}

# The session's shell, and those of its ancestors that carry its connection.
tr_remark_link() {
	read -r tr_name </proc/$$/comm
	tr_remark "shell $tr_name" "own $$ "
	tr_pid=$PPID
	while read -r tr_name <"/proc/$tr_pid/comm"; do
		case $tr_name in
		dropbear* | adbd) tr_remark "link $tr_pid $tr_name" && break ;;
		sshd*) tr_remark "link $tr_pid $tr_name" ;;
		sudo | tracerec) tr_remark "own $tr_pid $tr_name" ;;
		*) break ;;
		esac
		read -r _ _ _ tr_pid _ <"/proc/$tr_pid/stat" || break
	done
} 2>/dev/null

# Not with -F: busybox then stops at the first NUL.
tr_find_marked() {
	export LC_ALL=C
	tr_exec list grep -lE "TRACEREC_($1)" /proc/[0-9]*/environ
}

# Sets tr_own_threads to those of the recorders and of the daemons that were started for them.
tr_list_own_threads() {
	tr_own_threads=
	[ -n "$TR_HAS_PROCESSES" ] || return 0
	tr_found=$(tr_find_marked "PART=$TR_ID\\.|STARTED_THIS=")
	tr_users=${tr_program_pid:+$(tr_find_marked "PART=$TR_ID\\.program")}
	for tr_file in $tr_found; do
		case $tr_users in *"$tr_file"*) continue ;; esac
		for tr_thread in "${tr_file%/environ}"/task/[0-9]*; do
			read -r tr_name <"$tr_thread/comm" || continue
			tr_own_threads="$tr_own_threads ${tr_thread##*/}"
			tr_remark "own ${tr_thread##*/} $tr_name"
		done
	done
} 2>/dev/null

# What starts from here on is in no trace, and need not be listed.
tr_deliver_remarks() {
	true >"$TR_DIR/listed"
	tr_line=
	while IFS= read -r tr_rest; do tr_line=$tr_line$tr_rest$TR_NEWLINE; done <"$TR_DIR/remarks"
	tr_print "$tr_line" >"$TR_OUT/work/remarks" || { rm -f "$TR_OUT/work/remarks" && return; }
	tr_expect_small "$TR_OUT/work/remarks"
	tr_owes_kills=1
} 2>/dev/null

# A recorder that runs grep anyway saves a process by leaving /proc/vmstat in tr_vmstat. Only the
# kernel's log tells whom it killed.
tr_deliver_oom_kills() {
	[ -n "$tr_owes_kills" ] || return 0
	tr_owes_kills='' tr_line="oom_kill ${TR_OOM_KILLS-}"
	case $tr_vmstat in
	*"/proc/vmstat:$tr_line$TR_NEWLINE"*) ;;
	*) tr_line=$(tr_exec remarks grep '^oom_kill ' /proc/vmstat) || return 0 ;;
	esac
	[ "$tr_line" = "oom_kill ${TR_OOM_KILLS-}" ] || tr_line=$tr_line$TR_NEWLINE$(dmesg |
		sed -n 's/.*Killed process \([0-9]*\) (\(.*\)) total-vm.*/oom_victim \1 \2/p')
	tr_print "$tr_line" >>"$TR_OUT/work/remarks"
} 2>/dev/null
