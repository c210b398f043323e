/* SPDX-License-Identifier: MIT */
#include "lab/run/plan.h"

#include "base/json-file.h"
#include "base/secrets.h"
#include "base/text.h"
#include "board/inventory.h"
#include "lab/folder.h"
#include "lab/judge/budget.h"
#include "query/compare/json.h"
#include "record/recipe.h"
#include "record/recorders.h"
#include "trace/defined-sections.h"

#include <unistd.h>

#define SECOND INT64_C(1000000000)
#define DEFAULT_PARALLEL 8
#define DEFAULT_RETRIES 1
#define DEFAULT_RETRY_DELAY (5 * SECOND)
#define DEFAULT_SLACK (600 * SECOND) /* on top of the duration, for a job with no timeout */
#define MAX_NAME_BYTES 100
#define MAX_CHECKS 100000 /* each budget of each recording is a row of the summary */
#define TAG_PREFIX "tag:"

/* A job has these from the plan, unless it has its own. Budgets and sections add up instead. */
static const struct tr_param shared_params[] = {
	{ "boards", TR_TYPE_STRING, TR_PARAM_LIST, .help = "board names, or tag:TAG[,TAG...]" },
	{ "repetitions", TR_TYPE_INT, .min = 1, .max = 1000, .help = "recordings on each board" },
	{ "retries", TR_TYPE_INT, .min = 0, .max = 10, .help = "further attempts after a fault" },
	{ "retry_delay", TR_TYPE_DURATION, .max = 3600 * SECOND, .help = "the pause before one" },
	{ "budgets", TR_TYPE_STRING, TR_PARAM_LIST, .help = "limits, in words" },
	{ "allow_loss", TR_TYPE_BOOL, .help = "let budgets pass although events were lost" },
	TR_PARAMS_INCLUDE(tr_defined_section_params),
	{ 0 },
};

static const struct tr_param job_params[] = {
	{ "name", TR_TYPE_STRING, TR_PARAM_REQUIRED, .help = "what results call the job" },
	{ "description", TR_TYPE_STRING, .help = "for the reader of the plan" },
	{ "workload", TR_TYPE_STRING, .help = "a shell command to run while recording" },
	TR_PARAMS_INCLUDE(shared_params),
	TR_PARAMS_INCLUDE(tr_request_params),
	{ 0 },
};

static const struct tr_param keep_params[] = {
	{ "runs", TR_TYPE_INT, .min = 1, .max = 100000, .help = "keep this many of the newest" },
	{ "days", TR_TYPE_INT, .min = 1, .max = 100000, .help = "keep those younger than this" },
	{ 0 },
};

static const struct tr_param plan_params[] = {
	{ "schema", TR_TYPE_STRING, .help = "tracerec.lab-plan/1" },
	{ "name", TR_TYPE_STRING, .help = "what results call the plan" },
	{ "description", TR_TYPE_STRING, .help = "for the reader of the plan" },
	{ "jobs", TR_TYPE_OBJECT, TR_PARAM_REQUIRED | TR_PARAM_LIST, .members = job_params,
	  .help = "a list of what to record" },
	TR_PARAMS_INCLUDE(shared_params),
	{ "timeout", TR_TYPE_DURATION, .min = SECOND / 1000, .max = SECOND * 86400 * 31,
	  .help = "for each attempt at a recording" },
	{ "parallel", TR_TYPE_INT, .min = 1, .max = 1000, .help = "boards in use at once" },
	{ "connect", TR_TYPE_OBJECT, .members = tr_board_params,
	  .help = "how to reach the boards" },
	{ "baseline", TR_TYPE_STRING, TR_PARAM_READS, .help = "an earlier run to compare with" },
	{ "compare", TR_TYPE_OBJECT, .members = tr_compare_params, .help = "how to compare" },
	{ "keep", TR_TYPE_OBJECT, .members = keep_params, .help = "which old recordings stay" },
	{ "reports", TR_TYPE_CHOICE,
	  .choices = (const char *const[]){ "all", "failed", "none", NULL },
	  .help = "which recordings get an HTML report" },
	{ 0 },
};

