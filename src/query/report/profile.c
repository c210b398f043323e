/* SPDX-License-Identifier: MIT */
#include "query/report/profile.h"

#define MAX_ERRNO 4095
#define MAX_SUMS 4096
#define MANY_THREADS 2000 /* the sums of fewer stay in the processor's caches */

/* Fails if the key is new and the list full, which only frequencies and idle states can make it. */
static inline bool add_to_sum(struct tr_sum_list *list, int64_t key, uint64_t ns)
{
	uint32_t i = 0;

	while (i < list->count && list->items[i].key != key)
		i++;
	if (G_UNLIKELY(i == list->count)) {
		if (i == MAX_SUMS)
			return false;
		list->items = g_renew(struct tr_sum, list->items, ++list->count);
		list->items[i] = (struct tr_sum){ .key = key };
	}
	list->items[i].count++;
	list->items[i].ns += ns;
	return true;
}

static void latency_clear(struct tr_latency *latency)
{
	latency->over = 0;
	tr_histogram_clear(&latency->histogram);
	g_clear_pointer(&latency->errors.items, g_free);
	g_clear_pointer(&latency->breakdown, tr_breakdown_free);
}

static void latency_free(void *data)
{
	struct tr_latency *latency = data;

	if (latency->without_own)
		latency_free(latency->without_own);
	latency_clear(latency);
	g_free(latency);
}

static void thread_sums_clear(void *data)
{
	struct tr_thread_sums *sums = data;

	if (!sums)
		return;
	latency_clear(&sums->wakeup);
	for (struct tr_latency *other = sums->others; other; other = other->next)
		latency_clear(other);
}

G_GNUC_NO_INLINE static struct tr_thread_sums *add_thread(struct tr_profile *profile,
							  const struct tr_thread *thread)
{
	struct tr_thread_sums *sums = tr_arena_alloc(&profile->arena, sizeof(*sums));

	sums->thread = thread;
	sums->prio = TR_NO_PRIO;
	sums->wakeup.kind = TR_SPAN_WAKEUP;
	if (thread->index >= profile->threads->len)
		g_ptr_array_set_size(profile->threads, (int)thread->index + 1);
	profile->threads->pdata[thread->index] = sums;
	return sums;
}

static inline struct tr_thread_sums *sums_of(struct tr_profile *profile,
					     const struct tr_thread *thread)
{
	if (thread->index < profile->threads->len && profile->threads->pdata[thread->index])
		return profile->threads->pdata[thread->index];
	return add_thread(profile, thread);
}

static inline unsigned int hash_key(unsigned int kind, int64_t id, const char *name)
{
	return (((uint64_t)id + (uintptr_t)name + kind) * UINT64_C(0x9e3779b97f4a7c15)) >> 32;
}

static unsigned int latency_hash(const void *data)
{
	const struct tr_latency *latency = data;

	return hash_key(latency->kind, latency->id, latency->name);
}

static int latency_equal(const void *left, const void *right)
{
	const struct tr_latency *a = left, *b = right;

	return a->kind == b->kind && a->id == b->id && a->name == b->name;
}

static struct tr_latency *find_latency(struct tr_profile *profile, struct tr_latency key)
{
	struct tr_latency *latency = g_hash_table_lookup(profile->latencies, &key);

	if (!latency) {
		latency = g_memdup2(&key, sizeof(key));
		g_hash_table_add(profile->latencies, latency);
	}
	return latency;
}

static inline struct tr_latency *latency_of_thread(struct tr_profile *profile,
						   const struct tr_span *span)
{
	struct tr_latency **link = &sums_of(profile, span->thread)->others;

	while (*link && (*link)->kind != span->kind)
		link = &(*link)->next;
	if (G_UNLIKELY(!*link)) {
		*link = tr_arena_alloc(&profile->arena, sizeof(**link));
		(*link)->kind = span->kind;
	}
	return *link;
}

