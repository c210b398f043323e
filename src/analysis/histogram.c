/* SPDX-License-Identifier: MIT */
#include "analysis/histogram.h"

#include <glib.h>

#define FEW 128
#define FIRST_FEW 8
/* A value is known to 1 part in 64, so the middle of its bucket is within 1 in 128. */
#define COLUMN_BITS 6
#define COLUMNS (1U << COLUMN_BITS)
/* Row 0 holds the values below COLUMNS exactly; each further row is one power of two. */
#define ROWS (64 - COLUMN_BITS + 1)

static unsigned int octave_of(uint64_t ns)
{
	return 63 - __builtin_clzll(ns | 1);
}

static inline uint64_t *row_of(struct tr_histogram *histogram, unsigned int row)
{
	if (G_UNLIKELY(!histogram->rows[row]))
		histogram->rows[row] = g_new0(uint64_t, COLUMNS);
	return histogram->rows[row];
}

static inline void count_in_bucket(struct tr_histogram *histogram, uint64_t ns)
{
	unsigned int row = ns < COLUMNS ? 0 : octave_of(ns) - COLUMN_BITS + 1;

	row_of(histogram, row)[(row ? ns >> (row - 1) : ns) % COLUMNS]++;
}

static uint64_t middle_of(unsigned int row, uint64_t column)
{
	return row ? ((COLUMNS + column) << (row - 1)) + ((uint64_t)1 << (row - 1)) / 2 : column;
}

static void start_buckets(struct tr_histogram *histogram)
{
	histogram->rows = g_new0(uint64_t *, ROWS);
	for (uint64_t i = 0; i < histogram->count; i++)
		count_in_bucket(histogram, histogram->few[i]);
	g_clear_pointer(&histogram->few, g_free);
}

static inline void store(struct tr_histogram *histogram, uint64_t ns)
{
	uint64_t count = histogram->count;

	if (G_UNLIKELY(!histogram->rows) && count == FEW)
		start_buckets(histogram);
	if (histogram->rows) {
		count_in_bucket(histogram, ns);
	} else {
		if (!count || (count >= FIRST_FEW && !(count & (count - 1))))
			histogram->few =
				g_renew(uint64_t, histogram->few, MAX(count * 2, FIRST_FEW));
		histogram->few[count] = ns;
	}
	histogram->count++;
}

static inline void widen(struct tr_histogram *histogram, uint64_t min_ns, uint64_t max_ns,
			 uint64_t at_ns)
{
	if (min_ns < histogram->min_ns || !histogram->count)
		histogram->min_ns = min_ns;
	if (max_ns > histogram->max_ns || !histogram->count) {
		histogram->max_ns = max_ns;
		histogram->max_at_ns = at_ns;
	}
}

G_GNUC_NO_INLINE static void add_slowly(struct tr_histogram *histogram, uint64_t ns, uint64_t at_ns)
{
	widen(histogram, ns, ns, at_ns);
	histogram->total_ns += ns;
	store(histogram, ns);
}

/* Nearly every value lies between the extremes, and in a row that is there. */
void tr_histogram_add(struct tr_histogram *histogram, uint64_t ns, uint64_t at_ns)
{
	unsigned int shift = octave_of(ns | COLUMNS) - COLUMN_BITS;
	uint64_t *row = histogram->rows ? histogram->rows[shift + 1] : NULL;

	if (G_UNLIKELY(!row || ns < COLUMNS || ns < histogram->min_ns || ns > histogram->max_ns)) {
		add_slowly(histogram, ns, at_ns);
		return;
	}
	row[(ns >> shift) % COLUMNS]++;
	histogram->total_ns += ns;
	histogram->count++;
}

void tr_histogram_merge(struct tr_histogram *into, const struct tr_histogram *from)
{
	if (!from->count)
		return;

	widen(into, from->min_ns, from->max_ns, from->max_at_ns);
	into->total_ns += from->total_ns;
	if (!from->rows) {
		for (uint64_t i = 0; i < from->count; i++)
			store(into, from->few[i]);
		return;
	}

	if (!into->rows)
		start_buckets(into);
	for (unsigned int row = 0; row < ROWS; row++) {
		for (unsigned int i = 0; from->rows[row] && i < COLUMNS; i++)
			row_of(into, row)[i] += from->rows[row][i];
	}
	into->count += from->count;
}

void tr_histogram_clear(struct tr_histogram *histogram)
{
	for (unsigned int row = 0; histogram->rows && row < ROWS; row++)
		g_free(histogram->rows[row]);
	g_free(histogram->rows);
	g_free(histogram->few);
	*histogram = (struct tr_histogram){ 0 };
}

static uint64_t ranked_among_few(const struct tr_histogram *histogram, uint64_t rank)
{
	uint64_t sorted[FEW] = { 0 };

	for (uint64_t i = 0; i < histogram->count; i++) {
		uint64_t place = i;

		for (; place && sorted[place - 1] > histogram->few[i]; place--)
			sorted[place] = sorted[place - 1];
		sorted[place] = histogram->few[i];
	}
	return sorted[rank - 1];
}

uint64_t tr_histogram_percentile(const struct tr_histogram *histogram, unsigned int per_mille)
{
	uint64_t rank = (histogram->count * per_mille + 999) / 1000;
	uint64_t seen = 0;

	if (rank >= histogram->count)
		return histogram->max_ns;
	if (rank <= 1)
		return histogram->min_ns;
	if (!histogram->rows)
		return ranked_among_few(histogram, rank);

	for (unsigned int row = 0; row < ROWS; row++) {
		for (unsigned int i = 0; histogram->rows[row] && i < COLUMNS; i++) {
			seen += histogram->rows[row][i];
			if (seen >= rank)
				return CLAMP(middle_of(row, i), histogram->min_ns,
					     histogram->max_ns);
		}
	}
	return histogram->max_ns;
}

void tr_histogram_octaves(const struct tr_histogram *histogram,
			  uint64_t counts[TR_HISTOGRAM_OCTAVES])
{
	memset(counts, 0, TR_HISTOGRAM_OCTAVES * sizeof(*counts));
	if (!histogram->rows) {
		for (uint64_t i = 0; i < histogram->count; i++)
			counts[octave_of(histogram->few[i])]++;
		return;
	}
	for (unsigned int row = 0; row < ROWS; row++) {
		for (unsigned int i = 0; histogram->rows[row] && i < COLUMNS; i++)
			counts[octave_of(middle_of(row, i))] += histogram->rows[row][i];
	}
}
