/* Applies the corrections to time that options.c has read. */
#include "trace/dat/dat.h"

/* Unsigned throughout: a wrong option may give a wrong time, but no undefined behaviour. */
static uint64_t shift_to_host(const GArray *shifts, bool interpolate, uint64_t ts)
{
	const struct dat_shift *from = (const void *)shifts->data;
	uint64_t offset, span, scaled;
	size_t low = 0, high = shifts->len - 1;

	if (shifts->len == 1)
		return ts + from->offset;

	/* The two samples around ts, or the nearest two. */
	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		*(from[middle].time <= ts ? &low : &high) = middle;
	}
	from += low;

	offset = from->offset;
	span = from[1].time - from->time;
	if (interpolate && (int64_t)span > 0) {
		uint64_t drift = (ts - from->time) * (from[1].offset - offset);

		offset += (int64_t)(drift + span / 2) / (int64_t)span;
	}
	scaled = (ts * from->scaling) >> (from->fraction & 63);
	return scaled + offset;
}

uint64_t dat_clock_correct(const struct dat_clock *clock, int cpu, uint64_t raw)
{
	const GArray *shifts = (guint)cpu < clock->shifts->len ? clock->shifts->pdata[cpu] : NULL;
	uint64_t ts = shifts && shifts->len ? shift_to_host(shifts, clock->interpolate, raw) : raw;

	if (clock->tsc_mult)
		ts = (((ts & UINT32_MAX) * clock->tsc_mult) >> clock->tsc_shift) +
		     (((ts >> 32) * clock->tsc_mult) << (32 - clock->tsc_shift));

	ts += clock->offset_ns;
	return ts > INT64_MAX ? 0 : ts;
}
