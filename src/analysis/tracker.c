/* SPDX-License-Identifier: MIT */
/* Hands each event to the part that tracks it, and ends what a gap interrupts. */
#include "analysis/tracker-private.h"

#include "trace/user-loss.h"

struct tr_tracker *tr_tracker_new(struct tr_trace *trace, const struct tr_sink *sink)
{
	struct tr_tracker *tracker = g_new0(struct tr_tracker, 1);

	tracker->sink = *sink;
	if (!sink->span)
		tracker->sink.spans = 0;
	if (!sink->event)
		tracker->sink.events = 0;
	tracker->trace = tr_trace_ref(trace);
	tracker->times_first_wakeups = tr_trace_get_info(trace)->flight_recording;
	tracker->open = g_ptr_array_new();
	tracker->syscalls_by_number = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	tracker->syscalls_by_name = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	tracker->locks = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
	tr_threads_init(&tracker->threads, trace);
	return tracker;
}

void tr_tracker_free(struct tr_tracker *tracker)
{
	if (!tracker)
		return;

	for (unsigned int i = 0; i < tracker->facts.cpus; i++) {
		if (tracker->cpus[i])
			g_free(tracker->cpus[i]->idle_stack.calls);
		g_free(tracker->cpus[i]);
	}
	tr_threads_clear(&tracker->threads);
	g_hash_table_unref(tracker->locks);
	g_hash_table_unref(tracker->syscalls_by_name);
	g_hash_table_unref(tracker->syscalls_by_number);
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

	for (unsigned int i = 0; i < tracker->facts.cpus; i++) {
		struct tr_cpu *cpu = tracker->cpus[i];

		if (!cpu)
			continue;
		/* Any CPU can change another's frequency. */
		tr_cut_level(tracker, cpu, TR_SPAN_FREQUENCY, from_ns);
		if (number != TR_NO_CPU && number != cpu->number)
			continue;
		cpu->blind_ns = MAX(cpu->blind_ns, to_ns);
		tr_cut_level(tracker, cpu, TR_SPAN_IDLE, from_ns);
		tr_cut_handlers(tracker, cpu, from_ns);
		tr_cut_idle_calls(tracker, cpu, from_ns);
		tr_cut_slice(tracker, cpu, from_ns);
	}

	for (unsigned int i = 0; i < tracker->open->len; i++) {
		struct tr_tracked *task = tracker->open->pdata[i];

		if (tr_tracker_get_running(tracker, task->cpu) == &task->thread) {
			tracker->open->pdata[kept++] = task;
		} else {
			tr_cut_thread(tracker, task, from_ns);
			task->listed = false;
		}
	}
	g_ptr_array_set_size(tracker->open, (int)kept);
}

