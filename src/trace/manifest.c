#include "base/json-file.h"
#include "trace/internal.h"

static void fill(char **member, json_object *board, const char *key)
{
	if (!*member)
		*member = g_strdup(tr_json_get_string(board, key, NULL));
}

/* Both count the same events, so the one that knows of more is believed. */
static void merge_loss(struct tr_loss *own, json_object *object)
{
	struct tr_loss recorded = tr_loss_from_json(object);

	if (tr_loss_count_details(own) && tr_loss_events(own) >= tr_loss_events(&recorded)) {
		own->lower_bound |= recorded.lower_bound;
		tr_loss_clear(&recorded);
		return;
	}
	tr_loss_clear(own);
	*own = recorded;
}

void tr_manifest_merge(struct tr_trace_info *info, json_object *manifest)
{
	json_object *board = tr_json_get(manifest, "board");
	int64_t cpus = tr_json_get_int(board, "cpus", 0);

	fill(&info->kernel, board, "kernel");
	fill(&info->arch, board, "arch");
	if (!info->cpus && cpus > 0 && cpus <= TR_MAX_CPUS)
		info->cpus = (unsigned int)cpus;
	if (tr_json_get(manifest, "loss"))
		merge_loss(&info->loss, tr_json_get(manifest, "loss"));
	info->flight_recording = tr_json_get(manifest, "until");
	info->manifest = manifest;
}

bool tr_manifest_read(struct tr_trace_info *info, GError **error)
{
	g_autofree char *path = g_build_filename(info->recording, "manifest.json", NULL);
	g_autoptr(GError) cause = NULL;
	json_object *manifest = tr_json_file_read(path, &cause);
	g_autofree char *text = NULL;

	if (manifest) {
		tr_manifest_merge(info, manifest);
		return true;
	}
	text = tr_error_cause_new(cause);
	tr_fail(error, TR_ERROR_DAMAGED, "%s", text);
	return tr_remedy(error, "give %s itself to read it without its manifest", info->path);
}
