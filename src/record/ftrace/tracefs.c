/* The recorder that needs only busybox: raw pages go to the host, which writes trace.dat. */
#include "base/text.h"
#include "record/ftrace/assemble.h"
#include "record/ftrace/choice.h"
#include "record/ftrace/drain.h"
#include "record/ftrace/osnoise.h"
#include "record/ftrace/params.h"
#include "record/ftrace/persistent.h"
#include "record/ftrace/polling.h"
#include "record/ftrace/probe-counts.h"
#include "record/ftrace/probes.h"
#include "record/ftrace/symbols.h"
#include "record/ftrace/until-host.h"
#include "record/ftrace/until.h"
#include "record/ftrace/window.h"

#include <string.h>

#define FEW_EVENTS 64

static void add_enabling(tr_plan *plan, const GPtrArray *events)
{
	g_autoptr(GString) line = g_string_new("tr_enable");

	for (size_t i = 0; i < events->len; i++) {
		g_autofree char *word = tr_ftrace_event_word_new(events->pdata[i], ':');

		g_string_append_printf(line, " %s", word);
	}
	tr_plan_add_line(plan, TR_STAGE_SETUP, line->str);
}

static void add_for_event(tr_plan *plan, const char *start, const char *event, const char *end,
			  const char *value)
{
	g_autofree char *line = tr_ftrace_command_new(start, event, end, value);

	tr_plan_add_line(plan, TR_STAGE_SETUP, line);
}

static void add_buffer(tr_plan *plan, const tr_ftrace_choice *choice, bool top_level)
{
	tr_plan_add(plan, TR_STAGE_SETUP, "tr_set tracing_on 0");
	if (!plan->request->persistent)
		tr_plan_add(plan, TR_STAGE_SETUP, "tr_set buffer_size_kb %d", choice->buffer_kb);
	tr_plan_add(plan, TR_STAGE_SETUP, "tr_set options/overwrite %d", plan->request->overwrite);
	tr_plan_add(plan, TR_STAGE_SETUP, "tr_set_if_there options/record-tgid 1");
	/* An instance starts with the top level's options, whatever someone left them at. */
	if (!top_level) {
		tr_plan_add(plan, TR_STAGE_SETUP, "tr_set_if_there options/markers 1");
		tr_plan_add(plan, TR_STAGE_SETUP, "tr_set_if_there options/stacktrace 0");
	}
	if (choice->clock)
		tr_plan_add(plan, TR_STAGE_SETUP, "tr_set trace_clock %s", choice->clock);
	if (choice->cpumask)
		tr_plan_add(plan, TR_STAGE_SETUP, "tr_set tracing_cpumask %s", choice->cpumask);
	if (choice->markers && !top_level) {
		tr_plan_add(plan, TR_STAGE_SETUP, "tr_set_if_there options/copy_trace_marker 1");
		tr_plan_add(plan, TR_STAGE_SETUP, "tr_take_printk");
	}
	if (plan->request->program[0])
		tr_plan_add(plan, TR_STAGE_SETUP,
			    "tr_export TRACEREC_MARKER \"$TR_BUFFER/trace_marker\"");
}

static void add_events(tr_plan *plan, const tr_ftrace_choice *choice, const GPtrArray *names)
{
	if (choice->follows) {
		tr_plan_add(plan, TR_STAGE_SETUP, "tr_set options/event-fork 1");
		tr_plan_add(plan, TR_STAGE_SETUP, "tr_follow set_event_pid");
	}
	for (size_t i = 0; i < choice->events->len; i++) {
		const char *event = choice->events->pdata[i];
		const char *filter = g_hash_table_lookup(choice->filters, event);
		g_autofree char *trigger = tr_ftrace_stack_trigger_new(choice, event);

		if (filter)
			add_for_event(plan, "tr_set events/", event, "/filter", filter);
		if (tr_strings_contain(choice->stacks, event))
			add_for_event(plan, "tr_trigger ", event, "", trigger);
	}
	if (names->len)
		add_enabling(plan, names);
}

