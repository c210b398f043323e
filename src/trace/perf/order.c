/*
 * perf writes one CPU's buffer after another. The survey knows the earliest time that is still to
 * come after each block, so only the records that are out of order need be held.
 */
#include "base/heap.h"
#include "trace/perf/perf.h"

#define MAX_HELD_BYTES ((size_t)1 << 30)

struct perf_order {
	const struct perf *perf;
	const struct tr_wait *wait;
	perf_input *input;
	GPtrArray *heap; /* struct perf_item, the earliest first */
	size_t held_bytes;
	uint64_t records;
	uint64_t latest_ns;
	size_t next_gap;
};

perf_order *perf_order_new(const struct perf *perf, const struct tr_wait *wait)
{
	perf_order *order = g_new(perf_order, 1);

	*order = (perf_order){ .perf = perf,
			       .wait = wait,
			       .input = perf_input_new(perf),
			       .heap = g_ptr_array_new_with_free_func(g_free),
			       .latest_ns = perf->start_ns };
	return order;
}

void perf_order_free(perf_order *order)
{
	if (!order)
		return;

	perf_input_free(order->input);
	g_ptr_array_unref(order->heap);
	g_free(order);
}

static bool precedes(const void *left, const void *right)
{
	const struct perf_item *a = left, *b = right;

	return a->record.ts_ns != b->record.ts_ns ? a->record.ts_ns < b->record.ts_ns :
						    a->sequence < b->sequence;
}

static void push(perf_order *order, struct perf_item *item)
{
	tr_heap_push(order->heap, item, precedes);
	order->held_bytes += sizeof(*item) + item->record.body.left;
}

static struct perf_item *pop(perf_order *order)
{
	struct perf_item *first = tr_heap_pop(order->heap, precedes);

	order->held_bytes -= sizeof(*first) + first->record.body.left;
	return first;
}

static bool load_record(perf_order *order, GError **error)
{
	g_autofree struct perf_item *item = NULL;
	struct perf_bytes bytes;

	if (!perf_input_next(order->input, &bytes, error))
		return false;

	item = g_malloc(sizeof(*item) + bytes.left);
	*item = (struct perf_item){ .sequence = order->records++ };
	bytes.at = memcpy(item->bytes, bytes.at, bytes.left);
	if (!bytes.left || !perf_parse(order->perf, bytes, &item->record))
		return tr_infile_damaged(&order->perf->file, perf_input_get_offset(order->input),
					 error, "a record no longer reads as it did");
	if (item->record.type < PERF_USER_FIRST)
		push(order, g_steal_pointer(&item));
	return true;
}

static bool load_block(perf_order *order, GError **error)
{
	uint64_t end = MIN(order->records + PERF_BLOCK_RECORDS, order->perf->records);

	if (order->held_bytes > MAX_HELD_BYTES)
		return tr_fail(error, TR_ERROR_UNSUPPORTED,
			       "%s has more than the limit of 1 GiB of records out of order",
			       order->perf->file.path);
	while (order->records < end) {
		if (!load_record(order, error))
			return false;
	}
	return tr_wait_check(order->wait, error);
}

static bool needs_block(const perf_order *order)
{
	const struct perf_item *first = order->heap->len ? order->heap->pdata[0] : NULL;

	if (order->records == order->perf->records)
		return false;
	/* Not only when later: what perf made up at its start has no time, and must come first. */
	return !first || first->record.ts_ns >= g_array_index(order->perf->floors, uint64_t,
							      order->records / PERF_BLOCK_RECORDS);
}

static struct perf_item *take_gap(perf_order *order)
{
	const struct perf_item *first = order->heap->len ? order->heap->pdata[0] : NULL;
	const struct perf_gap *gap;
	struct perf_item *item;

	if (order->next_gap == order->perf->gaps->len)
		return NULL;
	gap = &g_array_index(order->perf->gaps, struct perf_gap, order->next_gap);
	if (first && first->record.ts_ns <= gap->from_ns)
		return NULL;

	order->next_gap++;
	item = g_new0(struct perf_item, 1);
	item->gap = gap;
	item->record.ts_ns = gap->from_ns;
	return item;
}

bool perf_order_next(perf_order *order, struct perf_item **item, GError **error)
{
	while (needs_block(order)) {
		if (!load_block(order, error))
			return false;
	}

	*item = take_gap(order);
	if (!*item && order->heap->len)
		*item = pop(order);
	if (*item)
		(*item)->record.ts_ns = order->latest_ns =
			MAX(order->latest_ns, (*item)->record.ts_ns);
	return true;
}
