#include "trace/perfetto/items.h"

#include "trace/marker.h"

/* Decoding such a packet takes many times its size. Real ones stay far below. */
#define MAX_LIST_PACKET ((size_t)8 << 20)
#define MAX_LABELLED 65536
#define MAX_NAME_BYTES 256
#define MAX_DURATION_NS (INT64_MAX / 2)

static const struct tr_pf_source *const sources[] = {
	[PF_PACKET_PROCESS_TREE] = &tr_pf_process_tree,
	[PF_PACKET_SYS_STATS] = &tr_pf_sys_stats,
	[PF_PACKET_PROCESS_STATS] = &tr_pf_process_stats,
	[PF_PACKET_TRACK_EVENT] = &tr_pf_track_events,
	[PF_PACKET_BATTERY] = &tr_pf_battery,
	[PF_PACKET_ANDROID_LOG] = &tr_pf_log,
	[PF_PACKET_POWER_RAILS] = &tr_pf_power_rails,
	[PF_PACKET_PROCESS_DESCRIPTOR] = &tr_pf_descriptors,
	[PF_PACKET_THREAD_DESCRIPTOR] = &tr_pf_descriptors,
	[PF_PACKET_GPU_COUNTERS] = &tr_pf_gpu_counters,
	[PF_PACKET_GPU_STAGE] = &tr_pf_gpu_stages,
	[PF_PACKET_TRACK_DESCRIPTOR] = &tr_pf_descriptors,
	[PF_PACKET_PERF_SAMPLE] = &tr_pf_samples,
	[PF_PACKET_GPU_MEMORY] = &tr_pf_gpu_memory,
	[PF_PACKET_FRAME_TIMELINE] = &tr_pf_frames,
};

static const struct {
	const char *system, *name;
	enum tr_kind kind;
	uint32_t packets[2]; /* that can have it */
} types[TR_PF_N_TYPES] = {
	[TR_PF_SAMPLE] = { "", "perf_sample", TR_EVENT_SAMPLE, { PF_PACKET_PERF_SAMPLE } },
	[TR_PF_SYS_STATS] = { "", "sys_stats", TR_EVENT_COUNTER, { PF_PACKET_SYS_STATS } },
	[TR_PF_PROCESS_STATS] = { "",
				  "process_stats",
				  TR_EVENT_COUNTER,
				  { PF_PACKET_PROCESS_STATS } },
	[TR_PF_GPU_COUNTER] = { "", "gpu_counter", TR_EVENT_COUNTER, { PF_PACKET_GPU_COUNTERS } },
	[TR_PF_GPU_MEMORY] = { "", "gpu_memory", TR_EVENT_COUNTER, { PF_PACKET_GPU_MEMORY } },
	[TR_PF_STAGE_BEGIN] = { "", "gpu_stage_begin", TR_EVENT_OTHER, { PF_PACKET_GPU_STAGE } },
	[TR_PF_STAGE_END] = { "", "gpu_stage_end", TR_EVENT_OTHER, { PF_PACKET_GPU_STAGE } },
	[TR_PF_BATTERY] = { "", "battery", TR_EVENT_COUNTER, { PF_PACKET_BATTERY } },
	[TR_PF_POWER_RAIL] = { "", "power_rail", TR_EVENT_COUNTER, { PF_PACKET_POWER_RAILS } },
	[TR_PF_LOG] = { "",
			TR_APP_LOG_EVENT,
			TR_EVENT_OTHER,
			{ PF_PACKET_ANDROID_LOG, PF_PACKET_TRACK_EVENT } },
	[TR_PF_EXPECTED_FRAME] = { "frame_timeline",
				   "expected_frame_start",
				   TR_EVENT_OTHER,
				   { PF_PACKET_FRAME_TIMELINE } },
	[TR_PF_ACTUAL_FRAME] = { "frame_timeline",
				 "actual_frame_start",
				 TR_EVENT_OTHER,
				 { PF_PACKET_FRAME_TIMELINE } },
	[TR_PF_FRAME_END] = { "frame_timeline",
			      "frame_end",
			      TR_EVENT_OTHER,
			      { PF_PACKET_FRAME_TIMELINE } },
	[TR_PF_SLICE_BEGIN] = { "track_event",
				"slice_begin",
				TR_EVENT_MARKER,
				{ PF_PACKET_TRACK_EVENT } },
	[TR_PF_SLICE_END] = { "track_event",
			      "slice_end",
			      TR_EVENT_MARKER,
			      { PF_PACKET_TRACK_EVENT } },
	[TR_PF_SLICE] = { "track_event", "slice", TR_EVENT_MARKER, { PF_PACKET_TRACK_EVENT } },
	[TR_PF_INSTANT] = { "track_event", "instant", TR_EVENT_MARKER, { PF_PACKET_TRACK_EVENT } },
	[TR_PF_COUNTER] = { "track_event", "counter", TR_EVENT_COUNTER, { PF_PACKET_TRACK_EVENT } },
	[TR_PF_FLOW] = { "track_event", "flow", TR_EVENT_MARKER, { PF_PACKET_TRACK_EVENT } },
	[TR_PF_OTHER_EVENT] = { "track_event",
				"other_event",
				TR_EVENT_OTHER,
				{ PF_PACKET_TRACK_EVENT } },
};

