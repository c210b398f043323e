#include "record/recover.h"

#include "record/deliver.h"
#include "record/publish.h"

static bool is_fetched(const tr_journal *journal)
{
	return tr_json_get_bool(journal->document, "fetched", false);
}

/* Gets from the board what it still keeps of the job, and removes the rest. */
static bool empty_board(struct tr_delivery *delivery, tr_session *session, GError **error)
{
	tr_journal *journal = delivery->journal;
	g_autoptr(tr_remote) remote = tr_remote_new(session, journal->id, journal->scratch,
						    tr_json_get(journal->manifest, "request"));
	bool ok;

	delivery->remote = remote;
	tr_notify(delivery->observer, TR_NOTICE_PHASE, "copy");
	ok = tr_remote_resume(remote, delivery->wait, error) &&
	     (is_fetched(journal) || tr_deliver_rest(delivery, error)) &&
	     tr_remote_close(remote, delivery->wait, error);
	delivery->remote = NULL;
	return ok;
}

static void note_failure(json_object *result, const tr_journal *journal, const GError *error,
			 bool kept)
{
	json_object *row = tr_json_push_object(tr_json_get(result, "unrecoverable"));

	tr_json_set_string(row, "id", journal->id);
	tr_json_set_string(row, "folder", tr_json_get_string(journal->manifest, "folder", ""));
	tr_json_set_string(row, "message", error->message);
	tr_json_set_bool(row, "kept", kept);
}

static json_object *finish(struct tr_delivery *delivery, bool *worthless, GError **error)
{
	tr_journal *journal = delivery->journal;
	json_object *manifest = NULL;

	tr_json_set_string(journal->manifest, "status", "recovered");
	if (tr_publish_is_possible(journal))
		manifest = tr_publish(delivery->journal, delivery->observer, delivery->wait, error);
	else
		tr_fail(error, TR_ERROR_RECORD,
			"neither the board nor this host has any usable data of it");
	*worthless = g_error_matches(*error, TR_ERROR, TR_ERROR_RECORD);
	return manifest;
}

/* One recording that cannot be finished must not hold up the others. */
static void recover_one(struct tr_delivery *delivery, tr_session *session, const char *output,
			json_object *result)
{
	tr_journal *journal = delivery->journal;
	g_autofree char *folder =
		g_strdup(output ? output : tr_json_get_string(journal->manifest, "folder", ""));
	g_autoptr(GError) error = NULL;
	json_object *manifest = NULL;
	bool worthless = false;

	if (tr_journal_redirect(journal, folder, &error) &&
	    (!session || empty_board(delivery, session, &error)))
		manifest = finish(delivery, &worthless, &error);
	if (manifest) {
		tr_json_push(tr_json_get(result, "recordings"), manifest);
		return;
	}

	note_failure(result, journal, error, !worthless);
	if (worthless)
		tr_journal_remove(journal);
}

json_object *tr_recover(const char *board, const char *output,
			tr_session *(*open)(void *data, GError **error), void *data,
			bool *needs_board, const struct tr_observer *observer,
			const struct tr_wait *wait, GError **error)
{
	g_autoptr(json_object) result = tr_json_document_new("recovery/1");
	g_autoptr(GPtrArray) journals = tr_journal_find(board);
	g_autoptr(tr_session) session = NULL;
	g_autoptr(GError) unreachable = NULL;
	bool possible = false;
	size_t first = output && journals->len ? journals->len - 1 : 0;

	tr_json_set_string(result, "board", board);
	tr_json_set_array(result, "recordings");
	tr_json_set_array(result, "unrecoverable");
	tr_json_set_int(result, "waiting", (int64_t)first);
	if (journals->len)
		session = open(data, &unreachable);

	for (size_t i = first; i < journals->len; i++)
		possible |= session || is_fetched(journals->pdata[i]);
	if (unreachable && !possible) {
		g_propagate_error(error, g_steal_pointer(&unreachable));
		return NULL;
	}

	for (size_t i = first; i < journals->len; i++) {
		struct tr_delivery delivery = { NULL, journals->pdata[i], observer, wait };
		tr_journal *journal = delivery.journal;

		if (unreachable && !is_fetched(journal)) {
			note_failure(result, journal, unreachable, true);
			*needs_board = true;
		} else {
			recover_one(&delivery, session, output, result);
		}
		if (!tr_wait_check(wait, error))
			return NULL;
	}
	return g_steal_pointer(&result);
}
