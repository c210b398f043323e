/* A cursor: merges the ascending runs of events in the blocks that overlap the present. */
#include "base/heap.h"
#include "trace/payload.h"
#include "trace/perfetto/items.h"

#define MAX_LOADED_BYTES ((size_t)1 << 30)
#define MAX_BLOCK_ITEMS (MAX_LOADED_BYTES / sizeof(struct tr_pf_item))
#define COLUMNS 6

struct block {
	struct tr_pb_out bytes;
	GArray *items, *values; /* see struct tr_pf_splitting; the items are by time */
	size_t size;		/* of all three */
	size_t runs;		/* that have not ended */
};

enum run_kind { RUN_WAKINGS, RUN_SWITCHES, RUN_RECORDS, RUN_ITEMS };

struct run {
	uint64_t ts_ns; /* of its next event */
	int64_t rank;	/* these three order equal times */
	uint64_t packet, serial;
	struct block *block;
	const struct tr_pf_scope *scope;
	enum run_kind kind;
	int16_t cpu;
	uint64_t reading; /* ts_ns on ftrace's clock */
	union {
		struct {
			struct tr_pf_record next;
			struct tr_pb rest;
		} records;
		struct {
			struct tr_pb_numbers columns[COLUMNS]; /* the first is the time */
			const struct tr_event_type *type;
			GPtrArray *names;
		} compact;
		size_t next_item;
	};
};

/* What compact events leave out: the thread that the last switch brought in. */
struct running {
	const char *name;
	int32_t tid;
	int16_t prio;
};

struct merge {
	const struct tr_pf_reader *reader;
	const struct tr_wait *wait;
	GPtrArray *heap; /* struct run */
	size_t next_block, next_gap, loaded_bytes;
	uint64_t serial, now_ns;
	GPtrArray *spent;	       /* blocks that only delivered events still point into */
	struct tr_pf_decoding pending; /* its events are those of the last item */
	size_t next_pending;
	GArray *records; /* struct tr_pf_record: one for each event of the batch */
	struct running running[TR_MAX_CPUS];
};

static const struct running nobody = { NULL, TR_NO_TID, TR_NO_PRIO };

static bool is_before(const void *left, const void *right)
{
	const struct run *a = left, *b = right;

	if (a->ts_ns != b->ts_ns)
		return a->ts_ns < b->ts_ns;
	if (a->rank != b->rank)
		return a->rank < b->rank;
	return a->packet != b->packet ? a->packet < b->packet : a->serial < b->serial;
}

static void push_run(struct merge *merge, const struct run *model)
{
	struct run *run = g_memdup2(model, sizeof(*run));

	run->serial = merge->serial++;
	run->block->runs++;
	merge->loaded_bytes += sizeof(*run);
	tr_heap_push(merge->heap, run, is_before);
}

static void release_block(struct merge *merge, struct block *block)
{
	if (--block->runs)
		return;
	merge->loaded_bytes -= block->size;
	g_ptr_array_add(merge->spent, block);
}

static void pop_run(struct merge *merge)
{
	struct run *run = tr_heap_pop(merge->heap, is_before);

	if (run->kind == RUN_SWITCHES || run->kind == RUN_WAKINGS)
		g_ptr_array_unref(run->compact.names);
	release_block(merge, run->block);
	merge->loaded_bytes -= sizeof(*run);
	g_free(run);
}

static bool is_full(const struct merge *merge)
{
	return merge->loaded_bytes > MAX_LOADED_BYTES;
}

/* Moves an ftrace run to its next event. */
static bool advance(const struct tr_pf_reader *reader, struct run *run)
{
	struct tr_pb_field field;
	uint64_t delta;

	if (run->kind == RUN_RECORDS) {
		if (!tr_pb_next_of(&run->records.rest, PF_BUNDLE_EVENT, &field))
			return false;
		tr_pf_record_parse(field.bytes, &run->records.next);
		run->reading = run->records.next.timestamp;
	} else {
		if (!tr_pb_numbers_next(&run->compact.columns[0], &delta))
			return false;
		run->reading += delta;
	}
	run->ts_ns = tr_pf_convert_ftrace(reader, run->reading);
	return true;
}

static void push_records(struct merge *merge, struct run run, const uint8_t *from,
			 const uint8_t *to)
{
	run.kind = RUN_RECORDS;
	run.records.rest = (struct tr_pb){ from, to };
	if (advance(merge->reader, &run))
		push_run(merge, &run);
}

