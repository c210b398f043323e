/* Events that Perfetto interprets, by their numbers in schema.txt, and all others as generic. */
#include "export/perfetto/writer.h"

#include "trace/meaning.h"
#include "trace/perfetto/schema.h"

#define MAX_OPEN_HANDLERS 16

struct handler {
	uint64_t ts_ns;
	const char *event_name;
	int32_t tid, number;
	bool soft;
	char name[64];
};

void tr_pfw_write_switch(void *w, int cpu, uint64_t ts_ns, const struct tr_switch *sw)
{
	struct tr_pfw_record record =
		tr_pfw_begin_record(w, cpu, ts_ns, sw->prev_tid, PF_FTRACE_SCHED_SWITCH);

	tr_pb_put_str(record.out, 1, sw->prev_name);
	tr_pb_put(record.out, 2, sw->prev_tid);
	tr_pb_put(record.out, 3, sw->prev_prio);
	tr_pb_put(record.out, 4, sw->prev_state_raw);
	tr_pb_put_str(record.out, 5, sw->next_name);
	tr_pb_put(record.out, 6, sw->next_tid);
	tr_pb_put(record.out, 7, sw->next_prio);
	tr_pfw_end_record(w, &record);
}

static const struct tr_thread *get_subject(const struct tr_pfw *w, const struct tr_event *event)
{
	return tr_threads_find(tr_tracker_get_threads(w->tracker), event->task.tid);
}

static void write_task(struct tr_pfw *w, const struct tr_event *event, int32_t tid, uint32_t number)
{
	struct tr_pfw_record record = tr_pfw_begin_record(w, event->cpu, event->ts_ns, tid, number);
	const struct tr_task *task = &event->task;

	tr_pb_put_str(record.out, 1,
		      task->name.size ? task->name : tr_str_of(get_subject(w, event)->name));
	tr_pb_put(record.out, 2, task->tid);
	tr_pb_put(record.out, 3, tr_prio_or_normal(task->prio));
	if (number != PF_FTRACE_PROCESS_FREE)
		tr_pb_put(record.out, 5, task->target_cpu < 0 ? record.cpu : task->target_cpu);
	tr_pfw_end_record(w, &record);
}

/* Perfetto starts a new thread, and makes it runnable, only on task_newtask. */
static bool announce(struct tr_pfw *w, const struct tr_event *event, const struct tr_thread *thread)
{
	const struct tr_thread *parent = thread->parent;
	int32_t pid = tr_pfw_pid(w, thread), creator = parent ? parent->tid : 0;
	struct tr_pfw_record record;

	if (tr_pfw_thread(w, thread)->announced || !thread->born_ns)
		return false;
	tr_pfw_thread(w, thread)->announced = true;

	if (pid != thread->tid && (!parent || tr_pfw_pid(w, parent) != pid))
		creator = pid;
	record = tr_pfw_begin_record(w, event->cpu, event->ts_ns, creator, PF_FTRACE_TASK_NEWTASK);
	tr_pb_put(record.out, 1, thread->tid);
	tr_pb_put_text(record.out, 2, thread->name);
	tr_pb_put(record.out, 3, pid == thread->tid ? 0 : TR_CLONE_THREAD);
	tr_pfw_end_record(w, &record);
	/* At the same time it would be sorted first, and name the id's last owner. */
	tr_pfw_write_identity(w, thread, event->ts_ns + 1);
	return true;
}

