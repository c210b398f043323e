/* SPDX-License-Identifier: MIT */
/* A run's front page. It has no script, since CI servers often forbid them. */
#include "lab/output/output.h"

#include "base/embedded.h"
#include "lab/judge/check.h"
#include "lab/output/cases.h"

#define MAX_RUNS 30
#define PLOT_LEFT 62
#define PLOT_RIGHT 350
#define PLOT_TOP 10
#define PLOT_BOTTOM 90

/* A budget's worst repetition in one run. */
struct point {
	double value;
	bool measured, failed;
};

struct series {
	const struct tr_lab_case *item; /* of this run */
	json_object *figure;		/* a check of any run that has a limit and a unit */
	struct point points[MAX_RUNS];	/* newest first */
};

struct history {
	GHashTable *by_key;
	GPtrArray *series;
	GPtrArray *runs; /* names, newest first */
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

	json_object_put(series->figure);
	g_free(series);
}

/* The first run that is added decides which budgets are plotted. */
static void add_run(struct history *history, const char *name, const GArray *cases)
{
	for (unsigned int i = 0; i < cases->len; i++) {
		const struct tr_lab_case *item = &g_array_index(cases, struct tr_lab_case, i);
		g_autofree char *key = g_strjoin("\n", item->board, item->job, item->name, NULL);
		struct series *series = g_hash_table_lookup(history->by_key, key);
		double value = tr_json_get_number(item->check, "value", 0);
		struct point *point;

		if (!series && !history->runs->len) {
			series = g_new0(struct series, 1);
			series->item = item;
			g_ptr_array_add(history->series, series);
			g_hash_table_insert(history->by_key, g_steal_pointer(&key), series);
		}
		if (!series || !tr_json_get(item->check, "value"))
			continue;

		if (!series->figure)
			series->figure = json_object_get(item->check);
		point = &series->points[history->runs->len];
		if (!point->measured ||
		    (value > point->value) == tr_json_get_bool(item->check, "upper_limit", true))
			point->value = value;
		point->measured = true;
		point->failed |= tr_lab_case_is_bad(item);
	}
	g_ptr_array_add(history->runs, g_strdup(name));
}

static void add_earlier_runs(struct history *history, const tr_lab_folder *folder)
{
	g_autofree char *root = g_path_get_dirname(folder->path);
	g_autoptr(GPtrArray) runs = tr_lab_folder_list(root, folder->state);
	bool earlier = false;

	for (unsigned int i = 0; i < runs->len && history->runs->len < MAX_RUNS; i++) {
		const tr_lab_folder *run = runs->pdata[i];
		g_autofree char *path = g_build_filename(run->path, "summary.json", NULL);
		g_autoptr(json_object) summary =
			earlier ? tr_lab_read_json(path, "lab/1", NULL) : NULL;
		g_autoptr(GArray) cases = tr_lab_cases_new(summary);

		if (summary)
			add_run(history, run->name, cases);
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
	g_autofree char *label = tr_check_figure_new(value, unit);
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
		g_autofree char *figure = tr_check_figure_new(
			point->value, tr_json_get_string(series->figure, "unit", ""));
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

static void append_plot(GString *out, const struct history *history, const struct series *series)
{
	const char *unit = tr_json_get_string(series->figure, "unit", "");
	double limit = tr_json_get_number(series->figure, "limit", 0), top = MAX(limit, 1);

	for (unsigned int run = 0; run < history->runs->len; run++)
		top = MAX(top, series->points[run].value);

	html(out,
	     "<figure><figcaption><b>%s</b> %s<br>%s</figcaption><svg width=\"360\" height=\"100\" role=\"img\">",
	     series->item->board, series->item->job, series->item->name);
	/* A label that would run into the limit's is left out. */
	if (limit > top * 0.15)
		append_level(out, "axis", 0, top, unit);
	if (limit < top * 0.85)
		append_level(out, "axis", top, top, unit);
	append_level(out, "limit", limit, top, unit);
	append_points(out, history, series, top);
	g_string_append(out, "</svg></figure>\n");
}

static void append_plots(GString *out, const tr_lab_folder *folder, const GArray *cases)
{
	g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) series = g_ptr_array_new_with_free_func(series_free);
	g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GString) plots = g_string_new(NULL);
	struct history history = { by_key, series, runs };

	add_run(&history, folder->name, cases);
	add_earlier_runs(&history, folder);
	for (unsigned int i = 0; i < series->len; i++)
		if (((struct series *)series->pdata[i])->figure)
			append_plot(plots, &history, series->pdata[i]);

	if (plots->len)
		g_string_append_printf(
			out,
			"<h2>Budgets over time</h2><p class=\"dim\">Each point is a run's worst repetition, with this run on the right. The dashed line is the limit.</p>\n<div class=\"plots\">\n%s</div>\n",
			plots->str);
}

