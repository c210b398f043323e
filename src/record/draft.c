#include "record/draft.h"

#include "base/file.h"

#define MAX_TEXT_BYTES ((size_t)256 << 20)

void tr_draft_warn(struct tr_draft *draft, const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list args;

	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	tr_json_push_string(draft->warnings, text);
}

char *tr_draft_path_new(const struct tr_draft *draft, const char *name)
{
	return g_build_filename(draft->dir, name, NULL);
}

bool tr_draft_has(const struct tr_draft *draft, const char *name)
{
	g_autofree char *path = tr_draft_path_new(draft, name);

	return g_file_test(path, G_FILE_TEST_EXISTS);
}

char *tr_draft_read(const struct tr_draft *draft, const char *name, GError **error)
{
	g_autofree char *path = tr_draft_path_new(draft, name);
	GBytes *bytes = tr_file_read(path, MAX_TEXT_BYTES, error);

	return bytes ? g_bytes_unref_to_data(bytes, &(gsize){ 0 }) : NULL;
}

/* What reading the trace has found is in the manifest by now. */
void tr_draft_adopt_loss(struct tr_draft *draft)
{
	json_object *found = tr_json_get(draft->manifest, "loss");
	json_object *details = tr_json_get(found, "details");
	struct tr_loss *loss = &draft->loss;

	loss->known = !g_str_equal(tr_json_get_string(found, "status", "unknown"), "unknown");
	loss->lower_bound = tr_json_get_bool(found, "lower_bound", false);
	for (size_t i = 0; i < tr_json_length(details); i++) {
		json_object *detail = tr_json_at(details, i);

		tr_loss_add_range(loss, g_intern_string(tr_json_get_string(detail, "cause", "")),
				  (int)tr_json_get_int(detail, "cpu", TR_LOSS_UNKNOWN),
				  tr_json_get_int(detail, "events", TR_LOSS_UNKNOWN),
				  tr_json_get_int(detail, "from_ns", TR_LOSS_NO_TIME),
				  tr_json_get_int(detail, "to_ns", TR_LOSS_NO_TIME));
	}
}
