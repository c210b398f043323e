/* SPDX-License-Identifier: MIT */
/* Untrusted text as one cell of a table. Control bytes and invalid UTF-8 always become \xNN. */
#pragma once

#include <glib.h>

/* Quoted if need be. Text that a spreadsheet would run as a formula gets an apostrophe in front. */
void tr_cell_append_csv(GString *out, const char *text);

/* With all that Markdown or its HTML would act on escaped; also right outside a table. */
void tr_cell_append_markdown(GString *out, const char *text);

/* The terminal columns that printable text takes. */
int tr_cell_width(const char *printable);

/* Printable text, shortened with "~" or padded to `width` columns; on the right if it is negative.
 */
void tr_cell_append_fitted(GString *out, const char *printable, int width);

/* Lines of at most `width` columns: the first starts with `lead`, the rest with as many blanks. */
void tr_cell_append_wrapped(GString *out, const char *lead, const char *text, int width);
