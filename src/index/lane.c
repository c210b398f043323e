/* SPDX-License-Identifier: MIT */
#include "index/lane.h"

#define CHUNK 32
#define SLOT_BITS 8

G_STATIC_ASSERT(TR_N_ACTIVITIES <= 1 << TR_ACTIVITY_BITS);

static const struct tr_record_format format = { TR_LANE_FIELDS, CHUNK };

struct chunk {
	const struct tr_lane *lane;
	uint64_t first;
	unsigned int count;
	struct tr_interval intervals[CHUNK];
};

struct tr_lane_reader {
	const uint8_t *file;
	struct chunk *slots[1 << SLOT_BITS];
};

/* The amount is the time spent running, and the peak is the longest interval's length. */
static struct tr_weight weigh(const struct tr_interval *interval)
{
	int64_t ns = interval->end_ns - interval->start_ns;

	return (struct tr_weight){ interval->activity == TR_ACTIVITY_RUNNING ? ns : 0,
				   interval->activity == TR_ACTIVITY_NOTHING ? TR_NO_PEAK : ns,
				   (uint64_t)interval->activity << 32 | interval->actor };
}

static inline struct tr_interval interval_of(const int64_t *record, int64_t start_ns)
{
	return (struct tr_interval){
		.start_ns = start_ns,
		.end_ns = record[TR_LANE_END],
		.actor = record[TR_LANE_ACTOR],
		.stack = record[TR_LANE_STACK],
		.call = record[TR_LANE_CALL],
		.cpu = (int16_t)((record[TR_LANE_ACTIVITY_AND_CPU] >> TR_ACTIVITY_BITS) +
				 TR_NO_CPU),
		.prio = (int16_t)(record[TR_LANE_PRIO] ? (record[TR_LANE_PRIO] - 1) / 2 :
							 TR_NO_PRIO),
		.activity = record[TR_LANE_ACTIVITY_AND_CPU] & ((1 << TR_ACTIVITY_BITS) - 1),
	};
}

static inline void put(struct tr_lane_writer *writer, const int64_t *record)
{
	struct tr_interval interval = interval_of(record, writer->end_ns);
	struct tr_weight weight = weigh(&interval);

	writer->end_ns = interval.end_ns;
	tr_sequence_append(writer->intervals, record, &weight);
}

void tr_lane_append_record(struct tr_lane_writer *writer, tr_index_writer *file, int64_t start_ns,
			   const int64_t *record, enum tr_activity filler)
{
	if (writer->intervals)
		start_ns = MAX(start_ns, writer->end_ns);
	if (record[TR_LANE_END] <= start_ns)
		return;

	if (!writer->intervals) {
		writer->intervals = tr_sequence_writer_new(file, &format, start_ns);
		writer->end_ns = start_ns;
	} else if (start_ns > writer->end_ns) {
		put(writer, (const int64_t[TR_LANE_FIELDS]){ start_ns, filler });
	}
	put(writer, record);
}

struct tr_lane tr_lane_finish(struct tr_lane_writer *writer)
{
	return (struct tr_lane){ tr_sequence_finish(&writer->intervals) };
}

tr_lane_reader *tr_lane_reader_new(const uint8_t *file)
{
	tr_lane_reader *reader = g_new0(tr_lane_reader, 1);

	reader->file = file;
	return reader;
}

void tr_lane_reader_free(tr_lane_reader *reader)
{
	for (size_t i = 0; reader && i < G_N_ELEMENTS(reader->slots); i++)
		g_free(reader->slots[i]);
	g_free(reader);
}

static struct tr_sequence_view view_of(const tr_lane_reader *reader, const struct tr_lane *lane)
{
	return (struct tr_sequence_view){ reader->file, &lane->intervals, &format };
}

static struct chunk *get_slot(tr_lane_reader *reader, const struct tr_lane *lane)
{
	struct chunk **slot =
		&reader->slots[(uintptr_t)lane * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS)];

	if (!*slot)
		*slot = g_new0(struct chunk, 1);
	return *slot;
}

/* Valid until the next call. */
static const struct chunk *get_chunk(tr_lane_reader *reader, const struct tr_lane *lane,
				     uint64_t number)
{
	struct chunk *chunk = get_slot(reader, lane);
	struct tr_sequence_scan scan;

	if (chunk->lane == lane && chunk->first == number * CHUNK)
		return chunk;

	tr_sequence_seek(&scan, view_of(reader, lane), number);
	chunk->lane = lane;
	chunk->first = number * CHUNK;
	chunk->count = scan.left;
	for (unsigned int i = 0; i < chunk->count; i++) {
		int64_t start_ns = scan.record[TR_LANE_END];

		tr_sequence_next(&scan);
		chunk->intervals[i] = interval_of(scan.record, start_ns);
	}
	return chunk;
}

