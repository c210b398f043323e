#include "record/ftrace/choice.h"

#include "base/suggest.h"
#include "base/text.h"
#include "board/catalog.h"
#include "record/ftrace/filters.h"
#include "record/ftrace/osnoise.h"
#include "record/ftrace/probes.h"

#include <string.h>

#define STATUS_NO 10
#define FAULT_EVENT "exceptions:page_fault_user"
#define FAULT_PROBE "handle_mm_fault(_, address)"

char *tr_ftrace_event_dir_new(const char *event)
{
	return g_strdelimit(g_strdup(event), ":", '/');
}

char *tr_ftrace_event_word_new(const char *event, char separator)
{
	g_autofree char *name = g_strdelimit(g_strdup(event), ":", separator);
	bool probe = g_str_has_prefix(event, TR_PROBE_SYSTEM ":");
	GString *word = g_string_new(probe ? "\"$TR_PROBES\"" : NULL);

	tr_shell_append(word, name + (probe ? strlen(TR_PROBE_SYSTEM) : 0));
	return g_string_free(word, false);
}

char *tr_ftrace_command_new(const char *start, const char *event, const char *end,
			    const char *value)
{
	g_autofree char *dir = tr_ftrace_event_word_new(event, '/');
	GString *line = g_string_new(NULL);

	g_string_printf(line, "%s%s%s%s", start, dir, end, value ? " " : "");
	if (value)
		tr_shell_append(line, value);
	return g_string_free(line, false);
}

char *tr_ftrace_stack_trigger_new(const tr_ftrace_choice *choice, const char *event)
{
	const char *filter = g_hash_table_lookup(choice->filters, event);

	return g_strconcat("stacktrace", filter ? " if " : NULL, filter, NULL);
}

int tr_ftrace_try(tr_session *session, const char *script, GString *said,
		  const struct tr_wait *wait, GError **error)
{
	g_autoptr(GString) own = g_string_new(NULL);
	GString *out = said ? said : own;
	int status = tr_session_run(session, script, out, wait, error);

	if (status == 0 || status == STATUS_NO)
		return status == 0;
	if (status > 0)
		tr_session_explain(status, out->str, error);
	return -1;
}

static bool refuse_function(tr_session *session, const char *pattern, const struct tr_wait *wait,
			    GError **error)
{
	g_autoptr(GPtrArray) names = tr_catalog_functions(session, wait, error);
	g_autofree char *near = NULL;

	if (!names)
		return false;

	near = tr_suggest_new(pattern, (const char *const *)names->pdata, names->len);
	tr_fail(error, TR_ERROR_REFUSED, "no traceable function matches '%.100s'%s", pattern, near);
	return tr_remedy(error, "'tracerec board functions BOARD WORD' searches them");
}

