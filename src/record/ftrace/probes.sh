# shellcheck shell=sh
#
# Probes. All of a board's are in two lists, which opening with ">" would empty. So ours are only
# appended, in a system of their own, TR_PROBES, and are removed one by one.

# tr_remove_probes SYSTEM. The kernel keeps a probe that is on in any buffer.
tr_remove_probes() {
	for _ in 1 2 3 4 5 6 7 8 9 10; do
		for tr_path in "$TR_TRACEFS/events/$1"/*/; do
			tr_path=${tr_path%/}
			for tr_list in "$TR_TRACEFS"/[ku]probe_events; do
				[ ! -d "$tr_path" ] || tr_print "-:$1/${tr_path##*/}" 2>/dev/null >>"$tr_list"
			done
		done
		set -- "$1" "$TR_TRACEFS/events/$1"/*/
		[ -d "$2" ] || return 0
		tr_nap
	done
	tr_print "cannot remove the probes $1, since somebody else has turned them on"
	return 1
}

# The shell's pid lets 'board clean' tell orphaned probes from those in use.
#> PROBES=tracerec_ID_$$
#< for event in "$TRACEFS/events/$PROBES"/*/; do echo "-:$PROBES/$(basename "$event")" >>"$TRACEFS"/dynamic_events; done
tr_use_probes() {
	TR_PROBES=tracerec_${TR_ID}_$$
	for tr_list in "$TR_TRACEFS"/[ku]probe_events; do
		[ ! -e "$tr_list" ] || [ -w "$tr_list" ] ||
			tr_refuse "this account may not write $tr_list" 'remedy: record as root, or through sudo' ||
			return
	done
	tr_undo tr_remove_probes "$TR_PROBES"
}

# tr_define LIST DEFINITION: on failure, prints the kernel's complaint and returns 10.
tr_define() {
	tr_print "$2" 2>/dev/null >>"$TR_TRACEFS/$1" && return
	tr_print "cannot add \"$2\" to $1"
	tr_line=$(tail -n 3 "$TR_TRACEFS/error_log" 2>/dev/null)
	case $tr_line in *"$TR_PROBES"*) tr_print "$tr_line" ;; esac
	return 10
}

# tr_kprobe TYPE EVENT 'FUNCTION VALUES...'
#> echo {1}:"$PROBES"/{2} {3} >>"$TRACEFS"/kprobe_events
tr_kprobe() { tr_define kprobe_events "$1:$TR_PROBES/$2 $3"; }

# tr_uprobe TYPE EVENT FILE 'OFFSET VALUES...'. A definition has no way to quote a path.
#> echo {1}:"$PROBES"/{2} {3}:{4} >>"$TRACEFS"/uprobe_events
tr_uprobe() {
	case $3 in
	*[!A-Za-z0-9_./+-]*) tr_define uprobe_events "$1:$TR_PROBES/$2 /proc/self/fd/7:$4" 7<"$3" ;;
	*) tr_define uprobe_events "$1:$TR_PROBES/$2 $3:$4" ;;
	esac
}

# The same, on a file of --push.
#> echo {1}:"$PROBES"/{2} "$DIR"/pushed/{3}:{4} >>"$TRACEFS"/uprobe_events
tr_pushed_uprobe() { tr_uprobe "$1" "$2" "$TR_DIR/pushed/$3" "$4"; }

# They would slow the board while the trace is collected.
#> echo 0 >"$BUFFER/events/$PROBES/enable"
#> cat "$TRACEFS"/kprobe_profile  # for the hits that were missed
tr_stop_probes() {
	echo 0 >"$TR_BUFFER/events/$TR_PROBES/enable"
	{
		echo "system:$TR_PROBES"
		(cd "$TR_TRACEFS" && exec grep -sF '' kprobe_events kprobe_profile)
	} >"$TR_OUT/work/probes" || :
}

# tr_find_symbols START: the kernel's symbols whose names begin so.
tr_find_symbols() { LC_ALL=C grep -F -e " $1" /proc/kallsyms || :; }

# tr_find_file NAME: prints the size and the path of a program or a library.
tr_find_file() {
	case $1 in
	/*) tr_path=$1 ;;
	*/*) tr_path=$PWD/${1#./} ;;
	*)
		tr_list=$PATH:/lib:/usr/lib:/lib64:/usr/lib64:/usr/local/lib:/system/lib64:/system/lib:
		for tr_path in /lib/*-linux-* /usr/lib/*-linux-*; do tr_list=$tr_list$tr_path:; done
		while tr_path=${tr_list%%:*}/$1 && [ ! -f "$tr_path" ] && [ -n "$tr_list" ]; do
			tr_list=${tr_list#*:}
		done
		;;
	esac
	[ -f "$tr_path" ] && [ -r "$tr_path" ] ||
		tr_refuse "the board has no program, library or loaded module '$1'" \
			'remedy: give its whole path on the board' || return
	# Buildroot has no stat, and BusyBox's wc would read all of the file.
	# shellcheck disable=SC2012
	ls -Ln "$tr_path" | { read -r _ _ _ _ tr_line _ && tr_print "$tr_line" "$tr_path"; }
}

# tr_print_blocks FILE SIZE SKIP COUNT: a line with their SHA-256, then the bytes.
tr_print_blocks() {
	dd "if=$1" "bs=$2" "skip=$3" "count=$4" | $TR_SHA256
	dd "if=$1" "bs=$2" "skip=$3" "count=$4"
} 2>/dev/null

# tr_check_unchanged FILE SHA256 SIZE 'BLOCK...'
#> # give up if {1} has changed since its functions were looked up
tr_check_unchanged() {
	tr_line=$(for tr_block in $4; do
		dd "if=$1" "bs=$3" "skip=$tr_block" count=1 2>/dev/null
	done | $TR_SHA256)
	[ "${tr_line%% *}" = "$2" ] ||
		tr_refuse "$1 has changed since its functions were looked up" 'remedy: record again'
}
