/* An open trace.dat: everything but the events, which stay in the file. */
#pragma once

#include "trace/clock.h"
#include "trace/ftrace/ftrace.h"

#define DAT_MAX_SOURCES 8192

/* A compressed run of pages. */
struct dat_chunk {
	uint64_t offset;
	uint32_t packed_size, size;
};

/* What one CPU's "stats" file said when the recording ended. */
struct dat_stats {
	const char *buffer;
	int cpu;
	int64_t entries, overrun, commit_overrun, dropped, read;
	uint64_t oldest_ts; /* about when the first of the entries was written */
};

/* What is added to a source's times, from the first record that reaches both bounds. */
struct dat_offset {
	int64_t record;
	uint64_t raw_ts;
	uint64_t amount;
};

/* Where a step of the clock makes a CPU's times unfit to compare. */
struct dat_step_gap {
	uint64_t from_ns, to_ns; /* UINT64_MAX: to the trace's end */
	int cpu;		 /* or TR_NO_CPU */
};

/* One CPU's pages in one buffer. */
struct dat_source {
	const char *buffer; /* "" for the top one */
	int cpu;
	uint32_t page_size;
	uint64_t offset, size;
	bool compressed;
	GArray *chunks;	      /* struct dat_chunk, if compressed */
	uint64_t muted_kinds; /* a bit for each kind that is analysed from another buffer */
	/* Events are missing after the last one, unless the cause is NULL. */
	const char *tail_cause;
	int64_t tail_count;
	bool only_drops; /* its buffer never overwrote, so a page's mark stands for dropped events
			  */
	GArray *offsets; /* struct dat_offset, if the clock stepped back; else NULL */
	uint64_t last_raw_ts;
	/* The last `entries` of `expected` events were still in the kernel at its statistics. */
	int64_t expected, entries;
};

struct dat_clock {
	bool corrected;	      /* any of the rest applies */
	bool stepped_back;    /* the sources have offsets, and can be read only from their start */
	GArray *guests;	      /* struct tr_clock: from each CPU of a guest to its host's clock */
	struct tr_clock host; /* from there to nanoseconds */
};

struct dat {
	struct tr_trace *trace;
	struct tr_trace_info *info;
	struct tr_infile file;
	uint32_t page_size;
	unsigned int cpus;
	GStringChunk *strings;

	struct ftrace ftrace;
	GArray *sources;	  /* struct dat_source */
	GArray *stats;		  /* struct dat_stats */
	const char *stats_buffer; /* while options are read: whose statistics come next */
	uint64_t cursor_bytes;
	struct dat_clock clock;
	GArray *step_gaps; /* struct dat_step_gap, by their starts */
	uint64_t end_ns;   /* of the last event */

	GArray *tgids; /* int32_t pairs of thread and process */
};

static inline struct dat_source *dat_source_at(const struct dat *dat, size_t index)
{
	return &g_array_index(dat->sources, struct dat_source, index);
}

/* header.c */
bool dat_read_header(struct dat *dat, GError **error);

/* options.c: those that mean the same in both versions. Unknown ones are passed over. */
bool dat_read_option(struct dat *dat, unsigned int id, struct tr_input *in, GError **error);
bool dat_take_cpu_count(struct dat *dat, struct tr_input *in, GError **error);
void dat_set_clock_name(struct dat *dat, const char *text);

static inline uint64_t dat_clock_correct(const struct dat_clock *clock, int cpu, uint64_t raw)
{
	uint64_t ts = raw;

	if ((unsigned int)cpu < clock->guests->len)
		ts = tr_clock_convert(&g_array_index(clock->guests, struct tr_clock, cpu), ts);
	if (ts != TR_CLOCK_OVERFLOW)
		ts = tr_clock_convert(&clock->host, ts);
	/* With 0, the record keeps the time of the one before it. */
	return ts == TR_CLOCK_OVERFLOW ? 0 : ts;
}

/* sources.c */
bool dat_add_source(struct dat *dat, struct dat_source source, GError **error);
/* Finds the CPUs' data after `offset` in a version 7 file that has lost its closing index. */
bool dat_salvage_sources(struct dat *dat, uint64_t offset, bool compressed, GError **error);

/* survey.c: the span, the loss and the overlap of buffers. */
bool dat_survey(struct dat *dat, const struct tr_wait *wait, GError **error);

/* tgids.c */
void dat_load_tgids(struct dat *dat);
bool dat_is_tgids(const char *text, size_t size);
/* Takes an option 8 that is not the count of CPUs. */
void dat_take_option_8(struct dat *dat, char *text, size_t size);
