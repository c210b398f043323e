#!/bin/busybox sh
# shellcheck shell=sh
# The first process of an emulated board.
/bin/busybox --install -s
export PATH=/usr/sbin:/usr/bin

chmod 755 /
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mkdir /dev/pts /dev/shm /run/sshd
mount -t devpts devpts /dev/pts
mount -t tmpfs shm /dev/shm
mount -t tmpfs tmp /tmp
mount -t tracefs tracefs /sys/kernel/tracing

# In the order of their dependencies. A kernel may have some of them built in.
for module in virtio virtio_ring virtio_mmio failover net_failover virtio_net configfs; do
	for file in /lib/modules/*/boot/"$module".ko; do
		[ ! -e "$file" ] || insmod "$file"
	done
done
# A slow disk, /dev/nullb0: it takes two requests at a time, 20 ms for each, and stores nothing.
for file in /lib/modules/*/boot/null_blk.ko; do
	[ ! -e "$file" ] || insmod "$file" irqmode=2 completion_nsec=20000000 hw_queue_depth=2
done
hostname -F /etc/hostname
ip link set lo up
ip link set eth0 up
ip addr add 10.0.2.15/24 dev eth0

dropbearconvert openssh dropbear /etc/host_key /etc/dropbear/host_key 2>/dev/null
dropbear -s -p 22 -r /etc/dropbear/host_key
[ ! -e /usr/sbin/sshd ] || /usr/sbin/sshd
# The image is packed by an ordinary user, who should own no set-uid file.
[ ! -e /usr/bin/sudo ] || chmod 4755 /usr/bin/sudo

echo 'tracerec: board ready'
# busybox's init reaps orphans and carries out 'reboot'.
: >/etc/inittab
exec init
