/* The host's half of a recording: it watches the board's job, and judges each failure. */
#include "record/job/job.h"

#include "base/text.h"
#include "record/deliver/deliver.h"
#include "record/deliver/publish.h"
#include "record/job/push.h"
#include "record/job/readings.h"
#include "record/plan/companions.h"
#include "record/plan/systems.h"
#include "record/recorders.h"

#define SLICE_MS 50
#define BEAT_MS 1000
/* Every word to the board wakes it, so its watchdog is fed less often. */
#define FEED_MS 3000
/* After a timeout, how long the board is given to wind up while we watch. */
#define GRACE_MS 15000
#define CLOSE_MS 60000

struct job {
	struct tr_delivery delivery;
	const tr_plan *plan;
	tr_remote *remote;
	const struct tr_job_options *options;
	void *tick_state;
	tr_live *live;
	tr_readings *readings;
	const char *phase;
	bool told_to_stop;
	int64_t started_us, next_tick_us, fed_us;
	int64_t lost;
};

static void enter(struct job *job, const char *phase)
{
	if (g_strcmp0(job->phase, phase) != 0)
		tr_notify(job->delivery.observer, TR_NOTICE_PHASE, "%s", phase);
	job->phase = phase;
}

static bool is_ending(const struct job *job)
{
	return job->remote->ended || job->told_to_stop;
}

static bool tell_stop(struct job *job, const char *message, GError **error)
{
	job->told_to_stop = true;
	tr_readings_follow(job->readings, true);
	return tr_remote_tell_to_stop(job->remote, message, job->delivery.wait, error);
}

static bool ask_recorder(struct job *job, struct tr_tick *tick, GError **error)
{
	g_autofree char *drain = NULL;
	g_autofree char *words = NULL;
	bool ok = tr_companions_tick(tick, error);

	words = tick->drain;
	if (!ok)
		return false;

	if (tick->lost > job->lost && job->delivery.observer && job->delivery.observer->notify) {
		struct tr_notice notice = { TR_NOTICE_LOSS, "events are being lost", tick->lost, 0,
					    TR_UNIT_COUNT };

		job->delivery.observer->notify(job->delivery.observer->data, &notice);
		job->lost = tick->lost;
	}
	if (tick->done)
		return tell_stop(job, "stop goal", error);
	if (!words)
		return true;

	job->remote->draining = true;
	job->remote->heard_us = g_get_monotonic_time();
	drain = g_strconcat("drain ", words, NULL);
	return tr_remote_post(job->remote, drain, tick->wait, error);
}

/* Feeds the board's watchdog, and so finds out if the job or the link has died. */
static bool feed(struct job *job, GError **error)
{
	int64_t now_us = g_get_monotonic_time();

	if (now_us - job->fed_us < 1000LL * MIN(FEED_MS, job->plan->request->link_timeout_ms / 6))
		return true;

	job->fed_us = now_us;
	return tr_remote_tell(job->remote, "alive", job->delivery.wait, error);
}

static struct tr_tick tick_of(const struct job *job)
{
	return (struct tr_tick){
		.plan = job->plan,
		.session = job->remote->session,
		.wait = job->delivery.wait,
		.observer = job->delivery.observer,
		.dir = job->delivery.journal->staging,
		.manifest = job->delivery.journal->manifest,
		.live = job->live,
		.state = job->tick_state,
		.next_ms = BEAT_MS,
	};
}

static bool beat(struct job *job, GError **error)
{
	tr_remote *remote = job->remote;
	int64_t now_us = g_get_monotonic_time();
	struct tr_tick tick = tick_of(job);

	if (!feed(job, error))
		return false;

	if (remote->recording && !remote->ended) {
		tr_notify_progress(job->delivery.observer, "record",
				   (now_us - job->started_us) / 1000,
				   job->plan->duration_ns / 1000000, TR_UNIT_MS);
		if (!remote->draining && !job->told_to_stop && !ask_recorder(job, &tick, error))
			return false;
	}
	job->next_tick_us =
		now_us + 1000LL * MIN(tick.next_ms, job->plan->request->link_timeout_ms / 3);
	return true;
}

