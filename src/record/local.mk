libtracerec_a_SOURCES += \
	src/api/board-argument.h \
	src/api/op-probe.c \
	src/api/op-record.c \
	src/api/op-recover.c \
	src/api/record-text.c \
	src/api/record-text.h \
	src/record/capabilities.c \
	src/record/capabilities.h \
	src/record/choose.c \
	src/record/clean.c \
	src/record/clean.h \
	src/record/deliver.c \
	src/record/deliver.h \
	src/record/fetch.c \
	src/record/fetch.h \
	src/record/ftrace/addresses.c \
	src/record/ftrace/addresses.h \
	src/record/ftrace/assemble.c \
	src/record/ftrace/assemble.h \
	src/record/ftrace/choice.c \
	src/record/ftrace/choice.h \
	src/record/ftrace/drain.c \
	src/record/ftrace/drain.h \
	src/record/ftrace/filters.c \
	src/record/ftrace/filters.h \
	src/record/ftrace/lzop.c \
	src/record/ftrace/lzop.h \
	src/record/ftrace/pages.c \
	src/record/ftrace/pages.h \
	src/record/ftrace/spool.c \
	src/record/ftrace/spool.h \
	src/record/ftrace/stats.c \
	src/record/ftrace/stats.h \
	src/record/ftrace/symbols.c \
	src/record/ftrace/symbols.h \
	src/record/ftrace/tgids.h \
	src/record/ftrace/trace-cmd.c \
	src/record/ftrace/tracefs.c \
	src/record/ftrace/until.c \
	src/record/ftrace/until.h \
	src/record/ftrace/writer.c \
	src/record/ftrace/writer.h \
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
	src/record/ftrace/ftrace.sh \
	src/record/ftrace/trace-cmd.sh \
	src/record/ftrace/tracefs.sh \
	src/record/ftrace/until.sh \
	src/record/guard.sh \
	src/record/job.sh \
	src/record/processes.sh \
	src/record/program.sh \
	src/record/remarks.sh

fuzzers += tests/fuzz/fuzz-lzop

recipes += \
	recipes/block-io.json \
	recipes/function-graph.json \
	recipes/irq.json \
	recipes/power.json \
	recipes/sched.json \
	recipes/sched-irq.json \
	recipes/syscalls.json

schemas += \
	schemas/board-events.schema.json \
	schemas/board-functions.schema.json \
	schemas/clean.schema.json \
	schemas/journal.schema.json \
	schemas/plan.schema.json \
	schemas/probe.schema.json \
	schemas/recipes.schema.json \
	schemas/recovery.schema.json

schemas += schemas/recipe.schema.json

manuals += \
	man/tracerec.1 \
	man/tracerec-list.1 \
	man/tracerec-recipe.5 \
	man/tracerec-recipes.1 \
	man/tracerec-record.1 \
	man/tracerec-recording.5 \
	man/tracerec-recover.1 \
	man/tracerec-verify.1
