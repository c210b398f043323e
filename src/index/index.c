/* SPDX-License-Identifier: MIT */
/* Lookups in an open index. */
#include "index/layout.h"

#include "base/units.h"

const char *tr_index_get_string(const tr_index *index, uint32_t number)
{
	const uint64_t *offsets = (const void *)(index->file + index->layout->strings.offset);

	return number ? (const char *)index->file + offsets[number] : NULL;
}

const tr_index *tr_index_of_track(const tr_index *index, uint32_t track)
{
	unsigned int machine = index->n_machines - 1;

	while (index->machines[machine]->first_track > track)
		machine--;
	return index->machines[machine];
}

struct tr_loss tr_index_sum_loss(const tr_index *index, const char **partial)
{
	struct tr_loss sum = { 0 };

	*partial = tr_trace_get_info(index->whole)->partial;
	for (unsigned int i = 0; i < index->n_machines; i++) {
		const tr_index *own = index->machines[i];

		tr_loss_add_board(&sum, own->board, own->facts.loss);
		*partial = *partial ?: own->facts.partial;
	}
	return sum;
}

const char *tr_index_get_whole_loss(const tr_index *index)
{
	const char *worst = "none";

	for (unsigned int i = 0; i < index->n_machines && !g_str_equal(worst, "lost"); i++) {
		if (!g_str_equal(index->machines[i]->loss_status, "none"))
			worst = index->machines[i]->loss_status;
	}
	return worst;
}

static size_t count_rows_before(const tr_index *index, enum tr_place place, uint64_t owner)
{
	size_t low = 0, high = index->n_rows;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct tr_row *row = &index->rows[middle];

		if (row->place < place || (row->place == place && row->owner < owner))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

size_t tr_index_get_rows(const tr_index *index, enum tr_place place, uint32_t owner,
			 const struct tr_row **rows)
{
	size_t first = count_rows_before(index, place, owner);

	*rows = index->rows + first;
	return count_rows_before(index, place, (uint64_t)owner + 1) - first;
}

bool tr_index_resolve_range(const tr_index *index, int64_t *from_ns, int64_t *to_ns, GError **error)
{
	bool has_from = *from_ns != TR_NO_TIME, has_to = *to_ns != TR_NO_TIME;

	if (has_from && has_to && *from_ns >= *to_ns)
		return tr_fail(error, TR_ERROR_USAGE,
			       "the window ends at %s, which is not after its start at %s",
			       tr_timestamp_text(*to_ns).s, tr_timestamp_text(*from_ns).s);

	if ((has_from && *from_ns >= index->end_ns) || (has_to && *to_ns <= index->start_ns)) {
		tr_fail(error, TR_ERROR_USAGE,
			"the window lies outside the trace, which runs from %s to %s",
			tr_timestamp_text(index->start_ns).s, tr_timestamp_text(index->end_ns).s);
		return tr_remedy(error, "give timestamps as the trace's events have them");
	}

	if (!has_from)
		*from_ns = index->start_ns;
	if (!has_to)
		*to_ns = index->end_ns;
	return true;
}
