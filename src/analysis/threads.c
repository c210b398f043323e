/* SPDX-License-Identifier: MIT */
#include "analysis/threads-private.h"

#include "analysis/prefetch.h"

static void thread_clear(void *data)
{
	struct tr_tracked *task = data;

	g_free(task->slices.items);
}

void tr_threads_init(struct tr_threads *threads, struct tr_trace *trace)
{
	threads->trace = trace;
	threads->all = g_ptr_array_new_with_free_func(thread_clear);
	threads->beyond_pages = g_hash_table_new(NULL, NULL);
	if (tr_trace_get_info(trace)->os)
		threads->leaders = g_hash_table_new(NULL, NULL);
	tr_owners_load(threads);
	tr_threads_add(threads, 0)->thread.name = "<idle>";
}

void tr_threads_clear(struct tr_threads *threads)
{
	for (size_t i = 0; i < TR_TID_PAGES; i++)
		g_free(threads->pages[i]);
	g_clear_pointer(&threads->leaders, g_hash_table_unref);
	g_clear_pointer(&threads->listed, g_hash_table_unref);
	g_hash_table_unref(threads->beyond_pages);
	g_ptr_array_unref(threads->all);
	tr_arena_clear(&threads->arena);
}

struct tr_threads *tr_threads_new(struct tr_trace *trace)
{
	struct tr_threads *threads = g_new0(struct tr_threads, 1);

	tr_threads_init(threads, trace);
	return threads;
}

void tr_threads_free(struct tr_threads *threads)
{
	tr_threads_clear(threads);
	g_free(threads);
}

struct tr_thread *tr_threads_restore(struct tr_threads *threads, const struct tr_thread *saved)
{
	struct tr_tracked *task =
		saved->index ? tr_threads_add(threads, saved->tid) : threads->all->pdata[0];

	task->thread = *saved;
	return &task->thread;
}

uint32_t tr_threads_get_count(const struct tr_threads *threads)
{
	return threads->all->len;
}

const struct tr_thread *tr_threads_get(const struct tr_threads *threads, uint32_t index)
{
	return index < threads->all->len ? threads->all->pdata[index] : NULL;
}

const struct tr_thread *tr_threads_find(const struct tr_threads *threads, int32_t tid)
{
	uint32_t page = (uint32_t)tid / TR_TID_PAGE;

	if (page >= TR_TID_PAGES)
		return g_hash_table_lookup(threads->beyond_pages, GINT_TO_POINTER(tid));
	if (!threads->pages[page])
		return NULL;
	return (const struct tr_thread *)threads->pages[page][tid % TR_TID_PAGE];
}

const struct tr_thread *tr_threads_prefetch(const struct tr_threads *threads, int32_t tid)
{
	const struct tr_thread *thread = tr_threads_find(threads, tid);

	if (thread)
		tr_prefetch(thread, sizeof(struct tr_tracked));
	return thread;
}

const struct tr_thread *tr_threads_find_at(const struct tr_threads *threads, int32_t tid,
					   uint64_t ts_ns)
{
	const struct tr_tracked *task = (const struct tr_tracked *)tr_threads_find(threads, tid);

	while (task && task->earlier &&
	       (task->thread.born_ns ? ts_ns < task->thread.born_ns :
				       ts_ns <= task->earlier->thread.ended_ns))
		task = task->earlier;
	return (const struct tr_thread *)task;
}

struct tr_tracked *tr_threads_add(struct tr_threads *threads, int32_t tid)
{
	uint32_t page = (uint32_t)tid / TR_TID_PAGE;
	struct tr_tracked *task;
	const char *name;

	if (tid < 0)
		return NULL;
	if (threads->all->len >= TR_MAX_THREADS) {
		threads->full = true;
		return NULL;
	}

	name = tid ? tr_trace_get_thread_name(threads->trace, tid) : NULL;
	task = tr_arena_alloc(&threads->arena, sizeof(*task));
	task->thread = (struct tr_thread){ .index = threads->all->len,
					   .tid = tid,
					   .pid = tid ? TR_NO_TID : 0,
					   .prio = TR_NO_PRIO,
					   .name = name && *name ? name : TR_UNNAMED,
					   .leader = &task->thread };
	task->cpu = TR_NO_CPU;
	task->earlier = (struct tr_tracked *)tr_threads_find(threads, tid);
	g_ptr_array_add(threads->all, task);
	tr_owners_update(threads, task);

	if (page >= TR_TID_PAGES) {
		g_hash_table_insert(threads->beyond_pages, GINT_TO_POINTER(tid), task);
		return task;
	}
	if (!threads->pages[page])
		threads->pages[page] = g_new0(struct tr_tracked *, TR_TID_PAGE);
	threads->pages[page][tid % TR_TID_PAGE] = task;
	return task;
}

void tr_threads_set_name(struct tr_threads *threads, struct tr_tracked *task, struct tr_str name)
{
	size_t length = tr_str_len(name);

	if (!length || !task->thread.tid)
		return;

	memset(task->comm, 0, TR_COMM_SIZE);
	if (name.size <= TR_COMM_SIZE)
		memcpy(task->comm, name.data, name.size);
	if (strncmp(task->thread.name, name.data, length) != 0 || task->thread.name[length]) {
		task->thread.name = tr_trace_intern(threads->trace, name);
		tr_owners_update(threads, task);
	}
}

struct tr_tracked *tr_threads_need_leader(struct tr_threads *threads, int32_t pid,
					  struct tr_tracked *member)
{
	struct tr_tracked *leader;

	if (!threads->leaders)
		return member && member->thread.tid == pid ? member : tr_threads_need(threads, pid);

	/* The first thread leads. Once it has ended, another name means that the id was reused. */
	leader = g_hash_table_lookup(threads->leaders, GINT_TO_POINTER(pid));
	if (member && (!leader || (leader->dead && leader->thread.name != member->thread.name))) {
		leader = member;
		g_hash_table_insert(threads->leaders, GINT_TO_POINTER(pid), leader);
	}
	return leader;
}

void tr_threads_set_process(struct tr_threads *threads, struct tr_tracked *task, int32_t pid)
{
	struct tr_tracked *leader;

	if (pid <= 0 || pid == task->thread.pid || !task->thread.tid)
		return;

	leader = tr_threads_need_leader(threads, pid, task);
	if (!leader)
		return;
	task->thread.pid = pid;
	task->thread.leader = &leader->thread;
	leader->thread.pid = pid;
	leader->thread.leader = &leader->thread;
	tr_owners_update(threads, task);
}
