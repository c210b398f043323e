libtracerec_a_SOURCES += \
	src/board/adb.c \
	src/board/board.c \
	src/board/board.h \
	src/board/catalog.c \
	src/board/catalog.h \
	src/board/dump.c \
	src/board/dump.h \
	src/board/facts.c \
	src/board/facts.h \
	src/board/inventory.c \
	src/board/inventory.h \
	src/board/library.c \
	src/board/library.h \
	src/board/local.c \
	src/board/options.c \
	src/board/options.h \
	src/board/provider.c \
	src/board/provider.h \
	src/board/script.c \
	src/board/script.h \
	src/board/seen.c \
	src/board/seen.h \
	src/board/session.c \
	src/board/session.h

embedded += src/board/mounts.sh src/board/probe.sh src/board/session.sh

schemas += schemas/inventory.schema.json

manuals += man/tracerec-board.1 man/tracerec-inventory.5

check_PROGRAMS += tests/unit/test-script

include src/board/labgrid/local.mk
include src/board/qemu/local.mk