static bool write_thread_event(struct tr_pfw *w, const struct tr_event *event, int32_t tid)
{
	const struct tr_thread *thread = get_subject(w, event);

	if (!thread)
		return false;

	switch (event->kind) {
	case TR_EVENT_WAKING:
		write_task(w, event, tid, PF_FTRACE_SCHED_WAKING);
		return true;
	case TR_EVENT_WAKEUP:
		/* Only sched_waking ends a sleep in Perfetto. */
		if (w->woken)
			write_task(w, event, w->waker.thread ? w->waker.thread->tid : tid,
				   PF_FTRACE_SCHED_WAKING);
		write_task(w, event, tid, PF_FTRACE_SCHED_WAKEUP);
		return true;
	case TR_EVENT_WAKEUP_NEW:
		announce(w, event, thread);
		write_task(w, event, tid, PF_FTRACE_SCHED_WAKEUP_NEW);
		return true;
	case TR_EVENT_FORK:
		return announce(w, event, thread) && g_str_equal(event->type->name, "task_newtask");
	default:
		/* Freeing is deferred, so the id may have a new owner, which must not be ended. */
		if (!thread->ended_ns ||
		    tr_tracker_get_state(w->tracker, thread) == TR_STATE_RUNNING)
			return false;
		write_task(w, event, tid, PF_FTRACE_PROCESS_FREE);
		return true;
	}
}

static void put_field(struct tr_pb_out *out, const struct tr_field *field)
{
	size_t entry = tr_pb_begin(out, PF_GENERIC_FIELD);
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	tr_pb_put_text(out, PF_GENERIC_NAME, field->name);
	if (field->type == TR_FIELD_STRING)
		tr_pb_put_text(out, PF_GENERIC_STR, field->s);
	else if (field->type == TR_FIELD_DOUBLE)
		tr_pb_put_text(out, PF_GENERIC_STR, g_ascii_dtostr(text, sizeof(text), field->d));
	else
		tr_pb_put(out, field->type == TR_FIELD_INT ? PF_GENERIC_INT : PF_GENERIC_UINT,
			  field->u);
	tr_pb_end(out, entry);
}

/* An entry that never got its exit would make a slice that never ends. */
static void write_unpaired(struct tr_pfw *w, int cpu, const struct handler *handler)
{
	struct tr_pfw_record record =
		tr_pfw_begin_record(w, cpu, handler->ts_ns, handler->tid, PF_FTRACE_GENERIC);

	tr_pb_put_text(record.out, PF_GENERIC_NAME, handler->event_name);
	put_field(record.out, &(struct tr_field){ handler->soft ? "vec" : "irq", TR_FIELD_INT,
						  .i = handler->number });
	if (!handler->soft)
		put_field(record.out,
			  &(struct tr_field){ "name", TR_FIELD_STRING, .s = handler->name });
	tr_pfw_end_record(w, &record);
}

void tr_pfw_drop_handlers(struct tr_pfw *w, int cpu)
{
	g_autoptr(GArray) handlers = g_steal_pointer(&w->cpus[cpu].handlers);

	for (size_t i = 0; handlers && i < handlers->len; i++)
		write_unpaired(w, cpu, &g_array_index(handlers, struct handler, i));
}

static void hold_entry(struct tr_pfw *w, const struct tr_event *event, int32_t tid)
{
	struct tr_pfw_cpu *cpu = &w->cpus[event->cpu];
	struct handler handler = { event->ts_ns,
				   event->type->name,
				   tid,
				   event->irq.number,
				   event->kind == TR_EVENT_SOFTIRQ_ENTRY,
				   "" };

	if (!handler.soft && event->irq.name.size)
		memcpy(handler.name, event->irq.name.data,
		       MIN(tr_str_len(event->irq.name), sizeof(handler.name) - 1));
	if (!cpu->handlers)
		cpu->handlers = g_array_new(false, false, sizeof(handler));
	if (cpu->handlers->len == MAX_OPEN_HANDLERS) {
		write_unpaired(w, event->cpu, &g_array_index(cpu->handlers, struct handler, 0));
		g_array_remove_index(cpu->handlers, 0);
	}
	g_array_append_val(cpu->handlers, handler);
}

static bool take_entry(struct tr_pfw *w, const struct tr_span *span, struct handler *handler)
{
	GArray *handlers = w->cpus[span->cpu].handlers;

	for (size_t i = handlers ? handlers->len : 0; i-- > 0;) {
		*handler = g_array_index(handlers, struct handler, i);
		if (handler->ts_ns == span->start_ns && handler->number == span->id &&
		    handler->soft == (span->kind == TR_SPAN_SOFTIRQ)) {
			g_array_remove_index(handlers, i);
			return true;
		}
	}
	return false;
}

