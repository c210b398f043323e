#include "service/limits.h"

#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "board/inventory.h"
#include "service/job-trace.h"
#include "store/recording.h"
#include "trace/packed.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_ENTRIES 200000
#define MAX_DEPTH 32

tr_limits *tr_limits_new(void)
{
	tr_limits *limits = g_new0(tr_limits, 1);

	limits->readable = g_ptr_array_new_with_free_func(g_free);
	limits->writable = g_ptr_array_new_with_free_func(g_free);
	return limits;
}

void tr_limits_free(tr_limits *limits)
{
	if (!limits)
		return;

	g_ptr_array_unref(limits->readable);
	g_ptr_array_unref(limits->writable);
	g_free(limits);
}

/*
 * Where path leads, though its last parts may not exist yet. NULL when that cannot be known: a
 * link to nowhere, or ".." after a part that is missing.
 */
static char *resolve_new(const char *path)
{
	g_autofree char *head = g_strdup(path);
	g_autoptr(GString) tail = g_string_new(NULL);
	g_autofree char *real = NULL;
	struct stat status;

	while (!(real = realpath(*head ? head : ".", NULL))) {
		char *slash = strrchr(head, '/');
		char *part = slash ? slash + 1 : head;

		if (errno != ENOENT || !*head || lstat(head, &status) == 0 ||
		    g_str_equal(part, ".."))
			return NULL;

		g_string_prepend_c(g_string_prepend(tail, part), '/');
		*(slash && slash != head ? slash : part) = '\0';
	}
	return g_canonicalize_filename(tail->len ? tail->str + strspn(tail->str, "/") : ".", real);
}

static bool is_within(const GPtrArray *folders, const char *real)
{
	for (size_t i = 0; real && i < folders->len; i++) {
		const char *folder = folders->pdata[i];
		size_t length = g_str_equal(folder, "/") ? 0 : strlen(folder);

		if (strncmp(real, folder, length) == 0 && (!real[length] || real[length] == '/'))
			return true;
	}
	return false;
}

bool tr_limits_allow(tr_limits *limits, const char *folder, bool write, GError **error)
{
	g_autofree char *real = *folder ? resolve_new(folder) : NULL;

	if (!real || (!g_file_test(real, G_FILE_TEST_IS_DIR) &&
		      (!write || g_file_test(real, G_FILE_TEST_EXISTS))))
		return tr_fail(error, TR_ERROR_NOT_FOUND, "'%s' is not a folder", folder);

	if (write)
		g_ptr_array_add(limits->writable, g_strdup(real));
	g_ptr_array_add(limits->readable, g_steal_pointer(&real));
	return true;
}

unsigned int tr_limits_get_barred(const tr_limits *limits)
{
	return TR_PARAM_OWNER | (limits->may_run ? 0 : TR_PARAM_RUNS);
}

struct walk {
	const GPtrArray *folders;
	size_t entries;
};

/* A recording or a CTF trace is a folder, and a link anywhere inside it would be followed. */
static bool check_tree(struct walk *walk, const char *path, int depth, GError **error)
{
	g_autoptr(GPtrArray) names = NULL;
	g_autofree char *target = NULL;
	struct stat status;

	if (lstat(path, &status) < 0 || S_ISREG(status.st_mode))
		return true;
	if (depth > MAX_DEPTH || walk->entries > MAX_ENTRIES)
		return tr_fail(error, TR_ERROR_FORBIDDEN,
			       "%.200s is beyond the limit of %d levels or %d files", path,
			       MAX_DEPTH, MAX_ENTRIES);

	if (S_ISLNK(status.st_mode)) {
		target = resolve_new(path);
		if (!is_within(walk->folders, target))
			return tr_fail(error, TR_ERROR_FORBIDDEN,
				       "%s is a link that leads out of the allowed folders", path);
		return check_tree(walk, target, depth + 1, error);
	}
	if (!S_ISDIR(status.st_mode))
		return tr_fail(error, TR_ERROR_FORBIDDEN, "%s is neither a file nor a folder",
			       path);

	names = tr_dir_list(path, NULL);
	walk->entries += names ? names->len : 0;
	for (size_t i = 0; names && i < names->len; i++) {
		g_autofree char *child = g_build_filename(path, names->pdata[i], NULL);

		if (!check_tree(walk, child, depth + 1, error))
			return false;
	}
	return true;
}

