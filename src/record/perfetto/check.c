#include "record/perfetto/check.h"

#include "base/suggest.h"
#include "base/text.h"
#include "base/units.h"
#include "board/catalog.h"
#include "record/perfetto/settings.h"
#include "trace/perfetto/sources.h"

#include <inttypes.h>
#include <string.h>

#define MAX_MISTAKES 100
#define MAX_NAMED_EVENTS 5000
#define MAX_SYNTAX_ROUNDS 20
#define OLD_PREFIX "com.google.perfetto."

struct mistake {
	unsigned int line;
	char *text;
};

struct checker {
	const struct tr_pfc_check *on;
	const struct tr_facts *facts;
	tr_pfc_node *config;
	GArray *mistakes;
	bool fatal; /* one of them cannot be mended by leaving something out */
};

void tr_pfc_modernise(tr_pfc_node *config, tr_plan *plan)
{
	g_autoptr(GPtrArray) names = tr_pfc_select(config, TR_PFC_SOURCES ".name");
	g_autoptr(GPtrArray) events = tr_pfc_select(config, TR_PFC_FTRACE ".event_names");
	g_autoptr(GPtrArray) hints = tr_pfc_select(config, "buffers.optimize_for");
	bool changed = events->len || hints->len;

	for (size_t i = 0; i < names->len; i++) {
		GString *name = ((tr_pfc_node *)names->pdata[i])->value;

		changed |= g_str_has_prefix(name->str, OLD_PREFIX) &&
			   g_string_replace(name, OLD_PREFIX, "linux.", 1);
	}
	for (size_t i = 0; i < events->len; i++) {
		tr_pfc_node *event = events->pdata[i];

		g_free(event->name);
		event->name = g_strdup("ftrace_events");
	}
	for (size_t i = 0; i < hints->len; i++)
		tr_pfc_free(hints->pdata[i]);
	if (changed)
		tr_plan_warn(plan,
			     "the config uses Perfetto's names of 2018, which were translated");
}

G_GNUC_PRINTF(3, 4)
static void complain(struct checker *checker, const tr_pfc_node *node, const char *format, ...)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autofree char *said = NULL;
	struct mistake mistake;
	va_list args;

	va_start(args, format);
	said = g_strdup_vprintf(format, args);
	va_end(args);
	if (node->line)
		g_string_printf(text, "%s:%u: ", checker->on->file, node->line);
	tr_text_append_printable(text, said, -1);
	mistake = (struct mistake){ node->line, g_strdup(text->str) };
	g_array_append_val(checker->mistakes, mistake);
}

static bool is_full(const struct checker *checker)
{
	return checker->mistakes->len >= MAX_MISTAKES;
}

static char *suggest_new(const char *wrong, const GPtrArray *names)
{
	return tr_suggest_new(wrong, (const char *const *)names->pdata, names->len);
}

/* Returns the node of the first line that the board's own parser rejects; it has said why. */
static tr_pfc_node *find_rejected(struct checker *checker, const char *said, const GPtrArray *lines)
{
	const char *at = strstr(said, "-:"), *why = at ? strstr(at, " error: ") : NULL;
	uint64_t line = why ? g_ascii_strtoull(at + 2, NULL, 10) : 0;
	g_autoptr(GPtrArray) names = NULL;
	g_autofree char *near = NULL;
	tr_pfc_node *node;

	if (!line || line > lines->len)
		return NULL;
	node = lines->pdata[line - 1];
	why += strlen(" error: ");
	if (g_str_has_prefix(why, "No field named")) {
		names = tr_pfc_known_names(node->parent);
		near = suggest_new(node->name, names);
	} else {
		checker->fatal = true;
	}
	complain(checker, node, "the board's Perfetto says: %.*s%s",
		 (int)MIN(strcspn(why, "\n"), 300), why, near ?: "");
	return node;
}

static char *ask_parser(tr_session *session, const char *text, const struct tr_wait *wait,
			GError **error)
{
	g_autofree char *script = tr_script_new("tr_perfetto_parse %s", text);

	return tr_session_check(session, script, wait, error);
}

bool tr_pfc_ask_if_known(const struct tr_pfc_check *check, const char *line, bool *known,
			 GError **error)
{
	g_autofree char *said = ask_parser(check->session, line, check->wait, error);

	*known = said && !strstr(said, "-:1:");
	return said;
}

