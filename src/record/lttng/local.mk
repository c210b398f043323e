libtracerec_a_SOURCES += \
	src/record/lttng/events-filter.c \
	src/record/lttng/events.c \
	src/record/lttng/events.h \
	src/record/lttng/filter.c \
	src/record/lttng/filter.h \
	src/record/lttng/lttng.c \
	src/record/lttng/mi.c \
	src/record/lttng/mi.h \
	src/record/lttng/outcome.c \
	src/record/lttng/outcome.h \
	src/record/lttng/params.c \
	src/record/lttng/params.h \
	src/record/lttng/settings.c \
	src/record/lttng/settings.h \
	src/record/lttng/shape.c \
	src/record/lttng/shape.h

embedded += src/record/lttng/lttng.sh

check_PROGRAMS += tests/unit/test-lttng
