/* Gathers the data of the page: the report, its explanations, the timeline and the events. */
#include "export/html/page.h"

#include "base/text.h"
#include "export/html/html.h"
#include "index/spans.h"
#include "query/report/boards.h"
#include "query/report/json.h"
#include "query/report/rows.h"
#include "query/timeline/slicer.h"
#include "query/why/why.h"

#include <inttypes.h>

#define EXPLAINED_ROWS 50	    /* of each kind */
#define MAX_ROWS TR_REPORT_MIN_ROWS /* of each kind of latency, and of threads and processes */
#define MAX_STACKS 20000

int32_t tr_html_add_string(struct tr_html_page *page, const char *text)
{
	void *number;

	if (g_hash_table_lookup_extended(page->numbers, text, NULL, &number))
		return GPOINTER_TO_INT(number);
	number = GUINT_TO_POINTER(g_hash_table_size(page->numbers));
	g_hash_table_insert(page->numbers, g_strdup(text), number);
	tr_json_push_string(page->strings, text);
	return GPOINTER_TO_INT(number);
}

bool tr_html_scan(const struct tr_html_page *page, uint64_t kinds,
		  void (*add)(void *data, const struct tr_span *span), void *data, GError **error)
{
	const struct tr_sink sink = {
		.data = data, .spans = kinds, .all_cut_spans = true, .span = add
	};

	return tr_index_replay(page->index, page->from_ns, page->to_ns, &sink, 1, page->wait,
			       error);
}

static bool was_interrupted(const GError *error)
{
	return g_error_matches(error, TR_ERROR, TR_ERROR_CANCELLED) ||
	       g_error_matches(error, TR_ERROR, TR_ERROR_TIMEOUT);
}

/* Gives the row a "why", or a "no_why" that says why not. */
static bool explain(const struct tr_html_page *page, const struct tr_report_latency *latency,
		    json_object *row, GError **error)
{
	struct tr_why_query query = TR_WHY_QUERY_INIT;
	g_autoptr(GError) cause = NULL;
	g_autofree char *reason = NULL;
	json_object *why;

	query.tid = (int32_t)tr_known_or_zero(latency->max_tid);
	query.to_ns = latency->max_at_ns;
	query.from_ns = query.to_ns - latency->max_ns;
	if (query.tid <= 0 || query.from_ns == query.to_ns)
		return true;
	query.worst_wakeup = latency->kind == tr_kinds[TR_SPAN_WAKEUP];
	query.board = page->index->board;
	why = tr_why_explain(page->index->machines[0], &query, page->wait, &cause);
	if (why) {
		tr_json_set(row, "why", why);
	} else if (was_interrupted(cause)) {
		g_propagate_error(error, g_steal_pointer(&cause));
		return false;
	} else {
		reason = tr_error_cause_new(cause);
		tr_json_set_string(row, "no_why", reason);
	}
	return true;
}

/* A row keeps its totals, but its worst case becomes that of the threads that are not own. */
static void *pass_over_own_cases(const void *original, void *unused)
{
	struct tr_report_latency *row = g_memdup2(original, sizeof(*row));
	const struct tr_report_latency *others = row->without_own;

	if (others) {
		row->max_ns = others->max_ns;
		row->max_at_ns = others->max_at_ns;
		row->max_cpu = others->max_cpu;
		row->max_tid = others->max_tid;
		row->max_owner = TR_OWNER_NONE;
	}
	return row;
}

static int own_last(const void *left, const void *right)
{
	return !!(*(const struct tr_report_latency *const *)left)->max_owner -
	       !!(*(const struct tr_report_latency *const *)right)->max_owner;
}

static json_object *add_latency(json_object *rows, struct tr_report_latency latency)
{
	const struct tr_report_latency *others = g_steal_pointer(&latency.without_own);
	json_object *row = tr_report_latency_to_json(&latency);

	if (others)
		tr_json_set_int(row, "own_count", latency.count - others->count);
	tr_json_push(rows, row);
	return row;
}

