/* SPDX-License-Identifier: MIT */
/* What the parts of the tracker share. */
#pragma once

#include "analysis/tracker.h"

#define TR_MAX_THREADS 1000000
#define TR_MAX_CALL_DEPTH 1024
#define TR_MAX_HELD_LOCKS 64
#define TR_MAX_HANDLERS 8
#define TR_COMM_SIZE 16
#define TR_TID_PAGE 1024
#define TR_TID_PAGES 4096 /* Linux's ids are below 2^22 */

struct tr_open_call {
	uint64_t start_ns, address, inner_ns;
};

struct tr_call_stack {
	struct tr_open_call *calls;
	uint32_t depth, capacity;
};

struct tr_syscall {
	const char *name;
	int32_t number;
};

struct tr_held_lock {
	uint64_t id, since_ns;
	const char *name;
	struct tr_tracked *holder;
};

/* A thread with whatever is open in it. */
struct tr_tracked {
	struct tr_thread thread; /* first, so that one pointer serves for both */
	char comm[TR_COMM_SIZE]; /* the bytes that last named it */
	uint64_t state_ns, wakeup_ns;
	int16_t cpu;
	uint8_t state;
	bool listed; /* in tracker->open */
	bool asleep; /* a wakeup would be timed */
	bool wakeup_open, from_waking;
	bool has_waker;
	bool woken; /* `waker` began the present state */
	bool has_run, dead, freed;
	bool of_program; /* the user's program, or a descendant of it */
	struct tr_waker waker;

	const struct tr_syscall *syscall;
	uint64_t syscall_ns;
	bool syscall_named;
	struct tr_call_stack stack;

	struct tr_held_lock *awaited;
	const struct tr_thread *awaited_owner;
	uint64_t awaited_ns;
	GPtrArray *held; /* of struct tr_held_lock; NULL until it takes one */

	struct tr_tracked *earlier; /* that had the same id */
};

struct tr_threads {
	struct tr_trace *trace;
	GPtrArray *all;
	struct tr_tracked **pages[TR_TID_PAGES];
	GHashTable *beyond_pages;
	GHashTable *leaders; /* by process id, where those are not thread ids; else NULL */
	GHashTable *listed;  /* the owners that the manifest gives; NULL without its list */
	int64_t program_pid;
	bool full;
};

struct tr_handler {
	uint64_t start_ns, inner_ns;
	int64_t id;
	const char *name;
	struct tr_tracked *interrupted;
	uint8_t kind;
};

/* A frequency or an idle state, and since when it holds. */
struct tr_level {
	uint64_t since_ns;
	int64_t value;
	bool known;
};

struct tr_cpu {
	struct tr_tracked *running;
	uint64_t running_ns;
	uint64_t blind_ns; /* the end of its latest gap */
	int16_t number, prio;
	unsigned int depth;
	struct tr_handler handlers[TR_MAX_HANDLERS];
	struct tr_call_stack idle_stack;
	struct tr_level frequency, idle;
};

struct tr_tracker {
	struct tr_sink sink;
	struct tr_trace *trace;
	struct tr_tracker_facts facts;
	struct tr_cpu *cpus[TR_MAX_CPUS];
	uint64_t blind_ns;     /* the end of the latest gap on any CPU */
	uint64_t all_blind_ns; /* the end of the latest gap on all of them */
	uint64_t tracked_ns;   /* of the last event that shows that tracing was still on */
	bool times_first_wakeups;
	GPtrArray *open; /* the threads that a gap may have to cut */
	GHashTable *syscalls_by_number, *syscalls_by_name, *locks;
	const char *handler_names[256]; /* a cache, by the low bits of the number */
	struct tr_threads threads;
};

static inline bool tr_tracker_wants(const struct tr_tracker *tracker, enum tr_span_kind kind,
				    bool cut)
{
	return (tracker->sink.spans & TR_BIT(kind)) && (!cut || tracker->sink.all_cut_spans);
}

static inline void tr_tracker_list(struct tr_tracker *tracker, struct tr_tracked *task)
{
	if (!task->listed) {
		task->listed = true;
		g_ptr_array_add(tracker->open, task);
	}
}

struct tr_cpu *tr_tracker_add_cpu(struct tr_tracker *tracker, int number);