static bool follow_phase(struct job *job, GError **error)
{
	const struct tr_job_options *options = job->options;

	if (job->remote->recording && !job->started_us) {
		job->started_us = job->next_tick_us = g_get_monotonic_time();
		enter(job, "record");
		if (options->started &&
		    !options->started(options->data, job->delivery.journal->manifest, error))
			return false;
	}
	if (job->remote->ended && g_str_equal(job->phase, "record"))
		enter(job, "stop");
	if (job->remote->offer && job->remote->offer->kind != TR_OFFER_LIVE && job->started_us)
		enter(job, "copy");
	return true;
}

static bool push_files(struct job *job, GError **error)
{
	if (!job->remote->wants_files)
		return true;

	job->remote->wants_files = false;
	return tr_push_send(job->remote, job->plan->request, job->delivery.journal->id,
			    job->options->stop, job->delivery.observer, job->delivery.wait, error);
}

/* As taskset takes it, the first of the CPUs that are recorded; empty if all are. */
static char *cpu_mask_new(const GArray *cpus)
{
	unsigned int cpu = cpus->len ? g_array_index(cpus, unsigned int, 0) : 0;
	g_autofree char *zeros = g_strnfill(cpu / 4, '0');

	return cpus->len ? g_strdup_printf("%u%s", 1U << cpu % 4, zeros) : g_strdup("");
}

/* What goes wrong with the marker alone is set in refusal, and leaves the recording running. */
static bool write_marker(struct job *job, const char *text, GError **refusal, GError **error)
{
	g_autofree char *mask = cpu_mask_new(job->plan->request->cpus);
	g_autofree char *arguments = tr_script_new("%s %s", text, mask);
	g_autofree char *script = NULL;
	g_autoptr(GString) said = g_string_new(NULL);
	int status;

	if (!job->plan->marker_file) {
		tr_fail(refusal, TR_ERROR_REFUSED, "this recording keeps no markers");
		tr_remedy(refusal, "start it with the event 'print' among its events");
		return true;
	}

	script = g_strjoin(" ", "tr_mark", job->plan->marker_file, arguments, NULL);
	status = tr_session_run(job->remote->session, script, said, job->delivery.wait, error);
	if (status < 0 || !tr_remote_listen(job->remote, 0, job->delivery.wait, error)) {
		tr_fail(refusal, TR_ERROR_LINK, "the board did not confirm the marker");
		return false;
	}
	if (job->remote->ended)
		tr_fail(refusal, TR_ERROR_NOT_FOUND, "the recording has just ended");
	else if (status)
		tr_session_explain(status, said->str, refusal);
	return true;
}

/* One request at a time, so that a flood of markers cannot keep a buffer from being drained. */
static bool serve_control(struct job *job, tr_control *control, GError **error)
{
	g_autoptr(GError) refusal = NULL;
	g_autofree char *text = NULL;
	enum tr_control_verb verb;
	bool ok = true;

	if (!control || !job->started_us || is_ending(job) ||
	    !(text = tr_control_take(control, &verb)))
		return true;

	if (verb == TR_CONTROL_STOP)
		tr_cancel_set(job->options->stop);
	else
		ok = write_marker(job, text, &refusal, error);
	tr_control_answer(control, refusal);
	return ok;
}

static bool go_on_alone(struct job *job, GError **error)
{
	if (is_ending(job))
		tr_control_close(job->options->control);
	if (!serve_control(job, job->options->control, error))
		return false;
	if (job->remote->recording)
		tr_readings_follow(job->readings, is_ending(job));
	return true;
}

static bool take_turn(struct job *job, GError **error)
{
	struct tr_job_turn turn = { job->remote, job->readings, job->delivery.wait, NULL, NULL };
	g_autofree char *message = NULL;

	if (!job->options->part->turn(job->options->data, &turn, error) ||
	    !serve_control(job, turn.control, error))
		return false;
	if (!turn.stop || is_ending(job))
		return true;

	message = g_strconcat("stop ", turn.stop, NULL);
	return tell_stop(job, message, error);
}

