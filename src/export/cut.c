/* One pass over the whole trace, which stops at both ends of the range to see what is going on. */
#include "export/cut.h"

#include "analysis/tracker.h"

#define FIRST_KERNEL_ADDRESS 0x40000000

enum phase { BEFORE, INSIDE, AFTER };

/* What a remembered event is the latest of. */
enum subject { SLICE, COUNTER, FREQUENCY, IDLE, HANDLER, TIMER, LOCK_NAME };

struct latest {
	enum subject subject;
	uint64_t key;
	struct tr_cut_kept event;
};

/* What put a thread off the CPU, and what has happened to it since. */
struct pause {
	enum tr_state state; /* TR_STATE_UNKNOWN if its switch was not seen */
	bool had_wakeup;
	int32_t waker; /* 0 unless it was a thread */
};

struct survey {
	tr_cut_edges *edges;
	struct tr_tracker *tracker;
	enum phase phase;
	bool is_traced[AFTER + 1];    /* by phase: the tracer was still on then */
	const struct tr_event *first; /* of those that are being fed */
	uint64_t first_number;
	GHashTable *latest; /* struct latest */
	GArray *pauses;	    /* struct pause, by a thread's index */
	GArray *gaps;	    /* struct tr_event, of those that reach the range */
	/* Copies of struct tr_thread at the two ends. */
	GArray *first_threads, *last_threads;
};

static unsigned int hash_latest(const void *data)
{
	const struct latest *latest = data;

	return g_int64_hash(&latest->key) * 8 + latest->subject;
}

static int same_latest(const void *left, const void *right)
{
	const struct latest *a = left, *b = right;

	return a->subject == b->subject && a->key == b->key;
}

static struct tr_cut_kept keep(const struct survey *survey, const struct tr_thread *writer)
{
	return (struct tr_cut_kept){ survey->first_number + (tr_tracker_get_event(survey->tracker) -
							     survey->first),
				     writer ? writer->tid : TR_NO_TID };
}

static void remember(struct survey *survey, enum subject subject, uint64_t key,
		     const struct tr_thread *writer)
{
	struct latest latest = { subject, key, keep(survey, writer) };

	g_hash_table_add(survey->latest, g_memdup2(&latest, sizeof(latest)));
}

static bool forget(struct survey *survey, enum subject subject, uint64_t key)
{
	return g_hash_table_remove(survey->latest,
				   &(struct latest){ .subject = subject, .key = key });
}

/* The scheduler's events are made up instead, since they must form a chain on each CPU. */
static bool can_keep(const struct survey *survey)
{
	const struct tr_event *event = tr_tracker_get_event(survey->tracker);

	return survey->phase == BEFORE && event &&
	       (event->kind < TR_EVENT_GAP || event->kind > TR_EVENT_MIGRATE);
}

static void on_begin(void *data, const struct tr_span *span)
{
	if (can_keep(data))
		remember(data, SLICE, span->serial, span->thread);
}

static void on_span(void *data, const struct tr_span *span)
{
	if (tr_span_get_type(span)->shape != TR_COUNTER)
		forget(data, SLICE, span->serial);
	else if (span->track && can_keep(data))
		remember(data, COUNTER, span->track->index, span->thread);
}

static struct pause *find_pause(struct survey *survey, int32_t tid)
{
	const struct tr_thread *thread =
		tr_threads_find(tr_tracker_get_threads(survey->tracker), tid);

	if (!thread)
		return NULL;
	if (thread->index >= survey->pauses->len)
		g_array_set_size(survey->pauses, thread->index + 1);
	return &g_array_index(survey->pauses, struct pause, thread->index);
}

static uint64_t handler_key(int cpu, unsigned int entry_kind)
{
	return (uint64_t)cpu << 8 | entry_kind;
}

