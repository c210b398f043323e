/* The spans of every track type as track events, and the events that are instants. */
#include "export/perfetto/writer.h"

#include "analysis/labels.h"

#include <inttypes.h>

/*
 * Perfetto sorts by time alone, so a slice that can share its start with one inside it must be
 * written as it begins. So must one that shows the fields of its events.
 */
bool tr_pfw_is_stacked(const struct tr_span *span)
{
	return !span->track && !tr_kind_has(span->kind, TR_TRACK_HANDLER) &&
	       tr_kind_has(span->kind, TR_TRACK_NESTS | TR_TRACK_RESULT);
}

/* What a program marked on a named track can have fields too. */
static bool is_written_in_halves(const struct tr_span *span)
{
	return tr_pfw_is_stacked(span) || (span->track && tr_kind_has(span->kind, TR_TRACK_MARKED));
}

/*
 * Whether a span is all that the file holds of the event that makes it. Any other is only drawn
 * for the UI, and a reader of the file works from the kernel's events.
 */
static bool is_read_back(const struct tr_pfw *w, const struct tr_span *span)
{
	const struct tr_event *event = tr_tracker_get_event(w->tracker);

	if (!event || span->cut)
		return false;
	if (event->kind == TR_EVENT_COUNTER)
		return true;
	return tr_kind_has(span->kind, TR_TRACK_MARKED) &&
	       (event->kind == TR_EVENT_USER || event->cpu == TR_NO_CPU);
}

/* Gives the mark the arguments and flows of the present event, if that is such a marker. */
static void add_marker(struct tr_pfw *w, const struct tr_span *span, struct tr_pfw_mark *mark)
{
	const struct tr_event *event = tr_tracker_get_event(w->tracker);

	if (!event || event->kind != TR_EVENT_MARKER || !event->marker.parts ||
	    !tr_kind_has(span->kind, TR_TRACK_MARKED))
		return;
	mark->marker = event->marker.parts;
	mark->field_count = tr_cursor_get_fields(w->cursor, event, &mark->fields);
}

static uint64_t get_cpu_track(struct tr_pfw *w, const struct tr_span *span, const char *what,
			      unsigned int row)
{
	uint64_t kernel = tr_pfw_named_track(w, 0, "Kernel", span->start_ns);

	return tr_pfw_row(w, kernel, tr_pfw_format(w, "CPU %d %s", span->cpu, what), row,
			  span->start_ns);
}

static uint64_t get_parent(struct tr_pfw *w, const struct tr_span *span)
{
	int32_t pid = span->track->pid;

	/* A program's own word for its process can be that of a namespace. */
	if (pid != TR_NO_TID && span->thread && span->thread->tid)
		pid = tr_pfw_pid(w, span->thread);
	return tr_pfw_process_track(w, pid, span->start_ns) ?:
		       tr_pfw_named_track(w, 0, tr_span_get_type(span)->title, span->start_ns);
}

static uint64_t get_track(struct tr_pfw *w, const struct tr_span *span)
{
	const struct tr_track_type *type = tr_span_get_type(span);
	const char *title = type->row_title && *type->row_title ? type->row_title : type->title;

	if (span->track && type->shape == TR_COUNTER)
		return tr_pfw_counter_track(w, get_parent(w, span), span->track, span->start_ns);
	if (span->track)
		return tr_pfw_row(w, get_parent(w, span), span->track->name, span->row,
				  span->start_ns);
	if (type->flags & TR_TRACK_OF_CPU || !span->thread)
		return get_cpu_track(w, span, title, span->row);
	if (type->shape == TR_INSTANTS)
		return tr_pfw_thread_track(w, span->thread, span->start_ns);
	if (!span->thread->tid)
		return get_cpu_track(w, span, "idle task", tr_pfw_is_stacked(span) ? 0 : span->row);
	if (tr_pfw_is_stacked(span))
		return tr_pfw_stack_track(w, span);
	return tr_pfw_row(w, tr_pfw_thread_track(w, span->thread, span->start_ns), title, span->row,
			  span->start_ns);
}

/* Valid until the next tr_pfw_format(). */
static struct tr_str get_name(struct tr_pfw *w, const struct tr_span *span)
{
	const struct tr_track_type *type = tr_span_get_type(span);
	const char *name = tr_span_get_name(w->trace, span->kind, span->id, span->name);
	const char *prefix = type->prefix ?: "";

