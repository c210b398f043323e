libtracerec_a_SOURCES += \
	src/export/cell.c \
	src/export/cell.h \
	src/export/digits.h \
	src/export/export.h \
	src/export/json-text.c \
	src/export/json-text.h \
	src/export/report/csv.c \
	src/export/report/files.c \
	src/export/report/formats.h \
	src/export/report/header.c \
	src/export/report/page.c \
	src/export/report/page.h \
	src/export/report/sections.c \
	src/export/report/stacks.c \
	src/export/report/summary.c \
	src/export/report/table.c \
	src/export/switches.c \
	src/export/switches.h \
	src/export/systrace.c

include src/export/events/local.mk
