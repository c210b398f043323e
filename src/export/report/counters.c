/* SPDX-License-Identifier: MIT */
/* The table of counters, for text and Markdown alike. */
#include "export/report/page.h"

#include <math.h>

/* Four digits are enough to read, but a whole number is never rounded. */
static void append_value(GString *out, double value)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	if (isnan(value))
		return;
	if (fabs(value) < 1e15 && (value == floor(value) || fabs(value) >= 1000))
		g_string_append_printf(out, "%s%s", value < 0 ? "-" : "",
				       tr_count_text(llround(fabs(value))).s);
	else
		g_string_append(out, g_ascii_formatd(text, sizeof(text), "%.4g", value));
}

#define VALUE_TEXT(member)                                                          \
	static void member##_text(GString *out, const void *row)                    \
	{                                                                           \
		append_value(out, ((const struct tr_report_counter *)row)->member); \
	}

VALUE_TEXT(min)
VALUE_TEXT(mean)
VALUE_TEXT(time_mean)
VALUE_TEXT(max)
VALUE_TEXT(last)

void tr_page_add_counters(struct tr_page *page, const tr_report *report)
{
	static const struct tr_column columns[] = {
		{ "Counter", 0, TR_SHOW(TEXT, tr_report_counter, name) },
		{ "Process", 2, TR_SHOW(TEXT, tr_report_counter, process) },
		{ "PID", 5, TR_SHOW(ID, tr_report_counter, pid) },
		{ "CPU", 3, TR_SHOW(ID, tr_report_counter, cpu) },
		{ "Count", 7, TR_SHOW(COUNT, tr_report_counter, count) },
		{ "Min", 4, TR_MAKE(NUMBER, min_text) },
		{ "Mean", 6, TR_MAKE(NUMBER, mean_text) },
		{ "Time mean", 10, TR_MAKE(NUMBER, time_mean_text) },
		{ "Max", 0, TR_MAKE(NUMBER, max_text) },
		{ "Last", 8, TR_MAKE(NUMBER, last_text) },
		{ "Unit", 1, TR_SHOW(TEXT, tr_report_counter, unit) },
		{ "Max at", 9, TR_SHOW(TIME, tr_report_counter, max_at_ns) },
		{ 0 },
	};

	tr_page_table(page, "Counters", columns, report->counters);
}
