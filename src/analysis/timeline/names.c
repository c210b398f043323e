/* SPDX-License-Identifier: MIT */
#include "analysis/timeline/names.h"
#include "analysis/labels.h"

#define MAX_FRAMES 64

struct handler {
	enum tr_actor_kind kind;
	int64_t id;
	const char *name; /* compared as a pointer */
	uint32_t actor;
};

static guint hash_handler(const void *data)
{
	const struct handler *handler = data;

	return (guint)handler->id * 31 + handler->kind + g_direct_hash(handler->name);
}

static gboolean same_handler(const void *left, const void *right)
{
	const struct handler *a = left, *b = right;

	return a->kind == b->kind && a->id == b->id && a->name == b->name;
}

static uint32_t add_actor(struct tr_names *names, enum tr_actor_kind kind, int32_t id,
			  const char *name)
{
	struct tr_actor *actor = g_new0(struct tr_actor, 1);

	actor->kind = kind;
	actor->id = id;
	actor->pid = TR_NO_TID;
	actor->name = name ? name : "";
	actor->first_ns = INT64_MAX;
	g_ptr_array_add(names->timeline->actors, actor);
	return names->timeline->actors->len - 1;
}

void tr_names_init(struct tr_names *names, tr_timeline *timeline)
{
	*names = (struct tr_names){
		.timeline = timeline,
		.threads = g_array_new(false, true, sizeof(uint32_t)),
		.handlers = g_hash_table_new_full(hash_handler, same_handler, g_free, NULL),
		.calls = g_hash_table_new(g_str_hash, g_str_equal),
		.stacks = g_hash_table_new(g_str_hash, g_str_equal),
		.text = g_string_new(NULL),
	};
	add_actor(names, TR_ACTOR_NOBODY, -1, NULL);
	add_actor(names, TR_ACTOR_IDLE, -1, "idle");
	g_ptr_array_add(timeline->calls, NULL);
	g_ptr_array_add(timeline->stacks, NULL);
}

void tr_names_clear(struct tr_names *names)
{
	g_array_unref(names->threads);
	g_hash_table_unref(names->handlers);
	g_hash_table_unref(names->calls);
	g_hash_table_unref(names->stacks);
	g_string_free(names->text, true);
}

uint32_t tr_names_add_thread(struct tr_names *names, const struct tr_thread *thread)
{
	uint32_t *actor;

	if (!thread)
		return TR_NOBODY;
	if (!thread->index)
		return TR_IDLE;

	if (thread->index >= names->threads->len)
		g_array_set_size(names->threads, thread->index + 1);
	actor = &g_array_index(names->threads, uint32_t, thread->index);
	if (!*actor)
		*actor = add_actor(names, TR_ACTOR_THREAD, thread->tid, NULL);
	return *actor;
}

static uint32_t add_handler(struct tr_names *names, enum tr_actor_kind kind, int64_t id,
			    const char *name)
{
	struct handler key = { kind, id, name, 0 }, *found;

	if (kind == TR_ACTOR_SOFTIRQ)
		key.name = tr_softirq_name((int32_t)id);
	found = g_hash_table_lookup(names->handlers, &key);
	if (found)
		return found->actor;

	if (kind == TR_ACTOR_TIMER)
		key.actor = add_actor(names, kind, -1,
				      tr_trace_get_symbol(names->timeline->trace, (uint64_t)id));
	else
		key.actor = add_actor(names, kind, (int32_t)id, key.name);
	g_hash_table_add(names->handlers, g_memdup2(&key, sizeof(key)));
	return key.actor;
}

uint32_t tr_names_add_handler(struct tr_names *names, const struct tr_span *span)
{
	switch (span->kind) {
	case TR_SPAN_IRQ:
		return add_handler(names, TR_ACTOR_IRQ, span->id, span->name);
	case TR_SPAN_SOFTIRQ:
		return add_handler(names, TR_ACTOR_SOFTIRQ, span->id, NULL);
	case TR_SPAN_IPI:
		return add_handler(names, TR_ACTOR_IPI, -1, span->name);
	default:
		if (tr_kind_has(span->kind, TR_TRACK_CALLBACK))
			return add_handler(names, TR_ACTOR_TIMER, span->id, NULL);
		return add_handler(names, TR_ACTOR_SCHEDULER, -1, span->name);
	}
}

