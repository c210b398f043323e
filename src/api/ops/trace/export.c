#include "export/export.h"
#include "api/op.h"
#include "api/ops/trace/export-range.h"
#include "api/ops/trace/output.h"
#include "base/staged.h"
#include "base/text.h"
#include "base/units.h"
#include "export/cut.h"
#include "query/sql/sql.h"
#include "service/context.h"
#include "trace/defined-sections.h"
#include "trace/machines.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

static const char *const formats[] = { "perfetto", "systrace", "sqlite", NULL };

static const struct tr_param params[] = {
	{ "trace", TR_TYPE_STRING, TR_PARAM_REQUIRED | TR_PARAM_POSITIONAL | TR_PARAM_READS,
	  .help = "a recording folder or a trace", .metavar = "TRACE" },
	{ "output", TR_TYPE_STRING, TR_PARAM_REQUIRED | TR_PARAM_WRITES,
	  .help = "the file to write, or - for standard output", .metavar = "FILE",
	  .short_option = 'o' },
	{ "format", TR_TYPE_CHOICE,
	  .help = "what to write (default: by FILE's ending, or perfetto)", .choices = formats },
	{ "compress", TR_TYPE_BOOL, .help = "deflate the packets of a Perfetto trace" },
	{ "partial", TR_TYPE_BOOL, .help = "export the intact part of a damaged trace" },
	TR_PARAMS_INCLUDE(tr_export_range_params),
	TR_PARAMS_INCLUDE(tr_machine_params),
	TR_PARAMS_INCLUDE(tr_defined_section_params),
	{ 0 },
};

struct export
{
	struct tr_call *call;
	tr_trace_lease *lease;
	struct tr_trace *trace;
	const char *path, *format;
	bool compress;
	struct tr_export_range range;
	GPtrArray *cuts; /* a trace for each machine, if a range is given */
	uint64_t kept_events;
	uint64_t first_ns, last_ns; /* of the whole trace */
};

