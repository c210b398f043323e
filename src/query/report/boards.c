/* SPDX-License-Identifier: MIT */
#include "query/report/boards.h"

#include "index/index.h"
#include "query/report/periodic.h"
#include "query/report/rows.h"
#include "query/report/stacks.h"
#include "trace/machines.h"

#define IN_ORDER SIZE_MAX

/* Each list, and the int64_t of its rows by which the largest come first. */
static const struct list {
	size_t offset, weight;
} lists[] = {
	{ offsetof(tr_report, latencies), IN_ORDER },
	{ offsetof(tr_report, cpus), IN_ORDER },
	{ offsetof(tr_report, processes), offsetof(struct tr_report_process, cpu_ns) },
	{ offsetof(tr_report, threads), offsetof(struct tr_report_thread, cpu_ns) },
	{ offsetof(tr_report, counts), IN_ORDER },
	{ offsetof(tr_report, messages), IN_ORDER },
	{ offsetof(tr_report, periodic), offsetof(struct tr_report_periodic, missed) },
	{ offsetof(tr_report, owners), IN_ORDER },
	{ offsetof(tr_report, user_events), offsetof(struct tr_report_user_event, count) },
	{ offsetof(tr_report, counters), IN_ORDER },
	{ offsetof(tr_report, profiles), IN_ORDER },
	{ offsetof(tr_report, functions), IN_ORDER },
	{ offsetof(tr_report, stacks), IN_ORDER },
	{ offsetof(tr_report, missing), IN_ORDER },
};

static int largest_first(const void *left, const void *right, void *offset)
{
	int64_t a = G_STRUCT_MEMBER(int64_t, *(void *const *)left, GPOINTER_TO_SIZE(offset));
	int64_t b = G_STRUCT_MEMBER(int64_t, *(void *const *)right, GPOINTER_TO_SIZE(offset));

	return (a < b) - (a > b);
}

static void join_list(tr_report *report, const struct list *list)
{
	GPtrArray **joined = &G_STRUCT_MEMBER(GPtrArray *, report, list->offset);
	const struct tr_report_board *board;

	g_clear_pointer(joined, g_ptr_array_unref);
	for (size_t i = 0; (board = tr_report_get_board(report, i)); i++) {
		const GPtrArray *own = G_STRUCT_MEMBER(GPtrArray *, board->report, list->offset);

		if (own && !*joined)
			*joined = g_ptr_array_new();
		for (unsigned int n = 0; own && n < own->len; n++) {
			g_ptr_array_add(*joined, own->pdata[n]);
			g_hash_table_insert(report->boards->by_row, own->pdata[n],
					    (void *)board->report->board);
		}
	}
	if (*joined && list->weight != IN_ORDER)
		g_ptr_array_sort_with_data(*joined, largest_first, GSIZE_TO_POINTER(list->weight));
}

void tr_report_join_rows(tr_report *report)
{
	g_hash_table_remove_all(report->boards->by_row);
	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
		join_list(report, &lists[i]);
	tr_report_sort_latencies(report->latencies);
	tr_report_sort_stacks(report->stacks);
	for (unsigned int i = 0; i < report->latencies->len; i++) {
		const struct tr_report_latency *row = report->latencies->pdata[i];

		if (row->without_own)
			g_hash_table_insert(report->boards->by_row, row->without_own,
					    (void *)tr_report_get_row_board(report, row));
	}
}

static void add_event_counts(tr_report *report, const tr_report *own, GHashTable *by_name)
{
	for (unsigned int i = 0; i < own->event_counts->len; i++) {
		const struct tr_report_event_count *counted = own->event_counts->pdata[i];
		struct tr_report_event_count *sum = g_hash_table_lookup(by_name, counted->name);

		if (!sum) {
			sum = tr_rows_add(report->event_counts, struct tr_report_event_count);
			sum->name = counted->name;
			g_hash_table_insert(by_name, (void *)sum->name, sum);
		}
		sum->count += counted->count;
	}
}

static void keep_if_shared(const char **text, const char *other)
{
	if (g_strcmp0(*text, other))
		*text = NULL;
}

static void add_info(struct tr_report_info *sum, const struct tr_report_info *own)
{
	keep_if_shared(&sum->kernel, own->kernel);
	keep_if_shared(&sum->arch, own->arch);
	sum->partial = sum->partial ?: own->partial;
	sum->cpus += own->cpus;
	sum->events += own->events;
	g_array_append_vals(sum->clock_steps, own->clock_steps->data, own->clock_steps->len);
	if (own->start_ns == TR_UNKNOWN)
		return;

	sum->start_ns =
		sum->start_ns == TR_UNKNOWN ? own->start_ns : MIN(sum->start_ns, own->start_ns);
	sum->end_ns = MAX(sum->end_ns, own->end_ns);
	sum->duration_ns = sum->end_ns - sum->start_ns;
	sum->common_from_ns = MAX(sum->common_from_ns, own->common_from_ns);
	sum->common_to_ns = MIN(sum->common_to_ns, own->common_to_ns);
}

