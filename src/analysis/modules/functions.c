/* SPDX-License-Identifier: MIT */
/* The calls of a function graph, and those that the function tracer saw begin. */
#include "analysis/graph.h"
#include "analysis/module.h"

/* An exit is written at most this long after its own time, unless the two clocks have drifted. */
#define MAX_EXIT_LAG_NS 200000

const struct tr_track_type tr_track_type_function = {
	.name = "function",
	.compared = true,
	.title = "Functions",
	.short_title = "Functions",
	.singular = "call",
	.subject = "Function",
	.row_title = "functions",
	.options = "--graph-roots FUNCTION",
	.flags = TR_TRACK_LATENCY | TR_TRACK_NESTS | TR_TRACK_SELF_TIME | TR_TRACK_SUMS |
		 TR_TRACK_ADDRESS | TR_TRACK_CODE,
	.order = 13,
};

const struct tr_track_type tr_track_type_function_entry = {
	.name = "function_entry",
	.title = "Function calls",
	.singular = "call",
	.subject = "Function",
	.options = "--tracer function --functions GLOBS",
	.shape = TR_INSTANTS,
	.flags = TR_TRACK_COUNTED | TR_TRACK_ADDRESS | TR_TRACK_CODE,
};

/* The calls at one depth whose caller has not returned yet. */
struct callees {
	int32_t depth;
	uint64_t ns;
};

struct functions {
	bool has_entries;
	/* For a graph without them. */
	GHashTable *callees; /* arrays, deepest last, by thread or by an idle task's CPU */
	uint64_t offset_ns;  /* from the exits' own times to the trace's; may wrap around */
};

static void on_entry(struct tr_pass *pass, const struct tr_field *args)
{
	uint64_t address = pass->event->func.address;

	((struct functions *)pass->state)->has_entries = true;
	tr_slice_begin(pass, &tr_track_type_function, address,
		       (struct tr_span){ .id = (int64_t)address });
}

/* Notes a call that has returned, and gives the time of the calls that it made. */
static uint64_t take_callees(struct tr_pass *pass, int32_t depth, uint64_t ns)
{
	struct functions *functions = pass->state;
	void *key = pass->thread->tid ? (void *)pass->thread : GINT_TO_POINTER(pass->event->cpu);
	GArray *open = g_hash_table_lookup(functions->callees, key);
	struct callees mine = { depth, ns };
	uint64_t inner_ns = 0;

	if (!open) {
		open = g_array_new(false, false, sizeof(mine));
		g_hash_table_insert(functions->callees, key, open);
	}
	for (; open->len; g_array_set_size(open, open->len - 1)) {
		const struct callees *last = &g_array_index(open, struct callees, open->len - 1);

		if (last->depth < depth)
			break;
		*(last->depth == depth ? &mine.ns : &inner_ns) += last->ns;
	}
	g_array_append_val(open, mine);
	return inner_ns;
}

/*
 * Under tracing_thresh the kernel writes only the exits of slow calls, each with its own times. One
 * offset for all of them keeps callees inside their callers.
 */
static void add_lone_exit(struct tr_pass *pass)
{
	const struct tr_event *event = pass->event;
	struct functions *functions = pass->state;
	struct tr_span span = { .thread = pass->thread,
				.id = (int64_t)event->func.address,
				.cpu = event->cpu,
				.depth = CLAMP(event->func.depth, 0, TR_MAX_DEPTH - 1),
				.in_interrupt = event->context > TR_IN_TASK };
	struct tr_call_times times;
	uint64_t ns;

	if (!pass->thread || !tr_graph_get_times(pass->cursor, event, &times))
		return;
	if (event->ts_ns - (times.return_ns + functions->offset_ns) > MAX_EXIT_LAG_NS)
		functions->offset_ns = event->ts_ns - times.return_ns;
	span.end_ns = MIN(times.return_ns + functions->offset_ns, event->ts_ns);
	ns = times.return_ns - times.call_ns;
	if (ns > span.end_ns)
		return;

	span.start_ns = span.end_ns - ns;
	span.row = span.depth;
	span.self_ns = take_callees(pass, span.depth, ns);
	span.self_ns = ns - MIN(ns, span.self_ns);
	tr_pass_deliver_past(pass, &tr_track_type_function, span);
}

static void on_return(struct tr_pass *pass, const struct tr_field *args)
{
	struct tr_slice *call = tr_slice_find(pass, &tr_track_type_function, pass->thread,
					      pass->event->func.address);

	if (call) {
		call->span.in_interrupt = pass->event->context > TR_IN_TASK;
		tr_slice_end(pass, call);
	} else if (!((struct functions *)pass->state)->has_entries) {
		add_lone_exit(pass);
	}
}

static void on_function(struct tr_pass *pass, const struct tr_field *args)
{
	const struct tr_event *event = pass->event;

	if (args[0].name && args[0].type != TR_FIELD_STRING)
		tr_pass_deliver(pass, &tr_track_type_function_entry,
				(struct tr_span){ .start_ns = event->ts_ns,
						  .end_ns = event->ts_ns,
						  .thread = pass->thread,
						  .id = args[0].i,
						  .cpu = event->cpu,
						  .in_interrupt = event->context > TR_IN_TASK });
}

static void cut(struct tr_pass *pass, int cpu, uint64_t ts_ns)
{
	g_hash_table_remove_all(((struct functions *)pass->state)->callees);
}

static void start(struct tr_pass *pass)
{
	((struct functions *)pass->state)->callees =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
}

static void clear(struct tr_pass *pass)
{
	g_hash_table_unref(((struct functions *)pass->state)->callees);
}

const struct tr_module tr_module_functions = {
	.wants =
		(const struct tr_want[]){
			{ .kind = TR_EVENT_FUNC_ENTRY, .handle = on_entry },
			{ .kind = TR_EVENT_FUNC_EXIT, .handle = on_return },
			{ "function", { "ip" }, .handle = on_function },
			{ 0 },
		},
	.state_size = sizeof(struct functions),
	.start = start,
	.cut = cut,
	.clear = clear,
};
