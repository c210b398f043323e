/* The recording tools, and the user's consent that comes before a recording. */
#include "api/ops/record/diagnose.h"
#include "api/ops/record/plan.h"
#include "base/text.h"
#include "base/units.h"
#include "board/inventory.h"
#include "rpc/mcp.h"
#include "service/jobs.h"

#include <openssl/crypto.h>
#include <string.h>

#define SECOND_NS ((int64_t)1000000000)
/* Clients give up on a request after a minute. */
#define DEFAULT_WAIT_NS (20 * SECOND_NS)
#define MAX_WAIT_NS (50 * SECOND_NS)
#define PROGRESS_MS 1000
#define QUESTION "consent"

static const struct tr_param wait_params[] = {
	{ "wait", TR_TYPE_DURATION,
	  .help = "answer this long after the call, if the job has not ended by then (default 20s, at most 50s)",
	  .max = MAX_WAIT_NS },
	{ 0 }
};

static const struct tr_param start_params[] = { TR_PARAMS_INCLUDE(tr_plan_params),
						TR_PARAMS_INCLUDE(wait_params),
						{ 0 } };

static const struct tr_param diagnose_params[] = { TR_PARAMS_INCLUDE(tr_board_diagnosis_params),
						   TR_PARAMS_INCLUDE(wait_params),
						   { 0 } };

static const struct tr_param job_params[] = {
	{ "job", TR_TYPE_STRING, TR_PARAM_REQUIRED,
	  .help = "the job that diagnose or record_start gave" },
	TR_PARAMS_INCLUDE(wait_params),
	{ 0 }
};

static const struct tr_param stop_params[] = { TR_PARAMS_INCLUDE(job_params),
					       { "discard", TR_TYPE_BOOL,
						 .help = "keep nothing of the recording" },
					       { 0 } };

static bool is_running(json_object *status)
{
	return g_str_equal(tr_json_get_string(status, "state", ""), "running");
}

/* The client's minute includes the time that the check and the user have taken, so ours does. */
static json_object *await_job(struct tr_mcp_call *request, const char *job, GError **error)
{
	struct tr_call *call = &request->call;
	const struct tr_wait patience = {
		.deadline_us = request->began_us +
			       tr_params_get_ns(call->params, "wait", DEFAULT_WAIT_NS) / 1000,
	};

	for (;;) {
		g_autoptr(json_object) status = tr_jobs_await(
			call->context->jobs, job, tr_wait_timeout_ms(&patience, PROGRESS_MS), NULL,
			&call->wait, error);

		if (!is_running(status) || !tr_wait_check(&patience, NULL))
			return g_steal_pointer(&status);
		tr_notify(call->observer, TR_NOTICE_PHASE, "%s",
			  tr_json_get_string(status, "phase", "connect"));
	}
}

static json_object *start_plan(struct tr_mcp_call *call, const char *plan_id, GError **error)
{
	tr_jobs *jobs = call->mcp->context.jobs;
	g_autoptr(json_object) started = tr_wait_check(&call->call.wait, error) ?
						 tr_jobs_start(jobs, plan_id, NULL, error) :
						 NULL;
	const char *job = tr_json_get_string(started, "job", NULL);
	json_object *status = job ? await_job(call, job, error) : NULL;

	/*
	 * A cancelled request gets no answer, so nobody would know the job's id to stop it. When
	 * the client has left, the service stops the job, and the trace that the user agreed to is
	 * kept.
	 */
	if (job && tr_cancel_is_set(call->call.wait.cancel) &&
	    !tr_peer_has_left(call->exchange->peer))
		json_object_put(tr_jobs_end(jobs, job, false, NULL));
	return status;
}

static void append_line(GString *text, const char *label, const char *value)
{
	g_string_append(text, label);
	tr_text_append_printable(text, value, -1);
	g_string_append_c(text, '\n');
}

static void append_length(GString *text, json_object *plan)
{
	json_object *request = tr_json_get(plan, "request");
	int64_t duration_ns = tr_json_get_int(plan, "duration_ns", 0);
	const char *open_end = "no limit: until it is stopped";

	if (tr_json_length(tr_json_get(request, "program")))
		open_end = "no limit: until the program ends";
	else if (tr_json_get(request, "until"))
		open_end = "no limit: until the spike comes";
	append_line(text, "Duration: ", duration_ns ? tr_duration_text(duration_ns).s : open_end);
}

