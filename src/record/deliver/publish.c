#include "record/deliver/publish.h"

#include "record/deliver/remarks.h"
#include "store/recording.h"
#include "trace/trace.h"

bool tr_publish_is_possible(const tr_journal *journal)
{
	const struct tr_recorder *recorder = journal->recorder;
	struct tr_draft draft = tr_journal_get_draft(journal, NULL, NULL);

	return recorder && (draft.whole || (recorder->salvages && recorder->salvages(&draft)));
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
static bool read_through(struct tr_draft *draft, uint64_t *span_ns, GError **error)
{
	g_autoptr(tr_trace) trace = tr_trace_open(draft->dir, 0, draft->wait, error);
	g_autoptr(tr_cursor) cursor = trace ? tr_cursor_new(trace, 0, draft->wait, error) : NULL;
	g_autoptr(GArray) counts = g_array_new(false, true, sizeof(size_t));
	struct tr_batch batch;
	uint64_t first_ns = 0;
	size_t total = 0;

	do {
		if (!cursor || !tr_cursor_next(cursor, &batch, error))
			return false;
		count_batch(&batch, counts);
		for (size_t i = 0; i < batch.count; i++) {
			/* What a reader derives, such as the names of threads, can lie outside. */
			if (!batch.events[i].type->index)
				continue;
			first_ns = first_ns ?: batch.events[i].ts_ns;
			*span_ns = batch.events[i].ts_ns - first_ns;
		}
	} while (batch.count);

	for (uint32_t i = 1; i < counts->len; i++) {
		const char *name = tr_trace_get_type(trace, i)->name;
		size_t count = g_array_index(counts, size_t, i);

		total += count;
		count += GPOINTER_TO_SIZE(g_hash_table_lookup(draft->counts, name));
		g_hash_table_insert(draft->counts, g_strdup(name), GSIZE_TO_POINTER(count));
	}
	draft->manifest->events = TR_KNOWN_INT((int64_t)total);
	if (g_str_equal(tr_loss_get_status(&draft->loss), "unknown"))
		tr_manifest_set_loss(draft->manifest, tr_cursor_get_loss(cursor));
	return true;
}

static bool examine(const struct tr_recorder *recorder, struct tr_draft *draft, GError **error)
{
	tr_manifest *manifest = draft->manifest;
	uint64_t span_ns = 0;

	if (recorder->finish && !recorder->finish(draft, error))
		return false;

	tr_manifest_set_loss(manifest, &draft->loss);
	if (draft->event_bytes >= 0)
		manifest->event_bytes = TR_KNOWN_INT(draft->event_bytes);
	if (!read_through(draft, &span_ns, error)) {
		g_prefix_error(error, "the recorded trace cannot be read: ");
		return false;
	}
	tr_remarks_review(draft, span_ns);
	if (recorder->review && !recorder->review(draft, error))
		return false;

	if (!g_str_equal(tr_loss_get_status(&draft->loss), "unknown"))
		tr_manifest_set_loss(manifest, &draft->loss);
	if (tr_draft_has(draft, "top-level-buffer.txt"))
		tr_draft_warn(
			draft,
			"the board's top-level buffer held text from before the recording, which was moved to top-level-buffer.txt");
	if (!manifest->events.value)
		tr_draft_warn(draft, "the trace is empty: none of the requested events happened");
	return true;
}

tr_manifest *tr_publish(tr_journal *journal, const struct tr_observer *observer,
			const struct tr_wait *wait, GError **error)
{
	g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct tr_draft draft = tr_journal_get_draft(journal, observer, wait);
	tr_manifest *manifest = journal->manifest;
	bool ok;

	tr_notify(observer, TR_NOTICE_PHASE, "finish");
	draft.counts = counts;
	ok = examine(journal->recorder, &draft, error);
	tr_loss_clear(&draft.loss);
	tr_journal_update_manifest(journal);
	if (!ok || !tr_recording_publish(journal->staging, manifest->folder, manifest, wait, error))
		return NULL;

	tr_journal_remove(journal);
	return tr_manifest_copy(manifest);
}