/* The kernel's order is ascending, but other writers' need not be. */
static void load_records(struct merge *merge, const struct run *model, struct tr_pb bundle)
{
	const uint8_t *from = bundle.at, *before = bundle.at;
	struct tr_pb_field field;
	uint64_t previous = 0;

	while (!is_full(merge) && tr_pb_next_of(&bundle, PF_BUNDLE_EVENT, &field)) {
		uint64_t time = tr_pb_get(field.bytes, PF_FTRACE_TIMESTAMP).value;

		if (time < previous) {
			push_records(merge, *model, from, before);
			from = before;
		}
		previous = time;
		before = bundle.at;
	}
	push_records(merge, *model, from, before);
}

static void load_compact(struct merge *merge, struct run run, struct tr_pb compact)
{
	static const uint32_t columns[][COLUMNS] = {
		[RUN_WAKINGS] = { PF_COMPACT_WAKING_TIMESTAMP, PF_COMPACT_WAKING_PID,
				  PF_COMPACT_WAKING_PRIO, PF_COMPACT_WAKING_NAME,
				  PF_COMPACT_WAKING_CPU, PF_COMPACT_WAKING_FLAGS },
		[RUN_SWITCHES] = { PF_COMPACT_SWITCH_TIMESTAMP, PF_COMPACT_NEXT_PID,
				   PF_COMPACT_NEXT_PRIO, PF_COMPACT_NEXT_NAME,
				   PF_COMPACT_PREV_STATE },
	};
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	struct tr_pb_field field;

	for (struct tr_pb pb = compact; tr_pb_next_of(&pb, PF_COMPACT_NAMES, &field);)
		g_ptr_array_add(names, (void *)tr_trace_intern(merge->reader->trace,
							       tr_pb_str(field.bytes)));

	for (run.kind = RUN_WAKINGS; run.kind <= RUN_SWITCHES; run.kind++) {
		struct tr_pf_record record = { .number = run.kind == RUN_WAKINGS ?
								 PF_FTRACE_SCHED_WAKING :
								 PF_FTRACE_SCHED_SWITCH };

		run.reading = 0;
		run.compact.type = tr_pf_types_get(merge->reader->types, &record);
		for (size_t i = 0; i < COLUMNS; i++)
			run.compact.columns[i] =
				(struct tr_pb_numbers){ .message = compact,
							.number = columns[run.kind][i] };
		if (run.compact.type && advance(merge->reader, &run)) {
			run.compact.names = g_ptr_array_ref(names);
			push_run(merge, &run);
		}
	}
}

static void load_packet(struct merge *merge, struct block *block, struct tr_pf_splitting *split,
			struct tr_pb bytes, uint64_t ordinal)
{
	struct tr_pb_field bundle[PF_BUNDLE_COMPACT_SCHED + 1];
	struct run run = { .packet = ordinal, .block = block };
	struct tr_pf_packet packet;

	tr_pf_packet_parse(bytes, &packet);
	tr_pf_split(split, &packet, ordinal);
	run.scope = split->scope;
	if (packet.kind == PF_PACKET_FTRACE_EVENTS) {
		TR_PB_UNPACK(packet.payload, bundle);
		run.cpu = (int16_t)MIN(bundle[PF_BUNDLE_CPU].value, TR_MAX_CPUS - 1);
		load_records(merge, &run, packet.payload);
		if (bundle[PF_BUNDLE_COMPACT_SCHED].number)
			load_compact(merge, run, bundle[PF_BUNDLE_COMPACT_SCHED].bytes);
	}
}

static void move_to_item(struct run *run, size_t index)
{
	const struct tr_pf_item *item = &g_array_index(run->block->items, struct tr_pf_item, index);

	run->next_item = index;
	run->ts_ns = item->ts_ns;
	run->rank = item->rank;
	run->packet = item->packet;
}

static void load_items(struct merge *merge, struct block *block, struct tr_pf_splitting *split)
{
	struct run run = { .kind = RUN_ITEMS, .block = block };
	size_t size = split->items->len * sizeof(struct tr_pf_item) +
		      split->values->len * sizeof(struct tr_pf_value);

	tr_pf_items_sort(split->items);
	block->items = g_array_ref(split->items);
	block->values = g_array_ref(split->values);
	block->size += size;
	merge->loaded_bytes += size;
	if (block->items->len) {
		move_to_item(&run, 0);
		push_run(merge, &run);
	}
}

