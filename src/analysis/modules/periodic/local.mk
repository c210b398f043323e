libtracerec_a_SOURCES += \
	src/analysis/modules/periodic/cycles.c \
	src/analysis/modules/periodic/cycles.h \
	src/analysis/modules/periodic/hrtimers.c \
	src/analysis/modules/periodic/hrtimers.h \
	src/analysis/modules/periodic/pace.c \
	src/analysis/modules/periodic/pace.h \
	src/analysis/modules/periodic/periodic.c \
	src/analysis/modules/periodic/timer-wakeups.c \
	src/analysis/modules/periodic/waiter.h
