/* SPDX-License-Identifier: MIT */
/*
 * parts.json, as schemas/parts.schema.json describes it: the files that make one trace, and how
 * their times become the trace's. base/mapping.h explains `source`.
 */
#pragma once

#include "base/mapping.h"
#include "trace/loss.h"

#define TR_PARTS_FILE "parts.json"
#define TR_MAX_PARTS 64

/* As struct tr_clock_snapshot. Its offset is wrong by at most error_ns. */
struct tr_part_snapshot {
	json_object *source;
	int64_t reading_ns, offset_ns, error_ns;
};

/* Events of a part that an earlier part has too, on the whole trace's clock. */
struct tr_part_repeat {
	json_object *source;
	char *event; /* as ftrace calls it */
	int64_t from_ns, to_ns;
};

struct tr_part {
	json_object *source;
	char *path;	      /* a trace of any other format, relative to the list's folder */
	char *loss_prefix;    /* put before the causes of its loss; may be NULL */
	GPtrArray *snapshots; /* of struct tr_part_snapshot; NULL if it is on the trace's clock */
	GPtrArray *repeats;   /* of struct tr_part_repeat; may be NULL */
	/* If one part has a machine, each has another. All three are as in struct tr_machine. */
	char *machine, *aligned_by;
	struct tr_optional_int error_ns;
};

typedef struct tr_parts {
	json_object *source;
	char *schema;
	char *clock; /* by ftrace's name */
	GPtrArray *parts;
	/*
	 * The other parts ran for longer than the first, and count only while that one recorded:
	 * from its first to its last event, and from from_ns to to_ns where those are known.
	 */
	bool within_first;
	struct tr_optional_int from_ns, to_ns;
	/*
	 * No part leads. What is left out is `repeats`, not each type that an earlier part
	 * declares, and whatever lies outside from_ns to to_ns, if those are known.
	 */
	bool recorded_apart;
	GPtrArray *missing; /* the names of machines that failed; may be NULL */
} tr_parts;

tr_parts *tr_parts_new(const char *clock);
/* Has from 1 to TR_MAX_PARTS parts, whose paths stay inside its folder. */
tr_parts *tr_parts_read(const char *path, GError **error) TR_MUST_CHECK;
bool tr_parts_write(const tr_parts *parts, const char *dir, GError **error) TR_MUST_CHECK;
void tr_parts_free(tr_parts *parts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_parts, tr_parts_free)

/* Lends the new part. */
struct tr_part *tr_parts_add(tr_parts *parts, const char *path, const char *loss_prefix);
void tr_parts_remove_last(tr_parts *parts);
void tr_part_add_snapshot(struct tr_part *part, struct tr_part_snapshot snapshot);
void tr_part_add_repeat(struct tr_part *part, const char *event, int64_t from_ns, int64_t to_ns);

struct tr_clock;
/* Fills in a clock that is all zeros: from the part's times to the whole trace's. */
void tr_part_get_clock(const struct tr_part *part, struct tr_clock *clock);

/* The cause of a loss in that part, as the whole trace names it. The string is interned. */
const char *tr_part_get_cause(const struct tr_part *part, const char *cause);
/* Adds the part's loss to that of the whole trace, which starts as known. */
void tr_part_add_loss(const struct tr_part *part, const struct tr_loss *loss, struct tr_loss *sum);
