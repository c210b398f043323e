/* SPDX-License-Identifier: MIT */
#include "analysis/modules/periodic/pace.h"

#include <glib.h>

/* A program that counts in microseconds rounds a period such as 1/60 s both ways. */
#define EXACT_NS 1000
/* The kernel reads the clock for a sleep a little before it traces the timer. */
#define SLEEP_NOISE_NS 100000
/* An exact interval hardly recurs by chance, so it takes fewer of them. */
#define FEWEST_EXACT 4
#define FEWEST_INEXACT 10
#define FEWEST_OF_A_PART 20
/* Errors that do not add up over so many intervals are jitter around a beat. */
#define STRIDE 4

/* The neighbouring releases of one source. */
struct steps {
	struct step {
		const struct tr_release *from, *to;
		uint64_t ns;
	} all[TR_PACE_WINDOW];
	size_t count;
};

static uint64_t distance(uint64_t a, uint64_t b)
{
	return a > b ? a - b : b - a;
}

static uint64_t since(uint64_t from_ns, uint64_t to_ns)
{
	return to_ns > from_ns ? to_ns - from_ns : 0;
}

static uint64_t sleep_of(const struct tr_release *release)
{
	return release->armed_ns ? since(release->armed_ns, release->due_ns) : 0;
}

static bool sleeps_for(const struct tr_release *release, uint64_t ns)
{
	return distance(sleep_of(release), ns) <= MIN(MAX(ns / 50, SLEEP_NOISE_NS), ns / 10);
}

/* A thread leaves releases out because it was still busy, and goes on with one near at hand. */
static bool has_skipped(uint64_t period_ns, const struct tr_release *last,
			const struct tr_release *next)
{
	return since(last->due_ns, next->waited_ns) >= period_ns / 8 * 7 &&
	       since(next->waited_ns, next->due_ns) / 2 <= period_ns &&
	       (next->outcome == TR_RELEASE_PASSED ||
		since(next->due_ns, next->waited_ns) <= period_ns);
}

static bool is_on_beat(const struct tr_pace *pace, const struct tr_release *last,
		       const struct tr_release *next)
{
	uint64_t ns = since(last->clock_ns, next->clock_ns), period_ns = pace->period_ns;
	uint64_t periods = ns / period_ns + (ns % period_ns > period_ns / 2);

	if (!periods || (periods > 1 && !has_skipped(period_ns, last, next)))
		return false;
	return distance(ns, periods * period_ns) <=
	       MIN(pace->exact ? periods * EXACT_NS : UINT64_MAX, period_ns / 10);
}

bool tr_pace_fits(const struct tr_pace *pace, const struct tr_release *last,
		  const struct tr_release *next)
{
	return is_on_beat(pace, last, next) || (pace->sleep_ns && sleeps_for(next, pace->sleep_ns));
}

bool tr_pace_is_on_grid(const struct tr_pace *pace, const struct tr_release *last,
			const struct tr_release *next)
{
	uint64_t ns = since(last->clock_ns, next->clock_ns), rest_ns = ns % pace->period_ns;

	return pace->exact && ns > pace->period_ns / 2 &&
	       MIN(rest_ns, pace->period_ns - rest_ns) <= EXACT_NS;
}

bool tr_pace_is_near(const struct tr_pace *pace, const struct tr_release *last,
		     const struct tr_release *next)
{
	return distance(since(last->clock_ns, next->clock_ns), pace->period_ns) <=
	       MIN(SLEEP_NOISE_NS, pace->period_ns / 10);
}

static void collect(const struct tr_release *releases, size_t count, const struct tr_pace *pace,
		    struct steps *steps)
{
	const struct tr_release *last = NULL;

	steps->count = 0;
	for (const struct tr_release *next = releases; next < releases + count; next++) {
		if (next->outcome == TR_RELEASE_GAP)
			last = NULL;
		if (!tr_pace_has(pace, next))
			continue;
		if (last)
			steps->all[steps->count++] =
				(struct step){ last, next, since(last->clock_ns, next->clock_ns) };
		last = next;
	}
}

