/* SPDX-License-Identifier: MIT */
/* CPU slices, thread states, wakeup latencies, and the lives of threads. */
#include "analysis/tracker-private.h"

const struct tr_track_type tr_track_type_cpu = {
	.name = "cpu",
	.title = "CPU usage",
	.singular = "time slice",
	.row_title = "",
	.options = "--events sched",
	.flags = TR_TRACK_OF_CPU,
	.order = 1 + TR_SPAN_CPU,
};

const struct tr_track_type tr_track_type_state = {
	.name = "state",
	.title = "Threads",
	.singular = "state",
	.row_title = "",
	.options = "--events sched",
	.order = 1 + TR_SPAN_STATE,
};

const struct tr_track_type tr_track_type_wakeup = {
	.name = "wakeup",
	.compared = true,
	.title = "Wakeup latency: from woken until running",
	.short_title = "Wakeups",
	.singular = "wakeup",
	.subject = "Thread",
	.id_title = "TID",
	.options = "--events sched",
	.flags = TR_TRACK_LATENCY | TR_TRACK_BY_THREAD,
	.order = 1 + TR_SPAN_WAKEUP,
};

const struct tr_track_type tr_track_type_preempted = {
	.name = "preempted",
	.title = "Preemptions: from losing the CPU until running again",
	.short_title = "Preemptions",
	.singular = "preemption",
	.subject = "Thread",
	.id_title = "TID",
	.options = "--events sched",
	.flags = TR_TRACK_LATENCY | TR_TRACK_BY_THREAD,
	.order = 9,
};

static inline void name_thread(struct tr_tracker *tracker, struct tr_tracked *task,
			       struct tr_str name)
{
	if (name.size == TR_COMM_SIZE ? memcmp(task->comm, name.data, TR_COMM_SIZE) != 0 :
					name.size != 0)
		tr_threads_set_name(&tracker->threads, task, name);
}

static inline bool is_waiting(unsigned int state)
{
	return state != TR_STATE_RUNNING && !tr_state_is_runnable(state);
}

static inline void end_state(struct tr_tracker *tracker, struct tr_tracked *task, uint64_t ts_ns,
			     bool cut)
{
	unsigned int sinks = task->state == TR_STATE_RUNNING ?
				     tracker->running_sinks :
				     tracker->span_sinks[false][TR_SPAN_STATE] | task->watch_sinks;

	if (task->state != TR_STATE_UNKNOWN && sinks) {
		bool by_waker = task->woken || (task->has_waker && !cut && is_waiting(task->state));
		struct tr_span span = { .kind = TR_SPAN_STATE,
					.start_ns = task->state_ns,
					.end_ns = ts_ns,
					.thread = &task->thread,
					.id = task->thread.tid,
					.waker = by_waker ? &task->waker : NULL,
					.cpu = task->cpu,
					.prio = task->thread.prio,
					.state = task->state,
					.cut = cut };

		tr_tracker_deliver(tracker, sinks, &span);
	}
	task->state = TR_STATE_UNKNOWN;
	task->woken = false;
}

static inline void begin_state(struct tr_tracker *tracker, struct tr_tracked *task,
			       unsigned int state, uint64_t ts_ns)
{
	task->state = state;
	task->state_ns = ts_ns;
	tr_tracker_list(tracker, task);
}

static inline void end_wakeup(struct tr_tracker *tracker, struct tr_tracked *task, uint64_t ts_ns,
			      bool cut)
{
	/* The two starts give different figures, so they are not mixed. */
	bool usable = !task->from_waking || !(tracker->facts.kinds & TR_BIT(TR_EVENT_WAKEUP));
	unsigned int sinks = tracker->span_sinks[cut][TR_SPAN_WAKEUP];

	if (task->wakeup_open && usable && sinks && task->wakeup_ns >= tracker->cut_from_ns) {
		struct tr_span span = { .kind = TR_SPAN_WAKEUP,
					.start_ns = task->wakeup_ns,
					.end_ns = ts_ns,
					.thread = &task->thread,
					.id = task->thread.tid,
					.waker = task->has_waker ? &task->waker : NULL,
					.cpu = task->cpu,
					.prio = task->thread.prio,
					.cut = cut,
					.from_waking = task->from_waking };

		tr_tracker_deliver(tracker, sinks, &span);
	}
	task->wakeup_open = false;
	task->asleep = false;
}