static const struct tr_pf_source *get_source(uint32_t kind)
{
	return kind < G_N_ELEMENTS(sources) ? sources[kind] : NULL;
}

/* Whether the survey reads such a packet itself, or it only describes the recording. */
static bool is_bookkeeping(const struct tr_pf_packet *packet)
{
	enum { MARKER = 36, CHROME_METADATA = 51, EXTENSIONS = 72, UUID = 89, PROVENANCE = 124 };
	enum { CHROME_BUNDLE_METADATA = 2 };
	struct tr_pb_field field = { .number = CHROME_BUNDLE_METADATA };
	struct tr_pb bundle = packet->payload;

	switch (packet->kind) {
	case PF_PACKET_CHROME_EVENTS:
		while (field.number == CHROME_BUNDLE_METADATA && tr_pb_next(&bundle, &field))
			continue;
		return field.number == CHROME_BUNDLE_METADATA;
	case 0:
	case PF_PACKET_FTRACE_EVENTS:
	case PF_PACKET_CLOCK_SNAPSHOT:
	case PF_PACKET_TRACE_CONFIG ... MARKER:
	case PF_PACKET_SYSTEM_INFO:
	case PF_PACKET_CPU_INFO:
	case PF_PACKET_SERVICE_EVENT:
	case CHROME_METADATA:
	case EXTENSIONS:
	case UUID:
	case PROVENANCE:
		return true;
	default:
		return false;
	}
}

static guint hash_sum(const void *data)
{
	const struct tr_pf_sum *sum = data;

	return (guint)tr_cookie_add(sum->id, (uint64_t)sum->owner << 2 | sum->kind);
}

static gboolean same_sum(const void *left, const void *right)
{
	const struct tr_pf_sum *a = left, *b = right;

	return a->id == b->id && a->owner == b->owner && a->kind == b->kind;
}

void tr_pf_splitting_init(struct tr_pf_splitting *split, const struct tr_pf_reader *reader,
			  const struct tr_pf_block *block)
{
	*split = (struct tr_pf_splitting){
		.reader = reader,
		.items = g_array_new(false, false, sizeof(struct tr_pf_item)),
		.values = g_array_new(false, false, sizeof(struct tr_pf_value)),
		.sums = g_hash_table_new_full(hash_sum, same_sum, g_free, NULL),
	};
	for (size_t i = 0; block && i < block->sum_count; i++)
		g_hash_table_add(split->sums,
				 g_memdup2(&g_array_index(reader->sums, struct tr_pf_sum,
							  block->first_sum + i),
					   sizeof(struct tr_pf_sum)));
}

