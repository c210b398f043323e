/* SPDX-License-Identifier: MIT */
/* Adds the kernel's messages to another recorder's trace. */
#include "trace/kmsg/kmsg.h"

#include "base/staged.h"
#include "base/text.h"
#include "record/recorder.h"
#include "trace/clock.h"

#include <inttypes.h>
#include <string.h>

#define READINGS 9 /* of one comparison in kmsg.sh */

struct settings {
	json_object *source;
	bool converted; /* the trace is on another clock than the log */
};

static const struct tr_mapping settings_mapping =
	TR_MAPPING(struct settings, { TR_MEMBER(struct settings, converted), .always = true });

static const struct tr_param params[] = {
	{ .name = "kernel_log",
	  .type = TR_TYPE_BOOL,
	  .group = TR_GROUP_SOURCES,
	  .help = "add the kernel's messages of that time" },
	{ 0 },
};

static bool available(const struct tr_facts *facts, GError **error)
{
	return true;
}

static bool plan_conversion(tr_plan *plan, tr_session *session, const struct tr_wait *wait,
			    GError **error)
{
	const struct tr_facts *facts = tr_session_get_facts(session);
	int status = tr_facts_check_tracefs(facts, NULL) &&
				     tr_strings_contain(facts->clocks, plan->clock) ?
			     tr_session_run(session, "tr_instance_works", NULL, wait, error) :
			     1;

	if (status < 0)
		return false;
	if (status) {
		tr_fail(error, TR_ERROR_REFUSED,
			"the kernel's log cannot be put on the clock '%s': that takes a tracefs instance with that clock",
			plan->clock);
		return tr_remedy(error, "use root or sudo, or leave out --kernel-log");
	}
	tr_plan_add(plan, TR_STAGE_SETUP, "tr_kmsg_make_clock log " TR_CLOCK_OF_LOG);
	tr_plan_add(plan, TR_STAGE_SETUP, "tr_kmsg_make_clock trace %s", plan->clock);
	tr_plan_add(plan, TR_STAGE_SETUP, "tr_kmsg_compare_clocks");
	tr_plan_add(plan, TR_STAGE_COLLECT, "tr_kmsg_compare_clocks");
	tr_plan_add(plan, TR_STAGE_COLLECT, "mv \"$TR_DIR/kmsg-clocks\" \"$TR_OUT/work\"");
	return true;
}

static bool make_plan(tr_plan *plan, tr_session *session, const struct tr_observer *observer,
		      const struct tr_wait *wait, GError **error)
{
	g_autofree char *said = tr_session_check(session, "tr_kmsg_check", wait, error);
	struct settings *settings = plan->settings;

	settings->converted = !g_str_equal(plan->clock, TR_CLOCK_OF_LOG);
	if (!said || (settings->converted && !plan_conversion(plan, session, wait, error)))
		return false;

	tr_plan_add(plan, TR_STAGE_START, "tr_kmsg_start");
	tr_plan_add(plan, TR_STAGE_STOP, "tr_kmsg_stop");
	tr_plan_add(plan, TR_STAGE_COLLECT, "tr_kmsg_collect");
	return true;
}

/* The readings take turns, the log's first. The pair that lies closest bounds the offset best. */
static void add_snapshot(struct tr_part *part, const int64_t ns[READINGS])
{
	const int64_t resolution_ns = 1000;
	int best = 1;

	for (int i = 3; i < READINGS; i += 2) {
		if (ns[i + 1] - ns[i - 1] < ns[best + 1] - ns[best - 1])
			best = i;
	}

	int64_t half_ns = MAX(ns[best + 1] - ns[best - 1], 0) / 2;
	int64_t reading_ns = ns[best - 1] + half_ns;

	tr_part_add_snapshot(part,
			     (struct tr_part_snapshot){ .reading_ns = reading_ns,
							.offset_ns = ns[best] - reading_ns,
							.error_ns = half_ns + resolution_ns });
}

static bool add_snapshots(struct tr_draft *draft, GError **error)
{
	g_autofree char *text = tr_draft_read(draft, "work/kmsg-clocks", NULL);
	int64_t ns[READINGS];
	size_t count = 0;

	for (char *rest = text; rest;) {
		const char *colon = strchr(strsep(&rest, "\n"), ':');

		if (!colon || !tr_draft_parse_seconds(colon + 1, &ns[count]))
			break;
		count = (count + 1) % READINGS;
		if (!count)
			add_snapshot(draft->part, ns);
	}
	return draft->part->snapshots ||
	       tr_fail(error, TR_ERROR_RECORD,
		       "the board did not compare its clock with the trace's");
}

static bool find_last_sequence(char *text, uint64_t *sequence)
{
	struct tr_kmsg_record record;
	bool found = false;

	while (text) {
		if (tr_kmsg_parse(strsep(&text, "\n"), &record)) {
			*sequence = record.sequence;
			found = true;
		}
	}
	return found;
}

/* Appends the whole lines from the first message after `sequence` on. */
static void append_later(GString *out, const char *log, uint64_t sequence)
{
	struct tr_kmsg_record record;
	bool later = false;

	for (const char *end; (end = strchr(log, '\n')); log = end + 1) {
		later |= tr_kmsg_parse(log, &record) && record.sequence > sequence;
		if (later)
			g_string_append_len(out, log, end + 1 - log);
	}
}

static bool finish(struct tr_draft *draft, GError **error)
{
	const struct settings *settings = draft->settings;
	g_autofree char *before = tr_draft_read(draft, "work/kmsg-before", NULL);
	g_autofree char *after = tr_draft_read(draft, "work/kmsg-after", NULL);
	g_autofree char *path = tr_draft_path_new(draft, TR_KMSG_FILE);
	g_autoptr(GString) log = g_string_new(NULL);
	uint64_t sequence = 0;

	if (!after || !find_last_sequence(before, &sequence))
		return tr_fail(
			error, TR_ERROR_RECORD,
			"the log was overwritten faster than it could be read, or did not fit the scratch folder");
	if (settings->converted && !add_snapshots(draft, error))
		return false;

	g_string_printf(log, TR_KMSG_HEADING "%" PRIu64 "\n", sequence);
	append_later(log, after, sequence);
	draft->event_bytes = (int64_t)log->len;
	return tr_file_write(path, log->str, log->len, 0666, error);
}

const struct tr_recorder tr_recorder_kmsg = {
	.name = "kmsg",
	.rank = 60,
	.file_name = TR_KMSG_FILE,
	.scripts = (const char *const[]){ "src/record/ftrace/ftrace.sh", "src/record/kmsg/kmsg.sh",
					  NULL },
	.params = params,
	.companion = { .sources = (const char *const[]){ "kernel_log", NULL },
		       .options = (const char *const[]){ NULL },
		       .loss_prefix = "log_" },
	.settings = &settings_mapping,
	.available = available,
	.plan = make_plan,
	.finish = finish,
};
