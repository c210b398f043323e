/* SPDX-License-Identifier: MIT */
/* Waiting for locks, and holding them. Linux's mutex waits for a spinlock inside its own wait. */
#include "analysis/module.h"

const struct tr_track_type tr_track_type_lock_wait = {
	.name = "lock_wait",
	.compared = true,
	.title = "Waiting for locks",
	.short_title = "Lock waits",
	.singular = "wait",
	.subject = "Lock",
	.row_title = "lock waits",
	.prefix = "wait for ",
	.sleep_prefix = "lock ",
	.options = "--events contention_begin,contention_end",
	.flags = TR_TRACK_LATENCY | TR_TRACK_SUMS | TR_TRACK_ADDRESS | TR_TRACK_LINKED |
		 TR_TRACK_WAITING,
	.order = 14,
};

const struct tr_track_type tr_track_type_lock_hold = {
	.name = "lock_hold",
	.compared = true,
	.title = "Holding locks",
	.short_title = "Lock holds",
	.singular = "hold",
	.subject = "Lock",
	.row_title = "locks held",
	.prefix = "hold ",
	.flags = TR_TRACK_LATENCY | TR_TRACK_SUMS | TR_TRACK_ADDRESS | TR_TRACK_LINKED,
	.order = 15,
};

struct lock {
	uint64_t id;
	const char *name;
	const struct tr_thread *taken_by; /* last; it may have let go since */
};

struct locks {
	GHashTable *by_id;
};

/* NULL if the event has no thread that can wait or hold. */
static struct lock *get_lock(struct tr_pass *pass)
{
	const struct tr_event *event = pass->event;
	const struct locks *locks = pass->state;
	struct lock *lock = g_hash_table_lookup(locks->by_id, &event->lock.id);

	if (!lock) {
		lock = g_new0(struct lock, 1);
		lock->id = event->lock.id;
		g_hash_table_add(locks->by_id, lock);
	}
	if (tr_str_len(event->lock.name) && (!lock->name || event->kind == TR_EVENT_LOCK_NAME))
		lock->name = tr_trace_intern(pass->trace, event->lock.name);
	return pass->thread && pass->thread->tid ? lock : NULL;
}

static struct tr_slice *find_hold(struct tr_pass *pass, const struct lock *lock)
{
	return tr_slice_find(pass, &tr_track_type_lock_hold, lock->taken_by, lock->id);
}

static struct tr_slice *find_wait(struct tr_pass *pass, const struct lock *lock)
{
	return tr_slice_find(pass, &tr_track_type_lock_wait, pass->thread, lock->id);
}

/* A lock can get its name while a slice is open. */
static void end(struct tr_pass *pass, const struct lock *lock, struct tr_slice *slice)
{
	if (slice)
		slice->span.name = lock->name;
	tr_slice_end(pass, slice);
}

static void end_wait(struct tr_pass *pass, const struct lock *lock)
{
	const struct tr_track_type *type = &tr_track_type_lock_wait;

	if (!find_wait(pass, lock))
		return;
	/* The waits inside it must have ended before, at times that the trace does not have. */
	while (tr_slice_get_innermost(pass, type, pass->thread)->key != lock->id)
		tr_slice_drop(pass, tr_slice_get_innermost(pass, type, pass->thread));
	end(pass, lock, find_wait(pass, lock));
}

static void on_name(struct tr_pass *pass, const struct tr_field *args)
{
	get_lock(pass);
}

static void on_wait(struct tr_pass *pass, const struct tr_field *args)
{
	const struct lock *lock = get_lock(pass);

	/* Linux reports a mutex twice: as it spins, and as it goes to sleep. */
	if (!lock || find_wait(pass, lock))
		return;
	tr_slice_begin(pass, &tr_track_type_lock_wait, lock->id,
		       (struct tr_span){ .id = (int64_t)lock->id,
					 .name = lock->name,
					 .other = find_hold(pass, lock) ? lock->taken_by : NULL });
}

static void on_wait_end(struct tr_pass *pass, const struct tr_field *args)
{
	const struct lock *lock = get_lock(pass);

	if (lock)
		end_wait(pass, lock);
}

static void on_acquire(struct tr_pass *pass, const struct tr_field *args)
{
	struct lock *lock = get_lock(pass);

	if (!lock)
		return;
	end_wait(pass, lock);
	/* It is shared or recursive, or its release is missing: the first hold has no known end. */
	tr_slice_cut(pass, find_hold(pass, lock));
	lock->taken_by = pass->thread;
	tr_slice_begin(pass, &tr_track_type_lock_hold, lock->id,
		       (struct tr_span){ .id = (int64_t)lock->id, .name = lock->name });
}

static void on_release(struct tr_pass *pass, const struct tr_field *args)
{
	const struct lock *lock = get_lock(pass);

	if (lock && lock->taken_by == pass->thread)
		end(pass, lock, find_hold(pass, lock));
}

static void start(struct tr_pass *pass)
{
	((struct locks *)pass->state)->by_id =
		g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

static void clear(struct tr_pass *pass)
{
	g_hash_table_unref(((struct locks *)pass->state)->by_id);
}

const struct tr_module tr_module_locks = {
	.wants =
		(const struct tr_want[]){
			{ .kind = TR_EVENT_LOCK_NAME, .handle = on_name },
			{ .kind = TR_EVENT_LOCK_WAIT, .handle = on_wait },
			{ .kind = TR_EVENT_LOCK_WAIT_END, .handle = on_wait_end },
			{ .kind = TR_EVENT_LOCK_ACQUIRE, .handle = on_acquire },
			{ .kind = TR_EVENT_LOCK_RELEASE, .handle = on_release },
			{ 0 },
		},
	.state_size = sizeof(struct locks),
	.start = start,
	.clear = clear,
};
