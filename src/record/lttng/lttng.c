/* The LTTng recorder: its buffers, and the commands of each stage. */
#include "base/text.h"
#include "record/lttng/events.h"
#include "record/lttng/outcome.h"
#include "record/lttng/params.h"
#include "record/lttng/shape.h"

#include <inttypes.h>
#include <string.h>

/* What lttng-modules calls the parts of the state dump that readers use, and its markers. */
static const char *const background_events[] = {
	"lttng_logger",
	"lttng_statedump_start",
	"lttng_statedump_end",
	"lttng_statedump_process_state",
	"lttng_statedump_interrupt",
	"lttng_statedump_block_device",
	"lttng_statedump_network_interface",
	NULL,
};

static bool available(const struct tr_facts *facts, GError **error)
{
	if (tr_facts_has_program(facts, "lttng") && tr_facts_has_program(facts, "lttng-sessiond"))
		return true;
	tr_fail(error, TR_ERROR_REFUSED, "the board has no lttng-tools");
	return tr_remedy(
		error,
		"add lttng-tools to its image, with lttng-modules for kernel events and lttng-ust for user events");
}

/* From 2.15 on the default is CTF 2, which Babeltrace 2.0 cannot read. */
static bool read_version(tr_plan *plan, struct tr_lttng_shape *shape, tr_session *session,
			 const struct tr_wait *wait, GError **error)
{
	struct tr_lttng_settings *settings = plan->settings;
	g_autofree char *output = tr_session_check(session, "lttng --version", wait, error);

	if (!output)
		return false;

	g_auto(GStrv) parts = g_regex_split_simple(" ((\\d+)\\.(\\d+)[.\\d]*)", output, 0, 0);

	if (g_strv_length(parts) < 4)
		return tr_fail(error, TR_ERROR_REFUSED,
			       "the board's lttng gives no version: %.200s", output);

	uint64_t major = g_ascii_strtoull(parts[2], NULL, 10);
	uint64_t minor = g_ascii_strtoull(parts[3], NULL, 10);

	if (major < 2 || (major == 2 && minor < 10))
		return tr_fail(error, TR_ERROR_REFUSED,
			       "the board has lttng-tools %s, and 2.10 or later is needed",
			       parts[1]);
	shape->format = major > 2 || minor >= 15 ? " --trace-format=ctf-1.8" : "";
	settings->version = g_strdup(parts[1]);
	return true;
}

static bool open_for_checks(const struct tr_lttng_shape *shape, tr_session *session,
			    const struct tr_wait *wait, GError **error)
{
	g_autofree char *script = g_strconcat(shape->kernel ? "tr_lttng_need_kernel && " : "",
					      "tr_lttng_open_for_checks", shape->format, NULL);
	g_autofree char *output = tr_session_check(session, script, wait, error);

	return output;
}

static const char *channel_of(enum tr_lttng_kind kind)
{
	return kind == TR_LTTNG_USER ? "user" : "kernel";
}

G_GNUC_PRINTF(3, 4)
static void add_text(tr_plan *plan, enum tr_stage stage, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *line = g_strdup_vprintf(format, args);

	va_end(args);
	tr_plan_add_line(plan, stage, line);
}

static void add_channel(tr_plan *plan, const struct tr_lttng_shape *shape, enum tr_lttng_kind kind)
{
	const char *domain = tr_lttng_kind_get_options(kind);

	add_text(plan, TR_STAGE_SETUP,
		 "tr_lttng enable-channel %s --%s --subbuf-size=%" PRIu64 " --num-subbuf=%" PRIu64
		 " %s",
		 domain, shape->overwrite ? "overwrite" : "discard", shape->subbuffer_bytes,
		 shape->subbuffers, channel_of(kind));
	add_text(plan, TR_STAGE_SETUP,
		 "tr_lttng add-context %s --channel=%s --type=vpid --type=vtid --type=procname",
		 domain, channel_of(kind));
}

/* Which of tr_lttng_follow's filters keeps an event to the followed process. */
static const char *follower_of(const struct tr_lttng_event *event)
{
	if (event->kind == TR_LTTNG_TRACEPOINT && g_str_equal(event->name, "sched_switch"))
		return "switch";
	if (event->kind == TR_LTTNG_TRACEPOINT && g_str_has_prefix(event->name, "sched_wak"))
		return "wakeup";
	return channel_of(event->kind);
}

static char *filter_new(const tr_request *request, const struct tr_lttng_event *event)
{
	GString *filter = g_string_new(event->filter);

	for (size_t i = 0; i < request->cpus->len; i++)
		g_string_append_printf(filter, "%s$ctx.cpu_id == %u",
				       i ? " || " : (filter->len ? " && (" : "("),
				       g_array_index(request->cpus, unsigned int, i));
	if (request->cpus->len)
		g_string_append_c(filter, ')');
	return g_string_free(filter, false);
}

