/* record.plan and diagnose.plan: they check a request, and keep the plan for record.start. */
#include "api/ops/record/plan.h"
#include "api/op.h"
#include "api/ops/record/boards.h"
#include "api/ops/record/diagnose.h"
#include "api/ops/record/record.h"
#include "record/job/job.h"
#include "record/recipe.h"
#include "record/recorders.h"
#include "service/context.h"
#include "service/jobs.h"
#include "service/limits.h"
#include "store/boards.h"
#include "store/recording.h"

struct planned {
	tr_plan *plan;
	tr_board_set *boards; /* in its place */
	GPtrArray *left_out;  /* of a diagnosis; NULL for a recording alone */
};

static const struct tr_param common_params[] = {
	TR_PARAMS_INCLUDE(tr_request_params),
	{ "output", TR_TYPE_STRING, TR_PARAM_WRITES,
	  .help = "the folder to create (default: a new one under ./recordings)" },
	TR_PARAMS_INCLUDE(tr_board_params),
	{ 0 }
};

const struct tr_param tr_plan_params[] = { { "board", TR_TYPE_STRING,
					     TR_PARAM_REQUIRED | TR_PARAM_BOARD,
					     .help = "the board to record on" },
					   TR_PARAMS_INCLUDE(common_params),
					   { 0 } };

static const struct tr_param several_params[] = {
	{ "board", TR_TYPE_STRING, TR_PARAM_REQUIRED | TR_PARAM_BOARD | TR_PARAM_SEVERAL,
	  .help = "the board to record on, or several, of which the first runs the program" },
	TR_PARAMS_INCLUDE(common_params),
	{ 0 }
};

static const tr_plan *get_first_plan(const struct planned *planned)
{
	return planned->boards ? tr_board_set_get_first_plan(planned->boards) : planned->plan;
}

static void planned_free(void *data)
{
	struct planned *planned = data;

	tr_plan_free(planned->plan);
	tr_board_set_free(planned->boards);
	g_clear_pointer(&planned->left_out, g_ptr_array_unref);
	g_free(planned);
}

static tr_manifest *record(const struct planned *planned, struct tr_call *call, GError **error)
{
	const struct tr_job_options options = tr_call_get_job_options(call);
	g_autoptr(tr_board_lease) lease = NULL;
	g_autoptr(tr_session) session = NULL;

	if (planned->boards)
		return tr_board_set_run(planned->boards, call, &options, error);

	lease = tr_call_open_board(call, error);
	if (lease)
		session = tr_job_open_session(lease->board, planned->plan->request, &call->wait,
					      error);
	return session ? tr_job_run(session, planned->plan, &options, error) : NULL;
}

static json_object *run_planned(void *data, struct tr_call *call, GError **error)
{
	const struct planned *planned = data;
	const tr_request *request = get_first_plan(planned)->request;
	g_autoptr(tr_manifest) manifest = NULL;
	json_object *result, *diagnosis = NULL;

	call->wait = tr_request_limit(request, &call->wait);
	manifest = record(planned, call, error);
	if (!manifest)
		return NULL;

	result = json_object_new_object();
	tr_json_set(result, "recording", tr_manifest_to_json(manifest));
	if (!tr_boards_check_all_there(manifest, error) ||
	    !tr_job_check_gate(request, manifest, error))
		g_prefix_error(error, "the recording was kept, but ");
	else if (planned->left_out)
		diagnosis = tr_call_diagnose_recording(call, manifest, planned->left_out, error);
	if (diagnosis)
		tr_json_set(result, "diagnosis", diagnosis);
	return result;
}

static bool check_limits(const tr_limits *limits, json_object *values, GError **error)
{
	static const struct tr_param recipe_file[] = { { "recipe", .flags = TR_PARAM_READS },
						       { 0 } };

	if (!limits)
		return true;

	/* What a recorder's own configuration makes the board do cannot be told from outside. */
	if (tr_json_get(values, "config") && !limits->may_run) {
		tr_fail(error, TR_ERROR_FORBIDDEN,
			"a recorder's own config can run programs and write files on the board");
		return tr_remedy(error, "the owner can start the server with --allow-run");
	}
	if (tr_recipe_is_path(tr_json_get_string(values, "recipe", "")) &&
	    !tr_limits_check(limits, recipe_file, values, error))
		return false;
	return tr_limits_check(limits, tr_plan_params, values, error);
}

