#include "record/ftrace/until-host.h"

#include "board/catalog.h"
#include "query/why/why.h"
#include "record/ftrace/osnoise.h"
#include "record/ftrace/spike.h"
#include "record/ftrace/spool.h"

#include <string.h>

#define EVENTS_OPTION "--events "

/* NULL, and no error, if the request has none. */
static tr_condition *condition_new(const tr_request *request, GError **error)
{
	const char *text = tr_request_get_string(request, "until");

	if (!text || tr_osnoise_has_limit(request) || !tr_condition_is_meant(text))
		return NULL;
	return tr_condition_parse(text, tr_request_get_string(request, "until_thread"), error);
}

/* A kind that takes a tracer or a probe is the user's to ask for. */
static bool check_source(const tr_request *request, const struct tr_track_type *type,
			 GError **error)
{
	const char *options = type->options ?: "";
	bool lacks = false;

	if (g_str_has_prefix(options, "--probe"))
		lacks = !tr_request_has(request, "probe");
	else if (g_str_has_prefix(options, "--tracer "))
		lacks = g_strcmp0(tr_request_get_string(request, "tracer"),
				  options + strlen("--tracer ")) != 0;
	else if (g_str_has_prefix(options, "--graph"))
		lacks = !tr_request_has(request, "tracer") &&
			!tr_request_has(request, "graph_roots") &&
			!tr_request_has(request, "graph_depth");
	return !lacks || tr_fail(error, TR_ERROR_USAGE, "--until: to time a %s, it needs %s",
				 type->name, options);
}

bool tr_until_host_check(const tr_request *request, GError **error)
{
	g_autoptr(GError) mistake = NULL;
	g_autoptr(tr_condition) condition = condition_new(request, &mistake);

	if (!mistake)
		return !condition || check_source(request, tr_kinds[condition->kind], error);

	g_propagate_error(error, g_steal_pointer(&mistake));
	return false;
}

void tr_until_host_want_markers(const tr_request *request, tr_ftrace_choice *choice)
{
	g_autoptr(tr_condition) condition = condition_new(request, NULL);

	if (!condition || g_strcmp0(tr_kinds[condition->kind]->options, "--markers") != 0)
		return;

	/* A program of ours can do without, by $TRACEREC_MARKER. Otherwise nothing could come. */
	choice->markers = true;
	choice->markers_optional &= request->program[0] != NULL;
}

static bool add_events(tr_ftrace_choice *choice, const struct tr_track_type *type,
		       const struct tr_facts *facts, GError **error)
{
	const char *list = type->options && g_str_has_prefix(type->options, EVENTS_OPTION) ?
				   type->options + strlen(EVENTS_OPTION) :
				   "";
	g_autofree char *first_word = g_strndup(list, strcspn(list, " "));
	g_auto(GStrv) patterns = g_strsplit(first_word, ",", -1);
	bool wanted = false, found = false;

	/* Each flight recording has the scheduler's events that matter. */
	for (char **pattern = patterns; *pattern; pattern++) {
		if (g_str_equal(*pattern, "sched"))
			continue;
		wanted = true;
		found |= tr_catalog_select(facts->events, *pattern, choice->events);
	}
	return found || !wanted ||
	       tr_fail(error, TR_ERROR_REFUSED,
		       "--until: to time a %s, it needs the events %s, which the board's kernel lacks",
		       type->name, first_word);
}

bool tr_until_host_plan(tr_plan *plan, tr_ftrace_choice *choice, const tr_condition *condition,
			const struct tr_facts *facts, GError **error)
{
	struct tr_ftrace_settings *settings = plan->settings;

	settings->until->by_host = TR_KNOWN_BOOL(true);
	settings->until->kind = g_strdup(tr_kinds[condition->kind]->name);
	settings->until->limit_ns = condition->limit_ns;
	/* The programs that each round starts are known as our own only by their parents. */
	tr_catalog_select(facts->events, "sched:sched_process_fork", choice->events);
	return add_events(choice, tr_kinds[condition->kind], facts, error);
}

static bool explain(struct tr_draft *draft, struct tr_manifest_until *until, tr_trace *trace,
		    GError **error)
{
	struct tr_why_query query = TR_WHY_QUERY_INIT;
	g_autoptr(GError) cause = NULL;

	if (until->sample->tid <= 0)
		return true;

	query.tid = (int32_t)until->sample->tid;
	query.from_ns = until->sample->from_ns;
	query.to_ns = until->sample->to_ns;
	query.worst_wakeup = until->wakeup_ns;
	until->why = tr_why_explain_trace(trace, &query, draft->wait, &cause);
	if (cause && !g_error_matches(cause, TR_ERROR, TR_ERROR_NOT_FOUND))
		tr_draft_warn(draft, "the spike cannot be explained: %s", cause->message);
	return tr_wait_check(draft->wait, error);
}

/* NULL if the spike would have been seen. */
static char *inconclusive_new(const struct tr_draft *draft, const tr_condition *condition,
			      uint64_t seen)
{
	if (!g_strcmp0(draft->manifest->ended_by, "goal"))
		return g_strdup(
			"tracing stopped, but the trace holds no such spike: somebody else stopped it, or events were lost around it");
	if (seen)
		return NULL;
	return g_strdup_printf("the trace holds no %s%s%s%s%s at all%s",
			       tr_kinds[condition->kind]->name, condition->name ? " of " : "",
			       condition->name ?: "", condition->thread ? " in the thread " : "",
			       condition->thread ?: "",
			       condition->name || condition->thread ? "; check its spelling" : "");
}

bool tr_until_host_review(struct tr_draft *draft, struct tr_manifest_until *until, GError **error)
{
	g_autofree char *work = g_build_filename(draft->dir, "work", NULL);
	g_autoptr(tr_condition) condition =
		tr_condition_parse(until->condition ?: "",
				   tr_request_get_string(draft->request, "until_thread"), error);
	g_autoptr(tr_trace) trace =
		condition ?
			tr_trace_open_unpublished(draft->dir, draft->manifest, draft->wait, error) :
			NULL;
	g_autoptr(tr_cursor) cursor = trace ? tr_cursor_new(trace, 0, draft->wait, error) : NULL;
	g_autoptr(tr_spike_search) search = cursor ? tr_spike_search_new(condition, trace) : NULL;

	if (!search)
		return false;

	tr_spike_search_skip(search, tr_spool_read_start(work).judged_ns);
	if (!tr_spike_search_read(search, cursor, error))
		return false;

	tr_spike_search_finish(search, cursor);
	until->sample = tr_spike_search_take(search);
	until->caught = TR_KNOWN_BOOL(until->sample != NULL);
	if (until->sample)
		return explain(draft, until, trace, error);

	until->inconclusive = inconclusive_new(draft, condition, tr_spike_search_count(search));
	return true;
}
