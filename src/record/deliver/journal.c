#include "record/deliver/journal.h"

#include "base/child.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/json-file.h"
#include "base/sync.h"
#include "board/inventory.h"
#include "config.h"
#include "record/plan/plan.h"
#include "store/recording.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define ID_DIGITS 12

static char *lock_path_new(const tr_journal *journal)
{
	return g_strconcat(journal->path, ".lock", NULL);
}

static tr_journal *journal_lock(const char *name, GError **error)
{
	g_autofree char *dir = tr_home_path_new(TR_HOME_STATE, "jobs");
	g_autoptr(tr_journal) journal = g_new0(tr_journal, 1);
	struct tr_wait now = tr_wait_within(NULL, 0);
	g_autofree char *lock = NULL;

	journal->path = g_build_filename(dir, name, NULL);
	lock = lock_path_new(journal);
	journal->lock = tr_make_dirs(dir, 0700, error) ? tr_file_lock(lock, &now, error) : -1;
	return journal->lock < 0 ? NULL : g_steal_pointer(&journal);
}

static void lend_fields(tr_journal *journal)
{
	journal->id = tr_json_get_string(journal->document, "id", "");
	journal->staging = tr_json_get_string(journal->document, "staging", "");
	journal->scratch = tr_json_get_string(journal->document, "scratch", "");
	journal->manifest = tr_json_get(journal->document, "manifest");
}

static json_object *manifest_new(const tr_plan *plan, const char *id, const char *scratch)
{
	g_autoptr(json_object) planned = tr_plan_to_json(plan);
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();
	g_autofree char *started = g_date_time_format(now, "%FT%T.%fZ");
	json_object *manifest = tr_json_document_new("recording/1");

	tr_json_set_string(manifest, "status", "recovered");
	tr_json_set_string(manifest, "id", id);
	tr_json_set_string(manifest, "started", started);
	tr_json_set_string(manifest, "tracerec", PACKAGE_VERSION);
	tr_json_set_string(manifest, "scratch", scratch);
	json_object_object_foreach(planned, key, value) {
		if (!g_str_equal(key, "schema"))
			tr_json_set(manifest, key, json_object_get(value));
	}
	return manifest;
}

/* Chooses the hidden folder beside output, so that publishing is one rename. */
static char *staging_new(const char *output, const char *id, char **folder, GError **error)
{
	g_autofree char *parent = NULL;

	*folder = g_canonicalize_filename(output, NULL);
	parent = g_path_get_dirname(*folder);
	if (!g_utf8_validate(*folder, -1, NULL)) {
		tr_fail(error, TR_ERROR_USAGE, "the path %s is not valid UTF-8", *folder);
		return NULL;
	}
	if (!tr_recording_check_free(*folder, error) || !tr_make_dirs(parent, 0777, error))
		return NULL;
	return g_strdup_printf("%s/.tracerec-%s", parent, id);
}

static bool set_places(tr_journal *journal, const char *staging, const char *folder, GError **error)
{
	tr_json_set_string(journal->document, "staging", staging);
	lend_fields(journal);
	tr_json_set_string(journal->manifest, "folder", folder);
	return tr_journal_save(journal, error);
}

tr_journal *tr_journal_new(const tr_plan *plan, const struct tr_facts *facts, const char *output,
			   GError **error)
{
	g_autofree char *id = tr_random_hex_new(ID_DIGITS);
	g_autofree char *name = g_strconcat(id, ".json", NULL);
	g_autofree char *fallback =
		tr_recording_default_path_new(tr_json_get_string(plan->board, "name", ""), id);
	g_autofree char *folder = NULL;
	g_autofree char *staging = staging_new(output ? output : fallback, id, &folder, error);
	g_autoptr(tr_journal) journal = staging ? journal_lock(name, error) : NULL;
	g_autofree char *work = NULL;

	if (!journal)
		return NULL;

	journal->document = tr_json_document_new("journal/1");
	tr_json_set_string(journal->document, "id", id);
	tr_json_set_string(journal->document, "scratch", facts->scratch);
	tr_json_set_string(journal->document, "boot_id", facts->boot_id);
	tr_json_set_int(journal->document, "oom_kills_before", facts->oom_kills);
	tr_json_set_int(journal->document, "duration_ns", plan->duration_ns);
	tr_json_set(journal->document, "manifest", manifest_new(plan, id, facts->scratch));
	work = g_build_filename(staging, "work", NULL);
	if (set_places(journal, staging, folder, error) && tr_make_dirs(work, 0777, error))
		return g_steal_pointer(&journal);
	tr_journal_remove(journal);
	return NULL;
}

void tr_journal_free(tr_journal *journal)
{
	if (!journal)
		return;

	if (journal->lock >= 0)
		close(journal->lock);
	json_object_put(journal->document);
	g_free(journal->path);
	g_free(journal);
}

