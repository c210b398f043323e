/* SPDX-License-Identifier: MIT */
/* What belongs to a CPU and not to a thread: interrupt handlers, frequency and idle states. */
#include "analysis/tracker-private.h"

static const char *handler_name(struct tr_tracker *tracker, const struct tr_event *event,
				enum tr_span_kind kind)
{
	struct tr_str name = event->irq.name;
	const char **cached;

	if (kind == TR_SPAN_TIMER)
		return NULL;
	if (kind == TR_SPAN_SCHEDULER)
		return "scheduler";
	if (kind == TR_SPAN_SOFTIRQ) {
		const char *known = tr_softirq_name(event->irq.number);

		return known ? known : "";
	}
	if (!name.size)
		name = tr_str_of("");

	cached = &tracker->handler_names[(uint8_t)event->irq.number];
	if (!*cached || strncmp(*cached, name.data, name.size) != 0 || (*cached)[tr_str_len(name)])
		*cached = tr_trace_intern(tracker->trace, name);
	return *cached;
}

static inline void remove_handler(struct tr_cpu *cpu, unsigned int index)
{
	for (cpu->depth--; index < cpu->depth; index++)
		cpu->handlers[index] = cpu->handlers[index + 1];
}

/* Timers and IPIs do not say which one ends, and none of them nests within its own kind. */
static inline int find_handler(const struct tr_cpu *cpu, const struct tr_event *event,
			       enum tr_span_kind kind)
{
	bool numbered = kind == TR_SPAN_IRQ || kind == TR_SPAN_SOFTIRQ;

	for (int i = (int)cpu->depth - 1; i >= 0; i--) {
		if (cpu->handlers[i].kind == kind &&
		    (!numbered || cpu->handlers[i].id == event->irq.number))
			return i;
	}
	return -1;
}

static inline void end_handler(struct tr_tracker *tracker, struct tr_cpu *cpu, unsigned int index,
			       uint64_t ts_ns, bool cut)
{
	const struct tr_handler *handler = &cpu->handlers[index];
	uint64_t ns = ts_ns - handler->start_ns;

	if (index)
		cpu->handlers[index - 1].inner_ns += ns;
	if (tr_tracker_wants(tracker, handler->kind, cut)) {
		struct tr_span span = { .kind = handler->kind,
					.start_ns = handler->start_ns,
					.end_ns = ts_ns,
					.thread = (struct tr_thread *)handler->interrupted,
					.id = handler->id,
					.name = handler->name,
					.self_ns = ns - MIN(ns, handler->inner_ns),
					.cpu = cpu->number,
					.prio = TR_NO_PRIO,
					.depth = index,
					.cut = cut };

		tracker->sink.span(tracker->sink.data, &span);
	}
	remove_handler(cpu, index);
}

void tr_track_handler_entry(struct tr_tracker *tracker, const struct tr_event *event,
			    enum tr_span_kind kind)
{
	struct tr_cpu *cpu = tr_tracker_get_cpu(tracker, event->cpu);
	struct tr_handler *handler;
	int stale;

	if (!cpu || event->ts_ns < cpu->blind_ns)
		return;

	/* A hard timer can interrupt a soft one. Otherwise the earlier entry's exit is missing. */
	stale = find_handler(cpu, event, kind);
	if (stale >= 0 && !(kind == TR_SPAN_TIMER && stale > 0 &&
			    cpu->handlers[stale - 1].kind == TR_SPAN_SOFTIRQ))
		remove_handler(cpu, stale);
	if (cpu->depth == TR_MAX_HANDLERS)
		remove_handler(cpu, 0);

	handler = &cpu->handlers[cpu->depth++];
	*handler = (struct tr_handler){ .start_ns = event->ts_ns,
					.kind = kind,
					.name = handler_name(tracker, event, kind),
					.interrupted = tr_tracker_get_writer(tracker, event) };
	if (kind == TR_SPAN_TIMER)
		handler->id = (int64_t)event->func.address;
	else if (kind != TR_SPAN_SCHEDULER)
		handler->id = event->irq.number;
}

void tr_track_handler_exit(struct tr_tracker *tracker, const struct tr_event *event,
			   enum tr_span_kind kind)
{
	struct tr_cpu *cpu = tr_tracker_get_cpu(tracker, event->cpu);
	int index = cpu ? find_handler(cpu, event, kind) : -1;

