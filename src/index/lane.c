/* SPDX-License-Identifier: MIT */
#include "index/lane.h"

#include "trace/event.h"

#define CHUNK 32
#define SLOT_BITS 8
#define ACTIVITY_BITS 3

/* The CPU shares a number with the activity, since both are small and change together. */
enum { END, ACTIVITY_AND_CPU, ACTOR, STACK, CALL, PRIO, N_FIELDS };

G_STATIC_ASSERT(TR_N_ACTIVITIES <= 1 << ACTIVITY_BITS);

static const struct tr_record_format format = { N_FIELDS, CHUNK };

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

static void put(struct tr_lane_writer *writer, const struct tr_interval *interval)
{
	const int64_t record[N_FIELDS] = {
		[END] = interval->end_ns,
		[ACTIVITY_AND_CPU] =
			(interval->cpu - TR_NO_CPU) << ACTIVITY_BITS | interval->activity,
		[ACTOR] = interval->actor,
		[STACK] = interval->stack,
		[CALL] = interval->call,
		[PRIO] = interval->prio == TR_NO_PRIO ? 0 : interval->prio * 2 + 1,
	};

	tr_sequence_append(writer->intervals, record, weigh(interval));
	writer->end_ns = interval->end_ns;
}

static struct tr_interval interval_of(const int64_t *record, int64_t start_ns)
{
	return (struct tr_interval){
		.start_ns = start_ns,
		.end_ns = record[END],
		.actor = record[ACTOR],
		.stack = record[STACK],
		.call = record[CALL],
		.cpu = (int16_t)((record[ACTIVITY_AND_CPU] >> ACTIVITY_BITS) + TR_NO_CPU),
		.prio = (int16_t)(record[PRIO] ? (record[PRIO] - 1) / 2 : TR_NO_PRIO),
		.activity = record[ACTIVITY_AND_CPU] % (1 << ACTIVITY_BITS),
	};
}

void tr_lane_append(struct tr_lane_writer *writer, tr_index_writer *file,
		    struct tr_interval interval, enum tr_activity filler)
{
	if (writer->intervals)
		interval.start_ns = MAX(interval.start_ns, writer->end_ns);
	if (interval.end_ns <= interval.start_ns)
		return;

	if (!writer->intervals)
		writer->intervals = tr_sequence_writer_new(file, &format, interval.start_ns);
	else if (interval.start_ns > writer->end_ns)
		put(writer,
		    &(struct tr_interval){ writer->end_ns, interval.start_ns, .cpu = TR_NO_CPU,
					   .prio = TR_NO_PRIO, .activity = filler });
	put(writer, &interval);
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
		int64_t start_ns = scan.record[END];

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
	return (struct tr_lane_summary){ sum.amount, sum.tag >> 32, (uint32_t)sum.tag };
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
