/* SPDX-License-Identifier: MIT */
#include "lab/judge/verdict.h"

#include "analysis/labels.h"
#include "base/suggest.h"
#include "base/text.h"
#include "query/diagnose/diagnose.h"
#include "query/report/boards.h"
#include "query/report/periodic.h"
#include "query/why/why.h"

#include <math.h>

#define LAST_REALTIME_PRIO 99

/* A row of the report that has the budget's figure. */
struct candidate {
	const char *name;
	const struct tr_track_type *kind; /* of a latency; otherwise NULL */
	double value;
	struct tr_why_query question; /* on its worst case, seen from the thread that was held up */
};

struct measurement {
	double value;
	struct candidate worst;
	unsigned int rows; /* that match */
};

static void add_candidate(GArray *candidates, const char *name, double value, int64_t tid,
			  int64_t from_ns, int64_t to_ns)
{
	struct candidate candidate = { .name = name,
				       .value = value,
				       .question = TR_WHY_QUERY_INIT };

	candidate.question.tid = tid == TR_UNKNOWN ? TR_NO_TID : (int32_t)tid;
	if (to_ns) {
		candidate.question.from_ns = from_ns;
		candidate.question.to_ns = to_ns;
	}
	g_array_append_val(candidates, candidate);
}

static void add_latency(GArray *candidates, const tr_budget *budget,
			const struct tr_report_latency *row)
{
	int64_t value =
		budget->over_ns ? row->over : G_STRUCT_MEMBER(int64_t, row, budget->figure->offset);
	/* `why` finds a thread's worst wakeup by itself, and then tells what woke it too. */
	bool wakeup = row->kind == tr_kinds[TR_SPAN_WAKEUP];
	struct candidate *added;

	add_candidate(candidates, row->name, (double)value, row->max_tid,
		      row->max_at_ns - row->max_ns, wakeup ? 0 : row->max_at_ns);
	added = &g_array_index(candidates, struct candidate, candidates->len - 1);
	added->kind = row->kind;
	added->question.worst_wakeup = wakeup;
}

/* A cycle that never ends has missed its deadline too. */
static void add_periodic(GArray *candidates, const struct tr_report_periodic *row)
{
	struct tr_report_miss longest = { 0 };

	for (unsigned int i = 0; i < row->misses->len; i++) {
		const struct tr_report_miss *miss = row->misses->pdata[i];

		if (miss->response_ns > longest.response_ns)
			longest = *miss;
	}
	add_candidate(candidates, row->who.name, (double)(row->missed + row->overdue), row->who.tid,
		      longest.release_ns, longest.end_ns);
}

static void add_candidates(GArray *candidates, const tr_budget *budget, const tr_report *report)
{
	if (budget->misses) {
		for (unsigned int i = 0; i < report->periodic->len; i++)
			add_periodic(candidates, report->periodic->pdata[i]);
		return;
	}
	for (unsigned int i = 0; budget->kind && i < report->latencies->len; i++) {
		const struct tr_report_latency *row = report->latencies->pdata[i];

		if (row->kind == budget->kind)
			add_latency(candidates, budget, row);
	}
	for (unsigned int i = 0; !budget->kind && i < report->threads->len; i++) {
		const struct tr_report_thread *row = report->threads->pdata[i];

		if (row->who.tid > 0 && !isnan(row->cpu_percent))
			add_candidate(candidates, row->who.name, row->cpu_percent, row->who.tid, 0,
				      0);
	}
}

static void keep_realtime(GArray *candidates, const tr_report *report)
{
	g_autoptr(GHashTable) tids = g_hash_table_new(g_int64_hash, g_int64_equal);
	unsigned int kept = 0;

	for (unsigned int i = 0; i < report->threads->len; i++) {
		struct tr_report_thread *row = report->threads->pdata[i];

		if (row->prio != TR_UNKNOWN && row->prio <= LAST_REALTIME_PRIO)
			g_hash_table_add(tids, &row->who.tid);
	}
	for (unsigned int i = 0; i < candidates->len; i++) {
		struct candidate row = g_array_index(candidates, struct candidate, i);

		if (g_hash_table_contains(tids, &(int64_t){ row.question.tid }))
			g_array_index(candidates, struct candidate, kept++) = row;
	}
	g_array_set_size(candidates, kept);
}

