/* SPDX-License-Identifier: MIT */
#include "export/why/why-text.h"

#include "base/text.h"
#include "base/units.h"
#include "export/cell.h"

#define MAX_COLUMNS 100
#define BAR_WIDTH 24
#define MAX_FRAMES 5

static const struct {
	const char *key, *label;
} states[] = {
	{ "running_ns", "running" }, { "waiting_for_cpu_ns", "waiting for a CPU" },
	{ "blocked_ns", "blocked" }, { "interrupted_ns", "interrupted" },
	{ "unknown_ns", "unknown" },
};

struct page {
	GString *out;
	json_object *why;
	int64_t window_ns;
	int columns;
	bool colour;
};

static int64_t number(json_object *object, const char *key)
{
	return tr_json_get_int(object, key, 0);
}

/* Labels are printable already. */
static const char *label(json_object *row, const char *key)
{
	return tr_json_get_string(tr_json_get(row, key), "label", "");
}

static void heading(struct page *page, const char *text)
{
	g_string_append_printf(page->out, page->colour ? "\n\033[1m%s\033[0m\n" : "\n%s\n", text);
}

static void start_row(struct page *page, int64_t ns)
{
	g_string_append_printf(page->out, "  %9s %5.1f%%  ", tr_duration_text(ns).s,
			       100.0 * (double)ns / (double)page->window_ns);
}

static void print_states(struct page *page)
{
	json_object *window = tr_json_get(page->why, "window");
	g_autofree char *title = g_strdup_printf("Time from %s to %s",
						 tr_timestamp_text(number(window, "from_ns")).s,
						 tr_timestamp_text(number(window, "to_ns")).s);

	heading(page, title);
	for (size_t i = 0; i < G_N_ELEMENTS(states); i++) {
		int64_t ns = number(tr_json_get(page->why, "states"), states[i].key);
		int bar = (int)((double)ns * BAR_WIDTH / (double)page->window_ns + 0.5);

		if (!ns)
			continue;
		start_row(page, ns);
		g_string_append_printf(page->out, "%-*s%.*s\n", bar ? 19 : 0, states[i].label, bar,
				       "########################");
	}
}

static void print_path_row(struct page *page, json_object *row)
{
	const char *separator = ": ";

	start_row(page, number(row, "ns"));
	g_string_append_printf(page->out, "%*s%s", (int)number(row, "depth") * 2, "",
			       label(row, "actor"));
	for (size_t i = 0; number(row, "depth") && i < G_N_ELEMENTS(states); i++) {
		int64_t ns = number(tr_json_get(row, "states"), states[i].key);

		if (!ns || ns < number(row, "ns") / 20)
			continue;
		g_string_append_printf(page->out, "%s%s %s", separator, states[i].label,
				       tr_duration_text(ns).s);
		separator = ", ";
	}
	g_string_append_c(page->out, '\n');
}

static void end_with_longest(struct page *page, json_object *row)
{
	if (number(row, "count") > 1)
		g_string_append_printf(
			page->out, "\n%22s%" G_GINT64_FORMAT " pieces, the longest %s", "",
			number(row, "count"), tr_duration_text(number(row, "longest_ns")).s);
	g_string_append_printf(page->out, " at %s\n",
			       tr_timestamp_text(number(row, "longest_at_ns")).s);
}

static bool is_subject(const struct page *page, json_object *row)
{
	json_object *thread = tr_json_get(row, "thread"),
		    *subject = tr_json_get(page->why, "thread");

	return number(thread, "id") == number(subject, "id") &&
	       json_object_equal(tr_json_get(thread, "board"), tr_json_get(subject, "board"));
}

static bool is_inversion(const struct page *page, json_object *row)
{
	json_object *inversions = tr_json_get(page->why, "inversions");

	for (size_t i = 0; i < tr_json_length(inversions); i++) {
		json_object *inversion = tr_json_at(inversions, i);

		if (!strcmp(label(row, "by"), label(inversion, "by")) &&
		    !strcmp(label(row, "thread"), label(inversion, "thread")))
			return true;
	}
	return false;
}

static void print_holder(struct page *page, json_object *row)
{
	start_row(page, number(row, "ns"));
	g_string_append(page->out, label(row, "by"));
	if (!is_subject(page, row))
		g_string_append_printf(page->out, " ahead of %s", label(row, "thread"));
	if (is_inversion(page, row))
		g_string_append(page->out, ": priority inversion");
	end_with_longest(page, row);
}

/* On one line, from the first function that is not the scheduler's. */
static void print_frames(struct page *page, json_object *stack, size_t count, const char *lead)
{
	g_autoptr(GString) line = g_string_new(NULL);
	size_t shown = 0;

	for (size_t i = 0; i < count && shown < MAX_FRAMES; i++) {
		const char *frame = json_object_get_string(tr_json_at(stack, i));

		if (!shown && i + 1 < count && g_str_has_suffix(frame, "schedule"))
			continue;
		g_string_append(line, shown++ ? " < " : lead);
		tr_text_append_printable(line, frame, -1);
		if (shown == MAX_FRAMES && i + 1 < count)
			g_string_append(line, " < ...");
	}
	if (shown)
		tr_cell_append_wrapped(page->out, "                      ", line->str,
				       page->columns);
}

