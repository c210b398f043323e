/* SPDX-License-Identifier: MIT */
/*
 * The waits for Linux's own locks, by the kind of lock and the function that wanted it. locks.c has
 * the same waits by lock, but an address says little, and there is one for each file or socket.
 */
#include "analysis/module.h"

#include <fnmatch.h>

const struct tr_track_type tr_track_type_contention = {
	.name = "contention",
	.title = "Lock contention by kind and call site",
	.short_title = "Lock contention",
	.singular = "wait",
	.subject = "Lock",
	.options = "--events contention_begin,contention_end --stacks contention_begin",
	.flags = TR_TRACK_LATENCY | TR_TRACK_SUMS,
};

enum { LOCK_ADDR, FLAGS };
enum { SPIN = 1, READ = 2, WRITE = 4, RT = 8, PER_CPU = 16, MUTEX = 32 };
enum { UNSEEN, LOCKING, NOT_LOCKING };

struct contention {
	GHashTable *symbols; /* whether each takes a lock */
};

static const char *kind_of(const struct tr_field *flags)
{
	static const char *const kinds[] = {
		[0] = "semaphore",
		[SPIN] = "spinlock",
		[SPIN | READ] = "rwlock (read)",
		[SPIN | WRITE] = "rwlock (write)",
		[READ] = "rwsem (read)",
		[WRITE] = "rwsem (write)",
		[RT] = "rt_mutex",
		[RT | READ] = "RT rwlock (read)",
		[RT | WRITE] = "RT rwlock (write)",
		[PER_CPU | READ] = "per-CPU rwsem (read)",
		[PER_CPU | WRITE] = "per-CPU rwsem (write)",
		[MUTEX] = "mutex",
		[MUTEX | SPIN] = "mutex",
	};

	return flags->name && flags->u < G_N_ELEMENTS(kinds) && kinds[flags->u] ? kinds[flags->u] :
										  "lock";
}

static bool takes_lock(struct contention *contention, const char *symbol)
{
	static const char *const patterns[] = {
		"mutex_lock*",	      "ww_mutex_lock*",	 "raw_spin_lock*", "raw_read_lock*",
		"raw_write_lock*",    "*queued_*lock*",	 "rwsem_down_*",   "down",
		"down[._]*",	      "rt_mutex_*lock*", "rtlock_*",	   "rt_spin_lock*",
		"rt_read_lock*",      "rt_write_lock*",	 "rwbase_*_lock*", "percpu_down_*",
		"percpu_rwsem_wait*",
	};
	int known = GPOINTER_TO_INT(g_hash_table_lookup(contention->symbols, symbol));

	if (known == UNSEEN) {
		known = NOT_LOCKING;
		for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++) {
			if (fnmatch(patterns[i], symbol + strspn(symbol, "_"), 0) == 0)
				known = LOCKING;
		}
		g_hash_table_insert(contention->symbols, (void *)symbol, GINT_TO_POINTER(known));
	}
	return known == LOCKING;
}

/* The caller of the innermost locking functions; NULL if the stack has none, or no symbols. */
static const char *find_call_site(struct tr_pass *pass)
{
	const struct tr_frame *frames;
	size_t count = tr_cursor_get_frames(pass->cursor, pass->event, &frames);
	bool inside = false;

	for (size_t i = 0; i < count && frames[i].kernel; i++) {
		if (frames[i].symbol && takes_lock(pass->state, frames[i].symbol))
			inside = true;
		else if (inside)
			return frames[i].symbol;
	}
	return NULL;
}

static void add_call_site(struct tr_pass *pass, struct tr_slice *wait)
{
	const char *site;
	char name[256];

	if (!wait || strstr(wait->span.name, " in ") ||
	    wait->span.in_interrupt != (pass->event->context > TR_IN_TASK))
		return;
	site = find_call_site(pass);
	if (!site)
		return;
	g_snprintf(name, sizeof(name), "%s in %s", wait->span.name, site);
	wait->span.name = tr_pass_intern(pass, &tr_track_type_contention, tr_str_of(name));
}

static struct tr_slice *find_wait(struct tr_pass *pass, const struct tr_field *args)
{
	return tr_slice_find(pass, &tr_track_type_contention, pass->thread, args[LOCK_ADDR].u);
}

static struct tr_slice *get_innermost(struct tr_pass *pass)
{
	return tr_slice_get_innermost(pass, &tr_track_type_contention, pass->thread);
}

static void on_begin(struct tr_pass *pass, const struct tr_field *args)
{
	/* A mutex begins twice: as it spins, and as it goes to sleep. */
	if (!args[LOCK_ADDR].name || find_wait(pass, args))
		return;
	/* perf and LTTng have the stack in the event. */
	add_call_site(pass, tr_slice_begin(pass, &tr_track_type_contention, args[LOCK_ADDR].u,
					   (struct tr_span){ .name = kind_of(&args[FLAGS]),
							     .in_interrupt = pass->event->context >
									     TR_IN_TASK }));
}

/* A stack taken as the thread goes to sleep serves as well as one at the event. */
static void on_stack(struct tr_pass *pass, const struct tr_field *args)
{
	add_call_site(pass, get_innermost(pass));
}

static void on_end(struct tr_pass *pass, const struct tr_field *args)
{
	if (!find_wait(pass, args))
		return;
	/* The waits inside it must have ended before, at times that the trace does not have. */
	while (get_innermost(pass)->key != args[LOCK_ADDR].u)
		tr_slice_drop(pass, get_innermost(pass));
	tr_slice_end(pass, get_innermost(pass));
}

static void start(struct tr_pass *pass)
{
	((struct contention *)pass->state)->symbols = g_hash_table_new(NULL, NULL);
}

static void clear(struct tr_pass *pass)
{
	g_hash_table_unref(((struct contention *)pass->state)->symbols);
}

const struct tr_module tr_module_contention = {
	.wants =
		(const struct tr_want[]){
			{ "contention_begin", { "lock_addr", "flags" }, .handle = on_begin },
			{ "contention_end", { "lock_addr" }, .handle = on_end },
			{ .kind = TR_EVENT_STACK, .handle = on_stack },
			{ 0 },
		},
	.state_size = sizeof(struct contention),
	.start = start,
	.clear = clear,
};
