libtracerec_a_SOURCES += \
	src/api/board-argument.h \
	src/api/board-loan.c \
	src/api/cache.c \
	src/api/cache.h \
	src/api/context.h \
	src/api/jobs.c \
	src/api/jobs.h \
	src/api/limits.c \
	src/api/limits.h \
	src/api/lock.c \
	src/api/lock.h \
	src/api/notice.c \
	src/api/notice.h \
	src/api/op-board-shell.c \
	src/api/op-board.c \
	src/api/op-chunk.c \
	src/api/op-compare.c \
	src/api/op-events.c \
	src/api/op-export.c \
	src/api/op-job.c \
	src/api/op-lab.c \
	src/api/op-plan.c \
	src/api/op-probe.c \
	src/api/op-qemu.c \
	src/api/op-record.c \
	src/api/op-recover.c \
	src/api/op-report-parts.c \
	src/api/op-report.c \
	src/api/op-report.h \
	src/api/op-selftest.c \
	src/api/op-sql.c \
	src/api/op-store.c \
	src/api/op-why.c \
	src/api/op.h \
	src/api/output.c \
	src/api/output.h \
	src/api/plan.h \
	src/api/print.c \
	src/api/print.h \
	src/api/record-text.c \
	src/api/record-text.h \
	src/api/remote.c \
	src/api/remote.h \
	src/api/rows.c \
	src/api/rows.h \
	src/api/schema.c \
	src/api/schema.h \
	src/api/trace-loan.c

schemas += \
	schemas/chunk.schema.json \
	schemas/error.schema.json \
	schemas/failure.schema.json \
	schemas/job-plan.schema.json \
	schemas/job.schema.json \
	schemas/jobs.schema.json \
	schemas/notice.schema.json \
	schemas/version.schema.json

include src/api/selftest/local.mk
