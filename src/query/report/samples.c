/* SPDX-License-Identifier: MIT */
#include "query/report/samples.h"

#include "query/report/rows.h"
#include "trace/samples.h"

#include <math.h>

#define IDLE_COMMAND "swapper" /* as perf calls it */

struct sums {
	struct tr_report_profile profile;
	const struct tr_event_type *type;
	uint64_t first_period;
	GHashTable *commands; /* by name */
};

struct tr_sample_sums {
	GHashTable *by_event; /* struct sums */
};

static void sums_free(void *data)
{
	g_hash_table_unref(((struct sums *)data)->commands);
	g_free(data);
}

struct tr_sample_sums *tr_sample_sums_new(void)
{
	struct tr_sample_sums *samples = g_new(struct tr_sample_sums, 1);

	samples->by_event = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, sums_free);
	return samples;
}

void tr_sample_sums_free(struct tr_sample_sums *samples)
{
	if (samples)
		g_hash_table_unref(samples->by_event);
	g_free(samples);
}

static struct sums *need_sums(struct tr_sample_sums *samples, const struct tr_event *sample)
{
	struct sums *sums = g_hash_table_lookup(samples->by_event, sample->type->name);

	if (sums)
		return sums;
	sums = g_new0(struct sums, 1);
	sums->profile.event = sample->type->name;
	sums->type = sample->type;
	sums->first_period = sample->sample.period;
	sums->commands = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	g_hash_table_insert(samples->by_event, (void *)sample->type->name, sums);
	return sums;
}

const char *tr_sample_sums_add(struct tr_sample_sums *samples, const struct tr_event *sample,
			       const struct tr_thread *thread)
{
	struct sums *sums = need_sums(samples, sample);
	const char *name = !thread ? TR_UNNAMED : thread->tid ? thread->name : IDLE_COMMAND;
	struct tr_report_command *command = g_hash_table_lookup(sums->commands, name);
	int64_t period = (int64_t)tr_sample_get_period(sample);

	if (!command) {
		command = g_new0(struct tr_report_command, 1);
		command->name = name;
		g_hash_table_insert(sums->commands, (void *)name, command);
	}
	command->samples++;
	tr_period_add(&command->period, period);

	sums->profile.samples++;
	tr_period_add(&sums->profile.period, period);
	sums->profile.periods_vary |= sample->sample.period != sums->first_period;
	if (thread && !thread->tid) {
		sums->profile.idle_samples++;
		tr_period_add(&sums->profile.idle_period, period);
	}
	return sums->profile.event;
}

int64_t tr_sample_sums_weigh(const struct tr_sample_sums *samples, const char *event,
			     int64_t period)
{
	const struct sums *sums = g_hash_table_lookup(samples->by_event, event);

	return llround((double)period / (double)sums->profile.period *
		       (double)sums->profile.samples * TR_SAMPLE_WEIGHT);
}

struct function {
	struct tr_report_function row;
	const struct tr_report_stack *counted; /* so that recursion counts once */
};

static void count_functions(GHashTable *functions, const struct tr_report_stack *stack)
{
	for (size_t i = 0; i < stack->depth; i++) {
		struct function *function = g_hash_table_lookup(functions, stack->frames[i]);

		if (!function) {
			function = g_new0(struct function, 1);
			function->row.name = stack->frames[i];
			function->row.event = stack->event;
			g_hash_table_insert(functions, (void *)stack->frames[i], function);
		}
		if (function->counted != stack) {
			function->row.samples += stack->samples;
			tr_period_add(&function->row.period, stack->period);
		}
		function->counted = stack;
		if (i + 1 == stack->depth) {
			function->row.self_samples += stack->samples;
			tr_period_add(&function->row.self_period, stack->period);
		}
	}
}

static struct tr_rank rank_function(const void *item)
{
	const struct tr_report_function *row = item;

	return (struct tr_rank){ row->self_period, row->period, .name = row->name };
}

