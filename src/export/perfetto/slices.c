/* Spans as slices: system calls, functions, locks, and what runs on a CPU besides threads. */
#include "export/perfetto/writer.h"

#include <inttypes.h>

static struct tr_str symbol_of(struct tr_pfw *w, uint64_t address)
{
	return tr_str_of(tr_trace_get_symbol(w->trace, address) ?:
				 tr_pfw_format(w, "0x%" PRIx64, address));
}

static uint64_t cpu_lane(struct tr_pfw *w, int cpu, const char *what, uint64_t start_ns,
			 uint64_t end_ns)
{
	uint64_t kernel = tr_pfw_named_track(w, 0, "Kernel", start_ns);

	return tr_pfw_lane(w, kernel, tr_pfw_format(w, "CPU %d %s", cpu, what), start_ns, end_ns);
}

static uint64_t thread_lane(struct tr_pfw *w, const struct tr_span *span, const char *name)
{
	return tr_pfw_lane(w, tr_pfw_thread_track(w, span->thread, TR_PFW_MAIN, span->start_ns),
			   name, span->start_ns, span->end_ns);
}

static void write_handler(struct tr_pfw *w, const struct tr_span *span, const char *track_name)
{
	struct tr_pfw_mark mark = { .ts_ns = span->start_ns,
				    .category = tr_span_kind_name(span->kind) };

	mark.track = cpu_lane(w, span->cpu, track_name, span->start_ns, span->end_ns);
	if (span->kind == TR_SPAN_TIMER)
		mark.name = symbol_of(w, span->id);
	else if (span->kind == TR_SPAN_IRQ || !*span->name)
		mark.name = tr_str_of(tr_pfw_format(w, "IRQ (%" PRId64 ")", span->id));
	else
		mark.name = tr_str_of(span->name);
	tr_pfw_write_slice(w, mark, span->end_ns);
}

/* A flow cannot join Perfetto's own scheduling slices, so each one gets a twin. */
static void write_running(struct tr_pfw *w, const struct tr_span *span)
{
	struct tr_pfw_mark mark = { .ts_ns = span->start_ns, .category = "running" };
	struct tr_pfw_cpu *cpu = &w->cpus[span->cpu];

	if (!cpu->flow)
		cpu->flow = ++w->last_id;
	mark.flow = cpu->flow;
	mark.track = thread_lane(w, span, "running");
	mark.name = tr_str_of(tr_pfw_format(w, "running on CPU %d", span->cpu));
	tr_pfw_write_slice(w, mark, span->end_ns);
}

static uint64_t get_lock_flow(struct tr_pfw *w, int64_t lock)
{
	uint64_t *entry = g_hash_table_lookup(w->lock_flows, &lock);

	if (!entry) {
		entry = g_new(uint64_t, 2);
		entry[0] = lock;
		entry[1] = ++w->last_id;
		g_hash_table_add(w->lock_flows, entry);
	}
	return entry[1];
}

static void write_lock(struct tr_pfw *w, const struct tr_span *span)
{
	bool wait = span->kind == TR_SPAN_LOCK_WAIT;
	const char *verb = wait ? "wait for" : "hold";
	struct tr_field fields[] = { { "lock", TR_FIELD_ADDRESS, .i = span->id },
				     { "owner_tid", TR_FIELD_INT, .i = 0 } };
	struct tr_pfw_mark mark = { .ts_ns = span->start_ns,
				    .type = PF_SLICE_BEGIN,
				    .category = tr_span_kind_name(span->kind),
				    .fields = fields,
				    .field_count = 1 };

	if (wait && span->owner)
		fields[mark.field_count++].i = span->owner->tid;
	/* From holder to holder; where a trace shows only the waits, from waiter to waiter. */
	if (!wait || !(w->kinds & TR_BIT(TR_EVENT_LOCK_ACQUIRE)))
		mark.flow = get_lock_flow(w, span->id);
	mark.track = thread_lane(w, span, wait ? "lock waits" : "locks held");
	mark.name = tr_str_of(span->name ? tr_pfw_format(w, "%s %s", verb, span->name) :
					   tr_pfw_format(w, "%s 0x%" PRIx64, verb, span->id));
	tr_pfw_write_mark(w, &mark);
	tr_pfw_write_end(w, mark.track, span->end_ns, span->cut);
}

/* Each CPU has an idle task of its own. */
static uint32_t *get_call_stack(struct tr_pfw *w, const struct tr_thread *thread, int cpu,
				uint64_t ts_ns, uint64_t *track)
{
	if (thread->tid) {
		*track = tr_pfw_thread_track(w, thread, TR_PFW_FUNCTIONS, ts_ns);
		return &tr_pfw_thread(w, thread)->function_depth;
	}
	*track = cpu_lane(w, cpu, "idle task", ts_ns, 0);
	return &w->cpus[cpu].idle_depth;
}

static void end_function(struct tr_pfw *w, const struct tr_span *span)
{
	uint64_t track;
	uint32_t *depth = get_call_stack(w, span->thread, span->cpu, span->start_ns, &track);

	for (; *depth > span->depth; --*depth)
		tr_pfw_write_end(w, track, span->end_ns, span->cut);
}

