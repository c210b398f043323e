/* SPDX-License-Identifier: MIT */
/* Files the scheduler's spans and the interrupts in the lanes of CPUs and threads. */
#include "index/sched.h"

#include "index/handlers.h"
#include "index/moments.h"
#include "trace/samples.h"
#include "trace/user-loss.h"

#define MAX_MOVES 4
#define NET_RX 3

struct thread_notes {
	struct tr_lane_writer lane;
	tr_sequence_writer *wakeups, *samples;
	struct {
		int64_t ts_ns;
		int16_t cpu;
	} moves[MAX_MOVES]; /* between run queues, in its present state */
	unsigned int n_moves;
	uint32_t stack;
	int16_t last_cpu, placed_cpu;
	bool has_run, placed, started;
};

struct cpu_notes {
	struct tr_lane_writer tasks;
	struct tr_handler_lanes handlers;
	uint32_t just_left; /* the thread that the CPU's latest event switched out, or 0 */
	uint32_t raisers[TR_SOFTIRQ_VECTORS];
	uint32_t raised; /* a bit for each vector raised since the last interrupt ended */
	int64_t raised_ns[TR_SOFTIRQ_VECTORS];
	int64_t pending_ns[TR_SOFTIRQ_VECTORS]; /* the first raise since the vector last ran, or 0
						 */
	uint32_t deferred_us[TR_SOFTIRQ_VECTORS];
	int64_t switch_ns;    /* of its latest switch */
	int16_t prio;	      /* of the thread that it runs */
	bool prio_changed;    /* an event has said so since that switch */
	bool after_interrupt; /* only handlers have written events since one */
	bool in_interrupt, in_softirq;
	bool switched;
};

struct tr_sched_lanes {
	struct tr_tracker *tracker;
	struct tr_names *names;
	GPtrArray *threads;	 /* struct thread_notes, by actor; NULL where there are none yet */
	GArray *cpus;		 /* struct cpu_notes */
	int64_t first_switch_ns; /* 0 until there is one */
	int64_t first_gap_ns;
	uint64_t call_kinds;
	enum tr_sample_rank sample_rank;
};

static struct thread_notes *thread_notes(struct tr_sched_lanes *lanes, uint32_t actor)
{
	if (actor >= lanes->threads->len)
		g_ptr_array_set_size(lanes->threads, (int)actor + 1);
	if (!lanes->threads->pdata[actor])
		lanes->threads->pdata[actor] = g_new0(struct thread_notes, 1);
	return lanes->threads->pdata[actor];
}

static struct cpu_notes *cpu_notes(struct tr_sched_lanes *lanes, int cpu)
{
	if ((unsigned int)cpu >= lanes->cpus->len)
		g_array_set_size(lanes->cpus, cpu + 1);
	return &g_array_index(lanes->cpus, struct cpu_notes, cpu);
}

static inline void append(struct tr_sched_lanes *lanes, struct tr_lane_writer *lane,
			  struct tr_interval interval, int64_t end_ns)
{
	interval.end_ns = end_ns;
	tr_lane_append(lane, lanes->names->file, interval, TR_ACTIVITY_UNKNOWN);
}

static void note_first(struct tr_sched_lanes *lanes, uint32_t actor, int64_t ts_ns)
{
	struct tr_actor *thread = tr_names_get_actor(lanes->names, actor);

	thread->first_ns = MIN(thread->first_ns, ts_ns);
}

static void add_cpu_slice(struct tr_sched_lanes *lanes, int cpu, uint32_t actor, int16_t prio,
			  int64_t from_ns, int64_t to_ns)
{
	struct tr_interval interval = { from_ns, .actor = actor, .cpu = cpu, .prio = prio };

	interval.activity = actor == TR_IDLE   ? TR_ACTIVITY_NOTHING :
			    actor == TR_NOBODY ? TR_ACTIVITY_UNKNOWN :
						 TR_ACTIVITY_RUNNING;
	append(lanes, &cpu_notes(lanes, cpu)->tasks, interval, to_ns);
}

