libtracerec_a_SOURCES += \
	src/store/boards.c \
	src/store/boards.h \
	src/store/copy.c \
	src/store/copy.h \
	src/store/join.c \
	src/store/join.h \
	src/store/joined.c \
	src/store/joined.h \
	src/store/list.c \
	src/store/recording.c \
	src/store/recording.h

schemas += \
	schemas/board-identity.schema.json \
	schemas/recording.schema.json \
	schemas/recordings.schema.json \
	schemas/verify.schema.json