/* The tracker opens no call for a thread that may have events in a gap. */
static bool begin_function(struct tr_pfw *w, const struct tr_event *event,
			   const struct tr_thread *thread)
{
	struct tr_pfw_mark mark = { .ts_ns = event->ts_ns, .type = PF_SLICE_BEGIN };

	if (!thread->tid && (event->cpu < 0 || event->ts_ns < w->cpus[event->cpu].blind_ns))
		return false;
	if (thread->tid && event->ts_ns < w->blind_ns &&
	    tr_tracker_get_running(w->tracker, event->cpu) != thread)
		return false;

	++*get_call_stack(w, thread, event->cpu, event->ts_ns, &mark.track);
	mark.name = symbol_of(w, event->func.address);
	tr_pfw_write_mark(w, &mark);
	return true;
}

static void end_syscall(struct tr_pfw *w, const struct tr_thread *thread, uint64_t ts_ns,
			const struct tr_event *exit)
{
	struct tr_pfw_thread *state = tr_pfw_thread(w, thread);
	struct tr_pfw_mark mark = { .ts_ns = ts_ns,
				    .type = PF_SLICE_END,
				    .track = state->tracks[TR_PFW_SYSCALLS] };

	if (!state->in_syscall)
		return;
	state->in_syscall = false;
	if (!exit) {
		tr_pfw_write_end(w, mark.track, ts_ns, true);
		return;
	}
	mark.field_count = tr_cursor_get_fields(w->cursor, exit, &mark.fields);
	tr_pfw_write_mark(w, &mark);
}

static bool follow_syscall(struct tr_pfw *w, const struct tr_event *event,
			   const struct tr_thread *thread)
{
	const char *open = tr_tracker_get_syscall(w->tracker, thread);
	struct tr_pfw_thread *state = tr_pfw_thread(w, thread);
	struct tr_pfw_mark mark = { .ts_ns = event->ts_ns,
				    .type = PF_SLICE_BEGIN,
				    .category = "syscall" };
	bool named = event->syscall.name;

	if (w->has_ended) {
		end_syscall(w, thread, event->ts_ns, event);
		return true;
	}
	/* With both kinds of event on, the second entry is the same call. */
	if (state->in_syscall && open && named != state->syscall_named)
		return false;
	/* An open call returned at a time that the trace does not have, so it gets no length. */
	end_syscall(w, thread, state->syscall_ns, NULL);
	if (event->kind == TR_EVENT_SYSCALL_EXIT || !open)
		return false;

	state->in_syscall = true;
	state->syscall_named = named;
	state->syscall_ns = event->ts_ns;
	mark.track = tr_pfw_thread_track(w, thread, TR_PFW_SYSCALLS, event->ts_ns);
	mark.name = tr_str_of(
		g_str_has_prefix(open, "syscall_") ? open : tr_pfw_format(w, "sys_%s", open));
	mark.field_count = tr_cursor_get_fields(w->cursor, event, &mark.fields);
	tr_pfw_write_mark(w, &mark);
	return true;
}

bool tr_pfw_write_call(struct tr_pfw *w, const struct tr_event *event,
		       const struct tr_thread *thread)
{
	if (!thread)
		return false;
	if (event->kind == TR_EVENT_FUNC_ENTRY)
		return begin_function(w, event, thread);
	if (event->kind == TR_EVENT_FUNC_EXIT)
		return w->has_ended;
	return follow_syscall(w, event, thread);
}

void tr_pfw_write_span(struct tr_pfw *w, const struct tr_span *span)
{
	static const char *const handler_tracks[TR_N_SPAN_KINDS] = {
		[TR_SPAN_IRQ] = "interrupts",
		[TR_SPAN_IPI] = "IPIs",
		[TR_SPAN_TIMER] = "timers",
		[TR_SPAN_SCHEDULER] = "scheduler",
	};

	if (!span->cut) {
		w->ended = *span;
		w->has_ended = true;
	}
	if (span->kind == TR_SPAN_CPU && span->thread->tid)
		write_running(w, span);
	else if (span->kind == TR_SPAN_FUNCTION)
		end_function(w, span);
	else if (span->kind == TR_SPAN_SYSCALL && span->cut)
		end_syscall(w, span->thread, span->end_ns, NULL);
	else if (span->kind == TR_SPAN_LOCK_WAIT || span->kind == TR_SPAN_LOCK_HOLD)
		write_lock(w, span);
	else if (handler_tracks[span->kind] && !span->cut &&
		 !(span->kind == TR_SPAN_IRQ && w->is_linux))
		write_handler(w, span, handler_tracks[span->kind]);
}

void tr_pfw_write_instant(struct tr_pfw *w, const struct tr_event *event,
			  const struct tr_thread *thread)
{
	struct tr_pfw_mark mark = { .ts_ns = event->ts_ns,
				    .type = PF_INSTANT,
				    .name = tr_str_of(event->type->name) };

	if (thread && thread->tid)
		mark.track = tr_pfw_thread_track(w, thread, TR_PFW_MAIN, event->ts_ns);
	else
		mark.track = tr_pfw_named_track(w, 0, "Events of unknown threads", event->ts_ns);
	mark.field_count = tr_cursor_get_fields(w->cursor, event, &mark.fields);
	tr_pfw_write_mark(w, &mark);
}

void tr_pfw_write_counter(struct tr_pfw *w, const struct tr_event *event)
{
	uint64_t process = tr_pfw_process_track(w, event->counter.pid, event->ts_ns);
	struct tr_pfw_mark mark = { .ts_ns = event->ts_ns,
				    .type = PF_COUNTER,
				    .value = event->counter.value };
	const char *name = event->counter.name;

	if (event->counter.cpu != TR_NO_CPU)
		name = tr_pfw_format(w, "CPU %d %s", event->counter.cpu, name);
	mark.track = tr_pfw_counter_track(w, process, name, event->ts_ns);
	tr_pfw_write_mark(w, &mark);
}
