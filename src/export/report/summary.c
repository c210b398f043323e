/* SPDX-License-Identifier: MIT */
/* The lines that end a recording. */
#include "export/report/page.h"
#include "query/report/boards.h"

#include <inttypes.h>

#define NAMES_SHOWN 3
#define HOTSPOTS_SHOWN 4

static void add_hotspot(struct tr_page *page, const char *label, const char *board,
			const struct tr_report_latency *row)
{
	g_autoptr(GString) what = g_string_new(row->name);

	if (row->kind->id_title)
		g_string_append_printf(what, " (%" PRId64 ")", row->id);
	tr_append_known(what, " on ", board);
	tr_page_fact(page, label, "%8s  %s of %s; median %s in %s", tr_duration_text(row->max_ns).s,
		     row->kind->name, what->str, tr_duration_text(row->p50_ns).s,
		     tr_count_text(row->count).s);
}

static void append_owner(GString *text, const struct tr_report_owner *row)
{
	g_string_append_printf(text, "%s%s thread%s of %s", text->len ? "; " : "",
			       tr_count_text(row->threads).s, row->threads == 1 ? "" : "s",
			       row->owner == TR_OWNER_SSH ? "the SSH server" : "tracerec");
	for (size_t i = 0; i <= NAMES_SHOWN && i < row->names->len; i++)
		g_string_append_printf(text, "%s%s", i ? ", " : " (",
				       i < NAMES_SHOWN ? (const char *)row->names->pdata[i] :
							 "...");
	g_string_append_c(text, ')');
	if (row->cpu_ns != TR_UNKNOWN)
		g_string_append_printf(text, " ran %s", tr_duration_text(row->cpu_ns).s);
}

/* The worst latency of each of the first kinds that have one, lent. */
static GPtrArray *hotspots_new(const tr_report *report)
{
	GPtrArray *hotspots = g_ptr_array_new();

	for (size_t i = 0; tr_latency_types[i] && hotspots->len < HOTSPOTS_SHOWN; i++) {
		g_autoptr(GPtrArray) rows = tr_report_worst_new(report, tr_latency_types[i]);

		if (rows->len)
			g_ptr_array_add(hotspots, rows->pdata[0]);
	}
	return hotspots;
}

void tr_page_add_worst(struct tr_page *page, const tr_report *report)
{
	g_autoptr(GPtrArray) hotspots = hotspots_new(report);
	g_autoptr(GString) text = g_string_new(NULL);

	for (unsigned int i = 0; report->owners && i < report->owners->len; i++) {
		append_owner(text, report->owners->pdata[i]);
		tr_append_known(text, " on ",
				tr_report_get_row_board(report, report->owners->pdata[i]));
	}
	if (text->len)
		tr_page_fact(page, "Own", "%s%s", text->str,
			     hotspots->len ? "; Worst leaves them out" : "");
	for (unsigned int i = 0; i < hotspots->len; i++)
		add_hotspot(page, i ? "" : "Worst",
			    tr_report_get_row_board(report, hotspots->pdata[i]),
			    hotspots->pdata[i]);
}

static void add_clock_steps(struct tr_page *page, const GArray *steps)
{
	g_autoptr(GString) text = g_string_new("stepped");
	struct tr_clock_step first;

	if (!steps->len)
		return;
	first = g_array_index(steps, struct tr_clock_step, 0);
	if (first.by_ns)
		g_string_append_printf(
			text, first.by_ns < 0 ? " back by at least %s" : " forward by up to %s",
			tr_duration_text(ABS(first.by_ns)).s);
	tr_page_alert(page, "Clock", "%s at %s%s; nothing is measured across a step", text->str,
		      tr_timestamp_text(first.at_ns).s,
		      steps->len > 1 ? ", and at other times" : "");
}

static void add_hottest(struct tr_page *page, const tr_report *report,
			const struct tr_report_function *hot)
{
	g_autoptr(GString) samples = g_string_new("the samples");

	if (report->profiles->len > 1)
		tr_append_known(samples, " of ", hot->event);
	tr_append_known(samples, " on ", tr_report_get_row_board(report, hot));
	tr_page_fact(page, "Hottest", "%s, with %.1f%% of %s", hot->name, hot->self_percent,
		     samples->str);
}

void tr_report_print_summary(FILE *out, const tr_report *report, int columns)
{
	g_autoptr(GString) text = g_string_new(NULL);
	struct tr_page page = { .out = text, .style.columns = columns };

	tr_page_fact(&page, "Events", "%s in %s", tr_count_text(report->info.events).s,
		     tr_duration_text(report->info.duration_ns).s);
	if (report->boards)
		tr_page_add_boards(&page, report);
	tr_page_add_loss(&page, &report->loss);
	add_clock_steps(&page, report->info.clock_steps);
	tr_page_add_worst(&page, report);
	tr_page_add_missed(&page, report);
	if (report->functions->len)
		add_hottest(&page, report, report->functions->pdata[0]);
	tr_page_add_next(&page, "Next", "report", report->info.path, "");
	fputs(text->str, out);
}
