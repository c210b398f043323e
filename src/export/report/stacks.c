/* SPDX-License-Identifier: MIT */
/* Call stacks: the hottest on a page, and all of them folded for flame graph tools. */
#include "analysis/labels.h"
#include "base/text.h"
#include "export/report/page.h"
#include "query/report/boards.h"

#include <inttypes.h>

#define FRAMES_SHOWN 8

const char *const tr_report_stack_kinds[] = { "on-cpu", "off-cpu", "event", "graph", NULL };

static GPtrArray *stacks_new(const tr_report *report, enum tr_stack_kind kind, bool with_idle)
{
	GPtrArray *rows = g_ptr_array_new();

	for (unsigned int i = 0; i < report->stacks->len; i++) {
		struct tr_report_stack *row = report->stacks->pdata[i];

		if (row->kind == kind && (with_idle || row->who.tid != 0))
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

static void append_frames(GString *out, const struct tr_report_stack *stack, bool all)
{
	size_t left = stack->depth;

	while (stack->kind != TR_STACK_ON_CPU && left > 1 &&
	       is_scheduler_frame(stack->frames[left - 1]))
		left--;
	for (size_t shown = 0; left && (all || shown < FRAMES_SHOWN); shown++) {
		const char *frame = stack->frames[--left];
		size_t repeats = 1;

		for (; left && g_str_equal(frame, stack->frames[left - 1]); left--)
			repeats++;
		g_string_append_printf(out, "%s%s", shown ? " < " : "", frame);
		if (repeats > 1)
			g_string_append_printf(out, " x%zu", repeats);
	}
	if (left)
		g_string_append(out, " < ...");
	if (!stack->depth)
		g_string_append(out, "(no stack)");
}

static void append_thread(GString *out, const struct tr_report_stack *stack)
{
	const char *name = stack->who.name ?: "unknown thread";

	g_string_append(out, name);
	if (stack->who.tid != TR_UNKNOWN)
		g_string_append_printf(out, " (%" PRId64 ")", stack->who.tid);
	if (stack->process && !g_str_equal(stack->process, name))
		g_string_append_printf(out, " of %s", stack->process);
	if (stack->event)
		g_string_append_printf(out, " at %s", stack->event);
}

static void add_stacks(struct tr_page *page, const tr_report *report, enum tr_stack_kind kind,
		       const char *title)
{
	g_autoptr(GPtrArray) rows = stacks_new(report, kind, false);
	size_t shown = page->style.top ? MIN((page->style.top + 1) / 2, rows->len) : rows->len;

	if (rows->len)
		tr_page_heading(page, title);
	for (size_t i = 0; i < shown; i++) {
		const struct tr_report_stack *stack = rows->pdata[i];
		g_autoptr(GString) thread = g_string_new(NULL);
		g_autoptr(GString) frames = g_string_new(NULL);

		append_thread(thread, stack);
		append_frames(frames, stack, page->style.markdown || !page->style.top);
		tr_page_line(page, "%s: %s%s%s %s%s", thread->str,
			     stack->blocked_ns ? tr_duration_text(stack->blocked_ns).s : "",
			     stack->blocked_ns ? " in " : "", tr_count_text(stack->samples).s,
			     kind == TR_STACK_OFF_CPU ? "wait" : "sample",
			     stack->samples == 1 ? "" : "s");
		tr_page_fact(page, "", "%s", frames->str);
	}
	tr_page_rest(page, shown, rows->len);
}

void tr_page_add_stacks(struct tr_page *page, const tr_report *report)
{
	static const struct tr_column columns[] = {
		{ "Function", 0, TR_SHOW(TEXT, tr_report_function, name) },
		{ "Self", 0, TR_SHOW(PERCENT, tr_report_function, self_percent) },
		{ "Samples", 2, TR_SHOW(COUNT, tr_report_function, self_samples) },
		{ "With callees", 1, TR_SHOW(PERCENT, tr_report_function, percent) },
		{ 0 },
	};
	g_autoptr(GString) title = g_string_new(NULL);

	g_string_printf(title, "Hottest functions in %s samples",
			tr_count_text(report->samples[TR_STACK_ON_CPU] - report->idle_samples).s);
	if (report->idle_samples)
		g_string_append_printf(title, ", leaving out %s of idle CPUs",
				       tr_count_text(report->idle_samples).s);
	tr_page_table(page, title->str, columns, report->functions);
	add_stacks(page, report, TR_STACK_ON_CPU, "Hottest stacks, innermost function first");
	add_stacks(page, report, TR_STACK_OFF_CPU, "Where threads block, innermost function first");
	add_stacks(page, report, TR_STACK_AT_EVENT, "Stacks at events, innermost function first");
}

/* The format has no escapes, so its separator is replaced. */
static void append_folded_frame(GString *line, const char *name)
{
	g_autofree char *safe = g_strdelimit(tr_text_printable_new(name), ";", ':');

	g_string_append_printf(line, "%s%s", line->len ? ";" : "", safe);
}

static char *folded_line_new(const struct tr_report_stack *stack, const char *board)
{
	const char *name = stack->who.name ?: "[unknown]";
	const char *process = stack->process ?: name;
	GString *line = g_string_new(NULL);

	if (board)
		append_folded_frame(line, board);
	append_folded_frame(line, process);
	if (!g_str_equal(process, name))
		append_folded_frame(line, name);
	for (size_t i = 0; i < stack->depth; i++)
		append_folded_frame(line, stack->frames[i]);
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

bool tr_report_append_folded(GString *out, const tr_report *report, const char *kind,
			     GError **error)
{
	g_autoptr(GTree) weights = g_tree_new_full(compare_lines, NULL, g_free, g_free);
	g_autoptr(GPtrArray) rows = g_ptr_array_new();
	bool timed;

	for (unsigned int i = 0; i < TR_N_STACK_KINDS && !rows->len; i++) {
		if (kind && !g_str_equal(kind, tr_report_stack_kinds[i]))
			continue;
		g_ptr_array_unref(rows);
		rows = stacks_new(report, i, true);
	}
	if (!rows->len) {
		tr_fail(error, TR_ERROR_USAGE, "the trace has no %s stacks", kind ? kind : "call");
		return tr_remedy(
			error,
			"record with --recipe cpu-profile, --recipe off-cpu or --graph-roots FUNCTION");
	}

	timed = ((const struct tr_report_stack *)rows->pdata[0])->blocked_ns;
	for (unsigned int i = 0; i < rows->len; i++) {
		const struct tr_report_stack *stack = rows->pdata[i];
		g_autofree char *line =
			folded_line_new(stack, tr_report_get_row_board(report, stack));
		int64_t *weight = g_tree_lookup(weights, line);

		if (!weight) {
			weight = g_new0(int64_t, 1);
			g_tree_insert(weights, g_steal_pointer(&line), weight);
		}
		*weight += timed ? (stack->blocked_ns + 500) / 1000 : stack->samples;
	}
	g_tree_foreach(weights, append_line, out);
	return true;
}