/* The command that enables an event, up to its name. */
static char *enabler_new(const tr_request *request, const struct tr_lttng_shape *shape,
			 const struct tr_lttng_event *event)
{
	GString *line = g_string_new(NULL);
	g_autofree char *filter = event->chosen ? filter_new(request, event) : g_strdup("");

	if (shape->follows && event->chosen) {
		g_string_printf(line, "tr_lttng_enable_followed %s ", follower_of(event));
		tr_shell_append(line, filter);
	} else if (*filter) {
		g_string_assign(line, "tr_lttng enable-event --filter=");
		tr_shell_append(line, filter);
	} else {
		g_string_assign(line, "tr_lttng enable-event");
	}
	g_string_append_printf(line, " %s --channel=%s ", tr_lttng_kind_get_options(event->kind),
			       channel_of(event->kind));
	return g_string_free(line, false);
}

struct rule {
	char *enabler;
	GPtrArray *names;
	enum tr_lttng_kind kind;
};

static void rule_clear(void *data)
{
	struct rule *rule = data;

	g_free(rule->enabler);
	g_ptr_array_unref(rule->names);
}

/* Takes enabler. Events that are enabled alike share one command. */
static void add_to_rules(GArray *rules, char *enabler, const struct tr_lttng_event *event)
{
	for (size_t i = 0; i < rules->len; i++) {
		struct rule *rule = &g_array_index(rules, struct rule, i);

		if (g_str_equal(rule->enabler, enabler)) {
			g_ptr_array_add(rule->names, event->name);
			g_free(enabler);
			return;
		}
	}

	struct rule rule = { enabler, g_ptr_array_new(), event->kind };

	g_ptr_array_add(rule.names, event->name);
	g_array_append_val(rules, rule);
}

/* In a snapshot, the long list of open files would push out the events that were asked for. */
static bool is_background(const struct tr_lttng_shape *shape, const char *name)
{
	return g_strv_contains(background_events, name) ||
	       (!shape->snapshot && g_str_equal(name, "lttng_statedump_file_descriptor"));
}

static void add_events(tr_plan *plan, const struct tr_lttng_shape *shape,
		       const tr_lttng_events *events)
{
	g_autoptr(GArray) rules = g_array_new(false, false, sizeof(struct rule));
	size_t syscalls = 0;

	g_array_set_clear_func(rules, rule_clear);
	for (size_t i = 0; i < events->all->len; i++) {
		const struct tr_lttng_event *event = events->all->pdata[i];

		syscalls += event->kind == TR_LTTNG_SYSCALL;
		if (event->chosen || is_background(shape, event->name))
			add_to_rules(rules, enabler_new(plan->request, shape, event), event);
	}

	for (size_t i = 0; i < rules->len; i++) {
		const struct rule *rule = &g_array_index(rules, struct rule, i);
		g_autoptr(GString) line = g_string_new(rule->enabler);
		g_autofree char *names = tr_strings_join_new(rule->names, ",");
		/* This also takes in the calls that are newer than lttng-modules. */
		bool all = rule->kind == TR_LTTNG_SYSCALL && rule->names->len == syscalls;

		tr_shell_append(line, all ? "--all" : names);
		tr_plan_add_line(plan, TR_STAGE_SETUP, line->str);
	}
}

static void add_setup(tr_plan *plan, const struct tr_lttng_shape *shape,
		      const tr_lttng_events *events)
{
	/* Beside a recorder that drains, whatever is in $TR_OUT is taken away as it comes. */
	add_text(plan, TR_STAGE_SETUP,
		 "tr_lttng_open \"tracerec-$TR_ID\" \"$TR_DIR\" --output=\"%s/ctf\"%s%s",
		 plan->is_companion ? "$TR_DIR" : "$TR_OUT", shape->snapshot ? " --snapshot" : "",
		 shape->format);
	if (shape->kernel)
		add_channel(plan, shape, TR_LTTNG_TRACEPOINT);
	if (shape->user) {
		add_channel(plan, shape, TR_LTTNG_USER);
		tr_plan_add(plan, TR_STAGE_SETUP, "tr_lttng_await_programs");
	}
	if (shape->follows) {
		tr_plan_add(plan, TR_STAGE_SETUP, "tr_lttng_follow");
		tr_plan_warn(
			plan,
			"of the processes that start during the recording, LTTng follows only the kernel events of direct children");
	}
	add_events(plan, shape, events);
	if (shape->kernel && plan->request->program[0])
		tr_plan_add(plan, TR_STAGE_SETUP, "tr_export TRACEREC_MARKER /proc/lttng-logger");
	/* A program waits only 3 s for the daemon by default, and then runs untraced. */
	if (shape->user && plan->request->program[0])
		tr_plan_add(plan, TR_STAGE_SETUP, "tr_export LTTNG_UST_REGISTER_TIMEOUT 30000");
}

