# shellcheck shell=bash
# A recipe for build.sh: the static arm64 BusyBox or toybox of the board $BOARD.

CROSS=aarch64-linux-gnu-

# unpack_source PATH SHA256: a source archive from Debian's pool, into the current folder.
unpack_source() {
	/usr/lib/apt/apt-helper -qq -o "APT::Sandbox::User=$(id -un)" \
		download-file "$(mirror | sed 's,/*$,,')/pool/main/$1" archive "SHA256:$2" ||
		fail "cannot download $1 from Debian; check the network"
	tar -x --strip-components=1 -f archive
}

# Debian has no BusyBox 1.36, whose shell has a builtin sleep. 1.37 has the same code, turned off.
build_busybox() {
	unpack_source b/busybox/busybox_1.37.0.orig.tar.bz2 \
		3311dff32e746499f4df0d5df04d7eb396382d7e108bb9250e7b519b837043a4
	sed -i 's/^#define ENABLE_ASH_SLEEP 0/#define ENABLE_ASH_SLEEP 1/' include/libbb.h
	make -s defconfig >/dev/null
	grep -v '^#' "$BOARDS/userland-$BOARD.off" | xargs -n 1 |
		sed 's,.*,s/^CONFIG_&=y/# CONFIG_& is not set/,' >off.sed
	sed -i -f off.sed -e 's/^# CONFIG_STATIC is not set/CONFIG_STATIC=y/' .config
	{ yes '' || true; } | make -s oldconfig >/dev/null
	make -s -j"$(nproc)" CROSS_COMPILE=$CROSS EXTRA_CFLAGS=-w busybox busybox.links
	cp busybox "$OUT"
	sed 's,.*/,,' busybox.links >"$OUT/applets"
}

# Android turns on dd, expr and tr, which Debian's binary package lacks.
build_toybox() {
	unpack_source t/toybox/toybox_0.8.9+dfsg.orig.tar.xz \
		16fb5967531e88ca33b8c9142376987617ebe52e34e2b3f3a779603674b7d07c
	export CROSS_COMPILE=$CROSS CC=gcc CFLAGS=-w LDFLAGS=--static
	make -s defconfig >/dev/null
	sed -i -E 's/^# (CONFIG_(DD|EXPR|TR)) is not set/\1=y/' .config
	# The cross compiler has no libcrypt.
	sed -i -E 's/^(CONFIG_(LOGIN|MKPASSWD|PASSWD|SU))=y/# \1 is not set/' .config
	make -s toybox
	cp toybox "$OUT"
	gcc -w -I. scripts/install.c -o list-applets
	./list-applets >"$OUT/applets"
}

build() {
	need make:make gcc:gcc bzip2:bzip2 unxz:xz-utils ${CROSS}gcc:gcc-aarch64-linux-gnu
	unset MAKEFLAGS MFLAGS MAKELEVEL
	step "compiling the utilities of $BOARD"
	if [ "$BOARD" = toybox ]; then build_toybox; else build_busybox; fi
}