/* NULL if there can be no such CPU. */
static inline struct tr_cpu *tr_tracker_get_cpu(struct tr_tracker *tracker, int number)
{
	if (number < 0 || number >= TR_MAX_CPUS)
		return NULL;
	return tracker->cpus[number] ? tracker->cpus[number] : tr_tracker_add_cpu(tracker, number);
}

/* threads.c. Whatever returns a thread gives NULL for a negative id, or beyond TR_MAX_THREADS. */
void tr_threads_init(struct tr_threads *threads, struct tr_trace *trace);
void tr_threads_clear(struct tr_threads *threads);
/* A new thread, which takes the id over. */
struct tr_tracked *tr_threads_add(struct tr_threads *threads, int32_t tid);
void tr_threads_set_name(struct tr_threads *threads, struct tr_tracked *task, struct tr_str name);
/* The thread that stands for a process; `member` is one of its threads, or NULL. */
struct tr_tracked *tr_threads_need_leader(struct tr_threads *threads, int32_t pid,
					  struct tr_tracked *member);
void tr_threads_set_process(struct tr_threads *threads, struct tr_tracked *task, int32_t pid);

static inline struct tr_tracked *tr_threads_need(struct tr_threads *threads, int32_t tid)
{
	uint32_t page = (uint32_t)tid / TR_TID_PAGE;
	struct tr_tracked *task;

	if (page < TR_TID_PAGES && threads->pages[page])
		task = threads->pages[page][(uint32_t)tid % TR_TID_PAGE];
	else
		task = (struct tr_tracked *)tr_threads_find(threads, tid);
	return task ? task : tr_threads_add(threads, tid);
}

static inline struct tr_tracked *tr_tracker_get_writer(struct tr_tracker *tracker,
						       const struct tr_event *event)
{
	if (event->tid >= 0)
		return tr_threads_need(&tracker->threads, event->tid);
	return (struct tr_tracked *)tr_tracker_get_running(tracker, event->cpu);
}

/* owners.c */
void tr_owners_load(struct tr_threads *threads);
/* Decides by what is known so far, after the thread's name, parent or process has changed. */
void tr_owners_update(const struct tr_threads *threads, struct tr_tracked *task);
/* Decides anew for all at the end of a pass, since a relative may have been named late. */
void tr_owners_settle(const struct tr_threads *threads);

/* track-sched.c */
void tr_track_switch(struct tr_tracker *tracker, const struct tr_event *event);
void tr_track_wakeup(struct tr_tracker *tracker, const struct tr_event *event);
void tr_track_task(struct tr_tracker *tracker, const struct tr_event *event);
void tr_cut_slice(struct tr_tracker *tracker, struct tr_cpu *cpu, uint64_t ts_ns);
/* Ends its state and its calls. */
void tr_cut_thread(struct tr_tracker *tracker, struct tr_tracked *task, uint64_t ts_ns);

/* track-cpu.c */
void tr_track_handler_entry(struct tr_tracker *tracker, const struct tr_event *event,
			    enum tr_span_kind kind);
void tr_track_handler_exit(struct tr_tracker *tracker, const struct tr_event *event,
			   enum tr_span_kind kind);
void tr_track_power(struct tr_tracker *tracker, const struct tr_event *event);
void tr_describe_waker(struct tr_tracker *tracker, const struct tr_event *event,
		       struct tr_waker *waker);
void tr_cut_handlers(struct tr_tracker *tracker, struct tr_cpu *cpu, uint64_t ts_ns);
void tr_cut_level(struct tr_tracker *tracker, struct tr_cpu *cpu, enum tr_span_kind kind,
		  uint64_t ts_ns);

/* track-calls.c */
void tr_track_function(struct tr_tracker *tracker, const struct tr_event *event);
void tr_track_syscall(struct tr_tracker *tracker, const struct tr_event *event);
void tr_track_lock(struct tr_tracker *tracker, const struct tr_event *event);
void tr_cut_calls(struct tr_tracker *tracker, struct tr_tracked *task, uint64_t ts_ns);
void tr_cut_idle_calls(struct tr_tracker *tracker, struct tr_cpu *cpu, uint64_t ts_ns);
