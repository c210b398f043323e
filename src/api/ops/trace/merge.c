/* SPDX-License-Identifier: MIT */
/* tracerec merge. */
#include "api/ops/trace/merge.h"

#include "api/op.h"
#include "api/print.h"
#include "base/json.h"
#include "base/units.h"
#include "store/join.h"

#include <inttypes.h>

/* About 70 years, which leaves room for a wall clock's times. */
#define MAX_OFFSET_NS (INT64_MAX / 4)

static bool parse_offset(const char *text, struct tr_join_input *input, GError **error)
{
	bool negative = *text == '-';
	int64_t ns;

	if (!tr_duration_parse(text + (negative || *text == '+'), &ns, error)) {
		g_prefix_error(error, "--offset: ");
		return false;
	}
	if (ns > MAX_OFFSET_NS)
		return tr_fail(error, TR_ERROR_USAGE, "--offset %s is more than 70 years", text);
	if (input->offset_ns.known)
		return tr_fail(error, TR_ERROR_USAGE, "--offset is given twice for %s",
			       input->path);

	input->offset_ns = TR_KNOWN_INT(negative ? -ns : ns);
	return true;
}

static bool take_offset(const char *text, struct tr_join_input *inputs, size_t count,
			GError **error)
{
	const char *equals = strrchr(text, '=');
	g_autofree char *which = equals ? g_strndup(text, equals - text) : NULL;

	if (!equals && count == 2)
		return parse_offset(text, &inputs[1], error);

	for (size_t i = 1; which && i < count; i++) {
		g_autofree char *one = g_canonicalize_filename(which, NULL);
		g_autofree char *other = g_canonicalize_filename(inputs[i].path, NULL);

		if (g_str_equal(one, other) || g_strcmp0(which, inputs[i].machine) == 0)
			return parse_offset(equals + 1, &inputs[i], error);
	}
	tr_fail(error, TR_ERROR_USAGE, "--offset %s names none of the traces after the first",
		text);
	return tr_remedy(error, "write TRACE=TIME, with a trace's path or its --name");
}

static bool check_names(char **names, size_t count, GError **error)
{
	if (*names && g_strv_length(names) != count)
		return tr_fail(
			error, TR_ERROR_USAGE,
			"--name must be given once for each of the %zu traces, or not at all",
			count);
	for (char **name = names; *name; name++) {
		if (!**name)
			return tr_fail(error, TR_ERROR_USAGE, "--name must not be empty");
	}
	return true;
}

static json_object *run(struct tr_call *call, GError **error)
{
	g_auto(GStrv) paths = tr_json_get_strv_new(call->params, "traces");
	g_auto(GStrv) names = tr_json_get_strv_new(call->params, "name");
	g_auto(GStrv) offsets = tr_json_get_strv_new(call->params, "offset");
	const char *by = tr_json_get_string(call->params, "by", "auto");
	size_t count = g_strv_length(paths);
	g_autofree struct tr_join_input *inputs = g_new0(struct tr_join_input, count);
	g_autoptr(tr_manifest) manifest = NULL;

	if (!check_names(names, count, error))
		return NULL;
	for (size_t i = 0; i < count; i++)
		inputs[i] = (struct tr_join_input){ paths[i], .machine = *names ? names[i] : NULL };
	for (char **offset = offsets; *offset; offset++) {
		if (!take_offset(*offset, inputs, count, error))
			return NULL;
	}

	manifest =
		tr_join_traces(inputs, count, g_str_equal(by, "auto") ? NULL : by,
			       tr_json_get_string(call->params, "output", ""), &call->wait, error);
	return tr_manifest_to_json(manifest);
}

static const char *describe_method(const char *aligned_by)
{
	if (g_str_equal(aligned_by, "readings"))
		return "by the stored clock readings";
	if (g_str_equal(aligned_by, "wall"))
		return "by the wall clock";
	return g_str_equal(aligned_by, "offset") ? "by the given offset" : "by its own clock";
}

