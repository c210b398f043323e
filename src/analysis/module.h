/* SPDX-License-Identifier: MIT */
/*
 * What a module implements, and what it may call. A module is one file in modules/ that turns
 * events into tracks. It defines `const struct tr_module tr_module_NAME = {` and its track types at
 * the start of a line, and the build finds them. modules/workqueue.c is a short example.
 *
 * The helpers below pair events by a key, and end all that is open at a gap, so no module has to.
 */
#pragma once

#include "analysis/tracker.h"
#include "trace/binding.h"

#define TR_MAX_DEPTH 1024	 /* of nested slices; beyond it, all of them are cut */
#define TR_MAX_ROWS 64		 /* of a thread's slices that overlap; the oldest is cut */
#define TR_MAX_OPEN_SLICES 65536 /* on named tracks */
#define TR_MAX_TRACKS 65536
#define TR_MAX_NAMES 65536 /* for each module, from tr_pass_intern() */
#define TR_OTHER_NAMES "(other names)"

/* One module's part in one pass over a trace. */
struct tr_pass {
	struct tr_tracker *tracker;
	struct tr_trace *trace;
	void *state; /* the module's own; state_size bytes, zeroed at first */

	/* While an event is handled. */
	struct tr_cursor *cursor;
	const struct tr_event *event;
	const struct tr_thread *thread; /* that wrote it; NULL if unknown */
	const struct tr_want *want;	/* that asked for it */

	/* The tracker's. */
	GHashTable *names;
	const char **noted; /* the last format of tr_pass_note() for this event type and want */
};

/* Either an event by ftrace's name, with the fields to read from it, or every event of a kind. */
struct tr_want {
	const char *event; /* may be a glob; see tr_event_type_matches() */
	const char *fields[TR_MAX_BOUND_FIELDS + 1];
	/* `args` has the fields in that order; one that the event lacks has no name, and is 0. */
	void (*handle)(struct tr_pass *pass, const struct tr_field *args);
	enum tr_kind kind;
	const void *data; /* the module's own */
};

struct tr_module {
	const struct tr_want *wants; /* ends with one that has no handle() */
	/* In place of `wants`, where they depend on the trace's options. From g_malloc(). */
	struct tr_want *(*wants_new)(const struct tr_trace *trace);
	size_t state_size;
	/* For one that works from spans: it starts with the pass, not with its first event. */
	bool starts_at_once;
	/* The rest is optional, and is not called for a module that has had no event. */
	void (*start)(struct tr_pass *pass); /* before its first event; may add a sink */
	/* For state that the helpers do not hold: a CPU's events (TR_NO_CPU: any) are missing. */
	void (*cut)(struct tr_pass *pass, int cpu, uint64_t ts_ns);
	void (*clear)(struct tr_pass *pass);
};

/*
 * A name that users' programs chose, so that equal names are one pointer. Beyond TR_MAX_NAMES it is
 * TR_OTHER_NAMES, and reports say so for that type.
 */
const char *tr_pass_intern(struct tr_pass *pass, const struct tr_track_type *type,
			   struct tr_str name);
/* Finds or makes a track; `name` is interned or static. NULL beyond TR_MAX_TRACKS. */
const struct tr_track *tr_pass_get_track(struct tr_pass *pass, const struct tr_track_type *type,
					 int32_t pid, const char *name);
/* The same for the name, pid and cpu of `like`. A new track takes its unit too. */
const struct tr_track *tr_pass_get_track_like(struct tr_pass *pass,
					      const struct tr_track_type *type,
					      struct tr_track like);
/* A sentence for reports, on events that could not be used. It appears once, however often given.
 */
void tr_pass_note(struct tr_pass *pass, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Whether events that bear on a CPU (TR_NO_CPU: on any) may be missing at this moment. */
bool tr_pass_is_in_gap(const struct tr_pass *pass, int cpu);
/* See `watched_states` in struct tr_sink. */
void tr_pass_watch(struct tr_pass *pass, const struct tr_thread *thread);
/* The thread is runnable, but its present wait is no preemption. */
void tr_pass_note_yield(struct tr_pass *pass, const struct tr_thread *thread);
/* Whether any sink takes spans of that type. */
bool tr_pass_is_wanted(const struct tr_pass *pass, const struct tr_track_type *type);
/* Delivers a span that the module has paired itself, or that has no length. */
void tr_pass_deliver(struct tr_pass *pass, const struct tr_track_type *type, struct tr_span span);
/* The same, for one whose start only its end tells. It is cut to the part after the last gap. */
void tr_pass_deliver_past(struct tr_pass *pass, const struct tr_track_type *type,
			  struct tr_span span);
/* Says that spans of that type were lost to a limit of the module's own. */
void tr_pass_note_limit(struct tr_pass *pass, const struct tr_track_type *type);

/* An open slice. A pointer to one is valid until the next slice begins or ends. */
struct tr_slice {
	struct tr_span span; /* the module may fill in more until it ends */
	int64_t args[TR_MAX_SPAN_ARGS];
	uint64_t key;
	uint64_t note;	   /* the module's own; 0 at first */
	uint64_t inner_ns; /* the tracker's */
};

/*
 * Opens a slice at the present event: on span.track, or without one on the event's thread. `span`
 * needs only its track, id and name. Returns NULL where the end could be lost in a gap. On a named
 * track, an open slice with the same key is dropped.
 */
struct tr_slice *tr_slice_begin(struct tr_pass *pass, const struct tr_track_type *type,
				uint64_t key, struct tr_span span);
/* The innermost open slice of a thread, of any key or of that one; NULL if there is none. */
struct tr_slice *tr_slice_get_innermost(struct tr_pass *pass, const struct tr_track_type *type,
					const struct tr_thread *thread);
struct tr_slice *tr_slice_find(struct tr_pass *pass, const struct tr_track_type *type,
			       const struct tr_thread *thread, uint64_t key);
struct tr_slice *tr_slice_find_on(struct tr_pass *pass, const struct tr_track *track, uint64_t key);

/* These do nothing for NULL. Nested slices that are still open inside it are cut. */
void tr_slice_end(struct tr_pass *pass, struct tr_slice *slice);
/* It lasted until the present event at least, but this is not its end. */
void tr_slice_cut(struct tr_pass *pass, struct tr_slice *slice);
/* It ended at a time that the trace does not have. */
void tr_slice_drop(struct tr_pass *pass, struct tr_slice *slice);

/* For a TR_TRACK_HANDLER, which nests with the interrupts of the event's CPU. */
void tr_handler_enter(struct tr_pass *pass, const struct tr_track_type *type, int64_t id,
		      const char *name);
void tr_handler_exit(struct tr_pass *pass, const struct tr_track_type *type);
/* For the event that is being tracked: in what context it ran, and since when (else its time). */
void tr_handler_describe(const struct tr_pass *pass, struct tr_waker *context);
uint64_t tr_handler_get_start(const struct tr_pass *pass);
/* Whether a thread, and no interrupt, last raised that softirq on the event's CPU. */
bool tr_softirq_is_of_thread(const struct tr_pass *pass, int vector);
