/* SPDX-License-Identifier: MIT */
/* A run's front page. It has no script, since CI servers often forbid them. */
#include "lab/output/output.h"

#include "base/embedded.h"
#include "lab/output/cases.h"

#include <string.h>

#define MAX_RUNS 30
#define PLOT_LEFT 62
#define PLOT_RIGHT 350
#define PLOT_TOP 20
#define PLOT_BOTTOM 100
/* A limit further above the highest point is off the scale, which it would flatten. */
#define MAX_HEADROOM 2
#define DATE "2000-01-01"
#define MINUTE "2000-01-01T00:00"

/* A budget's worst repetition in one run. */
struct point {
	double value;
	bool measured, failed;
};

struct series {
	const struct tr_lab_case *item; /* of this run */
	char *unit;			/* NULL until a run has the figure */
	double limit;
	struct point points[MAX_RUNS]; /* newest first */
};

struct history {
	GHashTable *by_key;
	GPtrArray *series;
	GPtrArray *runs;			/* names, newest first */
	char started[MAX_RUNS][sizeof(MINUTE)]; /* empty if unknown */
};

/* Like printf, but each %s is escaped as text; no other conversion is known. */
G_GNUC_PRINTF(2, 3) static void html(GString *out, const char *format, ...)
{
	const char *slot;
	va_list args;

	va_start(args, format);
	for (; (slot = strstr(format, "%s")); format = slot + 2) {
		g_string_append_len(out, format, slot - format);
		tr_lab_append_markup(out, va_arg(args, const char *));
	}
	va_end(args);
	g_string_append(out, format);
}

static void series_free(void *data)
{
	struct series *series = data;

	g_free(series->unit);
	g_free(series);
}

/* The first run that is added decides which budgets are plotted. */
static void add_run(struct history *history, const tr_lab_folder *run, const GArray *cases)
{
	for (unsigned int i = 0; i < cases->len; i++) {
		const struct tr_lab_case *item = &g_array_index(cases, struct tr_lab_case, i);
		g_autofree char *key =
			g_strjoin("\n", item->board, item->job, item->check->name, NULL);
		struct series *series = g_hash_table_lookup(history->by_key, key);
		double value = item->check->value;
		struct point *point;

		if (!series && !history->runs->len) {
			series = g_new0(struct series, 1);
			series->item = item;
			g_ptr_array_add(history->series, series);
			g_hash_table_insert(history->by_key, g_steal_pointer(&key), series);
		}
		if (!series)
			continue;
		point = &series->points[history->runs->len];
		point->failed |= tr_lab_case_is_bad(item);
		if (!item->check->unit)
			continue;

		if (!series->unit) {
			series->unit = g_strdup(item->check->unit);
			series->limit = item->check->limit;
		}
		if (!point->measured || (value > point->value) == item->check->upper_limit.value)
			point->value = value;
		point->measured = true;
	}
	g_strlcpy(history->started[history->runs->len], run->state->started ?: "", sizeof(MINUTE));
	g_ptr_array_add(history->runs, g_strdup(run->name));
}

static void add_earlier_runs(struct history *history, const tr_lab_folder *folder)
{
	g_autofree char *root = g_path_get_dirname(folder->path);
	g_autoptr(GPtrArray) runs = tr_lab_folder_list(root, folder->state);
	bool earlier = false;

	for (unsigned int i = 0; i < runs->len && history->runs->len < MAX_RUNS; i++) {
		const tr_lab_folder *run = runs->pdata[i];
		g_autofree char *path = g_build_filename(run->path, "summary.json", NULL);
		g_autoptr(tr_lab_summary) summary =
			earlier ? tr_lab_summary_read(path, NULL) : NULL;
		g_autoptr(GArray) cases = summary ? tr_lab_cases_new(summary) : NULL;

		if (cases)
			add_run(history, run, cases);
		earlier |= g_str_equal(run->path, folder->path);
	}
}

static double x_of(const struct history *history, unsigned int run)
{
	return PLOT_RIGHT -
	       (double)(PLOT_RIGHT - PLOT_LEFT - 10) * run / MAX(history->runs->len - 1, 1);
}

static double y_of(double value, double top)
{
	return PLOT_BOTTOM - (PLOT_BOTTOM - PLOT_TOP) * value / top;
}

