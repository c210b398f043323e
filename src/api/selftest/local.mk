libtracerec_a_SOURCES += \
	src/api/selftest/checks.c \
	src/api/selftest/checks.h \
	src/api/selftest/evidence.c \
	src/api/selftest/evidence.h \
	src/api/selftest/selftest.c \
	src/api/selftest/selftest.h \
	src/api/selftest/trial.c \
	src/api/selftest/trial.h \
	src/api/selftest/workload.c \
	src/api/selftest/workload.h

embedded += src/api/selftest/leftovers.sh src/api/selftest/workload.sh

schemas += schemas/selftest.schema.json