/* Puts a value into the first `count`, which are in order. */
static void insert(uint64_t *sorted, size_t count, uint64_t value)
{
	for (; count && sorted[count - 1] > value; count--)
		sorted[count] = sorted[count - 1];
	sorted[count] = value;
}

static void sort_intervals(const struct steps *steps, uint64_t *sorted)
{
	for (size_t i = 0; i < steps->count; i++)
		insert(sorted, i, steps->all[i].ns);
}

static bool is_most(size_t part, size_t count)
{
	return count < FEWEST_OF_A_PART ? part * 5 >= count * 4 : part * 3 >= count * 2;
}

/* The shortest interval that recurs and explains the others: those are overruns. */
static bool find_exact(const struct steps *steps, struct tr_pace *pace)
{
	uint64_t sorted[TR_PACE_WINDOW];

	sort_intervals(steps, sorted);
	for (size_t first = 0, end = 0; first < steps->count; first = end) {
		size_t regular = 0;

		while (end < steps->count && sorted[end] - sorted[first] <= EXACT_NS)
			end++;
		pace->period_ns = sorted[(first + end) / 2];
		if (end - first < FEWEST_EXACT || !pace->period_ns)
			continue;
		for (size_t i = 0; i < steps->count; i++)
			regular += is_on_beat(pace, steps->all[i].from, steps->all[i].to);
		if (is_most(regular, steps->count))
			return true;
	}
	return false;
}

/* The mean of those near the median, which is better than it where due times are rounded. */
static uint64_t typical_interval(const struct steps *steps)
{
	uint64_t sorted[TR_PACE_WINDOW] = { 0 }, median, count = 0;
	double sum = 0;

	sort_intervals(steps, sorted);
	median = sorted[steps->count / 2];
	for (size_t i = 0; i < steps->count; i++) {
		if (distance(sorted[i], median) <= median / 8) {
			sum += (double)(sorted[i] - sorted[0]);
			count++;
		}
	}
	return sorted[0] + (uint64_t)MIN(sum / (double)count, (double)INT64_MAX);
}

static bool keeps_beat(const struct steps *steps, size_t index, const struct tr_pace *pace)
{
	const struct step *step = &steps->all[index];
	const struct step *first = &steps->all[MIN(index, steps->count - STRIDE)];
	uint64_t period_ns = pace->period_ns;

	if (!is_on_beat(pace, step->from, step->to))
		return false;
	return distance(step->ns, period_ns) <= period_ns / 40 || step->ns > period_ns / 2 * 3 ||
	       distance(since(first->from->clock_ns, first[STRIDE - 1].to->clock_ns),
			STRIDE * period_ns) <= period_ns / 10;
}

/* A late wakeup lengthens the interval of a loop that sleeps relatively, and is not its doing. */
static bool keeps_sleep(const struct step *step, uint64_t sleep_ns, uint64_t usual_ns)
{
	uint64_t own_ns = since(step->from->running_ns, step->to->due_ns);

	return sleeps_for(step->to, sleep_ns) && distance(own_ns, usual_ns) <= usual_ns / 4;
}

/* Spares most threads that are not periodic the sorting. */
static bool has_similar_neighbours(const struct steps *steps)
{
	size_t similar = 0;

	for (const struct step *step = steps->all + 1; step < steps->all + steps->count; step++)
		similar += distance(step[-1].ns, step->ns) <= step->ns / 4 ||
			   (step->to->armed_ns && sleeps_for(step->to, sleep_of(step->from)));
	return similar * 4 >= steps->count;
}

