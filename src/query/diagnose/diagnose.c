/* SPDX-License-Identifier: MIT */
/* Decides which subjects are findings, and groups their cases. */
#include "query/diagnose/private.h"

#include "query/why/words.h"

#define MAX_EXPLAINED_SUBJECTS 200
#define MAX_OVERLAPPING 64
/* More than so many make a pattern. */
#define MAX_JITTERS 2

bool tr_diagnose_query_check(const struct tr_diagnose_query *query, GError **error)
{
	if (query->section && query->thread)
		return tr_fail(error, TR_ERROR_USAGE,
			       "--section and --thread each choose the subject: give only one");
	if ((query->section && !*query->section) || (query->thread && !*query->thread))
		return tr_fail(error, TR_ERROR_USAGE, "a section or a thread cannot be empty");
	return true;
}

static const struct tr_case *get_case(const struct tr_subject *subject, unsigned int i)
{
	return &g_array_index(subject->cases, struct tr_case, i);
}

/* Whether a subject has a case of the same threads or culprit in most of a case's extra time. */
static bool covers(const struct tr_subject *subject, const struct tr_case *item, int64_t extra_ns)
{
	unsigned int low = 0, high = subject->cases->len;

	while (low < high) {
		unsigned int middle = low + (high - low) / 2;

		if (get_case(subject, middle)->from_ns < item->to_ns)
			low = middle + 1;
		else
			high = middle;
	}
	for (unsigned int i = low; i-- > 0 && low - i <= MAX_OVERLAPPING;) {
		const struct tr_case *other = get_case(subject, i);
		int64_t shared_ns =
			MIN(other->to_ns, item->to_ns) - MAX(other->from_ns, item->from_ns);

		if (other->reasons && other->cause == TR_CAUSE_UNKNOWN)
			continue;
		if (shared_ns > 0 && shared_ns >= MIN(extra_ns, tr_case_ns(other)) / 2 &&
		    (other->thread == item->thread || other->victim == item->thread ||
		     other->culprit == item->thread ||
		     (other->culprit == item->culprit && other->cause == item->cause)))
			return true;
	}
	return false;
}

static bool is_told(const tr_diagnosis *diagnosis, const struct tr_subject *subject,
		    const struct tr_case *item)
{
	for (unsigned int i = 0; i < diagnosis->findings->len; i++) {
		if (covers(g_array_index(diagnosis->findings, struct tr_finding, i).subject, item,
			   tr_case_ns(item) - (subject->has_normal ? subject->p50_ns : 0)))
			return true;
	}
	return false;
}

/* Whether a case, of a subject that nobody asked about, is reason enough for a finding. */
static bool stands_out(const tr_index *index, const struct tr_subject *subject,
		       const struct tr_case *item)
{
	bool is_imposed = item->cause == TR_CAUSE_PREEMPTED || item->cause == TR_CAUSE_THROTTLED ||
			  item->cause == TR_CAUSE_STOPPED || item->cause == TR_CAUSE_RECLAIM;
	bool is_own_work = item->victim == item->thread && (item->cause == TR_CAUSE_COMPUTING ||
							    item->cause == TR_CAUSE_PAGE_FAULTS);

	/* A program's first round loads its code and touches its memory. */
	if ((item->is_first && is_own_work) || item->was_paused)
		return false;
	if (item->cause == TR_CAUSE_PREEMPTED && tr_index_get_actor(index, item->culprit)->owner)
		return false;
	if (tr_subject_is_section(subject))
		return subject->has_normal || is_imposed;
	return tr_subject_is_cycle(subject) || is_imposed || tr_case_ns(item) >= TR_NOTICEABLE_NS;
}

