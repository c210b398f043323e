#include "record/deliver/recover.h"

#include "base/json.h"
#include "base/text.h"
#include "record/deliver/deliver.h"
#include "record/deliver/publish.h"
#include "store/boards.h"
#include "store/recording.h"

#include <stdio.h>

/*
 * Gets from the board what it still keeps of the job, and removes the rest. Once all has arrived,
 * a board that cannot be restored must not hold the recording back.
 */
static bool empty_board(struct tr_delivery *delivery, tr_session *session, const char *salvage,
			GError **error)
{
	tr_journal *journal = delivery->journal;
	g_autoptr(tr_remote) remote =
		tr_remote_new(session, journal->id, journal->scratch, journal->request);
	g_autoptr(GError) cause = NULL;
	bool ok;

	delivery->remote = remote;
	remote->salvage = salvage;
	tr_notify(delivery->observer, TR_NOTICE_PHASE, "copy");
	ok = tr_remote_resume(remote, delivery->wait, &cause) &&
	     (journal->fetched || tr_deliver_rest(delivery, &cause)) &&
	     tr_remote_close(remote, delivery->wait, &cause);
	delivery->remote = NULL;
	if (ok)
		return true;

	if (!journal->fetched || !tr_wait_check(delivery->wait, NULL)) {
		g_propagate_error(error, g_steal_pointer(&cause));
		return false;
	}
	tr_deliver_warn_unclean(delivery, cause);
	return true;
}

static json_object *add_failure(json_object *result, const char *id, const char *folder,
				const GError *error, bool kept)
{
	json_object *row = tr_json_push_object(tr_json_get(result, "unrecoverable"));

	tr_json_set_string(row, "id", id);
	tr_json_set_string(row, "folder", folder);
	tr_json_set_string(row, "message", error->message);
	tr_json_set_bool(row, "kept", kept);
	return row;
}

static json_object *note_failure(json_object *result, const tr_journal *journal,
				 const GError *error, bool kept)
{
	return add_failure(result, journal->id, journal->manifest->folder, error, kept);
}

static void note_damaged(void *result, const char *id, const GError *error)
{
	add_failure(result, id, "", error, true);
}

static bool is_unreadable(const GError *error)
{
	return tr_draft_is_damage(error) || g_error_matches(error, TR_ERROR, TR_ERROR_UNSUPPORTED);
}

/* Once all has arrived, only a fault of the host or an interruption can go away by itself. */
static bool may_publish_later(const GError *error)
{
	return error->domain != TR_ERROR || error->code == TR_ERROR_IO ||
	       error->code == TR_ERROR_USAGE || error->code == TR_ERROR_TIMEOUT ||
	       error->code == TR_ERROR_CANCELLED;
}

/* Moves what has arrived into sight and forgets the job, so that it is reported only once. */
static void set_aside(tr_journal *journal, const GError *error, json_object *result)
{
	g_autofree char *place =
		g_strdup_printf("%s.unreadable-%s", journal->manifest->folder, journal->id);
	g_autofree char *cause = tr_error_cause_new(error);
	g_autoptr(GString) message = g_string_new(cause);
	bool moved = rename(journal->staging, place) == 0;
	json_object *row = note_failure(result, journal, error, !moved);

	if (!moved)
		return;

	g_string_replace(message, journal->staging, place, 0);
	tr_json_set_string(row, "message", message->str);
	tr_json_set_string(row, "moved_to", place);
	tr_journal_remove(journal);
}

static void tell_of_join(const struct tr_delivery *delivery, const tr_manifest *whole)
{
	tr_notify(delivery->observer, TR_NOTICE_INFO, "the boards of %s are joined anew",
		  whole->folder);
	for (size_t i = 0; i < whole->traces->len; i++) {
		const struct tr_manifest_trace *entry = whole->traces->pdata[i];

		if (entry->failure)
			tr_notify(delivery->observer, TR_NOTICE_WARNING, "it lacks %s: %s",
				  entry->machine, entry->failure);
	}
}

/* After publishing. The journal stays as long as joining it with other boards may succeed. */
static void conclude(const struct tr_delivery *delivery, const tr_manifest *manifest,
		     json_object *result)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(tr_manifest) whole = tr_boards_rejoin(manifest, delivery->wait, &error);

	if (tr_boards_may_join_later(error)) {
		note_failure(result, delivery->journal, error, true);
		return;
	}

	if (whole)
		tell_of_join(delivery, whole);
	else if (error)
		tr_notify(delivery->observer, TR_NOTICE_WARNING, "%s", error->message);
	tr_json_push(tr_json_get(result, "recordings"), tr_manifest_to_json(manifest));
	tr_journal_remove(delivery->journal);
}