static bool write_handler(struct tr_pfw *w, const struct tr_event *exit, int32_t tid)
{
	struct tr_pfw_record record;
	const struct tr_field *fields;
	struct handler entry;

	if (!w->has_ended || !take_entry(w, &w->ended, &entry))
		return false;

	record = tr_pfw_begin_record(w, exit->cpu, entry.ts_ns, entry.tid,
				     entry.soft ? PF_FTRACE_SOFTIRQ_ENTRY : PF_FTRACE_IRQ_ENTRY);
	tr_pb_put(record.out, 1, entry.number);
	if (!entry.soft)
		tr_pb_put_text(record.out, 2, w->ended.name);
	tr_pfw_end_record(w, &record);

	record = tr_pfw_begin_record(w, exit->cpu, exit->ts_ns, tid,
				     entry.soft ? PF_FTRACE_SOFTIRQ_EXIT : PF_FTRACE_IRQ_EXIT);
	tr_pb_put(record.out, 1, entry.number);
	for (size_t i = entry.soft ? 0 : tr_cursor_get_fields(w->cursor, exit, &fields); i-- > 0;) {
		if (fields[i].type != TR_FIELD_STRING && g_str_equal(fields[i].name, "ret"))
			tr_pb_put(record.out, 2, fields[i].u);
	}
	tr_pfw_end_record(w, &record);
	return true;
}

static bool write_interrupt(struct tr_pfw *w, const struct tr_event *event, int32_t tid)
{
	bool hard = event->kind == TR_EVENT_IRQ_ENTRY || event->kind == TR_EVENT_IRQ_EXIT;
	struct tr_pfw_record record;

	if (!w->is_linux || event->cpu < 0 || (!hard && !tr_softirq_name(event->irq.number)))
		return false;
	if (event->kind == TR_EVENT_IRQ_EXIT || event->kind == TR_EVENT_SOFTIRQ_EXIT)
		return write_handler(w, event, tid);
	if (event->kind != TR_EVENT_SOFTIRQ_RAISE) {
		hold_entry(w, event, tid);
		return true;
	}
	record = tr_pfw_begin_record(w, event->cpu, event->ts_ns, tid, PF_FTRACE_SOFTIRQ_RAISE);
	tr_pb_put(record.out, 1, event->irq.number);
	tr_pfw_end_record(w, &record);
	return true;
}

static bool write_power(struct tr_pfw *w, const struct tr_event *event, int32_t tid)
{
	struct tr_pfw_record record;

	if (event->power.cpu < 0 || event->power.cpu >= TR_PFW_MAX_CPUS)
		return false;
	record = tr_pfw_begin_record(w, event->cpu, event->ts_ns, tid,
				     event->kind == TR_EVENT_IDLE ? PF_FTRACE_CPU_IDLE :
								    PF_FTRACE_CPU_FREQUENCY);
	tr_pb_put(record.out, 1, (uint32_t)event->power.value);
	tr_pb_put(record.out, 2, event->power.cpu);
	tr_pfw_end_record(w, &record);
	return true;
}

bool tr_pfw_write_native(struct tr_pfw *w, const struct tr_event *event, int32_t tid)
{
	switch (event->kind) {
	case TR_EVENT_WAKING:
	case TR_EVENT_WAKEUP:
	case TR_EVENT_WAKEUP_NEW:
	case TR_EVENT_FORK:
	case TR_EVENT_FREE:
		return write_thread_event(w, event, tid);
	case TR_EVENT_IRQ_ENTRY ... TR_EVENT_SOFTIRQ_EXIT:
		return write_interrupt(w, event, tid);
	case TR_EVENT_FREQUENCY:
	case TR_EVENT_IDLE:
		return write_power(w, event, tid);
	default:
		return false;
	}
}