static void follow_handler(struct survey *survey, const struct tr_event *event)
{
	switch (event->kind) {
	case TR_EVENT_IRQ_ENTRY:
	case TR_EVENT_SOFTIRQ_ENTRY:
	case TR_EVENT_IPI_ENTRY:
	case TR_EVENT_TIMER_ENTRY:
	case TR_EVENT_SCHEDULER_ENTRY:
		if (survey->phase == AFTER)
			forget(survey, HANDLER, handler_key(event->cpu, event->kind));
		else
			remember(survey, HANDLER, handler_key(event->cpu, event->kind), NULL);
		break;
	case TR_EVENT_IRQ_EXIT:
	case TR_EVENT_SOFTIRQ_EXIT:
	case TR_EVENT_IPI_EXIT:
	case TR_EVENT_TIMER_EXIT:
	case TR_EVENT_SCHEDULER_EXIT:
		if (forget(survey, HANDLER, handler_key(event->cpu, event->kind - 1)) &&
		    survey->phase == AFTER)
			g_array_append_vals(survey->edges->kept,
					    (struct tr_cut_kept[]){ keep(survey, NULL) }, 1);
		break;
	default:
		break;
	}
}

/* Whether the lost events could have changed it. The tracker cuts the slices itself. */
static gboolean is_hidden(void *key, void *value, void *data)
{
	const struct latest *latest = key;
	int cpu = ((const struct tr_event *)data)->cpu;

	if (latest->subject == IDLE || latest->subject == HANDLER)
		return cpu == TR_NO_CPU ||
		       latest->key >> (latest->subject == HANDLER ? 8 : 0) == (uint64_t)cpu;
	return latest->subject != SLICE && latest->subject != LOCK_NAME;
}

static void follow_state(struct survey *survey, const struct tr_event *event)
{
	struct pause *pause;

	if (event->kind == TR_EVENT_SWITCH && (pause = find_pause(survey, event->sw.prev_tid)))
		*pause = (struct pause){ .state = event->sw.prev_state };
	else if (event->kind == TR_EVENT_WAKEUP && (pause = find_pause(survey, event->task.tid)))
		pause->had_wakeup = true;
	else if (event->kind == TR_EVENT_FREQUENCY || event->kind == TR_EVENT_IDLE)
		remember(survey, event->kind == TR_EVENT_IDLE ? IDLE : FREQUENCY, event->power.cpu,
			 NULL);
	else if (event->kind == TR_EVENT_LOCK_NAME)
		remember(survey, LOCK_NAME, event->lock.id, NULL);
	else if (event->kind == TR_EVENT_GAP && event->gap.end_ns >= survey->edges->from_ns)
		g_array_append_vals(survey->gaps, event, 1);
}

static void follow_timer(struct survey *survey, struct tr_cursor *cursor,
			 const struct tr_event *event, const struct tr_thread *thread)
{
	const char *name = event->type->kernel_name;
	bool starts = g_str_equal(name, "hrtimer_start");
	const struct tr_field *fields;

	if (!starts && event->kind != TR_EVENT_TIMER_ENTRY && !g_str_equal(name, "hrtimer_cancel"))
		return;
	for (size_t i = tr_cursor_get_fields(cursor, event, &fields); i-- > 0;) {
		if (!g_str_equal(fields[i].name, "hrtimer") || fields[i].type == TR_FIELD_STRING)
			continue;
		/* Perfetto hides a timer's address, so there each thread's latest is kept. */
		if (starts)
			remember(survey, TIMER,
				 fields[i].u >= FIRST_KERNEL_ADDRESS || !thread ? fields[i].u :
										  thread->index,
				 thread);
		else if (fields[i].u >= FIRST_KERNEL_ADDRESS)
			forget(survey, TIMER, fields[i].u);
	}
}

static void on_woken(void *data, const struct tr_thread *thread, const struct tr_waker *waker)
{
	find_pause(data, thread->tid)->waker =
		waker->level == TR_IN_TASK && waker->thread ? waker->thread->tid : 0;
}

static void on_event(void *data, struct tr_cursor *cursor, const struct tr_event *event,
		     const struct tr_thread *thread)
{
	struct survey *survey = data;

	if (event->kind == TR_EVENT_GAP)
		g_hash_table_foreach_remove(survey->latest, is_hidden, (void *)event);
	follow_handler(survey, event);
	if (survey->phase == BEFORE) {
		follow_state(survey, event);
		follow_timer(survey, cursor, event, thread);
	}
}

