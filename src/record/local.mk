libtracerec_a_SOURCES += \
	src/record/draft.c \
	src/record/draft.h \
	src/record/live.c \
	src/record/live.h \
	src/record/recipe.c \
	src/record/recipe.h \
	src/record/recorder.h \
	src/record/recorders.c \
	src/record/recorders.h \
	src/record/request-params.c \
	src/record/request.c \
	src/record/request.h

recipes += \
	recipes/block-io.json \
	recipes/diagnose.json \
	recipes/function-graph.json \
	recipes/irq.json \
	recipes/memory.json \
	recipes/osnoise.json \
	recipes/page-faults.json \
	recipes/timerlat.json \
	recipes/power.json \
	recipes/realtime.json \
	recipes/sched-irq.json \
	recipes/sched.json \
	recipes/storage.json \
	recipes/syscalls.json

schemas += schemas/gap.schema.json schemas/recipe.schema.json schemas/recipes.schema.json

manuals += \
	man/tracerec-fetch.1 \
	man/tracerec-list.1 \
	man/tracerec-recipe.5 \
	man/tracerec-recipes.1 \
	man/tracerec-record.1 \
	man/tracerec-recording.5 \
	man/tracerec-recover.1 \
	man/tracerec-stop.1 \
	man/tracerec-merge.1 \
	man/tracerec-verify.1

include src/record/deliver/local.mk
include src/record/ftrace/local.mk
include src/record/job/local.mk
include src/record/kmsg/local.mk
include src/record/lttng/local.mk
include src/record/perf/local.mk
include src/record/perfetto/local.mk
include src/record/plan/local.mk