static void note_raised(struct cpu_notes *notes, const struct tr_interval *handler)
{
	for (int vector = 0; notes->raised >> vector; vector++)
		if (notes->raised >> vector & 1 && notes->raised_ns[vector] >= handler->start_ns)
			notes->raisers[vector] = handler->actor;
	notes->raised = 0;
}

static void on_handler(struct tr_sched_lanes *lanes, const struct tr_span *span)
{
	struct cpu_notes *notes = cpu_notes(lanes, span->cpu);
	struct tr_interval interval = { tr_time_of(span->start_ns),
					tr_time_of(span->end_ns),
					.actor = tr_names_add_handler(lanes->names, span),
					.cpu = span->cpu,
					.prio = TR_NO_PRIO,
					.activity = TR_ACTIVITY_RUNNING };

	if (span->kind == TR_SPAN_IRQ)
		note_raised(notes, &interval);
	if (span->kind == TR_SPAN_SOFTIRQ && span->id >= 0 && span->id < TR_SOFTIRQ_VECTORS) {
		interval.raiser = notes->raisers[span->id];
		interval.deferred_us = notes->deferred_us[span->id];
		notes->raisers[span->id] = TR_NOBODY;
	}
	tr_handler_lanes_add(&notes->handlers, lanes->names->file, span, interval);
}

/* A thread waits for the CPU whose queue it is on, which need not be where it runs in the end. */
static void add_runnable(struct tr_sched_lanes *lanes, struct tr_lane_writer *lane,
			 const struct thread_notes *notes, struct tr_interval interval,
			 int64_t end_ns)
{
	if (notes->placed)
		interval.cpu = notes->placed_cpu;
	else if (notes->has_run && (interval.activity == TR_ACTIVITY_PREEMPTED || notes->n_moves))
		interval.cpu = notes->last_cpu;

	for (unsigned int i = 0; i < notes->n_moves; i++) {
		append(lanes, lane, interval, notes->moves[i].ts_ns);
		interval.start_ns = MAX(interval.start_ns, notes->moves[i].ts_ns);
		interval.cpu = notes->moves[i].cpu;
	}
	append(lanes, lane, interval, end_ns);
}

static enum tr_activity activity_of(const struct tr_span *span)
{
	switch (span->state) {
	case TR_STATE_RUNNING:
		return TR_ACTIVITY_RUNNING;
	case TR_STATE_RUNNABLE:
	case TR_STATE_PREEMPTED:
		return span->waker ? TR_ACTIVITY_WOKEN : TR_ACTIVITY_PREEMPTED;
	case TR_STATE_SLEEPING:
	case TR_STATE_IDLE:
	case TR_STATE_PARKED:
		return TR_ACTIVITY_SLEEPING;
	case TR_STATE_BLOCKED:
		return TR_ACTIVITY_BLOCKED;
	case TR_STATE_STOPPED:
	case TR_STATE_TRACED:
		return TR_ACTIVITY_STOPPED;
	case TR_STATE_DEAD:
	case TR_STATE_ZOMBIE:
		return TR_ACTIVITY_NOTHING;
	default:
		return TR_ACTIVITY_UNKNOWN;
	}
}

/* With nothing lost, a thread whose first event is its wakeup has slept since the first switch. */
static void add_first_sleep(struct tr_sched_lanes *lanes, struct tr_lane_writer *lane,
			    const struct tr_span *woken)
{
	struct tr_interval sleep = { lanes->first_switch_ns,
				     .actor = tr_names_add_waker(lanes->names, woken->waker),
				     .cpu = woken->waker->cpu, .prio = woken->prio,
				     .activity = TR_ACTIVITY_SLEEPING };

	if (!woken->waker->fork && !woken->thread->born_ns && lanes->first_switch_ns &&
	    lanes->first_gap_ns > tr_time_of(woken->start_ns))
		append(lanes, lane, sleep, tr_time_of(woken->start_ns));
}

/*
 * A thread can change its own priority without an event, which only the switch that ends its slice
 * shows. Of the two, the more urgent explains why it kept the CPU.
 */
