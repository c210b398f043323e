libtracerec_a_SOURCES += \
	src/trace/binding.c \
	src/trace/binding.h \
	src/trace/clock.c \
	src/trace/clock.h \
	src/trace/cursor.c \
	src/trace/cut-view.c \
	src/trace/cut.c \
	src/trace/cut.h \
	src/trace/demangle.c \
	src/trace/demangle.h \
	src/trace/defined-sections.c \
	src/trace/defined-sections.h \
	src/trace/elf.c \
	src/trace/elf.h \
	src/trace/event.c \
	src/trace/event.h \
	src/trace/extraction.c \
	src/trace/extraction.h \
	src/trace/format.h \
	src/trace/gaps.c \
	src/trace/input.c \
	src/trace/input.h \
	src/trace/internal.h \
	src/trace/jank.c \
	src/trace/jank.h \
	src/trace/linux.c \
	src/trace/loss.c \
	src/trace/loss.h \
	src/trace/machine-view.c \
	src/trace/machines.c \
	src/trace/machines.h \
	src/trace/manifest.c \
	src/trace/manifest.h \
	src/trace/marker.c \
	src/trace/marker.h \
	src/trace/meaning.c \
	src/trace/meaning.h \
	src/trace/origin.h \
	src/trace/packed.c \
	src/trace/packed.h \
	src/trace/payload.h \
	src/trace/recording.c \
	src/trace/samples.c \
	src/trace/samples.h \
	src/trace/scan.h \
	src/trace/states.c \
	src/trace/states.h \
	src/trace/syscalls.c \
	src/trace/trace.c \
	src/trace/trace.h \
	src/trace/types.c \
	src/trace/user-loss.h

schemas += schemas/loss.schema.json

check_PROGRAMS += tests/unit/test-clock tests/unit/test-cursor tests/unit/test-manifest
test_tools += tests/tools/print-payloads

include src/trace/chrome/local.mk
include src/trace/ctf/local.mk
include src/trace/dat/local.mk
include src/trace/ftrace/local.mk
include src/trace/kmsg/local.mk
include src/trace/live/local.mk
include src/trace/merge/local.mk
include src/trace/perf/local.mk
include src/trace/perfetto/local.mk
include src/trace/text/local.mk