/* A cut trace narrows its own board, and says nothing of one that is whole. */
static bool are_all_narrowed(const tr_report *report)
{
	const struct tr_report_board *board;

	for (size_t i = 0; (board = tr_report_get_board(report, i)); i++) {
		if (!board->report->selection)
			return false;
	}
	return true;
}

static void start_info(tr_report *report, const struct tr_trace *trace, const tr_report *first)
{
	const struct tr_trace_info *whole = tr_trace_get_info(trace);

	report->info = (struct tr_report_info){
		.path = first->info.path,
		.format = tr_report_keep_text(report, whole->format),
		.version = tr_report_keep_text(report, whole->version),
		.tracer = tr_report_keep_text(report, whole->tracer),
		.os = first->info.os,
		.kernel = first->info.kernel,
		.arch = first->info.arch,
		.clock = tr_report_keep_text(report, whole->clock),
		.clock_steps = g_array_new(false, false, sizeof(struct tr_clock_step)),
		.start_ns = TR_UNKNOWN,
		.end_ns = TR_UNKNOWN,
		.common_to_ns = INT64_MAX,
		.partial = tr_report_keep_text(report, whole->partial),
		.definitions = g_ptr_array_ref(first->info.definitions),
	};
	report->recording = whole->manifest ? tr_manifest_copy(whole->manifest) : NULL;
	report->deadline_ns = first->deadline_ns;
	report->wakeup_source = first->wakeup_source;
	if (!are_all_narrowed(report))
		return;

	report->selection = g_memdup2(first->selection, sizeof(*first->selection));
	g_array_ref(report->selection->cpus);
	g_array_ref(report->selection->pids);
	g_ptr_array_ref(report->selection->names);
}

static void add_figures(tr_report *report, const tr_report *own)
{
	add_info(&report->info, &own->info);
	keep_if_shared(&report->wakeup_source, own->wakeup_source);
	tr_loss_add_board(&report->loss, own->board, &own->loss);
	report->incomplete |= own->incomplete || report->info.partial;
	if (report->selection) {
		report->selection->from_ns =
			MIN(report->selection->from_ns, own->selection->from_ns);
		report->selection->to_ns = MAX(report->selection->to_ns, own->selection->to_ns);
	}
	for (size_t kind = 0; kind < TR_N_STACK_KINDS; kind++)
		report->samples[kind] += own->samples[kind];
	report->idle_samples += own->idle_samples;
	for (size_t kind = 0; kind < TR_MAX_TRACK_TYPES; kind++)
		report->left_out.latencies[kind] += own->left_out.latencies[kind];
	report->left_out.processes += own->left_out.processes;
	report->left_out.threads += own->left_out.threads;
	for (unsigned int i = 0; i < own->notes->len; i++) {
		g_autofree char *note = tr_board_sentence_new(own->board, own->notes->pdata[i]);

		g_ptr_array_add(report->notes, (void *)tr_report_keep_text(report, note));
	}
}

static void join(tr_report *report, const struct tr_trace *trace)
{
	g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
	g_autofree char *clocks = tr_trace_clock_text_new(trace);
	uint64_t error_ns = tr_trace_get_clock_error_ns(trace);
	const struct tr_report_board *board;

	report->boards->clock_error_ns = error_ns > INT64_MAX ? TR_UNKNOWN : (int64_t)error_ns;
	report->boards->clock_text = tr_report_keep_text(report, clocks);
	report->event_counts = g_ptr_array_new_with_free_func(g_free);
	report->notes = g_ptr_array_copy(report->boards->notes, NULL, NULL);
	g_ptr_array_add(report->notes, (void *)report->boards->clock_text);
	start_info(report, trace, tr_report_get_board(report, 0)->report);
	for (size_t i = 0; (board = tr_report_get_board(report, i)); i++) {
		add_figures(report, board->report);
		add_event_counts(report, board->report, by_name);
	}
	if (report->info.start_ns == TR_UNKNOWN ||
	    report->info.common_from_ns > report->info.common_to_ns)
		report->info.common_from_ns = report->info.common_to_ns = TR_UNKNOWN;
	g_ptr_array_sort_with_data(report->event_counts, largest_first,
				   GSIZE_TO_POINTER(offsetof(struct tr_report_event_count, count)));
	tr_report_join_rows(report);
}

static void board_free(void *data)
{
	tr_report_free(((struct tr_report_board *)data)->report);
	g_free(data);
}

