/* SPDX-License-Identifier: MIT */
#include "record/job/boards.h"

#include "base/lock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/thread.h"
#include "record/deliver/journal.h"
#include "record/deliver/remote.h"
#include "record/job/readings.h"
#include "store/boards.h"

/* Before and after the recording, where they disturb nothing. */
#define OUTER_READINGS 8
/* The first board stops itself on time. This is for one that cannot say so. */
#define LATE_US 300000

enum stage { SETTING_UP, READY, RECORDING, ENDED };

struct member {
	struct group *group;
	const struct tr_board_job *job;
	const char *name;
	struct tr_observer observer;
	struct tr_job_part part;
	GThread *thread;
	bool released, collects; /* its own thread's */
	enum stage stage;
	bool recorded, returned;
	uint64_t lost;
	tr_manifest *manifest;
	GError *error;
};

struct group {
	const struct tr_job_options *options;
	tr_manifest *whole;
	struct tr_manifest_whole part_of;
	size_t count;

	struct tr_lock lock; /* for the rest, and each member's from `stage` to `lost` */
	struct member members[TR_MAX_BOARDS];
	const struct member *refuser; /* the first that failed before all were ready */
	const char *end;	      /* why all are to stop */
	int64_t deadline_us;	      /* of the duration; 0 while there is none */
};

static bool is_for_all_boards(const char *key)
{
	static const char *const own[] = { "program", "program_only", "pid", "push", NULL };

	return !g_strv_contains(own, key);
}

tr_request *tr_boards_request_new(const tr_request *first, GError **error)
{
	return tr_request_new_endless(first, is_for_all_boards, error);
}

static bool leads(const struct member *member)
{
	return member == member->group->members;
}

static bool have_all_reached(const struct group *group, size_t from, enum stage stage)
{
	for (size_t i = from; i < group->count; i++) {
		if (group->members[i].stage < stage)
			return false;
	}
	return true;
}

/* The phases and the progress are those of the first board that still runs. */
static bool speaks_for_all(struct member *member)
{
	TR_LOCKED(&member->group->lock);

	for (const struct member *earlier = member->group->members; earlier < member; earlier++) {
		if (!earlier->returned || earlier->manifest)
			return false;
	}
	return true;
}

/* The count is of all boards, as its listeners take it, so a warning says where the loss is. */
static void notify_loss(struct member *member, const struct tr_notice *own)
{
	struct group *group = member->group;
	const struct tr_observer *outer = group->options->observer;
	g_autofree char *text = g_strdup_printf("%s: %s", member->name, own->text);
	struct tr_notice sum = { .kind = TR_NOTICE_LOSS, .text = text, .unit = own->unit };
	TR_LOCKED(&group->lock);

	if (!member->lost)
		tr_notify(outer, TR_NOTICE_WARNING, "%s", text);
	member->lost = own->done;
	for (size_t i = 0; i < group->count; i++)
		sum.done += group->members[i].lost;
	outer->notify(outer->data, &sum);
}

static void notify(void *data, const struct tr_notice *notice)
{
	struct member *member = data;
	const struct tr_observer *outer = member->group->options->observer;

	if (!outer || !outer->notify)
		return;

	if (notice->kind == TR_NOTICE_INFO || notice->kind == TR_NOTICE_WARNING)
		tr_notify(outer, notice->kind, "%s: %s", member->name, notice->text);
	else if (notice->kind == TR_NOTICE_LOSS)
		notify_loss(member, notice);
	else if (speaks_for_all(member))
		outer->notify(outer->data, notice);
}

/* A spike on any board ends all. The others then have none, so to them it is a plain stop. */
static void note_end(struct member *member, const char *reason)
{
	struct group *group = member->group;

	if (group->end || (!leads(member) && !g_str_equal(reason, "goal")))
		return;
	if (g_str_equal(reason, "duration") || g_str_equal(reason, "program"))
		group->end = g_intern_string(reason);
	else
		group->end = "stopped";
}

/* `mark` and `stop` reach the first board that still runs. Only its thread uses the control. */
static void lend_control(const struct member *member, struct tr_job_turn *turn)
{
	const struct group *group = member->group;

	for (const struct member *earlier = group->members; earlier < member; earlier++) {
		if (!earlier->returned)
			return;
	}
	if (group->end)
		tr_control_close(group->options->control);
	turn->control = group->options->control;
}

