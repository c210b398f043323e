/* SPDX-License-Identifier: MIT */
#include "lab/run/worker-pool.h"

#include "base/json-file.h"
#include "lab/judge/check.h"
#include "lab/judge/result.h"
#include "lab/run/leftovers.h"
#include "record/job.h"

struct crew {
	const struct tr_lab_work *work;
	GMutex mutex; /* for what follows, the observer, and the plan's JSON */
	GCond reader_left;
	unsigned int next, done, readers;
	json_object **results;
	GError *error;
};

/* One thread, and the board that it has now. */
struct hand {
	struct crew *crew;
	tr_board *board;
	GError *dead; /* why the board could not be reached, once retries ran out */
	json_object *result;
	struct tr_observer observer;
};

static void collect_warning(void *data, const struct tr_notice *notice)
{
	const struct hand *hand = data;

	if (notice->kind == TR_NOTICE_WARNING && hand->result)
		tr_json_push_string(tr_json_get(hand->result, "warnings"), notice->text);
}

static json_object *copy_shared(struct crew *crew, json_object *value)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&crew->mutex);

	return value ? tr_json_copy(value) : NULL;
}

static void tell(struct crew *crew, const struct tr_lab_task *task, const char *what,
		 const char *detail)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&crew->mutex);

	tr_notify(crew->work->observer, TR_NOTICE_INFO, "[%u/%u] %s %s #%u: %s%s%s", crew->done,
		  crew->work->tasks->len, task->board, task->job->name, task->repetition, what,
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

static bool attempt(struct hand *hand, const struct tr_lab_task *task, const char *output,
		    GError **error)
{
	const struct tr_lab_work *work = hand->crew->work;
	g_autoptr(json_object) params = copy_shared(hand->crew, task->job->request);
	g_autoptr(json_object) connect = copy_shared(hand->crew, work->plan->connect);
	g_autoptr(tr_request) request = tr_request_new(params, error);
	g_autoptr(tr_session) session = NULL;
	g_autoptr(tr_plan) plan = NULL;
	g_autoptr(json_object) manifest = NULL;
	struct tr_wait wait;
	const struct tr_job_options options = { output, NULL, &hand->observer, &wait };

	if (!request)
		return false;

	/* Queueing for a place has its own limit, and must not use up the job's. */
	wait = tr_request_limit(request, work->wait);
	if (!hand->board)
		hand->board = tr_board_open(task->board, connect, &hand->observer,
					    task->pooled ? work->wait : &wait, error);
	if (task->pooled)
		wait = tr_request_limit(request, work->wait);
	if (hand->board)
		session = tr_job_open_session(hand->board, request, &wait, error);
	if (session)
		plan = tr_plan_new(session, request, &hand->observer, &wait, error);
	if (!plan || !output)
		return plan;

	tr_lab_drop_attempts(task->board, output);
	manifest = tr_job_run(session, plan, &options, error);
	return manifest;
}

static bool record(struct hand *hand, const struct tr_lab_task *task, const char *output,
		   GError **error)
{
	for (unsigned int tries = 1;; tries++) {
		g_autoptr(GError) cause = NULL;
		g_autofree char *words = NULL;
		bool ok = attempt(hand, task, output, &cause), reached = hand->board;

		tr_json_set_int(hand->result, "attempts", tries);
		/* Others wait for a pool's place: they get a turn after each recording. */
		if (task->pooled || (!ok && is_transient(cause)))
			g_clear_pointer(&hand->board, tr_board_free);
		if (ok)
			return true;
		if (!is_transient(cause) || tries > task->job->retries) {
			if (!reached)
				hand->dead = g_error_copy(cause);
			g_propagate_error(error, g_steal_pointer(&cause));
			return false;
		}

		tr_json_push(tr_json_get(hand->result, "retried"), tr_json_error_new(cause));
		words = tr_error_cause_new(cause);
		tell(hand->crew, task, "trying again", words);
		if (!tr_wait_sleep(hand->crew->work->wait, task->job->retry_delay_ms, error))
			return false;
	}
}

/* Reading traces takes memory, and more readers than CPUs would be no faster. */
static bool judge(struct hand *hand, const struct tr_lab_task *task, GError **error)
{
	struct crew *crew = hand->crew;
	bool ok;

	g_mutex_lock(&crew->mutex);
	while (crew->readers >= g_get_num_processors())
		g_cond_wait(&crew->reader_left, &crew->mutex);
	crew->readers++;
	g_mutex_unlock(&crew->mutex);

	ok = tr_lab_result_judge(hand->result, crew->work->folder, task, crew->work->plan->reports,
				 crew->work->wait, error);

	g_mutex_lock(&crew->mutex);
	crew->readers--;
	g_cond_signal(&crew->reader_left);
	g_mutex_unlock(&crew->mutex);
	return ok;
}

static bool carry_out(struct hand *hand, const struct tr_lab_task *task, GError **error)
{
	const tr_lab_folder *folder = hand->crew->work->folder;
	g_autofree char *output =
		folder ? tr_lab_path_new(folder, TR_LAB_RECORDING, task->place) : NULL;

	/* A recording has its name only once it is whole: an earlier run ended before judging it.
	 */
	if (output && g_file_test(output, G_FILE_TEST_EXISTS))
		return judge(hand, task, error);

	if (hand->dead) {
		g_propagate_prefixed_error(error, g_error_copy(hand->dead),
					   "given up after an earlier job: ");
		return false;
	}
	if (output)
		return tr_lab_make_parent(output, error) && record(hand, task, output, error) &&
		       judge(hand, task, error);

	if (!record(hand, task, NULL, error))
		return false;
	tr_json_push(tr_json_get(hand->result, "checks"),
		     tr_check_new("accepted", "pass", NULL, "the board can record this"));
	return true;
}

static bool save(const tr_lab_folder *folder, const char *place, json_object *result,
		 GError **error)
{
	g_autofree char *path = tr_lab_path_new(folder, TR_LAB_RESULT, place);

	return tr_lab_make_parent(path, error) && tr_json_file_write(path, result, 0666, error);
}

static bool do_task(struct hand *hand, unsigned int index, GError **error)
{
	struct crew *crew = hand->crew;
	const struct tr_lab_task *task = crew->work->tasks->pdata[index];
	json_object *result = tr_lab_result_new(task->board, task->job->name, task->repetition);
	int64_t start_us = g_get_monotonic_time();
	g_autoptr(GError) cause = NULL;

	crew->results[index] = hand->result = result;
	if (!carry_out(hand, task, &cause))
		tr_lab_result_set_error(result, cause, task->job->budgets);
	hand->result = NULL;
	if (cause && !tr_wait_check(crew->work->wait, error))
		return false;

	tr_json_set_int(result, "duration_ms", (g_get_monotonic_time() - start_us) / 1000);
	if (crew->work->folder && !save(crew->work->folder, task->place, result, error))
		return false;

	g_mutex_lock(&crew->mutex);
	crew->done++;
	g_mutex_unlock(&crew->mutex);
	tell(crew, task, tr_json_get_string(result, "status", ""), NULL);
	return true;
}

static const char *board_of(const struct crew *crew, unsigned int index)
{
	return ((const struct tr_lab_task *)crew->work->tasks->pdata[index])->board;
}

/* The next board's tasks, from *first up to *last. */
static bool take_board(struct crew *crew, unsigned int *first, unsigned int *last)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&crew->mutex);

	*first = crew->next;
	while (crew->next < crew->work->tasks->len &&
	       g_str_equal(board_of(crew, crew->next), board_of(crew, *first)))
		crew->next++;
	*last = crew->next;
	return *last > *first && !crew->error;
}

