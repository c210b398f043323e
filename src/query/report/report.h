/* SPDX-License-Identifier: MIT */
/*
 * What a trace says. Every format, the lab's budgets and the service's parts read this.
 *
 * A report needs neither its trace nor its query once it is made, and never changes, so threads can
 * share it. Its strings are valid UTF-8. What is not known is TR_UNKNOWN, NAN or NULL.
 */
#pragma once

#include "analysis/span.h"
#include "trace/manifest.h"

#define TR_UNKNOWN INT64_MIN

/* What makes a latency the worst. */
enum tr_report_sort { TR_SORT_MAX, TR_SORT_TOTAL, TR_SORT_P99, TR_SORT_MEAN, TR_SORT_COUNT };
/* "max", "total" and so on, in that order. */
extern const char *const tr_report_sorts[];

/* The part of a trace to report on. An empty or NULL list selects everything. */
struct tr_report_selection {
	uint64_t from_ns, to_ns;
	GArray *cpus, *pids; /* of int */
	GPtrArray *names;    /* of char *: globs */
	/* If set, the ids and names that fit a thread are added by address, and others are no
	 * error. */
	GHashTable *found;
};

#define TR_REPORT_MIN_ROWS 2000

typedef struct tr_report_query {
	struct tr_report_selection selection;
	/*
	 * For formats that show only the `top` rows (0: all), worst first by `sort`. Of very many
	 * threads the rest are only counted, in `left_out`. At least TR_REPORT_MIN_ROWS are kept.
	 */
	size_t top;
	enum tr_report_sort sort;
	uint64_t deadline_ns; /* of every periodic thread's cycles; 0 for its period */
	uint64_t over_ns;     /* each latency counts the cases that are longer than this */
	/* Optional; of several machines, any of theirs. With it, only the selected time is read. */
	const struct tr_index *index;
} tr_report_query;

#define TR_REPORT_QUERY_INIT ((struct tr_report_query){ .selection.to_ns = UINT64_MAX })

void tr_report_query_clear(struct tr_report_query *query);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tr_report_query, tr_report_query_clear)

struct tr_report_info {
	const char *path, *format, *version, *tracer, *compression;
	const char *os, *kernel, *arch, *hostname, *clock;
	GArray *clock_steps; /* of struct tr_clock_step */
	int64_t cpus, events;
	int64_t start_ns, end_ns, duration_ns;
	int64_t common_from_ns, common_to_ns; /* the time that all CPUs with events cover */
	const char *partial;		      /* why only a part was read */
	GPtrArray *definitions;		      /* the sentences that define sections */
};

struct tr_report_event_count {
	const char *name;
	int64_t count;
};

struct tr_report_errno {
	int64_t number, count;
	const char *name;
};

/* counts[i] is the number of cases from 2^(first_log2_ns + i) up to twice that. */
struct tr_report_histogram {
	int first_log2_ns, length;
	uint64_t *counts;
};

/* The sum of one of a kind's args, over the cases that have it. */
struct tr_report_value {
	const struct tr_span_arg *arg; /* NULL if none has */
	int64_t count, total, mean, max;
	double per_second; /* of the report's time; NAN for a time */
};

/* One process's cases of a latency. */
struct tr_report_part {
	const struct tr_report_latency *of;
	const char *name;
	int64_t pid; /* or the id of its one thread, where the trace has no processes */
	enum tr_owner owner;
	int64_t count, total_ns, max_ns;
	struct tr_report_value values[TR_MAX_SPAN_ARGS];
};

/* The cases of one thread, handler, call, function or the like. */
struct tr_report_latency {
	const struct tr_track_type *kind;
	const char *name;
	int64_t id;
	int64_t count, total_ns, self_ns;
	int64_t over; /* the cases that are longer than the query's over_ns */
	int64_t min_ns, mean_ns, p50_ns, p90_ns, p99_ns, p999_ns, max_ns;
	int64_t max_at_ns, max_cpu, max_tid; /* of the longest case, and when it ended */
	enum tr_owner max_owner;
	int64_t errors;
	GPtrArray *errnos; /* commonest first; NULL for a kind that has no results */
	struct tr_report_histogram histogram;
	struct tr_report_latency *without_own; /* where own threads have some of the cases */
	struct tr_report_value *values; /* TR_MAX_SPAN_ARGS of them, with TR_TRACK_SUMS_ARGS */
	GPtrArray *processes;		/* of struct tr_report_part, with TR_TRACK_BY_PROCESS */
};

/* How often one thread or function had an instant of a kind with TR_TRACK_COUNTED. */
struct tr_report_count {
	const struct tr_track_type *kind;
	const char *name;
	int64_t id, count;
	double per_second;
};

/* The instants of a kind with TR_TRACK_LOG that have one text. */
struct tr_report_message {
	const struct tr_track_type *kind;
	const char *text;
	int64_t level, count, first_ns, last_ns;
};

/* Which thread a row is about. */
struct tr_report_who {
	int64_t tid;
	const char *name;
	enum tr_owner owner;
};

struct tr_report_thread {
	struct tr_report_who who;
	int64_t pid, prio, cpu_ns, switches, preemptions;
	double cpu_percent;
	int64_t states_ns[TR_N_THREAD_STATES];
};

