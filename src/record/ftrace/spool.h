/* The pieces of a tracefs recording, as tracefs.sh names them in the folder "work". */
#pragma once

#include "record/ftrace/pages.h"
#include "record/recorder.h"

struct tr_spool_cpu {
	GPtrArray *batches; /* paths of the files of pages, in order */
	uint64_t events;
	uint64_t first_ns;
};

typedef struct tr_spool {
	char *dir;
	const struct tr_wait *wait;
	struct tr_page_layout layout;
	GHashTable *formats; /* dumps; see tr_dump_get() */
	GHashTable *summary; /* empty if the job was not collected */
	GArray *cpus;	     /* struct tr_spool_cpu */
	struct tr_page_tally tally;
} tr_spool;

/* Reads every page once, to check and tally it. */
tr_spool *tr_spool_open(const struct tr_draft *draft, GError **error) TR_MUST_CHECK;
void tr_spool_free(tr_spool *spool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_spool, tr_spool_free)

/* Whether an event of this format is in the pages. */
bool tr_spool_has_event(const tr_spool *spool, const char *format);

/* A file's text; empty if there is none. */
char *tr_spool_read(const char *work_dir, const char *name);

/* Calls back for each page of a batch; stops when that fails. */
bool tr_spool_each_page(const tr_spool *spool, const char *batch,
			bool (*visit)(uint8_t *page, void *data, GError **error), void *data,
			GError **error) TR_MUST_CHECK;
