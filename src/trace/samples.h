/* SPDX-License-Identifier: MIT */
/* perf can sample on several events at once. Their samples must never be added up. */
#pragma once

#include "trace/trace.h"

/* How well an event's samples show where the time went. Lower is better. */
enum tr_sample_rank { TR_SAMPLES_OF_TIME, TR_SAMPLES_OF_CYCLES, TR_SAMPLES_OF_OTHER };

enum tr_sample_rank tr_sample_rank_of(const struct tr_event_type *type);
/* The best among the events that the trace declares, for an output that has one profile. */
enum tr_sample_rank tr_trace_get_sample_rank(const struct tr_trace *trace);

/* What a sample on a CPU stands for. Where the tracer does not say, each counts as one. */
static inline uint64_t tr_sample_get_period(const struct tr_event *sample)
{
	return CLAMP(sample->sample.period, 1, INT64_MAX);
}