static void add_stages(tr_plan *plan, const struct tr_lttng_shape *shape,
		       const tr_lttng_events *events)
{
	add_setup(plan, shape, events);
	tr_plan_add(plan, TR_STAGE_START, "tr_lttng_client start \"$TR_LTTNG\"");
	/* The first state dump may be overwritten by now, and the threads' names with it. */
	if (shape->snapshot && shape->kernel)
		tr_plan_add(plan, TR_STAGE_STOP,
			    "[ \"$TR_END\" = cancel ] || tr_lttng regenerate statedump");
	tr_plan_add(plan, TR_STAGE_STOP,
		    "[ \"$TR_END\" = cancel ] || tr_lttng_flush stop \"$TR_LTTNG\"");
	if (shape->snapshot)
		tr_plan_add(plan, TR_STAGE_COLLECT,
			    "tr_lttng_flush snapshot record --session=\"$TR_LTTNG\"");
	else
		tr_plan_add(plan, TR_STAGE_COLLECT,
			    "tr_lttng_list \"$TR_LTTNG\" >\"$TR_OUT/" TR_LTTNG_LISTING "\"");
	tr_plan_add(plan, TR_STAGE_COLLECT, "tr_lttng_flush destroy \"$TR_LTTNG\"");
	tr_plan_add(plan, TR_STAGE_COLLECT, "tr_lttng_check_room");
	if (plan->is_companion)
		tr_plan_add(plan, TR_STAGE_COLLECT,
			    "[ ! -d \"$TR_DIR/ctf\" ] || mv \"$TR_DIR/ctf\" \"$TR_OUT\"");
}

static bool make_plan(tr_plan *plan, tr_session *session, const struct tr_observer *observer,
		      const struct tr_wait *wait, GError **error)
{
	struct tr_lttng_settings *settings = plan->settings;
	struct tr_lttng_shape shape;

	if (!tr_lttng_shape_read(plan->request, &shape, error) ||
	    !read_version(plan, &shape, session, wait, error) ||
	    !tr_lttng_shape_fit(plan->request, &shape, session, wait, error) ||
	    !open_for_checks(&shape, session, wait, error))
		return false;

	g_autoptr(tr_lttng_events) events = tr_lttng_events_choose(plan, session, wait, error);

	if (!events || !tr_lttng_events_filter(events, plan, session, wait, error))
		return false;

	add_stages(plan, &shape, events);
	plan->needs_program = shape.user;
	plan->marker_file = shape.kernel ? "/proc/lttng-logger" : NULL;
	settings->mode = g_strdup(shape.snapshot ? "snapshot" : "session");
	settings->subbuffer_bytes = (int64_t)shape.subbuffer_bytes;
	settings->subbuffers = (int64_t)shape.subbuffers;
	plan->stop_cost.bytes =
		tr_lttng_shape_bytes_per_cpu(&shape) * tr_session_get_facts(session)->cpus;
	settings->total_buffer_bytes = (int64_t)plan->stop_cost.bytes;
	settings->expected = g_array_ref(events->expected);
	return true;
}

static const char *const scripts[] = { "src/record/lttng/lttng.sh", NULL };

static const char *const keys[] = {
	"events",	  "optional_events", "filter",	 "cpus",	"buffer_size",
	"overwrite",	  "snapshot",	     "syscalls", "user_events", "allow_pending_events",
	"subbuffer_size", "subbuffers",	     NULL,
};

static const char *const companion_options[] = {
	"allow_pending_events", "cpus",	      "buffer_size", "overwrite",
	"subbuffer_size",	"subbuffers", NULL,
};

const struct tr_program_list tr_program_list_lttng = { "lttng lttng-sessiond" };

const struct tr_recorder tr_recorder_lttng = {
	.name = "lttng",
	.file_name = "ctf",
	.rank = 30,
	.merit = "it records user events, system calls with their arguments, and snapshots",
	.addon = "lttng",
	.scripts = scripts,
	.params = tr_lttng_params,
	.keys = keys,
	.companion = { .sources = (const char *const[]){ "user_events", NULL },
		       .options = companion_options },
	.clocks = (const char *const[]){ "mono", NULL },
	.settings = &tr_lttng_settings_mapping,
	.tick_state_bytes = sizeof(struct tr_lttng_state),
	.has_processes = true,
	.slow_checks = true,
	.available = available,
	.plan = make_plan,
	.tick = tr_lttng_tick,
	.finish = tr_lttng_finish,
	.review = tr_lttng_review,
};
