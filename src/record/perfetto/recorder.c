/* Recording with the board's Perfetto: traced, traced_probes and perfetto, or tracebox. */
#include "base/file.h"
#include "base/text.h"
#include "record/perfetto/check.h"
#include "record/perfetto/outcome.h"
#include "record/perfetto/params.h"
#include "record/perfetto/settings.h"
#include "trace/perfetto/sources.h"

#include <string.h>

#define MAX_SENT_BYTES 100000 /* the service takes 128 KiB, and a command's argument no more */
#define SERVICE_BUFFER_KB 16384
/* On a busy board, Perfetto's 5 s lose the end of the trace. */
#define FLUSH_TIMEOUT_MS 20000
#define WRITE_PERIOD_MS 1000
#define BACKSTOP_MS 300000
#define NS_PER_MS 1000000

/* What the board's Perfetto is like. */
struct survey {
	const char *running; /* of its daemons: "all", "traced" or "none" */
	bool android, notifies;
	GPtrArray *sources; /* empty if its client cannot list them */
};

static bool available(const struct tr_facts *facts, GError **error)
{
	if (tr_facts_has_program(facts, "perfetto") || tr_facts_has_program(facts, "tracebox"))
		return true;
	tr_fail(error, TR_ERROR_REFUSED, "the board has no Perfetto");
	return tr_remedy(error, "add its package, or the single program tracebox, to the image");
}

/* A source is the first word of a row of the table; in old versions it follows "name:". */
static void read_source(const char *line, GPtrArray *sources)
{
	const char *quoted = strstr(line, "name: \"");
	const char *start = quoted ? quoted + strlen("name: \"") : line;
	g_autofree char *name = g_strndup(start, strcspn(start, " \""));

	if (g_ascii_islower(*name) && !strchr(name, ':') && !tr_strings_contain(sources, name))
		g_ptr_array_add(sources, g_steal_pointer(&name));
}

static bool take_survey(struct survey *survey, tr_plan *plan, tr_session *session,
			const struct tr_wait *wait, GError **error)
{
	struct tr_perfetto_settings *settings = plan->settings;
	/* Android starts the producers of these on demand. */
	static const char *const lazy[] = { "linux.perf", "android.heapprofd",
					    "android.java_hprof" };
	g_autofree char *said = tr_session_check(session, "tr_perfetto_survey", wait, error);
	g_auto(GStrv) lines = g_strsplit(said ?: "", "\n", 10000);

	survey->android = g_strv_contains((const char **)lines, "android:yes");
	survey->notifies = g_strv_contains((const char **)lines, "notifies:yes");
	survey->running = g_strv_contains((const char **)lines, "running:all")	  ? "all" :
			  g_strv_contains((const char **)lines, "running:traced") ? "traced" :
										    "none";
	for (char **line = lines; *line; line++) {
		if (g_str_has_prefix(*line, "Service: "))
			tr_string_replace(&settings->version, *line + strlen("Service: "));
		read_source(*line, survey->sources);
	}
	for (size_t i = 0; survey->android && survey->sources->len && i < G_N_ELEMENTS(lazy); i++)
		read_source(lazy[i], survey->sources);
	settings->daemons_found = g_strdup(survey->running);
	return said;
}

static tr_pfc_node *add_source(tr_pfc_node *config, const char *name)
{
	tr_pfc_node *source = tr_pfc_add(tr_pfc_add(config, "data_sources"), "config");

	tr_pfc_add_value(source, "name", TR_PFC_STRING, name);
	return source;
}

/* The service's buffer only has to hold what comes between two writes to the file. */
static tr_pfc_node *default_config_new(const struct tr_facts *facts)
{
	tr_pfc_node *config = tr_pfc_add(NULL, ""), *processes;

	tr_pfc_set_number(tr_pfc_add(config, "buffers"), "size_kb",
			  CLAMP(facts->available_bytes / 8 / 4096 * 4, 1024, SERVICE_BUFFER_KB));
	tr_pfc_add_value(config, "write_into_file", TR_PFC_WORD, "true");
	tr_pfc_set_number(config, "file_write_period_ms", WRITE_PERIOD_MS);
	tr_pfc_set_number(config, "flush_timeout_ms", FLUSH_TIMEOUT_MS);
	processes = tr_pfc_add(add_source(config, "linux.process_stats"), "process_stats_config");
	tr_pfc_add_value(processes, "scan_all_processes_on_start", TR_PFC_WORD, "true");
	tr_pfc_add_value(processes, "record_thread_names", TR_PFC_WORD, "true");
	return config;
}

