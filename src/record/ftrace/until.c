#include "record/ftrace/until.h"

#include "base/text.h"
#include "board/catalog.h"
#include "query/why/why.h"
#include "record/ftrace/filters.h"
#include "record/ftrace/osnoise.h"
#include "record/ftrace/probes.h"
#include "record/ftrace/spool.h"
#include "record/ftrace/until-host.h"
#include "trace/ftrace/stats.h"
#include "trace/trace.h"

#include <fnmatch.h>
#include <string.h>

#define TURN_ON "tr_put \"$TR_BUFFER/tracing_on\" 1"

/* What `why` needs to explain a spike, where the board has it. */
static const char *const lead_up[] = {
	"sched:sched_switch",
	"sched:sched_wak*",
	"sched:sched_pi_setprio",
	"irq:irq_handler_*",
	"irq:softirq_e*",
	"timer:hrtimer_expire_exit",
	"timer:hrtimer_expire_entry",
	NULL,
};

static char *thread_filter_new(const char *thread, GError **error)
{
	if (!thread)
		return g_strdup("");
	if (g_ascii_string_to_unsigned(thread, 10, 1, 1 << 22, NULL, NULL))
		return g_strconcat(" if pid == ", thread, NULL);
	if (*thread && !strpbrk(thread, "\"\\\n") && strlen(thread) < 16)
		return g_strconcat(" if comm ~ \"", thread, "\"", NULL);

	tr_fail(error, TR_ERROR_USAGE,
		"--until-thread: '%.80s' is not a thread's id, or a name or glob of up to 15 bytes",
		thread);
	return NULL;
}

/* It may start later, so this is no refusal; but a misspelt name would wait for ever. */
static bool warn_if_absent(const char *thread, tr_session *session,
			   const struct tr_observer *observer, const struct tr_wait *wait,
			   GError **error)
{
	g_autofree char *text =
		tr_session_check(session, "grep -hs '' /proc/[0-9]*/task/*/comm; :", wait, error);
	g_auto(GStrv) names = text ? g_strsplit(text, "\n", -1) : NULL;

	for (char **name = names; name && *name; name++) {
		if (fnmatch(thread, *name, 0) == 0)
			return true;
	}
	if (text)
		tr_notify(observer, TR_NOTICE_WARNING, "no thread is named '%s' yet", thread);
	return text;
}

static bool check_choice(const tr_ftrace_choice *choice, const tr_condition *condition,
			 GError **error)
{
	if (condition->kind == TR_SPAN_WAKEUP &&
	    (choice->cpumask || choice->follows ||
	     g_hash_table_contains(choice->filters, "sched:sched_switch") ||
	     g_hash_table_contains(choice->filters, "sched:sched_wakeup")))
		return tr_fail(
			error, TR_ERROR_USAGE,
			"--until 'wakeup > TIME' needs every switch and wakeup: leave out --cpus, --pid and filters on them, and narrow it with --until-thread");
	if (ftrace_clock_counts_ticks(choice->clock))
		return tr_fail(error, TR_ERROR_USAGE,
			       "--until needs a clock that counts nanoseconds, which %s does not",
			       choice->clock);
	return true;
}

/* That costs the board least, since nothing is copied before the spike. */
static bool kernel_can_watch(const tr_plan *plan, const tr_condition *condition,
			     const struct tr_facts *facts)
{
	return condition->kind == TR_SPAN_WAKEUP && !condition->name &&
	       !tr_request_has(plan->request, "live") &&
	       tr_strings_contain(facts->tracefs_files, "events/sched/sched_switch/hist") &&
	       tr_strings_contain(facts->tracefs_files, "synthetic_events");
}

static void plan_wakeup(tr_plan *plan, tr_ftrace_choice *choice, int64_t ns, const char *filter)
{
	/* Histogram triggers set the clock themselves, to this unless they are told another. */
	if (!choice->clock)
		choice->clock = "global";
	tr_plan_add(plan, TR_STAGE_SETUP, "tr_make_spike_event");
	tr_plan_add(plan, TR_STAGE_START, "tr_time_wakeups %s %s", choice->clock, filter);
	tr_plan_add(plan, TR_STAGE_START, TURN_ON);
	tr_plan_add(plan, TR_STAGE_START, "tr_stop_on_wakeup %d", (int)(ns / 1000));
}

static bool plan_latency(tr_plan *plan, tr_ftrace_choice *choice, const char *text,
			 tr_session *session, const struct tr_observer *observer,
			 const struct tr_wait *wait, GError **error)
{
	struct tr_ftrace_settings *settings = plan->settings;
	const char *thread = tr_request_get_string(plan->request, "until_thread");
	const struct tr_facts *facts = tr_session_get_facts(session);
	g_autofree char *filter = thread_filter_new(thread, error);
	g_autofree char *alive = tr_script_new("tr_check_subject %s sh", thread ? thread : "0");
	g_autoptr(tr_condition) condition = filter ? tr_condition_parse(text, thread, error) : NULL;

	if (!condition || !check_choice(choice, condition, error) ||
	    (strstr(filter, "pid ==") && tr_ftrace_try(session, alive, NULL, wait, error) < 0) ||
	    (strstr(filter, "comm") && !warn_if_absent(thread, session, observer, wait, error)))
		return false;

	if (condition->kind == TR_SPAN_WAKEUP)
		settings->until->wakeup_ns = condition->limit_ns;
	if (kernel_can_watch(plan, condition, facts)) {
		plan_wakeup(plan, choice, condition->limit_ns, filter);
		return true;
	}
	tr_plan_add(plan, TR_STAGE_START, TURN_ON);
	return tr_until_host_plan(plan, choice, condition, facts, error);
}