/* Keeps the worst rows of each kind. A file also explains the worst of those. */
static bool add_explanations(const struct tr_html_page *page, const tr_report *report,
			     json_object *kept, json_object *left_out, GError **error)
{
	size_t count = report->latencies->len;

	for (size_t k = 0; tr_latency_types[k]; k++) {
		g_autoptr(GPtrArray) lent =
			tr_report_latencies_new(report, tr_latency_types[k], TR_SORT_MAX);
		g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(g_free);

		g_ptr_array_extend(rows, lent, pass_over_own_cases, NULL);
		tr_report_sort_latencies(rows);
		g_ptr_array_sort(rows, own_last);
		for (unsigned int i = 0; i < MIN(rows->len, MAX_ROWS); i++) {
			const struct tr_report_latency *latency = rows->pdata[i];
			json_object *row = add_latency(kept, *latency);

			if (page->is_file && i < EXPLAINED_ROWS &&
			    !explain(page, latency, row, error))
				return false;
		}
	}
	for (unsigned int kind = 0; tr_kinds[kind]; kind++)
		count += report->left_out.latencies[kind];
	tr_json_set_int(left_out, "latencies", (int64_t)(count - tr_json_length(kept)));
	return true;
}

static struct tr_rank rank_by_weight(const void *item)
{
	const struct tr_report_stack *row = item;

	return (struct tr_rank){ row->weight, row->blocked_ns, row->who.name,
				 tr_known_or_zero(row->who.tid) };
}

static bool add_report(const struct tr_html_page *page, const tr_report *report, json_object *data,
		       GError **error)
{
	json_object *left_out = tr_json_set_object(data, "rows_left_out");
	g_autoptr(GPtrArray) none = g_ptr_array_new(), stacks = g_ptr_array_new();
	tr_report frame = *report;
	json_object *shown;

	frame.latencies = frame.processes = frame.threads = frame.functions = frame.stacks = none;
	shown = tr_report_to_json(&frame);
	tr_json_set(data, "report", shown);
	json_object_object_del(shown, "threads");
	json_object_object_del(shown, "hot_functions");
	tr_json_set(shown, "profiles", tr_report_profiles_to_json(report, 0));
	if (tr_json_get(tr_json_get(shown, "recording"), "own_threads"))
		json_object_object_del(tr_json_get(shown, "recording"), "own_threads");

	g_ptr_array_extend(stacks, report->stacks, NULL, NULL);
	if (stacks->len > MAX_STACKS)
		tr_rows_sort(stacks, rank_by_weight);
	tr_json_set(shown, "stacks",
		    tr_report_rows_to_json(stacks, tr_report_stack_to_json, MAX_STACKS));
	tr_json_set_int(left_out, "stacks", stacks->len - MIN(stacks->len, MAX_STACKS));
	tr_json_set(shown, "processes",
		    tr_report_rows_to_json(report->processes, tr_report_process_to_json, MAX_ROWS));
	tr_json_set_int(left_out, "processes",
			(int64_t)(report->left_out.processes + report->processes->len -
				  MIN(report->processes->len, MAX_ROWS)));
	return add_explanations(page, report, tr_json_get(shown, "latencies"), left_out, error);
}

static bool is_time(const char *key)
{
	return g_str_has_suffix(key, "at_ns") || g_str_equal(key, "from_ns") ||
	       g_str_equal(key, "to_ns") || g_str_equal(key, "start_ns") ||
	       g_str_equal(key, "end_ns");
}

/* JavaScript's numbers are exact only for 104 days of nanoseconds. */
static void shift_times(json_object *value, int64_t origin_ns)
{
	for (size_t i = 0; i < tr_json_length(value); i++)
		shift_times(tr_json_at(value, i), origin_ns);
	if (!json_object_is_type(value, json_type_object))
		return;
	json_object_object_foreach(value, key, member) {
		if (json_object_is_type(member, json_type_int) && is_time(key))
			json_object_set_int64(member,
					      MAX(json_object_get_int64(member), 0) - origin_ns);
		else if (!g_str_equal(key, "event_counts"))
			shift_times(member, origin_ns);
	}
}

static void add_frame(const struct tr_html_page *page, const tr_report *report, json_object *data)
{
	json_object *activities = tr_json_set_array(data, "activities");
	json_object *states = tr_json_set_array(data, "states");
	g_autofree char *origin = g_strdup_printf("%" PRIu64, page->from_ns);
	g_autoptr(GString) word = g_string_new(NULL);

	tr_json_set_string(data, "origin", origin);
	tr_json_set_int(data, "duration_ns", (int64_t)(page->to_ns - page->from_ns));
	tr_shell_append(word, report->info.path);
	if (report->board)
		tr_shell_append(g_string_append(word, " --board "), report->board);
	if (report->info.partial)
		g_string_append(word, " --partial");
	for (unsigned int i = 0; i < report->info.definitions->len; i++) {
		g_string_append(word, " --define-section ");
		tr_shell_append(word, report->info.definitions->pdata[i]);
	}
	tr_json_set_string(data, "argument", word->str);
	for (unsigned int state = 0; state < TR_N_THREAD_STATES; state++)
		tr_json_push_string(states, tr_thread_state_name(state));
	for (unsigned int activity = 0; activity < TR_N_ACTIVITIES; activity++)
		tr_json_push_string(activities, tr_activity_names[activity]);
}

