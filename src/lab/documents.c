/* SPDX-License-Identifier: MIT */
#include "lab/documents.h"

#include "base/file.h"
#include "base/json-file.h"
#include "base/units.h"

#include <inttypes.h>

#include <math.h>

#define MAX_FILE_BYTES ((size_t)256 << 20)
#define MAX_STATE_BYTES ((size_t)16 << 20) /* the most tasks, with the longest names, take 6 MB */

const char *const tr_lab_status_names[] = { "pass", "fail", "error", "skip", NULL };

static bool read_status(void *slot, const struct tr_member *member, json_object *value,
			const struct tr_json_path *path, GError **error)
{
	for (enum tr_lab_status status = 0; tr_lab_status_names[status]; status++) {
		*(enum tr_lab_status *)slot = status;
		if (g_str_equal(json_object_get_string(value), tr_lab_status_names[status]))
			return true;
	}
	return tr_json_path_fail(path, "must be pass, fail, error or skip", error);
}

static json_object *write_status(const void *slot, const struct tr_member *member,
				 json_object *stored)
{
	return json_object_new_string(tr_lab_status_names[*(const enum tr_lab_status *)slot]);
}

static bool read_figure(void *slot, const struct tr_member *member, json_object *value,
			const struct tr_json_path *path, GError **error)
{
	*(double *)slot = json_object_get_double(value);
	return ((json_object_is_type(value, json_type_int) ||
		 json_object_is_type(value, json_type_double)) &&
		isfinite(*(double *)slot)) ||
	       tr_json_path_fail(path, "must be a number", error);
}

static json_object *write_figure(const void *slot, const struct tr_member *member,
				 json_object *stored)
{
	const struct tr_lab_check *check = (const void *)((const char *)slot - member->offset);
	double figure = *(const double *)slot;
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	if (!check->unit)
		return NULL;
	g_ascii_formatd(text, sizeof(text), g_str_equal(check->unit, "percent") ? "%.2f" : "%.0f",
			figure);
	return json_object_new_double_s(figure, text);
}

static const struct tr_codec status_codec = { read_status, write_status, NULL };
static const struct tr_codec figure_codec = { read_figure, write_figure, NULL };

/* clang-format off */
#define NEEDED(type, name) { TR_MEMBER(type, name), .required = true, .always = true }
#define OR_NULL(type, name) { TR_MEMBER(type, name), .always = true }
#define STATUS(type) { TR_MEMBER_WITH(type, status, &status_codec), .required = true }

static const struct tr_mapping shard_mapping = TR_MAPPING(struct tr_lab_shard,
	NEEDED(struct tr_lab_shard, index),
	NEEDED(struct tr_lab_shard, count));

static const struct tr_mapping keep_mapping = TR_MAPPING(struct tr_lab_keep,
	{ TR_MEMBER(struct tr_lab_keep, runs) },
	{ TR_MEMBER(struct tr_lab_keep, days) });

static const struct tr_mapping task_mapping = TR_MAPPING(struct tr_lab_listed_task,
	NEEDED(struct tr_lab_listed_task, board),
	NEEDED(struct tr_lab_listed_task, job),
	NEEDED(struct tr_lab_listed_task, repetition),
	NEEDED(struct tr_lab_listed_task, place),
	NEEDED(struct tr_lab_listed_task, shard));

static const struct tr_mapping state_mapping = TR_MAPPING(tr_lab_state,
	NEEDED(tr_lab_state, schema),
	NEEDED(tr_lab_state, plan),
	NEEDED(tr_lab_state, digest),
	{ TR_MEMBER_STRUCT(tr_lab_state, keep, &keep_mapping), .always = true },
	OR_NULL(tr_lab_state, compare),
	{ TR_MEMBER_STRUCT(tr_lab_state, shard, &shard_mapping) },
	{ TR_MEMBER_STRUCTS(tr_lab_state, tasks, &task_mapping), .required = true },
	OR_NULL(tr_lab_state, baseline),
	{ TR_MEMBER(tr_lab_state, started) },
	OR_NULL(tr_lab_state, finished));

static const struct tr_mapping why_mapping = TR_MAPPING(struct tr_lab_why,
	{ TR_MEMBER(struct tr_lab_why, summary) });

