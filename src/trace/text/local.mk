libtracerec_a_SOURCES += \
	src/trace/text/decode.c \
	src/trace/text/extract.c \
	src/trace/text/fields.c \
	src/trace/text/frames.c \
	src/trace/text/graph.c \
	src/trace/text/heading.c \
	src/trace/text/lines.c \
	src/trace/text/parser.c \
	src/trace/text/reader.c \
	src/trace/text/stream.c \
	src/trace/text/survey.c \
	src/trace/text/text.h

fuzzers += tests/fuzz/fuzz-text
