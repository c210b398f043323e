/* SPDX-License-Identifier: MIT */
/* A diagnosis in plain sentences. */
#include "query/diagnose/private.h"

#include "base/text.h"
#include "base/units.h"
#include "query/why/words.h"

#define MAX_GROUPS_TOLD 4
#define MAX_FINDINGS_TOLD 3
#define MAX_SUBJECTS_LISTED 12
/* Longer than a frame at 50 Hz. */
#define LONG_SECTION_NS (20 * TR_MS)

static const char *const advice[TR_N_CAUSES] = {
	[TR_CAUSE_UNKNOWN] =
		"The trace does not show the cause. `tracerec why` gives the worst case in detail.",
	[TR_CAUSE_COMPUTING] =
		"Make that work shorter, or move it off the path of what has to be on time.",
	[TR_CAUSE_PREEMPTED] =
		"Give the waiting thread a higher priority than the culprit's (chrt), or keep the two on different CPUs (taskset).",
	[TR_CAUSE_INTERRUPTS] =
		"Move the interrupt to another CPU (/proc/irq/N/smp_affinity), or shorten its handler. One long run can also be a pause by a hypervisor or firmware.",
	[TR_CAUSE_LATE_TIMER] =
		"Lower the thread's timer slack (PR_SET_TIMERSLACK), or look for code that masks interrupts and for deep idle states.",
	[TR_CAUSE_SLEEPING] =
		"Remove or shorten that sleep, or do not sleep while another thread waits, as for a lock that is held.",
	[TR_CAUSE_STOPPED] =
		"Find what stops the thread: a stop signal, a debugger or the cgroup freezer.",
	[TR_CAUSE_DISK] =
		"Move the reading, writing and syncing to a thread that nothing urgent waits for, or read the data ahead.",
	[TR_CAUSE_RECLAIM] =
		"Free memory or raise the cgroup's limit, or allocate and lock the memory beforehand (mlockall).",
	[TR_CAUSE_PAGE_FAULTS] =
		"Allocate and touch the memory beforehand, keep it (mlockall), and reuse buffers.",
	[TR_CAUSE_NETWORK] =
		"The delay lies in the network or at the other end. Do not wait for replies on this path, or record the other end.",
	[TR_CAUSE_GPU] = "Lighten the GPU's work, or submit it earlier and wait for it later.",
	[TR_CAUSE_THROTTLED] =
		"Raise the limit on CPU time: the cgroup's cpu.max, or for a real-time thread kernel.sched_rt_runtime_us or its deadline's runtime.",
	[TR_CAUSE_IDLE_EXIT] =
		"Keep the CPU out of deep idle states (/dev/cpu_dma_latency). In a virtual machine, this is the host's delay.",
	[TR_CAUSE_SLOW_CLOCK] =
		"Use the performance governor, raise the thread's uclamp minimum, or check for thermal limits.",
};

G_GNUC_PRINTF(2, 3) static void say(GString *text, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_string_append_vprintf(text, format, args);
	va_end(args);
}

static void end_sentence(GString *text, GPtrArray *sentences)
{
	say(text, ".");
	g_ptr_array_add(sentences, tr_text_printable_new(text->str));
	g_string_truncate(text, 0);
}

static struct tr_words name_thread(const tr_index *index, uint32_t actor, int prio)
{
	return tr_words_ranked(index, tr_index_get_actor(index, actor),
			       tr_words_notable_priority(index, prio));
}

/* "frames", "runs of "onDraw()"", "cycles of ctl (45)". */
static void say_subject(GString *text, const tr_index *index, const struct tr_subject *subject)
{
	size_t length = strlen(subject->name);
	bool is_one = subject->durations.count == 1;

	if (!tr_subject_is_section(subject))
		say(text, "%s%s of %s", tr_kinds[subject->kind]->singular, is_one ? "" : "s",
		    name_thread(index, subject->thread, subject->prio).s);
	else if (!is_one && length &&
		 strspn(subject->name, "abcdefghijklmnopqrstuvwxyz") == length &&
		 !strchr("hsxyz", subject->name[length - 1]))
		say(text, "%ss", subject->name);
	else
		say(text, "run%s of \"%.200s\"", is_one ? "" : "s", subject->name);
	if (tr_subject_is_section(subject) && subject->index->board)
		say(text, " on %s", subject->index->board);
}

