#include "api/context.h"
#include "api/lock.h"
#include "board/inventory.h"

#define MAX_IDLE_BOARDS 16
/* An idle connection may hold a lab's place or an emulator, so it is not kept for long. */
#define MAX_IDLE_US ((int64_t)5 * 60 * G_USEC_PER_SEC)
#define LIVENESS_MS 5000

struct tr_board_pool {
	struct tr_lock lock;
	GPtrArray *idle; /* of struct loan, the oldest first */
};

struct loan {
	tr_board_loan lent;
	struct tr_board_pool *pool;
	char *key;
	int64_t returned_us;
};

static void loan_close(void *data)
{
	struct loan *loan = data;

	tr_board_free(loan->lent.board);
	g_free(loan->key);
	g_free(loan);
}

struct tr_board_pool *tr_board_pool_new(void)
{
	struct tr_board_pool *pool = g_new0(struct tr_board_pool, 1);

	tr_lock_init(&pool->lock);
	pool->idle = g_ptr_array_new_with_free_func(loan_close);
	return pool;
}

void tr_board_pool_free(struct tr_board_pool *pool)
{
	g_ptr_array_unref(pool->idle);
	tr_lock_clear(&pool->lock);
	g_free(pool);
}

static struct loan *take_expired(struct tr_board_pool *pool)
{
	TR_LOCKED(&pool->lock);
	const struct loan *oldest = pool->idle->len ? pool->idle->pdata[0] : NULL;

	if (oldest && (pool->idle->len > MAX_IDLE_BOARDS ||
		       g_get_monotonic_time() - oldest->returned_us > MAX_IDLE_US))
		return g_ptr_array_steal_index(pool->idle, 0);
	return NULL;
}

void tr_board_pool_expire(struct tr_board_pool *pool)
{
	for (struct loan *loan; (loan = take_expired(pool));)
		loan_close(loan);
}

/* By its key, or with a NULL key by the board's name. */
static struct loan *take_idle(struct tr_board_pool *pool, const char *key, const char *name)
{
	TR_LOCKED(&pool->lock);

	for (guint i = pool->idle->len; i-- > 0;) {
		const struct loan *loan = pool->idle->pdata[i];

		if (key ? g_str_equal(loan->key, key) :
			  g_str_equal(tr_board_get_name(loan->lent.board), name))
			return g_ptr_array_steal_index(pool->idle, i);
	}
	return NULL;
}

static void put_idle(struct loan *loan)
{
	TR_LOCKED(&loan->pool->lock);

	loan->returned_us = g_get_monotonic_time();
	g_ptr_array_add(loan->pool->idle, loan);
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

tr_board_loan *tr_call_open_board(struct tr_call *call, const char *name, GError **error)
{
	struct tr_board_pool *pool = call->context ? call->context->boards : NULL;
	g_autofree char *key = pool ? key_new(name, call->params) : NULL;
	struct loan *loan = pool ? take_idle(pool, key, NULL) : NULL;
	tr_board *board;

	if (loan && answers(loan->lent.board, &call->wait))
		return &loan->lent;
	if (loan)
		loan_close(loan);

	board = tr_board_open(name, call->params, call->observer, &call->wait, error);
	if (!board)
		return NULL;

	loan = g_new0(struct loan, 1);
	*loan = (struct loan){ .lent.board = board, .pool = pool, .key = g_steal_pointer(&key) };
	return &loan->lent;
}

void tr_board_loan_free(tr_board_loan *lent)
{
	struct loan *loan = (struct loan *)lent;

	if (loan && loan->pool)
		put_idle(loan);
	else if (loan)
		loan_close(loan);
}

void tr_call_release_board(struct tr_call *call, const char *name)
{
	struct loan *loan;

	while (call->context && (loan = take_idle(call->context->boards, NULL, name)))
		loan_close(loan);
}