static void append_level(GString *out, const char *class, double value, double top,
			 const char *unit)
{
	g_autofree char *label = tr_lab_figure_text_new(value, unit);
	double y = y_of(value, top);

	g_string_append_printf(out, "<path class=\"%s\" d=\"M%d %.1fH%d\"/>", class, PLOT_LEFT, y,
			       PLOT_RIGHT + 6);
	g_string_append_printf(out, "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%s</text>",
			       PLOT_LEFT - 4, y + 4, value > 0 ? label : "0");
}

static void append_points(GString *out, const struct history *history, const struct series *series,
			  double top)
{
	g_string_append(out, "<polyline points=\"");
	for (unsigned int run = 0; run < history->runs->len; run++)
		if (series->points[run].measured)
			g_string_append_printf(out, "%.1f,%.1f ", x_of(history, run),
					       y_of(series->points[run].value, top));
	g_string_append(out, "\"/>");

	for (unsigned int run = 0; run < history->runs->len; run++) {
		const struct point *point = &series->points[run];
		g_autofree char *figure = tr_lab_figure_text_new(point->value, series->unit);
		g_autofree char *link = g_uri_escape_string(history->runs->pdata[run], NULL, false);

		if (!point->measured)
			continue;
		html(out, "<a href=\"../%s/index.html\"><circle class=\"%s\"", link,
		     point->failed ? "fail" : "pass");
		g_string_append_printf(out, " cx=\"%.1f\" cy=\"%.1f\" r=\"3.5\">",
				       x_of(history, run), y_of(point->value, top));
		html(out, "<title>%s: %s</title></circle></a>", (char *)history->runs->pdata[run],
		     figure);
	}
}

/* Its text reaches `shift` beyond the run's point. */
static void append_date(GString *out, const struct history *history, unsigned int run,
			size_t length, const char *anchor, int shift)
{
	g_autofree char *date = g_strndup(history->started[run], length);
	double x = x_of(history, run);

	g_string_append_printf(out, "<path class=\"axis\" d=\"M%.1f %dv7\"/>", x, PLOT_BOTTOM);
	g_string_append_printf(out, "<text x=\"%.1f\" y=\"%d\"", x + shift, PLOT_BOTTOM + 18);
	html(out, " text-anchor=\"%s\">%s</text>", anchor, g_strdelimit(date, "T", ' '));
}

/* Under the first, the last and the middle run. Runs of one day are told apart by the time. */
static void append_dates(GString *out, const struct history *history)
{
	unsigned int oldest = history->runs->len - 1;
	bool one_day = !strncmp(history->started[0], history->started[oldest], strlen(DATE));
	size_t length = strlen(one_day ? MINUTE : DATE);

	if (oldest)
		append_date(out, history, oldest, length, "start", -6);
	if (oldest >= 6 && !one_day)
		append_date(out, history, oldest / 2, length, "middle", 0);
	append_date(out, history, 0, length, "end", 6);
}

static void append_levels(GString *out, const struct series *series, double top)
{
	g_autofree char *label = tr_lab_figure_text_new(series->limit, series->unit);
	double limit = series->limit;

	/* A label that would run into the limit's is left out. */
	if (limit > top * 0.15)
		append_level(out, "axis", 0, top, series->unit);
	if (limit < top * 0.85 || limit > top)
		append_level(out, "axis", top, top, series->unit);
	if (limit <= top)
		append_level(out, "limit", limit, top, series->unit);
	else
		g_string_append_printf(out, "<text x=\"%d\" y=\"11\">↑ the limit is %s</text>",
				       PLOT_LEFT, label);
}

static void append_plot(GString *out, const struct history *history, const struct series *series)
{
	double top = 0;

	for (unsigned int run = 0; run < history->runs->len; run++)
		top = MAX(top, series->points[run].value);
	if (top <= 0 || series->limit <= top * MAX_HEADROOM)
		top = MAX(top, MAX(series->limit, 1));

	html(out,
	     "<figure><figcaption><b>%s</b> %s<br>%s</figcaption><svg width=\"360\" height=\"122\" role=\"img\">",
	     series->item->board, series->item->job, series->item->check->name);
	append_levels(out, series, top);
	append_dates(out, history);
	append_points(out, history, series, top);
	g_string_append(out, "</svg></figure>\n");
}