void tr_report_boards_free(struct tr_report_boards *boards)
{
	if (!boards)
		return;
	g_ptr_array_unref(boards->all);
	g_ptr_array_unref(boards->notes);
	g_hash_table_unref(boards->by_row);
	g_free(boards);
}

static void add_note(tr_report *report, const char *board, const char *what, const char *why)
{
	g_autofree char *note = g_strdup_printf("%s %s: %s.", board, what, why);

	g_ptr_array_add(report->boards->notes, (void *)tr_report_keep_text(report, note));
}

/* Those that start with a board's name are among that board's notes. */
static void add_warnings(tr_report *report, const struct tr_trace *trace)
{
	const GPtrArray *warnings = tr_trace_get_info(trace)->warnings;

	for (unsigned int i = 0; i < warnings->len; i++) {
		const char *text = warnings->pdata[i];
		bool is_of_board = false;

		for (unsigned int n = 0; n < tr_trace_count_machines(trace); n++) {
			const char *board = tr_trace_get_board(trace, n);

			is_of_board |= g_str_has_prefix(text, board) && text[strlen(board)] == ':';
		}
		if (!is_of_board)
			g_ptr_array_add(report->boards->notes,
					(void *)tr_report_keep_text(report, text));
	}
}

/* A board that lacks the selected time or CPU is left out, and that is added to *misses. */
static bool add_board(tr_report *report, struct tr_trace *trace, unsigned int machine,
		      struct tr_report_query query, GError **misses, const struct tr_wait *wait,
		      GError **error)
{
	const struct tr_machine *entry =
		&g_array_index(tr_trace_get_info(trace)->machines, struct tr_machine, machine);
	struct tr_report_board board = {
		.machine = machine,
		.aligned_by = tr_report_keep_text(report, entry->aligned_by),
		.error_ns = entry->error_ns > INT64_MAX ? TR_UNKNOWN : (int64_t)entry->error_ns,
	};
	GError *cause = NULL;

	query.index = query.index ? query.index->machines[machine] : NULL;
	board.report = tr_report_new(tr_trace_get_machine(trace, machine), &query, wait, &cause);
	if (board.report) {
		g_ptr_array_add(report->boards->all, g_memdup2(&board, sizeof(board)));
	} else if (g_error_matches(cause, TR_ERROR, TR_ERROR_USAGE)) {
		add_note(report, tr_trace_get_board(trace, machine), "is left out", cause->message);
		tr_error_add_board(misses, tr_trace_get_board(trace, machine), cause);
	} else {
		g_propagate_error(error, cause);
		return false;
	}
	return true;
}

static bool check_found(const struct tr_report_selection *selection, GError **error)
{
	for (unsigned int i = 0; selection->pids && i < selection->pids->len; i++) {
		if (!g_hash_table_contains(selection->found,
					   &g_array_index(selection->pids, int, i)))
			return tr_fail(error, TR_ERROR_NOT_FOUND,
				       "no board has a thread or process with the id %d",
				       g_array_index(selection->pids, int, i));
	}
	for (unsigned int i = 0; selection->names && i < selection->names->len; i++) {
		if (!g_hash_table_contains(selection->found, selection->names->pdata[i]))
			return tr_fail(error, TR_ERROR_NOT_FOUND,
				       "no board has a thread or process named '%s'",
				       (const char *)selection->names->pdata[i]);
	}
	return true;
}

tr_report *tr_report_join_new(struct tr_trace *trace, const struct tr_report_query *query,
			      const struct tr_wait *wait, GError **error)
{
	const tr_manifest *manifest = tr_trace_get_info(trace)->manifest;
	g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);
	g_autoptr(tr_report) report = g_new0(tr_report, 1);
	struct tr_report_query asked = *query;
	g_autoptr(GError) misses = NULL;

	report->strings = g_string_chunk_new(4096);
	report->boards = g_new0(struct tr_report_boards, 1);
	report->boards->all = g_ptr_array_new_with_free_func(board_free);
	report->boards->notes = g_ptr_array_new();
	report->boards->by_row = g_hash_table_new(NULL, NULL);
	for (unsigned int i = 0; manifest && manifest->traces && i < manifest->traces->len; i++) {
		const struct tr_manifest_trace *listed = manifest->traces->pdata[i];

		if (listed->failure)
			add_note(report, listed->machine, "is missing", listed->failure);
	}
	add_warnings(report, trace);

	asked.selection.found = found;
	for (unsigned int i = 0; i < tr_trace_count_machines(trace); i++) {
		if (!add_board(report, trace, i, asked, &misses, wait, error))
			return NULL;
	}
	if (!report->boards->all->len) {
		g_propagate_error(error, g_steal_pointer(&misses));
		return NULL;
	}
	if (!check_found(&asked.selection, error))
		return NULL;

	join(report, trace);
	return g_steal_pointer(&report);
}
