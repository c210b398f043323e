/* The file that an operation makes from a trace. */
#pragma once

#include "trace/trace.h"

/* Refuses a path that would replace the trace, or any file of its recording. */
bool tr_output_path_check(const char *path, const struct tr_trace *trace,
			  GError **error) TR_MUST_CHECK;
