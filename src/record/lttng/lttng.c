/* The LTTng recorder: its buffers, and the commands of each stage. */
#include "base/text.h"
#include "base/units.h"
#include "record/lttng/events.h"
#include "record/lttng/outcome.h"

#include <inttypes.h>
#include <string.h>

#define DEFAULT_BUFFER_BYTES (4 << 20)
#define DEFAULT_SUBBUFFERS 8
#define MIN_SUBBUFFER_BYTES 4096
#define MIN_DEFAULT_SUBBUFFER_BYTES (16 << 10)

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

struct shape {
	bool kernel, user;
	bool snapshot;
	bool overwrite;
	bool follows;
	const char *format; /* an option for "create", or nothing */
	uint64_t subbuffer_bytes;
	uint64_t subbuffers;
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

static bool is_power_of_two(uint64_t number)
{
	return number && !(number & (number - 1));
}

/* LTTng would round these up without a word. */
static bool read_shape(const tr_request *request, struct shape *shape, GError **error)
{
	*shape = (struct shape){
		.kernel = tr_lttng_wants_kernel(request),
		.user = tr_request_has(request, "user_events"),
		.snapshot = tr_request_has(request, "snapshot"),
		.overwrite =
			tr_request_has(request, "snapshot") || tr_request_has(request, "overwrite"),
		.follows = request->pid || request->program_only,
		.subbuffer_bytes = tr_params_get_bytes(request->json, "subbuffer_size", 0),
		.subbuffers = tr_json_get_int(request->json, "subbuffers", DEFAULT_SUBBUFFERS),
	};

	if (shape->snapshot && !request->overwrite)
		return tr_fail(error, TR_ERROR_USAGE,
			       "a snapshot always overwrites its oldest events");
	if (shape->subbuffers < 2 || !is_power_of_two(shape->subbuffers))
		return tr_fail(error, TR_ERROR_USAGE,
			       "--subbuffers must be a power of two, 2 or more");
	if (!tr_json_get(request->json, "subbuffer_size"))
		return true;
	if (shape->subbuffer_bytes < MIN_SUBBUFFER_BYTES ||
	    !is_power_of_two(shape->subbuffer_bytes))
		return tr_fail(error, TR_ERROR_USAGE,
			       "--subbuffer-size must be a power of two, 4K or more");
	if (request->buffer_bytes)
		return tr_fail(error, TR_ERROR_USAGE,
			       "give --buffer-size or --subbuffer-size, not both");
	return true;
}

/* Each domain has buffers of its own, with a spare sub-buffer if they are overwritten. */
static uint64_t bytes_per_cpu(const struct shape *shape)
{
	uint64_t count = (shape->subbuffers + shape->overwrite) * (shape->kernel + shape->user);
	guint64 bytes;

	return g_uint64_checked_mul(&bytes, count, shape->subbuffer_bytes) ? bytes : UINT64_MAX;
}

static bool check_fit(const struct shape *shape, const struct tr_facts *facts, uint64_t room,
		      GError **error)
{
	if (!tr_facts_check_memory(facts, bytes_per_cpu(shape), error))
		return false;

	/* A session needs as much again, to be worth starting. */
	uint64_t needed = bytes_per_cpu(shape) * facts->cpus * (shape->snapshot ? 1 : 2);

	if (needed <= room)
		return true;
	tr_fail(error, TR_ERROR_REFUSED, "LTTng needs %s for its trace in %s, which has %s free",
		tr_size_text(needed).s, facts->scratch, tr_size_text(room).s);
	return tr_remedy(error, "choose another folder with --scratch, or smaller buffers");
}

static bool size_buffers(const tr_request *request, struct shape *shape, tr_session *session,
			 const struct tr_wait *wait, GError **error)
{
	const struct tr_facts *facts = tr_session_get_facts(session);
	uint64_t wanted = request->buffer_bytes ? request->buffer_bytes : DEFAULT_BUFFER_BYTES;
	uint64_t room;

	if (!tr_lttng_get_room(session, &room, wait, error))
		return false;

	if (!shape->subbuffer_bytes) {
		shape->subbuffer_bytes = MIN_SUBBUFFER_BYTES;
		while (shape->subbuffer_bytes < wanted / shape->subbuffers)
			shape->subbuffer_bytes *= 2;
		while (!request->buffer_bytes &&
		       shape->subbuffer_bytes > MIN_DEFAULT_SUBBUFFER_BYTES &&
		       !check_fit(shape, facts, room, NULL))
			shape->subbuffer_bytes /= 2;
	}
	return check_fit(shape, facts, room, error);
}

/* From 2.15 on the default is CTF 2, which Babeltrace 2.0 cannot read. */
static bool read_version(tr_plan *plan, struct shape *shape, tr_session *session,
			 const struct tr_wait *wait, GError **error)
{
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
	tr_json_set_string(plan->settings, "version", parts[1]);
	return true;
}

static bool open_for_checks(const struct shape *shape, tr_session *session,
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

static void add_channel(tr_plan *plan, const struct shape *shape, enum tr_lttng_kind kind)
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
static char *enabler_new(const tr_request *request, const struct shape *shape,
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
static bool is_background(const struct shape *shape, const char *name)
{
	return g_strv_contains(background_events, name) ||
	       (!shape->snapshot && g_str_equal(name, "lttng_statedump_file_descriptor"));
}

static void add_events(tr_plan *plan, const struct shape *shape, const tr_lttng_events *events)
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

static void add_setup(tr_plan *plan, const struct shape *shape, const tr_lttng_events *events)
{
	add_text(plan, TR_STAGE_SETUP,
		 "tr_lttng_open \"tracerec-$TR_ID\" \"$TR_DIR\" --output=\"$TR_OUT/ctf\"%s%s",
		 shape->snapshot ? " --snapshot" : "", shape->format);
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

static void add_stages(tr_plan *plan, const struct shape *shape, const tr_lttng_events *events)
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
		tr_plan_add(
			plan, TR_STAGE_COLLECT,
			"tr_lttng_client --mi xml list \"$TR_LTTNG\" >\"$TR_OUT/" TR_LTTNG_LISTING
			"\"");
	tr_plan_add(plan, TR_STAGE_COLLECT, "tr_lttng_flush destroy \"$TR_LTTNG\"");
	tr_plan_add(plan, TR_STAGE_COLLECT, "tr_lttng_check_room");
}

static bool make_plan(tr_plan *plan, tr_session *session, const struct tr_observer *observer,
		      const struct tr_wait *wait, GError **error)
{
	struct shape shape;

	if (!read_shape(plan->request, &shape, error) ||
	    !read_version(plan, &shape, session, wait, error) ||
	    !size_buffers(plan->request, &shape, session, wait, error) ||
	    !open_for_checks(&shape, session, wait, error))
		return false;

	g_autoptr(tr_lttng_events) events = tr_lttng_events_choose(plan, session, wait, error);

	if (!events || !tr_lttng_events_filter(events, plan, session, wait, error))
		return false;

	add_stages(plan, &shape, events);
	tr_json_set_string(plan->settings, "mode", shape.snapshot ? "snapshot" : "session");
	tr_json_set_int(plan->settings, "subbuffer_bytes", (int64_t)shape.subbuffer_bytes);
	tr_json_set_int(plan->settings, "subbuffers", (int64_t)shape.subbuffers);
	tr_json_set_int(plan->settings, "total_buffer_bytes",
			(int64_t)(bytes_per_cpu(&shape) * tr_session_get_facts(session)->cpus));
	tr_json_set(plan->settings, "expected", json_object_get(events->expected));
	return true;
}

static const char *const scripts[] = { "src/record/lttng/lttng.sh", NULL };

static const char *const keys[] = {
	"events",	"optional_events",	"filter",	  "cpus",	"pid",
	"program_only", "buffer_size",		"overwrite",	  "snapshot",	"syscalls",
	"user_events",	"allow_pending_events", "subbuffer_size", "subbuffers", NULL,
};

const struct tr_recorder tr_recorder_lttng = {
	.name = "lttng",
	.rank = 30,
	.merit = "it records user events, system calls with their arguments, and snapshots",
	.addon = "lttng",
	.scripts = scripts,
	.keys = keys,
	.available = available,
	.plan = make_plan,
	.tick = tr_lttng_tick,
	.finish = tr_lttng_finish,
	.review = tr_lttng_review,
};
