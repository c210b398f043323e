/* SPDX-License-Identifier: MIT */
/* Call stacks: the hottest on a page, and all of them folded for flame graph tools. */
#include "analysis/labels.h"
#include "base/text.h"
#include "export/report/page.h"
#include "query/report/boards.h"
#include "query/report/rows.h"
#include "query/report/samples.h"

#include <inttypes.h>

#define FRAMES_SHOWN 8

const char *const tr_report_stack_kinds[] = { "on-cpu", "off-cpu", "event", "graph", NULL };

/* `profile` is for stacks on a CPU, and else NULL. */
static GPtrArray *stacks_new(const tr_report *report, enum tr_stack_kind kind,
			     const struct tr_report_profile *profile, bool with_idle)
{
	GPtrArray *rows = g_ptr_array_new();

	for (unsigned int i = 0; i < report->stacks->len; i++) {
		struct tr_report_stack *row = report->stacks->pdata[i];

		if (row->kind == kind && (with_idle || row->who.tid != 0) &&
		    (!profile || g_str_equal(row->event, profile->event)))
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
	if (stack->kind == TR_STACK_AT_EVENT && stack->event)
		g_string_append_printf(out, " at %s", stack->event);
}

static void add_stacks(struct tr_page *page, const tr_report *report, enum tr_stack_kind kind,
		       const struct tr_report_profile *profile, const char *title)
{
	g_autoptr(GPtrArray) rows = stacks_new(report, kind, profile, false);
	size_t shown = page->style.top ? MIN((page->style.top + 1) / 2, rows->len) : rows->len;

	if (rows->len)
		tr_page_heading(page, title);
	for (size_t i = 0; i < shown; i++) {
		const struct tr_report_stack *stack = rows->pdata[i];
		g_autoptr(GString) thread = g_string_new(NULL);
		g_autoptr(GString) frames = g_string_new(NULL);

		append_thread(thread, stack);
		g_string_append(thread, ": ");
		if (stack->blocked_ns)
			g_string_append_printf(thread, "%s in ",
					       tr_duration_text(stack->blocked_ns).s);
		else if (profile && profile->periods_vary)
			g_string_append_printf(
				thread, "%.1f%% in ",
				tr_percent_of(stack->period,
					      profile->period - profile->idle_period));
		append_frames(frames, stack, page->style.markdown || !page->style.top);
		tr_page_line(page, "%s%s %s%s", thread->str, tr_count_text(stack->samples).s,
			     kind == TR_STACK_OFF_CPU ? "wait" : "sample",
			     stack->samples == 1 ? "" : "s");
		tr_page_fact(page, "", "%s", frames->str);
	}
	tr_page_rest(page, shown, rows->len);
}

static void overhead_text(GString *out, const void *item)
{
	const struct tr_report_function *row = item;

	if (row->overhead_percent != row->self_percent)
		g_string_append_printf(out, "%.1f%%", row->overhead_percent);
}

/* The shares that `perf report` gives, to as many digits. */
static void share_text(GString *out, const void *row)
{
	g_string_append_printf(out, "%.2f%%", ((const struct tr_report_command *)row)->percent);
}

static void add_profile(struct tr_page *page, const tr_report *report,
			const struct tr_report_profile *profile)
{
	static const struct tr_column function_columns[] = {
		{ "Function", 0, TR_SHOW(TEXT, tr_report_function, name) },
		{ "Self", 0, TR_SHOW(PERCENT, tr_report_function, self_percent) },
		{ "Samples", 2, TR_SHOW(COUNT, tr_report_function, self_samples) },
		{ "With callees", 1, TR_SHOW(PERCENT, tr_report_function, percent) },
		{ "Self, idle counted", 3, TR_MAKE(PERCENT, overhead_text) },
		{ 0 },
	};
	static const struct tr_column command_columns[] = {
		{ "Thread name", 0, TR_SHOW(TEXT, tr_report_command, name) },
		{ "Share", 0, TR_MAKE(PERCENT, share_text) },
		{ "Samples", 1, TR_SHOW(COUNT, tr_report_command, samples) },
		{ "Period", 2, TR_SHOW(COUNT, tr_report_command, period) },
		{ 0 },
	};
	g_autoptr(GPtrArray) functions = tr_report_functions_new(report, profile);
	g_autofree char *event = tr_text_printable_new(profile->event);
	g_autoptr(GString) title = g_string_new(NULL);

	g_string_printf(title, "Hottest functions in %s samples of %s",
			tr_count_text(profile->samples - profile->idle_samples).s, event);
	if (profile->periods_vary)
		g_string_append(title, ", by period");
	if (profile->idle_samples)
		g_string_append_printf(title, ", leaving out %s of idle CPUs",
				       tr_count_text(profile->idle_samples).s);
	tr_page_table(page, title->str, function_columns, functions);

	g_string_printf(title, "Threads in all %s samples of %s", tr_count_text(profile->samples).s,
			event);
	tr_page_table(page, title->str, command_columns, profile->commands);

	g_string_assign(title, "Hottest stacks");
	if (report->profiles->len > 1)
		g_string_append_printf(title, " of %s", event);
	g_string_append(title, ", innermost function first");
	add_stacks(page, report, TR_STACK_ON_CPU, profile, title->str);
}

void tr_page_add_stacks(struct tr_page *page, const tr_report *report)
{
	for (unsigned int i = 0; i < report->profiles->len; i++)
		add_profile(page, report, report->profiles->pdata[i]);
	add_stacks(page, report, TR_STACK_OFF_CPU, NULL,
		   "Where threads block, innermost function first");
	add_stacks(page, report, TR_STACK_AT_EVENT, NULL,
		   "Stacks at events, innermost function first");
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

/* Where all samples weigh the same, their number says more. Boards can differ in that too. */
static bool goes_by_period(const tr_report *report, const struct tr_report_profile *profile)
{
	for (unsigned int i = 0; i < report->profiles->len; i++) {
		const struct tr_report_profile *other = report->profiles->pdata[i];

		if (g_str_equal(other->event, profile->event) &&
		    (other->periods_vary ||
		     other->period / other->samples != profile->period / profile->samples))
			return true;
	}
	return false;
}

bool tr_report_append_folded(GString *out, const tr_report *report, const char *kind,
			     const struct tr_report_profile *profile, GError **error)
{
	g_autoptr(GTree) weights = g_tree_new_full(compare_lines, NULL, g_free, g_free);
	g_autoptr(GPtrArray) rows = g_ptr_array_new();
	bool timed;

	for (unsigned int i = 0; i < TR_N_STACK_KINDS && !rows->len; i++) {
		if (kind && !g_str_equal(kind, tr_report_stack_kinds[i]))
			continue;
		g_ptr_array_unref(rows);
		rows = stacks_new(report, i, i == TR_STACK_ON_CPU ? profile : NULL, true);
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
		if (stack->kind == TR_STACK_ON_CPU && goes_by_period(report, profile))
			tr_period_add(weight, stack->period);
		else
			*weight += timed ? (stack->blocked_ns + 500) / 1000 : stack->samples;
	}
	g_tree_foreach(weights, append_line, out);
	return true;
}
