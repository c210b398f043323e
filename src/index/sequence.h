/* SPDX-License-Identifier: MIT */
/*
 * A list of records in an index's file, in the order of time. Lanes, spans, samples and markers are
 * all sequences.
 *
 * A record is a few numbers, of which the first is its time. It is stored as its differences from
 * the record before. Records are decoded a chunk at a time. Each chunk, and each page of
 * TR_PAGE_CHUNKS chunks, has a summary, so that searches and wide views need not decode them.
 */
#pragma once

#include "index/file.h"

#define TR_MAX_RECORD_FIELDS 20
#define TR_PAGE_CHUNKS 32
#define TR_NO_PEAK INT64_MIN

struct tr_record_format {
	unsigned int fields;
	unsigned int chunk_records;
};

/* What a record adds to the summaries. Each user of sequences says what the numbers mean. */
struct tr_weight {
	int64_t amount; /* added up */
	int64_t peak;	/* the first highest is kept, with its tag */
	uint64_t tag;
};

#define TR_NO_WEIGHT ((struct tr_weight){ .peak = TR_NO_PEAK })

/* Of a chunk or a page. */
struct tr_summary {
	uint64_t offset; /* of a chunk's bytes, or of a page's summaries */
	int64_t last_ns;
	struct tr_weight weight; /* its amount counts from the start of the sequence */
};

/* Empty when zeroed. */
struct tr_sequence {
	uint64_t count;
	int64_t start_ns, last_ns; /* the first record's time is stored relative to start_ns */
	uint64_t pages;		   /* the offset of their summaries */
};

typedef struct tr_sequence_writer tr_sequence_writer;

/* A reader whose format has more fields finds 0 in those. */
tr_sequence_writer *tr_sequence_writer_new(tr_index_writer *file,
					   const struct tr_record_format *format, int64_t start_ns);
void tr_sequence_append(tr_sequence_writer *writer, const int64_t *record,
			const struct tr_weight *weight);
/* Writes the rest, and frees and clears *writer. NULL gives an empty sequence. */
struct tr_sequence tr_sequence_finish(tr_sequence_writer **writer);

/* A sequence in a mapped file. */
struct tr_sequence_view {
	const uint8_t *file;
	const struct tr_sequence *sequence;
	const struct tr_record_format *format;
};

static inline uint64_t tr_sequence_count_chunks(struct tr_sequence_view view)
{
	return (view.sequence->count + view.format->chunk_records - 1) / view.format->chunk_records;
}

const struct tr_summary *tr_sequence_get_summary(struct tr_sequence_view view, uint64_t chunk);
/* The time of the record before a chunk. */
int64_t tr_sequence_get_chunk_start(struct tr_sequence_view view, uint64_t chunk);
/* The first chunk with a record after that time; the number of chunks if there is none. */
uint64_t tr_sequence_find_chunk(struct tr_sequence_view view, int64_t ts_ns);
/*
 * The number of chunks up to one that ends at or after from_ns and before to_ns, or 0 if none does.
 * The last of a page is preferred, since whole pages are the quickest to weigh.
 */
uint64_t tr_sequence_find_break(struct tr_sequence_view view, int64_t from_ns, int64_t to_ns);
/* The first chunk from `chunk` on with a peak of at least that; else the number of chunks. */
uint64_t tr_sequence_find_peak(struct tr_sequence_view view, uint64_t chunk, int64_t peak);
/* Of the chunks from `first` up to, but without, `last`. */
struct tr_weight tr_sequence_weigh(struct tr_sequence_view view, uint64_t first, uint64_t last);

/* Reads records one after the other. */
struct tr_sequence_scan {
	struct tr_sequence_view view;
	const uint8_t *next;
	uint64_t chunk;
	unsigned int left; /* of the chunk's records */
	int64_t record[TR_MAX_RECORD_FIELDS];
};

/* The next record is then the first of the chunk. */
void tr_sequence_seek(struct tr_sequence_scan *scan, struct tr_sequence_view view, uint64_t chunk);
/* Sets scan->record, or returns false at the end. */
bool tr_sequence_next(struct tr_sequence_scan *scan);
/* Sets scan->record to the first record at or after that time, or returns false. */
bool tr_sequence_find(struct tr_sequence_scan *scan, struct tr_sequence_view view, int64_t ts_ns);

static inline void tr_weight_add(struct tr_weight *sum, struct tr_weight weight)
{
	sum->amount += weight.amount;
	if (weight.peak > sum->peak) {
		sum->peak = weight.peak;
		sum->tag = weight.tag;
	}
}
