libtracerec_a_SOURCES += \
	src/board/adb.c \
	src/board/board.c \
	src/board/board.h \
	src/board/inventory.c \
	src/board/inventory.h \
	src/board/local.c \
	src/board/provider.h
