/* SPDX-License-Identifier: MIT */
/* Which thread each timer releases, and when that thread had stopped working. */
#include "analysis/cycle.h"
#include "analysis/modules/periodic/waiter.h"

#define HRTIMER_MODE_REL 1

static struct tr_release release_of(const struct tr_hrtimer *timer, struct tr_moment waited,
				    enum tr_release_outcome outcome)
{
	return (struct tr_release){ .source = timer->source,
				    .waited_ns = waited.ts_ns,
				    .due_ns = timer->due_ns,
				    .clock_ns = timer->clock_ns,
				    .armed_ns = timer->armed_ns,
				    .cpu_ns = waited.cpu_ns,
				    .name = TR_PACED_BY_TIMER,
				    .cause = timer->relative ? TR_BY_RELATIVE_TIMER : TR_BY_TIMER,
				    .outcome = outcome };
}

/*
 * Whether the timer ends a request of the thread's, as to a disk, and so is no release. Without
 * symbols the mode tells: the kernel's own uninterruptible sleeps are until a set time.
 */
static bool ends_request(const struct tr_periodic *periodic, const struct tr_waiter *waiter,
			 const struct tr_hrtimer *timer)
{
	if (!timer->is_drivers && !(timer->is_unnamed && timer->relative))
		return false;
	return waiter->woken ? waiter->blocked :
			       tr_waiter_get_state(periodic, waiter) == TR_STATE_BLOCKED;
}

static void release_by_timer(struct tr_periodic *periodic, struct tr_waiter *waiter,
			     struct tr_expiry *expiry, uint64_t ts_ns)
{
	const struct tr_hrtimer *timer = &expiry->timer;
	const struct tr_thread *thread = waiter->cycles.thread;
	struct tr_moment waited = tr_waiter_get_left(periodic, waiter, ts_ns);
	bool is_own = timer->owner == thread, is_late = timer->due_ns <= timer->armed_ns;

	expiry->woken = thread;
	if (!timer->armed_ns) {
		if (!periodic->has_starts)
			tr_waiter_release_by_interrupt(periodic, waiter, timer->function,
						       "timer interrupt", expiry->entry_ns, waited);
		return;
	}
	/* A thread that has fallen behind still asks for later times; a stale timeout does not. */
	if ((waiter->is_housekeeper && !is_own) || ends_request(periodic, waiter, timer) ||
	    !tr_waiter_is_in_sight(periodic, waiter, timer->due_ns) ||
	    (is_late && timer->due_ns <= waiter->last_due_ns))
		return;

	if (is_own && is_late)
		waited = (struct tr_moment){ timer->armed_ns, timer->owner_cpu_ns };
	waiter->release = release_of(timer, waited, TR_RELEASE_WOKE);
	waiter->released = true;
	waiter->by_driver = timer->is_drivers;
	waiter->last_due_ns = timer->due_ns;
}

/* A timer can expire before its thread has left the CPU, so states do not show all its wakeups. */
static void on_wakeup(void *data, struct tr_cursor *cursor, const struct tr_event *event,
		      const struct tr_thread *writer)
{
	struct tr_periodic *periodic = data;
	struct tr_expiry *expiry = tr_hrtimers_get_expiry(periodic->timers, event, writer);
	const struct tr_thread *thread =
		tr_threads_find(tr_tracker_get_threads(periodic->pass->tracker), event->task.tid);
	struct tr_waiter *waiter;

	if (!thread || !thread->tid)
		return;
	if (expiry && expiry->woken != thread) {
		waiter = tr_waiter_need(periodic, thread);
		tr_hrtimers_match_woken(periodic->timers, expiry, thread, waiter->waits);
		release_by_timer(periodic, waiter, expiry, event->ts_ns);
		tr_hrtimers_note_woken(periodic->timers, expiry);
		if (waiter->armed.address == expiry->timer.address)
			waiter->armed.armed_ns = 0;
	}

	/* On another CPU it may be about to leave, which only sched_wakeup settles. */
	waiter = tr_waiter_find(periodic, thread);
	if (waiter && waiter->released &&
	    (thread == writer || (event->kind == TR_EVENT_WAKEUP &&
				  tr_waiter_get_state(periodic, waiter) == TR_STATE_RUNNING)))
		tr_waiter_run(periodic, waiter, event->ts_ns, event->cpu);
}

/* NULL where timers cannot be followed. */
static struct tr_hrtimers *need_timers(struct tr_pass *pass)
{
	struct tr_periodic *periodic = pass->state;

	if (!periodic->wanted || tr_pass_is_in_gap(pass, TR_NO_CPU))
		return NULL;
	if (!periodic->timers) {
		periodic->timers = tr_hrtimers_new(pass);
		tr_tracker_add_sink(pass->tracker,
				    &(struct tr_sink){ .data = periodic,
						       .events = TR_BIT(TR_EVENT_WAKING) |
								 TR_BIT(TR_EVENT_WAKEUP),
						       .event = on_wakeup });
	}
	return periodic->timers;
}

/* The thread's last timer will not expire: whatever woke the thread, it had waited for that. */
void tr_waiter_cancel_armed(struct tr_waiter *waiter)
{
	if (waiter->armed.armed_ns && waiter->slept_armed.ts_ns) {
		struct tr_release release =
			release_of(&waiter->armed, waiter->slept_armed, TR_RELEASE_CANCELLED);

		tr_cycles_add(&waiter->cycles, &release);
	}
	waiter->armed.armed_ns = 0;
}

