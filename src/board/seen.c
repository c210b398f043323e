#include "board/seen.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/text.h"

#include <string.h>

#define MAX_BYTES ((size_t)4 << 20)

static char *path_new(const char *board)
{
	g_autofree char *folded = g_ascii_strdown(board, -1);
	g_autofree char *name =
		g_strdup_printf("events/%.16s", tr_digest_of(folded, strlen(folded)).hex);

	return tr_home_path_new(TR_HOME_CACHE, name);
}

void tr_seen_events_store(const char *board, const GPtrArray *events)
{
	g_autofree char *path = path_new(board);
	g_autofree char *folder = g_path_get_dirname(path);
	g_autofree char *before = tr_file_read_text(path, MAX_BYTES, NULL);
	g_autofree char *text = tr_strings_join_new(events, "\n");

	if (events->len && g_strcmp0(before, text) != 0 && tr_make_dirs(folder, 0700, NULL))
		g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600,
					 NULL);
}

GStrv tr_seen_events_new(const char *board)
{
	g_autofree char *path = path_new(board);
	g_autofree char *text = tr_file_read_text(path, MAX_BYTES, NULL);

	return g_strsplit(text ? text : "", "\n", -1);
}
