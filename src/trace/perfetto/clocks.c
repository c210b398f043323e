#include "trace/perfetto/clocks.h"

#include "trace/perfetto/unread.h"

#define N_BUILT_IN 64
#define FIRST_GLOBAL 128 /* the ids between these two belong to a sequence */
#define MAX_CLOCKS (1U << 20)
#define MAX_IN_SNAPSHOT 32
#define MAX_DISTANCE 8

struct reading {
	struct tr_pf_clock *clock; /* NULL ends a snapshot */
	uint64_t ns;
};

struct tr_pf_clocks {
	struct tr_pf_clock built_in[N_BUILT_IN];
	GHashTable *by_key;
	GPtrArray *all;
	GArray *readings;
	uint64_t primary;
};

struct tr_pf_clocks *tr_pf_clocks_new(void)
{
	struct tr_pf_clocks *clocks = g_new0(struct tr_pf_clocks, 1);

	clocks->by_key = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	clocks->all = g_ptr_array_new();
	clocks->readings = g_array_new(false, false, sizeof(struct reading));
	for (size_t id = 0; id < N_BUILT_IN; id++) {
		clocks->built_in[id] = (struct tr_pf_clock){ .key = id, .unit_ns = 1 };
		g_ptr_array_add(clocks->all, &clocks->built_in[id]);
	}
	return clocks;
}

void tr_pf_clocks_free(struct tr_pf_clocks *clocks)
{
	for (size_t i = 0; i < clocks->all->len; i++)
		tr_clock_clear(&((struct tr_pf_clock *)clocks->all->pdata[i])->to_next);
	g_ptr_array_unref(clocks->all);
	g_hash_table_unref(clocks->by_key);
	g_array_unref(clocks->readings);
	g_free(clocks);
}

static uint64_t key_of(uint32_t sequence, uint64_t id)
{
	return id < FIRST_GLOBAL ? (uint64_t)sequence << 32 | id : (uint32_t)id;
}

struct tr_pf_clock *tr_pf_clocks_get(struct tr_pf_clocks *clocks, uint32_t sequence, uint64_t id,
				     uint64_t ordinal)
{
	uint64_t key = key_of(sequence, id);
	struct tr_pf_clock *clock =
		id < N_BUILT_IN ? &clocks->built_in[id] : g_hash_table_lookup(clocks->by_key, &key);

	return clock && clock->first_packet <= ordinal ? clock : NULL;
}

uint64_t tr_pf_scale(uint64_t timestamp, uint64_t unit_ns)
{
	uint64_t ns;

	return __builtin_mul_overflow(timestamp, unit_ns, &ns) ? INT64_MAX : MIN(ns, INT64_MAX);
}

/* The first definition holds, as in Perfetto. NULL beyond the limit. */
static struct tr_pf_clock *define(struct tr_pf_clocks *clocks, uint32_t sequence,
				  const struct tr_pb_field *fields, uint64_t ordinal)
{
	uint64_t id = fields[PF_CLOCK_ID].value;
	struct tr_pf_clock *clock = tr_pf_clocks_get(clocks, sequence, id, ordinal);

	if (clock || clocks->all->len == MAX_CLOCKS)
		return clock;

	clock = g_new(struct tr_pf_clock, 1);
	*clock = (struct tr_pf_clock){ .key = key_of(sequence, id),
				       .first_packet = ordinal,
				       .unit_ns = fields[PF_CLOCK_UNIT].value ?: 1,
				       .is_incremental = fields[PF_CLOCK_INCREMENTAL].value };
	g_hash_table_add(clocks->by_key, clock);
	g_ptr_array_add(clocks->all, clock);
	return clock;
}

void tr_pf_clocks_add(struct tr_pf_clocks *clocks, const struct tr_pf_packet *packet,
		      uint64_t ordinal)
{
	struct tr_pb_field entry, fields[PF_CLOCK_UNIT + 1];
	struct tr_pb snapshot = packet->payload;
	struct reading reading, end = { 0 };

	if (!clocks->primary)
		clocks->primary = tr_pb_get(snapshot, PF_SNAPSHOT_PRIMARY).value;
	for (int i = 0; i < MAX_IN_SNAPSHOT && tr_pb_next_of(&snapshot, PF_SNAPSHOT_CLOCK, &entry);
	     i++) {
		TR_PB_UNPACK(entry.bytes, fields);
		reading.clock = define(clocks, packet->sequence, fields, ordinal);
		if (!reading.clock || !fields[PF_CLOCK_TIMESTAMP].number)
			continue;
		reading.ns = tr_pf_scale(fields[PF_CLOCK_TIMESTAMP].value, reading.clock->unit_ns);
		g_array_append_val(clocks->readings, reading);
	}
	g_array_append_val(clocks->readings, end);
}

