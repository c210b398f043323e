#include "trace/perf/hotplug.h"

#include "base/json-file.h"
#include "trace/perf/perf.h"

static int cpu_at(json_object *cpus, size_t index)
{
	int64_t cpu = json_object_get_int64(tr_json_at(cpus, index));

	return cpu >= 0 && cpu < TR_MAX_CPUS ? (int)cpu : TR_NO_CPU;
}

bool perf_add_hotplug_gaps(struct perf *perf, const uint64_t latest_ns[TR_MAX_CPUS],
			   struct tr_trace *trace)
{
	g_autofree char *dir = g_path_get_dirname(perf->file.path);
	g_autofree char *path = g_build_filename(dir, TR_PERF_HOTPLUG, NULL);
	g_autoptr(json_object) document = NULL;
	g_autoptr(GError) error = NULL;
	json_object *unsampled, *uncertain;

	tr_trace_note_input(trace, path);
	if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return true;
	document = tr_json_file_read(path, &error);
	if (!document || !tr_json_check_schema(document, TR_PERF_HOTPLUG_SCHEMA, &error)) {
		tr_trace_warn(trace, "a CPU may have gone unsampled: %s", error->message);
		return false;
	}

	unsampled = tr_json_get(document, "unsampled");
	for (size_t i = 0; i < MIN(tr_json_length(unsampled), TR_MAX_CPUS); i++) {
		struct perf_gap gap = { .to_ns = perf->end_ns,
					.count = TR_LOSS_UNKNOWN,
					.cpu = cpu_at(unsampled, i),
					.cause = "cpu_hotplug" };

		if (gap.cpu != TR_NO_CPU)
			gap.from_ns = latest_ns[gap.cpu];
		g_array_append_val(perf->gaps, gap);
	}

	uncertain = tr_json_get(document, "uncertain");
	if (tr_json_length(uncertain))
		tr_trace_warn(trace, "a CPU that went offline may have run again, unsampled");
	return !tr_json_length(uncertain);
}
