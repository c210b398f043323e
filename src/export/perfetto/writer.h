/*
 * Inside the Perfetto export. A first pass learns the threads; the second writes. Scheduling,
 * interrupts and power go out as ftrace events, from which Perfetto makes its own CPU tracks, and
 * all other slices as track events. Perfetto sorts what it loads, so a span that cannot contain
 * another is simply written when it ends.
 */
#pragma once

#include "export/export.h"
#include "export/switches.h"
#include "trace/marker.h"
#include "trace/perfetto/numbers.h"
#include "trace/perfetto/protobuf.h"
#include "trace/samples.h"

#define TR_PFW_MAX_CPUS 1024 /* Perfetto's limit */
#define TR_PFW_BUNDLE_BYTES ((size_t)32 << 10)

enum { TR_PFW_TRACK_SEQUENCE = 1, TR_PFW_SAMPLE_SEQUENCE, TR_PFW_SEQUENCES };

struct tr_pfw_cpu {
	struct tr_pb_out events; /* of the next bundle */
	uint64_t flow;
	bool lost; /* before the next bundle */
	bool had_gap;
	/* Entries of interrupts, which are written once their exits have come. */
	GArray *handlers;
};

struct tr_pfw_thread {
	uint64_t track, priority_track; /* 0 until they are needed */
	int32_t listed_parent;		/* in a list of processes; 0 if unknown */
	int16_t prio;
	bool has_prio, prio_varies, announced;
};

struct tr_pfw {
	struct tr_trace *trace;
	struct tr_cursor *cursor;
	struct tr_tracker *tracker;
	tr_switches *switches;
	struct tr_export_counts *counts;
	bool is_linux, changed;
	unsigned int machine; /* each is written in turn, by a writer of its own */
	const struct tr_trace *whole;

	/* From the first pass. */
	const struct tr_threads *known;
	uint64_t kinds;
	uint64_t stacked_kinds; /* see tr_pfw_is_stacked() */
	bool has_holders;	/* slices that are linked, and are not waits */
	uint64_t start_ns, end_ns;
	GArray *threads; /* struct tr_pfw_thread, by index */

	/* output.c */
	FILE *file;
	bool compress;
	struct tr_pb_out out; /* whole packets */
	struct tr_pfw_cpu cpus[TR_PFW_MAX_CPUS];
	unsigned int cpu_count;

	/* tracks.c */
	GHashTable *tracks, *stack_tracks;
	uint64_t board_track; /* holds the tracks that have no owner; 0 with one machine */
	uint64_t last_id;     /* of tracks and flows */
	GString *text;	      /* scratch */

	/* What the tracker made of the event that is being written. */
	struct tr_span ended;
	bool has_ended, has_begun;
	const struct tr_thread *woken;
	struct tr_waker waker;

	/* android.c */
	GHashTable *gpu_names;
	uint64_t wall_offset_ns;
	bool has_wall_clock;

	GHashTable *read_slices; /* the serials of open slices whose begins are read back */
	GHashTable *flows, *loss_rows;
	GPtrArray *layouts; /* by event type */
	struct tr_pfw_stacks *stacks;
	enum tr_sample_rank sample_rank;
};

static inline struct tr_pfw_thread *tr_pfw_thread(struct tr_pfw *w, const struct tr_thread *thread)
{
	if (thread->index >= w->threads->len)
		g_array_set_size(w->threads, thread->index + 1);
	return &g_array_index(w->threads, struct tr_pfw_thread, thread->index);
}

/* output.c. Packets do not nest, and no ftrace event may be written inside one. */
size_t tr_pfw_begin_packet(struct tr_pfw *w, uint64_t ts_ns, uint32_t sequence);
void tr_pfw_end_packet(struct tr_pfw *w, size_t packet);
void tr_pfw_flush_cpu(struct tr_pfw *w, int cpu);
void tr_pfw_flush(struct tr_pfw *w);

/* An ftrace event whose payload is being written to `out`. */
struct tr_pfw_record {
	struct tr_pb_out *out;
	size_t event, payload;
	int cpu;
};

static inline struct tr_pfw_record tr_pfw_begin_record(struct tr_pfw *w, int cpu, uint64_t ts_ns,
						       int32_t tid, uint32_t number)
{
	struct tr_pfw_record record = { .cpu = CLAMP(cpu, 0, (int)w->cpu_count - 1) };

	record.out = &w->cpus[record.cpu].events;
	record.event = tr_pb_begin(record.out, PF_BUNDLE_EVENT);
	tr_pb_put(record.out, PF_FTRACE_TIMESTAMP, ts_ns);
	tr_pb_put(record.out, PF_FTRACE_PID, MAX(tid, 0));
	record.payload = tr_pb_begin(record.out, number);
	return record;
}

