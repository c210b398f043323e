/* SPDX-License-Identifier: MIT */
/* What a page says of the trace itself. */
#include "base/text.h"
#include "export/report/page.h"

#include <inttypes.h>

#define LOSSES_SHOWN 4

/* Appends `before`, then the value, if there is one. */
static void append_known(GString *out, const char *before, json_object *object, const char *key)
{
	const char *value = tr_json_get_string(object, key, NULL);

	if (value && *value)
		g_string_append_printf(out, "%s%s", out->len ? before : "", value);
}

static void add_identity(struct tr_page *page, json_object *report)
{
	json_object *info = tr_json_get(report, "info");
	json_object *recording = tr_json_get(report, "recording");
	int64_t cpus = tr_json_get_int(info, "cpus", 0);
	g_autoptr(GString) text = g_string_new(NULL);

	append_known(text, "", info, "format");
	append_known(text, " version ", info, "version");
	if (g_strcmp0(tr_json_get_string(info, "compression", NULL), "none") != 0)
		append_known(text, ", ", info, "compression");
	tr_page_fact(page, "Trace", "%s (%s)", tr_json_get_string(info, "path", ""), text->str);

	g_string_truncate(text, 0);
	append_known(text, "", tr_json_get(recording, "board"), "name");
	append_known(text, ", recorded with ", recording, "tool");
	append_known(text, " at ", recording, "started");
	append_known(text, ", ", recording, "status");
	if (text->len)
		tr_page_fact(page, "Board", "%s", text->str);

	g_string_truncate(text, 0);
	append_known(text, "", info, "os");
	append_known(text, " ", info, "kernel");
	append_known(text, ", ", info, "arch");
	g_string_append_printf(text, ", %" PRId64 " CPU%s", cpus, cpus == 1 ? "" : "s");
	append_known(text, ", clock ", info, "clock");
	tr_page_fact(page, "System", "%s", text->str);
}

static char *range_text_new(json_object *object, const char *from, const char *to)
{
	int64_t from_ns = tr_json_get_int(object, from, 0);
	int64_t to_ns = tr_json_get_int(object, to, 0);

	return g_strdup_printf("%s, from %s to %s", tr_duration_text(to_ns - from_ns).s,
			       tr_timestamp_text(from_ns).s, tr_timestamp_text(to_ns).s);
}

static void add_span(struct tr_page *page, json_object *info)
{
	json_object *window = tr_json_get(info, "common_window");
	int64_t duration_ns = tr_json_get_int(info, "duration_ns", 0);
	int64_t common_ns =
		tr_json_get_int(window, "to_ns", 0) - tr_json_get_int(window, "from_ns", 0);
	g_autofree char *whole = range_text_new(info, "start_ns", "end_ns");
	g_autofree char *common = range_text_new(window, "from_ns", "to_ns");

	if (!tr_json_get(info, "start_ns")) {
		tr_page_fact(page, "Events", "none");
		return;
	}
	tr_page_fact(page, "Events", "%s in %s",
		     tr_count_text(tr_json_get_int(info, "events", 0)).s, whole);
	/* CPUs never start on the same nanosecond. */
	if (window && duration_ns - common_ns > duration_ns / 100)
		tr_page_fact(page, "", "all CPUs with events cover %s", common);
	else if (!window && tr_json_get_int(info, "cpus", 0) > 1)
		tr_page_fact(page, "", "there is no time that all CPUs with events cover");
}

static void add_selection(struct tr_page *page, json_object *selection)
{
	static const char *const keys[] = { "cpu", "pid", "name" };
	g_autofree char *range = range_text_new(selection, "from_ns", "to_ns");
	g_autoptr(GString) text = g_string_new(range);

	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
		g_auto(GStrv) items = tr_json_get_strv_new(selection, keys[i]);
		g_autofree char *list = g_strjoinv(", ", items);

		if (items[0])
			g_string_append_printf(text, "; %s %s", keys[i], list);
	}
	tr_page_fact(page, "Only", "%s", text->str);
}

