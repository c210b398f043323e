/* SPDX-License-Identifier: MIT */
/* Interrupts and the other handlers that nest on a CPU, and which of them woke a thread. */
#include "analysis/tracker-private.h"

#define HANDLER (TR_TRACK_OF_CPU | TR_TRACK_LATENCY | TR_TRACK_NESTS | TR_TRACK_HANDLER)

const struct tr_track_type tr_track_type_irq = {
	.name = "irq",
	.compared = true,
	.title = "Interrupt handlers",
	.short_title = "Interrupts",
	.singular = "interrupt",
	.subject = "Handler",
	.id_title = "IRQ",
	.row_title = "interrupts",
	.options = "--events irq",
	.flags = HANDLER,
	.order = 1 + TR_SPAN_IRQ,
};

const struct tr_track_type tr_track_type_softirq = {
	.name = "softirq",
	.compared = true,
	.title = "Softirqs",
	.short_title = "Softirqs",
	.singular = "softirq",
	.subject = "Softirq",
	.row_title = "softirqs",
	.options = "--events irq",
	.flags = HANDLER | TR_TRACK_SELF_TIME,
	.order = 1 + TR_SPAN_SOFTIRQ,
};

const struct tr_track_type tr_track_type_ipi = {
	.name = "ipi",
	.compared = true,
	.title = "Inter-processor and local interrupts",
	.short_title = "IPIs",
	.singular = "IPI",
	.subject = "Reason",
	.row_title = "IPIs",
	.options = "--events ipi",
	.flags = HANDLER,
	.order = 1 + TR_SPAN_IPI,
};

static const char *handler_name(struct tr_tracker *tracker, const struct tr_event *event,
				unsigned int kind)
{
	struct tr_str name = event->irq.name;
	const char **cached;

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
			       unsigned int kind)
{
	bool numbered = kind == TR_SPAN_IRQ || kind == TR_SPAN_SOFTIRQ;

	for (int i = (int)cpu->depth - 1; i >= 0; i--) {
		if (cpu->handlers[i].kind == kind &&
		    (!numbered || cpu->handlers[i].id == event->irq.number))
			return i;
	}
	return -1;
}

/* On Arm an IPI is traced inside the handler of its interrupt line. */
static bool is_inside_interrupt(const struct tr_cpu *cpu, unsigned int index)
{
	while (index--) {
		if (cpu->handlers[index].kind == TR_SPAN_IRQ ||
		    cpu->handlers[index].kind == TR_SPAN_IPI)
			return true;
	}
	return false;
}

static inline void end_handler(struct tr_tracker *tracker, struct tr_cpu *cpu, unsigned int index,
			       uint64_t ts_ns, bool cut)
{
	const struct tr_handler *handler = &cpu->handlers[index];
	unsigned int sinks = tracker->span_sinks[cut][handler->kind];
	uint64_t away_ns = handler->away_ns + (handler->left_ns ? ts_ns - handler->left_ns : 0);
	uint64_t ns = ts_ns - handler->start_ns - away_ns;
	unsigned int outer = index;

	while (outer && cpu->handlers[outer - 1].left_ns)
		outer--;
	if (outer)
		cpu->handlers[outer - 1].inner_ns += ns;
	if (sinks) {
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
					.row = handler->row,
					.cut = cut };

		span.in_interrupt = span.kind == TR_SPAN_IPI && is_inside_interrupt(cpu, index);
		if (span.kind == TR_SPAN_SOFTIRQ)
			span.away_ns = away_ns;
		tr_tracker_deliver(tracker, sinks, &span);
	}
	remove_handler(cpu, index);
}

static inline void enter(struct tr_tracker *tracker, const struct tr_event *event,
			 unsigned int kind, int64_t id, const char *name)
{
	struct tr_cpu *cpu = tr_tracker_get_cpu(tracker, event->cpu);
	uint8_t row = 0;
	int stale;

	if (!cpu || event->ts_ns < cpu->blind_ns)
		return;

	/* A hard timer can interrupt a soft one. Otherwise the earlier entry's exit is missing. */
	stale = find_handler(cpu, event, kind);
	if (stale >= 0 && !(tr_kind_has(kind, TR_TRACK_CALLBACK) && stale > 0 &&
			    cpu->handlers[stale - 1].kind == TR_SPAN_SOFTIRQ))
		remove_handler(cpu, stale);
	if (cpu->depth == TR_MAX_HANDLERS)
		remove_handler(cpu, 0);

	for (unsigned int i = 0; i < cpu->depth; i++) {
		if (cpu->handlers[i].kind == kind)
			row = MIN(cpu->handlers[i].row + 1, TR_MAX_HANDLERS);
	}
	cpu->handlers[cpu->depth++] =
		(struct tr_handler){ .start_ns = event->ts_ns,
				     .id = id,
				     .name = name,
				     .interrupted = tr_tracker_get_writer(tracker, event),
				     .kind = kind,
				     .row = row };
}

