libtracerec_a_SOURCES += \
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
	src/api/op-chunk.c \
	src/api/op-job.c \
	src/api/op-plan.c \
	src/api/op.h \
	src/api/output.c \
	src/api/output.h \
	src/api/plan.h \
	src/api/print.c \
	src/api/print.h \
	src/api/remote.c \
	src/api/remote.h \
	src/api/schema.c \
	src/api/schema.h \
	src/api/trace-loan.c \
	src/cli/args.c \
	src/cli/args.h \
	src/cli/commands.c \
	src/cli/commands.h \
	src/cli/console.c \
	src/cli/console.h \
	src/cli/help.c \
	src/cli/help.h \
	src/cli/op-completion.c \
	src/cli/signals.c \
	src/cli/signals.h \
	src/cli/values.c \
	src/cli/values.h \
	src/rpc/framing.c \
	src/rpc/framing.h \
	src/rpc/mcp-record.c \
	src/rpc/mcp-tools.c \
	src/rpc/mcp-trim.c \
	src/rpc/mcp.h \
	src/rpc/message.c \
	src/rpc/message.h \
	src/rpc/op-mcp.c \
	src/rpc/op-serve.c \
	src/rpc/openrpc.c \
	src/rpc/openrpc.h \
	src/rpc/outbox.c \
	src/rpc/outbox.h \
	src/rpc/peer.c \
	src/rpc/peer.h \
	src/rpc/service.c \
	src/rpc/service.h \
	src/rpc/socket.c \
	src/rpc/socket.h

schemas += \
	schemas/chunk.schema.json \
	schemas/error.schema.json \
	schemas/failure.schema.json \
	schemas/job-plan.schema.json \
	schemas/job.schema.json \
	schemas/jobs.schema.json \
	schemas/notice.schema.json \
	schemas/version.schema.json

manuals += \
	man/tracerec-completion.1 \
	man/tracerec-mcp.1 \
	man/tracerec-serve.1

fuzzers += tests/fuzz/fuzz-rpc
openrpcdir = $(schemadir)
dist_openrpc_DATA = schemas/openrpc.json

embedded += src/cli/completion/_tracerec src/cli/completion/tracerec.bash
bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = src/cli/completion/tracerec.bash
zshcompletiondir = $(datadir)/zsh/site-functions
dist_zshcompletion_DATA = src/cli/completion/_tracerec

EXTRA_DIST += eslint.config.mjs package-lock.json package.json tsconfig.json

libtracerec_a_SOURCES += \
	src/api/op-selftest.c \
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
