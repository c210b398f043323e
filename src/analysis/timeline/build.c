/* SPDX-License-Identifier: MIT */
/* Files the tracker's spans in lanes. */
#include "analysis/timeline/names.h"
#include "analysis/tracker.h"
#include "trace/user-loss.h"

#define MAX_MOVES 4
#define MAX_MARKER_BYTES 256
#define N_VECTORS 10
/* Kept before a range, since a wakeup is explained by the sleep that came before it. */
#define LEAD_IN_NS ((int64_t)1000 * 1000 * 1000)

struct thread_notes {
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
	uint32_t just_left; /* the thread that the CPU's latest event switched out, or 0 */
	uint32_t raisers[N_VECTORS];
	uint32_t raised; /* a bit for each vector raised since the last interrupt ended */
	int64_t raised_ns[N_VECTORS];
	bool switched;
};

struct builder {
	tr_timeline *timeline;
	struct tr_tracker *tracker;
	struct tr_names names;
	GArray *threads; /* struct thread_notes, by actor */
	GArray *cpus;	 /* struct cpu_notes */
	int64_t from_ns, to_ns;
	int64_t first_switch_ns; /* 0 until there is one */
	int64_t first_gap_ns;
	uint64_t call_kinds;
	size_t kept;
	bool full;
};

/* Leaves room to add and subtract times, whatever a damaged trace holds. */
static int64_t time_of(uint64_t ts_ns)
{
	return (int64_t)MIN(ts_ns, (uint64_t)INT64_MAX / 2);
}

static struct thread_notes *thread_notes(struct builder *builder, uint32_t actor)
{
	if (actor >= builder->threads->len)
		g_array_set_size(builder->threads, actor + 1);
	return &g_array_index(builder->threads, struct thread_notes, actor);
}

static struct cpu_notes *cpu_notes(struct builder *builder, int cpu)
{
	if ((unsigned int)cpu >= builder->cpus->len) {
		g_array_set_size(builder->cpus, cpu + 1);
		g_array_set_size(builder->timeline->cpus, cpu + 1);
	}
	return &g_array_index(builder->cpus, struct cpu_notes, cpu);
}

static struct tr_cpu_lanes *cpu_lanes(struct builder *builder, int cpu)
{
	cpu_notes(builder, cpu);
	return tr_timeline_get_cpu(builder->timeline, cpu);
}

static bool keep(struct builder *builder, int64_t from_ns, int64_t to_ns)
{
	if (to_ns < builder->from_ns || from_ns > builder->to_ns || builder->full)
		return false;
	builder->full = ++builder->kept > TR_TIMELINE_MAX_INTERVALS;
	return true;
}

static void append(struct builder *builder, struct tr_lane *lane, struct tr_interval interval,
		   int64_t end_ns, enum tr_activity filler)
{
	uint32_t before = lane->count;

	if (!keep(builder, interval.start_ns, end_ns))
		return;
	if (!tr_lane_append(lane, interval, end_ns, filler))
		builder->full = true;
	builder->kept += lane->count > before + 1;
}

static void add_cpu_slice(struct builder *builder, int cpu, uint32_t actor, int16_t prio,
			  int64_t from_ns, int64_t to_ns)
{
	struct tr_interval interval = { from_ns, actor, .cpu = cpu, .prio = prio };

	interval.activity = actor == TR_IDLE   ? TR_ACTIVITY_NOTHING :
			    actor == TR_NOBODY ? TR_ACTIVITY_UNKNOWN :
						 TR_ACTIVITY_RUNNING;
	append(builder, &cpu_lanes(builder, cpu)->tasks, interval, to_ns, TR_ACTIVITY_UNKNOWN);
}

static void note_raised(struct cpu_notes *notes, const struct tr_interval *handler)
{
	for (int vector = 0; notes->raised >> vector; vector++)
		if (notes->raised >> vector & 1 && notes->raised_ns[vector] >= handler->start_ns)
			notes->raisers[vector] = handler->actor;
	notes->raised = 0;
}

