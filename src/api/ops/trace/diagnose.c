/* SPDX-License-Identifier: MIT */
#include "api/ops/trace/diagnose.h"
#include "api/ops/trace/diagnosis-page.h"
#include "service/context.h"
#include "trace/defined-sections.h"
#include "trace/machines.h"

const struct tr_param tr_subject_params[] = {
	{ "section", TR_TYPE_STRING, .metavar = "NAME", .group = TR_GROUP_COMMON,
	  .help = "explain the slow runs of this section; a name may hold * and ?" },
	{ "thread", TR_TYPE_STRING, .short_option = 't', .metavar = "ID|NAME",
	  .group = TR_GROUP_COMMON,
	  .help = "explain this thread's slow sections, cycles and waits for a CPU" },
	{ "over", TR_TYPE_DURATION, .metavar = "TIME", .group = TR_GROUP_COMMON,
	  .help = "what counts as slow (default: far above the median, or a missed deadline)" },
	TR_PARAMS_INCLUDE(tr_defined_section_params),
	{ 0 },
};

static const struct tr_param params[] = {
	{ "trace", TR_TYPE_STRING, TR_PARAM_REQUIRED | TR_PARAM_POSITIONAL | TR_PARAM_READS,
	  .help = "a recording folder, or a trace in any format" },
	TR_PARAMS_INCLUDE(tr_subject_params),
	{ "partial", TR_TYPE_BOOL, .help = "use what is intact of a damaged trace" },
	TR_PARAMS_INCLUDE(tr_machine_params),
	{ 0 },
};

struct tr_diagnose_query tr_call_get_subject(const struct tr_call *call)
{
	return (struct tr_diagnose_query){
		.section = tr_json_get_string(call->params, "section", NULL),
		.thread = tr_json_get_string(call->params, "thread", NULL),
		.over_ns = tr_params_get_ns(call->params, "over", 0),
	};
}

GPtrArray *tr_call_sections_new(const struct tr_call *call, GError **error)
{
	g_auto(GStrv) sentences = tr_json_get_strv_new(call->params, "define_sections");

	return tr_defined_sections_new((const char *const *)sentences, error);
}

bool tr_call_check_subject(const struct tr_call *call, GError **error)
{
	const struct tr_diagnose_query query = tr_call_get_subject(call);
	g_autoptr(GPtrArray) sections = tr_call_sections_new(call, error);

	return sections && tr_diagnose_query_check(&query, error);
}

json_object *tr_call_diagnose(struct tr_call *call, GError **error)
{
	struct tr_diagnose_query query = tr_call_get_subject(call);
	g_autoptr(tr_trace_lease) lease =
		tr_diagnose_query_check(&query, error) ? tr_call_open_trace(call, error) : NULL;
	const tr_index *index =
		lease ? tr_trace_lease_get_whole_index(lease, &query.board, error) : NULL;
	g_autoptr(tr_diagnosis) diagnosis =
		index ? tr_diagnosis_new(index, &query, &call->wait, error) : NULL;

	return diagnosis ? tr_diagnosis_deliver(diagnosis, call, error) : NULL;
}

const struct tr_op tr_op_trace_diagnose = {
	.name = "trace.diagnose",
	.summary = "find what lagged, and every cause",
	.description =
		"Finds sections with outliers, periodic threads that miss their deadlines and real-time threads that wait, explains every slow case, and groups the cases by cause and culprit. Start here when something lags.",
	.params = params,
	.result_schema = "diagnosis",
	.flags = TR_OP_MCP,
	.run = tr_call_diagnose,
};
