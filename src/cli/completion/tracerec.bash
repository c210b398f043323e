# Completion of tracerec for bash. The program itself knows what can come next.

_tracerec()
{
	local line=${COMP_LINE:0:COMP_POINT} current=$2 words=() word typed reply

	# COMP_WORDS is also split at ":" and "=", which event names and options hold.
	# Without -r, read joins words at an escaped space, as the shell will.
	# shellcheck disable=SC2162
	read -a words <<<"$line"
	if [[ $line == *[^\\][[:space:]] ]]; then words+=(""); fi
	typed=${words[-1]}
	words=("${words[@]/#\~\//$HOME/}")

	COMPREPLY=()
	while IFS=$'\t' read -r word _; do
		if [[ $word == :files ]]; then
			compopt -o default 2>/dev/null
		else
			# Bash replaces only the part after the last ":" or "=".
			reply=${word:${#typed}-${#current}}
			COMPREPLY+=("$reply")
		fi
	done < <("${words[0]}" completion bash -- "${words[@]:1}" 2>/dev/null)
}

complete -F _tracerec tracerec
