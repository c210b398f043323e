/* SPDX-License-Identifier: MIT */
/* The causes of time that a thread spent asleep, blocked or stopped. */
#include "query/why/causes.h"

#include "index/spans.h"
#include "query/why/words.h"

/* From a request's completion to the wakeup, where the trace does not show the handler of both. */
#define COMPLETION_NS ((int64_t)1000 * 1000)

/* The thread's slice that stands for that cause at the end of a sleep. */
static bool get_slice(const tr_path *path, uint32_t thread, enum tr_cause cause,
		      const struct tr_interval *sleep, struct tr_interval *slice)
{
	uint64_t kinds = tr_cause_get_kinds(cause);
	const struct tr_row *rows;
	size_t count = tr_index_get_rows(path->index, TR_ON_THREAD, thread, &rows);

	for (size_t i = 0; i < count; i++) {
		if (kinds & TR_BIT(rows[i].kind) &&
		    tr_lane_get_at(path->reader, &rows[i].lane, sleep->end_ns - 1, slice) &&
		    slice->activity == TR_ACTIVITY_RUNNING)
			return true;
	}
	return false;
}

/* When the interrupt or softirq that ended a sleep began. */
static int64_t get_handler_start(const tr_path *path, const struct tr_interval *sleep)
{
	const struct tr_cpu_lanes *cpu = tr_index_get_cpu(path->index, sleep->cpu);
	struct tr_interval handler;

	for (int i = 0; cpu && i < 2; i++) {
		if (tr_lane_get_at(path->reader, i ? &cpu->softirqs : &cpu->irqs, sleep->end_ns - 1,
				   &handler) &&
		    handler.activity == TR_ACTIVITY_RUNNING)
			return handler.start_ns;
	}
	return sleep->end_ns - COMPLETION_NS;
}

/*
 * The device whose request completed just before the wakeup, or TR_NOBODY. An interruptible sleep
 * must be in the process that made the request, since one handler can wake many threads.
 */
static uint32_t find_disk(const tr_path *path, const struct tr_actor *thread,
			  const struct tr_interval *sleep)
{
	int64_t from_ns = MAX(get_handler_start(path, sleep), sleep->start_ns);
	g_autoptr(tr_span_scan) scan = tr_span_scan_new(
		path->index, tr_cause_get_kinds(TR_CAUSE_DISK), from_ns, sleep->end_ns);
	const struct tr_span *request;
	uint32_t found = TR_NOBODY;

	while ((request = tr_span_scan_next_until(scan, sleep->end_ns))) {
		bool is_own = request->thread &&
			      (request->thread->tid == thread->id ||
			       (thread->pid != TR_NO_TID && request->thread->pid == thread->pid));

		if (!request->cut && request->track && request->cpu == sleep->cpu &&
		    (is_own || sleep->activity == TR_ACTIVITY_BLOCKED))
			found = TR_DEVICE | request->track->index;
	}
	return found;
}

/* One that exists to end a sleep, and not a driver's. */
static bool is_sleep_timer(const struct tr_actor *waker)
{
	static const char *const callbacks[] = { "hrtimer_wakeup",   "timerfd_tmrproc",
						 "posix_timer_fn",   "it_real_fn",
						 "alarmtimer_fired", NULL };

	return waker->kind == TR_ACTOR_TIMER && g_strv_contains(callbacks, waker->name);
}

/* After its due time, a sleep lasts for other interrupts, or for what the trace does not show. */
static void blame_lateness(const tr_path *path, struct tr_node *waker,
			   const struct tr_interval *sleep, struct tr_piece piece)
{
	const struct tr_cpu_lanes *cpu = tr_index_get_cpu(path->index, sleep->cpu);
	int64_t until_ns = MIN(get_handler_start(path, sleep), piece.to_ns);
	const struct tr_lane *lane = cpu ? &cpu->irqs : NULL;

	for (uint64_t i = lane ? tr_lane_find(path->reader, lane, piece.from_ns) : 0,
		      start_ns = piece.from_ns;
	     lane && i < tr_lane_count(lane); i++) {
		struct tr_interval other = tr_lane_get(path->reader, lane, i);
		struct tr_piece part = { MAX(other.start_ns, (int64_t)start_ns),
					 MIN(other.end_ns, until_ns), sleep->cpu, TR_NO_PRIO };

		if (other.start_ns >= until_ns)
			break;
		if (other.activity == TR_ACTIVITY_RUNNING && part.to_ns > part.from_ns) {
			tr_blame_add_reason(waker, TR_CAUSE_INTERRUPTS, other.actor, part);
			piece.from_ns += part.to_ns - part.from_ns;
		}
	}
	tr_blame_add_reason(waker, TR_CAUSE_LATE_TIMER, waker->parent->actor, piece);
}

static void blame_timer(const tr_path *path, struct tr_node *waker, const struct tr_interval *sleep,
			int64_t due_ns, struct tr_piece piece)
{
	struct tr_piece late = piece;

	late.from_ns = piece.to_ns = CLAMP(due_ns, piece.from_ns, piece.to_ns);
	tr_blame_add_reason(waker, TR_CAUSE_SLEEPING, waker->parent->actor, piece);
	if (late.to_ns > late.from_ns)
		blame_lateness(path, waker, sleep, late);
}

