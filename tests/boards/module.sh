# shellcheck shell=bash
# A recipe for build.sh: demo.ko, for the kernel of the qemu-armhf image that holds the target. Its
# source is not named .c, because the linters of C have no kernel headers.

build() {
	local release headers compiler=arm-linux-gnueabihf-gcc
	need make:make $compiler:gcc-arm-linux-gnueabihf
	release=$(cat "${TARGET%/*}/release")
	headers=$WORK/sdk/usr/src/linux-headers-$release

	step "unpacking the headers of Linux $release"
	use bookworm armhf
	install_into sdk "linux-headers-$release" "linux-headers-${release%-armmp-lpae}-common"
	use bookworm "$(dpkg --print-architecture)"
	install_into sdk "linux-kbuild-$(cut -d. -f1,2 <<<"$release")"
	done_downloading

	step 'compiling demo.ko'
	sed -i "s#/usr/src#$WORK/sdk&#" "$headers/Makefile"
	mkdir source
	cp "$BOARDS/module-demo.c.in" source/demo.c
	echo 'obj-m = demo.o' >source/Kbuild
	unset MAKEFLAGS MFLAGS MAKELEVEL
	make -s -C "$headers" M="$WORK/source" CC=$compiler CROSS_COMPILE=${compiler%gcc} modules
	cp source/demo.ko "$OUT"
}
