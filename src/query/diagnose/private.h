/* SPDX-License-Identifier: MIT */
/* Shared by the files of this folder. */
#pragma once

#include "query/diagnose/diagnose.h"

#define TR_MS ((int64_t)1000 * 1000)
/* Below this much more than usual, a delay must be asked for, or have a thread to blame. */
#define TR_NOTICEABLE_NS (10 * TR_MS)
/* With fewer spans there is no telling what is normal. */
#define TR_MIN_SPANS 5

/* subjects.c: struct tr_subject with their slow and normal cases, the most telling first. */
GPtrArray *tr_subjects_new(const tr_index *index, tr_lane_reader *reader,
			   const struct tr_diagnose_query *query, const struct tr_wait *wait,
			   GError **error) TR_MUST_CHECK;
bool tr_subject_is_section(const struct tr_subject *subject);
bool tr_subject_is_cycle(const struct tr_subject *subject);

/* cases.c: fills in the causes of a subject's slow cases. */
bool tr_subject_explain(struct tr_subject *subject, const tr_index *index, tr_lane_reader *reader,
			const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

/* frames.c: subjects whose slow cases the tracer has chosen itself, and given reasons. */
static inline bool tr_subject_is_judged(const struct tr_subject *subject)
{
	return tr_kinds[subject->kind]->reasons;
}

/* The reasons for which a span was late; 0 if it was not, or is of another kind. */
uint32_t tr_span_get_reasons(const struct tr_span *span);
/* In place of tr_subject_explain(). */
bool tr_frames_explain(struct tr_subject *subject, const tr_index *index, tr_lane_reader *reader,
		       const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
/* "App Deadline Missed (6), Buffer Stuffing (2)". */
void tr_frames_append_reasons(const struct tr_subject *subject, GString *text);

struct tr_reason {
	uint32_t bit;
	unsigned int cases;
};

/* struct tr_reason, the commonest first. */
GArray *tr_frames_reasons_new(const struct tr_subject *subject);

/* pauses.c: the period of the tick in a virtual machine; 0 on any other, or if it is unknown. */
int64_t tr_find_virtual_tick(const tr_index *index, tr_lane_reader *reader);
/* At least this much of an explained case, its victim's CPU was paused. */
int64_t tr_case_sum_pauses(const struct tr_case *item, const tr_index *index,
			   tr_lane_reader *reader, int64_t tick_ns);
/* Whether an explained case is one that a virtual machine's uneven speed could make. */
bool tr_case_may_be_jitter(const struct tr_case *item, const struct tr_subject *subject);

/* sentences.c: the summary, what was checked, and each group's advice. */
void tr_diagnosis_tell(tr_diagnosis *diagnosis, bool has_limit);

/* remarks.c: the design faults, the unknowns and the command. */
void tr_diagnosis_add_remarks(tr_diagnosis *diagnosis, const struct tr_diagnose_query *query);

static inline int64_t tr_case_ns(const struct tr_case *item)
{
	return item->to_ns - item->from_ns;
}
