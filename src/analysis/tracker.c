/* SPDX-License-Identifier: MIT */
/* Hands each event to the part that tracks it, and ends what a gap interrupts. */
#include "analysis/tracker-private.h"

#include "trace/cut.h"
#include "trace/machines.h"
#include "trace/user-loss.h"

struct tr_tracker *tr_tracker_new(struct tr_trace *trace, const struct tr_sink *sink)
{
	struct tr_tracker *tracker = g_new0(struct tr_tracker, 1);

	tracker->trace = tr_trace_ref(trace);
	tracker->times_first_wakeups = tr_trace_get_info(trace)->flight_recording;
	tracker->cut_from_ns = tr_cut_get_range(trace).from_ns;
	tracker->preempted_kind = tr_track_type_get_kind(&tr_track_type_preempted);
	tracker->open = g_ptr_array_new();
	tracker->facts.threads = &tracker->threads;
	tracker->facts.cpu_events = tracker->cpu_events - TR_NO_CPU;
	tr_threads_init(&tracker->threads, trace);
	tr_slices_init(tracker);
	tr_modules_init(tracker);
	for (unsigned int kind = 0; kind < TR_N_KINDS; kind++)
		tracker->wanted_kinds[kind] = tracker->by_kind[kind];
	if (sink)
		tr_tracker_add_sink(tracker, sink);
	return tracker;
}

void tr_tracker_add_sink(struct tr_tracker *tracker, const struct tr_sink *sink)
{
	uint8_t bit = 1U << tracker->n_sinks;

	g_assert(tracker->n_sinks < TR_MAX_SINKS);
	tracker->sinks[tracker->n_sinks++] = *sink;
	for (unsigned int kind = 0; tr_kinds[kind]; kind++) {
		if (!sink->span || !(sink->spans & TR_BIT(kind)))
			continue;
		tracker->span_sinks[false][kind] |= bit;
		if (sink->all_cut_spans || tr_kinds[kind]->shape == TR_LEVELS)
			tracker->span_sinks[true][kind] |= bit;
		if (sink->begin)
			tracker->begin_sinks[kind] |= bit;
		if (kind == TR_SPAN_STATE && !sink->no_running_states)
			tracker->running_sinks |= bit;
	}
	for (unsigned int kind = 0; sink->event && kind < TR_N_KINDS; kind++) {
		if (sink->events & TR_BIT(kind)) {
			tracker->event_sinks[kind] |= bit;
			tracker->wanted_kinds[kind] = true;
		}
	}
	if (sink->watched_states)
		tracker->watch_sinks |= bit;
	if (sink->woken)
		tracker->woken_sinks |= bit;
}

void tr_tracker_free(struct tr_tracker *tracker)
{
	if (!tracker)
		return;

	for (unsigned int i = 0; i < tracker->facts.cpus; i++) {
		if (tracker->cpus[i])
			g_free(tracker->cpus[i]->idle_slices.items);
		g_free(tracker->cpus[i]);
	}
	tr_modules_clear(tracker);
	tr_slices_clear(tracker);
	tr_threads_clear(&tracker->threads);
	g_ptr_array_unref(tracker->open);
	tr_trace_unref(tracker->trace);
	g_free(tracker);
}

struct tr_cpu *tr_tracker_add_cpu(struct tr_tracker *tracker, int number)
{
	struct tr_cpu *cpu = g_new0(struct tr_cpu, 1);

	cpu->number = (int16_t)number;
	cpu->blind_ns = tracker->all_blind_ns;
	tracker->cpus[number] = cpu;
	tracker->facts.cpus = MAX(tracker->facts.cpus, (unsigned int)number + 1);
	return cpu;
}

/* Ends whatever the missing events of a CPU (TR_NO_CPU: of all) could have changed. */
G_GNUC_NO_INLINE static void cut(struct tr_tracker *tracker, int number, uint64_t from_ns,
				 uint64_t to_ns)
{
	unsigned int kept = 0;

	tracker->blind_ns = MAX(tracker->blind_ns, to_ns);
	if (number == TR_NO_CPU)
		tracker->all_blind_ns = MAX(tracker->all_blind_ns, to_ns);

	tr_modules_cut(tracker, number, from_ns);
	tr_slices_cut_tracks(tracker, TR_ALL_KINDS, from_ns);
	for (unsigned int i = 0; i < tracker->facts.cpus; i++) {
		struct tr_cpu *cpu = tracker->cpus[i];

		if (!cpu || (number != TR_NO_CPU && number != cpu->number))
			continue;
		cpu->blind_ns = MAX(cpu->blind_ns, to_ns);
		tr_handlers_cut(tracker, cpu, from_ns);
		tr_slices_cut(tracker, &cpu->idle_slices, TR_ALL_KINDS, cpu->number, from_ns);
		tr_sched_cut_cpu(tracker, cpu, from_ns);
	}

	for (unsigned int i = 0; i < tracker->open->len; i++) {
		struct tr_tracked *task = tracker->open->pdata[i];

		if (tr_tracker_get_running(tracker, task->cpu) == &task->thread) {
			tracker->open->pdata[kept++] = task;
		} else {
			tr_sched_cut_thread(tracker, task, from_ns);
			task->listed = false;
		}
	}
	g_ptr_array_set_size(tracker->open, (int)kept);
}

