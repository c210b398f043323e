libtracerec_a_SOURCES += \
	src/analysis/timeline/build.c \
	src/analysis/timeline/index.c \
	src/analysis/timeline/index.h \
	src/analysis/timeline/lane.c \
	src/analysis/timeline/lane.h \
	src/analysis/timeline/names.c \
	src/analysis/timeline/names.h \
	src/analysis/timeline/render.c \
	src/analysis/timeline/timeline.h \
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
	src/analysis/why/words.h \
	src/api/op-why.c \
	src/export/why/why-text.c \
	src/export/why/why-text.h

schemas += schemas/timeline.schema.json schemas/why.schema.json
manuals += man/tracerec-why.1