static inline struct tr_latency *latency_of(struct tr_profile *profile, const struct tr_span *span)
{
	struct tr_latency **recent;

	if (tr_kind_has(span->kind, TR_TRACK_BY_THREAD))
		return latency_of_thread(profile, span);

	recent = &profile->recent[hash_key(span->kind, span->id, span->name) %
				  G_N_ELEMENTS(profile->recent)];
	if (!*recent || (*recent)->id != span->id || (*recent)->name != span->name ||
	    (*recent)->kind != span->kind)
		*recent = find_latency(profile, (struct tr_latency){ .kind = span->kind,
								     .id = span->id,
								     .name = span->name });
	return *recent;
}

static inline void measure(const struct tr_profile *profile, struct tr_latency *latency,
			   const struct tr_span *span)
{
	uint64_t ns = span->end_ns - span->start_ns;

	if (ns > latency->histogram.max_ns || !latency->histogram.count) {
		latency->max_cpu = span->cpu;
		latency->max_thread = span->thread;
	}
	latency->over += ns > profile->over_ns;
	tr_histogram_add(&latency->histogram, ns, span->end_ns);
}

/* Before the trace's first sched_wakeup, one from sched_waking can slip through. */
G_GNUC_NO_INLINE static void forget_wakeups(struct tr_profile *profile)
{
	for (unsigned int i = 0; i < profile->threads->len; i++) {
		struct tr_thread_sums *sums = profile->threads->pdata[i];

		if (sums)
			latency_clear(&sums->wakeup);
	}
	profile->from_waking = false;
}

static void add_wakeup(struct tr_profile *profile, const struct tr_span *span, uint64_t ns,
		       bool whole)
{
	if (!whole)
		return;
	if (span->from_waking) {
		profile->from_waking = true;
	} else {
		if (G_UNLIKELY(profile->from_waking))
			forget_wakeups(profile);
		profile->from_wakeup = true;
	}
	measure(profile, &sums_of(profile, span->thread)->wakeup, span);
}

static inline void add_case(const struct tr_profile *profile, struct tr_latency *latency,
			    const struct tr_span *span)
{
	measure(profile, latency, span);
	if (tr_kind_has(span->kind, TR_TRACK_SELF_TIME))
		latency->self_ns += span->self_ns;
	if (G_UNLIKELY(tr_kind_has(span->kind, TR_BREAKDOWN_FLAGS)))
		tr_breakdown_add(&latency->breakdown, span);
	if (span->has_ret) {
		latency->results++;
		if (span->ret < 0 && span->ret >= -MAX_ERRNO)
			add_to_sum(&latency->errors, -span->ret, 0);
	}
}

/* An interrupt is not caused by the thread that it interrupts. */
static bool is_caused_by_thread(const struct tr_span *span)
{
	return span->thread && !tr_kind_has(span->kind, TR_TRACK_OF_CPU | TR_TRACK_BY_THREAD);
}

/* For a case that `latency` does not have yet. */
static void sort_by_owner(struct tr_profile *profile, struct tr_latency *latency,
			  const struct tr_span *span, uint64_t ns)
{
	enum tr_owner owner = span->in_interrupt ? TR_OWNER_NONE : span->thread->owner;

	if (ns > latency->histogram.max_ns || !latency->histogram.count)
		latency->max_owner = owner;
	if (owner) {
		g_hash_table_add(profile->own_callers, (void *)span->thread);
		return;
	}

	if (!latency->without_own) {
		struct tr_latency empty = { .kind = span->kind,
					    .id = span->id,
					    .name = span->name };

		latency->without_own = g_memdup2(&empty, sizeof(empty));
	}
	add_case(profile, latency->without_own, span);
}

static void add_latency(struct tr_profile *profile, const struct tr_span *span, uint64_t ns,
			bool whole)
{
	struct tr_latency *latency;

	if (!whole)
		return;
	latency = latency_of(profile, span);
	if (profile->knows_owners && is_caused_by_thread(span))
		sort_by_owner(profile, latency, span, ns);
	add_case(profile, latency, span);
}

/* As many come as wakeups, and they need nothing of what add_latency() looks for. */
static void add_thread_latency(struct tr_profile *profile, const struct tr_span *span, uint64_t ns,
			       bool whole)
{
	if (whole)
		measure(profile, latency_of_thread(profile, span), span);
}