/* Its errors after the first can be mere consequences, so it is asked again without that field. */
static bool check_syntax(struct checker *checker, GError **error)
{
	for (int round = 0; !checker->config->binary && round < MAX_SYNTAX_ROUNDS; round++) {
		g_autoptr(GPtrArray) lines = g_ptr_array_new();
		g_autoptr(GString) text = tr_pfc_print(checker->config, lines);
		g_autofree char *said =
			ask_parser(checker->on->session, text->str, checker->on->wait, error);
		tr_pfc_node *rejected = said ? find_rejected(checker, said, lines) : NULL;

		if (!rejected)
			return said;
		tr_pfc_free(rejected);
	}
	checker->fatal |= !checker->config->binary;
	return true;
}

/* What would change more on the board than a recording may, or never start. */
static void check_settings(struct checker *checker)
{
	static const char *const unwanted[][2] = {
		{ "output_path", "tracerec chooses where the trace is written" },
		{ "lockdown_mode", "it would change the service for everyone" },
		{ "deferred_start", "nothing would start the recording" },
		{ TR_PFC_FTRACE ".instance_name", "the instance is someone else's" },
		{ TR_PFC_FTRACE ".preserve_ftrace_buffer",
		  "it would consume someone else's events" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(unwanted); i++) {
		g_autoptr(GPtrArray) nodes = tr_pfc_select(checker->config, unwanted[i][0]);

		for (size_t j = 0; j < nodes->len && !is_full(checker); j++) {
			tr_pfc_node *node = nodes->pdata[j];

			if (!g_str_equal(node->value->str, "false") &&
			    !g_str_equal(node->value->str, "0"))
				complain(checker, node, "%s cannot be used: %s", node->name,
					 unwanted[i][1]);
			tr_pfc_free(node);
		}
	}
}

/* The events of the tracers themselves are in no list of the kernel's. */
static bool is_builtin_event(const char *name)
{
	return g_str_has_prefix(name, "ftrace/") || g_str_has_prefix(name, "ftrace:") ||
	       g_str_equal(name, "print");
}

/* Two sources with the same event would each record it, and every count would double. */
static void expand_event(struct checker *checker, tr_pfc_node *node, GHashTable *seen)
{
	g_autoptr(GPtrArray) events = g_ptr_array_new_with_free_func(g_free);
	const GPtrArray *available = checker->facts->events;
	const char *pattern = node->value->str;
	g_autofree char *complaint = NULL;

	if (is_builtin_event(pattern) || !available->len)
		g_ptr_array_add(events, g_strdup(pattern));
	else if (!tr_catalog_select(available, pattern, events))
		complain(checker, node, "%s",
			 complaint = tr_catalog_complaint_new(available, pattern));

	for (size_t i = 0; i < events->len; i++) {
		const char *event = g_strdelimit(events->pdata[i], ":", '/');

		if (seen && g_hash_table_add(seen, g_strdup(event)))
			tr_pfc_add_value(node->parent, node->name, TR_PFC_STRING, event);
	}
	tr_pfc_free(node);
}

static bool is_offered(const struct checker *checker, const char *name)
{
	/* A program registers its track events only once it runs. */
	return !checker->on->sources || tr_strings_contain(checker->on->sources, name) ||
	       (g_str_equal(name, "track_event") && checker->on->plan->request->program[0]);
}

static void complain_of_source(struct checker *checker, const tr_pfc_node *name)
{
	g_autofree char *longer = g_strconcat("linux.", name->value->str, NULL);
	g_autofree char *near = tr_strings_contain(checker->on->sources, longer) ?
					g_strdup_printf("; did you mean %s?", longer) :
					suggest_new(name->value->str, checker->on->sources);

	complain(checker, name, "the board has no data source '%.100s'%s", name->value->str, near);
}

static void check_source(struct checker *checker, tr_pfc_node *source, GHashTable *seen)
{
	g_autoptr(GPtrArray) events = tr_pfc_select(source, "config.ftrace_config.ftrace_events");
	g_autoptr(GPtrArray) buffers = tr_pfc_select(checker->config, "buffers");
	const tr_pfc_node *name = tr_pfc_find(source, "config.name");
	uint64_t buffer = tr_pfc_get_number(source, "config.target_buffer");
	bool offered = name && is_offered(checker, name->value->str);
	bool ftrace = offered && g_str_equal(name->value->str, TR_PF_FTRACE_SOURCE);

	if (!name)
		complain(checker, source, "the data source has no name");
	else if (!offered)
		complain_of_source(checker, name);
	if (buffer && buffer >= buffers->len) {
		checker->fatal = true;
		complain(checker, tr_pfc_find(source, "config.target_buffer"),
			 "there is no buffer %" PRIu64 "; the config has %u, counted from 0",
			 buffer, buffers->len);
	}
	for (size_t i = 0; i < events->len && !is_full(checker); i++)
		expand_event(checker, events->pdata[i], ftrace ? seen : NULL);

	if (!offered ||
	    (ftrace && events->len && !tr_pfc_find(source, "config.ftrace_config")->children->len))
		tr_pfc_free(source);
}

static void check_memory(struct checker *checker)
{
	g_autoptr(GPtrArray) buffers = tr_pfc_select(checker->config, "buffers");
	g_autoptr(GPtrArray) ftrace = tr_pfc_select(checker->config, TR_PFC_FTRACE);
	uint64_t spare = checker->facts->available_bytes / 2, total = 0;
	size_t before = checker->mistakes->len;

	if (!buffers->len)
		complain(checker, checker->config,
			 "the config has no buffer; add: buffers { size_kb: 16384 }");
	for (size_t i = 0; i < buffers->len && !is_full(checker); i++) {
		uint64_t kb = tr_pfc_get_number(buffers->pdata[i], "size_kb");

		if (!kb)
			complain(checker, buffers->pdata[i], "the buffer has no size_kb");
		total += MIN(kb, UINT32_MAX) * 1024;
	}
	for (size_t i = 0; i < ftrace->len; i++)
		total += MIN(tr_pfc_get_number(ftrace->pdata[i], "buffer_size_kb"), UINT32_MAX) *
			 1024 * checker->facts->possible_cpus;
	if (spare && total > spare)
		complain(checker, buffers->len ? buffers->pdata[0] : checker->config,
			 "the buffers take %s, which is over half of the board's free memory (%s)",
			 tr_size_text(total).s, tr_size_text(2 * spare).s);
	checker->fatal |= checker->mistakes->len > before;
}

static int by_line(const void *a, const void *b)
{
	return (int)((const struct mistake *)a)->line - (int)((const struct mistake *)b)->line;
}

static bool conclude(struct checker *checker, GError **error)
{
	tr_plan *plan = checker->on->plan;
	bool drop = tr_request_has(plan->request, "drop_unavailable");
	bool anything = tr_pfc_find(checker->config, "data_sources");
	bool mendable = anything && !checker->fatal && !is_full(checker);
	g_autoptr(GPtrArray) lines = g_ptr_array_new();
	g_autofree char *message = NULL;

	g_array_sort(checker->mistakes, by_line);
	for (size_t i = 0; i < checker->mistakes->len; i++)
		g_ptr_array_add(lines, g_array_index(checker->mistakes, struct mistake, i).text);

	if (mendable && (drop || !lines->len)) {
		struct tr_perfetto_settings *settings = plan->settings;

		for (size_t i = 0; i < lines->len; i++)
			tr_plan_warn(plan, "left out: %s", (char *)lines->pdata[i]);
		g_clear_pointer(&settings->dropped, g_ptr_array_unref);
		settings->dropped = tr_strings_copy(lines);
		return true;
	}

	if (is_full(checker))
		g_ptr_array_add(lines, "the check stopped after these");
	else if (!anything && (drop || !lines->len))
		g_ptr_array_add(lines, "there is no data source to record");
	message = tr_strings_join_new(lines, "\n");
	tr_fail(error, TR_ERROR_REFUSED, "%s", message);
	return mendable &&
	       tr_remedy(error, "correct these, or add --drop-unavailable to record without them");
}

static void clear_mistake(void *data)
{
	g_free(((struct mistake *)data)->text);
}

bool tr_pfc_check(tr_pfc_node *config, const struct tr_pfc_check *check, GError **error)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GArray) mistakes = g_array_new(false, false, sizeof(struct mistake));
	struct checker checker = { check, tr_session_get_facts(check->session), config, mistakes,
				   false };
	g_autoptr(GPtrArray) events = tr_pfc_select(config, TR_PFC_FTRACE ".ftrace_events");
	g_autoptr(GPtrArray) sources = NULL;

	if (events->len > MAX_NAMED_EVENTS)
		return tr_fail(error, TR_ERROR_USAGE, "the config names more than %d events",
			       MAX_NAMED_EVENTS);
	if (events->len && !checker.facts->events->len)
		tr_plan_warn(
			check->plan,
			"this account cannot list the board's events, so they are checked only afterwards");
	if (!check->sources && check->file)
		tr_plan_warn(
			check->plan,
			"the board's Perfetto cannot list its data sources, so they are checked only afterwards");

	g_array_set_clear_func(mistakes, clear_mistake);
	if (!check_syntax(&checker, error))
		return false;
	check_settings(&checker);
	sources = tr_pfc_select(config, "data_sources");
	for (size_t i = 0; i < sources->len && !is_full(&checker); i++)
		check_source(&checker, sources->pdata[i], seen);
	check_memory(&checker);
	return conclude(&checker, error);
}
