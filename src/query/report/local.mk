libtracerec_a_SOURCES += \
	src/query/report/boards-json.c \
	src/query/report/boards.c \
	src/query/report/boards.h \
	src/query/report/breakdown.c \
	src/query/report/breakdown.h \
	src/query/report/counters.c \
	src/query/report/counts.c \
	src/query/report/cpu-times.c \
	src/query/report/cpu-times.h \
	src/query/report/graph.c \
	src/query/report/graph.h \
	src/query/report/json.c \
	src/query/report/json.h \
	src/query/report/latencies.c \
	src/query/report/messages.c \
	src/query/report/notes.c \
	src/query/report/own.c \
	src/query/report/periodic-json.c \
	src/query/report/periodic.c \
	src/query/report/periodic.h \
	src/query/report/prefetch.c \
	src/query/report/pass.c \
	src/query/report/profile.c \
	src/query/report/profile.h \
	src/query/report/report.c \
	src/query/report/report.h \
	src/query/report/rows.c \
	src/query/report/rows.h \
	src/query/report/samples-json.c \
	src/query/report/samples.c \
	src/query/report/samples.h \
	src/query/report/scope.c \
	src/query/report/scope.h \
	src/query/report/series.c \
	src/query/report/stacks.c \
	src/query/report/stacks.h \
	src/query/report/unfinished.c \
	src/query/report/usage.c

schemas += \
	schemas/cpu-usage.schema.json \
	schemas/hotspots.schema.json \
	schemas/periodic.schema.json \
	schemas/report.schema.json \
	schemas/stacks.schema.json \
	schemas/timing-record.schema.json \
	schemas/trace-info.schema.json

manuals += man/tracerec-report.1
