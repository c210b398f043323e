/* The text that ftrace prints, which chrome://tracing and Android's tools read. */
#include "base/text.h"
#include "export/export.h"
#include "export/switches.h"

#include <inttypes.h>

#define NS_PER_S 1000000000
#define FLUSH_BYTES ((size_t)64 << 10)

struct systrace {
	struct tr_trace *trace;
	struct tr_tracker *tracker;
	tr_switches *switches;
	struct tr_export_counts *counts;
	FILE *out;
	GString *lines, *text;
	char syscall[128]; /* the name of the current event, if it is a system call's */
};

static void append_str(GString *out, struct tr_str text)
{
	tr_text_append_printable(out, text.size ? text.data : "", (gssize)tr_str_len(text));
}

static void begin_line(struct systrace *to, const struct tr_thread *thread, int cpu, uint64_t ts_ns,
		       enum tr_context_level context, const char *name)
{
	const char *flags = context >= TR_IN_IRQ     ? "..h." :
			    context == TR_IN_SOFTIRQ ? "..s." :
						       "....";

	append_str(to->lines, tr_str_of(thread ? thread->name : "<idle>"));
	g_string_append_printf(to->lines, "-%d ", thread ? thread->tid : 0);
	if (thread && thread->pid > 0 && !tr_trace_get_info(to->trace)->os)
		g_string_append_printf(to->lines, "(%5d)", thread->pid);
	else
		g_string_append(to->lines, "(-----)");
	g_string_append_printf(to->lines, " [%03d] %s %" PRIu64 ".%09" PRIu64 ": ", MAX(cpu, 0),
			       flags, ts_ns / NS_PER_S, ts_ns % NS_PER_S);
	/* The name ends at the first colon, and LTTng's user events have one. */
	for (; *name; name++)
		g_string_append_c(to->lines, g_ascii_isalnum(*name) ? *name : '_');
	g_string_append(to->lines, ": ");
}

static void flush(struct systrace *to)
{
	to->counts->bytes += fwrite(to->lines->str, 1, to->lines->len, to->out);
	g_string_truncate(to->lines, 0);
}

static void end_line(struct systrace *to)
{
	g_string_append_c(to->lines, '\n');
	if (to->lines->len >= FLUSH_BYTES)
		flush(to);
}

static void write_switch(void *data, int cpu, uint64_t ts_ns, const struct tr_switch *sw)
{
	struct systrace *to = data;

	begin_line(to, tr_threads_find(tr_tracker_get_threads(to->tracker), sw->prev_tid), cpu,
		   ts_ns, TR_IN_TASK, "sched_switch");
	g_string_append(to->lines, "prev_comm=");
	append_str(to->lines, sw->prev_name);
	g_string_append_printf(
		to->lines, " prev_pid=%d prev_prio=%d prev_state=%s ==> next_comm=", sw->prev_tid,
		sw->prev_prio, tr_state_letter(sw->prev_state ?: TR_STATE_SLEEPING));
	append_str(to->lines, sw->next_name);
	g_string_append_printf(to->lines, " next_pid=%d next_prio=%d", sw->next_tid, sw->next_prio);
	end_line(to);
}

static const char *format_wakeup(struct systrace *to, const struct tr_event *event)
{
	const struct tr_task *task = &event->task;
	const struct tr_thread *woken =
		tr_threads_find(tr_tracker_get_threads(to->tracker), task->tid);

	g_string_append_printf(to->text, "comm=%s pid=%d prio=%d target_cpu=%03d",
			       woken ? woken->name : TR_UNNAMED, task->tid,
			       tr_prio_or_normal(task->prio), MAX(task->target_cpu, 0));
	if (event->kind == TR_EVENT_WAKEUP_NEW)
		return "sched_wakeup_new";
	return event->kind == TR_EVENT_WAKING ? "sched_waking" : "sched_wakeup";
}

static const char *format_softirq(struct systrace *to, const struct tr_event *event,
				  const char *name)
{
	g_string_append_printf(to->text, "vec=%d [action=%s]", event->irq.number,
			       tr_softirq_name(event->irq.number) ?: "UNKNOWN");
	return name;
}

static const struct tr_field *find_field(struct tr_cursor *cursor, const struct tr_event *event,
					 const char *name)
{
	const struct tr_field *fields;
	size_t count = tr_cursor_get_fields(cursor, event, &fields);

	for (size_t i = 0; i < count; i++) {
		if (g_str_equal(fields[i].name, name))
			return &fields[i];
	}
	return NULL;
}

