libtracerec_a_SOURCES += \
	src/analysis/modules/block.c \
	src/analysis/modules/contention.c \
	src/analysis/modules/counters.c \
	src/analysis/modules/defined.c \
	src/analysis/modules/faults.c \
	src/analysis/modules/fences.c \
	src/analysis/modules/flows.c \
	src/analysis/modules/frames.c \
	src/analysis/modules/functions.c \
	src/analysis/modules/initcalls.c \
	src/analysis/modules/locks.c \
	src/analysis/modules/log.c \
	src/analysis/modules/markers.c \
	src/analysis/modules/osnoise.c \
	src/analysis/modules/power.c \
	src/analysis/modules/probes.c \
	src/analysis/modules/reclaim.c \
	src/analysis/modules/ros2.c \
	src/analysis/modules/scheduler.c \
	src/analysis/modules/sections.c \
	src/analysis/modules/sections.h \
	src/analysis/modules/syscalls.c \
	src/analysis/modules/timers.c \
	src/analysis/modules/vblank.c \
	src/analysis/modules/workqueue.c

include src/analysis/modules/periodic/local.mk