/* LTTng keeps user events in buffers of their own, so their loss ends only what they began. */
G_GNUC_NO_INLINE static void cut_user(struct tr_tracker *tracker, uint64_t from_ns, uint64_t to_ns)
{
	uint64_t kinds = tr_kinds_with(TR_TRACK_FROM_USER);

	tracker->user_blind_ns = MAX(tracker->user_blind_ns, to_ns);
	tr_slices_cut_tracks(tracker, kinds, from_ns);
	for (unsigned int i = 0; i < tracker->open->len; i++) {
		struct tr_tracked *task = tracker->open->pdata[i];

		tr_slices_cut(tracker, &task->slices, kinds, task->cpu, from_ns);
	}
}

static inline void track(struct tr_tracker *tracker, const struct tr_event *event)
{
	switch (event->kind) {
	case TR_EVENT_GAP:
		if (tr_cause_is_user(event->gap.cause))
			cut_user(tracker, event->ts_ns, event->gap.end_ns);
		else
			cut(tracker, event->cpu, event->ts_ns, event->gap.end_ns);
		break;
	case TR_EVENT_SWITCH:
		tr_sched_switch(tracker, event);
		break;
	case TR_EVENT_WAKING:
	case TR_EVENT_WAKEUP:
		tr_sched_wakeup(tracker, event);
		break;
	case TR_EVENT_WAKEUP_NEW:
	case TR_EVENT_FORK:
	case TR_EVENT_EXEC:
	case TR_EVENT_RENAME:
	case TR_EVENT_EXIT:
	case TR_EVENT_FREE:
	case TR_EVENT_THREAD:
	case TR_EVENT_PROCESS:
	case TR_EVENT_PRIORITY:
		tr_sched_task(tracker, event);
		break;
	case TR_EVENT_IRQ_ENTRY:
		tr_handlers_enter(tracker, event, TR_SPAN_IRQ);
		break;
	case TR_EVENT_IRQ_EXIT:
		tr_handlers_exit(tracker, event, TR_SPAN_IRQ);
		break;
	case TR_EVENT_SOFTIRQ_RAISE:
		tr_handlers_raise(tracker, event);
		break;
	case TR_EVENT_SOFTIRQ_ENTRY:
		tr_handlers_enter(tracker, event, TR_SPAN_SOFTIRQ);
		break;
	case TR_EVENT_SOFTIRQ_EXIT:
		tr_handlers_exit(tracker, event, TR_SPAN_SOFTIRQ);
		break;
	case TR_EVENT_IPI_ENTRY:
		tr_handlers_enter(tracker, event, TR_SPAN_IPI);
		break;
	case TR_EVENT_IPI_EXIT:
		tr_handlers_exit(tracker, event, TR_SPAN_IPI);
		break;
	default:
		break;
	}
}

/* Done whatever the sink asks for, so that the indexes of threads are the same on every pass. */
static void note_writer(struct tr_tracker *tracker, const struct tr_event *event)
{
	struct tr_tracked *task = tr_threads_need(&tracker->threads, event->tid);

	tr_tracker_get_cpu(tracker, event->cpu);
	if (event->pid > 0 && task && task->thread.pid != event->pid)
		tr_threads_set_process(&tracker->threads, task, event->pid);
}

static void note_time(struct tr_tracker *tracker, const struct tr_event *event)
{
	struct tr_tracker_facts *facts = &tracker->facts;

	if (!tr_event_is_derived(event)) {
		struct tr_cpu_events *on_cpu = &tracker->cpu_events[event->cpu - TR_NO_CPU];

		if (!on_cpu->count++)
			on_cpu->first_ns = event->ts_ns;
		on_cpu->last_ns = event->ts_ns;
		if (event->cpu >= 0 && tracker->cpus[event->cpu])
			tracker->cpus[event->cpu]->events = on_cpu;
		facts->first_ns = facts->has_events ? facts->first_ns : event->ts_ns;
		facts->last_ns = event->ts_ns;
		facts->has_events = true;
	}
	if (tr_event_shows_tracing(event))
		tracker->tracked_ns = event->ts_ns;
}

static inline bool is_wanted(const struct tr_tracker *tracker, const struct tr_event *event)
{
	return tracker->wanted_kinds[event->kind] || event->type->index >= tracker->n_types ||
	       tracker->by_type[event->type->index];
}

