libtracerec_a_SOURCES += \
	src/board/qemu/cache.c \
	src/board/qemu/cache.h \
	src/board/qemu/kind.c \
	src/board/qemu/kind.h \
	src/board/qemu/machine.c \
	src/board/qemu/machine.h \
	src/board/qemu/monitor.c \
	src/board/qemu/monitor.h \
	src/board/qemu/provider.c

embedded += \
	src/board/qemu/addon-adbd.sh \
	src/board/qemu/addon-lttng-cc.sh \
	src/board/qemu/addon-lttng-demo.c \
	src/board/qemu/addon-lttng-demo.h \
	src/board/qemu/addon-lttng.sh \
	src/board/qemu/addon-perfetto.sh \
	src/board/qemu/boot.sh \
	src/board/qemu/build.sh \
	src/board/qemu/image-init.sh \
	src/board/qemu/image.sh \
	src/board/qemu/install.sh \
	src/board/qemu/rt-image.sh
