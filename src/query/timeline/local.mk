libtracerec_a_SOURCES += \
	src/query/timeline/canvas.c \
	src/query/timeline/find.c \
	src/query/timeline/find.h \
	src/query/timeline/rows.c \
	src/query/timeline/rows.h \
	src/query/timeline/search.c \
	src/query/timeline/slicer.c \
	src/query/timeline/slicer.h \
	src/query/timeline/timeline.c \
	src/query/timeline/timeline.h

schemas += schemas/search.schema.json schemas/slice.schema.json schemas/timeline.schema.json
