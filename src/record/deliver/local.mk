libtracerec_a_SOURCES += \
	src/record/deliver/clean.c \
	src/record/deliver/clean.h \
	src/record/deliver/deliver.c \
	src/record/deliver/deliver.h \
	src/record/deliver/fetch.c \
	src/record/deliver/fetch.h \
	src/record/deliver/journal.c \
	src/record/deliver/journal.h \
	src/record/deliver/publish.c \
	src/record/deliver/publish.h \
	src/record/deliver/recover.c \
	src/record/deliver/recover.h \
	src/record/deliver/remarks.c \
	src/record/deliver/remarks.h \
	src/record/deliver/remote.c \
	src/record/deliver/remote.h

embedded += src/record/deliver/clean.sh

schemas += schemas/clean.schema.json schemas/journal.schema.json schemas/recovery.schema.json

check_PROGRAMS += tests/unit/test-journal
