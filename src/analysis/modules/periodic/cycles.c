/* SPDX-License-Identifier: MIT */
#include "analysis/modules/periodic/cycles.h"

#include "analysis/cycle.h"

/* After so many releases off the beat, it takes a new look at the thread to go on. */
#define MOST_MISFITS 4
#define FITS_TO_GO_ON 3
/* For so many periods after a release, a wait for anything else is part of the cycle. */
#define INNER_PERIODS 16
/* After so many windows without a pace, interrupts get a look only now and then. */
#define MANY_LOOKS 16
#define IGNORED_INTERRUPTS (16 * TR_PACE_WINDOW)
#define NONE SIZE_MAX

const struct tr_track_type tr_track_type_cycle = {
	.name = "cycle",
	.title = "Cycles of periodic threads: from release until done",
	.short_title = "Cycles",
	.singular = "cycle",
	.subject = "Thread",
	.id_title = "TID",
	.row_title = "cycles",
	.table = "cycles",
	.options = "--events sched,timer",
	.args = { [TR_CYCLE_PERIOD_NS] = { "period_ns", "Period" },
		  [TR_CYCLE_EXECUTION_NS] = { "execution_ns", "Execution" },
		  [TR_CYCLE_MISSED] = { "missed", "Missed" },
		  [TR_CYCLE_RELATIVE] = { "relative", "Relative sleep" },
		  [TR_CYCLE_DELAY_NS] = { "delay_ns", "Start delay" },
		  [TR_CYCLE_JITTER_NS] = { "jitter_ns", "Jitter" } },
	.flags = TR_TRACK_PACED | TR_TRACK_LATENCY | TR_TRACK_BY_THREAD,
	.order = 8,
};

void tr_rows_in_use_place(struct tr_rows_in_use *rows, struct tr_span *span)
{
	unsigned int row = 0;

	while (row < MIN(rows->count, TR_MAX_ROWS - 1) && rows->ends_ns[row] > span->start_ns)
		row++;
	if (row == rows->count)
		rows->ends_ns = g_renew(uint64_t, rows->ends_ns, ++rows->count);
	rows->ends_ns[row] = span->end_ns;
	span->row = row;
}

/* A timerfd that has expired several times is read once, and the work is for the last of them. */
static uint64_t start_of(const struct tr_pace *pace, const struct tr_release *release)
{
	uint64_t ahead_ns = release->next_ns - release->clock_ns;

	if (release->outcome != TR_RELEASE_PASSED || release->next_ns < release->clock_ns ||
	    ahead_ns <= pace->period_ns)
		return release->due_ns;
	return MIN(release->due_ns + (ahead_ns - pace->period_ns), release->running_ns);
}

static int64_t is_relative(const struct tr_pace *pace, const struct tr_release *release)
{
	if (release->cause == TR_BY_INTERRUPT)
		return -1;
	return release->cause != TR_BY_DEADLINE && !pace->exact;
}

static uint64_t since(uint64_t from_ns, uint64_t to_ns)
{
	return to_ns > from_ns ? MIN(to_ns - from_ns, INT64_MAX) : 0;
}

static void deliver(struct tr_cycles *cycles, const struct tr_release *begin,
		    const struct tr_release *end, bool cut)
{
	int64_t period_ns = (int64_t)cycles->pace.period_ns, args[] = TR_UNKNOWN_ARGS;
	uint64_t start_ns = start_of(&cycles->pace, begin);
	struct tr_span span = { .start_ns = start_ns,
				.end_ns = MAX(end->waited_ns, begin->running_ns),
				.thread = cycles->thread,
				.id = cycles->thread->tid,
				.paced_by = begin->name,
				.args = args,
				.cpu = begin->cpu,
				.cut = cut };
	bool missed = span.end_ns - start_ns > (uint64_t)period_ns;

	args[TR_CYCLE_PERIOD_NS] = period_ns;
	args[TR_CYCLE_RELATIVE] = is_relative(&cycles->pace, begin);
	args[TR_CYCLE_DELAY_NS] = (int64_t)since(start_ns, begin->running_ns);
	if (cycles->last_running_ns)
		args[TR_CYCLE_JITTER_NS] =
			ABS((int64_t)since(cycles->last_running_ns, begin->running_ns) - period_ns);
	if (!cut) {
		args[TR_CYCLE_EXECUTION_NS] = (int64_t)since(begin->cpu_ns, end->cpu_ns);
		args[TR_CYCLE_MISSED] = missed;
	}
	tr_rows_in_use_place(&cycles->rows, &span);
	tr_pass_deliver(cycles->pass, &tr_track_type_cycle, span);

	/* The interval after an overrun or a pause is not jitter. */
	cycles->last_running_ns = 0;
	if (!cut && !missed && end->outcome != TR_RELEASE_CANCELLED &&
	    since(start_ns, end->due_ns) < (uint64_t)period_ns / 8 * 15)
		cycles->last_running_ns = begin->running_ns;
}

static void drop(struct tr_cycles *cycles, size_t count)
{
	cycles->count -= count;
	memmove(cycles->held, cycles->held + count, cycles->count * sizeof(*cycles->held));
}

