/* SPDX-License-Identifier: MIT */
/*
 * Page faults. No tracepoint marks the end of one, so they are timed as calls of handle_mm_fault(),
 * from a function graph or a pair of probes. The tracepoints at their start are only counted.
 */
#include "analysis/graph.h"
#include "analysis/module.h"

#define HANDLER "handle_mm_fault"

const struct tr_track_type tr_track_type_page_fault = {
	.name = "page_fault",
	.title = "Page faults",
	.short_title = "Page faults",
	.singular = "page fault",
	.cause = "page_faults",
	.subject = "Thread",
	.id_title = "TID",
	.row_title = "page faults",
	.options = "--probe " HANDLER,
	.flags = TR_TRACK_LATENCY | TR_TRACK_SUMS | TR_TRACK_BY_THREAD,
};

const struct tr_track_type tr_track_type_fault_entry = {
	.name = "fault_entry",
	.title = "Page faults taken",
	.singular = "page fault",
	.subject = "Thread",
	.id_title = "TID",
	.options = "--events page_fault_user,page_fault_kernel",
	.shape = TR_INSTANTS,
	.flags = TR_TRACK_COUNTED | TR_TRACK_BY_THREAD,
};

struct faults {
	bool has_entries;
	/* Looking up a symbol is too slow for each call. */
	struct function {
		uint64_t address;
		bool is_handler;
	} functions[4096];
};

static bool has_thread(const struct tr_pass *pass)
{
	return pass->thread && pass->thread->tid;
}

static struct tr_span span_of(const struct tr_pass *pass)
{
	return (struct tr_span){ .start_ns = pass->event->ts_ns,
				 .end_ns = pass->event->ts_ns,
				 .thread = pass->thread,
				 .name = "page fault",
				 .id = pass->thread->tid,
				 .cpu = pass->event->cpu };
}

static struct tr_slice *get_open(struct tr_pass *pass)
{
	return tr_slice_get_innermost(pass, &tr_track_type_page_fault, pass->thread);
}

static void on_begin(struct tr_pass *pass, const struct tr_field *args)
{
	if (!has_thread(pass))
		return;
	/* Its end was missed, or it is this same fault, which both a graph and a probe report. */
	tr_slice_drop(pass, get_open(pass));
	tr_slice_begin(pass, &tr_track_type_page_fault, 0, span_of(pass));
}

static void on_end(struct tr_pass *pass, const struct tr_field *args)
{
	tr_slice_end(pass, get_open(pass));
}

static bool is_handler(struct tr_pass *pass)
{
	struct faults *faults = pass->state;
	uint64_t address = pass->event->func.address;
	struct function *function =
		&faults->functions[(address ^ address >> 4) % G_N_ELEMENTS(faults->functions)];

	if (function->address != address)
		*function = (struct function){
			address, !g_strcmp0(tr_trace_get_symbol(pass->trace, address), HANDLER)
		};
	return function->is_handler;
}

static void on_call(struct tr_pass *pass, const struct tr_field *args)
{
	((struct faults *)pass->state)->has_entries = true;
	if (is_handler(pass))
		on_begin(pass, args);
}

static void on_return(struct tr_pass *pass, const struct tr_field *args)
{
	const struct faults *faults = pass->state;
	struct tr_call_times times;
	struct tr_span span;

	if (!is_handler(pass) || !has_thread(pass))
		return;
	if (faults->has_entries || get_open(pass)) {
		on_end(pass, args);
	} else if (tr_graph_get_times(pass->cursor, pass->event, &times) &&
		   times.return_ns - times.call_ns <= pass->event->ts_ns) {
		span = span_of(pass);
		span.start_ns -= times.return_ns - times.call_ns;
		tr_pass_deliver_past(pass, &tr_track_type_page_fault, span);
	}
}

static void on_taken(struct tr_pass *pass, const struct tr_field *args)
{
	if (has_thread(pass))
		tr_pass_deliver(pass, &tr_track_type_fault_entry, span_of(pass));
}

const struct tr_module tr_module_faults = {
	.wants =
		(const struct tr_want[]){
			{ .kind = TR_EVENT_FUNC_ENTRY, .handle = on_call },
			{ .kind = TR_EVENT_FUNC_EXIT, .handle = on_return },
			/* The names that perf, LTTng, kprobes and fprobes give by themselves. */
			{ HANDLER, .handle = on_begin },
			{ HANDLER "__return", .handle = on_end },
			{ HANDLER "_entry", .handle = on_begin },
			{ HANDLER "_exit", .handle = on_end },
			{ HANDLER "_return", .handle = on_end },
			{ "p_" HANDLER "_0", .handle = on_begin },
			{ "r_" HANDLER "_0", .handle = on_end },
			{ HANDLER "__entry", .handle = on_begin },
			{ HANDLER "__exit", .handle = on_end },
			{ "page_fault_user", .handle = on_taken },
			{ "page_fault_kernel", .handle = on_taken },
			{ 0 },
		},
	.state_size = sizeof(struct faults),
};