/* Each value stays on its one line, so that what the agent wrote cannot pass for our words. */
static char *question_new(json_object *plan, const char *board)
{
	g_auto(GStrv) program = tr_json_get_strv_new(tr_json_get(plan, "request"), "program");
	g_autofree char *command = tr_shell_join_new((const char *const *)program);
	g_auto(GStrv) commands = tr_json_get_strv_new(plan, "commands");
	g_auto(GStrv) warnings = tr_json_get_strv_new(plan, "warnings");
	json_object *companions = tr_json_get(plan, "companions");
	GString *text = g_string_new("An agent asks to record a kernel trace.\n\n");

	append_line(text, "Board: ", board);
	append_line(text,
		    "Address: ", tr_json_get_string(tr_json_get(plan, "board"), "address", ""));
	append_line(text, "Recorder: ", tr_json_get_string(plan, "tool", ""));
	for (size_t i = 0; i < tr_json_length(companions); i++)
		append_line(text, "Beside it: ",
			    tr_json_get_string(tr_json_at(companions, i), "tool", ""));
	append_length(text, plan);
	if (*program)
		append_line(text, "Program to run on the board: ", command);
	append_line(text, "Request: ", tr_json_get_text(tr_json_get(plan, "request"), false));
	append_line(text,
		    "Folder: ", tr_json_get_string(plan, "output", "a new one in recordings/"));
	for (char **line = warnings; *line; line++)
		append_line(text, "Warning: ", *line);
	g_string_append(text, "\nThese commands will run on the board:\n");
	for (char **line = commands; *line; line++)
		append_line(text, "  ", *line);
	return g_string_free(text, false);
}

static json_object *elicitation_new(json_object *plan, const char *board)
{
	g_autofree char *question = question_new(plan, board);
	json_object *params = json_object_new_object();
	json_object *schema = tr_json_set_object(params, "requestedSchema");

	tr_json_set_string(params, "message", question);
	tr_json_set_string(schema, "type", "object");
	tr_json_set_object(schema, "properties");
	return params;
}

/* A plan that was not accepted is gone, so a second answer cannot revive it. */
static json_object *act_on_answer(struct tr_mcp_call *call, const char *plan_id,
				  json_object *answer, GError **error)
{
	if (g_str_equal(tr_json_get_string(answer, "action", ""), "accept"))
		return start_plan(call, plan_id, error);

	tr_jobs_discard_plan(call->mcp->context.jobs, plan_id);
	if (!*error)
		tr_fail(error, TR_ERROR_FORBIDDEN, "the user did not agree; nothing was traced");
	return NULL;
}

/* PLAN.SIGNATURE, which ties the plan that the user was shown to the call's arguments. */
static char *state_new(const struct tr_mcp_call *call, const char *plan_id)
{
	const char *tool = tr_json_get_string(call->exchange->params, "name", "");
	g_autoptr(GPtrArray) entries = tr_params_flatten(
		g_str_equal(tool, "diagnose") ? tr_board_diagnosis_params : tr_plan_params);
	g_autoptr(json_object) signed_values = json_object_new_array();
	const char *secret = call->mcp->secret;
	g_autofree char *signature = NULL;

	tr_json_push_string(signed_values, plan_id);
	tr_json_push_string(signed_values, tool);
	for (size_t i = 0; i < entries->len; i++) {
		const char *name = ((const struct tr_param *)entries->pdata[i])->name;

		tr_json_push(signed_values, json_object_get(tr_json_get(call->call.params, name)));
	}
	signature =
		g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)secret, strlen(secret),
					  tr_json_get_text(signed_values, false), -1);
	return g_strconcat(plan_id, ".", signature, NULL);
}

static json_object *resume(struct tr_mcp_call *call, const char *state, GError **error)
{
	json_object *answers = tr_json_get(call->exchange->params, "inputResponses");
	g_autofree char *plan_id = g_strndup(state, strcspn(state, "."));
	g_autofree char *expected = state_new(call, plan_id);

	if (strlen(state) != strlen(expected) ||
	    CRYPTO_memcmp(state, expected, strlen(state)) != 0) {
		tr_fail(error, TR_ERROR_FORBIDDEN,
			"the arguments or requestState are not those that the user was asked about");
		tr_remedy(error, "call the tool again without requestState");
		return NULL;
	}
	return act_on_answer(call, plan_id, tr_json_get(answers, QUESTION), error);
}

static json_object *ask(struct tr_mcp_call *call, json_object *plan, GError **error)
{
	const char *plan_id = tr_json_get_string(plan, "plan", "");
	g_autoptr(json_object) params =
		elicitation_new(plan, tr_json_get_string(call->call.params, "board", ""));
	g_autoptr(json_object) answer = NULL;
	g_autofree char *state = NULL;
	json_object *question;

	if (!call->stateless) {
		answer = tr_peer_ask(call->exchange->peer, "elicitation/create", params,
				     &call->call.wait, error);
		return act_on_answer(call, plan_id, answer, error);
	}

	state = state_new(call, plan_id);
	call->input_required = json_object_new_object();
	tr_json_set_string(call->input_required, "resultType", "input_required");
	question = tr_json_set_object(tr_json_set_object(call->input_required, "inputRequests"),
				      QUESTION);
	tr_json_set_string(question, "method", "elicitation/create");
	tr_json_set(question, "params", g_steal_pointer(&params));
	tr_json_set_string(call->input_required, "requestState", state);
	return NULL;
}

