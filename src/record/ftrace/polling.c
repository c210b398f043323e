#include "record/ftrace/polling.h"

#include "base/staged.h"
#include "base/text.h"
#include "board/dump.h"
#include "record/deliver/remarks.h"
#include "record/ftrace/arrivals.h"
#include "record/ftrace/drain.h"
#include "record/ftrace/spool.h"

#include <string.h>

/* From one look to the next. An event waits for the next look, and then for its batch. */
#define LIVE_PERIOD_MS 250
#define WATCH_PERIOD_MS 1000
#define MIN_PERIOD_MS 50

struct polling {
	tr_manifest *manifest; /* what is known as the recording begins */
	tr_condition *condition;
	struct tr_arrivals_terms terms;
	tr_arrivals *arrivals; /* from the first tick on */
	char *look_script;
	int period_ms;
	int64_t due_us; /* the next look */
	bool in_round;
};

static bool is_watched_by_host(const tr_plan *plan)
{
	const struct tr_ftrace_settings *settings = plan->settings;

	return settings->until && settings->until->by_host.value;
}

bool tr_polling_is_planned(const tr_plan *plan)
{
	return tr_request_has(plan->request, "live") || is_watched_by_host(plan);
}

bool tr_polling_check(const tr_plan *plan, const tr_ftrace_choice *choice, GError **error)
{
	if (!tr_polling_is_planned(plan) || g_strcmp0(choice->clock, "tai") != 0)
		return true;

	tr_fail(error, TR_ERROR_USAGE,
		"the clock tai can be set back, so its events cannot be put in order as they come");
	return tr_remedy(error, "choose another with --clock, such as mono");
}

static tr_trace *open_snapshot(void *data, const struct tr_snapshot_query *query,
			       const struct tr_wait *wait, GError **error)
{
	return tr_arrivals_open_snapshot(((struct polling *)data)->arrivals, query, wait, error);
}

static void polling_free(void *data)
{
	struct polling *polling = data;

	tr_arrivals_free(polling->arrivals);
	tr_condition_free(polling->condition);
	tr_manifest_free(polling->manifest);
	g_free(polling->look_script);
	g_free(polling);
}

/* Unverified, since it only serves until the verified copy takes its place. */
static bool fetch_early(struct tr_tick *tick, const char *script, const char *name, GError **error)
{
	g_autofree char *path = g_build_filename(tick->dir, "work", name, NULL);
	g_autoptr(GString) text = g_string_new(NULL);
	int status = tr_session_run(tick->session, script, text, tick->wait, error);

	if (status || !text->len)
		return status >= 0;
	return tr_file_write(path, text->str, text->len, 0666, error);
}

/* They take a slow board seconds, so only where nothing could be told without them. */
static bool needs_symbols(const tr_plan *plan, const tr_condition *condition)
{
	const struct tr_ftrace_settings *settings = plan->settings;

	if (condition && condition->name && tr_kind_has(condition->kind, TR_TRACK_CODE))
		return true;
	return tr_request_has(plan->request, "live") &&
	       (plan->request->stacks[0] || g_str_has_prefix(settings->tracer ?: "", "function"));
}

static bool open_arrivals(struct polling *polling, GError **error)
{
	polling->arrivals = tr_arrivals_new(&polling->terms, error);
	return polling->arrivals;
}

/* A short recording may be over before its first tick. */
static bool finish(void *data, GError **error)
{
	struct polling *polling = data;

	return (polling->arrivals || open_arrivals(polling, error)) &&
	       tr_arrivals_finish(polling->arrivals, error);
}

static const struct tr_live_source source = { open_snapshot, finish, polling_free };

static struct polling *polling_new(const struct tr_tick *tick)
{
	const struct tr_ftrace_settings *settings = tick->plan->settings;
	struct polling *polling = g_new0(struct polling, 1);
	uint64_t buffer_bytes = (uint64_t)settings->buffer_size_kb * 1024;
	bool live = tr_request_has(tick->plan->request, "live");
	/* Switches name their threads. */
	bool named = tr_strings_contain(settings->events, "sched:sched_switch");