struct tr_report_process {
	const char *name;
	int64_t pid; /* the id of its one thread, unless `pid_known` */
	bool pid_known;
	enum tr_owner owner;
	int64_t threads, cpu_ns;
	double cpu_percent;
};

/* The time that a CPU spent at one frequency, in kHz, or in one idle state. */
struct tr_report_level {
	int64_t cpu, level, count, total_ns;
	double percent;
};

#define TR_REPORT_BUSIEST 5

struct tr_report_share {
	struct tr_report_who who;
	int64_t cpu_ns;
	double cpu_percent;
};

struct tr_report_cpu {
	int64_t cpu, events, first_ns, last_ns;
	int64_t busy_ns, idle_ns, other_ns, unknown_ns, irq_ns, softirq_ns, switches;
	double busy_percent;
	struct tr_report_share busiest[TR_REPORT_BUSIEST];
	unsigned int busiest_count;
	GPtrArray *frequencies, *idle_states; /* of struct tr_report_level */
};

/* The threads that the recording itself ran on the board. */
struct tr_report_owner {
	enum tr_owner owner;
	GPtrArray *names; /* of the busiest, each once */
	int64_t threads, cpu_ns;
};

struct tr_report_user_event {
	const char *name;
	struct tr_report_who who;
	int64_t count, first_ns, last_ns;
};

struct tr_report_counter {
	const char *name, *unit, *process;
	int64_t pid, cpu, count, first_ns, last_ns, min_at_ns, max_at_ns;
	double first, last, min, max;
	double mean;	  /* of its values */
	double time_mean; /* with each weighed by the time for which it is known to have held */
};

enum tr_stack_kind {
	TR_STACK_ON_CPU,
	TR_STACK_OFF_CPU,
	TR_STACK_AT_EVENT,
	TR_STACK_GRAPH, /* only on request: see graph.h. Its samples are nanoseconds. */
	TR_N_STACK_KINDS
};

struct tr_report_stack {
	enum tr_stack_kind kind;
	const char *event; /* that was sampled, or of TR_STACK_AT_EVENT */
	struct tr_report_who who;
	const char *process;
	int64_t pid, samples, blocked_ns;
	int64_t period; /* of TR_STACK_ON_CPU: the sum over its samples */
	int64_t weight; /* for ranking: in thousandths of its event's mean sample */
	size_t depth;
	const char *frames[]; /* outermost first */
};

struct tr_report_function {
	const char *name, *event;
	int64_t self_samples, samples, self_period, period;
	double self_percent, percent; /* of the event's period, without that of idle CPUs */
	double overhead_percent;      /* its own share of the whole period, as perf has it */
};

/* A section that has no data. */
struct tr_report_missing {
	const char *section, *title, *record_with;
	bool recorded; /* its events are there, but gaps or the selection left nothing to measure */
};

typedef struct tr_report {
	struct tr_report_info info;
	tr_manifest *recording;		       /* NULL for a bare trace */
	struct tr_report_selection *selection; /* within the trace's time; NULL for all of it */
	struct tr_loss loss;
	bool incomplete;
	uint64_t deadline_ns;	   /* as the query gave it */
	const char *wakeup_source; /* "wakeup" or "waking" */

	/* Each holds the struct tr_report_... of its name, the worst or busiest first. */
	GPtrArray *event_counts, *latencies, *cpus, *processes, *threads;
	GPtrArray *counts, *messages;
	GPtrArray *periodic; /* see periodic.h */
	GPtrArray *owners;   /* NULL if the trace does not say which threads are own */
	GPtrArray *user_events, *counters, *functions, *stacks, *missing;
	GPtrArray *profiles; /* see samples.h; the functions are in their order */
	GPtrArray *notes;    /* sentences on what the figures cannot be trusted for */

	int64_t samples[TR_N_STACK_KINDS];
	int64_t idle_samples; /* among those on a CPU */
	struct {
		size_t latencies[TR_MAX_TRACK_TYPES]; /* by kind */
		size_t processes, threads;
	} left_out;
	GStringChunk *strings;

	const char *board;		 /* if it is of one among several */
	struct tr_report_boards *boards; /* if it joins several; see boards.h */
} tr_report;

/* A NULL query asks for every row of the whole trace. */
tr_report *tr_report_new(struct tr_trace *trace, const struct tr_report_query *query,
			 const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
/* The top rows for the whole of a recording or trace that is not open yet. */
tr_report *tr_report_of_path(const char *path, const struct tr_wait *wait,
			     GError **error) TR_MUST_CHECK;
void tr_report_free(tr_report *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_report, tr_report_free)

/* The latencies of one kind, worst first. The rows are lent. */
GPtrArray *tr_report_latencies_new(const tr_report *report, const struct tr_track_type *kind,
				   enum tr_report_sort sort);
/* The same by their maximum, without the cases of tracerec's own threads and the SSH server's. */
GPtrArray *tr_report_worst_new(const tr_report *report, const struct tr_track_type *kind);
/* Puts latencies in the order that a report has them in. */
void tr_report_sort_latencies(GPtrArray *rows);
void tr_report_sort_parts(GPtrArray *parts);