static bool is_allowed(const struct tr_mcp *mcp, const char *board)
{
	for (char **allowed = mcp->allowed_boards; *allowed; allowed++) {
		if (tr_board_is_same(*allowed, board))
			return true;
	}
	return false;
}

/* A condition's value is advertised as a string, so that is how its numbers arrive. */
static void read_numbers(json_object *conditions)
{
	for (size_t i = 0; i < tr_json_length(conditions); i++) {
		json_object *condition = tr_json_at(conditions, i);
		gint64 number;

		if (!g_str_equal(tr_json_get_string(condition, "op", ""), "~") &&
		    g_ascii_string_to_signed(tr_json_get_string(condition, "value", ""), 10,
					     INT64_MIN, INT64_MAX, &number, NULL))
			tr_json_set_int(condition, "value", number);
	}
}

static json_object *plan_and_ask(struct tr_mcp_call *call,
				 json_object *(*make_plan)(struct tr_call *, GError **),
				 GError **error)
{
	const char *state = tr_json_get_string(call->exchange->params, "requestState", NULL);
	const char *board = tr_json_get_string(call->call.params, "board", "");
	struct tr_call planning = call->call;
	g_autoptr(json_object) plan = NULL;

	if (state && call->stateless)
		return resume(call, state, error);
	if (!tr_limits_check_board(board, error))
		return NULL;
	if (!call->elicits && !is_allowed(call->mcp, board)) {
		tr_fail(error, TR_ERROR_FORBIDDEN,
			"recording on '%.80s' needs the user's consent, and this client cannot ask for it",
			board);
		tr_remedy(error, "the owner can start the server with --allow-board");
		return NULL;
	}

	plan = make_plan(&planning, error);
	if (!plan)
		return NULL;
	if (call->elicits)
		return ask(call, plan, error);
	return start_plan(call, tr_json_get_string(plan, "plan", ""), error);
}

static json_object *run_diagnose(struct tr_mcp_call *call, GError **error)
{
	return plan_and_ask(call, tr_call_plan_diagnosis, error);
}

static json_object *run_start(struct tr_mcp_call *call, GError **error)
{
	read_numbers(tr_json_get(call->call.params, "conditions"));
	return plan_and_ask(call, tr_call_plan, error);
}

static json_object *run_status(struct tr_mcp_call *call, GError **error)
{
	return await_job(call, tr_json_get_string(call->call.params, "job", ""), error);
}

static json_object *run_stop(struct tr_mcp_call *call, GError **error)
{
	const char *job = tr_json_get_string(call->call.params, "job", "");
	bool keep = !tr_json_get_bool(call->call.params, "discard", false);
	g_autoptr(json_object) status = tr_jobs_end(call->mcp->context.jobs, job, keep, error);

	return status ? await_job(call, job, error) : NULL;
}

const struct tr_mcp_tool tr_mcp_record_tools[] = {
	{
		.name = "diagnose",
		.description =
			"Find what lags on a board, and every cause. Start here; for a trace that exists, use trace_diagnose. "
			"It chooses what to record, the user is shown the commands and asked, and every slow case is explained. "
			"When state is done, read diagnosis.summary; recording.folder is the trace for the reading tools. "
			"While state is running, follow the job with record_status.",
		.params = diagnose_params,
		.result_schema = "job",
		.changes = true,
		.run = run_diagnose,
	},
	{
		.name = "record_start",
		.description =
			"Record a kernel trace on a board. Give board, and events (such as sched, irq) or a recipe. "
			"The request is checked on the board, then the user is shown the commands and asked. "
			"When state is done, pass recording.folder as trace to the reading tools, and mind recording.loss. "
			"While state is running, follow the job with record_status, or end it with record_stop.",
		.params = start_params,
		.result_schema = "job",
		.changes = true,
		.run = run_start,
	},
	{
		.name = "record_status",
		.description =
			"Wait for a recording job to end, and give its state. A wait of 0 answers at once.",
		.params = job_params,
		.result_schema = "job",
		.idempotent = true,
		.run = run_status,
	},
	{
		.name = "record_stop",
		.description =
			"End a recording job early. What it has recorded is kept, unless discard is true.",
		.params = stop_params,
		.result_schema = "job",
		.changes = true,
		.idempotent = true,
		.run = run_stop,
	},
	{ 0 }
};
