/* SPDX-License-Identifier: MIT */
/* Durations in bounded memory: exact count, total and extremes, and percentiles within 0.8%. */
#pragma once

#include <stdint.h>

#define TR_HISTOGRAM_OCTAVES 64

/* Start from all zeros. */
struct tr_histogram {
	uint64_t count, total_ns, min_ns, max_ns;
	uint64_t max_at_ns; /* when the first of the longest ended */
	uint64_t *few;	    /* the values themselves, until there are too many */
	uint64_t **rows;    /* then buckets, in a row for each power of two that occurs */
};

void tr_histogram_add(struct tr_histogram *histogram, uint64_t ns, uint64_t at_ns);
void tr_histogram_merge(struct tr_histogram *into, const struct tr_histogram *from);
void tr_histogram_clear(struct tr_histogram *histogram);

/* The least value that `per_mille` thousandths of all do not exceed; 0 if there are none. */
uint64_t tr_histogram_percentile(const struct tr_histogram *histogram, unsigned int per_mille);

/* counts[i] is the number of values from 2^i up to but not including 2^(i+1); 0 counts as 1. */
void tr_histogram_octaves(const struct tr_histogram *histogram,
			  uint64_t counts[TR_HISTOGRAM_OCTAVES]);
