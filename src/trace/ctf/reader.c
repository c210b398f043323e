#include "trace/ctf/reader.h"

#include "base/text.h"

const struct tr_ctf_dialect *const tr_ctf_dialects[TR_CTF_N_DIALECTS] = { &tr_ctf_linux,
									  &tr_ctf_phoenix };

static bool ctf_recognise(const char *path, const uint8_t *head, size_t size)
{
	if (!head)
		return tr_ctf_folders_recognise(path);
	return tr_ctf_is_stream(head, size) || tr_ctf_metadata_recognise(head, size);
}

tr_ctf_worker *tr_ctf_reader_spawn(const struct tr_ctf_reader *reader, char **description,
				   const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_ctf_worker) worker =
		tr_ctf_worker_new(tr_ctf_folders_get_groups(reader->folders), error);
	const struct tr_ctf_record *record;

	if (!worker)
		return NULL;
	if (!tr_ctf_worker_wait(worker, wait, error)) {
		if (g_error_matches(*error, TR_ERROR, TR_ERROR_DAMAGED))
			g_prefix_error(error, "%s is damaged: ", reader->info->path);
		return NULL;
	}
	record = tr_ctf_worker_next(worker);
	*description = g_strndup((const char *)(record + 1), record->size - sizeof(*record));
	return g_steal_pointer(&worker);
}

static const char *intern(struct tr_trace *trace, const char *text)
{
	return tr_trace_intern(trace, tr_str_of(text && *text ? text : "unnamed"));
}

static struct tr_ctf_class parse_class(json_object *object, struct tr_trace *trace)
{
	json_object *fields = tr_json_get(object, "fields");
	struct tr_ctf_class class = {
		.name = intern(trace, tr_json_get_string(object, "name", NULL)),
		.field_count = tr_json_length(fields),
		.tid = -1,
		.pid = -1,
		.thread_name = -1,
		.flags = -1,
		.stacks = { -1, -1 },
	};

	class.context_count = MIN(tr_json_get_int(object, "contexts", 0), class.field_count);
	class.fields = g_new0(struct tr_ctf_field, class.field_count);
	for (uint32_t i = 0; i < class.field_count; i++) {
		json_object *field = tr_json_at(fields, i);

		class.fields[i].name = intern(trace, json_object_get_string(tr_json_at(field, 0)));
		class.fields[i].type =
			(unsigned int)json_object_get_int(tr_json_at(field, 1)) % TR_CTF_N_TYPES;
	}
	/* In a payload, other such names are of the CPU that the event is about. */
	class.cpu = tr_ctf_find_field(&class, "perf_cpu", false);
	if (class.cpu < 0)
		class.cpu = tr_ctf_find_field(&class, "cpu_id|cpu", true);
	return class;
}

static void add_tracer(struct tr_trace_info *info, const char *tracer)
{
	g_autofree char *known = NULL;

	if (!tracer || (info->tracer && strstr(info->tracer, tracer)))
		return;
	known = info->tracer;
	if (!known)
		info->tracer = g_strdup(tracer);
	else if (strcmp(known, tracer) < 0)
		info->tracer = g_strjoin(", ", known, tracer, NULL);
	else
		info->tracer = g_strjoin(", ", tracer, known, NULL);
}

static bool add_trace(struct tr_ctf_reader *reader, struct tr_trace *trace,
		      struct tr_trace_info *info, json_object *object, GError **error)
{
	json_object *classes = tr_json_get(object, "classes");
	json_object *env = tr_json_get(object, "env");
	const struct tr_ctf_dialect *dialect = NULL;

	add_tracer(info, tr_json_get_string(env, "tracer_name", NULL));
	if (!info->hostname)
		info->hostname = g_strdup(tr_json_get_string(env, "hostname", NULL));
	for (size_t i = 0; i < TR_CTF_N_DIALECTS && !dialect; i++) {
		if (tr_ctf_dialects[i]->recognise(object)) {
			dialect = tr_ctf_dialects[i];
			dialect->describe(env, info);
			reader->speaks[i] = true;
		}
	}
	for (size_t i = 0; i < tr_json_length(classes); i++) {
		struct tr_ctf_class class = parse_class(tr_json_at(classes, i), trace);

		class.dialect = dialect;
		if (dialect)
			dialect->classify(&class, env, trace);
		class.type =
			tr_trace_add_type(trace, "", class.name, class.kind, class.kernel_name);
		g_array_append_val(reader->classes, class);
		if (!class.type)
			return tr_fail(error, TR_ERROR_UNSUPPORTED,
				       "%s declares more than %d kinds of event", info->path,
				       TR_MAX_TYPES);
	}
	return true;
}

