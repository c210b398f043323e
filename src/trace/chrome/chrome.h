/* SPDX-License-Identifier: MIT */
/*
 * Chrome's JSON trace format. Its events come in any order, so opening sorts their places in the
 * file by time. Slices, instants and flows become markers, which the analyses know.
 */
#pragma once

#include "base/json.h"
#include "trace/format.h"

#define CHROME_MAX_EVENT_BYTES (1 << 20)
#define CHROME_MAX_DEPTH 256
#define CHROME_SYSTEM_KEY "\"systemTraceEvents\""

/* One element of the array of events. */
struct chrome_place {
	uint64_t ts_ns;
	uint64_t duration_ns; /* of a complete slice; else 0 */
	uint64_t offset;
	uint32_t size;
	int32_t tid, pid;
	uint32_t phase; /* its letter */
};

struct chrome {
	struct tr_trace *trace;
	const char *path;
	int fd;
	uint64_t start_offset; /* after a title or a shell's prompt */
	bool is_bare;	       /* the events follow each other with no array around them */
	struct chrome_order *order;
	GHashTable *overlaps; /* offsets of complete slices that leave their thread */
	GArray *threads;      /* struct tr_event, of threads and processes */
	const struct tr_event_type *types[128]; /* by phase */
	uint64_t start_ns;
};

/* members.c. Each is absent, or false, if the event has no such member. */

/* NULL unless the text is one JSON object. */
json_object *chrome_parse(json_tokener *tokener, const char *text, size_t size);
/* A string, or a number as it was written; "" if absent. */
const char *chrome_get_text(json_object *event, const char *key);
/* The file has microseconds. */
bool chrome_get_ns(json_object *event, const char *key, uint64_t *ns);

/* extract.c */

void chrome_extract(struct tr_extraction *to, const char *path);

/* order.c */

struct chrome_order *chrome_order_new(void);
void chrome_order_free(struct chrome_order *order);
bool chrome_order_add(struct chrome_order *order, const struct chrome_place *place, GError **error);
void chrome_order_finish(struct chrome_order *order);

struct chrome_merge *chrome_merge_new(const struct chrome_order *order);
void chrome_merge_free(struct chrome_merge *merge);
/* 1 with the next place, 0 at the end, -1 on error. */
int chrome_merge_next(struct chrome_merge *merge, struct chrome_place *place, GError **error);

/* overlaps.c */

bool chrome_find_overlaps(struct chrome *chrome, const struct tr_wait *wait, GError **error);

/* survey.c */

bool chrome_survey(struct chrome *chrome, const struct tr_wait *wait, GError **error);

/* stream.c */

void *chrome_start(void *reader, struct tr_cursor *cursor, uint64_t from_ns, GError **error);
int chrome_read(void *data, struct tr_event *events, int capacity, GError **error);
void chrome_stop(void *data);
void chrome_get_fields(void *data, const struct tr_event *event, struct tr_fields *fields);
