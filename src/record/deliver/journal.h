/*
 * What the host knows of an unfinished recording: a file in the state folder, and a hidden folder
 * beside the final one with what has arrived. Both outlive a crash, for `recover`.
 */
#pragma once

#include "record/recorder.h"

struct tr_journal_recorder {
	const struct tr_recorder *recorder; /* NULL if this version has none of that name */
	tr_request *request;		    /* what it sees of it */
	void *settings;			    /* its struct */
};

typedef struct tr_journal {
	/* As schemas/journal.schema.json. */
	json_object *source;
	char *schema, *id, *scratch, *boot_id, *staging;
	struct tr_optional_int oom_kills_before;
	int64_t duration_ns;
	tr_manifest *manifest; /* so far; it has a start, a tool, a folder and a board's name */
	struct tr_optional_bool whole; /* the collect stage ran to its end */
	bool fetched;		       /* the board has nothing more to give */

	/* Read from the manifest. */
	tr_request *request;
	GArray *recorders; /* struct tr_journal_recorder: the tool, and then its companions */

	char *path;
	int lock; /* held while a process works on the job */
} tr_journal;

/* output may be NULL for the default, and given_id for a new one. */
tr_journal *tr_journal_new(const tr_plan *plan, const struct tr_facts *facts, const char *output,
			   const char *given_id, GError **error) TR_MUST_CHECK;
/* Has no file and no lock. An error names the file and the key that is wrong. */
tr_journal *tr_journal_from_json(json_object *document, GError **error) TR_MUST_CHECK;
json_object *tr_journal_to_json(tr_journal *journal);
void tr_journal_free(tr_journal *journal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_journal, tr_journal_free)

/* The journals for a board that no running process holds, oldest first. */
GPtrArray *tr_journal_find(const char *board);
/* The same, and calls damaged() for each of the board's journals that cannot be read. */
GPtrArray *tr_journal_search(const char *board,
			     void (*damaged)(void *data, const char *id, const GError *error),
			     void *data);

/* Puts what the recorder has changed in its settings into the manifest. */
void tr_journal_update_manifest(tr_journal *journal);
size_t tr_journal_count_recorders(const tr_journal *journal);
/* Index 0 is the manifest's tool. NULL if this version has no such recorder. */
const struct tr_recorder *tr_journal_get_recorder(const tr_journal *journal, size_t index);
/* Why the board went on without that companion (tr_drop_companion); NULL if it did not. */
char *tr_journal_drop_reason_new(const tr_journal *journal, size_t index);
/* What has arrived, as that recorder's hooks see it. All is lent by the journal. */
struct tr_draft tr_journal_get_draft(const tr_journal *journal, size_t index,
				     const struct tr_observer *observer,
				     const struct tr_wait *wait);
bool tr_journal_save(tr_journal *journal, GError **error) TR_MUST_CHECK;

/* Moves what has arrived next to another final folder. */
bool tr_journal_redirect(tr_journal *journal, const char *output, GError **error) TR_MUST_CHECK;

/* Removes the journal, and whatever has arrived but is not published. */
void tr_journal_remove(tr_journal *journal);