static inline void add_slice(struct tr_profile *profile, const struct tr_span *span, uint64_t ns,
			     bool whole)
{
	bool ended = !span->cut && span->end_ns <= profile->selection.to_ns;
	struct tr_cpu_sums *cpu = &profile->cpus[span->cpu];
	struct tr_thread_sums *sums;
	uint64_t *on_cpu;

	cpu->switches += ended;
	if (!span->thread->tid) {
		cpu->idle_ns += ns;
		return;
	}

	sums = sums_of(profile, span->thread);
	cpu->busy_ns += ns;
	sums->state_ns[TR_STATE_RUNNING] += ns;
	sums->switches += ended;
	sums->preemptions += ended && tr_state_is_runnable(span->state);
	on_cpu = tr_cpu_times_find(&sums->cpus, span->cpu);
	if (G_UNLIKELY(!on_cpu))
		on_cpu = tr_cpu_times_need(
			&sums->cpus, &profile->arena, span->cpu,
			MAX(tr_trace_get_info(profile->trace)->cpus, profile->facts->cpus));
	*on_cpu += ns;

	/* The last priority would mislead: programs drop theirs as they exit. */
	if (!sums->prio_lead)
		sums->prio = span->prio;
	sums->prio_lead += sums->prio == span->prio ? 1 : -1;
}

static inline void add_state(struct tr_profile *profile, const struct tr_span *span, uint64_t ns,
			     bool whole)
{
	sums_of(profile, span->thread)->state_ns[span->state] += ns;
	if (profile->stacks)
		tr_stacks_add_wait(profile->stacks, span, ns);
}

static void add_level(struct tr_profile *profile, const struct tr_span *span, uint64_t ns,
		      bool whole)
{
	struct tr_cpu_sums *cpu = &profile->cpus[span->cpu];

	profile->states_left_out |= !add_to_sum(
		tr_span_get_type(span)->unit ? &cpu->frequencies : &cpu->idle_states, span->id, ns);
}

static void add_handler(struct tr_profile *profile, const struct tr_span *span, uint64_t ns,
			bool whole)
{
	struct tr_cpu_sums *cpu = &profile->cpus[span->cpu];

	if (span->kind != TR_SPAN_SOFTIRQ)
		cpu->irq_ns += span->in_interrupt ? 0 : ns;
	else if (span->away_ns && ns && ns < span->end_ns - span->start_ns)
		cpu->softirq_unknown = true;
	else
		cpu->softirq_ns += ns - MIN(ns, span->away_ns);
	add_latency(profile, span, ns, whole);
}

static tr_profile_add_fn choose_adder(unsigned int kind)
{
	static const tr_profile_add_fn core[TR_N_CORE_KINDS] = {
		[TR_SPAN_CPU] = add_slice,	 [TR_SPAN_STATE] = add_state,
		[TR_SPAN_WAKEUP] = add_wakeup,	 [TR_SPAN_IRQ] = add_handler,
		[TR_SPAN_SOFTIRQ] = add_handler, [TR_SPAN_IPI] = add_handler,
	};

	if (kind < TR_N_CORE_KINDS)
		return core[kind];
	if (tr_kinds[kind] == &tr_track_type_preempted)
		return add_thread_latency;
	if (tr_kinds[kind]->shape == TR_LEVELS)
		return add_level;
	if (tr_kind_has(kind, TR_TRACK_COUNTED))
		return tr_profile_count;
	if (tr_kind_has(kind, TR_TRACK_LOG))
		return tr_profile_add_message;
	if (tr_kinds[kind]->flags == (TR_TRACK_LATENCY | TR_TRACK_BY_THREAD))
		return add_thread_latency;
	return tr_kind_has(kind, TR_TRACK_LATENCY) ? add_latency : NULL;
}

static void on_span(void *data, const struct tr_span *span)
{
	struct tr_profile *profile = data;
	uint64_t ns = span->end_ns - span->start_ns;

	/* Most spans are of these two kinds, and a branch costs less than a call by pointer. */
	if (span->kind == TR_SPAN_STATE)
		add_state(profile, span, ns, true);
	else if (span->kind == TR_SPAN_CPU)
		add_slice(profile, span, ns, true);
	else
		profile->adders[span->kind](profile, span, ns, true);
}

