/*
 * The packets that are not ftrace's. Each is split into items, one for each moment that it tells
 * of, and an item is decoded into events when its time has come.
 *
 * A time or a counter's value can be a step from the one before on its sequence, so packets are
 * split in file order. A cursor loads blocks in any order; for that, the survey keeps the running
 * sums that each block starts from.
 */
#pragma once

#include "trace/perfetto/clocks.h"
#include "trace/perfetto/unread.h"

#define TR_PF_RAW_ITEM 1 /* as tr_event.raw_size: `raw` is a struct tr_pf_item */

struct tr_pf_item {
	uint64_t ts_ns;		   /* a reading of `clock`, until the items are sorted */
	struct tr_pf_clock *clock; /* NULL if it has no time, and comes at the start */
	int64_t rank;		   /* orders equal times, so that slices with a duration nest */
	uint64_t packet;
	const struct tr_pf_scope *scope;
	struct tr_pb bytes;
	uint64_t duration_ns;
	uint32_t first_value;
	uint16_t value_count;
	uint8_t kind; /* of its packet */
	bool is_end;  /* of the item that has this duration */
};

/* A track event's value of a counter. */
struct tr_pf_value {
	uint64_t track;
	double value;
	int built_in; /* in place of a track: PF_THREAD_TIME or PF_THREAD_INSTRUCTIONS */
};

enum tr_pf_sum_kind { TR_PF_SUM_CLOCK, TR_PF_SUM_COUNTER, TR_PF_SUM_OF_THREAD };

struct tr_pf_sum {
	uint64_t id;
	uint32_t owner; /* a sequence, or for a counter a scope */
	enum tr_pf_sum_kind kind;
	size_t block; /* the last that used it */
	union {
		uint64_t whole;
		double real;
	};
};

struct tr_pf_splitting {
	const struct tr_pf_reader *reader;
	GArray *items, *values;
	GHashTable *sums;

	/* The survey's; NULL for a cursor. */
	GHashTable *unread;
	GArray *first_sums;
	size_t block; /* from 1 */

	/* Of the packet that is being split. */
	const struct tr_pf_packet *packet;
	const struct tr_pf_scope *scope;
	uint64_t ordinal;
	struct tr_pf_clock *clock; /* NULL if it has no timestamp */
	uint64_t reading;
};

struct tr_pf_decoding {
	const struct tr_pf_reader *reader;
	GArray *events;
	GPtrArray *markers; /* what they point at */
	GHashTable *losses; /* see track-events.c */

	const struct tr_pf_item *item;
	const GArray *values;
	uint64_t ts_ns;
};

/* How one kind of packet is read. Only decode() is needed. */
struct tr_pf_source {
	/* Learns names from a packet, after it is split. False if it is damaged. */
	bool (*survey)(struct tr_pf_reader *reader, const struct tr_pf_splitting *from);
	void (*split)(struct tr_pf_splitting *from); /* without it, tr_pf_split_whole() */
	void (*decode)(struct tr_pf_decoding *to);
	/* For its events that are neither counters nor samples. */
	void (*fields)(const struct tr_pf_reader *reader, const struct tr_event *event,
		       struct tr_fields *fields);
};

extern const struct tr_pf_source tr_pf_process_tree, tr_pf_samples, tr_pf_sys_stats,
	tr_pf_process_stats, tr_pf_gpu_counters, tr_pf_gpu_memory, tr_pf_gpu_stages, tr_pf_battery,
	tr_pf_power_rails, tr_pf_log, tr_pf_frames, tr_pf_track_events, tr_pf_descriptors;

/* For the survey and the cursor. `block` is NULL for the survey. */
void tr_pf_splitting_init(struct tr_pf_splitting *split, const struct tr_pf_reader *reader,
			  const struct tr_pf_block *block);
void tr_pf_splitting_clear(struct tr_pf_splitting *split);
/* Both take every packet. The second also splits it, and is false if it is damaged. */
void tr_pf_split(struct tr_pf_splitting *split, const struct tr_pf_packet *packet,
		 uint64_t ordinal);
bool tr_pf_survey_items(struct tr_pf_reader *reader, struct tr_pf_splitting *split,
			const struct tr_pf_packet *packet, uint64_t ordinal) TR_MUST_CHECK;
/* Also converts their times, and drops those that cannot be converted. */
void tr_pf_items_sort(GArray *items);
/* It starts with the reader's first events. */
void tr_pf_decoding_init(struct tr_pf_decoding *to, const struct tr_pf_reader *reader);
void tr_pf_decoding_clear(struct tr_pf_decoding *to);
void tr_pf_item_decode(struct tr_pf_decoding *to);
void tr_pf_item_add_fields(const struct tr_pf_reader *reader, const struct tr_event *event,
			   struct tr_fields *fields);

/* For split(). An item is valid until the next is added. It starts at the packet's time. */
struct tr_pf_item *tr_pf_add_item(struct tr_pf_splitting *from, struct tr_pb bytes);
void tr_pf_split_whole(struct tr_pf_splitting *from);
/* Moves an item to a reading of one of Perfetto's built-in clocks. */
void tr_pf_set_time(struct tr_pf_splitting *from, struct tr_pf_item *item, uint32_t clock,
		    uint64_t reading);
/* Gives the last item a duration, and adds another for its end. */
void tr_pf_add_end(struct tr_pf_splitting *from, uint64_t duration_ns);
/* It starts as 0. */
struct tr_pf_sum *tr_pf_get_sum(struct tr_pf_splitting *from, enum tr_pf_sum_kind kind,
				uint32_t owner, uint64_t id);

/* For decode(). An event is valid until the next is added. */
struct tr_event *tr_pf_add_derived(struct tr_pf_decoding *to, enum tr_kind kind);
struct tr_event *tr_pf_add_event(struct tr_pf_decoding *to, enum tr_pf_type type);
struct tr_event *tr_pf_add_counter(struct tr_pf_decoding *to, enum tr_pf_type type,
				   const char *name, const char *unit, double value);

/* The names that one packet gives to numbers that later ones use. The first name holds. */
enum tr_pf_label { TR_PF_RAIL_LABEL, TR_PF_QUEUE_LABEL, TR_PF_STAGE_LABEL, TR_PF_N_LABELS };

void tr_pf_set_label(struct tr_pf_reader *reader, enum tr_pf_label kind, uint64_t number,
		     const char *prefix, struct tr_pb name, const char *suffix);
/* NULL if it has none. */
const char *tr_pf_get_label(const struct tr_pf_reader *reader, enum tr_pf_label kind,
			    uint64_t number);
/* The three joined, for as long as the trace lives. */
const char *tr_pf_name_of(const struct tr_pf_reader *reader, const char *prefix, struct tr_pb name,
			  const char *suffix);

static inline int32_t tr_pf_id_of(const struct tr_pb_field *field)
{
	return field->number && field->value <= INT32_MAX ? (int32_t)field->value : TR_NO_TID;
}
