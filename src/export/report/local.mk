libtracerec_a_SOURCES += \
	src/export/report/boards.c \
	src/export/report/breakdown.c \
	src/export/report/compare.c \
	src/export/report/counters.c \
	src/export/report/csv.c \
	src/export/report/files.c \
	src/export/report/formats.h \
	src/export/report/header.c \
	src/export/report/manifest.c \
	src/export/report/manifest.h \
	src/export/report/page.c \
	src/export/report/page.h \
	src/export/report/periodic.c \
	src/export/report/sections.c \
	src/export/report/sequence.c \
	src/export/report/stacks.c \
	src/export/report/summary.c \
	src/export/report/table.c
