libtracerec_a_SOURCES += \
	src/analysis/histogram.c \
	src/analysis/histogram.h \
	src/analysis/labels.c \
	src/analysis/labels.h \
	src/analysis/owners.c \
	src/analysis/span.h \
	src/analysis/threads.c \
	src/analysis/threads.h \
	src/analysis/track-calls.c \
	src/analysis/track-cpu.c \
	src/analysis/track-sched.c \
	src/analysis/tracker-private.h \
	src/analysis/tracker.c \
	src/analysis/tracker.h

include src/analysis/timeline/local.mk
