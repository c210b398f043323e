#include "board/dump.h"

#include <stdbool.h>
#include <string.h>

#define HEADING_START "==> "
#define HEADING_END " <==\n"

static void string_free(void *string)
{
	g_string_free(string, true);
}

static GString *dump_file(GHashTable *files, const char *path, size_t length)
{
	g_autofree char *key = g_strndup(path, length);
	GString *text = g_hash_table_lookup(files, key);

	if (!text) {
		text = g_string_new(NULL);
		g_hash_table_insert(files, g_steal_pointer(&key), text);
	}
	return text;
}

/* Takes the file whose heading starts here, and returns where the next does. */
static const char *take_headed(GHashTable *files, const char *heading)
{
	const char *path = heading + strlen(HEADING_START);
	const char *path_end = strstr(path, HEADING_END);
	const char *text, *next;

	if (!path_end)
		return "";

	text = path_end + strlen(HEADING_END);
	next = strstr(text, "\n" HEADING_START);
	/* As with grep, an empty file is not there. */
	if (*text && text != next)
		g_string_append_len(dump_file(files, path, path_end - path), text,
				    next ? next - text : -1);
	return next ? next + 1 : "";
}

GHashTable *tr_dump_parse(const char *dump)
{
	GHashTable *files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, string_free);

	while (*dump && !g_str_has_prefix(dump, HEADING_START)) {
		const char *end = strchrnul(dump, '\n');
		const char *colon = memchr(dump, ':', end - dump);

		if (colon) {
			GString *text = dump_file(files, dump, colon - dump);

			g_string_append_len(text, colon + 1, end - colon - 1);
			g_string_append_c(text, '\n');
		}
		dump = end + (*end != '\0');
	}
	while (*dump)
		dump = take_headed(files, dump);
	return files;
}

const char *tr_dump_get(GHashTable *files, const char *path)
{
	GString *text = g_hash_table_lookup(files, path);

	return text ? text->str : "";
}

void tr_dump_set(GHashTable *files, const char *path, const char *text)
{
	g_string_assign(dump_file(files, path, strlen(path)), text);
}