static tr_request *request_new(const struct tr_call *call, GError **error)
{
	const char *output = tr_json_get_string(call->params, "output", NULL);
	g_autoptr(json_object) own = tr_json_copy(call->params);
	g_autoptr(tr_request) request = NULL;

	if (!check_limits(call->context->limits, call->params, error) ||
	    (output && !tr_recording_check_free(output, error)))
		return NULL;

	request = tr_request_new(own, error);
	if (!request || !check_limits(call->context->limits, request->json, error) ||
	    !tr_recorders_check_request(request, error))
		return NULL;
	return g_steal_pointer(&request);
}

static struct planned *planned_new(struct tr_call *call, tr_request *request, GPtrArray *left_out,
				   GError **error)
{
	g_autoptr(tr_board_lease) lease = NULL;
	g_autoptr(tr_session) session = NULL;
	struct planned planned = { 0 };

	call->wait = tr_request_limit(request, &call->wait);
	if (tr_call_has_several_boards(call))
		planned.boards = tr_board_set_new(call, request, left_out, error);
	else
		lease = tr_call_open_board(call, error);
	if (lease)
		session = tr_job_open_session(lease->board, request, &call->wait, error);
	if (session && left_out)
		planned.plan = tr_call_diagnostic_plan_new(call, session, request, left_out, error);
	else if (session)
		planned.plan = tr_plan_new(session, request, call->observer, &call->wait, error);
	if (!planned.plan && !planned.boards)
		return NULL;

	if (planned.boards)
		tr_board_set_disconnect(planned.boards);
	planned.left_out = left_out ? g_ptr_array_ref(left_out) : NULL;
	return g_memdup2(&planned, sizeof(planned));
}

/* The plan moves to another thread, so the document must share nothing with it. */
static json_object *document_new(const struct planned *planned, json_object *values)
{
	const char *output = tr_json_get_string(values, "output", NULL);
	g_autofree char *folder = output ? g_canonicalize_filename(output, NULL) : NULL;
	g_autoptr(json_object) shared = planned->boards ? tr_board_set_to_json(planned->boards) :
							  tr_plan_to_json(planned->plan);
	json_object *document = tr_json_copy(shared);

	tr_json_set_string(document, "output", folder);
	tr_json_set_int(document, "duration_ns", get_first_plan(planned)->duration_ns);
	return document;
}

static json_object *keep_plan(struct tr_call *call, tr_request *request, GPtrArray *left_out,
			      GError **error)
{
	struct planned *planned = planned_new(call, request, left_out, error);
	struct tr_work work = { .data = planned, .run = run_planned, .destroy = planned_free };
	json_object *document;

	if (!planned)
		return NULL;

	document = document_new(planned, call->params);
	work.params = tr_json_copy(call->params);
	tr_jobs_add_plan(call->context->jobs, &work, document);
	return document;
}

json_object *tr_call_plan(struct tr_call *call, GError **error)
{
	g_autoptr(tr_request) request = request_new(call, error);

	return request ? keep_plan(call, request, NULL, error) : NULL;
}

json_object *tr_call_plan_diagnosis(struct tr_call *call, GError **error)
{
	const tr_limits *limits = call->context->limits;
	g_autoptr(GPtrArray) left_out = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(tr_request) request = NULL;

	if (limits && !tr_limits_check(limits, tr_board_diagnosis_params, call->params, error))
		return NULL;
	request = tr_call_diagnostic_request_new(call, error);
	return request ? keep_plan(call, request, left_out, error) : NULL;
}

const struct tr_op tr_op_diagnose_plan = {
	.name = "diagnose.plan",
	.summary = "choose the recording that finds out why a board lags, and show its commands",
	.description =
		"Nothing is traced. The parameters are the options of tracerec diagnose --board. Pass the result's \"plan\" to record.start; the job ends with a \"diagnosis\" beside its \"recording\".",
	.params = tr_boards_diagnosis_params,
	.result_schema = "job-plan",
	.run = tr_call_plan_diagnosis,
};

const struct tr_op tr_op_record_plan = {
	.name = "record.plan",
	.summary = "check a recording on its board, and show the exact commands",
	.description = "Nothing is traced. The parameters are the options of tracerec record. Pass "
		       "the result's \"plan\" to record.start.",
	.params = several_params,
	.result_schema = "job-plan",
	.run = tr_call_plan,
};
