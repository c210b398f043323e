/*
 * Emptying the board's buffers again and again, for a live recording. A round is a look at their
 * statistics, and one batch with the pages that they held then.
 */
#pragma once

#include "record/ftrace/spool.h"
#include "trace/live/feed.h"

typedef struct tr_round {
	uint64_t batch;	      /* its number, or that of the next if it has no pages */
	char *look;	      /* the text that it began with; NULL after the recording's end */
	uint64_t look_ns;     /* no event in an earlier batch is later */
	uint64_t complete_ns; /* every event up to this time has now arrived, from all CPUs */
	uint64_t bytes;
	bool hurry; /* more is waiting, or the buffers fill fast */
	GArray *pages, *gaps;
	char *names;
} tr_round;

void tr_round_free(tr_round *round);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_round, tr_round_free)

/* Gives the feed all that the round has brought. */
void tr_round_feed(const tr_round *round, tr_feed *feed);

typedef struct tr_rounds tr_rounds;

/* Borrows the spool, for its folder and layout. `names_path` is saved_cmdlines in a look. */
tr_rounds *tr_rounds_new(tr_spool *spool, unsigned int cpus, uint64_t buffer_bytes,
			 const char *names_path);
void tr_rounds_free(tr_rounds *rounds);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_rounds, tr_rounds_free)

/* From what tr_look_live printed: the words for the drain stage, or NULL if nothing waits. */
char *tr_rounds_begin(tr_rounds *rounds, const char *look);
/* Once that batch has arrived. */
tr_round *tr_rounds_end(tr_rounds *rounds, GError **error) TR_MUST_CHECK;
/* After the recording's end, the next batch that is left. The last round has no pages. */
tr_round *tr_rounds_take_rest(tr_rounds *rounds, GError **error) TR_MUST_CHECK;

/* At the last look: all that were lost, and those of a CPU that were read and never arrived. */
int64_t tr_rounds_count_lost(const tr_rounds *rounds);
uint64_t tr_rounds_count_missing(const tr_rounds *rounds, unsigned int cpu);