void tr_pf_splitting_clear(struct tr_pf_splitting *split)
{
	g_array_unref(split->items);
	g_array_unref(split->values);
	g_hash_table_unref(split->sums);
}

struct tr_pf_sum *tr_pf_get_sum(struct tr_pf_splitting *from, enum tr_pf_sum_kind kind,
				uint32_t owner, uint64_t id)
{
	struct tr_pf_sum zero = { .id = id, .owner = owner, .kind = kind };
	struct tr_pf_sum *sum = g_hash_table_lookup(from->sums, &zero);

	if (!sum) {
		sum = g_memdup2(&zero, sizeof(zero));
		g_hash_table_add(from->sums, sum);
	} else if (from->first_sums && sum->block != from->block) {
		g_array_append_val(from->first_sums, *sum);
	}
	sum->block = from->block;
	return sum;
}

static struct tr_pf_clock *get_clock(const struct tr_pf_splitting *split, uint64_t id)
{
	return tr_pf_clocks_get(split->reader->clocks, split->packet->sequence, id, split->ordinal);
}

static void restart_clocks(struct tr_pf_splitting *split)
{
	struct tr_pb snapshot = split->packet->payload;
	struct tr_pb_field entry;

	while (tr_pb_next_of(&snapshot, PF_SNAPSHOT_CLOCK, &entry)) {
		const struct tr_pf_clock *clock =
			get_clock(split, tr_pb_get(entry.bytes, PF_CLOCK_ID).value);

		if (clock && clock->is_incremental)
			tr_pf_get_sum(split, TR_PF_SUM_CLOCK, 0, clock->key)->whole =
				tr_pb_get(entry.bytes, PF_CLOCK_TIMESTAMP).value;
	}
}

/* False if the packet has a time that cannot be told. */
static bool read_time(struct tr_pf_splitting *split)
{
	const struct tr_pf_packet *packet = split->packet;
	uint64_t timestamp = packet->timestamp;

	split->clock = NULL;
	split->reading = 0;
	if (!packet->has_timestamp)
		return true;

	split->clock = get_clock(split, packet->clock ?: split->scope->clock ?: PF_BOOTTIME);
	if (!split->clock)
		return false;
	if (split->clock->is_incremental)
		timestamp = tr_pf_get_sum(split, TR_PF_SUM_CLOCK, 0, split->clock->key)->whole +=
			timestamp;
	split->reading = tr_pf_scale(timestamp, split->clock->unit_ns);
	/* The service writes 0 for what it has no time of; a program may mean it. */
	if (!timestamp && packet->kind != PF_PACKET_TRACK_EVENT)
		split->clock = NULL;
	return true;
}

/* Returns whether the packet's content can be used. */
static bool split_packet(struct tr_pf_splitting *split, const struct tr_pf_packet *packet,
			 uint64_t ordinal)
{
	const struct tr_pf_source *source = get_source(packet->kind);
	bool has_time;

	split->packet = packet;
	split->ordinal = ordinal;
	split->scope = tr_pf_interned_get_scope(split->reader->interned, packet->sequence, ordinal);
	if (packet->kind == PF_PACKET_CLOCK_SNAPSHOT) {
		restart_clocks(split);
		return true;
	}
	if (packet->kind == PF_PACKET_TRACK_EVENT &&
	    packet->sequence - PF_DRAWN_SEQUENCE < PF_DRAWN_SEQUENCES) {
		tr_pf_unread_add(split->unread, TR_PF_UNREAD_DRAWN, 0, 1);
		return false;
	}
	/* A sample is still of use without the names in its stack. */
	if (packet->flags & PF_NEEDS_STATE && !split->scope->is_known && source &&
	    source != &tr_pf_samples && source != &tr_pf_descriptors) {
		tr_pf_unread_add(split->unread, TR_PF_UNREAD_NO_STATE, 0, 1);
		return false;
	}

	has_time = read_time(split);
	if (source && !has_time && source != &tr_pf_descriptors)
		tr_pf_unread_add(split->unread, TR_PF_UNREAD_NO_TIME, 0, 1);
	else if (source)
		(source->split ?: tr_pf_split_whole)(split);
	return true;
}

