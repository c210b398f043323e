/* SPDX-License-Identifier: MIT */
#include "record/plan/companions.h"

#include "base/text.h"
#include "trace/clock.h"
#include "trace/ftrace/stats.h"

#include <stdalign.h>

/* The first needs no conversion. ftrace's default, "local", differs from it on x86. */
static const char *const preferred_clocks[] = { TR_CLOCK_OF_LOG, "mono", "boot", NULL };

static const tr_plan *member_at(const tr_plan *plan, size_t index)
{
	return index ? plan->companions->pdata[index - 1] : plan;
}

/* NULL if all of the plan's recorders can use the clock. */
static const struct tr_recorder *find_objector(const tr_plan *plan, const char *clock)
{
	for (size_t i = 0; i <= plan->companions->len; i++) {
		const struct tr_recorder *recorder = member_at(plan, i)->recorder;

		if (recorder->clocks && !g_strv_contains(recorder->clocks, clock))
			return recorder;
	}
	return NULL;
}

static bool check_asked_clock(const tr_plan *plan, const char *clock, GError **error)
{
	const struct tr_recorder *objector = find_objector(plan, clock);
	g_autofree char *list = objector ? g_strjoinv(", ", (char **)objector->clocks) : NULL;

	if (objector)
		tr_fail(error, TR_ERROR_USAGE,
			"all recorders must share one clock, and %s cannot use '%.80s'; it has %s",
			objector->name, clock, list);
	else if (ftrace_clock_counts_ticks(clock))
		tr_fail(error, TR_ERROR_USAGE,
			"all recorders must share one clock, and '%s' does not count nanoseconds",
			clock);
	else
		return true;
	return tr_remedy(error, "leave out --clock");
}

bool tr_companions_choose_clock(tr_plan *plan, GError **error)
{
	const char *asked = tr_request_get_string(plan->request, "clock");
	g_autofree char *lower = asked ? g_ascii_strdown(asked, -1) : NULL;

	if (!plan->companions->len)
		return true;
	if (lower && !check_asked_clock(plan, lower, error))
		return false;

	plan->clock = lower ? g_intern_string(lower) : NULL;
	for (const char *const *clock = preferred_clocks; *clock && !plan->clock; clock++) {
		if (!find_objector(plan, *clock))
			plan->clock = *clock;
	}
	if (!plan->clock) {
		tr_fail(error, TR_ERROR_USAGE, "%s and %s have no clock in common",
			plan->recorder->name, member_at(plan, 1)->recorder->name);
		return tr_remedy(error, "use --tool auto");
	}
	for (size_t i = 0; i < plan->companions->len; i++)
		((tr_plan *)plan->companions->pdata[i])->clock = plan->clock;
	return true;
}

static void insert_lines(GPtrArray *to, size_t at, const GPtrArray *lines)
{
	for (size_t i = 0; i < lines->len; i++)
		g_ptr_array_insert(to, (int)(at + i), g_strdup(lines->pdata[i]));
}

static void add_needs(tr_plan *plan, const tr_plan *companion)
{
	plan->ends_itself |= companion->ends_itself;
	plan->needs_program |= companion->needs_program;
	plan->has_processes |= companion->has_processes;
	plan->stop_cost.bytes += companion->stop_cost.bytes;
	plan->stop_cost.buffered_bytes += companion->stop_cost.buffered_bytes;
	plan->stop_cost.copies_trace |= companion->stop_cost.copies_trace;
	for (size_t i = 0; i < companion->warnings->len; i++) {
		if (!tr_strings_contain(plan->warnings, companion->warnings->pdata[i]))
			tr_plan_warn(plan, "%s", (char *)companion->warnings->pdata[i]);
	}
}

/*
 * A recorder that can be halted starts last and is halted first, so that its trace does not show
 * the others' slow starts and stops; their trace is then cut to its time. Any other starts first
 * and stops last. The collect stage may run again up to its own last command, so that comes first.
 */
void tr_companions_join(tr_plan *plan)
{
	GPtrArray **stages = plan->stages;
	bool halts = stages[TR_STAGE_HALT]->len;
	size_t own_starts = stages[TR_STAGE_START]->len;

	for (size_t i = 0; i < plan->companions->len; i++) {
		const tr_plan *companion = plan->companions->pdata[i];
		GPtrArray *const *its = companion->stages;

		g_assert(!its[TR_STAGE_BEGUN]->len && !its[TR_STAGE_DRAIN]->len &&
			 !its[TR_STAGE_HALT]->len);
		insert_lines(stages[TR_STAGE_SETUP], stages[TR_STAGE_SETUP]->len,
			     its[TR_STAGE_SETUP]);
		insert_lines(stages[TR_STAGE_START],
			     stages[TR_STAGE_START]->len - (halts ? own_starts : 0),
			     its[TR_STAGE_START]);
		insert_lines(stages[TR_STAGE_STOP], 0, its[TR_STAGE_STOP]);
		insert_lines(stages[TR_STAGE_COLLECT], stages[TR_STAGE_COLLECT]->len,
			     its[TR_STAGE_COLLECT]);
		add_needs(plan, companion);
	}
}

/* One for each recorder, one after the other. */
struct tick_state {
	int64_t due_us;
	alignas(max_align_t) char own[];
};

static size_t size_of_state(const tr_plan *member)
{
	size_t unit = sizeof(struct tick_state);

	return unit + (member->recorder->tick_state_bytes + unit - 1) / unit * unit;
}

size_t tr_companions_get_tick_bytes(const tr_plan *plan)
{
	size_t bytes = 0;

	for (size_t i = 0; i <= plan->companions->len; i++)
		bytes += size_of_state(member_at(plan, i));
	return bytes;
}

/* The plan's own recorder is asked every time, as it wants a look after each batch. */
bool tr_companions_tick(struct tr_tick *tick, GError **error)
{
	const struct tr_tick blank = *tick;
	char *at = tick->state;

	for (size_t i = 0; i <= blank.plan->companions->len; i++) {
		const tr_plan *member = member_at(blank.plan, i);
		struct tick_state *state = (void *)at;
		int64_t now_us = g_get_monotonic_time();
		struct tr_tick theirs = blank, *own = i ? &theirs : tick;

		at += size_of_state(member);
		if (!member->recorder->tick)
			continue;
		if (!i || now_us >= state->due_us) {
			own->plan = member;
			own->state = state->own;
			if (!member->recorder->tick(own, error))
				return false;
			state->due_us = now_us + 1000LL * own->next_ms;
			tick->done |= own->done;
		}
		tick->next_ms = MIN(tick->next_ms, (int)((state->due_us - now_us + 999) / 1000));
	}
	return true;
}
