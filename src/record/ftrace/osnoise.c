/* SPDX-License-Identifier: MIT */
#include "record/ftrace/osnoise.h"

#include "analysis/tracker.h"
#include "base/units.h"
#include "board/catalog.h"
#include "record/ftrace/settings.h"

#include <string.h>

#define US 1000
#define TIMERLAT_PERIOD_NS 1000000
/* The kernel's second would leave a short recording without a whole period. */
#define OSNOISE_PERIOD_NS 100000000
#define MAX_LIMIT_NS (INT64_C(1000000000) * 1000)

/* What `--until 'WORD > TIME'` can watch. */
static const struct limit {
	const char *word, *tracer;
	const char *kind; /* of the spans that it is compared with */
	bool total;	  /* the kernel takes it in stop_tracing_total_us, not in stop_tracing_us */
} limits[] = {
	{ "latency", "timerlat", "timerlat", true },
	{ "irq_latency", "timerlat", "timerlat_irq", false },
	{ "noise", "osnoise", "noise", false },
	{ "total_noise", "osnoise", "total_noise", true },
};

bool tr_osnoise_is_tracer(const char *tracer)
{
	return !g_strcmp0(tracer, "timerlat") || !g_strcmp0(tracer, "osnoise");
}

/* NULL if --until is something else. time gets the text after the sign. */
static const struct limit *find_limit(const tr_request *request, const char **time)
{
	const char *condition = tr_request_get_string(request, "until") ?: "";

	condition += strspn(condition, " ");
	for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
		size_t length = strlen(limits[i].word);

		if (g_ascii_strncasecmp(condition, limits[i].word, length) != 0)
			continue;
		*time = condition + length + strspn(condition + length, " ");
		if (*(*time)++ == '>')
			return &limits[i];
	}
	return NULL;
}

bool tr_osnoise_has_limit(const tr_request *request)
{
	return find_limit(request, &(const char *){ NULL });
}

static bool check_limit(const tr_request *request, const char *tracer, GError **error)
{
	const char *time;
	const struct limit *limit = find_limit(request, &time);
	int64_t ns;

	if (!limit)
		return true;
	if (g_strcmp0(tracer, limit->tracer) != 0)
		return tr_fail(error, TR_ERROR_USAGE, "--until '%s > TIME' needs --tracer %s",
			       limit->word, limit->tracer);
	if (tr_request_has(request, "until_thread"))
		return tr_fail(error, TR_ERROR_USAGE,
			       "--until-thread needs --until 'wakeup > TIME'");
	if (!tr_duration_parse(time, &ns, error))
		return false;
	return (ns >= US && ns <= MAX_LIMIT_NS && strpbrk(time, "smSM")) ||
	       tr_fail(error, TR_ERROR_USAGE,
		       "--until: the limit needs a unit, and must be between 1us and 1000s");
}

bool tr_osnoise_check(const tr_request *request, GError **error)
{
	const char *tracer = tr_request_get_string(request, "tracer");

	if (!tr_osnoise_is_tracer(tracer) && tr_request_gives(request, "period"))
		return tr_fail(error, TR_ERROR_USAGE,
			       "--period needs --tracer timerlat or --tracer osnoise");
	if (tr_osnoise_is_tracer(tracer) && request->follows)
		return tr_fail(
			error, TR_ERROR_USAGE,
			"--tracer %s measures whole CPUs: leave out --pid and --program-only, and narrow it with --cpus",
			tracer);
	if (tr_osnoise_is_tracer(tracer) && tr_request_has(request, "functions"))
		return tr_fail(
			error, TR_ERROR_USAGE,
			"--functions needs a function tracer, and a recording has one tracer; --probe can time a function beside %s",
			tracer);
	return check_limit(request, tracer, error);
}

void tr_osnoise_add_events(const GPtrArray *available, GPtrArray *chosen)
{
	tr_catalog_select(available, "osnoise:*_noise", chosen);
	tr_catalog_select(available, "osnoise:sample_threshold", chosen);
}

static char *cpu_list_new(const GArray *cpus, const struct tr_facts *facts)
{
	GString *list = g_string_new(NULL);

	if (!cpus->len)
		g_string_printf(list, "0-%u", facts->possible_cpus - 1);
	/* As ranges, since the kernel takes at most 255 bytes. */
	for (size_t i = 0, last; i < cpus->len; i = last + 1) {
		const unsigned int *all = (const unsigned int *)cpus->data;

		for (last = i; last + 1 < cpus->len && all[last + 1] == all[last] + 1;)
			last++;
		g_string_append_printf(list, "%s%u", i ? "," : "", all[i]);
		if (last > i)
			g_string_append_printf(list, "-%u", all[last]);
	}
	return g_string_free(list, false);
}

static void set(tr_plan *plan, const char *file, int64_t ns)
{
	tr_plan_add(plan, TR_STAGE_SETUP, "tr_set_global osnoise/%s %d", file, (int)(ns / US));
}

