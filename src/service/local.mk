libtracerec_a_SOURCES += \
	src/service/board-lease.c \
	src/service/cache.c \
	src/service/cache.h \
	src/service/call.h \
	src/service/context.h \
	src/service/detached.c \
	src/service/detached.h \
	src/service/job-trace.c \
	src/service/job-trace.h \
	src/service/jobs.c \
	src/service/jobs.h \
	src/service/limits.c \
	src/service/limits.h \
	src/service/notice.c \
	src/service/notice.h \
	src/service/trace-lease.c

schemas += schemas/detached.schema.json schemas/job.schema.json schemas/jobs.schema.json schemas/notice.schema.json
