/* SPDX-License-Identifier: MIT */
/*
 * From a trace to every cause of its slow cases. Subjects are chosen (subjects.c), each slow case
 * is put down to what it did more of than the normal ones (cases.c), and the cases are grouped by
 * cause and culprit. All text is printable; names are the index's, and untrusted.
 */
#pragma once

#include "analysis/histogram.h"
#include "base/json-type.h"
#include "query/why/causes.h"

#define TR_MAX_FINDINGS 10
#define TR_MAX_CASES 20000 /* of one subject; the longest are explained */

struct tr_diagnose_query {
	const char *section; /* a name or a pattern */
	const char *thread;  /* that, or an id */
	int64_t over_ns;     /* 0 to work it out for each subject */
	const char *board;   /* that has the subjects; NULL for all */
};

/* One slow section, cycle or wakeup. */
struct tr_case {
	int64_t from_ns, to_ns;
	uint32_t thread;
	bool was_paused;   /* it is slow only because the host paused a virtual CPU */
	bool is_first;	   /* of its subject */
	uint32_t reasons;  /* that the tracer gives for a frame; see struct tr_track_type */
	const char *layer; /* of a frame */

	enum tr_cause cause;
	uint32_t culprit;
	uint32_t victim; /* the thread that the cause struck: `thread`, or one that it waited for */
	int16_t prio;	 /* of a culprit that held the CPU */
	bool was_overtaken; /* that culprit is less urgent than the real-time victim */
	int64_t ns;	    /* that went to the cause */
	int64_t normal_ns;  /* the same, on average, in the normal cases */
	const char *part;   /* the section inside it that grew the most, or NULL */
	int64_t part_ns, normal_part_ns;
	const char *victim_part; /* the victim's own slice, if it is another thread */
	uint32_t hot_stack;	 /* of the victim's hottest function, or 0 */
	uint32_t less_urgent;	 /* a thread that a real-time one waited for, and did not boost */
	unsigned int matches;	 /* TR_BIT()s of the enum tr_match that much of it had */
};

/* The spans of one kind, and of one name or thread. */
struct tr_subject {
	const tr_index *index; /* of its machine */
	unsigned int kind;
	const char *name;
	uint32_t thread; /* TR_NOBODY for a section */
	int16_t prio;
	unsigned int depth; /* the least at which it is nested */
	bool is_async, relative;
	int64_t period_ns;
	struct tr_histogram durations;
	int64_t p50_ns, over_ns;
	bool over_is_deadline, has_normal;
	uint64_t slow_count;
	GArray *cases, *normal; /* struct tr_case, by time; of the normal ones only a sample */
};

/* The cases with one cause and culprit. */
struct tr_case_group {
	const struct tr_case *worst;
	const struct tr_case *typical; /* it has the commonest part and hot function */
	unsigned int cases;
	int64_t ns, normal_ns; /* sums */
	char *advice;
};

struct tr_finding {
	const struct tr_subject *subject;
	GArray *groups; /* struct tr_case_group, the most costly first */
};

struct tr_remark {
	const char *kind;
	uint32_t thread;
	char *text;
	const char *board; /* if it is about only one of several */
};

typedef struct tr_diagnosis {
	const tr_index *index;
	GPtrArray *subjects; /* all that were checked */
	GArray *findings;
	unsigned int subjects_left_out;	  /* with slow cases, for the limit on findings */
	GPtrArray *summary, *checked;	  /* sentences */
	GArray *design_faults, *unknowns; /* struct tr_remark */
	char *record_command;		  /* that would settle the unknowns, or NULL */
} tr_diagnosis;

bool tr_diagnose_query_check(const struct tr_diagnose_query *query, GError **error) TR_MUST_CHECK;

/* Borrows the index. */
tr_diagnosis *tr_diagnosis_new(const tr_index *index, const struct tr_diagnose_query *query,
			       const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
void tr_diagnosis_free(tr_diagnosis *diagnosis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_diagnosis, tr_diagnosis_free)

/* As schemas/diagnosis.schema.json. */
json_object *tr_diagnosis_to_json(const tr_diagnosis *diagnosis);
