/* SPDX-License-Identifier: MIT */
/* The two operations that share a trace's timeline index. */
#include "query/why/why.h"
#include "api/op.h"
#include "export/why/why-text.h"
#include "service/context.h"
#include "trace/defined-sections.h"

#define DEFAULT_WIDTH 1000
#define DEFAULT_THREADS 10

static const struct tr_param window_params[] = {
	{ "trace", TR_TYPE_STRING, TR_PARAM_REQUIRED | TR_PARAM_POSITIONAL | TR_PARAM_READS,
	  .help = "a recording folder, or a trace in any format" },
	{ "from", TR_TYPE_DURATION, .metavar = "TIME",
	  .help = "the start of the window: a timestamp in seconds, on the trace's clock" },
	{ "to", TR_TYPE_DURATION, .metavar = "TIME", .help = "the end of the window" },
	{ "partial", TR_TYPE_BOOL, .help = "use what is intact of a damaged trace" },
	TR_PARAMS_INCLUDE(tr_defined_section_params),
	{ 0 },
};

static const struct tr_param why_params[] = {
	TR_PARAMS_INCLUDE(window_params),
	{ "thread", TR_TYPE_STRING, .short_option = 't', .metavar = "ID|NAME",
	  .help = "the thread to explain; a name may hold * and ?" },
	{ "from_marker", TR_TYPE_STRING, .metavar = "TEXT",
	  .help = "take the longest stretch that starts at a trace marker with this text" },
	{ "to_marker", TR_TYPE_STRING, .metavar = "TEXT",
	  .help = "the marker that ends it (default: the same text again, or the end of a section)" },
	{ "worst_wakeup", TR_TYPE_BOOL,
	  .help = "explain the thread's worst wakeup latency instead of the whole window" },
	{ 0 },
};

static const struct tr_param timeline_params[] = {
	TR_PARAMS_INCLUDE(window_params),
	{ "width", TR_TYPE_INT, .min = 1, .max = TR_TIMELINE_MAX_WIDTH,
	  .help = "in pixels; no row has more slices than this (default 1000)" },
	{ "threads", TR_TYPE_INT, TR_PARAM_LIST, .min = 1, .max = INT32_MAX,
	  .help = "the ids of the threads to show (default: the busiest)" },
	{ "max_threads", TR_TYPE_INT, .min = 0, .max = TR_TIMELINE_MAX_THREADS,
	  .help = "how many of the busiest threads to show (default 10)" },
	{ 0 },
};

/* What a service keeps for a trace: its whole timeline, or the error of one that is too large. */
struct whole {
	tr_timeline *timeline;
	enum tr_timeline_fit fit;
	GError *error;
};

static void whole_free(void *data)
{
	struct whole *whole = data;

	tr_timeline_free(whole->timeline);
	g_clear_error(&whole->error);
	g_free(whole);
}

static void *whole_new(struct tr_trace *trace, struct tr_call *call, GError **error)
{
	struct whole whole = { 0 };

	whole.timeline = tr_timeline_new(trace, &whole.fit, &call->wait, &whole.error);
	if (whole.timeline || (whole.fit != TR_TIMELINE_FITS && tr_wait_check(&call->wait, NULL)))
		return g_memdup2(&whole, sizeof(whole));

	g_propagate_error(error, whole.error);
	return NULL;
}

/* The whole timeline, or where that is too large, one of the window that is given in *own too. */
static const tr_timeline *get_timeline(tr_trace_lease *lease, int64_t from_ns, int64_t to_ns,
				       tr_timeline **own, const struct tr_wait *wait,
				       GError **error)
{
	const struct whole *whole =
		tr_trace_lease_derive(lease, "timeline", whole_new, whole_free, error);

	if (!whole || whole->timeline)
		return whole ? whole->timeline : NULL;

	/* Memory may have become free since, but the limit stays. */
	if (whole->fit == TR_TIMELINE_OVER_LIMIT && from_ns == TR_TIMELINE_NO_TIME &&
	    to_ns == TR_TIMELINE_NO_TIME) {
		g_propagate_error(error, g_error_copy(whole->error));
		return NULL;
	}
	*own = tr_timeline_new_range(lease->trace, from_ns, to_ns, wait, error);
	return *own;
}

