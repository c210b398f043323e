/* SPDX-License-Identifier: MIT */
/* What went wrong in a run, for a terminal. */
#include "base/text.h"
#include "export/cell.h"
#include "lab/output/cases.h"
#include "lab/output/output.h"

static void append_wrapped(GString *out, const char *lead, const char *text, int columns)
{
	g_autofree char *printable = tr_text_printable_new(text);

	tr_cell_append_wrapped(out, lead, printable, columns);
}

void tr_lab_append_text(GString *out, const tr_lab_summary *summary, int columns)
{
	g_autoptr(GArray) cases = tr_lab_cases_new(summary);
	g_autofree char *counts = tr_lab_counts_new(summary);
	const char *folder = summary->folder;

	for (unsigned int i = 0; i < cases->len; i++) {
		const struct tr_lab_case *item = &g_array_index(cases, struct tr_lab_case, i);
		g_autofree char *title = tr_lab_case_title_new(item);
		g_autofree char *line = g_strdup_printf(
			"%s %s: %s: %s", item->board, title,
			item->check->status == TR_LAB_ERROR ? "not judged" : item->check->name,
			item->check->message);
		g_auto(GStrv) details = tr_lab_case_details_new(item);

		if (!tr_lab_case_is_bad(item))
			continue;
		append_wrapped(out, item->check->status == TR_LAB_FAIL ? "FAIL   " : "ERROR  ",
			       line, columns);
		for (char **detail = details; *detail; detail++)
			append_wrapped(out, "         ", *detail, columns);
	}

	tr_text_append_printable(out, summary->plan, -1);
	g_string_append_printf(out, ": %s%s\n", counts,
			       folder ? "" : " (dry run: nothing was recorded)");
	if (!folder)
		return;
	g_string_append(out, "Results: ");
	tr_text_append_printable(out, folder, -1);
	g_string_append(out, "/index.html\n");
}