static const char *format_of(const char *path)
{
	static const char *const endings[][2] = {
		{ ".systrace", "systrace" },
		{ ".txt", "systrace" },
		{ ".db", "sqlite" },
		{ ".sqlite", "sqlite" },
	};
	const char *ending = strrchr(path, '.');

	for (size_t i = 0; ending && i < G_N_ELEMENTS(endings); i++) {
		if (!g_ascii_strcasecmp(ending, endings[i][0]))
			return endings[i][1];
	}
	return "perfetto";
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_standard_output(const struct export *export)
{
	struct stat named, out;

	return export->call->out &&
	       (g_str_equal(export->path, "-") ||
		(!stat(export->path, &named) && !S_ISCHR(named.st_mode) &&
		 !fstat(fileno(export->call->out), &out) && is_same_file(&named, &out)));
}

static bool check_output(const struct export *export, GError **error)
{
	g_autofree char *target = realpath(export->path, NULL);

	if (export->compress && !g_str_equal(export->format, "perfetto"))
		return tr_fail(error, TR_ERROR_USAGE, "only the perfetto format can be compressed");
	if (g_str_equal(export->format, "systrace") &&
	    !tr_trace_check_one_machine(export->trace, error))
		return false;
	if (!tr_output_path_check(export->path, export->lease->whole, error))
		return false;
	if (g_str_equal(export->format, "sqlite") &&
	    (is_standard_output(export) ||
	     (target && !g_file_test(target, G_FILE_TEST_IS_REGULAR))))
		return tr_fail(error, TR_ERROR_USAGE,
			       "a SQLite database needs a regular file of its own");
	if (!is_standard_output(export))
		return true;
	if (export->call->json)
		return tr_fail(error, TR_ERROR_USAGE,
			       "the export and --json cannot both go to standard output");
	if (isatty(fileno(export->call->out)) && !g_str_equal(export->format, "systrace"))
		return tr_fail(error, TR_ERROR_USAGE, "the export is binary; give a file with -o");
	return true;
}

static json_object *result_new(const struct export *export, const struct tr_export_counts *counts,
			       const struct tr_loss *loss, const char *partial)
{
	const struct tr_trace_info *info = tr_trace_get_info(export->trace);
	json_object *result = tr_json_document_new("export/1");
	const struct tr_observer *observer = export->call->observer;

	tr_json_set_string(result, "output", export->path);
	tr_json_set_string(result, "format", export->format);
	tr_json_set_int(result, "bytes", (int64_t)counts->bytes);
	tr_json_set_int(result, "events",
			(int64_t)(export->range.given ? export->kept_events : counts->events));
	if (export->range.given) {
		tr_json_set_int(result, "from_ns",
				(int64_t)MAX(export->range.from_ns, export->first_ns));
		tr_json_set_int(result, "to_ns",
				(int64_t)MIN(export->range.to_ns, export->last_ns));
	}
	tr_json_set_int(result, "added_switches", (int64_t)counts->added_switches);
	tr_json_set(result, "loss", tr_loss_to_json(loss));
	tr_json_set_string(result, "partial", partial);
	tr_json_set(result, "warnings", tr_json_strings_new(info->warnings));

	for (size_t i = 0; i < info->warnings->len; i++)
		tr_notify(observer, TR_NOTICE_WARNING, "%s", (char *)info->warnings->pdata[i]);
	if (partial)
		tr_notify(observer, TR_NOTICE_WARNING, "this export is partial: %s", partial);
	else if (tr_loss_count_details(loss))
		tr_notify(observer, TR_NOTICE_WARNING,
			  "the tracer lost events; 'tracerec report' says when and how many");
	return result;
}

static json_object *write_stream(const struct export *export, FILE *out, GError **error)
{
	g_autofree char *partial = g_strdup(tr_trace_get_info(export->trace)->partial);
	const struct tr_wait *wait = &export->call->wait;
	struct tr_export_counts counts = { 0 };
	g_auto(tr_loss) loss = { 0 };

	for (unsigned int i = 0; i < tr_trace_count_machines(export->trace); i++) {
		struct tr_trace *trace = export->range.given ?
						 export->cuts->pdata[i] :
						 tr_trace_get_machine(export->trace, i);
		g_autoptr(tr_cursor) cursor = tr_cursor_new(trace, 0, wait, error);

		if (!cursor)
			return NULL;
		if (g_str_equal(export->format, "systrace") ?
			    !tr_export_systrace(trace, cursor, out, &counts, error) :
			    !tr_export_perfetto(export->trace, i, trace, cursor, export->compress,
						out, &counts, wait, error))
			return NULL;
		tr_loss_add_board(&loss, tr_trace_get_board(export->trace, i),
				  tr_cursor_get_loss(cursor));
		partial = partial ?: g_strdup(tr_cursor_get_partial(cursor));
	}
	if (fflush(out) || ferror(out)) {
		tr_fail_errno(error, TR_ERROR_IO, "cannot write %s", export->path);
		return NULL;
	}
	return result_new(export, &counts, &loss, partial);
}

static json_object *write_database(const struct export *export, const char *path, GError **error)
{
	const struct tr_wait *wait = &export->call->wait;
	const tr_index *index = tr_trace_lease_get_machines(export->lease, error);
	struct tr_export_counts counts = { 0 };
	g_auto(tr_loss) loss = { 0 };
	const char *partial;
	struct stat written;

	if (!index || !tr_export_sqlite(index, path, &counts.events, wait, error))
		return NULL;
	if (stat(path, &written) == 0)
		counts.bytes = written.st_size;
	loss = tr_index_sum_loss(index, &partial);
	return result_new(export, &counts, &loss, partial);
}

static json_object *write_file(const struct export *export, GError **error)
{
	g_autoptr(tr_staged) file = tr_staged_new(export->path, 0666, error);
	g_autoptr(json_object) result = NULL;

	if (!file)
		return NULL;
	if (g_str_equal(export->format, "sqlite"))
		result = write_database(export, tr_staged_get_path(file), error);
	else
		result = write_stream(export, tr_staged_get_stream(file), error);
	return result && tr_staged_publish(file, error) ? g_steal_pointer(&result) : NULL;
}

static bool open_cuts(struct export *export, GError **error)
{
	const struct tr_export_range *range = &export->range;

	if (g_str_equal(export->format, "sqlite")) {
		tr_fail(error, TR_ERROR_USAGE, "a SQLite database cannot be cut");
		return tr_remedy(error, "cut to a Perfetto trace, and export that");
	}
	export->first_ns = UINT64_MAX;
	for (unsigned int i = 0; i < tr_trace_count_machines(export->trace); i++) {
		struct tr_trace *whole = tr_trace_get_machine(export->trace, i);
		tr_cut_edges *edges = tr_cut_edges_new(whole, range->from_ns, range->to_ns,
						       &export->call->wait, error);

		if (!edges)
			return false;
		export->kept_events += edges->events;
		export->first_ns = MIN(export->first_ns, edges->first_ns);
		export->last_ns = MAX(export->last_ns, edges->last_ns);
		g_ptr_array_add(export->cuts, tr_cut_new(whole, edges));
	}
	if (range->from_ns <= export->last_ns && range->to_ns >= export->first_ns)
		return true;
	if (export->first_ns > export->last_ns)
		return tr_fail(error, TR_ERROR_USAGE, "the trace has no events to cut");
	tr_fail(error, TR_ERROR_USAGE, "the range lies outside the trace, which runs from %s to %s",
		tr_timestamp_text((int64_t) export->first_ns).s,
		tr_timestamp_text((int64_t) export->last_ns).s);
	return tr_remedy(error, "give timestamps as the trace's events have them");
}

static json_object *run(struct tr_call *call, GError **error)
{
	g_autoptr(tr_trace_lease) lease = tr_call_open_trace(call, error);
	g_autoptr(GPtrArray) cuts = g_ptr_array_new_with_free_func((GDestroyNotify)tr_trace_unref);
	struct export export = { .call = call,
				 .cuts = cuts,
				 .lease = lease,
				 .path = tr_json_get_string(call->params, "output", NULL),
				 .compress = tr_json_get_bool(call->params, "compress", false) };

	if (!lease)
		return NULL;
	export.trace = lease->trace;
	export.format = tr_json_get_string(call->params, "format", format_of(export.path));
	if (!check_output(&export, error) ||
	    !tr_export_range_choose(call, lease, &export.range, error) ||
	    (export.range.given && !open_cuts(&export, error)))
		return NULL;
	if (!is_standard_output(&export))
		return write_file(&export, error);

	call->printed = true;
	return write_stream(&export, call->out, error);
}

static void print(const struct tr_call *call, json_object *result)
{
	g_autofree char *path = tr_text_printable_new(tr_json_get_string(result, "output", ""));

	fprintf(call->out, "Wrote %" PRId64 " events to %s (%s, %s).\n",
		tr_json_get_int(result, "events", 0), path,
		tr_json_get_string(result, "format", ""),
		tr_size_text(tr_json_get_int(result, "bytes", 0)).s);
	if (tr_json_get(result, "from_ns"))
		fprintf(call->out, "It is cut from %s to %s.\n",
			tr_timestamp_text(tr_json_get_int(result, "from_ns", 0)).s,
			tr_timestamp_text(tr_json_get_int(result, "to_ns", 0)).s);
}

const struct tr_op tr_op_export = {
	.name = "trace.export",
	.command = "export",
	.summary = "convert a trace for the Perfetto UI and other viewers",
	.description =
		"Writes a trace of any format as a Perfetto trace, with scheduling, interrupts, calls, counters, samples and losses on tracks, as systrace text, or as the SQLite tables of trace.sql. It can cut out a range of time, with the names and states of the threads at its start. An existing file is replaced once the new one is whole.",
	.examples = "tracerec export my-recording -o my.pftrace\n"
		    "tracerec export my-recording --from 101.6 --to 101.7 -o small.pftrace\n"
		    "tracerec export my-recording --case 1 -o worst.pftrace\n"
		    "tracerec export trace.dat --format systrace -o trace.txt",
	.params = params,
	.result_schema = "export",
	.flags = TR_OP_CHANGES,
	.run = run,
	.print = print,
};