static tr_pfc_node *read_config(const char *path, GError **error)
{
	g_autoptr(GBytes) bytes = tr_file_read(path, TR_PFC_MAX_BYTES, error);

	return bytes ? tr_pfc_parse(path, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes),
				    error) :
		       NULL;
}

static bool check_request(const tr_request *request, GError **error)
{
	const char *file = tr_request_get_string(request, "config");
	g_autoptr(tr_pfc_node) config = NULL;

	/* A pipe can be read only once, which is left to the plan. */
	if (!file || !g_file_test(file, G_FILE_TEST_IS_REGULAR))
		return true;
	config = read_config(file, error);
	return config;
}

static void add_requested_events(tr_plan *plan, tr_pfc_node *config, const GPtrArray *listed)
{
	struct tr_perfetto_settings *settings = plan->settings;
	g_autoptr(GPtrArray) available = g_ptr_array_new();
	g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
	const tr_request *request = plan->request;
	tr_pfc_node *ftrace;

	for (char **name = request->events; *name; name++)
		g_ptr_array_add(found, g_strdup(*name));
	/* The kernel does not list the event of markers. */
	g_ptr_array_extend(available, (GPtrArray *)listed, NULL, NULL);
	g_ptr_array_add(available, "ftrace:print");
	settings->skipped_events = tr_plan_choose_optional(plan, available, found);
	if (!found->len)
		return;

	ftrace = tr_pfc_add(add_source(config, TR_PF_FTRACE_SOURCE), "ftrace_config");
	for (size_t i = 0; i < found->len; i++)
		tr_pfc_add_value(ftrace, "ftrace_events", TR_PFC_STRING, found->pdata[i]);
}

static bool has_source(const tr_pfc_node *config, const char *wanted)
{
	g_autoptr(GPtrArray) names = tr_pfc_select(config, TR_PFC_SOURCES ".name");

	for (size_t i = 0; i < names->len; i++) {
		if (g_str_equal(((tr_pfc_node *)names->pdata[i])->value->str, wanted))
			return true;
	}
	return false;
}

/* Perfetto keeps what is written to trace_marker only if it is asked to, as for atrace. */
static bool keeps_markers(const tr_pfc_node *config)
{
	g_autoptr(GPtrArray) events = tr_pfc_select(config, TR_PFC_FTRACE ".ftrace_events");

	for (size_t i = 0; i < events->len; i++) {
		const char *event = ((tr_pfc_node *)events->pdata[i])->value->str;

		if (g_str_equal(event, "ftrace/print") || g_str_equal(event, "print"))
			return true;
	}
	return tr_pfc_find(config, TR_PFC_FTRACE ".atrace_categories") ||
	       tr_pfc_find(config, TR_PFC_FTRACE ".atrace_apps");
}

/* Without symbols Perfetto gives functions as serial numbers, but loading them takes seconds. */
static bool names_functions(const tr_pfc_node *ftrace)
{
	for (size_t i = 0; i < ftrace->children->len; i++) {
		const char *event = ((tr_pfc_node *)ftrace->children->pdata[i])->value->str;

		if (g_str_has_prefix(event, "timer/") || g_str_has_prefix(event, "workqueue/") ||
		    g_str_equal(event, "sched/sched_blocked_reason"))
			return true;
	}
	return false;
}

/* The field is younger than Android 11's Perfetto, which would refuse the whole config. */
static bool ask_for_symbols(tr_pfc_node *ftrace, const struct tr_pfc_check *check, GError **error)
{
	bool known;

	if (!tr_pfc_ask_if_known(
		    check, "data_sources { config { ftrace_config { symbolize_ksyms: true } } }",
		    &known, error))
		return false;
	if (known)
		tr_pfc_add_value(ftrace, "symbolize_ksyms", TR_PFC_WORD, "true");
	else
		tr_plan_warn(
			check->plan,
			"the board's Perfetto is too old to name kernel functions; --tool tracefs names them");
	return true;
}