static bool check_path(const tr_limits *limits, const char *path, bool write, GError **error)
{
	struct walk walk = { .folders = write ? limits->writable : limits->readable };
	/* Whoever may read an archive may read each trace in it. */
	g_autofree char *file = write ? g_strdup(path) : tr_packed_file_new(path);
	g_autofree char *real = resolve_new(file);
	g_autofree char *folders = NULL;

	if (is_within(walk.folders, real))
		return check_tree(&walk, real, 0, error);

	folders = tr_strings_join_new(walk.folders, ", ");
	tr_fail(error, TR_ERROR_FORBIDDEN, "'%.200s' is not under a folder that may be %s: %s",
		path, write ? "written" : "read", folders);
	return tr_remedy(error, "the owner can start the server with --allow-%s DIR",
			 write ? "write" : "read");
}

bool tr_limits_check_board(const char *name, GError **error)
{
	g_autoptr(json_object) entries = NULL;

	if (tr_board_is_listed(name))
		return true;

	/* A slip in the inventory hides all its boards, and adding this one would not help. */
	entries = tr_inventory_read(error);
	if (!entries)
		return false;
	tr_fail(error, TR_ERROR_FORBIDDEN,
		"'%.80s' is neither in the inventory nor an emulated board", name);
	return tr_remedy(error, "the owner can name it with 'tracerec board add'");
}

static bool check_value(const tr_limits *limits, const struct tr_param *param, json_object *value,
			GError **error)
{
	const char *text = json_object_get_string(value);

	if (param->flags & TR_PARAM_OWNER) {
		tr_fail(error, TR_ERROR_FORBIDDEN, "'%s' is for the owner to set", param->name);
		return tr_remedy(error, "the owner can store it with 'tracerec board add'");
	}
	if (param->flags & TR_PARAM_RUNS && !limits->may_run) {
		tr_fail(error, TR_ERROR_FORBIDDEN, "'%s' would run a program", param->name);
		return tr_remedy(error, "the owner can start the server with --allow-run");
	}
	if (param->flags & TR_PARAM_BOARD && !tr_limits_check_board(text, error))
		return false;
	/* A job is no file, and was held to the limits when it was planned. */
	if (g_str_equal(param->name, "trace") && tr_job_trace_is_meant(text))
		return true;
	if (param->flags & (TR_PARAM_READS | TR_PARAM_WRITES) &&
	    !check_path(limits, text, param->flags & TR_PARAM_WRITES, error))
		return false;
	return !param->members || tr_limits_check(limits, param->members, value, error);
}

bool tr_limits_check(const tr_limits *limits, const struct tr_param *table, json_object *params,
		     GError **error)
{
	g_autoptr(GPtrArray) entries = tr_params_flatten(table);

	for (size_t i = 0; i < entries->len; i++) {
		const struct tr_param *param = entries->pdata[i];
		json_object *value = tr_json_get(params, param->name);
		bool list = json_object_is_type(value, json_type_array);
		size_t count = list ? tr_json_length(value) : value != NULL;

		/* An operation that is not told where to read reads the default folder. */
		if (!value && param->flags & TR_PARAM_READS && param->flags & TR_PARAM_POSITIONAL &&
		    !check_path(limits, TR_RECORDINGS_DIR, false, error))
			return false;
		for (size_t item = 0; item < count; item++) {
			if (!check_value(limits, param, list ? tr_json_at(value, item) : value,
					 error))
				return false;
		}
	}
	return true;
}
