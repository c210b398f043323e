libtracerec_a_SOURCES += \
	src/analysis/arena.c \
	src/analysis/arena.h \
	src/analysis/graph.c \
	src/analysis/graph.h \
	src/analysis/cycle.h \
	src/analysis/handlers.c \
	src/analysis/histogram.c \
	src/analysis/histogram.h \
	src/analysis/labels.c \
	src/analysis/labels.h \
	src/analysis/module.h \
	src/analysis/modules.c \
	src/analysis/owners.c \
	src/analysis/prefetch.h \
	src/analysis/sched.c \
	src/analysis/slices.c \
	src/analysis/span.h \
	src/analysis/threads-private.h \
	src/analysis/threads.c \
	src/analysis/threads.h \
	src/analysis/track.c \
	src/analysis/track.h \
	src/analysis/tracker-private.h \
	src/analysis/tracker.c \
	src/analysis/tracker.h

check_PROGRAMS += tests/unit/test-tracker

include src/analysis/modules/local.mk