static inline void end_preemption(struct tr_tracker *tracker, struct tr_tracked *task,
				  uint64_t ts_ns)
{
	unsigned int sinks = tracker->span_sinks[false][tracker->preempted_kind];

	if (sinks && !task->yielded && task->state_ns >= tracker->cut_from_ns) {
		struct tr_span span = { .kind = tracker->preempted_kind,
					.start_ns = task->state_ns,
					.end_ns = ts_ns,
					.thread = &task->thread,
					.id = task->thread.tid,
					.cpu = task->cpu,
					.prio = task->thread.prio };

		tr_tracker_deliver(tracker, sinks, &span);
	}
	task->yielded = false;
}

static inline void end_slice(struct tr_tracker *tracker, struct tr_cpu *cpu, uint64_t ts_ns,
			     enum tr_state state, bool cut)
{
	unsigned int sinks = tracker->span_sinks[false][TR_SPAN_CPU];

	if (sinks) {
		struct tr_span span = { .kind = TR_SPAN_CPU,
					.start_ns = cpu->running_ns,
					.end_ns = ts_ns,
					.thread = &cpu->running->thread,
					.id = cpu->running->thread.tid,
					.cpu = cpu->number,
					.prio = cpu->prio,
					.state = state,
					.cut = cut };

		tr_tracker_deliver(tracker, sinks, &span);
	}
	cpu->running = NULL;
}

void tr_sched_cut_cpu(struct tr_tracker *tracker, struct tr_cpu *cpu, uint64_t ts_ns)
{
	if (cpu->running)
		end_slice(tracker, cpu, ts_ns, TR_STATE_UNKNOWN, true);
}

void tr_sched_cut_thread(struct tr_tracker *tracker, struct tr_tracked *task, uint64_t ts_ns)
{
	tr_slices_cut(tracker, &task->slices, TR_ALL_KINDS, task->cpu, ts_ns);
	end_wakeup(tracker, task, ts_ns, true);
	end_state(tracker, task, ts_ns, true);
	task->has_waker = task->yielded = false;
}

void tr_sched_flush(const struct tr_tracker *tracker, tr_span_fn visit, void *data)
{
	for (unsigned int i = 0; i < tracker->facts.cpus; i++) {
		const struct tr_cpu *cpu = tracker->cpus[i];

		if (cpu && cpu->running)
			visit(data, &(struct tr_span){ .kind = TR_SPAN_CPU,
						       .start_ns = cpu->running_ns,
						       .end_ns = tracker->tracked_ns,
						       .thread = &cpu->running->thread,
						       .id = cpu->running->thread.tid,
						       .cpu = cpu->number,
						       .prio = cpu->prio,
						       .cut = true });
	}
	for (unsigned int i = 0; i < tracker->open->len; i++) {
		const struct tr_tracked *task = tracker->open->pdata[i];

		if (task->state != TR_STATE_UNKNOWN)
			visit(data, &(struct tr_span){ .kind = TR_SPAN_STATE,
						       .start_ns = task->state_ns,
						       .end_ns = tracker->tracked_ns,
						       .thread = &task->thread,
						       .id = task->thread.tid,
						       .cpu = task->cpu,
						       .prio = task->thread.prio,
						       .state = task->state,
						       .cut = true });
	}
}

static void retire(struct tr_tracker *tracker, struct tr_tracked *task, uint64_t ts_ns)
{
	if (tr_tracker_get_running(tracker, task->cpu) == &task->thread)
		tr_sched_cut_cpu(tracker, tracker->cpus[task->cpu], ts_ns);
	tr_sched_cut_thread(tracker, task, ts_ns);
	task->dead = true;
}

