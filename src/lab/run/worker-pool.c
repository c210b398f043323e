/* SPDX-License-Identifier: MIT */
#include "lab/run/worker-pool.h"

#include "base/json.h"
#include "lab/judge/result.h"
#include "lab/run/leftovers.h"
#include "record/job/job.h"

struct worker_pool {
	const struct tr_lab_work *work;
	GMutex mutex; /* for what follows, the observer, and the plan's JSON */
	GCond reader_left;
	unsigned int next, done, readers;
	GPtrArray *results; /* by task */
	GError *error;
};

/* One thread, and the board that it has now. */
struct worker {
	struct worker_pool *pool;
	tr_board *board;
	GError *dead; /* why the board could not be reached, once retries ran out */
	tr_lab_result *result;
	struct tr_observer observer;
};

static void collect_warning(void *data, const struct tr_notice *notice)
{
	const struct worker *worker = data;

	if (notice->kind == TR_NOTICE_WARNING && worker->result)
		g_ptr_array_add(worker->result->warnings, g_strdup(notice->text));
}

static json_object *copy_shared(struct worker_pool *pool, json_object *value)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool->mutex);

	return value ? tr_json_copy(value) : NULL;
}

static void notify_task(struct worker_pool *pool, const struct tr_lab_task *task, const char *what,
			const char *detail)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool->mutex);

	tr_notify(pool->work->observer, TR_NOTICE_INFO, "[%u/%u] %s %s #%u: %s%s%s", pool->done,
		  pool->work->tasks->len, task->board, task->job->name, task->repetition, what,
		  detail ? ": " : "", detail ? detail : "");
}

/* Whether the same request could well succeed the next time. */
static bool is_transient(const GError *error)
{
	if (error->domain != TR_ERROR)
		return false;

	switch (error->code) {
	case TR_ERROR_UNREACHABLE:
	case TR_ERROR_BUSY:
	case TR_ERROR_LINK:
	case TR_ERROR_RECORD:
	case TR_ERROR_TIMEOUT:
	case TR_ERROR_CHECKSUM:
	case TR_ERROR_TRUNCATED:
	case TR_ERROR_DAMAGED:
		return true;
	default:
		return false;
	}
}

static bool attempt(struct worker *worker, const struct tr_lab_task *task, const char *output,
		    GError **error)
{
	const struct tr_lab_work *work = worker->pool->work;
	g_autoptr(json_object) params = copy_shared(worker->pool, task->job->request);
	g_autoptr(json_object) connect = copy_shared(worker->pool, work->plan->connect);
	g_autoptr(tr_request) request = tr_request_new(params, error);
	g_autoptr(tr_session) session = NULL;
	g_autoptr(tr_plan) plan = NULL;
	g_autoptr(tr_manifest) manifest = NULL;
	struct tr_wait wait;
	const struct tr_job_options options = { .output = output,
						.observer = &worker->observer,
						.wait = &wait };

	if (!request)
		return false;

	/* Queueing for a place has its own limit, and must not use up the job's. */
	wait = tr_request_limit(request, work->wait);
	if (!worker->board)
		worker->board = tr_board_open(task->board, connect, &worker->observer,
					      task->pooled ? work->wait : &wait, error);
	if (task->pooled)
		wait = tr_request_limit(request, work->wait);
	if (worker->board)
		session = tr_job_open_session(worker->board, request, &wait, error);
	if (session)
		plan = tr_plan_new(session, request, &worker->observer, &wait, error);
	if (!plan || !output)
		return plan;

	tr_lab_drop_attempts(task->board, output);
	manifest = tr_job_run(session, plan, &options, error);
	return manifest;
}

static bool record(struct worker *worker, const struct tr_lab_task *task, const char *output,
		   GError **error)
{
	for (unsigned int tries = 1;; tries++) {
		g_autoptr(GError) cause = NULL;
		g_autofree char *words = NULL;
		bool ok = attempt(worker, task, output, &cause), reached = worker->board;

		worker->result->attempts = tries;
		/* Others wait for a pool's place: they get a turn after each recording. */
		if (task->pooled || (!ok && is_transient(cause)))
			g_clear_pointer(&worker->board, tr_board_free);
		if (ok)
			return true;
		if (!is_transient(cause) || tries > task->job->retries) {
			if (!reached)
				worker->dead = g_error_copy(cause);
			g_propagate_error(error, g_steal_pointer(&cause));
			return false;
		}

		g_ptr_array_add(worker->result->retried, tr_lab_failure_new(cause));
		words = tr_error_cause_new(cause);
		notify_task(worker->pool, task, "trying again", words);
		if (!tr_wait_sleep(worker->pool->work->wait, task->job->retry_delay_ms, error))
			return false;
	}
}

/* Reading traces takes memory, and more readers than CPUs would be no faster. */
static bool judge(struct worker *worker, const struct tr_lab_task *task, GError **error)
{
	struct worker_pool *pool = worker->pool;
	bool ok;

	g_mutex_lock(&pool->mutex);
	while (pool->readers >= g_get_num_processors())
		g_cond_wait(&pool->reader_left, &pool->mutex);
	pool->readers++;
	g_mutex_unlock(&pool->mutex);

	ok = tr_lab_result_judge(worker->result, pool->work->folder, task,
				 pool->work->plan->reports, pool->work->wait, error);

	g_mutex_lock(&pool->mutex);
	pool->readers--;
	g_cond_signal(&pool->reader_left);
	g_mutex_unlock(&pool->mutex);
	return ok;
}

