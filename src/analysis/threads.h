/* SPDX-License-Identifier: MIT */
/* The threads of a trace. An id that the kernel reuses gives a new thread. */
#pragma once

#include "trace/trace.h"

#define TR_UNNAMED "<...>"

/* A thread with an owner is "own": it is in the trace because the trace was being recorded. */
enum tr_owner { TR_OWNER_NONE, TR_OWNER_TRACEREC, TR_OWNER_SSH, TR_N_OWNERS };

/*
 * Keeps its address as long as its table. The members are the latest known: a name, or the process,
 * can be learnt late, so read them after the pass. Strings are untrusted bytes that live as long as
 * the trace.
 */
struct tr_thread {
	uint32_t index;		  /* small and dense, for flat arrays; the same on every pass */
	int32_t tid;		  /* 0, at index 0, stands for the idle tasks of all CPUs */
	int32_t pid;		  /* its process; TR_NO_TID if the trace does not say */
	int16_t prio;		  /* or TR_NO_PRIO */
	uint8_t owner;		  /* enum tr_owner */
	const char *name;	  /* never NULL; TR_UNNAMED if nothing names it */
	const char *process_name; /* of a leader, where it differs from `name`; or NULL */
	const struct tr_thread *leader; /* of its process; itself if that is unknown */
	const struct tr_thread *parent; /* or NULL */
	uint64_t born_ns;		/* 0 if its creation was not seen */
	uint64_t ended_ns;		/* 0 if its end was not seen */
};

static inline const char *tr_thread_get_process_name(const struct tr_thread *thread)
{
	return thread->leader->process_name ? thread->leader->process_name : thread->leader->name;
}

/* Filled in by a tracker: see tr_tracker_get_threads(). */
struct tr_threads;

/* A table that is filled from an index. Restore the threads in the order of their indexes. */
struct tr_threads *tr_threads_new(struct tr_trace *trace);
void tr_threads_free(struct tr_threads *threads);
struct tr_thread *tr_threads_restore(struct tr_threads *threads, const struct tr_thread *saved);

/* Whether the trace comes with a list of own threads. Without one, no thread has an owner. */
bool tr_threads_know_owners(const struct tr_threads *threads);
uint32_t tr_threads_get_count(const struct tr_threads *threads);
const struct tr_thread *tr_threads_get(const struct tr_threads *threads, uint32_t index);
/* The latest thread with that id, or NULL. */
const struct tr_thread *tr_threads_find(const struct tr_threads *threads, int32_t tid);
/* The thread that had that id at that time, or NULL. */
const struct tr_thread *tr_threads_find_at(const struct tr_threads *threads, int32_t tid,
					   uint64_t ts_ns);
