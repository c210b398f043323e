libtracerec_a_SOURCES += \
	src/record/plan/capabilities.c \
	src/record/plan/capabilities.h \
	src/record/plan/choose.c \
	src/record/plan/companions.c \
	src/record/plan/companions.h \
	src/record/plan/diagnostic.c \
	src/record/plan/diagnostic.h \
	src/record/plan/document.c \
	src/record/plan/plain.c \
	src/record/plan/plain.h \
	src/record/plan/plan.c \
	src/record/plan/plan.h \
	src/record/plan/pushed.c \
	src/record/plan/pushed.h \
	src/record/plan/script.c \
	src/record/plan/script.h \
	src/record/plan/systems.c \
	src/record/plan/systems.h

schemas += schemas/plan.schema.json schemas/probe.schema.json