static int16_t get_prio(struct tr_sched_lanes *lanes, const struct tr_span *slice)
{
	const struct tr_event *event = tr_tracker_get_event(lanes->tracker);
	const struct cpu_notes *cpu = cpu_notes(lanes, slice->cpu);
	int16_t prio = cpu->prio_changed ? cpu->prio : slice->prio;

	if (!slice->cut && event && event->kind == TR_EVENT_SWITCH && event->cpu == slice->cpu &&
	    event->sw.prev_prio != TR_NO_PRIO && (prio == TR_NO_PRIO || event->sw.prev_prio < prio))
		return event->sw.prev_prio;
	return prio;
}

static void on_state(struct tr_sched_lanes *lanes, const struct tr_span *span)
{
	uint32_t index = tr_names_add_thread(lanes->names, span->thread);
	struct thread_notes *notes = thread_notes(lanes, index);
	struct tr_interval interval = { tr_time_of(span->start_ns), .cpu = span->cpu,
					.prio = span->prio, .activity = activity_of(span) };
	int64_t end_ns = tr_time_of(span->end_ns);

	note_first(lanes, index, interval.start_ns);
	if (interval.activity == TR_ACTIVITY_WOKEN && !notes->started)
		add_first_sleep(lanes, &notes->lane, span);

	if (interval.activity == TR_ACTIVITY_WOKEN || interval.activity == TR_ACTIVITY_PREEMPTED) {
		add_runnable(lanes, &notes->lane, notes, interval, end_ns);
	} else if (interval.activity == TR_ACTIVITY_RUNNING) {
		notes->has_run = true;
		notes->last_cpu = span->cpu;
		interval.prio = get_prio(lanes, span);
		append(lanes, &notes->lane, interval, end_ns);
	} else if (interval.activity != TR_ACTIVITY_NOTHING) {
		interval.actor = tr_names_add_waker(lanes->names, span->waker);
		interval.cpu = span->waker ? span->waker->cpu : TR_NO_CPU;
		interval.stack = notes->stack;
		interval.call = tr_names_add_call(
			lanes->names,
			tr_tracker_get_open(lanes->tracker, span->thread, lanes->call_kinds));
		append(lanes, &notes->lane, interval, end_ns);
	}

	/* An off-CPU sample can come just before the switch that it belongs to. */
	if (interval.activity != TR_ACTIVITY_RUNNING)
		notes->stack = 0;
	notes->n_moves = 0;
	notes->placed = false;
	notes->started = true;
}

static void on_wakeup_latency(struct tr_sched_lanes *lanes, const struct tr_span *span)
{
	uint32_t actor = tr_names_add_thread(lanes->names, span->thread);

	tr_wakeups_append(&thread_notes(lanes, actor)->wakeups, lanes->names->file,
			  tr_time_of(span->start_ns), tr_time_of(span->end_ns));
}

void tr_sched_lanes_add_span(struct tr_sched_lanes *lanes, const struct tr_span *span)
{
	if (span->kind == TR_SPAN_STATE)
		on_state(lanes, span);
	else if (span->kind == TR_SPAN_WAKEUP && !span->cut)
		on_wakeup_latency(lanes, span);
	else if (span->cpu < 0 || span->kind == TR_SPAN_WAKEUP)
		return;
	else if (span->kind == TR_SPAN_CPU)
		add_cpu_slice(lanes, span->cpu, tr_names_add_thread(lanes->names, span->thread),
			      get_prio(lanes, span), tr_time_of(span->start_ns),
			      tr_time_of(span->end_ns));
	else if (!span->cut ||
		 tr_handler_lanes_saw_inside(&cpu_notes(lanes, span->cpu)->handlers, span))
		on_handler(lanes, span);
}

static uint32_t find_thread(struct tr_sched_lanes *lanes, int32_t tid)
{
	if (tid == TR_NO_TID)
		return TR_NOBODY;
	return tr_names_add_thread(lanes->names,
				   tr_threads_find(tr_tracker_get_threads(lanes->tracker), tid));
}

static uint32_t add_frames(struct tr_sched_lanes *lanes, uint32_t inner, struct tr_cursor *cursor,
			   const struct tr_event *event)
{
	const struct tr_frame *frames;
	size_t count = tr_cursor_get_frames(cursor, event, &frames);

	return tr_names_add_stack(lanes->names, inner, frames, count);
}

