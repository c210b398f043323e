/* SPDX-License-Identifier: MIT */
/*
 * The threads that wait for timers and interrupts. Each such wait ends in a release, and cycles.c
 * finds the periodic threads by those.
 */
#include "analysis/cycle.h"
#include "analysis/modules/periodic/waiter.h"

enum { SOFTIRQ_HI, SOFTIRQ_NET_RX = 3, SOFTIRQ_TASKLET = 6, SOFTIRQ_HRTIMER = 8 };

const struct tr_track_type tr_track_type_timer_wakeup = {
	.name = "timer_wakeup",
	.title = "Timer wakeups: from due until running",
	.short_title = "Timer wakeups",
	.singular = "timer wakeup",
	.cause = "late_timer",
	.subject = "Thread",
	.id_title = "TID",
	.options = "--events sched,timer",
	.flags = TR_TRACK_LATENCY | TR_TRACK_BY_THREAD,
	.order = 7,
};

/* The tick wakes these as regularly as it comes, but they have no deadlines. */
static bool is_housekeeper(const char *name)
{
	static const char *const prefixes[] = { "ksoftirqd/", "ktimers/",  "ktimersoftd/",
						"kworker/",   "irq_work/", "migration/",
						"watchdog/",  "rcu_",	   "rcuc/",
						"rcub/",      "rcuo",	   "posixcputmr/" };

	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
		if (g_str_has_prefix(name, prefixes[i]))
			return true;
	}
	return false;
}

struct tr_waiter *tr_waiter_need(struct tr_periodic *periodic, const struct tr_thread *thread)
{
	struct tr_waiter *waiter = tr_waiter_find(periodic, thread);

	if (!waiter) {
		if (thread->index >= periodic->n_waiters) {
			uint32_t count = 2 * thread->index;

			periodic->waiters = g_renew(struct tr_waiter *, periodic->waiters, count);
			while (periodic->n_waiters < count)
				periodic->waiters[periodic->n_waiters++] = NULL;
		}
		waiter = periodic->waiters[thread->index] = g_new0(struct tr_waiter, 1);
		waiter->cycles = (struct tr_cycles){ .pass = periodic->pass, .thread = thread };
		tr_pass_watch(periodic->pass, thread);
		waiter->is_housekeeper = is_housekeeper(thread->name);
	}
	if (!waiter->listed) {
		waiter->listed = true;
		g_ptr_array_add(periodic->listed, waiter);
	}
	return waiter;
}

struct tr_moment tr_waiter_get_left(const struct tr_periodic *periodic,
				    const struct tr_waiter *waiter, uint64_t ts_ns)
{
	unsigned int state = tr_waiter_get_state(periodic, waiter);

	if (state == TR_STATE_RUNNING || state == TR_STATE_UNKNOWN)
		return tr_waiter_get_moment(waiter, ts_ns);
	if (waiter->woken)
		return waiter->slept;
	return tr_waiter_get_moment(
		waiter, tr_tracker_get_state_start(periodic->pass->tracker, waiter->cycles.thread));
}

void tr_waiter_run(struct tr_periodic *periodic, struct tr_waiter *waiter, uint64_t ts_ns, int cpu)
{
	struct tr_release *release = &waiter->release;
	const struct tr_thread *thread = waiter->cycles.thread;

	waiter->released = false;
	release->running_ns = MAX(ts_ns, release->due_ns);
	release->cpu = (int16_t)cpu;
	if (release->cause != TR_BY_INTERRUPT && !waiter->by_driver) {
		struct tr_span span = { .start_ns = release->due_ns,
					.end_ns = release->running_ns,
					.thread = thread,
					.id = thread->tid,
					.cpu = (int16_t)cpu };

		tr_rows_in_use_place(&waiter->wakeup_rows, &span);
		tr_pass_deliver(periodic->pass, &tr_track_type_timer_wakeup, span);
	}
	if (!waiter->is_housekeeper)
		tr_cycles_add(&waiter->cycles, release);
}

void tr_waiter_release_by_interrupt(struct tr_periodic *periodic, struct tr_waiter *waiter,
				    uint64_t source, const char *name, uint64_t due_ns,
				    struct tr_moment waited)
{
	waiter->interrupt_ns = due_ns;
	waiter->released = !waiter->is_housekeeper && tr_cycles_take_interrupt(&waiter->cycles) &&
			   tr_waiter_is_in_sight(periodic, waiter, due_ns);
	if (!waiter->released)
		return;
	waiter->release = (struct tr_release){ .source = source,
					       .waited_ns = waited.ts_ns,
					       .due_ns = due_ns,
					       .clock_ns = due_ns,
					       .cpu_ns = waited.cpu_ns,
					       .name = name && *name ? name : TR_PACED_BY_INTERRUPT,
					       .cause = TR_BY_INTERRUPT };
}