static bool is_finding(const tr_diagnosis *diagnosis, const struct tr_subject *subject, bool asked,
		       bool is_virtual)
{
	unsigned int jitters = 0;

	if (tr_subject_is_judged(subject))
		return true;
	for (unsigned int i = 0; i < subject->cases->len; i++) {
		const struct tr_case *item = get_case(subject, i);

		if ((!asked && !stands_out(diagnosis->index, subject, item)) ||
		    is_told(diagnosis, subject, item))
			continue;
		if (asked || !is_virtual || !tr_case_may_be_jitter(item, subject) ||
		    ++jitters > MAX_JITTERS)
			return true;
	}
	return false;
}

static int by_cause_and_culprit(const void *left, const void *right)
{
	const struct tr_case *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->cause != b->cause)
		return a->cause < b->cause ? -1 : 1;
	return (a->culprit > b->culprit) - (a->culprit < b->culprit);
}

static bool are_alike(const tr_index *index, const struct tr_case *a, const struct tr_case *b)
{
	return a->part == b->part && a->victim == b->victim &&
	       (a->hot_stack == b->hot_stack || !strcmp(tr_words_function(index, a->hot_stack).s,
							tr_words_function(index, b->hot_stack).s));
}

static struct tr_case_group group_of(const tr_index *index, const struct tr_case *const *cases,
				     unsigned int count)
{
	struct tr_case_group group = { cases[0], cases[0], .cases = count };
	unsigned int votes = 0;

	for (unsigned int i = 0; i < count; i++) {
		group.ns += cases[i]->ns;
		group.normal_ns += cases[i]->normal_ns;
		if (tr_case_ns(cases[i]) > tr_case_ns(group.worst))
			group.worst = cases[i];
		/* This finds the majority, where there is one. */
		if (!votes)
			group.typical = cases[i];
		votes += are_alike(index, cases[i], group.typical) ? 1 : -1;
	}
	return group;
}

static int most_costly_first(const void *left, const void *right)
{
	const struct tr_case_group *a = left, *b = right;
	int64_t x = a->ns - a->normal_ns, y = b->ns - b->normal_ns;

	return (x < y) - (x > y);
}

static void group_clear(void *data)
{
	g_free(((struct tr_case_group *)data)->advice);
}

static GArray *groups_new(const tr_index *index, const struct tr_subject *subject)
{
	GArray *groups = g_array_new(false, false, sizeof(struct tr_case_group));
	g_autoptr(GPtrArray) sorted = g_ptr_array_new();

	g_array_set_clear_func(groups, group_clear);
	for (unsigned int i = 0; i < subject->cases->len; i++)
		g_ptr_array_add(sorted, (void *)get_case(subject, i));
	g_ptr_array_sort(sorted, by_cause_and_culprit);
	for (unsigned int first = 0, next = 1; first < sorted->len; next++) {
		struct tr_case_group group;

		if (next < sorted->len &&
		    !by_cause_and_culprit(&sorted->pdata[first], &sorted->pdata[next]))
			continue;
		group = group_of(index, (const void *)&sorted->pdata[first], next - first);
		g_array_append_val(groups, group);
		first = next;
	}
	g_array_sort(groups, most_costly_first);
	return groups;
}

static void mark_paused(const tr_index *index, tr_lane_reader *reader, struct tr_subject *subject,
			const int64_t *ticks_ns)
{
	for (unsigned int i = 0; subject->has_normal && i < subject->cases->len; i++) {
		struct tr_case *item = &g_array_index(subject->cases, struct tr_case, i);
		const tr_index *struck = tr_index_of_actor(index, item->victim);
		int64_t tick_ns = ticks_ns[struck->machine];
		int64_t paused_ns = tick_ns ? tr_case_sum_pauses(item, struck, reader, tick_ns) : 0;
		int64_t extra_ns = tr_case_ns(item) - subject->p50_ns;

		/* Each pause can be up to a tick longer than it shows. */
		if (paused_ns && paused_ns + tick_ns >= extra_ns / 2 &&
		    extra_ns - paused_ns <= TR_NOTICEABLE_NS + tick_ns)
			*item = (struct tr_case){ item->from_ns,
						  item->to_ns,
						  item->thread,
						  .was_paused = true,
						  .is_first = item->is_first,
						  .reasons = item->reasons,
						  .layer = item->layer,
						  .victim = item->thread,
						  .prio = TR_NO_PRIO,
						  .ns = paused_ns };
	}
}

