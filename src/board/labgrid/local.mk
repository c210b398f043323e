libtracerec_a_SOURCES += \
	src/board/labgrid/client.c \
	src/board/labgrid/client.h \
	src/board/labgrid/parse.c \
	src/board/labgrid/parse.h \
	src/board/labgrid/provider.c