static void on_narrowed_span(void *data, const struct tr_span *span)
{
	struct tr_profile *profile = data;
	const struct tr_scope *selection = &profile->selection;
	uint64_t start_ns = MAX(span->start_ns, selection->from_ns);
	uint64_t end_ns = MIN(span->end_ns, selection->to_ns);
	bool of_cpu = tr_span_get_type(span)->shape == TR_LEVELS ||
		      (span->kind == TR_SPAN_CPU && !span->thread->tid);

	if (start_ns > end_ns || !tr_scope_has_cpu(selection, span->cpu))
		return;
	if (of_cpu || tr_scope_has_thread(selection, span->thread))
		profile->adders[span->kind](profile, span, end_ns - start_ns,
					    start_ns == span->start_ns && end_ns == span->end_ns);
	else if (span->kind == TR_SPAN_CPU)
		profile->cpus[span->cpu].other_ns += end_ns - start_ns;
}

static unsigned int series_hash(const void *data)
{
	const struct tr_series *series = data;

	return hash_key(0, (intptr_t)series->thread, series->name);
}

static int series_equal(const void *left, const void *right)
{
	const struct tr_series *a = left, *b = right;

	return a->name == b->name && a->thread == b->thread;
}

static void add_to_series(GHashTable *table, struct tr_series key, uint64_t ts_ns)
{
	struct tr_series *series = g_hash_table_lookup(table, &key);

	if (!series) {
		key.first_ns = ts_ns;
		series = g_memdup2(&key, sizeof(key));
		g_hash_table_add(table, series);
	}
	series->count++;
	series->last_ns = ts_ns;
}

static inline void count_type(struct tr_profile *profile, const struct tr_event *event)
{
	if (G_UNLIKELY(event->type->index >= profile->type_counts->len))
		g_array_set_size(profile->type_counts, event->type->index + 1);
	g_array_index(profile->type_counts, uint64_t, event->type->index)++;
}

static void on_event(void *data, struct tr_cursor *cursor, const struct tr_event *event,
		     const struct tr_thread *thread)
{
	struct tr_profile *profile = data;
	const struct tr_scope *selection = &profile->selection;
	const struct tr_event_type *cause = NULL;

	if (event->kind == TR_EVENT_STACK)
		cause = profile->stack_causes->pdata[profile->stacks_seen++];
	else if (event->kind == TR_EVENT_COUNTER)
		thread = tr_threads_find(profile->facts->threads, event->counter.pid);

	if (selection->narrowed) {
		if (event->ts_ns < selection->from_ns || event->ts_ns > selection->to_ns ||
		    !tr_scope_has_cpu(selection, event->cpu) ||
		    !tr_scope_has_thread(selection, thread))
			return;
		count_type(profile, event);
	}

	if (event->kind == TR_EVENT_STACK || event->kind == TR_EVENT_SAMPLE) {
		if (!profile->stacks)
			profile->stacks = tr_stacks_new(profile->trace);
		tr_stacks_add(profile->stacks, cursor, event, thread, cause);
	} else if (event->kind == TR_EVENT_USER || event->kind == TR_EVENT_MARKER) {
		add_to_series(profile->user_events,
			      (struct tr_series){ .name = event->kind == TR_EVENT_USER ?
								  event->type->name :
								  "marker",
						  .thread = thread },
			      event->ts_ns);
	}
}

static bool on_batch(void *data, struct tr_cursor *cursor, const struct tr_batch *batch)
{
	struct tr_profile *profile = data;
	struct tr_cpu_sums *cpus = profile->cpus;
	uint64_t *counts = (void *)profile->type_counts->data;
	/* A narrowed report counts in on_event(). */
	unsigned int types = profile->selection.narrowed ? 0 : profile->type_counts->len;

	if (profile->threads->len > MANY_THREADS)
		tr_profile_prefetch(profile, batch);
	g_ptr_array_set_size(profile->stack_causes, 0);
	profile->stacks_seen = 0;
	for (const struct tr_event *event = batch->events, *end = event + batch->count; event < end;
	     event++) {
		struct tr_cpu_sums *cpu = &cpus[event->cpu];

		if (G_UNLIKELY(event->kind == TR_EVENT_STACK))
			g_ptr_array_add(profile->stack_causes, (void *)cpu->last_type);
		if (G_UNLIKELY(tr_event_is_derived(event))) {
			if (event->kind == TR_EVENT_GAP)
				cpu->last_type = NULL;
			continue;
		}
		cpu->last_type = event->type;
		if (G_LIKELY(event->type->index < types)) {
			counts[event->type->index]++;
		} else if (!profile->selection.narrowed) {
			count_type(profile, event);
			counts = (void *)profile->type_counts->data;
			types = profile->type_counts->len;
		}
	}
	return true;
}

