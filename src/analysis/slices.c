/* SPDX-License-Identifier: MIT */
/* The slices that modules open and close, and the named tracks that they lie on. */
#include "analysis/tracker-private.h"

enum ending { ENDED, CUT, DROPPED };

struct named_track {
	struct tr_track track; /* first, so that one pointer serves for both */
	uint64_t rows;	       /* a bit for each that is taken */
};

static unsigned int mix(uint64_t value)
{
	return (value * UINT64_C(0x9e3779b97f4a7c15)) >> 32;
}

static unsigned int hash_track(const void *data)
{
	const struct tr_track *track = data;

	return mix((uintptr_t)track->name + ((uint64_t)track->pid << 8) +
		   ((uint64_t)track->cpu << 24) + track->kind);
}

static int same_track(const void *left, const void *right)
{
	const struct tr_track *a = left, *b = right;

	return a->name == b->name && a->pid == b->pid && a->cpu == b->cpu && a->kind == b->kind;
}

static unsigned int hash_slice(const void *data)
{
	const struct tr_slice *slice = data;

	return mix(slice->key + ((uint64_t)slice->span.track->index << 40));
}

static int same_slice(const void *left, const void *right)
{
	const struct tr_slice *a = left, *b = right;

	return a->key == b->key && a->span.track == b->span.track;
}

void tr_slices_init(struct tr_tracker *tracker)
{
	tracker->tracks = g_hash_table_new_full(hash_track, same_track, g_free, NULL);
	tracker->track_slices = g_hash_table_new_full(hash_slice, same_slice, g_free, NULL);
}

void tr_slices_clear(struct tr_tracker *tracker)
{
	g_hash_table_unref(tracker->track_slices);
	g_hash_table_unref(tracker->tracks);
}

const struct tr_track *tr_pass_get_track(struct tr_pass *pass, const struct tr_track_type *type,
					 int32_t pid, const char *name)
{
	return tr_pass_get_track_like(
		pass, type, (struct tr_track){ .name = name, .pid = pid, .cpu = TR_NO_CPU });
}

const struct tr_track *
tr_pass_get_track_like(struct tr_pass *pass, const struct tr_track_type *type, struct tr_track like)
{
	GHashTable *tracks = pass->tracker->tracks;
	struct named_track wanted = { like, 0 };
	struct tr_track *track;

	wanted.track.index = g_hash_table_size(tracks);
	wanted.track.kind = tr_track_type_get_kind(type);
	track = g_hash_table_lookup(tracks, &wanted);
	if (track)
		return track;
	if (wanted.track.index == TR_MAX_TRACKS) {
		pass->tracker->facts.over_limit |= TR_BIT(wanted.track.kind);
		return NULL;
	}
	track = g_memdup2(&wanted, sizeof(wanted));
	g_hash_table_add(tracks, track);
	return track;
}

static void deliver(struct tr_tracker *tracker, struct tr_slice *slice, enum ending ending, int cpu,
		    uint64_t ts_ns)
{
	struct tr_span *span = &slice->span;
	bool cut = ending != ENDED || span->start_ns < tracker->cut_from_ns;
	unsigned int sinks = tracker->span_sinks[cut][span->kind];

	if (ending == DROPPED)
		sinks &= tracker->begin_sinks[span->kind];
	span->end_ns = ending == DROPPED ? span->start_ns : MAX(ts_ns, span->start_ns);
	span->args = slice->args;
	span->cpu = (int16_t)cpu;
	span->cut = cut;
	if (span->thread)
		span->prio = span->thread->prio;
	if (tr_kind_has(span->kind, TR_TRACK_NESTS)) {
		uint64_t ns = span->end_ns - span->start_ns;

		span->self_ns = ns - MIN(ns, slice->inner_ns);
	}
	tr_tracker_deliver(tracker, sinks, span);
}

/* The last slice of a kind before the index, or NULL. */
static struct tr_slice *find_before(const struct tr_open_slices *open, uint32_t index,
				    unsigned int kind)
{
	while (index--) {
		if (open->items[index].span.kind == kind)
			return &open->items[index];
	}
	return NULL;
}

static void close_at(struct tr_tracker *tracker, struct tr_open_slices *open, uint32_t index,
		     enum ending ending, int cpu, uint64_t ts_ns)
{
	struct tr_slice slice = open->items[index];
	struct tr_slice *outer =
		slice.span.depth ? find_before(open, index, slice.span.kind) : NULL;

	if (index < --open->count)
		memmove(&open->items[index], &open->items[index + 1],
			(open->count - index) * sizeof(slice));
	if (outer && ending != DROPPED)
		outer->inner_ns += ts_ns - MIN(ts_ns, slice.span.start_ns);
	deliver(tracker, &slice, ending, cpu, ts_ns);
}

static void cut_from(struct tr_tracker *tracker, struct tr_open_slices *open, uint32_t first,
		     uint64_t kinds, int cpu, uint64_t ts_ns)
{
	for (uint32_t i = open->count; i-- > first;) {
		if (kinds & TR_BIT(open->items[i].span.kind))
			close_at(tracker, open, i, CUT, cpu, ts_ns);
	}
}

