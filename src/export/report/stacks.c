/* SPDX-License-Identifier: MIT */
/* Call stacks: the hottest on a page, and all of them folded for flame graph tools. */
#include "analysis/labels.h"
#include "base/text.h"
#include "export/report/page.h"

#include <inttypes.h>

#define FRAMES_SHOWN 8

const char *const tr_report_stack_kinds[] = { "on-cpu", "off-cpu", "event", NULL };

static GPtrArray *stacks_new(json_object *report, const char *kind, bool with_idle)
{
	g_autofree char *key = g_strdelimit(g_strdup(kind), "-", '_');
	json_object *all = tr_json_get(report, "stacks");
	GPtrArray *rows = g_ptr_array_new();

	for (size_t i = 0; i < tr_json_length(all); i++) {
		json_object *row = tr_json_at(all, i);

		if (g_str_equal(tr_json_get_string(row, "kind", ""), key) &&
		    (with_idle || tr_json_get_int(row, "tid", -1) != 0))
			g_ptr_array_add(rows, row);
	}
	return rows;
}

/* Every stack taken at a switch starts with these, so they say nothing. */
static bool is_scheduler_frame(const char *name)
{
	return tr_symbol_is_tracers(name) || g_str_equal(name, "__schedule") ||
	       g_str_equal(name, "schedule");
}

static void append_frames(GString *out, json_object *stack, bool all)
{
	bool on_cpu = g_str_equal(tr_json_get_string(stack, "kind", ""), "on_cpu");
	json_object *frames = tr_json_get(stack, "frames");
	size_t left = tr_json_length(frames);

	while (!on_cpu && left > 1 &&
	       is_scheduler_frame(json_object_get_string(tr_json_at(frames, left - 1))))
		left--;
	for (size_t shown = 0; left && (all || shown < FRAMES_SHOWN); shown++) {
		json_object *frame = tr_json_at(frames, --left);
		size_t repeats = 1;

		for (; left && json_object_equal(frame, tr_json_at(frames, left - 1)); left--)
			repeats++;
		g_string_append_printf(out, "%s%s", shown ? " < " : "",
				       json_object_get_string(frame));
		if (repeats > 1)
			g_string_append_printf(out, " x%zu", repeats);
	}
	if (left)
		g_string_append(out, " < ...");
	if (!tr_json_length(frames))
		g_string_append(out, "(no stack)");
}

static void append_owner(GString *out, json_object *stack)
{
	const char *name = tr_json_get_string(stack, "name", "unknown thread");
	const char *process = tr_json_get_string(stack, "process", name);

	g_string_append(out, name);
	if (tr_json_get(stack, "tid"))
		g_string_append_printf(out, " (%" PRId64 ")", tr_json_get_int(stack, "tid", 0));
	if (!g_str_equal(process, name))
		g_string_append_printf(out, " of %s", process);
	if (tr_json_get(stack, "event"))
		g_string_append_printf(out, " at %s", tr_json_get_string(stack, "event", ""));
}

static void add_stacks(struct tr_page *page, json_object *report, const char *kind,
		       const char *title)
{
	g_autoptr(GPtrArray) rows = stacks_new(report, kind, false);
	size_t shown = page->style.top ? MIN((page->style.top + 1) / 2, rows->len) : rows->len;

	if (rows->len)
		tr_page_heading(page, title);
	for (size_t i = 0; i < shown; i++) {
		json_object *stack = rows->pdata[i];
		int64_t blocked_ns = tr_json_get_int(stack, "blocked_ns", 0);
		int64_t samples = tr_json_get_int(stack, "samples", 0);
		g_autoptr(GString) owner = g_string_new(NULL);
		g_autoptr(GString) frames = g_string_new(NULL);

		append_owner(owner, stack);
		append_frames(frames, stack, page->style.markdown || !page->style.top);
		tr_page_line(page, "%s: %s%s%s %s%s", owner->str,
			     blocked_ns ? tr_duration_text(blocked_ns).s : "",
			     blocked_ns ? " in " : "", tr_count_text(samples).s,
			     g_str_equal(kind, "off-cpu") ? "wait" : "sample",
			     samples == 1 ? "" : "s");
		tr_page_fact(page, "", "%s", frames->str);
	}
	tr_page_rest(page, shown, rows->len);
}

