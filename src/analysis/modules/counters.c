/* SPDX-License-Identifier: MIT */
/* The counters that a tracer polls, and those whose changes the kernel reports as events. */
#include "analysis/modules/sections.h"

#include <math.h>

static void set_counter(struct tr_pass *pass, struct tr_track like, double value)
{
	struct tr_span span = tr_pass_get_moment(pass);

	like.name = tr_pass_intern(pass, &tr_track_type_counter, tr_str_of(like.name));
	span.track = tr_pass_get_track_like(pass, &tr_track_type_counter, like);
	if (!span.track || !isfinite(value))
		return;

	span.name = like.name;
	span.value = value;
	span.cpu = like.cpu;
	span.thread = tr_threads_find(tr_tracker_get_threads(pass->tracker), like.pid);
	tr_pass_deliver(pass, &tr_track_type_counter, span);
}

static void on_counter(struct tr_pass *pass, const struct tr_field *args)
{
	const struct tr_event *event = pass->event;

	set_counter(pass,
		    (struct tr_track){ .name = event->counter.name,
				       .unit = event->counter.unit,
				       .pid = event->counter.pid,
				       .cpu = (int16_t)event->counter.cpu },
		    event->counter.value);
}

/* Perfetto polls this value too, and the kernel tells of the changes in between. */
static void on_oom_score(struct tr_pass *pass, const struct tr_field *args)
{
	struct tr_track like = { "oom_score_adj", .pid = (int32_t)args[0].i, .cpu = TR_NO_CPU };
	const struct tr_thread *thread =
		tr_threads_find(tr_tracker_get_threads(pass->tracker), like.pid);

	if (thread && thread->pid > 0)
		like.pid = thread->pid;
	if (like.pid > 0)
		set_counter(pass, like, (int16_t)args[1].i);
}

/* A thread can change another process's memory, which is then known by the id of its mappings. */
static void on_rss(struct tr_pass *pass, const struct tr_field *args)
{
	enum { MEMBER, SIZE, IS_OWN, MAPPINGS };
	static const char *const names[] = { "mem.rss.file", "mem.rss.anon", "mem.swap",
					     "mem.rss.shmem" };
	GHashTable **owners = pass->state;
	void *mappings = GUINT_TO_POINTER(args[MAPPINGS].u);
	int32_t pid;

	if (!args[MEMBER].name || !args[SIZE].name || args[MEMBER].type == TR_FIELD_STRING ||
	    args[SIZE].type == TR_FIELD_STRING) {
		tr_pass_note(
			pass,
			"rss_stat events lack a numeric member or size, so they make no counters.");
		return;
	}
	if (!*owners)
		*owners = g_hash_table_new(NULL, NULL);
	if (args[IS_OWN].name && !args[IS_OWN].u) {
		pid = GPOINTER_TO_INT(g_hash_table_lookup(*owners, mappings));
		/* A thread that changes its own and is not told so has exited, and the id is free.
		 */
		if (pass->thread && pid == pass->thread->pid) {
			g_hash_table_remove(*owners, mappings);
			return;
		}
	} else {
		pid = pass->thread ? pass->thread->pid : TR_NO_TID;
		if (pid <= 0)
			tr_pass_note(
				pass,
				"Some rss_stat events make no counter, because the trace does not give their thread's process.");
		else if (g_hash_table_size(*owners) < TR_MAX_TRACKS)
			g_hash_table_insert(*owners, mappings, GINT_TO_POINTER(pid));
	}
	if (pid > 0 && args[MEMBER].u < G_N_ELEMENTS(names))
		set_counter(pass,
			    (struct tr_track){ names[args[MEMBER].u], "bytes", .pid = pid,
					       .cpu = TR_NO_CPU },
			    (double)args[SIZE].i);
}

static void clear(struct tr_pass *pass)
{
	g_clear_pointer((GHashTable **)pass->state, g_hash_table_unref);
}

const struct tr_module tr_module_counters = {
	.wants =
		(const struct tr_want[]){
			{ .kind = TR_EVENT_COUNTER, .handle = on_counter },
			{ "oom_score_adj_update",
			  { "pid", "oom_score_adj" },
			  .handle = on_oom_score },
			{ "rss_stat", { "member", "size", "curr", "mm_id" }, .handle = on_rss },
			{ "rss_stat_throttled",
			  { "member", "size", "curr", "mm_id" },
			  .handle = on_rss },
			{ 0 },
		},
	.state_size = sizeof(GHashTable *),
	.clear = clear,
};