/* Returns how many there were, real-time or not. Ids mean something only on their own board. */
static unsigned int gather(GArray *candidates, const tr_budget *budget, const tr_report *report)
{
	g_autoptr(GArray) own = g_array_new(false, false, sizeof(struct candidate));
	unsigned int count = 0;

	for (size_t i = 0; tr_report_get_board(report, i); i++)
		count += gather(candidates, budget, tr_report_get_board(report, i)->report);
	if (report->boards)
		return count;

	add_candidates(own, budget, report);
	count = own->len;
	if (budget->realtime)
		keep_realtime(own, report);
	for (unsigned int i = 0; i < own->len; i++)
		g_array_index(own, struct candidate, i).question.board = report->board;
	g_array_append_vals(candidates, own->data, own->len);
	return count;
}

static struct measurement measure(const tr_budget *budget, const GArray *candidates)
{
	struct measurement found = { 0 };
	double sum = 0;

	for (unsigned int i = 0; i < candidates->len; i++) {
		struct candidate row = g_array_index(candidates, struct candidate, i);

		if (budget->name && !tr_name_matches(budget->name, row.name))
			continue;
		if (!found.rows++ || (budget->relation->upper ? row.value > found.worst.value :
								row.value < found.worst.value))
			found.worst = row;
		sum += row.value;
	}
	found.value = budget->figure->summed ? sum : found.worst.value;
	return found;
}

static struct tr_lab_check *no_data_new(const tr_budget *budget, const GArray *candidates)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	const char *kind = budget->kind	  ? budget->kind->name :
			   budget->misses ? "periodic thread" :
					    "CPU time";
	const char *options = budget->kind   ? budget->kind->options :
			      budget->misses ? "--recipe realtime" :
					       "--events sched";
	g_autofree char *near = NULL;

	for (unsigned int i = 0; i < candidates->len; i++)
		g_ptr_array_add(names, (void *)g_array_index(candidates, struct candidate, i).name);
	if (!names->len)
		return tr_lab_check_new(
			budget->text, TR_LAB_FAIL, "no_data",
			"the trace has no %s at all; does the job record the events for it%s%s%s?",
			kind, options ? " (" : "", options ?: "", options ? ")" : "");

	near = tr_suggest_new(budget->name, (const char *const *)names->pdata, names->len);
	return tr_lab_check_new(budget->text, TR_LAB_FAIL, "no_data",
				"the trace has no %s %s '%s'%s", kind,
				budget->misses ? "called" : "of", budget->name, near);
}

/* NULL if nothing was lost. */
char *tr_lab_loss_words_new(const struct tr_loss *loss)
{
	int64_t events = tr_loss_events(loss);

	if (!tr_loss_count_details(loss))
		return loss->known ? NULL : g_strdup("it is not known whether events were lost");
	return events ? g_strdup_printf("%" G_GINT64_FORMAT " events were lost", events) :
			g_strdup("events were lost");
}

/*
 * A diagnosis of a thread has one limit for all its kinds of latency, so the budget's is passed on
 * only for the longest of those. NULL if it finds nothing, as `why` then says more.
 */
static json_object *diagnosis_new(const tr_budget *budget, const struct candidate *worst,
				  const tr_index *index, const struct tr_wait *wait)
{
	const char *kind = budget->kind ? budget->kind->name : "";
	bool is_section = g_str_equal(kind, "section");
	g_autofree char *tid = g_strdup_printf("%d", worst->question.tid);
	struct tr_diagnose_query query = { .section = is_section ? worst->name : NULL,
					   .thread = is_section ? NULL : tid,
					   .board = worst->question.board };
	g_autoptr(tr_diagnosis) diagnosis = NULL;

	if (is_section || g_str_equal(kind, "cycle"))
		query.over_ns = budget->figure->summed ? budget->over_ns : (int64_t)budget->limit;
	diagnosis = tr_diagnosis_new(index, &query, wait, NULL);
	return diagnosis && diagnosis->findings->len ? tr_diagnosis_to_json(diagnosis) : NULL;
}

