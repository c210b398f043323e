#include "service/detached.h"

#include "base/file.h"
#include "base/json-file.h"
#include "board/script.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

/* How long a result waits to be collected. The recording itself stays in its folder. */
#define KEEP_S (7 * 86400)

struct tr_detached {
	char *id;
	int lock;
	json_object *document; /* once announced */
};

static char *path_new(const char *id, const char *ending)
{
	g_autofree char *dir = tr_home_path_new(TR_HOME_STATE, "detached");

	return g_strconcat(dir, "/", id, ending, NULL);
}

static void forget(const char *id)
{
	g_autofree char *document = path_new(id, ".json");
	g_autofree char *lock = path_new(id, ".lock");

	unlink(document);
	unlink(lock);
}

static bool is_running(const char *id)
{
	g_autofree char *path = path_new(id, ".lock");
	g_auto(tr_fd) fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) < 0;
}

static GPtrArray *ids_new(const char *ending)
{
	g_autofree char *dir = path_new("", "");
	g_autoptr(GPtrArray) names = tr_dir_list(dir, NULL);
	GPtrArray *ids = g_ptr_array_new_with_free_func(g_free);

	for (size_t i = 0; names && i < names->len; i++) {
		const char *name = names->pdata[i];

		if (g_str_has_suffix(name, ending))
			g_ptr_array_add(ids, g_strndup(name, strlen(name) - strlen(ending)));
	}
	return ids;
}

GPtrArray *tr_detached_ids_new(void)
{
	return ids_new(".json");
}

static bool is_old(const char *id, const char *ending)
{
	g_autofree char *path = path_new(id, ending);
	struct stat status;

	return stat(path, &status) < 0 || time(NULL) - status.st_mtime > KEEP_S;
}

static void forget_old(void)
{
	g_autoptr(GPtrArray) ids = ids_new(".lock");

	for (size_t i = 0; i < ids->len; i++) {
		const char *id = ids->pdata[i];

		if (is_old(id, ".lock") && is_old(id, ".json") && !is_running(id))
			forget(id);
	}
}

tr_detached *tr_detached_new(const char *id, GError **error)
{
	g_autofree char *dir = path_new("", "");
	g_autofree char *path = path_new(id, ".lock");
	int lock = tr_make_dirs(dir, 0700, error) ? tr_file_lock(path, NULL, error) : -1;
	tr_detached *detached;

	if (lock < 0)
		return NULL;

	forget_old();
	detached = g_new0(tr_detached, 1);
	detached->id = g_strdup(id);
	detached->lock = lock;
	return detached;
}

void tr_detached_free(tr_detached *detached)
{
	if (!detached)
		return;

	if (!detached->document)
		forget(detached->id);
	close(detached->lock);
	json_object_put(detached->document);
	g_free(detached->id);
	g_free(detached);
}

static bool save(const char *id, json_object *document, GError **error)
{
	g_autofree char *path = path_new(id, ".json");

	return tr_json_file_write(path, document, 0600, error);
}

json_object *tr_detached_announce(tr_detached *detached, const char *board, const char *folder,
				  GError **error)
{
	g_autoptr(json_object) document = tr_json_document_new("detached/1");
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();
	g_autofree char *started = g_date_time_format(now, "%FT%T.%fZ");

	tr_json_set_string(document, "job", detached->id);
	tr_json_set_string(document, "board", board);
	tr_json_set_string(document, "folder", folder);
	tr_json_set_string(document, "started", started);
	tr_json_set_int(document, "pid", getpid());
	if (save(detached->id, document, error))
		detached->document = g_steal_pointer(&document);
	return detached->document;
}

void tr_detached_finish(tr_detached *detached, json_object *recording, const GError *failure)
{
	if (!detached->document)
		return;

	if (recording)
		tr_json_set(detached->document, "recording", tr_json_copy(recording));
	else
		tr_json_set(detached->document, "error", tr_json_error_new(failure));
	/* Nobody is left to tell of a failure; tr_detached_collect() finds the result missing. */
	save(detached->id, detached->document, NULL);
}