static bool add_event_triggers(tr_plan *plan, tr_ftrace_choice *choice,
			       const struct tr_kernel_filter *filter, tr_session *session,
			       const struct tr_wait *wait, GError **error)
{
	struct tr_ftrace_settings *settings = plan->settings;
	g_autoptr(GPtrArray) available = tr_strings_copy(tr_session_get_facts(session)->events);
	g_autoptr(GHashTable) filters =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_autoptr(GPtrArray) events = g_ptr_array_new_with_free_func(g_free);

	tr_catalog_select(choice->events, TR_PROBE_SYSTEM ":*", available);
	if (!tr_catalog_select(available, filter->event, events)) {
		g_autofree char *complaint = tr_catalog_complaint_new(available, filter->event);

		tr_fail(error, TR_ERROR_REFUSED, "--until: %s", complaint);
		return tr_remedy(
			error,
			"the condition is 'KIND [of NAME] > TIME', 'missed deadline', EVENT or 'EVENT:EXPR'");
	}
	if (!tr_facts_require_file(tr_session_get_facts(session),
				   "events/sched/sched_switch/trigger", "--until", "event triggers",
				   "a version of 3.14 or later", error))
		return false;

	tr_catalog_select(available, filter->event, choice->events);
	settings->until->events = g_ptr_array_ref(events);
	tr_plan_add(plan, TR_STAGE_START, TURN_ON);
	for (size_t i = 0; i < events->len; i++) {
		g_autofree char *line = tr_ftrace_command_new("tr_stop_on_event ", events->pdata[i],
							      "", filter->expression);

		tr_kernel_filters_add(filters, events->pdata[i], filter->expression);
		tr_plan_add_line(plan, TR_STAGE_START, line);
	}
	return tr_ftrace_check_filters(filters, session, wait, error);
}

static bool plan_event(tr_plan *plan, tr_ftrace_choice *choice, const char *condition,
		       tr_session *session, const struct tr_wait *wait, GError **error)
{
	/* A trigger with no filter fires before its event is written, which would leave it out. */
	g_autofree char *text = g_regex_match_simple("^[\\w*?:/-]+$", condition, 0, 0) ?
					g_strconcat(condition, ":common_pid >= 0", NULL) :
					g_strdup(condition);
	struct tr_kernel_filter filter = { 0 };
	bool ok;

	if (tr_request_has(plan->request, "until_thread"))
		return tr_fail(error, TR_ERROR_USAGE,
			       "--until-thread needs a latency, as in --until 'wakeup > TIME'");
	if (!tr_kernel_filter_parse(text, &filter, NULL))
		return tr_fail(
			error, TR_ERROR_USAGE,
			"--until: '%.100s' is not 'KIND [of NAME] > TIME', EVENT or 'EVENT:EXPR'",
			condition);

	ok = add_event_triggers(plan, choice, &filter, session, wait, error);
	tr_kernel_filter_clear(&filter);
	return ok;
}

bool tr_until_plan(tr_plan *plan, tr_ftrace_choice *choice, tr_session *session,
		   const struct tr_observer *observer, const struct tr_wait *wait, GError **error)
{
	struct tr_ftrace_settings *settings = plan->settings;
	g_autofree char *condition =
		g_strstrip(g_strdup(tr_request_get_string(plan->request, "until")));
	bool bare = !choice->events->len && !choice->tracer;

	if (!plan->request->overwrite)
		return tr_fail(
			error, TR_ERROR_USAGE,
			"--until keeps the newest events, so it cannot go with --no-overwrite");

	settings->until = g_new0(struct tr_manifest_until, 1);
	settings->until->condition = g_strdup(condition);
	if (tr_osnoise_has_limit(plan->request))
		tr_plan_add(plan, TR_STAGE_START, TURN_ON);
	else if (tr_condition_is_meant(condition) ?
			 !plan_latency(plan, choice, condition, session, observer, wait, error) :
			 !plan_event(plan, choice, condition, session, wait, error))
		return false;

	for (const char *const *name = lead_up; *name && (bare || name < lead_up + 2); name++)
		tr_catalog_select(tr_session_get_facts(session)->events, *name, choice->events);
	tr_strings_sort(choice->events);
	g_ptr_array_unref(settings->events);
	settings->events = tr_strings_copy(choice->events);
	tr_plan_add(plan, TR_STAGE_HALT, "tr_halt_flight");
	tr_plan_add(plan, TR_STAGE_STOP, "tr_note_outcome");
	return true;
}

