#!/bin/sh
# Become the QEMU of an emulated board. The current folder holds the board's state; paths are
# relative because that of a Unix socket must be short.
#
# Usage: boot.sh BOARD 'GUEST-PORT...' 'KERNEL-ARG...', with the lock on 'running' as descriptor 3
set -eu
board=$1 ports=$2 more=$3

# Port 0 lets the kernel pick a free one. The monitor tells which.
network=user,id=net,restrict=on
for port in $ports; do
	network=$network,hostfwd=tcp:127.0.0.1:0-:$port
done

case $board in
# One emulation thread is the faster on a busy host, but the 32-bit kernel hangs with it.
qemu-arm64 | qemu-rt) set -- qemu-system-aarch64 -cpu cortex-a53 -accel tcg,thread=single -m 1024 ;;
qemu-armhf) set -- qemu-system-arm -cpu cortex-a15 -accel tcg,thread=multi -m 512 ;;
esac

# Expedited RCU shortens writes to tracefs, norandmaps makes an emulated exec three times cheaper,
# and the rest shortens the boot.
options='console=ttyAMA0 quiet rcupdate.rcu_expedited=1 norandmaps cryptomgr.notests nokaslr'
options="$options mitigations=off initcall_blacklist=init_encrypted,crypto_kdf108_init"

# Everyone who uses the board holds a shared lock on 'users', which even kill -9 releases. This
# watcher gets the lock when the last one is gone, and holds it until QEMU's death kills it too.
# shellcheck disable=SC2016 # the watcher expands $1
setpriv --pdeathsig KILL flock --no-fork users \
	sh -c '[ ! -e keep ] && [ "$PPID" = "$1" ] && rm -f ports && kill -KILL "$1" && exec sleep 10' \
	watcher $$ 3>&- &

# The last network device becomes eth0. The other, eth1, leads to a hub, to which the monitor can
# connect another board.
exec "$@" -name "$board" -M virt -smp 2 -nodefaults -display none \
	-kernel image/kernel -initrd image/initrd -append "$options${more:+ $more}" \
	-netdev hubport,id=spare,hubid=0 \
	-device virtio-net-device,netdev=spare,mac=52:54:00:00:00:01 \
	-netdev "$network" -device virtio-net-device,netdev=net \
	-serial file:console.log -monitor unix:monitor.sock,server=on,wait=off -pidfile qemu.pid
