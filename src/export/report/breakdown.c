/* SPDX-License-Identifier: MIT */
/* The tables that follow a kind's latencies, and those of the kinds that are only counted. */
#include "export/report/page.h"

#include <inttypes.h>
#include <math.h>

struct value_row {
	const char *name, *title;
	int64_t id, count;
	const struct tr_report_value *value;
};

static enum tr_column_type type_of(const struct tr_span_arg *arg)
{
	if (g_str_has_suffix(arg->name, "_ns"))
		return TR_COLUMN_DURATION;
	return g_str_has_suffix(arg->name, "bytes") ? TR_COLUMN_SIZE : TR_COLUMN_COUNT;
}

static void append_amount(GString *out, const struct tr_report_value *value, int64_t amount)
{
	enum tr_column_type type = type_of(value->arg);

	g_string_append(out, type == TR_COLUMN_DURATION ? tr_duration_text(amount).s :
			     type == TR_COLUMN_SIZE	? tr_size_text(amount).s :
							  tr_count_text(amount).s);
}

static void total_text(GString *out, const void *item)
{
	const struct tr_report_value *value = ((const struct value_row *)item)->value;

	append_amount(out, value, value->total);
}

static void mean_text(GString *out, const void *item)
{
	const struct tr_report_value *value = ((const struct value_row *)item)->value;

	append_amount(out, value, value->mean);
}

static void max_text(GString *out, const void *item)
{
	const struct tr_report_value *value = ((const struct value_row *)item)->value;

	append_amount(out, value, value->max);
}

static void rate_text(GString *out, const void *item)
{
	const struct tr_report_value *value = ((const struct value_row *)item)->value;

	if (value->per_second < (double)INT64_MAX)
		append_amount(out, value, llround(value->per_second));
}

static void add_values(struct tr_page *page, const struct tr_track_type *kind,
		       const GPtrArray *latencies)
{
	const struct tr_column columns[] = {
		{ kind->subject, 0, TR_SHOW(TEXT, value_row, name) },
		{ kind->id_title ?: "", 1, TR_SHOW(ID, value_row, id) },
		{ "Part", 0, TR_SHOW(TEXT, value_row, title) },
		{ "Count", 2, TR_SHOW(COUNT, value_row, count) },
		{ "Total", 0, TR_MAKE(COUNT, total_text) },
		{ "Mean", 4, TR_MAKE(COUNT, mean_text) },
		{ "Max", 5, TR_MAKE(COUNT, max_text) },
		{ "Per second", 3, TR_MAKE(COUNT, rate_text) },
		{ 0 },
	};
	g_autofree char *title = g_strconcat(kind->title, ": in detail", NULL);
	g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(g_free);

	for (unsigned int i = 0; i < latencies->len; i++) {
		const struct tr_report_latency *latency = latencies->pdata[i];

		for (size_t n = 0; latency->values && n < TR_MAX_SPAN_ARGS; n++) {
			const struct tr_report_value *value = &latency->values[n];
			struct value_row row = { latency->name, kind->args[n].title,
						 kind->id_title ? latency->id : TR_UNKNOWN,
						 value->count, value };

			if (value->arg)
				g_ptr_array_add(rows, g_memdup2(&row, sizeof(row)));
		}
	}
	tr_page_table(page, title, columns, rows);
}

static void subject_text(GString *out, const void *part)
{
	g_string_append(out, ((const struct tr_report_part *)part)->of->name);
}

