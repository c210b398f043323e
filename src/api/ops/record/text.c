#include "api/ops/record/text.h"

#include "api/ops/trace/merge.h"
#include "api/print.h"
#include "base/text.h"
#include "base/units.h"
#include "export/cell.h"
#include "export/report/formats.h"
#include "export/why/why-text.h"
#include "query/report/report.h"
#include "store/recording.h"

#include <inttypes.h>
#include <string.h>

#define MAX_LOSS_LINES 16
#define MAX_COLUMNS 100

static const char *text_of(json_object *object, const char *key)
{
	return tr_json_get_string(object, key, "");
}

/* A plan has the keys that this needs of a manifest. */
static char *tools_new(json_object *document)
{
	g_autoptr(tr_manifest) manifest = tr_manifest_from_json(document, NULL);

	g_assert(manifest);
	return tr_manifest_tools_new(manifest);
}

static void print_board(const struct tr_call *call, json_object *document)
{
	json_object *board = tr_json_get(document, "board");

	if (tr_json_get(document, "traces")) {
		g_autoptr(tr_manifest) manifest = tr_manifest_from_json(document, NULL);

		g_assert(manifest);
		tr_merged_traces_print(call, manifest);
		return;
	}
	tr_print(call, "Board    %s (%s): Linux %s, %s, %" PRId64 " CPUs\n", text_of(board, "name"),
		 text_of(board, "address"), text_of(board, "kernel"), text_of(board, "arch"),
		 tr_json_get_int(board, "cpus", 0));
}

static void print_warnings(const struct tr_call *call, json_object *document)
{
	g_auto(GStrv) warnings = tr_json_get_strv_new(document, "warnings");
	g_auto(GStrv) skipped =
		tr_json_get_strv_new(tr_json_get(document, "settings"), "skipped_events");
	g_autofree char *list = g_strjoinv(", ", skipped);

	if (*list)
		tr_print(call, "Skipped  optional events that the board lacks: %s\n", list);
	for (char **warning = warnings; *warning; warning++)
		tr_print(call, "Warning  %s\n", *warning);
}

void tr_plan_print(const struct tr_call *call, json_object *plan)
{
	g_auto(GStrv) lines = tr_json_get_strv_new(plan, "script");
	g_autofree char *tools = tools_new(plan);

	print_board(call, plan);
	tr_print(call, "Tool     %s: %s\n", tools, text_of(plan, "reason"));
	print_warnings(call, plan);
	tr_print(call, "\nThe request is valid. The board would do the equivalent of this:\n\n");
	for (char **line = lines; *line; line++)
		tr_print(call, "%s\n", *line);
	for (size_t i = 0; i < tr_json_length(tr_json_get(plan, "other_boards")); i++) {
		tr_print(call, "\n");
		tr_plan_print(call, tr_json_at(tr_json_get(plan, "other_boards"), i));
	}
}

static void print_lost(const struct tr_call *call, json_object *loss)
{
	json_object *details = tr_json_get(loss, "details");

	for (size_t i = 0; i < MIN(tr_json_length(details), MAX_LOSS_LINES); i++) {
		json_object *detail = tr_json_at(details, i);
		g_autofree char *cause = g_strdelimit(g_strdup(text_of(detail, "cause")), "_", ' ');

		tr_print(call, i ? "         " : "Lost     ");
		if (tr_json_get(detail, "cpu"))
			tr_print(call, "CPU %" PRId64 ": ", tr_json_get_int(detail, "cpu", 0));
		if (tr_json_get(detail, "events"))
			tr_print(call, "%" PRId64 " ", tr_json_get_int(detail, "events", 0));
		tr_print(call, "%s\n", g_str_equal(cause, "unread") ? "left unread" : cause);
	}
	if (tr_json_length(details) > MAX_LOSS_LINES)
		tr_print(call, "         and %zu more, in manifest.json\n",
			 tr_json_length(details) - MAX_LOSS_LINES);
}

static int64_t count_event_bytes(json_object *document)
{
	g_autoptr(tr_manifest) manifest = tr_manifest_from_json(document, NULL);

	g_assert(manifest);
	return manifest->event_bytes.known ? manifest->event_bytes.value :
					     tr_manifest_count_bytes(manifest);
}

static void print_data(const struct tr_call *call, json_object *manifest)
{
	g_autofree char *tools = tools_new(manifest);

	tr_print(call, "Data     %s of events from %s, verified by SHA-256\n",
		 tr_size_text(count_event_bytes(manifest)).s, tools);
}

static void print_program(const struct tr_call *call, json_object *manifest, const char *folder)
{
	json_object *program = tr_json_get(manifest, "program");
	json_object *first = tr_json_at(tr_json_get(manifest, "traces"), 0);
	g_autofree char *log =
		g_build_filename(folder, text_of(first, "path"), "program.log", NULL);

	if (!program)
		return;

	if (tr_json_get_bool(program, "terminated", false))
		tr_print(call, "Program  still ran at the end, and was terminated");
	else
		tr_print(call, "Program  exited with status %" PRId64,
			 tr_json_get_int(program, "exit_status", 0));
	tr_print(call, g_file_test(log, G_FILE_TEST_EXISTS) ? "; its output is in %s\n" : "\n",
		 log);
}

static void print_part(const struct tr_call *call, const char *name, int64_t ns, int64_t whole_ns)
{
	tr_print(call, "  %10.2f us %5.1f%%  %s\n", (double)ns / 1000,
		 100.0 * (double)ns / (double)MAX(whole_ns, 1), name);
}

