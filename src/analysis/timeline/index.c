/* SPDX-License-Identifier: MIT */
/* A timeline's life, and what drawing it and explaining it have in common. */
#include "analysis/timeline/index.h"
#include "analysis/labels.h"
#include "base/units.h"

static const char *const kind_names[] = {
	[TR_ACTOR_NOBODY] = "unknown", [TR_ACTOR_IDLE] = "idle",
	[TR_ACTOR_THREAD] = "thread",  [TR_ACTOR_IRQ] = "irq",
	[TR_ACTOR_IPI] = "ipi",	       [TR_ACTOR_SOFTIRQ] = "softirq",
	[TR_ACTOR_TIMER] = "timer",    [TR_ACTOR_SCHEDULER] = "scheduler",
};

static void actor_free(void *data)
{
	struct tr_actor *actor = data;

	tr_lane_clear(&actor->lane);
	g_clear_pointer(&actor->wakeups, g_array_unref);
	g_clear_pointer(&actor->samples, g_array_unref);
	g_free(actor);
}

static void lanes_clear(void *data)
{
	struct tr_cpu_lanes *lanes = data;

	tr_lane_clear(&lanes->tasks);
	tr_lane_clear(&lanes->irqs);
	tr_lane_clear(&lanes->softirqs);
}

tr_timeline *tr_timeline_new_empty(struct tr_trace *trace)
{
	tr_timeline *timeline = g_new0(tr_timeline, 1);

	timeline->trace = tr_trace_ref(trace);
	timeline->actors = g_ptr_array_new_with_free_func(actor_free);
	timeline->cpus = g_array_new(false, true, sizeof(struct tr_cpu_lanes));
	g_array_set_clear_func(timeline->cpus, lanes_clear);
	timeline->markers = g_array_new(false, false, sizeof(struct tr_marker));
	timeline->gaps = g_array_new(false, false, sizeof(struct tr_timeline_gap));
	timeline->calls = g_ptr_array_new();
	timeline->stacks = g_ptr_array_new();
	timeline->strings = g_string_chunk_new(4096);
	return timeline;
}

void tr_timeline_free(tr_timeline *timeline)
{
	if (!timeline)
		return;

	g_ptr_array_unref(timeline->actors);
	g_array_unref(timeline->cpus);
	g_array_unref(timeline->markers);
	g_array_unref(timeline->gaps);
	g_ptr_array_unref(timeline->calls);
	g_ptr_array_unref(timeline->stacks);
	g_string_chunk_free(timeline->strings);
	g_free(timeline->partial);
	tr_trace_unref(timeline->trace);
	g_free(timeline);
}

void tr_actor_describe(const struct tr_actor *actor, json_object *object)
{
	tr_json_set_string(object, "kind", kind_names[actor->kind]);
	tr_json_set(object, "id", actor->id < 0 ? NULL : json_object_new_int(actor->id));
	tr_json_set_string(object, "name", actor->name);
	if (actor->pid != TR_NO_TID)
		tr_json_set_int(object, "pid", actor->pid);
	if (actor->owner)
		tr_json_set_string(object, "owner", tr_owner_name(actor->owner));
}

bool tr_timeline_resolve_range(const tr_timeline *timeline, int64_t *from_ns, int64_t *to_ns,
			       GError **error)
{
	bool has_from = *from_ns != TR_TIMELINE_NO_TIME, has_to = *to_ns != TR_TIMELINE_NO_TIME;

	if (has_from && has_to && *from_ns >= *to_ns)
		return tr_fail(error, TR_ERROR_USAGE,
			       "the window ends at %s, which is not after its start at %s",
			       tr_timestamp_text(*to_ns).s, tr_timestamp_text(*from_ns).s);

	if ((has_from && *from_ns >= timeline->end_ns) ||
	    (has_to && *to_ns <= timeline->start_ns)) {
		tr_fail(error, TR_ERROR_USAGE,
			"the window lies outside the trace, which runs from %s to %s",
			tr_timestamp_text(timeline->start_ns).s,
			tr_timestamp_text(timeline->end_ns).s);
		return tr_remedy(error, "give timestamps as the trace's events have them");
	}

	if (!has_from)
		*from_ns = timeline->start_ns;
	if (!has_to)
		*to_ns = timeline->end_ns;
	return true;
}
