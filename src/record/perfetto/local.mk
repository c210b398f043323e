libtracerec_a_SOURCES += \
	src/record/perfetto/check.c \
	src/record/perfetto/check.h \
	src/record/perfetto/config-text.c \
	src/record/perfetto/config.c \
	src/record/perfetto/config.h \
	src/record/perfetto/outcome.c \
	src/record/perfetto/outcome.h \
	src/record/perfetto/params.c \
	src/record/perfetto/params.h \
	src/record/perfetto/recorder.c \
	src/record/perfetto/settings.c \
	src/record/perfetto/settings.h

embedded += src/record/perfetto/perfetto.sh

recipes += recipes/ui-lag.json

check_PROGRAMS += tests/unit/test-perfetto-config

fuzzers += tests/fuzz/fuzz-perfetto-config
