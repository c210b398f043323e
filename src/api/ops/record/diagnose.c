/* tracerec diagnose, of a trace or a board. A service has trace.diagnose and diagnose.plan. */
#include "api/ops/record/diagnose.h"
#include "api/ops/record/boards.h"
#include "api/ops/record/record.h"
#include "api/ops/record/text.h"
#include "api/ops/trace/diagnose.h"
#include "api/ops/trace/diagnosis-page.h"
#include "export/why/diagnosis-text.h"
#include "query/report/report.h"
#include "record/job/job.h"
#include "record/plan/diagnostic.h"
#include "service/context.h"
#include "service/limits.h"
#include "store/recording.h"

#define SECOND INT64_C(1000000000)

/* Those that 'record' has too are checked again as a part of the request. */
static const struct tr_param recording_params[] = {
	{ "duration", TR_TYPE_DURATION, .short_option = 'd', .group = TR_GROUP_COMMON,
	  .help = "how long to record; 0 is until stopped (default: 5s, or while the program runs)" },
	{ "output", TR_TYPE_STRING, TR_PARAM_WRITES, .short_option = 'o', .metavar = "DIR",
	  .group = TR_GROUP_COMMON,
	  .help = "the recording's folder (default: a new one under ./recordings)" },
	{ "without", TR_TYPE_CHOICE, TR_PARAM_COMMAS, .choices = tr_diagnostic_extras,
	  .metavar = "WHAT,...", .group = TR_GROUP_SCOPE,
	  .help = "disturb the board less by leaving these out" },
	{ "push", TR_TYPE_STRING, TR_PARAM_LIST | TR_PARAM_READS | TR_PARAM_RUNS, .metavar = "FILE",
	  .group = TR_GROUP_SCRIPTS,
	  .help = "copy this file to the board for the program, and remove it afterwards" },
	{ "timeout", TR_TYPE_DURATION, .group = TR_GROUP_SCRIPTS,
	  .help = "give up when the whole job has taken this long" },
	{ "buffer_size", TR_TYPE_SIZE, .group = TR_GROUP_RECORDER,
	  .help = "the kernel's buffer for each CPU (default: 8M, or less on a small board)" },
	{ "sysroot", TR_TYPE_STRING, TR_PARAM_READS, .metavar = "DIR", .group = TR_GROUP_RECORDER,
	  .help = "a copy of the board's files with their symbols, for samples" },
	{ "program", TR_TYPE_STRING, TR_PARAM_TRAILING | TR_PARAM_RUNS, .metavar = "PROGRAM ARGS",
	  .help = "a program to run on the board while recording" },
	TR_PARAMS_INCLUDE(tr_board_params),
	{ 0 },
};

const struct tr_param tr_board_diagnosis_params[] = {
	{ "board", TR_TYPE_STRING, TR_PARAM_REQUIRED | TR_PARAM_BOARD,
	  .help = "the board to record on" },
	TR_PARAMS_INCLUDE(tr_subject_params),
	TR_PARAMS_INCLUDE(recording_params),
	{ 0 },
};

const struct tr_param tr_boards_diagnosis_params[] = {
	{ "board", TR_TYPE_STRING, TR_PARAM_REQUIRED | TR_PARAM_BOARD | TR_PARAM_SEVERAL,
	  .help = "the board to record on, or several, of which the first runs the program" },
	TR_PARAMS_INCLUDE(tr_subject_params),
	TR_PARAMS_INCLUDE(recording_params),
	{ 0 },
};

static const struct tr_param command_params[] = {
	{ "trace", TR_TYPE_STRING, TR_PARAM_POSITIONAL | TR_PARAM_READS,
	  .help = "a recording folder, or a trace in any format" },
	{ "board", TR_TYPE_STRING, TR_PARAM_BOARD | TR_PARAM_SEVERAL, .short_option = 'b',
	  .metavar = "BOARD", .group = TR_GROUP_COMMON,
	  .help = "record on this board first, or on several if it is repeated: a name from the inventory, [user@]host[:port], or qemu-arm64; with a TRACE, one of its boards" },
	TR_PARAMS_INCLUDE(tr_subject_params),
	{ "partial", TR_TYPE_BOOL, .help = "use what is intact of a damaged trace" },
	TR_PARAMS_INCLUDE(tr_diagnosis_page_params),
	TR_PARAMS_INCLUDE(recording_params),
	{ 0 },
};