	if (type->flags & TR_TRACK_MARKED)
		return tr_str_of(name ?: "");
	if (type->flags & TR_TRACK_BY_THREAD)
		return tr_str_of(name ?: type->singular);
	if (span->kind == TR_SPAN_IRQ || (span->kind == TR_SPAN_IPI && !name))
		return tr_str_of(tr_pfw_format(w, "IRQ (%" PRId64 ")", span->id));
	/* A stand-in such as "syscall_999" says already what it is. */
	if (name && (!*prefix || g_str_has_prefix(name, type->name)))
		return tr_str_of(name);
	return tr_str_of(
		tr_pfw_format(w, "%s%s", prefix, name ?: tr_span_id_text(span->kind, span->id).s));
}

static struct tr_pfw_mark mark_of(struct tr_pfw *w, const struct tr_span *span, int mark_type)
{
	const struct tr_track_type *type = tr_span_get_type(span);
	struct tr_pfw_mark mark = { .ts_ns = span->start_ns,
				    .type = mark_type,
				    .is_read_back = is_read_back(w, span) };

	/* What programs marked, and the calls of a graph, have no category in Perfetto's own. */
	if (type->shape == TR_SLICES &&
	    (!(type->flags & TR_TRACK_NESTS) || type->flags & TR_TRACK_HANDLER))
		mark.category = type->name;
	mark.track = get_track(w, span);
	if (type->shape != TR_COUNTER)
		mark.name = get_name(w, span);
	return mark;
}

/* A flow cannot join Perfetto's own scheduling slices, so each one gets a twin. */
static void write_running(struct tr_pfw *w, const struct tr_span *span)
{
	struct tr_pfw_mark mark = { .ts_ns = span->start_ns, .category = "running" };
	struct tr_pfw_cpu *cpu = &w->cpus[span->cpu];

	if (!cpu->flow)
		cpu->flow = ++w->last_id;
	mark.flow = cpu->flow;
	mark.track = tr_pfw_named_track(w, tr_pfw_thread_track(w, span->thread, span->start_ns),
					"running", span->start_ns);
	mark.name = tr_str_of(tr_pfw_format(w, "running on CPU %d", span->cpu));
	tr_pfw_write_slice(w, mark, span->end_ns);
}

/* From holder to holder; where a trace shows only the waits, from waiter to waiter. */
static uint64_t get_flow(struct tr_pfw *w, const struct tr_span *span)
{
	uint64_t *entry;

	if (!tr_kind_has(span->kind, TR_TRACK_LINKED) ||
	    (tr_kind_has(span->kind, TR_TRACK_WAITING) && w->has_holders))
		return 0;

	entry = g_hash_table_lookup(w->flows, &span->id);
	if (!entry) {
		entry = g_new(uint64_t, 2);
		entry[0] = span->id;
		entry[1] = ++w->last_id;
		g_hash_table_add(w->flows, entry);
	}
	return entry[1];
}

static size_t add_args(const struct tr_span *span, struct tr_field *fields)
{
	const struct tr_track_type *type = tr_span_get_type(span);
	size_t count = 0;

	for (unsigned int i = 0; i < tr_track_type_count_args(type); i++) {
		if (span->args[i] != -1)
			fields[count++] = (struct tr_field){ type->args[i].name, TR_FIELD_INT,
							     .i = span->args[i] };
	}
	return count;
}

static void write_whole(struct tr_pfw *w, const struct tr_span *span)
{
	uint64_t flow = get_flow(w, span);
	struct tr_pfw_mark mark = mark_of(w, span, PF_SLICE_BEGIN);
	struct tr_field fields[TR_MAX_SPAN_ARGS + 4];
	size_t count = add_args(span, fields);

	if (tr_kind_has(span->kind, TR_TRACK_LINKED))
		fields[count++] = (struct tr_field){ "lock", TR_FIELD_ADDRESS, .i = span->id };
	if (tr_kind_has(span->kind, TR_TRACK_WAITING) && span->other)
		fields[count++] =
			(struct tr_field){ "owner_tid", TR_FIELD_INT, .i = span->other->tid };
	if (tr_kind_has(span->kind, TR_TRACK_BY_PROCESS) && span->track && span->thread)
		fields[count++] = (struct tr_field){ "tid", TR_FIELD_INT, .i = span->thread->tid };
	if (span->has_ret && span->ret)
		fields[count++] = (struct tr_field){ "ret", TR_FIELD_INT, .i = span->ret };
	mark.flow = flow;
	mark.fields = fields;
	mark.field_count = count;
	mark.is_read_back = false;
	tr_pfw_write_mark(w, &mark);
	tr_pfw_write_end(w, mark.track, span->end_ns, span->cut);
}