static bool load_block(struct merge *merge, const struct tr_pf_block *entry, GError **error)
{
	const struct tr_pf_reader *reader = merge->reader;
	struct block *block = g_new0(struct block, 1);
	uint64_t ordinal = entry->first_packet, next;
	struct tr_pf_splitting split;
	struct tr_pb_field field;
	struct tr_pb pb;
	bool ok = tr_wait_check(merge->wait, error) &&
		  tr_pf_file_read_block(&reader->file, entry->offset, &block->bytes, &next, NULL,
					error);

	block->runs = 1;
	block->size = block->bytes.capacity;
	merge->loaded_bytes += block->size;
	tr_pf_splitting_init(&split, reader, entry);
	pb = tr_pb_of(block->bytes.data, block->bytes.size);
	while (ok && !is_full(merge) && split.items->len < MAX_BLOCK_ITEMS &&
	       ordinal < reader->packet_count && tr_pb_next(&pb, &field))
		load_packet(merge, block, &split, field.bytes, ordinal++);
	load_items(merge, block, &split);
	tr_pf_splitting_clear(&split);
	ok = ok &&
	     ((!is_full(merge) && block->items->len < MAX_BLOCK_ITEMS) ||
	      tr_fail(error, TR_ERROR_UNSUPPORTED,
		      "the packets are so far out of order that sorting them takes over 1 GiB"));
	release_block(merge, block);
	return ok;
}

static void decode_compact(struct merge *merge, struct run *run, struct tr_event *event)
{
	struct running *running = &merge->running[run->cpu];
	uint64_t values[COLUMNS] = { 0 };
	struct running other;
	bool has_flags = false;

	for (size_t i = 1; i < COLUMNS; i++)
		has_flags = tr_pb_numbers_next(&run->compact.columns[i], &values[i]);
	other = (struct running){ NULL, tr_valid_id((int64_t)values[1]),
				  tr_valid_prio((int64_t)values[2]) };
	if (values[3] < run->compact.names->len)
		other.name = g_ptr_array_index(run->compact.names, values[3]);

	event->type = run->compact.type;
	event->tid = running->tid;
	if (run->kind == RUN_WAKINGS) {
		event->kind = other.tid == TR_NO_TID ? TR_EVENT_OTHER : TR_EVENT_WAKING;
		if (has_flags)
			event->context = tr_context_from_ftrace((unsigned int)values[5]);
		event->task = TR_TASK_INIT;
		event->task.name = tr_str_of(other.name);
		event->task.tid = other.tid;
		event->task.prio = other.prio;
		event->task.target_cpu = tr_valid_cpu((int64_t)values[4]);
		return;
	}

	event->kind = TR_EVENT_SWITCH;
	event->sw = (struct tr_switch){
		.prev_name = tr_str_of(running->name),
		.prev_tid = running->tid,
		.prev_prio = running->prio,
		.prev_state = tr_state_from_linux(values[4], merge->reader->linux_version),
		.prev_state_raw = (uint32_t)values[4],
		.next_name = tr_str_of(other.name),
		.next_tid = other.tid,
		.next_prio = other.prio,
	};
	*running = other;
}

static bool decode_record(struct merge *merge, const struct run *run, struct tr_event *event,
			  struct tr_pf_record *record)
{
	*record = run->records.next;
	record->scope = run->scope;
	event->type = record->number ? tr_pf_types_get(merge->reader->types, record) : NULL;
	if (!event->type)
		return false;
	event->tid = record->tid;
	event->context = record->context;
	event->raw = record;
	tr_pf_record_decode(merge->reader, record, event);
	if (event->kind == TR_EVENT_SWITCH)
		merge->running[run->cpu] =
			(struct running){ NULL, event->sw.next_tid, event->sw.next_prio };
	return true;
}

static void decode_item(struct merge *merge, struct run *run)
{
	const struct block *block = run->block;
	struct tr_pf_decoding *to = &merge->pending;

	g_array_set_size(to->events, 0);
	merge->next_pending = 0;
	to->ts_ns = merge->now_ns;
	to->item = &g_array_index(block->items, struct tr_pf_item, run->next_item);
	to->values = block->values;
	tr_pf_item_decode(to);
	if (run->next_item + 1 == block->items->len) {
		pop_run(merge);
	} else {
		move_to_item(run, run->next_item + 1);
		tr_heap_sink(merge->heap->pdata, merge->heap->len, 0, is_before);
	}
}