/* Tells the group how far the member is. Returns whether it may start now. */
static bool report(struct member *member, struct tr_job_turn *turn, bool ready)
{
	struct group *group = member->group;
	const tr_remote *remote = turn->remote;
	TR_LOCKED(&group->lock);

	if (ready)
		member->stage = MAX(member->stage, READY);
	if (remote->recording && !member->recorded) {
		member->recorded = true;
		member->stage = RECORDING;
		if (leads(member) && member->job->plan->duration_ns)
			group->deadline_us = g_get_monotonic_time() + LATE_US +
					     member->job->plan->duration_ns / 1000;
	}
	if (remote->ended && member->recorded && !remote->failure)
		note_end(member, remote->ended);
	if (group->deadline_us && g_get_monotonic_time() > group->deadline_us)
		group->end = group->end ?: "duration";

	lend_control(member, turn);
	/* The first board's own guard keeps its duration. */
	if (!leads(member) || g_strcmp0(group->end, "duration") != 0)
		turn->stop = group->end;
	return !group->end && have_all_reached(group, 0, READY) &&
	       (!leads(member) || have_all_reached(group, 1, RECORDING));
}

static bool get_ready(struct member *member, struct tr_job_turn *turn, GError **error)
{
	if (!tr_readings_is_empty(turn->readings))
		return true;
	if (!tr_readings_take(turn->readings, OUTER_READINGS, turn->wait, error))
		return false;
	if (!tr_readings_is_empty(turn->readings))
		return true;

	tr_fail(error, TR_ERROR_REFUSED,
		"the clock of its trace cannot be read, so it cannot share a timeline");
	return tr_remedy(
		error,
		"use root or sudo, and a clock that counts nanoseconds, as with --tool tracefs --clock mono_raw");
}

static bool take_turn(void *data, struct tr_job_turn *turn, GError **error)
{
	struct member *member = data;
	tr_remote *remote = turn->remote;
	bool held = remote->waits_to_start && !member->released && !remote->ended;

	if (held && !get_ready(member, turn, error))
		return false;
	if (report(member, turn, held) && held) {
		member->released = true;
		return tr_remote_post(remote, "set may_start 1", turn->wait, error);
	}
	if (remote->waits_to_collect && !member->collects) {
		member->collects = true;
		return tr_readings_take(turn->readings, OUTER_READINGS, turn->wait, error) &&
		       tr_remote_post(remote, "set may_collect 1", turn->wait, error);
	}
	if (remote->recording && !remote->ended && !remote->draining && !turn->stop &&
	    tr_readings_is_due(turn->readings))
		return tr_readings_take(turn->readings, 1, turn->wait, error);
	return true;
}

static bool announce(void *data, const tr_manifest *manifest, GError **error)
{
	const struct group *group = ((struct member *)data)->group;

	return group->options->started(group->options->data, group->whole, error);
}

/* Without the first board, the others go on for the duration, if there is one. */
static void note_return(struct member *member)
{
	struct group *group = member->group;
	TR_LOCKED(&group->lock);

	if (member->error && !group->refuser && !have_all_reached(group, 0, READY)) {
		group->refuser = member;
		group->end = "stopped";
	}
	if (leads(member) && !group->deadline_us)
		group->end = group->end ?: "stopped";
	member->stage = ENDED;
	member->returned = true;
}

static void *run_member(void *data)
{
	struct member *member = data;
	struct group *group = member->group;
	const struct tr_manifest_trace *entry =
		group->whole->traces->pdata[member - group->members];
	g_autofree char *output = g_build_filename(group->whole->folder, entry->path, NULL);
	const struct tr_job_options options = {
		.output = output,
		.stop = group->options->stop,
		.observer = &member->observer,
		.wait = group->options->wait,
		.started = leads(member) && group->options->started ? announce : NULL,
		.part = &member->part,
		.data = member,
	};

	member->part = (struct tr_job_part){ .whole = &group->part_of, .turn = take_turn };
	if (leads(member) && group->options->control)
		member->part.id = group->whole->id;
	tr_log_set_board(member->name);
	member->manifest =
		tr_job_run(member->job->session, member->job->plan, &options, &member->error);
	note_return(member);
	return NULL;
}

static void run_members(struct group *group)
{
	for (size_t i = group->count; i-- > 1;) {
		struct member *member = &group->members[i];

		member->thread = tr_thread_start("board", run_member, member, &member->error);
		if (!member->thread)
			note_return(member);
	}
	run_member(group->members);
	for (size_t i = 1; i < group->count; i++) {
		if (group->members[i].thread)
			g_thread_join(group->members[i].thread);
	}
	tr_control_close(group->options->control);
	tr_log_set_board(NULL);
}

