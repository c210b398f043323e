/* An agent reads every byte it is given, so a result is cut to size, and says where. */
#include "rpc/mcp.h"

#include <string.h>

#define MIN_TEXT_BYTES 400
#define MAX_ROUNDS 400

struct cut {
	json_object *value;
	size_t bytes;
	char *path;
};

static size_t size_of(json_object *value)
{
	return strlen(tr_json_get_text(value, false));
}

bool tr_mcp_result_fits(json_object *result)
{
	return size_of(result) <= TR_MCP_MAX_RESULT_BYTES;
}

static void consider(struct cut *best, json_object *value, size_t bytes, const char *path)
{
	if (bytes <= best->bytes)
		return;

	g_free(best->path);
	*best = (struct cut){ value, bytes, g_strdup(path) };
}

/* Finds the cut that saves most. A list of long lists loses its own tail first. */
static void find_cut(struct cut *best, json_object *value, const char *path)
{
	if (json_object_get_string_len(value) > MIN_TEXT_BYTES)
		consider(best, value, json_object_get_string_len(value), path);
	if (tr_json_length(value) > 1) {
		consider(best, value, size_of(value) - size_of(tr_json_at(value, 0)), path);
	}
	if (tr_json_length(value)) {
		g_autofree char *below = g_strconcat(path, "/0", NULL);

		find_cut(best, tr_json_at(value, 0), below);
	}
	if (!json_object_is_type(value, json_type_object))
		return;

	json_object_object_foreach(value, key, member) {
		g_autofree char *below = g_strconcat(path, "/", key, NULL);

		if (!g_str_equal(below, "/shortened"))
			find_cut(best, member, below);
	}
}

static void note(json_object *result, const char *path, size_t shown, size_t total)
{
	json_object *notes = tr_json_get(result, "shortened");
	json_object *entry;

	if (!notes)
		notes = tr_json_set_object(result, "shortened");
	entry = tr_json_get(notes, path);
	if (!entry) {
		entry = tr_json_set_object(notes, path);
		tr_json_set_int(entry, "total", (int64_t)total);
	}
	tr_json_set_int(entry, "shown", (int64_t)shown);
}

static void make_cut(json_object *result, const struct cut *cut)
{
	bool list = json_object_is_type(cut->value, json_type_array);
	size_t total = list ? tr_json_length(cut->value) : cut->bytes;
	/* Far over the limit, one step comes close to it. */
	size_t shown = MAX(1, total / MAX(2, cut->bytes / TR_MCP_MAX_RESULT_BYTES));

	if (list) {
		json_object_array_del_idx(cut->value, shown, total - shown);
	} else {
		g_autofree char *text = g_strndup(json_object_get_string(cut->value), shown);
		const char *end;

		g_utf8_validate(text, -1, &end);
		shown = end - text;
		json_object_set_string_len(cut->value, text, (int)shown);
	}
	note(result, cut->path, shown, total);
}

bool tr_mcp_result_trim(json_object *result, GError **error)
{
	for (int round = 0; round < MAX_ROUNDS; round++) {
		struct cut cut = { 0 };

		if (tr_mcp_result_fits(result))
			return true;

		find_cut(&cut, result, "");
		if (!cut.value)
			break;
		make_cut(result, &cut);
		g_free(cut.path);
	}
	tr_fail(error, TR_ERROR_USAGE, "the result is larger than the limit of %d bytes",
		TR_MCP_MAX_RESULT_BYTES);
	return tr_remedy(error, "ask for a narrower part of it");
}