/*
 * The thread that is about to run under this id. An exiting thread can be scheduled once more, so
 * without a fork event it takes a freed id or another name to make a new one.
 */
static inline struct tr_tracked *living_thread(struct tr_tracker *tracker, int32_t tid,
					       struct tr_str name)
{
	struct tr_tracked *task = tr_threads_need(&tracker->threads, tid);

	if (G_LIKELY(!task || !task->dead))
		return task;
	if (task->freed || (name.size && strncmp(task->thread.name, name.data, name.size) != 0))
		return tr_threads_add(&tracker->threads, tid);
	task->dead = false;
	task->thread.ended_ns = 0;
	return task;
}

static inline void leave_cpu(struct tr_tracker *tracker, struct tr_cpu *cpu,
			     struct tr_tracked *task, const struct tr_event *event)
{
	enum tr_state state = event->sw.prev_state;

	name_thread(tracker, task, event->sw.prev_name);
	if (event->sw.prev_prio != TR_NO_PRIO)
		task->thread.prio = event->sw.prev_prio;

	/* With skewed clocks, its arrival on another CPU can come first. */
	if (task->state == TR_STATE_RUNNING && task->cpu != cpu->number &&
	    tracker->cpus[task->cpu]->running == task)
		return;

	/* Any other state ended at a switch that the trace does not have. */
	if (task->state == TR_STATE_RUNNING && task->cpu == cpu->number)
		end_state(tracker, task, event->ts_ns, false);
	else
		task->has_waker = false;
	task->state = TR_STATE_UNKNOWN;
	task->woken = task->wakeup_open = false;
	task->cpu = cpu->number;
	task->has_run = true;

	if (state == TR_STATE_DEAD || state == TR_STATE_ZOMBIE) {
		retire(tracker, task, event->ts_ns);
		task->thread.ended_ns = event->ts_ns;
	} else if (G_UNLIKELY(event->ts_ns < tracker->blind_ns)) {
		tr_sched_cut_thread(tracker, task, event->ts_ns);
	} else {
		/*
		 * A thread that is preempted on its way to sleep still needs its wakeup. trace-cmd
		 * times that one where the kernel marks preemption in the low ten bits.
		 */
		task->asleep = state == TR_STATE_PREEMPTED ? event->sw.prev_state_raw & 1023 :
							     state != TR_STATE_RUNNABLE;
		begin_state(tracker, task, state, event->ts_ns);
	}
}

static inline void take_cpu(struct tr_tracker *tracker, struct tr_cpu *cpu, struct tr_tracked *task,
			    const struct tr_event *event)
{
	name_thread(tracker, task, event->sw.next_name);
	if (event->sw.next_prio != TR_NO_PRIO)
		task->thread.prio = event->sw.next_prio;
	task->has_run = true;
	if (G_UNLIKELY(event->ts_ns < cpu->blind_ns))
		return;

	if (G_UNLIKELY(task->state == TR_STATE_RUNNING))
		end_state(tracker, task, event->ts_ns, true);
	task->cpu = cpu->number;
	if (!task->woken && tr_state_is_runnable(task->state))
		end_preemption(tracker, task, event->ts_ns);
	end_wakeup(tracker, task, event->ts_ns, false);
	end_state(tracker, task, event->ts_ns, false);
	task->has_waker = false;
	begin_state(tracker, task, TR_STATE_RUNNING, event->ts_ns);
}

/* The CPU changed hands unseen, so nothing tells when its last known thread left. */
static void forget_slice(struct tr_tracker *tracker, struct tr_cpu *cpu)
{
	if (cpu->running->state == TR_STATE_RUNNING && cpu->running->cpu == cpu->number)
		cpu->running->state = TR_STATE_UNKNOWN;
	cpu->running = NULL;
	tracker->facts.unmatched_switches++;
}