static json_object *read_document(const char *id, GError **error)
{
	g_autofree char *path = path_new(id, ".json");

	return tr_json_file_read(path, error);
}

static const char *text_of(json_object *document, const char *key)
{
	return tr_json_get_string(document, key, "");
}

static int by_start(const void *a, const void *b)
{
	return strcmp(text_of(*(json_object *const *)a, "started"),
		      text_of(*(json_object *const *)b, "started"));
}

static void put_document(void *document)
{
	json_object_put(document);
}

static GPtrArray *documents_new(void)
{
	g_autoptr(GPtrArray) ids = tr_detached_ids_new();
	GPtrArray *documents = g_ptr_array_new_with_free_func(put_document);

	for (size_t i = 0; i < ids->len; i++) {
		json_object *document = read_document(ids->pdata[i], NULL);

		if (document)
			g_ptr_array_add(documents, document);
	}
	g_ptr_array_sort(documents, by_start);
	return documents;
}

/* The newest is meant, unless an older one still runs. */
char *tr_detached_choose(GError **error)
{
	g_autoptr(GPtrArray) documents = documents_new();
	g_autoptr(GString) list = g_string_new(NULL);
	size_t first = 0;

	if (!documents->len) {
		tr_fail(error, TR_ERROR_NOT_FOUND, "this account has no detached recording");
		tr_remedy(error, "start one with 'tracerec record --detach'");
		return NULL;
	}

	while (first + 1 < documents->len && !is_running(text_of(documents->pdata[first], "job")))
		first++;
	if (first + 1 == documents->len)
		return g_strdup(text_of(documents->pdata[first], "job"));

	for (size_t i = first; i < documents->len; i++) {
		json_object *document = documents->pdata[i];

		g_string_append_printf(list, "\n  %s on %s, for %s%s", text_of(document, "job"),
				       text_of(document, "board"), text_of(document, "folder"),
				       is_running(text_of(document, "job")) ? "" : " (has ended)");
	}
	tr_fail(error, TR_ERROR_USAGE, "there are several detached recordings:%s", list->str);
	tr_remedy(error, "name one by its id, which 'tracerec record --detach' has printed");
	return NULL;
}

static void repeat_failure(json_object *failure, GError **error)
{
	GError kind = { .domain = TR_ERROR, .code = TR_ERROR_CANCELLED };

	while (kind.code && !g_str_equal(tr_error_get_name(&kind), text_of(failure, "code")))
		kind.code--;
	tr_fail(error, kind.code, "%s", text_of(failure, "message"));
	if (*text_of(failure, "remedy"))
		tr_remedy(error, "%s", text_of(failure, "remedy"));
}

static void report_death(json_object *document, GError **error)
{
	g_autofree char *board = tr_script_new("%s", text_of(document, "board"));

	tr_fail(error, TR_ERROR_RECORD,
		"the process of job %s has ended without a result: it was killed, or had no space left to store one",
		text_of(document, "job"));
	tr_remedy(error, "unless it got as far as %s, 'tracerec recover --board %s' finishes it",
		  text_of(document, "folder"), board);
}

bool tr_detached_check_known(const char *id, GError **error)
{
	g_autofree char *path = path_new(id, ".json");

	if (g_file_test(path, G_FILE_TEST_EXISTS))
		return true;

	tr_fail(error, TR_ERROR_NOT_FOUND, "this account has no detached recording %s", id);
	return tr_remedy(error, "a result is given once; 'tracerec list' finds earlier recordings");
}

json_object *tr_detached_collect(const char *id, const struct tr_wait *wait, GError **error)
{
	g_autoptr(json_object) document = NULL;

	while (is_running(id)) {
		if (!tr_wait_sleep(wait, 20, error))
			return NULL;
	}
	if (!tr_detached_check_known(id, error))
		return NULL;

	document = read_document(id, error);
	forget(id);
	if (tr_json_get(document, "recording"))
		return json_object_get(tr_json_get(document, "recording"));
	if (tr_json_get(document, "error"))
		repeat_failure(tr_json_get(document, "error"), error);
	else if (document)
		report_death(document, error);
	return NULL;
}
