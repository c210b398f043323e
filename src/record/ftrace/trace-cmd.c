/* The board's own trace-cmd, on the top-level buffer: its profiler cannot read an instance. */
#include "base/text.h"
#include "record/ftrace/choice.h"
#include "record/ftrace/osnoise.h"
#include "record/ftrace/params.h"
#include "record/ftrace/tgids.h"
#include "record/ftrace/window.h"

#include <string.h>

static bool available(const struct tr_facts *facts, GError **error)
{
	if (tr_facts_has_program(facts, "trace-cmd"))
		return tr_facts_check_tracefs(facts, error);

	tr_fail(error, TR_ERROR_REFUSED, "the board has no trace-cmd");
	return tr_remedy(error, "add the package trace-cmd to its image, or use --tool tracefs");
}

static bool check(const tr_request *request, GError **error)
{
	const char *tracer = tr_request_get_string(request, "tracer");

	if (!tr_osnoise_is_tracer(tracer))
		return true;

	tr_fail(error, TR_ERROR_USAGE, "the recorder trace-cmd has no --tracer %s", tracer);
	return tr_remedy(error, "use --tool auto");
}

static bool check_version(tr_plan *plan, tr_session *session, const struct tr_wait *wait,
			  GError **error)
{
	struct tr_ftrace_settings *settings = plan->settings;
	g_autofree char *usage = tr_session_check(session, "trace-cmd -h; :", wait, error);
	const char *at = usage ? strstr(usage, "version ") : NULL;

	if (!usage)
		return false;

	at = at ? at + strlen("version ") : "0";
	settings->version = g_strndup(at, strspn(at, G_CSET_DIGITS "."));
	if (strverscmp(settings->version, "2.9") >= 0)
		return true;

	tr_fail(error, TR_ERROR_REFUSED,
		"the board's trace-cmd is older than 2.9, or does not run");
	return tr_remedy(error, "use --tool tracefs, which does not need it");
}

static void add_option(GString *line, const char *option, const char *value)
{
	g_string_append_printf(line, " %s ", option);
	tr_shell_append(line, value);
}

static void add_number(GString *line, const char *option, int value)
{
	g_string_append_printf(line, " %s %d", option, value);
}

/* A filter and a trigger belong to the -e before them, so their events are named singly. */
static void add_events(tr_plan *plan, const tr_ftrace_choice *choice, const GPtrArray *all,
		       GString *line)
{
	bool singly = choice->stacks->len || g_hash_table_size(choice->filters);
	g_autoptr(GPtrArray) names =
		singly ? g_ptr_array_ref(choice->events) : tr_ftrace_abbreviate(choice, all);

	for (size_t i = 0; i < names->len; i++) {
		const char *event = names->pdata[i];
		const char *filter = g_hash_table_lookup(choice->filters, event);
		g_autofree char *dir = tr_ftrace_event_dir_new(event);
		g_autofree char *trigger = tr_ftrace_stack_trigger_new(choice, event);

		add_option(line, "-e", event);
		if (filter)
			add_option(line, "-f", filter);
		if (tr_strings_contain(choice->stacks, event)) {
			tr_plan_add(
				plan, TR_STAGE_SETUP,
				"tr_undo tr_untrigger \"$TR_TRACEFS\"/events/%s/trigger stacktrace",
				dir);
			add_option(line, "-R", trigger);
		}
	}
	if (!names->len && !choice->tracer)
		add_option(line, "-p", "nop");
}

static void add_tracer(const tr_ftrace_choice *choice, GString *line)
{
	if (choice->tracer)
		add_option(line, "-p", choice->tracer);
	for (char **function = choice->functions; *function; function++)
		add_option(line, "-l", *function);
	for (char **root = choice->roots; *root; root++)
		add_option(line, "-g", *root);
	if (choice->graph)
		add_number(line, "--max-graph-depth", choice->depth);
}

