/* SPDX-License-Identifier: MIT */
#include "lab/judge/budget.h"

#include "analysis/labels.h"
#include "base/suggest.h"
#include "base/text.h"
#include "base/units.h"
#include "query/why/why.h"

#include <math.h>

#define MAX_BUDGET_BYTES 300
#define EXAMPLES "'p99 wakeup of cyclictest under 200 us', 'cpu of logger under 5%' or 'no loss'"

#define OF_LATENCY(member) offsetof(struct tr_report_latency, member)

static const struct figure {
	const char *word;
	size_t offset; /* of its int64_t in a latency; CPU usage is that of threads instead */
	const char *unit;
	bool summed; /* over the rows that match; otherwise each must meet the limit */
} figures[] = {
	{ "p50", OF_LATENCY(p50_ns), "ns", false },
	{ "median", OF_LATENCY(p50_ns), "ns", false },
	{ "p90", OF_LATENCY(p90_ns), "ns", false },
	{ "p99", OF_LATENCY(p99_ns), "ns", false },
	{ "p99.9", OF_LATENCY(p999_ns), "ns", false },
	{ "p999", OF_LATENCY(p999_ns), "ns", false },
	{ "max", OF_LATENCY(max_ns), "ns", false },
	{ "worst", OF_LATENCY(max_ns), "ns", false },
	{ "mean", OF_LATENCY(mean_ns), "ns", false },
	{ "average", OF_LATENCY(mean_ns), "ns", false },
	{ "min", OF_LATENCY(min_ns), "ns", false },
	{ "total", OF_LATENCY(total_ns), "ns", true },
	{ "count", OF_LATENCY(count), "count", true },
	{ "cpu", 0, "percent", true },
};

static const struct relation {
	const char *words;
	bool upper, inclusive;
} relations[] = {
	{ "under", true, false },    { "below", true, false },	{ "<", true, false },
	{ "<=", true, true },	     { "at most", true, true }, { "over", false, false },
	{ "above", false, false },   { ">", false, false },	{ ">=", false, true },
	{ "at least", false, true },
};

struct tr_budget {
	char *text;
	const struct figure *figure;	  /* NULL for "no loss" */
	const struct tr_track_type *kind; /* NULL for CPU usage */
	char *name;			  /* a pattern; NULL for all */
	const struct relation *relation;
	double limit;
};

/* A row of the report that has the budget's figure. */
struct candidate {
	const char *name;
	double value;
	const struct tr_report_latency *latency; /* or else */
	const struct tr_report_thread *thread;
};

struct measurement {
	double value;
	struct candidate worst;
	unsigned int rows; /* that match */
};

static char *group_new(const GMatchInfo *match, const char *name)
{
	char *text = g_match_info_fetch_named(match, name);

	if (text && !*text)
		g_clear_pointer(&text, g_free);
	return text;
}

static bool parse_figure(tr_budget *budget, const char *word, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(figures); i++) {
		budget->figure = &figures[i];
		if (!g_ascii_strcasecmp(word, figures[i].word))
			return true;
	}
	tr_fail(error, TR_ERROR_USAGE, "there is no figure '%s'", word);
	return tr_remedy(error, "use p50, p90, p99, p99.9, max, mean, min, total, count or cpu");
}

static bool parse_kind(tr_budget *budget, const char *word, GError **error)
{
	g_autofree char *all = g_strjoinv(", ", (char **)tr_latency_kinds), *near = NULL;

	if (g_str_equal(budget->figure->word, "cpu"))
		return !word || !g_ascii_strcasecmp(word, "usage") ||
		       tr_fail(error, TR_ERROR_USAGE, "write 'cpu of NAME', not 'cpu %s'", word);

	for (const char *const *kind = tr_latency_kinds; word && *kind; kind++) {
		g_autofree char *plural = g_strconcat(*kind, "s", NULL);

		budget->kind = tr_track_type_find(*kind);
		if (!g_ascii_strcasecmp(word, *kind) || !g_ascii_strcasecmp(word, plural))
			return true;
	}
	near = tr_suggest_new(word ? word : "", tr_latency_kinds,
			      g_strv_length((char **)tr_latency_kinds));
	tr_fail(error, TR_ERROR_USAGE, "'%s' must be followed by a kind of latency%s",
		budget->figure->word, near);
	return tr_remedy(error, "the kinds are %s", all);
}

