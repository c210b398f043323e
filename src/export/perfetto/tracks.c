/* Processes, threads and tracks, and the events on tracks. */
#include "export/perfetto/writer.h"

/* Perfetto takes the thread whose id is a process's for its leader; only Linux works that way. */
#define FOREIGN_PID_BASE 100000
#define MAX_LANES 64

enum shape { SLICES, COUNTER, PROCESS };

struct lane {
	uint64_t track, busy_until_ns;
};

/* The tracks of one name under one parent. */
struct family {
	size_t count;
	struct lane lanes[];
};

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
};

static uint64_t describe(struct tr_pfw *w, struct description track, uint64_t ts_ns)
{
	size_t packet = tr_pfw_begin_packet(w, ts_ns, TR_PFW_TRACK_SEQUENCE);
	size_t descriptor = tr_pb_begin(&w->out, PF_PACKET_TRACK_DESCRIPTOR);

	tr_pb_put(&w->out, PF_TRACK_UUID, ++w->last_id);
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
	if (track.shape == COUNTER)
		tr_pb_put_bytes(&w->out, PF_TRACK_COUNTER, NULL, 0);
	tr_pb_end(&w->out, descriptor);
	tr_pfw_end_packet(w, packet);
	return w->last_id;
}

/* An end of 0 always takes the first lane. */
static uint64_t find_lane(struct tr_pfw *w, struct description track, uint64_t start_ns,
			  uint64_t end_ns)
{
	g_autofree char *key = g_strdup_printf("%" G_GUINT64_FORMAT " %d %d %s", track.parent,
					       track.shape, track.pid, track.name);
	struct family *family = g_hash_table_lookup(w->tracks, key);
	size_t count = family ? family->count : 0, lane = 0;

	while (lane < count && lane < MAX_LANES - 1 && end_ns &&
	       family->lanes[lane].busy_until_ns > start_ns)
		lane++;
	if (lane == count) {
		struct family *grown = g_malloc(sizeof(*grown) + (count + 1) * sizeof(struct lane));

		if (count)
			memcpy(grown->lanes, family->lanes, count * sizeof(struct lane));
		grown->count = count + 1;
		grown->lanes[lane].track = describe(w, track, start_ns);
		family = grown;
		g_hash_table_replace(w->tracks, g_steal_pointer(&key), family);
	}
	family->lanes[lane].busy_until_ns = end_ns;
	return family->lanes[lane].track;
}

uint64_t tr_pfw_lane(struct tr_pfw *w, uint64_t parent, const char *name, uint64_t start_ns,
		     uint64_t end_ns)
{
	return find_lane(w, (struct description){ .parent = parent, .name = name }, start_ns,
			 end_ns);
}

uint64_t tr_pfw_named_track(struct tr_pfw *w, uint64_t parent, const char *name, uint64_t ts_ns)
{
	return tr_pfw_lane(w, parent, name, ts_ns, 0);
}

uint64_t tr_pfw_counter_track(struct tr_pfw *w, uint64_t parent, const char *name, uint64_t ts_ns)
{
	return find_lane(w,
			 (struct description){ .parent = parent, .name = name, .shape = COUNTER },
			 ts_ns, 0);
}

uint64_t tr_pfw_process_track(struct tr_pfw *w, int32_t pid, uint64_t ts_ns)
{
	struct description track = { .name = "", .shape = PROCESS, .pid = pid };

	return pid > 0 ? find_lane(w, track, ts_ns, 0) : 0;
}

/* Slices of different kinds can cross, so only one kind gets the thread's own track. */
static bool has_main_track(const struct tr_pfw *w, enum tr_pfw_row row)
{
	if (w->kinds & TR_BIT(TR_EVENT_MARKER))
		return false;
	return row == TR_PFW_SYSCALLS ||
	       (row == TR_PFW_FUNCTIONS && !(w->kinds & TR_BIT(TR_EVENT_SYSCALL_ENTRY)));
}

uint64_t tr_pfw_thread_track(struct tr_pfw *w, const struct tr_thread *thread, enum tr_pfw_row row,
			     uint64_t ts_ns)
{
	static const char *const names[TR_PFW_ROWS] = { [TR_PFW_SYSCALLS] = "system calls",
							[TR_PFW_FUNCTIONS] = "functions",
							[TR_PFW_PRIORITY] = "priority" };
	uint64_t *tracks = tr_pfw_thread(w, thread)->tracks;
	struct description own = { .pid = tr_pfw_pid(w, thread), .tid = thread->tid };

	if (tracks[row])
		return tracks[row];
	if (!tracks[TR_PFW_MAIN])
		tracks[TR_PFW_MAIN] = describe(
			w, thread->tid ? own : (struct description){ .name = "Idle" }, ts_ns);
	if (row == TR_PFW_MAIN || has_main_track(w, row))
		return tracks[row] = tracks[TR_PFW_MAIN];
	return tracks[row] = describe(
		       w,
		       (struct description){ .parent = tracks[TR_PFW_MAIN],
					     .name = names[row],
					     .shape = row == TR_PFW_PRIORITY ? COUNTER : SLICES },
		       ts_ns);
}

static void put_annotation(struct tr_pb_out *out, const struct tr_field *field)
{
	size_t annotation = tr_pb_begin(out, PF_EVENT_ANNOTATION);

	tr_pb_put_text(out, PF_ANNOTATION_NAME, *field->name ? field->name : "_");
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

void tr_pfw_write_mark(struct tr_pfw *w, const struct tr_pfw_mark *mark)
{
	size_t packet = tr_pfw_begin_packet(w, mark->ts_ns, TR_PFW_TRACK_SEQUENCE);
	size_t event = tr_pb_begin(&w->out, PF_PACKET_TRACK_EVENT);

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
		put_annotation(&w->out, &mark->fields[i]);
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