static void tell_subject(tr_diagnosis *diagnosis, GString *text, const struct tr_subject *subject)
{
	if (!subject->over_ns && tr_subject_is_judged(subject)) {
		say(text, "%" G_GUINT64_FORMAT " of %" G_GUINT64_FORMAT " ", subject->slow_count,
		    subject->durations.count);
		say_subject(text, diagnosis->index, subject);
		say(text, " %s janky: ", subject->slow_count == 1 ? "was" : "were");
		tr_frames_append_reasons(subject, text);
	} else if (!subject->over_ns) {
		say(text, "The %" G_GUINT64_FORMAT " ", subject->durations.count);
		say_subject(text, diagnosis->index, subject);
		say(text, " took up to %s; that is too few to tell what is normal",
		    tr_duration_text((int64_t)subject->durations.max_ns).s);
	} else {
		say(text, "%" G_GUINT64_FORMAT " of %" G_GUINT64_FORMAT " ", subject->slow_count,
		    subject->durations.count);
		say_subject(text, diagnosis->index, subject);
		say(text, " %s %s (the median is %s)",
		    subject->over_is_deadline ? "missed the deadline of" : "took over",
		    tr_duration_text(subject->over_ns).s, tr_duration_text(subject->p50_ns).s);
	}
	end_sentence(text, diagnosis->summary);
}

/* What the victim did. `time` and `place` are empty, or start with a space. */
static void say_cause(GString *text, const tr_index *index, const struct tr_case *item,
		      const char *was, const char *time, const char *place, const char *culprit)
{
	static const char *const deeds[TR_N_CAUSES] = {
		[TR_CAUSE_COMPUTING] = "computed",
		[TR_CAUSE_LATE_TIMER] = "woke late from a timer",
		[TR_CAUSE_SLEEPING] = "slept",
		[TR_CAUSE_RECLAIM] = "reclaimed memory",
		[TR_CAUSE_PAGE_FAULTS] = "took page faults",
		[TR_CAUSE_NETWORK] = "waited for the network",
		[TR_CAUSE_GPU] = "waited for the GPU or the display",
		[TR_CAUSE_IDLE_EXIT] = "waited for a CPU to leave its idle state",
		[TR_CAUSE_SLOW_CLOCK] = "ran on a slow clock",
	};

	if (item->cause == TR_CAUSE_COMPUTING)
		say(text, "computed%s", place);
	else if (deeds[item->cause])
		say(text, "%s%s%s%s", deeds[item->cause], *time ? " for" : "", time, place);
	else if (item->cause == TR_CAUSE_STOPPED || item->cause == TR_CAUSE_THROTTLED)
		say(text, "%s %s%s%s%s", was, tr_cause_name(item->cause), *time ? " for" : "", time,
		    place);
	else if (item->cause == TR_CAUSE_PREEMPTED)
		say(text, "%s kept off the CPU%s%s%s by %s", was, *time ? " for" : "", time, place,
		    culprit);
	else if (item->cause == TR_CAUSE_INTERRUPTS)
		say(text, "lost%s%s to %s", *time ? time : " time", place, culprit);
	else if (item->was_paused)
		say(text, "missed timer ticks, as when the host pauses a virtual machine");
	else if (item->culprit || item->cause == TR_CAUSE_DISK)
		say(text, "waited%s%s for %s", time, place, item->culprit ? culprit : "storage");
	else if (item->reasons)
		say(text, "had no cause that shows in the process's own threads");
	else
		say(text, "%s slow%s for a reason that the trace does not show", was, place);

	if (item->hot_stack)
		say(text, ", mostly in %s", tr_words_function(index, item->hot_stack).s);
}

/* `namesakes` is the number of culprits of one name that the sentence covers. */
static void tell_group(tr_diagnosis *diagnosis, GString *text, const struct tr_case_group *group,
		       unsigned int namesakes)
{
	const tr_index *index = diagnosis->index;
	const struct tr_case *item = group->typical;
	struct tr_words culprit = item->cause == TR_CAUSE_PREEMPTED ?
					  name_thread(index, item->culprit, item->prio) :
					  tr_words_culprit(index, item->culprit);
	g_autofree char *time = g_strconcat(
		" ", tr_duration_text((group->ns - group->normal_ns) / group->cases).s, NULL);
	g_autofree char *place =
		item->part ? g_strdup_printf(" in %.200s", item->part) : g_strdup("");
	g_autofree char *victim_place =
		item->victim_part ? g_strdup_printf(" in %.200s", item->victim_part) : g_strdup("");

	say(text, "%u ", group->cases);
	if (item->victim == item->thread) {
		say_cause(text, index, item, group->cases == 1 ? "was" : "were", time, place,
			  culprit.s);
	} else {
		say(text, "waited%s%s for %s, which ", time, place,
		    name_thread(index, item->victim, TR_NO_PRIO).s);
		say_cause(text, index, item, "was", "", victim_place, culprit.s);
	}
	if (item->cause == TR_CAUSE_PREEMPTED && tr_index_get_actor(index, item->culprit)->owner)
		say(text, ", %s",
		    tr_index_get_actor(index, item->culprit)->owner == TR_OWNER_SSH ?
			    "a thread of the SSH server" :
			    "a thread of tracerec itself");
	if (namesakes > 1)
		say(text, " (%u threads of that name took turns)", namesakes);
	end_sentence(text, diagnosis->summary);
}

