/* SPDX-License-Identifier: MIT */
#include "query/report/periodic.h"

#include "analysis/cycle.h"
#include "analysis/histogram.h"
#include "query/report/rows.h"

/* Neighbouring cycles with one period. */
struct run {
	int64_t period_ns, relative, cycles;
	const char *paced_by;
};

struct thread_sums {
	const struct tr_thread *thread;
	struct run run, longest_run;
	int64_t period_changes, missed, skipped, overdue;
	uint64_t first_ns, last_ns;
	uint64_t late_start_ns, late_end_ns; /* of the last cycle if it overran its period, or 0 */
	struct tr_histogram response, execution, delay, jitter;
	GArray *misses; /* of struct tr_report_miss */
};

struct tr_periodic_sums {
	const struct tr_scope *selection;
	uint64_t deadline_ns;
	GHashTable *threads; /* struct thread_sums by struct tr_thread */
};

static void thread_sums_free(void *data)
{
	struct thread_sums *sums = data;

	tr_histogram_clear(&sums->response);
	tr_histogram_clear(&sums->execution);
	tr_histogram_clear(&sums->delay);
	tr_histogram_clear(&sums->jitter);
	g_array_unref(sums->misses);
	g_free(sums);
}

static struct thread_sums *sums_of(struct tr_periodic_sums *all, const struct tr_span *span)
{
	struct thread_sums *sums = g_hash_table_lookup(all->threads, span->thread);

	if (!sums) {
		sums = g_new0(struct thread_sums, 1);
		sums->thread = span->thread;
		sums->first_ns = span->start_ns;
		sums->misses = g_array_new(false, false, sizeof(struct tr_report_miss));
		g_hash_table_insert(all->threads, (void *)span->thread, sums);
	}
	return sums;
}

static void add_miss(struct thread_sums *sums, const struct tr_span *span)
{
	struct tr_report_miss miss = { .release_ns = (int64_t)span->start_ns,
				       .end_ns = (int64_t)span->end_ns,
				       .response_ns = (int64_t)(span->end_ns - span->start_ns),
				       .delay_ns = span->args[TR_CYCLE_DELAY_NS],
				       .execution_ns = span->args[TR_CYCLE_EXECUTION_NS] };
	const struct tr_report_miss *kept = (void *)sums->misses->data;
	unsigned int shortest = 0;

	miss.waiting_ns = MAX(0, miss.response_ns - miss.delay_ns - miss.execution_ns);
	sums->missed++;
	if (sums->misses->len == TR_REPORT_MAX_MISSES) {
		for (unsigned int i = 1; i < sums->misses->len; i++)
			shortest = kept[i].response_ns <= kept[shortest].response_ns ? i : shortest;
		if (miss.response_ns <= kept[shortest].response_ns)
			return;
		g_array_remove_index(sums->misses, shortest);
	}
	g_array_append_val(sums->misses, miss);
}

static void follow_period(struct thread_sums *sums, const struct tr_span *span)
{
	int64_t period_ns = span->args[TR_CYCLE_PERIOD_NS];

	/* A period that was found anew is estimated anew. */
	if (!sums->run.cycles || ABS(period_ns - sums->run.period_ns) > period_ns / 50) {
		sums->period_changes += sums->run.cycles > 0;
		sums->run = (struct run){ .period_ns = period_ns,
					  .relative = span->args[TR_CYCLE_RELATIVE],
					  .paced_by = span->paced_by };
	}
	if (++sums->run.cycles > sums->longest_run.cycles)
		sums->longest_run = sums->run;
}

static void count_skipped(struct thread_sums *sums, const struct tr_span *span)
{
	uint64_t period_ns = (uint64_t)span->args[TR_CYCLE_PERIOD_NS];

	if (sums->late_end_ns && span->start_ns > sums->late_start_ns) {
		uint64_t periods =
			(span->start_ns - sums->late_start_ns + period_ns / 2) / period_ns;

		sums->skipped +=
			(int64_t)MIN(periods - (periods > 0),
				     (sums->late_end_ns - sums->late_start_ns) / period_ns);
	}
	sums->late_start_ns = span->start_ns;
	sums->late_end_ns = span->args[TR_CYCLE_MISSED] == 1 ? span->end_ns : 0;
}

static void on_cycle(void *data, const struct tr_span *span)
{
	struct tr_periodic_sums *all = data;
	uint64_t ns = span->end_ns - span->start_ns;
	bool late = ns > (all->deadline_ns ?: (uint64_t)span->args[TR_CYCLE_PERIOD_NS]);
	struct thread_sums *sums;

	if (!tr_scope_has_span(all->selection, span))
		return;

	sums = sums_of(all, span);
	count_skipped(sums, span);
	if (span->cut) {
		/* A thread that has left its loop takes a while to end. */
		sums->overdue += late && span->end_ns != span->thread->ended_ns;
		return;
	}

	follow_period(sums, span);
	sums->last_ns = span->end_ns;
	tr_histogram_add(&sums->response, ns, span->end_ns);
	tr_histogram_add(&sums->execution, span->args[TR_CYCLE_EXECUTION_NS], span->end_ns);
	tr_histogram_add(&sums->delay, span->args[TR_CYCLE_DELAY_NS], span->end_ns);
	if (span->args[TR_CYCLE_JITTER_NS] >= 0)
		tr_histogram_add(&sums->jitter, span->args[TR_CYCLE_JITTER_NS], span->end_ns);
	if (late)
		add_miss(sums, span);
}

