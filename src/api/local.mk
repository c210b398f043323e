libtracerec_a_SOURCES += \
	src/api/board-loan.c \
	src/api/cache.c \
	src/api/cache.h \
	src/api/context.h \
	src/api/lock.c \
	src/api/lock.h \
	src/api/op.h \
	src/api/trace-loan.c \
	src/cli/args.c \
	src/cli/args.h \
	src/cli/commands.c \
	src/cli/console.c \
	src/cli/console.h \
	src/cli/help.c \
	src/cli/help.h \
	src/cli/signals.c \
	src/cli/signals.h

schemas += \
	schemas/error.schema.json \
	schemas/failure.schema.json \
	schemas/version.schema.json

EXTRA_DIST += eslint.config.mjs package-lock.json package.json tsconfig.json
