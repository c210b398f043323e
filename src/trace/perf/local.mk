libtracerec_a_SOURCES += \
	src/trace/perf/events.c \
	src/trace/perf/header.c \
	src/trace/perf/hotplug.c \
	src/trace/perf/hotplug.h \
	src/trace/perf/input.c \
	src/trace/perf/names.c \
	src/trace/perf/order.c \
	src/trace/perf/perf.c \
	src/trace/perf/perf.h \
	src/trace/perf/record.c \
	src/trace/perf/stream.c \
	src/trace/perf/survey.c \
	src/trace/perf/symbols.c \
	src/trace/perf/symbols.h \
	src/trace/perf/tracepoints.c \
	src/trace/perf/waits.c

schemas += schemas/hotplug.schema.json schemas/symbols.schema.json

fuzzers += tests/fuzz/fuzz-perf
