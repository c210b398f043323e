/* SPDX-License-Identifier: MIT */
#include "lab/judge/budget.h"

#include "base/suggest.h"
#include "base/units.h"
#include "query/report/report.h"

#include <math.h>

#define MAX_BUDGET_BYTES 300
#define EXAMPLES                                                                   \
	"'p99 section of frame under 17 ms', 'count wakeup over 2 ms at most 3', " \
	"'no missed deadlines', 'cpu of logger under 5%' or 'no loss'"

/* The parts of a budget's pattern. The first limit ends a name, unless that is in quotes. */
#define REALTIME "(?<realtime>real-time )?"
#define KIND "(?: (?!of |over )(?<kind>missed deadlines?|\\w+))?(?: latency| time)?"
#define NAME "(?: of " REALTIME "(?<quote>['\"]?)(?<name>.+?)\\k<quote>)?"
#define OVER "(?:(?: over | above | ?> ?)(?<over>[0-9.]+ ?[^ <>0-9]*))?"
#define WORDS "under|below|over|above|at most|at least"
#define LIMIT "(?| (?<relation>" WORDS ") | ?(?<relation>[<>]=?) ?)(?<limit>[0-9.][^<>]*)"

#define OF_LATENCY(member) offsetof(struct tr_report_latency, member)