static tr_journal *journal_open(const char *name)
{
	g_autoptr(tr_journal) journal = journal_lock(name, NULL);
	g_autofree char *ending = NULL;

	if (!journal)
		return NULL;

	journal->document = tr_json_file_read(journal->path, NULL);
	lend_fields(journal);
	/* The folder will be removed with all that is in it: be sure that it is ours. */
	ending = g_strconcat("/.tracerec-", journal->id, NULL);
	if (!tr_json_check_schema(journal->document, "journal/1", NULL) ||
	    strspn(journal->id, "0123456789abcdef") != ID_DIGITS || journal->id[ID_DIGITS] ||
	    !g_str_has_suffix(journal->staging, ending) ||
	    !json_object_is_type(journal->manifest, json_type_object))
		return NULL;
	return g_steal_pointer(&journal);
}

static int by_start(const void *a, const void *b)
{
	return strcmp(tr_json_get_string((*(tr_journal *const *)a)->manifest, "started", ""),
		      tr_json_get_string((*(tr_journal *const *)b)->manifest, "started", ""));
}

/* Reads it without its lock, which would hide it from a search for its own board. */
static bool is_of_board(const char *dir, const char *name, const char *board)
{
	g_autofree char *path = g_build_filename(dir, name, NULL);
	g_autoptr(json_object) document =
		g_str_has_suffix(name, ".json") ? tr_json_file_read(path, NULL) : NULL;
	json_object *place = tr_json_get(tr_json_get(document, "manifest"), "board");

	return place && tr_board_is_same(tr_json_get_string(place, "name", ""), board);
}

GPtrArray *tr_journal_find(const char *board)
{
	g_autofree char *dir = tr_home_path_new(TR_HOME_STATE, "jobs");
	g_autoptr(GPtrArray) names = tr_dir_list(dir, NULL);
	GPtrArray *found = g_ptr_array_new_with_free_func((GDestroyNotify)tr_journal_free);

	for (size_t i = 0; names && i < names->len; i++) {
		const char *name = names->pdata[i];
		tr_journal *journal = is_of_board(dir, name, board) ? journal_open(name) : NULL;

		if (journal)
			g_ptr_array_add(found, journal);
	}
	g_ptr_array_sort(found, by_start);
	return found;
}

const struct tr_recorder *tr_journal_get_recorder(const tr_journal *journal)
{
	return tr_recorder_find(tr_json_get_string(journal->manifest, "tool", ""));
}

struct tr_draft tr_journal_get_draft(const tr_journal *journal, const struct tr_observer *observer,
				     const struct tr_wait *wait)
{
	json_object *manifest = journal->manifest;

	return (struct tr_draft){
		.dir = journal->staging,
		.manifest = manifest,
		.request = tr_json_get(manifest, "request"),
		.board = tr_json_get(manifest, "board"),
		.settings = tr_json_get(manifest, "settings"),
		.warnings = tr_json_get(manifest, "warnings"),
		.whole = tr_json_get_bool(journal->document, "whole", false),
		.duration_ns = tr_json_get_int(journal->document, "duration_ns", 0),
		.oom_kills_before = tr_json_get_int(journal->document, "oom_kills_before", -1),
		.observer = observer,
		.wait = wait,
		.event_bytes = -1,
	};
}

bool tr_journal_save(tr_journal *journal, GError **error)
{
	return tr_json_file_write(journal->path, journal->document, 0600, error) &&
	       tr_sync_parent(journal->path, error);
}

/* rename() cannot cross file systems, and another disk is the remedy for a full one. */
static bool move_tree(const char *from, const char *to, GError **error)
{
	const char *argv[] = { "mv", "-T", "--", from, to, NULL };
	g_auto(tr_fd) errors = -1;
	char said[1024] = "";
	pid_t pid;

	if (rename(from, to) == 0 || !g_file_test(from, G_FILE_TEST_EXISTS))
		return true;

	errors = memfd_create("mv-errors", MFD_CLOEXEC);
	const int fds[] = { TR_CHILD_NULL, TR_CHILD_NULL, errors };

	pid = tr_child_start(&(struct tr_child){ argv, .fds = fds, .n_fds = 3 }, TR_ERROR_FAILED,
			     error);
	if (pid < 0)
		return false;
	if (tr_child_wait(pid) == 0)
		return true;
	if (pread(errors, said, sizeof(said) - 1, 0) <= 0)
		return tr_fail(error, TR_ERROR_IO, "cannot move %s to %s", from, to);
	return tr_fail(error, TR_ERROR_IO, "%s", g_strchomp(said));
}

bool tr_journal_redirect(tr_journal *journal, const char *output, GError **error)
{
	g_autofree char *folder = NULL;
	g_autofree char *staging = staging_new(output, journal->id, &folder, error);
	g_autofree char *work = staging ? g_build_filename(staging, "work", NULL) : NULL;

	return staging && move_tree(journal->staging, staging, error) &&
	       set_places(journal, staging, folder, error) && tr_make_dirs(work, 0777, error);
}

void tr_journal_remove(tr_journal *journal)
{
	g_autofree char *lock = lock_path_new(journal);

	tr_remove_tree(journal->staging, NULL);
	unlink(journal->path);
	unlink(lock);
}
