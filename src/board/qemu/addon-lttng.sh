# shellcheck shell=bash
# A recipe for build.sh: lttng-tools, lttng-ust, lttng-demo, and lttng-modules compiled for the
# board's kernel by the compiler that Debian used for that kernel.

PROBES='sched|irq|timer|signal|statedump|workqueue|power|block|user'

# Debian's compiler may need a newer C library than this machine has, so each of its programs is
# started through the loader that came with it.
wrap_programs() {
	local loader file
	loader=$(find "$SDK/usr/lib" -maxdepth 2 -type f -name 'ld-linux*' -print -quit)
	find "$SDK"/usr/{bin,libexec,lib/linux-kbuild-*} -type f -perm -100 ! -name '*.so*' >programs
	while read -r file; do
		cmp -s -n 4 "$file" "$loader" || continue
		mv "$file" "$file.elf"
		# shellcheck disable=SC2016 # the wrapper expands them
		printf '#!/bin/sh\nexec %s --library-path %s --argv0 "$0" %s "$@"\n' \
			"$loader" "${loader%/*}" "$file.elf" >"$file"
		chmod +x "$file"
	done <programs
}

fetch() {
	local version=${RELEASE%-arm64} compiler packages
	use trixie arm64
	step 'unpacking LTTng'
	install_missing root lttng-tools liblttng-ust1t64 kmod
	install_into "$SDK" "linux-headers-$RELEASE" "linux-headers-$version-common" lttng-modules-dkms
	new_root sysroot
	install_into sysroot libc6 libc6-dev linux-libc-dev liburcu-dev liblttng-ust-dev \
		liblttng-ust1t64 liblttng-ust-common1t64 libnuma1
	compiler=$(dependency "linux-headers-$RELEASE" 'gcc-[0-9]+.*' | cut -d- -f1,2)
	GCC=aarch64-linux-gnu-$compiler

	use trixie "$(dpkg --print-architecture)"
	step 'unpacking the cross compiler'
	with_dependencies "$compiler-aarch64-linux-gnu" libelf1t64 kmod | grep -v 'lib.*san' >toolchain
	mapfile -t packages <toolchain
	install_into "$SDK" "linux-kbuild-$version" "${packages[@]}"
	done_downloading
	wrap_programs
}

kbuild() {
	make -s -j"$(nproc)" -C "$HEADERS" M="$SOURCE" CONFIG_LTTNG=m \
		CC="bash $HERE/addon-lttng-cc.sh $WORK $GCC" KCFLAGS="-B$SDK/usr/bin/aarch64-linux-gnu-" "$@"
}

# Runs a command, and reports how many of the sources the compiler has been through.
with_progress() {
	local total
	total=$(find "$SOURCE" -name '*.c' ! -path '*/tests/*' ! -name 'lttng-probe-*' | wc -l)
	: >compiled
	"$@" &
	while kill -0 $! 2>/dev/null; do
		echo "progress $(head -n "$total" compiled | wc -l) $total" >&3
		sleep 2
	done
	wait $!
}

# Stable kernels have given hrtimer_start a third argument, which Debian's lttng-modules lacks.
adapt_timer_probe() {
	grep -qs 'bool was_armed' "$SDK"/usr/src/linux-headers-*-common/include/trace/events/timer.h ||
		return 0
	sed -i -e '/TP_PROTO(struct hrtimer \*hrtimer, enum hrtimer_mode mode)/s/)/, bool was_armed)/' \
		-e '/TP_ARGS(hrtimer, mode)/s/)/, was_armed)/' \
		"$SOURCE/../include/instrumentation/events/timer.h"
}

compile_modules() {
	local probe
	step 'compiling lttng-modules, which takes a minute or two'
	sed -i "s#/usr/src#$SDK&#" "$HEADERS/Makefile"
	rm -f "$HEADERS/vmlinux" # without it there is no BTF step, which would need pahole
	sed -i '/tests\//d' "$SOURCE/Kbuild"
	sed -i -E "/lttng-probe-($PROBES)\.o/b; /obj-|echo/s/lttng-probe-[a-z0-9-]+\.o//" \
		"$SOURCE/probes/Kbuild"
	# The board has no 32-bit programs, and their system calls take as long as all the probes.
	sed -i '/#include <instrumentation\/syscalls/d' "$SOURCE"/lttng-syscalls-*-compat-table.c
	adapt_timer_probe

	printf '#include <linux/%s.h>\n' compiler-version kconfig compiler_types \
		module slab sched mm fs poll uaccess >common.h
	kbuild lttng-calibrate.o PRECOMPILE=1
	with_progress kbuild -k && return

	# A probe stops compiling when a kernel update changes one of its tracepoints.
	for probe in ${PROBES//|/ }; do
		[ ! -e "$SOURCE/probes/lttng-probe-$probe.o" ] || continue
		step "leaving out the $probe probe, which does not compile for Linux $RELEASE"
		sed -i "s/lttng-probe-$probe\.o//" "$SOURCE/probes/Kbuild"
	done
	kbuild || fail "lttng-modules does not compile for Linux $RELEASE"
}

install_modules() {
	local folder=root/usr/lib/modules/$RELEASE
	mkdir -p "$folder/lttng"
	find "$SOURCE" -name '*.ko' -exec cp -t "$folder/lttng" {} +
	# libkmod, through which the session daemon loads them, insists on the list of built-in ones.
	(cd root && cpio --quiet -i '*/modules.*') <"${TARGET%/*}/initrd"
	"$SDK/usr/sbin/depmod" -b root "$RELEASE"
}

compile_demo() {
	step 'compiling lttng-demo'
	mkdir -p include/board
	ln -s "$HERE" include/board/qemu
	"$GCC" -B"$SDK/usr/bin/aarch64-linux-gnu-" --sysroot="$WORK/sysroot" -Iinclude -O1 \
		-static-libgcc -o root/usr/bin/lttng-demo "$HERE/addon-lttng-demo.c" \
		-llttng-ust -llttng-ust-common
}

build() {
	need make:make cpio:cpio
	[[ $WORK != *[^A-Za-z0-9_./+@-]* ]] ||
		fail "the kernel's build system cannot work in $WORK; set XDG_CACHE_HOME to a plainer path"
	RELEASE=$(cat "${TARGET%/*}/release") SDK=$WORK/sdk
	new_root root
	fetch
	HEADERS=$SDK/usr/src/linux-headers-$RELEASE
	SOURCE=$(echo "$SDK"/usr/src/lttng-modules-*/src)
	PATH=$SDK/usr/bin:$PATH
	unset MAKEFLAGS MFLAGS MAKELEVEL
	compile_demo
	compile_modules
	install_modules
	pack_addon root 'lttng --version && lttng-demo 1'
}