void tr_slices_cut(struct tr_tracker *tracker, struct tr_open_slices *open, uint64_t kinds, int cpu,
		   uint64_t ts_ns)
{
	cut_from(tracker, open, 0, kinds, cpu, ts_ns);
}

static void close_on_track(struct tr_tracker *tracker, struct tr_slice *slice, enum ending ending,
			   int cpu, uint64_t ts_ns)
{
	((struct named_track *)slice->span.track)->rows &= ~TR_BIT(slice->span.row);
	g_hash_table_steal(tracker->track_slices, slice);
	deliver(tracker, slice, ending, cpu, ts_ns);
	g_free(slice);
}

static int newest_first(const void *left, const void *right)
{
	uint32_t a = ((const struct tr_slice *)left)->span.serial;
	uint32_t b = ((const struct tr_slice *)right)->span.serial;

	return (a < b) - (a > b);
}

void tr_slices_cut_tracks(struct tr_tracker *tracker, uint64_t kinds, uint64_t ts_ns)
{
	g_autoptr(GList) all =
		g_list_sort(g_hash_table_get_keys(tracker->track_slices), newest_first);

	for (GList *item = all; item; item = item->next) {
		struct tr_slice *slice = item->data;

		if (kinds & TR_BIT(slice->span.kind))
			close_on_track(tracker, slice, CUT, slice->span.cpu, ts_ns);
	}
}

/* Each CPU has an idle task of its own. NULL for an unknown thread. */
static struct tr_open_slices *slices_of(const struct tr_pass *pass, const struct tr_thread *thread)
{
	if (thread && thread->tid)
		return &((struct tr_tracked *)thread)->slices;
	if (!thread || pass->event->cpu < 0)
		return NULL;
	return &pass->tracker->cpus[pass->event->cpu]->idle_slices;
}

static void close_slice(struct tr_pass *pass, struct tr_slice *slice, enum ending ending)
{
	const struct tr_event *event = pass->event;
	struct tr_open_slices *open;
	uint32_t index;

	if (!slice)
		return;
	if (slice->span.track) {
		close_on_track(pass->tracker, slice, ending, event->cpu, event->ts_ns);
		return;
	}

	open = slices_of(pass, slice->span.thread);
	index = slice - open->items;
	if (tr_kind_has(slice->span.kind, TR_TRACK_NESTS))
		cut_from(pass->tracker, open, index + 1, TR_BIT(slice->span.kind), event->cpu,
			 event->ts_ns);
	close_at(pass->tracker, open, index, ending, event->cpu, event->ts_ns);
}

void tr_slice_end(struct tr_pass *pass, struct tr_slice *slice)
{
	close_slice(pass, slice, ENDED);
}

void tr_slice_cut(struct tr_pass *pass, struct tr_slice *slice)
{
	close_slice(pass, slice, CUT);
}

void tr_slice_drop(struct tr_pass *pass, struct tr_slice *slice)
{
	close_slice(pass, slice, DROPPED);
}

/* During a gap, only a thread that is seen to stay on a sound CPU has all its events. */
static bool is_in_sight(const struct tr_pass *pass)
{
	if (!tr_pass_is_in_gap(pass, TR_NO_CPU))
		return true;
	if (!pass->thread->tid)
		return !tr_pass_is_in_gap(pass, pass->event->cpu);
	return tr_tracker_get_running(pass->tracker, pass->event->cpu) == pass->thread;
}

/* The last row takes all that do not fit. */
static uint16_t first_free_row(uint64_t taken)
{
	return __builtin_ctzll(~taken | TR_BIT(TR_MAX_ROWS - 1));
}

/* Gives the span its depth and its row, and cuts what must go to make room. */
static void place(struct tr_pass *pass, struct tr_open_slices *open, struct tr_span *span)
{
	const struct tr_slice *outer = find_before(open, open->count, span->kind);
	uint32_t oldest = 0;
	uint64_t taken = 0;

	if (!outer)
		return;
	if (tr_kind_has(span->kind, TR_TRACK_NESTS)) {
		if (outer->span.depth + 1 < TR_MAX_DEPTH)
			span->depth = span->row = outer->span.depth + 1;
		else
			tr_slices_cut(pass->tracker, open, TR_BIT(span->kind), span->cpu,
				      span->start_ns);
		return;
	}

	for (uint32_t i = open->count; i--;) {
		if (open->items[i].span.kind == span->kind) {
			taken |= TR_BIT(open->items[i].span.row);
			oldest = i;
		}
	}
	span->row = taken == UINT64_MAX ? open->items[oldest].span.row : first_free_row(taken);
	if (taken == UINT64_MAX)
		close_at(pass->tracker, open, oldest, CUT, span->cpu, span->start_ns);
}

static struct tr_slice *open_on_thread(struct tr_pass *pass, struct tr_slice *slice)
{
	struct tr_open_slices *open = slices_of(pass, pass->thread);