struct tr_profile *tr_profile_new(struct tr_trace *trace, const struct tr_report_query *query,
				  const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_profile) profile = g_new0(struct tr_profile, 1);
	const struct tr_index *index = query ? query->index : NULL;
	struct tr_sink sink = {
		.data = profile,
		.no_running_states = true,
		.span = on_span,
		.events = TR_BIT(TR_EVENT_STACK) | TR_BIT(TR_EVENT_SAMPLE) | TR_BIT(TR_EVENT_USER) |
			  TR_BIT(TR_EVENT_MARKER),
		.event = on_event,
		.batch = on_batch,
	};

	profile->trace = trace;
	profile->over_ns = query ? query->over_ns : 0;
	profile->type_counts = g_array_new(false, true, sizeof(uint64_t));
	profile->cpus = g_new0(struct tr_cpu_sums, TR_MAX_CPUS - TR_NO_CPU) - TR_NO_CPU;
	profile->threads = g_ptr_array_new_with_free_func(thread_sums_clear);
	profile->latencies = g_hash_table_new_full(latency_hash, latency_equal, latency_free, NULL);
	profile->user_events = g_hash_table_new_full(series_hash, series_equal, g_free, NULL);
	profile->own_callers = g_hash_table_new(NULL, NULL);
	profile->stack_causes = g_ptr_array_new();
	if (!tr_scope_init(&profile->selection, trace, index, query ? &query->selection : NULL,
			   wait, error))
		return NULL;
	if (profile->selection.narrowed) {
		sink.span = on_narrowed_span;
		sink.events = TR_ALL_KINDS;
	}

	for (unsigned int kind = 0; tr_kinds[kind]; kind++) {
		profile->adders[kind] = choose_adder(kind);
		sink.spans |= profile->adders[kind] ? TR_BIT(kind) : 0;
	}

	profile->periodic =
		tr_periodic_sums_new(&profile->selection, query ? query->deadline_ns : 0);
	profile->counters = tr_counters_new(&profile->selection);
	profile->unfinished = tr_unfinished_new(&profile->selection);
	return tr_profile_read(profile, index, &sink, wait, error) ? g_steal_pointer(&profile) :
								     NULL;
}

void tr_profile_free(struct tr_profile *profile)
{
	unsigned int cpus;

	if (!profile)
		return;

	cpus = profile->facts ? profile->facts->cpus : 0;
	for (unsigned int i = 0; i < cpus; i++) {
		g_free(profile->cpus[i].frequencies.items);
		g_free(profile->cpus[i].idle_states.items);
	}
	g_free(profile->cpus + TR_NO_CPU);
	g_ptr_array_unref(profile->stack_causes);
	g_hash_table_unref(profile->own_callers);
	tr_unfinished_free(profile->unfinished);
	tr_counters_free(profile->counters);
	g_hash_table_unref(profile->user_events);
	g_hash_table_unref(profile->latencies);
	tr_messages_free(profile->messages);
	g_clear_pointer(&profile->counts, g_hash_table_unref);
	g_ptr_array_unref(profile->threads);
	tr_arena_clear(&profile->arena);
	g_array_unref(profile->type_counts);
	tr_periodic_sums_free(profile->periodic);
	tr_stacks_free(profile->stacks);
	g_clear_pointer(&profile->cursor, tr_cursor_free);
	tr_tracker_free(profile->tracker);
	tr_scope_clear(&profile->selection);
	g_free(profile);
}
