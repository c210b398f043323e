libtracerec_a_SOURCES += \
	src/lab/baseline.c \
	src/lab/baseline.h \
	src/lab/budget.c \
	src/lab/budget.h \
	src/lab/cases.c \
	src/lab/cases.h \
	src/lab/check.c \
	src/lab/check.h \
	src/lab/crew.c \
	src/lab/crew.h \
	src/lab/folder.c \
	src/lab/folder.h \
	src/lab/forms.c \
	src/lab/forms.h \
	src/lab/index.c \
	src/lab/junit.c \
	src/lab/lab.h \
	src/lab/lava.c \
	src/lab/leftovers.c \
	src/lab/leftovers.h \
	src/lab/markdown.c \
	src/lab/merge.c \
	src/lab/plan.c \
	src/lab/plan.h \
	src/lab/result.c \
	src/lab/result.h \
	src/lab/retention.c \
	src/lab/retention.h \
	src/lab/run.c \
	src/lab/summary.c \
	src/lab/summary.h \
	src/lab/text.c

embedded += src/lab/index.css

schemas += schemas/lab-plan.schema.json schemas/lab.schema.json

manuals += man/tracerec-lab.1

labplandir = $(pkgdatadir)/recipes/lab
dist_labplan_DATA = recipes/lab/emulated.json recipes/lab/nightly.json