struct loader {
	tr_lab_plan *plan;
	char *folder; /* of the plan's file */
	json_object *inventory;
	GHashTable *owners;	/* of each folder name in lower case: the name that it stands for */
	GPtrArray *definitions; /* of the sections of all jobs, which the comparison needs */
	size_t checks;
};

static void anchor_path(const struct loader *loader, json_object *value)
{
	const char *path = json_object_get_string(value);
	g_autofree char *anchored = g_canonicalize_filename(path, loader->folder);

	if (*path != '/' && *path != '~' && !g_str_equal(path, "none"))
		json_object_set_string(value, anchored);
}

static void anchor(const struct loader *loader, json_object *object, const char *key)
{
	json_object *value = tr_json_get(object, key);

	if (json_object_is_type(value, json_type_string))
		anchor_path(loader, value);
	for (size_t i = 0; i < tr_json_length(value); i++)
		anchor_path(loader, tr_json_at(value, i));
}

/* A word of the program that is the path of a pushed file must go on matching that. */
static void anchor_pushed_words(const struct loader *loader, json_object *object)
{
	g_auto(GStrv) pushed = tr_json_get_strv_new(object, "push");
	g_auto(GStrv) words = tr_json_get_strv_new(object, "program");

	for (size_t i = 0; words[i]; i++) {
		if (strchr(words[i], '/') && g_strv_contains((const char **)pushed, words[i]))
			anchor_path(loader, tr_json_at(tr_json_get(object, "program"), i));
	}
}

/* Paths in a plan are relative to the plan, wherever it is run from. */
static void anchor_paths(const struct loader *loader, json_object *object,
			 const struct tr_param *table)
{
	g_autoptr(GPtrArray) entries = tr_params_flatten(table);

	anchor_pushed_words(loader, object);
	for (unsigned int i = 0; i < entries->len; i++) {
		const struct tr_param *param = entries->pdata[i];

		if (param->flags & TR_PARAM_READS)
			anchor(loader, object, param->name);
	}
	if (tr_recipe_is_path(tr_json_get_string(object, "recipe", "")))
		anchor(loader, object, "recipe");
}

/* The job if it has the key, or else the plan. */
static json_object *holder_of(const struct loader *loader, json_object *job, const char *key)
{
	return tr_json_get(job, key) ? job : loader->plan->json;
}

/* No two names may come to one folder, even where letter case does not count. */
static bool claim_name(struct loader *loader, const char *what, const char *name, const char *where,
		       GError **error)
{
	g_autofree char *slug = tr_lab_slug_new(name), *lower = g_ascii_strdown(slug, -1);
	g_autofree char *key = g_strconcat(what, "/", lower, NULL);
	const char *owner = g_hash_table_lookup(loader->owners, key);

	if (!*name || strlen(name) > MAX_NAME_BYTES)
		return tr_fail(error, TR_ERROR_USAGE, "%sa %s's name must have 1 to %d bytes",
			       where, what, MAX_NAME_BYTES);
	if (owner && (g_str_equal(what, "job") || !g_str_equal(owner, name)))
		return tr_fail(error, TR_ERROR_USAGE,
			       "%sthe %ss '%s' and '%s' would share the folder %s", where, what,
			       owner, name, slug);

	g_hash_table_replace(loader->owners, g_steal_pointer(&key), g_strdup(name));
	return true;
}

static void add_once(GPtrArray *names, const char *name)
{
	if (!tr_strings_contain(names, name))
		g_ptr_array_add(names, g_strdup(name));
}

static bool add_tagged(const struct loader *loader, const char *list, GPtrArray *names)
{
	g_auto(GStrv) tags = g_strsplit(list, ",", -1);
	bool found = false;

	for (char **tag = tags; *tag; tag++)
		g_strstrip(*tag);
	for (size_t i = 0; *tags && i < tr_json_length(loader->inventory); i++) {
		json_object *entry = tr_json_at(loader->inventory, i);

		if (tr_inventory_has_tags(entry, (const char *const *)tags)) {
			add_once(names, tr_json_get_string(entry, "name", ""));
			found = true;
		}
	}
	return found;
}

