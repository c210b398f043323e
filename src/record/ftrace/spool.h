/* The pieces of a tracefs recording, as tracefs.sh names them in the folder "work". */
#pragma once

#include "record/ftrace/pages.h"
#include "record/recorder.h"

struct tr_spool_cpu {
	GPtrArray *batches; /* paths of the files of pages, in order */
	uint64_t pages, events;
	uint64_t first_ns;
};

/* Where a lead-up that the host keeps begins. */
struct tr_spool_start {
	uint64_t batch; /* the first that is kept; 0 if the host keeps no lead-up */
	uint64_t from_ns;
	uint64_t judged_ns; /* what ended before this was no spike */
};

/* A part of what has arrived: from the first batch to before the end, cut to those times. */
struct tr_spool_range {
	uint64_t first_batch, end_batch;
	uint64_t from_ns, to_ns;
};

typedef struct tr_spool {
	char *dir;
	const struct tr_wait *wait;
	struct tr_page_layout layout;
	GHashTable *formats; /* dumps; see tr_dump_get() */
	GHashTable *summary; /* empty if the job was not collected */
	GHashTable *before;  /* the statistics at the start of the host's lead-up */
	bool has_lead_up;
	struct tr_spool_range range;
	GArray *cpus; /* struct tr_spool_cpu */
	struct tr_page_tally tally;
} tr_spool;

/* Reads every page once, to check and tally it. */
tr_spool *tr_spool_open(const struct tr_draft *draft, GError **error) TR_MUST_CHECK;
tr_spool *tr_spool_open_range(const struct tr_draft *draft, const struct tr_spool_range *range,
			      GError **error) TR_MUST_CHECK;
void tr_spool_free(tr_spool *spool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_spool, tr_spool_free)

/* Whether an event of this format is in the pages. */
bool tr_spool_has_event(const tr_spool *spool, const char *format);

/* A file's text; empty if there is none. */
char *tr_spool_read(const char *work_dir, const char *name);

/* A file that the board may have packed. */
GBytes *tr_spool_unpack(const char *batch, GError **error) TR_MUST_CHECK;

/* Calls back for each page of a batch; stops when that fails. */
bool tr_spool_each_page(const tr_spool *spool, const char *batch,
			bool (*visit)(uint8_t *page, void *data, GError **error), void *data,
			GError **error) TR_MUST_CHECK;
/* Such a callback, whose data is the spool. */
bool tr_spool_tally_page(uint8_t *page, void *data, GError **error) TR_MUST_CHECK;

/* The path of a CPU's pages in that batch, or NULL if there are none. */
char *tr_spool_find_batch(const tr_spool *spool, uint64_t batch, unsigned int cpu);

/* Earlier batches then no longer count. `look` has the statistics from just before the first. */
bool tr_spool_write_start(const char *work_dir, const struct tr_spool_start *start,
			  const char *look, GError **error) TR_MUST_CHECK;
struct tr_spool_start tr_spool_read_start(const char *work_dir);
/* All files of the batches before that one. */
void tr_spool_remove_batches(const tr_spool *spool, uint64_t end_batch);
