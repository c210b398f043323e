/* SPDX-License-Identifier: MIT */
/* A suite for each board, a case for each check. Budgets give failures, and lab faults errors. */
#include "lab/output/cases.h"
#include "lab/output/output.h"

#include <string.h>

static void attribute(GString *out, const char *name, const char *value)
{
	g_string_append_printf(out, " %s=\"", name);
	tr_lab_append_markup(out, value);
	g_string_append_c(out, '"');
}

/* A job's time goes to its first check, the recording itself. */
static double seconds_of(const struct tr_lab_case *item)
{
	if (!tr_lab_case_is_first(item))
		return 0;
	return (double)item->result->duration_ms / 1000;
}

static void append_totals(GString *out, const struct tr_lab_case *cases, unsigned int count)
{
	unsigned int failures = 0, errors = 0, skipped = 0;
	double seconds = 0;

	for (unsigned int i = 0; i < count; i++) {
		failures += cases[i].check->status == TR_LAB_FAIL;
		errors += cases[i].check->status == TR_LAB_ERROR;
		skipped += cases[i].check->status == TR_LAB_SKIP;
		seconds += seconds_of(&cases[i]);
	}
	g_string_append_printf(
		out, " tests=\"%u\" failures=\"%u\" errors=\"%u\" skipped=\"%u\" time=\"%.3f\">\n",
		count, failures, errors, skipped, seconds);
}

static void append_outcome(GString *out, const struct tr_lab_case *item)
{
	const char *element = item->check->status == TR_LAB_PASS ? "system-out" :
			      item->check->status == TR_LAB_FAIL ? "failure" :
			      item->check->status == TR_LAB_SKIP ? "skipped" :
								   "error";
	const char *recording = item->result ? item->result->recording : NULL;
	g_auto(GStrv) details = tr_lab_case_details_new(item);

	g_string_append_printf(out, "      <%s", element);
	if (item->check->status != TR_LAB_PASS)
		attribute(out, "message", item->check->message);
	if (tr_lab_case_is_bad(item))
		attribute(out, "type", item->check->reason ?: "");
	g_string_append_c(out, '>');

	tr_lab_append_markup(out, item->check->message);
	for (char **detail = details; *detail; detail++) {
		g_string_append_c(out, '\n');
		tr_lab_append_markup(out, *detail);
	}
	if (recording) {
		g_string_append(out, "\nRecording: ");
		tr_lab_append_markup(out, recording);
	}
	g_string_append_printf(out, "</%s>\n", element);
}

static void append_case(GString *out, const char *plan, const struct tr_lab_case *item)
{
	g_autofree char *title = tr_lab_case_title_new(item);
	g_autofree char *class = g_strconcat(plan, ".", item->board, NULL);
	g_autofree char *name = g_strconcat(title, ": ", item->check->name, NULL);

	g_string_append(out, "    <testcase");
	attribute(out, "classname", class);
	attribute(out, "name", name);
	g_string_append_printf(out, " time=\"%.3f\">\n", seconds_of(item));
	append_outcome(out, item);
	g_string_append(out, "    </testcase>\n");
}

void tr_lab_append_junit(GString *out, const tr_lab_summary *summary)
{
	g_autoptr(GArray) list = tr_lab_cases_new(summary);
	const struct tr_lab_case *cases = (const void *)list->data;
	const char *plan = summary->plan;
	/* JUnit's timestamps have neither fractions nor a zone. */
	g_autofree char *started = g_strndup(summary->started ?: "", strlen("2000-01-01T00:00:00"));

	g_string_append(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites");
	attribute(out, "name", plan);
	append_totals(out, cases, list->len);

	for (unsigned int first = 0, last = 0; first < list->len; first = last) {
		while (last < list->len && g_str_equal(cases[last].board, cases[first].board))
			last++;
		g_string_append(out, "  <testsuite");
		attribute(out, "name", cases[first].board);
		attribute(out, "timestamp", started);
		append_totals(out, cases + first, last - first);
		for (unsigned int i = first; i < last; i++)
			append_case(out, plan, &cases[i]);
		g_string_append(out, "  </testsuite>\n");
	}
	g_string_append(out, "</testsuites>\n");
}
