#include "record/deliver.h"

#include "base/file.h"
#include "record/fetch.h"
#include "store/recording.h"
#include "trace/trace.h"

#define MAX_TRIES 3
#define MAX_RECONNECTS 10
#define FOLLOW_UP_SILENCE_MS 120000

static const struct tr_recorder *recorder_of(const tr_journal *journal)
{
	return tr_recorder_find(tr_json_get_string(journal->manifest, "tool", ""));
}

static struct tr_harvest harvest_of(const struct tr_delivery *delivery)
{
	json_object *manifest = delivery->journal->manifest;

	return (struct tr_harvest){
		.dir = delivery->journal->staging,
		.manifest = manifest,
		.request = tr_json_get(manifest, "request"),
		.board = tr_json_get(manifest, "board"),
		.settings = tr_json_get(manifest, "settings"),
		.warnings = tr_json_get(manifest, "warnings"),
		.whole = tr_json_get_bool(delivery->journal->document, "whole", false),
		.observer = delivery->observer,
		.wait = delivery->wait,
		.event_bytes = -1,
	};
}

bool tr_deliver_offer(const struct tr_delivery *delivery, bool *last, GError **error)
{
	tr_remote *remote = delivery->remote;

	for (int tries = 1;; tries++) {
		g_autoptr(tr_offer) offer = g_steal_pointer(&remote->offer);
		g_autoptr(GError) cause = NULL;
		bool live = offer->kind == TR_OFFER_LIVE;

		*last = offer->kind == TR_OFFER_LAST;
		if (tr_fetch(remote->session, offer, delivery->journal->staging,
			     live ? NULL : delivery->observer, delivery->wait, &cause))
			return *last ||
			       (tr_fetch_release(remote->session, offer, delivery->wait, error) &&
				(live || tr_remote_tell(remote, "next", delivery->wait, error)));

		if (!g_error_matches(cause, TR_ERROR, TR_ERROR_CHECKSUM) || tries == MAX_TRIES) {
			g_propagate_error(error, g_steal_pointer(&cause));
			return false;
		}
		/* A list is also unsound when a delivered file goes while the job is listing it. */
		if (offer->sound)
			tr_notify(delivery->observer, TR_NOTICE_WARNING, "%s; copying it again",
				  cause->message);
		if (!tr_remote_await_offer(remote, delivery->wait, error))
			return false;
	}
}

static bool follow_up(const struct tr_delivery *delivery, GError **error)
{
	const struct tr_recorder *recorder = recorder_of(delivery->journal);
	struct tr_harvest harvest = harvest_of(delivery);
	g_autoptr(GString) script = g_string_new(NULL);
	tr_remote *remote = delivery->remote;
	g_autofree char *said = NULL;
	int silence_ms;
	bool last;

	/* Nothing feeds the job's watchdog meanwhile, so it gets credit. */
	if (!tr_remote_tell(remote, "alive 20", delivery->wait, error) ||
	    !recorder->follow_up(&harvest, script, error))
		return false;
	if (!script->len)
		return true;

	silence_ms = tr_session_set_silence(remote->session, FOLLOW_UP_SILENCE_MS);
	said = tr_session_check(remote->session, script->str, delivery->wait, error);
	tr_session_set_silence(remote->session, silence_ms);
	return said && tr_remote_await_offer(remote, delivery->wait, error) &&
	       tr_deliver_offer(delivery, &last, error);
}

static void note_outcome(const tr_remote *remote, tr_journal *journal)
{
	const char *ended = remote->ended ? remote->ended : "lost";

	tr_json_set_bool(journal->document, "whole", remote->collected);
	tr_json_set_string(journal->manifest, "ended_by", ended);
	if (remote->program_status >= 0) {
		json_object *program = tr_json_set_object(journal->manifest, "program");

		tr_json_set_int(program, "exit_status", remote->program_status);
		tr_json_set_bool(program, "terminated", remote->program_ended_by_us);
	}
	if (remote->program_lingers)
		tr_json_push_string(
			tr_json_get(journal->manifest, "warnings"),
			"the program left a process that cannot be told from other people's, so that still runs and the program's output is lost");
}

static bool fetch_rest(const struct tr_delivery *delivery, GError **error)
{
	const struct tr_recorder *recorder = recorder_of(delivery->journal);
	tr_remote *remote = delivery->remote;
	const char *boot_id = tr_json_get_string(delivery->journal->document, "boot_id", "");
	/* Symbols are worthless after a reboot, which moves the kernel. */
	bool same_boot = g_str_equal(tr_session_get_facts(remote->session)->boot_id, boot_id);
	bool last;

	if (remote->offer && !tr_deliver_offer(delivery, &last, error))
		return false;

	note_outcome(remote, delivery->journal);
	if (!recorder || !recorder->follow_up || remote->gone || remote->failure || !same_boot ||
	    !tr_deliver_is_usable(delivery->journal))
		return true;
	return follow_up(delivery, error);
}

