libtracerec_a_SOURCES += \
	src/api/ops/record/boards.c \
	src/api/ops/record/boards.h \
	src/api/ops/record/chunk.c \
	src/api/ops/record/detached.c \
	src/api/ops/record/diagnose.c \
	src/api/ops/record/diagnose.h \
	src/api/ops/record/fetch.c \
	src/api/ops/record/job.c \
	src/api/ops/record/plan.c \
	src/api/ops/record/plan.h \
	src/api/ops/record/printer.c \
	src/api/ops/record/printer.h \
	src/api/ops/record/record.c \
	src/api/ops/record/record.h \
	src/api/ops/record/recover.c \
	src/api/ops/record/store.c \
	src/api/ops/record/text.c \
	src/api/ops/record/text.h

schemas += schemas/chunk.schema.json schemas/job-plan.schema.json schemas/mark.schema.json