void tr_sched_switch(struct tr_tracker *tracker, const struct tr_event *event)
{
	const struct tr_switch *sw = &event->sw;
	struct tr_cpu *cpu = tr_tracker_get_cpu(tracker, event->cpu);
	struct tr_tracked *prev, *next;

	if (!cpu)
		return;
	if (G_UNLIKELY(cpu->depth))
		tr_handlers_switch(cpu, event);

	prev = cpu->running;
	if (G_UNLIKELY(sw->prev_tid >= 0 && (!prev || prev->thread.tid != sw->prev_tid))) {
		if (prev)
			forget_slice(tracker, cpu);
		prev = living_thread(tracker, sw->prev_tid, sw->prev_name);
	}
	if (cpu->running)
		end_slice(tracker, cpu, event->ts_ns, sw->prev_state, false);
	if (prev && prev->thread.tid)
		leave_cpu(tracker, cpu, prev, event);

	next = living_thread(tracker, sw->next_tid, sw->next_name);
	if (next && next->thread.tid)
		take_cpu(tracker, cpu, next, event);
	if (G_LIKELY(event->ts_ns >= cpu->blind_ns)) {
		cpu->running = next;
		cpu->running_ns = event->ts_ns;
		cpu->prio = sw->next_prio;
	}
}

static inline void make_runnable(struct tr_tracker *tracker, struct tr_tracked *task,
				 const struct tr_event *event)
{
	end_state(tracker, task, event->ts_ns, false);
	if (event->task.target_cpu >= 0 && event->task.target_cpu < TR_MAX_CPUS)
		task->cpu = (int16_t)event->task.target_cpu;
	begin_state(tracker, task, TR_STATE_RUNNABLE, event->ts_ns);
	task->woken = true;
	TR_FOR_SINKS(sink, tracker, tracker->woken_sinks)
		sink->woken(sink->data, &task->thread, &task->waker);
}

static inline bool is_interrupt(const struct tr_waker *waker)
{
	return waker->level != TR_IN_TASK || tr_thread_handles_interrupt(waker->thread);
}

void tr_sched_wakeup(struct tr_tracker *tracker, const struct tr_event *event)
{
	struct tr_tracked *task = living_thread(tracker, event->task.tid, event->task.name);
	bool waking = event->kind == TR_EVENT_WAKING;

	if (!task || !task->thread.tid)
		return;
	name_thread(tracker, task, event->task.name);
	if (event->task.prio != TR_NO_PRIO)
		task->thread.prio = event->task.prio;
	if (G_UNLIKELY(event->ts_ns < tracker->blind_ns))
		return;

	/* sched_waking has the true waker; it can even come before the thread has left its CPU. */
	if (!task->woken && (waking || !task->has_waker)) {
		tr_handlers_describe_waker(tracker, event, &task->waker);
		task->has_waker = true;
		tr_tracker_list(tracker, task);
		if (G_UNLIKELY(is_interrupt(&task->waker)))
			task->watch_sinks = tracker->watch_sinks;
	}
	if (task->state == TR_STATE_UNKNOWN && tracker->times_first_wakeups)
		task->asleep = true;
	if (is_waiting(task->state))
		make_runnable(tracker, task, event);
	else if (!waking && task->state == TR_STATE_RUNNING)
		task->has_waker = false;

	if (task->asleep && !(waking && task->wakeup_open)) {
		task->wakeup_open = true;
		task->wakeup_ns = event->ts_ns;
		task->from_waking = waking;
		task->asleep = waking;
	}
}

/* Up to three events announce one new thread, and all of them come before it first runs. */
static struct tr_tracked *create(struct tr_tracker *tracker, const struct tr_event *event)
{
	struct tr_threads *threads = &tracker->threads;
	struct tr_tracked *task = tr_threads_need(threads, event->task.tid);
	struct tr_tracked *parent;

	if (task && (task->has_run || task->dead)) {
		retire(tracker, task, event->ts_ns);
		task = tr_threads_add(threads, event->task.tid);
	}
	if (!task || task->thread.born_ns)
		return task;

