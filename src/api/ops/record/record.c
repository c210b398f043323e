/* tracerec record. The service has its own operations for the same life cycle, as jobs. */
#include "api/ops/record/record.h"
#include "api/op.h"
#include "api/ops/record/boards.h"
#include "api/ops/record/printer.h"
#include "api/ops/record/text.h"
#include "api/print.h"
#include "record/job/job.h"
#include "record/recorders.h"
#include "service/context.h"
#include "service/detached.h"
#include "store/boards.h"
#include "store/recording.h"

/* --until ended without its spike. */
#define EXIT_NO_SPIKE 6

static const struct tr_param params[] = {
	{ .name = "board",
	  .flags = TR_PARAM_REQUIRED | TR_PARAM_BOARD | TR_PARAM_SEVERAL,
	  .short_option = 'b',
	  .metavar = "BOARD",
	  .group = TR_GROUP_COMMON,
	  .help = "a name from the inventory, [user@]host[:port], or qemu-arm64; repeat it for several, of which the first runs the program" },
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
	  .help = "check everything and show what the board would do, but record nothing" },
	{ .name = "detach",
	  .type = TR_TYPE_BOOL,
	  .group = TR_GROUP_SCRIPTS,
	  .help = "return once tracing runs, and print the job's id for 'mark' and 'stop'; the default duration is then until 'stop'" },
	{ .name = "format",
	  TR_PARAM_CHOICES("text", "jsonl"),
	  .group = TR_GROUP_SCRIPTS,
	  .help = "how --live prints; with jsonl or --json, the last line is the result" },
	TR_PARAMS_INCLUDE(tr_request_params),
	TR_PARAMS_INCLUDE(tr_board_params),
	{ 0 },
};

struct tr_job_options tr_call_get_job_options(const struct tr_call *call)
{
	return (struct tr_job_options){
		.output = tr_json_get_string(call->params, "output", NULL),
		.stop = call->stop,
		.observer = call->observer,
		.wait = &call->wait,
		.control = call->control,
		.live = call->live,
	};
}

void tr_record_judge(struct tr_call *call, const tr_request *request, const tr_manifest *manifest)
{
	g_autoptr(GError) gate = NULL;

	if (!tr_boards_check_all_there(manifest, &gate)) {
		tr_notify(call->observer, TR_NOTICE_WARNING, "%s", gate->message);
		call->exit_status = tr_error_exit_status(gate);
	} else if (!tr_job_check_gate(request, manifest, &gate)) {
		tr_notify(call->observer, TR_NOTICE_WARNING, "--fail-on-loss: %s", gate->message);
		call->exit_status = tr_error_exit_status(gate);
	} else if (manifest->until && !manifest->until->caught.value) {
		call->exit_status = EXIT_NO_SPIKE;
	}
}

bool tr_record_check_absent(const struct tr_call *call, const struct tr_param *options,
			    GError **error)
{
	g_autoptr(GPtrArray) entries = tr_params_flatten(options);

	for (unsigned int i = 0; i < entries->len; i++) {
		const struct tr_param *param = entries->pdata[i];
		g_autofree char *name =
			g_strdelimit(g_strdup(param->option ?: param->name), "_", '-');

		if (tr_json_get(call->params, param->name))
			return tr_fail(error, TR_ERROR_USAGE,
				       "%s%s goes with --board, not with a trace",
				       param->flags & TR_PARAM_TRAILING ? "a " : "--", name);
	}
	return true;
}

struct detaching {
	struct tr_call *call;
	tr_detached *entry;
};

static bool detach(void *data, const tr_manifest *manifest, GError **error)
{
	const struct detaching *detaching = data;
	struct tr_call *call = detaching->call;
	json_object *document = tr_detached_announce(detaching->entry, manifest->board->name,
						     manifest->folder, error);

	if (!document)
		return false;

	tr_notify(call->observer, TR_NOTICE_INFO, "'tracerec stop %s' ends it and keeps the trace",
		  manifest->id);
	if (call->json)
		tr_json_print(call->out, document);
	else
		tr_print(call, "%s\n", manifest->id);
	call->printed = true;
	call->detach();
	return true;
}

static struct tr_job_options options_of(struct detaching *detaching)
{
	struct tr_job_options options = tr_call_get_job_options(detaching->call);

	options.started = detaching->entry ? detach : NULL;
	options.data = detaching;
	return options;
}

json_object *tr_record_carry_out(struct tr_call *call, tr_session *session, const tr_plan *plan,
				 const struct tr_job_options *options, const char *notice,
				 GError **error)
{
	g_autoptr(tr_manifest) manifest = NULL;

	if (tr_json_get_bool(call->params, "dry_run", false))
		return tr_plan_to_json(plan);

	if (notice)
		tr_notify(call->observer, TR_NOTICE_INFO, "%s", notice);
	manifest = tr_job_run(session, plan, options, error);
	if (manifest)
		tr_record_judge(call, plan->request, manifest);
	return tr_manifest_to_json(manifest);
}

static json_object *record_on(struct tr_call *call, tr_board *board, tr_request *request,
			      tr_detached *entry, GError **error)
{
	const struct tr_job_options options = options_of(&(struct detaching){ call, entry });
	g_autoptr(tr_session) session = tr_job_open_session(board, request, &call->wait, error);
	g_autoptr(tr_plan) plan =
		session ? tr_plan_new(session, request, call->observer, &call->wait, error) : NULL;
	g_autofree char *choice = NULL;

	if (!plan)
		return NULL;

	if (g_str_equal(request->tool, "auto")) {
		g_autofree char *tools = tr_plan_tools_new(plan);

		choice = g_strdup_printf("using %s: %s", tools, plan->reason);
	}
	return tr_record_carry_out(call, session, plan, &options, choice, error);
}