void tr_osnoise_plan(tr_plan *plan, const struct tr_facts *facts)
{
	struct tr_ftrace_settings *settings = plan->settings;
	bool timerlat = g_str_equal(settings->tracer, "timerlat");
	g_autofree char *cpus = cpu_list_new(plan->request->cpus, facts);
	const char *time;
	const struct limit *limit = find_limit(plan->request, &time);
	int64_t limit_ns = 0;

	settings->period_ns = tr_request_get_ns(plan->request, "period",
						timerlat ? TIMERLAT_PERIOD_NS : OSNOISE_PERIOD_NS);
	if (limit && tr_duration_parse(time, &limit_ns, NULL)) {
		settings->until->kind = g_strdup(limit->kind);
		settings->until->limit_ns = limit_ns / US * US;
	}

	tr_plan_add(plan, TR_STAGE_SETUP, "tr_set_osnoise_defaults");
	tr_plan_add(plan, TR_STAGE_SETUP, "tr_set_global osnoise/cpus %s", cpus);
	if (timerlat) {
		set(plan, "timerlat_period_us", settings->period_ns);
		set(plan, "print_stack", limit_ns);
	} else {
		/* The kernel never lets the run time pass the period, in setting or in restoring.
		 */
		set(plan, "runtime_us", US);
		set(plan, "period_us", settings->period_ns);
		set(plan, "runtime_us", settings->period_ns);
		tr_plan_add(plan, TR_STAGE_SETUP, "tr_set_global tracing_thresh 0");
	}
	set(plan, "stop_tracing_us", limit && !limit->total ? limit_ns : 0);
	set(plan, "stop_tracing_total_us", limit && limit->total ? limit_ns : 0);
	tr_plan_add(plan, TR_STAGE_SETUP, "tr_set_if_there tracing_max_latency 0");
	/* The tracer must be off before the old settings return, which may say to panic. */
	tr_plan_add(plan, TR_STAGE_SETUP,
		    "tr_undo tr_put_if_there \"$TR_BUFFER/current_tracer\" nop");
	tr_plan_add(plan, TR_STAGE_SETUP, "tr_set current_tracer %s", settings->tracer);
}

struct search {
	struct tr_manifest_until *until;
	int kind;
	GPtrArray *parts; /* of the next sample, which they come just ahead of */
};

static void part_free(void *data)
{
	struct tr_manifest_part *part = data;

	g_free(part->name);
	g_free(part);
}

static void on_span(void *data, const struct tr_span *span)
{
	struct search *search = data;
	int64_t ns = (int64_t)(span->end_ns - span->start_ns);
	struct tr_manifest_sample *sample;
	struct tr_manifest_part *part;

	if (search->until->sample)
		return;
	if (span->kind != search->kind) {
		part = g_new(struct tr_manifest_part, 1);
		*part = (struct tr_manifest_part){ NULL, g_strdup(span->name), ns };
		g_ptr_array_add(search->parts, part);
		return;
	}
	if (ns < search->until->limit_ns) {
		g_ptr_array_set_size(search->parts, 0);
		return;
	}

	sample = search->until->sample = g_new(struct tr_manifest_sample, 1);
	*sample = (struct tr_manifest_sample){ .kind = g_strdup(search->until->kind),
					       .cpu = span->cpu,
					       .from_ns = (int64_t)span->start_ns,
					       .to_ns = (int64_t)span->end_ns,
					       .parts = g_ptr_array_new() };
	if (g_str_equal(sample->kind, "timerlat") && span->args[0] >= 0)
		sample->irq_latency_ns = TR_KNOWN_INT(span->args[0]);
	while (search->parts->len)
		g_ptr_array_add(sample->parts, g_ptr_array_steal_index(search->parts, 0));
}

bool tr_osnoise_find_sample(const struct tr_draft *draft, struct tr_manifest_until *until,
			    GError **error)
{
	g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(part_free);
	struct search search = { until, tr_kind_find(until->kind), parts };
	struct tr_sink sink = { .data = &search, .all_cut_spans = true, .span = on_span };
	g_autoptr(tr_trace) trace =
		tr_trace_open_unpublished(draft->dir, draft->manifest, draft->wait, error);
	g_autoptr(tr_cursor) cursor = trace ? tr_cursor_new(trace, 0, draft->wait, error) : NULL;
	g_autoptr(tr_tracker) tracker = NULL;

	if (!cursor || search.kind < 0)
		return cursor;

	sink.spans = TR_BIT(search.kind);
	if (g_str_equal(until->kind, "timerlat"))
		sink.spans |= TR_BIT(tr_kind_find("timerlat_part"));
	else if (g_str_equal(until->kind, "noise"))
		sink.spans |= TR_BIT(tr_kind_find("noise_source"));
	tracker = tr_tracker_new(trace, &sink);
	return tr_tracker_run(tracker, cursor, error);
}
