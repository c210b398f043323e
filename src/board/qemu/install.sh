#!/bin/sh
# On an emulated board: 'ask ADDON', or 'install ADDON' with its archive on standard input.
# Prints "installed" when the add-on is there and works.
set -e
folder=/usr/share/addons/$2

if [ "$1" = install ]; then
	tar -x -C /
	sh "$folder/check" >/dev/null
	: >"$folder/works"
fi
[ ! -e "$folder/works" ] || echo installed
