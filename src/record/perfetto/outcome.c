#include "record/perfetto/outcome.h"

#include "record/perfetto/settings.h"
#include "trace/perfetto/protobuf.h"
#include "trace/perfetto/sources.h"
#include "trace/trace.h"

#include <unistd.h>

#define CUT_MARK "work/cut" /* a file, since finish() may run twice */

/* When its folder is full, Perfetto stops inside a packet and exits with 0. */
bool tr_perfetto_finish(struct tr_draft *draft, GError **error)
{
	g_autofree char *path = tr_draft_path_new(draft, "trace.pftrace");
	g_autofree char *mark = tr_draft_path_new(draft, CUT_MARK);
	g_autofree char *work = g_path_get_dirname(mark);
	g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
	size_t size = file ? g_mapped_file_get_length(file) : 0, whole = 0;
	struct tr_pb_field packet;

	if (!size)
		return true; /* the reader says what is wrong */
	for (struct tr_pb pb = tr_pb_of(g_mapped_file_get_contents(file), size);
	     tr_pb_next(&pb, &packet);)
		whole = size - tr_pb_size(pb);
	if (!whole || whole == size || g_mapped_file_get_contents(file)[whole] != '\n')
		return true;

	if (g_mkdir_with_parents(work, 0700) < 0 || !g_file_set_contents(mark, "", 0, NULL) ||
	    truncate(path, (off_t)whole) < 0)
		return tr_fail_errno(error, TR_ERROR_IO, "cannot shorten %s", path);
	return true;
}

static void judge_end(struct tr_draft *draft)
{
	const struct tr_perfetto_settings *settings = draft->settings;

	if (tr_draft_has(draft, CUT_MARK)) {
		tr_loss_add(&draft->loss, "cut_off", TR_LOSS_UNKNOWN, TR_LOSS_UNKNOWN);
		tr_draft_warn(
			draft,
			"Perfetto could not write the end of the trace, as when the scratch folder is full; --scratch chooses another");
	} else if (g_strcmp0(draft->manifest->ended_by, "recorder") == 0 && !settings->triggered) {
		tr_draft_warn(
			draft,
			"Perfetto ended the recording early, as it does at max_file_size_bytes or when the scratch folder is full");
	}
}

static bool has_ftrace_events(const struct tr_trace *trace)
{
	static const char *const others[] = { "sys_stats", "process_stats", "perf_sample", NULL };

	for (uint32_t i = 1; i < tr_trace_get_type_count(trace); i++) {
		if (!g_strv_contains(others, tr_trace_get_type(trace, i)->name))
			return true;
	}
	return false;
}

/* Perfetto exits with 0 whatever its sources did; only the trace tells. */
bool tr_perfetto_review(struct tr_draft *draft, GError **error)
{
	const struct tr_perfetto_settings *settings = draft->settings;
	g_autofree char *path = tr_draft_path_new(draft, draft->part->path);
	g_autoptr(tr_trace) trace = tr_trace_open(path, 0, draft->wait, error);
	const GPtrArray *warnings = trace ? tr_trace_get_info(trace)->warnings : NULL;

	if (!trace)
		return false;
	for (size_t i = 0; i < warnings->len; i++) {
		const char *warning = warnings->pdata[i];

		if (g_str_has_prefix(warning, TR_PF_SILENT_SOURCE TR_PF_FTRACE_SOURCE))
			return tr_fail(error, TR_ERROR_RECORD, "%s", warning);
		tr_draft_warn(draft, "%s", warning);
	}
	judge_end(draft);
	if (settings->ftrace && !has_ftrace_events(trace))
		tr_draft_warn(draft, TR_PF_FTRACE_SOURCE " ran, but none of its events happened");
	return true;
}