static inline void track(struct tr_tracker *tracker, const struct tr_event *event)
{
	switch (event->kind) {
	case TR_EVENT_GAP:
		if (!tr_cause_is_user(event->gap.cause))
			cut(tracker, event->cpu, event->ts_ns, event->gap.end_ns);
		break;
	case TR_EVENT_SWITCH:
		tr_track_switch(tracker, event);
		break;
	case TR_EVENT_WAKING:
	case TR_EVENT_WAKEUP:
		tr_track_wakeup(tracker, event);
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
		tr_track_task(tracker, event);
		break;
	case TR_EVENT_IRQ_ENTRY:
		tr_track_handler_entry(tracker, event, TR_SPAN_IRQ);
		break;
	case TR_EVENT_IRQ_EXIT:
		tr_track_handler_exit(tracker, event, TR_SPAN_IRQ);
		break;
	case TR_EVENT_SOFTIRQ_ENTRY:
		tr_track_handler_entry(tracker, event, TR_SPAN_SOFTIRQ);
		break;
	case TR_EVENT_SOFTIRQ_EXIT:
		tr_track_handler_exit(tracker, event, TR_SPAN_SOFTIRQ);
		break;
	case TR_EVENT_IPI_ENTRY:
		tr_track_handler_entry(tracker, event, TR_SPAN_IPI);
		break;
	case TR_EVENT_IPI_EXIT:
		tr_track_handler_exit(tracker, event, TR_SPAN_IPI);
		break;
	case TR_EVENT_TIMER_ENTRY:
		tr_track_handler_entry(tracker, event, TR_SPAN_TIMER);
		break;
	case TR_EVENT_TIMER_EXIT:
		tr_track_handler_exit(tracker, event, TR_SPAN_TIMER);
		break;
	case TR_EVENT_SCHEDULER_ENTRY:
		tr_track_handler_entry(tracker, event, TR_SPAN_SCHEDULER);
		break;
	case TR_EVENT_SCHEDULER_EXIT:
		tr_track_handler_exit(tracker, event, TR_SPAN_SCHEDULER);
		break;
	case TR_EVENT_FUNC_ENTRY:
	case TR_EVENT_FUNC_EXIT:
		tr_track_function(tracker, event);
		break;
	case TR_EVENT_SYSCALL_ENTRY:
	case TR_EVENT_SYSCALL_EXIT:
		tr_track_syscall(tracker, event);
		break;
	case TR_EVENT_FREQUENCY:
	case TR_EVENT_IDLE:
		tr_track_power(tracker, event);
		break;
	case TR_EVENT_LOCK_NAME:
	case TR_EVENT_LOCK_WAIT:
	case TR_EVENT_LOCK_WAIT_END:
	case TR_EVENT_LOCK_ACQUIRE:
	case TR_EVENT_LOCK_RELEASE:
		tr_track_lock(tracker, event);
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
		facts->first_ns = facts->has_events ? facts->first_ns : event->ts_ns;
		facts->last_ns = event->ts_ns;
		facts->has_events = true;
	}
	/* Polled statistics can go on long after the kernel's tracing has stopped. */
	if (event->kind != TR_EVENT_THREAD && event->kind != TR_EVENT_PROCESS &&
	    (event->cpu >= 0 || (event->kind != TR_EVENT_OTHER && event->kind != TR_EVENT_COUNTER)))
		tracker->tracked_ns = event->ts_ns;
}

G_GNUC_NO_INLINE static void feed(struct tr_tracker *tracker, struct tr_cursor *cursor,
				  const struct tr_event *events, size_t count)
{
	struct tr_tracker_facts *facts = &tracker->facts;
	const uint64_t wanted = tracker->sink.events;

	for (const struct tr_event *event = events; count--; event++) {
		const struct tr_cpu *cpu = event->cpu >= 0 ? tracker->cpus[event->cpu] : NULL;
		uint64_t kind = TR_BIT(event->kind);

		if (G_LIKELY(cpu && !tr_event_is_derived(event) && facts->has_events))
			facts->last_ns = tracker->tracked_ns = event->ts_ns;
		else
			note_time(tracker, event);
		facts->kinds |= kind;

		/* Nearly always, the writer is the thread that the CPU is known to run. */
		if (G_UNLIKELY(!cpu || !cpu->running || cpu->running->thread.tid != event->tid ||
			       (event->pid > 0 && cpu->running->thread.pid != event->pid)))
			note_writer(tracker, event);
		if (event->kind != TR_EVENT_OTHER)
			track(tracker, event);
		if (wanted & kind)
			tracker->sink.event(tracker->sink.data, cursor, event);
	}
}

bool tr_tracker_run(struct tr_tracker *tracker, struct tr_cursor *cursor, GError **error)
{
	const struct tr_sink *sink = &tracker->sink;
	struct tr_batch batch;

	for (;;) {
		if (!tr_cursor_next(cursor, &batch, error))
			return false;
		if (!batch.count || (sink->batch && !sink->batch(sink->data, cursor, &batch)))
			break;
		feed(tracker, cursor, batch.events, batch.count);
		if (tracker->threads.full)
			return tr_fail(error, TR_ERROR_UNSUPPORTED,
				       "%s names more than %d threads, which is the limit",
				       tr_trace_get_info(tracker->trace)->path, TR_MAX_THREADS);
	}
	cut(tracker, TR_NO_CPU, tracker->tracked_ns, tracker->tracked_ns);
	tr_owners_settle(&tracker->threads);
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

const struct tr_thread *tr_tracker_get_thread(struct tr_tracker *tracker,
					      const struct tr_event *event)
{
	return (const struct tr_thread *)tr_tracker_get_writer(tracker, event);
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

const char *tr_tracker_get_syscall(const struct tr_tracker *tracker, const struct tr_thread *thread)
{
	const struct tr_syscall *syscall = ((const struct tr_tracked *)thread)->syscall;

	return syscall ? syscall->name : NULL;
}
