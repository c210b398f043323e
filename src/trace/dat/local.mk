libtracerec_a_SOURCES += \
	src/trace/dat/ahead.c \
	src/trace/dat/ahead.h \
	src/trace/dat/dat.c \
	src/trace/dat/dat.h \
	src/trace/dat/decode.h \
	src/trace/dat/fields.c \
	src/trace/dat/formats.c \
	src/trace/dat/formats.h \
	src/trace/dat/header.c \
	src/trace/dat/input.c \
	src/trace/dat/input.h \
	src/trace/dat/kinds.c \
	src/trace/dat/kinds.h \
	src/trace/dat/lane.c \
	src/trace/dat/lane.h \
	src/trace/dat/options.c \
	src/trace/dat/relay.c \
	src/trace/dat/relay.h \
	src/trace/dat/sources.c \
	src/trace/dat/stream.c \
	src/trace/dat/stream.h \
	src/trace/dat/survey.c \
	src/trace/dat/tables.c \
	src/trace/dat/text.c \
	src/trace/dat/vet.c \
	src/trace/dat/vet.h

fuzzers += tests/fuzz/fuzz-dat