void tr_pf_split(struct tr_pf_splitting *split, const struct tr_pf_packet *packet, uint64_t ordinal)
{
	split_packet(split, packet, ordinal);
}

/* False beyond the limit of types. */
static bool declare_types(struct tr_pf_reader *reader, uint32_t kind)
{
	for (size_t i = 0; i < TR_PF_N_TYPES; i++) {
		if (reader->item_types[i] ||
		    (types[i].packets[0] != kind && types[i].packets[1] != kind))
			continue;
		reader->item_types[i] = tr_trace_add_type(reader->trace, types[i].system,
							  types[i].name, types[i].kind, NULL);
		if (!reader->item_types[i])
			return false;
	}
	return true;
}

bool tr_pf_survey_items(struct tr_pf_reader *reader, struct tr_pf_splitting *split,
			const struct tr_pf_packet *packet, uint64_t ordinal)
{
	const struct tr_pf_source *source = get_source(packet->kind);
	struct tr_pb_field none[1];

	if (source &&
	    (!TR_PB_UNPACK(packet->payload, none) ||
	     (tr_pb_size(packet->payload) > MAX_LIST_PACKET && source != &tr_pf_track_events)))
		return false;
	if (packet->machine)
		tr_trace_warn(reader->trace,
			      "the trace holds several machines, whose events are read as one's");
	if (!source && !is_bookkeeping(packet))
		tr_pf_unread_add(split->unread, TR_PF_UNREAD_PACKET, packet->kind, 1);
	if (!split_packet(split, packet, ordinal) || !source)
		return true;
	return (!split->items->len || declare_types(reader, packet->kind)) &&
	       (!source->survey || source->survey(reader, split));
}

struct tr_pf_item *tr_pf_add_item(struct tr_pf_splitting *from, struct tr_pb bytes)
{
	struct tr_pf_item item = { .ts_ns = from->reading,
				   .clock = from->clock,
				   .packet = from->ordinal,
				   .scope = from->scope,
				   .bytes = bytes,
				   .kind = (uint8_t)from->packet->kind };

	g_array_append_val(from->items, item);
	return &g_array_index(from->items, struct tr_pf_item, from->items->len - 1);
}

void tr_pf_split_whole(struct tr_pf_splitting *from)
{
	tr_pf_add_item(from, from->packet->payload);
}

void tr_pf_set_time(struct tr_pf_splitting *from, struct tr_pf_item *item, uint32_t clock,
		    uint64_t reading)
{
	item->clock = get_clock(from, clock);
	item->ts_ns = MIN(reading, INT64_MAX);
}

/* At one time, the shortest slices end first, and then the longest begin. */
void tr_pf_add_end(struct tr_pf_splitting *from, uint64_t duration_ns)
{
	struct tr_pf_item *begin =
		&g_array_index(from->items, struct tr_pf_item, from->items->len - 1);
	struct tr_pf_item end;

	begin->duration_ns = MIN(duration_ns, MAX_DURATION_NS);
	begin->rank = -(int64_t)begin->duration_ns;
	end = *begin;
	end.rank = duration_ns ? INT64_MIN + (int64_t)begin->duration_ns : 0;
	end.is_end = true;
	end.value_count = 0;
	g_array_append_val(from->items, end);
}

static int by_time(const void *left, const void *right)
{
	const struct tr_pf_item *a = left, *b = right;

	if (a->ts_ns != b->ts_ns)
		return a->ts_ns < b->ts_ns ? -1 : 1;
	return (a->rank > b->rank) - (a->rank < b->rank);
}