static bool are_namesakes(const tr_index *index, const struct tr_case *a, const struct tr_case *b)
{
	return a->cause == b->cause && !((a->culprit | b->culprit) & TR_DEVICE) &&
	       tr_index_get_actor(index, a->culprit)->kind == TR_ACTOR_THREAD &&
	       tr_index_get_actor(index, a->culprit)->name ==
		       tr_index_get_actor(index, b->culprit)->name;
}

static bool was_started_for(const tr_index *index, const struct tr_case *item)
{
	return !(item->culprit & TR_DEVICE) &&
	       tr_index_get_actor(index, item->culprit)->first_ns > item->from_ns;
}

/* Culprits of one name are told together if they are many, or if each case starts its own. */
static void tell_groups(tr_diagnosis *diagnosis, GString *text, const struct tr_finding *finding)
{
	const struct tr_case_group *groups = (const void *)finding->groups->data;
	unsigned int count = finding->groups->len, told = 0, rest = finding->subject->cases->len;
	g_autofree bool *is_told = g_new0(bool, count);

	for (unsigned int i = 0; i < count && told < MAX_GROUPS_TOLD; i++) {
		struct tr_case_group sum = groups[i];
		unsigned int namesakes = 1;
		bool joins =
			count > MAX_GROUPS_TOLD || was_started_for(diagnosis->index, sum.typical);

		if (is_told[i])
			continue;
		for (unsigned int n = i + 1; joins && n < count; n++) {
			if (!are_namesakes(diagnosis->index, sum.typical, groups[n].typical))
				continue;
			is_told[n] = true;
			namesakes++;
			sum.cases += groups[n].cases;
			sum.ns += groups[n].ns;
			sum.normal_ns += groups[n].normal_ns;
		}
		tell_group(diagnosis, text, &sum, namesakes);
		rest -= sum.cases;
		told++;
	}
	if (rest) {
		say(text, "%u had %s", rest, rest == 1 ? "another cause" : "other causes");
		end_sentence(text, diagnosis->summary);
	}
}

static void tell_checked(tr_diagnosis *diagnosis, GString *text)
{
	const GPtrArray *subjects = diagnosis->subjects;

	for (unsigned int i = 0; i < MIN(subjects->len, MAX_SUBJECTS_LISTED); i++) {
		const struct tr_subject *subject = subjects->pdata[i];

		say(text, "%" G_GUINT64_FORMAT " ", subject->durations.count);
		say_subject(text, diagnosis->index, subject);
		say(text, ": median %s, longest %s", tr_duration_text(subject->p50_ns).s,
		    tr_duration_text((int64_t)subject->durations.max_ns).s);
		if (tr_subject_is_section(subject) && subject->durations.count < TR_MIN_SPANS)
			say(text, ", too few to compare; --section explains them");
		else if (tr_subject_is_judged(subject) && !subject->over_ns)
			say(text, ", %" G_GUINT64_FORMAT " janky", subject->slow_count);
		else if (subject->slow_count && !diagnosis->findings->len)
			say(text, "; %" G_GUINT64_FORMAT " over %s, but %s", subject->slow_count,
			    tr_duration_text(subject->over_ns).s,
			    subject->slow_count == 1 &&
					    g_array_index(subject->cases, struct tr_case, 0)
						    .is_first ?
				    "only the first" :
				    "slight, or due to the host or the recording; --over explains them");
		else if (subject->over_ns)
			say(text, ", %s %s", subject->over_is_deadline ? "deadline" : "slow from",
			    tr_duration_text(subject->over_ns).s);
		end_sentence(text, diagnosis->checked);
	}
	if (subjects->len > MAX_SUBJECTS_LISTED) {
		say(text, "%u more sections and threads", subjects->len - MAX_SUBJECTS_LISTED);
		end_sentence(text, diagnosis->checked);
	}
}

