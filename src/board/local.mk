libtracerec_a_SOURCES += \
	src/board/adb.c \
	src/board/board.c \
	src/board/board.h \
	src/board/inventory.c \
	src/board/inventory.h \
	src/board/local.c \
	src/board/provider.h

libtracerec_a_SOURCES += src/api/op-board.c src/api/op-board-shell.c
schemas += \
	schemas/board-change.schema.json \
	schemas/board-forget.schema.json \
	schemas/boards.schema.json \
	schemas/inventory.schema.json \
	schemas/shell.schema.json
manuals += man/tracerec-board.1 man/tracerec-inventory.5
