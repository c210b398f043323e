/*
 * When its clock steps back, the kernel gives a CPU's next event the time of the one before, behind
 * a time extension of zero. The rest of that page counts on from there, and only the next page or
 * absolute stamp has the clock's new time:
 *
 *	page 1:  900.0  900.1  (extend by 0)  900.1  900.2	page 2:  800.5  800.6
 *		        before                       last		 resumed
 *
 * So each CPU's events up to `last` are early by an amount of their own, and the step's size has
 * only a lower bound.
 */
#include "trace/dat/lane.h"
#include "trace/dat/steps.h"

#include "base/units.h"

#define MAX_BREAKS 1000

/* One step, as one source shows it. Times are the kernel's. */
struct lane_break {
	int64_t first_record, resumed_record;
	uint64_t before, last;
	uint64_t resumed; /* 0 if no page follows */
	bool marked;	  /* by the extension, which a step between two pages lacks */
	bool lasting;	  /* it is more than one page with a wrong time */
};

struct history {
	struct dat_source *source;
	GArray *breaks;
	uint64_t first;
	unsigned int marks;
};

static struct lane_break *break_at(const struct history *history, size_t index)
{
	return &g_array_index(history->breaks, struct lane_break, index);
}

static void history_clear(void *history)
{
	g_array_unref(((struct history *)history)->breaks);
}

/* What a walk remembers of the record before. */
struct previous {
	uint64_t ts, block;
	size_t page;
	bool adrift;
	uint64_t older_page_ts; /* the end of the page before its own */
	bool unconfirmed;	/* the latest break waits for the next page to agree */
};

static void resume(struct history *history, const struct dat_lane *lane)
{
	struct lane_break *latest = break_at(history, history->breaks->len - 1);

	latest->resumed_record = lane->records - 1;
	latest->resumed = lane->raw_ts;

	/* A write that was interrupted twice leaves the same mark, and the next has the true time.
	 */
	if (latest->resumed >= latest->last && latest->resumed_record <= latest->first_record + 1) {
		g_array_set_size(history->breaks, history->breaks->len - 1);
		history->marks--;
	}
}

static void note_record(struct history *history, const struct dat_lane *lane,
			struct previous *previous)
{
	bool new_page = lane->next_block != previous->block || lane->next_page != previous->page;
	struct lane_break next = { .first_record = lane->records - 1,
				   .resumed_record = lane->records - 1,
				   .before = previous->ts,
				   .last = previous->ts };
	size_t latest = history->breaks->len - 1;

	if (new_page && previous->unconfirmed) {
		break_at(history, latest)->lasting =
			lane->raw_ts < break_at(history, latest)->before;
		previous->unconfirmed = false;
	}

	if (previous->adrift && !lane->adrift) {
		resume(history, lane);
	} else if (lane->adrift && !previous->adrift) {
		next.marked = true;
		history->marks++;
		g_array_append_val(history->breaks, next);
		previous->unconfirmed = false;
	} else if (lane->raw_ts + DAT_MAX_STEP_BACK < previous->ts) {
		next.resumed = lane->raw_ts;
		g_array_append_val(history->breaks, next);
		previous->unconfirmed = !new_page || lane->raw_ts < previous->older_page_ts;
	}
	if (lane->adrift)
		break_at(history, history->breaks->len - 1)->last = lane->raw_ts;

	if (new_page)
		previous->older_page_ts = previous->ts;
	previous->ts = lane->raw_ts;
	previous->block = lane->next_block;
	previous->page = lane->next_page;
	previous->adrift = lane->adrift;
}

/* Damage ends the walk: it is for the cursor to report. */
static bool walk(const struct dat *dat, struct history *history, const struct tr_wait *wait,
		 GError **error)
{
	struct tr_inflater inflater = { 0 };
	struct previous previous = { 0 };
	struct dat_lane lane;
	bool ok = true;

	dat_lane_init(&lane, dat, history->source, &inflater);
	lane.may_step_back = true;
	while (ok && history->breaks->len <= MAX_BREAKS &&
	       dat_lane_step(&lane, true, NULL) == DAT_STEP_RECORD) {
		if (lane.records == 1)
			previous.ts = history->first = lane.raw_ts;
		note_record(history, &lane, &previous);
		ok = lane.records % 65536 || tr_wait_check(wait, error);
	}
	dat_lane_clear(&lane);
	tr_inflater_clear(&inflater);
	return ok;
}

/* Without the kernel's mark, a step needs later pages or another CPU's mark to bear it out. */
static bool is_credible(const struct history *history, unsigned int most_marks)
{
	for (size_t i = 0; history->breaks->len > most_marks && i < history->breaks->len; i++)
		if (!break_at(history, i)->marked && !break_at(history, i)->lasting)
			return false;
	return history->breaks->len <= MAX_BREAKS;
}

static void add_offset(struct dat_source *source, int64_t record, uint64_t raw_ts, uint64_t offset)
{
	struct dat_offset entry = { record, raw_ts, offset };

	g_array_append_val(source->offsets, entry);
}

static uint64_t shown_time(const struct dat *dat, uint64_t ts)
{
	return dat_clock_correct(&dat->clock, TR_NO_CPU, ts);
}

/* One step, as all sources show it. Times are the kernel's, before the step. */
struct step {
	uint64_t earliest; /* of the sources that show it, the first event of all */
	uint64_t at, size;
	bool forward; /* a step forward of 2^59 ns is too long to write, and leaves the same mark */
};

static struct step measure(const struct history *all, size_t count, size_t index)
{
	struct step step = { .earliest = UINT64_MAX };

