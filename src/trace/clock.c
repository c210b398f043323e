#include "trace/clock.h"

#include "base/search.h"

#define NS_PER_S UINT64_C(1000000000)

void tr_clock_clear(struct tr_clock *clock)
{
	g_clear_pointer(&clock->snapshots, g_array_unref);
}

void tr_clock_add_snapshot(struct tr_clock *clock, struct tr_clock_snapshot snapshot)
{
	g_assert(snapshot.scale.shift < 64);
	if (!clock->snapshots)
		clock->snapshots = g_array_new(false, false, sizeof(snapshot));
	g_array_append_val(clock->snapshots, snapshot);
}

static int by_reading(const void *one, const void *other)
{
	const struct tr_clock_snapshot *a = one, *b = other;

	return (a->reading > b->reading) - (a->reading < b->reading);
}

void tr_clock_sort(struct tr_clock *clock)
{
	if (clock->snapshots)
		g_array_sort(clock->snapshots, by_reading);
}

static uint64_t divide_by_frequency(uint64_t ticks, uint64_t frequency)
{
	uint64_t rest = ticks % frequency;

	if (ticks / frequency > INT64_MAX / NS_PER_S)
		return UINT64_MAX;
	return ticks / frequency * NS_PER_S +
	       (rest <= UINT64_MAX / NS_PER_S ? rest * NS_PER_S / frequency :
						(uint64_t)((double)rest / frequency * NS_PER_S));
}

/* The product has 128 bits, for which a 32-bit host has no type. */
static uint64_t multiply(uint64_t ticks, struct tr_clock_scale scale)
{
	uint64_t a = ticks >> 32, b = ticks & UINT32_MAX;
	uint64_t c = scale.mult >> 32, d = scale.mult & UINT32_MAX;
	uint64_t middle = a * d + (b * d >> 32);
	uint64_t high = a * c + (middle >> 32) + (((middle & UINT32_MAX) + b * c) >> 32);
	uint64_t low = ticks * scale.mult;

	if (high >> scale.shift)
		return UINT64_MAX;
	return scale.shift ? high << (64 - scale.shift) | low >> scale.shift : low;
}

static int64_t add_clamped(int64_t a, int64_t b)
{
	int64_t sum;

	if (__builtin_add_overflow(a, b, &sum))
		return a < 0 ? INT64_MIN : INT64_MAX;
	return sum;
}

/* The offset at `reading`, on the line through a snapshot and the next one. */
static int64_t interpolate(const struct tr_clock_snapshot *from, uint64_t reading)
{
	const struct tr_clock_snapshot *to = from + 1;
	int64_t span = (int64_t)(to->reading - from->reading);
	int64_t elapsed = (int64_t)(reading - from->reading);
	int64_t change, product;
	double drift;

	if (span <= 0)
		return from->offset_ns;
	if (!__builtin_sub_overflow(to->offset_ns, from->offset_ns, &change) &&
	    !__builtin_mul_overflow(elapsed, change, &product))
		return add_clamped(from->offset_ns, add_clamped(product, span / 2) / span);

	drift = ((double)to->offset_ns - (double)from->offset_ns) * (double)elapsed / (double)span;
	return add_clamped(from->offset_ns, (int64_t)CLAMP(drift, -0x1p62, 0x1p62));
}

static size_t count_up_to(const struct tr_clock *clock, uint64_t reading)
{
	return TR_COUNT_UP_TO(clock->snapshots, struct tr_clock_snapshot, reading, reading);
}

uint64_t tr_clock_convert(const struct tr_clock *clock, uint64_t reading)
{
	struct tr_clock_scale scale = clock->scale;
	int64_t offset_ns = clock->offset_ns, ns;
	uint64_t scaled = reading;

	if (clock->snapshots) {
		size_t count = clock->snapshots->len;
		bool on_line = clock->drifts && count > 1;
		size_t passed = count_up_to(clock, reading);
		const struct tr_clock_snapshot *at =
			&g_array_index(clock->snapshots, struct tr_clock_snapshot,
				       CLAMP(passed, 1, count - on_line) - 1);

		offset_ns =
			add_clamped(offset_ns, on_line ? interpolate(at, reading) : at->offset_ns);
		if (at->scale.mult)
			scale = at->scale;
	}

	if (scale.mult)
		scaled = multiply(reading, scale);
	else if (clock->frequency && clock->frequency != NS_PER_S)
		scaled = divide_by_frequency(reading, clock->frequency);
	if (scaled == UINT64_MAX || __builtin_add_overflow(scaled, offset_ns, &ns))
		return TR_CLOCK_OVERFLOW;
	return MAX(ns, 0);
}
