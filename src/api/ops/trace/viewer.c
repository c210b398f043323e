/* SPDX-License-Identifier: MIT */
/* What a viewer needs besides trace.timeline: its rows, one slice, and a search. */
#include "api/op.h"
#include "api/ops/trace/report.h"
#include "export/html/html.h"
#include "query/timeline/find.h"

#define DEFAULT_HITS 100

static json_object *run_overview(struct tr_call *call, GError **error)
{
	g_autoptr(tr_trace_lease) lease = tr_call_open_trace(call, error);
	struct tr_report_query query = TR_REPORT_QUERY_INIT;
	const tr_index *index = lease ? tr_trace_lease_get_machines(lease, error) : NULL;
	g_autoptr(tr_report) report = NULL;

	query.top = TR_REPORT_MIN_ROWS;
	if (index)
		report = tr_report_new(lease->trace, &query, &call->wait, error);
	return report ? tr_html_overview_new(index, report, &call->wait, error) : NULL;
}

static json_object *run_slice(struct tr_call *call, GError **error)
{
	g_autoptr(tr_trace_lease) lease = tr_call_open_trace(call, error);
	const tr_index *index = lease ? tr_trace_lease_get_index(lease, error) : NULL;
	struct tr_row_id id;

	if (!index || !tr_row_parse(index, tr_json_get_string(call->params, "row", ""), &id, error))
		return NULL;
	return tr_timeline_find_slice(index, id, tr_params_get_ns(call->params, "at", 0),
				      tr_params_get_ns(call->params, "reach", 0),
				      (int)tr_json_get_int(call->params, "step", 0));
}

static json_object *run_search(struct tr_call *call, GError **error)
{
	g_autoptr(tr_trace_lease) lease = tr_call_open_trace(call, error);
	const tr_index *index = lease ? tr_trace_lease_get_index(lease, error) : NULL;

	if (!index)
		return NULL;
	return tr_timeline_search(index, tr_json_get_string(call->params, "text", ""),
				  tr_params_get_ns(call->params, "from", 0),
				  tr_json_get_int(call->params, "limit", DEFAULT_HITS), &call->wait,
				  error);
}

static const struct tr_param slice_params[] = {
	TR_PARAMS_INCLUDE(tr_report_trace_params),
	{ "row", TR_TYPE_STRING, TR_PARAM_REQUIRED,
	  .help = "The id of one of trace.overview's tracks" },
	{ "at", TR_TYPE_DURATION, TR_PARAM_REQUIRED, .help = "A timestamp on the trace's clock" },
	{ "reach", TR_TYPE_DURATION,
	  .help = "If the row has nothing then, look so far to each side" },
	{ "step", TR_TYPE_INT, .min = -1, .max = 1,
	  .help = "1 gives the slice after that one, and -1 the slice before" },
	{ 0 },
};

static const struct tr_param search_params[] = {
	TR_PARAMS_INCLUDE(tr_report_trace_params),
	{ "text", TR_TYPE_STRING, TR_PARAM_REQUIRED,
	  .help = "A part of the name; ASCII letters match in either case" },
	{ "from", TR_TYPE_DURATION, .help = "List the hits that start at this timestamp or later" },
	{ "limit", TR_TYPE_INT, .min = 1, .max = TR_SEARCH_MAX_HITS,
	  .help = "The most hits to list (100); all are counted" },
	{ 0 },
};

const struct tr_op tr_op_trace_overview = {
	.name = "trace.overview",
	.summary = "get what a viewer starts from: the report, the threads and the timeline's rows",
	.description = "Its times count from \"origin\", so that they fit a JavaScript number. "
		       "trace.timeline draws the rows that it lists.",
	.params = tr_report_trace_params,
	.result_schema = "overview",
	.run = run_overview,
};

const struct tr_op tr_op_trace_slice = {
	.name = "trace.slice",
	.summary = "describe the slice, value or mark that a row of the timeline has at a moment",
	.description = "It is whole and exact, however trace.timeline has merged or cut it.",
	.params = slice_params,
	.result_schema = "slice",
	.run = run_slice,
};

const struct tr_op tr_op_trace_search = {
	.name = "trace.search",
	.summary = "find the slices and marks of the timeline by their name",
	.description =
		"Searches sections, calls, interrupts, markers, messages and the like, but not "
		"the scheduler's slices. Hits come in the order of time.",
	.params = search_params,
	.result_schema = "search",
	.run = run_search,
};