	if (index >= 0)
		end_handler(tracker, cpu, index, event->ts_ns, false);
}

void tr_cut_handlers(struct tr_tracker *tracker, struct tr_cpu *cpu, uint64_t ts_ns)
{
	while (cpu->depth)
		end_handler(tracker, cpu, cpu->depth - 1, ts_ns, true);
}

static void add_handler_to_waker(const struct tr_handler *handler, struct tr_waker *waker)
{
	switch (handler->kind) {
	case TR_SPAN_SOFTIRQ:
		waker->level = TR_IN_SOFTIRQ;
		waker->softirq = (int16_t)handler->id;
		break;
	case TR_SPAN_IRQ:
	case TR_SPAN_IPI:
		waker->level = TR_IN_IRQ;
		waker->irq = handler->kind == TR_SPAN_IRQ ? (int32_t)handler->id : -1;
		waker->irq_name = handler->name;
		waker->softirq = -1;
		waker->timer = 0;
		break;
	case TR_SPAN_TIMER:
		if (waker->level == TR_IN_TASK)
			waker->level = TR_IN_IRQ;
		waker->timer = (uint64_t)handler->id;
		break;
	default:
		break;
	}
}

void tr_describe_waker(struct tr_tracker *tracker, const struct tr_event *event,
		       struct tr_waker *waker)
{
	const struct tr_cpu *cpu = tr_tracker_get_cpu(tracker, event->cpu);
	const struct tr_tracked *writer = tr_tracker_get_writer(tracker, event);

	*waker = (struct tr_waker){ .ts_ns = event->ts_ns,
				    .thread = (const struct tr_thread *)writer,
				    .irq = -1,
				    .softirq = -1,
				    .cpu = event->cpu,
				    .level = TR_IN_TASK };
	if (event->context == TR_IN_TASK)
		return;

	/* On a real-time kernel a softirq stays open while its thread is preempted. */
	for (unsigned int i = 0; cpu && i < cpu->depth; i++) {
		if (cpu->handlers[i].interrupted == writer)
			add_handler_to_waker(&cpu->handlers[i], waker);
	}

	/* The event knows best: the handler that it came from may not have been traced. */
	if (event->context != TR_IN_UNKNOWN && event->context != waker->level) {
		if (waker->level != TR_IN_IRQ || waker->irq_name)
			waker->timer = 0;
		waker->level = event->context;
		waker->irq = -1;
		waker->irq_name = NULL;
		if (event->context != TR_IN_SOFTIRQ)
			waker->softirq = -1;
	}
}

static void end_level(struct tr_tracker *tracker, struct tr_cpu *cpu, enum tr_span_kind kind,
		      uint64_t ts_ns, bool cut)
{
	struct tr_level *level = kind == TR_SPAN_IDLE ? &cpu->idle : &cpu->frequency;

	if (level->known && tr_tracker_wants(tracker, kind, false)) {
		struct tr_span span = { .kind = kind,
					.start_ns = level->since_ns,
					.end_ns = ts_ns,
					.id = level->value,
					.cpu = cpu->number,
					.prio = TR_NO_PRIO,
					.cut = cut };

		tracker->sink.span(tracker->sink.data, &span);
	}
	level->known = false;
}

void tr_cut_level(struct tr_tracker *tracker, struct tr_cpu *cpu, enum tr_span_kind kind,
		  uint64_t ts_ns)
{
	end_level(tracker, cpu, kind, ts_ns, true);
}

void tr_track_power(struct tr_tracker *tracker, const struct tr_event *event)
{
	struct tr_cpu *cpu = tr_tracker_get_cpu(tracker, event->power.cpu);
	bool idle = event->kind == TR_EVENT_IDLE;

	if (!cpu)
		return;

	end_level(tracker, cpu, idle ? TR_SPAN_IDLE : TR_SPAN_FREQUENCY, event->ts_ns, false);
	if (event->power.value >= 0 && event->ts_ns >= (idle ? cpu->blind_ns : tracker->blind_ns))
		*(idle ? &cpu->idle : &cpu->frequency) =
			(struct tr_level){ event->ts_ns, event->power.value, true };
}
