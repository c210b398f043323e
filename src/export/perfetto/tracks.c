/* Processes, threads and tracks, and the events on tracks. */
#include "export/perfetto/writer.h"

/* Perfetto takes the thread whose id is a process's for its leader; only Linux works that way. */
#define FOREIGN_PID_BASE 100000

enum shape { SLICES, COUNTER, PROCESS };

const char *tr_pfw_format(struct tr_pfw *w, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_string_vprintf(w->text, format, args);
	va_end(args);
	return w->text->str;
}

/* The thread as it is known at the end of the trace. */
static const struct tr_thread *in_hindsight(const struct tr_pfw *w, const struct tr_thread *thread)
{
	return tr_threads_get(w->known, thread->index) ?: thread;
}

int32_t tr_pfw_pid(const struct tr_pfw *w, const struct tr_thread *thread)
{
	thread = in_hindsight(w, thread);
	if (!w->is_linux && thread->tid)
		return FOREIGN_PID_BASE + CLAMP(thread->pid, 0, UINT16_MAX);
	return thread->pid > 0 ? thread->pid : thread->tid;
}

static void put_process(struct tr_pfw *w, const struct tr_thread *thread)
{
	const char *name = tr_thread_get_process_name(thread);
	size_t process = tr_pb_begin(&w->out, PF_TREE_PROCESS);
	g_autofree char *foreign = NULL;

	if (!w->is_linux)
		name = foreign = thread->pid > 0 ?
					 g_strdup_printf("%s(pid=%d)", name, thread->pid) :
					 g_strdup("kernel");
	tr_pb_put(&w->out, PF_TREE_PROCESS_PID, tr_pfw_pid(w, thread));
	/* With another parent than the fork's, Perfetto would take it for a new process. */
	tr_pb_put(&w->out, PF_TREE_PROCESS_PPID,
		  w->is_linux && thread->parent ? tr_pfw_pid(w, thread->parent) :
						  tr_pfw_thread(w, thread)->listed_parent);
	tr_pb_put_text(&w->out, PF_TREE_PROCESS_CMDLINE, name);
	tr_pb_end(&w->out, process);
}

void tr_pfw_write_identity(struct tr_pfw *w, const struct tr_thread *thread, uint64_t ts_ns)
{
	size_t packet = tr_pfw_begin_packet(w, ts_ns, 0);
	size_t tree = tr_pb_begin(&w->out, PF_PACKET_PROCESS_TREE), entry;

	thread = in_hindsight(w, thread);
	if (!w->is_linux || tr_pfw_pid(w, thread) == thread->tid)
		put_process(w, thread);
	entry = tr_pb_begin(&w->out, PF_TREE_THREAD);
	tr_pb_put(&w->out, PF_TREE_THREAD_TID, thread->tid);
	tr_pb_put(&w->out, PF_TREE_THREAD_PID, tr_pfw_pid(w, thread));
	if (!g_str_equal(thread->name, TR_UNNAMED))
		tr_pb_put_text(&w->out, PF_TREE_THREAD_NAME, thread->name);
	else if (!w->is_linux || thread->leader == thread)
		tr_pb_put_text(&w->out, PF_TREE_THREAD_NAME, tr_thread_get_process_name(thread));
	tr_pb_end(&w->out, entry);
	tr_pb_end(&w->out, tree);
	tr_pfw_end_packet(w, packet);
}

struct description {
	uint64_t parent;
	const char *name;
	enum shape shape;
	int32_t pid, tid;
	const char *unit;
};

static uint64_t describe(struct tr_pfw *w, struct description track, uint64_t ts_ns)
{
	size_t packet = tr_pfw_begin_packet(w, ts_ns, TR_PFW_TRACK_SEQUENCE);
	size_t descriptor = tr_pb_begin(&w->out, PF_PACKET_TRACK_DESCRIPTOR);

	tr_pb_put(&w->out, PF_TRACK_UUID, ++w->last_id);
	if (!track.parent && !track.pid)
		track.parent = w->board_track;
	if (track.parent)
		tr_pb_put(&w->out, PF_TRACK_PARENT, track.parent);
	if (track.pid) {
		size_t owner = tr_pb_begin(&w->out, track.tid ? PF_TRACK_THREAD : PF_TRACK_PROCESS);

		tr_pb_put(&w->out, PF_OWNER_PID, track.pid);
		if (track.tid)
			tr_pb_put(&w->out, PF_OWNER_TID, track.tid);
		tr_pb_end(&w->out, owner);
	} else {
		tr_pb_put_text(&w->out, PF_TRACK_NAME, track.name);
	}
	if (track.shape == COUNTER) {
		size_t counter = tr_pb_begin(&w->out, PF_TRACK_COUNTER);

		if (!g_strcmp0(track.unit, "ns"))
			tr_pb_put(&w->out, PF_COUNTER_UNIT, PF_UNIT_NS);
		else if (!g_strcmp0(track.unit, "bytes"))
			tr_pb_put(&w->out, PF_COUNTER_UNIT, PF_UNIT_BYTES);
		else if (track.unit)
			tr_pb_put_text(&w->out, PF_COUNTER_UNIT_NAME, track.unit);
		tr_pb_end(&w->out, counter);
	}
	tr_pb_end(&w->out, descriptor);
	tr_pfw_end_packet(w, packet);
	return w->last_id;
}

