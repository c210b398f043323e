#!/test-tools/busybox sh
# shellcheck shell=sh
# The first process of a test board.
/test-tools/busybox --install -s /test-tools
export PATH=/test-tools:/usr/sbin:/usr/bin
[ -e /bin/sh ] || /usr/bin/busybox --install -s /usr/bin

chmod 755 /
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mkdir /dev/pts /dev/shm
mount -t devpts devpts /dev/pts
mount -t tmpfs shm /dev/shm
mount -t tmpfs tmp /tmp
hostname -F /etc/hostname
case $(hostname) in
buildroot) ;;
# The kernel mounts tracefs below debugfs at the first look, which is better not left to a test.
yocto) mount -t debugfs debugfs /sys/kernel/debug && ls /sys/kernel/debug/tracing/ >/dev/null ;;
*) mount -t tracefs tracefs /sys/kernel/tracing ;;
esac

# In the order of their dependencies. A kernel may have some of them built in.
for module in virtio virtio_ring virtio_mmio virtio_ccw failover net_failover virtio_net; do
	for file in /lib/modules/*/boot/"$module".ko; do
		[ ! -e "$file" ] || insmod "$file"
	done
done
until ip link set eth0 up; do sleep 0.1; done
ip link set lo up
ip addr add 10.0.2.15/24 dev eth0

dropbearconvert openssh dropbear /etc/host_key /etc/dropbear/host_key 2>/dev/null
dropbear -s -p 22 -r /etc/dropbear/host_key

echo 'tracerec: board ready'
: >/etc/inittab
exec init