bool tr_deliver_reconnect(const struct tr_delivery *delivery, GError **error)
{
	json_object *request = tr_json_get(delivery->journal->manifest, "request");
	int64_t limit_ms =
		tr_params_get_ns(request, "link_timeout", TR_LINK_TIMEOUT_MS * INT64_C(1000000)) /
		1000000;
	struct tr_wait patience = tr_wait_within(delivery->wait, limit_ms);

	while (!tr_session_reconnect(delivery->remote->session, &patience, NULL)) {
		if (!tr_wait_sleep(&patience, 500, NULL))
			return tr_wait_check(delivery->wait, error) &&
			       tr_fail(error, TR_ERROR_LINK,
				       "the link to the board was lost, and did not come back");
	}
	return tr_remote_resume(delivery->remote, delivery->wait, error);
}

bool tr_deliver_rest(const struct tr_delivery *delivery, GError **error)
{
	g_autoptr(GError) cause = NULL;

	for (int reconnects = 0; !fetch_rest(delivery, &cause); reconnects++) {
		if (!g_error_matches(cause, TR_ERROR, TR_ERROR_LINK) ||
		    reconnects == MAX_RECONNECTS) {
			g_propagate_error(error, g_steal_pointer(&cause));
			return false;
		}
		tr_notify(delivery->observer, TR_NOTICE_WARNING, "%s; reconnecting",
			  cause->message);
		g_clear_error(&cause);
		if (!tr_deliver_reconnect(delivery, error))
			return false;
	}
	/* A board that rebooted in the middle of the copy has taken the rest with it. */
	if (delivery->remote->gone)
		tr_json_set_bool(delivery->journal->document, "whole", false);
	tr_json_set_bool(delivery->journal->document, "fetched", true);
	return tr_journal_save(delivery->journal, error);
}

bool tr_deliver_is_usable(const tr_journal *journal)
{
	const struct tr_recorder *recorder = recorder_of(journal);
	struct tr_delivery delivery = { .journal = (tr_journal *)journal };
	struct tr_harvest harvest = harvest_of(&delivery);

	return recorder && (harvest.whole || (recorder->salvages && recorder->salvages(&harvest)));
}

static void count_batch(const struct tr_batch *batch, GArray *counts)
{
	for (size_t i = 0; i < batch->count; i++) {
		uint32_t index = batch->events[i].type->index;

		if (index >= counts->len)
			g_array_set_size(counts, index + 1);
		g_array_index(counts, size_t, index)++;
	}
}

/* No recorder's word is believed: the trace counts as good once it has been read to its end. */
static bool read_through(struct tr_harvest *harvest, json_object *manifest, GError **error)
{
	g_autoptr(tr_trace) trace = tr_trace_open(harvest->dir, 0, harvest->wait, error);
	g_autoptr(tr_cursor) cursor = trace ? tr_cursor_new(trace, 0, harvest->wait, error) : NULL;
	g_autoptr(GArray) counts = g_array_new(false, true, sizeof(size_t));
	struct tr_batch batch;
	size_t total = 0;

	do {
		if (!cursor || !tr_cursor_next(cursor, &batch, error))
			return false;
		count_batch(&batch, counts);
	} while (batch.count);

	for (uint32_t i = 1; i < counts->len; i++) {
		const char *name = tr_trace_get_type(trace, i)->name;
		size_t count = g_array_index(counts, size_t, i);

		total += count;
		count += GPOINTER_TO_SIZE(g_hash_table_lookup(harvest->counts, name));
		g_hash_table_insert(harvest->counts, g_strdup(name), GSIZE_TO_POINTER(count));
	}
	tr_json_set_int(manifest, "events", (int64_t)total);
	if (g_str_equal(tr_loss_get_status(&harvest->loss), "unknown"))
		tr_json_set(manifest, "loss", tr_loss_to_json(tr_cursor_get_loss(cursor)));
	return true;
}

static bool examine(const struct tr_recorder *recorder, struct tr_harvest *harvest,
		    json_object *manifest, GError **error)
{
	if (recorder->finish && !recorder->finish(harvest, error))
		return false;

	tr_json_set(manifest, "loss", tr_loss_to_json(&harvest->loss));
	if (harvest->event_bytes >= 0)
		tr_json_set_int(manifest, "event_bytes", harvest->event_bytes);
	if (!read_through(harvest, manifest, error)) {
		g_prefix_error(error, "the recorded trace cannot be read: ");
		return false;
	}
	if (recorder->review && !recorder->review(harvest, error))
		return false;

	if (!g_str_equal(tr_loss_get_status(&harvest->loss), "unknown"))
		tr_json_set(manifest, "loss", tr_loss_to_json(&harvest->loss));
	if (!tr_json_get_int(manifest, "events", 0))
		tr_harvest_warn(harvest,
				"the trace is empty: none of the requested events happened");
	return true;
}

json_object *tr_deliver_publish(const struct tr_delivery *delivery, GError **error)
{
	g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	tr_journal *journal = delivery->journal;
	struct tr_harvest harvest = harvest_of(delivery);
	json_object *manifest = journal->manifest;
	bool ok;

	tr_notify(delivery->observer, TR_NOTICE_PHASE, "finish");
	harvest.counts = counts;
	ok = examine(recorder_of(journal), &harvest, manifest, error) &&
	     tr_recording_publish(journal->staging, tr_json_get_string(manifest, "folder", ""),
				  manifest, delivery->wait, error);
	tr_loss_clear(&harvest.loss);
	if (!ok)
		return NULL;

	tr_journal_remove(journal);
	return tr_json_copy(manifest);
}