static const char *format_exit(struct systrace *to, struct tr_cursor *cursor,
			       const struct tr_event *event)
{
	const struct tr_field *handled = find_field(cursor, event, "ret");

	g_string_append_printf(to->text, "irq=%d ret=%s", event->irq.number,
			       !handled || handled->u ? "handled" : "unhandled");
	return "irq_handler_exit";
}

/* LTTng says "tid" where Linux says "pid", and counts priorities from another zero. */
static const char *format_task(struct systrace *to, struct tr_cursor *cursor,
			       const struct tr_event *event, const struct tr_thread *writer)
{
	const struct tr_task *task = &event->task;
	g_autofree char *name =
		g_strndup(task->name.size ? task->name.data : "", tr_str_len(task->name));
	const struct tr_field *origin;

	if (tr_trace_get_info(to->trace)->os ||
	    (!find_field(cursor, event, "tid") && !find_field(cursor, event, "child_tid")))
		tr_cursor_append_text(cursor, event, to->text);
	else if (event->kind == TR_EVENT_FORK)
		g_string_append_printf(to->text, "comm=%s pid=%d child_comm=%s child_pid=%d",
				       writer ? writer->name : TR_UNNAMED, task->parent_tid, name,
				       task->tid);
	else if (event->kind == TR_EVENT_EXEC)
		g_string_append_printf(to->text, "filename=%s pid=%d old_pid=%d", name, task->tid,
				       task->parent_tid);
	else if (event->kind == TR_EVENT_MIGRATE &&
		 (origin = find_field(cursor, event, "orig_cpu")))
		g_string_append_printf(to->text, "comm=%s pid=%d prio=%d orig_cpu=%d dest_cpu=%d",
				       name, task->tid, tr_prio_or_normal(task->prio),
				       (int)origin->i, task->target_cpu);
	else
		g_string_append_printf(to->text, "comm=%s pid=%d prio=%d", name, task->tid,
				       tr_prio_or_normal(task->prio));
	return event->type->name;
}

static const char *format_syscall(struct systrace *to, struct tr_cursor *cursor,
				  const struct tr_event *event)
{
	bool is_entry = event->kind == TR_EVENT_SYSCALL_ENTRY;
	const char *prefix = is_entry ? "sys_enter" : "sys_exit";
	const char *call =
		event->syscall.name ?: tr_trace_get_syscall(to->trace, event->syscall.number);

	if (g_str_has_prefix(event->type->name, prefix)) {
		tr_cursor_append_text(cursor, event, to->text);
		return event->type->name;
	}
	if (!call) {
		g_string_append_printf(to->text, "id=%d ", event->syscall.number);
		tr_cursor_append_text(cursor, event, to->text);
		return prefix;
	}
	tr_cursor_append_text(cursor, event, to->text);
	g_snprintf(to->syscall, sizeof(to->syscall), "%s_%s", prefix, call);
	return to->syscall;
}