static struct tr_event *add_event(GArray *events, enum tr_kind kind, int cpu, int32_t tid)
{
	struct tr_event event = { .type = &tr_type_derived,
				  .tid = tid,
				  .pid = TR_NO_TID,
				  .cpu = (int16_t)cpu,
				  .kind = kind,
				  .task = TR_TASK_INIT };

	g_array_append_val(events, event);
	return &g_array_index(events, struct tr_event, events->len - 1);
}

/* NULL stands for the idle task. */
static void add_switch(GArray *events, int cpu, const struct tr_thread *prev, enum tr_state state,
		       const struct tr_thread *next)
{
	static const struct tr_thread idle = { .name = "swapper", .prio = TR_NO_PRIO };

	prev = prev && prev->tid ? prev : &idle;
	next = next && next->tid ? next : &idle;
	add_event(events, TR_EVENT_SWITCH, cpu, prev->tid)->sw =
		(struct tr_switch){ .prev_name = tr_str_of(prev->name),
				    .next_name = tr_str_of(next->name),
				    .prev_tid = prev->tid,
				    .next_tid = next->tid,
				    .prev_prio = prev->prio,
				    .next_prio = next->prio,
				    .prev_state = prev->tid ? state : TR_STATE_RUNNABLE };
}

static void add_wakeup(GArray *events, enum tr_kind kind, int cpu, int32_t waker,
		       const struct tr_thread *thread)
{
	struct tr_task *task = &add_event(events, kind, cpu, waker)->task;

	task->name = tr_str_of(thread->name);
	task->tid = thread->tid;
	task->prio = thread->prio;
	task->target_cpu = cpu;
}

/* A thread gets its state by running for no time, on a CPU whose holder is then stated anyway. */
static void restate_thread(void *data, const struct tr_span *span)
{
	struct survey *survey = data;
	int cpu = span->cpu, cpus = (int)tr_tracker_get_facts(survey->tracker)->cpus;
	GArray *events = survey->edges->states;
	struct pause pause;
	bool woken;

	if (span->kind != TR_SPAN_STATE || span->state == TR_STATE_RUNNING)
		return;
	for (int other = 0; other < cpus && !tr_tracker_get_running(survey->tracker, cpu); other++)
		cpu = other;
	if (!tr_tracker_get_running(survey->tracker, cpu))
		return;

	pause = *find_pause(survey, span->thread->tid);
	woken = span->state == TR_STATE_RUNNABLE && pause.state != TR_STATE_RUNNABLE;
	if (!woken || pause.state != TR_STATE_UNKNOWN) {
		add_switch(events, cpu, NULL, 0, span->thread);
		add_switch(events, cpu, span->thread, woken ? pause.state : span->state, NULL);
	}
	/* Its latency starts with sched_wakeup, which may be yet to come. */
	if (woken)
		add_wakeup(events, TR_EVENT_WAKING, cpu, pause.waker, span->thread);
	if (woken && pause.had_wakeup)
		add_wakeup(events, TR_EVENT_WAKEUP, cpu, pause.waker, span->thread);
}

static void copy_threads(const struct survey *survey, GArray *copies)
{
	const struct tr_threads *threads = tr_tracker_get_threads(survey->tracker);

	for (uint32_t i = 1; i < tr_threads_get_count(threads); i++) {
		const struct tr_thread *thread = tr_threads_get(threads, i);

		if (tr_threads_find(threads, thread->tid) == thread &&
		    (!thread->ended_ns || thread->ended_ns >= survey->edges->from_ns))
			g_array_append_vals(copies, thread, 1);
	}
}

static int compare_numbers(const void *left, const void *right)
{
	const struct tr_cut_kept *a = left, *b = right;

	return (a->number > b->number) - (a->number < b->number);
}

