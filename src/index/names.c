/* SPDX-License-Identifier: MIT */
#include "index/names.h"

#include "analysis/labels.h"
#include "analysis/module.h"

#include <xxhash.h>

#define MAX_FRAMES 64

/* A handler's use is its enum tr_actor_kind. The last two have a span's kind added. */
enum { USE_TEXT = 16, USE_NAME, USE_LABEL, USE_CALL = USE_LABEL + TR_MAX_TRACK_TYPES };

/* A new member that is a pointer needs to be saved as a number. */
G_STATIC_ASSERT(sizeof(void *) != 8 || sizeof(struct tr_track) == 32);

static guint hash_key(const void *data)
{
	const struct tr_name_key *key = data;

	return ((uint64_t)key->id + (uintptr_t)key->name + ((uint64_t)key->use << 20)) *
		       UINT64_C(0x9e3779b97f4a7c15) >>
	       32;
}

static gboolean same_key(const void *left, const void *right)
{
	const struct tr_name_key *a = left, *b = right;

	return a->use == b->use && a->id == b->id && a->name == b->name;
}

/* 0 if the key is new. */
static uint32_t find_key(struct tr_names *names, struct tr_name_key key)
{
	struct tr_name_key *recent = &names->recent[hash_key(&key) % G_N_ELEMENTS(names->recent)];
	const struct tr_name_key *found;

	if (same_key(recent, &key))
		return recent->number;
	found = g_hash_table_lookup(names->keys, &key);
	if (!found)
		return 0;
	*recent = *found;
	return found->number;
}

static uint32_t add_key(struct tr_names *names, struct tr_name_key key, uint32_t number)
{
	key.number = number;
	g_hash_table_add(names->keys, g_memdup2(&key, sizeof(key)));
	return number;
}

/* Texts are known by their hashes, since stacks can be too many and too long for the memory. */
static struct tr_name_key key_of_text(const char *text, size_t length)
{
	return (struct tr_name_key){ .id = (int64_t)XXH3_64bits(text, length), .use = USE_TEXT };
}

static uint32_t add_new_text(struct tr_names *names, struct tr_name_key key, const char *text)
{
	uint64_t offset = tr_index_write_bytes(names->file, text, strlen(text) + 1);

	g_array_append_val(names->offsets, offset);
	return add_key(names, key, names->offsets->len - 1);
}

uint32_t tr_names_add_text(struct tr_names *names, const char *text)
{
	struct tr_name_key key;

	if (!text)
		return 0;
	key = key_of_text(text, strlen(text));
	return find_key(names, key) ?: add_new_text(names, key, text);
}

uint32_t tr_names_add_name(struct tr_names *names, const char *name)
{
	struct tr_name_key key = { name, .use = USE_NAME };

	if (!name)
		return 0;
	return find_key(names, key) ?: add_key(names, key, tr_names_add_text(names, name));
}

static uint32_t add_actor(struct tr_names *names, enum tr_actor_kind kind, int32_t id,
			  const char *name)
{
	struct tr_saved_actor saved = {
		{ .kind = kind, .id = id, .pid = TR_NO_TID, .first_ns = INT64_MAX },
		tr_names_add_text(names, name ?: ""),
	};

	saved.actor.machine = names->machine;
	g_array_append_val(names->actors, saved);
	return names->actors->len - 1;
}

void tr_names_init(struct tr_names *names, tr_index_writer *file)
{
	*names = (struct tr_names){
		.file = file,
		.actors = g_array_new(false, true, sizeof(struct tr_saved_actor)),
		.threads = g_array_new(false, true, sizeof(uint32_t)),
		.tracks = g_array_new(false, true, sizeof(struct tr_saved_track)),
		.offsets = g_array_new(false, true, sizeof(uint64_t)),
		.keys = g_hash_table_new_full(hash_key, same_key, g_free, NULL),
		.text = g_string_new(NULL),
	};
	g_array_set_size(names->offsets, 1);
	add_actor(names, TR_ACTOR_NOBODY, -1, NULL);
	add_actor(names, TR_ACTOR_IDLE, -1, "idle");
	g_array_append_vals(names->threads, &(uint32_t){ TR_IDLE }, 1);
}

void tr_names_start_machine(struct tr_names *names, struct tr_trace *trace, unsigned int machine)
{
	names->trace = trace;
	names->machine = machine;
	names->first_track = names->tracks->len;
	if (!machine)
		return;

	g_array_set_size(names->threads, 1);
	g_hash_table_remove_all(names->keys);
	memset(names->recent, 0, sizeof(names->recent));
	names->labels = names->stacks = names->handlers = 0;
	names->has_stacks = false;
}

void tr_names_clear(struct tr_names *names)
{
	g_array_unref(names->actors);
	g_array_unref(names->threads);
	g_array_unref(names->tracks);
	g_array_unref(names->offsets);
	g_hash_table_unref(names->keys);
	g_string_free(names->text, true);
}

