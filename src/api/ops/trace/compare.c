/* SPDX-License-Identifier: MIT */
/* tracerec compare */
#include "api/op.h"
#include "export/report/formats.h"
#include "query/compare/json.h"
#include "trace/machines.h"

#define EXIT_GATE 5
#define TEXT_ROWS 10
#define SERVICE_ROWS 50

static const struct tr_param compare_params[] = {
	{ .name = "old",
	  .flags = TR_PARAM_REQUIRED | TR_PARAM_POSITIONAL | TR_PARAM_READS,
	  .help = "The baseline: a trace, a folder of repetitions, or a lab run" },
	{ .name = "new",
	  .flags = TR_PARAM_REQUIRED | TR_PARAM_POSITIONAL | TR_PARAM_READS,
	  .help = "What to judge against it" },
	TR_PARAMS_INCLUDE(tr_compare_params),
	TR_PARAMS_INCLUDE(tr_machine_params),
	{ .name = "profiles",
	  .type = TR_TYPE_BOOL,
	  .help = "Also list how the functions' shares of the samples changed; that is not judged" },
	{ .name = "top",
	  .type = TR_TYPE_INT,
	  .flags = TR_PARAM_CLI_ONLY,
	  .max = INT32_MAX,
	  .help = "Rows in each table (10); 0 for all, and the unchanged ones too" },
	{ .name = "limit",
	  .type = TR_TYPE_INT,
	  .flags = TR_PARAM_RPC_ONLY,
	  .min = 1,
	  .max = 1000,
	  .help = "The most rows (50); regressions come first" },
	{ 0 },
};

static void *make_comparison(struct tr_call *call, GError **error)
{
	g_auto(tr_compare_options) options = tr_compare_options_from_json(call->params);
	tr_comparison *comparison = tr_comparison_new(tr_json_get_string(call->params, "old", ""),
						      tr_json_get_string(call->params, "new", ""),
						      &options, NULL, &call->wait, error);

	if (comparison && comparison->counts[TR_REGRESSION])
		call->exit_status = EXIT_GATE;
	return comparison;
}

static json_object *comparison_to_json(const struct tr_call *call, const void *comparison)
{
	return tr_comparison_to_json(comparison, tr_call_get_limit(call, SERVICE_ROWS, INT64_MAX));
}

static void print_compare(const struct tr_call *call, const void *comparison)
{
	g_autoptr(GString) text = g_string_new(NULL);
	const struct tr_report_style style = {
		.columns = call->columns,
		.colour = call->colour,
		.top = tr_json_get_int(call->params, "top", TEXT_ROWS),
	};

	tr_compare_append_page(text, comparison, &style);
	fputs(text->str, call->out);
}

static const struct tr_result_type comparison_type = {
	.to_json = comparison_to_json,
	.print = print_compare,
	.free = (GDestroyNotify)tr_comparison_free,
};

const struct tr_op tr_op_compare = {
	.name = "trace.compare",
	.command = "compare",
	.summary = "tell whether latencies got worse between two recordings or runs",
	.description =
		"Matches threads by name and interrupts by handler. With at least three repetitions on "
		"each side, a t-test separates a regression from noise. The command exits with 5 on a "
		"regression.",
	.examples =
		"tracerec compare before after\n"
		"tracerec compare before after --kind wakeup --name cyclictest --statistic p99,max",
	.params = compare_params,
	.result_schema = "compare",
	.flags = TR_OP_MCP,
	.make = make_comparison,
	.result_type = &comparison_type,
};