/* With nothing lost, the thread that a CPU first switches out has run since the first switch. */
static void add_first_run(struct tr_sched_lanes *lanes, const struct tr_event *event, uint32_t prev)
{
	struct tr_interval run = { lanes->first_switch_ns, .cpu = event->cpu,
				   .prio = event->sw.prev_prio, .activity = TR_ACTIVITY_RUNNING };
	int64_t now_ns = tr_time_of(event->ts_ns);

	if (lanes->first_gap_ns <= now_ns || prev == TR_NOBODY ||
	    thread_notes(lanes, prev)->started)
		return;

	add_cpu_slice(lanes, event->cpu, prev, run.prio, run.start_ns, now_ns);
	if (prev != TR_IDLE) {
		append(lanes, &thread_notes(lanes, prev)->lane, run, now_ns);
		note_first(lanes, prev, run.start_ns);
	}
}

static void on_switch(struct tr_sched_lanes *lanes, struct tr_cursor *cursor,
		      const struct tr_event *event, struct cpu_notes *cpu)
{
	uint32_t prev = find_thread(lanes, event->sw.prev_tid);
	struct thread_notes *notes;

	if (!lanes->first_switch_ns)
		lanes->first_switch_ns = tr_time_of(event->ts_ns);
	if (!cpu->switched)
		add_first_run(lanes, event, prev);
	cpu->switched = true;
	cpu->switch_ns = tr_time_of(event->ts_ns);
	cpu->prio = event->sw.next_prio;
	cpu->prio_changed = cpu->in_interrupt = cpu->in_softirq = false;
	if (prev <= TR_IDLE)
		return;

	notes = thread_notes(lanes, prev);
	notes->has_run = notes->started = true;
	notes->last_cpu = event->cpu;
	if (!tr_state_is_runnable(event->sw.prev_state)) {
		cpu->just_left = prev;
		if (!notes->stack)
			notes->stack = add_frames(lanes, 0, cursor, event);
	}
}

static void on_queued(struct tr_sched_lanes *lanes, const struct tr_event *event)
{
	struct thread_notes *notes = thread_notes(lanes, find_thread(lanes, event->task.tid));
	unsigned int at = MIN(notes->n_moves, MAX_MOVES - 1);

	if (event->task.target_cpu < 0 || event->task.target_cpu >= TR_MAX_CPUS)
		return;

	if (event->kind == TR_EVENT_MIGRATE) {
		notes->moves[at].ts_ns = tr_time_of(event->ts_ns);
		notes->moves[at].cpu = event->task.target_cpu;
		notes->n_moves = at + 1;
	} else if (!notes->placed) {
		notes->placed = true;
		notes->placed_cpu = event->task.target_cpu;
		notes->n_moves = 0;
	}
}

static void on_sample(struct tr_sched_lanes *lanes, struct tr_cursor *cursor,
		      const struct tr_event *event, const struct tr_thread *writer)
{
	uint32_t index = tr_names_add_thread(lanes->names, writer);
	uint32_t stack;

	if (index <= TR_IDLE ||
	    (!event->sample.off_cpu && tr_sample_rank_of(event->type) > lanes->sample_rank))
		return;

	stack = add_frames(lanes, 0, cursor, event);
	if (event->sample.off_cpu)
		thread_notes(lanes, index)->stack = stack;
	else
		tr_samples_append(&thread_notes(lanes, index)->samples, lanes->names->file,
				  tr_time_of(event->ts_ns), stack);
}