	parent = event->task.parent_tid >= 0 ? tr_threads_need(threads, event->task.parent_tid) :
					       tr_tracker_get_writer(tracker, event);
	task->thread.parent = (struct tr_thread *)parent;
	task->thread.born_ns = event->ts_ns;
	tr_owners_update(threads, task);
	if (event->ts_ns >= tracker->blind_ns && task->state == TR_STATE_UNKNOWN) {
		tr_handlers_describe_waker(tracker, event, &task->waker);
		task->waker.fork = task->has_waker = true;
		make_runnable(tracker, task, event);
	}
	return task;
}

/* A thread that is not its process's leader takes the leader's id as it starts a program. */
static void take_over_id(struct tr_tracker *tracker, struct tr_tracked *task,
			 const struct tr_event *event)
{
	struct tr_tracked *before = tr_threads_need(&tracker->threads, event->task.parent_tid);
	struct tr_cpu *cpu = tr_tracker_get_cpu(tracker, event->cpu);
	bool running = before && cpu && cpu->running == before;

	task->dead = task->freed = false;
	task->thread.ended_ns = 0;
	if (!before)
		return;
	retire(tracker, before, event->ts_ns);
	before->thread.ended_ns = event->ts_ns;
	if (running) {
		tr_sched_cut_thread(tracker, task, event->ts_ns);
		task->cpu = cpu->number;
		begin_state(tracker, task, TR_STATE_RUNNING, event->ts_ns);
		cpu->running = task;
		cpu->running_ns = event->ts_ns;
	}
}

/* What the kernel calls a thread that has started this program. */
static struct tr_str name_of_program(const struct tr_tracker *tracker, struct tr_str path)
{
	size_t length = tr_str_len(path);
	const char *slash = length ? memrchr(path.data, '/', length) : NULL;
	size_t skip = slash ? (size_t)(slash - path.data) + 1 : 0;
	size_t limit = tr_trace_get_info(tracker->trace)->os ? length : TR_COMM_SIZE - 1;

	return length ? (struct tr_str){ path.data + skip, MIN(length - skip, limit) } : path;
}

static void name_process(struct tr_tracker *tracker, const struct tr_task *about)
{
	struct tr_tracked *leader = tr_threads_need_leader(&tracker->threads, about->pid, NULL);

	if (!leader || about->pid <= 0 || !tr_str_len(about->name))
		return;
	tr_threads_set_process(&tracker->threads, leader, about->pid);
	leader->thread.process_name = tr_trace_intern(tracker->trace, about->name);
}

void tr_sched_task(struct tr_tracker *tracker, const struct tr_event *event)
{
	const struct tr_task *about = &event->task;
	struct tr_str name = about->name;
	struct tr_tracked *task;

	if (event->kind == TR_EVENT_PROCESS) {
		name_process(tracker, about);
		return;
	}
	if (about->tid <= 0)
		return;

	if (event->kind == TR_EVENT_FORK || event->kind == TR_EVENT_WAKEUP_NEW)
		task = create(tracker, event);
	else
		task = tr_threads_need(&tracker->threads, about->tid);
	if (!task)
		return;

	if (event->kind == TR_EVENT_EXEC) {
		name = name_of_program(tracker, name);
		if (about->parent_tid > 0 && about->parent_tid != about->tid)
			take_over_id(tracker, task, event);
	} else if (event->kind == TR_EVENT_FREE) {
		/* Freeing is deferred, so the id may have a new owner by now. */
		if (task->earlier && !task->earlier->freed && !task->dead) {
			task->earlier->freed = true;
			return;
		}
		if (task->state != TR_STATE_RUNNING)
			retire(tracker, task, event->ts_ns);
		task->freed = true;
		if (!task->thread.ended_ns)
			task->thread.ended_ns = event->ts_ns;
	}

	name_thread(tracker, task, name);
	tr_threads_set_process(&tracker->threads, task, about->pid);
	if (about->prio != TR_NO_PRIO)
		task->thread.prio = about->prio;
}
