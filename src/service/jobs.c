#include "service/jobs.h"

#include "base/digest.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/units.h"
#include "record/job/control.h"
#include "record/live.h"
#include "service/notice.h"

#define MAX_PLANS 128
#define MAX_RUNNING 128
#define MAX_JOBS 256
#define MAX_WARNINGS 32
#define ID_DIGITS 24

struct plan {
	char *id;
	int64_t expires_us;
	struct tr_work work;
};

struct job {
	tr_jobs *jobs;
	char *id;
	char *plan_id;
	char *board;
	struct plan *plan; /* these four only while it runs */
	tr_control *control;
	tr_cancel *stop;
	tr_cancel *cancel;
	tr_live *live;
	pthread_t thread;
	GPtrArray *clients;
	unsigned int waiters;
	int64_t progress_us;
	json_object *news; /* phase, progress, lost_events, warnings */
	char *result;	   /* as text, which is far smaller than its objects; it is kept for long */
	GError *error;
};

struct tr_jobs {
	struct tr_lock lock; /* over all plans and jobs */
	struct tr_context *context;
	const struct tr_observer *log;
	int64_t plan_lifetime_ms;
	GPtrArray *plans; /* both the oldest first */
	GPtrArray *jobs;
	unsigned int running;
	bool closing;
	/* Each job's thread joins the one that ended before it. */
	bool has_ended_thread;
	pthread_t ended_thread;
};

static void plan_free(void *data)
{
	struct plan *plan = data;

	json_object_put(plan->work.params);
	plan->work.destroy(plan->work.data);
	g_free(plan->id);
	g_free(plan);
}

static void job_free(void *data)
{
	struct job *job = data;

	g_clear_error(&job->error);
	g_free(job->result);
	json_object_put(job->news);
	g_ptr_array_unref(job->clients);
	tr_live_unref(job->live);
	tr_control_free(job->control);
	tr_cancel_free(job->stop);
	tr_cancel_free(job->cancel);
	g_free(job->board);
	g_free(job->plan_id);
	g_free(job->id);
	g_free(job);
}

tr_jobs *tr_jobs_new(struct tr_context *context, int64_t plan_lifetime_ms,
		     const struct tr_observer *log)
{
	tr_jobs *jobs = g_new0(tr_jobs, 1);

	tr_lock_init(&jobs->lock);
	jobs->context = context;
	jobs->log = log;
	jobs->plan_lifetime_ms = plan_lifetime_ms;
	jobs->plans = g_ptr_array_new_with_free_func(plan_free);
	jobs->jobs = g_ptr_array_new_with_free_func(job_free);
	return jobs;
}

void tr_jobs_free(tr_jobs *jobs)
{
	if (jobs->has_ended_thread)
		pthread_join(jobs->ended_thread, NULL);
	g_ptr_array_unref(jobs->jobs);
	g_ptr_array_unref(jobs->plans);
	tr_lock_clear(&jobs->lock);
	g_free(jobs);
}

static void end_all(tr_jobs *jobs, bool keep)
{
	for (size_t i = 0; i < jobs->jobs->len; i++) {
		const struct job *job = jobs->jobs->pdata[i];

		if (job->plan)
			tr_cancel_set(keep ? job->stop : job->cancel);
	}
}

void tr_jobs_wind_up(tr_jobs *jobs, const struct tr_wait *wait)
{
	TR_LOCKED(&jobs->lock);

	jobs->closing = true;
	end_all(jobs, tr_wait_check(wait, NULL));
	while (jobs->running && tr_lock_wait(&jobs->lock, wait, NULL))
		continue;
	end_all(jobs, false);
	while (jobs->running)
		tr_lock_wait(&jobs->lock, NULL, NULL);
}

void tr_jobs_add_plan(tr_jobs *jobs, const struct tr_work *work, json_object *document)
{
	TR_LOCKED(&jobs->lock);
	struct plan *plan = g_new0(struct plan, 1);

	plan->id = tr_random_hex_new(ID_DIGITS);
	plan->expires_us = tr_wait_within(NULL, jobs->plan_lifetime_ms).deadline_us;
	plan->work = *work;
	if (jobs->plans->len == MAX_PLANS)
		g_ptr_array_remove_index(jobs->plans, 0);
	g_ptr_array_add(jobs->plans, plan);

	tr_json_set_string(document, "plan", plan->id);
	tr_json_set_int(document, "expires_in_ms", jobs->plan_lifetime_ms);
}

