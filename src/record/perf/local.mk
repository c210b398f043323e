libtracerec_a_SOURCES += \
	src/record/perf/hotplug.c \
	src/record/perf/hotplug.h \
	src/record/perf/names.c \
	src/record/perf/names.h \
	src/record/perf/params.c \
	src/record/perf/params.h \
	src/record/perf/perf.c \
	src/record/perf/settings.c \
	src/record/perf/settings.h

embedded += src/record/perf/perf.sh

recipes += recipes/cpu-profile.json recipes/off-cpu.json
