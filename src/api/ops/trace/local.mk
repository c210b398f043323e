libtracerec_a_SOURCES += \
	src/api/ops/trace/compare.c \
	src/api/ops/trace/diagnose.c \
	src/api/ops/trace/diagnose.h \
	src/api/ops/trace/diagnosis-page.c \
	src/api/ops/trace/diagnosis-page.h \
	src/api/ops/trace/events.c \
	src/api/ops/trace/export-range.c \
	src/api/ops/trace/export-range.h \
	src/api/ops/trace/export.c \
	src/api/ops/trace/merge.c \
	src/api/ops/trace/merge.h \
	src/api/ops/trace/output.c \
	src/api/ops/trace/output.h \
	src/api/ops/trace/report-parts.c \
	src/api/ops/trace/report.c \
	src/api/ops/trace/report.h \
	src/api/ops/trace/rows.c \
	src/api/ops/trace/rows.h \
	src/api/ops/trace/sql.c \
	src/api/ops/trace/viewer.c \
	src/api/ops/trace/window.c
