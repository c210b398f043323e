libtracerec_a_SOURCES += \
	src/trace/perfetto/android.c \
	src/trace/perfetto/arguments.c \
	src/trace/perfetto/audit.c \
	src/trace/perfetto/clocks.c \
	src/trace/perfetto/clocks.h \
	src/trace/perfetto/file.c \
	src/trace/perfetto/file.h \
	src/trace/perfetto/frame-fields.h \
	src/trace/perfetto/ftrace.c \
	src/trace/perfetto/gpu-counters.c \
	src/trace/perfetto/gpu-stages.c \
	src/trace/perfetto/interned.c \
	src/trace/perfetto/items.c \
	src/trace/perfetto/items.h \
	src/trace/perfetto/merge.c \
	src/trace/perfetto/numbers.h \
	src/trace/perfetto/packets.c \
	src/trace/perfetto/power.c \
	src/trace/perfetto/protobuf.c \
	src/trace/perfetto/protobuf.h \
	src/trace/perfetto/reader.c \
	src/trace/perfetto/reader.h \
	src/trace/perfetto/schema.c \
	src/trace/perfetto/schema.h \
	src/trace/perfetto/sources.h \
	src/trace/perfetto/survey.c \
	src/trace/perfetto/track-event.h \
	src/trace/perfetto/track-events.c \
	src/trace/perfetto/track-times.c \
	src/trace/perfetto/tracks.c \
	src/trace/perfetto/tracks.h \
	src/trace/perfetto/unread.c \
	src/trace/perfetto/unread.h

embedded += src/trace/perfetto/schema-newer.txt src/trace/perfetto/schema.txt

fuzzers += tests/fuzz/fuzz-perfetto