#define CHECK_MEMBERS \
	NEEDED(struct tr_lab_check, name), \
	STATUS(struct tr_lab_check), \
	OR_NULL(struct tr_lab_check, reason), \
	NEEDED(struct tr_lab_check, message)

static const struct tr_mapping check_mapping = TR_MAPPING(struct tr_lab_check,
	CHECK_MEMBERS,
	{ TR_MEMBER_WITH(struct tr_lab_check, value, &figure_codec) },
	{ TR_MEMBER_WITH(struct tr_lab_check, limit, &figure_codec) },
	{ TR_MEMBER(struct tr_lab_check, unit) },
	{ TR_MEMBER(struct tr_lab_check, upper_limit) },
	{ TR_MEMBER(struct tr_lab_check, view) },
	{ TR_MEMBER_STRUCT(struct tr_lab_check, why, &why_mapping), .always = true },
	{ TR_MEMBER_STRUCT(struct tr_lab_check, diagnosis, &why_mapping) });

static const struct tr_mapping comparison_mapping = TR_MAPPING(struct tr_lab_check,
	CHECK_MEMBERS,
	{ TR_MEMBER(struct tr_lab_check, regressions) },
	NEEDED(struct tr_lab_check, board),
	NEEDED(struct tr_lab_check, job));

static const struct tr_mapping failure_mapping = TR_MAPPING(struct tr_lab_failure,
	NEEDED(struct tr_lab_failure, code),
	NEEDED(struct tr_lab_failure, message),
	OR_NULL(struct tr_lab_failure, remedy));

static const struct tr_mapping result_mapping = TR_MAPPING(tr_lab_result,
	NEEDED(tr_lab_result, schema),
	NEEDED(tr_lab_result, board),
	NEEDED(tr_lab_result, job),
	NEEDED(tr_lab_result, repetition),
	STATUS(tr_lab_result),
	NEEDED(tr_lab_result, attempts),
	NEEDED(tr_lab_result, duration_ms),
	OR_NULL(tr_lab_result, recording),
	OR_NULL(tr_lab_result, report),
	{ TR_MEMBER_STRUCT(tr_lab_result, error, &failure_mapping), .always = true },
	{ TR_MEMBER_STRUCTS(tr_lab_result, retried, &failure_mapping), .required = true },
	NEEDED(tr_lab_result, warnings),
	{ TR_MEMBER_STRUCTS(tr_lab_result, checks, &check_mapping), .required = true },
	{ TR_MEMBER(tr_lab_result, exit_status) },
	OR_NULL(tr_lab_result, kernel),
	{ TR_MEMBER(tr_lab_result, loss) });

static const struct tr_mapping counts_mapping = TR_MAPPING(struct tr_lab_counts,
	NEEDED(struct tr_lab_counts, pass),
	NEEDED(struct tr_lab_counts, fail),
	NEEDED(struct tr_lab_counts, error),
	NEEDED(struct tr_lab_counts, regressions));

static const struct tr_mapping summary_mapping = TR_MAPPING(tr_lab_summary,
	NEEDED(tr_lab_summary, schema),
	NEEDED(tr_lab_summary, plan),
	OR_NULL(tr_lab_summary, started),
	{ TR_MEMBER_STRUCT(tr_lab_summary, shard, &shard_mapping), .always = true },
	OR_NULL(tr_lab_summary, baseline),
	OR_NULL(tr_lab_summary, run),
	OR_NULL(tr_lab_summary, folder),
	STATUS(tr_lab_summary),
	NEEDED(tr_lab_summary, exit_status),
	{ TR_MEMBER_STRUCT(tr_lab_summary, counts, &counts_mapping), .required = true },
	{ TR_MEMBER_STRUCTS(tr_lab_summary, jobs, &result_mapping), .required = true },
	{ TR_MEMBER_STRUCTS(tr_lab_summary, comparisons, &comparison_mapping), .required = true },
	NEEDED(tr_lab_summary, pruned));
/* clang-format on */

