libtracerec_a_SOURCES += \
	src/store/list.c \
	src/store/recording.c \
	src/store/recording.h

schemas += \
	schemas/board-identity.schema.json \
	schemas/recording.schema.json \
	schemas/recordings.schema.json \
	schemas/verify.schema.json
