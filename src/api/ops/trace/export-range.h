/* The range of time that `export` cuts out. */
#pragma once

#include "service/context.h"

extern const struct tr_param tr_export_range_params[];

struct tr_export_range {
	bool given;
	uint64_t from_ns, to_ns; /* 0 and UINT64_MAX at an end that is open */
};

bool tr_export_range_choose(struct tr_call *call, tr_trace_lease *lease,
			    struct tr_export_range *range, GError **error) TR_MUST_CHECK;
