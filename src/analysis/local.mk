libtracerec_a_SOURCES += \
	src/analysis/histogram.c \
	src/analysis/histogram.h \
	src/analysis/labels.c \
	src/analysis/labels.h \
	src/analysis/owners.c \
	src/analysis/report.h \
	src/analysis/span.h \
	src/analysis/threads.c \
	src/analysis/threads.h \
	src/analysis/track-calls.c \
	src/analysis/track-cpu.c \
	src/analysis/track-sched.c \
	src/analysis/tracker-private.h \
	src/analysis/tracker.c \
	src/analysis/tracker.h

schemas += \
	schemas/compare.schema.json \
	schemas/cpu-usage.schema.json \
	schemas/hotspots.schema.json \
	schemas/report.schema.json \
	schemas/stacks.schema.json \
	schemas/summary.schema.json \
	schemas/timing-record.schema.json \
	schemas/trace-info.schema.json

manuals += man/tracerec-compare.1 man/tracerec-report.1

include src/analysis/report/local.mk
include src/analysis/timeline/local.mk
include src/analysis/why/local.mk
