/* SPDX-License-Identifier: MIT */
#include "query/diagnose/diagnose.h"
#include "api/op.h"
#include "export/why/diagnosis-text.h"
#include "service/context.h"
#include "trace/defined-sections.h"

static const struct tr_param params[] = {
	{ "trace", TR_TYPE_STRING, TR_PARAM_REQUIRED | TR_PARAM_POSITIONAL | TR_PARAM_READS,
	  .help = "a recording folder, or a trace in any format" },
	{ "section", TR_TYPE_STRING, .metavar = "NAME",
	  .help = "explain the slow runs of this section; a name may hold * and ?" },
	{ "thread", TR_TYPE_STRING, .short_option = 't', .metavar = "ID|NAME",
	  .help = "explain this thread's slow sections, cycles and waits for a CPU" },
	{ "over", TR_TYPE_DURATION, .metavar = "TIME",
	  .help = "what counts as slow (default: far above the median, or a missed deadline)" },
	{ "partial", TR_TYPE_BOOL, .help = "use what is intact of a damaged trace" },
	TR_PARAMS_INCLUDE(tr_defined_section_params),
	{ 0 },
};

static json_object *run(struct tr_call *call, GError **error)
{
	const struct tr_diagnose_query query = {
		.section = tr_json_get_string(call->params, "section", NULL),
		.thread = tr_json_get_string(call->params, "thread", NULL),
		.over_ns = tr_params_get_ns(call->params, "over", 0),
	};
	g_autoptr(tr_trace_lease) lease =
		tr_diagnose_query_check(&query, error) ? tr_call_open_trace(call, error) : NULL;
	const tr_index *index = lease ? tr_trace_lease_get_index(lease, error) : NULL;
	g_autoptr(tr_diagnosis) diagnosis =
		index ? tr_diagnosis_new(index, &query, &call->wait, error) : NULL;

	return diagnosis ? tr_diagnosis_to_json(diagnosis) : NULL;
}

static void print(const struct tr_call *call, json_object *result)
{
	tr_diagnosis_print(call->out, result, call->columns, call->colour);
}

const struct tr_op tr_op_trace_diagnose = {
	.name = "trace.diagnose",
	.command = "diagnose",
	.summary = "find what lagged, and every cause",
	.description =
		"Finds sections with outliers, periodic threads that miss their deadlines and real-time threads that wait, explains every slow case, and groups the cases by cause and culprit. Start here when something lags.",
	.examples = "tracerec diagnose rec\n"
		    "tracerec diagnose rec --section frame --over 17ms\n"
		    "tracerec diagnose rec --thread control",
	.params = params,
	.result_schema = "diagnosis",
	.flags = TR_OP_MCP,
	.run = run,
	.print = print,
};