	for (const struct history *history = all; history < all + count; history++) {
		if (history->breaks->len) {
			step.earliest = MIN(step.earliest, history->first);
			step.at = MAX(step.at, break_at(history, index)->before);
		}
	}
	for (const struct history *history = all; history < all + count; history++) {
		const struct lane_break *one =
			history->breaks->len ? break_at(history, index) : NULL;
		uint64_t reached = one ? step.at + 2 + (one->last - one->before) : 0;

		step.forward |= one && one->resumed > reached && (one->resumed - reached) >> 59;
		if (one && one->resumed && reached > one->resumed)
			step.size = CLAMP(reached - one->resumed, step.size, INT64_MAX);
	}
	return step;
}

/* The events that are adrift move to just after the step, into a gap that lasts until `resumed`. */
static void apply(struct dat *dat, const struct history *history, size_t index, struct step step,
		  uint64_t offset)
{
	const struct lane_break *one = history->breaks->len ? break_at(history, index) : NULL;
	uint64_t end = step.at + offset + 1;

	if (one) {
		add_offset(history->source, one->first_record, 0, end - one->before);
		end = one->resumed + offset + step.size;
		if (one->resumed)
			add_offset(history->source, one->resumed_record, 0, offset + step.size);
	} else {
		/* This CPU was quiet for longer than the step, or has events only on one side. */
		bool after =
			history->first < step.earliest && history->first + step.size >= step.at;

		add_offset(history->source, 0, after ? 0 : step.at + 1, offset + step.size);
	}
	dat_add_step_gap(dat, history->source->cpu, shown_time(dat, step.at + offset),
			 one && !one->resumed ? UINT64_MAX : shown_time(dat, end));
}

static void note_step(struct dat *dat, uint64_t at_ns, uint64_t size, uint64_t offset)
{
	struct tr_clock_step step = { at_ns, -(int64_t)size };

	g_array_append_val(dat->info->clock_steps, step);
	if (size)
		tr_trace_warn(
			dat->trace,
			"the clock stepped back by at least %s at %s; later times are shown %s s later than the clock had them, and nothing is measured across the step",
			tr_duration_text((int64_t)size).s, tr_timestamp_text((int64_t)at_ns).s,
			tr_timestamp_text((int64_t)offset).s);
	else
		tr_trace_warn(
			dat->trace,
			"the clock stepped at %s, by an amount that the trace does not show; nothing is measured across the step",
			tr_timestamp_text((int64_t)at_ns).s);
}

static void align(struct dat *dat, const struct history *all, size_t count, size_t steps)
{
	uint64_t offset = 0;

	for (size_t index = 0; index < steps; index++) {
		struct step step = measure(all, count, index);

		for (size_t i = 0; i < count; i++)
			apply(dat, &all[i], index, step, offset);
		if (!step.forward)
			note_step(dat, shown_time(dat, step.at + offset), step.size,
				  offset + step.size);
		offset += step.size;
	}
}

/* Nothing tells which of one CPU's steps are which of another's, so each goes on by itself. */
static void continue_apart(struct dat *dat, const struct history *all, size_t count, size_t steps)
{
	struct tr_clock_step step = { UINT64_MAX, 0 };

	for (const struct history *history = all; history < all + count; history++) {
		uint64_t offset = 0;

		for (size_t i = 0; i < history->breaks->len; i++) {
			const struct lane_break *one = break_at(history, i);

			step.at_ns = MIN(step.at_ns, shown_time(dat, one->before + offset));
			if (one->resumed && one->resumed < one->last) {
				offset += one->last - one->resumed;
				add_offset(history->source, one->resumed_record, 0, offset);
			}
		}
	}
	dat_add_step_gap(dat, TR_NO_CPU, step.at_ns, UINT64_MAX);
	g_array_append_val(dat->info->clock_steps, step);
	tr_trace_warn(
		dat->trace,
		"the clock stepped back at least %zu times from %s on, and not every CPU shows each step; later events are listed, but nothing is measured from them",
		steps, tr_timestamp_text((int64_t)step.at_ns).s);
}

bool dat_find_steps_back(struct dat *dat, const struct tr_wait *wait, GError **error)
{
	g_autoptr(GArray) histories = g_array_new(false, true, sizeof(struct history));
	size_t count = dat->sources->len, steps = 0;
	unsigned int most_marks = 0;
	struct history *all;
	bool agree = true;

	g_array_set_clear_func(histories, history_clear);
	for (size_t i = 0; i < count; i++) {
		struct history history = { .source = dat_source_at(dat, i),
					   .breaks = g_array_new(false, false,
								 sizeof(struct lane_break)) };
		bool ok = walk(dat, &history, wait, error);

		g_array_append_val(histories, history);
		if (!ok)
			return false;
		most_marks = MAX(most_marks, history.marks);
		steps = MAX(steps, history.breaks->len);
	}

	all = (struct history *)histories->data;
	for (size_t i = 0; i < count; i++) {
		/* The lanes then stay strict, and a cursor reports the damage. */
		if (!is_credible(&all[i], most_marks))
			return true;
		agree &= !all[i].breaks->len || all[i].breaks->len == steps;
	}
	if (!steps)
		return true;

	for (size_t i = 0; i < count; i++)
		all[i].source->offsets = g_array_new(false, false, sizeof(struct dat_offset));
	(agree ? align : continue_apart)(dat, all, count, steps);
	dat->clock.corrected = dat->clock.stepped_back = true;
	return true;
}
