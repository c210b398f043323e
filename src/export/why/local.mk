libtracerec_a_SOURCES += \
	src/export/why/why-text.c \
	src/export/why/why-text.h
