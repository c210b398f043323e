/* SPDX-License-Identifier: MIT */
/* The "notes" and "missing" of a report: what its figures cannot be trusted for, and what it lacks.
 */
#include "query/report/profile.h"

#include <inttypes.h>

static void add_note(json_object *notes, const char *format, ...) G_GNUC_PRINTF(2, 3);

static void add_note(json_object *notes, const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list args;

	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	tr_json_push_string(notes, text);
}

static bool has_latency(const struct tr_profile *profile, const char *kind)
{
	g_autoptr(GPtrArray) latencies = tr_profile_latencies_new(profile);

	for (unsigned int i = 0; i < latencies->len; i++) {
		const struct tr_latency *latency = latencies->pdata[i];

		if (g_str_equal(tr_kinds[latency->kind]->name, kind))
			return true;
	}
	return false;
}

static bool any_cpu_has(json_object *report, const char *section)
{
	json_object *cpus = tr_json_get(report, "cpus");

	for (size_t i = 0; i < tr_json_length(cpus); i++) {
		if (tr_json_length(tr_json_get(tr_json_at(cpus, i), section)))
			return true;
	}
	return false;
}

static bool has_section(const struct tr_profile *profile, json_object *report, const char *section)
{
	if (g_strv_contains(tr_latency_kinds, section))
		return has_latency(profile, section);
	return tr_json_length(tr_json_get(report, section)) || any_cpu_has(report, section);
}

static void add_missing(const struct tr_profile *profile, json_object *report)
{
	static const struct {
		const char *section, *title, *options;
		enum tr_kind starts, also;
	} sections[] = {
		{ "wakeup", "wakeup latency", "--events sched", .starts = TR_EVENT_WAKEUP,
		  .also = TR_EVENT_WAKING },
		{ "threads", "CPU usage", "--events sched", .starts = TR_EVENT_SWITCH },
		{ "irq", "interrupts", "--events irq", .starts = TR_EVENT_IRQ_EXIT },
		{ "softirq", "softirqs", "--events irq", .starts = TR_EVENT_SOFTIRQ_EXIT },
		{ "syscall", "system calls", "--events raw_syscalls",
		  .starts = TR_EVENT_SYSCALL_EXIT },
		{ "function", "function times", "--graph-roots FUNCTION",
		  .starts = TR_EVENT_FUNC_EXIT },
		{ "frequencies", "CPU frequency", "--events cpu_frequency",
		  .starts = TR_EVENT_FREQUENCY },
		{ "idle_states", "idle states", "--events cpu_idle", .starts = TR_EVENT_IDLE },
		{ "stacks", "call stacks", "--recipe cpu-profile", .starts = TR_EVENT_SAMPLE,
		  .also = TR_EVENT_STACK },
	};
	uint64_t seen = profile->facts->kinds & ~TR_BIT(TR_EVENT_OTHER);
	json_object *rows = tr_json_set_array(report, "missing");

	for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
		bool recorded = seen & (TR_BIT(sections[i].starts) | TR_BIT(sections[i].also));
		json_object *row;

		if (has_section(profile, report, sections[i].section))
			continue;
		if (sections[i].starts == TR_EVENT_WAKEUP && !(seen & TR_BIT(TR_EVENT_SWITCH)))
			recorded = false;
		row = tr_json_push_object(rows);
		tr_json_set_string(row, "section", sections[i].section);
		tr_json_set_string(row, "title", sections[i].title);
		/* The events are there, but gaps or the selection left nothing to measure. */
		tr_json_set_bool(row, "recorded", recorded);
		tr_json_set_string(row, "record_with",
				   tr_trace_get_info(profile->trace)->os ? NULL :
									   sections[i].options);
	}
}

void tr_profile_add_notes(const struct tr_profile *profile, json_object *report)
{
	const struct tr_tracker_facts *facts = profile->facts;
	const struct tr_trace_info *info = tr_trace_get_info(profile->trace);
	const char *partial = profile->facts->partial;
	json_object *notes = tr_json_set_array(report, "notes");

	if (partial)
		add_note(notes, "Only the intact part of this trace was read: %s", partial);
	for (unsigned int i = 0; i < info->warnings->len; i++)
		tr_json_push_string(notes, info->warnings->pdata[i]);
	if (!profile->facts->events)
		add_note(notes, "The trace holds no events.");
	if (profile->from_waking && !info->os)
		add_note(
			notes,
			"The trace has no sched_wakeup, so wakeups are timed from sched_waking, which comes a little earlier.");
	if ((facts->kinds & TR_BIT(TR_EVENT_SWITCH)) &&
	    !(facts->kinds & (TR_BIT(TR_EVENT_WAKING) | TR_BIT(TR_EVENT_WAKEUP))))
		add_note(
			notes,
			"The trace has no wakeups, so a woken thread's wait for a CPU counts as sleeping or blocked, not as runnable.");
	if (profile->states_left_out)
		add_note(
			notes,
			"A CPU had more than 4096 distinct frequencies or idle states; the later ones have no row.");
	if (facts->unmatched_switches)
		add_note(
			notes,
			"%" PRIu64
			" switches do not follow from the one before, as under a PID or event filter. The time before each counts as unknown, and the figures of threads outside the filter are partial.",
			facts->unmatched_switches);
	add_missing(profile, report);
}