/* A running thread's intervals end where its priority changes, as when it inherits one. */
static void on_priority(struct tr_sched_lanes *lanes, const struct tr_event *event)
{
	const struct tr_thread *thread =
		tr_threads_find(tr_tracker_get_threads(lanes->tracker), event->task.tid);
	uint32_t actor = tr_names_add_thread(lanes->names, thread);
	int64_t now_ns = tr_time_of(event->ts_ns);

	for (int i = 0; actor > TR_IDLE && i < (int)lanes->cpus->len; i++) {
		struct cpu_notes *cpu = cpu_notes(lanes, i);

		if (tr_tracker_get_running(lanes->tracker, i) != thread || !cpu->switched ||
		    event->task.prio == TR_NO_PRIO || event->task.prio == cpu->prio)
			continue;
		add_cpu_slice(lanes, i, actor, cpu->prio, cpu->switch_ns, now_ns);
		append(lanes, &thread_notes(lanes, actor)->lane,
		       (struct tr_interval){ cpu->switch_ns, .cpu = (int16_t)i, .prio = cpu->prio,
					     .activity = TR_ACTIVITY_RUNNING },
		       now_ns);
		cpu->prio = event->task.prio;
		cpu->prio_changed = true;
	}
}

/*
 * A thread that sends to a local socket raises the softirq that delivers the packet. Without that
 * event, it shows in a softirq that runs on top of the thread and follows no interrupt.
 */
static void follow_network(struct tr_sched_lanes *lanes, struct cpu_notes *cpu,
			   const struct tr_event *event, const struct tr_thread *thread)
{
	uint64_t seen = tr_tracker_get_facts(lanes->tracker)->kinds;
	bool is_sender = false;

	if (event->kind == TR_EVENT_SOFTIRQ_RAISE)
		is_sender = event->context == TR_IN_UNKNOWN ?
				    !cpu->in_interrupt && !cpu->in_softirq :
				    event->context == TR_IN_TASK;
	else if (event->kind == TR_EVENT_SOFTIRQ_ENTRY)
		is_sender = !(seen & TR_BIT(TR_EVENT_SOFTIRQ_RAISE)) &&
			    seen & TR_BIT(TR_EVENT_IRQ_EXIT) && !cpu->after_interrupt && thread &&
			    !g_str_has_prefix(thread->name, "ksoftirqd");
	if (is_sender && event->irq.number == NET_RX && thread && thread->tid)
		cpu->raisers[NET_RX] = tr_names_add_thread(lanes->names, thread);

	if (event->kind == TR_EVENT_SOFTIRQ_ENTRY || event->kind == TR_EVENT_SOFTIRQ_EXIT) {
		cpu->in_softirq = event->kind == TR_EVENT_SOFTIRQ_ENTRY;
	} else if (event->kind == TR_EVENT_IRQ_ENTRY || event->kind == TR_EVENT_IRQ_EXIT) {
		cpu->in_interrupt = event->kind == TR_EVENT_IRQ_ENTRY;
		cpu->after_interrupt = true;
	} else if (!cpu->in_softirq && !cpu->in_interrupt) {
		cpu->after_interrupt = false;
	}
}

static void note_pending(struct cpu_notes *cpu, const struct tr_event *event,
			 const struct tr_thread *thread)
{
	int64_t now_ns = tr_time_of(event->ts_ns), *since_ns;

	if (event->kind == TR_EVENT_GAP && !tr_cause_is_user(event->gap.cause))
		memset(cpu->pending_ns, 0, sizeof(cpu->pending_ns));
	if ((event->kind != TR_EVENT_SOFTIRQ_RAISE && event->kind != TR_EVENT_SOFTIRQ_ENTRY) ||
	    event->irq.number < 0 || event->irq.number >= TR_SOFTIRQ_VECTORS)
		return;

	since_ns = &cpu->pending_ns[event->irq.number];
	if (event->kind == TR_EVENT_SOFTIRQ_RAISE) {
		*since_ns = *since_ns ?: now_ns;
		return;
	}
	cpu->deferred_us[event->irq.number] =
		*since_ns && thread && g_str_has_prefix(thread->name, "ksoftirqd") ?
			CLAMP((now_ns - *since_ns) / 1000, 0, UINT32_MAX) :
			0;
	*since_ns = 0;
}

