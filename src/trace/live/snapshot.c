#include "trace/live/snapshot.h"

#include "trace/internal.h"
#include "trace/manifest.h"

tr_trace *tr_trace_open_snapshot(const char *path, const char *name, const tr_manifest *manifest,
				 const struct tr_open_options *options, const struct tr_wait *wait,
				 GError **error)
{
	tr_trace *trace = tr_trace_open_with(path, options, wait, error);

	if (!trace)
		return NULL;

	tr_manifest_merge(&trace->info, tr_manifest_copy(manifest));
	tr_trace_note_input(trace, NULL);
	trace->opened_path = trace->info.path;
	trace->info.path = g_strdup(name);
	return trace;
}