static struct plan *find_plan(const tr_jobs *jobs, const char *id)
{
	for (size_t i = 0; i < jobs->plans->len; i++) {
		struct plan *plan = jobs->plans->pdata[i];

		if (g_str_equal(plan->id, id))
			return plan;
	}
	return NULL;
}

void tr_jobs_discard_plan(tr_jobs *jobs, const char *plan_id)
{
	TR_LOCKED(&jobs->lock);

	g_ptr_array_remove(jobs->plans, find_plan(jobs, plan_id));
}

static const char *state_of(const struct job *job)
{
	if (job->plan)
		return "running";
	if (g_error_matches(job->error, TR_ERROR, TR_ERROR_CANCELLED))
		return "cancelled";
	return job->error ? "failed" : "done";
}

static void add_result(json_object *status, const char *text)
{
	g_autoptr(json_object) result = json_tokener_parse(text);

	json_object_object_foreach(result, key, value)
		tr_json_set(status, key, json_object_get(value));
}

static json_object *status_new(const struct job *job, bool with_result)
{
	json_object *status = tr_json_document_new("job/1");

	tr_json_set_string(status, "job", job->id);
	tr_json_set_string(status, "plan", job->plan_id);
	tr_json_set_string(status, "board", job->board);
	tr_json_set_string(status, "state", state_of(job));
	json_object_object_foreach(job->news, key, value)
		tr_json_set(status, key, tr_json_copy(value));
	tr_json_set(status, "error", job->error ? tr_json_error_new(job->error) : NULL);
	if (with_result && job->result)
		add_result(status, job->result);
	return status;
}

static void tell_clients(const struct job *job, const char *method, json_object *params, bool vital)
{
	for (size_t i = 0; i < job->clients->len; i++) {
		const struct tr_client *client = job->clients->pdata[i];

		client->notify(client, method, params, vital);
	}
}

static void remember(struct job *job, const struct tr_notice *notice)
{
	json_object *warnings = tr_json_get(job->news, "warnings");

	if (notice->kind == TR_NOTICE_PHASE) {
		tr_json_set_string(job->news, "phase", notice->text);
		tr_json_set(job->news, "progress", NULL);
	} else if (notice->kind == TR_NOTICE_PROGRESS) {
		tr_notice_add_to_json(notice, tr_json_set_object(job->news, "progress"));
	} else if (notice->kind == TR_NOTICE_LOSS) {
		tr_json_set_int(job->news, "lost_events", (int64_t)notice->done);
	} else if (notice->kind == TR_NOTICE_WARNING && tr_json_length(warnings) < MAX_WARNINGS) {
		tr_json_push_string(warnings, notice->text);
	}
}

static void on_notice(void *data, const struct tr_notice *notice)
{
	struct job *job = data;
	TR_LOCKED(&job->jobs->lock);
	g_autoptr(json_object) params = NULL;

	if (!tr_notice_is_due(notice, &job->progress_us))
		return;

	remember(job, notice);
	params = json_object_new_object();
	tr_json_set_string(params, "job", job->id);
	tr_json_set_string(params, "plan", job->plan_id);
	tr_notice_add_to_json(notice, params);
	tell_clients(job, "record.notice", params, notice->kind == TR_NOTICE_PHASE);
}

