libtracerec_a_SOURCES += \
	src/record/ftrace/addresses.c \
	src/record/ftrace/addresses.h \
	src/record/ftrace/arm-returns.c \
	src/record/ftrace/arm-returns.h \
	src/record/ftrace/arrivals.c \
	src/record/ftrace/arrivals.h \
	src/record/ftrace/assemble.c \
	src/record/ftrace/assemble.h \
	src/record/ftrace/board-file.c \
	src/record/ftrace/board-file.h \
	src/record/ftrace/choice.c \
	src/record/ftrace/choice.h \
	src/record/ftrace/condition.c \
	src/record/ftrace/condition.h \
	src/record/ftrace/drain.c \
	src/record/ftrace/drain.h \
	src/record/ftrace/existing-counts.c \
	src/record/ftrace/existing-counts.h \
	src/record/ftrace/existing.c \
	src/record/ftrace/existing.h \
	src/record/ftrace/filters.c \
	src/record/ftrace/filters.h \
	src/record/ftrace/lead-up.c \
	src/record/ftrace/lead-up.h \
	src/record/ftrace/lzop.c \
	src/record/ftrace/lzop.h \
	src/record/ftrace/osnoise.c \
	src/record/ftrace/osnoise.h \
	src/record/ftrace/pages.c \
	src/record/ftrace/pages.h \
	src/record/ftrace/params.c \
	src/record/ftrace/params.h \
	src/record/ftrace/persistent.c \
	src/record/ftrace/persistent.h \
	src/record/ftrace/polling.c \
	src/record/ftrace/polling.h \
	src/record/ftrace/probe-counts.c \
	src/record/ftrace/probe-counts.h \
	src/record/ftrace/probe-spec.c \
	src/record/ftrace/probe-spec.h \
	src/record/ftrace/probes.c \
	src/record/ftrace/probes.h \
	src/record/ftrace/rounds.c \
	src/record/ftrace/rounds.h \
	src/record/ftrace/settings.c \
	src/record/ftrace/settings.h \
	src/record/ftrace/snapshot.c \
	src/record/ftrace/snapshot.h \
	src/record/ftrace/spike.c \
	src/record/ftrace/spike.h \
	src/record/ftrace/spool.c \
	src/record/ftrace/spool.h \
	src/record/ftrace/stats.c \
	src/record/ftrace/stats.h \
	src/record/ftrace/symbols.c \
	src/record/ftrace/symbols.h \
	src/record/ftrace/tgids.h \
	src/record/ftrace/trace-cmd.c \
	src/record/ftrace/tracefs.c \
	src/record/ftrace/until-host.c \
	src/record/ftrace/until-host.h \
	src/record/ftrace/until.c \
	src/record/ftrace/until.h \
	src/record/ftrace/user-function.c \
	src/record/ftrace/user-function.h \
	src/record/ftrace/window.c \
	src/record/ftrace/window.h \
	src/record/ftrace/writer.c \
	src/record/ftrace/writer.h

embedded += \
	src/record/ftrace/existing.sh \
	src/record/ftrace/ftrace.sh \
	src/record/ftrace/osnoise.sh \
	src/record/ftrace/persistent.sh \
	src/record/ftrace/probes.sh \
	src/record/ftrace/trace-cmd.sh \
	src/record/ftrace/tracefs.sh \
	src/record/ftrace/until.sh

check_PROGRAMS += tests/unit/test-live
fuzzers += tests/fuzz/fuzz-lzop
