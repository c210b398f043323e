/* tracerec record. The service has its own operations for the same life cycle, as jobs. */
#include "api/op.h"
#include "api/ops/record/text.h"
#include "record/job/job.h"
#include "record/recorders.h"
#include "service/context.h"
#include "store/recording.h"

/* --until ended without its spike. */
#define EXIT_NO_SPIKE 6

static const struct tr_param params[] = {
	{ .name = "board",
	  .flags = TR_PARAM_REQUIRED | TR_PARAM_BOARD,
	  .short_option = 'b',
	  .metavar = "BOARD",
	  .group = TR_GROUP_COMMON,
	  .help = "a name from the inventory, [user@]host[:port], or qemu-arm64" },
	{ .name = "output",
	  .flags = TR_PARAM_WRITES,
	  .short_option = 'o',
	  .metavar = "DIR",
	  .group = TR_GROUP_COMMON,
	  .help = "the folder to create (default: a new one under ./recordings)" },
	{ .name = "dry_run",
	  .type = TR_TYPE_BOOL,
	  .short_option = 'n',
	  .group = TR_GROUP_COMMON,
	  .help = "check everything and show the commands, but record nothing" },
	TR_PARAMS_INCLUDE(tr_request_params),
	TR_PARAMS_INCLUDE(tr_board_params),
	{ 0 },
};

static void judge(struct tr_call *call, const tr_request *request, const tr_manifest *manifest)
{
	g_autoptr(GError) gate = NULL;

	if (!tr_job_check_gate(request, manifest, &gate)) {
		tr_notify(call->observer, TR_NOTICE_WARNING, "--fail-on-loss: %s", gate->message);
		call->exit_status = tr_error_exit_status(gate);
	} else if (manifest->until && !manifest->until->caught.value) {
		call->exit_status = EXIT_NO_SPIKE;
	}
}

static json_object *record_on(struct tr_call *call, tr_board *board, tr_request *request,
			      GError **error)
{
	const struct tr_job_options options = {
		.output = tr_json_get_string(call->params, "output", NULL),
		.stop = call->stop,
		.observer = call->observer,
		.wait = &call->wait,
	};
	g_autoptr(tr_session) session = tr_job_open_session(board, request, &call->wait, error);
	g_autoptr(tr_plan) plan =
		session ? tr_plan_new(session, request, call->observer, &call->wait, error) : NULL;
	g_autoptr(tr_manifest) manifest = NULL;

	if (!plan)
		return NULL;
	if (tr_json_get_bool(call->params, "dry_run", false))
		return tr_plan_to_json(plan);

	if (g_str_equal(request->tool, "auto"))
		tr_notify(call->observer, TR_NOTICE_INFO, "using %s: %s", plan->recorder->name,
			  plan->reason);
	manifest = tr_job_run(session, plan, &options, error);
	if (manifest)
		judge(call, request, manifest);
	return tr_manifest_to_json(manifest);
}

static json_object *run(struct tr_call *call, GError **error)
{
	const char *output = tr_json_get_string(call->params, "output", NULL);
	g_autoptr(tr_request) request = tr_request_new(call->params, error);
	g_autoptr(tr_board_lease) lease = NULL;

	if (!request || !tr_recorders_check_request(request, error) ||
	    (output && !tr_recording_check_free(output, error)))
		return NULL;

	call->wait = tr_request_limit(request, &call->wait);
	lease = tr_call_open_board(call, error);
	return lease ? record_on(call, lease->board, request, error) : NULL;
}

static void print(const struct tr_call *call, json_object *result)
{
	if (tr_json_get(result, "status"))
		tr_manifest_print(call, result);
	else
		tr_plan_print(call, result);
}

const struct tr_op tr_op_record = {
	.name = "record",
	.command = "record",
	.summary = "record a kernel trace on a board",
	.description =
		"Checks the request on the board, records, copies the trace back under SHA-256 and reports what was lost. The first Ctrl-C stops early and keeps the trace; a second cancels.",
	.examples =
		"tracerec record --board qemu-arm64 --events sched\n"
		"tracerec record --board root@192.0.2.7 --recipe sched-irq --duration 30s -o lag\n"
		"tracerec record --board imx8 --events sched,irq -- cyclictest -q -l 1000\n"
		"tracerec record --board imx8 --graph-roots vfs_read --graph-depth 3 --pid 412\n"
		"tracerec record --board imx8 --until 'wakeup > 2ms' --until-thread audio\n",
	.params = params,
	.result_schema = "recording",
	.flags = TR_OP_CHANGES | TR_OP_STOPPABLE | TR_OP_NO_RPC,
	.run = run,
	.print = print,
};
