/* SPDX-License-Identifier: MIT */
/* summary.md: the failures with their causes, and then every check. */
#include "export/cell.h"
#include "lab/output/cases.h"
#include "lab/output/output.h"

static void append_markdown_row(GString *out, const struct tr_lab_case *item)
{
	g_autofree char *title = tr_lab_case_title_new(item);
	const char *cells[] = { tr_lab_status_names[item->check->status], item->board, title,
				item->check->name, item->check->message };

	for (size_t i = 0; i < G_N_ELEMENTS(cells); i++) {
		const char *stress = !i && tr_lab_case_is_bad(item) ? "**" : "";

		g_string_append_printf(out, "| %s", stress);
		tr_cell_append_markdown(out, cells[i]);
		g_string_append_printf(out, "%s ", stress);
	}
	g_string_append(out, "|\n");
}

static void append_markdown_failure(GString *out, const struct tr_lab_case *item)
{
	g_autofree char *title = tr_lab_case_title_new(item);
	g_autofree char *heading =
		g_strdup_printf("%s, %s: %s", item->board, title, item->check->name);
	g_auto(GStrv) details = tr_lab_case_details_new(item);

	g_string_append_printf(
		out, "\n## %s: ", item->check->status == TR_LAB_FAIL ? "Failed" : "Error");
	tr_cell_append_markdown(out, heading);
	g_string_append(out, "\n\n- ");
	tr_cell_append_markdown(out, item->check->message);
	for (char **detail = details; *detail; detail++) {
		g_string_append(out, "\n- ");
		tr_cell_append_markdown(out, *detail);
	}
	g_string_append_c(out, '\n');
}

void tr_lab_append_markdown(GString *out, const tr_lab_summary *summary)
{
	g_autoptr(GArray) cases = tr_lab_cases_new(summary);
	g_autofree char *counts = tr_lab_counts_new(summary);

	g_string_append(out, "# ");
	tr_cell_append_markdown(out, summary->plan);
	g_string_append_printf(out, ": %s\n\nRun ", counts);
	tr_cell_append_markdown(out, summary->run ?: "");
	g_string_append(out, ".\n");

	for (unsigned int i = 0; i < cases->len; i++)
		if (tr_lab_case_is_bad(&g_array_index(cases, struct tr_lab_case, i)))
			append_markdown_failure(out, &g_array_index(cases, struct tr_lab_case, i));

	g_string_append(out, "\n## All checks\n\n| Result | Board | Job | Check | Finding |\n"
			     "| --- | --- | --- | --- | --- |\n");
	for (unsigned int i = 0; i < cases->len; i++)
		append_markdown_row(out, &g_array_index(cases, struct tr_lab_case, i));
}
