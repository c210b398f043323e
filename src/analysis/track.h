/* SPDX-License-Identifier: MIT */
/*
 * A track is a row over time, and its type says all that an output needs to know about it. Outputs
 * iterate over the types and look at these members; they ask for a type by its name only where it
 * has a form of its own, as cycles have in a report.
 *
 * A source file declares a type with `const struct tr_track_type tr_track_type_NAME = {` at the
 * start of a line. The types are then numbered, and that number is a span's `kind`.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define TR_MAX_TRACK_TYPES 64
#define TR_MAX_SPAN_ARGS 6
#define TR_UNKNOWN_ARGS                           \
	{                                         \
		[0 ... TR_MAX_SPAN_ARGS - 1] = -1 \
	}

#define TR_BIT(kind) ((uint64_t)1 << (kind))
#define TR_ALL_KINDS UINT64_MAX

/* The kinds that the tracker makes itself. Those of the modules follow. */
enum {
	TR_SPAN_CPU,	 /* the thread, perhaps idle, held `cpu`; `state` is how it left */
	TR_SPAN_STATE,	 /* the thread, never idle, was in `state`; has `waker` */
	TR_SPAN_WAKEUP,	 /* from its wakeup until it ran on `cpu`; has `waker`, `from_waking` */
	TR_SPAN_IRQ,	 /* `id` is the line, `name` the handler */
	TR_SPAN_SOFTIRQ, /* `id` is the vector */
	TR_SPAN_IPI,	 /* `name` is the reason */
	TR_N_CORE_KINDS
};

enum tr_shape {
	TR_SLICES,   /* from a start to an end */
	TR_LEVELS,   /* slices that follow each other, whose `id` is the level that holds */
	TR_COUNTER,  /* spans of no length with a `value`, which holds until the next or a gap */
	TR_INSTANTS, /* spans of no length */
};

enum tr_track_flags {
	TR_TRACK_OF_CPU = 1 << 0,  /* lies on its CPU's track, and not on its thread's */
	TR_TRACK_LATENCY = 1 << 1, /* its durations are rows of a report's "latencies" */
	/* One such row for each thread, with the thread's name and id, and not one for each name.
	 */
	TR_TRACK_BY_THREAD = 1 << 2,
	TR_TRACK_NESTS = 1 << 3,      /* one slice can hold others; it has `depth` and `self_ns` */
	TR_TRACK_SELF_TIME = 1 << 4,  /* a report shows the sum of `self_ns` */
	TR_TRACK_SUMS = 1 << 5,	      /* the total matters as much as the worst case */
	TR_TRACK_ADDRESS = 1 << 6,    /* `id` is an address */
	TR_TRACK_CODE = 1 << 7,	      /* that of code, whose symbol names a span without a `name` */
	TR_TRACK_RESULT = 1 << 8,     /* `ret` may hold a result, negative for an errno */
	TR_TRACK_HANDLER = 1 << 9,    /* it interrupts `thread`: see tr_handler_enter() */
	TR_TRACK_CALLBACK = 1 << 10,  /* a handler that stands for the interrupt around it */
	TR_TRACK_LINKED = 1 << 11,    /* slices with one `id` take turns, as a lock's holders do */
	TR_TRACK_WAITING = 1 << 12,   /* the thread waits meanwhile, for `other` if that is set */
	TR_TRACK_MARKED = 1 << 13,    /* a program wrote it, so it leads its thread's rows */
	TR_TRACK_FROM_USER = 1 << 14, /* a loss of user-space events cuts it too */
	TR_TRACK_BY_PROCESS = 1 << 15, /* a report divides each of its rows among the processes */
	TR_TRACK_COUNTED = 1 << 16,    /* a report counts its instants, by id or by thread */
	TR_TRACK_SUMS_ARGS = 1 << 17,  /* a report adds up its args */
	TR_TRACK_FLOW = 1 << 23,       /* it leads from one slice to another, and lies on no row */
	TR_TRACK_PACED = 1 << 24,      /* it has `paced_by` */
	TR_TRACK_SEQUENCE = 1 << 25,   /* each name comes once, so a report draws them in order */
	TR_TRACK_LOG = 1 << 27, /* a report lists its instants; `id` is tr_log_level_name()'s */
};

/* A number that each span of a type has besides its times. Its name ends in its unit. */
struct tr_span_arg {
	const char *name; /* a JSON key and a column: "bytes", "queue_ns" */
	const char *title;
};

struct tr_track_type {
	const char *name;	 /* the "kind" in reports, budgets and SQL: "lock_wait" */
	const char *title;	 /* of its table in a report: "Waiting for locks" */
	const char *short_title; /* of a latency, on a button: "Lock waits" */
	const char *singular;	 /* what one span is: "wait" */
	const char *subject;	 /* the heading over the names: "Lock" */
	const char *id_title;	 /* the heading over the ids; NULL if they mean nothing to people */
	const char *row_title;	 /* beside its rows on a timeline; NULL if it is not drawn */
	/* Put before a name in a viewer that shows no row titles: "wait for ". May be NULL. */
	const char *prefix;
	/* Put before a name to say where a thread slept: "lock ". NULL if it does not say. */
	const char *sleep_prefix;
	const char *unit;    /* of a level: "kHz". NULL for a plain number */
	const char *cause;   /* the word that `why` gives for time inside it: "reclaim"; or NULL */
	const char *table;   /* its own in SQL, with its arguments as columns; NULL for none */
	const char *options; /* of `record`, to get its events */
	/*
	 * If the tracer judges its spans: why one was late, by bit, and NULL after the last. The
	 * bits are an instant's `id`, or the argument "jank_type" of a slice.
	 */
	const char *const *reasons;
	struct tr_span_arg args[TR_MAX_SPAN_ARGS];
	enum tr_shape shape;
	unsigned int flags;
	unsigned int order; /* from 1; types without one come last, by name */
	/* `compare` judges it unasked. Never set for a new type: that would change users' gates. */
	bool compared;
};

/* A track that is neither a CPU's nor a thread's: a device, a queue or a counter. */
struct tr_track {
	const char *name; /* untrusted bytes that live as long as the trace */
	const char *unit; /* of a counter's values, likewise; NULL if it has none */
	uint32_t index;	  /* small and dense, for flat arrays */
	int32_t pid;	  /* the process that it belongs to; TR_NO_TID for the machine */
	int16_t cpu;	  /* the one that it is about, or TR_NO_CPU */
	uint8_t kind;
};

/* By kind, and NULL after the last. */
extern const struct tr_track_type *tr_kinds[TR_MAX_TRACK_TYPES + 1];
/* The types with TR_TRACK_LATENCY and their names, in order, and NULL after the last. */
extern const struct tr_track_type *tr_latency_types[TR_MAX_TRACK_TYPES + 1];
extern const char *tr_latency_kinds[TR_MAX_TRACK_TYPES + 1];

static inline bool tr_kind_has(unsigned int kind, enum tr_track_flags flag)
{
	return tr_kinds[kind]->flags & flag;
}

unsigned int tr_track_type_get_kind(const struct tr_track_type *type);
unsigned int tr_track_type_count_args(const struct tr_track_type *type);
/* -1 if no type has that name. */
int tr_kind_find(const char *name);
/* NULL if no type has that name. */
const struct tr_track_type *tr_track_type_find(const char *name);
/* The TR_BIT()s of the kinds that have one of the flags, or that shape. */
uint64_t tr_kinds_with(enum tr_track_flags flags);
uint64_t tr_kinds_of_shape(enum tr_shape shape);