/* Perfetto draws these on tracks of their own, and they pair with nothing across a gap. */
static const struct tr_pf_layout *find_layout(struct tr_pfw *w, const struct tr_event_type *type)
{
	static const char *const drawn[] = {
		"cpu_frequency_limits",
		"gpu_frequency",
		"clock_set_rate",
		"clock_enable",
		"clock_disable",
		"thermal_temperature",
		"cdev_update",
		"drm_vblank_event",
		"drm_vblank_event_delivered",
		NULL,
	};

	while (w->layouts->len <= type->index) {
		const char *name = tr_trace_get_type(w->trace, w->layouts->len)->name;

		g_ptr_array_add(w->layouts, g_strv_contains(drawn, name) ?
						    (void *)tr_pf_layout_by_name(name) :
						    NULL);
	}
	return g_ptr_array_index(w->layouts, type->index);
}

static uint32_t number_in(const struct tr_pf_layout *layout, const struct tr_field *field)
{
	for (size_t i = 0; field->type != TR_FIELD_DOUBLE && i < layout->members->len; i++) {
		const struct tr_pf_member *member =
			&g_array_index(layout->members, struct tr_pf_member, i);

		if (g_str_equal(member->name, field->name) &&
		    (member->type == TR_FIELD_STRING) == (field->type == TR_FIELD_STRING))
			return member->number;
	}
	return 0;
}

/* The field whose address names a span of this event, or "". */
static const char *get_function_field(const struct tr_event_type *type)
{
	if (g_str_equal(type->name, "initcall_start") || g_str_equal(type->name, "initcall_finish"))
		return "func";
	return g_str_equal(type->name, "workqueue_execute_start") ? "function" : "";
}

/* The file has no symbols, so a function goes by its name, as in Perfetto's own recordings. */
static void put_function(struct tr_pfw *w, struct tr_pb_out *out, const struct tr_field *field)
{
	const char *name =
		field->type == TR_FIELD_STRING ? NULL : tr_trace_get_symbol(w->trace, field->u);

	/* An address inside another function is that of code which has been freed. */
	if (name && name != tr_trace_get_symbol(w->trace, field->u - 1))
		put_field(out, &(struct tr_field){ field->name, TR_FIELD_STRING, .s = name });
	else
		put_field(out, field);
}

void tr_pfw_write_generic(struct tr_pfw *w, const struct tr_event *event, int32_t tid)
{
	const struct tr_pf_layout *layout = find_layout(w, event->type);
	const char *function = get_function_field(event->type);
	const struct tr_field *fields;
	size_t count = tr_cursor_get_fields(w->cursor, event, &fields);
	struct tr_pfw_record record;

	/* A field that Perfetto has no number for would be lost. */
	for (size_t i = 0; layout && i < count; i++) {
		if (!number_in(layout, &fields[i]))
			layout = NULL;
	}

	record = tr_pfw_begin_record(w, event->cpu, event->ts_ns, tid,
				     layout ? layout->number : PF_FTRACE_GENERIC);
	if (!layout)
		tr_pb_put_text(record.out, PF_GENERIC_NAME, event->type->name);
	for (size_t i = 0; i < count; i++) {
		if (*function && g_str_equal(fields[i].name, function))
			put_function(w, record.out, &fields[i]);
		else if (!layout)
			put_field(record.out, &fields[i]);
		else if (fields[i].type == TR_FIELD_STRING)
			tr_pb_put_text(record.out, number_in(layout, &fields[i]), fields[i].s);
		else
			tr_pb_put(record.out, number_in(layout, &fields[i]), fields[i].u);
	}
	if (!layout && tr_type_is_printk(event->type)) {
		g_autoptr(GString) text = g_string_new(NULL);

		tr_cursor_append_text(w->cursor, event, text);
		put_field(record.out,
			  &(struct tr_field){ "message", TR_FIELD_STRING, .s = text->str });
	}
	tr_pfw_end_record(w, &record);
}
