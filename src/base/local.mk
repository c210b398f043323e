libtracerec_a_SOURCES += \
	src/base/child.c \
	src/base/child.h \
	src/base/digest.c \
	src/base/digest.h \
	src/base/digits.h \
	src/base/embedded.c \
	src/base/embedded.h \
	src/base/error.c \
	src/base/error.h \
	src/base/file.c \
	src/base/file.h \
	src/base/heap.h \
	src/base/json-file.c \
	src/base/json-file.h \
	src/base/json.c \
	src/base/json.h \
	src/base/lock.c \
	src/base/lock.h \
	src/base/log.c \
	src/base/log.h \
	src/base/observer.c \
	src/base/observer.h \
	src/base/params-schema.c \
	src/base/params.c \
	src/base/params.h \
	src/base/registry.h \
	src/base/search.h \
	src/base/secrets.c \
	src/base/secrets.h \
	src/base/staged.c \
	src/base/staged.h \
	src/base/suggest.c \
	src/base/suggest.h \
	src/base/sync.c \
	src/base/sync.h \
	src/base/text.c \
	src/base/text.h \
	src/base/thread.c \
	src/base/thread.h \
	src/base/units.c \
	src/base/units.h \
	src/base/wait.c \
	src/base/wait.h

check_PROGRAMS += tests/unit/test-base tests/unit/test-child tests/unit/test-log