static inline void tr_pfw_end_record(struct tr_pfw *w, const struct tr_pfw_record *record)
{
	tr_pb_end(record->out, record->payload);
	tr_pb_end(record->out, record->event);
	if (record->out->size >= TR_PFW_BUNDLE_BYTES)
		tr_pfw_flush_cpu(w, record->cpu);
}

/* tracks.c. A track is described when it is first asked for, and `ts_ns` is when it is needed. */
int32_t tr_pfw_pid(const struct tr_pfw *w, const struct tr_thread *thread);
void tr_pfw_write_identity(struct tr_pfw *w, const struct tr_thread *thread, uint64_t ts_ns);
uint64_t tr_pfw_thread_track(struct tr_pfw *w, const struct tr_thread *thread, uint64_t ts_ns);
uint64_t tr_pfw_priority_track(struct tr_pfw *w, const struct tr_thread *thread, uint64_t ts_ns);
/* The thread's track for the stacked slices of one kind. */
uint64_t tr_pfw_stack_track(struct tr_pfw *w, const struct tr_span *span);
uint64_t tr_pfw_process_track(struct tr_pfw *w, int32_t pid, uint64_t ts_ns);
/* A parent of 0 is the top level. */
uint64_t tr_pfw_named_track(struct tr_pfw *w, uint64_t parent, const char *name, uint64_t ts_ns);
uint64_t tr_pfw_counter_track(struct tr_pfw *w, uint64_t parent, const struct tr_track *track,
			      uint64_t ts_ns);
/* One of several tracks of that name, since Perfetto's slices may nest but not overlap. */
uint64_t tr_pfw_row(struct tr_pfw *w, uint64_t parent, const char *name, unsigned int row,
		    uint64_t ts_ns);
/* Valid until the next call. */
const char *tr_pfw_format(struct tr_pfw *w, const char *format, ...) G_GNUC_PRINTF(2, 3);

struct tr_pfw_mark {
	uint64_t ts_ns, track;
	int type; /* PF_SLICE_BEGIN and so on */
	struct tr_str name;
	const char *category;
	double value;
	uint64_t flow;
	const struct tr_field *fields;
	size_t field_count;
	const struct tr_marker *marker; /* whose flows it has; may be NULL */
	bool is_read_back;		/* else it goes on PF_DRAWN_SEQUENCE */
};

void tr_pfw_write_mark(struct tr_pfw *w, const struct tr_pfw_mark *mark);
/* `begin` needs no type. */
void tr_pfw_write_slice(struct tr_pfw *w, struct tr_pfw_mark begin, uint64_t end_ns);
void tr_pfw_write_end(struct tr_pfw *w, uint64_t track, uint64_t ts_ns, bool cut);

/* ftrace.c. Those that return a bool say whether the event needs no further writing. */
void tr_pfw_write_switch(void *w, int cpu, uint64_t ts_ns, const struct tr_switch *sw);
bool tr_pfw_write_native(struct tr_pfw *w, const struct tr_event *event, int32_t tid);
void tr_pfw_write_generic(struct tr_pfw *w, const struct tr_event *event, int32_t tid);
void tr_pfw_drop_handlers(struct tr_pfw *w, int cpu);

/* slices.c */
bool tr_pfw_is_stacked(const struct tr_span *span);
void tr_pfw_begin_span(struct tr_pfw *w, const struct tr_span *span);
void tr_pfw_write_span(struct tr_pfw *w, const struct tr_span *span);
/* For a marker of the form TR_FORM_FLOW. */
void tr_pfw_write_flow(struct tr_pfw *w, const struct tr_event *event,
		       const struct tr_thread *thread);
void tr_pfw_write_instant(struct tr_pfw *w, const struct tr_event *event,
			  const struct tr_thread *thread);

/* android.c. Log lines, frames and GPU stages go out as the packets that they came from. */
uint64_t tr_pfw_get_android_kinds(void);
bool tr_pfw_write_android(struct tr_pfw *w, const struct tr_event *event);

/* samples.c */
void tr_pfw_write_sample(struct tr_pfw *w, const struct tr_event *event,
			 const struct tr_thread *thread);
void tr_pfw_stacks_free(struct tr_pfw_stacks *stacks);

/* losses.c */
void tr_pfw_write_gap(struct tr_pfw *w, const struct tr_event *event);
void tr_pfw_write_losses(struct tr_pfw *w, const struct tr_loss *loss);