static const char *address_of(const struct loader *loader, const char *board)
{
	return tr_json_get_string(tr_inventory_find(loader->inventory, board), "address", board);
}

static bool find_boards(struct loader *loader, json_object *job, GPtrArray *names, GError **error)
{
	json_object *holder = holder_of(loader, job, "boards");
	const char *where = tr_json_where(holder, "boards");
	g_auto(GStrv) wanted = tr_json_get_strv_new(holder, "boards");

	if (!*wanted) {
		tr_fail(error, TR_ERROR_USAGE, "%sthe job '%s' has no boards",
			tr_json_where(job, NULL), tr_json_get_string(job, "name", ""));
		return tr_remedy(error, "give the plan or the job a list \"boards\"");
	}

	for (char **name = wanted; *name; name++) {
		if (g_ascii_strncasecmp(g_strstrip(*name), TAG_PREFIX, strlen(TAG_PREFIX)) != 0) {
			add_once(names,
				 tr_json_get_string(tr_inventory_find(loader->inventory, *name),
						    "name", *name));
		} else if (!add_tagged(loader, *name + strlen(TAG_PREFIX), names)) {
			tr_fail(error, TR_ERROR_NOT_FOUND, "%sno board in the inventory fits '%s'",
				where, *name);
			return tr_remedy(error,
					 "'tracerec board list' shows the boards and their tags");
		}
	}
	for (unsigned int i = 0; i < names->len; i++) {
		if (!claim_name(loader, "board", names->pdata[i], where, error))
			return false;
		if (!tr_board_check_address(address_of(loader, names->pdata[i]), error)) {
			g_prefix_error(error, "%s", where);
			return false;
		}
	}
	return true;
}

static bool add_budget(struct tr_lab_job *job, const char *text, GError **error)
{
	g_autoptr(tr_budget) budget = tr_budget_parse(text, error);

	if (!budget)
		return false;
	for (unsigned int i = 0; i < job->budgets->len; i++)
		if (g_str_equal(((tr_budget *)job->budgets->pdata[i])->text, budget->text))
			return true;
	g_ptr_array_add(job->budgets, g_steal_pointer(&budget));
	return true;
}

static bool add_budgets(struct tr_lab_job *job, json_object *holder, GError **error)
{
	g_auto(GStrv) texts = tr_json_get_strv_new(holder, "budgets");

	for (char **text = texts; *text; text++) {
		if (!add_budget(job, *text, error)) {
			g_prefix_error(error, "%s", tr_json_where(holder, "budgets"));
			return false;
		}
	}
	return !tr_json_get_bool(holder, "fail_on_loss", false) ||
	       add_budget(job, "no loss", error);
}

/* `job` may be NULL. */
static bool add_definitions(struct loader *loader, struct tr_lab_job *job, json_object *holder,
			    GError **error)
{
	g_auto(GStrv) texts = tr_json_get_strv_new(holder, "define_sections");
	g_autoptr(GPtrArray) parsed = NULL;

	for (char **text = texts; *text && loader->definitions->len <= TR_MAX_DEFINED_SECTIONS;
	     text++) {
		add_once(loader->definitions, *text);
		if (job)
			add_once(job->definitions, *text);
	}
	parsed = tr_defined_sections_new((void *)loader->definitions->pdata, error);
	if (!parsed)
		g_prefix_error(error, "%s", tr_json_where(holder, "define_sections"));
	return parsed;
}

/* Runs are compared in one go, so the comparison gets the definitions of every job. */
static bool define_for_comparison(struct loader *loader, GError **error)
{
	json_object *plan = loader->plan->json, *compare = tr_json_get(plan, "compare");

	if (!add_definitions(loader, NULL, compare, error))
		return false;
	if (loader->definitions->len)
		tr_json_set(compare ?: tr_json_set_object(plan, "compare"), "define_sections",
			    tr_json_strings_new(loader->definitions));
	return true;
}

