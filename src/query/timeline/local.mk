libtracerec_a_SOURCES += \
	src/query/timeline/timeline.c \
	src/query/timeline/timeline.h

schemas += schemas/timeline.schema.json
