/* SPDX-License-Identifier: MIT */
#include "lab/forms.h"

#include "base/staged.h"
#include "base/text.h"
#include "export/cell.h"
#include "lab/budget.h"
#include "lab/plan.h"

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

static void append_wrapped(GString *out, const char *lead, const char *text, int columns)
{
	g_autofree char *printable = tr_text_printable_new(text);

	tr_cell_append_wrapped(out, lead, printable, columns);
}

void tr_lab_append_text(GString *out, json_object *summary, int columns)
{
	g_autoptr(GArray) cases = tr_lab_cases_new(summary);
	g_autofree char *counts = tr_lab_counts_new(summary);
	const char *folder = tr_json_get_string(summary, "folder", NULL);

	for (unsigned int i = 0; i < cases->len; i++) {
		const struct tr_lab_case *item = &g_array_index(cases, struct tr_lab_case, i);
		g_autofree char *title = tr_lab_case_title_new(item);
		g_autofree char *line = g_strdup_printf(
			"%s %s: %s: %s", item->board, title,
			g_str_equal(item->status, "error") ? "not judged" : item->name,
			item->message);
		g_auto(GStrv) details = tr_lab_case_details_new(item);

		if (!tr_lab_case_is_bad(item))
			continue;
		append_wrapped(out, g_str_equal(item->status, "fail") ? "FAIL   " : "ERROR  ", line,
			       columns);
		for (char **detail = details; *detail; detail++)
			append_wrapped(out, "         ", *detail, columns);
	}

	tr_text_append_printable(out, tr_json_get_string(summary, "plan", ""), -1);
	g_string_append_printf(out, ": %s%s\n", counts,
			       folder ? "" : " (dry run: nothing was recorded)");
	if (!folder)
		return;
	g_string_append(out, "Results: ");
	tr_text_append_printable(out, folder, -1);
	g_string_append(out, "/index.html\n");
}

static void append_markdown_row(GString *out, const struct tr_lab_case *item)
{
	g_autofree char *title = tr_lab_case_title_new(item);
	const char *cells[] = { item->status, item->board, title, item->name, item->message };

	for (size_t i = 0; i < G_N_ELEMENTS(cells); i++) {
		const char *stress = !i && tr_lab_case_is_bad(item) ? "**" : "";

		g_string_append_printf(out, "| %s", stress);
		tr_cell_append_markdown(out, cells[i]);
		g_string_append_printf(out, "%s ", stress);
	}
	g_string_append(out, "|\n");
}

static void append_markdown_failure(GString *out, const struct tr_lab_case *item)
{
	g_autofree char *title = tr_lab_case_title_new(item);
	g_autofree char *heading = g_strdup_printf("%s, %s: %s", item->board, title, item->name);
	g_auto(GStrv) details = tr_lab_case_details_new(item);

	g_string_append_printf(out,
			       "\n## %s: ", g_str_equal(item->status, "fail") ? "Failed" : "Error");
	tr_cell_append_markdown(out, heading);
	g_string_append(out, "\n\n- ");
	tr_cell_append_markdown(out, item->message);
	for (char **detail = details; *detail; detail++) {
		g_string_append(out, "\n- ");
		tr_cell_append_markdown(out, *detail);
	}
	g_string_append_c(out, '\n');
}

void tr_lab_append_markdown(GString *out, json_object *summary)
{
	g_autoptr(GArray) cases = tr_lab_cases_new(summary);
	g_autofree char *counts = tr_lab_counts_new(summary);

	g_string_append(out, "# ");
	tr_cell_append_markdown(out, tr_json_get_string(summary, "plan", ""));
	g_string_append_printf(out, ": %s\n\nRun ", counts);
	tr_cell_append_markdown(out, tr_json_get_string(summary, "run", ""));
	g_string_append(out, ".\n");

	for (unsigned int i = 0; i < cases->len; i++)
		if (tr_lab_case_is_bad(&g_array_index(cases, struct tr_lab_case, i)))
			append_markdown_failure(out, &g_array_index(cases, struct tr_lab_case, i));

	g_string_append(out, "\n## All checks\n\n| Result | Board | Job | Check | Finding |\n"
			     "| --- | --- | --- | --- | --- |\n");
	for (unsigned int i = 0; i < cases->len; i++)
		append_markdown_row(out, &g_array_index(cases, struct tr_lab_case, i));
}

/* LAVA splits at blanks and has no escapes. Comparisons are spelt out, so that names stay apart. */
static char *lava_name_new(const struct tr_lab_case *item)
{
	g_autoptr(GString) name = g_string_new(NULL);

	g_string_printf(name, "%s.%s.", item->board, item->job);
	if (item->repetition)
		g_string_append_printf(name, "%d.", item->repetition);
	g_string_append(name, item->name);
	g_string_replace(name, "<", "lt", 0);
	g_string_replace(name, ">", "gt", 0);
	return tr_lab_slug_new(name->str);
}

void tr_lab_append_lava(GString *out, json_object *summary, bool signals)
{
	g_autoptr(GArray) cases = tr_lab_cases_new(summary);

	for (unsigned int i = 0; i < cases->len; i++) {
		const struct tr_lab_case *item = &g_array_index(cases, struct tr_lab_case, i);
		g_autofree char *name = lava_name_new(item);
		g_autofree char *unit =
			tr_lab_slug_new(tr_json_get_string(item->check, "unit", ""));
		/* LAVA has no "error"; "unknown" keeps a fault of the lab apart from a failure. */
		g_autofree char *result = tr_lab_slug_new(
			g_str_equal(item->status, "error") ? "unknown" : item->status);

		g_string_append_printf(
			out, signals ? "<LAVA_SIGNAL_TESTCASE TEST_CASE_ID=%s RESULT=%s" : "%s %s",
			name, result);
		if (*unit)
			g_string_append_printf(
				out, signals ? " MEASUREMENT=%.15g UNITS=%s" : " %.15g %s",
				tr_json_get_number(item->check, "value", 0), unit);
		g_string_append(out, signals ? ">\n" : "\n");
	}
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

static bool flush(const tr_lab_folder *folder, const char *name, GString *text, GError **error)
{
	g_autofree char *path = g_build_filename(folder->path, name, NULL);
	bool ok = tr_file_write(path, text->str, text->len, 0666, error);

	g_string_truncate(text, 0);
	return ok;
}

bool tr_lab_write_forms(const tr_lab_folder *folder, json_object *summary, GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);

	tr_lab_append_junit(text, summary);
	if (!flush(folder, "junit.xml", text, error))
		return false;
	tr_lab_append_lava(text, summary, false);
	if (!flush(folder, "lava.txt", text, error))
		return false;
	tr_lab_append_markdown(text, summary);
	if (!flush(folder, "summary.md", text, error))
		return false;
	tr_lab_append_index(text, folder, summary);
	if (!flush(folder, "index.html", text, error))
		return false;
	g_string_printf(text, "%s\n", tr_json_get_text(summary, true));
	return flush(folder, "summary.json", text, error);
}