static bool use_workload(json_object *job, GError **error)
{
	const char *workload = tr_json_get_string(job, "workload", NULL);
	json_object *program;

	if (!workload)
		return true;
	if (!workload[strspn(workload, " \t\n")])
		return tr_fail(error, TR_ERROR_USAGE, "its workload is empty");
	if (tr_json_get(job, "program"))
		return tr_fail(error, TR_ERROR_USAGE, "give a workload or a program, not both");

	program = tr_json_set_array(job, "program");
	tr_json_push_string(program, "sh");
	tr_json_push_string(program, "-c");
	tr_json_push_string(program, workload);
	return true;
}

/* Nobody is there to stop a recording or to recover one, so neither may be needed. */
static bool check_request(const struct loader *loader, json_object *job, GError **error)
{
	g_autoptr(tr_request) request =
		use_workload(job, error) ? tr_request_new(job, error) : NULL;
	g_autofree char *timeout = NULL;
	const char *config;
	int64_t timeout_ns;

	if (!request || !tr_recorders_check_request(request, error))
		return false;

	config = tr_json_get_string(request->json, "config", NULL);
	if (config && !g_file_test(config, G_FILE_TEST_EXISTS))
		return tr_fail(error, TR_ERROR_NOT_FOUND, "there is no file %s", config);
	if (!request->duration_ns && !request->program[0]) {
		tr_fail(error, TR_ERROR_USAGE, "with no time limit and no workload it never ends");
		return tr_remedy(error, "give it a \"duration\"");
	}

	timeout_ns = tr_params_get_ns(holder_of(loader, job, "timeout"), "timeout",
				      request->duration_ns + DEFAULT_SLACK);
	if (timeout_ns <= request->duration_ns)
		return tr_fail(error, TR_ERROR_USAGE,
			       "its timeout must be longer than its duration");

	timeout = g_strdup_printf("%" G_GINT64_FORMAT "ms", timeout_ns / 1000000);
	tr_json_set_string(job, "timeout", timeout);
	if (!tr_json_get(job, "on_lost_link"))
		tr_json_set_string(job, "on_lost_link", "discard");
	return true;
}

static void add_task(struct loader *loader, const struct tr_lab_job *job, const char *board,
		     unsigned int repetition)
{
	g_autofree char *board_slug = tr_lab_slug_new(board),
			*job_slug = tr_lab_slug_new(job->name);
	struct tr_lab_task *task = g_new(struct tr_lab_task, 1);

	*task = (struct tr_lab_task){
		.board = g_strdup(board),
		.job = job,
		.repetition = repetition,
		.place = g_strdup_printf("%s/%s/%u", board_slug, job_slug, repetition),
		.pooled = tr_board_is_pooled(address_of(loader, board)),
	};
	g_ptr_array_add(loader->plan->tasks, task);
}

/* An error that names its own line needs no second one. */
static void blame_job(json_object *job, GError **error)
{
	const char *where = tr_json_where(job, NULL);
	g_autofree char *file = g_strndup(where, strcspn(where, ":") + 1);

	if (error && !g_str_has_prefix((*error)->message, file))
		g_prefix_error(error, "%sthe job '%s': ", where,
			       tr_json_get_string(job, "name", ""));
}

/* Counted before they are made, since boards, repetitions and budgets multiply. */
static bool count_work(struct loader *loader, json_object *job, size_t recordings, GError **error)
{
	loader->checks += recordings * (tr_json_length(tr_json_get(loader->plan->json, "budgets")) +
					tr_json_length(tr_json_get(job, "budgets")));
	if (loader->plan->tasks->len + recordings > TR_LAB_MAX_TASKS)
		return tr_fail(error, TR_ERROR_USAGE,
			       "%sthe plan comes to more than the limit of %d recordings",
			       tr_json_where(job, NULL), TR_LAB_MAX_TASKS);
	if (loader->checks > MAX_CHECKS)
		return tr_fail(
			error, TR_ERROR_USAGE,
			"%sthe plan's recordings have more than the limit of %d budgets in all",
			tr_json_where(job, NULL), MAX_CHECKS);
	return true;
}

