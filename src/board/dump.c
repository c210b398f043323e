#include "board/dump.h"

#include <stdbool.h>
#include <string.h>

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

GHashTable *tr_dump_parse(const char *dump)
{
	GHashTable *files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, string_free);

	while (*dump) {
		const char *end = strchrnul(dump, '\n');
		const char *colon = memchr(dump, ':', end - dump);

		if (colon) {
			GString *text = dump_file(files, dump, colon - dump);

			g_string_append_len(text, colon + 1, end - colon - 1);
			g_string_append_c(text, '\n');
		}
		dump = end + (*end != '\0');
	}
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