static bool is_gap(const struct tr_release *release)
{
	return release->outcome == TR_RELEASE_GAP;
}

/* A wait that did not last still shows that the thread had done its work. */
static bool ends_without_release(const struct tr_pace *pace, const struct tr_release *begin,
				 const struct tr_release *wait)
{
	return wait->outcome == TR_RELEASE_CANCELLED && wait->source == pace->source &&
	       tr_pace_fits(pace, begin, wait);
}

/* A wait off the beat is part of the cycle's work if the beat goes on after it. */
static bool is_inner(const struct tr_cycles *cycles, const struct tr_release *begin, size_t index)
{
	struct tr_pace beat = cycles->pace;
	size_t tried = 0;

	if (tr_pace_fits(&beat, begin, &cycles->held[index]) ||
	    tr_pace_is_on_grid(&beat, begin, &cycles->held[index]))
		return false;
	for (size_t i = index + 1; i < cycles->count && tried < MOST_MISFITS; i++) {
		const struct tr_release *later = &cycles->held[i];

		if (is_gap(later))
			break;
		if (!tr_pace_has(&beat, later))
			continue;
		/*
		 * Without an exact period, a release that is several periods on fits by chance.
		 * With one, it shows no overrun if this wait stood for the release between.
		 */
		if ((!beat.exact || tr_pace_is_near(&beat, begin, &cycles->held[index])) &&
		    since(begin->due_ns, later->due_ns) > beat.period_ns / 2 * 3)
			break;
		if (tr_pace_fits(&beat, begin, later))
			return true;
		tried++;
	}
	return false;
}

/* Delivers the cycles that end up to held[last], which is one of the pace's and becomes the first.
 */
static void deliver_until(struct tr_cycles *cycles, size_t last)
{
	const struct tr_pace *pace = &cycles->pace;
	const struct tr_release *begin = NULL;

	for (size_t i = 0; i <= last; i++) {
		const struct tr_release *next = &cycles->held[i];

		if (tr_pace_has(pace, next)) {
			if (begin && i < last && is_inner(cycles, begin, i))
				continue;
			if (begin)
				deliver(cycles, begin, next, false);
			begin = next;
		} else if (begin && (is_gap(next) || ends_without_release(pace, begin, next))) {
			deliver(cycles, begin, next, is_gap(next));
			begin = NULL;
		}
	}
	drop(cycles, last);
}

/* How the releases that are held agree with a pace. */
struct agreement {
	size_t fits, misfits, fits_at_end;
	size_t first_fit; /* the index of the release before the first that fits; or NONE */
	size_t last_fit;  /* or NONE */
	size_t last;	  /* of the pace's releases; or NONE */
};

static struct agreement compare(const struct tr_cycles *cycles, const struct tr_pace *pace)
{
	struct agreement found = { .first_fit = NONE, .last_fit = NONE, .last = NONE };
	size_t before = NONE;

	for (size_t i = 0; i < cycles->count; i++) {
		if (is_gap(&cycles->held[i]))
			before = NONE;
		if (!tr_pace_has(pace, &cycles->held[i]))
			continue;
		if (before != NONE && tr_pace_fits(pace, &cycles->held[before], &cycles->held[i])) {
			found.fits++;
			found.fits_at_end++;
			found.first_fit = MIN(found.first_fit, before);
			found.last_fit = i;
		} else if (before != NONE) {
			found.misfits++;
			found.fits_at_end = 0;
		}
		before = found.last = i;
	}
	return found;
}

/*
 * Ends the open cycle of a pace that does not go on. The thread may have left its loop, so only a
 * wait on the beat can show a miss: before any other, a long cycle is cut.
 */
static void end_pace(struct tr_cycles *cycles)
{
	const struct tr_pace *pace = &cycles->pace;
	const struct tr_release *begin = cycles->held, *end = begin + 1;
	const struct tr_release *last = begin + cycles->count - 1;

	if (tr_pace_has(pace, begin) && begin < last) {
		while (end < last && !is_gap(end) && !tr_pace_has(pace, end) &&
		       !ends_without_release(pace, begin, end))
			end++;
		deliver(cycles, begin, end,
			!ends_without_release(pace, begin, end) &&
				(!tr_pace_has(pace, end) ||
				 since(begin->due_ns, end->waited_ns) > pace->period_ns));
		drop(cycles, 1);
	}
	cycles->pace = (struct tr_pace){ 0 };
	cycles->last_running_ns = 0;
	cycles->dropped_some = true;
}

/* An estimate differs each time that it is made. */
static bool is_same_pace(const struct tr_pace *old, const struct tr_pace *found)
{
	uint64_t margin_ns = old->exact ? old->period_ns / 1000 : old->period_ns / 10;

	return old->source == found->source && old->exact == found->exact &&
	       found->period_ns + margin_ns >= old->period_ns &&
	       found->period_ns <= old->period_ns + margin_ns;
}