/* In microseconds with two decimals, as rtla prints them. */
static void print_sample(const struct tr_call *call, json_object *sample)
{
	const struct tr_track_type *type = tr_track_type_find(text_of(sample, "kind"));
	int64_t from_ns = tr_json_get_int(sample, "from_ns", 0);
	int64_t ns = tr_json_get_int(sample, "to_ns", 0) - from_ns;
	json_object *parts = tr_json_get(sample, "parts");

	tr_print(call, "\nA %s of %.2f us on CPU %" PRId64 ", from %s",
		 type ? type->singular : "sample", (double)ns / 1000,
		 tr_json_get_int(sample, "cpu", 0), tr_timestamp_text(from_ns).s);
	if (tr_json_get(sample, "irq_latency_ns"))
		tr_print(call, "; its interrupt was %.2f us late",
			 (double)tr_json_get_int(sample, "irq_latency_ns", 0) / 1000);
	tr_print(call, "\n");
	for (size_t i = 0; i < tr_json_length(parts); i++)
		print_part(call, text_of(tr_json_at(parts, i), "name"),
			   tr_json_get_int(tr_json_at(parts, i), "ns", 0), ns);
	tr_print(call, "\n");
}

static void print_span(const struct tr_call *call, json_object *sample)
{
	const struct tr_track_type *type = tr_track_type_find(text_of(sample, "kind"));
	int64_t from_ns = tr_json_get_int(sample, "from_ns", 0);

	tr_print(call, "         %s of %s: %s%s, from %s\n", type ? type->name : "span",
		 text_of(sample, "name"),
		 tr_duration_text(tr_json_get_int(sample, "to_ns", 0) - from_ns).s,
		 tr_json_get_bool(sample, "unfinished", false) ? " and not over" : "",
		 tr_timestamp_text(from_ns).s);
}

static void print_spike(const struct tr_call *call, json_object *until, bool by_goal)
{
	if (tr_json_get_bool(until, "caught", false))
		tr_print(call, "Spike    caught: %s\n", text_of(until, "condition"));
	else if (by_goal)
		tr_print(call, "Spike    none in the trace: %s\n", text_of(until, "condition"));
	else
		tr_print(call, "Spike    none: the recording ended before '%s' held\n",
			 text_of(until, "condition"));
	if (tr_json_get(until, "sample") && tr_json_get_bool(until, "by_host", false))
		print_span(call, tr_json_get(until, "sample"));
	else if (tr_json_get(until, "sample"))
		print_sample(call, tr_json_get(until, "sample"));
	if (tr_json_get(until, "why")) {
		tr_print(call, "\n");
		tr_why_print(call->out, tr_json_get(until, "why"), call->columns, call->colour);
		tr_print(call, "\n");
	}
}

/* Relative to the working folder, if it is below that. */
static const char *shorten(const char *path)
{
	g_autofree char *here = g_get_current_dir();
	size_t length = strlen(here);

	return strncmp(path, here, length) == 0 && path[length] == '/' && path[length + 1] != '-' ?
		       path + length + 1 :
		       path;
}

void tr_manifest_print(const struct tr_call *call, json_object *manifest)
{
	const char *folder = shorten(text_of(manifest, "folder"));
	g_autoptr(GError) unread = NULL;
	g_autoptr(tr_report) report = tr_report_of_path(folder, &call->wait, &unread);

	tr_print(call, "Folder   %s (%s)\n", folder, text_of(manifest, "status"));
	print_board(call, manifest);
	print_data(call, manifest);
	print_lost(call, tr_json_get(manifest, "loss"));
	print_program(call, manifest, folder);
	print_warnings(call, manifest);
	if (tr_json_get(manifest, "until"))
		print_spike(call, tr_json_get(manifest, "until"),
			    g_str_equal(text_of(manifest, "ended_by"), "goal"));
	if (report)
		tr_report_print_summary(call->out, report, call->columns);
	else
		tr_print(call, "Loss     %s\nNote     there is no summary: %s\n",
			 text_of(tr_json_get(manifest, "loss"), "status"), unread->message);
}

static void print_wrapped(const struct tr_call *call, const char *lead, const char *text)
{
	g_autofree char *printable = tr_text_printable_new(text);
	g_autoptr(GString) lines = g_string_new(NULL);

	tr_cell_append_wrapped(lines, lead, printable, MIN(call->columns, MAX_COLUMNS));
	fputs(lines->str, call->out);
}

static void print_disturbance(const struct tr_call *call, json_object *recording)
{
	int64_t duration_ns = tr_json_get_int(recording, "duration_ns", 0);
	int64_t own_ns = tr_json_get_int(recording, "own_cpu_ns", -1);
	g_autoptr(GString) text = g_string_new(NULL);

	if (!duration_ns)
		return;

	g_string_printf(text, "%" PRId64 " events a second for %s, from %s",
			tr_json_get_int(recording, "events_per_second", 0),
			tr_duration_text(duration_ns).s, text_of(recording, "tools"));
	if (own_ns >= 0)
		g_string_append_printf(
			text, "; the threads of tracerec and SSH took %.1f%% of the CPUs' time",
			100.0 * (double)own_ns / (double)duration_ns /
				(double)tr_json_get_int(recording, "cpus", 1));
	print_wrapped(call, "Cost     ", text->str);
}

void tr_diagnostic_recording_print(const struct tr_call *call, json_object *recording)
{
	const char *folder = shorten(text_of(recording, "folder"));
	g_auto(GStrv) left_out = tr_json_get_strv_new(recording, "left_out");

	tr_print(call, "\nFolder   %s\n", folder);
	print_program(call, recording, folder);
	print_disturbance(call, recording);
	for (char **line = left_out; *line; line++)
		print_wrapped(call, "Missing  ", *line);
	print_warnings(call, recording);
}
