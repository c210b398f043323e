libtracerec_a_SOURCES += \
	src/export/events/row.c \
	src/export/events/row.h
