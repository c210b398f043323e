libtracerec_a_SOURCES += \
	src/export/sql/print.c \
	src/export/sql/print.h
