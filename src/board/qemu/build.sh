#!/bin/bash
# Build one piece of an emulated board from Debian packages, as an ordinary user.
#
# Usage: build.sh RECIPE TARGET DOWNLOADS
#
# RECIPE.sh lies beside this file and defines build(), which works in the current folder and fills
# $OUT. That folder then becomes TARGET in one step. Packages are only downloaded and unpacked:
# none of their code runs, so neither chroot nor binfmt is needed.
#
# Standard output carries "step TEXT", "progress DONE TOTAL" and "error TEXT" lines; all else goes to
# standard error. The end of standard input cancels the build.
set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C PATH=$PATH:/usr/sbin:/sbin
umask 022

HERE=$(cd "$(dirname "$0")" && pwd)
RECIPE=$1 TARGET=$2 DOWNLOADS=$3
WORK=$TARGET.work OUT=$TARGET.work/out
KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg

# These count as installed, which keeps interpreters and init systems off the boards.
STUBS='python3 perl perl-base perl-modules-5.40 systemd debconf ucf dpkg adduser passwd procps
	libpam-runtime runit-helper lsb-base init-system-helpers'

{ read -r _ || kill -TERM -- -$$; } <&0 >/dev/null 2>&1 &
exec 3>&1 1>&2 </dev/null

step() { echo "step $*" >&3; }
fail() {
	echo "error $*" >&3
	exit 1
}

# need PROGRAM:PACKAGE...: name everything that is missing at once.
need() {
	local pair programs='' packages=''
	for pair; do
		command -v "${pair%:*}" >/dev/null && continue
		programs+=" ${pair%:*}" packages+=" ${pair#*:}"
	done
	[ -z "$programs" ] || fail "this machine lacks$programs; run 'apt install$packages'"
}

# Print the Debian mirror: the user's choice, or the one this machine's apt uses.
# shellcheck disable=SC2016 # $(...) is apt's own syntax
mirror() {
	local uri=${TRACEREC_DEBIAN_MIRROR-}
	[ -n "$uri" ] ||
		uri=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
	[ -n "$uri" ] || fail 'apt knows no Debian mirror; run apt-get update, or set TRACEREC_DEBIAN_MIRROR'
	echo "$uri"
}

# apt_setup DIR SUITE ARCH: a private apt configuration, which keeps the host's proxy settings.
apt_setup() {
	local dir=$1 uri package
	uri=$(mirror)
	mkdir -p "$dir"/{lists/partial,archives/partial,pool,empty}
	echo "deb [signed-by=$KEYRING] $uri $2 main" >"$dir/sources.list"
	for package in $STUBS; do
		printf '%s\n' "Package: $package" 'Status: install ok installed' 'Version: 99:0' \
			'Architecture: all' 'Multi-Arch: allowed' ''
	done >"$dir/status"
	cat >"$dir/apt.conf" <<-END
		Dir::State "$dir"; Dir::State::status "$dir/status";
		Dir::Cache "$dir"; Dir::Cache::pkgcache "pkgcache.bin"; Dir::Cache::srcpkgcache "";
		Dir::Etc::sourcelist "$dir/sources.list"; Dir::Etc::sourceparts "-";
		Dir::Etc::preferences "$dir/none"; Dir::Etc::preferencesparts "$dir/empty";
		#clear APT::Architectures;
		#clear APT::Default-Release;
		#clear APT::Update;
		#clear Acquire::IndexTargets::deb::DEP-11;
		#clear Acquire::IndexTargets::deb::Contents-deb;
		APT::Architecture "$3"; APT::Architectures { "$3"; }; APT::Install-Recommends "0";
		APT::Sandbox::User "$(id -un)"; APT::Update::Error-Mode "any";
		Acquire::Languages "none"; Acquire::GzipIndexes "0"; Acquire::Retries "3";
	END
}