	if (!open || !is_in_sight(pass))
		return NULL;

	place(pass, open, &slice->span);
	if (open->count == open->capacity) {
		open->capacity = MAX(1, open->capacity * 2);
		open->items = g_renew(struct tr_slice, open->items, open->capacity);
	}
	if (pass->thread->tid)
		tr_tracker_list(pass->tracker, (struct tr_tracked *)pass->thread);
	open->items[open->count] = *slice;
	return &open->items[open->count++];
}

static struct tr_slice *open_on_track(struct tr_pass *pass, struct tr_slice *slice)
{
	struct named_track *track = (struct named_track *)slice->span.track;
	struct tr_tracker *tracker = pass->tracker;

	tr_slice_drop(pass, g_hash_table_lookup(tracker->track_slices, slice));
	if (tr_pass_is_in_gap(pass, TR_NO_CPU))
		return NULL;
	if (g_hash_table_size(tracker->track_slices) == TR_MAX_OPEN_SLICES) {
		tracker->facts.over_limit |= TR_BIT(slice->span.kind);
		return NULL;
	}

	slice->span.row = first_free_row(track->rows);
	track->rows |= TR_BIT(slice->span.row);
	slice = g_memdup2(slice, sizeof(*slice));
	g_hash_table_add(tracker->track_slices, slice);
	return slice;
}

struct tr_slice *tr_slice_begin(struct tr_pass *pass, const struct tr_track_type *type,
				uint64_t key, struct tr_span span)
{
	struct tr_tracker *tracker = pass->tracker;
	struct tr_slice made = { .span = span, .args = TR_UNKNOWN_ARGS, .key = key }, *slice;

	if (type->flags & TR_TRACK_FROM_USER && pass->event->ts_ns < tracker->user_blind_ns)
		return NULL;

	made.span.kind = tr_track_type_get_kind(type);
	made.span.start_ns = made.span.end_ns = pass->event->ts_ns;
	made.span.thread = pass->thread;
	made.span.cpu = pass->event->cpu;
	made.span.prio = TR_NO_PRIO;
	made.span.serial = ++tracker->last_serial ?: ++tracker->last_serial;
	slice = span.track ? open_on_track(pass, &made) : open_on_thread(pass, &made);
	if (!slice)
		return NULL;

	slice->span.args = slice->args;
	TR_FOR_SINKS(sink, tracker, tracker->begin_sinks[slice->span.kind])
		sink->begin(sink->data, &slice->span);
	return slice;
}

struct tr_slice *tr_slice_get_innermost(struct tr_pass *pass, const struct tr_track_type *type,
					const struct tr_thread *thread)
{
	const struct tr_open_slices *open = slices_of(pass, thread);

	for (uint32_t i = open ? open->count : 0; i--;) {
		if (tr_span_get_type(&open->items[i].span) == type)
			return &open->items[i];
	}
	return NULL;
}

struct tr_slice *tr_slice_find(struct tr_pass *pass, const struct tr_track_type *type,
			       const struct tr_thread *thread, uint64_t key)
{
	const struct tr_open_slices *open = slices_of(pass, thread);

	for (uint32_t i = open ? open->count : 0; i--;) {
		if (open->items[i].key == key && tr_span_get_type(&open->items[i].span) == type)
			return &open->items[i];
	}
	return NULL;
}

struct tr_slice *tr_slice_find_on(struct tr_pass *pass, const struct tr_track *track, uint64_t key)
{
	struct tr_slice wanted = { .span.track = track, .key = key };

	return track ? g_hash_table_lookup(pass->tracker->track_slices, &wanted) : NULL;
}

const struct tr_span *tr_tracker_get_open(const struct tr_tracker *tracker,
					  const struct tr_thread *thread, uint64_t kinds)
{
	const struct tr_open_slices *open = &((const struct tr_tracked *)thread)->slices;

	for (uint32_t i = open->count; i--;) {
		if (kinds & TR_BIT(open->items[i].span.kind))
			return &open->items[i].span;
	}
	return NULL;
}

static void show(const struct tr_tracker *tracker, const struct tr_slice *slice, tr_span_fn visit,
		 void *data)
{
	struct tr_span span = slice->span;

	span.end_ns = MAX(tracker->tracked_ns, span.start_ns);
	span.args = slice->args;
	span.cut = true;
	visit(data, &span);
}

void tr_slices_flush(const struct tr_tracker *tracker, tr_span_fn visit, void *data)
{
	GHashTableIter iter;
	void *slice;

	for (unsigned int i = 0; i < tracker->open->len; i++) {
		const struct tr_tracked *task = tracker->open->pdata[i];

		for (uint32_t n = task->slices.count; n--;)
			show(tracker, &task->slices.items[n], visit, data);
	}
	g_hash_table_iter_init(&iter, tracker->track_slices);
	while (g_hash_table_iter_next(&iter, &slice, NULL))
		show(tracker, slice, visit, data);
}
