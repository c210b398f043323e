/* SPDX-License-Identifier: MIT */
#include "lab/output/cases.h"

#include "base/text.h"

#include <string.h>

static int by_board(const void *left, const void *right)
{
	return strcmp(((const struct tr_lab_case *)left)->board,
		      ((const struct tr_lab_case *)right)->board);
}

GArray *tr_lab_cases_new(const tr_lab_summary *summary)
{
	GArray *cases = g_array_new(false, false, sizeof(struct tr_lab_case));

	for (unsigned int i = 0; i < summary->jobs->len; i++) {
		const tr_lab_result *result = summary->jobs->pdata[i];

		for (unsigned int n = 0; n < result->checks->len; n++) {
			struct tr_lab_case item = { result->board, result->job,
						    result->checks->pdata[n], result };

			g_array_append_val(cases, item);
		}
	}
	for (unsigned int i = 0; i < summary->comparisons->len; i++) {
		const struct tr_lab_check *check = summary->comparisons->pdata[i];
		struct tr_lab_case item = { check->board, check->job, check, NULL };

		g_array_append_val(cases, item);
	}
	g_array_sort(cases, by_board);
	return cases;
}

char *tr_lab_case_title_new(const struct tr_lab_case *item)
{
	return item->result ? g_strdup_printf("%s #%d", item->job, (int)item->result->repetition) :
			      g_strdup(item->job);
}

static void add_sentences(GStrvBuilder *details, const GPtrArray *sentences)
{
	for (unsigned int i = 0; sentences && i < sentences->len; i++)
		g_strv_builder_add(details, sentences->pdata[i]);
}

GStrv tr_lab_case_details_new(const struct tr_lab_case *item)
{
	const struct tr_lab_check *check = item->check;
	const struct tr_lab_failure *failure = item->result ? item->result->error : NULL;
	const GPtrArray *sentences = check->why ? check->why->summary : check->regressions;
	g_autoptr(GStrvBuilder) details = g_strv_builder_new();

	if (check->status == TR_LAB_ERROR && failure && failure->remedy)
		g_strv_builder_add(details, failure->remedy);
	add_sentences(details, check->diagnosis ? check->diagnosis->summary : NULL);
	add_sentences(details, sentences);
	return g_strv_builder_end(details);
}

bool tr_lab_case_is_first(const struct tr_lab_case *item)
{
	return item->result && item->check == item->result->checks->pdata[0];
}

bool tr_lab_case_is_bad(const struct tr_lab_case *item)
{
	return item->check->status == TR_LAB_FAIL || item->check->status == TR_LAB_ERROR;
}

char *tr_lab_counts_new(const tr_lab_summary *summary)
{
	const struct tr_lab_counts *counts = summary->counts;
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%d passed, %d failed, %d error%s", (int)counts->pass,
			(int)counts->fail, (int)counts->error, counts->error == 1 ? "" : "s");
	if (counts->regressions)
		g_string_append_printf(text, "; %d worse than the baseline",
				       (int)counts->regressions);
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