static void add_loss_detail(struct tr_page *page, json_object *detail)
{
	g_autoptr(GString) text = g_string_new(NULL);

	if (tr_json_get(detail, "cpu"))
		g_string_append_printf(text, "CPU %" PRId64 ": ",
				       tr_json_get_int(detail, "cpu", 0));
	g_string_append(text, tr_json_get(detail, "events") ?
				      tr_count_text(tr_json_get_int(detail, "events", 0)).s :
				      "an unknown number");
	append_known(text, ", ", detail, "cause");
	if (tr_json_get(detail, "from_ns"))
		g_string_append_printf(text, ", from %s",
				       tr_timestamp_text(tr_json_get_int(detail, "from_ns", 0)).s);
	if (tr_json_get(detail, "to_ns"))
		g_string_append_printf(text, " to %s",
				       tr_timestamp_text(tr_json_get_int(detail, "to_ns", 0)).s);
	tr_page_fact(page, "", "%s", text->str);
}

void tr_page_add_loss(struct tr_page *page, json_object *loss)
{
	const char *status = tr_json_get_string(loss, "status", "unknown");
	int64_t events = tr_json_get_int(loss, "events", 0);

	if (g_str_equal(status, "none"))
		tr_page_fact(page, "Loss", "none");
	else if (g_str_equal(status, "unknown"))
		tr_page_fact(page, "Loss", "unknown: the trace does not say whether it is whole");
	else
		tr_page_alert(page, "Loss", "%s%s event%s lost, so the figures are incomplete",
			      events && tr_json_get_bool(loss, "lower_bound", false) ? "at least " :
										       "",
			      events ? tr_count_text(events).s : "an unknown number of",
			      events == 1 ? " was" : "s were");
}

void tr_page_add_header(struct tr_page *page, json_object *report)
{
	json_object *details = tr_json_get(tr_json_get(report, "loss"), "details");
	json_object *notes = tr_json_get(report, "notes");
	size_t losses = tr_json_length(details);
	size_t most =
		page->style.markdown ? page->style.top : MAX(page->style.top / 2, LOSSES_SHOWN);
	size_t shown = page->style.top ? MIN(losses, most) : losses;

	add_identity(page, report);
	add_span(page, tr_json_get(report, "info"));
	if (tr_json_get(report, "selection"))
		add_selection(page, tr_json_get(report, "selection"));
	tr_page_add_loss(page, tr_json_get(report, "loss"));
	/* The totals of gaps that have no counts of their own must not be crowded out by them. */
	for (size_t timed = 0, added = 0; timed < 2; timed++) {
		for (size_t i = 0; i < losses && added < shown; i++) {
			if (!tr_json_get(tr_json_at(details, i), "from_ns") == !timed) {
				add_loss_detail(page, tr_json_at(details, i));
				added++;
			}
		}
	}
	if (shown < losses)
		tr_page_fact(page, "", "and %zu more, which --top 0 lists", losses - shown);
	for (size_t i = 0; i < tr_json_length(notes); i++)
		tr_page_fact(page, "Note", "%s", json_object_get_string(tr_json_at(notes, i)));
}

/* Indented text is code to Markdown, whatever it holds. */
static void add_code(struct tr_page *page, const char *text)
{
	g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);

	for (char **line = lines; *line; line++) {
		g_string_append(page->out, "    ");
		tr_text_append_printable(page->out, *line, -1);
		g_string_append_c(page->out, '\n');
	}
}

void tr_page_add_provenance(struct tr_page *page, json_object *report)
{
	static const struct tr_column columns[] = {
		{ "File", "path", .type = TR_COLUMN_TEXT },
		{ "Bytes", "bytes", .type = TR_COLUMN_COUNT },
		{ "SHA-256", "sha256", .type = TR_COLUMN_TEXT },
		{ "Manifest", "manifest", .type = TR_COLUMN_TEXT },
		{ 0 },
	};
	json_object *recording = tr_json_get(report, "recording");
	g_autoptr(json_object) request = tr_json_copy(tr_json_get(recording, "request"));
	g_auto(GStrv) commands = NULL;
	g_autoptr(json_object) copy = tr_json_copy(recording);
	g_autoptr(GPtrArray) files = tr_page_rows_new(tr_json_get(report, "files"));
	struct tr_page all = { .out = page->out, .style = page->style };

	all.style.top = 0;
	tr_page_table(&all, "Files", columns, files);
	if (request) {
		tr_page_heading(&all, "Request");
		add_code(page, tr_json_get_text(request, false));
	}
	commands = tr_json_get_strv_new(copy, "commands");
	if (commands[0])
		tr_page_heading(&all, "Commands on the board");
	for (char **command = commands; *command; command++)
		add_code(page, *command);
}