/* To the kernel a colon starts a command, "!" a removal, and a number is an index. */
static bool is_glob(const char *text, size_t length)
{
	static const char allowed[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.$*?[]-";

	return strspn(text, allowed) >= length && !g_ascii_isdigit(*text);
}

/* The kernel would keep a filter for a module that is not loaded, and trace nothing. */
static bool check_module(const struct tr_facts *facts, const char *module, GError **error)
{
	if (tr_facts_has_module(facts, module))
		return true;

	tr_fail(error, TR_ERROR_REFUSED, "no module '%.100s' is loaded on the board", module);
	return tr_remedy(
		error,
		"'tracerec board shell BOARD -- cat /proc/modules' lists them; a driver that is built in is chosen by a glob such as 'e1000_*'");
}

/* A pattern is GLOB or, where modules can be named, [GLOB]:mod:MODULE. */
static bool check_pattern(char *pattern, bool modules, const struct tr_facts *facts, GError **error)
{
	char *colon = modules ? strstr(pattern, ":mod:") : NULL;

	if (colon && is_glob(pattern, colon - pattern))
		return check_module(facts, g_strdelimit(colon + strlen(":mod:"), "-", '_'), error);
	return (*pattern && is_glob(pattern, strlen(pattern))) ||
	       tr_fail(error, TR_ERROR_USAGE,
		       "'%.100s' is not a function's name or a glob such as 'vfs_*'%s", pattern,
		       modules ? " or ':mod:MODULE'" : "");
}

/* An empty function filter means every function, so one that matches nothing must not pass. */
static bool check_functions(tr_session *session, char **patterns, bool modules,
			    const struct tr_wait *wait, GError **error)
{
	const struct tr_facts *facts = tr_session_get_facts(session);

	while (*patterns) {
		g_autofree char *module = g_strdelimit(g_strdup(*patterns), "-", '_');
		g_autofree char *script = NULL;
		int matched;

		if (!check_pattern(*patterns, modules, facts, error))
			return false;
		script = tr_script_new("tr_try_function %s", *patterns);
		matched = tr_ftrace_try(session, script, NULL, wait, error);
		if (matched > 0) {
			patterns++;
		} else if (!matched && modules && tr_facts_has_module(facts, module)) {
			/* A module's bare name stands for all of its functions. */
			g_free(*patterns);
			*patterns = g_strconcat("*:mod:", module, NULL);
		} else {
			return !matched && refuse_function(session, *patterns, wait, error);
		}
	}
	return true;
}

static bool choose_tracer(tr_ftrace_choice *choice, const tr_request *request,
			  const struct tr_facts *facts, GError **error)
{
	bool shaped;

	choice->functions = tr_request_get_strv_new(request, "functions");
	choice->roots = tr_request_get_strv_new(request, "graph_roots");
	choice->depth = (int)tr_request_get_int(request, "graph_depth", 0);
	shaped = choice->roots[0] || choice->depth;
	choice->tracer = tr_request_get_string(request, "tracer");
	if (!choice->tracer && (shaped || choice->functions[0]))
		choice->tracer = shaped ? "function_graph" : "function";
	choice->graph = g_strcmp0(choice->tracer, "function_graph") == 0;
	choice->osnoise = tr_osnoise_is_tracer(choice->tracer);
	if (shaped && !choice->graph)
		return tr_fail(error, TR_ERROR_USAGE,
			       "--graph-roots and --graph-depth need --tracer function_graph");
	if (!choice->tracer || tr_strings_contain(facts->tracers, choice->tracer))
		return true;

	tr_fail(error, TR_ERROR_REFUSED, "the board's kernel has no %s tracer", choice->tracer);
	if (choice->osnoise)
		return tr_remedy(
			error,
			"build it with CONFIG_TIMERLAT_TRACER, which Linux has since 5.14; on any kernel, --until 'wakeup > TIME' catches a late thread");
	return tr_remedy(error, "build it with CONFIG_FUNCTION%s_TRACER",
			 choice->graph ? "_GRAPH" : "");
}

static bool choose_clock(tr_ftrace_choice *choice, const tr_plan *plan,
			 const struct tr_facts *facts, GError **error)
{
	const char *wanted = plan->clock ?: tr_request_get_string(plan->request, "clock");
	g_autofree char *all = tr_strings_join_new(facts->clocks, ", ");

	for (size_t i = 0; wanted && i < facts->clocks->len; i++) {
		if (g_ascii_strcasecmp(facts->clocks->pdata[i], wanted) == 0)
			choice->clock = facts->clocks->pdata[i];
	}
	return !wanted || choice->clock ||
	       tr_fail(error, TR_ERROR_REFUSED, "the board has no clock '%.80s'; it has %s", wanted,
		       all);
}

/* Words of 32 bits in hex, the highest first, with commas between them. */
static char *cpumask_new(const GArray *cpus)
{
	GString *mask;

	if (!cpus->len)
		return NULL;

	mask = g_string_new(NULL);
	for (int word = (int)g_array_index(cpus, unsigned int, cpus->len - 1) / 32; word >= 0;
	     word--) {
		uint32_t bits = 0;

		for (size_t i = 0; i < cpus->len; i++) {
			unsigned int cpu = g_array_index(cpus, unsigned int, i);

			bits |= (uint32_t)(cpu / 32 == (unsigned int)word) << cpu % 32;
		}
		g_string_append_printf(mask, mask->len ? ",%08x" : "%x", bits);
	}
	return g_string_free(mask, false);
}

/*
 * Markers and trace_printk() are always on, so the kernel does not list their events; people ask
 * for them by name. A glob such as 'b*' is not meant for trace_printk().
 */
static const char *const text_events[] = { "ftrace:print", "ftrace:bprint", "ftrace:bputs", NULL };

static bool is_named(char *const *patterns, const char *event, bool by_glob)
{
	for (; *patterns; patterns++) {
		if ((by_glob || !strpbrk(*patterns, "*?")) && tr_catalog_matches(*patterns, event))
			return true;
	}
	return false;
}

/* Only x86 has an event for page faults. Elsewhere a probe stands in, if that event is named. */
static bool can_probe_faults(const tr_plan *plan, const struct tr_facts *facts)
{
	return (is_named(plan->request->events, FAULT_EVENT, false) ||
		is_named(plan->request->optional_events, FAULT_EVENT, false)) &&
	       !tr_strings_contain(facts->events, FAULT_EVENT) &&
	       g_strv_contains(plan->recorder->keys, "probe") && facts->access != TR_ACCESS_GROUP &&
	       tr_strings_contain(facts->tracefs_files, "kprobe_events");
}

static bool choose_probes(tr_ftrace_choice *choice, tr_plan *plan, tr_session *session,
			  const struct tr_wait *wait, GError **error)
{
	g_auto(GStrv) given = tr_request_get_strv_new(plan->request, "probe");
	g_autoptr(GPtrArray) texts = g_ptr_array_new();
	bool has_faults = false;
	unsigned int at;

	for (char **text = given; *text; text++) {
		g_ptr_array_add(texts, *text);
		has_faults |= g_regex_match_simple("^ *handle_mm_fault\\b", *text, G_REGEX_RAW, 0);
	}
	if (can_probe_faults(plan, tr_session_get_facts(session)) &&
	    g_ptr_array_find_with_equal_func(choice->events, FAULT_EVENT, g_str_equal, &at)) {
		g_ptr_array_remove_index(choice->events, at);
		if (!has_faults)
			g_ptr_array_add(texts, FAULT_PROBE);
	}
	return tr_probes_plan(plan, texts, choice->events, session, wait, error);
}

static bool choose_events(tr_ftrace_choice *choice, tr_plan *plan, tr_session *session,
			  const struct tr_wait *wait, GError **error)
{
	const struct tr_facts *facts = tr_session_get_facts(session);
	struct tr_ftrace_settings *settings = plan->settings;
	g_autoptr(GPtrArray) available = g_ptr_array_new();
	unsigned int at;

	/* Another recording could not remove its probes while they are on here. */
	for (size_t i = 0; i < facts->events->len; i++) {
		if (!g_str_has_prefix(facts->events->pdata[i], TR_PROBE_SYSTEM "_"))
			g_ptr_array_add(available, facts->events->pdata[i]);
	}
	if (can_probe_faults(plan, facts))
		g_ptr_array_add(available, FAULT_EVENT);
	g_ptr_array_add(available, (void *)text_events[0]);
	for (const char *const *event = text_events + 1; *event; event++) {
		if (is_named(plan->request->events, *event, false) ||
		    is_named(plan->request->optional_events, *event, false))
			g_ptr_array_add(available, (void *)*event);
	}
	choice->events = tr_plan_choose_events(plan, available, &settings->skipped_events, error);
	if (!choice->events || !choose_probes(choice, plan, session, wait, error))
		return false;

	if (choice->osnoise)
		tr_osnoise_add_events(available, choice->events);
	tr_strings_sort(choice->events);
	choice->markers = tr_request_has(plan->request, "markers");
	choice->markers_optional = !choice->markers;
	for (const char *const *event = text_events; *event; event++) {
		if (!g_ptr_array_find_with_equal_func(choice->events, *event, g_str_equal, &at))
			continue;
		g_ptr_array_remove_index(choice->events, at);
		choice->markers = true;
		choice->markers_optional &= !is_named(plan->request->events, *event, true);
	}
	for (char **pattern = plan->request->stacks; *pattern; pattern++) {
		g_autoptr(GPtrArray) named =
			tr_events_among(choice->events, *pattern, "--stacks", error);

		if (!named)
			return false;
		tr_catalog_select(named, "*", choice->stacks);
	}
	choice->filters = tr_plan_choose_filters(plan, choice->events, error);
	return choice->filters;
}

tr_ftrace_choice *tr_ftrace_choose(tr_plan *plan, tr_session *session, const struct tr_wait *wait,
				   GError **error)
{
	struct tr_ftrace_settings *settings = plan->settings;
	g_autoptr(tr_ftrace_choice) choice = g_new0(tr_ftrace_choice, 1);
	const struct tr_facts *facts = tr_session_get_facts(session);
	const tr_request *request = plan->request;
	uint64_t buffer_bytes;

	choice->stacks = g_ptr_array_new_with_free_func(g_free);
	choice->cpumask = cpumask_new(request->cpus);
	choice->follows = request->follows;
	if (!choose_tracer(choice, request, facts, error) ||
	    !choose_events(choice, plan, session, wait, error) ||
	    !choose_clock(choice, plan, facts, error) ||
	    !tr_plan_choose_buffer(plan, facts, &buffer_bytes, error) ||
	    !tr_ftrace_add_conditions(choice, request, session, wait, error) ||
	    !tr_ftrace_check_filters(choice->filters, session, wait, error) ||
	    (choice->stacks->len &&
	     !tr_facts_require_file(facts, "options/stacktrace", "--stacks", "stack traces",
				    "CONFIG_STACKTRACE", error)) ||
	    !check_functions(session, choice->functions, true, wait, error) ||
	    !check_functions(session, choice->roots, false, wait, error))
		return NULL;

	choice->buffer_kb = (int)(buffer_bytes / 1024);
	settings->events = tr_strings_copy(choice->events);
	settings->buffer_size_kb = choice->buffer_kb;
	settings->tracer = g_strdup(choice->tracer);
	return g_steal_pointer(&choice);
}

void tr_ftrace_choice_free(tr_ftrace_choice *choice)
{
	if (!choice)
		return;

	g_clear_pointer(&choice->events, g_ptr_array_unref);
	g_clear_pointer(&choice->filters, g_hash_table_unref);
	g_ptr_array_unref(choice->stacks);
	g_strfreev(choice->functions);
	g_strfreev(choice->roots);
	g_free(choice->cpumask);
	g_free(choice);
}

static void add_all_cpus(tr_plan *plan, const struct tr_facts *facts)
{
	g_autoptr(GArray) cpus = g_array_new(false, false, sizeof(unsigned int));
	g_autofree char *mask = NULL;

	for (unsigned int cpu = 0; cpu < facts->possible_cpus; cpu++)
		g_array_append_val(cpus, cpu);
	mask = cpumask_new(cpus);
	tr_plan_add(plan, TR_STAGE_SETUP, "tr_set tracing_cpumask %s", mask);
}

/* A path in the claimed buffer, as shell text that lives as long as the program. */
static const char *in_buffer(const tr_plan *plan, const char *file)
{
	const struct tr_ftrace_settings *settings = plan->settings;
	g_autoptr(GString) path =
		g_string_new(g_str_equal(settings->buffer, "instance") && !settings->instance ?
				     "\"$TR_INSTANCE\"" :
				     "\"$TR_TRACEFS\"");

	if (settings->instance) {
		g_string_append(path, "/instances/");
		tr_shell_append(path, settings->instance);
	}
	return g_intern_string(g_string_append(path, file)->str);
}

void tr_ftrace_set_marker_file(tr_plan *plan)
{
	plan->marker_file = in_buffer(plan, "/trace_marker");
}

bool tr_ftrace_claim(tr_plan *plan, const tr_ftrace_choice *choice, bool top_level,
		     tr_session *session, const struct tr_wait *wait, GError **error)
{
	struct tr_ftrace_settings *settings = plan->settings;
	const char *check = top_level ? TR_FTRACE_CHECK_TOP_LEVEL : "tr_unlocked ftrace";

	settings->buffer = g_strdup(top_level	       ? "top-level" :
				    settings->instance ? "persistent" :
							 "instance");
	tr_ftrace_set_marker_file(plan);
	if (top_level || choice->graph || choice->osnoise) {
		if (tr_ftrace_try(session, check, NULL, wait, error) < 0)
			return false;
		tr_plan_add(plan, TR_STAGE_SETUP, "tr_lock ftrace");
	}
	if (choice->graph || choice->osnoise) {
		check = choice->graph ? "tr_check_graph" : "tr_check_osnoise";
		if (tr_ftrace_try(session, check, NULL, wait, error) < 0)
			return false;
		tr_plan_add_line(plan, TR_STAGE_SETUP, check);
	}
	if (settings->instance)
		tr_plan_add(plan, TR_STAGE_SETUP, "tr_use_persistent %s", settings->instance);
	else
		tr_plan_add_line(plan, TR_STAGE_SETUP,
				 top_level ? "tr_use_top_level" : "tr_use_instance");
	if (top_level && choice->markers)
		tr_plan_add(plan, TR_STAGE_SETUP, "tr_set_if_there options/trace_printk 1");
	if ((top_level || settings->instance) && !choice->cpumask)
		add_all_cpus(plan, tr_session_get_facts(session));
	if (choice->graph) {
		tr_plan_add(plan, TR_STAGE_SETUP, "tr_empty_global set_graph_notrace");
		tr_plan_add(plan, TR_STAGE_SETUP, "tr_set_global tracing_thresh 0");
	}
	return !choice->tracer || choice->osnoise ||
	       tr_ftrace_try(session, "tr_check_functions_on", NULL, wait, error) > 0;
}

const char *tr_ftrace_get_buffer(const tr_plan *plan)
{
	return in_buffer(plan, "");
}

static size_t count_with_prefix(const GPtrArray *events, const char *prefix)
{
	size_t count = 0;

	for (size_t i = 0; i < events->len; i++)
		count += g_str_has_prefix(events->pdata[i], prefix);
	return count;
}

GPtrArray *tr_ftrace_abbreviate(const tr_ftrace_choice *choice, const GPtrArray *available)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

	for (size_t i = 0, count; i < choice->events->len; i += count) {
		const char *event = choice->events->pdata[i];
		g_autofree char *prefix = g_strndup(event, strcspn(event, ":") + 1);

		count = count_with_prefix(choice->events, prefix);
		if (count == count_with_prefix(available, prefix)) {
			g_ptr_array_add(names, g_strconcat(prefix, "*", NULL));
			continue;
		}
		for (size_t j = i; j < i + count && j < choice->events->len; j++)
			g_ptr_array_add(names, g_strdup(choice->events->pdata[j]));
	}
	return names;
}