static void reach_start(struct survey *survey)
{
	const struct tr_tracker_facts *facts = tr_tracker_get_facts(survey->tracker);
	tr_cut_edges *edges = survey->edges;
	GHashTableIter all;
	void *latest;

	edges->has_start = facts->has_events;
	copy_threads(survey, survey->first_threads);
	g_array_append_vals(edges->opening, survey->gaps->data, survey->gaps->len);
	tr_tracker_flush(survey->tracker, restate_thread, survey);
	for (int cpu = 0; cpu < (int)facts->cpus; cpu++) {
		const struct tr_thread *running = tr_tracker_get_running(survey->tracker, cpu);

		if (running)
			add_switch(edges->states, cpu, NULL, 0, running);
	}

	g_hash_table_iter_init(&all, survey->latest);
	while (g_hash_table_iter_next(&all, &latest, NULL))
		g_array_append_val(edges->kept, ((struct latest *)latest)->event);
	g_array_sort(edges->kept, compare_numbers);
}

static void reach_end(struct survey *survey)
{
	copy_threads(survey, survey->last_threads);
	for (int cpu = 0; cpu < (int)tr_tracker_get_facts(survey->tracker)->cpus; cpu++) {
		const struct tr_thread *running = tr_tracker_get_running(survey->tracker, cpu);

		if (running)
			add_switch(survey->edges->closing, cpu, running, TR_STATE_PREEMPTED, NULL);
	}
}

static void reach(struct survey *survey, enum phase phase)
{
	while (survey->phase < phase) {
		if (survey->phase++ == BEFORE)
			reach_start(survey);
		else
			reach_end(survey);
	}
}

static enum phase phase_of(const tr_cut_edges *edges, const struct tr_event *event)
{
	return event->ts_ns < edges->from_ns ? BEFORE :
	       event->ts_ns <= edges->to_ns  ? INSIDE :
					       AFTER;
}

static bool feed(struct survey *survey, struct tr_cursor *cursor, struct tr_batch rest,
		 GError **error)
{
	tr_cut_edges *edges = survey->edges;

	while (rest.count) {
		struct tr_batch part = { .events = rest.events };

		reach(survey, phase_of(edges, rest.events));
		for (; rest.count && phase_of(edges, rest.events) <= survey->phase; rest.count--) {
			const struct tr_event *event = rest.events++;

			edges->events += survey->phase == INSIDE && !tr_event_is_derived(event);
			survey->is_traced[survey->phase] |= tr_event_shows_tracing(event);
			part.count++;
		}

		survey->first = part.events;
		if (!tr_tracker_feed(survey->tracker, cursor, &part, error))
			return false;
		survey->first_number += part.count;
	}
	return true;
}

/* A thread has the name that it had then, but its process can be learnt at any time. */
static void introduce_threads(const struct survey *survey, const GArray *copies, GArray *before)
{
	const struct tr_threads *threads = tr_tracker_get_threads(survey->tracker);
	g_autoptr(GArray) events = g_array_new(false, false, sizeof(struct tr_event));

	for (unsigned int i = 0; i < copies->len; i++) {
		const struct tr_thread *then = &g_array_index(copies, struct tr_thread, i);
		const struct tr_thread *last = tr_threads_get(threads, then->index);
		const char *name = strcmp(then->name, TR_UNNAMED) ? then->name : last->name;
		struct tr_task *task =
			&add_event(events, TR_EVENT_THREAD, TR_NO_CPU, TR_NO_TID)->task;

		task->tid = last->tid;
		task->pid = last->pid;
		task->name = tr_str_of(strcmp(name, TR_UNNAMED) ? name : NULL);
		if (last->process_name) {
			task = &add_event(events, TR_EVENT_PROCESS, TR_NO_CPU, TR_NO_TID)->task;
			task->pid = last->pid;
			task->name = tr_str_of(last->process_name);
		}
	}
	g_array_prepend_vals(before, events->data, events->len);
}