static void on_cpu_event(struct tr_sched_lanes *lanes, struct tr_cursor *cursor,
			 const struct tr_event *event, const struct tr_thread *thread)
{
	struct cpu_notes *cpu = cpu_notes(lanes, event->cpu);

	if (event->kind == TR_EVENT_STACK) {
		struct thread_notes *notes = thread_notes(lanes, cpu->just_left);

		if (cpu->just_left)
			notes->stack = add_frames(lanes, notes->stack, cursor, event);
		return;
	}

	cpu->just_left = 0;
	tr_handler_lanes_follow(&cpu->handlers, event, thread);
	follow_network(lanes, cpu, event, thread);
	note_pending(cpu, event, thread);
	if (event->kind == TR_EVENT_SWITCH) {
		on_switch(lanes, cursor, event, cpu);
	} else if (event->kind == TR_EVENT_SOFTIRQ_RAISE && event->irq.number >= 0 &&
		   event->irq.number < TR_SOFTIRQ_VECTORS) {
		cpu->raised |= 1U << event->irq.number;
		cpu->raised_ns[event->irq.number] = tr_time_of(event->ts_ns);
	}
}

void tr_sched_lanes_add_event(struct tr_sched_lanes *lanes, struct tr_cursor *cursor,
			      const struct tr_event *event, const struct tr_thread *thread)
{
	if (event->cpu >= 0)
		on_cpu_event(lanes, cursor, event, thread);

	switch (event->kind) {
	case TR_EVENT_WAKEUP:
	case TR_EVENT_WAKEUP_NEW:
	case TR_EVENT_MIGRATE:
		on_queued(lanes, event);
		break;
	case TR_EVENT_PRIORITY:
		on_priority(lanes, event);
		break;
	case TR_EVENT_SAMPLE:
		on_sample(lanes, cursor, event, thread);
		break;
	case TR_EVENT_GAP:
		if (!tr_cause_is_user(event->gap.cause))
			lanes->first_gap_ns = MIN(lanes->first_gap_ns, tr_time_of(event->ts_ns));
		break;
	default:
		break;
	}
}

struct tr_sched_lanes *tr_sched_lanes_new(struct tr_tracker *tracker, struct tr_names *names)
{
	struct tr_sched_lanes *lanes = g_new0(struct tr_sched_lanes, 1);

	lanes->tracker = tracker;
	lanes->names = names;
	lanes->threads = g_ptr_array_new_with_free_func(g_free);
	lanes->cpus = g_array_new(false, true, sizeof(struct cpu_notes));
	lanes->first_gap_ns = INT64_MAX;
	lanes->sample_rank = tr_trace_get_sample_rank(names->trace);
	for (unsigned int kind = 0; tr_kinds[kind]; kind++)
		lanes->call_kinds |= tr_kinds[kind]->sleep_prefix ? TR_BIT(kind) : 0;
	return lanes;
}

void tr_sched_lanes_finish(struct tr_sched_lanes *lanes, struct tr_index_layout *layout)
{
	g_autoptr(GArray) cpus = g_array_new(false, true, sizeof(struct tr_cpu_lanes));

	for (unsigned int i = 0; i < lanes->threads->len; i++) {
		struct thread_notes *notes = lanes->threads->pdata[i];
		struct tr_actor *actor = tr_names_get_actor(lanes->names, i);

		if (!notes)
			continue;
		actor->lane = tr_lane_finish(&notes->lane);
		actor->wakeups = tr_sequence_finish(&notes->wakeups);
		actor->samples = tr_sequence_finish(&notes->samples);
	}
	g_array_set_size(cpus, lanes->cpus->len);
	for (unsigned int i = 0; i < cpus->len; i++) {
		struct cpu_notes *notes = cpu_notes(lanes, (int)i);
		struct tr_cpu_lanes *cpu = &g_array_index(cpus, struct tr_cpu_lanes, i);

		cpu->tasks = tr_lane_finish(&notes->tasks);
		cpu->irqs = tr_handler_lane_finish(&notes->handlers.irqs, lanes->names->file);
		cpu->softirqs =
			tr_handler_lane_finish(&notes->handlers.softirqs, lanes->names->file);
	}
	layout->cpus = tr_table_write(lanes->names->file, cpus);
	g_ptr_array_unref(lanes->threads);
	g_array_unref(lanes->cpus);
	g_free(lanes);
}
