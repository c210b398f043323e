/* SPDX-License-Identifier: MIT */
/* What a page says of the trace itself. */
#include "base/text.h"
#include "export/report/manifest.h"

#include <inttypes.h>

#define LOSSES_SHOWN 4

void tr_append_known(GString *out, const char *before, const char *value)
{
	if (value && *value)
		g_string_append_printf(out, "%s%s", out->len ? before : "", value);
}

static void add_identity(struct tr_page *page, const tr_report *report)
{
	const struct tr_report_info *info = &report->info;
	g_autoptr(GString) text = g_string_new(NULL);

	tr_append_known(text, "", info->format);
	tr_append_known(text, " version ", info->version);
	if (g_strcmp0(info->compression, "none") != 0)
		tr_append_known(text, ", ", info->compression);
	tr_page_fact(page, "Trace", "%s (%s)", info->path, text->str);
	tr_page_add_board(page, report);

	g_string_truncate(text, 0);
	/* A trace that has nothing of a kernel is not known to be of Linux. */
	if (!info->cpus && !info->kernel && !info->arch && !g_strcmp0(info->os, "Linux")) {
		tr_page_fact(page, "System", "not named by the trace");
		return;
	}
	tr_append_known(text, "", info->os);
	tr_append_known(text, " ", info->kernel);
	tr_append_known(text, ", ", info->arch);
	if (info->cpus)
		g_string_append_printf(text, ", %" PRId64 " CPU%s", info->cpus,
				       info->cpus == 1 ? "" : "s");
	tr_append_known(text, ", clock ", info->clock);
	tr_page_fact(page, "System", "%s", text->str);
}

static char *range_text_new(uint64_t from_ns, uint64_t to_ns)
{
	return g_strdup_printf("%s, from %s to %s", tr_duration_text((int64_t)(to_ns - from_ns)).s,
			       tr_timestamp_text(from_ns).s, tr_timestamp_text(to_ns).s);
}

static void add_span(struct tr_page *page, const struct tr_report_info *info)
{
	g_autofree char *whole = NULL, *common = NULL;

	if (info->start_ns == TR_UNKNOWN) {
		tr_page_fact(page, "Events", "none");
		return;
	}
	whole = range_text_new(info->start_ns, info->start_ns + (uint64_t)info->duration_ns);
	tr_page_fact(page, "Events", "%s in %s", tr_count_text(info->events).s, whole);

	if (info->common_from_ns == TR_UNKNOWN) {
		if (info->cpus > 1)
			tr_page_fact(page, "", "there is no time that all CPUs with events cover");
		return;
	}
	/* CPUs never start on the same nanosecond. */
	common = range_text_new(info->common_from_ns, info->common_to_ns);
	if (info->duration_ns - (info->common_to_ns - info->common_from_ns) >
	    info->duration_ns / 100)
		tr_page_fact(page, "", "all CPUs with events cover %s", common);
}

static void append_numbers(GString *text, const char *lead, const GArray *numbers)
{
	for (unsigned int i = 0; i < numbers->len; i++)
		g_string_append_printf(text, "%s%d", i ? ", " : lead,
				       g_array_index(numbers, int, i));
}

static void add_selection(struct tr_page *page, const struct tr_report_selection *selection)
{
	g_autofree char *range = range_text_new(selection->from_ns, selection->to_ns);
	g_autofree char *names = tr_strings_join_new(selection->names, ", ");
	g_autoptr(GString) text = g_string_new(range);

	append_numbers(text, "; cpu ", selection->cpus);
	append_numbers(text, "; pid ", selection->pids);
	if (selection->names->len)
		g_string_append_printf(text, "; name %s", names);
	tr_page_fact(page, "Only", "%s", text->str);
}

static void add_loss_detail(struct tr_page *page, const struct tr_loss_detail *detail)
{
	g_autoptr(GString) text = g_string_new(NULL);

	if (detail->cpu != TR_LOSS_UNKNOWN)
		g_string_append_printf(text, "CPU %d: ", detail->cpu);
	g_string_append(text, detail->events != TR_LOSS_UNKNOWN ? tr_count_text(detail->events).s :
								  "an unknown number");
	tr_append_known(text, ", ", detail->cause);
	if (detail->from_ns != TR_LOSS_NO_TIME)
		g_string_append_printf(text, ", from %s", tr_timestamp_text(detail->from_ns).s);
	if (detail->to_ns != TR_LOSS_NO_TIME)
		g_string_append_printf(text, " to %s", tr_timestamp_text(detail->to_ns).s);
	tr_page_fact(page, "", "%s", text->str);
}

void tr_page_add_loss(struct tr_page *page, const struct tr_loss *loss)
{
	int64_t events = tr_loss_events(loss);

	if (tr_loss_count_details(loss))
		tr_page_alert(page, "Loss", "%s%s event%s lost, so the figures are incomplete",
			      events && loss->lower_bound ? "at least " : "",
			      events ? tr_count_text(events).s : "an unknown number of",
			      events == 1 ? " was" : "s were");
	else if (loss->known)
		tr_page_fact(page, "Loss", "none");
	else
		tr_page_fact(page, "Loss", "unknown: the trace does not say whether it is whole");
}

void tr_page_add_header(struct tr_page *page, const tr_report *report)
{
	g_autoptr(GPtrArray) notes = tr_report_notes_new(report, page->style.files);
	size_t losses = tr_loss_count_details(&report->loss);
	size_t most =
		page->style.markdown ? page->style.top : MAX(page->style.top / 2, LOSSES_SHOWN);
	size_t shown = page->style.top ? MIN(losses, most) : losses;

	add_identity(page, report);
	add_span(page, &report->info);
	if (report->selection)
		add_selection(page, report->selection);
	tr_page_add_loss(page, &report->loss);
	/* The totals of gaps that have no counts of their own must not be crowded out by them. */
	for (size_t timed = 0, added = 0; timed < 2; timed++) {
		for (size_t i = 0; i < losses && added < shown; i++) {
			const struct tr_loss_detail *detail = tr_loss_get_detail(&report->loss, i);

			if ((detail->from_ns != TR_LOSS_NO_TIME) == timed) {
				add_loss_detail(page, detail);
				added++;
			}
		}
	}
	if (shown < losses)
		tr_page_fact(page, "", "and %zu more, which --top 0 lists", losses - shown);
	for (unsigned int i = 0; i < notes->len; i++)
		tr_page_fact(page, "Note", "%s", (const char *)notes->pdata[i]);
}