tr_request *tr_call_diagnostic_request_new(const struct tr_call *call, GError **error)
{
	const char *output = tr_json_get_string(call->params, "output", NULL);

	if (!tr_call_check_subject(call, error) ||
	    (output && !tr_recording_check_free(output, error)))
		return NULL;
	return tr_diagnostic_request_new(call->params, error);
}

tr_plan *tr_call_diagnostic_plan_new(const struct tr_call *call, tr_session *session,
				     const tr_request *request, GPtrArray *left_out, GError **error)
{
	const tr_limits *limits = call->context ? call->context->limits : NULL;
	g_auto(GStrv) without = tr_json_get_strv_new(call->params, "without");
	g_autoptr(GPtrArray) sections = tr_call_sections_new(call, error);
	const struct tr_diagnostic_choice choice = {
		.without = (const char *const *)without,
		.may_probe = !limits || limits->may_run,
		.one_of_several = tr_json_length(tr_json_get(call->params, "board")) > 1,
		.sections = sections,
		.left_out = left_out,
	};

	if (!sections)
		return NULL;
	return tr_diagnostic_plan_new(session, request, &choice, call->observer, &call->wait,
				      error);
}

/* What the kernel spends on each event is in no trace, so only their rate can be given. */
static void add_disturbance(json_object *recording, const tr_report *report)
{
	const struct tr_report_info *info = &report->info;
	int64_t own_ns = 0;

	if (info->duration_ns <= 0 || info->cpus <= 0)
		return;

	tr_json_set_int(recording, "duration_ns", info->duration_ns);
	tr_json_set_int(recording, "cpus", info->cpus);
	tr_json_set_int(recording, "events_per_second",
			(int64_t)((double)info->events * SECOND / (double)info->duration_ns));
	if (!report->owners)
		return;

	for (unsigned int i = 0; i < report->owners->len; i++) {
		const struct tr_report_owner *owner = report->owners->pdata[i];

		if (owner->cpu_ns == TR_UNKNOWN)
			return;
		own_ns += owner->cpu_ns;
	}
	tr_json_set_int(recording, "own_cpu_ns", own_ns);
}

static json_object *recording_new(const tr_manifest *manifest, const GPtrArray *left_out,
				  const tr_report *report)
{
	g_autoptr(json_object) all = tr_manifest_to_json(manifest);
	g_autofree char *tools = tr_manifest_tools_new(manifest);
	json_object *recording = json_object_new_object();

	tr_json_set_string(recording, "folder", manifest->folder);
	tr_json_set_string(recording, "tools", tools);
	if (manifest->program)
		tr_json_set(recording, "program", tr_json_copy(tr_json_get(all, "program")));
	add_disturbance(recording, report);
	tr_json_set(recording, "left_out", tr_json_strings_new(left_out));
	tr_json_set(recording, "warnings", tr_json_strings_new(manifest->warnings));
	return recording;
}

json_object *tr_call_diagnose_recording(const struct tr_call *call, const tr_manifest *manifest,
					const GPtrArray *left_out, GError **error)
{
	g_autoptr(json_object) params = tr_json_copy(call->params);
	g_autoptr(json_object) diagnosis = NULL;
	g_autoptr(tr_report) report = NULL;
	struct tr_call reading = *call;

	tr_notify(call->observer, TR_NOTICE_PHASE, "diagnose");
	tr_json_set_string(params, "trace", manifest->folder);
	json_object_object_del(params, "board");
	reading.params = params;
	diagnosis = tr_call_diagnose(&reading, error);
	report = diagnosis ? tr_report_of_path(manifest->folder, &call->wait, error) : NULL;
	if (!report) {
		g_prefix_error(error, "the recording was kept as %s, but ", manifest->folder);
		return NULL;
	}

	tr_json_set(diagnosis, "recording", recording_new(manifest, left_out, report));
	return g_steal_pointer(&diagnosis);
}