/* The events that viewers interpret get Linux's name and text, whichever tracer wrote them. */
static const char *format_event(struct systrace *to, struct tr_cursor *cursor,
				const struct tr_event *event, const struct tr_thread *writer)
{
	switch (event->kind) {
	case TR_EVENT_WAKING:
	case TR_EVENT_WAKEUP:
	case TR_EVENT_WAKEUP_NEW:
		return format_wakeup(to, event);
	case TR_EVENT_FORK:
	case TR_EVENT_EXEC:
	case TR_EVENT_EXIT:
	case TR_EVENT_FREE:
	case TR_EVENT_MIGRATE:
		return tr_event_is_derived(event) ? NULL : format_task(to, cursor, event, writer);
	case TR_EVENT_IRQ_ENTRY:
		g_string_append_printf(to->text, "irq=%d name=%.*s", event->irq.number,
				       (int)tr_str_len(event->irq.name),
				       event->irq.name.size ? event->irq.name.data : "");
		return "irq_handler_entry";
	case TR_EVENT_IRQ_EXIT:
		return format_exit(to, cursor, event);
	case TR_EVENT_SOFTIRQ_RAISE:
		return format_softirq(to, event, "softirq_raise");
	case TR_EVENT_SOFTIRQ_ENTRY:
		return format_softirq(to, event, "softirq_entry");
	case TR_EVENT_SOFTIRQ_EXIT:
		return format_softirq(to, event, "softirq_exit");
	case TR_EVENT_SYSCALL_ENTRY:
	case TR_EVENT_SYSCALL_EXIT:
		return format_syscall(to, cursor, event);
	case TR_EVENT_FREQUENCY:
	case TR_EVENT_IDLE:
		g_string_append_printf(to->text, "state=%u cpu_id=%d", (uint32_t)event->power.value,
				       event->power.cpu);
		return event->kind == TR_EVENT_IDLE ? "cpu_idle" : "cpu_frequency";
	case TR_EVENT_MARKER:
		g_string_append_len(to->text,
				    event->marker.text.size ? event->marker.text.data : "",
				    (gssize)tr_str_len(event->marker.text));
		return "tracing_mark_write";
	case TR_EVENT_GAP:
		g_string_append_printf(to->text, "cause=%s count=%" PRId64 " duration_ns=%" PRIu64,
				       event->gap.cause ?: "lost", event->gap.count,
				       event->gap.end_ns - event->ts_ns);
		if (event->cpu < 0)
			g_string_append(to->text, " cpu=all");
		return tr_gap_is_clock_step(&event->gap) ? "clock_step" : "lost_events";
	case TR_EVENT_SWITCH:
		tr_cursor_append_text(cursor, event, to->text);
		return "sched_switch_in_gap";
	default:
		if (tr_event_is_derived(event))
			return NULL;
		tr_cursor_append_text(cursor, event, to->text);
		return event->type->name;
	}
}

static void on_event(void *data, struct tr_cursor *cursor, const struct tr_event *event,
		     const struct tr_thread *thread)
{
	struct systrace *to = data;
	const char *name;

	to->counts->events += !tr_event_is_derived(event);
	if (tr_switches_follow(to->switches, event))
		return;

	g_string_truncate(to->text, 0);
	name = format_event(to, cursor, event, thread);
	if (!name)
		return;
	/* As an event of CPU 0, a polled counter would show that the kernel was still traced. */
	if (event->kind == TR_EVENT_COUNTER && event->cpu < 0)
		g_string_append(to->lines, "# ");
	begin_line(to, thread, event->cpu, event->ts_ns, event->context, name);
	append_str(to->lines, tr_str_of(g_strchomp(to->text->str)));
	end_line(to);
}

static bool can_write(void *data, struct tr_cursor *cursor, const struct tr_batch *batch)
{
	return !ferror(((struct systrace *)data)->out);
}

/* The tracer's counts, which also cover the loss that no gap shows. */
static void write_stated_loss(struct systrace *to)
{
	const struct tr_loss *loss = &tr_trace_get_info(to->trace)->loss;

	for (size_t i = 0; i < tr_loss_count_details(loss); i++) {
		const struct tr_loss_detail *detail = tr_loss_get_detail(loss, i);

		g_string_append(to->lines, "# loss: cause=");
		append_str(to->lines, tr_str_of(detail->cause));
		g_string_append_printf(to->lines, " cpu=%d count=%" PRId64, detail->cpu,
				       detail->events);
		end_line(to);
	}
}

bool tr_export_systrace(struct tr_trace *trace, struct tr_cursor *cursor, FILE *out,
			struct tr_export_counts *counts, GError **error)
{
	struct systrace to = { .trace = trace, .counts = counts, .out = out };
	struct tr_sink sink = {
		.data = &to, .events = TR_ALL_KINDS, .event = on_event, .batch = can_write
	};
	g_autoptr(tr_tracker) tracker = to.tracker = tr_tracker_new(trace, &sink);
	g_autoptr(tr_switches) switches = to.switches = tr_switches_new(tracker, write_switch, &to);
	g_autoptr(GString) lines = g_string_new("# tracer: nop\n#\n");
	g_autoptr(GString) text = g_string_new(NULL);

	to.lines = lines;
	to.text = text;
	if (!tr_tracker_run(tracker, cursor, error))
		return false;
	write_stated_loss(&to);
	if (tr_cursor_get_partial(cursor))
		g_string_append(lines, "# " TR_EXPORT_PARTIAL "\n");
	flush(&to);
	counts->added_switches = tr_switches_count_added(switches);
	return true;
}
