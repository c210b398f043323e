/* SPDX-License-Identifier: MIT */
#include "trace/merge/fit.h"

#include <math.h>

#define MAX_NS (INT64_MAX / 4)
#define RECENT_NS INT64_C(30000000000)
#define USUAL_DRIFT (TR_FIT_USUAL_PPM / 1e6)
/* The most that adjtimex() can do, with some room. No slope beyond it is considered. */
#define MAX_DRIFT 0.125

struct range {
	double low, high;
};

/* Counted from the first reading, so that a double holds them to the nanosecond. */
struct points {
	int64_t origin_ns, base_ns; /* of `at` and of `offset` */
	size_t count;
	double at[TR_FIT_MAX_READINGS];
	struct range offset[TR_FIT_MAX_READINGS];
};

static double middle(struct range range)
{
	return (range.low + range.high) / 2;
}

static bool is_possible(const struct tr_clock_reading *reading)
{
	return reading->sent_ns >= 0 && reading->received_ns >= reading->sent_ns &&
	       reading->received_ns < MAX_NS && reading->board_ns >= 0 &&
	       reading->board_ns < MAX_NS;
}

static int64_t get_board_ns(const GPtrArray *readings, size_t index)
{
	return ((const struct tr_clock_reading *)readings->pdata[index])->board_ns;
}

/* A clock's rate follows the temperature, so of a long wait only the last readings count. */
static size_t find_first_needed(const GPtrArray *readings, int64_t from_ns)
{
	size_t first = 0;

	while (first + 2 < readings->len && get_board_ns(readings, first + 1) < from_ns - RECENT_NS)
		first++;
	return first;
}

static bool load(struct points *points, const struct tr_clock_readings *stored, int64_t from_ns)
{
	/* Some sources round to the nearest, and others down. */
	double slack = (double)CLAMP(stored->resolution_ns, 0, MAX_NS);

	if (!stored->readings->len || stored->readings->len > TR_FIT_MAX_READINGS)
		return false;

	for (size_t i = find_first_needed(stored->readings, from_ns); i < stored->readings->len;
	     i++) {
		const struct tr_clock_reading *reading = stored->readings->pdata[i];
		int64_t earliest_ns;

		if (!is_possible(reading))
			return false;
		if (!points->count) {
			points->origin_ns = reading->board_ns;
			points->base_ns = reading->sent_ns - reading->board_ns;
		}
		points->at[points->count] = (double)(reading->board_ns - points->origin_ns);
		/* A coarse clock can show one time twice. One that goes back is of no use. */
		if (points->count && points->at[points->count] == points->at[points->count - 1])
			continue;
		if (points->count && points->at[points->count] < points->at[points->count - 1])
			return false;

		earliest_ns = reading->sent_ns - reading->board_ns - points->base_ns;
		points->offset[points->count++] =
			(struct range){ (double)earliest_ns - slack,
					(double)earliest_ns +
						(double)(reading->received_ns - reading->sent_ns) +
						slack };
	}
	return true;
}

/* Of the lines that pass through all intervals. If there is none, low is above high. */
static struct range find_slopes(const struct points *points)
{
	struct range slopes = { -MAX_DRIFT, MAX_DRIFT };

	for (size_t i = 0; i < points->count; i++) {
		for (size_t j = i + 1; j < points->count; j++) {
			struct range from = points->offset[i], to = points->offset[j];
			double span = points->at[j] - points->at[i];

			slopes.low = MAX(slopes.low, (to.low - from.high) / span);
			slopes.high = MIN(slopes.high, (to.high - from.low) / span);
		}
	}
	return slopes;
}

/* Where the lines of that slope which pass through all intervals are at the time `at`. */
static struct range find_offsets(const struct points *points, double slope, double at)
{
	struct range offsets = { -INFINITY, INFINITY };

	for (size_t i = 0; i < points->count; i++) {
		double change = slope * (at - points->at[i]);

		offsets.low = MAX(offsets.low, points->offset[i].low + change);
		offsets.high = MIN(offsets.high, points->offset[i].high + change);
	}
	return offsets;
}

/*
 * The same for all slopes. The lower end is convex in the slope and the upper one is concave, so a
 * ternary search finds each.
 */
static double find_extreme(const struct points *points, struct range slopes, double at, bool upper)
{
	struct range left = { 0 }, right;

	for (int i = 0; i < 100; i++) {
		double third = (slopes.high - slopes.low) / 3;

		left = find_offsets(points, slopes.low + third, at);
		right = find_offsets(points, slopes.high - third, at);
		if (upper ? left.high < right.high : left.low > right.low)
			slopes.low += third;
		else
			slopes.high -= third;
	}
	return upper ? left.high : left.low;
}

/* The slopes that are assumed beyond the readings. */
static struct range narrow_to_usual(struct range slopes)
{
	struct range usual = { MAX(slopes.low, -USUAL_DRIFT), MIN(slopes.high, USUAL_DRIFT) };

