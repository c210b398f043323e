/* perf's perf.data, as written to a file or to a pipe. */
#include "trace/perf/perf.h"

#define MAGIC_BYTES 8

static bool recognise(const char *path, const uint8_t *head, size_t size)
{
	return head && size >= MAGIC_BYTES &&
	       (memcmp(head, "PERFILE2", MAGIC_BYTES) == 0 ||
		memcmp(head, PERF_SIMPLEPERF_REPORT, MAGIC_BYTES) == 0 ||
		memcmp(head, "2ELIFREP", MAGIC_BYTES) == 0);
}

static bool declare(struct perf *perf, struct perf_attr *attr, struct tr_trace *trace,
		    GError **error)
{
	const GPtrArray *formats = perf->ftrace.formats;
	bool is_tracepoint = attr->type == PERF_TYPE_TRACEPOINT;
	g_autofree char *name = perf_event_name_new(attr);

	if (is_tracepoint && attr->config < formats->len)
		attr->format = formats->pdata[attr->config];
	attr->event_type =
		attr->format ?
			attr->format->type :
			tr_trace_add_type(trace, "", name,
					  is_tracepoint ? TR_EVENT_OTHER : TR_EVENT_SAMPLE, NULL);
	if (attr->format && perf_is_thinned(attr))
		tr_trace_warn(
			trace,
			"perf kept only some %s events, so no time is measured by them; record them without --freq and --count",
			attr->event_type->name);
	if (is_tracepoint && (!attr->format || !(attr->sample_type & PERF_SAMPLE_RAW)))
		tr_trace_warn(
			trace,
			"the file lacks the %s of the tracepoint %s, so it is counted and listed but not analysed",
			attr->format ? "fields" : "format", name);
	if (attr->sample_type & PERF_SAMPLE_STACK_USER)
		tr_trace_warn(trace,
			      "the user stacks of %s are DWARF snapshots, which are not unwound",
			      name);
	return attr->event_type ||
	       tr_infile_damaged(&perf->file, 0, error, "there are too many events");
}

static void *perf_open(struct tr_trace *trace, struct tr_trace_info *info,
		       const struct tr_wait *wait, GError **error)
{
	g_autoptr(perf_file) perf = perf_new(info->path, error);

	if (!perf || !perf_survey(perf, trace, info, wait, error))
		return NULL;

	perf->ftrace.trace = trace;
	if ((!perf_read_features(perf, error) || !perf_read_formats(perf, error)) &&
	    !tr_trace_tolerate(trace, error))
		return NULL;
	if (!perf->attrs->len) {
		tr_infile_truncated(&perf->file, "the header", error);
		return NULL;
	}
	for (size_t i = 0; i < perf->attrs->len; i++) {
		if (!declare(perf, perf->attrs->pdata[i], trace, error))
			return NULL;
	}
	if (!perf_measure_waits(perf, trace, wait, error))
		return NULL;

	perf_find_names(perf, trace);
	if (perf->is_simpleperf)
		tr_trace_warn(
			trace,
			"this file is from Android's simpleperf: its samples and stacks are read, but not the names of functions (Java's too), tracepoint formats and counts of lost samples that simpleperf keeps in sections of its own");
	info->loss.known &= !perf->is_simpleperf;
	info->version = g_strdup(perf->is_pipe	     ? "2 (pipe)" :
				 perf->is_simpleperf ? "2 (simpleperf)" :
						       "2");
	info->tracer = g_strdup(perf->is_simpleperf ? "simpleperf" : "perf");
	info->kernel = g_strdup(perf->kernel);
	info->arch = g_strdup(perf->arch);
	info->hostname = g_strdup(perf->hostname);
	info->clock = g_strdup(perf->clock ?: "perf");
	info->has_wall_offset = perf->clock;
	info->wall_offset_ns = perf->wall_offset_ns;
	info->cpus = perf->cpus <= TR_MAX_CPUS ? perf->cpus : 0;
	info->start_ns = perf->start_ns;
	return g_steal_pointer(&perf);
}

static void perf_close(void *reader)
{
	perf_free(reader);
}

static const char *get_thread_name(void *reader, int32_t tid)
{
	return g_hash_table_lookup(((struct perf *)reader)->thread_names, GINT_TO_POINTER(tid));
}

const struct tr_format tr_format_perf = {
	.name = "perf.data",
	.file_name = "perf.data",
	.recognise = recognise,
	.open = perf_open,
	.close = perf_close,
	.start = perf_start,
	.read = perf_read,
	.stop = perf_stop,
	.fields = perf_get_fields,
	.read_bound = perf_read_bound,
	.text = perf_append_text,
	.frames = perf_get_frames,
	.symbol = perf_get_kernel_symbol,
	.thread_name = get_thread_name,
};
