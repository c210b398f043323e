/* SPDX-License-Identifier: MIT */
/* The tables of periodic threads and of their missed deadlines. */
#include "query/report/periodic.h"
#include "export/report/page.h"
#include "query/report/boards.h"

static void paced_by_text(GString *out, const void *item)
{
	const struct tr_report_periodic *row = item;

	g_string_append_printf(out, "%s%s", row->relative == 1 ? "relative " : "", row->paced_by);
}

static void period_text(GString *out, const void *item)
{
	const struct tr_report_periodic *row = item;

	g_string_append_printf(out, "%s%s", row->period_changes ? "mostly " : "",
			       tr_duration_text(row->period_ns).s);
}

static void deadline_text(GString *out, const void *item)
{
	const struct tr_report_periodic *row = item;

	if (row->deadline_ns != row->period_ns)
		g_string_append(out, tr_duration_text(row->deadline_ns).s);
}

static void append_unless_zero(GString *out, int64_t count)
{
	if (count)
		g_string_append(out, tr_count_text(count).s);
}

static void skipped_text(GString *out, const void *row)
{
	append_unless_zero(out, ((const struct tr_report_periodic *)row)->skipped);
}

static void overdue_text(GString *out, const void *row)
{
	append_unless_zero(out, ((const struct tr_report_periodic *)row)->overdue);
}

static int longest_first(const void *left, const void *right)
{
	const struct tr_report_miss *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->response_ns < b->response_ns) - (a->response_ns > b->response_ns);
}

static void add_misses(struct tr_page *page, const tr_report *report)
{
	static const struct tr_column columns[] = {
		{ "Thread", 0, TR_SHOW(TEXT, tr_report_miss, who.name) },
		{ "TID", 1, TR_SHOW(ID, tr_report_miss, who.tid) },
		{ "Own", 1, TR_SHOW(OWNER, tr_report_miss, who.owner) },
		{ "Released", 2, TR_SHOW(TIME, tr_report_miss, release_ns) },
		{ "Done", 6, TR_SHOW(TIME, tr_report_miss, end_ns) },
		{ "Response", 0, TR_SHOW(DURATION, tr_report_miss, response_ns) },
		{ "Delay", 3, TR_SHOW(DURATION, tr_report_miss, delay_ns) },
		{ "Execution", 4, TR_SHOW(DURATION, tr_report_miss, execution_ns) },
		{ "Waiting", 5, TR_SHOW(DURATION, tr_report_miss, waiting_ns) },
		{ 0 },
	};
	g_autoptr(GPtrArray) misses = g_ptr_array_new();
	struct tr_page cut = *page;

	for (unsigned int i = 0; i < report->periodic->len; i++) {
		const struct tr_report_periodic *row = report->periodic->pdata[i];

		g_ptr_array_extend(misses, row->misses, NULL, NULL);
		cut.left_out += (size_t)row->missed - row->misses->len;
	}
	g_ptr_array_sort(misses, longest_first);
	tr_page_table(&cut, "Missed deadlines", columns, misses);
}

void tr_page_add_periodic(struct tr_page *page, const tr_report *report)
{
	static const struct tr_column columns[] = {
		{ "Thread", 0, TR_SHOW(TEXT, tr_report_periodic, who.name) },
		{ "TID", 1, TR_SHOW(ID, tr_report_periodic, who.tid) },
		{ "Own", 1, TR_SHOW(OWNER, tr_report_periodic, who.owner) },
		{ "Period", 0, TR_MAKE(DURATION, period_text) },
		{ "Deadline", 3, TR_MAKE(DURATION, deadline_text) },
		{ "Cycles", 2, TR_SHOW(COUNT, tr_report_periodic, cycles) },
		{ "Missed", 0, TR_SHOW(COUNT, tr_report_periodic, missed) },
		{ "Skipped", 9, TR_MAKE(COUNT, skipped_text) },
		{ "Overdue", 2, TR_MAKE(COUNT, overdue_text) },
		{ "Mean jitter", 11, TR_SHOW(DURATION, tr_report_periodic, jitter.mean_ns) },
		{ "Max jitter", 5, TR_SHOW(DURATION, tr_report_periodic, jitter.max_ns) },
		{ "Mean exec", 7, TR_SHOW(DURATION, tr_report_periodic, execution.mean_ns) },
		{ "Max exec", 6, TR_SHOW(DURATION, tr_report_periodic, execution.max_ns) },
		{ "Mean resp", 10, TR_SHOW(DURATION, tr_report_periodic, response.mean_ns) },
		{ "Max resp", 4, TR_SHOW(DURATION, tr_report_periodic, response.max_ns) },
		{ "Paced by", 8, TR_MAKE(TEXT, paced_by_text) },
		{ 0 },
	};

	tr_page_table(page, "Periodic threads", columns, report->periodic);
	add_misses(page, report);
}

static void add_missed(struct tr_page *page, const struct tr_report_periodic *row,
		       const char *board)
{
	g_autoptr(GString) thread = g_string_new(NULL);

	g_string_printf(thread, "%s (%" G_GINT64_FORMAT ")", row->who.name, row->who.tid);
	tr_append_known(thread, " on ", board);
	tr_page_alert(page, "Missed", "%s of %s deadlines of %s, whose period is %s",
		      tr_count_text(row->missed).s, tr_count_text(row->cycles).s, thread->str,
		      tr_duration_text(row->period_ns).s);
}

void tr_page_add_missed(struct tr_page *page, const tr_report *report)
{
	for (unsigned int i = 0; i < report->periodic->len; i++) {
		const struct tr_report_periodic *row = report->periodic->pdata[i];

		if (row->missed && !row->who.owner) {
			add_missed(page, row, tr_report_get_row_board(report, row));
			return;
		}
	}
}