static void append_plots(GString *out, const tr_lab_folder *folder, const GArray *cases)
{
	g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) series = g_ptr_array_new_with_free_func(series_free);
	g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GString) plots = g_string_new(NULL);
	struct history history = { .by_key = by_key, .series = series, .runs = runs };

	add_run(&history, folder, cases);
	add_earlier_runs(&history, folder);
	for (unsigned int i = 0; i < series->len; i++)
		if (((struct series *)series->pdata[i])->unit)
			append_plot(plots, &history, series->pdata[i]);

	if (plots->len)
		g_string_append_printf(
			out,
			"<h2>Budgets over time</h2><p class=\"dim\">Each point is a run's worst repetition, with this run on the right. The dashed line is the limit, unless that lies far above.</p>\n<div class=\"plots\">\n%s</div>\n",
			plots->str);
}

static void append_link(GString *out, const tr_lab_folder *folder, const char *relative,
			const char *view, const char *label)
{
	g_autofree char *path = g_build_filename(folder->path, relative, NULL);
	g_autofree char *link = g_uri_escape_string(relative, "/", false);

	if (tr_path_is_contained(relative) && g_file_test(path, G_FILE_TEST_EXISTS))
		html(out, "<a href=\"%s%s%s\">%s</a> ", link, view ? "#" : "", view ?: "", label);
}

static void append_notes(GString *out, const struct tr_lab_case *item)
{
	g_auto(GStrv) details = tr_lab_case_details_new(item);
	const tr_lab_result *result = item->result;

	for (char **detail = details; *detail; detail++)
		html(out, "<p>%s</p>", *detail);
	if (!tr_lab_case_is_first(item))
		return;
	for (unsigned int i = 0; i < result->retried->len; i++)
		html(out, "<p>Tried again after: %s</p>",
		     ((const struct tr_lab_failure *)result->retried->pdata[i])->message);
	for (unsigned int i = 0; i < result->warnings->len; i++)
		html(out, "<p>Warning: %s</p>", (const char *)result->warnings->pdata[i]);
}

static void append_table(GString *out, const tr_lab_folder *folder, const GArray *cases, bool bad,
			 const char *heading)
{
	bool started = false;

	for (unsigned int i = 0; i < cases->len; i++) {
		const struct tr_lab_case *item = &g_array_index(cases, struct tr_lab_case, i);
		g_autofree char *title = tr_lab_case_title_new(item);

		if (tr_lab_case_is_bad(item) != bad)
			continue;
		if (!started)
			html(out,
			     "<h2>%s</h2>\n<table><tr><th>Result<th>Board<th>Job<th>Check<th>Finding<th>\n",
			     heading);
		started = true;

		html(out,
		     "<tr><td class=\"%s\">%s<td class=\"brief\">%s<td class=\"brief\">%s<td>%s<td>%s",
		     tr_lab_status_names[item->check->status],
		     tr_lab_status_names[item->check->status], item->board, title,
		     item->check->name, item->check->message);
		append_notes(out, item);
		html(out, "<td class=\"brief\">");
		if (item->result && item->result->report)
			append_link(out, folder, item->result->report, item->check->view, "report");
		if (item->result && item->result->recording)
			append_link(out, folder, item->result->recording, NULL, "recording");
		html(out, "\n");
	}
	if (started)
		html(out, "</table>\n");
}

void tr_lab_append_index(GString *out, const tr_lab_folder *folder, const tr_lab_summary *summary)
{
	g_autoptr(GArray) cases = tr_lab_cases_new(summary);
	g_autofree char *counts = tr_lab_counts_new(summary);
	g_autofree char *started = g_strndup(summary->started ?: "", strlen(MINUTE));
	const char *plan = summary->plan;

	html(out,
	     "<!DOCTYPE html>\n<html lang=\"en\"><meta charset=\"utf-8\">\n"
	     "<meta name=\"viewport\" content=\"width=device-width\">\n<title>%s: %s · tracerec</title>\n",
	     plan, counts);
	g_string_append_printf(out, "<style>\n%s</style>\n",
			       tr_embedded_get("src/lab/output/index.css"));
	html(out,
	     "<header><span class=\"brand\">tracerec</span><h1>%s</h1>"
	     "<span>Run %s, started %s UTC</span><span class=\"verdict %s\">%s</span>\n"
	     "<nav><a href=\"summary.json\">JSON</a> <a href=\"junit.xml\">JUnit</a> "
	     "<a href=\"summary.md\">Markdown</a></nav></header>\n<main>\n",
	     plan, folder->name, g_strdelimit(started, "T", ' '),
	     tr_lab_status_names[summary->status], counts);

	append_table(out, folder, cases, true, "Needs attention");
	append_plots(out, folder, cases);
	append_table(out, folder, cases, false, "Other checks");
	html(out, "</main>\n");
}
