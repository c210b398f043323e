/* Sampling call stacks with the board's perf: by a timer, at each switch, or both. */
#include "base/text.h"
#include "record/perf/hotplug.h"
#include "record/perf/names.h"
#include "record/perf/params.h"
#include "record/perf/settings.h"

#include <string.h>

#define DEFAULT_HZ 499 /* prime, so that it does not keep step with periodic work */
#define MAX_COPY_BYTES ((uint64_t)256 << 20)
#define SWITCH_EVENT "sched:sched_switch"

static bool available(const struct tr_facts *facts, GError **error)
{
	if (!tr_facts_has_program(facts, "perf")) {
		tr_fail(error, TR_ERROR_REFUSED, "the board has no perf program");
		return tr_remedy(
			error,
			"add it to the image: linux-perf in Debian, perf in Yocto, BR2_PACKAGE_LINUX_TOOLS_PERF in Buildroot");
	}
	if (!*tr_dump_get(facts->files, "/proc/sys/kernel/perf_event_paranoid")) {
		tr_fail(error, TR_ERROR_REFUSED, "the board's kernel has no perf events");
		return tr_remedy(error, "build it with CONFIG_PERF_EVENTS");
	}
	return true;
}

static bool check_request(const tr_request *request, const struct tr_facts *facts, GError **error)
{
	const char *sysroot = tr_request_get_string(request, "sysroot");

	if (sysroot && !g_file_test(sysroot, G_FILE_TEST_IS_DIR))
		return tr_fail(error, TR_ERROR_USAGE, "the sysroot %s is not a folder", sysroot);
	if (request->cpus->len && request->follows)
		return tr_fail(error, TR_ERROR_REFUSED,
			       "perf can follow a process or watch some CPUs, but not both");
	if (!tr_request_has(request, "off_cpu"))
		return true;
	if (!tr_facts_check_tracefs(facts, error))
		return false;
	return tr_strings_contain(facts->events, SWITCH_EVENT) ||
	       tr_fail(error, TR_ERROR_REFUSED, "the board has no event " SWITCH_EVENT);
}

/* The kernel gives a tracepoint only the clocks that can be read in an NMI. */
static bool check_clock(const tr_plan *plan, GError **error)
{
	if (g_strcmp0(plan->clock, "boot") != 0 || !tr_request_has(plan->request, "off_cpu"))
		return true;

	tr_fail(error, TR_ERROR_REFUSED, "the kernel cannot put --off-cpu on the clock 'boot'");
	return tr_remedy(error, "use --tool tracefs, with --clock mono or without --clock");
}

/* What perf stat and perf record both take. */
static void append_target(GString *line, const tr_request *request)
{
	if (!request->follows)
		g_string_append(line, " --all-cpus");
	for (size_t i = 0; i < request->cpus->len; i++)
		g_string_append_printf(line, "%s%u", i ? "," : " --cpu ",
				       g_array_index(request->cpus, unsigned int, i));
}

/* perf rounds a size up to a power of two, which might be more than was checked to fit. */
static uint64_t round_down(uint64_t bytes)
{
	return (uint64_t)1 << (g_bit_storage(bytes) - 1);
}

/* Adds an option that old versions lack, or else warns of what is missing without it. */
static void append_if_known(GString *line, const char *option, const char *known, tr_plan *plan,
			    const char *otherwise)
{
	if (strstr(known, option))
		g_string_append_printf(line, " %s", option);
	else
		tr_plan_warn(plan, "the board's perf has no %s, so %s", option, otherwise);
}

/* What perf records by itself on a whole board, but of a process only when it is asked to. */
static bool append_following(GString *line, tr_plan *plan, tr_session *session,
			     const struct tr_wait *wait, GError **error)
{
	g_autofree char *known = tr_session_check(session, "tr_perf_list_options", wait, error);

	if (!known)
		return false;
	append_if_known(line, "--sample-cpu", known, plan, "its samples name no CPU");
	/* A process's own sched_switch events show it leave, but never return. */
	if (tr_request_has(plan->request, "off_cpu"))
		append_if_known(line, "--switch-events", known, plan,
				"waits are counted but not timed");
	return true;
}

static GString *start_line_new(const tr_request *request, int hz, uint64_t buffer_bytes)
{
	bool off_cpu = tr_request_has(request, "off_cpu");
	GString *line = g_string_new("tr_perf_start --call-graph fp --no-buildid-cache");

	g_string_append_printf(line, " --mmap-pages %" G_GUINT64_FORMAT "K", buffer_bytes >> 10);
	append_target(line, request);
	if (off_cpu)
		g_string_append(line, " --event " SWITCH_EVENT);
	/* --freq would thin out the switches too. */
	if (hz && off_cpu)
		g_string_append_printf(line, " --event cpu-clock/freq=%d/", hz);
	else if (hz)
		g_string_append_printf(line, " --event cpu-clock --freq %d", hz);
	return line;
}