/*
 * Another CPU's call is not a device, nor is a thread that sends to a local socket. Timers that
 * count in ticks are too coarse.
 */
static bool is_device(const struct tr_pass *pass, const struct tr_waker *waker)
{
	if (waker->level == TR_IN_SOFTIRQ && waker->softirq == SOFTIRQ_NET_RX)
		return !tr_softirq_is_of_thread(pass, SOFTIRQ_NET_RX);
	if (waker->level == TR_IN_SOFTIRQ)
		return waker->softirq == SOFTIRQ_HI || waker->softirq == SOFTIRQ_TASKLET ||
		       waker->softirq == SOFTIRQ_HRTIMER;
	if (waker->irq >= 0)
		return g_strcmp0(waker->irq_name, "IPI") != 0;
	return !waker->irq_name || strstr(waker->irq_name, "timer");
}

static inline struct tr_waiter *get_waiter(struct tr_periodic *periodic, const struct tr_span *span)
{
	struct tr_waiter *waiter = tr_waiter_find(periodic, span->thread);

	return waiter && waiter->listed ? waiter : tr_waiter_need(periodic, span->thread);
}

static void note_waker(struct tr_periodic *periodic, struct tr_waiter *waiter,
		       const struct tr_waker *waker)
{
	const struct tr_event *event = tr_tracker_get_event(periodic->pass->tracker);
	bool soft = waker->level == TR_IN_SOFTIRQ;

	if (waker->level != TR_IN_IRQ && tr_thread_handles_interrupt(waker->thread)) {
		const struct tr_waiter *handler = tr_waiter_find(periodic, waker->thread);

		tr_waiter_release_by_interrupt(
			periodic, waiter, waker->thread->tid, waker->thread->name,
			handler && handler->interrupt_ns ? handler->interrupt_ns : event->ts_ns,
			waiter->slept);
	} else if (waker->level != TR_IN_TASK && is_device(periodic->pass, waker)) {
		bool traced = soft || waker->irq_name;

		tr_waiter_release_by_interrupt(
			periodic, waiter,
			(uint64_t)(soft ? 1 : 2) << 32 |
				(uint32_t)(soft ? waker->softirq : waker->irq),
			soft ? tr_softirq_name(waker->softirq) : waker->irq_name,
			traced ? tr_handler_get_start(periodic->pass) : event->ts_ns,
			waiter->slept);
	}
}

static void end_sleep(struct tr_periodic *periodic, const struct tr_span *span)
{
	struct tr_waiter *waiter = get_waiter(periodic, span);

	waiter->slept = tr_waiter_get_moment(waiter, span->start_ns);
	if (!waiter->slept_armed.ts_ns)
		waiter->slept_armed = waiter->slept;
	waiter->off_ns += span->end_ns - span->start_ns;
	waiter->waits++;
	waiter->interrupt_ns = 0;
	waiter->blocked = span->state == TR_STATE_BLOCKED;
	waiter->woken = tr_tracker_get_event(periodic->pass->tracker)->kind != TR_EVENT_SWITCH;

	if (!waiter->woken && waiter->released)
		tr_waiter_run(periodic, waiter, span->end_ns, span->cpu);
	/* An uninterruptible sleep is for a request of the thread's own, as to a disk. */
	else if (waiter->woken && !waiter->released && span->waker && !span->waker->timer &&
		 span->state == TR_STATE_SLEEPING)
		note_waker(periodic, waiter, span->waker);
}

static void end_runnable(struct tr_periodic *periodic, const struct tr_span *span)
{
	struct tr_waiter *waiter = get_waiter(periodic, span);

	waiter->off_ns += span->end_ns - span->start_ns;
	waiter->waits++;
	waiter->woken = false;
	if (waiter->released)
		tr_waiter_run(periodic, waiter, span->end_ns, span->cpu);
}

static void on_state(void *periodic, const struct tr_span *span)
{
	if (span->cut)
		return;
	if (tr_state_is_runnable(span->state))
		end_runnable(periodic, span);
	else
		end_sleep(periodic, span);
}

