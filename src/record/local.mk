libtracerec_a_SOURCES += \
	src/record/capabilities.c \
	src/record/capabilities.h \
	src/record/choose.c \
	src/record/clean.c \
	src/record/clean.h \
	src/record/deliver.c \
	src/record/deliver.h \
	src/record/fetch.c \
	src/record/fetch.h \
	src/record/harvest.c \
	src/record/harvest.h \
	src/record/job.c \
	src/record/job.h \
	src/record/journal.c \
	src/record/journal.h \
	src/record/plan.c \
	src/record/plan.h \
	src/record/publish.c \
	src/record/publish.h \
	src/record/recipe.c \
	src/record/recipe.h \
	src/record/recorder.h \
	src/record/recorders.c \
	src/record/recorders.h \
	src/record/recover.c \
	src/record/recover.h \
	src/record/remarks.c \
	src/record/remarks.h \
	src/record/remote.c \
	src/record/remote.h \
	src/record/request-params.c \
	src/record/request.c \
	src/record/request.h \
	src/record/script.c \
	src/record/script.h

embedded += \
	src/record/clean.sh \
	src/record/guard.sh \
	src/record/job.sh \
	src/record/processes.sh \
	src/record/program.sh \
	src/record/remarks.sh

recipes += \
	recipes/block-io.json \
	recipes/function-graph.json \
	recipes/irq.json \
	recipes/power.json \
	recipes/sched-irq.json \
	recipes/sched.json \
	recipes/syscalls.json

schemas += \
	schemas/clean.schema.json \
	schemas/journal.schema.json \
	schemas/plan.schema.json \
	schemas/probe.schema.json \
	schemas/recipe.schema.json \
	schemas/recipes.schema.json \
	schemas/recovery.schema.json

manuals += \
	man/tracerec-list.1 \
	man/tracerec-recipe.5 \
	man/tracerec-recipes.1 \
	man/tracerec-record.1 \
	man/tracerec-recording.5 \
	man/tracerec-recover.1 \
	man/tracerec-verify.1

include src/record/ftrace/local.mk
include src/record/lttng/local.mk
include src/record/perf/local.mk
include src/record/perfetto/local.mk
