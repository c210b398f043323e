libtracerec_a_SOURCES += \
	src/analysis/timeline/build.c \
	src/analysis/timeline/index.c \
	src/analysis/timeline/index.h \
	src/analysis/timeline/lane.c \
	src/analysis/timeline/lane.h \
	src/analysis/timeline/names.c \
	src/analysis/timeline/names.h \
	src/analysis/timeline/render.c \
	src/analysis/timeline/timeline.h

schemas += schemas/timeline.schema.json
