#include "trace/perfetto/tracks.h"

#include "trace/marker.h"

#define MAX_TRACKS (4U << 20)
#define MAX_ANCESTORS 64
#define MAX_NAME_BYTES 1000
#define MAX_UNIT_BYTES 64
#define FIRST_MADE_UP_ID (1 << 22) /* above Linux's */

struct thread {
	int64_t pid, tid;
	int32_t own_id;
};

struct tr_pf_tracks {
	GHashTable *by_uuid;
	GPtrArray *counters; /* as they were described */
	GHashTable *threads, *used_ids;
	GHashTable *ids_with_track;
	GHashTable *processes; /* the name of each, by id */
	int32_t next_id;
};

static guint hash_thread(const void *data)
{
	const struct thread *thread = data;

	return (guint)tr_cookie_add((uint64_t)thread->pid << 32, (uint64_t)thread->tid);
}

static gboolean same_thread(const void *left, const void *right)
{
	const struct thread *a = left, *b = right;

	return a->pid == b->pid && a->tid == b->tid;
}

struct tr_pf_tracks *tr_pf_tracks_new(void)
{
	struct tr_pf_tracks *tracks = g_new(struct tr_pf_tracks, 1);

	*tracks = (struct tr_pf_tracks){
		.by_uuid = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
		.counters = g_ptr_array_new(),
		.threads = g_hash_table_new_full(hash_thread, same_thread, g_free, NULL),
		.ids_with_track = g_hash_table_new(NULL, NULL),
		.used_ids = g_hash_table_new(NULL, NULL),
		.processes = g_hash_table_new(NULL, NULL),
		.next_id = FIRST_MADE_UP_ID,
	};
	return tracks;
}

void tr_pf_tracks_free(struct tr_pf_tracks *tracks)
{
	g_hash_table_unref(tracks->by_uuid);
	g_ptr_array_unref(tracks->counters);
	g_hash_table_unref(tracks->threads);
	g_hash_table_unref(tracks->ids_with_track);
	g_hash_table_unref(tracks->used_ids);
	g_hash_table_unref(tracks->processes);
	g_free(tracks);
}

bool tr_pf_tracks_check_limit(const struct tr_pf_tracks *tracks, GError **error)
{
	return g_hash_table_size(tracks->by_uuid) + g_hash_table_size(tracks->threads) +
			       g_hash_table_size(tracks->processes) <=
		       MAX_TRACKS ||
	       tr_fail(error, TR_ERROR_UNSUPPORTED,
		       "it has over 4 million tracks, which is the limit");
}

static const struct tr_pf_track unknown = { .pid = TR_NO_TID, .tid = TR_NO_TID };

const struct tr_pf_track *tr_pf_tracks_get(const struct tr_pf_tracks *tracks, uint64_t uuid)
{
	const struct tr_pf_track *track = g_hash_table_lookup(tracks->by_uuid, &uuid);

	return track ?: &unknown;
}

struct tr_pf_track *tr_pf_tracks_need(struct tr_pf_tracks *tracks, uint64_t uuid)
{
	struct tr_pf_track *track = g_hash_table_lookup(tracks->by_uuid, &uuid);

	if (!track) {
		track = g_memdup2(&unknown, sizeof(unknown));
		track->uuid = uuid;
		g_hash_table_add(tracks->by_uuid, track);
	}
	return track;
}

int32_t tr_pf_tracks_get_tid(const struct tr_pf_tracks *tracks, int64_t pid, int64_t tid)
{
	const struct thread *thread =
		g_hash_table_lookup(tracks->threads, &(struct thread){ .pid = pid, .tid = tid });

	return thread ? thread->own_id : tr_pf_valid_id(tid);
}

static int32_t need_tid(struct tr_pf_tracks *tracks, int64_t pid, int64_t tid)
{
	struct thread thread = { pid, tid, tr_pf_valid_id(tid) };

	if (g_hash_table_contains(tracks->threads, &thread))
		return tr_pf_tracks_get_tid(tracks, pid, tid);
	while (thread.own_id == TR_NO_TID ||
	       !g_hash_table_add(tracks->used_ids, GINT_TO_POINTER(thread.own_id)))
		thread.own_id = tracks->next_id++;
	g_hash_table_add(tracks->threads, g_memdup2(&thread, sizeof(thread)));
	return thread.own_id;
}

static const char *intern(struct tr_pf_reader *reader, struct tr_str text, uint32_t limit)
{
	text.size = MIN(text.size, limit);
	return tr_str_len(text) ? tr_trace_intern(reader->trace, text) : NULL;
}

static void set_name(struct tr_pf_reader *reader, GHashTable *names, int32_t id, struct tr_str name)
{
	const char *text = intern(reader, name, MAX_NAME_BYTES);

	if (text && id != TR_NO_TID)
		g_hash_table_insert(names, GINT_TO_POINTER(id), (void *)text);
}

