libtracerec_a_SOURCES += \
	src/index/build.c \
	src/index/build.h \
	src/index/cache.c \
	src/index/cache.h \
	src/index/file.c \
	src/index/file.h \
	src/index/handlers.c \
	src/index/handlers.h \
	src/index/index.c \
	src/index/index.h \
	src/index/lane.c \
	src/index/lane.h \
	src/index/layers.c \
	src/index/layers.h \
	src/index/layout.h \
	src/index/moments.c \
	src/index/moments.h \
	src/index/names.c \
	src/index/names.h \
	src/index/open.c \
	src/index/packets.c \
	src/index/packets.h \
	src/index/replay.c \
	src/index/sched.c \
	src/index/sched.h \
	src/index/sequence.c \
	src/index/sequence.h \
	src/index/spans.c \
	src/index/spans.h

check_PROGRAMS += tests/unit/test-index