static void add_windows(const struct tr_html_page *page, json_object *data)
{
	json_object *windows = tr_json_set_array(data, "windows");

	tr_json_set_bool(data, "whole", page->whole);
	for (unsigned int i = 0; i < page->windows->len; i++) {
		struct tr_time_range window = g_array_index(page->windows, struct tr_time_range, i);
		json_object *row = tr_json_push_object(windows);

		tr_json_set_int(row, "from_ns", (int64_t)window.from_ns);
		tr_json_set_int(row, "to_ns", (int64_t)window.to_ns);
	}
}

static struct tr_html_page page_of(const tr_index *index, const tr_report *report,
				   const struct tr_wait *wait)
{
	const struct tr_report_selection *selection = report->selection;

	return (struct tr_html_page){
		.index = index,
		.wait = wait,
		.from_ns = selection ? selection->from_ns :
				       (uint64_t)tr_known_or_zero(report->info.start_ns),
		.to_ns = selection ? selection->to_ns :
				     (uint64_t)tr_known_or_zero(report->info.end_ns),
		.deadline_ns = report->deadline_ns,
	};
}

static bool add_files_part(struct tr_html_page *page, const tr_report *report, json_object *data,
			   GError **error)
{
	page->strings = tr_json_set_array(data, "strings");
	if (!tr_html_choose_windows(page, report, error) || !tr_html_add_events(page, data, error))
		return false;
	add_windows(page, data);
	return true;
}

/* `report` is of the page's board alone. */
static bool add_board(struct tr_html_page page, const tr_report *report, json_object *data,
		      GError **error)
{
	g_autoptr(GArray) windows = g_array_new(false, false, sizeof(struct tr_time_range));
	g_autoptr(GHashTable) numbers =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	page.windows = windows;
	page.numbers = numbers;
	add_frame(&page, report, data);
	return (!page.is_file || add_files_part(&page, report, data, error)) &&
	       add_report(&page, report, data, error) && tr_html_add_tracks(&page, data, error) &&
	       tr_html_add_cases(&page, data, error) && tr_html_add_calls(&page, data, error);
}

/* The first board fills the document itself, and each other one of "others". */
static bool add_boards(struct tr_html_page page, const tr_report *report, json_object *data,
		       GError **error)
{
	json_object *others = tr_json_set_array(data, "others");
	const struct tr_report_board *board;

	tr_json_set_string(data, "clocks", report->boards->clock_text);
	tr_json_set(data, "board_notes", tr_json_strings_new(report->boards->notes));
	for (size_t i = 0; (board = tr_report_get_board(report, i)); i++) {
		json_object *own = i ? tr_json_push_object(others) : data;

		page.index = page.index->machines[board->machine];
		tr_json_set_string(own, "board", page.index->board);
		if (!add_board(page, board->report, own, error))
			return false;
	}
	return true;
}

static json_object *data_new(struct tr_html_page page, const tr_report *report, GError **error)
{
	g_autoptr(json_object) data =
		page.is_file ? json_object_new_object() : tr_json_document_new("overview/1");

	if (!(report->boards ? add_boards : add_board)(page, report, data, error))
		return NULL;
	if (page.diagnosis)
		tr_json_set(data, "diagnosis", tr_diagnosis_to_json(page.diagnosis));
	shift_times(data, (int64_t)page.from_ns);
	return g_steal_pointer(&data);
}

json_object *tr_html_overview_new(const struct tr_index *index, const tr_report *report,
				  const struct tr_wait *wait, GError **error)
{
	return data_new(page_of(index, report, wait), report, error);
}

json_object *tr_html_data_new(const tr_index *index, const tr_report *report,
			      const tr_diagnosis *diagnosis, const struct tr_wait *wait,
			      GError **error)
{
	struct tr_html_page page = page_of(index, report, wait);

	page.is_file = true;
	page.diagnosis = diagnosis;
	return data_new(page, report, error);
}
