/*
 * What the host knows of an unfinished recording: a file in the state folder, and a hidden folder
 * beside the final one with what has arrived. Both outlive a crash, for `recover`.
 */
#pragma once

#include "record/recorder.h"

typedef struct tr_journal {
	char *path;
	int lock; /* held while a process works on the job */
	json_object *document;
	/* Lent by the document. */
	const char *id;
	const char *staging;
	const char *scratch;
	json_object *manifest; /* so far */
} tr_journal;

/* output may be NULL, for the default. */
tr_journal *tr_journal_new(const tr_plan *plan, const struct tr_facts *facts, const char *output,
			   GError **error) TR_MUST_CHECK;
void tr_journal_free(tr_journal *journal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_journal, tr_journal_free)

/* The journals for a board that no running process holds, oldest first. */
GPtrArray *tr_journal_find(const char *board);

/* NULL if this version has no recorder of that name. */
const struct tr_recorder *tr_journal_get_recorder(const tr_journal *journal);
/* What has arrived, as the recorder's hooks see it. All is lent by the journal. */
struct tr_draft tr_journal_get_draft(const tr_journal *journal, const struct tr_observer *observer,
				     const struct tr_wait *wait);
bool tr_journal_save(tr_journal *journal, GError **error) TR_MUST_CHECK;

/* Moves what has arrived next to another final folder. */
bool tr_journal_redirect(tr_journal *journal, const char *output, GError **error) TR_MUST_CHECK;

/* Removes the journal, and whatever has arrived but is not published. */
void tr_journal_remove(tr_journal *journal);