/* A config keeps its own settings, unless an option overrides them. */
static bool tune_ftrace(tr_pfc_node *config, const struct tr_pfc_check *check, GError **error)
{
	const struct tr_facts *facts = tr_session_get_facts(check->session);
	g_autoptr(GPtrArray) all = tr_pfc_select(config, TR_PFC_FTRACE);
	tr_plan *plan = check->plan;
	bool given = tr_request_has(plan->request, "config");
	uint64_t bytes;

	if (!given && !all->len)
		return tr_fail(error, TR_ERROR_REFUSED, "the board has none of the events");
	if (given && !plan->request->buffer_bytes)
		return true;
	if (!tr_plan_choose_buffer(plan, facts, &bytes, error))
		return false;
	for (size_t i = 0; i < all->len; i++) {
		tr_pfc_set_number(all->pdata[i], "buffer_size_kb", bytes / 1024);
		if (!given && names_functions(all->pdata[i]) &&
		    !ask_for_symbols(all->pdata[i], check, error))
			return false;
	}
	return true;
}

/*
 * Perfetto's own clock starts before its sources do, which can take seconds. So the job times the
 * recording, and the config's duration only ends a Perfetto that outlives a killed job.
 */
static void take_over_duration(tr_plan *plan, tr_pfc_node *config)
{
	struct tr_perfetto_settings *settings = plan->settings;
	uint64_t ms = MIN(tr_pfc_get_number(config, "duration_ms"), UINT32_MAX);
	bool triggered = tr_pfc_find(config, "trigger_config");

	if (!tr_request_gives(plan->request, "duration") && (ms || triggered))
		plan->duration_ns = (int64_t)ms * NS_PER_MS;
	tr_pfc_free(tr_pfc_find(config, "duration_ms"));
	ms = plan->duration_ns / NS_PER_MS + BACKSTOP_MS;
	if (plan->duration_ns && !triggered && ms < 24 * 3600 * 1000)
		tr_pfc_set_number(config, "duration_ms", ms);
	plan->ends_itself = true;
	settings->triggered = triggered;
}

/* The service's buffers take memory only as they fill, and what is in them is written at the end.
 */
static void estimate_stop_cost(tr_plan *plan, const tr_pfc_node *config,
			       const struct tr_facts *facts)
{
	g_autoptr(GPtrArray) buffers = tr_pfc_select(config, "buffers");

	for (size_t i = 0; i < buffers->len; i++)
		plan->stop_cost.buffered_bytes +=
			MIN(tr_pfc_get_number(buffers->pdata[i], "size_kb"), UINT32_MAX) * 1024;
	plan->stop_cost.bytes =
		MIN(tr_pfc_get_number(config, TR_PFC_FTRACE ".buffer_size_kb"), UINT32_MAX) * 1024 *
		facts->cpus;
}

static bool plan_config_file(tr_plan *plan, const tr_pfc_node *config, const char *name,
			     GError **error)
{
	g_autoptr(GString) bytes = tr_pfc_print(config, NULL);
	g_autoptr(GString) escaped = g_string_new(NULL);

	for (size_t i = 0; config->binary && i < bytes->len; i++)
		g_string_append_printf(escaped, g_ascii_isalpha(bytes->str[i]) ? "%c" : "\\%03o",
				       (unsigned char)bytes->str[i]);
	if (MAX(bytes->len, escaped->len) > MAX_SENT_BYTES) {
		tr_fail(error, TR_ERROR_REFUSED, "the config is over Perfetto's limit of 100 kB");
		return tr_remedy(error, "record fewer events");
	}
	if (config->binary)
		tr_plan_add(plan, TR_STAGE_SETUP, "printf %s >\"$TR_OUT\"/%s", escaped->str, name);
	else
		tr_plan_add(plan, TR_STAGE_SETUP, "tr_put \"$TR_OUT\"/%s %s", name,
			    g_strchomp(bytes->str));
	return true;
}

static bool plan_ftrace(tr_plan *plan, const tr_pfc_node *config, tr_session *session,
			const struct tr_wait *wait, GError **error)
{
	g_autofree char *said = tr_session_check(session, "tr_perfetto_check_ftrace", wait, error);
	g_autoptr(GString) line = g_string_new("tr_perfetto_claim_ftrace");
	g_autoptr(GPtrArray) options = tr_pfc_select(config, TR_PFC_FTRACE ".tracefs_options.name");

	for (size_t i = 0; i < options->len; i++) {
		const char *option = ((tr_pfc_node *)options->pdata[i])->value->str;

		if (!tr_path_is_contained(option))
			continue;
		g_string_append(line, " options/");
		tr_shell_append(line, option);
	}
	tr_plan_add_line(plan, TR_STAGE_SETUP, line->str);
	return said;
}

