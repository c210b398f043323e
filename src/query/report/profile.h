/* SPDX-License-Identifier: MIT */
/* The sums of one pass over a trace, from which a report is made. */
#pragma once

#include "analysis/histogram.h"
#include "analysis/tracker.h"
#include "query/report/breakdown.h"
#include "query/report/cpu-times.h"
#include "query/report/periodic.h"
#include "query/report/scope.h"
#include "query/report/stacks.h"

/* How often something happened, and for how long, in a short list searched by `key`. */
struct tr_sum {
	int64_t key;
	uint64_t count, ns;
};

struct tr_sum_list {
	struct tr_sum *items;
	uint32_t count;
};

struct tr_latency {
	int64_t id;
	const char *name;
	uint8_t kind; /* see tr_kinds */
	int16_t max_cpu;
	uint8_t max_owner; /* enum tr_owner, of the longest case; for a wakeup, see its thread */
	const struct tr_thread *max_thread;
	struct tr_latency *without_own; /* the other threads' cases, in a trace with own threads */
	struct tr_breakdown *breakdown; /* or NULL */
	uint64_t self_ns;
	uint64_t over;		   /* the cases that are longer than the profile's over_ns */
	struct tr_latency *next;   /* of the same thread, for TR_TRACK_BY_THREAD */
	uint64_t results;	   /* system calls whose result is known */
	struct tr_sum_list errors; /* by errno */
	struct tr_histogram histogram;
};

struct tr_thread_sums {
	const struct tr_thread *thread;
	uint64_t switches, preemptions;
	uint64_t state_ns[TR_N_THREAD_STATES];
	struct tr_cpu_times cpus;
	int16_t prio; /* that of most of its slices, if one has a majority */
	uint64_t prio_lead;
	struct tr_latency wakeup;
	struct tr_latency *others; /* a list of its other kinds */
};

struct tr_cpu_sums {
	const struct tr_event_type *last_type;
	uint64_t busy_ns, idle_ns, other_ns, irq_ns, softirq_ns, switches;
	bool softirq_unknown; /* the range cuts a softirq that was preempted */
	struct tr_sum_list frequencies, idle_states;
};

/* The user events or markers of one type and thread. */
struct tr_series {
	const char *name;
	const struct tr_thread *thread;
	uint64_t count, first_ns, last_ns;
};

struct tr_profile;
/* `ns` is the selected part of the span; `whole` says that this is all of it. */
typedef void (*tr_profile_add_fn)(struct tr_profile *profile, const struct tr_span *span,
				  uint64_t ns, bool whole);

typedef struct tr_profile {
	struct tr_trace *trace;
	struct tr_scope selection;
	const struct tr_tracker_facts *facts;
	struct tr_tracker *tracker;
	struct tr_cursor *cursor;
	struct tr_stacks *stacks;
	struct tr_periodic_sums *periodic;
	GArray *type_counts;	  /* uint64_t by type index, of the selection */
	struct tr_cpu_sums *cpus; /* by CPU, from TR_NO_CPU up to TR_MAX_CPUS */
	GPtrArray *threads;	  /* struct tr_thread_sums by thread index, or NULL */
	GHashTable *latencies;	  /* a set of struct tr_latency; a thread's own are in its sums */
	struct tr_latency *recent[256];
	GHashTable *counts;			      /* of tr_profile_count(); or NULL */
	struct tr_messages *messages;		      /* or NULL */
	tr_profile_add_fn adders[TR_MAX_TRACK_TYPES]; /* by kind; NULL for one that is not summed */
	GHashTable *own_callers; /* the own threads that have a case in those */
	struct tr_arena arena;	 /* of the threads' sums */
	bool knows_owners;
	uint64_t over_ns;
	GHashTable *user_events; /* a set of struct tr_series */
	struct tr_counters *counters;
	struct tr_unfinished *unfinished;
	GPtrArray *stack_causes; /* the event type before each stack of this batch */
	unsigned int stacks_seen;
	bool from_waking, from_wakeup;
	bool states_left_out; /* a CPU had too many frequencies or idle states */
} tr_profile;

struct tr_profile *tr_profile_new(struct tr_trace *trace, const struct tr_report_query *query,
				  const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
void tr_profile_free(struct tr_profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_profile, tr_profile_free)

/*
 * With many threads, most of a pass is spent waiting for memory. Asking for all that a batch needs
 * at once, one level of pointers after the other, lets those waits overlap.
 */
void tr_profile_prefetch(const struct tr_profile *profile, const struct tr_batch *batch);

/* These sum their parts of a report as sinks of the tracker. They borrow the selection. */
struct tr_counters *tr_counters_new(const struct tr_scope *selection);
struct tr_sink tr_counters_get_sink(struct tr_counters *counters);
void tr_counters_free(struct tr_counters *counters);
struct tr_unfinished *tr_unfinished_new(const struct tr_scope *selection);
struct tr_sink tr_unfinished_get_sink(struct tr_unfinished *unfinished);
void tr_unfinished_free(struct tr_unfinished *unfinished);

/* For tr_profile_new(): feeds the sink from the index, or without one from a tracker. */
bool tr_profile_read(struct tr_profile *profile, const struct tr_index *index,
		     const struct tr_sink *sink, const struct tr_wait *wait,
		     GError **error) TR_MUST_CHECK;

/* The part of the trace's time that is selected. */
uint64_t tr_profile_get_start(const struct tr_profile *profile);
uint64_t tr_profile_get_end(const struct tr_profile *profile);

/* The tr_profile_add_fn for TR_TRACK_COUNTED. */
void tr_profile_count(struct tr_profile *profile, const struct tr_span *span, uint64_t ns,
		      bool whole);

/* Every struct tr_latency that was measured, lent. */
GPtrArray *tr_profile_latencies_new(const struct tr_profile *profile);
/* NULL if it has only a number or an address. */
const char *tr_latency_get_name(const struct tr_profile *profile, const struct tr_latency *latency);

void tr_profile_add_message(struct tr_profile *profile, const struct tr_span *span, uint64_t ns,
			    bool whole);
void tr_messages_free(struct tr_messages *messages);