static void add_processes(struct tr_page *page, const struct tr_track_type *kind,
			  const GPtrArray *latencies)
{
	enum { FIXED = 7 };
	struct tr_column columns[FIXED + TR_MAX_SPAN_ARGS + 1] = {
		{ "Process", 0, TR_SHOW(TEXT, tr_report_part, name) },
		{ "PID", 2, TR_SHOW(ID, tr_report_part, pid) },
		{ "Own", 1, TR_SHOW(OWNER, tr_report_part, owner) },
		{ kind->subject, 1, TR_MAKE(TEXT, subject_text) },
		{ "Count", 3, TR_SHOW(COUNT, tr_report_part, count) },
		{ "Total", 0, TR_SHOW(DURATION, tr_report_part, total_ns) },
		{ "Max", 4, TR_SHOW(DURATION, tr_report_part, max_ns) },
	};
	g_autofree char *title = g_strconcat(kind->title, ": by process", NULL);
	g_autoptr(GPtrArray) rows = g_ptr_array_new();

	for (unsigned int i = 0; i < tr_track_type_count_args(kind); i++)
		columns[FIXED + i] = (struct tr_column){
			kind->args[i].title, 5 + (int)i, type_of(&kind->args[i]),
			.offset = offsetof(struct tr_report_part, values[0].total) +
				  i * sizeof(struct tr_report_value)
		};
	for (unsigned int i = 0; i < latencies->len; i++) {
		const struct tr_report_latency *latency = latencies->pdata[i];

		if (latency->processes)
			g_ptr_array_extend(rows, latency->processes, NULL, NULL);
	}
	tr_report_sort_parts(rows);
	tr_page_table(page, title, columns, rows);
}

void tr_page_add_breakdown(struct tr_page *page, const struct tr_track_type *kind,
			   const GPtrArray *latencies)
{
	add_values(page, kind, latencies);
	add_processes(page, kind, latencies);
}

static void count_id_text(GString *out, const void *item)
{
	const struct tr_report_count *row = item;

	if (row->kind->id_title)
		g_string_append_printf(out, "%" PRId64, row->id);
}

static void count_rate_text(GString *out, const void *item)
{
	double rate = ((const struct tr_report_count *)item)->per_second;

	if (rate < 100)
		g_string_append_printf(out, "%.1f", rate);
	else if (rate < (double)INT64_MAX)
		g_string_append(out, tr_count_text(llround(rate)).s);
}

void tr_page_add_counts(struct tr_page *page, const tr_report *report)
{
	for (size_t kind = 0; tr_kinds[kind]; kind++) {
		const struct tr_track_type *type = tr_kinds[kind];
		const struct tr_column columns[] = {
			{ type->subject, 0, TR_SHOW(TEXT, tr_report_count, name) },
			{ type->id_title ?: "", 1, TR_MAKE(ID, count_id_text) },
			{ "Count", 0, TR_SHOW(COUNT, tr_report_count, count) },
			{ "Per second", 2, TR_MAKE(COUNT, count_rate_text) },
			{ 0 },
		};
		g_autoptr(GPtrArray) rows = g_ptr_array_new();

		for (unsigned int i = 0; i < report->counts->len; i++) {
			if (((const struct tr_report_count *)report->counts->pdata[i])->kind ==
			    type)
				g_ptr_array_add(rows, report->counts->pdata[i]);
		}
		tr_page_table(page, type->title, columns, rows);
	}
}

static void level_text(GString *out, const void *item)
{
	g_string_append(out, tr_log_level_name(((const struct tr_report_message *)item)->level));
}

void tr_page_add_messages(struct tr_page *page, const tr_report *report)
{
	for (size_t kind = 0; tr_kinds[kind]; kind++) {
		const struct tr_track_type *type = tr_kinds[kind];
		const struct tr_column columns[] = {
			{ type->subject, 0, TR_SHOW(TEXT, tr_report_message, text) },
			{ "Level", 0, TR_MAKE(TEXT, level_text) },
			{ "Count", 1, TR_SHOW(COUNT, tr_report_message, count) },
			{ "First at", 0, TR_SHOW(TIME, tr_report_message, first_ns) },
			{ 0 },
		};
		g_autoptr(GPtrArray) rows = g_ptr_array_new();

		for (unsigned int i = 0; i < report->messages->len; i++) {
			struct tr_report_message *message = report->messages->pdata[i];

			if (message->kind == type)
				g_ptr_array_add(rows, message);
		}
		tr_page_table(page, type->title, columns, rows);
	}
}
