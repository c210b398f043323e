/* SPDX-License-Identifier: MIT */
/* Each check as a test case of LAVA. */
#include "lab/output/cases.h"
#include "lab/output/output.h"

/* LAVA splits at blanks and has no escapes. Comparisons are spelt out, so that names stay apart. */
static char *lava_name_new(const struct tr_lab_case *item)
{
	g_autoptr(GString) name = g_string_new(NULL);

	g_string_printf(name, "%s.%s.", item->board, item->job);
	if (item->result)
		g_string_append_printf(name, "%d.", (int)item->result->repetition);
	g_string_append(name, item->check->name);
	g_string_replace(name, "<", "lt", 0);
	g_string_replace(name, ">", "gt", 0);
	return tr_lab_slug_new(name->str);
}

void tr_lab_append_lava(GString *out, const tr_lab_summary *summary, bool signals)
{
	g_autoptr(GArray) cases = tr_lab_cases_new(summary);

	for (unsigned int i = 0; i < cases->len; i++) {
		const struct tr_lab_case *item = &g_array_index(cases, struct tr_lab_case, i);
		g_autofree char *name = lava_name_new(item);
		g_autofree char *unit = tr_lab_slug_new(item->check->unit ?: "");
		/* LAVA has no "error"; "unknown" keeps a fault of the lab apart from a failure. */
		const char *result = item->check->status == TR_LAB_ERROR ?
					     "unknown" :
					     tr_lab_status_names[item->check->status];

		g_string_append_printf(
			out, signals ? "<LAVA_SIGNAL_TESTCASE TEST_CASE_ID=%s RESULT=%s" : "%s %s",
			name, result);
		if (*unit)
			g_string_append_printf(
				out, signals ? " MEASUREMENT=%.15g UNITS=%s" : " %.15g %s",
				item->check->value, unit);
		g_string_append(out, signals ? ">\n" : "\n");
	}
}
