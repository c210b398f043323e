#include "record/live.h"

#include "base/lock.h"

struct tr_live {
	int refs;
	struct tr_live_listener listener;

	struct tr_lock lock; /* over the rest, which only the job's thread changes, but for users */
	const struct tr_live_source *source;
	void *data;
	uint64_t complete_ns;
	unsigned int users; /* of the source */
	bool begun, closed;
};

tr_live *tr_live_new(const struct tr_live_listener *listener)
{
	tr_live *live = g_new0(tr_live, 1);

	live->refs = 1;
	if (listener)
		live->listener = *listener;
	tr_lock_init(&live->lock);
	return live;
}

tr_live *tr_live_ref(tr_live *live)
{
	TR_LOCKED(&live->lock);

	live->refs++;
	return live;
}

static bool release(tr_live *live)
{
	TR_LOCKED(&live->lock);

	return !--live->refs;
}

void tr_live_unref(tr_live *live)
{
	if (!live || !release(live))
		return;

	tr_live_close(live);
	tr_lock_clear(&live->lock);
	g_free(live);
}

/* With the lock held. */
static bool await_source(tr_live *live, const struct tr_wait *wait, GError **error)
{
	while (!live->begun && !live->closed) {
		if (!tr_lock_wait(&live->lock, wait, error))
			return false;
	}
	if (live->closed)
		return tr_fail(error, TR_ERROR_NOT_FOUND, "the recording has ended");
	if (live->source)
		return true;

	tr_fail(error, TR_ERROR_REFUSED, "the job's events stay on the board until it ends");
	return tr_remedy(error, "plan it with \"live\": true, or wait for its end");
}

bool tr_live_await(tr_live *live, uint64_t *complete_ns, const struct tr_wait *wait, GError **error)
{
	TR_LOCKED(&live->lock);
	bool ok = await_source(live, wait, error);

	*complete_ns = live->complete_ns;
	return ok;
}

void tr_live_await_more(tr_live *live, uint64_t after_ns, const struct tr_wait *wait)
{
	TR_LOCKED(&live->lock);

	while (live->complete_ns <= after_ns && !live->closed &&
	       tr_lock_wait(&live->lock, wait, NULL))
		;
}

static bool begin_use(tr_live *live, const struct tr_wait *wait, GError **error)
{
	TR_LOCKED(&live->lock);

	if (!await_source(live, wait, error))
		return false;
	live->users++;
	return true;
}

static void end_use(tr_live *live)
{
	TR_LOCKED(&live->lock);

	live->users--;
	tr_lock_wake(&live->lock);
}

tr_trace *tr_live_open_snapshot(tr_live *live, const struct tr_snapshot_query *query,
				const struct tr_wait *wait, GError **error)
{
	tr_trace *trace;

	if (!begin_use(live, wait, error))
		return NULL;

	trace = live->source->open_snapshot(live->data, query, wait, error);
	end_use(live);
	return trace;
}

void tr_live_attach(tr_live *live, const struct tr_live_source *source, void *data)
{
	TR_LOCKED(&live->lock);

	live->source = source;
	live->data = data;
}

void *tr_live_get_data(const tr_live *live)
{
	return live->data;
}

const struct tr_live_listener *tr_live_get_listener(const tr_live *live)
{
	return live->listener.batch ? &live->listener : NULL;
}

void tr_live_announce(tr_live *live, uint64_t complete_ns)
{
	TR_LOCKED(&live->lock);

	live->begun = true;
	live->complete_ns = complete_ns;
	tr_lock_wake(&live->lock);
}

bool tr_live_finish(tr_live *live, GError **error)
{
	return !live->source || live->source->finish(live->data, error);
}

void tr_live_close(tr_live *live)
{
	TR_LOCKED(&live->lock);

	live->closed = true;
	tr_lock_wake(&live->lock);
	while (live->users)
		tr_lock_wait(&live->lock, NULL, NULL);
	if (live->source)
		live->source->free(live->data);
	live->source = NULL;
	live->data = NULL;
}