void tr_page_add_stacks(struct tr_page *page, json_object *report)
{
	static const struct tr_column columns[] = {
		{ "Function", "name", .type = TR_COLUMN_TEXT },
		{ "Self", "self_percent", .type = TR_COLUMN_PERCENT },
		{ "Samples", "self_samples", .type = TR_COLUMN_COUNT, 2 },
		{ "With callees", "percent", .type = TR_COLUMN_PERCENT, 1 },
		{ 0 },
	};
	g_autoptr(GPtrArray) functions = tr_page_rows_new(tr_json_get(report, "hot_functions"));
	json_object *samples = tr_json_get(report, "samples");
	int64_t idle = tr_json_get_int(samples, "idle", 0);
	g_autofree char *title =
		g_strdup_printf("Hottest functions in %s samples, leaving out %s of idle CPUs",
				tr_count_text(tr_json_get_int(samples, "on_cpu", 0) - idle).s,
				tr_count_text(idle).s);

	if (!idle)
		*strstr(title, ", leaving") = '\0';
	tr_page_table(page, title, columns, functions);
	add_stacks(page, report, "on-cpu", "Hottest stacks, innermost function first");
	add_stacks(page, report, "off-cpu", "Where threads block, innermost function first");
	add_stacks(page, report, "event", "Stacks at events, innermost function first");
}

/* The format has no escapes, so its separator is replaced. */
static void append_folded_frame(GString *line, const char *name)
{
	g_autofree char *safe = g_strdelimit(tr_text_printable_new(name), ";", ':');

	g_string_append_printf(line, "%s%s", line->len ? ";" : "", safe);
}

static char *folded_line_new(json_object *stack)
{
	const char *name = tr_json_get_string(stack, "name", "[unknown]");
	const char *process = tr_json_get_string(stack, "process", name);
	json_object *frames = tr_json_get(stack, "frames");
	GString *line = g_string_new(NULL);

	append_folded_frame(line, process);
	if (!g_str_equal(process, name))
		append_folded_frame(line, name);
	for (size_t i = 0; i < tr_json_length(frames); i++)
		append_folded_frame(line, json_object_get_string(tr_json_at(frames, i)));
	return g_string_free(line, false);
}

static int compare_lines(const void *a, const void *b, void *unused)
{
	return strcmp(a, b);
}

static int append_line(void *line, void *weight, void *out)
{
	if (*(int64_t *)weight)
		g_string_append_printf(out, "%s %" PRId64 "\n", (char *)line, *(int64_t *)weight);
	return false;
}

bool tr_report_append_folded(GString *out, json_object *report, const char *kind, GError **error)
{
	g_autoptr(GTree) weights = g_tree_new_full(compare_lines, NULL, g_free, g_free);
	g_autoptr(GPtrArray) rows = stacks_new(report, kind ? kind : "on-cpu", true);
	bool timed;

	for (size_t i = 1; !kind && !rows->len && tr_report_stack_kinds[i]; i++) {
		g_ptr_array_unref(rows);
		rows = stacks_new(report, tr_report_stack_kinds[i], true);
	}
	if (!rows->len) {
		tr_fail(error, TR_ERROR_USAGE, "the trace has no %s stacks", kind ? kind : "call");
		return tr_remedy(error, "record with --recipe cpu-profile or --recipe off-cpu");
	}

	timed = tr_json_get_int(rows->pdata[0], "blocked_ns", 0);
	for (unsigned int i = 0; i < rows->len; i++) {
		g_autofree char *line = folded_line_new(rows->pdata[i]);
		int64_t *weight = g_tree_lookup(weights, line);

		if (!weight) {
			weight = g_new0(int64_t, 1);
			g_tree_insert(weights, g_steal_pointer(&line), weight);
		}
		*weight += timed ? (tr_json_get_int(rows->pdata[i], "blocked_ns", 0) + 500) / 1000 :
				   tr_json_get_int(rows->pdata[i], "samples", 0);
	}
	g_tree_foreach(weights, append_line, out);
	return true;
}
