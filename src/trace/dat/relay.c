#include "trace/dat/relay.h"

#define BATCHES 32
#define BATCH_EVENTS 1024
#define EVENTS_PER_READ 128	   /* with their records, they fit the first-level cache */
#define MAX_PAGE_BYTES (64u << 10) /* each batch may hold a block, which is at least a page */

struct batch {
	int count;
	/* Earlier batches point into it. They are all used up before this batch is filled again. */
	struct dat_spare spare;
	struct tr_event events[BATCH_EVENTS];
};

struct dat_relay {
	struct dat_stream *stream;
	pthread_t thread;
	const struct batch *current; /* the cursor's; NULL before the first */
	int taken;		     /* of its events */

	pthread_mutex_t lock; /* guards the counts and the flag */
	pthread_cond_t changed;
	uint64_t filled, used;
	bool stopping;
	struct batch batches[BATCHES];
};

/* Waking a thread is slow, so each side wakes the other only when half of the ring is ready. */
static void *work(void *data)
{
	struct dat_relay *relay = data;

	pthread_mutex_lock(&relay->lock);
	while (!relay->stopping) {
		struct batch *batch = &relay->batches[relay->filled % BATCHES];

		if (relay->filled - relay->used == BATCHES) {
			pthread_cond_wait(&relay->changed, &relay->lock);
			continue;
		}
		pthread_mutex_unlock(&relay->lock);
		batch->count = dat_merge(relay->stream, batch->events, BATCH_EVENTS, &batch->spare);
		pthread_mutex_lock(&relay->lock);

		relay->stopping |= !batch->count;
		if (++relay->filled - relay->used >= BATCHES / 2 || relay->stopping)
			pthread_cond_signal(&relay->changed);
	}
	pthread_mutex_unlock(&relay->lock);
	return NULL;
}

static bool is_suitable(const struct dat_stream *stream)
{
	const struct dat *dat = stream->dat;

	/* Going on past damage changes the cursor, which belongs to the other thread. */
	if (tr_cursor_is_tolerant(stream->cursor) || g_get_num_processors() < 2)
		return false;

	/* With several buffers, dat_get_buffer() needs an event's block to be its lane's still. */
	for (size_t i = 0; i < dat->sources->len; i++) {
		const struct dat_source *source = dat_source_at(dat, i);

		if (source->compressed || source->page_size > MAX_PAGE_BYTES ||
		    !g_str_equal(source->buffer, dat_source_at(dat, 0)->buffer))
			return false;
	}
	return true;
}

static void destroy(struct dat_relay *relay)
{
	for (size_t i = 0; i < BATCHES; i++)
		g_free(relay->batches[i].spare.block);
	pthread_mutex_destroy(&relay->lock);
	pthread_cond_destroy(&relay->changed);
	g_free(relay);
}

struct dat_relay *dat_relay_new(struct dat_stream *stream)
{
	struct dat_relay *relay = is_suitable(stream) ? g_try_new0(struct dat_relay, 1) : NULL;

	if (!relay)
		return NULL;

	relay->stream = stream;
	pthread_mutex_init(&relay->lock, NULL);
	pthread_cond_init(&relay->changed, NULL);
	if (pthread_create(&relay->thread, NULL, work, relay) == 0)
		return relay;

	destroy(relay);
	return NULL;
}

void dat_relay_free(struct dat_relay *relay)
{
	if (!relay)
		return;

	pthread_mutex_lock(&relay->lock);
	relay->stopping = true;
	pthread_cond_signal(&relay->changed);
	pthread_mutex_unlock(&relay->lock);
	pthread_join(relay->thread, NULL);
	destroy(relay);
}

static void next_batch(struct dat_relay *relay)
{
	pthread_mutex_lock(&relay->lock);
	if (relay->current && relay->filled - ++relay->used <= BATCHES / 2)
		pthread_cond_signal(&relay->changed);
	while (relay->filled == relay->used)
		pthread_cond_wait(&relay->changed, &relay->lock);
	relay->current = &relay->batches[relay->used % BATCHES];
	relay->taken = 0;
	pthread_mutex_unlock(&relay->lock);
}

int dat_relay_lend(struct dat_relay *relay, const struct tr_event **events)
{
	const struct tr_event *first;
	int count;

	if (!relay->current || (relay->current->count && relay->taken == relay->current->count))
		next_batch(relay);

	*events = first = relay->current->events + relay->taken;
	count = MIN(EVENTS_PER_READ, relay->current->count - relay->taken);
	relay->taken += count;

	/* Names are read from the records, which are still in the other processor's cache. */
	for (const struct tr_event *event = first; event < first + count; event++) {
		if (event->raw) {
			__builtin_prefetch(event->raw);
			__builtin_prefetch((const char *)event->raw + event->raw_size - 1);
		}
	}
	return count;
}
