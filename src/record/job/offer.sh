# shellcheck shell=sh
# shellcheck disable=SC2034,SC2154 # variables of the job; see job.sh
#
# Handing files to the host: the job offers them, and the session's shell sends them.

# tr_expect_small FILE: it has about 64 KiB at most. This holds until the next offer.
tr_expect_small() { tr_small=${tr_small-}$TR_NEWLINE$1$TR_NEWLINE; }

tr_list_files() {
	for tr_file in "$1"/*; do
		if [ -L "$tr_file" ]; then
			continue
		elif [ -d "$tr_file" ]; then
			tr_list_files "$tr_file"
		elif [ -f "$tr_file" ]; then
			tr_list="$tr_list${TR_NEWLINE}file ${tr_file#"$TR_OUT"/}"
			case ${tr_small-} in *"$TR_NEWLINE$tr_file$TR_NEWLINE"*) ;; *) tr_sized=1 ;; esac
			tr_quote "$tr_file"
			tr_files=$tr_files$tr_quoted
		fi
	done
}

# Sizes take a process, and the host can do without them if it takes each file whole.
tr_measure() {
	if [ -z "$tr_sized" ] && [ -n "${TR_BOOT-}" ]; then
		tr_list=$tr_list${TR_NEWLINE}small
	elif tr_has stat; then
		tr_list=$tr_list$TR_NEWLINE$(tr_exec measure stat -c 'size %s' "$@")
	else
		for tr_file; do
			tr_list="$tr_list${TR_NEWLINE}size $(tr_exec measure wc -c <"$tr_file")"
		done
	fi
	# shellcheck disable=SC2086
	tr_list=$tr_list$TR_NEWLINE$(tr_exec measure $TR_SHA256 "$@")
} 2>/dev/null

# Tells the host of each file in TR_OUT: all names, then all sizes, then all hashes.
tr_offer() {
	tr_asked='' tr_files='' tr_sized=''
	[ -z "$tr_alone" ] || return 0
	tr_list=offer
	tr_list_files "$TR_OUT"
	tr_small=
	[ -z "$tr_files" ] || eval "tr_measure $tr_files"
	tr_say "$tr_list${TR_NEWLINE}offered $tr_serial $tr_phase"
}

# tr_send PROGRAM...: for what writes a file's bytes to the link. The job's sweep must spare it.
tr_send() {
	tr_tell alive
	(TR_ID=link-$TR_ID && tr_exec send "$@") 2>/dev/null
}

# tr_send_blocks FILE SIZE SKIP COUNT
tr_send_blocks() { tr_send dd "if=$1" "bs=$2" "skip=$3" "count=$4"; }

# tr_send_output COMMAND...: its output, after a line with the SHA-256 of that. The command runs in
# a subshell, which it may replace.
tr_send_output() {
	tr_line=$(exec 2>/dev/null && "$@")
	tr_print "$tr_line" | $TR_SHA256 && tr_print "$tr_line"
}