static void add_stream(struct tr_ctf_reader *reader, struct tr_trace_info *info,
		       json_object *object)
{
	const char *path = tr_json_get_string(object, "path", "");
	const struct tr_ctf_packets *packets = tr_ctf_folders_get_packets(reader->folders, path);
	int64_t cpu = tr_json_get_int(object, "cpu", TR_NO_CPU);
	struct tr_ctf_stream stream = {
		.first_ns = tr_json_get_int(object, "first_ns", 0),
		.cpu = (int)CLAMP(cpu, TR_NO_CPU, TR_MAX_CPUS - 1),
		.user = tr_json_get_bool(object, "user", false),
		.overwritten = packets && packets->first_sequence,
		.first_discarded = TR_COUNT_UNKNOWN,
		.first_span_ns = packets ? packets->first_span_ns : 0,
		.cut = tr_ctf_folders_is_cut(reader->folders, path),
	};

	if (packets && !stream.overwritten && packets->first_discarded &&
	    packets->first_discarded <= INT64_MAX)
		stream.first_discarded = (int64_t)packets->first_discarded;
	g_array_append_val(reader->streams, stream);
	reader->start_ns = MIN(reader->start_ns, stream.first_ns);
	info->cpus = MAX(info->cpus, (unsigned int)(stream.cpu + 1));
	info->loss.known &= tr_json_get_bool(object, "counts_loss", false);
}

static bool parse_description(struct tr_ctf_reader *reader, struct tr_trace *trace,
			      struct tr_trace_info *info, GError **error)
{
	g_autoptr(json_object) root = json_tokener_parse(reader->description);
	json_object *traces = tr_json_get(root, "traces");
	json_object *streams = tr_json_get(root, "streams");
	int64_t clocks = tr_json_get_int(root, "clocks", 0);

	if (!tr_json_length(streams)) {
		tr_fail(error, TR_ERROR_DAMAGED, "%s has CTF metadata but no stream with any data",
			info->path);
		return tr_remedy(error, "copy the trace's whole folder");
	}
	info->version = g_strdup(tr_ctf_folders_get_version(reader->folders));
	info->clock = g_strdup(tr_json_get_string(root, "clock", NULL));
	info->boot_id = clocks == 1 ? g_strdup(tr_json_get_string(root, "boot_id", NULL)) : NULL;
	info->has_wall_offset = tr_json_get(root, "wall_offset_ns");
	info->wall_offset_ns = tr_json_get_int(root, "wall_offset_ns", 0);
	info->loss.known = true;
	reader->start_ns = INT64_MAX;
	for (size_t i = 0; i < tr_json_length(streams); i++)
		add_stream(reader, info, tr_json_at(streams, i));
	for (size_t i = 0; i < tr_json_length(traces); i++) {
		if (!add_trace(reader, trace, info, tr_json_at(traces, i), error))
			return false;
	}
	if (!clocks)
		tr_trace_warn(trace, "The trace has no clock, so all its events are at time 0.");
	if (clocks > 1)
		tr_trace_warn(
			trace,
			"The folder holds traces of %d different boots or machines. They are lined up by their wall clocks, and their CPUs and threads are mixed.",
			(int)clocks);
	return true;
}

static void clear_class(void *data)
{
	g_free(((struct tr_ctf_class *)data)->fields);
}

static void ctf_close(void *data)
{
	struct tr_ctf_reader *reader = data;

	tr_ctf_worker_free(reader->spare);
	tr_ctf_folders_free(reader->folders);
	g_array_unref(reader->classes);
	g_array_unref(reader->streams);
	g_free(reader->description);
	g_free(reader);
}

static void *ctf_open(struct tr_trace *trace, struct tr_trace_info *info,
		      const struct tr_wait *wait, GError **error)
{
	/* One of a trace's files stands for its folder. */
	g_autofree char *folder = g_file_test(info->path, G_FILE_TEST_IS_DIR) ?
					  g_strdup(info->path) :
					  g_path_get_dirname(info->path);
	struct tr_ctf_reader *reader = g_new0(struct tr_ctf_reader, 1);

	reader->info = info;
	reader->classes = g_array_new(false, false, sizeof(struct tr_ctf_class));
	g_array_set_clear_func(reader->classes, clear_class);
	reader->streams = g_array_new(false, false, sizeof(struct tr_ctf_stream));
	reader->folders = tr_ctf_folders_open(trace, folder, wait, error);
	if (reader->folders)
		reader->spare = tr_ctf_reader_spawn(reader, &reader->description, wait, error);
	if (!reader->spare || !parse_description(reader, trace, info, error)) {
		ctf_close(reader);
		return NULL;
	}
	return reader;
}

const struct tr_format tr_format_ctf = {
	.name = "ctf",
	.file_name = "ctf",
	.recognise = ctf_recognise,
	.open = ctf_open,
	.close = ctf_close,
	.start = tr_ctf_start,
	.read = tr_ctf_read,
	.stop = tr_ctf_stop,
	.fields = tr_ctf_fields,
	.read_bound = tr_ctf_read_bound,
	.frames = tr_ctf_frames,
};
