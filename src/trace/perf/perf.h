/* An open perf.data: everything but the records, which stay in the file. */
#pragma once

#include "trace/ftrace/ftrace.h"
#include "trace/perf/symbols.h"

#include <linux/perf_event.h>

/* Records that the perf tool adds to the kernel's. */
enum {
	PERF_USER_FIRST = 64,
	PERF_USER_ATTR = 64,
	PERF_USER_TRACING_DATA = 66,
	PERF_USER_BUILD_ID = 67,
	PERF_USER_AUXTRACE = 71,
	PERF_USER_THREAD_MAP = 73,
	PERF_USER_EVENT_UPDATE = 78,
	PERF_USER_FEATURE = 80,
	PERF_USER_COMPRESSED = 81,
	PERF_USER_COMPRESSED2 = 83,
};

#define PERF_SIMPLEPERF_REPORT "SIMPLEPERF" /* the start of a file that is only named */
#define PERF_HEADER_BYTES 8
/* Records are put in order a block of this many at a time. */
#define PERF_BLOCK_RECORDS 1024

struct perf_attr {
	uint32_t type;
	uint64_t config, period, sample_type, read_format;
	bool by_frequency, sample_id_all, write_backward, context_switch, no_user, no_kernel;
	size_t counters; /* on a whole board, one for each CPU that was watched */
	const char *name;
	const struct tr_event_type *event_type;
	const struct ftrace_format *format; /* of a tracepoint */
};

/* Whether only some of its occurrences were sampled, as with perf's --freq or --count. */
static inline bool perf_is_thinned(const struct perf_attr *attr)
{
	return attr->by_frequency ||
	       (attr->period > 1 && !(attr->sample_type & PERF_SAMPLE_PERIOD));
}

struct perf_gap {
	uint64_t from_ns, to_ns;
	int64_t count; /* or TR_LOSS_UNKNOWN */
	int cpu;
	const char *cause;
};

/* A file that some process had mapped. */
struct perf_object {
	const char *path;
	const char *build_id; /* or NULL */
	tr_symbols *symbols;  /* loaded on first use */
};

struct perf {
	struct tr_infile file;
	bool is_pipe;
	bool is_simpleperf; /* Android's, which adds sections and records of its own */
	bool unfinished;    /* perf did not live to write the header */
	uint64_t data_offset, data_end;
	GStringChunk *strings;
	const char *hostname, *kernel, *arch;
	const char *clock;	/* by ftrace's name; NULL unless perf was given one */
	int64_t wall_offset_ns; /* with a clock */
	unsigned int cpus, online_cpus;
	GPtrArray *attrs;
	GHashTable *attr_by_id;
	GHashTable *objects; /* by path */
	struct tr_input tracing_data;

	/* From the survey. */
	uint64_t records;
	uint64_t start_ns, end_ns;
	GArray *floors; /* uint64_t: for each block, the earliest time in it or any later one */
	GArray *gaps;	/* struct perf_gap, by start */
	uint64_t kernel_anchor; /* where a symbol of the recorded kernel starts, or 0 */
	bool system_wide;
	GHashTable *thread_names;
	GArray *waits_ns; /* uint64_t: how long each blocking switch lasted; 0 if unknown */

	struct ftrace ftrace;
	struct tr_infile kallsyms; /* the copy beside the trace; no path if there is none */
	char *sysroot;
};

/* Bytes with a place in them. Reading past the end gives zeros, and sets overrun. */
struct perf_bytes {
	const uint8_t *at;
	size_t left;
	bool swap, overrun;
};

static inline const uint8_t *perf_take(struct perf_bytes *bytes, uint64_t size)
{
	const uint8_t *at = bytes->at;

	if (size > bytes->left) {
		*bytes = (struct perf_bytes){ .swap = bytes->swap, .overrun = true };
		return NULL;
	}
	if (size)
		bytes->at += size;
	bytes->left -= size;
	return at;
}

static inline uint64_t perf_take_uint(struct perf_bytes *bytes, uint32_t size)
{
	const uint8_t *at = perf_take(bytes, size);

	return at ? tr_load_uint(at, size, bytes->swap) : 0;
}

/* The rest, which ends at its first NUL. */
static inline struct tr_str perf_rest(const struct perf_bytes *bytes)
{
	return (struct tr_str){ (const char *)bytes->at, (uint32_t)bytes->left };
}

/* A record with the fields that all kinds share. It points into the record's bytes. */
struct perf_record {
	uint32_t type;
	uint16_t misc;
	struct perf_bytes body; /* without the header and the trailing identity */
	const struct perf_attr *attr;
	uint64_t ts_ns; /* 0 for what perf made up when it started or ended */
	int32_t pid, tid;
	int cpu;
	uint64_t id;
	/* Of a sample. */
	uint64_t ip, period;
	struct perf_bytes chain, raw;
	struct perf_bytes counts; /* with PERF_SAMPLE_READ; see perf_take_count() */
};

