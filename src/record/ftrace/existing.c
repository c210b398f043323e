/* SPDX-License-Identifier: MIT */
#include "record/ftrace/existing.h"

#include "base/text.h"
#include "record/ftrace/choice.h"
#include "record/ftrace/drain.h"
#include "record/ftrace/pages.h"
#include "record/ftrace/stats.h"
#include "record/plan/plain.h"
#include "record/plan/plan.h"
#include "record/plan/script.h"
#include "record/recorders.h"

#include <string.h>

#define TOP_LEVEL "the top-level buffer"
#define MAX_NAMED 10

static char *title_new(const char *instance)
{
	return *instance ? g_strdup_printf("the instance %.255s", instance) : g_strdup(TOP_LEVEL);
}

/* From each buffer's name, which is empty for the top level, to the number of its events. */
static GHashTable *count_entries(GHashTable *survey)
{
	GHashTable *counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	GHashTableIter iterator;
	void *key, *text;

	g_hash_table_iter_init(&iterator, survey);
	while (g_hash_table_iter_next(&iterator, &key, &text)) {
		const char *below = g_str_has_prefix(key, "instances/") ?
					    (char *)key + strlen("instances/") :
					    "";
		size_t count = tr_stats_get(((GString *)text)->str, "entries");
		char *name;

		if (!g_str_has_suffix(key, "/stats"))
			continue;
		name = g_strndup(below, strcspn(below, "/"));
		count += GPOINTER_TO_SIZE(g_hash_table_lookup(counts, name));
		g_hash_table_insert(counts, name, GSIZE_TO_POINTER(count));
	}
	return counts;
}

static bool point_to_others(GHashTable *counts, GError **error)
{
	g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *list = NULL;
	GHashTableIter iterator;
	void *name, *count;

	g_hash_table_iter_init(&iterator, counts);
	while (g_hash_table_iter_next(&iterator, &name, &count) && others->len < MAX_NAMED) {
		g_autofree char *word = tr_shell_join_new((const char *const[]){ name, NULL });

		if (count && !g_str_has_prefix(name, "tracerec-"))
			g_ptr_array_add(others, *(char *)name ?
							g_strconcat("--instance ", word, NULL) :
							g_strdup(TOP_LEVEL));
	}
	if (!others->len)
		return tr_remedy(
			error,
			"no buffer holds any; to trace the boot, add trace_event=initcall:* to the kernel's command line");

	tr_strings_sort(others);
	list = tr_strings_join_new(others, ", ");
	return tr_remedy(error, "these hold events: %s", list);
}

static bool check_buffer(GHashTable *survey, const char *instance, size_t *entries, GError **error)
{
	g_autoptr(GHashTable) counts = count_entries(survey);
	g_autofree char *title = title_new(instance);

	*entries = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, instance));
	if (!*tr_dump_get(survey, "tracing_on") && !g_hash_table_contains(counts, instance)) {
		tr_fail(error, TR_ERROR_REFUSED,
			"the board has no instance '%.255s' that this account can see", instance);
		return point_to_others(counts, error);
	}
	if (!*tr_dump_get(survey, "readable")) {
		tr_fail(error, TR_ERROR_REFUSED, "this account cannot read %s", title);
		return tr_remedy(error, "fetch it as root");
	}
	if (*entries)
		return true;

	tr_fail(error, TR_ERROR_REFUSED, "%s holds no events", title);
	return point_to_others(counts, error);
}

static void describe(struct tr_ftrace_settings *settings, GHashTable *survey, const char *instance)
{
	g_autofree char *tracer = g_strchomp(g_strdup(tr_dump_get(survey, "current_tracer")));
	g_auto(GStrv) events = g_strsplit(tr_dump_get(survey, "set_event"), "\n", -1);
	const char *last_boot = tr_dump_get(survey, "last_boot_info");
	bool idle;

	settings->existing = true;
	settings->buffer = g_strdup(!*instance ? "top-level" :
				    *last_boot ? "persistent" :
						 "instance");
	settings->instance = *instance ? g_strdup(instance) : NULL;
	settings->tracer = g_str_equal(tracer, "nop") ? NULL : g_steal_pointer(&tracer);
	settings->events = g_ptr_array_new_with_free_func(g_free);
	for (char **event = events; *event && **event; event++)
		g_ptr_array_add(settings->events, g_strdup(*event));

	/* Linux 6.12 tells only how far the kernel has moved, and that may be not at all. */
	idle = !settings->tracer && !settings->events->len;
	if (strstr(last_boot, "[kernel]") || (g_str_has_prefix(last_boot, "text delta:") && idle))
		settings->last_boot_info = g_strdup(last_boot);
}

