/* SPDX-License-Identifier: MIT */
#include "index/moments.h"

#include "index/layout.h"

enum { TIME, LENGTH, STACK = 1, TEXT = 1, WRITER };

/* A wakeup's peak is its length, and its tag is its start. */
static const struct tr_record_format wakeups = { 2, 128 }, samples = { 2, 64 }, markers = { 3, 32 };

static void append(tr_sequence_writer **writer, tr_index_writer *file,
		   const struct tr_record_format *format, const int64_t *record,
		   struct tr_weight weight)
{
	if (!*writer)
		*writer = tr_sequence_writer_new(file, format, 0);
	tr_sequence_append(*writer, record, &weight);
}

void tr_wakeups_append(tr_sequence_writer **writer, tr_index_writer *file, int64_t from_ns,
		       int64_t to_ns)
{
	if (to_ns > from_ns)
		append(writer, file, &wakeups, (int64_t[]){ from_ns, to_ns - from_ns },
		       (struct tr_weight){ 1, to_ns - from_ns, from_ns });
}

void tr_samples_append(tr_sequence_writer **writer, tr_index_writer *file, int64_t ts_ns,
		       uint32_t stack)
{
	append(writer, file, &samples, (int64_t[]){ ts_ns, stack }, TR_NO_WEIGHT);
}

/* Markers can all differ, so their texts get no numbers, which would take memory. */
void tr_markers_append(tr_sequence_writer **writer, tr_index_writer *file, int64_t ts_ns,
		       const char *text, uint32_t actor)
{
	int64_t offset = (int64_t)tr_index_write_bytes(file, text, strlen(text) + 1);

	append(writer, file, &markers, (int64_t[]){ ts_ns, offset, actor }, TR_NO_WEIGHT);
}

static void add_chunk(struct tr_weight *sum, struct tr_sequence_view view, uint64_t chunk,
		      int64_t from_ns, int64_t to_ns)
{
	struct tr_sequence_scan scan;
	const int64_t *record = scan.record;

	tr_sequence_seek(&scan, view, chunk);
	while (scan.left && tr_sequence_next(&scan)) {
		if (record[TIME] >= from_ns && record[TIME] + record[LENGTH] <= to_ns)
			tr_weight_add(sum, (struct tr_weight){ 1, record[LENGTH], record[TIME] });
	}
}

struct tr_wakeups tr_index_sum_wakeups(const tr_index *index, const struct tr_actor *thread,
				       int64_t from_ns, int64_t to_ns)
{
	struct tr_sequence_view view = { index->file, &thread->wakeups, &wakeups };
	uint64_t first = tr_sequence_find_chunk(view, from_ns - 1);
	uint64_t last = tr_sequence_find_chunk(view, to_ns);
	struct tr_weight sum = TR_NO_WEIGHT;

	/* The wakeup that crosses the end may be the last of the chunk before. */
	add_chunk(&sum, view, first, from_ns, to_ns);
	if (last > first + 1) {
		tr_weight_add(&sum, tr_sequence_weigh(view, first + 1, last - 1));
		add_chunk(&sum, view, last - 1, from_ns, to_ns);
	}
	if (last > first)
		add_chunk(&sum, view, last, from_ns, to_ns);
	if (!sum.amount)
		return (struct tr_wakeups){ 0 };
	return (struct tr_wakeups){ sum.amount, (int64_t)sum.tag, (int64_t)sum.tag + sum.peak };
}

bool tr_samples_start(struct tr_sequence_scan *scan, const tr_index *index,
		      const struct tr_actor *thread, int64_t from_ns)
{
	return thread->samples.count &&
	       tr_sequence_find(
		       scan, (struct tr_sequence_view){ index->file, &thread->samples, &samples },
		       from_ns);
}

struct tr_sample tr_samples_get(const struct tr_sequence_scan *scan)
{
	return (struct tr_sample){ scan->record[TIME], scan->record[STACK] };
}

bool tr_markers_start(struct tr_sequence_scan *scan, const tr_index *index, int64_t from_ns)
{
	return tr_sequence_find(
		scan, (struct tr_sequence_view){ index->file, &index->layout->markers, &markers },
		from_ns);
}

struct tr_index_marker tr_markers_get(const struct tr_sequence_scan *scan)
{
	return (struct tr_index_marker){ scan->record[TIME],
					 (const char *)scan->view.file + scan->record[TEXT],
					 scan->record[WRITER] };
}
