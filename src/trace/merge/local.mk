libtracerec_a_SOURCES += \
	src/trace/merge/merge.h \
	src/trace/merge/parts.c \
	src/trace/merge/parts.h \
	src/trace/merge/reader.c \
	src/trace/merge/stream.c

schemas += schemas/parts.schema.json