static void print_alignment(const struct tr_call *call, const struct tr_manifest_trace *entry,
			    const struct tr_manifest_trace *first)
{
	int64_t offset_ns = entry->offset_ns.value;

	tr_print(call, "aligned %s", describe_method(entry->aligned_by));
	if (offset_ns)
		tr_print(call, ", %c%s s", offset_ns < 0 ? '-' : '+',
			 tr_timestamp_text(ABS(offset_ns)).s);
	if (entry->drift_ppb.value)
		tr_print(call, " and %+.1f ppm", (double)entry->drift_ppb.value / 1000);
	if (entry->error_ns.known && first->error_ns.known)
		tr_print(call, "; within %s of %s",
			 tr_duration_text(entry->error_ns.value + first->error_ns.value).s,
			 first->machine);
	else if (!g_str_equal(entry->aligned_by, "clock"))
		tr_print(call, "; no bound on the error is known");
	tr_print(call, "\n");
}

void tr_merged_traces_print(const struct tr_call *call, const tr_manifest *manifest)
{
	const struct tr_manifest_trace *first = NULL;

	for (size_t i = 0; i < manifest->traces->len; i++) {
		const struct tr_manifest_trace *entry = manifest->traces->pdata[i];

		tr_print(call, "%s %s", entry->failure ? "FAILED  " : "Board   ", entry->machine);
		if (entry->origin && !g_str_equal(entry->origin, entry->machine))
			tr_print(call, " (%s)", entry->origin);
		tr_print(call, ": ");
		if (entry->failure)
			tr_print(call, "%s\n", entry->failure);
		else if (first && entry->aligned_by)
			print_alignment(call, entry, first);
		else
			tr_print(call, "the trace's times are on its clock\n");
		if (!first && !entry->failure)
			first = entry;
	}
}

static void print(const struct tr_call *call, json_object *result)
{
	g_autoptr(tr_manifest) manifest = tr_manifest_from_json(result, NULL);

	tr_print(call, "Folder   %s: %" PRId64 " events, loss %s\n",
		 tr_json_get_string(call->params, "output", ""), manifest->events.value,
		 tr_manifest_get_loss_status(manifest));
	tr_merged_traces_print(call, manifest);
	for (size_t i = 0; i < manifest->warnings->len; i++)
		tr_print(call, "Warning  %s\n", (const char *)manifest->warnings->pdata[i]);
}

const struct tr_op tr_op_merge = {
	.name = "trace.merge",
	.command = "merge",
	.summary = "join traces that were recorded apart",
	.description =
		"Copies traces of any format into one recording, which every command reads as one trace. Those of one boot are aligned by their clock, and those of several machines by stored clock readings, the wall clock or a given offset. Traces that do not overlap are refused.",
	.examples =
		"tracerec merge sched.dat perf.data -o both\n"
		"tracerec merge recordings/camera recordings/planner -o robot\n"
		"tracerec merge a.dat b.dat --name camera --name planner --offset planner=-1.5s -o robot\n",
	.params =
		(const struct tr_param[]){
			{ .name = "traces",
			  .flags = TR_PARAM_REQUIRED | TR_PARAM_POSITIONAL | TR_PARAM_LIST |
				   TR_PARAM_READS,
			  .metavar = "TRACE",
			  .help = "recordings or bare traces; the times become those of the first" },
			{ .name = "output",
			  .flags = TR_PARAM_REQUIRED | TR_PARAM_WRITES,
			  .short_option = 'o',
			  .metavar = "DIR",
			  .help = "the folder to create" },
			{ .name = "name",
			  .flags = TR_PARAM_LIST,
			  .metavar = "MACHINE",
			  .help = "the machine of each trace, in their order; traces with one name are of one boot" },
			{ .name = "offset",
			  .flags = TR_PARAM_LIST,
			  .metavar = "TRACE=TIME",
			  .help = "add this to the times of that trace or machine, such as -1.5s; with two traces, TIME alone will do" },
			{ .name = "by",
			  TR_PARAM_CHOICES("auto", "clock", "readings", "wall"),
			  .help = "how to align the traces that have no offset (default: the most exact way that they allow)" },
			{ 0 },
		},
	.result_schema = "recording",
	.flags = TR_OP_CHANGES,
	.run = run,
	.print = print,
};