bool tr_until_tick(struct tr_tick *tick, GError **error)
{
	g_autofree char *script = g_strdup_printf("read -r tr_on <%s/tracing_on && [ $tr_on = 0 ]",
						  tr_ftrace_get_buffer(tick->plan));
	int status = tr_session_run(tick->session, script, NULL, tick->wait, error);

	tick->done = status == 0;
	return status >= 0;
}

/* Whether the trace holds a wakeup beyond the limit. If so, "why" explains the longest. */
static bool find_wakeup(struct tr_draft *draft, struct tr_manifest_until *until, bool *found,
			GError **error)
{
	struct tr_why_query query = TR_WHY_QUERY_INIT;
	g_autoptr(tr_trace) trace =
		tr_trace_open_unpublished(draft->dir, draft->manifest, draft->wait, error);
	g_autoptr(GError) cause = NULL;
	g_autoptr(json_object) why = NULL;
	json_object *window;

	if (!trace)
		return false;

	query.thread = tr_request_get_string(draft->request, "until_thread");
	query.worst_wakeup = true;
	why = tr_why_explain_trace(trace, &query, draft->wait, &cause);
	if (cause && !g_error_matches(cause, TR_ERROR, TR_ERROR_NOT_FOUND)) {
		tr_draft_warn(draft, "the spike cannot be explained: %s", cause->message);
		return tr_wait_check(draft->wait, error);
	}

	/* The kernel's limit is in whole microseconds. */
	window = tr_json_get(why, "window");
	*found = tr_json_get_int(window, "to_ns", 0) - tr_json_get_int(window, "from_ns", 0) >
		 until->wakeup_ns / 1000 * 1000;
	if (*found)
		until->why = g_steal_pointer(&why);
	return true;
}

static bool has_event(const struct tr_draft *draft, const GPtrArray *events, const char *outcome)
{
	/* The journal of an earlier version does not list them. */
	if (!events)
		return true;

	for (size_t i = 0; i < events->len && strstr(outcome, "\ntraceoff:count=0 "); i++) {
		const char *colon = strchr(events->pdata[i], ':');

		if (colon && g_hash_table_lookup(draft->counts, colon + 1))
			return true;
	}
	return false;
}

/* That tracing was found stopped is no proof: anybody can stop it, and the buffer is finite. */
static bool confirm_spike(struct tr_draft *draft, struct tr_manifest_until *until,
			  const char *outcome, GError **error)
{
	bool found = true;

	if (until->kind) {
		if (!tr_osnoise_find_sample(draft, until, error))
			return false;
		found = until->sample;
	} else if (!until->wakeup_ns) {
		found = has_event(draft, until->events, outcome);
	} else if (!find_wakeup(draft, until, &found, error)) {
		return false;
	}

	until->caught = TR_KNOWN_BOOL(found);
	if (!found && until->wakeup_ns && until->overwritten.value)
		until->inconclusive = g_strdup(
			"tracing stopped at a wakeup that began before the oldest event that was kept; raise --buffer-size");
	else if (!found)
		until->inconclusive = g_strdup(
			"tracing stopped, but the trace holds no such spike: somebody else stopped it, a filter hid the event, or it was one of tracerec's own threads");
	return true;
}

/* What the kernel's histogram of wakeups did not watch, or NULL. */
static const char *describe_unwatched(const char *outcome)
{
	const char *dropped = strstr(outcome, "Dropped:");

	if (dropped && g_ascii_strtoull(dropped + strlen("Dropped:"), NULL, 10))
		return "more than 8192 threads were woken, and the later ones were not watched; choose one with --until-thread";
	if (strstr(outcome, "Hits: 0\n"))
		return "no thread that --until-thread names was ever woken; check its spelling";
	return NULL;
}

static bool review_kernel_watch(struct tr_draft *draft, struct tr_manifest_until *until,
				GError **error)
{
	g_autofree char *work = g_build_filename(draft->dir, "work", NULL);
	g_autofree char *outcome = tr_spool_read(work, "outcome");
	const char *unwatched = describe_unwatched(outcome);

	if (!g_str_has_prefix(outcome, "tracing_on:0")) {
		until->inconclusive = g_strdup(unwatched);
		return true;
	}
	if (unwatched)
		tr_draft_warn(draft, "%s", unwatched);
	return confirm_spike(draft, until, outcome, error);
}

bool tr_until_review(struct tr_draft *draft, GError **error)
{
	struct tr_ftrace_settings *settings = draft->settings;
	struct tr_manifest_until *until = g_steal_pointer(&settings->until);

	if (!until)
		return true;

	tr_mapping_free(&tr_manifest_until_mapping, draft->manifest->until);
	draft->manifest->until = until;
	until->caught = TR_KNOWN_BOOL(false);
	if (!(until->by_host.value ? tr_until_host_review(draft, until, error) :
				     review_kernel_watch(draft, until, error)))
		return false;
	if (until->inconclusive)
		tr_draft_warn(draft, "%s", until->inconclusive);
	return true;
}