static void append_link(GString *out, const tr_lab_folder *folder, json_object *result,
			const char *key)
{
	const char *relative = tr_json_get_string(result, key, "");
	g_autofree char *path = g_build_filename(folder->path, relative, NULL);
	g_autofree char *link = g_uri_escape_string(relative, "/", false);

	if (tr_path_is_contained(relative) && g_file_test(path, G_FILE_TEST_EXISTS))
		html(out, "<a href=\"%s\">%s</a> ", link, key);
}

static void append_notes(GString *out, const struct tr_lab_case *item)
{
	g_auto(GStrv) details = tr_lab_case_details_new(item);
	g_auto(GStrv) warnings = tr_json_get_strv_new(item->result, "warnings");
	json_object *retried = tr_json_get(item->result, "retried");

	for (char **detail = details; *detail; detail++)
		html(out, "<p>%s</p>", *detail);
	if (item->check != tr_json_at(tr_json_get(item->result, "checks"), 0))
		return;
	for (size_t i = 0; i < tr_json_length(retried); i++)
		html(out, "<p>Tried again after: %s</p>",
		     tr_json_get_string(tr_json_at(retried, i), "message", ""));
	for (char **warning = warnings; *warning; warning++)
		html(out, "<p>Warning: %s</p>", *warning);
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
		     item->status, item->status, item->board, title, item->name, item->message);
		append_notes(out, item);
		html(out, "<td class=\"brief\">");
		append_link(out, folder, item->result, "report");
		append_link(out, folder, item->result, "recording");
		html(out, "\n");
	}
	if (started)
		html(out, "</table>\n");
}

void tr_lab_append_index(GString *out, const tr_lab_folder *folder, json_object *summary)
{
	g_autoptr(GArray) cases = tr_lab_cases_new(summary);
	g_autofree char *counts = tr_lab_counts_new(summary);
	g_autofree char *started =
		g_strndup(tr_json_get_string(summary, "started", ""), strlen("2000-01-01T00:00"));
	const char *plan = tr_json_get_string(summary, "plan", "");

	html(out,
	     "<!DOCTYPE html>\n<html lang=\"en\"><meta charset=\"utf-8\">\n"
	     "<meta name=\"viewport\" content=\"width=device-width\">\n<title>%s: %s</title>\n",
	     plan, counts);
	g_string_append_printf(out, "<style>\n%s</style>\n",
			       tr_embedded_get("src/lab/output/index.css"));
	html(out, "<h1>%s: <span class=\"%s\">%s</span></h1>\n", plan,
	     tr_json_get_string(summary, "status", ""), counts);
	html(out,
	     "<p class=\"dim\">Run %s, started %s UTC. Also as <a href=\"summary.json\">JSON</a>, "
	     "<a href=\"junit.xml\">JUnit</a> and <a href=\"summary.md\">Markdown</a>.</p>\n",
	     folder->name, g_strdelimit(started, "T", ' '));

	append_table(out, folder, cases, true, "Needs attention");
	append_plots(out, folder, cases);
	append_table(out, folder, cases, false, "Other checks");
}
