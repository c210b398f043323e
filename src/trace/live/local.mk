libtracerec_a_SOURCES += \
	src/trace/live/feed.c \
	src/trace/live/feed.h \
	src/trace/live/snapshot.c \
	src/trace/live/snapshot.h
