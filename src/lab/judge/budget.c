/* SPDX-License-Identifier: MIT */
#include "lab/judge/budget.h"

#include "analysis/labels.h"
#include "base/suggest.h"
#include "base/text.h"
#include "base/units.h"
#include "lab/judge/check.h"
#include "query/report/report.h"
#include "query/why/why.h"

#include <math.h>

#define MAX_BUDGET_BYTES 300
#define EXAMPLES "'p99 wakeup of cyclictest under 200 us', 'cpu of logger under 5%' or 'no loss'"

static const struct figure {
	const char *word, *key, *unit;
	bool summed; /* over the rows that match; otherwise each must meet the limit */
} figures[] = {
	{ "p50", "p50_ns", "ns", false },    { "median", "p50_ns", "ns", false },
	{ "p90", "p90_ns", "ns", false },    { "p99", "p99_ns", "ns", false },
	{ "p99.9", "p999_ns", "ns", false }, { "p999", "p999_ns", "ns", false },
	{ "max", "max_ns", "ns", false },    { "worst", "max_ns", "ns", false },
	{ "mean", "mean_ns", "ns", false },  { "average", "mean_ns", "ns", false },
	{ "min", "min_ns", "ns", false },    { "total", "total_ns", "ns", true },
	{ "count", "count", "count", true }, { "cpu", "cpu_percent", "percent", true },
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
	const struct figure *figure; /* NULL for "no loss" */
	const char *kind;	     /* of latency; NULL for CPU usage */
	char *name;		     /* a pattern; NULL for all */
	const struct relation *relation;
	double limit;
};

struct measurement {
	double value;
	json_object *worst; /* a row of the report; NULL if none matches */
	unsigned int rows;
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

		budget->kind = *kind;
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

static json_object *rows_of(const tr_budget *budget, json_object *report)
{
	return tr_json_get(report, budget->kind ? "latencies" : "threads");
}

static bool is_of_kind(const tr_budget *budget, json_object *row)
{
	if (!tr_json_get(row, budget->figure->key))
		return false;
	return budget->kind ? g_str_equal(budget->kind, tr_json_get_string(row, "kind", "")) :
			      tr_json_get_int(row, "tid", 0) != 0;
}

static bool is_named(const tr_budget *budget, json_object *row)
{
	return !budget->name || tr_name_matches(budget->name, tr_json_get_string(row, "name", ""));
}

static struct measurement measure(const tr_budget *budget, json_object *report)
{
	json_object *rows = rows_of(budget, report);
	struct measurement found = { 0 };
	double worst = 0, sum = 0;

	for (size_t i = 0; i < tr_json_length(rows); i++) {
		json_object *row = tr_json_at(rows, i);
		double value = tr_json_get_number(row, budget->figure->key, 0);

		if (!is_of_kind(budget, row) || !is_named(budget, row))
			continue;
		if (!found.rows++ || (budget->relation->upper ? value > worst : value < worst)) {
			found.worst = row;
			worst = value;
		}
		sum += value;
	}
	found.value = budget->figure->summed ? sum : worst;
	return found;
}

static json_object *no_data_new(const tr_budget *budget, json_object *report)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	json_object *rows = rows_of(budget, report);
	const char *kind = budget->kind ? budget->kind : "CPU time";
	g_autofree char *near = NULL;

	for (size_t i = 0; i < tr_json_length(rows); i++)
		if (is_of_kind(budget, tr_json_at(rows, i)))
			g_ptr_array_add(
				names, (void *)tr_json_get_string(tr_json_at(rows, i), "name", ""));
	if (!names->len)
		return tr_check_new(
			budget->text, "fail", "no_data",
			"the trace has no %s at all; does the job record the events for it?", kind);

	near = tr_suggest_new(budget->name, (const char *const *)names->pdata, names->len);
	return tr_check_new(budget->text, "fail", "no_data", "the trace has no %s of '%s'%s", kind,
			    budget->name, near);
}

/* NULL if nothing was lost. */
static char *loss_words_new(json_object *report)
{
	json_object *loss = tr_json_get(report, "loss");
	const char *status = tr_json_get_string(loss, "status", "unknown");
	int64_t events = tr_json_get_int(loss, "events", 0);

	if (g_str_equal(status, "none"))
		return NULL;
	if (g_str_equal(status, "unknown"))
		return g_strdup("it is not known whether events were lost");
	return events ? g_strdup_printf("%" G_GINT64_FORMAT " events were lost", events) :
			g_strdup("events were lost");
}

/* The worst case of the worst row, seen from the thread that it held up. */
static json_object *explain(const tr_budget *budget, json_object *row, struct tr_trace *trace,
			    const struct tr_wait *wait)
{
	struct tr_why_query query = TR_WHY_QUERY_INIT;

	query.tid = (int32_t)tr_json_get_int(row, budget->kind ? "max_tid" : "tid", 0);
	if (budget->kind && g_str_equal(budget->kind, "wakeup")) {
		query.tid = (int32_t)tr_json_get_int(row, "id", 0);
		query.worst_wakeup = true;
	} else if (budget->kind) {
		query.to_ns = tr_json_get_int(row, "max_at_ns", 0);
		query.from_ns = query.to_ns - tr_json_get_int(row, "max_ns", 0);
	}
	return query.tid > 0 ? tr_why_explain_trace(trace, &query, wait, NULL) : NULL;
}

static bool is_met(const tr_budget *budget, double value)
{
	if (value == budget->limit)
		return budget->relation->inclusive;
	return (value < budget->limit) == budget->relation->upper;
}

static char *finding_new(const tr_budget *budget, const struct measurement *found)
{
	g_autofree char *figure = tr_check_figure_new(found->value, budget->figure->unit);
	const char *name = tr_json_get_string(found->worst, "name", "");

	if (budget->figure->summed && found->rows > 1)
		return g_strdup_printf("measured %s in all, over %u that match", figure,
				       found->rows);
	if (found->rows > 1)
		return g_strdup_printf("measured %s for %s, the worst of %u that match", figure,
				       name, found->rows);
	return g_strdup_printf("measured %s for %s", figure, name);
}

json_object *tr_budget_judge(const tr_budget *budget, json_object *report, struct tr_trace *trace,
			     bool allow_loss, const struct tr_wait *wait)
{
	g_autofree char *loss = loss_words_new(report), *finding = NULL;
	struct measurement found;
	const char *reason = NULL;
	json_object *check;

	if (!budget->figure)
		return tr_check_new(budget->text, loss ? "fail" : "pass", loss ? "loss" : NULL,
				    "%s", loss ? loss : "nothing was lost");

	found = measure(budget, report);
	if (!found.worst)
		return no_data_new(budget, report);
	if (!is_met(budget, found.value))
		reason = "limit";
	else if (loss && !allow_loss)
		reason = "loss";

	finding = finding_new(budget, &found);
	check = tr_check_new(budget->text, reason ? "fail" : "pass", reason, "%s%s%s", finding,
			     loss ? ", which may be too low: " : "", loss ? loss : "");
	tr_json_set_number(check, "value", found.value, budget->kind ? 0 : 2);
	tr_json_set_number(check, "limit", budget->limit, budget->kind ? 0 : 2);
	tr_json_set_string(check, "unit", budget->figure->unit);
	tr_json_set_bool(check, "upper_limit", budget->relation->upper);
	if (!is_met(budget, found.value))
		tr_json_set(check, "why", explain(budget, found.worst, trace, wait));
	return check;
}