/* Until the board makes its last offer. */
static bool watch(struct job *job, GError **error)
{
	tr_remote *remote = job->remote;
	bool last = false;

	while (!last) {
		int64_t due_ms = (job->next_tick_us - g_get_monotonic_time() + 999) / 1000;

		if (!tr_remote_listen(remote, (int)CLAMP(due_ms, 0, SLICE_MS), job->delivery.wait,
				      error))
			return false;

		if (!follow_phase(job, error) || !push_files(job, error) ||
		    !(job->options->part ? take_turn : go_on_alone)(job, error))
			return false;
		if (remote->offer && remote->offer->kind == TR_OFFER_LAST)
			break;
		if (tr_cancel_is_set(job->options->stop) && !job->told_to_stop &&
		    !tell_stop(job, "stop stopped", error))
			return false;
		if (remote->offer) {
			if (!tr_deliver_offer(&job->delivery, &last, error))
				return false;
			remote->draining = false;
			job->next_tick_us = 0;
		} else if (due_ms <= 0 && !beat(job, error)) {
			return false;
		}
	}
	return true;
}

/* Whether the recording had run its course, so that only delivering it is left. */
static bool has_ended_well(const struct job *job)
{
	return job->remote->recording && is_ending(job);
}

/* Watches and fetches to the end, through the mishaps that leave the board's data within reach. */
static bool attend(struct job *job, GError **error)
{
	g_autoptr(GError) cause = NULL;
	bool ok = watch(job, &cause);

	tr_control_close(job->options->control);
	if (g_error_matches(cause, TR_ERROR, TR_ERROR_LINK) && has_ended_well(job)) {
		tr_notify(job->delivery.observer, TR_NOTICE_WARNING, "%s; reconnecting",
			  cause->message);
		ok = tr_deliver_reconnect(&job->delivery, error);
	} else if (g_error_matches(cause, TR_ERROR, TR_ERROR_RECORD)) {
		if (!job->remote->failure)
			job->remote->failure = g_steal_pointer(&cause);
		ok = tr_remote_resume(job->remote, job->delivery.wait, error);
	} else if (!ok) {
		g_propagate_error(error, g_steal_pointer(&cause));
	}
	ok = ok && tr_deliver_rest(&job->delivery, error);
	tr_readings_finish(job->readings);
	return ok;
}

/* The board's copy is removed only now; so a failure here is a warning, unless it left dirt. */
static bool close_board(struct job *job, int limit_ms, GError **error)
{
	struct tr_wait wait = tr_wait_within(NULL, limit_ms);
	struct tr_delivery retry = job->delivery;
	g_autoptr(GError) cause = NULL;

	if (!job->remote->told_to_close)
		enter(job, "clean");
	retry.wait = &wait;
	if (tr_remote_close(job->remote, &wait, &cause))
		return true;
	if (g_error_matches(cause, TR_ERROR, TR_ERROR_LINK) && tr_deliver_reconnect(&retry, NULL))
		return tr_remote_close(job->remote, &wait, error);
	g_propagate_error(error, g_steal_pointer(&cause));
	return false;
}

static void close_or_warn(struct job *job, int limit_ms)
{
	g_autoptr(GError) error = NULL;

	if (!close_board(job, limit_ms, &error))
		tr_deliver_warn_unclean(&job->delivery, error);
}

static void point_to_recovery(struct job *job, GError **error)
{
	g_autofree char *board = tr_script_new("%s", job->plan->board->name);

	tr_remedy(error, "what was recorded is kept: 'tracerec recover --board %s' finishes it",
		  board);
}

/* On a timeout nothing is published, but the board is emptied if that is quick. */
static void wind_up(struct job *job)
{
	struct tr_wait grace = tr_wait_within(NULL, GRACE_MS);
	const struct tr_wait *expired = job->delivery.wait;

	grace.cancel = expired ? expired->cancel : NULL;
	job->delivery.wait = &grace;
	if (tell_stop(job, "stop timeout", NULL) && attend(job, NULL))
		close_or_warn(job, GRACE_MS);
	job->delivery.wait = expired;
}

