# shellcheck shell=bash
# A recipe for build.sh: the kernel, the initramfs and the SSH keys of the test board $BOARD.

# shellcheck source=src/board/qemu/image.sh
. "$HERE/image.sh"

# qemu-arm64's image ($BASE) with other utilities ($USERLAND), so that its add-ons fit.
from_base() {
	local applet program=busybox
	mkdir root
	(cd root && cpio --quiet -i) <"$BASE/initrd"
	rm root/usr/bin/sudo* root/usr/sbin/sshd
	add_test_tools
	ln "$BASE/kernel" "$OUT"
	cp "$BASE/release" "$OUT"

	if [ "$BOARD" = toybox ]; then
		program=toybox
		use trixie arm64
		install_into root mksh
		ln -s mksh root/usr/bin/sh
		rm root/usr/bin/busybox
	fi
	cp "$USERLAND/$program" root/usr/bin
	while read -r applet; do
		[ -e "root/usr/bin/$applet" ] || ln -s "$program" "root/usr/bin/$applet"
	done <"$USERLAND/applets"
}

# from_debian SUITE ARCH FLAVOUR PACKAGE...
from_debian() {
	local release packages
	use "$1" "$2"
	userland busybox dropbear-bin "${@:4}"
	add_test_tools

	release=$(dependency "linux-image-$3" 'linux-image-.*')
	release=${release#linux-image-}
	echo "$release" >"$OUT/release"
	step "unpacking Linux $release"
	# Since Linux 7, Debian splits a kernel into several packages.
	mapfile -t packages < <(apt-cache -c "$APT/apt.conf" pkgnames linux- |
		grep -xF "$(printf "linux-%s-$release\n" image binary modules base)")
	install_into kernel "${packages[@]}"
	cp "$(find kernel -type f -name 'vmlinu[xz]*' -print -quit)" "$OUT/kernel"
	cp "$(find kernel -type f -name 'config*' -print -quit)" root/etc/kernel-config

	local modules=root/usr/lib/modules/$release/boot
	mkdir -p "$modules"
	find kernel -regextype egrep -regex '.*/(virtio(_ring|_mmio|_net|_ccw)?|(net_)?failover)\.ko.*' \
		-exec cp -t "$modules" {} +
	find "$modules" -name '*.xz' -exec unxz {} +
}

# Debian's full BusyBox, off the PATH: it boots the board, and the tests inspect the board with it.
add_test_tools() {
	mkdir root/test-tools
	cp root/usr/bin/busybox root/test-tools
}

build() {
	need cpio:cpio unxz:xz-utils ssh-keygen:openssh-client
	case $BOARD in
	yocto | buildroot | toybox) from_base ;;
	old) from_debian bullseye arm64 arm64 trace-cmd lttng-tools liblttng-ust0 rt-tests ;;
	new) from_debian forky arm64 arm64 trace-cmd lttng-tools liblttng-ust1t64 linux-perf perfetto \
		rt-tests ;;
	rt) from_debian trixie arm64 rt-arm64 trace-cmd linux-perf rt-tests ;;
	riscv64) from_debian trixie riscv64 riscv64 trace-cmd linux-perf ;;
	s390x) from_debian bookworm s390x s390x trace-cmd linux-perf ;;
	esac
	done_downloading

	step 'packing the image'
	rm -f root/etc/host_key
	accounts
	install -m 755 "$BOARDS/image-init.sh" root/init
	(cd root && find . | cpio --quiet -o -H newc -R 0:0) >"$OUT/initrd"
	chmod 600 "$OUT/initrd" # it holds the host key
}
