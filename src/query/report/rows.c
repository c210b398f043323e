/* SPDX-License-Identifier: MIT */
#include "query/report/rows.h"

#include "base/text.h"

#include <math.h>

void *tr_rows_add_sized(GPtrArray *rows, size_t size)
{
	void *row = g_malloc0(size);

	g_ptr_array_add(rows, row);
	return row;
}

const char *tr_report_keep_text(tr_report *report, const char *text)
{
	g_autofree char *valid = NULL;

	if (!text)
		return NULL;
	if (!g_utf8_validate(text, -1, NULL))
		text = valid = tr_text_valid_new(text);
	return g_string_chunk_insert_const(report->strings, text);
}

struct tr_report_who tr_report_who_of(tr_report *report, const struct tr_thread *thread)
{
	if (!thread)
		return (struct tr_report_who){ .tid = TR_UNKNOWN };
	return (struct tr_report_who){ tr_unless_negative(thread->tid),
				       tr_report_keep_text(report, thread->name), thread->owner };
}

double tr_per_second(uint64_t amount, uint64_t ns)
{
	return ns ? (double)amount * 1e9 / (double)ns : NAN;
}

double tr_percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : NAN;
}

struct ranked {
	struct tr_rank rank;
	void *row;
};

static int compare_ranks(const void *left, const void *right, void *unused)
{
	const struct tr_rank *a = left, *b = right;
	int by_name;

	if (a->first != b->first)
		return a->first > b->first ? -1 : 1;
	if (a->second != b->second)
		return a->second > b->second ? -1 : 1;
	by_name = strcmp(a->name ? a->name : "", b->name ? b->name : "");
	return by_name ? by_name : (a->id > b->id) - (a->id < b->id);
}

void tr_rows_sort(GPtrArray *rows, struct tr_rank (*rank)(const void *row))
{
	g_autofree struct ranked *ranked = g_new(struct ranked, rows->len + 1);

	for (unsigned int i = 0; i < rows->len; i++)
		ranked[i] = (struct ranked){ rank(rows->pdata[i]), rows->pdata[i] };
	g_qsort_with_data(ranked, (int)rows->len, sizeof(*ranked), compare_ranks, NULL);
	for (unsigned int i = 0; i < rows->len; i++)
		rows->pdata[i] = ranked[i].row;
}

struct weighed {
	uint64_t weight;
	void *item;
};

static int heaviest_first(const void *left, const void *right, void *unused)
{
	const struct weighed *a = left, *b = right;

	return (a->weight < b->weight) - (a->weight > b->weight);
}

size_t tr_rows_keep_top(GPtrArray *items, const struct tr_report_query *query,
			uint64_t (*weigh)(const void *item, const void *data), const void *data)
{
	size_t most = MAX(query->top, TR_REPORT_MIN_ROWS), total = items->len, count = 0;
	g_autofree struct weighed *best = NULL;
	uint64_t least = 0;

	if (!query->top || total <= most)
		return 0;

	/* Sorting only when twice as many have gathered spares most items any sort at all. */
	best = g_new0(struct weighed, 2 * most);
	for (size_t i = 0; i < total; i++) {
		uint64_t weight = weigh(items->pdata[i], data);

		if (i < 2 * most || weight > least)
			best[count++] = (struct weighed){ weight, items->pdata[i] };
		if (count == 2 * most || i + 1 == total) {
			g_qsort_with_data(best, (int)count, sizeof(*best), heaviest_first, NULL);
			count = most;
			least = best[most - 1].weight;
		}
	}
	for (size_t i = 0; i < most; i++)
		items->pdata[i] = best[i].item;
	g_ptr_array_set_size(items, (int)most);
	return total - most;
}