void tr_pf_name_thread(struct tr_pf_reader *reader, int32_t tid, struct tr_str name)
{
	set_name(reader, reader->thread_names, tid, name);
}

void tr_pf_name_process(struct tr_pf_reader *reader, int32_t pid, struct tr_str name)
{
	set_name(reader, reader->tracks->processes, pid, name);
}

/* Chrome gives a type in place of a name, where it must keep names private. */
static void name_by_type(struct tr_pf_reader *reader, GHashTable *names, int32_t id,
			 const char *table, struct tr_pb chrome)
{
	if (chrome.at && !g_hash_table_contains(names, GINT_TO_POINTER(id)))
		set_name(reader, names, id,
			 tr_str_of(tr_pf_number_name(table, tr_pb_get(chrome, 1).value)));
}

static void read_thread(struct tr_pf_reader *reader, struct tr_pb pb, struct tr_pf_track *track)
{
	struct tr_pb_field parts[PF_THREAD_NAME + 1];
	int64_t pid;

	TR_PB_UNPACK(pb, parts);
	pid = (int64_t)parts[PF_OWNER_PID].value;
	track->is_thread = true;
	track->pid = tr_pf_valid_id(pid);
	track->tid = need_tid(reader->tracks, pid, (int64_t)parts[PF_OWNER_TID].value);
	tr_pf_name_thread(reader, track->tid, tr_pb_str(parts[PF_THREAD_NAME].bytes));
}

static void read_process(struct tr_pf_reader *reader, struct tr_pb pb, struct tr_pf_track *track)
{
	struct tr_pb_field name = tr_pb_get(pb, PF_PROCESS_NAME);

	track->pid = tr_pf_valid_id((int64_t)tr_pb_get(pb, PF_OWNER_PID).value);
	if (name.number || tr_pb_next_of(&pb, PF_PROCESS_CMDLINE, &name))
		tr_pf_name_process(reader, track->pid, tr_pb_str(name.bytes));
}

static void read_counter(struct tr_pf_reader *reader, struct tr_pb pb, struct tr_pf_track *track,
			 uint64_t ordinal)
{
	struct tr_pb_field parts[PF_COUNTER_UNIT_NAME + 1];
	uint64_t type, unit;

	TR_PB_UNPACK(pb, parts);
	type = parts[PF_COUNTER_TYPE].value;
	unit = type == PF_THREAD_TIME ? PF_UNIT_NS : parts[PF_COUNTER_UNIT].value;
	track->is_counter = true;
	track->incremental_from = parts[PF_COUNTER_INCREMENTAL].value ? ordinal + 1 : 0;
	track->multiplier = (double)MAX((int64_t)parts[PF_COUNTER_MULTIPLIER].value, 1);
	track->unit =
		unit == PF_UNIT_NS    ? "ns" :
		unit == PF_UNIT_BYTES ? "bytes" :
					intern(reader, tr_pb_str(parts[PF_COUNTER_UNIT_NAME].bytes),
					       MAX_UNIT_BYTES);
	if (!track->name)
		track->name = type == PF_THREAD_TIME	     ? "thread_time" :
			      type == PF_THREAD_INSTRUCTIONS ? "thread_instruction_count" :
							       NULL;
	g_ptr_array_add(reader->tracks->counters, track);
}

/* Producers repeat their descriptors, perhaps with new names. The rest holds from the first. */
static void read_track(struct tr_pf_reader *reader, struct tr_pb pb, uint64_t ordinal)
{
	static const uint32_t names[] = { PF_TRACK_ATRACE_NAME, PF_TRACK_STATIC_NAME,
					  PF_TRACK_NAME };
	struct tr_pb_field parts[PF_TRACK_ATRACE_NAME + 1];
	struct tr_pf_track *track, owner = unknown;

	TR_PB_UNPACK(pb, parts);
	track = tr_pf_tracks_need(reader->tracks, parts[PF_TRACK_UUID].value);
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		track->name = intern(reader, tr_pb_str(parts[names[i]].bytes), MAX_NAME_BYTES) ?:
				      track->name;
	if (parts[PF_TRACK_THREAD].number) {
		read_thread(reader, parts[PF_TRACK_THREAD].bytes, &owner);
		name_by_type(reader, reader->thread_names, owner.tid, "thread",
			     parts[PF_TRACK_CHROME_THREAD].bytes);
	} else if (parts[PF_TRACK_PROCESS].number) {
		read_process(reader, parts[PF_TRACK_PROCESS].bytes, &owner);
		name_by_type(reader, reader->tracks->processes, owner.pid, "process",
			     parts[PF_TRACK_CHROME_PROCESS].bytes);
	}
	if (track->is_described)
		return;

	track->is_described = true;
	track->parent = parts[PF_TRACK_PARENT].value;
	track->pid = owner.pid;
	track->tid = owner.tid;
	track->is_thread = owner.is_thread;
	track->is_apart = parts[PF_TRACK_APART_FROM_SYSTEM].value;
	/* The ends on a thread's second track are not those of the slices on its first. */
	if (owner.is_thread && !track->is_apart)
		track->is_apart = !g_hash_table_add(reader->tracks->ids_with_track,
						    GINT_TO_POINTER(owner.tid));
	if (parts[PF_TRACK_COUNTER].number)
		read_counter(reader, parts[PF_TRACK_COUNTER].bytes, track, ordinal);
}