/* How the board tells that the recording has started; see tr_perfetto_start. */
static const char *choose_sign(const tr_pfc_node *config, const struct survey *survey,
			       const struct tr_facts *facts)
{
	if (tr_pfc_find(config, "trigger_config"))
		return "pause"; /* its sources may wait for the trigger */
	if (survey->notifies && !survey->android)
		return "notify";
	if (tr_pfc_find(config, TR_PFC_FTRACE ".ftrace_events") && facts->access != TR_ACCESS_NONE)
		return "ftrace";
	return "pause";
}

static bool plan_stages(tr_plan *plan, const tr_pfc_node *config, const struct survey *survey,
			tr_session *session, const struct tr_wait *wait, GError **error)
{
	const char *name = config->binary ? "perfetto-config.pb" : "perfetto-config.txt";
	const char *sign = choose_sign(config, survey, tr_session_get_facts(session));

	if (!plan_config_file(plan, config, name, error) ||
	    (has_source(config, TR_PF_FTRACE_SOURCE) &&
	     !plan_ftrace(plan, config, session, wait, error)))
		return false;

	tr_plan_add(plan, TR_STAGE_SETUP, "tr_perfetto_daemons %s", survey->running);
	if (config->binary)
		tr_plan_add(plan, TR_STAGE_START, "tr_perfetto_start %s %s", name, sign);
	else
		tr_plan_add(plan, TR_STAGE_START, "tr_perfetto_start %s %s --txt", name, sign);
	tr_plan_add(plan, TR_STAGE_STOP, "tr_perfetto_stop");
	tr_plan_add(plan, TR_STAGE_COLLECT, "tr_perfetto_collect");
	return true;
}

static bool plan_recording(tr_plan *plan, tr_session *session, const struct tr_observer *observer,
			   const struct tr_wait *wait, GError **error)
{
	struct tr_perfetto_settings *settings = plan->settings;
	const char *file = tr_request_get_string(plan->request, "config");
	const struct tr_facts *facts = tr_session_get_facts(session);
	g_autoptr(GPtrArray) sources = g_ptr_array_new_with_free_func(g_free);
	struct tr_pfc_check check = { plan, session, wait, file, NULL };
	struct survey survey = { .sources = sources };
	g_autoptr(tr_pfc_node) config = NULL;

	if (plan->request->follows) {
		tr_fail(error, TR_ERROR_USAGE, "the recorder perfetto traces only the whole board");
		return tr_remedy(error,
				 "leave out --pid and --program-only, or use --tool tracefs");
	}
	config = file ? read_config(file, error) : default_config_new(facts);
	if (!config || !take_survey(&survey, plan, session, wait, error))
		return false;

	check.sources = sources->len ? sources : NULL;
	tr_pfc_modernise(config, plan);
	add_requested_events(plan, config, facts->events);
	if (!tr_pfc_check(config, &check, error) || !tune_ftrace(config, &check, error))
		return false;
	take_over_duration(plan, config);
	plan->needs_program = file;
	plan->marker_file = keeps_markers(config) ? "\"$TR_TRACEFS/trace_marker\"" : NULL;
	estimate_stop_cost(plan, config, facts);
	settings->ftrace = has_source(config, TR_PF_FTRACE_SOURCE);
	return plan_stages(plan, config, &survey, session, wait, error);
}

const struct tr_program_list tr_program_list_perfetto = { "perfetto tracebox" };

const struct tr_recorder tr_recorder_perfetto = {
	.name = "perfetto",
	.file_name = "trace.pftrace",
	.rank = 40,
	.merit = "the board has it",
	.addon = "perfetto",
	.scripts = (const char *const[]){ "src/record/ftrace/ftrace.sh",
					  "src/record/perfetto/perfetto.sh", NULL },
	.params = tr_perfetto_params,
	.keys = (const char *const[]){ "events", "optional_events", "buffer_size", "config",
				       "drop_unavailable", NULL },
	.clocks = (const char *const[]){ "boot", NULL },
	.settings = &tr_perfetto_settings_mapping,
	.check = check_request,
	.has_processes = true,
	.slow_checks = true,
	.available = available,
	.plan = plan_recording,
	.finish = tr_perfetto_finish,
	.review = tr_perfetto_review,
};
