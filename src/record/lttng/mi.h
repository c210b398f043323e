/* The XML that "lttng --mi xml" prints, as a tree. */
#pragma once

#include "base/error.h"

typedef struct tr_mi {
	char *name;
	GString *text;
	GPtrArray *children; /* of tr_mi */
} tr_mi;

/* Whatever comes before or after the document, such as a warning, is passed over. */
tr_mi *tr_mi_parse(const char *output, GError **error) TR_MUST_CHECK;
void tr_mi_free(tr_mi *node);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_mi, tr_mi_free)

/* All elements of that name, at any depth. The array lends them. */
GPtrArray *tr_mi_find_all(const tr_mi *node, const char *name);
/* The text of a direct child, or "". */
const char *tr_mi_get_text(const tr_mi *node, const char *name);