static json_object *run_why(struct tr_call *call, GError **error)
{
	const struct tr_why_query query = {
		.thread = tr_json_get_string(call->params, "thread", NULL),
		.tid = TR_NO_TID,
		.from_ns = tr_params_get_ns(call->params, "from", TR_TIMELINE_NO_TIME),
		.to_ns = tr_params_get_ns(call->params, "to", TR_TIMELINE_NO_TIME),
		.from_marker = tr_json_get_string(call->params, "from_marker", NULL),
		.to_marker = tr_json_get_string(call->params, "to_marker", NULL),
		.worst_wakeup = tr_json_get_bool(call->params, "worst_wakeup", false),
	};
	g_autoptr(tr_trace_lease) lease = tr_call_open_trace(call, error);
	g_autoptr(tr_timeline) own = NULL;
	const tr_timeline *timeline;

	if (!lease)
		return NULL;
	if (!call->context)
		return tr_why_explain_trace(lease->trace, &query, &call->wait, error);

	timeline = get_timeline(lease, query.from_ns, query.to_ns, &own, &call->wait, error);
	return timeline ? tr_why_explain(timeline, &query, &call->wait, error) : NULL;
}

static void print_why(const struct tr_call *call, json_object *result)
{
	tr_why_print(call->out, result, call->columns, call->colour);
}

static json_object *run_timeline(struct tr_call *call, GError **error)
{
	json_object *threads = tr_json_get(call->params, "threads");
	int32_t tids[TR_TIMELINE_MAX_THREADS];
	const struct tr_timeline_view view = {
		.from_ns = tr_params_get_ns(call->params, "from", TR_TIMELINE_NO_TIME),
		.to_ns = tr_params_get_ns(call->params, "to", TR_TIMELINE_NO_TIME),
		.width = tr_json_get_int(call->params, "width", DEFAULT_WIDTH),
		.tids = tids,
		.n_tids = tr_json_length(threads),
		.max_threads = tr_json_get_int(call->params, "max_threads", DEFAULT_THREADS),
	};
	g_autoptr(tr_trace_lease) lease = NULL;
	g_autoptr(tr_timeline) own = NULL;
	const tr_timeline *timeline;

	if (view.n_tids > G_N_ELEMENTS(tids)) {
		tr_fail(error, TR_ERROR_USAGE, "a timeline shows at most %d threads at once",
			TR_TIMELINE_MAX_THREADS);
		return NULL;
	}
	for (size_t i = 0; i < view.n_tids; i++)
		tids[i] = json_object_get_int(tr_json_at(threads, i));

	lease = tr_call_open_trace(call, error);
	timeline = lease ? get_timeline(lease, view.from_ns, view.to_ns, &own, &call->wait, error) :
			   NULL;
	return timeline ? tr_timeline_render(timeline, &view, error) : NULL;
}

const struct tr_op tr_op_trace_why = {
	.name = "trace.why",
	.command = "why",
	.summary = "say why a thread was slow",
	.description =
		"Says whether a thread was computing, waiting for a CPU, blocked or interrupted, follows its waits to the culprit, and states what the trace cannot tell. With no thread and no markers it explains the worst wakeup latency; with a thread alone, that thread's whole life.",
	.examples = "tracerec why rec\n"
		    "tracerec why rec --thread cyclictest --worst-wakeup\n"
		    "tracerec why rec --thread 412 --from 101.6 --to 101.7\n"
		    "tracerec why rec --from-marker 'frame begin' --to-marker 'frame end'",
	.params = why_params,
	.result_schema = "why",
	.flags = TR_OP_MCP,
	.run = run_why,
	.print = print_why,
};

const struct tr_op tr_op_trace_timeline = {
	.name = "trace.timeline",
	.summary = "get what each CPU and thread did in a window, for drawing",
	.description =
		"Gives rows of slices: tasks, interrupts and softirqs for each CPU, and states for each thread. What is too short for a pixel is merged, so the size of the result depends on the width and not on the events. The first call indexes the trace; later ones do not read it again.",
	.params = timeline_params,
	.result_schema = "timeline",
	.run = run_timeline,
};
