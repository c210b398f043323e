/* SPDX-License-Identifier: MIT */
#include "web/live.h"

#include "api/ops/record/plan.h"
#include "api/ops/record/record.h"
#include "api/remote.h"
#include "base/units.h"
#include "board/board.h"
#include "service/cache.h"
#include "service/job-trace.h"
#include "service/jobs.h"
#include "trace/defined-sections.h"
#include "web/site.h"

#define PLAN_LIFETIME_MS 60000
#define STATUS_WAIT_MS 500

/* The usual options of 'record', checked again as a plan's. A recipe can hold the others. */
const struct tr_param tr_live_view_params[] = {
	{ "recipe", TR_TYPE_STRING, .short_option = 'r', .metavar = "NAME|FILE",
	  .group = TR_GROUP_COMMON, .help = "what to record (default: diagnose)" },
	{ "events", TR_TYPE_STRING, TR_PARAM_COMMAS | TR_PARAM_EVENTS, .short_option = 'e',
	  .metavar = "EVENT,...", .group = TR_GROUP_COMMON,
	  .help = "record these events instead, by system, name or glob" },
	{ "duration", TR_TYPE_DURATION, .short_option = 'd', .group = TR_GROUP_COMMON,
	  .help = "how long to record (default: until stopped, or while the program runs)" },
	{ "output", TR_TYPE_STRING, TR_PARAM_WRITES, .short_option = 'o', .metavar = "DIR",
	  .group = TR_GROUP_COMMON,
	  .help = "the recording's folder (default: a new one under ./recordings)" },
	{ "markers", TR_TYPE_BOOL, .group = TR_GROUP_SOURCES,
	  .help = "also record what programs write to trace_marker" },
	{ "probe", TR_TYPE_STRING, TR_PARAM_LIST | TR_PARAM_RUNS, .metavar = "[FILE:]FUNCTION",
	  .group = TR_GROUP_SOURCES, .help = "time a kernel or user function" },
	{ "until", TR_TYPE_STRING, .metavar = "CONDITION", .group = TR_GROUP_SPIKES,
	  .help = "keep only a lead-up, and stop at a spike: 'section of frame > 30ms'" },
	{ "buffer_size", TR_TYPE_SIZE, .group = TR_GROUP_RECORDER,
	  .help = "the kernel's buffer for each CPU (default: 4M)" },
	{ "push", TR_TYPE_STRING, TR_PARAM_LIST | TR_PARAM_READS | TR_PARAM_RUNS, .metavar = "FILE",
	  .group = TR_GROUP_SCRIPTS,
	  .help = "copy this file to the board for the program, and remove it afterwards" },
	{ "program", TR_TYPE_STRING, TR_PARAM_TRAILING | TR_PARAM_RUNS, .metavar = "PROGRAM ARGS",
	  .help = "a program to run on the board while recording" },
	TR_PARAMS_INCLUDE(tr_board_params),
	{ 0 },
};

struct live_view {
	struct tr_client client; /* first, so that it leads to the rest */
	const struct tr_observer *observer;
	struct tr_context context;
	char *job;
	char *trace; /* the job, as a trace */
};

static void on_news(const struct tr_client *client, const char *method, json_object *params,
		    bool vital)
{
	const struct tr_observer *observer = ((const struct live_view *)client)->observer;
	const char *folder = tr_json_get_string(tr_json_get(params, "recording"), "folder", NULL);
	const char *kind = tr_json_get_string(params, "kind", "");

	if (g_str_equal(kind, "warning"))
		tr_notify(observer, TR_NOTICE_WARNING, "%s",
			  tr_json_get_string(params, "text", ""));
	else if (folder)
		tr_notify(observer, TR_NOTICE_INFO, "the recording is in %s", folder);
}

static const struct tr_param status_params[] = {
	{ "after", TR_TYPE_DURATION, .help = "first wait a moment for events later than this" },
	{ 0 },
};

/* The job's status, and the timestamp up to which its events have "arrived", while it records. */
static json_object *status_new(const struct live_view *view, struct tr_call *call, GError **error)
{
	g_autoptr(json_object) params = tr_remote_check_params(status_params, call->params, error);
	g_autoptr(tr_live) live =
		params ? tr_jobs_ref_live(view->context.jobs, view->job, error) : NULL;
	const struct tr_wait wait = tr_wait_within(&call->wait, STATUS_WAIT_MS);
	uint64_t complete_ns;
	json_object *status;

	if (!live)
		return NULL;

	if (tr_json_get(params, "after"))
		tr_live_await_more(live, tr_params_get_ns(params, "after", 0), &wait);
	status = tr_jobs_await(view->context.jobs, view->job, 0, NULL, &call->wait, error);
	if (!g_strcmp0(tr_json_get_string(status, "phase", NULL), "record") &&
	    tr_live_await(live, &complete_ns, &call->wait, NULL))
		tr_json_set_string(status, "arrived", tr_timestamp_text((int64_t)complete_ns).s);
	return status;
}