static bool add_job(struct loader *loader, json_object *json, GError **error)
{
	g_autoptr(GPtrArray) boards = g_ptr_array_new_with_free_func(g_free);
	struct tr_lab_job *job = g_new0(struct tr_lab_job, 1);
	unsigned int repetitions =
		tr_json_get_int(holder_of(loader, json, "repetitions"), "repetitions", 1);

	g_ptr_array_add(loader->plan->jobs, job);
	job->name = tr_json_get_string(json, "name", "");
	job->request = json;
	job->budgets = g_ptr_array_new_with_free_func((GDestroyNotify)tr_budget_free);
	job->definitions = g_ptr_array_new_null_terminated(1, g_free, true);
	job->retries =
		tr_json_get_int(holder_of(loader, json, "retries"), "retries", DEFAULT_RETRIES);
	job->retry_delay_ms = (int)(tr_params_get_ns(holder_of(loader, json, "retry_delay"),
						     "retry_delay", DEFAULT_RETRY_DELAY) /
				    1000000);
	job->allow_loss =
		tr_json_get_bool(holder_of(loader, json, "allow_loss"), "allow_loss", false);
	anchor_paths(loader, json, tr_request_params);

	if (!claim_name(loader, "job", job->name, tr_json_where(json, "name"), error) ||
	    !find_boards(loader, json, boards, error) ||
	    !count_work(loader, json, (size_t)boards->len * repetitions, error) ||
	    !add_budgets(job, loader->plan->json, error) || !add_budgets(job, json, error) ||
	    !add_definitions(loader, job, loader->plan->json, error) ||
	    !add_definitions(loader, job, json, error))
		return false;
	if (!check_request(loader, json, error)) {
		blame_job(json, error);
		return false;
	}

	for (unsigned int i = 0; i < boards->len; i++)
		for (unsigned int repetition = 1; repetition <= repetitions; repetition++)
			add_task(loader, job, boards->pdata[i], repetition);
	return true;
}

static int by_board(const void *left, const void *right)
{
	const struct tr_lab_task *a = *(void *const *)left, *b = *(void *const *)right;

	return strcmp(a->board, b->board);
}

/* Otherwise each board would fail by itself, and a missing key would look like a refused login. */
static bool check_files(json_object *connect, GError **error)
{
	for (const struct tr_param *param = tr_board_params; param->name; param++) {
		const char *path = tr_json_get_string(connect, param->name, "");

		if (param->flags & TR_PARAM_READS && *path == '/' && access(path, R_OK) < 0)
			return tr_fail_errno(error, TR_ERROR_NOT_FOUND, "%scannot read %s",
					     tr_json_where(connect, param->name), path);
	}
	return true;
}

static bool fill(struct loader *loader, GError **error)
{
	tr_lab_plan *plan = loader->plan;
	json_object *jobs = tr_json_get(plan->json, "jobs");
	g_autoptr(GString) identity = g_string_new(tr_json_get_text(plan->json, false));

	if (!tr_json_length(jobs))
		return tr_fail(error, TR_ERROR_USAGE, "%sthe plan has no jobs",
			       tr_json_where(plan->json, "jobs"));
	for (size_t i = 0; i < tr_json_length(jobs); i++)
		if (!add_job(loader, tr_json_at(jobs, i), error))
			return false;

	/* The sort is stable, so a board's jobs keep the plan's order. */
	g_ptr_array_sort(plan->tasks, by_board);
	for (unsigned int i = 0; i < plan->tasks->len; i++)
		g_string_append(identity, ((struct tr_lab_task *)plan->tasks->pdata[i])->place);
	plan->digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity->str, -1);

	plan->connect = tr_json_get(plan->json, "connect");
	tr_secrets_withhold(tr_json_get_string(plan->connect, "password_env", NULL));
	anchor_paths(loader, plan->connect, tr_board_params);
	anchor_paths(loader, plan->json, plan_params);
	plan->baseline = g_strdup(tr_json_get_string(plan->json, "baseline", NULL));
	plan->reports = tr_json_get_string(plan->json, "reports", "all");
	plan->parallel = tr_json_get_int(plan->json, "parallel", DEFAULT_PARALLEL);
	return define_for_comparison(loader, error) && check_files(plan->connect, error);
}

