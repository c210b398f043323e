#!/bin/sh
# ship.sh: checks that what is committed installs and works, by each route: `make distcheck` and
# `make install` from the tarball, a clone by git URL, and a Debian package. Each result then
# records on qemu-arm64 from another folder; under root, as the account nobody.
# It needs debhelper, beside what `scripts/setup run` installs.
set -eu
top=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'as_user "$work/installed/bin/tracerec" board down qemu-arm64 || :; rm -rf "$work"' EXIT
chmod 755 "$work"
mkdir -m 777 "$work/home"
jobs=-j$(nproc)

as_user() {
	set -- env -i -C "$work/home" PATH="$PATH" HOME="$work/home" "$@"
	if [ "$(id -u)" = 0 ]; then setpriv --reuid=nobody --regid=nogroup --clear-groups "$@"; else "$@"; fi
}

# try NAME PROGRAM
try() {
	as_user "$2" record --board qemu-arm64 --events sched --duration 1s -o "$1"
	as_user "$2" verify "$1"
	echo "== $1: ok"
}

git clone -q "file://$top" "$work/clone"
cd "$work/clone"
scripts/build-variant plain
make -s -C build install DESTDIR="$work/from-clone" >/dev/null
make -s -C build "$jobs" distcheck >"$work/log" 2>&1 || { tail -n 30 "$work/log"; exit 1; }
echo '== distcheck: ok'

tar -C "$work" -xf build/tracerec-*.tar.xz
cd "$work"/tracerec-*/
mkdir out
(cd out && ../configure -q --prefix="$work/installed" && make -s "$jobs" install >/dev/null)
rm -r out
dpkg-buildpackage -b --no-sign >"$work/log" 2>&1 || { tail -n 30 "$work/log"; exit 1; }
dpkg-deb -x "$work"/tracerec_*.deb "$work/from-package"

cd /
rm -rf "$work/clone" "$work"/tracerec-*/
try tarball "$work/installed/bin/tracerec"
try clone "$work/from-clone/usr/local/bin/tracerec"
try package "$work/from-package/usr/bin/tracerec"