static void *work_boards(void *data)
{
	struct hand hand = { .crew = data };
	g_autoptr(GError) error = NULL;
	unsigned int first, last;

	hand.observer = (struct tr_observer){ .notify = collect_warning, .data = &hand };
	while (!error && take_board(hand.crew, &first, &last)) {
		while (first < last && tr_wait_check(hand.crew->work->wait, &error) &&
		       do_task(&hand, first, &error))
			first++;
		g_clear_pointer(&hand.board, tr_board_free);
		g_clear_error(&hand.dead);
	}

	g_mutex_lock(&hand.crew->mutex);
	if (!hand.crew->error)
		hand.crew->error = g_steal_pointer(&error);
	g_mutex_unlock(&hand.crew->mutex);
	return NULL;
}

json_object *tr_lab_work_run(const struct tr_lab_work *work, GError **error)
{
	g_autofree json_object **results = g_new0(json_object *, work->tasks->len);
	g_autoptr(json_object) all = json_object_new_array();
	g_autoptr(GPtrArray) threads = g_ptr_array_new();
	struct crew crew = { .work = work, .results = results };

	g_mutex_init(&crew.mutex);
	g_cond_init(&crew.reader_left);
	/* This thread works too, so a host that gives no more threads only makes the run slower. */
	for (unsigned int i = 1; i < MIN(work->parallel, work->tasks->len); i++)
		g_ptr_array_add(threads, g_thread_try_new("lab", work_boards, &crew, NULL));
	work_boards(&crew);
	for (unsigned int i = 0; i < threads->len; i++)
		if (threads->pdata[i])
			g_thread_join(threads->pdata[i]);
	g_cond_clear(&crew.reader_left);
	g_mutex_clear(&crew.mutex);

	for (unsigned int i = 0; i < work->tasks->len; i++)
		tr_json_push(all, results[i]);
	if (!crew.error)
		return g_steal_pointer(&all);
	g_propagate_error(error, crew.error);
	return NULL;
}
