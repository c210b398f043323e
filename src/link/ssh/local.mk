libtracerec_a_SOURCES += \
	src/link/ssh/address.c \
	src/link/ssh/address.h \
	src/link/ssh/await.c \
	src/link/ssh/await.h \
	src/link/ssh/config.c \
	src/link/ssh/dial.c \
	src/link/ssh/handshake.c \
	src/link/ssh/handshake.h \
	src/link/ssh/hop.h \
	src/link/ssh/host-keys.c \
	src/link/ssh/login.c \
	src/link/ssh/route.c \
	src/link/ssh/route.h \
	src/link/ssh/session.c \
	src/link/ssh/session.h \
	src/link/ssh/tunnel.c \
	src/link/ssh/tunnel.h
