/* SPDX-License-Identifier: MIT */
#include "trace/machines.h"

#include "base/json.h"
#include "base/suggest.h"
#include "base/text.h"
#include "base/units.h"
#include "trace/internal.h"
#include "trace/manifest.h"

const struct tr_param tr_machine_params[] = {
	{ "board", TR_TYPE_STRING, .metavar = "NAME", .help = "of several boards, only this one" },
	{ 0 },
};

static const struct tr_machine *get_entry(const struct tr_trace *trace, unsigned int machine)
{
	return &g_array_index(trace->info.machines, struct tr_machine, machine);
}

struct tr_trace *tr_trace_get_machine(struct tr_trace *trace, unsigned int machine)
{
	return trace->views ? trace->views->pdata[machine] : trace;
}

const char *tr_trace_get_board(const struct tr_trace *trace, unsigned int machine)
{
	return trace->views && trace->views->len > 1 ?
		       ((const struct tr_trace *)trace->views->pdata[machine])->board :
		       NULL;
}

const char *tr_trace_get_own_board(const struct tr_trace *trace)
{
	return trace->board;
}

static GPtrArray *names_new(const struct tr_trace *trace)
{
	const tr_manifest *manifest = trace->info.manifest;
	GPtrArray *names = g_ptr_array_new();

	for (unsigned int i = 0; trace->views && i < trace->views->len; i++)
		g_ptr_array_add(names, ((struct tr_trace *)trace->views->pdata[i])->board);
	if (!trace->views && manifest && manifest->board && manifest->board->name)
		g_ptr_array_add(names, manifest->board->name);
	if (!trace->views && trace->info.hostname)
		g_ptr_array_add(names, trace->info.hostname);
	return names;
}

bool tr_trace_find_machine(const struct tr_trace *trace, const char *name, unsigned int *machine,
			   GError **error)
{
	g_autoptr(GPtrArray) names = names_new(trace);
	g_autofree char *list = tr_strings_join_new(names, ", ");
	g_autofree char *near = NULL;

	if (g_ptr_array_find_with_equal_func(names, name, g_str_equal, machine)) {
		*machine = trace->views ? *machine : 0;
		return true;
	}
	near = tr_suggest_new(name, (const char *const *)names->pdata, names->len);
	tr_fail(error, TR_ERROR_NOT_FOUND, "the trace has no board '%s'%s", name, near);
	return trace->views ? tr_remedy(error, "its boards are %s", list) :
			      tr_remedy(error, "it is of one board, so leave out --board");
}

bool tr_trace_check_one_machine(const struct tr_trace *trace, GError **error)
{
	g_autoptr(GPtrArray) names = NULL;
	g_autofree char *list = NULL;

	if (tr_trace_count_machines(trace) == 1)
		return true;

	names = names_new(trace);
	list = tr_strings_join_new(names, ", ");
	tr_fail(error, TR_ERROR_USAGE, "this takes one board at a time, and the trace has %u",
		tr_trace_count_machines(trace));
	return tr_remedy(error, "choose one with --board: %s", list);
}

static uint64_t add_errors(uint64_t a, uint64_t b)
{
	return a > INT64_MAX || b > INT64_MAX - a ? TR_CLOCK_ERROR_UNKNOWN : a + b;
}

uint64_t tr_trace_get_clock_error_ns(const struct tr_trace *trace)
{
	uint64_t largest_ns = 0;

	for (unsigned int a = 0; a < tr_trace_count_machines(trace); a++) {
		for (unsigned int b = 0; b < a; b++)
			largest_ns = MAX(largest_ns, add_errors(get_entry(trace, a)->error_ns,
								get_entry(trace, b)->error_ns));
	}
	return largest_ns;
}

void tr_trace_describe_clocks(const struct tr_trace *trace, json_object *object)
{
	uint64_t error_ns = tr_trace_get_clock_error_ns(trace);

	tr_json_set(object, "clock_error_ns",
		    error_ns == TR_CLOCK_ERROR_UNKNOWN ? NULL : json_object_new_uint64(error_ns));
}

static bool has_given_offset(const struct tr_machine *machine)
{
	return !g_strcmp0(machine->aligned_by, "offset");
}

/* A given offset is from the first machine's clock, which that machine knows without error. */
static uint64_t get_error_beside(const struct tr_machine *machine, const struct tr_machine *other)
{
	if (!machine->aligned_by && has_given_offset(other))
		return 0;
	if (machine->error_ns == TR_CLOCK_ERROR_UNKNOWN && has_given_offset(machine))
		return TR_GIVEN_OFFSET_ERROR_NS;
	return machine->error_ns;
}

uint64_t tr_trace_get_error_between(const struct tr_trace *trace, unsigned int a, unsigned int b)
{
	const struct tr_machine *one = get_entry(trace, a), *other = get_entry(trace, b);

	return add_errors(get_error_beside(one, other), get_error_beside(other, one));
}

char *tr_trace_clock_text_new(const struct tr_trace *trace)
{
	uint64_t error_ns = tr_trace_get_clock_error_ns(trace);
	bool is_given = true;

	if (error_ns != TR_CLOCK_ERROR_UNKNOWN)
		return g_strdup_printf(
			"The boards' clocks agree within %s. Events of two boards that lie closer may have happened in either order.",
			tr_duration_text((int64_t)error_ns).s);

	for (unsigned int i = 1; i < tr_trace_count_machines(trace); i++)
		is_given &= tr_trace_get_error_between(trace, 0, i) != TR_CLOCK_ERROR_UNKNOWN;
	if (is_given)
		return g_strdup_printf(
			"Nothing measured the error between the boards' clocks. The offset that was given is taken to be right within %s.",
			tr_duration_text(TR_GIVEN_OFFSET_ERROR_NS).s);
	return g_strdup(
		"Nothing bounds the error between the boards' clocks, so the order of two boards' events is unknown.");
}

void tr_error_add_board(GError **sum, const char *board, GError *cause)
{
	g_autoptr(GError) earlier = g_steal_pointer(sum), own = cause;
	const GError *first = earlier ?: own;
	g_autofree char *before = earlier ? tr_error_cause_new(earlier) : NULL;
	g_autofree char *text = tr_error_cause_new(own);

	*sum = g_error_new(first->domain, first->code, "%s%son %s, %s", before ?: "",
			   before ? "; " : "", board, text);
	if (tr_error_get_remedy(first))
		tr_remedy(sum, "%s", tr_error_get_remedy(first));
}

char *tr_board_sentence_new(const char *board, const char *text)
{
	g_autofree char *whole = board ? g_strdup_printf("On %s: %s", board, text) : NULL;

	return tr_text_printable_new(whole ?: text);
}
