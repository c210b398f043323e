libtracerec_a_SOURCES += \
	src/query/why/causes-cpu.c \
	src/query/why/causes-sleep.c \
	src/query/why/causes.c \
	src/query/why/causes.h \
	src/query/why/command.c \
	src/query/why/command.h \
	src/query/why/markers.c \
	src/query/why/markers.h \
	src/query/why/path.c \
	src/query/why/path.h \
	src/query/why/retries.c \
	src/query/why/retries.h \
	src/query/why/senders.c \
	src/query/why/senders.h \
	src/query/why/summary.c \
	src/query/why/summary.h \
	src/query/why/tally.c \
	src/query/why/tally.h \
	src/query/why/unknowns.c \
	src/query/why/why.c \
	src/query/why/why.h \
	src/query/why/window.c \
	src/query/why/window.h \
	src/query/why/words.c \
	src/query/why/words.h \
	src/query/why/workers.c \
	src/query/why/workers.h

schemas += schemas/why.schema.json

manuals += man/tracerec-why.1
