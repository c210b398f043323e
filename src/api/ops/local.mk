include src/api/ops/board/local.mk
include src/api/ops/lab/local.mk
include src/api/ops/record/local.mk
include src/api/ops/trace/local.mk