/* A file that tracerec wrote, which can be larger than those that people write. */
static void *read_own_file(const struct tr_mapping *mapping, const char *path, const char *schema,
			   GError **error)
{
	g_autoptr(GBytes) bytes = tr_file_read(path, MAX_FILE_BYTES, error);
	g_autoptr(json_object) document =
		bytes ? json_tokener_parse(g_bytes_get_data(bytes, NULL)) : NULL;
	void *data;

	if (bytes && !tr_json_get_string(document, "schema", NULL)) {
		tr_fail(error, TR_ERROR_DAMAGED, "%s is damaged, or was not written by tracerec",
			path);
		return NULL;
	}
	if (!document || !tr_json_check_schema(document, schema, error))
		return NULL;
	data = tr_mapping_read(mapping, document, NULL, error);
	if (!data)
		g_prefix_error(error, "%s is damaged: ", path);
	return data;
}

static bool write_file(const struct tr_mapping *mapping, const void *data, const char *path,
		       GError **error)
{
	g_autoptr(json_object) document = tr_mapping_write(mapping, data);

	return tr_json_file_write(path, document, 0666, error);
}

/* For an object that is known to fit. The struct shares nothing with it. */
static void *copy_from(const struct tr_mapping *mapping, json_object *object)
{
	g_autoptr(json_object) copy = tr_json_copy(object);

	return copy ? tr_mapping_read(mapping, copy, NULL, NULL) : NULL;
}

static struct tr_lab_shard *shard_new(int64_t index, int64_t count)
{
	const struct tr_lab_shard shard = { .index = index, .count = count };

	return g_memdup2(&shard, sizeof(shard));
}

tr_lab_state *tr_lab_state_new(const char *plan, const char *digest, json_object *keep,
			       json_object *compare)
{
	const tr_lab_state state = {
		.schema = g_strdup("tracerec.lab-run/1"),
		.plan = g_strdup(plan),
		.digest = g_strdup(digest),
		.keep = copy_from(&keep_mapping, keep),
		.compare = tr_json_copy(compare),
		.tasks = g_ptr_array_new(),
	};

	return g_memdup2(&state, sizeof(state));
}

tr_lab_state *tr_lab_state_copy(const tr_lab_state *state)
{
	g_autoptr(json_object) document = tr_mapping_write(&state_mapping, state);

	return tr_mapping_read(&state_mapping, document, NULL, NULL);
}

void tr_lab_state_set_shard(tr_lab_state *state, int64_t index, int64_t count)
{
	tr_mapping_free(&shard_mapping, state->shard);
	state->shard = index ? shard_new(index, count) : NULL;
}

/* A baseline comes from elsewhere, perhaps through git or an editor. */
tr_lab_state *tr_lab_state_read(const char *path, GError **error)
{
	static const char *const needed[] = { "schema", "plan", "digest", "tasks", NULL };
	g_autoptr(GError) cause = NULL;
	g_autofree char *text = tr_file_read_text(path, MAX_STATE_BYTES, &cause);
	g_autoptr(json_object) document = text ? tr_json_file_parse(path, text, &cause) : NULL;
	g_autoptr(tr_lab_state) state = NULL;

	if (!document) {
		tr_fail(error, TR_ERROR_DAMAGED, "%s", cause->message);
		return NULL;
	}
	if (!tr_json_check_schema(document, "lab-run/1", error))
		return NULL;

	/* Later releases may add keys, so a misspelt one shows only by what is missing. */
	for (const char *const *key = needed; *key; key++) {
		if (!tr_json_get(document, *key)) {
			tr_fail(error, TR_ERROR_DAMAGED,
				"%s is damaged, or was not written by tracerec: it has no '%s'",
				path, *key);
			return NULL;
		}
	}

	state = tr_mapping_read(&state_mapping, document, NULL, error);
	for (unsigned int i = 0; state && i < state->tasks->len; i++) {
		const struct tr_lab_listed_task *task = state->tasks->pdata[i];

		if (!tr_path_is_contained(task->place)) {
			tr_fail(error, TR_ERROR_DAMAGED, "%s names a place outside the run", path);
			return NULL;
		}
	}
	return g_steal_pointer(&state);
}

bool tr_lab_state_write(const tr_lab_state *state, const char *path, GError **error)
{
	return write_file(&state_mapping, state, path, error);
}

void tr_lab_state_free(tr_lab_state *state)
{
	tr_mapping_free(&state_mapping, state);
}