# use SUITE ARCH: take packages from there from now on. Other builds share the folder, so it stays
# locked until the next use or done_downloading.
use() {
	APT=$DOWNLOADS/$1-$2
	mkdir -p "$APT"
	exec 8>"$APT/lock"
	flock 8
	[ ! -e "$WORK/updated-$1-$2" ] || return 0
	apt_setup "$APT" "$1" "$2"
	if [ -z "$(find "$APT" -maxdepth 1 -name updated -mmin -360)" ]; then
		step "reading the package list of Debian $1 ($2)"
		apt_get update || fail "cannot read the package list of Debian $1; check the network"
		touch "$APT/updated"
	fi
	touch "$WORK/updated-$1-$2"
}

done_downloading() { exec 8>&-; }

apt_get() { apt-get -qq -c "$APT/apt.conf" "$@"; }

# with_dependencies PACKAGE...: print their names and those of all that they need.
with_dependencies() { apt_get --simulate install "$@" | awk '$1 == "Inst" { print $2 }' | sort; }

# dependency PACKAGE PATTERN: print the name of its first dependency that matches.
dependency() {
	apt-cache -c "$APT/apt.conf" depends "$1" | sed -nE "s/.*Depends: ($2)\$/\\1/p" | sed -n 1p
}

# download PACKAGE...: fetch what the pool lacks, and print the path of each package.
download() {
	local files
	files=$(cd "$APT/archives" && apt_get download --print-uris "$@" | cut -d' ' -f2) ||
		fail "Debian no longer offers one of: $*; delete ${TARGET%/addon-*} to start afresh"
	if ! (cd "$APT/pool" && apt_get download "$@" >&2); then
		rm -f "$APT/updated"
		fail 'cannot download packages; check the network, then try again'
	fi
	while read -r file; do echo "$APT/pool/$file"; done <<<"$files"
}

# unpack DIR DEB [TAR-ARGUMENT...]
unpack() {
	mkdir -p "$1"
	dpkg-deb --fsys-tarfile "$2" |
		tar -x -C "$1" --keep-directory-symlink --no-same-owner --no-same-permissions \
			--exclude={./usr/share/{doc,man,info,locale,lintian,'perl*'},gconv} "${@:3}"
}

# install_into DIR PACKAGE...: unpack just these packages.
install_into() {
	local debs deb
	debs=$(download "${@:2}")
	while read -r deb; do unpack "$1" "$deb"; done <<<"$debs"
}

# new_root DIR: an empty root folder with a merged /usr.
new_root() {
	local dir
	for dir in bin sbin lib; do
		mkdir -p "$1/usr/$dir"
		ln -s "usr/$dir" "$1/$dir"
	done
}

# install_missing DIR PACKAGE...: for add-ons; unpack what the board's image does not have.
install_missing() {
	local all missing
	all=$(with_dependencies "${@:2}")
	mapfile -t missing < <(comm -23 - "${TARGET%/*}/packages" <<<"$all")
	install_into "$1" "${missing[@]}"
}

# pack_addon DIR CHECK: the archive for the guest, and a command that shows that it works there.
pack_addon() {
	mkdir -p "$1/usr/share/addons/${RECIPE#addon-}"
	echo "$2" >"$1/usr/share/addons/${RECIPE#addon-}/check"
	tar -c -f "$OUT/files.tar" -C "$1" --owner=0 --group=0 --mode=go-w usr
}

need apt-get:apt dpkg-deb:dpkg flock:util-linux tar:tar
[ -r "$KEYRING" ] || fail "this machine lacks Debian's keys; run 'apt install debian-archive-keyring'"

mkdir -p "$(dirname "$TARGET")"
exec 9>"$TARGET.lock"
if ! flock -n 9; then
	step 'waiting for another tracerec, which is building the same'
	flock 9
fi
[ ! -e "$TARGET" ] || exit 0

trap 'cd / && rm -rf "$WORK"' EXIT
trap 'exit 1' HUP INT TERM PIPE
rm -rf "$WORK"
mkdir -p "$OUT"
cd "$WORK"
# shellcheck source=/dev/null
. "$HERE/$RECIPE.sh"
build
mv -T "$OUT" "$TARGET"
