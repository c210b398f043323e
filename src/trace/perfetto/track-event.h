/* A TrackEvent, taken apart: what track-events.c, track-times.c and arguments.c share. */
#pragma once

#include "trace/perfetto/tracks.h"

struct tr_pf_event {
	const struct tr_pf_reader *reader;
	const struct tr_pf_scope *scope;
	struct tr_pb bytes;
	struct tr_pb_field parts[PF_EVENT_ENDING_FLOW + 1], legacy[PF_LEGACY_TID + 1];
	uint64_t uuid; /* of its track; 0 if it has none */
	/* A letter of Chrome's JSON; or else its type, such as PF_COUNTER. */
	uint32_t phase;
};

/* Typed slices and instants get the phases 'B', 'E' and 'i'. */
void tr_pf_event_parse(struct tr_pf_event *event, const struct tr_pf_reader *reader,
		       const struct tr_pf_scope *scope, struct tr_pb bytes);
/* Absent if it has none. */
struct tr_str tr_pf_event_get_name(const struct tr_pf_event *event);
/* With commas between. */
void tr_pf_event_append_categories(const struct tr_pf_event *event, GString *out);

/* A repeated number of eight bytes, packed or not. */
bool tr_pf_next_fixed64(struct tr_pb_numbers *numbers, uint64_t *value);

/* track-times.c */
void tr_pf_event_split(struct tr_pf_splitting *from);

/* arguments.c */
void tr_pf_event_add_fields(const struct tr_pf_reader *reader, const struct tr_event *made,
			    struct tr_fields *fields);
/* Counts those that are not read. */
void tr_pf_event_survey_arguments(const struct tr_pf_event *event, GHashTable *unread);
