/* SPDX-License-Identifier: MIT */
/*
 * Janky frames. Android says which they are, and whose deadline was missed. Only where that was the
 * process's own is a cause looked for, on the threads that draw: its main thread and RenderThread.
 */
#include "query/diagnose/private.h"

#include "trace/jank.h"

uint32_t tr_span_get_reasons(const struct tr_span *span)
{
	const struct tr_track_type *type = tr_span_get_type(span);

	for (unsigned int i = 0; type->reasons && i < tr_track_type_count_args(type); i++) {
		if (g_str_equal(type->args[i].name, "jank_type") && span->args[i] > 0)
			return (uint32_t)span->args[i] & ~TR_JANK_NONE;
	}
	return 0;
}

static bool is_own_fault(const struct tr_case *item)
{
	return !item->reasons || item->reasons & (g_str_equal(item->layer, TR_DISPLAY_LAYER) ?
							  TR_JANK_COMPOSITOR_CPU :
							  TR_JANK_APP);
}

/*
 * A thread has only a part in a frame, and sleeps through the rest. So a sleep, or what it then
 * waited for, counts only inside a section that the thread had marked.
 */
static int64_t weigh(const struct tr_case *item)
{
	bool is_awake = item->victim == item->thread && item->cause != TR_CAUSE_SLEEPING &&
			item->cause != TR_CAUSE_LATE_TIMER && item->cause != TR_CAUSE_NETWORK;

	if (item->cause == TR_CAUSE_UNKNOWN || (!is_awake && !item->part))
		return 0;
	return item->ns - item->normal_ns;
}

static GArray *copy_for(const GArray *cases, uint32_t thread, bool only_own_faults)
{
	GArray *copy = g_array_new(false, false, sizeof(struct tr_case));

	for (unsigned int i = 0; i < cases->len; i++) {
		const struct tr_case *item = &g_array_index(cases, struct tr_case, i);
		struct tr_case plain = { item->from_ns,
					 item->to_ns,
					 thread,
					 .is_first = item->is_first,
					 .reasons = item->reasons,
					 .layer = item->layer };

		if (!only_own_faults || is_own_fault(item))
			g_array_append_val(copy, plain);
	}
	return copy;
}

/* Keeps, for each case, this thread's explanation if it is the best so far. */
static bool explain_by(struct tr_subject *subject, uint32_t thread, const tr_index *index,
		       tr_lane_reader *reader, const struct tr_wait *wait, GError **error)
{
	g_autoptr(GArray) cases = copy_for(subject->cases, thread, true);
	g_autoptr(GArray) normal = copy_for(subject->normal, thread, false);
	const struct tr_case *found = (const void *)cases->data;
	struct tr_subject tried = *subject;

	tried.cases = cases;
	tried.normal = normal;
	if (!tr_subject_explain(&tried, index, reader, wait, error))
		return false;
	for (unsigned int i = 0; i < subject->cases->len; i++) {
		struct tr_case *item = &g_array_index(subject->cases, struct tr_case, i);

		if (is_own_fault(item) && weigh(found++) > weigh(item))
			*item = found[-1];
	}
	return true;
}

bool tr_frames_explain(struct tr_subject *subject, const tr_index *index, tr_lane_reader *reader,
		       const struct tr_wait *wait, GError **error)
{
	int32_t pid = tr_index_get_actor(index, subject->thread)->id;

	for (unsigned int i = 0; i < subject->cases->len; i++) {
		struct tr_case *item = &g_array_index(subject->cases, struct tr_case, i);

		item->victim = item->thread;
		item->prio = TR_NO_PRIO;
	}
	for (uint32_t i = 0; i < index->n_actors; i++) {
		const struct tr_actor *actor = &index->actors[i];
		bool draws = i == subject->thread ||
			     (tr_index_has_thread(index, actor) && actor->pid == pid &&
			      g_str_equal(actor->name, "RenderThread"));

		if (draws && !explain_by(subject, i, index, reader, wait, error))
			return false;
	}
	return true;
}

static int commonest_first(const void *left, const void *right)
{
	const struct tr_reason *a = left, *b = right;

	return (a->cases < b->cases) - (a->cases > b->cases);
}

GArray *tr_frames_reasons_new(const struct tr_subject *subject)
{
	GArray *reasons = g_array_new(false, false, sizeof(struct tr_reason));

	for (unsigned int bit = 0; bit < TR_JANK_BITS; bit++) {
		struct tr_reason reason = { 1U << bit, 0 };

		for (unsigned int i = 0; i < subject->cases->len; i++)
			reason.cases +=
				g_array_index(subject->cases, struct tr_case, i).reasons >> bit & 1;
		if (reason.cases)
			g_array_append_val(reasons, reason);
	}
	g_array_sort(reasons, commonest_first);
	return reasons;
}

void tr_frames_append_reasons(const struct tr_subject *subject, GString *text)
{
	g_autoptr(GArray) reasons = tr_frames_reasons_new(subject);

	for (unsigned int i = 0; i < reasons->len; i++) {
		const struct tr_reason *reason = &g_array_index(reasons, struct tr_reason, i);

		tr_jank_append_names(g_string_append(text, i ? ", " : ""), reason->bit);
		g_string_append_printf(text, " (%u)", reason->cases);
	}
}
