/* The names behind the numbers by which Perfetto stores ftrace events and system counters. */
#pragma once

#include "trace/perfetto/protobuf.h"

struct tr_pf_member {
	uint32_t number;
	enum tr_field_type type;
	char *name;
};

struct tr_pf_layout {
	uint32_t number; /* in FtraceEvent */
	char *group, *name;
	GArray *members; /* struct tr_pf_member */
};

/* These are NULL for what the tables do not have. */
const struct tr_pf_layout *tr_pf_layout_by_number(uint32_t number);
const struct tr_pf_layout *tr_pf_layout_by_name(const char *name);
const struct tr_pf_member *tr_pf_layout_get_member(const struct tr_pf_layout *layout,
						   uint32_t number);
/* `table` is "meminfo" or "vmstat". */
const char *tr_pf_counter_name(const char *table, uint64_t key);
/* Of a field of a "packet", an "argument" or "stats", or of a type of Chrome "process" or "thread".
 */
const char *tr_pf_number_name(const char *table, uint64_t key);

/* A layout with no members. */
struct tr_pf_layout *tr_pf_layout_new(uint32_t number, struct tr_str group, struct tr_str name);
/* From a GenericEventDescriptor, with which a trace describes an event itself. */
struct tr_pf_layout *tr_pf_layout_parse(struct tr_pb described);
void tr_pf_layout_free(struct tr_pf_layout *layout);
