#!/bin/sh
# A stand-in for a user interface on qemu-arm64: 40 frames, of which four are slow for two reasons.

begin() { echo "B|$$|$1" >"$TRACEREC_MARKER"; }
end() { echo "E|$$" >"$TRACEREC_MARKER"; }

count_to() {
	n=0
	while [ "$n" -lt "$1" ]; do n=$((n + 1)); done
}

frame=0
while [ "$frame" -lt 40 ]; do
	frame=$((frame + 1))
	begin frame

	begin load
	case $frame in
	9 | 21 | 33) dd if=/dev/nullb0 of=/dev/null bs=4k count=15 iflag=direct 2>/dev/null ;;
	esac
	end

	begin draw
	count_to 200
	[ "$frame" != 27 ] || dd if=/dev/urandom of=/dev/null bs=1M count=12 2>/dev/null
	end

	end
	sleep 0.02
done
