/* tracerec fetch. */
#include "api/op.h"
#include "api/ops/record/record.h"
#include "record/deliver/journal.h"
#include "record/ftrace/existing.h"
#include "record/job/job.h"
#include "service/context.h"
#include "store/recording.h"

#include <string.h>

/* Its lock is a file with a longer name. */
#define MAX_INSTANCE_BYTES 200

static const struct tr_param params[] = {
	{ .name = "board",
	  .flags = TR_PARAM_REQUIRED | TR_PARAM_BOARD,
	  .short_option = 'b',
	  .metavar = "BOARD",
	  .help = "a name from the inventory, [user@]host[:port], or qemu-arm64" },
	{ .name = "instance",
	  .metavar = "NAME",
	  .help = "a folder in tracefs's instances (default: the top-level buffer)" },
	{ .name = "output",
	  .flags = TR_PARAM_WRITES,
	  .short_option = 'o',
	  .metavar = "DIR",
	  .help = "the folder to create (default: a new one under ./recordings)" },
	{ .name = "dry_run",
	  .type = TR_TYPE_BOOL,
	  .short_option = 'n',
	  .help = "say what the buffer holds and what reading does to it, but read nothing" },
	{ .name = "fail_on_loss",
	  .type = TR_TYPE_BOOL,
	  .help = "exit with 5 unless nothing was lost" },
	TR_PARAMS_INCLUDE(tr_board_params),
	{ 0 },
};

static bool check_instance(const char *name, GError **error)
{
	if (!*name || strlen(name) > MAX_INSTANCE_BYTES || strpbrk(name, "/:\n") ||
	    g_str_equal(name, ".") || g_str_equal(name, "..")) {
		tr_fail(error, TR_ERROR_USAGE, "'%.200s' is not the name of an instance", name);
		return tr_remedy(error,
				 "give only the last part of /sys/kernel/tracing/instances/NAME");
	}
	if (!g_regex_match_simple("^tracerec-[0-9a-f]{12}\\.", name, G_REGEX_RAW, 0))
		return true;

	tr_fail(error, TR_ERROR_REFUSED, "the instance %s belongs to a recording", name);
	return tr_remedy(error, "'tracerec stop' ends that, and 'tracerec recover' finishes it");
}

/* That has the symbols and the names of the earlier boot, which the board has lost. */
static bool check_not_recoverable(const char *board, const char *instance, GError **error)
{
	g_autoptr(GPtrArray) journals = tr_journal_find(board);

	for (size_t i = 0; i < journals->len; i++) {
		const tr_journal *journal = journals->pdata[i];

		if (!journal->request->persistent || journal->fetched ||
		    !g_str_equal(tr_json_get_string(journal->manifest->settings, "instance", ""),
				 instance))
			continue;
		tr_fail(error, TR_ERROR_REFUSED,
			"the instance %s may hold the interrupted recording %s", instance,
			journal->manifest->folder);
		return tr_remedy(error, "run 'tracerec recover' first");
	}
	return true;
}

static tr_request *request_new(const struct tr_call *call, GError **error)
{
	g_autoptr(json_object) json = json_object_new_object();

	tr_json_set_string(json, "tool", "tracefs");
	if (tr_json_get_bool(call->params, "fail_on_loss", false))
		tr_json_set_bool(json, "fail_on_loss", true);
	return tr_request_from_json(json, error);
}

static json_object *fetch(struct tr_call *call, tr_board *board, GError **error)
{
	const struct tr_job_options options = tr_call_get_job_options(call);
	const char *instance = tr_json_get_string(call->params, "instance", NULL);
	g_autoptr(tr_request) request = request_new(call, error);
	g_autoptr(tr_session) session =
		request ? tr_job_open_session(board, request, &call->wait, error) : NULL;
	g_autoptr(tr_plan) plan =
		session ? tr_existing_plan_new(session, request, instance, &call->wait, error) :
			  NULL;

	return plan ? tr_record_carry_out(call, session, plan, &options, plan->reason, error) :
		      NULL;
}

static json_object *run(struct tr_call *call, GError **error)
{
	const char *board = tr_json_get_string(call->params, "board", "");
	const char *instance = tr_json_get_string(call->params, "instance", NULL);
	const char *output = tr_json_get_string(call->params, "output", NULL);
	g_autoptr(tr_board_lease) lease = NULL;

	if (instance &&
	    (!check_instance(instance, error) || !check_not_recoverable(board, instance, error)))
		return NULL;
	if (output && !tr_recording_check_free(output, error))
		return NULL;

	lease = tr_call_open_board(call, error);
	return lease ? fetch(call, lease->board, error) : NULL;
}

const struct tr_op tr_op_fetch = {
	.name = "recording.fetch",
	.command = "fetch",
	.summary = "bring a trace that is already in a board's buffer",
	.description =
		"Makes a verified recording of what the kernel's command line, cyclictest -b or a script has traced. Reading takes the events out of the buffer. No setting is changed, and tracing that is on stays on.",
	.examples = "tracerec fetch --board imx8 -o boot\n"
		    "tracerec fetch --board imx8 --instance audio --dry-run\n",
	.params = params,
	.result_schema = "recording",
	.flags = TR_OP_CHANGES | TR_OP_STOPPABLE,
	.run = run,
	.print = tr_record_print,
};
