#include "record/deliver/publish.h"

#include "base/file.h"
#include "record/deliver/remarks.h"
#include "store/recording.h"
#include "trace/trace.h"

#include <sys/stat.h>

/* One recorder's share of the recording. */
struct share {
	const struct tr_recorder *recorder;
	struct tr_draft draft;
	char *dropped; /* why the board went on without it */
};

struct totals {
	size_t events;
	uint64_t span_ns;
};

static bool is_usable(const struct tr_recorder *recorder, const struct tr_draft *draft)
{
	return recorder && (draft->whole || (recorder->salvages && recorder->salvages(draft)));
}

bool tr_publish_is_possible(const tr_journal *journal)
{
	struct tr_draft draft = tr_journal_get_draft(journal, 0, NULL, NULL);

	return is_usable(tr_journal_get_recorder(journal, 0), &draft);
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

/*
 * No recorder's word is believed: the trace counts as good once it has been read to its end.
 * by_name and loss may be NULL.
 */
static bool read_through(const struct tr_draft *draft, const char *name, struct totals *totals,
			 GHashTable *by_name, struct tr_loss *loss, GError **error)
{
	g_autofree char *path = tr_draft_path_new(draft, name);
	g_autoptr(tr_trace) trace = tr_trace_open(path, 0, draft->wait, error);
	g_autoptr(tr_cursor) cursor = trace ? tr_cursor_new(trace, 0, draft->wait, error) : NULL;
	g_autoptr(GArray) counts = g_array_new(false, true, sizeof(size_t));
	struct tr_batch batch;
	uint64_t first_ns = 0;

	*totals = (struct totals){ 0 };
	do {
		if (!cursor || !tr_cursor_next(cursor, &batch, error)) {
			g_prefix_error(error, "the recorded trace cannot be read: ");
			return false;
		}
		count_batch(&batch, counts);
		for (size_t i = 0; i < batch.count; i++) {
			/* What a reader derives, such as the names of threads, can lie outside. */
			if (!batch.events[i].type->index)
				continue;
			first_ns = first_ns ?: batch.events[i].ts_ns;
			totals->span_ns = batch.events[i].ts_ns - first_ns;
		}
	} while (batch.count);

	for (uint32_t i = 1; i < counts->len; i++) {
		const char *type = tr_trace_get_type(trace, i)->name;
		size_t count = g_array_index(counts, size_t, i);

		totals->events += count;
		if (!by_name)
			continue;
		count += GPOINTER_TO_SIZE(g_hash_table_lookup(by_name, type));
		g_hash_table_insert(by_name, g_strdup(type), GSIZE_TO_POINTER(count));
	}
	if (loss)
		*loss = tr_loss_copy(tr_cursor_get_loss(cursor));
	return true;
}

static bool is_unknown(const struct tr_loss *loss)
{
	return g_str_equal(tr_loss_get_status(loss), "unknown");
}

/* A companion that had nothing to record leaves no file; then draft.part is NULL afterwards. */
static bool finish(struct share *share, bool leads, struct totals *totals, GError **error)
{
	const struct tr_recorder *recorder = share->recorder;
	struct tr_draft *draft = &share->draft;

	if (share->dropped)
		return tr_fail(error, TR_ERROR_RECORD, "%.600s", share->dropped);
	if (!recorder || !is_usable(recorder, draft))
		return tr_fail(error, TR_ERROR_RECORD, "it did not get to write its file");
	if (recorder->finish && !recorder->finish(draft, error))
		return false;
	if (!leads && !tr_draft_has(draft, recorder->file_name)) {
		draft->part = NULL;
		return true;
	}
	return read_through(draft, recorder->file_name, totals, draft->counts,
			    is_unknown(&draft->loss) ? &draft->loss : NULL, error);
}

static bool is_beyond_repair(const GError *error)
{
	return g_error_matches(error, TR_ERROR, TR_ERROR_RECORD) || tr_draft_is_damage(error);
}

/* A companion's failure is a loss, and does not cost the others' traces. */
static bool finish_companion(struct share *share, const char *tool, struct tr_loss *loss,
			     GError **error)
{
	const struct tr_recorder *recorder = share->recorder;
	struct tr_draft *draft = &share->draft;
	g_autoptr(GError) cause = NULL;
	g_autofree char *text = NULL;
	struct totals totals;

	draft->part = tr_parts_add(draft->parts, recorder ? recorder->file_name : "",
				   recorder ? recorder->companion.loss_prefix : NULL);
	if (!finish(share, false, &totals, &cause)) {
		if (!is_beyond_repair(cause)) {
			g_propagate_error(error, g_steal_pointer(&cause));
			return false;
		}
		text = tr_error_cause_new(cause);
		tr_draft_warn(draft, "what %s recorded is missing from the trace: %s", tool, text);
		tr_loss_add(loss, tr_part_get_cause(draft->part, "missing"), TR_LOSS_UNKNOWN,
			    TR_LOSS_UNKNOWN);
		draft->part = NULL;
	}
	if (!draft->part)
		tr_parts_remove_last(draft->parts);
	return true;
}

/* A review that opens the trace finds its own recorder's loss in the manifest. */
static bool review(struct share *share, struct tr_loss *sum, GError **error)
{
	struct tr_draft *draft = &share->draft;

	tr_manifest_set_loss(draft->manifest, &draft->loss);
	if (share->recorder->review && !share->recorder->review(draft, error))
		return false;
	tr_part_add_loss(draft->part, &draft->loss, sum);
	return true;
}

static int64_t measure_tree(const char *path)
{
	g_autoptr(GPtrArray) names = NULL;
	struct stat status;
	int64_t bytes = 0;

	if (lstat(path, &status) < 0)
		return 0;
	if (!S_ISDIR(status.st_mode))
		return status.st_size;

	names = tr_dir_list(path, NULL);
	for (size_t i = 0; names && i < names->len; i++) {
		g_autofree char *inner = g_build_filename(path, names->pdata[i], NULL);

		bytes += measure_tree(inner);
	}
	return bytes;
}

static void count_event_bytes(const struct share *shares, size_t count)
{
	int64_t bytes = 0;

	if (count == 1 && shares->draft.event_bytes < 0)
		return;

	for (size_t i = 0; i < count; i++) {
		const struct tr_draft *draft = &shares[i].draft;
		g_autofree char *path =
			draft->part ? tr_draft_path_new(draft, draft->part->path) : NULL;

		if (path)
			bytes += draft->event_bytes < 0 ? measure_tree(path) : draft->event_bytes;
	}
	shares->draft.manifest->event_bytes = TR_KNOWN_INT(bytes);
}

static bool examine(struct share *shares, size_t count, GError **error)
{
	struct tr_draft *draft = &shares->draft;
	tr_manifest *manifest = draft->manifest;
	g_auto(tr_loss) loss = { .known = true };
	struct totals totals = { 0 };

	draft->part = tr_parts_add(draft->parts, shares->recorder->file_name, NULL);
	if (!finish(shares, true, &totals, error))
		return false;
	for (size_t i = 1; i < count; i++) {
		const struct tr_manifest_companion *named = manifest->companions->pdata[i - 1];

		if (!finish_companion(&shares[i], named->tool, &loss, error))
			return false;
	}
	if (count > 1 && (!tr_parts_write(draft->parts, draft->dir, error) ||
			  !read_through(draft, TR_PARTS_FILE, &totals, NULL, NULL, error)))
		return false;

	manifest->events = TR_KNOWN_INT((int64_t)totals.events);
	count_event_bytes(shares, count);
	tr_remarks_review(draft, totals.span_ns);
	for (size_t i = 0; i < count; i++) {
		if (shares[i].draft.part && !review(&shares[i], &loss, error))
			return false;
	}
	loss.lower_bound |= !loss.known && tr_loss_count_details(&loss);
	tr_manifest_set_loss(manifest, &loss);

	if (tr_draft_has(draft, "top-level-buffer.txt"))
		tr_draft_warn(
			draft,
			"the board's top-level buffer held text from before the recording, which was moved to top-level-buffer.txt");
	if (!manifest->events.value)
		tr_draft_warn(draft, "the trace is empty: none of the requested events happened");
	return true;
}

bool tr_publish_prepare(tr_journal *journal, const struct tr_observer *observer,
			const struct tr_wait *wait, GError **error)
{
	size_t count = tr_journal_count_recorders(journal);
	g_autoptr(tr_parts) parts = tr_parts_new(journal->manifest->clock);
	g_autofree struct share *shares = g_new0(struct share, count);
	bool ok;

	tr_notify(observer, TR_NOTICE_PHASE, "finish");
	for (size_t i = 0; i < count; i++) {
		shares[i].recorder = tr_journal_get_recorder(journal, i);
		shares[i].draft = tr_journal_get_draft(journal, i, observer, wait);
		shares[i].dropped = tr_journal_drop_reason_new(journal, i);
		shares[i].draft.parts = parts;
		shares[i].draft.counts =
			g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	}
	ok = examine(shares, count, error);
	for (size_t i = 0; i < count; i++) {
		g_hash_table_unref(shares[i].draft.counts);
		tr_loss_clear(&shares[i].draft.loss);
		g_free(shares[i].dropped);
	}
	tr_journal_update_manifest(journal);
	return ok;
}

tr_manifest *tr_publish(tr_journal *journal, const struct tr_wait *wait, GError **error)
{
	tr_manifest *manifest = journal->manifest;

	if (!tr_recording_publish(journal->staging, manifest->folder, manifest, wait, error))
		return NULL;
	return tr_manifest_copy(manifest);
}