/* Decides what becomes of the data and the board after a failure. */
static void give_up(struct job *job, GError **error)
{
	tr_journal *journal = job->delivery.journal;
	bool timeout = g_error_matches(*error, TR_ERROR, TR_ERROR_TIMEOUT);
	bool link = g_error_matches(*error, TR_ERROR, TR_ERROR_LINK);
	bool worthless = g_error_matches(*error, TR_ERROR, TR_ERROR_RECORD) &&
			 g_strcmp0(job->phase, "finish") == 0;
	bool cancelled = g_error_matches(*error, TR_ERROR, TR_ERROR_CANCELLED);
	bool discards = cancelled && !job->plan->irreplaceable;
	bool damaged = tr_draft_is_damage(*error);
	/* A job that was being set up goes on to record, unless it hears from us. */
	bool may_have_recorded =
		job->remote->recording || ((link || cancelled) && job->remote->launched);

	if (damaged && job->remote->no_room)
		g_prefix_error(error,
			       "the board's scratch folder %s filled up: ", journal->scratch);
	if (timeout || link)
		g_prefix_error(error, "in the phase '%s': ", job->phase);
	if (timeout && job->remote->recording && job->remote->launched)
		wind_up(job);

	if (discards || worthless || !may_have_recorded ||
	    (journal->fetched && !tr_publish_is_possible(journal))) {
		if (!link && job->remote->launched)
			close_or_warn(job, CLOSE_MS);
		tr_journal_remove(journal);
	} else if (damaged) {
		tr_remedy(error, "it is kept there until 'tracerec board clean'");
	} else {
		point_to_recovery(job, error);
	}
}

/* Whether the job on the board did what was asked. */
static bool judge(struct job *job, GError **error)
{
	const tr_remote *remote = job->remote;
	const char *ended = remote->ended ? remote->ended : "lost";
	bool stopped =
		g_str_equal(ended, "stopped") || (g_str_equal(ended, "lost") && job->told_to_stop);

	if (remote->failure) {
		g_propagate_error(error, g_error_copy(remote->failure));
		return false;
	}
	if (!remote->recording && stopped)
		return tr_fail(error, TR_ERROR_CANCELLED, "stopped before anything was recorded");
	if (remote->gone)
		return tr_fail(error, TR_ERROR_RECORD,
			       "the recording is gone from the board, which may have rebooted");
	if (g_str_equal(ended, "recorder") && !job->plan->ends_itself)
		return tr_fail(error, TR_ERROR_RECORD, "the recorder on the board ended too early");
	if (!remote->collected || (g_str_equal(ended, "lost") && !stopped))
		return tr_fail(error, TR_ERROR_RECORD,
			       "the board stopped by itself: it lost touch with the host");

	tr_string_replace(&job->delivery.journal->manifest->status,
			  stopped || g_str_equal(ended, "memory") ? "stopped" : "complete");
	return true;
}

static bool start_live(struct job *job, GError **error)
{
	struct tr_tick tick = tick_of(job);

	if (job->plan->recorder->start_live && !job->plan->recorder->start_live(&tick, error))
		return false;
	if (!tr_live_get_data(job->live))
		tr_live_announce(job->live, 0);
	return true;
}

/* The board cleans up while the trace is read through. */
static bool prepare(struct job *job, GError **error)
{
	enter(job, "clean");
	tr_remote_begin_closing(job->remote);
	if (!tr_live_finish(job->live, error))
		return false;

	tr_live_close(job->live);
	job->phase = "finish";
	return tr_publish_prepare(job->delivery.journal, job->delivery.observer, job->delivery.wait,
				  error);
}

static tr_manifest *run(struct job *job, GError **error)
{
	bool good;

	enter(job, "setup");
	if (!start_live(job, error) ||
	    !tr_remote_launch(job->remote, job->plan, job->delivery.wait, error) ||
	    !attend(job, error))
		return NULL;

	/* Judged first: a link that breaks while closing finds the job gone, which is no fault. */
	good = judge(job, error) && prepare(job, error);
	close_or_warn(job, CLOSE_MS);
	return good ? tr_publish(job->delivery.journal, job->delivery.wait, error) : NULL;
}