static const struct tr_budget_figure figures[] = {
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

static const struct tr_budget_relation relations[] = {
	{ "under", true, false },    { "below", true, false },	{ "<", true, false },
	{ "<=", true, true },	     { "at most", true, true }, { "over", false, false },
	{ "above", false, false },   { ">", false, false },	{ ">=", false, true },
	{ "at least", false, true },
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

	budget->misses = word && !g_ascii_strncasecmp(word, "missed ", strlen("missed "));
	if (budget->misses)
		return g_str_equal(budget->figure->word, "count") ||
		       tr_fail(error, TR_ERROR_USAGE,
			       "write 'no missed deadlines' or 'count missed deadlines at most N'");

	for (const char *const *kind = tr_latency_kinds; word && *kind; kind++) {
		g_autofree char *plural = g_strconcat(*kind, "s", NULL);

		budget->kind = tr_track_type_find(*kind);
		if (!g_ascii_strcasecmp(word, *kind) || !g_ascii_strcasecmp(word, plural))
			return true;
	}
	near = tr_suggest_new(word ? word : "", tr_latency_kinds,
			      g_strv_length((char **)tr_latency_kinds));
	tr_fail(error, TR_ERROR_USAGE, "'%.*s' must be followed by a kind of latency%s",
		(int)strcspn(budget->text, " "), budget->text, near);
	return tr_remedy(error, "the kinds are %s", all);
}

static bool parse_time(const char *text, int64_t *ns, GError **error)
{
	char *end;

	/* Elsewhere a bare number is seconds, which here would pass anything. */
	g_ascii_strtod(text, &end);
	if (!end[strspn(end, " ")])
		return tr_fail(error, TR_ERROR_USAGE, "%s needs a unit, such as us", text);
	return tr_duration_parse(text, ns, error);
}

static bool parse_limit(tr_budget *budget, const char *text, GError **error)
{
	const char *unit = budget->figure->unit;
	bool percent = g_str_equal(unit, "percent");
	int64_t ns = 0;
	char *end;

	if (g_str_equal(unit, "ns")) {
		if (!parse_time(text, &ns, error))
			return false;
		budget->limit = (double)ns;
		return true;
	}

	budget->limit = g_ascii_strtod(text, &end);
	end += strspn(end, " ");
	if (end != text && isfinite(budget->limit) && g_str_equal(end, percent ? "%" : ""))
		return true;
	if (percent)
		return tr_fail(error, TR_ERROR_USAGE, "'%s' is not a percentage, such as 5%%",
			       text);
	tr_fail(error, TR_ERROR_USAGE, "'%s' is not a number", text);
	return tr_remedy(error, "to limit slow cases, write 'count KIND over 2 ms at most 3' or "
				"'no KIND over 2 ms'");
}

static bool parse_over(tr_budget *budget, const char *text, GError **error)
{
	if (!text)
		return true;
	if (!budget->kind || !g_str_equal(budget->figure->word, "count")) {
		tr_fail(error, TR_ERROR_USAGE, "it has two limits");
		return tr_remedy(error, "'over TIME' goes with 'count KIND' and 'no KIND'; for a "
					"deadline, write 'no cycle of NAME over TIME'");
	}
	return parse_time(text, &budget->over_ns, error) &&
	       (budget->over_ns || tr_fail(error, TR_ERROR_USAGE, "'over' needs a time above 0"));
}

/* What was not understood would otherwise end up in the name, and show only after the run. */
static bool parse_name(tr_budget *budget, const GMatchInfo *match, GError **error)
{
	g_autofree char *quote = group_new(match, "quote"),
			*realtime = group_new(match, "realtime");

	budget->realtime = realtime;
	if (realtime && budget->kind && !(budget->kind->flags & TR_TRACK_BY_THREAD))
		return tr_fail(error, TR_ERROR_USAGE,
			       "'real-time' chooses threads, and %s has no row for each thread",
			       budget->kind->name);

	budget->name = group_new(match, "name");
	if (!budget->name)
		return true;
	g_strstrip(budget->name);
	if (*budget->name &&
	    (quote || !g_regex_match_simple("^['\"]|['\"]$|(^| )(" WORDS "|[<>]=?)( [0-9.]|$)",
					    budget->name, G_REGEX_CASELESS, 0)))
		return true;
	tr_fail(error, TR_ERROR_USAGE, "\"%s\" does not look like a name", budget->name);
	return tr_remedy(error, "if it is one, put it in quotes");
}

static bool parse_words(tr_budget *budget, GError **error)
{
	/* "no KIND over TIME" stands for "count KIND over TIME at most 0". */
	bool none = !g_ascii_strncasecmp(budget->text, "no ", strlen("no "));
	g_autoptr(GRegex) form = g_regex_new(none ? "^no" KIND NAME OVER "$" :
						    "^(?<figure>\\S+)" KIND NAME OVER LIMIT "$",
					     G_REGEX_CASELESS, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	g_autofree char *figure = NULL, *kind = NULL, *over = NULL, *relation = NULL, *limit = NULL;

	if (!g_regex_match(form, budget->text, 0, &match)) {
		tr_fail(error, TR_ERROR_USAGE, "it is not %s",
			none ? "'no KIND [of NAME] over TIME'" :
			       "FIGURE KIND [of NAME] under LIMIT");
		return tr_remedy(error, "write it like %s", EXAMPLES);
	}

	figure = none ? g_strdup("count") : group_new(match, "figure");
	kind = group_new(match, "kind");
	over = group_new(match, "over");
	relation = none ? g_strdup("at most") : group_new(match, "relation");
	limit = none ? g_strdup("0") : group_new(match, "limit");
	for (size_t i = 0; i < G_N_ELEMENTS(relations); i++)
		if (!g_ascii_strcasecmp(relation, relations[i].words))
			budget->relation = &relations[i];
	if (!parse_figure(budget, figure, error) || !parse_kind(budget, kind, error) ||
	    !parse_name(budget, match, error) || !parse_over(budget, over, error) ||
	    !parse_limit(budget, limit, error))
		return false;

	/* A trace without a kind's events would look like one in which nothing happened. */
	if (none && !budget->misses && !over)
		return tr_fail(error, TR_ERROR_USAGE, "it needs a time, as in 'no %s over 2 ms'",
			       kind);
	if (!budget->limit && budget->relation->upper && !budget->relation->inclusive)
		return tr_fail(error, TR_ERROR_USAGE, "nothing is under 0; write 'at most 0'");
	return true;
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