struct tr_sink tr_periodic_sums_get_sink(struct tr_periodic_sums *sums)
{
	return (struct tr_sink){ .data = sums,
				 .spans = TR_BIT(tr_track_type_get_kind(&tr_track_type_cycle)),
				 .all_cut_spans = true,
				 .span = on_cycle };
}

struct tr_periodic_sums *tr_periodic_sums_new(const struct tr_scope *selection,
					      uint64_t deadline_ns)
{
	struct tr_periodic_sums *sums = g_new(struct tr_periodic_sums, 1);

	sums->selection = selection;
	sums->deadline_ns = deadline_ns;
	sums->threads = g_hash_table_new_full(NULL, NULL, NULL, thread_sums_free);
	return sums;
}

void tr_periodic_sums_free(struct tr_periodic_sums *sums)
{
	if (sums)
		g_hash_table_unref(sums->threads);
	g_free(sums);
}

static struct tr_report_spread spread_of(const struct tr_histogram *histogram)
{
	if (!histogram->count)
		return (struct tr_report_spread){ 0,	      TR_UNKNOWN, TR_UNKNOWN,
						  TR_UNKNOWN, TR_UNKNOWN, TR_UNKNOWN };
	return (struct tr_report_spread){
		.count = (int64_t)histogram->count,
		.min_ns = (int64_t)histogram->min_ns,
		.mean_ns = (int64_t)(histogram->total_ns / histogram->count),
		.p50_ns = (int64_t)tr_histogram_percentile(histogram, 500),
		.p99_ns = (int64_t)tr_histogram_percentile(histogram, 990),
		.max_ns = (int64_t)histogram->max_ns,
	};
}

static void add_row(tr_report *report, const struct thread_sums *sums, uint64_t deadline_ns)
{
	struct tr_report_periodic *row = tr_rows_add(report->periodic, struct tr_report_periodic);

	*row = (struct tr_report_periodic){
		.who = tr_report_who_of(report, sums->thread),
		.paced_by = tr_report_keep_text(report, sums->longest_run.paced_by),
		.relative = tr_unless_negative(sums->longest_run.relative),
		.period_ns = sums->longest_run.period_ns,
		.deadline_ns = (int64_t)deadline_ns ?: sums->longest_run.period_ns,
		.period_changes = sums->period_changes,
		.cycles = (int64_t)sums->response.count,
		.missed = sums->missed,
		.skipped = sums->skipped,
		.overdue = sums->overdue,
		.first_ns = (int64_t)sums->first_ns,
		.last_ns = (int64_t)sums->last_ns,
		.response = spread_of(&sums->response),
		.execution = spread_of(&sums->execution),
		.delay = spread_of(&sums->delay),
		.jitter = spread_of(&sums->jitter),
		.misses = g_ptr_array_new_with_free_func(g_free),
	};
	for (unsigned int i = 0; i < sums->misses->len; i++) {
		struct tr_report_miss *miss = tr_rows_add(row->misses, struct tr_report_miss);

		*miss = g_array_index(sums->misses, struct tr_report_miss, i);
		miss->who = row->who;
	}
}

static void row_free(void *row)
{
	g_ptr_array_unref(((struct tr_report_periodic *)row)->misses);
	g_free(row);
}

static struct tr_rank rank(const void *item)
{
	const struct tr_report_periodic *row = item;

	return (struct tr_rank){ row->missed, row->cycles, row->who.name, row->who.tid };
}

/* Timers' interrupts have no one name, but nearly all have this word in theirs. */
static void note_late_starts(tr_report *report)
{
	for (unsigned int i = 0; i < report->periodic->len; i++) {
		const struct tr_report_periodic *row = report->periodic->pdata[i];

		if (row->relative == TR_UNKNOWN &&
		    (strstr(row->paced_by, "timer") ||
		     g_str_equal(row->paced_by, TR_PACED_BY_INTERRUPT))) {
			g_ptr_array_add(
				report->notes,
				"Some cycles start at an interrupt that may be a timer's, so they leave out how late that came, and a very late one distorts the period. Record with --events sched,timer to start at the due time.");
			return;
		}
	}
}

void tr_report_add_periodic(tr_report *report, const struct tr_periodic_sums *sums)
{
	GHashTableIter iter;
	void *thread;

	report->periodic = g_ptr_array_new_with_free_func(row_free);
	g_hash_table_iter_init(&iter, sums->threads);
	while (g_hash_table_iter_next(&iter, NULL, &thread)) {
		if (((const struct thread_sums *)thread)->response.count)
			add_row(report, thread, sums->deadline_ns);
	}
	tr_rows_sort(report->periodic, rank);
	note_late_starts(report);
}
