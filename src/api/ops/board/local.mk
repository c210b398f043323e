libtracerec_a_SOURCES += \
	src/api/ops/board/inventory.c \
	src/api/ops/board/probe.c \
	src/api/ops/board/qemu.c \
	src/api/ops/board/selftest.c \
	src/api/ops/board/shell.c

schemas += \
	schemas/board-change.schema.json \
	schemas/board-events.schema.json \
	schemas/board-forget.schema.json \
	schemas/board-functions.schema.json \
	schemas/boards.schema.json \
	schemas/emulated-board.schema.json \
	schemas/shell.schema.json