uint32_t tr_names_add_waker(struct tr_names *names, const struct tr_waker *waker)
{
	uint32_t thread;

	if (!waker)
		return TR_NOBODY;
	if (waker->level != TR_IN_TASK && waker->timer)
		return add_handler(names, TR_ACTOR_TIMER, (int64_t)waker->timer, NULL);
	if (waker->level == TR_IN_SOFTIRQ)
		return add_handler(names, TR_ACTOR_SOFTIRQ, waker->softirq, NULL);
	if (waker->level != TR_IN_TASK)
		return add_handler(names,
				   waker->irq < 0 && waker->irq_name ? TR_ACTOR_IPI : TR_ACTOR_IRQ,
				   waker->irq, waker->irq_name);

	/* The idle task wakes nobody: an interrupt did, which the trace does not show. */
	thread = tr_names_add_thread(names, waker->thread);
	return thread == TR_IDLE ? add_handler(names, TR_ACTOR_IRQ, -1, NULL) : thread;
}

static uint32_t number(struct tr_names *names, GHashTable *known, GPtrArray *list, const char *text,
		       uint32_t limit)
{
	uint32_t index = GPOINTER_TO_UINT(g_hash_table_lookup(known, text));
	char *copy;

	if (index || list->len > limit)
		return index;

	copy = g_string_chunk_insert(names->timeline->strings, text);
	g_hash_table_insert(known, copy, GUINT_TO_POINTER(list->len));
	g_ptr_array_add(list, copy);
	return list->len - 1;
}

uint16_t tr_names_add_call(struct tr_names *names, const struct tr_span *open)
{
	if (!open)
		return 0;
	g_string_assign(names->text, tr_span_get_type(open)->sleep_prefix);
	g_string_append(names->text, open->name ?: tr_span_id_text(open->kind, open->id).s);
	return number(names, names->calls, names->timeline->calls, names->text->str, UINT16_MAX);
}

uint32_t tr_names_add_stack(struct tr_names *names, uint32_t inner, const struct tr_frame *frames,
			    size_t count)
{
	GString *text = names->text;

	if (!count)
		return inner;

	g_string_assign(text, inner ? names->timeline->stacks->pdata[inner] : "");
	for (size_t i = 0; i < MIN(count, MAX_FRAMES); i++) {
		if (!text->len && frames[i].kernel && tr_symbol_is_tracers(frames[i].symbol))
			continue;
		if (i && !frames[i].symbol && !frames[i - 1].symbol && frames[i].module &&
		    !g_strcmp0(frames[i].module, frames[i - 1].module))
			continue;
		if (text->len)
			g_string_append_c(text, '\n');
		tr_frame_append_name(text, &frames[i]);
	}
	return text->len ? number(names, names->stacks, names->timeline->stacks, text->str,
				  UINT32_MAX - 1) :
			   0;
}

void tr_names_finish(struct tr_names *names, const struct tr_threads *threads)
{
	const tr_timeline *timeline = names->timeline;

	for (uint32_t i = 1; i < tr_threads_get_count(threads); i++) {
		const struct tr_thread *thread = tr_threads_get(threads, i);
		uint32_t creator = thread->born_ns ? tr_names_add_thread(names, thread->parent) : 0;
		struct tr_actor *actor =
			tr_timeline_get_actor(timeline, tr_names_add_thread(names, thread));

		actor->name = thread->name;
		actor->pid = thread->pid;
		actor->owner = thread->owner;
		if (creator != TR_IDLE)
			actor->creator = creator;
		if (actor->first_ns == INT64_MAX)
			actor->first_ns = timeline->start_ns;
		actor->last_ns = timeline->end_ns;
		if (thread->ended_ns && thread->ended_ns < (uint64_t)timeline->end_ns)
			actor->last_ns = (int64_t)thread->ended_ns;
	}
}
