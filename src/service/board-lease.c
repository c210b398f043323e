#include "base/lock.h"
#include "base/log.h"
#include "board/inventory.h"
#include "service/context.h"

#define MAX_IDLE_BOARDS 16
/* An idle connection may hold a lab's place or an emulator, so it is not kept for long. */
#define MAX_IDLE_US ((int64_t)5 * 60 * G_USEC_PER_SEC)
#define LIVENESS_MS 5000
/* Dropbear hangs up on a host that has five logins under way, the owner's own included. */
#define MAX_LOGINS 3

struct tr_board_pool {
	struct tr_lock lock;
	GPtrArray *idle;   /* of struct lease, the oldest first */
	GPtrArray *logins; /* the key of each connection that is being made; lent */
};

struct lease {
	tr_board_lease held;
	struct tr_board_pool *pool;
	char *key;
	int64_t returned_us;
};

static void lease_close(void *data)
{
	struct lease *lease = data;

	tr_board_free(lease->held.board);
	g_free(lease->key);
	g_free(lease);
}

struct tr_board_pool *tr_board_pool_new(void)
{
	struct tr_board_pool *pool = g_new0(struct tr_board_pool, 1);

	tr_lock_init(&pool->lock);
	pool->idle = g_ptr_array_new_with_free_func(lease_close);
	pool->logins = g_ptr_array_new();
	return pool;
}

void tr_board_pool_free(struct tr_board_pool *pool)
{
	g_ptr_array_unref(pool->idle);
	g_ptr_array_unref(pool->logins);
	tr_lock_clear(&pool->lock);
	g_free(pool);
}

static struct lease *take_expired(struct tr_board_pool *pool)
{
	TR_LOCKED(&pool->lock);
	const struct lease *oldest = pool->idle->len ? pool->idle->pdata[0] : NULL;

	if (oldest && (pool->idle->len > MAX_IDLE_BOARDS ||
		       g_get_monotonic_time() - oldest->returned_us > MAX_IDLE_US))
		return g_ptr_array_steal_index(pool->idle, 0);
	return NULL;
}

void tr_board_pool_expire(struct tr_board_pool *pool)
{
	for (struct lease *lease; (lease = take_expired(pool));)
		lease_close(lease);
}

/* By its key, or with a NULL key by the board's name. The caller holds the lock. */
static struct lease *steal_idle(struct tr_board_pool *pool, const char *key, const char *name)
{
	for (guint i = pool->idle->len; i-- > 0;) {
		const struct lease *lease = pool->idle->pdata[i];

		if (key ? g_str_equal(lease->key, key) :
			  g_str_equal(tr_board_get_name(lease->held.board), name))
			return g_ptr_array_steal_index(pool->idle, i);
	}
	return NULL;
}

static struct lease *take_named(struct tr_board_pool *pool, const char *name)
{
	TR_LOCKED(&pool->lock);

	return steal_idle(pool, NULL, name);
}

static size_t count_logins(const struct tr_board_pool *pool, const char *key)
{
	size_t count = 0;

	for (guint i = 0; i < pool->logins->len; i++)
		count += g_str_equal(pool->logins->pdata[i], key);
	return count;
}

/* Waits for an idle connection or, with *idle NULL, for a turn that end_login() must end. */
static bool await_turn(struct tr_board_pool *pool, char *key, struct lease **idle,
		       const struct tr_wait *wait, GError **error)
{
	TR_LOCKED(&pool->lock);

	while (!(*idle = steal_idle(pool, key, NULL)) && count_logins(pool, key) >= MAX_LOGINS) {
		if (!tr_lock_wait(&pool->lock, wait, error))
			return false;
	}
	if (!*idle)
		g_ptr_array_add(pool->logins, key);
	return true;
}

static void end_login(struct tr_board_pool *pool, char *key)
{
	TR_LOCKED(&pool->lock);

	g_ptr_array_remove_fast(pool->logins, key);
	tr_lock_wake(&pool->lock);
}

static void put_idle(struct lease *lease)
{
	TR_LOCKED(&lease->pool->lock);

	lease->returned_us = g_get_monotonic_time();
	g_ptr_array_add(lease->pool->idle, lease);
	tr_lock_wake(&lease->pool->lock);
}

