#include "board/library.h"

#include "base/embedded.h"
#include "base/text.h"

#include <stdbool.h>
#include <string.h>

#define PREFIX "tr_"
#define NAME_LETTERS G_CSET_a_2_z G_CSET_DIGITS "_"

/* A function, or what a file has between its functions. */
struct piece {
	const char *path; /* interned */
	char *name;	  /* NULL if it is no function */
	GString *text;
	bool sent;
};

struct tr_library {
	GPtrArray *pieces;     /* in the order of their files */
	GHashTable *functions; /* from name to piece */
};

static void piece_free(void *data)
{
	struct piece *piece = data;

	g_free(piece->name);
	g_string_free(piece->text, true);
	g_free(piece);
}

tr_library *tr_library_new(void)
{
	tr_library *library = g_new(tr_library, 1);

	library->pieces = g_ptr_array_new_with_free_func(piece_free);
	library->functions = g_hash_table_new(g_str_hash, g_str_equal);
	return library;
}

void tr_library_free(tr_library *library)
{
	g_hash_table_unref(library->functions);
	g_ptr_array_unref(library->pieces);
	g_free(library);
}

static struct piece *add_piece(tr_library *library, const char *path, const char *line)
{
	struct piece *piece = g_new0(struct piece, 1);
	size_t length = strspn(line, NAME_LETTERS);

	piece->path = path;
	piece->text = g_string_new(NULL);
	g_ptr_array_add(library->pieces, piece);
	if (g_str_has_prefix(line, PREFIX) && g_str_has_prefix(line + length, "()")) {
		piece->name = g_strndup(line, length);
		g_hash_table_insert(library->functions, piece->name, piece);
	}
	return piece;
}

static gboolean is_from(const void *piece, const void *path)
{
	return ((const struct piece *)piece)->path == path;
}

/* A piece starts with a line that is not indented and closes nothing. */
void tr_library_add(tr_library *library, const char *embedded_path)
{
	const char *path = g_intern_string(embedded_path);
	g_auto(GStrv) lines = NULL;
	struct piece *piece = NULL;

	if (g_ptr_array_find_with_equal_func(library->pieces, path, is_from, NULL))
		return;

	lines = g_strsplit(tr_embedded_get(path), "\n", -1);
	for (char **line = lines; *line; line++) {
		const char *text = *line + strspn(*line, "\t");

		if (!*text || *text == '#')
			continue;
		if (!piece || !strchr("\t})", **line))
			piece = add_piece(library, path, text);
		g_string_append_printf(piece->text, "%s\n", text);
	}
}

static bool append_once(struct piece *piece, GString *text)
{
	if (piece->sent)
		return false;

	g_string_append(text, piece->text->str);
	piece->sent = true;
	return true;
}

static void append_pieces(tr_library *library, const char *path, bool functions, GString *text)
{
	for (size_t i = 0; i < library->pieces->len; i++) {
		struct piece *piece = library->pieces->pdata[i];

		if (piece->path == path && (functions || !piece->name))
			append_once(piece, text);
	}
}

void tr_library_append_file(tr_library *library, const char *embedded_path, GString *text)
{
	size_t from = text->len;
	g_autofree char *added = NULL;

	tr_library_add(library, embedded_path);
	append_pieces(library, g_intern_string(embedded_path), true, text);
	added = g_strdup(text->str + from);
	tr_library_append_named(library, added, text);
}

void tr_library_append_named(tr_library *library, const char *script, GString *text)
{
	for (size_t length = 0; (script = strstr(script + length, PREFIX));) {
		g_autofree char *name = g_strndup(script, length = strspn(script, NAME_LETTERS));
		struct piece *piece = g_hash_table_lookup(library->functions, name);

		if (piece && append_once(piece, text)) {
			append_pieces(library, piece->path, false, text);
			tr_library_append_named(library, piece->text->str, text);
		}
	}
}

void tr_library_reset(tr_library *library)
{
	for (size_t i = 0; i < library->pieces->len; i++)
		((struct piece *)library->pieces->pdata[i])->sent = false;
}
