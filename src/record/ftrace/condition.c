#include "record/ftrace/condition.h"

#include "analysis/cycle.h"
#include "analysis/labels.h"
#include "base/suggest.h"

#define MAX_CONDITION_BYTES 300
#define MIN_LIMIT_NS 1000
#define MAX_LIMIT_NS (INT64_C(1000000000) * 1000)
#define LAST_REALTIME_PRIO 99
#define EXAMPLES "'section of frame > 30ms', 'wakeup > 2ms' or 'missed deadline of control'"

/* A lab's 'no KIND over TIME' and 'max KIND under TIME' are taken too. */
#define NAME "(?: of (?<realtime>real-time )?(?<quote>['\"]?)(?<name>.+?)\\k<quote>)?"
#define KIND "(?<kind>\\w+)(?: latency| time)?" NAME
#define TIME "(?<limit>[^<>=]*)$"
#define MISSES "^(?:no |a )?missed[ _-]deadlines?" NAME "$"
#define OVER "^(?:no )?" KIND "(?: ?> ?| (?:over|above) (?=[0-9.]))" TIME
#define UNDER "^(?:max|worst) " KIND "(?: ?<=? ?| (?:under|below|at most) (?=[0-9.]))" TIME

bool tr_condition_is_meant(const char *text)
{
	return g_regex_match_simple("^\\s*(\\w+\\s*[<>]|[\\w.]+\\s+[^:\\s]|missed[_-]deadline)",
				    text, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static GMatchInfo *match_new(const char *pattern, const char *text)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	return g_regex_match(regex, text, 0, &match) ? g_steal_pointer(&match) : NULL;
}

static char *group_new(const GMatchInfo *match, const char *name)
{
	g_autofree char *text = g_match_info_fetch_named(match, name);

	return text && *g_strstrip(text) ? g_steal_pointer(&text) : NULL;
}

static bool parse_kind(tr_condition *condition, const GMatchInfo *match, GError **error)
{
	g_autofree char *word = group_new(match, "kind"), *near = NULL;
	g_autofree char *all = g_strjoinv(", ", (char **)tr_latency_kinds);

	for (const char *const *kind = tr_latency_kinds; *kind; kind++) {
		g_autofree char *plural = g_strconcat(*kind, "s", NULL);

		condition->kind = tr_kind_find(*kind);
		if (!g_ascii_strcasecmp(word, *kind) || !g_ascii_strcasecmp(word, plural))
			return true;
	}
	near = tr_suggest_new(word, tr_latency_kinds, g_strv_length((char **)tr_latency_kinds));
	tr_fail(error, TR_ERROR_USAGE, "--until: '%s' is no kind of latency%s", word, near);
	return tr_remedy(error, "the kinds are %s; for an event's field, write 'EVENT:EXPR'", all);
}

static bool parse_limit(tr_condition *condition, const GMatchInfo *match, GError **error)
{
	g_autofree char *limit = group_new(match, "limit");

	if (limit && !tr_duration_parse(limit, &condition->limit_ns, error))
		return false;
	/* Elsewhere a bare number is seconds, which here would wait for ever. */
	if (limit && g_ascii_isalpha(limit[strlen(limit) - 1]) &&
	    condition->limit_ns >= MIN_LIMIT_NS && condition->limit_ns <= MAX_LIMIT_NS)
		return true;
	return tr_fail(error, TR_ERROR_USAGE,
		       "--until: the limit needs a unit, and must be between 1us and 1000s");
}

static bool parse_words(tr_condition *condition, const char *text, GError **error)
{
	g_autoptr(GMatchInfo) match = match_new(MISSES, text);
	g_autofree char *realtime = NULL;

	condition->misses = match;
	match = match ?: match_new(UNDER, text) ?: match_new(OVER, text);
	if (!match) {
		tr_fail(error, TR_ERROR_USAGE,
			"--until: '%.100s' is not 'KIND [of NAME] > TIME', 'missed deadline', EVENT or 'EVENT:EXPR'",
			text);
		return tr_remedy(
			error,
			"write it like " EXAMPLES
			"; a percentile, a count or a share of the CPU is for a lab's budgets");
	}

	realtime = group_new(match, "realtime");
	condition->realtime = realtime;
	condition->name = group_new(match, "name");
	condition->kind = tr_track_type_get_kind(&tr_track_type_cycle);
	if (!condition->misses)
		return parse_kind(condition, match, error) && parse_limit(condition, match, error);
	if (!condition->name || !strpbrk(condition->name, "<>"))
		return true;

	tr_fail(error, TR_ERROR_USAGE, "--until: a missed deadline takes no limit");
	return tr_remedy(error, "for a deadline of your own, write 'cycle of NAME > TIME'");
}

tr_condition *tr_condition_parse(const char *text, const char *thread, GError **error)
{
	g_autoptr(tr_condition) condition = g_new0(tr_condition, 1);
	g_autoptr(GRegex) blanks = g_regex_new("\\s+", 0, 0, NULL);
	g_autofree char *words = NULL;

	if (strlen(text) > MAX_CONDITION_BYTES || !g_utf8_validate(text, -1, NULL)) {
		tr_fail(error, TR_ERROR_USAGE, "--until: this must be text of at most %d bytes",
			MAX_CONDITION_BYTES);
		return NULL;
	}

	words = g_strstrip(g_regex_replace_literal(blanks, text, -1, 0, " ", 0, NULL));
	condition->thread = g_strdup(thread);
	return parse_words(condition, words, error) ? g_steal_pointer(&condition) : NULL;
}

void tr_condition_free(tr_condition *condition)
{
	if (!condition)
		return;

	g_free(condition->name);
	g_free(condition->thread);
	g_free(condition);
}

const char *tr_condition_name_span(const tr_trace *trace, const struct tr_span *span)
{
	if (tr_kind_has(span->kind, TR_TRACK_BY_THREAD) && span->thread)
		return span->thread->name;
	return tr_span_get_name(trace, span->kind, span->id, span->name);
}

static bool is_thread(const char *wanted, const struct tr_thread *thread)
{
	guint64 tid;

	if (g_ascii_string_to_unsigned(wanted, 10, 1, INT32_MAX, &tid, NULL))
		return thread->tid == (int32_t)tid;
	return tr_name_matches(wanted, thread->name);
}

/* An interrupt merely falls on its thread, and 'tracerec mark' writes the user's sections. */
static bool is_own(const struct tr_span *span)
{
	return span->thread && span->thread->owner && !span->in_interrupt &&
	       !tr_kind_has(span->kind, TR_TRACK_HANDLER | TR_TRACK_OF_CPU | TR_TRACK_MARKED);
}

bool tr_condition_covers(const tr_condition *condition, const tr_trace *trace,
			 const struct tr_span *span)
{
	const struct tr_thread *thread = span->thread;

	if (span->kind != condition->kind || is_own(span))
		return false;
	if (condition->thread && !(thread && is_thread(condition->thread, thread)))
		return false;
	if (condition->realtime &&
	    !(thread && thread->prio != TR_NO_PRIO && thread->prio <= LAST_REALTIME_PRIO))
		return false;
	return !condition->name ||
	       tr_name_matches(condition->name, tr_condition_name_span(trace, span) ?:
							tr_span_id_text(span->kind, span->id).s);
}