uint32_t tr_names_add_thread(struct tr_names *names, const struct tr_thread *thread)
{
	uint32_t *actor;

	if (!thread)
		return TR_NOBODY;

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
	struct tr_name_key key = { kind == TR_ACTOR_SOFTIRQ ? tr_softirq_name((int32_t)id) : name,
				   id, kind, 0 };
	uint32_t actor = find_key(names, key);

	if (actor)
		return actor;
	if (names->handlers >= TR_MAX_HANDLER_ACTORS && (id != -1 || name))
		return add_handler(names, kind, -1, NULL);
	names->handlers++;
	if (kind == TR_ACTOR_TIMER)
		actor = add_actor(names, kind, -1, tr_trace_get_symbol(names->trace, (uint64_t)id));
	else
		actor = add_actor(names, kind, (int32_t)id, key.name);
	return add_key(names, key, actor);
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

static uint32_t add_label(struct tr_names *names, const struct tr_span *span, uint32_t use,
			  const char *prefix)
{
	struct tr_name_key key = { span->name, span->name ? 0 : span->id, use + span->kind, 0 };
	uint32_t number = find_key(names, key);
	const char *name;

	if (number)
		return number;

	g_string_assign(names->text, prefix);
	if (!span->name && names->labels == TR_MAX_LABELS)
		return tr_names_add_text(names, g_string_append(names->text, TR_OTHER_NAMES)->str);
	names->labels += !span->name;
	name = tr_span_get_name(names->trace, span->kind, span->id, span->name);
	g_string_append(names->text, name ?: tr_span_id_text(span->kind, span->id).s);
	return add_key(names, key, tr_names_add_text(names, names->text->str));
}

uint32_t tr_names_add_label(struct tr_names *names, const struct tr_span *span)
{
	if (!span->name && tr_kind_has(span->kind, TR_TRACK_BY_THREAD))
		return tr_names_add_name(names, tr_span_get_type(span)->singular);
	return add_label(names, span, USE_LABEL, "");
}

uint32_t tr_names_add_call(struct tr_names *names, const struct tr_span *open)
{
	return open ? add_label(names, open, USE_CALL, tr_span_get_type(open)->sleep_prefix) : 0;
}

uint32_t tr_names_add_stack(struct tr_names *names, uint32_t inner, const struct tr_frame *frames,
			    size_t count)
{
	GString *text = names->text;
	struct tr_name_key key;
	uint32_t number;

	if (!count)
		return inner;

	g_string_truncate(text, 0);
	if (inner)
		tr_index_read_text(names->file, g_array_index(names->offsets, uint64_t, inner),
				   text);
	if (g_str_equal(text->str, TR_OTHER_STACKS))
		return inner;
	for (size_t i = 0; i < MIN(count, MAX_FRAMES); i++) {
		if (!text->len && frames[i].kernel && tr_symbol_is_tracers(frames[i].symbol))
			continue;
		if (i && !frames[i].symbol && !frames[i - 1].symbol && frames[i].module &&
		    !g_strcmp0(frames[i].module, frames[i - 1].module))
			continue;
		if (text->len)
			g_string_append_c(text, '\n');
		if (text->len && !frames[i].kernel && (!i || frames[i - 1].kernel))
			g_string_append_c(text, '\n');
		tr_frame_append_name(text, &frames[i]);
	}
	if (!text->len)
		return 0;

	key = key_of_text(text->str, text->len);
	number = find_key(names, key);
	names->has_stacks = true;
	if (number || names->stacks == TR_MAX_STACKS)
		return number ?: tr_names_add_text(names, TR_OTHER_STACKS);
	names->stacks++;
	return add_new_text(names, key, text->str);
}

uint32_t tr_names_add_track(struct tr_names *names, const struct tr_track *track)
{
	uint32_t number = names->first_track + track->index;
	struct tr_saved_track *saved;

	if (number >= names->tracks->len)
		g_array_set_size(names->tracks, number + 1);
	saved = &g_array_index(names->tracks, struct tr_saved_track, number);
	if (!saved->name)
		*saved = (struct tr_saved_track){ *track,
						  tr_names_add_text(names, track->name ?: ""),
						  tr_names_add_text(names, track->unit) };
	saved->track.index = number;
	return number;
}

static void finish_actor(struct tr_names *names, const struct tr_thread *thread,
			 const struct tr_tracker_facts *facts)
{
	uint32_t creator = thread->born_ns ? tr_names_add_thread(names, thread->parent) : 0;
	uint32_t number = tr_names_add_thread(names, thread);
	struct tr_saved_actor *saved = &g_array_index(names->actors, struct tr_saved_actor, number);
	struct tr_actor *actor = &saved->actor;

	saved->name = tr_names_add_text(names, thread->name);
	actor->pid = thread->pid;
	actor->owner = thread->owner;
	if (creator != TR_IDLE)
		actor->creator = creator;
	if (actor->first_ns == INT64_MAX)
		actor->first_ns = tr_time_of(facts->first_ns);
	actor->last_ns = tr_time_of(MIN(thread->ended_ns ?: UINT64_MAX, facts->last_ns));
}

void tr_names_finish_machine(struct tr_names *names, struct tr_index_layout *layout)
{
	const struct tr_threads *threads = layout->facts.threads;
	g_autoptr(GArray) table = g_array_new(false, false, sizeof(struct tr_saved_thread));

	for (uint32_t i = 0; i < tr_threads_get_count(threads); i++) {
		const struct tr_thread *thread = tr_threads_get(threads, i);
		struct tr_saved_thread saved = { *thread, tr_names_add_text(names, thread->name),
						 tr_names_add_text(names, thread->process_name),
						 thread->leader->index + 1,
						 thread->parent ? thread->parent->index + 1 : 0 };

		g_array_append_val(table, saved);
		if (i)
			finish_actor(names, thread, &layout->facts);
	}
	layout->has_stacks = names->has_stacks;
	layout->threads = tr_table_write(names->file, table);
	layout->thread_actors = tr_table_write(names->file, names->threads);
	layout->first_track = names->first_track;
}

void tr_names_finish(struct tr_names *names, struct tr_index_layout *layouts, size_t count)
{
	struct tr_table actors = tr_table_write(names->file, names->actors);
	struct tr_table tracks = tr_table_write(names->file, names->tracks);
	struct tr_table strings = tr_table_write(names->file, names->offsets);

	for (size_t i = 0; i < count; i++) {
		layouts[i].actors = actors;
		layouts[i].tracks = tracks;
		layouts[i].strings = strings;
	}
}