/* The kernel's frames would leave no room for the program's, so those get a line of their own. */
static void print_stack(struct page *page, json_object *row)
{
	json_object *whole = tr_json_get(row, "stack"), *user = tr_json_get(row, "user_stack");

	print_frames(page, whole, tr_json_length(whole) - tr_json_length(user), "");
	print_frames(page, user, tr_json_length(user), "called from ");
}

static void print_wait(struct page *page, json_object *row)
{
	const char *call = tr_json_get_string(row, "call", NULL);

	start_row(page, number(row, "ns"));
	g_string_append(page->out, label(row, "thread"));
	if (call) {
		g_string_append(page->out, " in ");
		tr_text_append_printable(page->out, call, -1);
	}
	g_string_append_printf(page->out, " for %s", label(row, "by"));
	end_with_longest(page, row);
	print_stack(page, row);
}

static void print_hot_stack(struct page *page, json_object *row)
{
	g_string_append_printf(page->out, "  %8" G_GINT64_FORMAT " samples  %s\n",
			       number(row, "samples"), label(row, "thread"));
	print_stack(page, row);
}

static void print_step(struct page *page, json_object *row)
{
	const char *state = tr_json_get_string(row, "state", ""), *by = label(row, "by");
	int cpu = (int)tr_json_get_int(row, "cpu", -1);

	g_string_append_printf(page->out, "  %s %9s  %s ",
			       tr_timestamp_text(number(row, "at_ns")).s,
			       tr_duration_text(number(row, "ns")).s, label(row, "thread"));
	if (!strcmp(state, "running"))
		g_string_append_printf(page->out, "runs on CPU %d\n", cpu);
	else if (!strcmp(state, "waiting_for_cpu"))
		g_string_append_printf(page->out, "waits for CPU %d%s%s\n", cpu,
				       *by ? ", held by " : "", by);
	else if (!strcmp(state, "interrupted"))
		g_string_append_printf(page->out, "is interrupted by %s\n", by);
	else if (!strcmp(state, "blocked"))
		g_string_append_printf(page->out, "%s%s\n", *by ? "waits for " : "is blocked", by);
	else
		g_string_append(page->out, "is not seen\n");
}

static void print_unknown(struct page *page, json_object *row)
{
	tr_cell_append_wrapped(page->out, "  - ", tr_json_get_string(row, "text", ""),
			       page->columns);
}

static bool shows_a_place(json_object *waits)
{
	for (size_t i = 0; i < tr_json_length(waits); i++)
		if (tr_json_get_string(tr_json_at(waits, i), "call", NULL) ||
		    tr_json_length(tr_json_get(tr_json_at(waits, i), "stack")))
			return true;
	return false;
}

static void print_list(struct page *page, const char *key, const char *title, size_t least,
		       void (*print_row)(struct page *page, json_object *row))
{
	json_object *rows = tr_json_get(page->why, key);

	if (tr_json_length(rows) < least)
		return;
	heading(page, title);
	for (size_t i = 0; i < tr_json_length(rows); i++)
		print_row(page, tr_json_at(rows, i));
}

void tr_why_print(FILE *out, json_object *why, int columns, bool colour)
{
	g_autoptr(GString) text = g_string_new(NULL);
	struct page page = { text, why, number(tr_json_get(why, "window"), "duration_ns"),
			     columns > 0 ? MIN(columns, MAX_COLUMNS) : MAX_COLUMNS, colour };
	g_auto(GStrv) sentences = tr_json_get_strv_new(why, "summary");
	g_autofree char *paragraph = g_strjoinv(" ", sentences);
	const char *command = tr_json_get_string(why, "record_command", NULL);

	tr_cell_append_wrapped(text, "", paragraph, page.columns);
	print_states(&page);
	print_list(&page, "path", "Critical path (each waited for those indented below it)", 2,
		   print_path_row);
	print_list(&page, "cpu_holders", "Who held the CPU", 1, print_holder);
	print_list(&page, "interrupts", "Interrupts", 1, print_holder);
	if (shows_a_place(tr_json_get(why, "waits")))
		print_list(&page, "waits", "Where it blocked", 1, print_wait);
	print_list(&page, "hot_stacks", "Hot stacks", 1, print_hot_stack);
	print_list(&page, "steps", "Longest steps", 1, print_step);
	print_list(&page, "unknowns", "What the trace cannot tell", 1, print_unknown);
	if (command)
		g_string_append_printf(text, "  To find out:\n    %s\n", command);
	fputs(text->str, out);
}
