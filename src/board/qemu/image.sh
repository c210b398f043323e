# shellcheck shell=bash
# A recipe for build.sh: the kernel, the initramfs and the SSH keys of the board $BOARD.

userland() {
	local packages
	step 'unpacking the programs'
	new_root root
	with_dependencies "$@" >"$OUT/packages"
	mapfile -t packages <"$OUT/packages"
	install_into root "${packages[@]}"
	rm -rf root/usr/lib/{python3*,systemd,*/perl} root/usr/share/{zoneinfo,perf-core} root/etc/pam.d
}

# kernel FLAVOUR [MODULE...]: Debian's kernel, with those modules and the virtual machine's own.
kernel() {
	local package deb name more=()
	for name in "${@:2}"; do more+=("*/$name.ko*"); done
	package=$(dependency "linux-image-$1" 'linux-image-.*')
	step "unpacking Linux ${package#linux-image-}"
	deb=$(download "$package")
	unpack kernel "$deb" --wildcards '*/vmlinuz*' '*/modules.builtin*' '*/modules.order' \
		'*/virtio*.ko*' '*failover.ko*' "${more[@]}"
	echo "${package#linux-image-}" >"$OUT/release"
	cp -L kernel/boot/vmlinuz-* "$OUT/kernel"

	local modules=root/usr/lib/modules/${package#linux-image-}
	mkdir -p "$modules/boot"
	find kernel -name 'modules.*' -exec cp -t "$modules" {} +
	find kernel -regextype egrep -regex '.*/(virtio(_ring|_mmio|_net)?|(net_)?failover)\.ko.*' \
		-exec cp -t "$modules/boot" {} +
	for name in "${more[@]}"; do find kernel -path "$name" -exec cp -t "$modules/boot" {} +; done
	find "$modules" -name '*.xz' -exec unxz {} +
}

accounts() {
	mkdir -p root/{dev,proc,sys,tmp,home,run,var/log,root/.ssh,etc/dropbear}
	ln -sfn /run root/var/run
	ssh-keygen -q -t ed25519 -N '' -C "$BOARD" -f "$OUT/id_ed25519"
	ssh-keygen -q -t ed25519 -N '' -C "$BOARD" -f root/etc/host_key
	mv root/etc/host_key.pub "$OUT"
	cp "$OUT/id_ed25519.pub" root/root/.ssh/authorized_keys
	printf '%s\n' root:x:0:0::/root:/bin/sh sshd:x:100:65534::/run/sshd:/bin/false >root/etc/passwd
	printf '%s\n' 'root:*:1::::::' 'sshd:*:1::::::' >root/etc/shadow
	printf '%s\n' root:x:0: tty:x:5: sudo:x:27: tracing:x:101: nogroup:x:65534: >root/etc/group
	echo "$BOARD" >root/etc/hostname
	echo "127.0.0.1 localhost $BOARD" >root/etc/hosts
	echo /bin/sh >root/etc/shells
	chmod 600 root/etc/shadow
}

openssh_and_sudo() {
	mkdir -p root/etc/{ssh,pam.d,sudoers.d}
	printf '%s\n' 'Port 23' 'HostKey /etc/host_key' 'PasswordAuthentication no' \
		'KbdInteractiveAuthentication no' 'PerSourcePenalties no' \
		'Subsystem sftp internal-sftp' >root/etc/ssh/sshd_config
	printf '%s required pam_unix.so\n' auth account session >root/etc/pam.d/other
}

build() {
	need cpio:cpio unxz:xz-utils ssh-keygen:openssh-client
	case $BOARD in
	qemu-arm64)
		use trixie arm64
		userland busybox dropbear-bin openssh-server sudo trace-cmd linux-perf rt-tests
		kernel arm64 configfs null_blk
		openssh_and_sudo
		;;
	qemu-armhf)
		use bookworm armhf
		userland busybox dropbear-bin
		kernel armmp-lpae
		;;
	esac
	done_downloading

	step 'packing the image'
	accounts
	install -m 755 "$HERE/image-init.sh" root/init
	# Uncompressed, since the emulated CPU would have to unpack it at each boot.
	(cd root && find . | cpio --quiet -o -H newc -R 0:0) >"$OUT/initrd"
	chmod 600 "$OUT/initrd" # it holds the host key

	# Other versions of tracerec have images of their own; each use renews an image's date.
	find "${TARGET%/*}" -maxdepth 1 -name "$BOARD-*" -mtime +60 -exec rm -rf {} +
}
