libtracerec_a_SOURCES += \
	src/api/board-argument.h \
	src/api/op.c \
	src/api/op.h \
	src/api/print.c \
	src/api/print.h \
	src/api/remote.c \
	src/api/remote.h \
	src/api/schema.c \
	src/api/schema.h

schemas += schemas/error.schema.json schemas/failure.schema.json schemas/version.schema.json

include src/api/ops/local.mk
include src/api/selftest/local.mk