static void add_commands(tr_plan *plan, const char *instance)
{
	const struct tr_ftrace_settings *settings = plan->settings;

	if (*instance) {
		tr_plan_add(plan, TR_STAGE_SETUP, "tr_lock buffer-%s", instance);
		tr_plan_add(plan, TR_STAGE_SETUP, "tr_find_existing /instances/%s", instance);
	} else {
		tr_plan_add(plan, TR_STAGE_SETUP, "tr_lock ftrace");
		tr_plan_add(plan, TR_STAGE_SETUP, "tr_find_existing");
	}
	tr_plan_add(plan, TR_STAGE_START, "tr_note_existing");
	/* All formats, since its events may be off again. That is slow, so it follows the cut. */
	tr_plan_add(
		plan, TR_STAGE_START,
		"tr_describe buffer_size_kb trace_clock events/header_page events/header_event 'events/*/*/format'");
	tr_plan_add(plan, TR_STAGE_COLLECT, "tr_read_existing %d %d", (int)settings->page_size,
		    tr_drain_count_pages(settings->page_size));
	tr_plan_add(plan, TR_STAGE_COLLECT, "tr_sum_up");
}

static GHashTable *survey_new(tr_session *session, const char *instance, const struct tr_wait *wait,
			      GError **error)
{
	g_autofree char *lock = g_strconcat(*instance ? "buffer-" : "ftrace", instance, NULL);
	g_autofree char *script = tr_script_new(
		"tr_unlocked %s && tr_with_tracefs tr_survey_existing %s", lock, instance);
	g_autofree char *text = tr_session_check(session, script, wait, error);

	return text ? tr_dump_parse(text) : NULL;
}

tr_plan *tr_existing_plan_new(tr_session *session, tr_request *request, const char *instance,
			      const struct tr_wait *wait, GError **error)
{
	const struct tr_facts *facts = tr_session_get_facts(session);
	g_autoptr(tr_plan) plan = tr_plan_blank_new(session, request, tr_recorder_find("tracefs"));
	struct tr_ftrace_settings *settings = plan->settings;
	g_autofree char *title = title_new(instance = instance ?: "");
	g_autoptr(GHashTable) survey = NULL;
	struct tr_page_layout layout;
	size_t entries;

	if (!tr_facts_check_tracefs(facts, error) || !tr_recorders_check_basics(facts, error))
		return NULL;
	tr_recorders_load(session, plan);
	survey = survey_new(session, instance, wait, error);
	if (!survey || !check_buffer(survey, instance, &entries, error))
		return NULL;
	if (!tr_page_layout_parse(tr_dump_get(survey, "events/header_page"), &layout)) {
		tr_fail(error, TR_ERROR_REFUSED, "cannot understand events/header_page of %s",
			title);
		return NULL;
	}

	describe(settings, survey, instance);
	settings->page_size = (int64_t)layout.page_bytes;
	settings->tracefs = g_strdup(facts->tracefs);
	plan->reason = g_strdup_printf(
		"%s holds %zu events, and reading takes them out of it; %s", title, entries,
		*tr_dump_get(survey, "tracing_on") == '1' &&
				(settings->tracer || settings->events->len) ?
			"its tracing goes on, and the trace ends where the reading starts" :
			"its settings stay as they are");
	plan->duration_ns = 0;
	plan->ends_itself = plan->irreplaceable = true;
	/* Nothing is written there, but it tells whose clock to read. */
	tr_ftrace_set_marker_file(plan);
	add_commands(plan, instance);
	plan->plain = tr_plain_script_new(plan, facts);
	return g_steal_pointer(&plan);
}
