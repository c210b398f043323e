/* SPDX-License-Identifier: MIT */
#include "query/report/stacks.h"

#include "analysis/labels.h"
#include "query/report/rows.h"
#include "query/report/samples.h"
#include "trace/samples.h"

#define MAX_FRAMES 256
#define MAX_NODES 2000000

/* A frame with all that it called. Stacks grow outwards, as ftrace adds the user's part later. */
struct node {
	const struct node *callee;
	const char *name;
};

struct stack {
	const struct node *outermost;
	const struct tr_thread *thread;
	const char *event;
	enum tr_stack_kind kind;
	uint64_t samples, blocked_ns;
	int64_t period;
};

/* The stack with which a thread last left its CPU. */
struct switch_out {
	struct stack *stack;
	uint64_t ts_ns;
};

struct tr_stacks {
	struct tr_trace *trace;
	GHashTable *names; /* a reader's string to the one pointer for that text */
	GHashTable *nodes, *by_key;
	GPtrArray *all;
	struct tr_sample_sums *sums;
	GArray *departures; /* by thread index */
	GPtrArray *latest;  /* by CPU: a kernel stack that a user stack may continue */
};

static unsigned int node_hash(const void *data)
{
	const struct node *node = data;

	return ((uintptr_t)node->callee * 31 + (uintptr_t)node->name) >> 3;
}

static int node_equal(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct node)) == 0;
}

static unsigned int stack_hash(const void *data)
{
	const struct stack *stack = data;

	return ((uintptr_t)stack->outermost * 31 + (uintptr_t)stack->thread) >> 3;
}

static int stack_equal(const void *left, const void *right)
{
	const struct stack *a = left, *b = right;

	return a->outermost == b->outermost && a->thread == b->thread && a->event == b->event &&
	       a->kind == b->kind;
}

struct tr_stacks *tr_stacks_new(struct tr_trace *trace)
{
	struct tr_stacks *stacks = g_new0(struct tr_stacks, 1);

	stacks->trace = trace;
	stacks->names = g_hash_table_new(NULL, NULL);
	stacks->nodes = g_hash_table_new_full(node_hash, node_equal, g_free, NULL);
	stacks->by_key = g_hash_table_new(stack_hash, stack_equal);
	stacks->all = g_ptr_array_new_with_free_func(g_free);
	stacks->sums = tr_sample_sums_new();
	stacks->departures = g_array_new(false, true, sizeof(struct switch_out));
	stacks->latest = g_ptr_array_new();
	g_ptr_array_set_size(stacks->latest, TR_MAX_CPUS - TR_NO_CPU);
	return stacks;
}

void tr_stacks_free(struct tr_stacks *stacks)
{
	if (!stacks)
		return;
	g_ptr_array_unref(stacks->latest);
	g_array_unref(stacks->departures);
	tr_sample_sums_free(stacks->sums);
	g_hash_table_unref(stacks->by_key);
	g_ptr_array_unref(stacks->all);
	g_hash_table_unref(stacks->nodes);
	g_hash_table_unref(stacks->names);
	g_free(stacks);
}

static const char *name_of(struct tr_stacks *stacks, const struct tr_frame *frame)
{
	const char *given = frame->symbol ? frame->symbol : frame->module;
	const char *name = given ? g_hash_table_lookup(stacks->names, given) : NULL;
	g_autoptr(GString) text = NULL;

	if (name)
		return name;
	text = g_string_new(NULL);
	tr_frame_append_name(text, frame);
	name = tr_trace_intern(stacks->trace, tr_str_of(text->str));
	if (given)
		g_hash_table_insert(stacks->names, (void *)given, (void *)name);
	return name;
}

/* Once the table is full, new stacks lose their outer frames, and are still counted. */
static const struct node *add_callers(struct tr_stacks *stacks, const struct node *node,
				      const struct tr_frame *frames, size_t count)
{
	for (size_t i = 0; i < MIN(count, MAX_FRAMES); i++) {
		struct node key = { node, name_of(stacks, &frames[i]) };
		struct node *caller = g_hash_table_lookup(stacks->nodes, &key);

		if (!caller && g_hash_table_size(stacks->nodes) >= MAX_NODES)
			break;
		if (!caller) {
			caller = g_memdup2(&key, sizeof(key));
			g_hash_table_add(stacks->nodes, caller);
		}
		node = caller;
	}
	return node;
}

static struct stack *need_stack(struct tr_stacks *stacks, struct stack key)
{
	struct stack *stack = g_hash_table_lookup(stacks->by_key, &key);

	if (!stack) {
		key.samples = key.blocked_ns = 0;
		stack = g_memdup2(&key, sizeof(key));
		g_hash_table_add(stacks->by_key, stack);
		g_ptr_array_add(stacks->all, stack);
	}
	return stack;
}