tr_session *tr_job_open_session(tr_board *board, const tr_request *request,
				const struct tr_wait *wait, GError **error)
{
	g_autoptr(GPtrArray) systems = tr_systems_new(request);
	const struct tr_session_purpose purpose = { tr_job_scripts, "tr_record_for; tr_send",
						    systems };

	return tr_session_open_for(board, &purpose, request->link_timeout_ms, wait, error);
}

static bool check_fresh(const tr_plan *plan, tr_session *session, GError **error)
{
	const struct tr_facts *facts = tr_session_get_facts(session);
	const char *address = tr_board_get_address(tr_session_get_board(session));

	if (!g_str_equal(address, plan->board->address))
		tr_fail(error, TR_ERROR_REFUSED,
			"the plan is stale: it was made for %s, and %s is now %s",
			plan->board->address, plan->board->name, address);
	else if (!g_str_equal(facts->kernel, plan->board->kernel) ||
		 (plan->request->pid && !g_str_equal(facts->boot_id, plan->boot_id)))
		tr_fail(error, TR_ERROR_REFUSED,
			"the plan is stale: the board has changed since it was made");
	else
		return true;
	return tr_remedy(error, "make a new plan");
}

static const char *get_given_id(const struct tr_job_options *options)
{
	if (options->part)
		return options->part->id;
	return options->control ? tr_control_get_id(options->control) : NULL;
}

tr_manifest *tr_job_run(tr_session *session, const tr_plan *plan,
			const struct tr_job_options *options, GError **error)
{
	const struct tr_facts *facts = tr_session_get_facts(session);
	g_autofree void *tick_state = g_malloc0(tr_companions_get_tick_bytes(plan));
	g_autoptr(tr_live) live = options->live ? tr_live_ref(options->live) : tr_live_new(NULL);
	g_autoptr(tr_journal) journal = NULL;
	g_autoptr(tr_remote) remote = NULL;
	g_autoptr(tr_readings) readings = NULL;
	g_autoptr(GError) cause = NULL;
	tr_manifest *manifest;
	struct job job;

	if (!check_fresh(plan, session, error))
		return NULL;
	journal = tr_journal_new(plan, facts, options->output, get_given_id(options), error);
	if (!journal)
		return NULL;

	journal->manifest->part_of =
		options->part ? tr_manifest_whole_copy(options->part->whole) : NULL;
	readings = tr_readings_new(session, plan, journal);
	remote = tr_remote_new(session, journal->id, journal->scratch, plan->request);
	job = (struct job){
		.delivery = { remote, journal, options->observer, options->wait, false },
		.plan = plan,
		.remote = remote,
		.options = options,
		.tick_state = tick_state,
		.live = live,
		.readings = readings,
		.fed_us = g_get_monotonic_time(),
		.next_tick_us = g_get_monotonic_time() + BEAT_MS * 300LL,
	};
	manifest = run(&job, &cause);
	if (!manifest) {
		tr_live_close(live);
		give_up(&job, &cause);
		g_propagate_error(error, g_steal_pointer(&cause));
	} else if (options->part) {
		options->part->journal = g_steal_pointer(&journal);
	} else {
		tr_journal_remove(journal);
	}
	return manifest;
}

bool tr_job_check_gate(const tr_request *request, const tr_manifest *manifest, GError **error)
{
	const char *status = tr_manifest_get_loss_status(manifest);

	if (!request->fail_on_loss || g_str_equal(status, "none"))
		return true;

	tr_fail(error, TR_ERROR_GATE, "%s",
		g_str_equal(status, "lost") ? "events were lost" :
					      "it is not known whether events were lost");
	for (size_t i = 0; manifest->loss && i < tr_loss_count_details(manifest->loss); i++) {
		if (g_str_has_suffix(tr_loss_get_detail(manifest->loss, i)->cause, "cpu_hotplug"))
			return tr_remedy(error, "keep the CPUs online, or use --tool tracefs");
	}
	return tr_remedy(error, "raise --buffer-size, or record fewer events");
}
