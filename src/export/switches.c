#include "export/switches.h"

/* Whom the last switch that was written gave a CPU to. */
struct holder {
	const struct tr_thread *thread; /* NULL before the first */
	uint64_t since_ns;
};

struct tr_switches {
	const struct tr_tracker *tracker;
	tr_switch_fn write;
	void *data;
	uint64_t added;
	struct holder cpus[TR_MAX_CPUS];
};

tr_switches *tr_switches_new(const struct tr_tracker *tracker, tr_switch_fn write, void *data)
{
	tr_switches *switches = g_new0(tr_switches, 1);

	switches->tracker = tracker;
	switches->write = write;
	switches->data = data;
	return switches;
}

void tr_switches_free(tr_switches *switches)
{
	g_free(switches);
}

uint64_t tr_switches_count_added(const tr_switches *switches)
{
	return switches->added;
}

static const struct tr_thread *get_idle(const tr_switches *switches)
{
	return tr_threads_get(tr_tracker_get_threads(switches->tracker), 0);
}

static struct tr_str name_of(const struct tr_thread *thread)
{
	return tr_str_of(thread->tid ? thread->name : "swapper");
}

static void write_switch(tr_switches *switches, int cpu, uint64_t ts_ns, struct tr_switch sw,
			 const struct tr_thread *next)
{
	/* Viewers draw a sleep as nothing, which is nearest to unknown. */
	static const uint16_t bits[TR_N_STATES] = {
		[TR_STATE_UNKNOWN] = 0x1, [TR_STATE_PREEMPTED] = 0x100, [TR_STATE_SLEEPING] = 0x1,
		[TR_STATE_BLOCKED] = 0x2, [TR_STATE_STOPPED] = 0x4,	[TR_STATE_TRACED] = 0x8,
		[TR_STATE_DEAD] = 0x10,	  [TR_STATE_ZOMBIE] = 0x20,	[TR_STATE_PARKED] = 0x40,
		[TR_STATE_IDLE] = 0x80,
	};

	sw.prev_state_raw = bits[sw.prev_state];
	sw.prev_prio = tr_prio_or_normal(sw.prev_prio);
	sw.next_prio = tr_prio_or_normal(sw.next_prio);
	sw.next_tid = next->tid;
	if (!sw.next_name.size)
		sw.next_name = name_of(next);
	switches->write(switches->data, cpu, ts_ns, &sw);
	switches->cpus[cpu] = (struct holder){ next, ts_ns };
}

static void set_prev(struct tr_switch *sw, const struct tr_thread *prev)
{
	sw->prev_name = name_of(prev);
	sw->prev_tid = prev->tid;
	sw->prev_prio = prev->prio;
	sw->prev_state = prev->tid ? TR_STATE_UNKNOWN : TR_STATE_RUNNABLE;
}

static void add_switch(tr_switches *switches, int cpu, uint64_t ts_ns, const struct tr_thread *next)
{
	const struct tr_thread *prev = switches->cpus[cpu].thread;
	struct tr_switch sw = { .next_prio = next->prio };

	if (!prev || prev == next)
		return;
	set_prev(&sw, prev);
	write_switch(switches, cpu, ts_ns, sw, next);
	switches->added++;
}

static bool follow_switch(tr_switches *switches, const struct tr_event *event)
{
	const struct tr_thread *next = tr_tracker_get_running(switches->tracker, event->cpu);
	struct holder *holder;
	struct tr_switch sw = event->sw;

	if (!next)
		return false;

	holder = &switches->cpus[event->cpu];
	if (holder->thread && sw.prev_tid != TR_NO_TID && sw.prev_tid != holder->thread->tid) {
		/* The CPU changed hands unseen, so its last holder's time is not counted. */
		add_switch(switches, event->cpu, holder->since_ns, get_idle(switches));
		set_prev(&sw, get_idle(switches));
	} else if (sw.prev_tid == TR_NO_TID) {
		set_prev(&sw, holder->thread ?: get_idle(switches));
	} else if (!sw.prev_name.size) {
		sw.prev_name = name_of(
			holder->thread ?:
				tr_threads_find(tr_tracker_get_threads(switches->tracker), sw.prev_tid) ?:
				get_idle(switches));
	}
	write_switch(switches, event->cpu, event->ts_ns, sw, next);
	return true;
}

bool tr_switches_follow(tr_switches *switches, const struct tr_event *event)
{
	unsigned int cpus;

	switch (event->kind) {
	case TR_EVENT_SWITCH:
		return follow_switch(switches, event);
	case TR_EVENT_GAP:
	case TR_EVENT_FORK:
	case TR_EVENT_WAKEUP_NEW:
	case TR_EVENT_EXEC:
	case TR_EVENT_FREE:
		/* These can take a CPU from its thread without a switch. */
		cpus = tr_tracker_get_facts(switches->tracker)->cpus;
		for (int cpu = 0; cpu < (int)cpus; cpu++)
			add_switch(switches, cpu, event->ts_ns,
				   tr_tracker_get_running(switches->tracker, cpu) ?:
					   get_idle(switches));
		return false;
	default:
		return false;
	}
}