void tr_stacks_add(struct tr_stacks *stacks, struct tr_cursor *cursor, const struct tr_event *event,
		   const struct tr_thread *thread, const struct tr_event_type *cause)
{
	struct stack **latest = (struct stack **)&stacks->latest->pdata[event->cpu - TR_NO_CPU];
	struct stack key = { .thread = thread, .kind = TR_STACK_AT_EVENT };
	const struct tr_frame *frames;
	size_t count = tr_cursor_get_frames(cursor, event, &frames);
	bool user = count && !frames[0].kernel;
	struct stack *stack;

	if (event->kind == TR_EVENT_SAMPLE) {
		key.kind = event->sample.off_cpu ? TR_STACK_OFF_CPU : TR_STACK_ON_CPU;
		if (!event->sample.off_cpu)
			key.event = tr_sample_sums_add(stacks->sums, event, thread);
	} else if (cause && cause->kind == TR_EVENT_STACK && *latest &&
		   (*latest)->thread == thread && (user || !count)) {
		(*latest)->samples--;
		key = **latest;
	} else if (cause && cause->kind == TR_EVENT_SWITCH) {
		key.kind = TR_STACK_OFF_CPU;
	} else if (cause && cause->kind != TR_EVENT_STACK) {
		key.event = cause->name;
	}

	key.outermost = add_callers(stacks, key.outermost, frames, count);
	stack = need_stack(stacks, key);
	stack->samples++;
	if (stack->kind == TR_STACK_ON_CPU)
		tr_period_add(&stack->period, (int64_t)tr_sample_get_period(event));
	*latest = event->kind == TR_EVENT_STACK && count && !user ? stack : NULL;

	if (stack->kind != TR_STACK_OFF_CPU || !thread)
		return;
	/* A reader that knows how long the wait was says so. */
	if (event->kind == TR_EVENT_SAMPLE && event->sample.period) {
		stack->blocked_ns += event->sample.period;
		stack = NULL;
	}
	if (thread->index >= stacks->departures->len)
		g_array_set_size(stacks->departures, thread->index + 1);
	g_array_index(stacks->departures, struct switch_out, thread->index) =
		(struct switch_out){ stack, event->ts_ns };
}

void tr_stacks_add_wait(struct tr_stacks *stacks, const struct tr_span *state, uint64_t ns)
{
	/* perf takes its sample just before the switch, and ftrace its stack just after. */
	const uint64_t lead_ns = 100000000;
	struct switch_out *switch_out;

	if (state->thread->index >= stacks->departures->len)
		return;

	switch_out = &g_array_index(stacks->departures, struct switch_out, state->thread->index);
	if (switch_out->stack && switch_out->ts_ns + lead_ns >= state->start_ns &&
	    !tr_state_is_runnable(state->state) && state->state != TR_STATE_IDLE)
		switch_out->stack->blocked_ns += ns;
	switch_out->stack = NULL;
}

static void add_stack(tr_report *report, const struct stack *stack,
		      const struct tr_sample_sums *sums)
{
	const struct tr_thread *thread = stack->thread;
	struct tr_report_stack *row;
	size_t depth = 0;

	for (const struct node *node = stack->outermost; node; node = node->callee)
		depth++;
	row = tr_rows_add_sized(report->stacks, sizeof(*row) + depth * sizeof(*row->frames));
	row->kind = stack->kind;
	row->event = tr_report_keep_text(report, stack->event);
	row->who = tr_report_who_of(report, thread);
	row->pid = tr_unless_negative(thread ? thread->pid : TR_NO_TID);
	row->process =
		thread ? tr_report_keep_text(report, tr_thread_get_process_name(thread)) : NULL;
	row->samples = (int64_t)stack->samples;
	row->period = stack->period;
	row->weight = stack->period ? tr_sample_sums_weigh(sums, stack->event, stack->period) :
				      row->samples * TR_SAMPLE_WEIGHT;
	row->blocked_ns = (int64_t)stack->blocked_ns;
	for (const struct node *node = stack->outermost; node; node = node->callee)
		row->frames[row->depth++] = tr_report_keep_text(report, node->name);
}

static struct tr_rank rank_stack(const void *item)
{
	const struct tr_report_stack *row = item;

	return (struct tr_rank){ row->blocked_ns, row->weight, row->who.name,
				 tr_known_or_zero(row->who.tid) };
}

void tr_report_sort_stacks(GPtrArray *rows)
{
	tr_rows_sort(rows, rank_stack);
}

void tr_report_add_stacks(tr_report *report, const struct tr_stacks *stacks)
{
	report->stacks = g_ptr_array_new_with_free_func(g_free);
	for (unsigned int i = 0; stacks && i < stacks->all->len; i++) {
		const struct stack *stack = stacks->all->pdata[i];

		if (!stack->samples)
			continue;
		add_stack(report, stack, stacks->sums);
		report->samples[stack->kind] += (int64_t)stack->samples;
		if (stack->kind == TR_STACK_ON_CPU && stack->thread && !stack->thread->tid)
			report->idle_samples += (int64_t)stack->samples;
	}
	tr_report_sort_stacks(report->stacks);
	tr_report_add_profiles(report, stacks ? stacks->sums : NULL);
}
