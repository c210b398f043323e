/* SPDX-License-Identifier: MIT */
/* What a report's figures cannot be trusted for, and what it lacks. */
#include "query/report/profile.h"
#include "query/report/rows.h"
#include "trace/meaning.h"

#include <inttypes.h>

void tr_report_add_note(tr_report *report, const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list args;

	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	g_ptr_array_add(report->notes, (void *)tr_report_keep_text(report, text));
}

static bool has_latency(const tr_report *report, const char *section)
{
	const struct tr_track_type *kind = tr_track_type_find(section);

	for (unsigned int i = 0; i < report->latencies->len; i++) {
		if (((const struct tr_report_latency *)report->latencies->pdata[i])->kind == kind)
			return true;
	}
	return false;
}

static bool has_threads(const tr_report *report, const char *section)
{
	return report->threads->len;
}

static bool has_frequencies(const tr_report *report, const char *section)
{
	for (unsigned int i = 0; i < report->cpus->len; i++) {
		if (((const struct tr_report_cpu *)report->cpus->pdata[i])->frequencies->len)
			return true;
	}
	return false;
}

static bool has_idle_states(const tr_report *report, const char *section)
{
	for (unsigned int i = 0; i < report->cpus->len; i++) {
		if (((const struct tr_report_cpu *)report->cpus->pdata[i])->idle_states->len)
			return true;
	}
	return false;
}

static bool has_stacks(const tr_report *report, const char *section)
{
	return report->stacks->len;
}

static bool has_event(const struct tr_profile *profile, const char *part_of_name)
{
	for (uint32_t i = 1; i < profile->type_counts->len; i++) {
		if (g_array_index(profile->type_counts, uint64_t, i) &&
		    strstr(tr_trace_get_type(profile->trace, i)->kernel_name, part_of_name))
			return true;
	}
	return false;
}

/*
 * Whether the trace has some of the events in a kind's options. `recorded` goes by the last, which
 * ends a span. Nearly every trace has the scheduler's events, so those say nothing.
 */
static bool has_some_events(const struct tr_profile *profile, const struct tr_track_type *type,
			    bool *recorded)
{
	g_auto(GStrv) words = g_strsplit(type->options ?: "", " ", 3);
	g_auto(GStrv) events = NULL;
	bool some = false;

	*recorded = !g_strcmp0(words[0], "--markers") &&
		    (profile->facts->kinds & TR_BIT(TR_EVENT_MARKER));
	if (g_strcmp0(words[0], "--events") != 0)
		return *recorded;
	events = g_strsplit(words[1], ",", 0);
	for (char **event = events; *event; event++) {
		*recorded = has_event(profile, *event);
		some |= *recorded && (!g_str_equal(*event, "sched") || !event[1]);
	}
	return some;
}

static bool is_missing(const tr_report *report, const char *section)
{
	for (unsigned int i = 0; i < report->missing->len; i++) {
		if (g_str_equal(((struct tr_report_missing *)report->missing->pdata[i])->section,
				section))
			return true;
	}
	return false;
}

/* Most traces lack most kinds, so any other is listed only if the trace has events of it. */
static void add_other_kinds(tr_report *report, const struct tr_profile *profile)
{
	for (size_t i = 0; tr_latency_types[i]; i++) {
		const struct tr_track_type *type = tr_latency_types[i];
		bool recorded;

		if (has_latency(report, type->name) || is_missing(report, type->name) ||
		    !has_some_events(profile, type, &recorded))
			continue;
		*tr_rows_add(report->missing, struct tr_report_missing) =
			(struct tr_report_missing){ .section = type->name,
						    .title = type->name,
						    .record_with = type->options,
						    .recorded = recorded };
	}
}

static void add_missing(tr_report *report, const struct tr_profile *profile)
{
	static const struct {
		const char *section, *title, *options;
		bool (*has_data)(const tr_report *report, const char *section);
		enum tr_kind starts, also;
	} sections[] = {
		{ "wakeup", "wakeup latency", "--events sched", has_latency,
		  .starts = TR_EVENT_WAKEUP, .also = TR_EVENT_WAKING },
		{ "threads", "CPU usage", "--events sched", has_threads,
		  .starts = TR_EVENT_SWITCH },
		{ "irq", "interrupts", "--events irq", has_latency, .starts = TR_EVENT_IRQ_EXIT },
		{ "softirq", "softirqs", "--events irq", has_latency,
		  .starts = TR_EVENT_SOFTIRQ_EXIT },
		{ "syscall", "system calls", "--events raw_syscalls", has_latency,
		  .starts = TR_EVENT_SYSCALL_EXIT },
		{ "function", "function times", "--graph-roots FUNCTION", has_latency,
		  .starts = TR_EVENT_FUNC_EXIT },
		{ "frequencies", "CPU frequency", "--events cpu_frequency", has_frequencies,
		  .starts = TR_EVENT_FREQUENCY },
		{ "idle_states", "idle states", "--events cpu_idle", has_idle_states,
		  .starts = TR_EVENT_IDLE },
		{ "stacks", "call stacks", "--recipe cpu-profile", has_stacks,
		  .starts = TR_EVENT_SAMPLE, .also = TR_EVENT_STACK },
	};
	uint64_t seen = profile->facts->kinds & ~TR_BIT(TR_EVENT_OTHER);
	bool is_linux = !tr_trace_get_info(profile->trace)->os;

	report->missing = g_ptr_array_new_with_free_func(g_free);
	for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
		bool recorded = seen & (TR_BIT(sections[i].starts) | TR_BIT(sections[i].also));

		if (sections[i].has_data(report, sections[i].section))
			continue;
		if (sections[i].starts == TR_EVENT_WAKEUP && !(seen & TR_BIT(TR_EVENT_SWITCH)))
			recorded = false;
		*tr_rows_add(report->missing, struct tr_report_missing) =
			(struct tr_report_missing){
				.section = sections[i].section,
				.title = sections[i].title,
				.record_with = is_linux ? sections[i].options : NULL,
				.recorded = recorded,
			};
	}
	if (is_linux)
		add_other_kinds(report, profile);
}