static uint64_t find_track(struct tr_pfw *w, struct description track, unsigned int row,
			   uint64_t ts_ns)
{
	g_autofree char *key = g_strdup_printf("%" G_GUINT64_FORMAT " %d %d %u %s", track.parent,
					       track.shape, track.pid, row, track.name);
	uint64_t *id = g_hash_table_lookup(w->tracks, key);

	if (!id) {
		id = g_new(uint64_t, 1);
		*id = describe(w, track, ts_ns);
		g_hash_table_insert(w->tracks, g_steal_pointer(&key), id);
	}
	return *id;
}

uint64_t tr_pfw_row(struct tr_pfw *w, uint64_t parent, const char *name, unsigned int row,
		    uint64_t ts_ns)
{
	return find_track(w, (struct description){ .parent = parent, .name = name }, row, ts_ns);
}

uint64_t tr_pfw_named_track(struct tr_pfw *w, uint64_t parent, const char *name, uint64_t ts_ns)
{
	return tr_pfw_row(w, parent, name, 0, ts_ns);
}

uint64_t tr_pfw_counter_track(struct tr_pfw *w, uint64_t parent, const struct tr_track *track,
			      uint64_t ts_ns)
{
	struct description counter = { parent, track->name, COUNTER, .unit = track->unit };

	if (track->cpu != TR_NO_CPU)
		counter.name = tr_pfw_format(w, "CPU %d %s", track->cpu, track->name);
	return find_track(w, counter, 0, ts_ns);
}

uint64_t tr_pfw_process_track(struct tr_pfw *w, int32_t pid, uint64_t ts_ns)
{
	struct description track = { .name = "", .shape = PROCESS, .pid = pid };

	return pid > 0 ? find_track(w, track, 0, ts_ns) : 0;
}

uint64_t tr_pfw_thread_track(struct tr_pfw *w, const struct tr_thread *thread, uint64_t ts_ns)
{
	struct tr_pfw_thread *state = tr_pfw_thread(w, thread);
	struct description own = { .pid = tr_pfw_pid(w, thread), .tid = thread->tid };

	if (!state->track)
		state->track = describe(
			w, thread->tid ? own : (struct description){ .name = "Idle" }, ts_ns);
	return state->track;
}

uint64_t tr_pfw_priority_track(struct tr_pfw *w, const struct tr_thread *thread, uint64_t ts_ns)
{
	struct description track = { tr_pfw_thread_track(w, thread, ts_ns), "priority",
				     .shape = COUNTER };
	struct tr_pfw_thread *state = tr_pfw_thread(w, thread);

	if (!state->priority_track)
		state->priority_track = describe(w, track, ts_ns);
	return state->priority_track;
}

/* Slices of different kinds can cross, so only one kind gets the thread's own track. */
static bool has_own_track(const struct tr_pfw *w, unsigned int kind)
{
	uint64_t marked = w->stacked_kinds & tr_kinds_with(TR_TRACK_MARKED);
	uint64_t kinds = marked || w->kinds & TR_BIT(TR_EVENT_MARKER) ? marked : w->stacked_kinds;

	return (kinds & -kinds) == TR_BIT(kind);
}

uint64_t tr_pfw_stack_track(struct tr_pfw *w, const struct tr_span *span)
{
	void *key = GUINT_TO_POINTER(span->thread->index * TR_MAX_TRACK_TYPES + span->kind);
	uint64_t *id = g_hash_table_lookup(w->stack_tracks, key);

	if (!id) {
		id = g_new(uint64_t, 1);
		*id = tr_pfw_thread_track(w, span->thread, span->start_ns);
		if (!has_own_track(w, span->kind))
			*id = tr_pfw_named_track(w, *id, tr_span_get_type(span)->row_title,
						 span->start_ns);
		g_hash_table_insert(w->stack_tracks, key, id);
	}
	return *id;
}

