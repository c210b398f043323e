libtracerec_a_SOURCES += \
	src/link/link.c \
	src/link/link.h \
	src/link/process.c \
	src/link/relay.c \
	src/link/transport.h

include src/link/ssh/local.mk
