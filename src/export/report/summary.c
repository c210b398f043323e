/* SPDX-License-Identifier: MIT */
/* The lines that end a recording. */
#include "export/report/page.h"

#include <inttypes.h>

#define NAMES_SHOWN 3

static void add_hotspot(struct tr_page *page, const char *label, json_object *row)
{
	const char *kind = tr_json_get_string(row, "kind", "");
	g_autoptr(GString) what = g_string_new(tr_json_get_string(row, "name", ""));

	if (g_str_equal(kind, "wakeup") || g_str_equal(kind, "irq"))
		g_string_append_printf(what, " (%" PRId64 ")", tr_json_get_int(row, "id", 0));
	tr_page_fact(page, label, "%8s  %s of %s; median %s in %s",
		     tr_duration_text(tr_json_get_int(row, "max_ns", 0)).s, kind, what->str,
		     tr_duration_text(tr_json_get_int(row, "p50_ns", 0)).s,
		     tr_count_text(tr_json_get_int(row, "count", 0)).s);
}

static void append_owner(GString *text, json_object *row)
{
	bool ssh = g_str_equal(tr_json_get_string(row, "owner", ""), "ssh");
	int64_t threads = tr_json_get_int(row, "threads", 0);
	g_auto(GStrv) names = tr_json_get_strv_new(row, "names");

	g_string_append_printf(text, "%s%s thread%s of %s", text->len ? "; " : "",
			       tr_count_text(threads).s, threads == 1 ? "" : "s",
			       ssh ? "the SSH server" : "tracerec");
	for (size_t i = 0; i <= NAMES_SHOWN && names[i]; i++)
		g_string_append_printf(text, "%s%s", i ? ", " : " (",
				       i < NAMES_SHOWN ? names[i] : "...");
	g_string_append_c(text, ')');
	if (tr_json_get(row, "cpu_ns"))
		g_string_append_printf(text, " ran %s",
				       tr_duration_text(tr_json_get_int(row, "cpu_ns", 0)).s);
}

void tr_page_add_worst(struct tr_page *page, json_object *summary)
{
	json_object *owners = tr_json_get(summary, "own_threads");
	json_object *hotspots = tr_json_get(summary, "hotspots");
	g_autoptr(GString) text = g_string_new(NULL);

	for (size_t i = 0; i < tr_json_length(owners); i++)
		append_owner(text, tr_json_at(owners, i));
	if (text->len)
		tr_page_fact(page, "Own", "%s%s", text->str,
			     tr_json_length(hotspots) ? "; Worst leaves them out" : "");
	for (size_t i = 0; i < tr_json_length(hotspots); i++)
		add_hotspot(page, i ? "" : "Worst", tr_json_at(hotspots, i));
}

static void add_clock_steps(struct tr_page *page, json_object *steps)
{
	int64_t by_ns = tr_json_get_int(tr_json_at(steps, 0), "by_ns", 0);
	g_autoptr(GString) text = g_string_new("stepped");

	if (!tr_json_length(steps))
		return;
	if (by_ns)
		g_string_append_printf(text,
				       by_ns < 0 ? " back by at least %s" : " forward by up to %s",
				       tr_duration_text(ABS(by_ns)).s);
	tr_page_alert(page, "Clock", "%s at %s%s; nothing is measured across a step", text->str,
		      tr_timestamp_text(tr_json_get_int(tr_json_at(steps, 0), "at_ns", 0)).s,
		      tr_json_length(steps) > 1 ? ", and at other times" : "");
}

void tr_report_print_summary(FILE *out, json_object *summary, int columns)
{
	g_autoptr(GString) text = g_string_new(NULL);
	struct tr_page page = { .out = text, .style.columns = columns };
	json_object *hot = tr_json_get(summary, "hot_function");

	tr_page_fact(&page, "Events", "%s in %s",
		     tr_count_text(tr_json_get_int(summary, "events", 0)).s,
		     tr_duration_text(tr_json_get_int(summary, "duration_ns", 0)).s);
	tr_page_add_loss(&page, tr_json_get(summary, "loss"));
	add_clock_steps(&page, tr_json_get(summary, "clock_steps"));
	tr_page_add_worst(&page, summary);
	if (hot)
		tr_page_fact(&page, "Hottest", "%s, with %.1f%% of the samples",
			     tr_json_get_string(hot, "name", ""),
			     tr_json_get_number(hot, "self_percent", 0));
	tr_page_add_next(&page, "Next", "report", tr_json_get_string(summary, "path", ""), "");
	fputs(text->str, out);
}
