/* SPDX-License-Identifier: MIT */
/* Whether latencies got worse between two recordings, folders of repetitions, or lab runs. */
#pragma once

#include "base/wait.h"
#include "query/compare/runs.h"

typedef struct tr_compare_options {
	GStrv kinds, names;	  /* empty for all */
	GStrv statistics;	  /* among tr_compare_statistics */
	GStrv define_sections;	  /* see trace/defined-sections.h */
	const char *board;	  /* of several, only this one; borrowed, and may be NULL */
	double threshold_percent; /* NAN leaves it to each group's method */
	double alpha;
	int64_t min_change_ns;
	bool profiles; /* also list the functions' shares of the samples */
} tr_compare_options;

void tr_compare_options_clear(struct tr_compare_options *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tr_compare_options, tr_compare_options_clear)

enum tr_side { TR_OLD, TR_NEW, TR_N_SIDES };
enum tr_verdict {
	TR_REGRESSION,
	TR_SUSPECT,
	TR_IMPROVEMENT,
	TR_UNCHANGED,
	TR_ADDED,
	TR_REMOVED,
	TR_N_VERDICTS
};
enum tr_compare_method { TR_COMPARE_NOTHING, TR_COMPARE_T_TEST, TR_COMPARE_INTERVALS };

/* "old" and "new". */
extern const char *const tr_side_names[TR_N_SIDES];

/* The recordings that are compared with each other: one job of a lab run, or else all. */
struct tr_compare_group {
	const char *name; /* "BOARD/JOB", or NULL */
	unsigned int recordings[TR_N_SIDES];
	enum tr_compare_method method;
	double threshold_percent;
};

/* One statistic of one latency. */
struct tr_compare_row {
	enum tr_verdict verdict;
	const char *group, *board, *kind, *name, *statistic;
	const char *text;		/* what changed, as a sentence */
	int64_t mean_ns[TR_N_SIDES];	/* or TR_UNKNOWN */
	GArray *values_ns[TR_N_SIDES];	/* of double, from the recordings that have enough cases */
	double change_percent, p_value; /* or NAN */
};

/* A function's own part of one event's samples, over all recordings of each side. */
struct tr_compare_share {
	const char *group, *event, *name;
	int64_t samples[TR_N_SIDES], period[TR_N_SIDES];
	double percent[TR_N_SIDES];
};

typedef struct tr_comparison {
	const char *paths[TR_N_SIDES];
	unsigned int recordings[TR_N_SIDES];
	bool incomplete;
	double alpha;
	int64_t min_change_ns;
	GPtrArray *notes, *groups;
	GPtrArray *rows;		    /* by verdict, and then the greatest change first */
	unsigned int counts[TR_N_VERDICTS]; /* of rows */
	GPtrArray *shares; /* by group and event, and then the greatest change first */
	GStringChunk *strings;
} tr_comparison;

/*
 * Fails if nothing at all can be compared. So does a recording that cannot be read, unless there is
 * the table `unreadable` to take its group and its GError.
 */
tr_comparison *tr_comparison_new(const char *old_path, const char *new_path,
				 const struct tr_compare_options *options, GHashTable *unreadable,
				 const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
void tr_comparison_free(tr_comparison *comparison);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_comparison, tr_comparison_free)

/* The rows that have a figure on both sides. */
unsigned int tr_comparison_count_compared(const tr_comparison *comparison);
