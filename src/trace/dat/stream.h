/* One cursor's way through a trace.dat: the members of tr_format_dat that take a stream. */
#pragma once

#include "trace/dat/lane.h"

struct dat_track;
struct dat_relay;

/* Memory that a lane takes for its next block, leaving the last one intact in exchange. */
struct dat_spare {
	uint8_t *block;
	size_t capacity;
};

struct dat_stream {
	struct dat *dat;
	struct ftrace_decoder decoder;
	struct tr_cursor *cursor;
	struct tr_inflater inflater;
	struct dat_ahead *ahead;
	struct dat_relay *relay;
	uint64_t batches;	  /* read without a relay */
	struct dat_track *tracks; /* one for each source */
	void **heap;		  /* those with more to give, the earliest first */
	size_t heap_size;
	bool top_is_spent; /* the earliest track must load a block before it can be placed */
	GError *error;	   /* held back until the events before it are delivered */
	bool from_start;
	size_t next_tgid, next_step_gap;
};

void *dat_start(void *reader, struct tr_cursor *cursor, uint64_t from_ns, GError **error);
int dat_read(void *data, struct tr_event *events, int capacity, GError **error);
int dat_lend(void *data, const struct tr_event **events);
/* The next events; 0 at the end or with the stream's error set. `spare` may be NULL. */
int dat_merge(struct dat_stream *stream, struct tr_event *events, int capacity,
	      struct dat_spare *spare);
void dat_stop(void *data);
const char *dat_get_buffer(void *data, const struct tr_event *event);

void dat_get_fields(void *data, const struct tr_event *event, struct tr_fields *fields);
bool dat_read_bound(void *data, const struct tr_event *event, struct tr_binding *binding,
		    struct tr_field *values);
void dat_get_frames(void *data, const struct tr_event *event, GArray *frames);
void dat_append_text(void *data, const struct tr_event *event, GString *out);
