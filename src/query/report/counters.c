/* SPDX-License-Identifier: MIT */
/* The "counters" of a report: the statistics of every track whose shape is TR_COUNTER. */
#include "analysis/labels.h"
#include "query/report/profile.h"
#include "query/report/rows.h"

#include <math.h>

struct counter {
	const struct tr_track *track;
	const struct tr_thread *writer; /* of its first value; may be NULL */
	uint64_t count, first_ns, last_ns, min_at_ns, max_at_ns;
	double first, last, min, max;
	long double sum;

	/* For the mean over time. */
	bool holds, listed;
	double level;
	uint64_t since_ns, held_ns;
	long double area;
};

struct tr_counters {
	const struct tr_scope *selection;
	GPtrArray *by_track; /* struct counter, or NULL */
	GPtrArray *holding;  /* those that a gap may have to end */
	uint64_t blind_ns;   /* the end of the latest gap */
};

/* Adds the time for which its value has held, as far as that is selected. */
static void end_level(const struct tr_counters *counters, struct counter *counter, uint64_t ts_ns)
{
	uint64_t from_ns = MAX(counter->since_ns, counters->selection->from_ns);
	uint64_t to_ns = MIN(ts_ns, counters->selection->to_ns);

	if (counter->holds && from_ns < to_ns) {
		counter->held_ns += to_ns - from_ns;
		counter->area += (long double)counter->level * (to_ns - from_ns);
	}
	counter->holds = false;
}

static void add_value(struct counter *counter, const struct tr_span *span)
{
	if (!counter->count++) {
		counter->writer = span->thread;
		counter->first_ns = counter->min_at_ns = counter->max_at_ns = span->start_ns;
		counter->first = counter->min = counter->max = span->value;
	} else if (span->value < counter->min) {
		counter->min = span->value;
		counter->min_at_ns = span->start_ns;
	} else if (span->value > counter->max) {
		counter->max = span->value;
		counter->max_at_ns = span->start_ns;
	}
	counter->last = span->value;
	counter->last_ns = span->start_ns;
	counter->sum += span->value;
}

static struct counter *need_counter(struct tr_counters *counters, const struct tr_track *track)
{
	GPtrArray *all = counters->by_track;

	if (track->index >= all->len)
		g_ptr_array_set_size(all, (int)track->index + 1);
	if (!all->pdata[track->index])
		all->pdata[track->index] =
			g_memdup2(&(struct counter){ .track = track }, sizeof(struct counter));
	return all->pdata[track->index];
}

static void on_value(void *data, const struct tr_span *span)
{
	struct tr_counters *counters = data;
	const struct tr_scope *selection = counters->selection;
	struct counter *counter;

	if (!span->track || span->start_ns > selection->to_ns)
		return;

	/* A value that is not selected still ends the one before. */
	counter = need_counter(counters, span->track);
	end_level(counters, counter, span->start_ns);
	if (!tr_scope_has_cpu(selection, span->cpu) ||
	    !tr_scope_has_thread(selection, span->thread))
		return;

	if (span->start_ns >= selection->from_ns)
		add_value(counter, span);
	counter->holds = span->start_ns >= counters->blind_ns;
	counter->level = span->value;
	counter->since_ns = span->start_ns;
	if (!counter->listed)
		g_ptr_array_add(counters->holding, counter);
	counter->listed = true;
}

static void on_gap(void *data, struct tr_cursor *cursor, const struct tr_event *event,
		   const struct tr_thread *thread)
{
	struct tr_counters *counters = data;

	counters->blind_ns = MAX(counters->blind_ns, event->gap.end_ns);
	for (unsigned int i = 0; i < counters->holding->len; i++) {
		struct counter *counter = counters->holding->pdata[i];

		end_level(counters, counter, event->ts_ns);
		counter->listed = false;
	}
	g_ptr_array_set_size(counters->holding, 0);
}

struct tr_counters *tr_counters_new(const struct tr_scope *selection)
{
	struct tr_counters *counters = g_new0(struct tr_counters, 1);

	counters->selection = selection;
	counters->by_track = g_ptr_array_new_with_free_func(g_free);
	counters->holding = g_ptr_array_new();
	return counters;
}

struct tr_sink tr_counters_get_sink(struct tr_counters *counters)
{
	return (struct tr_sink){ .data = counters,
				 .spans = tr_kinds_of_shape(TR_COUNTER),
				 .span = on_value,
				 .events = TR_BIT(TR_EVENT_GAP),
				 .event = on_gap };
}

void tr_counters_free(struct tr_counters *counters)
{
	if (!counters)
		return;

	g_ptr_array_unref(counters->by_track);
	g_ptr_array_unref(counters->holding);
	g_free(counters);
}

static void add_row(tr_report *report, const struct tr_profile *profile, struct counter *counter)
{
	const struct tr_track *track = counter->track;
	const struct tr_thread *leader = tr_track_get_process(track, profile->facts->threads,
							      counter->writer, counter->first_ns);
	const char *process = leader ? tr_thread_get_process_name(leader) : TR_UNNAMED;

	end_level(profile->counters, counter,
		  leader && leader->ended_ns >= counter->last_ns ? leader->ended_ns :
								   profile->facts->last_ns);
	*tr_rows_add(report->counters, struct tr_report_counter) = (struct tr_report_counter){
		.name = tr_report_keep_text(report, track->name),
		.unit = tr_report_keep_text(report, track->unit ?: tr_kinds[track->kind]->unit),
		.process = g_str_equal(process, TR_UNNAMED) ? NULL :
							      tr_report_keep_text(report, process),
		.pid = tr_unless_negative(track->pid),
		.cpu = tr_unless_negative(track->cpu),
		.count = (int64_t)counter->count,
		.first_ns = (int64_t)counter->first_ns,
		.last_ns = (int64_t)counter->last_ns,
		.min_at_ns = (int64_t)counter->min_at_ns,
		.max_at_ns = (int64_t)counter->max_at_ns,
		.first = counter->first,
		.last = counter->last,
		.min = counter->min,
		.max = counter->max,
		.mean = (double)(counter->sum / counter->count),
		.time_mean = counter->held_ns ? (double)(counter->area / counter->held_ns) : NAN,
	};
}

/* Of thousands of polled counters most never move, and those say least. */
static struct tr_rank rank_counter(const void *item)
{
	const struct tr_report_counter *row = item;

	return (struct tr_rank){ row->count + (row->min < row->max ? INT64_MAX / 2 : 0),
				 tr_known_or_zero(row->pid), row->name,
				 -tr_known_or_zero(row->cpu) };
}

void tr_report_add_counters(tr_report *report, const struct tr_profile *profile)
{
	const GPtrArray *all = profile->counters->by_track;

	report->counters = g_ptr_array_new_with_free_func(g_free);
	for (unsigned int i = 0; i < all->len; i++) {
		struct counter *counter = all->pdata[i];

		if (counter && counter->count)
			add_row(report, profile, counter);
	}
	tr_rows_sort(report->counters, rank_counter);
}
