/* SPDX-License-Identifier: MIT */
/* A trace that is about to be merged with others: what reading it through has shown. */
#pragma once

#include "trace/merge/parts.h"
#include "trace/trace.h"

/* The events of one name. */
struct tr_source_events {
	enum tr_kind kind;
	uint64_t first_ns, last_ns;
};

typedef struct tr_source {
	char *path;
	struct tr_trace *trace;
	const struct tr_trace_info *info;
	uint64_t count, first_ns, last_ns; /* of its events, on its own clock */
	GHashTable *events;		   /* struct tr_source_events, by ftrace's name */
	GHashTable *markers; /* a hash of each marker's thread and text, up to a limit */
	GHashTable *threads; /* by id, the name that a thread had when it first left a CPU */
	GArray *switches;    /* the first ones, up to a limit */
} tr_source;

/* Refuses a trace of several machines. */
tr_source *tr_source_open(const char *path, const struct tr_wait *wait,
			  GError **error) TR_MUST_CHECK;
void tr_source_free(tr_source *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_source, tr_source_free)

/* Why the two cannot be of one boot; NULL if nothing speaks against it. */
char *tr_source_tell_apart_new(const tr_source *one, const tr_source *other);

/*
 * Of two traces of one boot, lists in later's part the events that both recorded, and appends
 * their names to `names`. The parts give the conversion of each one's times.
 */
void tr_source_find_repeats(const tr_source *earlier, const struct tr_part *earlier_part,
			    const tr_source *later, struct tr_part *later_part, GPtrArray *names);