void tr_pfw_begin_span(struct tr_pfw *w, const struct tr_span *span)
{
	struct tr_pfw_mark mark;

	if (!is_written_in_halves(span))
		return;

	mark = mark_of(w, span, PF_SLICE_BEGIN);
	if (tr_kind_has(span->kind, TR_TRACK_RESULT))
		mark.field_count = tr_cursor_get_fields(w->cursor, tr_tracker_get_event(w->tracker),
							&mark.fields);
	add_marker(w, span, &mark);
	if (mark.is_read_back)
		g_hash_table_add(w->read_slices, GUINT_TO_POINTER(span->serial));
	tr_pfw_write_mark(w, &mark);
	w->has_begun = true;
}

static void end_stacked(struct tr_pfw *w, const struct tr_span *span)
{
	struct tr_field args[TR_MAX_SPAN_ARGS];
	struct tr_pfw_mark mark = { .ts_ns = span->end_ns,
				    .type = PF_SLICE_END,
				    .track = get_track(w, span),
				    .fields = args,
				    .field_count = add_args(span, args) };

	mark.is_read_back = g_hash_table_remove(w->read_slices, GUINT_TO_POINTER(span->serial));
	if (span->cut) {
		tr_pfw_write_end(w, mark.track, span->end_ns, true);
		return;
	}
	if (tr_kind_has(span->kind, TR_TRACK_RESULT))
		mark.field_count = tr_cursor_get_fields(w->cursor, tr_tracker_get_event(w->tracker),
							&mark.fields);
	add_marker(w, span, &mark);
	tr_pfw_write_mark(w, &mark);
}

static void write_point(struct tr_pfw *w, const struct tr_span *span)
{
	bool counter = tr_span_get_type(span)->shape == TR_COUNTER;
	struct tr_pfw_mark mark = mark_of(w, span, counter ? PF_COUNTER : PF_INSTANT);
	struct tr_field level = { "level", TR_FIELD_STRING, .s = tr_log_level_name(span->id) };

	mark.fields = &level;
	mark.field_count = tr_kind_has(span->kind, TR_TRACK_LOG);
	mark.value = counter ? span->value : 0;
	add_marker(w, span, &mark);
	tr_pfw_write_mark(w, &mark);
}

/* Perfetto makes these slices itself, from the ftrace events that go out. */
static bool is_native(const struct tr_pfw *w, const struct tr_span *span)
{
	return span->kind == TR_SPAN_SOFTIRQ || (span->kind == TR_SPAN_IRQ && w->is_linux);
}

void tr_pfw_write_span(struct tr_pfw *w, const struct tr_span *span)
{
	if (!span->cut) {
		w->ended = *span;
		w->has_ended = true;
	}

	if (span->kind == TR_SPAN_CPU) {
		if (span->thread->tid)
			write_running(w, span);
	} else if (tr_span_get_type(span)->shape != TR_SLICES) {
		write_point(w, span);
	} else if (is_written_in_halves(span) && span->serial) {
		end_stacked(w, span);
	} else if (tr_kind_has(span->kind, TR_TRACK_HANDLER)) {
		if (!span->cut && !is_native(w, span))
			write_whole(w, span);
	} else if (!span->cut || span->end_ns > span->start_ns) {
		write_whole(w, span);
	}
}

void tr_pfw_write_flow(struct tr_pfw *w, const struct tr_event *event,
		       const struct tr_thread *thread)
{
	if (thread)
		tr_pfw_write_mark(w, &(struct tr_pfw_mark){
					     .ts_ns = event->ts_ns,
					     .track = tr_pfw_thread_track(w, thread, event->ts_ns),
					     .name = event->marker.parts->name,
					     .marker = event->marker.parts,
					     .is_read_back = true });
}

void tr_pfw_write_instant(struct tr_pfw *w, const struct tr_event *event,
			  const struct tr_thread *thread)
{
	struct tr_pfw_mark mark = { .ts_ns = event->ts_ns,
				    .type = PF_INSTANT,
				    .name = tr_str_of(event->type->name),
				    .is_read_back = event->kind == TR_EVENT_USER };

	if (thread && thread->tid)
		mark.track = tr_pfw_thread_track(w, thread, event->ts_ns);
	else
		mark.track = tr_pfw_named_track(w, 0, "Events of unknown threads", event->ts_ns);
	mark.field_count = tr_cursor_get_fields(w->cursor, event, &mark.fields);
	tr_pfw_write_mark(w, &mark);
}
