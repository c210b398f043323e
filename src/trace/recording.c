/* What a recording's manifest adds to the knowledge of its trace. */
#include "base/json-file.h"
#include "trace/internal.h"
#include "trace/manifest.h"

static bool has_cause(const struct tr_loss *loss, const char *cause)
{
	for (size_t i = 0; i < tr_loss_count_details(loss); i++) {
		if (g_str_equal(tr_loss_get_detail(loss, i)->cause, cause))
			return true;
	}
	return false;
}

/* What has neither a count nor a CPU, such as an interruption, has left no mark in the file. */
static void add_unmarked(struct tr_loss *own, const struct tr_loss *recorded)
{
	for (size_t i = 0; i < tr_loss_count_details(recorded); i++) {
		const struct tr_loss_detail *detail = tr_loss_get_detail(recorded, i);

		if (detail->events == TR_LOSS_UNKNOWN && detail->cpu == TR_LOSS_UNKNOWN &&
		    !has_cause(own, detail->cause))
			tr_loss_add_range(own, detail->cause, detail->cpu, detail->events,
					  detail->from_ns, detail->to_ns);
	}
}

/* Both count the same events, so the one that knows of more is believed. */
static void merge_loss(struct tr_loss *own, const struct tr_loss *recorded)
{
	if (tr_loss_count_details(own) && tr_loss_events(own) >= tr_loss_events(recorded)) {
		own->lower_bound |= recorded->lower_bound;
		if (!own->boards)
			add_unmarked(own, recorded);
		return;
	}
	tr_loss_clear(own);
	*own = tr_loss_copy(recorded);
}

static void merge_board(struct tr_trace_info *info, const tr_board_identity *board)
{
	if (!info->kernel)
		info->kernel = g_strdup(board->kernel);
	if (!info->arch)
		info->arch = g_strdup(board->arch);
	if (!info->cpus && board->cpus > 0 && board->cpus <= TR_MAX_CPUS)
		info->cpus = (unsigned int)board->cpus;
}

void tr_manifest_merge(struct tr_trace_info *info, tr_manifest *manifest)
{
	if (manifest->board)
		merge_board(info, manifest->board);
	if (manifest->loss)
		merge_loss(&info->loss, manifest->loss);
	if (!info->boot_id)
		info->boot_id = g_strdup(manifest->boot_id);
	info->flight_recording = manifest->until;
	info->manifest = manifest;
}

bool tr_manifest_read(struct tr_trace_info *info, GError **error)
{
	g_autofree char *path = g_build_filename(info->recording, "manifest.json", NULL);
	g_autoptr(GError) cause = NULL;
	g_autoptr(json_object) document = tr_json_file_read(path, &cause);
	tr_manifest *manifest = document ? tr_manifest_from_json(document, &cause) : NULL;
	g_autofree char *text = NULL;

	if (manifest) {
		tr_manifest_merge(info, manifest);
		return true;
	}
	text = tr_error_cause_new(cause);
	tr_fail(error, TR_ERROR_DAMAGED, "%s", text);
	return tr_remedy(error, "give %s itself to read it without its manifest", info->path);
}
