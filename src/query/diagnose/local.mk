libtracerec_a_SOURCES += \
	src/query/diagnose/cases.c \
	src/query/diagnose/diagnose.c \
	src/query/diagnose/diagnose.h \
	src/query/diagnose/frames.c \
	src/query/diagnose/json.c \
	src/query/diagnose/pauses.c \
	src/query/diagnose/private.h \
	src/query/diagnose/remarks.c \
	src/query/diagnose/sentences.c \
	src/query/diagnose/subjects.c

schemas += schemas/diagnosis.schema.json

manuals += man/tracerec-diagnose.1