/* Takes a new look at all that is held, and delivers what it can. */
static void judge(struct tr_cycles *cycles, bool at_end)
{
	struct agreement agreement = { 0 };
	struct tr_pace found;
	enum tr_pace_look look = cycles->vain_looks >= MANY_LOOKS ? TR_LOOK_AFTER_MANY :
				 at_end && !cycles->dropped_some  ? TR_LOOK_AT_ALL :
								    TR_LOOK_AT_PART;
	bool is_found = tr_pace_find(cycles->held, cycles->count, look, &found);

	if (cycles->pace.period_ns) {
		agreement = compare(cycles, &cycles->pace);
		/* A busy system disturbs a known pace more than a new one would be allowed. */
		if (agreement.fits && (is_found ? is_same_pace(&cycles->pace, &found) :
						  agreement.fits * 2 >= agreement.misfits)) {
			deliver_until(cycles, agreement.last_fit);
			return;
		}
		end_pace(cycles);
	}
	if (is_found)
		agreement = compare(cycles, &found);
	if (is_found && agreement.fits) {
		cycles->pace = found;
		cycles->vain_looks = cycles->ignoring = 0;
		drop(cycles, agreement.first_fit);
		deliver_until(cycles, agreement.last_fit - agreement.first_fit);
	}
}

/* Its due time is known only on the timer's clock, so it takes an earlier release to tell. */
static bool date_cancelled(const struct tr_cycles *cycles, struct tr_release *release)
{
	size_t cancelled = 0;

	for (size_t i = cycles->count; i-- && !is_gap(&cycles->held[i]);) {
		const struct tr_release *earlier = &cycles->held[i];

		if (earlier->source != release->source)
			continue;
		/* A busy event loop has any number. Two allow for a timed lock before the sleep. */
		if (earlier->outcome == TR_RELEASE_CANCELLED && ++cancelled == 2)
			return false;
		if (earlier->outcome != TR_RELEASE_CANCELLED) {
			release->due_ns = earlier->due_ns + (release->clock_ns - earlier->clock_ns);
			return true;
		}
	}
	return false;
}

static bool is_worth_holding(const struct tr_cycles *cycles, struct tr_release *release)
{
	const struct tr_pace *pace = &cycles->pace;

	if (is_gap(release))
		return cycles->count && !is_gap(&cycles->held[cycles->count - 1]);
	if (release->outcome == TR_RELEASE_CANCELLED)
		return date_cancelled(cycles, release);
	return !pace->period_ns || release->source == pace->source ||
	       since(cycles->held->due_ns, release->due_ns) / INNER_PERIODS > pace->period_ns;
}

/* A busy server is woken by one for each packet, and the look costs more than all else. */
static void ignore_interrupts(struct tr_cycles *cycles)
{
	size_t kept = 0;

	for (size_t i = 0; i < cycles->count; i++) {
		if (cycles->held[i].cause != TR_BY_INTERRUPT)
			cycles->held[kept++] = cycles->held[i];
	}
	cycles->count = kept;
	cycles->ignoring = IGNORED_INTERRUPTS;
}

void tr_cycles_add(struct tr_cycles *cycles, const struct tr_release *release)
{
	struct tr_release copy = *release;

	if (!is_worth_holding(cycles, &copy))
		return;
	if (cycles->count == cycles->capacity) {
		cycles->capacity = MAX(2, cycles->capacity * 2);
		cycles->held = g_renew(struct tr_release, cycles->held, cycles->capacity);
	}
	cycles->held[cycles->count++] = copy;

	if (cycles->pace.period_ns && tr_pace_has(&cycles->pace, &copy)) {
		struct agreement agreement = compare(cycles, &cycles->pace);

		if (!agreement.misfits ||
		    (agreement.misfits <= MOST_MISFITS && agreement.fits_at_end >= FITS_TO_GO_ON))
			deliver_until(cycles, cycles->count - 1);
	}

	if (cycles->count == TR_PACE_WINDOW ||
	    (cycles->count == TR_PACE_WINDOW / 2 && !cycles->pace.period_ns))
		judge(cycles, false);
	/* A pace needs two thirds of a window, so none begins in the first quarter of this one. */
	if (cycles->count == TR_PACE_WINDOW) {
		drop(cycles, TR_PACE_WINDOW / 4);
		cycles->dropped_some = true;
		cycles->vain_looks = MIN(cycles->vain_looks + 1, MANY_LOOKS);
		if (cycles->vain_looks == MANY_LOOKS && copy.cause == TR_BY_INTERRUPT)
			ignore_interrupts(cycles);
	}
}

void tr_cycles_amend_first(struct tr_cycles *cycles, uint64_t source, uint64_t new_source)
{
	if (cycles->count == 1 && !cycles->pace.period_ns && cycles->held->source == source) {
		cycles->held->source = new_source;
		cycles->held->cause = TR_BY_TIMER;
	}
}

void tr_cycles_finish(struct tr_cycles *cycles)
{
	judge(cycles, true);
	if (cycles->pace.period_ns)
		end_pace(cycles);
	cycles->count = 0;
}

void tr_cycles_clear(struct tr_cycles *cycles)
{
	g_free(cycles->held);
	g_free(cycles->rows.ends_ns);
}