void tr_pf_add_offset(struct tr_clock *clock, uint64_t reading, uint64_t other)
{
	struct tr_clock_snapshot snapshot = { .reading = MIN(reading, INT64_MAX) };

	snapshot.offset_ns = (int64_t)MIN(other, INT64_MAX) - (int64_t)snapshot.reading;
	tr_clock_add_snapshot(clock, snapshot);
}

/* Chains the other clocks of a snapshot to one of it that is at that distance. */
static void extend(const struct reading *snapshot, unsigned int distance)
{
	for (const struct reading *near = snapshot; near->clock; near++) {
		for (const struct reading *far = snapshot;
		     near->clock->distance == distance && far->clock; far++) {
			struct tr_pf_clock *clock = far->clock;

			if (!clock->distance) {
				clock->distance = distance + 1;
				clock->next = near->clock;
			}
			if (clock->next == near->clock && clock->distance == distance + 1)
				tr_pf_add_offset(&clock->to_next, far->ns, near->ns);
		}
	}
}

static void chain_to(struct tr_pf_clocks *clocks, struct tr_pf_clock *own)
{
	const struct reading *readings = (const void *)clocks->readings->data;

	for (size_t i = 0; i < clocks->all->len; i++) {
		struct tr_pf_clock *clock = clocks->all->pdata[i];

		tr_clock_clear(&clock->to_next);
		clock->to_next = (struct tr_clock){ 0 };
		clock->next = NULL;
		clock->distance = clock == own;
	}
	for (unsigned int distance = 1; distance <= MAX_DISTANCE; distance++) {
		for (size_t i = 0; i < clocks->readings->len; i++) {
			if (!i || !readings[i - 1].clock)
				extend(&readings[i], distance);
		}
	}
}

/* The clock with the most events, if none that has any is in a chain. */
static struct tr_pf_clock *find_stranded(const struct tr_pf_clocks *clocks)
{
	struct tr_pf_clock *most = NULL;

	for (size_t i = 0; i < clocks->all->len; i++) {
		struct tr_pf_clock *clock = clocks->all->pdata[i];

		if (clock->uses && clock->distance)
			return NULL;
		if (clock->uses > (most ? most->uses : 0))
			most = clock;
	}
	return most;
}

const char *tr_pf_clocks_relate(struct tr_pf_clocks *clocks, bool has_ftrace,
				struct tr_trace *trace, GHashTable *unread)
{
	static const char *const names[] = { [PF_REALTIME] = "realtime",
					     [PF_MONOTONIC] = "mono",
					     [PF_MONOTONIC_RAW] = "mono_raw",
					     [PF_BOOTTIME] = "boot" };
	bool has_primary = !has_ftrace && clocks->primary && clocks->primary < N_BUILT_IN;
	struct tr_pf_clock *own = &clocks->built_in[has_primary ? clocks->primary : PF_BOOTTIME];
	struct tr_pf_clock *stranded;

	chain_to(clocks, own);
	stranded = has_ftrace ? NULL : find_stranded(clocks);
	if (stranded)
		chain_to(clocks, own = stranded);

	for (size_t i = 0; i < clocks->all->len; i++) {
		struct tr_pf_clock *clock = clocks->all->pdata[i];

		tr_clock_sort(&clock->to_next);
		/* These all start at boot, and differ little unless the machine was suspended. */
		clock->is_usable = clock->distance ||
				   (clock->key >= PF_MONOTONIC && clock->key <= PF_BOOTTIME);
		if (!clock->is_usable)
			tr_pf_unread_add(unread, TR_PF_UNREAD_NO_TIME, 0, clock->uses);
		else if (!clock->distance && clock->uses)
			tr_trace_warn(
				trace,
				"some events are on a clock that the trace does not relate to its own, so they may be shifted against the others");
	}
	return own->key < G_N_ELEMENTS(names) && names[own->key] ? names[own->key] : "unknown";
}

bool tr_pf_clocks_get_wall_offset(const struct tr_pf_clocks *clocks, int64_t *offset_ns)
{
	const struct tr_pf_clock *wall = &clocks->built_in[PF_REALTIME];
	uint64_t reading;

	*offset_ns = 0;
	if (!wall->next)
		return wall->distance;
	reading = g_array_index(wall->to_next.snapshots, struct tr_clock_snapshot, 0).reading;
	*offset_ns = (int64_t)reading - (int64_t)tr_pf_clock_convert(wall, reading);
	/* Our export makes the two equal where a log needs a wall clock and the trace has none. */
	return *offset_ns;
}

uint64_t tr_pf_clock_convert(const struct tr_pf_clock *clock, uint64_t reading)
{
	for (; clock->next; clock = clock->next)
		reading = tr_clock_convert(&clock->to_next, reading);
	return reading;
}