/* Returns whether there is an earlier thread to join. */
static bool finish(struct job *job, json_object *result, GError *error, pthread_t *earlier)
{
	tr_jobs *jobs = job->jobs;
	TR_LOCKED(&jobs->lock);
	g_autoptr(json_object) status = NULL;
	bool has_earlier = jobs->has_ended_thread;

	g_clear_pointer(&job->plan, plan_free);
	g_clear_pointer(&job->control, tr_control_free);
	g_clear_pointer(&job->stop, tr_cancel_free);
	g_clear_pointer(&job->cancel, tr_cancel_free);
	job->result = result ? g_strdup(tr_json_get_text(result, false)) : NULL;
	json_object_put(result);
	job->error = error;
	tr_json_set(job->news, "phase", NULL);
	tr_json_set(job->news, "progress", NULL);
	status = status_new(job, true);
	tell_clients(job, "record.ended", status, true);
	g_ptr_array_set_size(job->clients, 0);

	*earlier = jobs->ended_thread;
	jobs->ended_thread = job->thread;
	jobs->has_ended_thread = true;
	jobs->running--;
	tr_lock_wake(&jobs->lock);
	return has_earlier;
}

static void *run_job(void *data)
{
	struct job *job = data;
	const struct tr_work *work = &job->plan->work;
	const struct tr_observer observer = { .notify = on_notice, .data = job };
	struct tr_call call = {
		.context = job->jobs->context,
		.params = work->params,
		.wait.cancel = job->cancel,
		.stop = job->stop,
		.observer = &observer,
		.control = job->control,
		.live = job->live,
		.json = true,
	};
	GError *error = NULL;
	json_object *result = work->run(work->data, &call, &error);
	pthread_t earlier;

	tr_live_close(job->live);
	tr_notify(job->jobs->log, TR_NOTICE_INFO, "job %s on %s: %s", job->id, job->board,
		  error ? error->message : "done");
	if (finish(job, result, error, &earlier))
		pthread_join(earlier, NULL);
	return NULL;
}

static void subscribe(struct job *job, const struct tr_client *client)
{
	if (client && job->plan && !g_ptr_array_find(job->clients, client, NULL))
		g_ptr_array_add(job->clients, (void *)client);
}

static char *board_name_new(json_object *params)
{
	g_auto(GStrv) several = tr_json_get_strv_new(params, "board");

	return *several ? g_strjoinv(", ", several) :
			  g_strdup(tr_json_get_string(params, "board", ""));
}

static struct job *job_new(tr_jobs *jobs, struct plan *plan, tr_control *control)
{
	struct job *job = g_new0(struct job, 1);

	job->jobs = jobs;
	job->control = control;
	job->live = tr_live_new(NULL);
	job->id = g_strdup(tr_control_get_id(control));
	job->plan_id = g_strdup(plan->id);
	job->board = board_name_new(plan->work.params);
	job->plan = plan;
	job->stop = tr_cancel_new();
	job->cancel = tr_cancel_new();
	job->clients = g_ptr_array_new();
	job->news = json_object_new_object();
	tr_json_set(job->news, "phase", NULL);
	tr_json_set(job->news, "progress", NULL);
	tr_json_set(job->news, "lost_events", NULL);
	tr_json_set_array(job->news, "warnings");
	return job;
}

static void forget_oldest_ended(tr_jobs *jobs)
{
	for (guint i = 0; i < jobs->jobs->len; i++) {
		const struct job *job = jobs->jobs->pdata[i];

		if (!job->plan && !job->waiters) {
			g_ptr_array_remove_index(jobs->jobs, i);
			return;
		}
	}
}

static bool may_start(const tr_jobs *jobs, const char *id, GError **error)
{
	const struct plan *plan = find_plan(jobs, id);

	for (size_t i = 0; !plan && i < jobs->jobs->len; i++) {
		const struct job *job = jobs->jobs->pdata[i];

		if (g_str_equal(job->plan_id, id)) {
			tr_fail(error, TR_ERROR_REFUSED, "the plan has been used, by job %s",
				job->id);
			return tr_remedy(error, "a plan runs once; make a new one");
		}
	}
	if (!plan) {
		tr_fail(error, TR_ERROR_NOT_FOUND, "this service has no plan '%.80s'", id);
		return tr_remedy(error, "make a new plan");
	}
	if (g_get_monotonic_time() > plan->expires_us) {
		tr_fail(error, TR_ERROR_REFUSED, "the plan is stale: it was made over %s ago",
			tr_duration_text(jobs->plan_lifetime_ms * 1000000).s);
		return tr_remedy(error, "make a new plan");
	}
	if (jobs->closing)
		return tr_fail(error, TR_ERROR_CANCELLED, "the service is ending");
	if (jobs->running >= MAX_RUNNING)
		return tr_fail(error, TR_ERROR_BUSY, "the limit of %d running jobs is reached",
			       MAX_RUNNING);
	return true;
}