static bool record_and_judge(struct worker *worker, const struct tr_lab_task *task, GError **error)
{
	const tr_lab_folder *folder = worker->pool->work->folder;
	g_autofree char *output =
		folder ? tr_lab_path_new(folder, TR_LAB_RECORDING, task->place) : NULL;

	/* An earlier run made this recording and ended before it judged it. */
	if (output && g_file_test(output, G_FILE_TEST_EXISTS))
		return judge(worker, task, error);

	if (worker->dead) {
		g_propagate_prefixed_error(error, g_error_copy(worker->dead),
					   "given up after an earlier job: ");
		return false;
	}
	if (output)
		return tr_lab_make_parent(output, error) && record(worker, task, output, error) &&
		       judge(worker, task, error);

	if (!record(worker, task, NULL, error))
		return false;
	g_ptr_array_add(worker->result->checks, tr_lab_check_new("accepted", TR_LAB_PASS, NULL,
								 "the board can record this"));
	return true;
}

static bool save(const tr_lab_folder *folder, const char *place, const tr_lab_result *result,
		 GError **error)
{
	g_autofree char *path = tr_lab_path_new(folder, TR_LAB_RESULT, place);

	return tr_lab_make_parent(path, error) && tr_lab_result_write(result, path, error);
}

static bool do_task(struct worker *worker, unsigned int index, GError **error)
{
	struct worker_pool *pool = worker->pool;
	const struct tr_lab_task *task = pool->work->tasks->pdata[index];
	tr_lab_result *result = tr_lab_result_new(task->board, task->job->name, task->repetition);
	int64_t start_us = g_get_monotonic_time();
	g_autoptr(GError) cause = NULL;

	pool->results->pdata[index] = worker->result = result;
	if (!record_and_judge(worker, task, &cause))
		tr_lab_result_set_error(result, cause, task->job->budgets);
	worker->result = NULL;
	if (cause && !tr_wait_check(pool->work->wait, error))
		return false;

	result->duration_ms = (g_get_monotonic_time() - start_us) / 1000;
	if (pool->work->folder && !save(pool->work->folder, task->place, result, error))
		return false;

	g_mutex_lock(&pool->mutex);
	pool->done++;
	g_mutex_unlock(&pool->mutex);
	notify_task(pool, task, tr_lab_status_names[result->status], NULL);
	return true;
}

static const char *board_of(const struct worker_pool *pool, unsigned int index)
{
	return ((const struct tr_lab_task *)pool->work->tasks->pdata[index])->board;
}

/* The next board's tasks, from *first up to *last. */
static bool take_board(struct worker_pool *pool, unsigned int *first, unsigned int *last)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool->mutex);

	*first = pool->next;
	while (pool->next < pool->work->tasks->len &&
	       g_str_equal(board_of(pool, pool->next), board_of(pool, *first)))
		pool->next++;
	*last = pool->next;
	return *last > *first && !pool->error;
}

static void *work_boards(void *data)
{
	struct worker worker = { .pool = data };
	g_autoptr(GError) error = NULL;
	unsigned int first, last;

	worker.observer = (struct tr_observer){ .notify = collect_warning, .data = &worker };
	while (!error && take_board(worker.pool, &first, &last)) {
		while (first < last && tr_wait_check(worker.pool->work->wait, &error) &&
		       do_task(&worker, first, &error))
			first++;
		g_clear_pointer(&worker.board, tr_board_free);
		g_clear_error(&worker.dead);
	}

	g_mutex_lock(&worker.pool->mutex);
	if (!worker.pool->error)
		worker.pool->error = g_steal_pointer(&error);
	g_mutex_unlock(&worker.pool->mutex);
	return NULL;
}

GPtrArray *tr_lab_work_run(const struct tr_lab_work *work, GError **error)
{
	g_autoptr(GPtrArray) results =
		g_ptr_array_new_with_free_func((GDestroyNotify)tr_lab_result_free);
	g_autoptr(GPtrArray) threads = g_ptr_array_new();
	struct worker_pool pool = { .work = work, .results = results };

	g_ptr_array_set_size(results, (int)work->tasks->len);
	g_mutex_init(&pool.mutex);
	g_cond_init(&pool.reader_left);
	/* This thread works too, so a host that gives no more threads only makes the run slower. */
	for (unsigned int i = 1; i < MIN(work->parallel, work->tasks->len); i++)
		g_ptr_array_add(threads, g_thread_try_new("lab", work_boards, &pool, NULL));
	work_boards(&pool);
	for (unsigned int i = 0; i < threads->len; i++)
		if (threads->pdata[i])
			g_thread_join(threads->pdata[i]);
	g_cond_clear(&pool.reader_left);
	g_mutex_clear(&pool.mutex);

	if (!pool.error)
		return g_steal_pointer(&results);
	g_propagate_error(error, pool.error);
	return NULL;
}