static void finish(struct tr_delivery *delivery, json_object *result)
{
	tr_journal *journal = delivery->journal;
	g_autoptr(GError) error = NULL;
	g_autoptr(tr_manifest) manifest = NULL;

	if (!tr_publish_is_possible(journal)) {
		tr_fail(&error, TR_ERROR_RECORD,
			"neither the board nor this host has any usable data of it%s",
			journal->request->persistent ?
				": a persistent buffer is lost without power, if the boot loader clears memory or KASLR moves the buffer, and once it is used again" :
				"");
		note_failure(result, journal, error, false);
		tr_journal_remove(journal);
		return;
	}

	tr_string_replace(&journal->manifest->status, "recovered");
	if (tr_publish_prepare(journal, delivery->observer, delivery->wait, &error))
		manifest = tr_publish(journal, delivery->wait, &error);
	if (manifest)
		conclude(delivery, manifest, result);
	else if (may_publish_later(error))
		note_failure(result, journal, error, true);
	else
		set_aside(journal, error, result);
}

/* A recording that failed is often made again, and that one then has the folder. */
static char *choose_folder(const tr_journal *journal, const char *output)
{
	const char *meant = journal->manifest->folder;

	if (output || tr_recording_check_free(meant, NULL))
		return g_strdup(output ? output : meant);
	return g_strdup_printf("%s-%s", meant, journal->id);
}

/* The host may have failed just after the recording got its name. */
static bool finish_if_published(const struct tr_delivery *delivery, json_object *result)
{
	tr_journal *journal = delivery->journal;
	const char *folder = journal->manifest->folder;
	g_autoptr(tr_manifest) manifest = tr_recording_read_manifest(folder, NULL);
	g_autoptr(GError) error = NULL;

	if (!manifest || g_strcmp0(manifest->id, journal->id))
		return false;

	if (tr_recording_complete(folder, &error)) {
		tr_string_replace(&manifest->folder, folder);
		conclude(delivery, manifest, result);
	} else {
		note_failure(result, journal, error, true);
	}
	return true;
}

static char *own_salvage_new(const tr_journal *journal)
{
	const struct tr_recorder *recorder = tr_journal_get_recorder(journal, 0);
	struct tr_draft draft = tr_journal_get_draft(journal, 0, NULL, NULL);

	return recorder && recorder->salvage_new && !journal->fetched ?
		       recorder->salvage_new(&draft) :
		       NULL;
}

/* What a later job has used since holds that one's events. */
static char *salvage_new(const GPtrArray *journals, size_t index)
{
	g_autofree char *command = own_salvage_new(journals->pdata[index]);

	for (size_t i = index + 1; command && i < journals->len; i++) {
		g_autofree char *later = own_salvage_new(journals->pdata[i]);

		if (g_strcmp0(command, later) == 0)
			return NULL;
	}
	return g_steal_pointer(&command);
}

/* One recording that cannot be finished must not hold up the others. */
static void recover_one(struct tr_delivery *delivery, tr_session *session, const char *output,
			const char *salvage, json_object *result)
{
	tr_journal *journal = delivery->journal;
	g_autofree char *folder = choose_folder(journal, output);
	g_autoptr(GError) error = NULL;

	if (finish_if_published(delivery, result))
		return;

	if (tr_journal_redirect(journal, folder, &error) &&
	    (!session || empty_board(delivery, session, salvage, &error)))
		finish(delivery, result);
	else if (is_unreadable(error))
		set_aside(journal, error, result);
	else
		note_failure(result, journal, error, true);
}

json_object *tr_recover(const char *board, const char *output,
			tr_session *(*open)(void *data, GError **error), void *data,
			bool *needs_board, const struct tr_observer *observer,
			const struct tr_wait *wait, GError **error)
{
	g_autoptr(json_object) result = tr_json_document_new("recovery/1");
	g_autoptr(GPtrArray) journals = NULL;
	g_autoptr(tr_session) session = NULL;
	g_autoptr(GError) unreachable = NULL;
	bool possible = false;
	size_t first;

	tr_json_set_string(result, "board", board);
	tr_json_set_array(result, "recordings");
	tr_json_set_array(result, "unrecoverable");
	journals = tr_journal_search(board, note_damaged, result);
	first = output && journals->len ? journals->len - 1 : 0;
	tr_json_set_int(result, "waiting", (int64_t)first);
	if (journals->len)
		session = open(data, &unreachable);

	for (size_t i = first; i < journals->len; i++)
		possible |= session || ((tr_journal *)journals->pdata[i])->fetched;
	if (unreachable && !possible) {
		g_propagate_error(error, g_steal_pointer(&unreachable));
		return NULL;
	}

	for (size_t i = first; i < journals->len; i++) {
		struct tr_delivery delivery = { NULL, journals->pdata[i], observer, wait, true };
		tr_journal *journal = delivery.journal;

		if (unreachable && !journal->fetched) {
			note_failure(result, journal, unreachable, true);
			*needs_board = true;
		} else {
			g_autofree char *salvage = salvage_new(journals, i);

			recover_one(&delivery, session, output, salvage, result);
		}
		if (!tr_wait_check(wait, error))
			return NULL;
	}
	return g_steal_pointer(&result);
}