/* A thread that is late for its timerfd does not wait. Its read starts the timer again. */
static void release_passed(struct tr_periodic *periodic, struct tr_waiter *waiter,
			   const struct tr_hrtimer *passed, uint64_t next_ns)
{
	const struct tr_event *event = periodic->pass->event;
	const struct tr_thread *thread = waiter->cycles.thread;
	struct tr_moment waited = tr_waiter_get_moment(waiter, event->ts_ns);
	struct tr_release release;

	if (!passed->due_ns || passed->woke || passed->is_sleep ||
	    (passed->last_woken != thread && !passed->is_timerfd) ||
	    !tr_waiter_is_in_sight(periodic, waiter, passed->due_ns))
		return;

	/* One that sets the timer for each cycle was done as it set a time that had passed. */
	if (passed->owner == thread && passed->due_ns <= passed->armed_ns) {
		waited = (struct tr_moment){ passed->armed_ns, passed->owner_cpu_ns };
		next_ns = 0;
	}
	release = release_of(passed, waited, TR_RELEASE_PASSED);
	release.running_ns = waited.ts_ns;
	release.next_ns = next_ns;
	release.cpu = event->cpu;
	tr_cycles_add(&waiter->cycles, &release);
}

void tr_periodic_on_timer_start(struct tr_pass *pass, const struct tr_field *args)
{
	uint64_t address = args[0].u, function = args[1].u, clock_ns = args[2].u;
	struct tr_hrtimers *timers = need_timers(pass);
	struct tr_periodic *periodic = pass->state;
	struct tr_waiter *waiter = NULL;
	struct tr_hrtimer *timer;
	struct tr_waker context;
	uint64_t first_source = 0;

	if (!timers || !args[0].name || !args[2].name)
		return;

	periodic->has_starts = true;
	tr_handler_describe(pass, &context);
	if (context.level == TR_IN_TASK && pass->thread && pass->thread->tid)
		waiter = tr_waiter_need(periodic, pass->thread);
	address = tr_hrtimers_identify(timers, address, function, waiter ? pass->thread : NULL);
	if (!address)
		return;
	if (waiter) {
		timer = tr_hrtimers_find(timers, address);
		if (waiter->armed.function == function)
			tr_waiter_cancel_armed(waiter);
		if (timer && timer->function == function && !waiter->is_housekeeper)
			release_passed(periodic, waiter, timer, clock_ns);
		if (timer && timer->function == function && timer->relative && !timer->is_sleep)
			first_source = timer->source;
	}

	timer = tr_hrtimers_start(timers, address, function, clock_ns,
				  args[3].u & HRTIMER_MODE_REL);
	if (!waiter)
		return;
	if (first_source && !timer->relative)
		tr_cycles_amend_first(&waiter->cycles, first_source, timer->source);
	timer->owner = pass->thread;
	timer->owner_cpu_ns = tr_waiter_get_moment(waiter, pass->event->ts_ns).cpu_ns;
	timer->owner_waits = waiter->waits;
	/* The scheduler starts timers of its own as a thread goes to sleep. */
	if (waiter->armed.armed_ns && !waiter->slept_armed.ts_ns && waiter->armed.is_sleep &&
	    !timer->is_sleep)
		return;
	waiter->armed = *timer;
	waiter->slept_armed.ts_ns = 0;
}

void tr_periodic_on_timer_entry(struct tr_pass *pass, const struct tr_field *args)
{
	struct tr_hrtimers *timers = need_timers(pass);

	if (timers)
		tr_hrtimers_enter(timers, args[0].u, args[1].u);
}

/* For a callback that was not seen to wake anyone, while its owner has been off the CPU since. */
static void release_owner(struct tr_periodic *periodic, struct tr_waiter *owner,
			  struct tr_expiry *expiry)
{
	uint64_t ts_ns = periodic->pass->event->ts_ns;
	unsigned int state = tr_waiter_get_state(periodic, owner);

	if (tr_state_is_asleep(state) && expiry->timer.is_sleep) {
		release_by_timer(periodic, owner, expiry, ts_ns);
	} else if (tr_state_is_runnable(state) && owner->cycles.thread->prio == TR_DEADLINE_PRIO &&
		   !expiry->timer.is_sleep && !expiry->timer.is_timerfd &&
		   !expiry->timer.relative && !expiry->timer.last_woken) {
		/* It has yielded. Had it used up its runtime, an interrupt would own the timer. */
		release_by_timer(periodic, owner, expiry, ts_ns);
		owner->release.cause = TR_BY_DEADLINE;
		owner->release.name = TR_PACED_BY_DEADLINE;
		tr_pass_note_yield(periodic->pass, owner->cycles.thread);
		expiry->woken = NULL;
	}
}

void tr_periodic_on_timer_exit(struct tr_pass *pass, const struct tr_field *args)
{
	struct tr_hrtimers *timers = need_timers(pass);
	struct tr_expiry *expiry =
		timers ? tr_hrtimers_get_expiry(timers, pass->event, pass->thread) : NULL;
	struct tr_waiter *owner;

	if (!expiry)
		return;

	if (!expiry->woken)
		tr_hrtimers_match_silent(timers, expiry);
	owner = expiry->timer.owner ? tr_waiter_find(pass->state, expiry->timer.owner) : NULL;
	if (owner && !expiry->woken && owner->waits == expiry->timer.owner_waits)
		release_owner(pass->state, owner, expiry);
	if (owner && owner->armed.address == expiry->timer.address &&
	    owner->armed.armed_ns == expiry->timer.armed_ns &&
	    (expiry->woken || !expiry->timer.is_sleep))
		owner->armed.armed_ns = 0;
	tr_hrtimers_leave(timers);
}