static bool is_mentioned(const tr_report *report, const char *name)
{
	for (unsigned int i = 0; i < report->notes->len; i++) {
		if (strstr(report->notes->pdata[i], name))
			return true;
	}
	return false;
}

/* The last resort, for whatever reason a reader had: an event of Linux of which none was used. */
static void note_unused_events(tr_report *report, const struct tr_profile *profile)
{
	const struct tr_tracker_facts *facts = profile->facts;

	for (uint32_t i = 1; i < profile->type_counts->len; i++) {
		uint64_t count = g_array_index(profile->type_counts, uint64_t, i);
		const struct tr_event_type *type = tr_trace_get_type(profile->trace, i);
		const char *colon = count ? strrchr(type->kernel_name, ':') : NULL;
		const struct tr_meaning *meaning;

		if (!count || type->kind == TR_EVENT_USER || type->kind == TR_EVENT_SAMPLE)
			continue;
		meaning = tr_meaning_find(*type->system ? type->system : NULL,
					  colon ? colon + 1 : type->kernel_name);
		/* Switches that cannot be paired can still say where threads block. */
		if (meaning && meaning->kind == TR_EVENT_SWITCH &&
		    report->samples[TR_STACK_OFF_CPU])
			continue;
		/* A graph in text may be timed by its exits alone. */
		if (meaning && meaning->kind == TR_EVENT_FUNC_ENTRY &&
		    (facts->kinds & TR_BIT(TR_EVENT_FUNC_EXIT)))
			continue;
		if (meaning && !(facts->kinds & TR_BIT(meaning->kind)) &&
		    !is_mentioned(report, type->name))
			tr_report_add_note(
				report,
				"The trace has %" PRIu64
				" of %s, which cannot be analysed as recorded, so they are only counted and listed.",
				count, type->name);
	}
	if ((facts->kinds & TR_BIT(TR_EVENT_SWITCH)) && !facts->cpus)
		tr_report_add_note(
			report,
			"The events name no CPU, so switches and interrupts are counted but not timed.");
}

void tr_report_add_notes(tr_report *report, const struct tr_profile *profile)
{
	const struct tr_tracker_facts *facts = profile->facts;
	const struct tr_trace_info *info = tr_trace_get_info(profile->trace);
	const char *partial = profile->facts->partial;

	report->notes = g_ptr_array_new();
	if (partial)
		tr_report_add_note(report, "Only the intact part of this trace was read: %s",
				   partial);
	for (unsigned int i = 0; i < info->warnings->len; i++)
		tr_report_add_note(report, "%s", (const char *)info->warnings->pdata[i]);
	if (!profile->facts->events)
		tr_report_add_note(report, "The trace holds no events%s.",
				   info->has_unread ? " of a kind that tracerec reads" : "");
	if (profile->from_waking && !info->os)
		tr_report_add_note(
			report,
			"The trace has no sched_wakeup, so wakeups are timed from sched_waking, which comes a little earlier.");
	if ((facts->kinds & TR_BIT(TR_EVENT_SWITCH)) &&
	    !(facts->kinds & (TR_BIT(TR_EVENT_WAKING) | TR_BIT(TR_EVENT_WAKEUP))))
		tr_report_add_note(
			report,
			"The trace has no wakeups, so a woken thread's wait for a CPU counts as sleeping or blocked, not as runnable.");
	/* A graph in text without times has its entries, though only its exits are analysed. */
	if ((facts->kinds & TR_BIT(TR_EVENT_FUNC_EXIT)) &&
	    !(facts->kinds & TR_BIT(TR_EVENT_FUNC_ENTRY)) && !has_event(profile, "funcgraph_entry"))
		tr_report_add_note(
			report,
			"The function graph has only exits, as under tracing_thresh, so quicker calls are missing and count as their callers' own time.");
	if (profile->states_left_out)
		tr_report_add_note(
			report,
			"A CPU had more than 4096 distinct frequencies or idle states; the later ones have no row.");
	if (facts->unmatched_switches)
		tr_report_add_note(
			report,
			"%" PRIu64
			" switches do not follow from the one before, as under a PID or event filter. The time before each counts as unknown, and the figures of threads outside the filter are partial.",
			facts->unmatched_switches);
	for (unsigned int kind = 0; tr_kinds[kind]; kind++) {
		if (facts->over_limit & TR_BIT(kind))
			tr_report_add_note(
				report,
				"The kind %s has more names, tracks or open cases than are kept. The rest are left out, or share the row \"(other names)\".",
				tr_kinds[kind]->name);
	}
	for (unsigned int i = 0; i < facts->notes->len; i++)
		tr_report_add_note(report, "%s", (const char *)facts->notes->pdata[i]);
	note_unused_events(report, profile);
	tr_report_note_unfinished(report, profile);
	add_missing(report, profile);
}