	polling->manifest = tr_manifest_copy(tick->manifest);
	tr_string_replace(&polling->manifest->status, "running");
	if (settings->until) {
		polling->manifest->until = g_new0(struct tr_manifest_until, 1);
		polling->manifest->until->condition = g_strdup(settings->until->condition);
	}
	polling->terms = (struct tr_arrivals_terms){
		.dir = tick->dir,
		.manifest = polling->manifest,
		.tracefs = settings->tracefs,
		.cpus = tr_session_get_facts(tick->session)->possible_cpus,
		.buffer_bytes = buffer_bytes,
		.listener = tr_live_get_listener(tick->live),
		.observer = tick->observer,
	};
	polling->look_script = g_strconcat("tr_look_live ", tr_ftrace_get_buffer(tick->plan),
					   named ? "" : " \"$TR_TRACEFS/saved_cmdlines\"", NULL);
	polling->period_ms = (int)CLAMP(buffer_bytes / TR_BURST_BYTES, MIN_PERIOD_MS,
					live ? LIVE_PERIOD_MS : WATCH_PERIOD_MS);
	return polling;
}

bool tr_polling_start(struct tr_tick *tick, GError **error)
{
	const tr_plan *plan = tick->plan;
	const struct tr_ftrace_settings *settings = plan->settings;
	g_autofree char *work = g_build_filename(tick->dir, "work", NULL);
	struct polling *polling;

	if (!tr_polling_is_planned(plan))
		return true;

	polling = polling_new(tick);
	tr_live_attach(tick->live, &source, polling);
	if (is_watched_by_host(plan)) {
		polling->terms.condition = polling->condition = tr_condition_parse(
			settings->until->condition,
			tr_request_get_string(plan->request, "until_thread"), error);
		if (!polling->condition)
			return false;
	}
	if (settings->until &&
	    !tr_spool_write_start(work, &(struct tr_spool_start){ .batch = TR_FIRST_BATCH }, "",
				  error))
		return false;
	return fetch_early(tick, "tr_with_tracefs cat \"$TR_TRACEFS/printk_formats\"", "strings",
			   error) &&
	       (!needs_symbols(plan, polling->condition) ||
		fetch_early(tick, "LC_ALL=C grep ' [tTwW] ' /proc/kallsyms", "symbols", error));
}

static bool begin(struct polling *polling, struct tr_tick *tick, GError **error)
{
	g_autoptr(GString) remarks = g_string_new(NULL);

	if (!fetch_early(tick, "(tr_exec look cat \"$TR_OUT/work/formats\")", "formats", error) ||
	    tr_session_run(tick->session, "(tr_exec look cat \"$TR_DIR/remarks\")", remarks,
			   tick->wait, error) < 0)
		return false;

	tr_remarks_list_threads(polling->manifest, remarks->str);
	return open_arrivals(polling, error);
}

static bool end_round(struct polling *polling, struct tr_tick *tick, GError **error)
{
	struct tr_round_outcome outcome;

	polling->in_round = false;
	if (!tr_arrivals_end_round(polling->arrivals, &outcome, error))
		return false;

	tr_live_announce(tick->live, outcome.complete_ns);
	tick->lost = outcome.lost;
	tick->done = outcome.spike;
	if (outcome.hurry)
		polling->due_us = 0;
	return true;
}

static bool has_stopped(const char *look)
{
	g_autoptr(GHashTable) dump = tr_dump_parse(look);

	return *tr_dump_get(dump, "tracing_on") == '0';
}

static bool begin_round(struct polling *polling, struct tr_tick *tick, GError **error)
{
	g_autoptr(GString) look = g_string_new(NULL);
	int status;

	polling->due_us = g_get_monotonic_time() + 1000LL * polling->period_ms;
	status = tr_session_run(tick->session, polling->look_script, look, tick->wait, error);
	if (status)
		return status > 0;

	/* At a spike that the kernel has seen, or by somebody's hand. */
	if (polling->manifest->until && has_stopped(look->str)) {
		tick->done = true;
		return true;
	}
	tick->drain = tr_arrivals_begin_round(polling->arrivals, look->str);
	polling->in_round = true;
	return tick->drain || end_round(polling, tick, error);
}

bool tr_polling_tick(struct tr_tick *tick, GError **error)
{
	struct polling *polling = tr_live_get_data(tick->live);

	if ((!polling->arrivals && !begin(polling, tick, error)) ||
	    (polling->in_round && !end_round(polling, tick, error)))
		return false;
	if (!tick->done && g_get_monotonic_time() >= polling->due_us &&
	    !begin_round(polling, tick, error))
		return false;

	tick->next_ms = (int)MAX((polling->due_us - g_get_monotonic_time() + 999) / 1000, 0);
	return true;
}