static void on_handler(struct builder *builder, const struct tr_span *span)
{
	struct cpu_notes *notes = cpu_notes(builder, span->cpu);
	struct tr_cpu_lanes *lanes = cpu_lanes(builder, span->cpu);
	struct tr_lane *lane = span->kind == TR_SPAN_SOFTIRQ ? &lanes->softirqs : &lanes->irqs;
	struct tr_interval interval = { time_of(span->start_ns),
					tr_names_add_handler(&builder->names, span),
					.cpu = span->cpu, .prio = TR_NO_PRIO,
					.activity = TR_ACTIVITY_RUNNING };

	if (span->kind == TR_SPAN_IRQ)
		note_raised(notes, &interval);
	if (span->kind == TR_SPAN_SOFTIRQ && span->id >= 0 && span->id < N_VECTORS) {
		interval.raiser = notes->raisers[span->id];
		notes->raisers[span->id] = TR_NOBODY;
	}

	/* An outer handler ends last, and stands for those inside it. */
	if (interval.start_ns <= builder->to_ns)
		tr_lane_rewind(lane, interval.start_ns);
	append(builder, lane, interval, time_of(span->end_ns), TR_ACTIVITY_NOTHING);
}

/* A thread waits for the CPU whose queue it is on, which need not be where it runs in the end. */
static void add_runnable(struct builder *builder, struct tr_lane *lane,
			 const struct thread_notes *notes, struct tr_interval interval,
			 int64_t end_ns)
{
	if (notes->placed)
		interval.cpu = notes->placed_cpu;
	else if (notes->has_run && (interval.activity == TR_ACTIVITY_PREEMPTED || notes->n_moves))
		interval.cpu = notes->last_cpu;

	for (unsigned int i = 0; i < notes->n_moves; i++) {
		append(builder, lane, interval, notes->moves[i].ts_ns, TR_ACTIVITY_UNKNOWN);
		interval.start_ns = MAX(interval.start_ns, notes->moves[i].ts_ns);
		interval.cpu = notes->moves[i].cpu;
	}
	append(builder, lane, interval, end_ns, TR_ACTIVITY_UNKNOWN);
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
static void add_first_sleep(struct builder *builder, struct tr_lane *lane,
			    const struct tr_span *woken)
{
	struct tr_interval sleep = { builder->first_switch_ns,
				     tr_names_add_waker(&builder->names, woken->waker),
				     .cpu = woken->waker->cpu, .prio = woken->prio,
				     .activity = TR_ACTIVITY_SLEEPING };

	if (!woken->waker->fork && !woken->thread->born_ns && builder->first_switch_ns &&
	    builder->first_gap_ns > time_of(woken->start_ns))
		append(builder, lane, sleep, time_of(woken->start_ns), TR_ACTIVITY_UNKNOWN);
}

static void on_state(struct builder *builder, const struct tr_span *span)
{
	uint32_t index = tr_names_add_thread(&builder->names, span->thread);
	struct tr_actor *thread = tr_timeline_get_actor(builder->timeline, index);
	struct thread_notes *notes = thread_notes(builder, index);
	struct tr_interval interval = { time_of(span->start_ns), .cpu = span->cpu,
					.prio = span->prio, .activity = activity_of(span) };
	int64_t end_ns = time_of(span->end_ns);

	thread->first_ns = MIN(thread->first_ns, interval.start_ns);
	if (interval.activity == TR_ACTIVITY_WOKEN && !notes->started)
		add_first_sleep(builder, &thread->lane, span);

	if (interval.activity == TR_ACTIVITY_WOKEN || interval.activity == TR_ACTIVITY_PREEMPTED) {
		add_runnable(builder, &thread->lane, notes, interval, end_ns);
	} else if (interval.activity == TR_ACTIVITY_RUNNING) {
		notes->has_run = true;
		notes->last_cpu = span->cpu;
		append(builder, &thread->lane, interval, end_ns, TR_ACTIVITY_UNKNOWN);
	} else if (interval.activity != TR_ACTIVITY_NOTHING) {
		interval.actor = tr_names_add_waker(&builder->names, span->waker);
		interval.cpu = span->waker ? span->waker->cpu : TR_NO_CPU;
		interval.stack = notes->stack;
		interval.call = tr_names_add_call(
			&builder->names,
			tr_tracker_get_open(builder->tracker, span->thread, builder->call_kinds));
		append(builder, &thread->lane, interval, end_ns, TR_ACTIVITY_UNKNOWN);
	}

	/* An off-CPU sample can come just before the switch that it belongs to. */
	if (interval.activity != TR_ACTIVITY_RUNNING)
		notes->stack = 0;
	notes->n_moves = 0;
	notes->placed = false;
	notes->started = true;
}

static void append_item(GArray **array, const void *item, size_t size)
{
	if (!*array)
		*array = g_array_new(false, false, size);
	g_array_append_vals(*array, item, 1);
}

static struct tr_actor *actor_of(struct builder *builder, const struct tr_thread *thread)
{
	return tr_timeline_get_actor(builder->timeline,
				     tr_names_add_thread(&builder->names, thread));
}

static void on_wakeup_latency(struct builder *builder, const struct tr_span *span)
{
	struct tr_wakeup wakeup = { time_of(span->start_ns), time_of(span->end_ns) };

	if (wakeup.to_ns > wakeup.from_ns && keep(builder, wakeup.from_ns, wakeup.to_ns))
		append_item(&actor_of(builder, span->thread)->wakeups, &wakeup, sizeof(wakeup));
}

static void on_span(void *data, const struct tr_span *span)
{
	struct builder *builder = data;

	if (span->kind == TR_SPAN_STATE)
		on_state(builder, span);
	else if (span->kind == TR_SPAN_WAKEUP)
		on_wakeup_latency(builder, span);
	else if (span->cpu < 0)
		return;
	else if (span->kind == TR_SPAN_CPU)
		add_cpu_slice(builder, span->cpu,
			      tr_names_add_thread(&builder->names, span->thread), span->prio,
			      time_of(span->start_ns), time_of(span->end_ns));
	else
		on_handler(builder, span);
}

static uint32_t find_thread(struct builder *builder, int32_t tid)
{
	if (tid == TR_NO_TID)
		return TR_NOBODY;
	return tr_names_add_thread(&builder->names,
				   tr_threads_find(tr_tracker_get_threads(builder->tracker), tid));
}

static uint32_t add_frames(struct builder *builder, uint32_t inner, struct tr_cursor *cursor,
			   const struct tr_event *event)
{
	const struct tr_frame *frames;
	size_t count = tr_cursor_get_frames(cursor, event, &frames);

	return tr_names_add_stack(&builder->names, inner, frames, count);
}

/* With nothing lost, the thread that a CPU first switches out has run since the first switch. */
static void add_first_run(struct builder *builder, const struct tr_event *event, uint32_t prev)
{
	struct tr_actor *thread = tr_timeline_get_actor(builder->timeline, prev);
	struct tr_interval run = { builder->first_switch_ns, .cpu = event->cpu,
				   .prio = event->sw.prev_prio, .activity = TR_ACTIVITY_RUNNING };
	int64_t now_ns = time_of(event->ts_ns);

	if (builder->first_gap_ns <= now_ns || prev == TR_NOBODY ||
	    thread_notes(builder, prev)->started)
		return;

	add_cpu_slice(builder, event->cpu, prev, run.prio, run.start_ns, now_ns);
	if (prev != TR_IDLE) {
		append(builder, &thread->lane, run, now_ns, TR_ACTIVITY_UNKNOWN);
		thread->first_ns = MIN(thread->first_ns, run.start_ns);
	}
}

static void on_switch(struct builder *builder, struct tr_cursor *cursor,
		      const struct tr_event *event, struct cpu_notes *cpu)
{
	uint32_t prev = find_thread(builder, event->sw.prev_tid);
	struct thread_notes *notes;

	if (!builder->first_switch_ns)
		builder->first_switch_ns = time_of(event->ts_ns);
	if (!cpu->switched)
		add_first_run(builder, event, prev);
	cpu->switched = true;
	if (prev <= TR_IDLE)
		return;

	notes = thread_notes(builder, prev);
	notes->has_run = notes->started = true;
	notes->last_cpu = event->cpu;
	if (!tr_state_is_runnable(event->sw.prev_state)) {
		cpu->just_left = prev;
		if (!notes->stack)
			notes->stack = add_frames(builder, 0, cursor, event);
	}
}

static void on_queued(struct builder *builder, const struct tr_event *event)
{
	struct thread_notes *notes = thread_notes(builder, find_thread(builder, event->task.tid));
	unsigned int at = MIN(notes->n_moves, MAX_MOVES - 1);

	if (event->task.target_cpu < 0 || event->task.target_cpu >= TR_MAX_CPUS)
		return;

	if (event->kind == TR_EVENT_MIGRATE) {
		notes->moves[at].ts_ns = time_of(event->ts_ns);
		notes->moves[at].cpu = event->task.target_cpu;
		notes->n_moves = at + 1;
	} else if (!notes->placed) {
		notes->placed = true;
		notes->placed_cpu = event->task.target_cpu;
		notes->n_moves = 0;
	}
}

static void on_sample(struct builder *builder, struct tr_cursor *cursor,
		      const struct tr_event *event, const struct tr_thread *writer)
{
	uint32_t index = tr_names_add_thread(&builder->names, writer);
	struct tr_actor *thread = tr_timeline_get_actor(builder->timeline, index);
	struct tr_sample sample = { time_of(event->ts_ns), 0 };

	if (index <= TR_IDLE || !keep(builder, sample.ts_ns, sample.ts_ns))
		return;

	sample.stack = add_frames(builder, 0, cursor, event);
	if (event->sample.off_cpu)
		thread_notes(builder, index)->stack = sample.stack;
	else
		append_item(&thread->samples, &sample, sizeof(sample));
}

static void on_marker(struct builder *builder, const struct tr_event *event,
		      const struct tr_thread *thread)
{
	struct tr_str text =
		event->kind == TR_EVENT_MARKER ? event->marker.text : tr_str_of(event->type->name);
	size_t size = MIN(tr_str_len(text), MAX_MARKER_BYTES);
	struct tr_marker marker = { .ts_ns = time_of(event->ts_ns) };

	if (!size || !keep(builder, marker.ts_ns, marker.ts_ns))
		return;

	marker.text = event->kind == TR_EVENT_USER ?
			      text.data :
			      g_strstrip(g_string_chunk_insert_len(builder->timeline->strings,
								   text.data, size));
	marker.actor = tr_names_add_thread(&builder->names, thread);
	g_array_append_val(builder->timeline->markers, marker);
}

static void on_gap(struct builder *builder, const struct tr_event *event)
{
	struct tr_timeline_gap gap = { time_of(event->ts_ns), time_of(event->gap.end_ns),
				       event->cpu, tr_cause_is_user(event->gap.cause),
				       tr_gap_is_clock_step(&event->gap) };

	if (!gap.user_only)
		builder->first_gap_ns = MIN(builder->first_gap_ns, gap.from_ns);
	if (keep(builder, gap.from_ns, gap.to_ns))
		g_array_append_val(builder->timeline->gaps, gap);
}

static void on_cpu_event(struct builder *builder, struct tr_cursor *cursor,
			 const struct tr_event *event)
{
	struct cpu_notes *cpu = cpu_notes(builder, event->cpu);

	if (event->kind == TR_EVENT_STACK) {
		struct thread_notes *notes = thread_notes(builder, cpu->just_left);

		if (cpu->just_left)
			notes->stack = add_frames(builder, notes->stack, cursor, event);
		return;
	}

	cpu->just_left = 0;
	if (event->kind == TR_EVENT_SWITCH) {
		on_switch(builder, cursor, event, cpu);
	} else if (event->kind == TR_EVENT_SOFTIRQ_RAISE && event->irq.number >= 0 &&
		   event->irq.number < N_VECTORS) {
		cpu->raised |= 1U << event->irq.number;
		cpu->raised_ns[event->irq.number] = time_of(event->ts_ns);
	}
}

static void on_event(void *data, struct tr_cursor *cursor, const struct tr_event *event,
		     const struct tr_thread *thread)
{
	struct builder *builder = data;

	if (event->cpu >= 0)
		on_cpu_event(builder, cursor, event);

	switch (event->kind) {
	case TR_EVENT_WAKING:
		builder->timeline->knows_context |= event->context != TR_IN_UNKNOWN;
		break;
	case TR_EVENT_WAKEUP:
	case TR_EVENT_WAKEUP_NEW:
	case TR_EVENT_MIGRATE:
		on_queued(builder, event);
		break;
	case TR_EVENT_SAMPLE:
		on_sample(builder, cursor, event, thread);
		break;
	case TR_EVENT_MARKER:
	case TR_EVENT_USER:
		on_marker(builder, event, thread);
		break;
	case TR_EVENT_GAP:
		on_gap(builder, event);
		break;
	default:
		break;
	}
}

static bool on_batch(void *data, struct tr_cursor *cursor, const struct tr_batch *batch)
{
	return !((struct builder *)data)->full;
}

static void finish(struct builder *builder, struct tr_cursor *cursor)
{
	const struct tr_tracker_facts *facts = tr_tracker_get_facts(builder->tracker);
	tr_timeline *timeline = builder->timeline;

	timeline->start_ns = time_of(facts->first_ns);
	timeline->end_ns = time_of(facts->last_ns);
	timeline->kinds = facts->kinds;
	timeline->filtered = facts->unmatched_switches > 0;
	timeline->loss_status = tr_loss_get_status(tr_cursor_get_loss(cursor));
	timeline->partial = g_strdup(tr_cursor_get_partial(cursor));
	tr_names_finish(&builder->names, tr_tracker_get_threads(builder->tracker));

	for (unsigned int i = 0; i < timeline->actors->len; i++)
		builder->full |= !tr_lane_seal(&tr_timeline_get_actor(timeline, i)->lane);
	for (unsigned int i = 0; i < timeline->cpus->len; i++) {
		struct tr_cpu_lanes *lanes = tr_timeline_get_cpu(timeline, i);

		builder->full |= !tr_lane_seal(&lanes->tasks) || !tr_lane_seal(&lanes->irqs) ||
				 !tr_lane_seal(&lanes->softirqs);
	}
}

static bool build(struct builder *builder, struct tr_cursor *cursor, GError **error)
{
	const struct tr_sink sink = {
		.data = builder,
		.spans = TR_BIT(TR_SPAN_CPU) | TR_BIT(TR_SPAN_STATE) | TR_BIT(TR_SPAN_WAKEUP) |
			 tr_kinds_with(TR_TRACK_HANDLER),
		.span = on_span,
		.events = TR_ALL_KINDS,
		.event = on_event,
		.batch = on_batch,
	};
	g_autoptr(tr_tracker) tracker = tr_tracker_new(builder->timeline->trace, &sink);

	builder->tracker = tracker;
	for (unsigned int kind = 0; tr_kinds[kind]; kind++)
		builder->call_kinds |= tr_kinds[kind]->sleep_prefix ? TR_BIT(kind) : 0;
	if (!tr_tracker_run(tracker, cursor, error))
		return false;

	finish(builder, cursor);
	if (!builder->full)
		return true;

	tr_fail(error, TR_ERROR_FAILED,
		"the trace has more changes of state than fit in memory (at most %d million)",
		TR_TIMELINE_MAX_INTERVALS / 1000000);
	return tr_remedy(error, "give `tracerec why` a window with --from and --to");
}

static tr_timeline *timeline_new(struct tr_trace *trace, int64_t from_ns, int64_t to_ns,
				 enum tr_timeline_fit *fit, const struct tr_wait *wait,
				 GError **error)
{
	g_autoptr(tr_cursor) cursor = tr_cursor_new(trace, 0, wait, error);
	g_autoptr(tr_timeline) timeline = tr_timeline_new_empty(trace);
	g_autoptr(GArray) threads = g_array_new(false, true, sizeof(struct thread_notes));
	g_autoptr(GArray) cpus = g_array_new(false, true, sizeof(struct cpu_notes));
	struct builder builder = {
		.timeline = timeline,
		.threads = threads,
		.cpus = cpus,
		.from_ns = MAX(from_ns, 0) - LEAD_IN_NS,
		.to_ns = to_ns == TR_TIMELINE_NO_TIME ? INT64_MAX : to_ns,
		.first_gap_ns = INT64_MAX,
	};
	bool built;

	if (fit)
		*fit = TR_TIMELINE_FITS;
	if (!cursor)
		return NULL;

	tr_names_init(&builder.names, timeline);
	built = build(&builder, cursor, error);
	tr_names_clear(&builder.names);
	if (fit && builder.full)
		*fit = builder.kept > TR_TIMELINE_MAX_INTERVALS ? TR_TIMELINE_OVER_LIMIT :
								  TR_TIMELINE_NO_MEMORY;
	return built ? g_steal_pointer(&timeline) : NULL;
}

tr_timeline *tr_timeline_new_range(struct tr_trace *trace, int64_t from_ns, int64_t to_ns,
				   const struct tr_wait *wait, GError **error)
{
	return timeline_new(trace, from_ns, to_ns, NULL, wait, error);
}

tr_timeline *tr_timeline_new(struct tr_trace *trace, enum tr_timeline_fit *fit,
			     const struct tr_wait *wait, GError **error)
{
	return timeline_new(trace, TR_TIMELINE_NO_TIME, TR_TIMELINE_NO_TIME, fit, wait, error);
}
