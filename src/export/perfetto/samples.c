/* Call stacks as perf samples. Names, frames and stacks are written once and then referred to. */
#include "export/perfetto/writer.h"

/* Beyond this the tables start afresh, so that memory stays flat. */
#define MAX_ENTRIES 200000

struct tr_pfw_stacks {
	GHashTable *ids;	   /* GBytes of a table's number and an entry: its iid */
	struct tr_pb_out interned; /* the new entries of the sample at hand */
	struct tr_pb_out entry, stack;
	uint64_t totals[TR_PFW_MAX_CPUS];
};

void tr_pfw_stacks_free(struct tr_pfw_stacks *stacks)
{
	if (!stacks)
		return;
	g_hash_table_unref(stacks->ids);
	tr_pb_out_clear(&stacks->interned);
	tr_pb_out_clear(&stacks->entry);
	tr_pb_out_clear(&stacks->stack);
	g_free(stacks);
}

/* Takes the fields in `entry`, all but the iid, and empties it. */
static uint64_t intern(struct tr_pfw_stacks *stacks, uint8_t table, struct tr_pb_out *entry)
{
	size_t size = entry->size, message;
	g_autoptr(GBytes) key = NULL;
	unsigned int iid;

	tr_pb_put_raw(entry, &table, 1);
	key = g_bytes_new(entry->data, entry->size);
	entry->size = 0;
	iid = GPOINTER_TO_UINT(g_hash_table_lookup(stacks->ids, key));
	if (iid)
		return iid;

	iid = g_hash_table_size(stacks->ids) + 1;
	g_hash_table_insert(stacks->ids, g_steal_pointer(&key), GUINT_TO_POINTER(iid));
	message = tr_pb_begin(&stacks->interned, table);
	tr_pb_put(&stacks->interned, PF_INTERNED_IID, iid);
	tr_pb_put_raw(&stacks->interned, entry->data, size);
	tr_pb_end(&stacks->interned, message);
	return iid;
}

static uint64_t intern_text(struct tr_pfw_stacks *stacks, uint8_t table, const char *text)
{
	tr_pb_put_text(&stacks->entry, PF_INTERNED_TEXT, text);
	return intern(stacks, table, &stacks->entry);
}

static uint64_t intern_frame(struct tr_pfw_stacks *stacks, const struct tr_frame *frame)
{
	const char *module = frame->kernel ? "kernel" : frame->module ?: "[unknown]";
	uint64_t path = intern_text(stacks, PF_INTERNED_MAPPING_PATHS, module + (*module == '/'));
	uint64_t function =
		intern_text(stacks, PF_INTERNED_FUNCTION_NAMES, frame->symbol ?: "[unknown]");
	uint64_t mapping;

	tr_pb_put(&stacks->entry, PF_MAPPING_PATH, path);
	mapping = intern(stacks, PF_INTERNED_MAPPINGS, &stacks->entry);
	tr_pb_put(&stacks->entry, PF_FRAME_FUNCTION, function);
	tr_pb_put(&stacks->entry, PF_FRAME_MAPPING, mapping);
	tr_pb_put(&stacks->entry, PF_FRAME_PC, frame->address);
	return intern(stacks, PF_INTERNED_FRAMES, &stacks->entry);
}

static uint64_t intern_stack(struct tr_pfw_stacks *stacks, const struct tr_frame *frames,
			     size_t count)
{
	while (count--)
		tr_pb_put(&stacks->stack, PF_CALLSTACK_FRAMES,
			  intern_frame(stacks, &frames[count]));
	return intern(stacks, PF_INTERNED_CALLSTACKS, &stacks->stack);
}

/* True if the tables are empty, which the packet then has to say. */
static bool prepare(struct tr_pfw *w)
{
	if (!w->stacks) {
		w->stacks = g_new0(struct tr_pfw_stacks, 1);
		w->stacks->ids = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
						       (GDestroyNotify)g_bytes_unref, NULL);
	}
	if (g_hash_table_size(w->stacks->ids) > MAX_ENTRIES)
		g_hash_table_remove_all(w->stacks->ids);
	w->stacks->interned.size = 0;
	return !g_hash_table_size(w->stacks->ids);
}

/* Without a name, Perfetto calls the running total "cpu-clock", which it need not be. */
static void put_defaults(struct tr_pb_out *out)
{
	size_t defaults = tr_pb_begin(out, PF_PACKET_DEFAULTS);
	size_t sample = tr_pb_begin(out, PF_DEFAULTS_SAMPLE);
	size_t timebase = tr_pb_begin(out, PF_DEFAULTS_TIMEBASE);

	tr_pb_put_text(out, PF_TIMEBASE_NAME, "stacks");
	tr_pb_end(out, timebase);
	tr_pb_end(out, sample);
	tr_pb_end(out, defaults);
}

void tr_pfw_write_sample(struct tr_pfw *w, const struct tr_event *event,
			 const struct tr_thread *thread)
{
	static const struct tr_frame nowhere; /* Perfetto drops a sample without a stack */
	const struct tr_frame *frames;
	size_t count = tr_cursor_get_frames(w->cursor, event, &frames), packet, sample;
	int cpu = MAX(event->cpu, 0);
	bool fresh = prepare(w);
	uint64_t stack;

	if (!count)
		frames = &nowhere;
	stack = intern_stack(w->stacks, frames, MAX(count, 1));

	packet = tr_pfw_begin_packet(w, event->ts_ns, TR_PFW_SAMPLE_SEQUENCE);
	tr_pb_put(&w->out, PF_PACKET_SEQUENCE_FLAGS, fresh ? PF_STATE_CLEARED : PF_NEEDS_STATE);
	if (fresh)
		put_defaults(&w->out);
	if (w->stacks->interned.size)
		tr_pb_put_bytes(&w->out, PF_PACKET_INTERNED_DATA, w->stacks->interned.data,
				w->stacks->interned.size);
	sample = tr_pb_begin(&w->out, PF_PACKET_PERF_SAMPLE);
	tr_pb_put(&w->out, PF_SAMPLE_CPU, cpu);
	tr_pb_put(&w->out, PF_SAMPLE_PID, thread ? tr_pfw_pid(w, thread) : 0);
	tr_pb_put(&w->out, PF_SAMPLE_TID, thread ? thread->tid : 0);
	tr_pb_put(&w->out, PF_SAMPLE_CALLSTACK, stack);
	tr_pb_put(&w->out, PF_SAMPLE_MODE, frames->kernel ? PF_MODE_KERNEL : PF_MODE_USER);
	tr_pb_put(&w->out, PF_SAMPLE_COUNT, ++w->stacks->totals[cpu]);
	tr_pb_end(&w->out, sample);
	tr_pfw_end_packet(w, packet);
}