static bool plan_recording(tr_plan *plan, tr_session *session, const struct tr_observer *observer,
			   const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_ftrace_choice) choice =
		check(plan->request, error) ? tr_ftrace_choose(plan, session, wait, error) : NULL;
	g_autoptr(GString) line = g_string_new("tr_trace_cmd");

	if (!choice || !check_version(plan, session, wait, error) ||
	    !tr_ftrace_claim(plan, choice, true, session, wait, error))
		return false;

	tr_plan_add(plan, TR_STAGE_SETUP, "tr_mount_debugfs");
	tr_plan_add(plan, TR_STAGE_SETUP, "tr_save_for_trace_cmd");
	if (choice->follows || g_hash_table_size(choice->filters))
		tr_plan_add(plan, TR_STAGE_SETUP, "tr_undo tr_clear_filters");
	/* It hides the events of its own readers, which unpairs spans; but this also turns off -P.
	 */
	if (!choice->follows)
		g_string_append(line, " --no-filter");
	tr_plan_add(plan, TR_STAGE_SETUP, "tr_set_if_there options/record-tgid 1");
	tr_plan_add(plan, TR_STAGE_SETUP, "tr_set options/overwrite %d", plan->request->overwrite);
	/* Always given: after Perfetto the buffer is 7 KB, and trace-cmd then records nothing. */
	add_number(line, "-b", choice->buffer_kb);
	if (choice->clock)
		add_option(line, "-C", choice->clock);
	if (choice->cpumask)
		add_option(line, "-M", choice->cpumask);
	add_events(plan, choice, tr_session_get_facts(session)->events, line);
	add_tracer(choice, line);

	tr_plan_add_line(plan, TR_STAGE_START, line->str);
	tr_plan_add(plan, TR_STAGE_HALT, "tr_put \"$TR_TRACEFS/tracing_on\" 0");
	tr_window_plan(plan);
	tr_plan_add(plan, TR_STAGE_STOP, "tr_stop_trace_cmd");
	tr_plan_add(plan, TR_STAGE_COLLECT, "tr_collect_trace_cmd");
	/* It empties the buffers into a file for each CPU, and then copies those into one. */
	plan->stop_cost.copies_trace = true;
	plan->stop_cost.bytes = TR_KALLSYMS_BYTES + (uint64_t)2 * 1024 * choice->buffer_kb *
							    tr_session_get_facts(session)->cpus;
	return true;
}

/* The log has a line "    N bytes in size" for each CPU, with "(M uncompressed)" if it was. */
static int64_t count_event_bytes(const char *log)
{
	g_auto(GStrv) lines = g_strsplit(log, "\n", -1);
	uint64_t total = 0;

	for (char **line = lines; *line; line++) {
		const char *plain = strchr(*line, '(');

		if (strstr(*line, " bytes in size"))
			total += g_ascii_strtoull(plain ? plain + 1 : *line, NULL, 10);
	}
	return (int64_t)MIN(total, INT64_MAX);
}

static bool finish(struct tr_draft *draft, GError **error)
{
	g_autofree char *log = tr_draft_read(draft, "work/log", error);
	g_autofree char *tgids = log ? tr_draft_read(draft, "work/tgids", error) : NULL;
	const char *complaint = log ? strstr(log, "Failed ") : NULL;

	if (!tgids)
		return false;

	/* It exits with 0 after a filter or a trigger that it could not set. */
	if (complaint)
		return tr_fail(error, TR_ERROR_RECORD,
			       "trace-cmd did not record what was asked: %.*s",
			       (int)MIN(strcspn(complaint, "\n"), 300), complaint);
	tr_window_finish(draft);
	draft->event_bytes = count_event_bytes(log);
	return tr_tgids_write(draft->dir, tgids, error);
}

const struct tr_program_list tr_program_list_trace_cmd = { "trace-cmd" };

const struct tr_recorder tr_recorder_trace_cmd = {
	.name = "trace-cmd",
	.file_name = "trace.dat",
	.rank = 20,
	.merit = "the board has it",
	.scripts = (const char *const[]){ "src/record/ftrace/ftrace.sh",
					  "src/record/ftrace/trace-cmd.sh", NULL },
	.params = tr_ftrace_params,
	.keys = (const char *const[]){ TR_FTRACE_KEYS, NULL },
	.settings = &tr_ftrace_settings_mapping,
	.has_processes = true,
	.check = check,
	.available = available,
	.plan = plan_recording,
	.finish = finish,
};
