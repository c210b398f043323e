/* SPDX-License-Identifier: MIT */
#include "store/joined.h"

#include "base/json.h"
#include "base/text.h"

#define TAKE(to, from, member) ((to)->member = (to)->member ?: g_steal_pointer(&(from)->member))

struct tr_manifest_trace *tr_joined_add_trace(tr_manifest *manifest, const char *machine,
					      const char *origin)
{
	struct tr_manifest_trace *entry = g_new0(struct tr_manifest_trace, 1);

	entry->machine = g_strdup(machine);
	entry->origin = tr_text_valid_new(origin);
	g_ptr_array_add(manifest->traces, entry);
	return entry;
}

/* What a report takes from a manifest holds for the whole, if that is of one boot. */
static void inherit(tr_manifest *manifest, const tr_manifest *given, const struct tr_part *part)
{
	g_autoptr(tr_manifest) own = tr_manifest_copy(given);

	TAKE(manifest, own, board);
	TAKE(manifest, own, boot_id);
	TAKE(manifest, own, probes);
	if (!part->snapshots)
		TAKE(manifest, own, clock_readings);
	if (!manifest->own_threads)
		manifest->own_threads = g_steal_pointer(&own->own_threads);
	else if (own->own_threads)
		g_ptr_array_extend_and_steal(manifest->own_threads,
					     g_steal_pointer(&own->own_threads));
}

/* Of several machines: all names, and the first one's kernel, as in struct tr_trace_info. */
static void describe_board(const struct tr_layout *layout, const struct tr_trace_info *info)
{
	tr_manifest *manifest = layout->manifest;
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	tr_board_identity *board = manifest->board ?: g_new0(tr_board_identity, 1);

	for (size_t i = 0; i < (layout->one_boot ? 1 : manifest->traces->len); i++)
		g_ptr_array_add(names,
				((struct tr_manifest_trace *)manifest->traces->pdata[i])->machine);
	g_free(board->name);
	board->name = tr_strings_join_new(names, ", ");
	board->kernel = board->kernel ?: g_strdup(info->kernel);
	board->arch = board->arch ?: g_strdup(info->arch);
	board->cpus = board->cpus ?: info->cpus;
	manifest->board = board;
}

static bool count_events(tr_manifest *manifest, struct tr_trace *trace, const struct tr_wait *wait,
			 GError **error)
{
	g_autoptr(tr_cursor) cursor = tr_cursor_new(trace, 0, wait, error);
	struct tr_batch batch;
	int64_t count = 0;

	do {
		if (!cursor || !tr_cursor_next(cursor, &batch, error))
			return false;
		for (size_t i = 0; i < batch.count; i++)
			count += !tr_event_is_derived(&batch.events[i]);
	} while (batch.count);

	manifest->events = TR_KNOWN_INT(count);
	tr_manifest_set_loss(manifest, tr_cursor_get_loss(cursor));
	return true;
}

bool tr_joined_describe(const struct tr_layout *layout, const tr_parts *parts, const char *folder,
			const struct tr_wait *wait, GError **error)
{
	g_autofree char *path = g_build_filename(folder, TR_PARTS_FILE, NULL);
	tr_manifest *manifest = layout->manifest;
	g_autoptr(tr_trace) trace = NULL;

	if (!tr_parts_write(parts, folder, error))
		return false;
	trace = tr_trace_open(path, 0, wait, error);
	if (!trace || !count_events(manifest, trace, wait, error))
		return false;

	for (size_t i = 0; i < layout->count; i++) {
		const tr_manifest *own = layout->pieces[i].source->info->manifest;

		if (own && layout->one_boot)
			inherit(manifest, own, parts->parts->pdata[i]);
		if (own && own->started && strcmp(own->started, manifest->started) < 0)
			tr_string_replace(&manifest->started, own->started);
	}
	describe_board(layout, tr_trace_get_info(trace));
	manifest->request = manifest->request ?: json_object_new_object();
	manifest->settings = manifest->settings ?: json_object_new_object();
	return true;
}
