#include "service/job-trace.h"

#include "base/units.h"
#include "service/context.h"
#include "service/jobs.h"

bool tr_job_trace_is_meant(const char *trace)
{
	return g_regex_match_simple("^job:[0-9a-f]{12}(:[^/]*)?$", trace,
				    G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
}

void tr_job_trace_clear(tr_job_trace *found)
{
	g_clear_pointer(&found->folder, g_free);
	g_clear_pointer(&found->live, tr_live_unref);
}

static bool find_folder(const struct tr_call *call, const char *id, tr_job_trace *found,
			GError **error)
{
	g_autoptr(json_object) status =
		tr_jobs_await(call->context->jobs, id, -1, NULL, &call->wait, error);

	if (!status)
		return false;

	found->folder =
		g_strdup(tr_json_get_string(tr_json_get(status, "recording"), "folder", NULL));
	if (found->folder)
		return true;
	if (tr_jobs_check(call->context->jobs, id, error))
		return tr_fail(error, TR_ERROR_NOT_FOUND, "the job %s has made no recording", id);
	return false;
}

/* Sets either both ends, or the length. */
static bool parse_part(const char *text, int64_t *from_ns, int64_t *to_ns, int64_t *last_ns,
		       GError **error)
{
	g_auto(GStrv) ends = g_strsplit(text, "-", 2);

	if (g_strv_length(ends) < 2)
		return tr_duration_parse(text, last_ns, error);
	return tr_duration_parse(ends[0], from_ns, error) &&
	       tr_duration_parse(ends[1], to_ns, error) &&
	       (*from_ns <= *to_ns || tr_fail(error, TR_ERROR_USAGE,
					      "in '%.80s', the start is later than the end", text));
}

bool tr_job_trace_find(const struct tr_call *call, const char *trace, tr_job_trace *found,
		       GError **error)
{
	int64_t from_ns = 0, to_ns = INT64_MAX, last_ns = 0;
	g_auto(GStrv) words = g_strsplit(trace, ":", 3);
	g_autoptr(GError) cause = NULL;
	uint64_t complete_ns;

	if (words[2] && !parse_part(words[2], &from_ns, &to_ns, &last_ns, error))
		return false;

	found->live = tr_jobs_ref_live(call->context->jobs, words[1], error);
	if (!found->live)
		return false;
	if (tr_live_await(found->live, &complete_ns, &call->wait, &cause)) {
		found->to_ns = MIN((uint64_t)to_ns, complete_ns);
		found->from_ns = last_ns ? complete_ns - MIN((uint64_t)last_ns, complete_ns) :
					   (uint64_t)from_ns;
		return true;
	}

	g_clear_pointer(&found->live, tr_live_unref);
	if (g_error_matches(cause, TR_ERROR, TR_ERROR_NOT_FOUND))
		return find_folder(call, words[1], found, error);
	g_propagate_error(error, g_steal_pointer(&cause));
	return false;
}
