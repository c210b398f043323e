/* tracerec mark and tracerec stop: a script's hold on a recording that runs elsewhere. */
#include "service/detached.h"
#include "api/op.h"
#include "api/ops/record/record.h"
#include "api/ops/record/text.h"
#include "base/json.h"
#include "record/job/control.h"

#include <string.h>

static char *job_id_new(const struct tr_call *call, GError **error)
{
	const char *given = tr_json_get_string(call->params, "job", NULL);

	if (!given)
		return tr_detached_choose(error);
	if (tr_control_is_id(given))
		return g_strdup(given);

	tr_fail(error, TR_ERROR_USAGE, "'%.80s' is not a job's id, which has 12 hex digits", given);
	tr_remedy(error, tr_json_get(call->params, "text") ?
				 "put a text of several words in quotes" :
				 "'tracerec record --detach' prints it");
	return NULL;
}

static bool check_text(const char *text, GError **error)
{
	if (!*text || strlen(text) > TR_MARK_MAX_BYTES)
		return tr_fail(error, TR_ERROR_USAGE, "a marker must have 1 to %d bytes",
			       TR_MARK_MAX_BYTES);
	return !strpbrk(text, "\r\n") ||
	       tr_fail(error, TR_ERROR_USAGE, "a marker must be a single line");
}

/* As in `mark $job $text` with an empty text, where the id would become the marker. */
static bool check_text_is_no_job(const struct tr_call *call, const char *text, GError **error)
{
	if (tr_json_get(call->params, "job") || !tr_control_is_id(text) ||
	    !tr_detached_check_known(text, NULL))
		return true;

	tr_fail(error, TR_ERROR_USAGE, "%s is a job's id, and TEXT is missing", text);
	return tr_remedy(error, "write it like: tracerec mark %s 'login starts'", text);
}

static json_object *run_mark(struct tr_call *call, GError **error)
{
	const char *text = tr_json_get_string(call->params, "text", "");
	bool usable = check_text(text, error) && check_text_is_no_job(call, text, error);
	g_autofree char *id = usable ? job_id_new(call, error) : NULL;
	json_object *result;

	if (!id)
		return NULL;
	if (!tr_control_send(id, TR_CONTROL_MARK, text, &call->wait, error)) {
		if (g_error_matches(*error, TR_ERROR, TR_ERROR_NOT_FOUND) && !call->context)
			tr_remedy(error, "if it has ended, 'tracerec stop %s' says how", id);
		return NULL;
	}

	result = tr_json_document_new("mark/1");
	tr_json_set_string(result, "job", id);
	tr_json_set_string(result, "text", text);
	return result;
}

static void print_nothing(const struct tr_call *call, json_object *result)
{
}

const struct tr_op tr_op_record_mark = {
	.name = "record.mark",
	.command = "mark",
	.summary = "write a marker into a running recording",
	.description =
		"Returns once the board has written the text, as an event 'print'. The job is one of 'record --detach', or of the method record.start.",
	.examples = "tracerec mark 'login starts'\n"
		    "tracerec mark 0bed8feeb589 'login ends'\n",
	.params =
		(const struct tr_param[]){
			{ .name = "job",
			  .flags = TR_PARAM_POSITIONAL,
			  .help = "the job's id (default: the one detached recording)" },
			{ .name = "text",
			  .flags = TR_PARAM_REQUIRED | TR_PARAM_POSITIONAL,
			  .help = "one line, of at most " G_STRINGIFY(TR_MARK_MAX_BYTES) " bytes" },
			{ 0 },
		},
	.result_schema = "mark",
	.flags = TR_OP_CHANGES,
	.run = run_mark,
	.print = print_nothing,
};

/* A job that does not record any more may still be copying, or have its result ready. */
static bool ask_to_stop(const char *id, const struct tr_wait *wait, GError **error)
{
	g_autoptr(GError) cause = NULL;

	if (tr_control_send(id, TR_CONTROL_STOP, "", wait, &cause) ||
	    g_error_matches(cause, TR_ERROR, TR_ERROR_NOT_FOUND))
		return true;
	g_propagate_error(error, g_steal_pointer(&cause));
	return false;
}

static json_object *run_stop(struct tr_call *call, GError **error)
{
	g_autofree char *id = job_id_new(call, error);
	g_autoptr(json_object) recording = NULL;
	g_autoptr(tr_manifest) manifest = NULL;
	g_autoptr(tr_request) request = NULL;

	if (!id || !tr_detached_check_known(id, error) ||
	    (!tr_json_get_bool(call->params, "wait", false) &&
	     !ask_to_stop(id, &call->wait, error)))
		return NULL;

	recording = tr_detached_collect(id, &call->wait, error);
	manifest = recording ? tr_manifest_from_json(recording, error) : NULL;
	request = manifest ? tr_request_from_json(manifest->request, error) : NULL;
	if (!request)
		return NULL;

	tr_record_judge(call, request, manifest);
	return g_steal_pointer(&recording);
}

const struct tr_op tr_op_record_finish = {
	.name = "record.finish",
	.command = "stop",
	.summary = "end a detached recording, keep its trace and give its result",
	.description =
		"Waits until the trace is in its folder and the board is clean. The result and the exit status are those of 'record', also if the recording has already ended by itself.",
	.examples = "tracerec stop\n"
		    "tracerec stop 0bed8feeb589 --json\n",
	.params =
		(const struct tr_param[]){
			{ .name = "job",
			  .flags = TR_PARAM_POSITIONAL,
			  .help = "the id that 'record --detach' gave (default: the only one)" },
			{ .name = "wait",
			  .type = TR_TYPE_BOOL,
			  .help = "do not end it early: wait for its duration, program or spike" },
			{ 0 },
		},
	.result_schema = "recording",
	.flags = TR_OP_CHANGES,
	.run = run_stop,
	.print = tr_manifest_print,
};