static void job_free(void *data)
{
	struct tr_lab_job *job = data;

	g_ptr_array_unref(job->budgets);
	g_ptr_array_unref(job->definitions);
	g_free(job);
}

static void task_free(void *data)
{
	struct tr_lab_task *task = data;

	g_free(task->board);
	g_free(task->place);
	g_free(task);
}

tr_lab_plan *tr_lab_plan_load(const char *path, GError **error)
{
	g_autoptr(tr_lab_plan) plan = g_new0(tr_lab_plan, 1);
	g_autoptr(json_object) given = tr_json_file_read(path, error), inventory = NULL;
	g_autoptr(GHashTable) owners =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_autoptr(GPtrArray) definitions = g_ptr_array_new_null_terminated(1, g_free, true);
	g_autofree char *whole = g_canonicalize_filename(path, NULL);
	g_autofree char *folder = g_path_get_dirname(whole), *file = g_path_get_basename(whole);
	char *dot = strrchr(file, '.');

	plan->jobs = g_ptr_array_new_with_free_func(job_free);
	plan->tasks = g_ptr_array_new_with_free_func(task_free);
	if (!given || !tr_json_check_schema(given, "lab-plan/1", error))
		return NULL;
	plan->json = tr_params_check(plan_params, given, error);
	if (!plan->json || !tr_json_check_schema(plan->json, "lab-plan/1", error))
		return NULL;

	if (dot && dot > file)
		*dot = '\0';
	plan->name = g_strdup(tr_json_get_string(plan->json, "name", file));
	inventory = tr_inventory_read(error);
	if (!inventory ||
	    !fill(&(struct loader){ plan, folder, inventory, owners, definitions, 0 }, error))
		return NULL;
	return g_steal_pointer(&plan);
}

void tr_lab_plan_free(tr_lab_plan *plan)
{
	if (!plan)
		return;
	g_ptr_array_unref(plan->tasks);
	g_ptr_array_unref(plan->jobs);
	json_object_put(plan->json);
	g_free(plan->name);
	g_free(plan->digest);
	g_free(plan->baseline);
	g_free(plan);
}

/* Nothing keeps two hosts off an ordinary board, so all of its tasks go to one shard. */
unsigned int *tr_lab_plan_shards_new(const tr_lab_plan *plan, unsigned int count)
{
	unsigned int *shards = g_new(unsigned int, plan->tasks->len), turn = 0;

	for (unsigned int i = 0; i < plan->tasks->len; i++) {
		const struct tr_lab_task *task = plan->tasks->pdata[i];

		if (i && (task->pooled || by_board(&plan->tasks->pdata[i - 1], &task)))
			turn++;
		shards[i] = turn % count + 1;
	}
	return shards;
}

tr_lab_state *tr_lab_plan_state_new(const tr_lab_plan *plan, unsigned int shard,
				    unsigned int shards)
{
	g_autofree unsigned int *shard_of = tr_lab_plan_shards_new(plan, MAX(shards, 1));
	tr_lab_state *state =
		tr_lab_state_new(plan->name, plan->digest, tr_json_get(plan->json, "keep"),
				 tr_json_get(plan->json, "compare"));

	tr_lab_state_set_shard(state, shard, shards);
	for (unsigned int i = 0; i < plan->tasks->len; i++) {
		const struct tr_lab_task *task = plan->tasks->pdata[i];
		const struct tr_lab_listed_task listed = {
			.board = g_strdup(task->board),
			.job = g_strdup(task->job->name),
			.place = g_strdup(task->place),
			.repetition = task->repetition,
			.shard = shard_of[i],
		};

		g_ptr_array_add(state->tasks, g_memdup2(&listed, sizeof(listed)));
	}
	return state;
}