static bool parse_limit(tr_budget *budget, const char *text, GError **error)
{
	const char *unit = budget->figure->unit;
	int64_t ns;
	char *end;

	budget->limit = g_ascii_strtod(text, &end);
	end += strspn(end, " ");
	if (g_str_equal(unit, "ns")) {
		/* Elsewhere a bare number is seconds, which here would pass anything. */
		if (!*end)
			return tr_fail(error, TR_ERROR_USAGE, "%s needs a unit, such as us", text);
		if (!tr_duration_parse(text, &ns, error))
			return false;
		budget->limit = (double)ns;
		return true;
	}
	if (end == text || !isfinite(budget->limit) || budget->limit < 0 ||
	    !g_str_equal(end, g_str_equal(unit, "percent") ? "%" : ""))
		return tr_fail(error, TR_ERROR_USAGE, "'%s' is not %s", text,
			       g_str_equal(unit, "percent") ? "a percentage, such as 5%" :
							      "a number");
	return true;
}

static bool parse_words(tr_budget *budget, GError **error)
{
	g_autoptr(GRegex) form = g_regex_new(
		"^(?<figure>\\S+)(?: (?!of )(?<kind>\\w+))?(?: latency| time)?"
		"(?: of (?<quote>['\"]?)(?<name>.+)\\k<quote>)?"
		"(?| (?<relation>under|below|over|above|at most|at least) | ?(?<relation>[<>]=?) ?)"
		"(?<limit>[0-9.].*)$",
		G_REGEX_CASELESS, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	g_autofree char *figure = NULL, *kind = NULL, *relation = NULL, *limit = NULL;

	if (!g_regex_match(form, budget->text, 0, &match)) {
		tr_fail(error, TR_ERROR_USAGE, "it is not FIGURE KIND [of NAME] under LIMIT");
		return tr_remedy(error, "write it like %s", EXAMPLES);
	}

	figure = group_new(match, "figure");
	kind = group_new(match, "kind");
	relation = group_new(match, "relation");
	limit = group_new(match, "limit");
	budget->name = group_new(match, "name");
	if (budget->name)
		g_strstrip(budget->name);
	for (size_t i = 0; i < G_N_ELEMENTS(relations); i++)
		if (!g_ascii_strcasecmp(relation, relations[i].words))
			budget->relation = &relations[i];
	return parse_figure(budget, figure, error) && parse_kind(budget, kind, error) &&
	       parse_limit(budget, limit, error);
}

tr_budget *tr_budget_parse(const char *text, GError **error)
{
	g_autoptr(tr_budget) budget = g_new0(tr_budget, 1);
	g_autoptr(GRegex) blanks = g_regex_new("\\s+", 0, 0, NULL);

	if (strlen(text) > MAX_BUDGET_BYTES || !g_utf8_validate(text, -1, NULL)) {
		tr_fail(error, TR_ERROR_USAGE, "a budget must be text of at most %d bytes",
			MAX_BUDGET_BYTES);
		return NULL;
	}

	budget->text = g_strstrip(g_regex_replace_literal(blanks, text, -1, 0, " ", 0, NULL));
	if (!g_ascii_strcasecmp(budget->text, "no loss") || parse_words(budget, error))
		return g_steal_pointer(&budget);
	g_prefix_error(error, "the budget '%s': ", budget->text);
	return NULL;
}

void tr_budget_free(tr_budget *budget)
{
	if (!budget)
		return;
	g_free(budget->text);
	g_free(budget->name);
	g_free(budget);
}

const char *tr_budget_get_text(const tr_budget *budget)
{
	return budget->text;
}

static GArray *candidates_new(const tr_budget *budget, const tr_report *report)
{
	GArray *candidates = g_array_new(false, false, sizeof(struct candidate));

	for (unsigned int i = 0; budget->kind && i < report->latencies->len; i++) {
		const struct tr_report_latency *row = report->latencies->pdata[i];
		int64_t value = G_STRUCT_MEMBER(int64_t, row, budget->figure->offset);
		struct candidate candidate = { row->name, (double)value, .latency = row };

		if (row->kind == budget->kind)
			g_array_append_val(candidates, candidate);
	}
	for (unsigned int i = 0; !budget->kind && i < report->threads->len; i++) {
		const struct tr_report_thread *row = report->threads->pdata[i];
		struct candidate candidate = { row->who.name, row->cpu_percent, .thread = row };

		if (row->who.tid > 0 && !isnan(row->cpu_percent))
			g_array_append_val(candidates, candidate);
	}
	return candidates;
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
	const char *kind = budget->kind ? budget->kind->name : "CPU time";
	g_autofree char *near = NULL;

	for (unsigned int i = 0; i < candidates->len; i++)
		g_ptr_array_add(names, (void *)g_array_index(candidates, struct candidate, i).name);
	if (!names->len)
		return tr_lab_check_new(
			budget->text, TR_LAB_FAIL, "no_data",
			"the trace has no %s at all; does the job record the events for it?", kind);

	near = tr_suggest_new(budget->name, (const char *const *)names->pdata, names->len);
	return tr_lab_check_new(budget->text, TR_LAB_FAIL, "no_data",
				"the trace has no %s of '%s'%s", kind, budget->name, near);
}

/* NULL if nothing was lost. */
static char *loss_words_new(const struct tr_loss *loss)
{
	int64_t events = tr_loss_events(loss);

	if (!tr_loss_count_details(loss))
		return loss->known ? NULL : g_strdup("it is not known whether events were lost");
	return events ? g_strdup_printf("%" G_GINT64_FORMAT " events were lost", events) :
			g_strdup("events were lost");
}

/* The worst case of the worst row, seen from the thread that it held up. */
static void explain(struct tr_lab_check *check, const struct candidate *row, struct tr_trace *trace,
		    const struct tr_wait *wait)
{
	const struct tr_report_latency *latency = row->latency;
	struct tr_why_query query = TR_WHY_QUERY_INIT;
	g_autoptr(json_object) why = NULL;

	if (!latency) {
		query.tid = (int32_t)row->thread->who.tid;
	} else if (latency->kind->flags & TR_TRACK_BY_THREAD) {
		query.tid = (int32_t)latency->id;
		query.worst_wakeup = true;
	} else if (latency->max_tid != TR_UNKNOWN) {
		query.tid = (int32_t)latency->max_tid;
		query.to_ns = latency->max_at_ns;
		query.from_ns = query.to_ns - latency->max_ns;
	}
	why = query.tid > 0 ? tr_why_explain_trace(trace, &query, wait, NULL) : NULL;
	tr_lab_check_set_why(check, why);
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
	const char *name = found->worst.name;

	if (budget->figure->summed && found->rows > 1)
		return g_strdup_printf("measured %s in all, over %u that match", figure,
				       found->rows);
	if (found->rows > 1)
		return g_strdup_printf("measured %s for %s, the worst of %u that match", figure,
				       name, found->rows);
	return g_strdup_printf("measured %s for %s", figure, name);
}

struct tr_lab_check *tr_budget_judge(const tr_budget *budget, const tr_report *report,
				     struct tr_trace *trace, bool allow_loss,
				     const struct tr_wait *wait)
{
	g_autofree char *loss = loss_words_new(&report->loss), *finding = NULL;
	g_autoptr(GArray) candidates = NULL;
	struct measurement found;
	const char *reason = NULL;
	struct tr_lab_check *check;

	if (!budget->figure)
		return tr_lab_check_new(budget->text, loss ? TR_LAB_FAIL : TR_LAB_PASS,
					loss ? "loss" : NULL, "%s",
					loss ? loss : "nothing was lost");

	candidates = candidates_new(budget, report);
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
		explain(check, &found.worst, trace, wait);
	return check;
}