/* Where most runs are slow they are no outliers, and only the user knows whether they should be. */
static bool tell_slow_majority(tr_diagnosis *diagnosis, GString *text)
{
	for (unsigned int i = 0; i < diagnosis->subjects->len; i++) {
		const struct tr_subject *subject = diagnosis->subjects->pdata[i];
		int64_t quick_ns = (int64_t)tr_histogram_percentile(&subject->durations, 150);

		if (!tr_subject_is_section(subject) ||
		    subject->durations.count < 4 * TR_MIN_SPANS || subject->p50_ns / 4 < quick_ns ||
		    subject->p50_ns - quick_ns < TR_NOTICEABLE_NS)
			continue;
		say(text, "But half of the ");
		say_subject(text, diagnosis->index, subject);
		say(text,
		    " took %s or more, and the quickest %s; --over %" G_GINT64_FORMAT
		    "ms explains the difference",
		    tr_duration_text(subject->p50_ns).s, tr_duration_text(quick_ns).s,
		    subject->p50_ns / 2 / TR_MS);
		end_sentence(text, diagnosis->summary);
		return true;
	}
	return false;
}

/* The same holds where all are. */
static void tell_long_section(tr_diagnosis *diagnosis, GString *text)
{
	for (unsigned int i = 0; i < diagnosis->subjects->len; i++) {
		const struct tr_subject *subject = diagnosis->subjects->pdata[i];

		if (!tr_subject_is_section(subject) || subject->p50_ns < LONG_SECTION_NS)
			continue;
		say(text, "But the ");
		say_subject(text, diagnosis->index, subject);
		say(text,
		    " took %s%s; if that is too long, --over %" G_GINT64_FORMAT
		    "ms says where the time went",
		    subject->durations.count > 1 ? "a median of " : "",
		    tr_duration_text(subject->p50_ns).s, subject->p50_ns / 2 / TR_MS);
		end_sentence(text, diagnosis->summary);
		return;
	}
}

static char *advice_new(const tr_index *index, const struct tr_case *item)
{
	if (item->cause == TR_CAUSE_PREEMPTED && tr_index_get_actor(index, item->culprit)->owner)
		return g_strdup(
			"The recording may have caused this delay. Record fewer events, or give it a larger buffer.");
	if (item->was_overtaken)
		return g_strdup(
			"The culprit is less urgent, so a higher priority will not help: the kernel did not preempt it. Use a more preemptible kernel (CONFIG_PREEMPT or PREEMPT_RT), or keep the two on different CPUs (taskset).");
	if (item->less_urgent)
		return g_strdup_printf(
			"%s If the wait for %s is for a lock, use priority inheritance (PTHREAD_PRIO_INHERIT).",
			advice[item->cause], name_thread(index, item->less_urgent, TR_NO_PRIO).s);
	return g_strdup(advice[item->cause]);
}

void tr_diagnosis_tell(tr_diagnosis *diagnosis, bool has_limit)
{
	g_autoptr(GString) text = g_string_new(NULL);
	unsigned int count = diagnosis->findings->len;

	for (unsigned int i = 0; i < count; i++) {
		const struct tr_finding *finding =
			&g_array_index(diagnosis->findings, struct tr_finding, i);

		for (unsigned int n = 0; n < finding->groups->len; n++) {
			struct tr_case_group *group =
				&g_array_index(finding->groups, struct tr_case_group, n);

			group->advice = advice_new(diagnosis->index, group->typical);
		}
		if (i < MAX_FINDINGS_TOLD) {
			tell_subject(diagnosis, text, finding->subject);
			tell_groups(diagnosis, text, finding);
		}
	}
	if (count > MAX_FINDINGS_TOLD)
		say(text, "%u more %s", count - MAX_FINDINGS_TOLD,
		    count - MAX_FINDINGS_TOLD == 1 ? "finding follows" : "findings follow");
	else if (!diagnosis->subjects->len)
		say(text,
		    "Nothing stands out, but there was nothing to judge by: no marked sections, periodic threads or real-time threads");
	else if (!count)
		say(text, "Nothing stands out");
	if (text->len)
		end_sentence(text, diagnosis->summary);
	if (!count && !tell_slow_majority(diagnosis, text) && !has_limit)
		tell_long_section(diagnosis, text);
	tell_checked(diagnosis, text);
}