static void cut_waiter(struct tr_periodic *periodic, struct tr_waiter *waiter, uint64_t ts_ns)
{
	const struct tr_thread *thread = waiter->cycles.thread;
	unsigned int state = tr_waiter_get_state(periodic, waiter);
	struct tr_moment left = tr_waiter_get_left(periodic, waiter, ts_ns);
	struct tr_release gap = { .waited_ns = ts_ns, .outcome = TR_RELEASE_GAP };
	bool yielded = tr_state_is_runnable(state) && thread->prio == TR_DEADLINE_PRIO &&
		       waiter->armed.owner_waits == waiter->waits;

	if (waiter->released) {
		waiter->release.outcome = TR_RELEASE_CANCELLED;
		tr_cycles_add(&waiter->cycles, &waiter->release);
	}
	/* A timerfd stays armed during the work, so an earlier sleep may have been for a lock. */
	if (waiter->slept_armed.ts_ns && waiter->armed.is_timerfd)
		waiter->slept_armed.ts_ns = 0;
	else if (waiter->slept_armed.ts_ns && !waiter->armed.is_sleep)
		waiter->armed.armed_ns = 0;
	if (!waiter->slept_armed.ts_ns && (tr_state_is_asleep(state) || yielded))
		waiter->slept_armed = left;
	tr_waiter_cancel_armed(waiter);

	/* With an interrupt, nothing tells whether a last sleep is for that or for a lock. */
	if (thread->ended_ns)
		gap.waited_ns = MIN(thread->ended_ns, ts_ns);
	else if (waiter->release.cause == TR_BY_INTERRUPT &&
		 (tr_state_is_asleep(state) || waiter->woken))
		gap.waited_ns = left.ts_ns;
	tr_cycles_add(&waiter->cycles, &gap);
	waiter->woken = waiter->released = waiter->listed = false;
	waiter->interrupt_ns = 0;
}

static void cut(struct tr_pass *pass, int cpu, uint64_t ts_ns)
{
	const struct tr_event *gap = tr_tracker_get_event(pass->tracker);
	struct tr_periodic *periodic = pass->state;

	for (unsigned int i = 0; i < periodic->listed->len; i++)
		cut_waiter(periodic, periodic->listed->pdata[i], ts_ns);
	g_ptr_array_set_size(periodic->listed, 0);
	if (periodic->timers)
		tr_hrtimers_cut(periodic->timers);

	if (gap) {
		periodic->blind_ns = MAX(periodic->blind_ns, gap->gap.end_ns);
		return;
	}
	for (uint32_t i = 0; i < periodic->n_waiters; i++) {
		if (periodic->waiters[i])
			tr_cycles_finish(&periodic->waiters[i]->cycles);
	}
}

static void start(struct tr_pass *pass)
{
	struct tr_periodic *periodic = pass->state;

	periodic->pass = pass;
	periodic->listed = g_ptr_array_new();
	periodic->wanted = tr_pass_is_wanted(pass, &tr_track_type_timer_wakeup) ||
			   tr_pass_is_wanted(pass, &tr_track_type_cycle);
	if (periodic->wanted)
		tr_tracker_add_sink(pass->tracker, &(struct tr_sink){ .data = periodic,
								      .watched_states = true,
								      .span = on_state });
}

static void clear(struct tr_pass *pass)
{
	struct tr_periodic *periodic = pass->state;

	for (uint32_t i = 0; i < periodic->n_waiters; i++) {
		struct tr_waiter *waiter = periodic->waiters[i];

		if (waiter) {
			tr_cycles_clear(&waiter->cycles);
			g_free(waiter->wakeup_rows.ends_ns);
			g_free(waiter);
		}
	}
	g_free(periodic->waiters);
	g_ptr_array_unref(periodic->listed);
	tr_hrtimers_free(periodic->timers);
}

const struct tr_module tr_module_periodic = {
	.wants =
		(const struct tr_want[]){
			{ "hrtimer_start",
			  { "hrtimer", "function", "softexpires", "mode" },
			  .handle = tr_periodic_on_timer_start },
			{ "hrtimer_expire_entry",
			  { "hrtimer", "now" },
			  .handle = tr_periodic_on_timer_entry },
			{ .kind = TR_EVENT_TIMER_EXIT, .handle = tr_periodic_on_timer_exit },
			{ 0 },
		},
	.state_size = sizeof(struct tr_periodic),
	.starts_at_once = true,
	.start = start,
	.cut = cut,
	.clear = clear,
};
