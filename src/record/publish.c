#include "record/publish.h"

#include "record/remarks.h"
#include "store/recording.h"
#include "trace/trace.h"

bool tr_publish_is_possible(const tr_journal *journal)
{
	const struct tr_recorder *recorder = tr_journal_get_recorder(journal);
	struct tr_harvest harvest = tr_journal_harvest(journal, NULL, NULL);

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
static bool read_through(struct tr_harvest *harvest, json_object *manifest, uint64_t *span_ns,
			 GError **error)
{
	g_autoptr(tr_trace) trace = tr_trace_open(harvest->dir, 0, harvest->wait, error);
	g_autoptr(tr_cursor) cursor = trace ? tr_cursor_new(trace, 0, harvest->wait, error) : NULL;
	g_autoptr(GArray) counts = g_array_new(false, true, sizeof(size_t));
	struct tr_batch batch;
	uint64_t first_ns = 0;
	size_t total = 0;

	do {
		if (!cursor || !tr_cursor_next(cursor, &batch, error))
			return false;
		count_batch(&batch, counts);
		if (batch.count) {
			first_ns = first_ns ?: batch.events[0].ts_ns;
			*span_ns = batch.events[batch.count - 1].ts_ns - first_ns;
		}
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
	uint64_t span_ns = 0;

	if (recorder->finish && !recorder->finish(harvest, error))
		return false;

	tr_json_set(manifest, "loss", tr_loss_to_json(&harvest->loss));
	if (harvest->event_bytes >= 0)
		tr_json_set_int(manifest, "event_bytes", harvest->event_bytes);
	if (!read_through(harvest, manifest, &span_ns, error)) {
		g_prefix_error(error, "the recorded trace cannot be read: ");
		return false;
	}
	tr_remarks_review(harvest, span_ns);
	if (recorder->review && !recorder->review(harvest, error))
		return false;

	if (!g_str_equal(tr_loss_get_status(&harvest->loss), "unknown"))
		tr_json_set(manifest, "loss", tr_loss_to_json(&harvest->loss));
	if (tr_harvest_has(harvest, "top-level-buffer.txt"))
		tr_harvest_warn(
			harvest,
			"the board's top-level buffer held text from before the recording, which was moved to top-level-buffer.txt");
	if (!tr_json_get_int(manifest, "events", 0))
		tr_harvest_warn(harvest,
				"the trace is empty: none of the requested events happened");
	return true;
}

json_object *tr_publish(tr_journal *journal, const struct tr_observer *observer,
			const struct tr_wait *wait, GError **error)
{
	g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct tr_harvest harvest = tr_journal_harvest(journal, observer, wait);
	json_object *manifest = journal->manifest;
	bool ok;

	tr_notify(observer, TR_NOTICE_PHASE, "finish");
	harvest.counts = counts;
	ok = examine(tr_journal_get_recorder(journal), &harvest, manifest, error) &&
	     tr_recording_publish(journal->staging, tr_json_get_string(manifest, "folder", ""),
				  manifest, wait, error);
	tr_loss_clear(&harvest.loss);
	if (!ok)
		return NULL;

	tr_journal_remove(journal);
	return tr_json_copy(manifest);
}