static bool add_findings(tr_diagnosis *diagnosis, tr_lane_reader *reader,
			 const struct tr_diagnose_query *query, const struct tr_wait *wait,
			 GError **error)
{
	bool asked = query->section || query->thread || query->over_ns;
	int64_t ticks_ns[TR_MAX_MACHINES];
	unsigned int explained = 0;

	for (unsigned int i = 0; i < diagnosis->index->n_machines; i++)
		ticks_ns[i] = tr_find_virtual_tick(diagnosis->index->machines[i], reader);
	for (unsigned int i = 0; i < diagnosis->subjects->len; i++) {
		struct tr_subject *subject = diagnosis->subjects->pdata[i];
		struct tr_finding finding = { subject, NULL };

		if (!subject->cases->len)
			continue;
		if (diagnosis->findings->len == TR_MAX_FINDINGS ||
		    explained++ >= MAX_EXPLAINED_SUBJECTS) {
			diagnosis->subjects_left_out++;
			continue;
		}
		if (!(tr_subject_is_judged(subject) ? tr_frames_explain : tr_subject_explain)(
			    subject, subject->index, reader, wait, error))
			return false;
		mark_paused(subject->index, reader, subject, ticks_ns);
		if (!is_finding(diagnosis, subject, asked, ticks_ns[subject->index->machine]))
			continue;
		finding.groups = groups_new(diagnosis->index, subject);
		g_array_append_val(diagnosis->findings, finding);
	}
	return true;
}

static void finding_clear(void *data)
{
	g_array_unref(((struct tr_finding *)data)->groups);
}

static void remark_clear(void *data)
{
	g_free(((struct tr_remark *)data)->text);
}

static GArray *array_new(size_t size, GDestroyNotify clear)
{
	GArray *array = g_array_new(false, false, size);

	g_array_set_clear_func(array, clear);
	return array;
}

tr_diagnosis *tr_diagnosis_new(const tr_index *index, const struct tr_diagnose_query *query,
			       const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_lane_reader) reader = tr_lane_reader_new(index->file);
	g_autoptr(tr_diagnosis) diagnosis = g_new(tr_diagnosis, 1);

	*diagnosis = (tr_diagnosis){
		.index = index,
		.findings = array_new(sizeof(struct tr_finding), finding_clear),
		.summary = g_ptr_array_new_with_free_func(g_free),
		.checked = g_ptr_array_new_with_free_func(g_free),
		.design_faults = array_new(sizeof(struct tr_remark), remark_clear),
		.unknowns = array_new(sizeof(struct tr_remark), remark_clear),
	};
	if (!tr_diagnose_query_check(query, error))
		return NULL;
	diagnosis->subjects = tr_subjects_new(index, reader, query, wait, error);
	if (!diagnosis->subjects || !add_findings(diagnosis, reader, query, wait, error))
		return NULL;

	tr_diagnosis_tell(diagnosis, query->over_ns);
	tr_diagnosis_add_remarks(diagnosis, query);
	return g_steal_pointer(&diagnosis);
}

void tr_diagnosis_free(tr_diagnosis *diagnosis)
{
	if (!diagnosis)
		return;

	g_free(diagnosis->record_command);
	g_array_unref(diagnosis->unknowns);
	g_array_unref(diagnosis->design_faults);
	g_ptr_array_unref(diagnosis->checked);
	g_ptr_array_unref(diagnosis->summary);
	g_array_unref(diagnosis->findings);
	g_clear_pointer(&diagnosis->subjects, g_ptr_array_unref);
	g_free(diagnosis);
}
