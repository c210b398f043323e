/* SPDX-License-Identifier: MIT */
/* What is wrong with the design of real-time threads, and what the trace cannot tell. */
#include "query/diagnose/private.h"

#include "base/text.h"
#include "index/spans.h"
#include "query/why/command.h"
#include "query/why/words.h"
#include "trace/machines.h"

#define MAX_DESIGN_FAULTS 20

G_GNUC_PRINTF(4, 5)
static void add_remark(GArray *remarks, const char *kind, uint32_t thread, const char *format, ...)
{
	struct tr_remark remark = { .kind = kind, .thread = thread };
	g_autofree char *raw = NULL;
	va_list args;

	for (unsigned int i = 0; i < remarks->len; i++) {
		const struct tr_remark *known = &g_array_index(remarks, struct tr_remark, i);

		if (known->thread == thread && g_str_equal(known->kind, kind))
			return;
	}
	va_start(args, format);
	raw = g_strdup_vprintf(format, args);
	va_end(args);
	remark.text = tr_text_printable_new(raw);
	g_array_append_val(remarks, remark);
}

static struct tr_words name(const tr_diagnosis *diagnosis, uint32_t actor)
{
	return tr_words_culprit(diagnosis->index, actor);
}

/* Faults in a thread's first and last rounds belong to its start and its end. */
static void check_faults(tr_diagnosis *diagnosis, const struct tr_subject *subject)
{
	const GArray *normal = subject->normal;
	g_autoptr(tr_lane_reader) reader = tr_lane_reader_new(diagnosis->index->file);
	const struct tr_row *rows;
	size_t count = tr_index_get_rows(subject->index, TR_ON_THREAD, subject->thread, &rows);

	for (size_t i = 0; i < count && normal->len > 2; i++) {
		if (tr_cause_of_kind(rows[i].kind) == TR_CAUSE_PAGE_FAULTS &&
		    tr_lane_get_busy_ns(
			    reader, &rows[i].lane, g_array_index(normal, struct tr_case, 1).to_ns,
			    g_array_index(normal, struct tr_case, normal->len - 1).from_ns))
			add_remark(
				diagnosis->design_faults, "page_faults", subject->thread,
				"The real-time thread %s takes page faults in its loop. Touch its memory beforehand, and call mlockall().",
				name(diagnosis, subject->thread).s);
	}
}

static void check_design(tr_diagnosis *diagnosis, const struct tr_subject *subject)
{
	if (tr_subject_is_cycle(subject) && tr_prio_is_realtime(subject->index, subject->prio)) {
		if (subject->relative)
			add_remark(
				diagnosis->design_faults, "relative_sleep", subject->thread,
				"The real-time thread %s sleeps for a relative time, so each delay moves all its later cycles. Use clock_nanosleep() with TIMER_ABSTIME.",
				name(diagnosis, subject->thread).s);
		check_faults(diagnosis, subject);
	}
	for (unsigned int i = 0; i < subject->cases->len; i++) {
		const struct tr_case *item = &g_array_index(subject->cases, struct tr_case, i);

		if (item->less_urgent && diagnosis->design_faults->len < MAX_DESIGN_FAULTS)
			add_remark(
				diagnosis->design_faults, "no_inheritance", item->thread,
				"The real-time thread %s waits for the less urgent %s, which does not inherit its priority.",
				name(diagnosis, item->thread).s,
				name(diagnosis, item->less_urgent).s);
	}
}

/* The TR_BIT()s of the causes that the findings have on one machine. */
static uint64_t get_causes(const tr_diagnosis *diagnosis, const tr_index *index)
{
	uint64_t causes = 0;

	for (unsigned int i = 0; i < diagnosis->findings->len; i++) {
		const GArray *groups =
			g_array_index(diagnosis->findings, struct tr_finding, i).groups;

		for (unsigned int n = 0; n < groups->len; n++) {
			const struct tr_case *item =
				g_array_index(groups, struct tr_case_group, n).worst;

			if (tr_index_of_actor(index, item->victim) == index)
				causes |= TR_BIT(item->cause);
		}
	}
	return causes;
}

