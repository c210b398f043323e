/* SPDX-License-Identifier: MIT */
/*
 * What a timeline draws besides the lanes of index.h, with summaries, so that no view has to read
 * all the spans in it.
 */
#pragma once

#include "index/index.h"

/* Kinds of row that no track type has: user events and plain markers, and any event of a CPU. */
enum { TR_ROW_USER = TR_MAX_TRACK_TYPES, TR_ROW_EVENT, TR_N_ROW_KINDS };
/* A place besides those of enum tr_place. */
enum { TR_ON_TRACE = TR_ON_TRACK + 1 };

/* Names one row of a timeline. It stays the same as a trace grows. */
struct tr_row_id {
	uint32_t owner; /* a CPU, or the index of a thread or of a named track */
	uint16_t row;
	uint8_t kind, place;
};

/* Counters, and levels that have a unit. */
bool tr_track_type_is_graph(const struct tr_track_type *type);
/* The index of its arg "missed", which is 1 in a span that missed its deadline; or -1. */
int tr_track_type_find_miss_arg(const struct tr_track_type *type);
/* A `deadline_ns` other than 0 takes the place of the span's own, if its type has deadlines. */
bool tr_span_missed(const struct tr_span *span, uint64_t deadline_ns);

struct tr_row_id tr_row_id_of(const struct tr_span *span);

static inline int64_t tr_row_id_get_key(struct tr_row_id id)
{
	return (int64_t)id.place << 56 | (int64_t)id.owner << 24 | id.kind << 16 | id.row;
}

enum tr_layer_role {
	TR_LAYER_HANDLERS, /* a lane of one kind of handler */
	TR_LAYER_MISSES,   /* a lane of the row's slices that missed their deadline */
	TR_LAYER_UNKNOWN,  /* a lane of the times for which a CPU's thread is not known */
	TR_LAYER_VALUES,   /* points: of a counter, or of levels that have a unit */
	TR_LAYER_MARKS,	   /* points: instants */
};

struct tr_layer {
	struct tr_row_id id;
	enum tr_layer_role role;
	struct tr_lane lane;
	struct tr_sequence points, lows;
};

/* Sets *layers to all of them, and returns how many there are. */
size_t tr_index_get_layers(const tr_index *index, const struct tr_layer **layers);
/* NULL if there is none. */
const struct tr_layer *tr_index_find_layer(const tr_index *index, struct tr_row_id id,
					   enum tr_layer_role role);

struct tr_point {
	int64_t ts_ns;
	double value;	  /* NAN where it becomes unknown */
	const char *text; /* of a mark; "" if it has none */
	int64_t thread;	  /* the index of its writer, or -1 */
};

/* Reads the points of one layer, by their places. */
struct tr_point_reader {
	const struct tr_layer *layer;
	struct tr_sequence_scan scan;
	uint64_t next; /* the place after that of scan.record */
};

struct tr_point_reader tr_points_open(const tr_index *index, const struct tr_layer *layer);
struct tr_point tr_points_get(struct tr_point_reader *reader, uint64_t place);
/* The place of the first point at or after that time, or the count. */
uint64_t tr_points_find(struct tr_point_reader *reader, int64_t ts_ns);
/* Of the values from place `first` up to, but without, `last`. NAN if none is known. */
void tr_points_get_extremes(struct tr_point_reader *reader, uint64_t first, uint64_t last,
			    double *low, double *high);

/* For the builder. */
struct tr_names;
struct tr_index_layout;
typedef struct tr_layers_writer tr_layers_writer;

tr_layers_writer *tr_layers_writer_new(struct tr_tracker *tracker, struct tr_names *names);
void tr_layers_add_span(tr_layers_writer *writer, const struct tr_span *span);
void tr_layers_add_event(tr_layers_writer *writer, const struct tr_event *event,
			 const struct tr_thread *thread);
/* Frees the writer. */
void tr_layers_finish(tr_layers_writer *writer, struct tr_index_layout *layout);
