/*
 * Inside the Perfetto reader. A trace is in no order, so opening it surveys the whole file: where
 * each block's time starts, the interned names, the clocks and the losses. A cursor then loads
 * blocks in the order of their starts and merges the ascending runs of events in them.
 */
#pragma once

#include "trace/clock.h"
#include "trace/format.h"
#include "trace/perfetto/file.h"
#include "trace/perfetto/numbers.h"
#include "trace/perfetto/schema.h"

#define TR_PF_NO_TIME UINT64_MAX

/* A TracePacket, taken apart. */
struct tr_pf_packet {
	uint32_t kind; /* the payload's field number; 0 if there is none */
	struct tr_pb payload, interned, defaults;
	uint64_t timestamp;
	uint32_t sequence, flags, clock, machine;
	bool has_timestamp, dropped_before, first;
};

void tr_pf_packet_parse(struct tr_pb bytes, struct tr_pf_packet *packet);
/* The ThreadDescriptor that it holds; all zeros if it has none. */
struct tr_pb tr_pf_packet_get_thread(const struct tr_pf_packet *packet);

/* The state of a packet sequence from one change to the next. */
struct tr_pf_scope {
	uint64_t first_packet;
	uint32_t id; /* of its interned data; unique in the trace */
	uint32_t sequence;
	uint32_t losses;    /* how often packets of the sequence were dropped before */
	bool is_known;	    /* it was cleared, and nothing was dropped since */
	bool has_reference; /* a thread's descriptor gave the time that old events count from */
	int64_t pid, tid;   /* of that descriptor, or 0 */

	/* The defaults of its packets. */
	uint32_t clock;
	bool off_cpu;
	uint64_t sample_period;
	struct tr_pb track_defaults; /* a TrackEventDefaults */
	uint64_t track;
};

struct tr_pf_stack {
	size_t count;
	struct tr_frame frames[]; /* innermost first */
};

/* interned.c */
struct tr_pf_interned;
struct tr_pf_interned *tr_pf_interned_new(struct tr_trace *trace);
void tr_pf_interned_free(struct tr_pf_interned *interned);
/* Takes every packet, in file order. */
bool tr_pf_interned_add(struct tr_pf_interned *interned, const struct tr_pf_packet *packet,
			uint64_t ordinal, GError **error) TR_MUST_CHECK;
/* Never NULL; valid until the next tr_pf_interned_add(). */
const struct tr_pf_scope *tr_pf_interned_get_scope(const struct tr_pf_interned *interned,
						   uint32_t sequence, uint64_t ordinal);
const struct tr_pf_stack *tr_pf_interned_get_stack(const struct tr_pf_interned *interned,
						   const struct tr_pf_scope *scope, uint64_t iid);
/* An entry of a table of strings; NULL if there is none. */
const char *tr_pf_interned_get_text(const struct tr_pf_interned *interned,
				    const struct tr_pf_scope *scope, uint32_t table, uint64_t iid);
/* Has the file as `module` and the line as `address`; NULL if there is none. */
const struct tr_frame *tr_pf_interned_get_location(const struct tr_pf_interned *interned,
						   const struct tr_pf_scope *scope, uint64_t iid);
/* Perfetto hides kernel addresses. This gives a stand-in that is the same throughout the trace. */
uint64_t tr_pf_interned_get_address(const struct tr_pf_interned *interned,
				    const struct tr_pf_scope *scope, uint64_t iid);
const char *tr_pf_interned_get_symbol(const struct tr_pf_interned *interned, uint64_t address);

struct tr_pf_block {
	uint64_t offset, first_packet;
	uint64_t start_ns;
	uint64_t first_ftrace;	     /* on ftrace's clock */
	size_t first_sum, sum_count; /* in the reader's `sums` */
};

struct tr_pf_gap {
	uint64_t start_ns, end_ns;
	const char *cause;
	int cpu;
	bool leading; /* before the CPU's first event */
};

/* The types of the events that are not ftrace's. items.c has their names. */
enum tr_pf_type {
	TR_PF_SAMPLE,
	TR_PF_SYS_STATS,
	TR_PF_PROCESS_STATS,
	TR_PF_GPU_COUNTER,
	TR_PF_GPU_MEMORY,
	TR_PF_STAGE_BEGIN,
	TR_PF_STAGE_END,
	TR_PF_BATTERY,
	TR_PF_POWER_RAIL,
	TR_PF_LOG,
	TR_PF_EXPECTED_FRAME,
	TR_PF_ACTUAL_FRAME,
	TR_PF_FRAME_END,
	TR_PF_SLICE_BEGIN,
	TR_PF_SLICE_END,
	TR_PF_SLICE,
	TR_PF_INSTANT,
	TR_PF_COUNTER,
	TR_PF_FLOW,
	TR_PF_OTHER_EVENT,
	TR_PF_N_TYPES
};

