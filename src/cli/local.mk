libtracerec_a_SOURCES += \
	src/cli/args.c \
	src/cli/args.h \
	src/cli/commands.c \
	src/cli/commands.h \
	src/cli/console.c \
	src/cli/console.h \
	src/cli/detach.c \
	src/cli/detach.h \
	src/cli/help.c \
	src/cli/help.h \
	src/cli/op-completion.c \
	src/cli/signals.c \
	src/cli/signals.h \
	src/cli/values.c \
	src/cli/values.h

manuals += man/tracerec-completion.1 man/tracerec.1

tracerec_SOURCES = src/cli/main.c

include src/cli/completion/local.mk
