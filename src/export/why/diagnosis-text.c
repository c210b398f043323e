/* SPDX-License-Identifier: MIT */
#include "export/why/diagnosis-text.h"

#include "base/text.h"
#include "base/units.h"
#include "export/cell.h"

#define MAX_COLUMNS 100
#define MAX_GROUPS 6

struct page {
	GString *out;
	int columns;
	bool colour;
};

static int64_t number(json_object *object, const char *key)
{
	return tr_json_get_int(object, key, 0);
}

static const char *text(json_object *object, const char *key)
{
	return tr_json_get_string(object, key, "");
}

G_GNUC_PRINTF(3, 4)
static void print_line(struct page *page, const char *lead, const char *format, ...)
{
	g_autofree char *raw = NULL, *printable = NULL;
	va_list args;

	va_start(args, format);
	raw = g_strdup_vprintf(format, args);
	va_end(args);
	printable = tr_text_printable_new(raw);
	if (lead)
		tr_cell_append_wrapped(page->out, lead, printable, page->columns);
	else
		g_string_append_printf(page->out, page->colour ? "\n\033[1m%s\033[0m\n" : "\n%s\n",
				       printable);
}

/* A lead and the object's board, or "" if it names none. */
static char *board_text_new(json_object *object, const char *lead, bool for_shell)
{
	const char *board = tr_json_get_string(object, "board", NULL);
	GString *words = g_string_new(board ? lead : "");

	if (board && for_shell)
		tr_shell_append(words, board);
	else if (board)
		g_string_append(words, board);
	return g_string_free(words, false);
}

static void print_difference(struct page *page, const char *lead, const char *what, int64_t ns,
			     json_object *object)
{
	if (tr_json_get(object, "normal_ns"))
		print_line(page, lead, "%s %s, against %s normally", what, tr_duration_text(ns).s,
			   tr_duration_text(number(object, "normal_ns")).s);
	else
		print_line(page, lead, "%s %s", what, tr_duration_text(ns).s);
}

static void print_group(struct page *page, json_object *group)
{
	json_object *worst = tr_json_get(group, "worst"), *section = tr_json_get(group, "section");
	const char *culprit = text(tr_json_get(group, "culprit"), "label");
	int64_t count = MAX(number(group, "cases"), 1);
	g_autofree char *board = board_text_new(worst, " --board ", true);

	print_line(page, "  ", "%" G_GINT64_FORMAT " %s: %s%s%s", count,
		   count == 1 ? "case" : "cases", text(group, "cause"), *culprit ? ", " : "",
		   culprit);
	if (number(group, "ns"))
		print_difference(page, "    Differs  ", text(group, "cause"),
				 number(group, "ns") / count, group);
	if (section)
		print_difference(page, "    Section  ", text(section, "name"),
				 number(section, "ns"), section);
	if (tr_json_get(group, "waited_for") &&
	    !g_str_equal(text(tr_json_get(group, "waited_for"), "label"), culprit))
		print_line(page, "    Through  ", "%s",
			   text(tr_json_get(group, "waited_for"), "label"));
	if (tr_json_get(group, "function"))
		print_line(page, "    Hottest  ", "%s", text(group, "function"));
	if (number(worst, "tid") < 0)
		print_line(page, "    Worst    ", "%s at %s, on no known thread",
			   tr_duration_text(number(worst, "to_ns") - number(worst, "from_ns")).s,
			   tr_timestamp_text(number(worst, "from_ns")).s);
	else
		print_line(page, "    Worst    ",
			   "%s (why%s --thread %" G_GINT64_FORMAT " --from %s --to %s)",
			   tr_duration_text(number(worst, "to_ns") - number(worst, "from_ns")).s,
			   board, number(worst, "tid"),
			   tr_timestamp_text(number(worst, "from_ns")).s,
			   tr_timestamp_text(number(worst, "to_ns")).s);
	print_line(page, "    Try      ", "%s", text(group, "advice"));
}

static void print_finding(struct page *page, json_object *finding)
{
	json_object *subject = tr_json_get(finding, "subject"),
		    *groups = tr_json_get(finding, "causes");
	g_autofree char *board = board_text_new(subject, " on ", false);
	json_object *reasons = tr_json_get(finding, "reasons");

	print_line(page, NULL, "%.200s (%s)%s: %" G_GINT64_FORMAT " of %" G_GINT64_FORMAT " slow",
		   text(subject, "name"), text(subject, "kind"), board, number(subject, "slow"),
		   number(subject, "count"));
	for (size_t i = 0; i < tr_json_length(reasons); i++)
		print_line(page, "  ", "%" G_GINT64_FORMAT " janky by Android's account: %s",
			   number(tr_json_at(reasons, i), "cases"),
			   text(tr_json_at(reasons, i), "reason"));
	for (size_t i = 0; i < MIN(tr_json_length(groups), MAX_GROUPS); i++)
		print_group(page, tr_json_at(groups, i));
	if (tr_json_length(groups) > MAX_GROUPS)
		print_line(page, "  ", "%zu smaller groups are in --json",
			   tr_json_length(groups) - MAX_GROUPS);
}

static void print_list(struct page *page, const char *title, json_object *list)
{
	if (tr_json_length(list))
		print_line(page, NULL, "%s", title);
	for (size_t i = 0; i < tr_json_length(list); i++) {
		json_object *item = tr_json_at(list, i);

		print_line(page, "  - ", "%s",
			   tr_json_get_string(item, "text", json_object_get_string(item)));
	}
}

void tr_diagnosis_print(FILE *out, json_object *diagnosis, int columns, bool colour)
{
	g_autoptr(GString) all = g_string_new(NULL);
	struct page page = { all, columns > 0 ? MIN(columns, MAX_COLUMNS) : MAX_COLUMNS, colour };
	json_object *summary = tr_json_get(diagnosis, "summary");
	json_object *findings = tr_json_get(diagnosis, "findings");

	for (size_t i = 0; i < tr_json_length(summary); i++)
		print_line(&page, "", "%s", json_object_get_string(tr_json_at(summary, i)));
	for (size_t i = 0; i < tr_json_length(findings); i++)
		print_finding(&page, tr_json_at(findings, i));
	print_list(&page, "Design faults", tr_json_get(diagnosis, "design_faults"));
	if (!tr_json_length(findings))
		print_list(&page, "What was checked", tr_json_get(diagnosis, "checked"));
	print_list(&page, "What the trace cannot tell", tr_json_get(diagnosis, "unknowns"));
	if (*text(diagnosis, "record_command"))
		g_string_append_printf(all, "  To find out:\n    %s\n",
				       text(diagnosis, "record_command"));
	if (*text(diagnosis, "page")) {
		g_string_append(all, "\nPage: ");
		tr_text_append_printable(all, text(diagnosis, "page"), -1);
		g_string_append_c(all, '\n');
	}
	fputs(all->str, out);
}