/* Takes one step of the earliest run. False if that gave no event, or only pending ones. */
static bool step(struct merge *merge, struct tr_event *event, struct tr_pf_record *record)
{
	struct run *run = g_ptr_array_index(merge->heap, 0);
	const struct tr_pf_reader *reader = merge->reader;
	bool wanted = run->ts_ns >= reader->stale_before_ns;

	merge->now_ns = MAX(merge->now_ns, run->ts_ns);
	if (run->kind == RUN_ITEMS) {
		decode_item(merge, run);
		return false;
	}

	tr_event_init_derived(event, TR_EVENT_OTHER, merge->now_ns, run->cpu);
	if (run->kind == RUN_RECORDS)
		wanted &= decode_record(merge, run, event, record);
	else
		decode_compact(merge, run, event);
	if (advance(reader, run))
		tr_heap_sink(merge->heap->pdata, merge->heap->len, 0, is_before);
	else
		pop_run(merge);
	return wanted;
}

/* A gap comes after the events at its start, unless nothing of its CPU lies before it. */
static bool take_gap(struct merge *merge, uint64_t next_ns, struct tr_event *event)
{
	const struct tr_pf_gap *gap;

	if (merge->next_gap == merge->reader->gaps->len)
		return false;
	gap = &g_array_index(merge->reader->gaps, struct tr_pf_gap, merge->next_gap);
	if (gap->start_ns >= next_ns && !gap->leading)
		return false;

	merge->next_gap++;
	merge->now_ns = MAX(merge->now_ns, gap->start_ns);
	merge->running[gap->cpu] = nobody;
	tr_event_init_derived(event, TR_EVENT_GAP, merge->now_ns, gap->cpu);
	event->gap =
		(struct tr_gap){ MAX(gap->end_ns, merge->now_ns), TR_COUNT_UNKNOWN, gap->cause };
	return true;
}

static uint64_t next_time(const struct merge *merge)
{
	return merge->heap->len ? ((struct run *)merge->heap->pdata[0])->ts_ns : TR_PF_NO_TIME;
}

static const struct tr_pf_block *block_due(const struct merge *merge)
{
	const struct tr_pf_block *block;

	if (merge->next_block == merge->reader->blocks->len)
		return NULL;
	block = &g_array_index(merge->reader->blocks, struct tr_pf_block, merge->next_block);
	return block->start_ns != TR_PF_NO_TIME && block->start_ns <= next_time(merge) ? block :
											 NULL;
}

int tr_pf_merge_read(void *stream, struct tr_event *events, int capacity, GError **error)
{
	struct merge *merge = stream;
	const GArray *pending = merge->pending.events;
	bool had_pending = merge->next_pending < pending->len;
	int count = 0;

	g_array_set_size(merge->records, capacity);
	while (count < capacity) {
		const struct tr_pf_block *block;

		if (merge->next_pending < pending->len) {
			events[count++] =
				g_array_index(pending, struct tr_event, merge->next_pending++);
			continue;
		}
		if (had_pending)
			break; /* so that the next batch can free what these point at */
		if (!count) {
			g_ptr_array_set_size(merge->spent, 0);
			g_ptr_array_set_size(merge->pending.markers, 0);
		}

		block = block_due(merge);
		if (block && count)
			break; /* so that a failure to load it loses no event */
		if (block && !load_block(merge, block, error))
			return -1;
		if (block)
			merge->next_block++;
		else if (take_gap(merge, next_time(merge), &events[count]))
			count++;
		else if (merge->heap->len)
			count += step(merge, &events[count],
				      &g_array_index(merge->records, struct tr_pf_record, count));
		else
			break;
	}
	return count;
}

static void free_block(void *data)
{
	struct block *block = data;

	tr_pb_out_clear(&block->bytes);
	g_array_unref(block->items);
	g_array_unref(block->values);
	g_free(block);
}

void *tr_pf_merge_start(void *reader, struct tr_cursor *cursor, uint64_t from_ns, GError **error)
{
	struct merge *merge = g_new0(struct merge, 1);

	merge->reader = reader;
	merge->wait = tr_cursor_get_wait(cursor);
	merge->now_ns = merge->reader->start_ns;
	merge->heap = g_ptr_array_new();
	merge->spent = g_ptr_array_new_with_free_func(free_block);
	tr_pf_decoding_init(&merge->pending, reader);
	merge->records = g_array_new(false, false, sizeof(struct tr_pf_record));
	for (size_t cpu = 0; cpu < TR_MAX_CPUS; cpu++)
		merge->running[cpu] = nobody;
	return merge;
}

void tr_pf_merge_stop(void *stream)
{
	struct merge *merge = stream;

	while (merge->heap->len)
		pop_run(merge);
	g_ptr_array_unref(merge->heap);
	g_ptr_array_unref(merge->spent);
	tr_pf_decoding_clear(&merge->pending);
	g_array_unref(merge->records);
	g_free(merge);
}

const struct tr_pf_reader *tr_pf_merge_get_reader(const void *stream)
{
	return ((const struct merge *)stream)->reader;
}
