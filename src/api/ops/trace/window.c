/* SPDX-License-Identifier: MIT */
/* The operations that ask a trace's index about a window of time. */
#include "api/op.h"
#include "export/why/why-text.h"
#include "query/timeline/timeline.h"
#include "query/why/why.h"
#include "service/context.h"
#include "trace/defined-sections.h"
#include "trace/machines.h"

#define DEFAULT_WIDTH 1000
#define DEFAULT_THREADS 10

static const struct tr_param window_params[] = {
	{ "trace", TR_TYPE_STRING, TR_PARAM_REQUIRED | TR_PARAM_POSITIONAL | TR_PARAM_READS,
	  .help = "a recording folder, or a trace in any format" },
	{ "from", TR_TYPE_DURATION, .metavar = "TIME",
	  .help = "the start of the window: a timestamp in seconds, on the trace's clock" },
	{ "to", TR_TYPE_DURATION, .metavar = "TIME", .help = "the end of the window" },
	{ "partial", TR_TYPE_BOOL, .help = "use what is intact of a damaged trace" },
	TR_PARAMS_INCLUDE(tr_machine_params),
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
	{ "rows", TR_TYPE_STRING, TR_PARAM_LIST,
	  .help = "draw just these rows, given by the ids of trace.overview's tracks" },
	{ 0 },
};

static json_object *run_why(struct tr_call *call, GError **error)
{
	struct tr_why_query query = {
		.thread = tr_json_get_string(call->params, "thread", NULL),
		.tid = TR_NO_TID,
		.from_ns = tr_params_get_ns(call->params, "from", TR_NO_TIME),
		.to_ns = tr_params_get_ns(call->params, "to", TR_NO_TIME),
		.from_marker = tr_json_get_string(call->params, "from_marker", NULL),
		.to_marker = tr_json_get_string(call->params, "to_marker", NULL),
		.worst_wakeup = tr_json_get_bool(call->params, "worst_wakeup", false),
	};
	g_autoptr(tr_trace_lease) lease = tr_call_open_trace(call, error);
	const tr_index *index = lease && tr_why_query_check(&query, error) ?
					tr_trace_lease_get_whole_index(lease, &query.board, error) :
					NULL;

	return index ? tr_why_explain(index, &query, &call->wait, error) : NULL;
}

static void print_why(const struct tr_call *call, json_object *result)
{
	tr_why_print(call->out, result, call->columns, call->colour);
}

static json_object *run_timeline(struct tr_call *call, GError **error)
{
	json_object *threads = tr_json_get(call->params, "threads");
	int32_t tids[TR_TIMELINE_MAX_THREADS];
	g_auto(GStrv) names = tr_json_get_strv_new(call->params, "rows");
	g_autoptr(GArray) rows = g_array_new(false, false, sizeof(struct tr_row_id));
	const struct tr_timeline_view view = {
		.from_ns = tr_params_get_ns(call->params, "from", TR_NO_TIME),
		.to_ns = tr_params_get_ns(call->params, "to", TR_NO_TIME),
		.width = tr_json_get_int(call->params, "width", DEFAULT_WIDTH),
		.tids = tids,
		.n_tids = tr_json_length(threads),
		.max_threads = tr_json_get_int(call->params, "max_threads", DEFAULT_THREADS),
		.rows = tr_json_get(call->params, "rows") ? rows : NULL,
	};
	g_autoptr(tr_trace_lease) lease = NULL;
	const tr_index *index = NULL;

	if (view.n_tids > G_N_ELEMENTS(tids)) {
		tr_fail(error, TR_ERROR_USAGE, "a timeline shows at most %d threads at once",
			TR_TIMELINE_MAX_THREADS);
		return NULL;
	}
	if (g_strv_length(names) > TR_TIMELINE_MAX_ROWS) {
		tr_fail(error, TR_ERROR_USAGE, "a timeline shows at most %d given rows at once",
			TR_TIMELINE_MAX_ROWS);
		return NULL;
	}
	for (size_t i = 0; i < view.n_tids; i++)
		tids[i] = json_object_get_int(tr_json_at(threads, i));

	lease = tr_call_open_trace(call, error);
	/* The id of a row means something only on its own board. */
	if (lease)
		index = view.rows ? tr_trace_lease_get_index(lease, error) :
				    tr_trace_lease_get_machines(lease, error);
	for (char **name = names; index && *name; name++) {
		struct tr_row_id id;

		if (!tr_row_parse(index, *name, &id, error))
			return NULL;
		g_array_append_val(rows, id);
	}
	return index ? tr_timeline_render(index, &view, error) : NULL;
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
		"Gives rows of slices: tasks, interrupts and softirqs for each CPU, states for each thread, and the other tracks, such as sections and system calls. What is too short for a pixel is merged, so the size of the result depends on the width and not on the events. The first call indexes the trace; later ones do not read it again.",
	.params = timeline_params,
	.result_schema = "timeline",
	.run = run_timeline,
};
