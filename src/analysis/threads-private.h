/* SPDX-License-Identifier: MIT */
/* The table of threads, as the tracker fills it. */
#pragma once

#include "analysis/arena.h"
#include "analysis/span.h"

#define TR_MAX_THREADS 1000000
#define TR_COMM_SIZE 16
#define TR_TID_PAGE 1024
#define TR_TID_PAGES 4096 /* Linux's ids are below 2^22 */

/* The slices of all types that are open in a thread, the oldest first. */
struct tr_open_slices {
	struct tr_slice *items;
	uint32_t count, capacity;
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
	bool woken;   /* `waker` began the present state */
	bool yielded; /* it is runnable, and waits by its own wish */
	uint8_t watch_sinks;
	bool has_run, dead, freed;
	bool of_program; /* the user's program, or a descendant of it */
	struct tr_waker waker;
	struct tr_open_slices slices;
	struct tr_tracked *earlier; /* that had the same id */
};

struct tr_threads {
	struct tr_trace *trace;
	struct tr_arena arena;
	GPtrArray *all;
	struct tr_tracked **pages[TR_TID_PAGES];
	GHashTable *beyond_pages;
	GHashTable *leaders; /* by process id, where those are not thread ids; else NULL */
	GHashTable *listed;  /* the owners that the manifest gives; NULL without its list */
	int64_t program_pid;
	bool full;
};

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

/* owners.c */
void tr_owners_load(struct tr_threads *threads);
/* Decides by what is known so far, after the thread's name, parent or process has changed. */
void tr_owners_update(const struct tr_threads *threads, struct tr_tracked *task);
/* Decides anew for all at the end of a pass, since a relative may have been named late. */
void tr_owners_settle(const struct tr_threads *threads);