void tr_handlers_enter(struct tr_tracker *tracker, const struct tr_event *event, unsigned int kind)
{
	enter(tracker, event, kind, event->irq.number, handler_name(tracker, event, kind));
}

void tr_handlers_exit(struct tr_tracker *tracker, const struct tr_event *event, unsigned int kind)
{
	struct tr_cpu *cpu = tr_tracker_get_cpu(tracker, event->cpu);
	int index = cpu ? find_handler(cpu, event, kind) : -1;

	if (index >= 0)
		end_handler(tracker, cpu, index, event->ts_ns, false);
}

/* On a real-time kernel a softirq and its callback stay open while their thread is preempted. */
void tr_handlers_switch(struct tr_cpu *cpu, const struct tr_event *event)
{
	struct tr_handler *handler = cpu->handlers;
	const struct tr_tracked *thread = NULL;

	for (; handler < cpu->handlers + cpu->depth; handler++) {
		if (handler->kind == TR_SPAN_SOFTIRQ)
			thread = handler->interrupted;
		if (!thread || handler->interrupted != thread)
			continue;
		if (thread->thread.tid == event->sw.prev_tid) {
			handler->left_ns = event->ts_ns;
		} else if (thread->thread.tid == event->sw.next_tid && handler->left_ns) {
			handler->away_ns += event->ts_ns - handler->left_ns;
			handler->left_ns = 0;
		}
	}
}

void tr_handler_enter(struct tr_pass *pass, const struct tr_track_type *type, int64_t id,
		      const char *name)
{
	enter(pass->tracker, pass->event, tr_track_type_get_kind(type), id, name);
}

void tr_handler_exit(struct tr_pass *pass, const struct tr_track_type *type)
{
	tr_handlers_exit(pass->tracker, pass->event, tr_track_type_get_kind(type));
}

void tr_handler_describe(const struct tr_pass *pass, struct tr_waker *context)
{
	tr_handlers_describe_waker(pass->tracker, pass->tracker->event, context);
}

uint64_t tr_handler_get_start(const struct tr_pass *pass)
{
	const struct tr_event *event = pass->tracker->event;
	const struct tr_cpu *cpu = tr_tracker_get_cpu(pass->tracker, event->cpu);

	return cpu && cpu->depth ? cpu->handlers[cpu->depth - 1].start_ns : event->ts_ns;
}

void tr_handlers_raise(struct tr_tracker *tracker, const struct tr_event *event)
{
	struct tr_cpu *cpu = tr_tracker_get_cpu(tracker, event->cpu);
	unsigned int vector = event->irq.number, level = event->context;

	if (!cpu || vector >= 8 * sizeof(cpu->raised_by_threads))
		return;
	if (level == TR_IN_UNKNOWN)
		level = !cpu->depth					      ? TR_IN_TASK :
			cpu->handlers[cpu->depth - 1].kind == TR_SPAN_SOFTIRQ ? TR_IN_SOFTIRQ :
										TR_IN_IRQ;

	/* A softirq that raises one only goes on with the same work. */
	if (level == TR_IN_TASK)
		cpu->raised_by_threads |= 1U << vector;
	else if (level != TR_IN_SOFTIRQ)
		cpu->raised_by_threads &= ~(1U << vector);
}

bool tr_softirq_is_of_thread(const struct tr_pass *pass, int vector)
{
	const struct tr_cpu *cpu = tr_tracker_get_cpu(pass->tracker, pass->tracker->event->cpu);

	return cpu && cpu->raised_by_threads >> vector & 1;
}

void tr_handlers_cut(struct tr_tracker *tracker, struct tr_cpu *cpu, uint64_t ts_ns)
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
	default:
		if (!tr_kind_has(handler->kind, TR_TRACK_CALLBACK))
			break;
		if (waker->level == TR_IN_TASK)
			waker->level = TR_IN_IRQ;
		waker->timer = (uint64_t)handler->id;
	}
}

void tr_handlers_describe_waker(struct tr_tracker *tracker, const struct tr_event *event,
				struct tr_waker *waker)
{
	const struct tr_cpu *cpu = tr_tracker_get_cpu(tracker, event->cpu);
	const struct tr_tracked *writer = tr_tracker_get_writer(tracker, event);

	*waker = (struct tr_waker){ .thread = (const struct tr_thread *)writer,
				    .irq = -1,
				    .softirq = -1,
				    .cpu = event->cpu,
				    .level = TR_IN_TASK };
	if (event->context == TR_IN_TASK)
		return;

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
