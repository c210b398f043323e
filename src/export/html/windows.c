/* Chooses the parts of a large trace that the page holds in full. */
#include "base/search.h"
#include "export/html/page.h"
#include "query/report/report.h"

#define MAX_WHOLE_EVENTS 300000
#define DETAIL_EVENTS 240000
#define EVENTS_A_MARK 256
#define DIAGNOSED_CASES 4 /* of each finding */
#define WAKEUP_CASES 10
#define LISTED_CASES 5 /* of each kind whose cases the page lists */
#define OTHER_CASES 2  /* of each other kind */

/* Appends the time of every EVENTS_A_MARK'th event of the page. */
static bool measure_density(const struct tr_html_page *page, GArray *marks, GError **error)
{
	g_autoptr(tr_cursor) cursor =
		tr_cursor_new(page->index->trace, page->from_ns, page->wait, error);
	struct tr_batch batch;
	uint64_t seen = 0;

	if (!cursor)
		return false;
	do {
		if (!tr_cursor_next(cursor, &batch, error))
			return false;
		for (size_t i = 0; i < batch.count; i++) {
			if (batch.events[i].ts_ns > page->to_ns)
				return true;
			if (!tr_event_is_derived(&batch.events[i]) && seen++ % EVENTS_A_MARK == 0)
				g_array_append_val(marks, batch.events[i].ts_ns);
		}
	} while (batch.count);
	return true;
}

/* The number of marks that are not after the time. */
static int64_t count_marks(const GArray *marks, uint64_t ts_ns)
{
	return (int64_t)tr_count_up_to(marks, sizeof(uint64_t), 0, ts_ns);
}

static void add_window(struct tr_html_page *page, const GArray *marks, int64_t first, int64_t last)
{
	struct tr_time_range window = {
		first > 0 ? g_array_index(marks, uint64_t, first - 1) : page->from_ns,
		last < (int64_t)marks->len ? g_array_index(marks, uint64_t, last) : page->to_ns,
	};

	g_array_append_val(page->windows, window);
}

/* A case with more events than its share keeps its two ends. */
static void add_case(struct tr_html_page *page, const GArray *marks, struct tr_time_range times,
		     int64_t share)
{
	int64_t first = count_marks(marks, times.from_ns);
	int64_t last = count_marks(marks, times.to_ns);
	int64_t margin = MAX((share - (last - first)) / 2, share / 8);

	if (last - first <= share) {
		add_window(page, marks, first - margin, last + margin);
		return;
	}
	add_window(page, marks, first - share / 4, first + share / 4);
	add_window(page, marks, last - share / 4, last + share / 4);
}

static int compare_windows(const void *left, const void *right)
{
	const struct tr_time_range *a = left, *b = right;

	return (a->from_ns > b->from_ns) - (a->from_ns < b->from_ns);
}

static void merge_windows(GArray *windows)
{
	struct tr_time_range *all = (struct tr_time_range *)windows->data;
	unsigned int kept = 0;

	g_array_sort(windows, compare_windows);
	for (unsigned int i = 1; i < windows->len; i++) {
		if (all[i].from_ns <= all[kept].to_ns)
			all[kept].to_ns = MAX(all[kept].to_ns, all[i].to_ns);
		else
			all[++kept] = all[i];
	}
	g_array_set_size(windows, kept + 1);
}

static void list_diagnosed_cases(const tr_diagnosis *diagnosis, GArray *cases)
{
	for (unsigned int i = 0; diagnosis && i < diagnosis->findings->len; i++) {
		const GArray *groups =
			g_array_index(diagnosis->findings, struct tr_finding, i).groups;

		for (unsigned int n = 0; n < MIN(groups->len, DIAGNOSED_CASES); n++) {
			const struct tr_case *worst =
				g_array_index(groups, struct tr_case_group, n).worst;
			struct tr_time_range times = { worst->from_ns, worst->to_ns };

			g_array_append_val(cases, times);
		}
	}
}

static void add_worst_cases(struct tr_html_page *page, const GArray *marks, const tr_report *report)
{
	g_autoptr(GArray) cases = g_array_new(false, false, sizeof(struct tr_time_range));

	list_diagnosed_cases(page->diagnosis, cases);
	for (size_t k = 0; tr_latency_types[k]; k++) {
		const struct tr_track_type *kind = tr_latency_types[k];
		g_autoptr(GPtrArray) rows = tr_report_worst_new(report, kind);
		unsigned int most = kind == tr_kinds[TR_SPAN_WAKEUP] ? WAKEUP_CASES :
				    tr_html_lists_cases(kind)	     ? LISTED_CASES :
								       OTHER_CASES;

		for (unsigned int i = 0; i < MIN(rows->len, most); i++) {
			const struct tr_report_latency *row = rows->pdata[i];
			struct tr_time_range times = { row->max_at_ns - row->max_ns,
						       row->max_at_ns };

			g_array_append_val(cases, times);
		}
	}
	for (unsigned int i = 0; i < cases->len; i++)
		add_case(page, marks, g_array_index(cases, struct tr_time_range, i),
			 DETAIL_EVENTS / EVENTS_A_MARK / cases->len);
	if (!cases->len)
		add_window(page, marks, 0, DETAIL_EVENTS / EVENTS_A_MARK);
	merge_windows(page->windows);
}

bool tr_html_choose_windows(struct tr_html_page *page, const tr_report *report, GError **error)
{
	g_autoptr(GArray) marks = g_array_new(false, false, sizeof(uint64_t));

	/* A selection can count fewer events than the page shows. */
	if ((report->info.events > MAX_WHOLE_EVENTS || report->selection) &&
	    !measure_density(page, marks, error))
		return false;
	page->whole = marks->len <= MAX_WHOLE_EVENTS / EVENTS_A_MARK + 1;
	if (page->whole)
		add_window(page, marks, 0, marks->len);
	else
		add_worst_cases(page, marks, report);
	return true;
}

bool tr_html_has_detail(const struct tr_html_page *page, uint64_t from_ns, uint64_t to_ns)
{
	const struct tr_time_range *windows = (const struct tr_time_range *)page->windows->data;

	for (unsigned int i = 0; i < page->windows->len && windows[i].from_ns <= to_ns; i++) {
		if (from_ns <= windows[i].to_ns)
			return true;
	}
	return false;
}