static void keep_loss(tr_cut_edges *edges, const struct tr_loss *whole)
{
	edges->loss.known = whole->known;
	for (size_t i = 0; i < tr_loss_count_details(whole); i++) {
		const struct tr_loss_detail *lost = tr_loss_get_detail(whole, i);

		if ((lost->to_ns >= 0 && (uint64_t)lost->to_ns < edges->from_ns) ||
		    (lost->from_ns >= 0 && (uint64_t)lost->from_ns > edges->to_ns))
			continue;
		tr_loss_add_range(&edges->loss, lost->cause, lost->cpu, lost->events, lost->from_ns,
				  lost->to_ns);
		edges->loss.lower_bound = whole->lower_bound;
	}
}

static bool run(struct survey *survey, struct tr_cursor *cursor, GError **error)
{
	const struct tr_tracker_facts *facts = tr_tracker_get_facts(survey->tracker);
	tr_cut_edges *edges = survey->edges;
	struct tr_batch batch;

	tr_cursor_show_progress(cursor);
	do {
		if (!tr_cursor_next(cursor, &batch, error) || !feed(survey, cursor, batch, error))
			return false;
	} while (batch.count);

	reach(survey, AFTER);
	edges->first_ns = facts->has_events ? facts->first_ns : UINT64_MAX;
	edges->last_ns = facts->last_ns;
	/* An edge after tracing has stopped would make the last states seem to last until then. */
	edges->has_end = survey->is_traced[AFTER] ||
			 (facts->last_ns > edges->to_ns && !survey->is_traced[BEFORE] &&
			  !survey->is_traced[INSIDE]);
	if (!edges->has_end && !survey->is_traced[INSIDE])
		g_array_set_size(edges->states, 0);
	if (!edges->has_end)
		g_array_set_size(edges->closing, 0);
	introduce_threads(survey, survey->first_threads, edges->opening);
	introduce_threads(survey, survey->last_threads, edges->closing);
	keep_loss(edges, tr_cursor_get_loss(cursor));
	edges->partial = g_strdup(tr_cursor_get_partial(cursor));
	return true;
}

tr_cut_edges *tr_cut_edges_new(struct tr_trace *whole, uint64_t from_ns, uint64_t to_ns,
			       const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_cut_edges) edges = g_new0(tr_cut_edges, 1);
	g_autoptr(tr_cursor) cursor = tr_cursor_new(whole, 0, wait, error);
	g_autoptr(GHashTable) latest =
		g_hash_table_new_full(hash_latest, same_latest, g_free, NULL);
	g_autoptr(GArray) pauses = g_array_new(false, true, sizeof(struct pause));
	g_autoptr(GArray) gaps = g_array_new(false, false, sizeof(struct tr_event));
	g_autoptr(GArray) first_threads = g_array_new(false, false, sizeof(struct tr_thread));
	g_autoptr(GArray) last_threads = g_array_new(false, false, sizeof(struct tr_thread));
	struct survey survey = { .edges = edges,
				 .latest = latest,
				 .pauses = pauses,
				 .gaps = gaps,
				 .first_threads = first_threads,
				 .last_threads = last_threads };
	const struct tr_sink sink = { .data = &survey,
				      .spans = ~(TR_BIT(TR_N_CORE_KINDS) - 1),
				      .all_cut_spans = true,
				      .span = on_span,
				      .begin = on_begin,
				      .events = TR_ALL_KINDS,
				      .woken = on_woken,
				      .event = on_event };
	g_autoptr(tr_tracker) tracker = tr_tracker_new(whole, &sink);
	const struct tr_cut_range own = tr_cut_get_range(whole);

	survey.tracker = tracker;
	edges->from_ns = MAX(from_ns, own.from_ns);
	edges->to_ns = MIN(to_ns, own.to_ns ?: to_ns);
	edges->opening = g_array_new(false, false, sizeof(struct tr_event));
	edges->states = g_array_new(false, false, sizeof(struct tr_event));
	edges->closing = g_array_new(false, false, sizeof(struct tr_event));
	edges->kept = g_array_new(false, false, sizeof(struct tr_cut_kept));
	if (!cursor || !run(&survey, cursor, error))
		return NULL;
	edges->first_ns = MAX(edges->first_ns, own.from_ns);
	edges->last_ns = own.to_ns ?: edges->last_ns;
	return g_steal_pointer(&edges);
}