/* These put the answer in doubt, so the summary has them too. */
static void check_answer(const tr_diagnosis *diagnosis, const tr_index *index, GArray *unknowns)
{
	if (g_str_equal(index->loss_status, "lost"))
		add_remark(
			unknowns, "loss", TR_NOBODY,
			"The trace lost events, and the cases that they belong to are not counted.");
	if (index->facts.partial)
		add_remark(unknowns, "partial", TR_NOBODY,
			   "Only a part of the trace could be read: %s.", index->facts.partial);
	if (!tr_index_has(index, TR_EVENT_SWITCH))
		add_remark(
			unknowns, "no_switches", TR_NOBODY,
			"The trace has no context switches, so it cannot tell running from waiting.");
	else if (!tr_index_has(index, TR_EVENT_WAKING) && !tr_index_has(index, TR_EVENT_WAKEUP))
		add_remark(
			unknowns, "no_wakeups", TR_NOBODY,
			"The trace has no wakeups, so it does not show whom a thread waited for.");
	if (get_causes(diagnosis, index) & TR_BIT(TR_CAUSE_COMPUTING) &&
	    !tr_index_shows_faults(index))
		add_remark(unknowns, "no_faults", TR_NOBODY,
			   "The trace cannot tell page faults from computing.");
}

static void check_events(const tr_diagnosis *diagnosis, const tr_index *index, GArray *unknowns)
{
	uint64_t causes = get_causes(diagnosis, index);

	if (causes && !tr_index_has(index, TR_EVENT_IRQ_ENTRY) &&
	    !tr_trace_get_info(index->trace)->os)
		add_remark(
			unknowns, "no_interrupts", TR_NOBODY,
			"The trace has no interrupts: their time counts for the thread that they interrupted.");
	if (causes & TR_BIT(TR_CAUSE_COMPUTING) && !tr_index_has(index, TR_EVENT_SAMPLE))
		add_remark(
			unknowns, "no_samples", TR_NOBODY,
			"The trace has no CPU samples, so it does not show which code was running.");
	if (causes & TR_BIT(TR_CAUSE_UNKNOWN) && !index->has_stacks)
		add_remark(unknowns, "no_stacks", TR_NOBODY,
			   "The trace has no stacks, so it does not show where threads blocked.");
	if (!tr_index_has(index, TR_EVENT_TIMER_ENTRY) && !diagnosis->findings->len &&
	    !tr_trace_get_info(index->trace)->os)
		add_remark(
			unknowns, "no_timers", TR_NOBODY,
			"The trace has no timer events, so threads that a timer paces were not checked.");
}

static void check_gaps(const tr_diagnosis *diagnosis, const tr_index *index, GArray *unknowns)
{
	if (g_str_equal(index->loss_status, "unknown"))
		add_remark(unknowns, "loss", TR_NOBODY,
			   "The trace does not say whether it lost events.");
	if (index->facts.unmatched_switches)
		add_remark(
			unknowns, "filtered", TR_NOBODY,
			"Some context switches are missing, as when only one program is traced, so other threads are seen in part.");
}

static void check_machines(tr_diagnosis *diagnosis,
			   void (*check)(const tr_diagnosis *, const tr_index *, GArray *))
{
	for (unsigned int i = 0; i < diagnosis->index->n_machines; i++) {
		const tr_index *index = diagnosis->index->machines[i];
		g_autoptr(GArray) own = g_array_new(false, false, sizeof(struct tr_remark));

		check(diagnosis, index, own);
		for (unsigned int n = 0; n < own->len; n++) {
			struct tr_remark remark = g_array_index(own, struct tr_remark, n);
			g_autofree char *text = remark.text;

			remark.text = tr_board_sentence_new(index->board, text);
			remark.board = index->board;
			g_array_append_val(diagnosis->unknowns, remark);
		}
	}
}