struct tr_lab_check *tr_lab_check_new(const char *name, enum tr_lab_status status,
				      const char *reason, const char *format, ...)
{
	struct tr_lab_check *check = g_new0(struct tr_lab_check, 1);
	va_list args;

	check->name = g_strdup(name);
	check->status = status;
	check->reason = g_strdup(reason);
	va_start(args, format);
	check->message = g_strdup_vprintf(format, args);
	va_end(args);
	return check;
}

void tr_lab_check_set_why(struct tr_lab_check *check, json_object *why)
{
	json_object *window = tr_json_get(why, "window");

	tr_mapping_free(&why_mapping, check->why);
	check->why = copy_from(&why_mapping, why);
	if (window && !check->view)
		check->view =
			g_strdup_printf("select=%s,%s&threads=%" PRId64,
					tr_timestamp_text(tr_json_get_int(window, "from_ns", 0)).s,
					tr_timestamp_text(tr_json_get_int(window, "to_ns", 0)).s,
					tr_json_get_int(tr_json_get(why, "thread"), "id", 0));
}

void tr_lab_check_set_diagnosis(struct tr_lab_check *check, json_object *diagnosis)
{
	tr_mapping_free(&why_mapping, check->diagnosis);
	check->diagnosis = copy_from(&why_mapping, diagnosis);
}

char *tr_lab_figure_text_new(double value, const char *unit)
{
	if (g_str_equal(unit, "ns"))
		return g_strdup(tr_duration_text((int64_t)value).s);
	return g_strdup_printf(g_str_equal(unit, "percent") ? "%.1f%%" : "%.0f", value);
}

struct tr_lab_failure *tr_lab_failure_new(const GError *error)
{
	g_autoptr(json_object) object = tr_json_error_new(error);

	return tr_mapping_read(&failure_mapping, object, NULL, NULL);
}

tr_lab_result *tr_lab_result_new(const char *board, const char *job, int64_t repetition)
{
	const tr_lab_result result = {
		.schema = g_strdup("tracerec.lab-job/1"),
		.board = g_strdup(board),
		.job = g_strdup(job),
		.repetition = repetition,
		.retried = g_ptr_array_new(),
		.warnings = g_ptr_array_new_with_free_func(g_free),
		.checks = g_ptr_array_new(),
	};

	return g_memdup2(&result, sizeof(result));
}

void tr_lab_result_clear_checks(tr_lab_result *result)
{
	for (unsigned int i = 0; i < result->checks->len; i++)
		tr_mapping_free(&check_mapping, result->checks->pdata[i]);
	g_ptr_array_set_size(result->checks, 0);
}

tr_lab_result *tr_lab_result_read(const char *path, GError **error)
{
	return read_own_file(&result_mapping, path, "lab-job/1", error);
}

bool tr_lab_result_write(const tr_lab_result *result, const char *path, GError **error)
{
	return write_file(&result_mapping, result, path, error);
}

void tr_lab_result_free(tr_lab_result *result)
{
	tr_mapping_free(&result_mapping, result);
}

tr_lab_summary *tr_lab_summary_new(const tr_lab_state *state)
{
	const tr_lab_summary summary = {
		.schema = g_strdup("tracerec.lab/1"),
		.plan = g_strdup(state->plan),
		.baseline = g_strdup(state->baseline),
		.shard = state->shard ? shard_new(state->shard->index, state->shard->count) : NULL,
		.started = g_strdup(state->started),
		.counts = g_new0(struct tr_lab_counts, 1),
		.jobs = g_ptr_array_new(),
		.comparisons = g_ptr_array_new(),
		.pruned = g_ptr_array_new_with_free_func(g_free),
	};

	return g_memdup2(&summary, sizeof(summary));
}

tr_lab_summary *tr_lab_summary_read(const char *path, GError **error)
{
	return read_own_file(&summary_mapping, path, "lab/1", error);
}

bool tr_lab_summary_write(const tr_lab_summary *summary, const char *path, GError **error)
{
	return write_file(&summary_mapping, summary, path, error);
}

json_object *tr_lab_summary_to_json(const tr_lab_summary *summary)
{
	return tr_mapping_write(&summary_mapping, summary);
}

void tr_lab_summary_free(tr_lab_summary *summary)
{
	tr_mapping_free(&summary_mapping, summary);
}