static void add_tracer(tr_plan *plan, const tr_ftrace_choice *choice)
{
	g_autofree char *functions = g_strjoinv(" ", choice->functions);
	g_autofree char *roots = g_strjoinv(" ", choice->roots);

	if (choice->follows) {
		tr_plan_add(plan, TR_STAGE_SETUP, "tr_set options/function-fork 1");
		tr_plan_add(plan, TR_STAGE_SETUP, "tr_follow set_ftrace_pid");
	}
	tr_plan_add(plan, TR_STAGE_SETUP, "tr_set_if_there set_ftrace_filter %s", functions);
	if (choice->graph) {
		tr_plan_add(plan, TR_STAGE_SETUP, "tr_set_global set_graph_function %s", roots);
		tr_plan_add(plan, TR_STAGE_SETUP, "tr_set_global max_graph_depth %d",
			    choice->depth);
		/* The tracer must be off before the roots go, or it would trace every function. */
		tr_plan_add(plan, TR_STAGE_SETUP,
			    "tr_undo tr_put_if_there \"$TR_BUFFER/current_tracer\" nop");
	}
	tr_plan_add(plan, TR_STAGE_SETUP, "tr_set current_tracer %s", choice->tracer);
}

/*
 * Copying a few formats and forking the guard can follow the start, which is then sooner. They show
 * in the trace, so not where they would compete with a program or be taken for a spike.
 */
static bool starts_early(const tr_plan *plan, const tr_ftrace_choice *choice, bool top_level)
{
	const tr_request *request = plan->request;

	return choice->events->len <= FEW_EVENTS && !top_level && !choice->markers &&
	       !choice->tracer && !request->stacks[0] && !request->program[0] &&
	       !request->persistent && !tr_request_has(request, "until") &&
	       !tr_request_has(request, "live") && !plan->companions->len;
}

static void add_formats(tr_plan *plan, const tr_ftrace_choice *choice, const GPtrArray *names,
			bool top_level)
{
	bool early = starts_early(plan, choice, top_level);
	g_autoptr(GString) line = g_string_new(early ? "tr_describe_few" : "tr_describe");

	g_string_append(line, " buffer_size_kb trace_clock events/header_page events/header_event");
	/* Anyone can write to the top level, with trace_printk() for one. */
	g_string_append(line,
			top_level || choice->markers || choice->tracer || choice->stacks->len ?
				" 'events/ftrace/*/format'" :
				" events/ftrace/print/format");
	for (size_t i = 0; i < names->len; i++) {
		g_autofree char *dir = tr_ftrace_event_word_new(names->pdata[i], '/');

		g_string_append_printf(line, " events/%s/format", dir);
	}
	/* Without its format, trace-cmd's profiler invents threads. */
	if (tr_strings_contain(choice->events, "sched:sched_switch") &&
	    !tr_strings_contain(choice->events, "sched:sched_wakeup"))
		g_string_append(line, " events/sched/sched_wakeup/format");
	tr_plan_add_line(plan, early ? TR_STAGE_BEGUN : TR_STAGE_SETUP, line->str);
}

/* 1 if the top-level buffer is free. If not, the recording goes without its markers. */
static int take_markers_if_free(tr_plan *plan, tr_ftrace_choice *choice, tr_session *session,
				const struct tr_wait *wait, GError **error)
{
	g_autoptr(GError) busy = NULL;
	g_autofree char *cause = NULL;

	if (tr_ftrace_try(session, TR_FTRACE_CHECK_TOP_LEVEL, NULL, wait, &busy) > 0)
		return 1;
	if (!g_error_matches(busy, TR_ERROR, TR_ERROR_BUSY)) {
		g_propagate_error(error, g_steal_pointer(&busy));
		return -1;
	}
	cause = tr_error_cause_new(busy);
	tr_plan_warn(plan, "markers are not recorded, since they need the top-level buffer: %s",
		     cause);
	choice->markers = false;
	return 0;
}

/* 1 if the request cannot be served by an instance on this kernel, 0 if it can, -1 on error. */
static int needs_top_level(tr_plan *plan, tr_ftrace_choice *choice, tr_session *session,
			   const struct tr_wait *wait, GError **error)
{
	g_autofree char *tracer = tr_script_new("tr_instance_has available_tracers %s",
						choice->tracer ? choice->tracer : "");
	int fits = choice->tracer ? tr_ftrace_try(session, tracer, NULL, wait, error) : 1;

	if (fits > 0 && tr_session_get_facts(session)->access == TR_ACCESS_GROUP)
		fits = tr_ftrace_try(session, "tr_instance_works", NULL, wait, error);
	if (fits > 0 && choice->markers &&
	    !tr_strings_contain(tr_session_get_facts(session)->tracefs_files,
				"options/copy_trace_marker"))
		return choice->markers_optional ?
			       take_markers_if_free(plan, choice, session, wait, error) :
			       1;
	return fits < 0 ? -1 : !fits;
}

static bool check_following(const tr_ftrace_choice *choice, const struct tr_facts *facts,
			    GError **error)
{
	static const char option[] = "following a process";

	return !choice->follows ||
	       (tr_facts_require_file(facts, "options/event-fork", option, "the option event-fork",
				      "a version of 4.7 or later", error) &&
		(!choice->tracer || tr_facts_require_file(facts, "options/function-fork", option,
							  "the option function-fork",
							  "a version of 4.12 or later", error)));
}