static void explain(struct tr_lab_check *check, const tr_budget *budget,
		    const struct candidate *worst, struct tr_trace *trace,
		    const struct tr_wait *wait)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(tr_index) index =
		worst->question.tid > 0 ? tr_index_open_machines(trace, wait, &error) : NULL;
	g_autoptr(json_object) why =
		index ? tr_why_explain(index, &worst->question, wait, NULL) : NULL;
	g_autoptr(json_object) diagnosis =
		index && budget->relation->upper ? diagnosis_new(budget, worst, index, wait) : NULL;

	if (error) {
		g_autofree char *cause = tr_error_cause_new(error);
		g_autofree char *message =
			g_strdup_printf("%s; it cannot be explained: %s", check->message, cause);

		tr_string_replace(&check->message, message);
	}
	if (worst->kind) {
		g_autofree char *name = g_uri_escape_string(worst->name, NULL, false);

		check->view = g_strdup_printf("case=%s:%s", worst->kind->name, name);
	}
	tr_lab_check_set_why(check, why);
	tr_lab_check_set_diagnosis(check, diagnosis);
}

static bool is_met(const tr_budget *budget, double value)
{
	if (value == budget->limit)
		return budget->relation->inclusive;
	return (value < budget->limit) == budget->relation->upper;
}

static char *finding_new(const tr_budget *budget, const struct measurement *found)
{
	g_autofree char *figure = tr_lab_figure_text_new(found->value, budget->figure->unit);
	const char *board = found->worst.question.board;
	g_autofree char *name = g_strconcat(found->worst.name, board ? " on " : NULL, board, NULL);

	if (budget->figure->summed && found->rows > 1)
		return g_strdup_printf("measured %s in all, over %u that match", figure,
				       found->rows);
	if (found->rows > 1)
		return g_strdup_printf("measured %s for %s, the worst of %u that match", figure,
				       name, found->rows);
	return g_strdup_printf("measured %s for %s", figure, name);
}

static struct tr_lab_check *judge(const tr_budget *budget, const tr_report *report,
				  struct tr_trace *trace, bool allow_loss,
				  const struct tr_wait *wait)
{
	g_autofree char *loss = tr_lab_loss_words_new(&report->loss), *finding = NULL;
	g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(struct candidate));
	struct measurement found;
	const char *reason = NULL;
	struct tr_lab_check *check;

	if (!budget->figure)
		return tr_lab_check_new(budget->text, loss ? TR_LAB_FAIL : TR_LAB_PASS,
					loss ? "loss" : NULL, "%s",
					loss ? loss : "nothing was lost");

	if (gather(candidates, budget, report) && !candidates->len)
		return tr_lab_check_new(budget->text, TR_LAB_FAIL, "no_data",
					"none of the threads with this figure is real-time");
	found = measure(budget, candidates);
	if (!found.rows)
		return no_data_new(budget, candidates);
	if (!is_met(budget, found.value))
		reason = "limit";
	else if (loss && !allow_loss)
		reason = "loss";

	finding = finding_new(budget, &found);
	check = tr_lab_check_new(budget->text, reason ? TR_LAB_FAIL : TR_LAB_PASS, reason, "%s%s%s",
				 finding, loss ? ", which may be too low: " : "", loss ? loss : "");
	check->value = found.value;
	check->limit = budget->limit;
	check->unit = g_strdup(budget->figure->unit);
	check->upper_limit = TR_KNOWN_BOOL(budget->relation->upper);
	if (!is_met(budget, found.value))
		explain(check, budget, &found.worst, trace, wait);
	return check;
}

struct tr_lab_check *tr_budget_judge(const tr_budget *budget, const tr_report *report,
				     struct tr_trace *trace, bool allow_loss,
				     const struct tr_wait *wait, GError **error)
{
	struct tr_report_query query = TR_REPORT_QUERY_INIT;
	g_autoptr(tr_report) counted = NULL;

	if (!budget->over_ns)
		return judge(budget, report, trace, allow_loss, wait);

	/* A histogram would give this count only roughly. */
	query.over_ns = (uint64_t)budget->over_ns;
	counted = tr_report_new(trace, &query, wait, error);
	return counted ? judge(budget, counted, trace, allow_loss, wait) : NULL;
}
