/* A trace.dat of the batches that have arrived so far. */
#pragma once

#include "record/ftrace/rounds.h"
#include "record/live.h"

typedef struct tr_snapshots tr_snapshots;

/* `dir` is the recording's, and the manifest is copied. `tracefs` is where the board has it. */
tr_snapshots *tr_snapshots_new(const char *dir, const tr_manifest *manifest, const char *tracefs,
			       unsigned int cpus);
void tr_snapshots_free(tr_snapshots *snapshots);

/* Later snapshots reach to the end of this round. */
void tr_snapshots_add(tr_snapshots *snapshots, const tr_rounds *rounds, const tr_round *round);

/* For any thread. */
tr_trace *tr_snapshots_open(tr_snapshots *snapshots, const struct tr_snapshot_query *query,
			    const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

/* One without events, for tr_feed_new(). The spool must know the byte order. */
bool tr_snapshots_write_header(tr_snapshots *snapshots, const tr_spool *spool, const char *path,
			       GError **error) TR_MUST_CHECK;