/* Kept apart, so that the loop over the events that nobody wants stays short. */
G_GNUC_NO_INLINE static void hand_out(struct tr_tracker *tracker, struct tr_cursor *cursor,
				      const struct tr_event *event)
{
	if (tr_modules_may_want(tracker, event))
		tr_modules_handle(tracker, cursor, event);
	TR_FOR_SINKS(sink, tracker, tracker->event_sinks[event->kind])
		sink->event(sink->data, cursor, event,
			    (struct tr_thread *)tr_tracker_get_writer(tracker, event));
}

bool tr_tracker_feed(struct tr_tracker *tracker, struct tr_cursor *cursor,
		     const struct tr_batch *batch, GError **error)
{
	const struct tr_event *event = batch->events, *end = event + batch->count;
	struct tr_tracker_facts *facts = &tracker->facts;

	tr_modules_start(tracker);
	for (; event < end; event++) {
		struct tr_cpu *cpu = event->cpu >= 0 ? tracker->cpus[event->cpu] : NULL;

		if (G_LIKELY(cpu && cpu->events && !tr_event_is_derived(event))) {
			facts->last_ns = tracker->tracked_ns = cpu->events->last_ns = event->ts_ns;
			cpu->events->count++;
		} else {
			note_time(tracker, event);
		}
		facts->kinds |= TR_BIT(event->kind);
		tracker->event = event;

		/* Nearly always, the writer is the thread that the CPU is known to run. */
		if (G_UNLIKELY(!cpu || !cpu->running || cpu->running->thread.tid != event->tid ||
			       (event->pid > 0 && cpu->running->thread.pid != event->pid)))
			note_writer(tracker, event);
		if (event->kind != TR_EVENT_OTHER)
			track(tracker, event);
		if (G_UNLIKELY(is_wanted(tracker, event)))
			hand_out(tracker, cursor, event);
	}
	tracker->event = NULL;

	if (tracker->threads.full)
		return tr_fail(error, TR_ERROR_UNSUPPORTED,
			       "%s names more than %d threads, which is the limit",
			       tr_trace_get_name(tracker->trace), TR_MAX_THREADS);
	return true;
}

void tr_tracker_flush(const struct tr_tracker *tracker, tr_span_fn visit, void *data)
{
	tr_slices_flush(tracker, visit, data);
	tr_sched_flush(tracker, visit, data);
}

void tr_tracker_finish(struct tr_tracker *tracker, struct tr_cursor *cursor)
{
	struct tr_tracker_facts *facts = &tracker->facts;

	cut(tracker, TR_NO_CPU, tracker->tracked_ns, tracker->tracked_ns);
	tr_owners_settle(&tracker->threads);
	for (int cpu = TR_NO_CPU; cpu < (int)facts->cpus; cpu++)
		facts->events += facts->cpu_events[cpu].count;
	facts->loss = tr_cursor_get_loss(cursor);
	facts->partial = tr_cursor_get_partial(cursor);
	if (tr_cursor_get_steps_back(cursor).count)
		g_ptr_array_add(facts->notes, tr_cursor_steps_note_new(cursor));
}

static bool all_go_on(const struct tr_tracker *tracker, struct tr_cursor *cursor,
		      const struct tr_batch *batch)
{
	for (unsigned int i = 0; i < tracker->n_sinks; i++) {
		const struct tr_sink *sink = &tracker->sinks[i];

		if (sink->batch && !sink->batch(sink->data, cursor, batch))
			return false;
	}
	return true;
}

bool tr_tracker_run(struct tr_tracker *tracker, struct tr_cursor *cursor, GError **error)
{
	struct tr_batch batch;

	if (!tr_trace_check_one_machine(tracker->trace, error))
		return false;

	tr_cursor_show_progress(cursor);
	for (;;) {
		if (!tr_cursor_next(cursor, &batch, error))
			return false;
		if (!batch.count || !all_go_on(tracker, cursor, &batch))
			break;
		if (!tr_tracker_feed(tracker, cursor, &batch, error))
			return false;
	}
	tr_tracker_finish(tracker, cursor);
	return true;
}

const struct tr_tracker_facts *tr_tracker_get_facts(const struct tr_tracker *tracker)
{
	return &tracker->facts;
}

const struct tr_threads *tr_tracker_get_threads(const struct tr_tracker *tracker)
{
	return &tracker->threads;
}

const struct tr_event *tr_tracker_get_event(const struct tr_tracker *tracker)
{
	return tracker->event;
}

const struct tr_thread *tr_tracker_get_running(const struct tr_tracker *tracker, int cpu)
{
	if (cpu < 0 || cpu >= TR_MAX_CPUS || !tracker->cpus[cpu])
		return NULL;
	return (const struct tr_thread *)tracker->cpus[cpu]->running;
}

unsigned int tr_tracker_get_state(const struct tr_tracker *tracker, const struct tr_thread *thread)
{
	return ((const struct tr_tracked *)thread)->state;
}

uint64_t tr_tracker_get_state_start(const struct tr_tracker *tracker,
				    const struct tr_thread *thread)
{
	return ((const struct tr_tracked *)thread)->state_ns;
}