/* The TR_BIT()s of the enum tr_match that the findings rest on. */
static unsigned int get_matches(const tr_diagnosis *diagnosis)
{
	unsigned int matches = 0;

	for (unsigned int i = 0; i < diagnosis->findings->len; i++) {
		const GArray *cases =
			g_array_index(diagnosis->findings, struct tr_finding, i).subject->cases;

		for (unsigned int n = 0; n < cases->len; n++)
			matches |= g_array_index(cases, struct tr_case, n).matches;
	}
	return matches;
}

static void check_matches(tr_diagnosis *diagnosis, unsigned int matches)
{
	for (enum tr_match match = TR_MATCH_FOUND; match < TR_N_MATCHES; match++) {
		if (matches & TR_BIT(match))
			add_remark(diagnosis->unknowns, tr_match_get_kind(match), TR_NOBODY, "%s",
				   tr_match_get_text(match));
	}
}

static void check_clocks(tr_diagnosis *diagnosis)
{
	g_autofree char *text = tr_trace_clock_text_new(diagnosis->index->whole);

	if (diagnosis->index->board)
		add_remark(diagnosis->unknowns, "clock_error", TR_NOBODY, "%s", text);
}

static void check_limits(tr_diagnosis *diagnosis)
{
	if (diagnosis->subjects_left_out)
		add_remark(
			diagnosis->unknowns, "limit", TR_NOBODY,
			"%u more subjects have slow cases. Choose one with --section or --thread.",
			diagnosis->subjects_left_out);
	for (unsigned int i = 0; i < diagnosis->findings->len; i++) {
		if (g_array_index(diagnosis->findings, struct tr_finding, i).subject->slow_count >
		    TR_MAX_CASES)
			add_remark(diagnosis->unknowns, "cases", TR_NOBODY,
				   "Only the longest %d cases of a subject are explained.",
				   TR_MAX_CASES);
	}
}

static char *command_new(const tr_diagnosis *diagnosis, const struct tr_diagnose_query *query)
{
	GString *command = tr_command_new(diagnosis->index, "diagnose");
	g_auto(GStrv) definitions =
		g_strsplit(tr_trace_get_definitions(diagnosis->index->trace), "\n", -1);
	guint64 id;

	for (char **line = definitions; *line && **line; line++) {
		g_autofree char *text = tr_text_printable_new(*line);

		tr_shell_append(g_string_append(command, " --define-section "), text);
	}
	/* A thread's id will differ in the next run. */
	if (query->section ||
	    (query->thread &&
	     !g_ascii_string_to_unsigned(query->thread, 10, 0, INT32_MAX, &id, NULL))) {
		g_autofree char *text = tr_text_printable_new(query->section ?: query->thread);

		g_string_append(command, query->section ? " --section " : " --thread ");
		tr_shell_append(command, text);
	}
	if (query->over_ns)
		g_string_append_printf(command, " --over %" G_GINT64_FORMAT "us",
				       (query->over_ns + 999) / 1000);
	return tr_command_finish(command, diagnosis->index, 1);
}

void tr_diagnosis_add_remarks(tr_diagnosis *diagnosis, const struct tr_diagnose_query *query)
{
	unsigned int matches = get_matches(diagnosis);

	for (unsigned int i = 0;
	     i < diagnosis->subjects->len && diagnosis->design_faults->len < MAX_DESIGN_FAULTS; i++)
		check_design(diagnosis, diagnosis->subjects->pdata[i]);

	check_machines(diagnosis, check_answer);
	check_matches(diagnosis, matches & TR_BIT(TR_MATCH_NOT_RECORDED));
	for (unsigned int i = 0; i < diagnosis->unknowns->len; i++)
		g_ptr_array_add(
			diagnosis->summary,
			g_strdup(g_array_index(diagnosis->unknowns, struct tr_remark, i).text));
	check_machines(diagnosis, check_events);
	if (diagnosis->unknowns->len && !tr_trace_get_info(diagnosis->index->trace)->os)
		diagnosis->record_command = command_new(diagnosis, query);
	check_machines(diagnosis, check_gaps);
	check_matches(diagnosis, matches);
	check_clocks(diagnosis);
	check_limits(diagnosis);
}