void tr_pf_items_sort(GArray *items)
{
	struct tr_pf_item *all = (void *)items->data;
	unsigned int kept = 0;

	for (unsigned int i = 0; i < items->len; i++) {
		struct tr_pf_item item = all[i];

		if (item.clock && !item.clock->is_usable)
			continue;
		if (item.clock)
			item.ts_ns = tr_pf_clock_convert(item.clock, item.ts_ns);
		if (item.is_end)
			item.ts_ns = MIN(item.ts_ns + item.duration_ns, INT64_MAX);
		all[kept++] = item;
	}
	g_array_sort(g_array_set_size(items, kept), by_time);
}

void tr_pf_decoding_init(struct tr_pf_decoding *to, const struct tr_pf_reader *reader)
{
	*to = (struct tr_pf_decoding){
		.reader = reader,
		.events = g_array_copy(reader->first_events),
		.markers = g_ptr_array_new_with_free_func(g_free),
		.losses = g_hash_table_new_full(NULL, NULL, NULL, g_free),
	};
	for (size_t i = 0; i < to->events->len; i++)
		g_array_index(to->events, struct tr_event, i).ts_ns = reader->start_ns;
}

void tr_pf_decoding_clear(struct tr_pf_decoding *to)
{
	g_array_unref(to->events);
	g_ptr_array_unref(to->markers);
	g_hash_table_unref(to->losses);
}

void tr_pf_item_decode(struct tr_pf_decoding *to)
{
	get_source(to->item->kind)->decode(to);
}

void tr_pf_item_add_fields(const struct tr_pf_reader *reader, const struct tr_event *event,
			   struct tr_fields *fields)
{
	const struct tr_pf_item *item = event->raw;

	get_source(item->kind)->fields(reader, event, fields);
}

struct tr_event *tr_pf_add_derived(struct tr_pf_decoding *to, enum tr_kind kind)
{
	struct tr_event event;

	tr_event_init_derived(&event, kind, to->ts_ns, TR_NO_CPU);
	g_array_append_val(to->events, event);
	return &g_array_index(to->events, struct tr_event, to->events->len - 1);
}

struct tr_event *tr_pf_add_event(struct tr_pf_decoding *to, enum tr_pf_type type)
{
	struct tr_event *event = tr_pf_add_derived(to, types[type].kind);

	/* The survey declared it, unless the file has changed since. */
	event->type = to->reader->item_types[type] ?: &tr_type_derived;
	event->raw = to->item;
	event->raw_size = TR_PF_RAW_ITEM;
	return event;
}

struct tr_event *tr_pf_add_counter(struct tr_pf_decoding *to, enum tr_pf_type type,
				   const char *name, const char *unit, double value)
{
	struct tr_event *event = tr_pf_add_event(to, type);

	event->counter.name = name;
	event->counter.unit = unit;
	event->counter.value = value;
	event->counter.pid = TR_NO_TID;
	event->counter.cpu = TR_NO_CPU;
	return event;
}

const char *tr_pf_name_of(const struct tr_pf_reader *reader, const char *prefix, struct tr_pb name,
			  const char *suffix)
{
	g_autofree char *text =
		g_strdup_printf("%s%.*s%s", prefix, (int)MIN(tr_pb_size(name), MAX_NAME_BYTES),
				name.at ? (const char *)name.at : "", suffix);

	return tr_trace_intern(reader->trace, tr_str_of(text));
}

const char *tr_pf_get_label(const struct tr_pf_reader *reader, enum tr_pf_label kind,
			    uint64_t number)
{
	if (number >= MAX_LABELLED)
		return NULL;
	return g_hash_table_lookup(reader->labels,
				   GUINT_TO_POINTER(number * TR_PF_N_LABELS + kind));
}

void tr_pf_set_label(struct tr_pf_reader *reader, enum tr_pf_label kind, uint64_t number,
		     const char *prefix, struct tr_pb name, const char *suffix)
{
	if (number < MAX_LABELLED && tr_pb_size(name) && !tr_pf_get_label(reader, kind, number))
		g_hash_table_insert(reader->labels,
				    GUINT_TO_POINTER(number * TR_PF_N_LABELS + kind),
				    (void *)tr_pf_name_of(reader, prefix, name, suffix));
}
