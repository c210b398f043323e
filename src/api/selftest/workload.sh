# shellcheck shell=sh
#
# What the selftest plants in its traces: sh -c THIS sh WORKLOAD NAME [TRACEFS]. NAME has 15 bytes,
# so that the kernel drops the newline after it. checks.c knows the counts.

name=$2 tracefs=${3-}

fork() { for _; do (:) & wait; done; }

# The first two forks are for a filter to leave out.
forks() { fork 1 2 && echo "$name" >/proc/self/comm && fork 1 2 3 4 5; }

program() { forks && echo "$name" && return 7; }

# A process that runs before the recording does.
bystander() { echo $$ && read -r _ && forks && echo planted && read -r _; }

naps() { forks && sleep 1; }

reads() { dd if=/dev/zero of=/dev/null bs=1 count=50; }

markers() { for i in 1 2 3 4 5; do echo "$name $i" >"$tracefs/trace_marker" || return; done; }

spin() {
	read -r now _ </proc/uptime
	end=$((${now%.*} + 2))
	while [ "${now%.*}" -lt $end ]; do read -r now _ </proc/uptime || return; done
}

look_at_buffers() {
	fullest=0 taken=0 before=
	# shellcheck disable=SC2013 # words are wanted
	for word in $(cat "${TRACEREC_MARKER%/*}"/per_cpu/cpu*/stats); do
		case $before in
		entries:) [ "$word" -le "$fullest" ] || fullest=$word ;;
		'read events:') taken=$((taken + word)) ;;
		esac
		if [ "$before" = read ]; then before="read $word"; else before=$word; fi
	done
}

# Writes more than a buffer of 256 KiB holds, but never fills it, so a slow link loses nothing.
flood() {
	text=123456789
	for _ in 1 2; do text=$text$text$text$text$text$text$text$text$text$text; done
	count=0 waits=0
	while look_at_buffers && [ $taken -lt 300 ]; do
		if [ "$fullest" -lt 160 ]; then
			while echo "$name $((count += 1)) $text" >"$TRACEREC_MARKER" || return; do
				[ $((count % 20)) != 0 ] || break
			done
		elif [ $((waits += 1)) -gt 60 ] || ! sleep 1; then
			echo 'the buffer was not drained'
			return 1
		fi
	done
	echo $count
}

find_lttng_ust() {
	for library in /usr/local/lib/liblttng-ust.so.[01] /usr/lib*/liblttng-ust.so.[01] \
		/usr/lib/*/liblttng-ust.so.[01] /lib*/liblttng-ust.so.[01]; do
		[ ! -e "$library" ] || return 0
	done
	echo 'the board has no liblttng-ust'
	echo 'remedy: add lttng-ust to its image'
	return 2
}

# The library describes whatever program it is loaded into, and lttng is sure to be there.
user_events() { find_lttng_ust && LD_PRELOAD=$library lttng --version; }

"$1"