static bool survey(struct tr_pf_reader *reader, const struct tr_pf_splitting *from)
{
	const struct tr_pf_packet *packet = from->packet;
	struct tr_pf_track owner;

	if (packet->kind == PF_PACKET_TRACK_DESCRIPTOR)
		read_track(reader, packet->payload, from->ordinal);
	else if (packet->kind == PF_PACKET_THREAD_DESCRIPTOR)
		read_thread(reader, packet->payload, &owner);
	else
		read_process(reader, packet->payload, &owner);
	return true;
}

/* It makes no item, but older events count their times from a thread's descriptor. */
static void split(struct tr_pf_splitting *from)
{
	struct tr_pb thread = tr_pf_packet_get_thread(from->packet);

	for (uint32_t field = PF_THREAD_REFERENCE_US;
	     thread.at && field <= PF_THREAD_REFERENCE_INSTRUCTIONS; field++)
		tr_pf_get_sum(from, TR_PF_SUM_OF_THREAD, from->packet->sequence, field)->whole =
			tr_pb_get(thread, field).value;
}

const struct tr_pf_source tr_pf_descriptors = { .survey = survey, .split = split };

static void find_owner(const struct tr_pf_tracks *tracks, struct tr_pf_track *track)
{
	const struct tr_pf_track *above = track;

	for (int i = 0; i < MAX_ANCESTORS && above->parent && above->pid == TR_NO_TID &&
			above->tid == TR_NO_TID;
	     i++)
		above = tr_pf_tracks_get(tracks, above->parent);
	track->pid = above->pid;
	track->tid = above->tid;
}

/* A counter is known by its process and its name, so that name must tell it from the others. */
static void name_counter(struct tr_pf_reader *reader, struct tr_pf_track *track, GHashTable *taken)
{
	g_autoptr(GString) name = g_string_new(track->name ?: "(no name)");
	char *key;
	unsigned int number;

	if (track->tid != TR_NO_TID)
		g_string_append_printf(name, " of thread %d", track->tid);
	key = g_strdup_printf("%d %s", track->pid, name->str);
	number = GPOINTER_TO_UINT(g_hash_table_lookup(taken, key)) + 1;
	g_hash_table_insert(taken, key, GUINT_TO_POINTER(number));
	if (number > 1)
		g_string_append_printf(name, " #%u", number);
	track->name = tr_trace_intern(reader->trace, tr_str_of(name->str));
}

static int by_process(const void *left, const void *right)
{
	return ((const struct tr_event *)left)->task.pid -
	       ((const struct tr_event *)right)->task.pid;
}

static void add_processes(struct tr_pf_reader *reader)
{
	GHashTableIter iter;
	void *pid, *name;

	g_hash_table_iter_init(&iter, reader->tracks->processes);
	while (g_hash_table_iter_next(&iter, &pid, &name)) {
		struct tr_event event;

		tr_event_init_derived(&event, TR_EVENT_PROCESS, 0, TR_NO_CPU);
		event.task = TR_TASK_INIT;
		event.task.tid = event.task.pid = GPOINTER_TO_INT(pid);
		event.task.name = tr_str_of(name);
		g_array_append_val(reader->first_events, event);
	}
	g_array_sort(reader->first_events, by_process);
}

void tr_pf_tracks_finish(struct tr_pf_reader *reader, bool has_ftrace, GHashTable *unread)
{
	g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct tr_pf_tracks *tracks = reader->tracks;
	struct tr_pf_track *track;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, tracks->by_uuid);
	while (g_hash_table_iter_next(&iter, (void **)&track, NULL)) {
		find_owner(tracks, track);
		if (!track->is_counter)
			tr_pf_unread_add(unread, TR_PF_UNREAD_NO_COUNTER, 0, track->value_count);
	}
	for (size_t i = 0; i < tracks->counters->len; i++) {
		track = tracks->counters->pdata[i];
		if (track->value_count)
			name_counter(reader, track, taken);
	}
	/* The kernel's events name processes themselves, and know when each began. */
	if (!has_ftrace)
		add_processes(reader);
}