struct tr_pf_reader {
	struct tr_trace *trace;
	struct tr_pf_file file;
	GArray *blocks;		      /* struct tr_pf_block, by start */
	GArray *gaps;		      /* struct tr_pf_gap, by start */
	GArray *sums;		      /* struct tr_pf_sum, as each block finds them */
	struct tr_clock ftrace_clock; /* to the boot clock */
	struct tr_pf_clocks *clocks;
	struct tr_pf_interned *interned;
	struct tr_pf_tracks *tracks;
	struct tr_pf_types *types;
	const struct tr_event_type *item_types[TR_PF_N_TYPES]; /* NULL if no packet has them */
	GArray *first_events;	  /* struct tr_event, of the processes that descriptors name */
	GHashTable *labels;	  /* see tr_pf_set_label() */
	GHashTable *gpu_counters; /* see gpu-counters.c; NULL if none is described */
	GHashTable *thread_names;
	uint64_t start_ns;
	uint64_t
		stale_before_ns; /* earlier ftrace events were left in the buffer by someone else */
	uint64_t packet_count;	 /* up to the first damage */
	unsigned int linux_version;
};

/* survey.c */
bool tr_pf_survey(struct tr_pf_reader *reader, struct tr_trace_info *info,
		  const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

static inline uint64_t tr_pf_convert_ftrace(const struct tr_pf_reader *reader, uint64_t reading)
{
	return tr_clock_convert(&reader->ftrace_clock, MIN(reading, INT64_MAX));
}

/* audit.c: what the trace lacks. It takes every packet in file order, and each bundle's span. */
struct tr_pf_audit;
struct tr_pf_audit *tr_pf_audit_new(void);
void tr_pf_audit_free(struct tr_pf_audit *audit);
void tr_pf_audit_packet(struct tr_pf_audit *audit, const struct tr_pf_packet *packet);
/* `bundle` is unpacked; the times are on ftrace's clock, and TR_PF_NO_TIME if it has no events. */
void tr_pf_audit_bundle(struct tr_pf_audit *audit, const struct tr_pb_field *bundle, uint64_t first,
			uint64_t last);
bool tr_pf_audit_keeps_stale(const struct tr_pf_audit *audit);
/* Fills in reader->gaps, the loss and the warnings. */
void tr_pf_audit_finish(struct tr_pf_audit *audit, struct tr_pf_reader *reader, uint64_t end_ns,
			struct tr_loss *loss);

/* An FtraceEvent, taken apart. tr_event.raw points at one, except for compact events. */
struct tr_pf_record {
	uint64_t timestamp;
	struct tr_pb payload;
	const struct tr_pf_scope *scope;
	uint32_t number; /* of the payload; 0 if there is none */
	int32_t tid;
	uint8_t context;
};

/* ftrace.c */
bool tr_pf_record_parse(struct tr_pb bytes, struct tr_pf_record *record);
struct tr_pf_types *tr_pf_types_new(struct tr_trace *trace);
void tr_pf_types_free(struct tr_pf_types *types);
/* These two are for the survey, and fail when there are too many types. */
bool tr_pf_types_describe(struct tr_pf_types *types, struct tr_pb described) TR_MUST_CHECK;
bool tr_pf_types_declare(struct tr_pf_types *types, const struct tr_pf_record *record);
const struct tr_event_type *tr_pf_types_get(const struct tr_pf_types *types,
					    const struct tr_pf_record *record);
/* Sets the kind and the payload of an event whose other members are set. */
void tr_pf_record_decode(const struct tr_pf_reader *reader, const struct tr_pf_record *record,
			 struct tr_event *event);
void tr_pf_record_add_fields(const struct tr_pf_reader *reader, const struct tr_event *event,
			     struct tr_fields *fields);
void tr_pf_record_read_bound(const struct tr_pf_reader *reader, const struct tr_pf_record *record,
			     struct tr_binding *binding, struct tr_field *values);

/* merge.c */
void *tr_pf_merge_start(void *reader, struct tr_cursor *cursor, uint64_t from_ns, GError **error);
int tr_pf_merge_read(void *stream, struct tr_event *events, int capacity, GError **error);
void tr_pf_merge_stop(void *stream);
const struct tr_pf_reader *tr_pf_merge_get_reader(const void *stream);