static void put_annotation(struct tr_pb_out *out, const char *name, const struct tr_field *field)
{
	size_t annotation = tr_pb_begin(out, PF_EVENT_ANNOTATION);

	tr_pb_put_text(out, PF_ANNOTATION_NAME, *name ? name : "_");
	if (field->type == TR_FIELD_STRING)
		tr_pb_put_text(out, PF_ANNOTATION_STRING, field->s);
	else if (field->type == TR_FIELD_DOUBLE)
		tr_pb_put_double(out, PF_ANNOTATION_DOUBLE, field->d);
	else if (field->type == TR_FIELD_ADDRESS)
		tr_pb_put(out, PF_ANNOTATION_POINTER, field->u);
	else
		tr_pb_put(out, field->type == TR_FIELD_INT ? PF_ANNOTATION_INT : PF_ANNOTATION_UINT,
			  field->u);
	tr_pb_end(out, annotation);
}

/* A marker's fields are its category, its arguments, and what the mark says already. */
static void put_field(struct tr_pb_out *out, const struct tr_pfw_mark *mark,
		      const struct tr_field *field)
{
	const char *name = field->name;

	if (!mark->marker || g_str_equal(name, "source") || g_str_equal(name, "posted_from"))
		put_annotation(out, name, field);
	else if (g_str_has_prefix(name, "arg_"))
		put_annotation(out, name + strlen("arg_"), field);
	else if (g_str_equal(name, "cat") && field->type == TR_FIELD_STRING)
		tr_pb_put_text(out, PF_EVENT_CATEGORY, field->s);
}

/* Only Chrome's older form can say that a flow arrives and stays open, or starts anew. */
static void put_flows(struct tr_pb_out *out, const struct tr_marker *marker)
{
	for (size_t i = 0; i < marker->flow_count; i++) {
		const struct tr_flow *flow = &marker->flows[i];
		bool leaves = flow->roles & TR_FLOW_LEAVES, arrives = flow->roles & TR_FLOW_ARRIVES;
		size_t legacy;

		if (arrives && flow->roles & (TR_FLOW_STARTS | TR_FLOW_ENDS)) {
			tr_pb_put_fixed64(out, leaves ? PF_EVENT_FLOW : PF_EVENT_ENDING_FLOW,
					  flow->id);
			continue;
		}
		legacy = tr_pb_begin(out, PF_EVENT_LEGACY);
		if (marker->form == TR_FORM_FLOW) {
			tr_pb_put(out, PF_LEGACY_PHASE, !arrives ? 's' : leaves ? 't' : 'f');
			tr_pb_put(out, PF_LEGACY_ID, flow->id);
			tr_pb_put(out, PF_LEGACY_BIND_TO_ENCLOSING, true);
		} else {
			tr_pb_put(out, PF_LEGACY_BIND_ID, flow->id);
			tr_pb_put(out, PF_LEGACY_FLOW_DIRECTION,
				  (leaves ? PF_FLOW_OUT : 0) | (arrives ? PF_FLOW_IN : 0));
		}
		tr_pb_end(out, legacy);
	}
}

void tr_pfw_write_mark(struct tr_pfw *w, const struct tr_pfw_mark *mark)
{
	size_t packet = tr_pfw_begin_packet(
		w, mark->ts_ns, mark->is_read_back ? TR_PFW_TRACK_SEQUENCE : PF_DRAWN_SEQUENCE);
	size_t event = tr_pb_begin(&w->out, PF_PACKET_TRACK_EVENT);

	if (mark->type)
		tr_pb_put(&w->out, PF_EVENT_TYPE, mark->type);
	tr_pb_put(&w->out, PF_EVENT_TRACK, mark->track);
	if (mark->name.data)
		tr_pb_put_str(&w->out, PF_EVENT_NAME, mark->name);
	if (mark->category)
		tr_pb_put_text(&w->out, PF_EVENT_CATEGORY, mark->category);
	if (mark->type == PF_COUNTER)
		tr_pb_put_double(&w->out, PF_EVENT_DOUBLE_VALUE, mark->value);
	if (mark->flow)
		tr_pb_put_fixed64(&w->out, PF_EVENT_FLOW, mark->flow);
	for (size_t i = 0; i < mark->field_count; i++)
		put_field(&w->out, mark, &mark->fields[i]);
	if (mark->marker)
		put_flows(&w->out, mark->marker);
	tr_pb_end(&w->out, event);
	tr_pfw_end_packet(w, packet);
}

void tr_pfw_write_end(struct tr_pfw *w, uint64_t track, uint64_t ts_ns, bool cut)
{
	static const struct tr_field unfinished = { "end", TR_FIELD_STRING,
						    .s = "not in the trace" };

	tr_pfw_write_mark(w, &(struct tr_pfw_mark){ .ts_ns = ts_ns,
						    .track = track,
						    .type = PF_SLICE_END,
						    .fields = &unfinished,
						    .field_count = cut });
}

void tr_pfw_write_slice(struct tr_pfw *w, struct tr_pfw_mark begin, uint64_t end_ns)
{
	begin.type = PF_SLICE_BEGIN;
	tr_pfw_write_mark(w, &begin);
	tr_pfw_write_end(w, begin.track, end_ns, false);
}
