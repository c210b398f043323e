libtracerec_a_SOURCES += \
	src/trace/merge/align.c \
	src/trace/merge/align.h \
	src/trace/merge/fit.c \
	src/trace/merge/fit.h \
	src/trace/merge/layout.c \
	src/trace/merge/layout.h \
	src/trace/merge/merge.h \
	src/trace/merge/parts.c \
	src/trace/merge/parts.h \
	src/trace/merge/reader.c \
	src/trace/merge/source.c \
	src/trace/merge/source.h \
	src/trace/merge/stream.c

schemas += schemas/parts.schema.json

fuzzers += tests/fuzz/fuzz-merge