static bool is_cancelled(const struct member *member)
{
	return g_error_matches(member->error, TR_ERROR, TR_ERROR_CANCELLED);
}

/* With no trace at all, one error stands for the whole, and the others are warnings. */
static void fail(const struct group *group, GError **error)
{
	const struct member *chosen = group->refuser ?: group->members;

	for (const struct member *other = group->members; other < group->members + group->count;
	     other++) {
		if (other != chosen && other->error && !is_cancelled(other))
			tr_notify(group->options->observer, TR_NOTICE_WARNING, "%s: %s",
				  other->name, other->error->message);
	}
	g_propagate_prefixed_error(error, g_error_copy(chosen->error), "%s: ", chosen->name);
}

static void remove_journals(const struct group *group)
{
	for (size_t i = 0; i < group->count; i++) {
		if (group->members[i].part.journal)
			tr_journal_remove(group->members[i].part.journal);
	}
}

/* The journals outlive a join that is cut off, so that `recover` makes up for it. */
static bool join(const struct group *group, const struct tr_wait *wait, GError **error)
{
	g_autoptr(GError) cause = NULL;

	if (!tr_boards_publish(group->whole, wait, &cause)) {
		if (tr_boards_may_join_later(cause))
			tr_remedy(&cause, "run 'tracerec recover --board NAME' for each board");
		else
			remove_journals(group);
		g_propagate_error(error, g_steal_pointer(&cause));
		return false;
	}

	remove_journals(group);
	/* A board may have failed only after its folder was in place. */
	for (size_t i = 0; i < group->count; i++) {
		const struct member *member = &group->members[i];
		const struct tr_manifest_trace *entry = group->whole->traces->pdata[i];

		if (member->error && !entry->failure)
			tr_notify(group->options->observer, TR_NOTICE_WARNING, "%s: %s",
				  member->name, member->error->message);
	}
	return true;
}

static bool conclude(struct group *group, GError **error)
{
	const struct tr_wait *given = group->options->wait;
	/* What the boards have delivered in time is not lost to the deadline. */
	const struct tr_wait wait = { .cancel = given ? given->cancel : NULL };
	size_t kept = 0;

	for (size_t i = 0; i < group->count; i++) {
		struct tr_manifest_trace *entry = group->whole->traces->pdata[i];

		kept += group->members[i].manifest != NULL;
		if (group->members[i].error)
			entry->failure = tr_text_valid_new(group->members[i].error->message);
	}
	if (!tr_wait_check(&wait, error)) {
		remove_journals(group);
		tr_boards_discard(group->whole);
		return false;
	}
	if (kept)
		return join(group, &wait, error);

	rmdir(group->whole->folder);
	fail(group, error);
	return false;
}

tr_manifest *tr_boards_run(const struct tr_board_job *jobs, size_t count,
			   const struct tr_job_options *options, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autoptr(tr_manifest) whole = NULL;
	struct group group = { .options = options, .count = count };
	bool ok;

	g_assert(count > 1 && count <= TR_MAX_BOARDS);
	for (size_t i = 0; i < count; i++) {
		struct member *member = &group.members[i];

		*member = (struct member){ &group, &jobs[i], jobs[i].plan->board->name,
					   .observer = { .notify = notify, .data = member } };
		g_ptr_array_add(names, jobs[i].plan->board->name);
		tr_readings_add_turns(jobs[i].session, jobs[i].plan);
	}
	whole = tr_boards_manifest_new(
		names, options->control ? tr_control_get_id(options->control) : NULL,
		options->output, error);
	if (!whole)
		return NULL;

	/* Whoever asks for the job's events is refused, and not kept waiting until its end. */
	if (options->live)
		tr_live_announce(options->live, 0);
	group.whole = whole;
	group.part_of = (struct tr_manifest_whole){ .id = whole->id, .traces = whole->traces };
	tr_lock_init(&group.lock);
	run_members(&group);
	tr_lock_clear(&group.lock);
	ok = conclude(&group, error);
	for (size_t i = 0; i < count; i++) {
		tr_journal_free(group.members[i].part.journal);
		tr_manifest_free(group.members[i].manifest);
		g_clear_error(&group.members[i].error);
	}
	return ok ? g_steal_pointer(&whole) : NULL;
}
