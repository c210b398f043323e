#include "trace/dat/ahead.h"

#define MAX_DEPTH 16
#define MIN_DEPTH 4
#define MAX_BYTES (16u << 20)
#define CHUNKS_BEFORE_START 64

struct slot {
	bool ready; /* until then it is the thread's */
	uint64_t chunk;
	uint8_t *buffer;
	size_t capacity;
};

struct queue {
	uint64_t wanted; /* the chunk that the cursor will ask for next; 0 until it has asked */
	uint64_t next;	 /* the one to inflate next */
	struct slot slots[MAX_DEPTH];
};

struct dat_ahead {
	const struct dat *dat;
	unsigned int depth;
	uint64_t asked;
	bool started;
	pthread_t thread;
	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t work;
	bool stopping;
	struct queue *queues; /* one for each source */
};

struct dat_ahead *dat_ahead_new(const struct dat *dat)
{
	uint64_t depth = MIN(MAX_BYTES / MAX(dat->cursor_bytes, 1), MAX_DEPTH);
	struct dat_ahead *ahead;

	if (dat->file.compression == TR_PLAIN || depth < MIN_DEPTH || g_get_num_processors() < 2)
		return NULL;

	ahead = g_new(struct dat_ahead, 1);
	*ahead =
		(struct dat_ahead){ dat, depth, .queues = g_new0(struct queue, dat->sources->len) };
	pthread_mutex_init(&ahead->lock, NULL);
	pthread_cond_init(&ahead->work, NULL);
	return ahead;
}

void dat_ahead_free(struct dat_ahead *ahead)
{
	if (!ahead)
		return;

	pthread_mutex_lock(&ahead->lock);
	ahead->stopping = true;
	pthread_cond_signal(&ahead->work);
	pthread_mutex_unlock(&ahead->lock);
	if (ahead->started)
		pthread_join(ahead->thread, NULL);

	for (size_t i = 0; i < ahead->dat->sources->len; i++)
		for (size_t slot = 0; slot < MAX_DEPTH; slot++)
			g_free(ahead->queues[i].slots[slot].buffer);
	pthread_mutex_destroy(&ahead->lock);
	pthread_cond_destroy(&ahead->work);
	g_free(ahead->queues);
	g_free(ahead);
}

/* Called with the lock, which it drops while it works. False if the queue needs nothing. */
static bool fill_slot(struct dat_ahead *ahead, size_t index, struct tr_inflater *inflater)
{
	const GArray *chunks = dat_source_at(ahead->dat, index)->chunks;
	struct queue *queue = &ahead->queues[index];
	uint64_t next = MAX(queue->next, queue->wanted);
	struct slot *slot = &queue->slots[next % ahead->depth];
	struct dat_chunk chunk;
	bool ok;

	if (!queue->wanted || next >= queue->wanted + ahead->depth || next >= chunks->len)
		return false;

	chunk = g_array_index(chunks, struct dat_chunk, next);
	queue->next = next + 1;
	slot->ready = false;
	pthread_mutex_unlock(&ahead->lock);

	tr_reserve(&slot->buffer, &slot->capacity, chunk.size);
	ok = tr_inflate(inflater, &ahead->dat->file, chunk.offset, chunk.packed_size, slot->buffer,
			chunk.size, NULL);

	pthread_mutex_lock(&ahead->lock);
	slot->chunk = next;
	slot->ready = ok;
	return true;
}

static void *work(void *data)
{
	struct dat_ahead *ahead = data;
	struct tr_inflater inflater = { 0 };

	pthread_mutex_lock(&ahead->lock);
	while (!ahead->stopping) {
		bool worked = false;

		for (size_t i = 0; i < ahead->dat->sources->len; i++)
			worked |= fill_slot(ahead, i, &inflater);
		if (!worked)
			pthread_cond_wait(&ahead->work, &ahead->lock);
	}
	pthread_mutex_unlock(&ahead->lock);
	tr_inflater_clear(&inflater);
	return NULL;
}

bool dat_ahead_take(struct dat_ahead *ahead, const struct dat_source *source, uint64_t chunk,
		    uint8_t **buffer, size_t *capacity)
{
	struct queue *queue = &ahead->queues[source - dat_source_at(ahead->dat, 0)];
	struct slot *slot = &queue->slots[chunk % ahead->depth];
	bool ready;

	if (++ahead->asked == CHUNKS_BEFORE_START)
		ahead->started = pthread_create(&ahead->thread, NULL, work, ahead) == 0;

	pthread_mutex_lock(&ahead->lock);
	queue->wanted = chunk + 1;
	ready = slot->ready && slot->chunk == chunk;
	if (ready) {
		struct slot taken = *slot;

		*slot = (struct slot){ .buffer = *buffer, .capacity = *capacity };
		*buffer = taken.buffer;
		*capacity = taken.capacity;
	}
	/* Waking the thread costs a good part of a chunk, so it is given several at a time. */
	if (queue->next <= queue->wanted + ahead->depth / 2)
		pthread_cond_signal(&ahead->work);
	pthread_mutex_unlock(&ahead->lock);
	return ready;
}