static json_object *record_on_several(struct tr_call *call, tr_request *request, tr_detached *entry,
				      GError **error)
{
	const struct tr_job_options options = options_of(&(struct detaching){ call, entry });
	g_autoptr(tr_board_set) set = tr_board_set_new(call, request, NULL, error);
	g_autoptr(tr_manifest) manifest = NULL;

	if (!set)
		return NULL;
	if (tr_json_get_bool(call->params, "dry_run", false))
		return tr_board_set_to_json(set);

	manifest = tr_board_set_run(set, call, &options, error);
	if (manifest)
		tr_record_judge(call, request, manifest);
	return tr_manifest_to_json(manifest);
}

static json_object *record(struct tr_call *call, tr_request *request, tr_detached *entry,
			   GError **error)
{
	g_autoptr(tr_board_lease) lease = NULL;

	if (tr_call_has_several_boards(call))
		return record_on_several(call, request, entry, error);

	lease = tr_call_open_board(call, error);
	return lease ? record_on(call, lease->board, request, entry, error) : NULL;
}

/* The result is handed over last, so that 'stop' returns to a board that is free. */
static json_object *record_detached(struct tr_call *call, tr_request *request, GError **error)
{
	g_autoptr(tr_control) control = tr_control_new(error);
	g_autoptr(tr_detached) entry =
		control ? tr_detached_new(tr_control_get_id(control), error) : NULL;
	json_object *result;

	if (!entry)
		return NULL;

	if (!tr_request_gives(request, "duration"))
		request->duration_ns = 0;
	call->control = control;
	result = record(call, request, entry, error);
	call->control = NULL;
	tr_detached_finish(entry, result, *error);
	return result;
}

static json_object *record_live(struct tr_call *call, tr_request *request, GError **error)
{
	bool json =
		call->json || g_str_equal(tr_json_get_string(call->params, "format", ""), "jsonl");
	const struct tr_observer *console = call->observer;
	g_autoptr(tr_board_lease) lease = tr_call_open_board(call, error);
	tr_printer *printer = lease ? tr_printer_new(call, json, error) : NULL;
	g_autoptr(tr_live) live = printer ? tr_live_new(tr_printer_get_listener(printer)) : NULL;
	g_autoptr(GError) unwritten = NULL;
	json_object *result;

	if (!printer)
		return NULL;

	call->live = live;
	call->observer = tr_printer_get_observer(printer);
	result = record_on(call, lease->board, request, NULL, error);
	call->observer = console;
	call->live = NULL;
	/* The board is free before a slow reader is waited for. */
	g_clear_pointer(&lease, tr_board_lease_free);
	if (!tr_printer_finish(printer, &unwritten)) {
		tr_notify(console, TR_NOTICE_WARNING, "%s", unwritten->message);
		call->exit_status = tr_error_exit_status(unwritten);
	}
	if (json && result) {
		fprintf(call->out, "%s\n", tr_json_get_text(result, false));
		call->printed = true;
	}
	return result;
}

static bool check_live(const struct tr_call *call, const tr_request *request, GError **error)
{
	const char *format = tr_json_get_string(call->params, "format", NULL);

	if (!tr_request_has(request, "live"))
		return !format || tr_fail(error, TR_ERROR_USAGE, "--format is only for --live");
	if (call->detach)
		return tr_fail(error, TR_ERROR_USAGE,
			       "a detached recording has nowhere to print, so it cannot be --live");
	return !call->json || g_strcmp0(format, "text") != 0 ||
	       tr_fail(error, TR_ERROR_USAGE, "give either --json or --format text, not both");
}

static json_object *run(struct tr_call *call, GError **error)
{
	const char *output = tr_json_get_string(call->params, "output", NULL);
	g_autoptr(tr_request) request = tr_request_new(call->params, error);

	if (!request || !tr_recorders_check_request(request, error) ||
	    !check_live(call, request, error) ||
	    (output && !tr_recording_check_free(output, error)))
		return NULL;

	call->wait = tr_request_limit(request, &call->wait);
	if (tr_request_has(request, "live") && !tr_call_has_several_boards(call) &&
	    !tr_json_get_bool(call->params, "dry_run", false))
		return record_live(call, request, error);
	return call->detach ? record_detached(call, request, error) :
			      record(call, request, NULL, error);
}

void tr_record_print(const struct tr_call *call, json_object *result)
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
		"tracerec record --board imx8 --events sched --push build/bench -- build/bench -n 5\n"
		"tracerec record --board imx8 --recipe sched-irq --detach -o login\n"
		"tracerec record --board camera --board planner --recipe sched-irq -o robot\n"
		"tracerec record --board imx8 --graph-roots vfs_read --graph-depth 3 --pid 412\n"
		"tracerec record --board imx8 --until 'wakeup > 2ms' --until-thread audio\n"
		"tracerec record --board imx8 --until 'section of frame > 30ms'\n"
		"tracerec record --board imx8 --markers --live\n",
	.params = params,
	.result_schema = "recording",
	.flags = TR_OP_CHANGES | TR_OP_STOPPABLE | TR_OP_NO_RPC,
	.run = run,
	.print = tr_record_print,
};