static void add_functions(tr_report *report, const struct tr_report_profile *profile)
{
	g_autoptr(GHashTable) functions = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) rows = g_ptr_array_new();
	uint64_t busy = (uint64_t)(profile->period - profile->idle_period);
	struct tr_report_function *row;
	GHashTableIter iter;

	for (unsigned int i = 0; i < report->stacks->len; i++) {
		const struct tr_report_stack *stack = report->stacks->pdata[i];

		if (stack->kind == TR_STACK_ON_CPU && stack->who.tid != 0 &&
		    g_str_equal(stack->event, profile->event))
			count_functions(functions, stack);
	}
	g_hash_table_iter_init(&iter, functions);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&row)) {
		row->self_percent = tr_percent_of(row->self_period, busy);
		row->percent = tr_percent_of(row->period, busy);
		row->overhead_percent = tr_percent_of(row->self_period, profile->period);
		g_ptr_array_add(rows, row);
	}
	tr_rows_sort(rows, rank_function);
	g_ptr_array_extend(report->functions, rows, NULL, NULL);
}

static struct tr_rank rank_command(const void *item)
{
	const struct tr_report_command *row = item;

	return (struct tr_rank){ row->period, row->samples, .name = row->name };
}

static void add_profile(tr_report *report, const struct sums *sums)
{
	struct tr_report_profile *profile = tr_rows_add(report->profiles, struct tr_report_profile);
	const struct tr_report_command *command;
	GHashTableIter iter;

	*profile = sums->profile;
	profile->event = tr_report_keep_text(report, profile->event);
	profile->commands = g_ptr_array_new_with_free_func(g_free);
	g_hash_table_iter_init(&iter, sums->commands);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&command)) {
		*tr_rows_add(profile->commands, struct tr_report_command) =
			(struct tr_report_command){
				tr_report_keep_text(report, command->name), command->samples,
				command->period, tr_percent_of(command->period, profile->period)
			};
	}
	tr_rows_sort(profile->commands, rank_command);
	add_functions(report, profile);
}

static void profile_free(void *data)
{
	g_ptr_array_unref(((struct tr_report_profile *)data)->commands);
	g_free(data);
}

static struct tr_rank rank_sums(const void *item)
{
	const struct tr_event_type *type = ((const struct sums *)item)->type;

	return (struct tr_rank){ -(int64_t)tr_sample_rank_of(type),
				 .second = -(int64_t)type->index };
}

void tr_report_add_profiles(tr_report *report, const struct tr_sample_sums *samples)
{
	g_autoptr(GPtrArray) all = g_ptr_array_new();
	GHashTableIter iter;
	void *sums;

	report->profiles = g_ptr_array_new_with_free_func(profile_free);
	report->functions = g_ptr_array_new_with_free_func(g_free);
	if (!samples)
		return;

	g_hash_table_iter_init(&iter, samples->by_event);
	while (g_hash_table_iter_next(&iter, NULL, &sums))
		g_ptr_array_add(all, sums);
	tr_rows_sort(all, rank_sums);
	for (unsigned int i = 0; i < all->len; i++)
		add_profile(report, all->pdata[i]);
}

const struct tr_report_profile *tr_report_find_profile(const tr_report *report, const char *event,
						       GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (unsigned int i = 0; i < report->profiles->len; i++) {
		const struct tr_report_profile *profile = report->profiles->pdata[i];

		if (!event || g_str_equal(profile->event, event))
			return profile;
		g_string_append_printf(names, "%s%s", i ? ", " : "", profile->event);
	}
	tr_fail(error, TR_ERROR_USAGE, "the trace has no samples of %s", event ?: "any event");
	if (names->len)
		tr_remedy(error, "name one of %s", names->str);
	return NULL;
}

GPtrArray *tr_report_functions_new(const tr_report *report, const struct tr_report_profile *profile)
{
	GPtrArray *rows = g_ptr_array_new();

	for (unsigned int i = 0; i < report->functions->len; i++) {
		struct tr_report_function *row = report->functions->pdata[i];

		if (g_str_equal(row->event, profile->event))
			g_ptr_array_add(rows, row);
	}
	return rows;
}
