#!/bin/sh
# ship.sh: checks that what is committed installs and works, by each route: `make distcheck` and
# `make install` from the tarball, a clone by git URL, and a Debian package. Each result then
# records, diagnoses and views on qemu-arm64, from another folder; under root, as the account nobody.
# It needs debhelper and curl, beside what `scripts/setup run` installs.
set -eu
top=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
viewer=
trap clean_up EXIT
trap 'exit 130' INT TERM
chmod 755 "$work"
mkdir -m 777 "$work/home"
jobs=-j$(nproc)

as_user() {
	set -- env -i -C "$work/home" PATH="$PATH" HOME="$work/home" "$@"
	if [ "$(id -u)" = 0 ]; then setpriv --reuid=nobody --regid=nogroup --clear-groups "$@"; else "$@"; fi
}

clean_up() {
	[ -z "$viewer" ] || kill "$viewer"
	[ ! -e "$work/installed" ] || as_user "$work/installed/bin/tracerec" board down qemu-arm64 || :
	rm -rf "$work"
}

logged() {
	"$@" >"$work/log" 2>&1 || { tail -n 30 "$work/log"; exit 1; }
}

# try_view PROGRAM TRACE: the page comes whole, and its first call is answered.
try_view() {
	mkfifo "$work/lines"
	# shellcheck disable=SC2016
	as_user sh -c 'echo $$ && exec "$0" view "$1" --no-open' "$@" >"$work/lines" &
	{ read -r viewer && read -r address; } <"$work/lines"
	curl -fsS --noproxy 127.0.0.1 -o "$work/page" "$address"
	grep -q 'trace\.timeline' "$work/page"
	curl -fsS --noproxy 127.0.0.1 -o "$work/reply" "${address%%\?*}rpc?${address#*\?}" \
		--json '{"jsonrpc": "2.0", "id": 1, "method": "trace.overview", "params": {"trace": "main"}}'
	grep -q '"result"' "$work/reply"
	kill -INT "$viewer"
	viewer=
	wait $!
	rm "$work/lines"
}

# try NAME PREFIX
try() {
	program=$2/bin/tracerec
	ls "$2"/share/man/man1/tracerec-diagnose.1* "$2/share/tracerec/schemas/diagnosis.schema.json" \
		"$2/share/bash-completion/completions/tracerec.bash" >/dev/null
	as_user "$program" board up qemu-arm64
	as_user "$program" record --board qemu-arm64 --events sched --duration 1s -o "$1"
	as_user "$program" verify "$1"
	logged as_user "$program" diagnose --board qemu-arm64 --push frames.sh -o "$1-lag" -- frames.sh
	grep 'of 40 frames took over' "$work/log"
	test -s "$work/home/$1-lag.diagnosis.html"
	as_user "$program" board down qemu-arm64
	try_view "$program" "$1-lag"
	echo "== $1: ok"
}

git clone -q "file://$top" "$work/clone"
cd "$work/clone"
cp docs/examples/frames.sh "$work/home"
logged scripts/build-variant plain
logged make -C build install DESTDIR="$work/from-clone"
logged make -C build "$jobs" distcheck
echo '== distcheck: ok'

tar -C "$work" -xf build/tracerec-*.tar.xz
cd "$work"/tracerec-*/
mkdir out
# The tarball has the page's script as a bundle, and so must build without esbuild.
(cd out && logged ../configure --prefix="$work/installed" ESBUILD=false && logged make "$jobs" install)
rm -r out
logged dpkg-buildpackage -b --no-sign
dpkg-deb -x "$work"/tracerec_*.deb "$work/from-package"

cd /
rm -rf "$work/clone" "$work"/tracerec-*/
try tarball "$work/installed"
try clone "$work/from-clone/usr/local"
try package "$work/from-package/usr"
