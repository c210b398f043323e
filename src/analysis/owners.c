/* SPDX-License-Identifier: MIT */
/* Which threads are in a trace only because it was being recorded. */
#include "analysis/labels.h"
#include "analysis/threads-private.h"
#include "trace/manifest.h"

/* Without a name, the key of any entry with that id. */
static char *key_new(int32_t tid, const char *name)
{
	return name ? g_strdup_printf("%d %.*s", tid, TR_COMM_SIZE - 1, name) :
		      g_strdup_printf("%d", tid);
}

static void add_entry(GHashTable *listed, const struct tr_manifest_thread *entry)
{
	const char *name = entry->name;
	int64_t tid = entry->id;

	for (int owner = TR_OWNER_TRACEREC; owner < TR_N_OWNERS; owner++) {
		if (tid <= 0 || tid > INT32_MAX ||
		    g_strcmp0(entry->owner, tr_owner_name(owner)) != 0)
			continue;
		g_hash_table_insert(listed, key_new((int32_t)tid, name), GINT_TO_POINTER(owner));
		g_hash_table_insert(listed, key_new((int32_t)tid, NULL), GINT_TO_POINTER(owner));
	}
}

void tr_owners_load(struct tr_threads *threads)
{
	const tr_manifest *manifest = tr_trace_get_info(threads->trace)->manifest;

	if (!manifest || !manifest->own_threads)
		return;

	threads->program_pid = manifest->program_pid;
	threads->listed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (size_t i = 0; i < manifest->own_threads->len; i++)
		add_entry(threads->listed, manifest->own_threads->pdata[i]);
}

bool tr_threads_know_owners(const struct tr_threads *threads)
{
	return threads->listed;
}

static bool is_of_program(const struct tr_thread *thread)
{
	return thread && ((const struct tr_tracked *)thread)->of_program;
}

static enum tr_owner find_owner(const struct tr_threads *threads, const struct tr_thread *thread)
{
	g_autofree char *key =
		key_new(thread->tid, g_str_equal(thread->name, TR_UNNAMED) ? NULL : thread->name);
	enum tr_owner listed = GPOINTER_TO_INT(g_hash_table_lookup(threads->listed, key));

	if (listed)
		return listed;
	if (thread->leader != thread && thread->leader->owner)
		return thread->leader->owner;
	/* The SSH server's children may be serving someone else. */
	return thread->parent && thread->parent->owner == TR_OWNER_TRACEREC ? TR_OWNER_TRACEREC :
									      TR_OWNER_NONE;
}

void tr_owners_update(const struct tr_threads *threads, struct tr_tracked *task)
{
	struct tr_thread *thread = &task->thread;

	if (!threads->listed || !thread->tid)
		return;

	task->of_program = thread->tid == threads->program_pid || is_of_program(thread->parent) ||
			   is_of_program(thread->leader);
	thread->owner = task->of_program ? TR_OWNER_NONE : find_owner(threads, thread);
}

static int oldest_first(const void *left, const void *right)
{
	const struct tr_thread *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->born_ns > b->born_ns) - (a->born_ns < b->born_ns);
}

void tr_owners_settle(const struct tr_threads *threads)
{
	g_autoptr(GPtrArray) by_age = NULL;

	if (!threads->listed)
		return;

	by_age = g_ptr_array_new();
	g_ptr_array_extend(by_age, threads->all, NULL, NULL);
	g_ptr_array_sort(by_age, oldest_first);
	for (unsigned int i = 0; i < by_age->len; i++) {
		struct tr_tracked *task = by_age->pdata[i];

		tr_owners_update(threads, (struct tr_tracked *)task->thread.leader);
		tr_owners_update(threads, task);
	}
}
