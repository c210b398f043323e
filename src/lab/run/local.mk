libtracerec_a_SOURCES += \
	src/lab/run/leftovers.c \
	src/lab/run/leftovers.h \
	src/lab/run/merge.c \
	src/lab/run/plan.c \
	src/lab/run/plan.h \
	src/lab/run/retention.c \
	src/lab/run/retention.h \
	src/lab/run/run.c \
	src/lab/run/summary.c \
	src/lab/run/summary.h \
	src/lab/run/worker-pool.c \
	src/lab/run/worker-pool.h
