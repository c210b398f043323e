# shellcheck shell=sh
# shellcheck disable=SC2034 # TR_ID and TR_DIR are for tr_rescue
#
# Finding what recordings left behind. Each line is "STATE KIND PATH", where STATE is running,
# left, removed or stuck. Nothing is touched whose name is not of our making.

# tr_dispose KIND PATH COMMAND...
tr_dispose() {
	tr_what="$1 $2"
	shift 2
	if [ -z "$TR_REMOVE" ]; then
		tr_print "left $tr_what"
	elif ("$@") >/dev/null 2>&1; then
		tr_print "removed $tr_what"
	else
		tr_print "stuck $tr_what"
	fi
}

tr_is_id() { [ ${#1} = 12 ] && [ "${1##*[!0-9a-f]*}" = "$1" ]; }

tr_remove_job() { tr_rescue && rm -rf "$TR_DIR"; }

tr_clean_jobs() {
	for TR_DIR in "$1"/tracerec-job-*; do
		TR_ID=${TR_DIR##*-}
		{ tr_is_id "$TR_ID" && tr_is_ours "$TR_DIR"; } || continue
		if tr_is_job "$TR_DIR"; then
			tr_print "running job $TR_DIR"
			tr_running="$tr_running $TR_ID"
		else
			tr_dispose job "$TR_DIR" tr_remove_job
		fi
	done
}

# These outlive their job only if its folder was wiped.
tr_clean_instances() {
	for tr_item in "$TR_TRACEFS"/instances/tracerec-*.*; do
		TR_ID=${tr_item##*/tracerec-} TR_ID=${TR_ID%%[.-]*}
		{ [ -d "$tr_item" ] && tr_is_id "$TR_ID" && [ ! -d "/proc/${tr_item##*.}" ]; } || continue
		case $tr_running in *"$TR_ID"*) continue ;; esac
		tr_dispose instance "$tr_item" tr_remove_instance "$tr_item"
	done
}

tr_clean_probes() {
	for tr_item in "$TR_TRACEFS"/events/tracerec_*_*; do
		TR_ID=${tr_item%_*} TR_ID=${TR_ID##*_}
		{ [ -d "$tr_item" ] && tr_is_id "$TR_ID" && [ ! -d "/proc/${tr_item##*_}" ]; } || continue
		case $tr_running in *"$TR_ID"*) continue ;; esac
		tr_dispose probes "$tr_item" tr_remove_probes "${tr_item##*/}"
	done
}

# tr_clean remove|'' SCRATCH...
tr_clean() {
	TR_REMOVE=$1 tr_running=
	shift
	for tr_scratch; do tr_clean_jobs "$tr_scratch"; done
	tr_with_tracefs tr_clean_instances
	tr_with_tracefs tr_clean_probes
	for tr_item in "$TR_SHARED"/tracerec-*.lock; do
		{ [ -f "$tr_item" ] && ! tr_is_held "$tr_item"; } || continue
		tr_dispose lock "$tr_item" rm -f "$tr_item"
	done
	return 0
}
