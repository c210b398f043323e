libtracerec_a_SOURCES += \
	src/export/why/diagnosis-text.c \
	src/export/why/diagnosis-text.h \
	src/export/why/why-text.c \
	src/export/why/why-text.h
