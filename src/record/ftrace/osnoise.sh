# shellcheck shell=sh
#
# timerlat and osnoise. All instances share one set of measuring threads, and their settings.

#> # give up if somebody else runs timerlat or osnoise
tr_check_osnoise() {
	tr_line=$(grep -ls -e timerlat -e osnoise "$TR_TRACEFS/current_tracer" \
		"$TR_TRACEFS"/instances/*/current_tracer)
	[ -z "$tr_line" ] ||
		tr_busy "someone else runs timerlat or osnoise, in ${tr_line%%/current_tracer*}" \
			'remedy: wait for them, since its settings hold for the whole board'
}

# What an earlier user left could turn the measuring threads off, or panic at our limit.
#> echo DEFAULTS >"$TRACEFS"/osnoise/options
#< # write the earlier options back to $TRACEFS/osnoise/options
tr_set_osnoise_defaults() {
	tr_path=$TR_TRACEFS/osnoise/options
	[ -e "$tr_path" ] || return 0
	tr_options=$(cat "$tr_path") || return
	for tr_option in $tr_options; do
		case $tr_option in
		NO_OSNOISE_WORKLOAD) set -- OSNOISE_WORKLOAD ;;
		NO_* | DEFAULTS | OSNOISE_WORKLOAD) continue ;;
		*) set -- "NO_$tr_option" ;;
		esac
		tr_undo tr_put "$tr_path" "$tr_option" && tr_put "$tr_path" "$1" || return
	done
}