struct perf_mapping {
	int32_t pid;
	uint64_t start, size, offset;
	struct tr_str path;
	struct perf_bytes build_id;
};

/* header.c */
struct perf *perf_new(const char *path, GError **error) TR_MUST_CHECK;
void perf_free(struct perf *perf);
typedef struct perf perf_file;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(perf_file, perf_free)
bool perf_read_features(struct perf *perf, GError **error) TR_MUST_CHECK;
/* In pipe mode the header comes as records. */
bool perf_take_header_record(struct perf *perf, const struct perf_record *record, uint64_t offset,
			     GError **error) TR_MUST_CHECK;
const char *perf_keep(struct perf *perf, struct tr_str text);
struct perf_object *perf_add_object(struct perf *perf, struct tr_str path,
				    struct perf_bytes build_id);

/* input.c: the records in the file's order, unpacked. */
typedef struct perf_input perf_input;
perf_input *perf_input_new(const struct perf *perf);
void perf_input_free(perf_input *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(perf_input, perf_input_free)
/* Lends the next record until the next call; at the end, *bytes is empty. */
bool perf_input_next(perf_input *input, struct perf_bytes *bytes, GError **error) TR_MUST_CHECK;
/* In the file: where the last record, or the compressed one that held it, starts. */
uint64_t perf_input_get_offset(const perf_input *input);

/* record.c: false if the record is too short, or of an event that was not declared. */
bool perf_parse(const struct perf *perf, struct perf_bytes bytes, struct perf_record *record);
struct perf_mapping perf_parse_mapping(const struct perf_record *record);

/* The next counter of a sample's `counts`, and its total so far. False at the end. */
bool perf_take_count(struct perf_bytes *counts, uint64_t read_format, uint64_t *id,
		     uint64_t *total);

/* events.c: as stored, or else as perf would call it. */
char *perf_event_name_new(const struct perf_attr *attr);

/* survey.c: one pass that checks every record, and finds the order, the loss and the files. */
bool perf_survey(struct perf *perf, struct tr_trace *trace, struct tr_trace_info *info,
		 const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

/*
 * hotplug.c: adds a gap, from its last record on, for each CPU that the file beside the trace calls
 * unsampled. Returns false if there may be others.
 */
bool perf_add_hotplug_gaps(struct perf *perf, const uint64_t latest_ns[TR_MAX_CPUS],
			   struct tr_trace *trace);

/* order.c: the surveyed records, and the gaps, by time. */
struct perf_item {
	struct perf_record record;
	const struct perf_gap *gap; /* instead of a record, but for its time */
	uint64_t sequence;
	const struct perf_map *maps; /* the stream's: of the process at that time */
	uint8_t bytes[];
};

typedef struct perf_order perf_order;
perf_order *perf_order_new(const struct perf *perf, const struct tr_wait *wait);
void perf_order_free(perf_order *order);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(perf_order, perf_order_free)
/* *item is the caller's to g_free(), or NULL at the end. */
bool perf_order_next(perf_order *order, struct perf_item **item, GError **error) TR_MUST_CHECK;

/* tracepoints.c */
bool perf_read_formats(struct perf *perf, GError **error) TR_MUST_CHECK;
/* Fills in event, if the sample is of a tracepoint whose format fits it. */
bool perf_decode_tracepoint(struct ftrace_decoder *decoder, const struct perf_record *sample,
			    struct tr_event *event);

/* waits.c */
bool perf_is_blocking(const struct perf_record *sample, const struct tr_event *decoded);
bool perf_measure_waits(struct perf *perf, struct tr_trace *trace, const struct tr_wait *wait,
			GError **error) TR_MUST_CHECK;

/* names.c: symbols from the files beside the trace, or from a sysroot. */
void perf_find_names(struct perf *perf, struct tr_trace *trace);
const char *perf_get_kernel_symbol(void *reader, uint64_t address);
const char *perf_get_user_symbol(struct perf *perf, struct perf_object *object, uint64_t offset);

/* stream.c */
void *perf_start(void *reader, struct tr_cursor *cursor, uint64_t from_ns, GError **error);
int perf_read(void *data, struct tr_event *events, int capacity, GError **error);
void perf_stop(void *data);
void perf_get_fields(void *data, const struct tr_event *event, struct tr_fields *fields);
bool perf_read_bound(void *data, const struct tr_event *event, struct tr_binding *binding,
		     struct tr_field *values);
void perf_append_text(void *data, const struct tr_event *event, GString *out);
void perf_get_frames(void *data, const struct tr_event *event, GArray *frames);