/* What the sleeper was doing, which counts whoever woke it. */
static enum tr_cause get_own_cause(const tr_path *path, uint32_t thread,
				   const struct tr_interval *sleep, enum tr_cause of_stack)
{
	struct tr_interval slice;

	if (sleep->activity == TR_ACTIVITY_STOPPED)
		return TR_CAUSE_STOPPED;
	if (get_slice(path, thread, TR_CAUSE_RECLAIM, sleep, &slice))
		return TR_CAUSE_RECLAIM;
	if (get_slice(path, thread, TR_CAUSE_GPU, sleep, &slice))
		return TR_CAUSE_GPU;
	if (of_stack == TR_CAUSE_STOPPED || of_stack == TR_CAUSE_RECLAIM ||
	    of_stack == TR_CAUSE_GPU)
		return of_stack;
	return TR_CAUSE_UNKNOWN;
}

/* Drivers use timers too, so an uninterruptible wait that one ends need not be a sleep. */
static bool is_timed(const struct tr_actor *waker, const struct tr_interval *sleep,
		     enum tr_wake_source source)
{
	return source == TR_SOURCE_TIMER &&
	       (sleep->activity == TR_ACTIVITY_SLEEPING || waker->kind == TR_ACTOR_SOFTIRQ);
}

/* Drivers on USB, SDIO or a real-time kernel hand packets over from such threads. */
static bool is_drivers(const struct tr_actor *thread)
{
	return g_str_has_prefix(thread->name, "kworker/") ||
	       g_str_has_prefix(thread->name, "irq/") || g_str_has_prefix(thread->name, "napi/");
}

bool tr_blame_sleep(const tr_path *path, struct tr_node *waker, const struct tr_interval *sleep,
		    bool in_network, struct tr_piece piece)
{
	uint32_t thread = waker->parent->actor, disk = TR_NOBODY;
	const struct tr_actor *actor = tr_path_get_actor(path, waker->actor);
	enum tr_cause of_stack = tr_cause_of_stack(path->index, sleep->stack);
	enum tr_cause own = get_own_cause(path, thread, sleep, of_stack);
	enum tr_wake_source source =
		tr_actor_get_source(actor, tr_index_get_string(path->index, sleep->call));
	bool by_thread = actor->kind == TR_ACTOR_THREAD, is_due;
	struct tr_interval lateness;

	if (own) {
		tr_blame_add_reason(waker, own, thread, piece);
		return true;
	}

	is_due = !by_thread && get_slice(path, thread, TR_CAUSE_LATE_TIMER, sleep, &lateness);
	if ((!is_due || sleep->activity == TR_ACTIVITY_BLOCKED) && !is_sleep_timer(actor) &&
	    (!by_thread || of_stack == TR_CAUSE_DISK))
		disk = find_disk(path, tr_path_get_actor(path, thread), sleep);
	if (by_thread && !disk)
		return false;

	if (!disk &&
	    (source == TR_SOURCE_NETWORK || (in_network && !is_due && source != TR_SOURCE_TIMER &&
					     is_drivers(tr_path_get_actor(path, thread)))))
		tr_blame_add_reason(waker, TR_CAUSE_NETWORK, waker->actor, piece);
	else if (disk || source == TR_SOURCE_STORAGE || of_stack == TR_CAUSE_DISK)
		tr_blame_add_reason(waker, TR_CAUSE_DISK, disk, piece);
	else if (is_due || is_sleep_timer(actor) || is_timed(actor, sleep, source) ||
		 of_stack == TR_CAUSE_SLEEPING)
		blame_timer(path, waker, sleep, is_due ? lateness.start_ns : piece.to_ns, piece);
	else
		tr_blame_add_reason(waker, TR_CAUSE_UNKNOWN, waker->actor, piece);
	return true;
}

bool tr_sleep_get_softirq(const tr_path *path, const struct tr_interval *sleep,
			  struct tr_interval *run)
{
	const struct tr_cpu_lanes *cpu = tr_index_get_cpu(path->index, sleep->cpu);

	return cpu && tr_path_get_actor(path, sleep->actor)->kind == TR_ACTOR_SOFTIRQ &&
	       tr_lane_get_at(path->reader, &cpu->softirqs, sleep->end_ns - 1, run) &&
	       run->actor == sleep->actor;
}

uint32_t tr_sleep_find_ksoftirqd(const tr_path *path, const struct tr_interval *sleep,
				 struct tr_piece *piece)
{
	struct tr_interval run, task, wait;
	enum tr_wake_source source;

	if (!tr_sleep_get_softirq(path, sleep, &run) || !run.deferred_us)
		return TR_NOBODY;

	/* Any timer raises its softirq, so that does not say when the sleeper's was due. */
	source = tr_actor_get_source(tr_path_get_actor(path, run.actor), NULL);
	if (source != TR_SOURCE_NETWORK && source != TR_SOURCE_STORAGE)
		return TR_NOBODY;

	if (!tr_lane_get_at(path->reader, &tr_index_get_cpu(path->index, sleep->cpu)->tasks,
			    run.start_ns, &task) ||
	    task.activity != TR_ACTIVITY_RUNNING ||
	    !tr_lane_get_at(path->reader, &tr_path_get_actor(path, task.actor)->lane,
			    task.start_ns - 1, &wait) ||
	    (wait.activity != TR_ACTIVITY_WOKEN && wait.activity != TR_ACTIVITY_PREEMPTED))
		return TR_NOBODY;

	wait.start_ns = MAX(wait.start_ns, run.start_ns - (int64_t)run.deferred_us * 1000);
	piece->from_ns = MAX(piece->from_ns, wait.start_ns);
	piece->to_ns = MIN(piece->to_ns, wait.end_ns);
	return piece->to_ns > piece->from_ns ? task.actor : TR_NOBODY;
}
