/* SPDX-License-Identifier: MIT */
/* The rows of a timeline one by one, so that a viewer can ask for just those in its sight. */
#pragma once

#include "base/json.h"
#include "index/layers.h"

/* The rows that may have something between two times, as struct tr_row_id. */
GArray *tr_rows_list_new(const tr_index *index, int64_t from_ns, int64_t to_ns);

const char *tr_row_get_kind_name(struct tr_row_id id);
const char *tr_row_get_place_name(struct tr_row_id id);
/* In quotes: "KIND/PLACE/OWNER/ROW". */
void tr_row_append_name(GString *out, struct tr_row_id id);
/* Fails unless the text has that form and, for a thread's row, the trace has that thread. */
bool tr_row_parse(const tr_index *index, const char *text, struct tr_row_id *id,
		  GError **error) TR_MUST_CHECK;

/* A row has one of these, or neither if it is empty. */
const struct tr_lane *tr_row_get_lane(const tr_index *index, struct tr_row_id id);
const struct tr_layer *tr_row_get_points(const tr_index *index, struct tr_row_id id);

/*
 * A lane may begin with the run that its first switch implies. No span stands for that, and a
 * report counts it as unknown, so the row begins after it.
 */
int64_t tr_row_get_start(const tr_index *index, tr_lane_reader *reader, struct tr_row_id id);

struct tr_time_range {
	uint64_t from_ns, to_ns;
};

/* A window in which rows are drawn, with the texts that they have used so far. */
typedef struct tr_canvas {
	const tr_index *index;
	int64_t from_ns, to_ns, pixel_ns;
	uint64_t deadline_ns; /* in place of that of each slice which has one; or 0 */
	const GArray
		*windows; /* sorted struct tr_time_range, in which no point is left out; or NULL */
	uint64_t few_points; /* nor is any of a row that has no more than this */
	bool only_points;    /* slices are left out */
	size_t drawn;	     /* slices and points */

	json_object *labels;
	GHashTable *label_places; /* by the address of a text: its place in `labels` */
	uint32_t *threads;	  /* by actor: its thread's index plus one, or 0 */
	tr_lane_reader *reader;
} tr_canvas;

tr_canvas *tr_canvas_new(const tr_index *index, int64_t from_ns, int64_t to_ns, unsigned int width);
void tr_canvas_free(tr_canvas *canvas);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_canvas, tr_canvas_free)

/* Appends the row's members as schemas/timeline.schema.json has them, each after a comma. */
void tr_canvas_draw(tr_canvas *canvas, struct tr_row_id id, GString *out);
