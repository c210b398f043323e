# shellcheck shell=sh

# tr_selftest_leftovers NAME ID: what remains of a workload and of its job, besides what 'board
# clean' knows. Without an ID, the job has not told us its own.
tr_selftest_leftovers() {
	for tr_file in /proc/[0-9]*/stat; do
		read -r tr_line 2>/dev/null <"$tr_file" || continue
		case $tr_line in
		*") Z "*) ;;
		*"($1)"*) tr_print "the process ${tr_line%% *}" ;;
		esac
	done
	[ -n "$2" ] || return 0
	for tr_file in "$TR_SCRATCH"/*"$2"* "$TR_TRACEFS"/instances/*"$2"* \
		"$TR_TRACEFS"/events/synthetic/*"$2"* "$TR_TRACEFS"/events/tracerec_"$2"_*; do
		[ ! -e "$tr_file" ] || tr_print "$tr_file"
	done
}
