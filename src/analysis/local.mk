libtracerec_a_SOURCES += \
	src/analysis/histogram.c \
	src/analysis/histogram.h \
	src/analysis/labels.c \
	src/analysis/labels.h \
	src/analysis/owners.c \
	src/analysis/report.h \
	src/analysis/report/latencies.c \
	src/analysis/report/notes.c \
	src/analysis/report/own.c \
	src/analysis/report/profile.c \
	src/analysis/report/profile.h \
	src/analysis/report/report.c \
	src/analysis/report/rows.c \
	src/analysis/report/rows.h \
	src/analysis/report/scope.c \
	src/analysis/report/scope.h \
	src/analysis/report/series.c \
	src/analysis/report/stacks.c \
	src/analysis/report/stacks.h \
	src/analysis/report/usage.c \
	src/analysis/span.h \
	src/analysis/threads.c \
	src/analysis/threads.h \
	src/analysis/track-calls.c \
	src/analysis/track-cpu.c \
	src/analysis/track-sched.c \
	src/analysis/tracker-private.h \
	src/analysis/tracker.c \
	src/analysis/tracker.h \
	src/api/op-compare.c \
	src/api/op-report-parts.c \
	src/api/op-report.c \
	src/api/op-report.h \
	src/lab/compare-page.c \
	src/lab/compare-runs.c \
	src/lab/compare-runs.h \
	src/lab/compare-stats.c \
	src/lab/compare-stats.h \
	src/lab/compare.c \
	src/lab/compare.h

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
check_PROGRAMS +=
