/* SPDX-License-Identifier: MIT */
/* Sorts the places of events. All runs but the last go to a temporary file, and are merged. */
#include <errno.h>

#include "base/file.h"
#include "base/temp-folder.h"
#include "trace/chrome/chrome.h"

#define RUN_PLACES (1 << 17)
#define BLOCK_PLACES 256 /* divides RUN_PLACES */
#define TEMPORARY "the temporary file that orders the events"

struct chrome_order {
	GArray *last;
	int fd;
	size_t stored_runs;
};

struct run {
	const struct chrome_place *next, *end;
	uint64_t offset, end_offset; /* of what is still in the file */
	struct chrome_place block[BLOCK_PLACES];
};

struct chrome_merge {
	int fd;
	size_t count;
	struct run runs[];
};

/* Of complete slices that start together the longer is the outer, and they follow any end. */
static int compare(const void *left, const void *right)
{
	const struct chrome_place *a = left, *b = right;

	if (a->ts_ns != b->ts_ns)
		return a->ts_ns < b->ts_ns ? -1 : 1;
	if (!a->duration_ns != !b->duration_ns)
		return a->duration_ns ? 1 : -1;
	if (a->duration_ns != b->duration_ns)
		return a->duration_ns > b->duration_ns ? -1 : 1;
	return (a->offset > b->offset) - (a->offset < b->offset);
}

struct chrome_order *chrome_order_new(void)
{
	struct chrome_order *order = g_new0(struct chrome_order, 1);

	order->last = g_array_new(false, false, sizeof(struct chrome_place));
	order->fd = -1;
	return order;
}

void chrome_order_free(struct chrome_order *order)
{
	if (order->fd >= 0)
		close(order->fd);
	g_array_unref(order->last);
	g_free(order);
}

static bool store_run(struct chrome_order *order, GError **error)
{
	if (order->fd < 0 && (order->fd = tr_temp_file_open()) < 0)
		return tr_fail_errno(error, TR_ERROR_IO, "cannot make " TEMPORARY " in %s",
				     tr_temp_get_parent());
	g_array_sort(order->last, compare);
	if (!tr_write_all(order->fd, order->last->data, RUN_PLACES * sizeof(struct chrome_place),
			  TEMPORARY, error))
		return false;
	order->stored_runs++;
	g_array_set_size(order->last, 0);
	return true;
}

bool chrome_order_add(struct chrome_order *order, const struct chrome_place *place, GError **error)
{
	if (order->last->len == RUN_PLACES && !store_run(order, error))
		return false;
	g_array_append_vals(order->last, place, 1);
	return true;
}

void chrome_order_finish(struct chrome_order *order)
{
	g_array_sort(order->last, compare);
}

struct chrome_merge *chrome_merge_new(const struct chrome_order *order)
{
	size_t count = order->stored_runs + 1;
	struct chrome_merge *merge = g_malloc0(sizeof(*merge) + count * sizeof(struct run));

	merge->fd = order->fd;
	merge->count = count;
	for (size_t i = 0; i < order->stored_runs; i++) {
		merge->runs[i].offset = (uint64_t)i * RUN_PLACES * sizeof(struct chrome_place);
		merge->runs[i].end_offset =
			merge->runs[i].offset + RUN_PLACES * sizeof(struct chrome_place);
	}
	if (order->last->len) {
		merge->runs[count - 1].next = (const void *)order->last->data;
		merge->runs[count - 1].end = merge->runs[count - 1].next + order->last->len;
	}
	return merge;
}

void chrome_merge_free(struct chrome_merge *merge)
{
	g_free(merge);
}

int chrome_merge_next(struct chrome_merge *merge, struct chrome_place *place, GError **error)
{
	struct run *first = NULL;

	for (struct run *run = merge->runs; run < merge->runs + merge->count; run++) {
		if (run->next == run->end && run->offset < run->end_offset) {
			errno = EIO;
			if (pread(merge->fd, run->block, sizeof(run->block), (off_t)run->offset) !=
			    (ssize_t)sizeof(run->block)) {
				tr_fail_errno(error, TR_ERROR_IO, "cannot read " TEMPORARY);
				return -1;
			}
			run->offset += sizeof(run->block);
			run->next = run->block;
			run->end = run->block + BLOCK_PLACES;
		}
		if (run->next != run->end && (!first || compare(run->next, first->next) < 0))
			first = run;
	}
	if (first)
		*place = *first->next++;
	return first != NULL;
}
