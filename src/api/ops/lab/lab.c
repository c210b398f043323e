/* SPDX-License-Identifier: MIT */
#include "lab/lab.h"
#include "api/op.h"
#include "base/json.h"
#include "lab/output/output.h"

#define MAX_SHARDS 1000

static const struct tr_param result_params[] = {
	{ "output", TR_TYPE_STRING, TR_PARAM_WRITES, .short_option = 'o', .metavar = "DIR",
	  .help = "the folder that holds a folder for each run (default: " TR_LAB_ROOT ")" },
	{ "run", TR_TYPE_STRING, .metavar = "NAME",
	  .help = "the name of this run's folder (default: the date and time)" },
	{ "baseline", TR_TYPE_STRING, TR_PARAM_READS, .metavar = "RUN",
	  .help = "compare with this earlier run, in place of the plan's" },
	{ "lava", TR_TYPE_BOOL, TR_PARAM_CLI_ONLY,
	  .help = "also print each check as a LAVA signal" },
	{ 0 },
};

static const struct tr_param run_params[] = {
	{ "plan", TR_TYPE_STRING,
	  TR_PARAM_REQUIRED | TR_PARAM_POSITIONAL | TR_PARAM_READS | TR_PARAM_RUNS | TR_PARAM_OWNER,
	  .help = "a JSON file; see tracerec-lab(1)" },
	TR_PARAMS_INCLUDE(result_params),
	{ "resume", TR_TYPE_BOOL,
	  .help = "carry on an interrupted run however old it is; --no-resume starts a new one" },
	{ "shard", TR_TYPE_STRING, .metavar = "K/N",
	  .help = "do only the Kth of N parts of the plan" },
	{ "parallel", TR_TYPE_INT, .min = 1, .max = 1000,
	  .help = "how many boards to use at once, in place of the plan's limit" },
	{ "dry_run", TR_TYPE_BOOL,
	  .help = "check the plan, and each job on its boards; record nothing" },
	{ 0 },
};

static const struct tr_param merge_params[] = {
	{ "runs", TR_TYPE_STRING,
	  TR_PARAM_REQUIRED | TR_PARAM_POSITIONAL | TR_PARAM_LIST | TR_PARAM_READS,
	  .metavar = "RUN", .help = "the run folder of each shard" },
	TR_PARAMS_INCLUDE(result_params),
	{ 0 },
};

static struct tr_lab_options options_of(const struct tr_call *call)
{
	return (struct tr_lab_options){
		.root = tr_json_get_string(call->params, "output", TR_LAB_ROOT),
		.name = tr_json_get_string(call->params, "run", NULL),
		.baseline = tr_json_get_string(call->params, "baseline", NULL),
		.observer = call->observer,
		.wait = &call->wait,
		.parallel = tr_json_get_int(call->params, "parallel", 0),
		.dry_run = tr_json_get_bool(call->params, "dry_run", false),
	};
}

static bool parse_shard(const char *text, struct tr_lab_options *options, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(text, "/", 2);
	guint64 index, count;

	if (g_strv_length(parts) != 2 ||
	    !g_ascii_string_to_unsigned(parts[1], 10, 1, MAX_SHARDS, &count, NULL) ||
	    !g_ascii_string_to_unsigned(parts[0], 10, 1, count, &index, NULL))
		return tr_fail(
			error, TR_ERROR_USAGE,
			"the shard '%.40s' is not K/N, such as 1/3, with K from 1 to N and N up to %d",
			text, MAX_SHARDS);
	options->shard = index;
	options->shards = count;
	return true;
}

static void *deliver(struct tr_call *call, tr_lab_summary *summary)
{
	if (summary)
		call->exit_status = (int)summary->exit_status;
	return summary;
}

static void *run_plan(struct tr_call *call, GError **error)
{
	const char *shard = tr_json_get_string(call->params, "shard", NULL);
	struct tr_lab_options options = options_of(call);

	if (shard && !parse_shard(shard, &options, error))
		return NULL;
	if (tr_json_get(call->params, "resume"))
		options.resume = tr_json_get_bool(call->params, "resume", false) ?
					 TR_LAB_RESUME_ANY :
					 TR_LAB_RESUME_NEVER;
	return deliver(call,
		       tr_lab_run(tr_json_get_string(call->params, "plan", ""), &options, error));
}

static void *run_merge(struct tr_call *call, GError **error)
{
	g_auto(GStrv) runs = tr_json_get_strv_new(call->params, "runs");
	const struct tr_lab_options options = options_of(call);

	return deliver(call, tr_lab_merge((const char *const *)runs, &options, error));
}

static void print_summary(const struct tr_call *call, const void *summary)
{
	g_autoptr(GString) text = g_string_new(NULL);

	if (tr_json_get_bool(call->params, "lava", false))
		tr_lab_append_lava(text, summary, true);
	tr_lab_append_text(text, summary, call->columns);
	fputs(text->str, call->out);
}

static json_object *summary_to_json(const struct tr_call *call, const void *summary)
{
	return tr_lab_summary_to_json(summary);
}

static const struct tr_result_type summary_type = {
	.to_json = summary_to_json,
	.print = print_summary,
	.free = (GDestroyNotify)tr_lab_summary_free,
};

const struct tr_op tr_op_lab_run = {
	.name = "lab.run",
	.command = "lab run",
	.summary = "record a plan's jobs on many boards, and judge its budgets",
	.description =
		"Checks the whole plan, then records on its boards in parallel. Writes the recordings, JSON, JUnit, LAVA lines, Markdown and an HTML index. A run that was interrupted within six hours of its start is carried on. Exits with 5 if a budget failed or the baseline was better; a fault of the lab alone gives that fault's status.",
	.examples = "tracerec lab run nightly.json -o lab-runs\n"
		    "tracerec lab run nightly.json --dry-run\n"
		    "tracerec lab run nightly.json --shard 1/2 --run part1",
	.params = run_params,
	.result_schema = "lab",
	.flags = TR_OP_CHANGES | TR_OP_UNATTENDED,
	.make = run_plan,
	.result_type = &summary_type,
};

const struct tr_op tr_op_lab_merge = {
	.name = "lab.merge",
	.command = "lab merge",
	.summary = "make one run of the shards of a plan",
	.description =
		"Copies the shards' recordings and results into a new run, and verifies the copies. The jobs of a shard that is missing count as errors.",
	.examples = "tracerec lab merge lab-runs/part1 lab-runs/part2 --run whole",
	.params = merge_params,
	.result_schema = "lab",
	.flags = TR_OP_CHANGES,
	.make = run_merge,
	.result_type = &summary_type,
};
