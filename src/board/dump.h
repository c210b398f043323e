/*
 * Many small files of a board in one answer. First come lines of "path:text", as grep '' prints
 * them, and then files under "==> path <==", as head does.
 */
#pragma once

#include <glib.h>

/* A table from path to GString. */
GHashTable *tr_dump_parse(const char *dump);
/* A file's text, or "". */
const char *tr_dump_get(GHashTable *files, const char *path);
void tr_dump_set(GHashTable *files, const char *path, const char *text);