	return usual.low <= usual.high ? usual : slopes;
}

/* The most by which a line that is at `offset` at that time can be wrong there. */
static double find_error(const struct points *points, struct range slopes, double at, double offset)
{
	double known = CLAMP(at, 0, points->at[points->count - 1]);
	struct range usual = narrow_to_usual(slopes);
	double one = usual.low * (at - known), other = usual.high * (at - known);
	double low = find_extreme(points, slopes, known, false) + MIN(one, other);
	double high = find_extreme(points, slopes, known, true) + MAX(one, other);

	return MAX(high - offset, offset - low);
}

static int64_t to_ns(double value)
{
	return (int64_t)round(CLAMP(value, -(double)MAX_NS, (double)MAX_NS));
}

static void add_snapshot(struct tr_fit *fit, const struct points *points, double at, double offset)
{
	tr_clock_add_snapshot(&fit->clock, (struct tr_clock_snapshot){
						   .reading = points->origin_ns + to_ns(at),
						   .offset_ns = points->base_ns + to_ns(offset) });
}

/*
 * The slope changes every duration in the trace, so none is applied that the readings do not
 * demand: a short recording cannot tell a drift from the jitter of its link.
 */
static double fit_line(struct tr_fit *fit, const struct points *points, struct range slopes,
		       struct range window)
{
	double slope = slopes.low <= 0 && slopes.high >= 0 ? 0 : middle(slopes);
	double first = middle(find_offsets(points, slope, 0)), error = 0;
	double last = points->at[points->count - 1];
	/* The error is convex among the readings and straight beyond, so it is greatest at these.
	 */
	const double ends[] = { window.low, window.high, CLAMP(0, window.low, window.high),
				CLAMP(last, window.low, window.high) };

	add_snapshot(fit, points, 0, first);
	add_snapshot(fit, points, MAX(last, 1e9), first + slope * MAX(last, 1e9));
	for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
		double here = find_error(points, slopes, ends[i], first + slope * ends[i]);

		error = MAX(error, here);
	}
	return error;
}

/* Between two readings, the offset is only known to be between what each allows. */
static double fit_pieces(struct tr_fit *fit, const struct points *points, struct range window)
{
	double last = points->at[points->count - 1], steepest = USUAL_DRIFT, error = 0;
	double beyond = MAX(MAX(-window.low, window.high - last), 0);

	for (size_t i = 0; i < points->count; i++)
		add_snapshot(fit, points, points->at[i], middle(points->offset[i]));
	for (size_t i = 1; i < points->count; i++) {
		struct range from = points->offset[i - 1], to = points->offset[i];
		double change = fabs(middle(to) - middle(from));

		error = MAX(error, change + MAX(from.high - from.low, to.high - to.low) / 2);
		steepest = MAX(steepest, change / (points->at[i] - points->at[i - 1]));
	}
	return error + 2 * steepest * beyond;
}

bool tr_fit_init(struct tr_fit *fit, const struct tr_clock_readings *readings, uint64_t from_ns,
		 uint64_t until_ns)
{
	g_autofree struct points *points = g_new0(struct points, 1);
	struct range slopes, window;

	*fit = (struct tr_fit){ .clock.drifts = true, .round_trip_ns = INT64_MAX };
	if (!readings || !load(points, readings, (int64_t)MIN(from_ns, MAX_NS)))
		return false;

	for (size_t i = 0; i < readings->readings->len; i++) {
		const struct tr_clock_reading *reading = readings->readings->pdata[i];

		fit->round_trip_ns =
			MIN(fit->round_trip_ns, reading->received_ns - reading->sent_ns);
	}
	window = (struct range){ (double)((int64_t)MIN(from_ns, MAX_NS) - points->origin_ns),
				 (double)((int64_t)MIN(until_ns, MAX_NS) - points->origin_ns) };
	slopes = find_slopes(points);
	fit->unsteady = slopes.low > slopes.high;
	fit->error_ns = to_ns(1 + (fit->unsteady ? fit_pieces(fit, points, window) :
						   fit_line(fit, points, slopes, window)));
	return true;
}

void tr_fit_clear(struct tr_fit *fit)
{
	tr_clock_clear(&fit->clock);
}

void tr_fit_invert(const struct tr_fit *fit, struct tr_clock *inverse)
{
	inverse->drifts = true;
	for (size_t i = 0; i < fit->clock.snapshots->len; i++) {
		uint64_t board_ns =
			g_array_index(fit->clock.snapshots, struct tr_clock_snapshot, i).reading;
		uint64_t host_ns = tr_clock_convert(&fit->clock, board_ns);

		tr_clock_add_snapshot(
			inverse,
			(struct tr_clock_snapshot){ .reading = host_ns,
						    .offset_ns = (int64_t)(board_ns - host_ns) });
	}
	tr_clock_sort(inverse);
}