json_object *tr_jobs_start(tr_jobs *jobs, const char *plan_id, const struct tr_client *client,
			   GError **error)
{
	TR_LOCKED(&jobs->lock);
	tr_control *control = may_start(jobs, plan_id, error) ? tr_control_new(error) : NULL;
	struct job *job;
	guint at;

	if (!control)
		return NULL;

	job = job_new(jobs, find_plan(jobs, plan_id), control);
	if (pthread_create(&job->thread, NULL, run_job, job) != 0) {
		job_free(job);
		tr_fail(error, TR_ERROR_BUSY, "the service cannot start another thread");
		return NULL;
	}

	if (g_ptr_array_find(jobs->plans, job->plan, &at))
		g_ptr_array_steal_index(jobs->plans, at);
	if (jobs->jobs->len >= MAX_JOBS)
		forget_oldest_ended(jobs);
	g_ptr_array_add(jobs->jobs, job);
	jobs->running++;
	subscribe(job, client);
	return status_new(job, true);
}

static struct job *find_job(const tr_jobs *jobs, const char *id, GError **error)
{
	for (size_t i = 0; i < jobs->jobs->len; i++) {
		struct job *job = jobs->jobs->pdata[i];

		if (g_str_equal(job->id, id))
			return job;
	}
	tr_fail(error, TR_ERROR_NOT_FOUND, "this service has no job '%.80s'", id);
	tr_remedy(error,
		  "it remembers its last %d jobs; older recordings are still in their folders",
		  MAX_JOBS);
	return NULL;
}

json_object *tr_jobs_await(tr_jobs *jobs, const char *job_id, int64_t timeout_ms,
			   const struct tr_client *client, const struct tr_wait *wait,
			   GError **error)
{
	TR_LOCKED(&jobs->lock);
	struct tr_wait limited = timeout_ms < 0 ? *wait : tr_wait_within(wait, timeout_ms);
	struct job *job = find_job(jobs, job_id, error);

	if (!job)
		return NULL;

	subscribe(job, client);
	job->waiters++;
	while (job->plan && tr_lock_wait(&jobs->lock, &limited, NULL))
		continue;
	job->waiters--;
	return !job->plan || tr_wait_check(wait, error) ? status_new(job, true) : NULL;
}

json_object *tr_jobs_end(tr_jobs *jobs, const char *job_id, bool keep, GError **error)
{
	TR_LOCKED(&jobs->lock);
	const struct job *job = find_job(jobs, job_id, error);

	if (job && job->plan)
		tr_cancel_set(keep ? job->stop : job->cancel);
	return job ? status_new(job, true) : NULL;
}

bool tr_jobs_check(tr_jobs *jobs, const char *job_id, GError **error)
{
	TR_LOCKED(&jobs->lock);
	const struct job *job = find_job(jobs, job_id, error);

	if (job && job->error)
		g_propagate_error(error, g_error_copy(job->error));
	return job && !job->error;
}

tr_live *tr_jobs_ref_live(tr_jobs *jobs, const char *job_id, GError **error)
{
	TR_LOCKED(&jobs->lock);
	const struct job *job = find_job(jobs, job_id, error);

	return job ? tr_live_ref(job->live) : NULL;
}

json_object *tr_jobs_list_new(tr_jobs *jobs)
{
	TR_LOCKED(&jobs->lock);
	json_object *list = json_object_new_array();

	for (size_t i = 0; i < jobs->jobs->len; i++)
		tr_json_push(list, status_new(jobs->jobs->pdata[i], false));
	return list;
}

void tr_jobs_forget_client(tr_jobs *jobs, const struct tr_client *client)
{
	TR_LOCKED(&jobs->lock);

	for (size_t i = 0; i < jobs->jobs->len; i++)
		g_ptr_array_remove(((struct job *)jobs->jobs->pdata[i])->clients, (void *)client);
}