static bool check(const tr_request *request, GError **error)
{
	return tr_probes_check(request, error) && tr_osnoise_check(request, error) &&
	       tr_persistent_check(request, error) && tr_until_host_check(request, error);
}

static bool plan_recording(tr_plan *plan, tr_session *session, const struct tr_observer *observer,
			   const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_ftrace_choice) choice =
		check(plan->request, error) ? tr_ftrace_choose(plan, session, wait, error) : NULL;
	const struct tr_facts *facts = tr_session_get_facts(session);
	const struct tr_ftrace_settings *settings = plan->settings;
	bool until = tr_request_has(plan->request, "until");
	bool persistent = plan->request->persistent;
	g_autoptr(GPtrArray) names = NULL;
	int top_level;

	if (!choice)
		return false;

	tr_until_host_want_markers(plan->request, choice);
	top_level = persistent ? 0 : needs_top_level(plan, choice, session, wait, error);
	if (top_level < 0 || !check_following(choice, facts, error) ||
	    (persistent && !tr_persistent_claim(plan, choice, session, wait, error)))
		return false;

	if (!until && !persistent) {
		tr_plan_add(plan, TR_STAGE_START, "tr_put \"$TR_BUFFER/tracing_on\" 1");
		tr_plan_add(plan, TR_STAGE_HALT, "tr_put \"$TR_BUFFER/tracing_on\" 0");
	}
	if ((until && !tr_until_plan(plan, choice, session, observer, wait, error)) ||
	    !tr_ftrace_claim(plan, choice, top_level, session, wait, error))
		return false;

	/* What is made first goes last, and probes and synthetic events must outlast the instance.
	 */
	if (!top_level && !persistent && !facts->mounts_tracefs && !until && !settings->probes)
		plan->folder_hook = "tr_order_instance";
	tr_window_plan(plan);
	names = tr_ftrace_abbreviate(choice, facts->events);
	add_buffer(plan, choice, top_level);
	add_formats(plan, choice, names, top_level);
	add_events(plan, choice, names);
	if (choice->osnoise)
		tr_osnoise_plan(plan, facts);
	else if (choice->tracer)
		add_tracer(plan, choice);
	else if (!top_level && !until && !persistent && !choice->stacks->len)
		tr_symbols_plan(plan, choice->events, facts);
	if (persistent)
		tr_persistent_plan(plan);
	return tr_polling_check(plan, choice, error) &&
	       tr_drain_plan(plan, facts, (!until && !persistent) || tr_polling_is_planned(plan),
			     error);
}

static bool tick(struct tr_tick *tick, GError **error)
{
	const struct tr_ftrace_settings *settings = tick->plan->settings;

	if (settings->existing || tick->plan->request->persistent)
		return true;
	if (tr_polling_is_planned(tick->plan))
		return tr_polling_tick(tick, error);
	return tr_request_has(tick->plan->request, "until") ? tr_until_tick(tick, error) :
							      tr_drain_tick(tick, error);
}

static bool review(struct tr_draft *draft, GError **error)
{
	return tr_probes_review(draft, error) && tr_until_review(draft, error);
}

const struct tr_recorder tr_recorder_tracefs = {
	.name = "tracefs",
	.file_name = "trace.dat",
	.rank = 10,
	.merit = "it needs only busybox, starts fastest and can share the board",
	.scripts =
		(const char *const[]){
			"src/record/ftrace/ftrace.sh", "src/record/ftrace/tracefs.sh",
			"src/record/ftrace/until.sh", "src/record/ftrace/probes.sh",
			"src/record/ftrace/osnoise.sh", "src/record/ftrace/existing.sh",
			"src/record/ftrace/persistent.sh", NULL },
	.params = tr_ftrace_params,
	.keys = (const char *const[]){ TR_FTRACE_KEYS, "until", "until_thread", "probe", "sysroot",
				       "period", "live", "persistent", NULL },
	.settings = &tr_ftrace_settings_mapping,
	.tick_state_bytes = sizeof(struct tr_drain_state),
	.check = check,
	.available = tr_facts_check_tracefs,
	.plan = plan_recording,
	.start_live = tr_polling_start,
	.tick = tick,
	.follow_up = tr_symbols_follow_up,
	.look_up = tr_symbols_look_up,
	.salvage_new = tr_persistent_salvage_new,
	.salvages = tr_assemble_is_possible,
	.finish = tr_assemble,
	.review = review,
};
