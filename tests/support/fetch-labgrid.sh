#!/bin/bash
# Unpack labgrid from Debian's packages into a folder, as an ordinary user.
#
# Usage: fetch-labgrid.sh TARGET
#
# labgrid itself comes from unstable, since no release has one that speaks gRPC; what it needs comes
# from this machine's release, to suit its Python. TARGET/bin gets the three programs.
set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C

TARGET=$1
NEW=(python3-labgrid labgrid-client labgrid-coordinator labgrid-exporter python3-grpcio-reflection)
NEEDS=(python3-{grpcio,protobuf,attr,jinja2,pexpect,pyudev,requests,usb,xmodem,yaml,colors,serial}
	python3-{pytest,exceptiongroup,psutil})

mkdir -p "$(dirname "$TARGET")"
exec 9>"$TARGET.lock"
flock 9
[ ! -d "$TARGET" ] || exit 0
WORK=$(mktemp -d "$TARGET.XXXXXX")
trap 'rm -rf "$WORK"' EXIT

# The same mirror as for the boards' images.
# shellcheck disable=SC2016 # $(...) is apt's own syntax
mirror() {
	local uri=${TRACEREC_DEBIAN_MIRROR-}
	[ -n "$uri" ] ||
		uri=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
	[ -n "$uri" ] || echo 'apt knows no Debian mirror; set TRACEREC_DEBIAN_MIRROR' >&2
	[ -n "$uri" ] && echo "$uri"
}

# use SUITE: point apt at a private copy of that suite's index.
use() {
	local dir=$WORK/$1 uri
	uri=$(mirror)
	mkdir -p "$dir"/{lists,archives}/partial
	echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $uri $1 main" >"$dir/list"
	cat >"$dir/apt.conf" <<-END
		Dir::State::lists "$dir/lists"; Dir::Cache "$dir"; Dir::Cache::srcpkgcache "";
		Dir::Cache::pkgcache "pkgcache.bin"; Dir::Cache::archives "$WORK/debs";
		Dir::Etc::sourcelist "$dir/list"; Dir::Etc::sourceparts "-";
		#clear APT::Default-Release;
		#clear APT::Update;
		#clear Acquire::IndexTargets::deb::DEP-11;
		#clear Acquire::IndexTargets::deb::Contents-deb;
		APT::Install-Recommends "0"; APT::Sandbox::User "$(id -un)"; Debug::NoLocking "1";
		APT::Update::Error-Mode "any";
		Acquire::Languages "none"; Acquire::GzipIndexes "0"; Acquire::Retries "3";
	END
	APT=(apt-get -qq -c "$dir/apt.conf")
	"${APT[@]}" update
}

mkdir -p "$WORK"/{debs/partial,out/bin}
cd "$WORK/debs"
use unstable
"${APT[@]}" download "${NEW[@]}"
use "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)"
"${APT[@]}" install --download-only --yes "${NEEDS[@]}"
for deb in ./*.deb; do
	dpkg-deb -x "$deb" "$WORK/out/root"
done

for part in client coordinator exporter; do
	cat >"$WORK/out/bin/labgrid-$part" <<-END
		#!/bin/sh
		root=\$(dirname "\$0")/../root
		export PYTHONPATH="\$root/usr/lib/python3/dist-packages"
		export LD_LIBRARY_PATH="\$root/usr/lib/$(cc -print-multiarch)"
		exec /usr/bin/python3 "\$root/usr/bin/labgrid-$part" "\$@"
	END
	chmod +x "$WORK/out/bin/labgrid-$part"
done
# Without byte code, each call of the client would compile it anew.
/usr/bin/python3 -m compileall -qq "$WORK/out/root/usr/lib/python3/dist-packages" || true
"$WORK/out/bin/labgrid-client" --help >/dev/null
mv "$WORK/out" "$TARGET"
