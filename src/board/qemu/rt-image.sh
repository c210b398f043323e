# shellcheck shell=bash
# A recipe for build.sh: the board with Debian's PREEMPT_RT kernel. It only unpacks its packages;
# build() in image.sh makes the image of them.

# shellcheck source=src/board/qemu/image.sh
. "$HERE/image.sh"

need unxz:xz-utils
use trixie arm64
userland busybox dropbear-bin trace-cmd linux-perf rt-tests rtla
kernel rt-arm64
