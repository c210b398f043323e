/* SPDX-License-Identifier: MIT */
/* One side of a comparison: its recordings, and what each of them measured. */
#pragma once

#include "base/error.h"
#include "base/wait.h"

enum { TR_N_STATISTICS = 4 };
/* "p50", "p90", "p99", "max". */
extern const char *const tr_compare_statistics[];

/* A value, and the range in which chance alone could have put it within one recording. */
struct tr_estimate {
	uint64_t ns, low_ns, high_ns;
	bool usable; /* the recording has enough cases for this statistic */
};

/* The latencies of one kind and name in one recording. */
struct tr_measure {
	const char *kind;
	char *name;
	const char *board; /* interned; NULL unless the recording has several */
	struct tr_estimate estimates[TR_N_STATISTICS];
};

struct tr_run {
	char *path;
	char *setup;	     /* the tracer, architecture and number of CPUs */
	GPtrArray *warnings; /* those of its reader */
	bool lossy, loss_unknown, from_waking;
	bool has_boards, has_samples;
	GHashTable *measures; /* struct tr_measure by "KIND NAME", and its board */
};

/*
 * Arrays of struct tr_run, not yet measured, by the name of their group: "BOARD/JOB" in a lab run,
 * and otherwise the one name "".
 */
GTree *tr_runs_find(const char *path, GError **error) TR_MUST_CHECK;

/* `board` chooses one of several, and may be NULL. It leaves a recording of one board as it is. */
bool tr_run_measure(struct tr_run *run, GStrv define_sections, const char *board,
		    const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