static json_object *answer(void *data, const char *method, struct tr_call *call, GError **error)
{
	const struct live_view *view = data;

	if (g_str_equal(method, "live.status"))
		return status_new(view, call, error);
	if (g_str_equal(method, "live.stop"))
		return tr_jobs_end(view->context.jobs, view->job, true, error);
	return NULL;
}

static json_object *plan_params_new(const struct tr_call *call, GError **error)
{
	g_autoptr(GPtrArray) entries = tr_params_flatten(tr_plan_params);
	g_autoptr(json_object) params = json_object_new_object();

	for (unsigned int i = 0; i < entries->len; i++)
		tr_site_copy_param(call, ((const struct tr_param *)entries->pdata[i])->name,
				   params);
	tr_json_set_bool(params, "live", true);
	if (!tr_json_get(params, "recipe") && !tr_json_get(params, "events"))
		tr_json_set_string(params, "recipe", "diagnose");
	return tr_params_check(tr_plan_params, params, error);
}

static bool start_job(struct live_view *view, const struct tr_call *call, GError **error)
{
	g_autoptr(json_object) params = plan_params_new(call, error);
	struct tr_call planning = *call;
	g_autoptr(json_object) plan = NULL, status = NULL;

	planning.context = &view->context;
	planning.params = params;
	plan = params ? tr_call_plan(&planning, error) : NULL;
	if (plan)
		status = tr_jobs_start(view->context.jobs, tr_json_get_string(plan, "plan", ""),
				       &view->client, error);
	if (!status)
		return false;

	view->job = g_strdup(tr_json_get_string(status, "job", ""));
	view->trace = g_strconcat("job:", view->job, NULL);
	return true;
}

static bool serve(struct live_view *view, struct tr_call *call, GError **error)
{
	g_autoptr(json_object) traces = json_object_new_object();
	g_autoptr(json_object) settings = json_object_new_object();
	const struct tr_site site = { .title = tr_json_get_string(call->params, "board", ""),
				      .context = &view->context,
				      .traces = traces,
				      .settings = settings,
				      .job_trace = view->trace,
				      .answer = answer,
				      .data = view };
	const struct tr_call waiting = { .context = &view->context, .wait = call->wait };
	json_object *main_trace = tr_json_set_object(traces, "main");
	g_auto(tr_job_trace) found = { 0 };

	tr_json_set_string(main_trace, "trace", view->trace);
	tr_site_copy_param(call, "define_sections", main_trace);
	tr_json_set_string(settings, "baseline", NULL);
	tr_json_set_string(settings, "job", view->trace);
	/* What goes wrong before the first event is said here, and not in the browser. */
	return tr_job_trace_find(&waiting, view->trace, &found, error) &&
	       tr_site_serve(&site, call, error);
}

/* Once the job has ended. */
static json_object *judge(struct live_view *view, struct tr_call *call, GError **error)
{
	g_autoptr(json_object) status = tr_jobs_await(view->context.jobs, view->job, 0, NULL,
						      &(struct tr_wait){ 0 }, error);
	json_object *recording = tr_json_get(status, "recording");
	g_autoptr(tr_manifest) manifest = NULL;
	g_autoptr(tr_request) request = NULL;

	if (!status || (!recording && !tr_jobs_check(view->context.jobs, view->job, error)))
		return NULL;

	manifest = tr_manifest_from_json(recording, error);
	request = manifest ? tr_request_from_json(manifest->request, error) : NULL;
	if (!request)
		return NULL;

	tr_record_judge(call, request, manifest);
	call->printed = false;
	return json_object_get(recording);
}

static bool check_options(const struct tr_call *call, GError **error)
{
	g_auto(GStrv) texts = tr_json_get_strv_new(call->params, "define_sections");
	g_autoptr(GPtrArray) sections = NULL;

	if (tr_json_get(call->params, "baseline") || tr_json_get(call->params, "partial"))
		return tr_fail(error, TR_ERROR_USAGE, "--baseline and --partial go with a TRACE");
	sections = tr_defined_sections_new((const char *const *)texts, error);
	return sections;
}

json_object *tr_live_view_run(struct tr_call *call, GError **error)
{
	struct live_view view = { { on_news }, call->observer, .context.has_indexes = true };
	struct tr_context *context = &view.context;
	json_object *result;
	bool served;

	if (!check_options(call, error))
		return NULL;

	context->boards = tr_board_pool_new();
	context->traces = tr_trace_cache_new();
	context->jobs = tr_jobs_new(context, PLAN_LIFETIME_MS, NULL);
	served = start_job(&view, call, error) && serve(&view, call, error);
	/* Nobody has seen a job that could not be served, so it leaves nothing. */
	if (!served && view.job)
		json_object_put(tr_jobs_end(context->jobs, view.job, false, NULL));
	tr_jobs_wind_up(context->jobs, &call->wait);
	result = served ? judge(&view, call, error) : NULL;

	tr_jobs_free(context->jobs);
	tr_cache_free(context->traces);
	tr_board_pool_free(context->boards);
	g_free(view.trace);
	g_free(view.job);
	return result;
}