/* Calls share a connection only if they would have made it in the same way. */
static char *key_new(const char *name, json_object *params)
{
	g_autoptr(GPtrArray) options = tr_params_flatten(tr_board_params);
	g_autoptr(json_object) inventory = tr_inventory_read(NULL);
	g_autoptr(json_object) key = json_object_new_array();

	tr_json_push_string(key, name);
	tr_json_push(key, tr_json_copy(tr_inventory_find(inventory, name)));
	for (size_t i = 0; i < options->len; i++) {
		const struct tr_param *option = options->pdata[i];

		tr_json_push(key, tr_json_copy(tr_json_get(params, option->name)));
	}
	return g_strdup(tr_json_get_text(key, false));
}

static bool answers(tr_board *board, const struct tr_wait *outer)
{
	struct tr_wait wait = tr_wait_within(outer, LIVENESS_MS);
	tr_link *link = tr_board_get_link(board);
	g_auto(tr_output) output = { 0 };

	return link && tr_link_run(link, "true", NULL, &output, &wait, NULL);
}

static struct lease *acquire(struct tr_call *call, const char *name, const struct tr_wait *wait,
			     GError **error)
{
	struct tr_board_pool *pool = call->context ? call->context->boards : NULL;
	g_autofree char *key = pool ? key_new(name, call->params) : NULL;
	struct lease *lease = NULL;
	tr_board *board;

	tr_log_set_board(name);
	while (pool) {
		if (!await_turn(pool, key, &lease, wait, error))
			return NULL;
		if (!lease)
			break;
		/* A stop must not cut this short, which would cost a good connection. */
		if (answers(lease->held.board, &call->wait))
			return lease;
		/* Closing would also give up the emulator or the place that a plan was made for. */
		if (tr_board_reconnect(lease->held.board, wait, NULL))
			return lease;
		lease_close(lease);
		if (!tr_wait_check(wait, error))
			return NULL;
	}

	board = tr_board_open(name, call->params, call->observer, wait, error);
	if (pool)
		end_login(pool, key);
	if (!board)
		return NULL;

	lease = g_new0(struct lease, 1);
	*lease = (struct lease){ .held.board = board, .pool = pool, .key = g_steal_pointer(&key) };
	return lease;
}

struct stop_watch {
	const struct tr_call *call;
	tr_cancel *ended; /* by a stop, by a cancel, or because the board is open */
};

static void *watch_stop(void *data)
{
	const struct stop_watch *watch = data;
	const struct tr_wait wait = { .cancel = watch->call->wait.cancel };
	struct pollfd fds[] = { { tr_cancel_get_fd(watch->call->stop), POLLIN, 0 },
				{ tr_cancel_get_fd(watch->ended), POLLIN, 0 } };

	while (tr_wait_poll(&wait, fds, G_N_ELEMENTS(fds), -1, NULL) == 0)
		continue;
	tr_cancel_set(watch->ended);
	return NULL;
}

/* Booting a board or queueing for it takes long and leaves nothing to keep, so a stop cancels. */
tr_board_lease *tr_call_open_board(struct tr_call *call, GError **error)
{
	g_autoptr(tr_cancel) ended = tr_cancel_new();
	struct stop_watch watch = { call, ended };
	struct tr_wait wait = call->wait;
	pthread_t thread;
	bool watched = call->stop && tr_cancel_get_fd(ended) >= 0 &&
		       pthread_create(&thread, NULL, watch_stop, &watch) == 0;
	struct lease *lease;

	if (watched)
		wait.cancel = ended;
	lease = acquire(call, tr_json_get_string(call->params, "board", ""), &wait, error);
	tr_cancel_set(ended);
	if (watched)
		pthread_join(thread, NULL);
	return lease ? &lease->held : NULL;
}
void tr_board_lease_free(tr_board_lease *held)
{
	struct lease *lease = (struct lease *)held;

	if (lease && lease->pool)
		put_idle(lease);
	else if (lease)
		lease_close(lease);
}

void tr_call_release_board(struct tr_call *call, const char *name)
{
	struct lease *lease;

	while (call->context && (lease = take_named(call->context->boards, name)))
		lease_close(lease);
}
