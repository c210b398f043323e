libtracerec_a_SOURCES += \
	src/lab/documents.c \
	src/lab/documents.h \
	src/lab/folder.c \
	src/lab/folder.h \
	src/lab/lab.h \
	src/lab/task.h

schemas += schemas/lab-plan.schema.json schemas/lab.schema.json

manuals += man/tracerec-lab.1

labplandir = $(pkgdatadir)/recipes/lab
dist_labplan_DATA = recipes/lab/emulated.json recipes/lab/nightly.json

include src/lab/judge/local.mk
include src/lab/output/local.mk
include src/lab/run/local.mk
