/* SPDX-License-Identifier: MIT */
/* tracerec view */
#include "api/ops/record/boards.h"
#include "api/ops/record/record.h"
#include "api/ops/record/text.h"
#include "service/cache.h"
#include "trace/defined-sections.h"
#include "trace/machines.h"
#include "web/live.h"
#include "web/site.h"

static const struct tr_param params[] = {
	{ "trace", TR_TYPE_STRING, TR_PARAM_POSITIONAL | TR_PARAM_READS,
	  .help = "a recording folder, or a trace in any format" },
	{ "board", TR_TYPE_STRING, TR_PARAM_BOARD | TR_PARAM_SEVERAL, .short_option = 'b',
	  .metavar = "BOARD", .group = TR_GROUP_COMMON,
	  .help = "record on this board, and show that as it grows; with a TRACE, one of its boards" },
	{ "partial", TR_TYPE_BOOL, .help = "read what is intact of a damaged or truncated trace" },
	TR_PARAMS_INCLUDE(tr_defined_section_params),
	{ "baseline", TR_TYPE_STRING, TR_PARAM_READS, .metavar = "TRACE",
	  .help = "also show how the flame graph differs from this trace's" },
	TR_PARAMS_INCLUDE(tr_site_params),
	TR_PARAMS_INCLUDE(tr_live_view_params),
	{ 0 },
};

static json_object *add_trace(const struct tr_site *site, const struct tr_call *call,
			      const char *name, const char *path)
{
	json_object *trace = tr_json_set_object(site->traces, name);

	/* Not tr_json_set_string(), which would alter a path that is not UTF-8. */
	tr_json_set(trace, "trace", json_object_new_string(path));
	tr_json_set_bool(trace, "partial", tr_json_get_bool(call->params, "partial", false));
	return trace;
}

/* Opens it now, so that what is wrong with it is said here and not in the browser. 0 on failure. */
static unsigned int count_boards(const struct tr_site *site, const struct tr_call *call,
				 json_object *trace, bool with_index, GError **error)
{
	struct tr_call opening = { .context = site->context,
				   .params = trace,
				   .wait = { .cancel = call->stop },
				   .observer = call->observer };
	g_autoptr(tr_trace_lease) lease = tr_call_open_trace(&opening, error);

	if (!lease || (with_index && !tr_trace_lease_get_machines(lease, error)))
		return 0;
	return tr_trace_count_machines(lease->trace);
}

/* A board's stacks are set against one board's, never against the sum of several. */
static bool add_baseline(const struct tr_site *site, const struct tr_call *call, const char *path,
			 unsigned int shown, GError **error)
{
	json_object *trace = add_trace(site, call, "baseline", path);
	unsigned int boards = count_boards(site, call, trace, false, error);

	if (boards > 1 && tr_json_get(call->params, "board")) {
		tr_site_copy_param(call, "board", trace);
		boards = count_boards(site, call, trace, false, error);
	}
	if (!boards) {
		g_prefix_error(error, "--baseline: ");
		return false;
	}
	if ((boards > 1) == (shown > 1))
		return true;

	tr_fail(error, TR_ERROR_USAGE, "only the %s has several boards",
		boards > 1 ? "baseline" : "trace, and not the baseline,");
	return tr_remedy(error, boards > 1 ? "give --baseline the folder of one board inside it" :
					     "choose one with --board");
}

static json_object *view_trace(struct tr_call *call, GError **error)
{
	const char *path = tr_json_get_string(call->params, "trace", "");
	const char *baseline = tr_json_get_string(call->params, "baseline", NULL);
	g_autoptr(json_object) traces = json_object_new_object();
	g_autoptr(json_object) settings = json_object_new_object();
	struct tr_context context = { .traces = tr_trace_cache_new(),
				      .has_indexes = true,
				      .keeps_pipes = true };
	const struct tr_site site = {
		.title = path, .context = &context, .traces = traces, .settings = settings
	};
	json_object *trace = add_trace(&site, call, "main", path);
	unsigned int boards;
	bool served;

	tr_site_copy_param(call, "define_sections", trace);
	tr_site_copy_param(call, "board", trace);
	tr_json_set_string(settings, "baseline", baseline);
	boards = count_boards(&site, call, trace, true, error);
	served = boards && (!baseline || add_baseline(&site, call, baseline, boards, error)) &&
		 tr_site_serve(&site, call, error);
	tr_cache_free(context.traces);
	return served ? json_object_new_object() : NULL;
}

static bool check_one_board(const struct tr_call *call, GError **error)
{
	if (!tr_call_has_several_boards(call))
		return true;
	if (tr_json_get(call->params, "trace")) {
		tr_fail(error, TR_ERROR_USAGE,
			"with a TRACE, --board names only one of its boards");
		return tr_remedy(error, "leave it out to see them all");
	}
	tr_fail(error, TR_ERROR_USAGE, "only one board can be watched while it records");
	return tr_remedy(error, "'tracerec record' takes several; then view that recording");
}

static json_object *run(struct tr_call *call, GError **error)
{
	if (!check_one_board(call, error))
		return NULL;
	if (tr_json_get(call->params, "trace"))
		return tr_record_check_absent(call, tr_live_view_params, error) ?
			       view_trace(call, error) :
			       NULL;
	if (tr_json_get(call->params, "board"))
		return tr_live_view_run(call, error);

	tr_fail(error, TR_ERROR_USAGE, "give a TRACE or --board");
	tr_remedy(error, "'tracerec view --board qemu-arm64' tries it on an emulated one");
	return NULL;
}

const struct tr_op tr_op_view = {
	.name = "view",
	.command = "view",
	.summary = "explore a trace of any size, or watch a board, in a browser",
	.description =
		"Serves the page of the HTML report on loopback, exact at any zoom, with SQL and "
		"the findings of diagnose. The first line of output is its address, which holds a "
		"secret. Ctrl-C ends it. With --board it records, by default what diagnose needs, "
		"and shows the events as they come; the recording is kept.",
	.examples = "tracerec view rec\n"
		    "tracerec view after --baseline before\n"
		    "tracerec view --board imx8 -o lag\n"
		    "tracerec view rec --port 8700 --no-open",
	.params = params,
	.flags = TR_OP_STOPPABLE | TR_OP_NO_RPC,
	.run = run,
	.print = tr_manifest_print,
};