uint64_t tr_lane_find(tr_lane_reader *reader, const struct tr_lane *lane, int64_t ts_ns)
{
	const struct chunk *chunk;
	unsigned int i = 0;

	if (!tr_lane_count(lane) || ts_ns >= lane->intervals.last_ns)
		return tr_lane_count(lane);
	if (ts_ns < lane->intervals.start_ns)
		return 0;

	chunk = get_slot(reader, lane);
	if (chunk->lane != lane || ts_ns < chunk->intervals[0].start_ns ||
	    ts_ns >= chunk->intervals[chunk->count - 1].end_ns)
		chunk = get_chunk(reader, lane,
				  tr_sequence_find_chunk(view_of(reader, lane), ts_ns));
	for (unsigned int step = CHUNK / 2; step; step /= 2) {
		if (i + step < chunk->count && chunk->intervals[i + step].start_ns <= ts_ns)
			i += step;
	}
	return chunk->first + i;
}

struct tr_interval tr_lane_get(tr_lane_reader *reader, const struct tr_lane *lane, uint64_t place)
{
	g_assert(place < tr_lane_count(lane));
	return get_chunk(reader, lane, place / CHUNK)->intervals[place % CHUNK];
}

bool tr_lane_get_at(tr_lane_reader *reader, const struct tr_lane *lane, int64_t ts_ns,
		    struct tr_interval *interval)
{
	if (ts_ns < lane->intervals.start_ns || ts_ns >= lane->intervals.last_ns)
		return false;
	*interval = tr_lane_get(reader, lane, tr_lane_find(reader, lane, ts_ns));
	return true;
}

struct tr_lane_summary tr_lane_summarise(tr_lane_reader *reader, const struct tr_lane *lane,
					 uint64_t first, uint64_t last)
{
	struct tr_weight sum = TR_NO_WEIGHT;

	while (first < last) {
		const struct chunk *chunk;

		if (first % CHUNK == 0 && last - first >= CHUNK) {
			tr_weight_add(&sum, tr_sequence_weigh(view_of(reader, lane), first / CHUNK,
							      last / CHUNK));
			first = last - last % CHUNK;
			continue;
		}
		chunk = get_chunk(reader, lane, first / CHUNK);
		for (; first < MIN(last, chunk->first + CHUNK); first++)
			tr_weight_add(&sum, weigh(&chunk->intervals[first % CHUNK]));
	}
	return (struct tr_lane_summary){ sum.amount, MAX(sum.peak, 0), sum.tag >> 32,
					 (uint32_t)sum.tag };
}

uint64_t tr_lane_find_break(tr_lane_reader *reader, const struct tr_lane *lane, int64_t from_ns,
			    int64_t to_ns, int64_t *end_ns)
{
	uint64_t chunks = tr_sequence_find_break(view_of(reader, lane), from_ns, to_ns);

	if (chunks)
		*end_ns = tr_sequence_get_chunk_start(view_of(reader, lane), chunks);
	return MIN(chunks * CHUNK, tr_lane_count(lane));
}

static int64_t busy_before(tr_lane_reader *reader, const struct tr_lane *lane, int64_t ts_ns)
{
	struct tr_sequence_view view = view_of(reader, lane);
	uint64_t chunk = tr_sequence_find_chunk(view, ts_ns);
	int64_t total_ns = chunk ? tr_sequence_get_summary(view, chunk - 1)->weight.amount : 0;
	const struct tr_interval *interval;

	if (ts_ns <= lane->intervals.start_ns || chunk == tr_sequence_count_chunks(view))
		return total_ns;
	for (interval = get_chunk(reader, lane, chunk)->intervals; interval->end_ns <= ts_ns;
	     interval++)
		total_ns += weigh(interval).amount;
	if (interval->activity == TR_ACTIVITY_RUNNING)
		total_ns += ts_ns - interval->start_ns;
	return total_ns;
}

int64_t tr_lane_get_busy_ns(tr_lane_reader *reader, const struct tr_lane *lane, int64_t from_ns,
			    int64_t to_ns)
{
	return busy_before(reader, lane, to_ns) - busy_before(reader, lane, from_ns);
}
