#!/bin/sh
# For a board with LTTng 2.15 or later: records in its default format, and prints a tar archive.
# "whole" loses nothing, "discarded" overflows its buffers, and "snapshot" has overwritten its start.
set -e
folder=$(mktemp -d)
cd "$folder"
export LTTNG_UST_REGISTER_TIMEOUT=-1
lttng-sessiond --daemonize --no-kernel --pidfile "$folder/pid"
trap 'kill "$(cat "$folder/pid")"; rm -rf "$folder"' EXIT

# record NAME OPTION-OF-CREATE OPTIONS-OF-CHANNEL PROGRAM...
# shellcheck disable=SC2086 # the options are lists of words
record() {
	lttng create "$1" $2 --output "$folder/$1"
	lttng enable-channel -u c $3
	lttng add-context -u -c c -t vtid -t vpid -t procname
	lttng enable-event -u -c c 'lttng_ust_libc:*,lttng_ust_statedump:*'
	lttng start
	snapshot=$2
	shift 3
	LD_PRELOAD=$(echo /usr/lib/*/liblttng-ust-libc-wrapper.so.?) "$@"
	lttng stop
	[ -z "$snapshot" ] || lttng snapshot record
	lttng destroy
}

small='--subbuf-size 4096 --num-subbuf 2'
busy='BEGIN { for (i = 0; i < 500; i++) a[i] = i "x" }'
{
	record whole '' '' /test-tools/dd if=/dev/zero of=/dev/null bs=321 count=1
	record discarded '' "$small --read-timer 200000" /test-tools/awk "$busy"
	record snapshot --snapshot "$small" /test-tools/awk "$busy"
} >&2
tar -c whole discarded snapshot
