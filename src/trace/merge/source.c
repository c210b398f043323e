/* SPDX-License-Identifier: MIT */
#include "trace/merge/source.h"

#include "base/search.h"
#include "trace/clock.h"

#define MAX_REMEMBERED 100000
/* Two tracers stamp one event a little apart. */
#define STAMP_SLACK_NS 20000
#define MATCH_NS 500000
#define MAX_TRIED 2000

struct seen_switch {
	uint64_t ts_ns;
	int32_t cpu, next_tid;
};

static void note_marker(tr_source *source, const struct tr_event *event)
{
	struct tr_str text = event->marker.text;
	size_t length = tr_str_len(text);
	unsigned int hash = (unsigned int)event->tid;

	while (length && text.data[length - 1] == '\n')
		length--;
	for (size_t i = 0; i < length; i++)
		hash = hash * 33 + (unsigned char)text.data[i];
	if (g_hash_table_size(source->markers) < MAX_REMEMBERED)
		g_hash_table_add(source->markers, GUINT_TO_POINTER(hash));
}

static void note_thread(tr_source *source, int32_t tid, struct tr_str name)
{
	void *key = GINT_TO_POINTER(tid);

	if (tid > 0 && tr_str_len(name) && g_hash_table_size(source->threads) < MAX_REMEMBERED &&
	    !g_hash_table_contains(source->threads, key))
		g_hash_table_insert(source->threads, key, g_strndup(name.data, tr_str_len(name)));
}

static void note_switch(tr_source *source, const struct tr_event *event)
{
	struct seen_switch seen = { event->ts_ns, event->cpu, event->sw.next_tid };

	note_thread(source, event->sw.prev_tid, event->sw.prev_name);
	if (source->switches->len < MAX_REMEMBERED)
		g_array_append_val(source->switches, seen);
}

static struct tr_source_events *get_events(tr_source *source, GPtrArray *by_type,
					   const struct tr_event *event)
{
	const struct tr_event_type *type = event->type;
	struct tr_source_events *events;

	if (type->index >= by_type->len)
		g_ptr_array_set_size(by_type, (int)type->index + 1);
	events = by_type->pdata[type->index] ?:
					       g_hash_table_lookup(source->events, type->kernel_name);
	if (!events) {
		events = g_new0(struct tr_source_events, 1);
		events->kind = event->kind;
		events->first_ns = event->ts_ns;
		g_hash_table_insert(source->events, (void *)type->kernel_name, events);
	}
	by_type->pdata[type->index] = events;
	return events;
}

static void note_event(tr_source *source, GPtrArray *by_type, const struct tr_event *event)
{
	struct tr_source_events *events = get_events(source, by_type, event);

	events->last_ns = source->last_ns = event->ts_ns;
	if (!source->count++)
		source->first_ns = event->ts_ns;
	if (event->kind == TR_EVENT_MARKER)
		note_marker(source, event);
	else if (event->kind == TR_EVENT_SWITCH)
		note_switch(source, event);
}

static bool read_through(tr_source *source, const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_cursor) cursor = tr_cursor_new(source->trace, 0, wait, error);
	g_autoptr(GPtrArray) by_type = g_ptr_array_new();
	struct tr_batch batch;

	do {
		if (!cursor || !tr_cursor_next(cursor, &batch, error))
			return false;
		for (size_t i = 0; i < batch.count; i++) {
			if (!tr_event_is_derived(&batch.events[i]))
				note_event(source, by_type, &batch.events[i]);
		}
	} while (batch.count);
	return true;
}

tr_source *tr_source_open(const char *path, const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_source) source = g_new0(tr_source, 1);

	source->path = g_strdup(path);
	source->events = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	source->markers = g_hash_table_new(NULL, NULL);
	source->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	source->switches = g_array_new(false, false, sizeof(struct seen_switch));
	source->trace = tr_trace_open(path, 0, wait, error);
	if (!source->trace)
		return NULL;

	source->info = tr_trace_get_info(source->trace);
	if (g_array_index(source->info->machines, struct tr_machine, 0).trace) {
		tr_fail(error, TR_ERROR_USAGE, "%s is a trace of several machines already", path);
		tr_remedy(error, "give the folder of each machine inside it");
		return NULL;
	}
	return read_through(source, wait, error) ? g_steal_pointer(&source) : NULL;
}

void tr_source_free(tr_source *source)
{
	if (!source)
		return;

	g_hash_table_unref(source->events);
	g_hash_table_unref(source->markers);
	g_hash_table_unref(source->threads);
	g_array_unref(source->switches);
	tr_trace_unref(source->trace);
	g_free(source->path);
	g_free(source);
}

/* A thread may rename itself or start another program, but most do not. */
static bool have_other_threads(const tr_source *one, const tr_source *other)
{
	unsigned int shared = 0, renamed = 0;
	GHashTableIter iter;
	void *tid, *name;

	g_hash_table_iter_init(&iter, one->threads);
	while (g_hash_table_iter_next(&iter, &tid, &name)) {
		const char *there = g_hash_table_lookup(other->threads, tid);

		shared += there != NULL;
		renamed += there && !g_str_equal(there, name);
	}
	return renamed >= 2 && renamed * 2 > shared;
}

