libtracerec_a_SOURCES += \
	src/trace/ftrace/classify.c \
	src/trace/ftrace/decode.h \
	src/trace/ftrace/fields.c \
	src/trace/ftrace/formats.c \
	src/trace/ftrace/formats.h \
	src/trace/ftrace/ftrace.c \
	src/trace/ftrace/ftrace.h \
	src/trace/ftrace/kallsyms.c \
	src/trace/ftrace/kallsyms.h \
	src/trace/ftrace/printk.c \
	src/trace/ftrace/sections.c \
	src/trace/ftrace/stats.c \
	src/trace/ftrace/stats.h \
	src/trace/ftrace/tep.c \
	src/trace/ftrace/tep.h \
	src/trace/ftrace/text.c \
	src/trace/ftrace/vet.c \
	src/trace/ftrace/vet.h

check_PROGRAMS += tests/unit/test-tep
