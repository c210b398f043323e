libtracerec_a_SOURCES += \
	src/analysis/why/doubts.c \
	src/analysis/why/path.c \
	src/analysis/why/path.h \
	src/analysis/why/summary.c \
	src/analysis/why/summary.h \
	src/analysis/why/tally.c \
	src/analysis/why/tally.h \
	src/analysis/why/why.c \
	src/analysis/why/why.h \
	src/analysis/why/window.c \
	src/analysis/why/window.h \
	src/analysis/why/words.c \
	src/analysis/why/words.h

schemas += schemas/timeline.schema.json schemas/why.schema.json

manuals += man/tracerec-why.1
