libtracerec_a_SOURCES += \
	src/trace/dat/ahead.c \
	src/trace/dat/ahead.h \
	src/trace/dat/dat.c \
	src/trace/dat/dat.h \
	src/trace/dat/header.c \
	src/trace/dat/lane.c \
	src/trace/dat/lane.h \
	src/trace/dat/options.c \
	src/trace/dat/relay.c \
	src/trace/dat/relay.h \
	src/trace/dat/sources.c \
	src/trace/dat/steps-back.c \
	src/trace/dat/steps-forward.c \
	src/trace/dat/steps.h \
	src/trace/dat/stream.c \
	src/trace/dat/stream.h \
	src/trace/dat/survey.c \
	src/trace/dat/tgids.c

fuzzers += tests/fuzz/fuzz-dat