static bool has_switch(const GArray *switches, const struct seen_switch *wanted)
{
	const struct seen_switch *all = (const void *)switches->data;
	size_t end = TR_COUNT_UP_TO(switches, struct seen_switch, ts_ns, wanted->ts_ns + MATCH_NS);

	for (size_t i = end;
	     i-- > 0 && end - i <= MAX_TRIED && all[i].ts_ns + MATCH_NS >= wanted->ts_ns;) {
		if (all[i].cpu == wanted->cpu && all[i].next_tid == wanted->next_tid)
			return true;
	}
	return false;
}

/* Of the time in which `other` has switches too, most of `own` are not among those. */
static bool has_own_switches(const GArray *own, const GArray *other)
{
	const struct seen_switch *all = (const void *)other->data;
	size_t tried = 0, found = 0;

	for (size_t i = 0; other->len && i < own->len; i++) {
		const struct seen_switch *seen = &g_array_index(own, struct seen_switch, i);

		if (seen->ts_ns >= all->ts_ns && seen->ts_ns <= all[other->len - 1].ts_ns) {
			tried++;
			found += has_switch(other, seen);
		}
	}
	return found * 2 < tried;
}

char *tr_source_tell_apart_new(const tr_source *one, const tr_source *other)
{
	const struct tr_trace_info *a = one->info, *b = other->info;
	const char *facts[][3] = { { "boot ids", a->boot_id, b->boot_id },
				   { "host names", a->hostname, b->hostname },
				   { "kernels", a->kernel, b->kernel },
				   { "architectures", a->arch, b->arch } };

	if (a->boot_id && b->boot_id && g_str_equal(a->boot_id, b->boot_id))
		return NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(facts); i++) {
		if (facts[i][1] && facts[i][2] && !g_str_equal(facts[i][1], facts[i][2]))
			return g_strdup_printf("their %s are %.100s and %.100s", facts[i][0],
					       facts[i][1], facts[i][2]);
	}
	if (a->has_wall_offset && b->has_wall_offset && g_strcmp0(a->clock, b->clock) == 0 &&
	    ABS(a->wall_offset_ns / 2 - b->wall_offset_ns / 2) > 500 * 1000 * 1000)
		return g_strdup("by their wall clocks they booted at different times");
	/* Both ways, since one of them may have had a filter. */
	if (g_strcmp0(a->clock, b->clock) == 0 &&
	    has_own_switches(one->switches, other->switches) &&
	    has_own_switches(other->switches, one->switches))
		return g_strdup("their CPUs ran different threads at the same times");
	return have_other_threads(one, other) ? g_strdup("their threads have different names") :
						NULL;
}

static bool share_markers(const tr_source *one, const tr_source *other)
{
	GHashTableIter iter;
	void *hash;

	g_hash_table_iter_init(&iter, one->markers);
	while (g_hash_table_iter_next(&iter, &hash, NULL)) {
		if (g_hash_table_contains(other->markers, hash))
			return true;
	}
	return false;
}

/* The kernel gives an event to every tracer that asks. A program writes to one, or to several. */
static bool can_repeat(const tr_source *earlier, const tr_source *later, enum tr_kind kind)
{
	if (kind == TR_EVENT_MARKER)
		return share_markers(earlier, later);
	return kind != TR_EVENT_SAMPLE && kind != TR_EVENT_COUNTER;
}

void tr_source_find_repeats(const tr_source *earlier, const struct tr_part *earlier_part,
			    const tr_source *later, struct tr_part *later_part, GPtrArray *names)
{
	struct tr_clock first = { 0 }, second = { 0 };
	g_autoptr(GList) keys = g_hash_table_get_keys(later->events);

	tr_part_get_clock(earlier_part, &first);
	tr_part_get_clock(later_part, &second);
	keys = g_list_sort(keys, (GCompareFunc)strcmp);
	for (const GList *key = keys; key; key = key->next) {
		const struct tr_source_events *own = g_hash_table_lookup(later->events, key->data);
		const struct tr_source_events *kept =
			g_hash_table_lookup(earlier->events, key->data);
		uint64_t from_ns, to_ns;

		if (!kept || !can_repeat(earlier, later, own->kind))
			continue;

		from_ns = tr_clock_convert(&first, kept->first_ns);
		from_ns -= MIN(from_ns, STAMP_SLACK_NS);
		to_ns = MIN(tr_clock_convert(&first, kept->last_ns) + STAMP_SLACK_NS, INT64_MAX);
		if (tr_clock_convert(&second, own->first_ns) > to_ns ||
		    tr_clock_convert(&second, own->last_ns) < from_ns)
			continue;
		tr_part_add_repeat(later_part, key->data, (int64_t)from_ns, (int64_t)to_ns);
		g_ptr_array_add(names, key->data);
	}
	tr_clock_clear(&first);
	tr_clock_clear(&second);
}
