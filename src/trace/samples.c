/* SPDX-License-Identifier: MIT */
#include "trace/samples.h"

enum tr_sample_rank tr_sample_rank_of(const struct tr_event_type *type)
{
	/* "cpu_core/cycles/P" has its unit in front. */
	const char *slash = strchr(type->name, '/');
	const char *names[] = { type->name, slash ? slash + 1 : "" };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		if (g_str_has_prefix(names[i], "cpu-clock") ||
		    g_str_has_prefix(names[i], "task-clock"))
			return TR_SAMPLES_OF_TIME;
		if (g_str_has_prefix(names[i], "cycles") ||
		    g_str_has_prefix(names[i], "cpu-cycles"))
			return TR_SAMPLES_OF_CYCLES;
	}
	return TR_SAMPLES_OF_OTHER;
}

enum tr_sample_rank tr_trace_get_sample_rank(const struct tr_trace *trace)
{
	enum tr_sample_rank best = TR_SAMPLES_OF_OTHER;
	const struct tr_event_type *type;

	for (uint32_t i = 1; (type = tr_trace_get_type(trace, i)); i++) {
		if (type->kind == TR_EVENT_SAMPLE)
			best = MIN(best, tr_sample_rank_of(type));
	}
	return best;
}
