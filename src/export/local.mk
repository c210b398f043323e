libtracerec_a_SOURCES += \
	src/export/cell.c \
	src/export/cell.h \
	src/export/cut.c \
	src/export/cut.h \
	src/export/export.h \
	src/export/switches.c \
	src/export/switches.h \
	src/export/systrace.c

schemas += schemas/export.schema.json

manuals += man/tracerec-export.1

include src/export/events/local.mk
include src/export/html/local.mk
include src/export/perfetto/local.mk
include src/export/report/local.mk
include src/export/sql/local.mk
include src/export/why/local.mk