static bool find_inexact(const struct steps *steps, enum tr_pace_look look, struct tr_pace *pace)
{
	uint64_t sleeps[TR_PACE_WINDOW] = { 0 }, own[TR_PACE_WINDOW] = { 0 };
	uint64_t all_ns = 0, regular_ns = 0, longest_ns = 0;
	uint8_t cause = steps->all[0].to->cause;
	bool slept = cause == TR_BY_TIMER || cause == TR_BY_RELATIVE_TIMER;
	size_t middle = steps->count / 2, regular = 0, equal_sleeps = 0;

	pace->period_ns = typical_interval(steps);
	for (size_t i = 0; slept && i < steps->count; i++) {
		const struct step *step = &steps->all[i];

		insert(sleeps, i, sleep_of(step->to));
		insert(own, i, since(step->from->running_ns, step->to->due_ns));
	}
	/* A thread that only pauses between long pieces of work has no deadline. */
	if (!pace->period_ns || (slept && sleeps[middle] < pace->period_ns / 10))
		return false;

	for (size_t i = 0; i < steps->count; i++) {
		const struct step *step = &steps->all[i];
		bool equal_sleep = slept && keeps_sleep(step, sleeps[middle], own[middle]);

		longest_ns = MAX(longest_ns, step->ns);
		all_ns += step->ns;
		equal_sleeps += equal_sleep;
		if (equal_sleep || keeps_beat(steps, i, pace)) {
			regular++;
			regular_ns += MIN(step->ns, 2 * pace->period_ns);
		}
	}
	pace->sleep_ns = equal_sleeps > middle ? sleeps[middle] : 0;
	/* Where most cycles are held up, the delays must not pass for the period. */
	if (pace->sleep_ns)
		pace->period_ns =
			MIN(pace->period_ns, MAX(own[middle / 2] / 4 * 5, pace->sleep_ns));
	/* Bursts of regular waits with long pauses between them are no period. One may be a miss.
	 */
	if (steps->count >= FEWEST_OF_A_PART)
		all_ns -= longest_ns;
	return is_most(regular, steps->count) && regular_ns >= all_ns / 2 &&
	       (look != TR_LOOK_AFTER_MANY || regular * 8 >= steps->count * 7);
}

static bool find_for(const struct tr_release *releases, size_t count, enum tr_pace_look look,
		     uint8_t cause, struct tr_pace *pace, struct steps *steps)
{
	if (cause == TR_BY_TIMER) {
		pace->exact = true;
		collect(releases, count, pace, steps);
		if (find_exact(steps, pace))
			return true;
	}

	pace->exact = false;
	collect(releases, count, pace, steps);
	/* Among many looks at one thread, a short regular run turns up by chance. */
	return steps->count >= (look == TR_LOOK_AT_ALL ? FEWEST_INEXACT : FEWEST_OF_A_PART) &&
	       has_similar_neighbours(steps) && find_inexact(steps, look, pace);
}

static bool is_first_of_source(const struct tr_release *releases, size_t index)
{
	for (size_t i = index; i--;) {
		if (releases[i].source == releases[index].source)
			return false;
	}
	return true;
}

/*
 * A cycle's work can wait for timers and interrupts too, and as regularly. The thread's own pace is
 * the exact one, or else the one that it spends the most time waiting for.
 */
bool tr_pace_find(const struct tr_release *releases, size_t count, enum tr_pace_look look,
		  struct tr_pace *pace)
{
	uint64_t most_ns = 0;
	struct steps steps;

	g_assert(count <= TR_PACE_WINDOW);
	*pace = (struct tr_pace){ 0 };
	for (size_t i = 0; i < count; i++) {
		struct tr_pace found = { .source = releases[i].source };
		uint64_t waited_ns = 0;

		if (releases[i].outcome == TR_RELEASE_GAP || !is_first_of_source(releases, i) ||
		    !find_for(releases, count, look, releases[i].cause, &found, &steps) ||
		    found.period_ns > INT64_MAX / TR_PACE_WINDOW)
			continue;
		for (size_t n = 0; n < steps.count; n++)
			waited_ns += since(steps.all[n].to->waited_ns, steps.all[n].to->due_ns);
		if (found.exact != pace->exact ? found.exact : waited_ns >= most_ns) {
			*pace = found;
			most_ns = waited_ns;
		}
	}
	return pace->period_ns;
}