static tr_manifest *record_on_several(struct tr_call *call, tr_request *request,
				      const struct tr_job_options *options, GPtrArray *left_out,
				      GError **error)
{
	g_autoptr(tr_board_set) set = tr_board_set_new(call, request, left_out, error);
	tr_manifest *manifest = set ? tr_board_set_run(set, call, options, error) : NULL;

	if (manifest)
		tr_record_judge(call, request, manifest);
	return manifest;
}

static tr_manifest *record_on_one(struct tr_call *call, tr_request *request,
				  const struct tr_job_options *options, GPtrArray *left_out,
				  GError **error)
{
	g_autoptr(tr_board_lease) lease = tr_call_open_board(call, error);
	g_autoptr(tr_session) session =
		lease ? tr_job_open_session(lease->board, request, &call->wait, error) : NULL;
	g_autoptr(tr_plan) plan =
		session ? tr_call_diagnostic_plan_new(call, session, request, left_out, error) :
			  NULL;

	return plan ? tr_job_run(session, plan, options, error) : NULL;
}

static json_object *diagnose_board(struct tr_call *call, GError **error)
{
	const struct tr_job_options options = tr_call_get_job_options(call);
	g_autoptr(tr_request) request = tr_call_diagnostic_request_new(call, error);
	g_autoptr(GPtrArray) left_out = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(tr_manifest) manifest = NULL;

	if (!request)
		return NULL;

	call->wait = tr_request_limit(request, &call->wait);
	if (tr_call_has_several_boards(call))
		manifest = record_on_several(call, request, &options, left_out, error);
	else
		manifest = record_on_one(call, request, &options, left_out, error);
	return manifest ? tr_call_diagnose_recording(call, manifest, left_out, error) : NULL;
}

static json_object *diagnose_trace(struct tr_call *call, GError **error)
{
	if (!tr_record_check_absent(call, recording_params, error))
		return NULL;
	if (tr_call_has_several_boards(call)) {
		tr_fail(error, TR_ERROR_USAGE,
			"with a TRACE, --board names only one of its boards");
		return NULL;
	}
	return tr_call_diagnose(call, error);
}

static json_object *run(struct tr_call *call, GError **error)
{
	bool has_board = tr_json_get(call->params, "board");

	if (tr_json_get(call->params, "trace"))
		return diagnose_trace(call, error);
	if (!has_board) {
		tr_fail(error, TR_ERROR_USAGE, "give a TRACE or --board");
		tr_remedy(error,
			  "'tracerec diagnose --board qemu-arm64' tries it on an emulated one");
		return NULL;
	}
	return diagnose_board(call, error);
}

static void print(const struct tr_call *call, json_object *result)
{
	tr_diagnosis_print(call->out, result, call->columns, call->colour);
	if (tr_json_get(result, "recording"))
		tr_diagnostic_recording_print(call, tr_json_get(result, "recording"));
}

const struct tr_op tr_op_diagnose = {
	.name = "diagnose",
	.command = "diagnose",
	.summary = "find what lags, and every cause",
	.description =
		"Finds sections with outliers, periodic threads that miss their deadlines and real-time threads that wait, explains every slow case, and groups the cases by cause and culprit. With --board it first records what that needs, as far as the board supports it. Start here when something lags.",
	.examples = "tracerec diagnose --board root@192.0.2.7 --duration 30s\n"
		    "tracerec diagnose --board imx8 --push build/app -o lag -- build/app --demo\n"
		    "tracerec diagnose lag --section frame --over 17ms\n"
		    "tracerec diagnose trace.dat --thread control",
	.params = command_params,
	.result_schema = "diagnosis",
	.flags = TR_OP_CHANGES | TR_OP_STOPPABLE | TR_OP_NO_RPC,
	.only_reads_with = "trace",
	.run = run,
	.print = print,
};
