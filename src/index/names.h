/* SPDX-License-Identifier: MIT */
/* Numbers the actors and strings of an index while it is built. */
#pragma once

#include "index/layout.h"

#define TR_MAX_LABELS 262144  /* of slices without a name; later ones are TR_OTHER_NAMES */
#define TR_MAX_STACKS 1000000 /* later ones are TR_OTHER_STACKS */
#define TR_OTHER_STACKS "(other stacks)"
#define TR_MAX_HANDLER_ACTORS 65536 /* later ones are not identified */

struct tr_name_key {
	const char *name; /* compared as a pointer */
	int64_t id;
	uint32_t use; /* what the number is of */
	uint32_t number;
};

struct tr_names {
	struct tr_trace *trace; /* of the machine that is being read */
	unsigned int machine;
	uint32_t first_track;
	tr_index_writer *file;
	GArray *actors;	 /* struct tr_saved_actor */
	GArray *threads; /* their actors, by the tracker's index */
	GArray *tracks;	 /* struct tr_saved_track */
	GArray *offsets; /* of the strings */
	GHashTable *keys;
	struct tr_name_key recent[1024];
	GString *text;
	unsigned int labels, stacks, handlers;
	bool has_stacks;
};

void tr_names_init(struct tr_names *names, tr_index_writer *file);
/* What is added from here on gets new numbers, even if an earlier machine has the like. */
void tr_names_start_machine(struct tr_names *names, struct tr_trace *trace, unsigned int machine);
void tr_names_clear(struct tr_names *names);

/* Valid until the next actor is added. */
static inline struct tr_actor *tr_names_get_actor(struct tr_names *names, uint32_t number)
{
	return &g_array_index(names->actors, struct tr_saved_actor, number).actor;
}

/* These give an actor; TR_NOBODY for NULL. */
uint32_t tr_names_add_thread(struct tr_names *names, const struct tr_thread *thread);
uint32_t tr_names_add_handler(struct tr_names *names, const struct tr_span *span);
uint32_t tr_names_add_waker(struct tr_names *names, const struct tr_waker *waker);

/* These give a string; 0 for NULL. A name, unlike any text, lives as long as the trace. */
uint32_t tr_names_add_text(struct tr_names *names, const char *text);
uint32_t tr_names_add_name(struct tr_names *names, const char *name);
uint32_t tr_names_add_label(struct tr_names *names, const struct tr_span *span);
uint32_t tr_names_add_call(struct tr_names *names, const struct tr_span *open);
/* The stack `inner` (0 for none), continued by the frames. */
uint32_t tr_names_add_stack(struct tr_names *names, uint32_t inner, const struct tr_frame *frames,
			    size_t count);

/* Returns its index. */
uint32_t tr_names_add_track(struct tr_names *names, const struct tr_track *track);

/* Writes the table of its threads, which have their last names. */
void tr_names_finish_machine(struct tr_names *names, struct tr_index_layout *layout);
/* Writes the tables of actors, tracks and strings. */
void tr_names_finish(struct tr_names *names, struct tr_index_layout *layouts, size_t count);
