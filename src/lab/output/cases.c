/* SPDX-License-Identifier: MIT */
#include "lab/output/cases.h"

#include "base/text.h"

#include <string.h>

static void add_case(GArray *cases, json_object *owner, json_object *check)
{
	struct tr_lab_case item = {
		.board = tr_json_get_string(owner, "board", ""),
		.job = tr_json_get_string(owner, "job", ""),
		.repetition = (int)tr_json_get_int(owner, "repetition", 0),
		.name = tr_json_get_string(check, "name", ""),
		.status = tr_json_get_string(check, "status", "error"),
		.message = tr_json_get_string(check, "message", ""),
		.check = check,
		.result = owner == check ? NULL : owner,
	};

	g_array_append_val(cases, item);
}

static int by_board(const void *left, const void *right)
{
	return strcmp(((const struct tr_lab_case *)left)->board,
		      ((const struct tr_lab_case *)right)->board);
}

GArray *tr_lab_cases_new(json_object *summary)
{
	GArray *cases = g_array_new(false, false, sizeof(struct tr_lab_case));
	json_object *jobs = tr_json_get(summary, "jobs");
	json_object *comparisons = tr_json_get(summary, "comparisons");

	for (size_t i = 0; i < tr_json_length(jobs); i++) {
		json_object *checks = tr_json_get(tr_json_at(jobs, i), "checks");

		for (size_t n = 0; n < tr_json_length(checks); n++)
			add_case(cases, tr_json_at(jobs, i), tr_json_at(checks, n));
	}
	for (size_t i = 0; i < tr_json_length(comparisons); i++)
		add_case(cases, tr_json_at(comparisons, i), tr_json_at(comparisons, i));
	g_array_sort(cases, by_board);
	return cases;
}

char *tr_lab_case_title_new(const struct tr_lab_case *item)
{
	return item->repetition ? g_strdup_printf("%s #%d", item->job, item->repetition) :
				  g_strdup(item->job);
}

GStrv tr_lab_case_details_new(const struct tr_lab_case *item)
{
	if (!item->result)
		return tr_json_get_strv_new(item->check, "regressions");
	if (g_str_equal(item->status, "error")) {
		const char *remedy[] = {
			tr_json_get_string(tr_json_get(item->result, "error"), "remedy", NULL), NULL
		};

		return g_strdupv((char **)remedy);
	}
	return tr_json_get_strv_new(tr_json_get(item->check, "why"), "summary");
}

bool tr_lab_case_is_bad(const struct tr_lab_case *item)
{
	return g_str_equal(item->status, "fail") || g_str_equal(item->status, "error");
}

char *tr_lab_counts_new(json_object *summary)
{
	json_object *counts = tr_json_get(summary, "counts");
	int errors = (int)tr_json_get_int(counts, "error", 0);
	int regressions = (int)tr_json_get_int(counts, "regressions", 0);
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%d passed, %d failed, %d error%s",
			(int)tr_json_get_int(counts, "pass", 0),
			(int)tr_json_get_int(counts, "fail", 0), errors, errors == 1 ? "" : "s");
	if (regressions)
		g_string_append_printf(text, "; %d worse than the baseline", regressions);
	return g_string_free(text, false);
}

void tr_lab_append_markup(GString *out, const char *text)
{
	g_autoptr(GString) printable = g_string_new(NULL);
	g_autofree char *escaped = NULL;

	/* XML has no way to write these two. */
	tr_text_append_printable(printable, text, -1);
	g_string_replace(printable, "\xef\xbf\xbe", "?", 0);
	g_string_replace(printable, "\xef\xbf\xbf", "?", 0);
	escaped = g_markup_escape_text(printable->str, -1);
	g_string_append(out, escaped);
}