/* Unasked, perf has the clock that ftrace calls "perf". */
static void append_clock(GString *line, const char *clock)
{
	static const char *const names[][2] = {
		{ "mono", "monotonic" },
		{ "mono_raw", "monotonic_raw" },
		{ "boot", "boottime" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		if (g_strcmp0(clock, names[i][0]) == 0)
			g_string_append_printf(line, " --clockid %s", names[i][1]);
	}
}

static void note_settings(tr_plan *plan, const struct tr_facts *facts, int hz,
			  uint64_t buffer_bytes)
{
	struct tr_perf_settings *settings = plan->settings;
	const char *sysroot = tr_request_get_string(plan->request, "sysroot");

	settings->frequency = hz;
	settings->sysroot = sysroot ? g_canonicalize_filename(sysroot, NULL) : NULL;
	settings->buffer_bytes = (int64_t)buffer_bytes;
	/* The scratch folder is often in memory. */
	settings->copy_limit_bytes = (int64_t)MIN(MAX_COPY_BYTES, facts->available_bytes / 4);
}

static bool make_plan(tr_plan *plan, tr_session *session, const struct tr_observer *observer,
		      const struct tr_wait *wait, GError **error)
{
	const struct tr_facts *facts = tr_session_get_facts(session);
	const tr_request *request = plan->request;
	bool off_cpu = tr_request_has(request, "off_cpu");
	int hz = (int)tr_request_get_int(request, "frequency", off_cpu ? 0 : DEFAULT_HZ);
	g_autoptr(GString) check = g_string_new(NULL);
	g_autoptr(GString) start = NULL;
	g_autofree char *said = NULL;
	uint64_t buffer_bytes;

	if (!check_request(request, facts, error) || !check_clock(plan, error) ||
	    !tr_plan_choose_buffer(plan, facts, &buffer_bytes, error))
		return false;

	g_string_printf(check, "tr_perf_check %d%s%s", hz, hz ? " --event cpu-clock" : "",
			off_cpu ? " --event " SWITCH_EVENT : "");
	append_target(check, request);
	said = tr_session_check(session, check->str, wait, error);
	if (!said)
		return false;

	/* Without root, a buffer may only be as large as perf_event_mlock_kb allows by default. */
	if (!request->buffer_bytes && facts->access != TR_ACCESS_ROOT &&
	    facts->access != TR_ACCESS_SUDO)
		buffer_bytes = MIN(buffer_bytes, 512 << 10);
	buffer_bytes = round_down(buffer_bytes);
	note_settings(plan, facts, hz, buffer_bytes);
	start = start_line_new(request, hz, buffer_bytes);
	append_clock(start, plan->clock);
	if (request->follows && !append_following(start, plan, session, wait, error))
		return false;

	tr_perf_plan_hotplug(plan);
	tr_plan_add_line(plan, TR_STAGE_START, start->str);
	tr_plan_add(plan, TR_STAGE_STOP, "tr_perf_stop");
	tr_plan_add(plan, TR_STAGE_COLLECT, "tr_perf_collect");
	plan->stop_cost.bytes = TR_KALLSYMS_BYTES + buffer_bytes * facts->cpus;
	plan->ends_itself = request->follows;
	return true;
}

static bool finish(struct tr_draft *draft, GError **error)
{
	return tr_perf_write_hotplug(draft, error) && tr_perf_write_symbols(draft, error);
}

const struct tr_program_list tr_program_list_perf = { "perf" };

const struct tr_recorder tr_recorder_perf = {
	.name = "perf",
	.file_name = "perf.data",
	.rank = 50,
	.merit = "it samples call stacks",
	.scripts = (const char *const[]){ "src/record/perf/perf.sh", NULL },
	.params = tr_perf_params,
	.has_default_source = true,
	.keys = (const char *const[]){ "frequency", "off_cpu", "sysroot", "cpus", "buffer_size",
				       NULL },
	.companion = { .sources = (const char *const[]){ "frequency", "off_cpu", NULL },
		       .options = (const char *const[]){ "sysroot", "cpus", "buffer_size", NULL },
		       .loss_prefix = "sample_" },
	.clocks = (const char *const[]){ "perf", "mono", "mono_raw", "boot", NULL },
	.settings = &tr_perf_settings_mapping,
	.has_processes = true,
	.slow_checks = true,
	.available = available,
	.plan = make_plan,
	.follow_up = tr_perf_ask_for_files,
	.finish = finish,
};
