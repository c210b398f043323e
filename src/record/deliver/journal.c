#include "record/deliver/journal.h"

#include "base/child.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/json-file.h"
#include "base/sync.h"
#include "base/text.h"
#include "board/inventory.h"
#include "config.h"
#include "record/plan/plan.h"
#include "record/recorders.h"
#include "store/recording.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define ID_DIGITS 12
#define MAX_REASON_BYTES 65536

/* clang-format off */
static const struct tr_mapping journal_mapping = TR_MAPPING(tr_journal,
	{ TR_MEMBER(tr_journal, schema) },
	{ TR_MEMBER(tr_journal, id), .required = true },
	{ TR_MEMBER(tr_journal, scratch), .required = true },
	{ TR_MEMBER(tr_journal, boot_id), .required = true },
	{ TR_MEMBER(tr_journal, oom_kills_before) },
	{ TR_MEMBER(tr_journal, duration_ns), .always = true },
	{ TR_MEMBER_STRUCT(tr_journal, manifest, &tr_manifest_mapping), .required = true },
	{ TR_MEMBER(tr_journal, staging), .required = true },
	{ TR_MEMBER(tr_journal, whole) },
	{ TR_MEMBER(tr_journal, fetched) });
/* clang-format on */

static bool check_members(const tr_journal *journal, GError **error)
{
	const tr_manifest *manifest = journal->manifest;
	const struct tr_json_path inside = { NULL, journal->source, "manifest", 0 };
	g_autofree char *ending = g_strconcat("/.tracerec-", journal->id, NULL);
	const struct {
		const char *key;
		const char *value;
	} needed[] = {
		{ "started", manifest->started },
		{ "tool", manifest->tool },
		{ "folder", manifest->folder },
		{ "board.name", manifest->board ? manifest->board->name : NULL },
	};

	if (strspn(journal->id, "0123456789abcdef") != ID_DIGITS || journal->id[ID_DIGITS])
		return tr_json_path_fail(&(struct tr_json_path){ NULL, journal->source, "id", 0 },
					 "must be " G_STRINGIFY(ID_DIGITS) " hex digits", error);
	/* The folder will be removed with all that is in it: be sure that it is ours. */
	if (!g_str_has_suffix(journal->staging, ending))
		return tr_json_path_fail(
			&(struct tr_json_path){ NULL, journal->source, "staging", 0 },
			"must end in /.tracerec- and the id", error);
	for (size_t i = 0; i < G_N_ELEMENTS(needed); i++) {
		if (!needed[i].value)
			return tr_json_path_fail(&(struct tr_json_path){ &inside, manifest->source,
									 needed[i].key, 0 },
						 "is missing", error);
	}
	return true;
}

static struct tr_journal_recorder *recorder_at(const tr_journal *journal, size_t index)
{
	return &g_array_index(journal->recorders, struct tr_journal_recorder, index);
}

static void recorder_clear(void *data)
{
	struct tr_journal_recorder *entry = data;

	if (entry->settings)
		tr_mapping_free(entry->recorder->settings, entry->settings);
	tr_request_unref(entry->request);
}

static bool add_recorder(tr_journal *journal, const char *tool, json_object *settings,
			 const struct tr_json_path *path, GError **error)
{
	const struct tr_recorder *recorder = tr_recorder_find(tool);
	bool leads = !journal->recorders->len;
	struct tr_journal_recorder entry = { 0 };

	if (recorder && (leads ? recorder->keys : recorder->companion.sources)) {
		entry.recorder = recorder;
		entry.request = leads ? tr_request_ref(journal->request) :
					tr_companion_request_new(recorder, journal->request);
		entry.settings =
			settings ? tr_mapping_read(recorder->settings, settings, path, error) :
				   g_malloc0(recorder->settings->size);
	}
	g_array_append_val(journal->recorders, entry);
	return !entry.recorder || entry.settings;
}

static bool read_settings(tr_journal *journal, GError **error)
{
	const tr_manifest *manifest = journal->manifest;
	const struct tr_json_path inside = { NULL, journal->source, "manifest", 0 };
	const struct tr_json_path list = { &inside, manifest->source, "companions", 0 };
	struct tr_json_path path = { &inside, manifest->source, "settings", 0 };

	journal->recorders = g_array_new(false, false, sizeof(struct tr_journal_recorder));
	g_array_set_clear_func(journal->recorders, recorder_clear);
	if (!add_recorder(journal, manifest->tool, manifest->settings, &path, error))
		return false;

	for (size_t i = 0; manifest->companions && i < manifest->companions->len; i++) {
		const struct tr_manifest_companion *companion = manifest->companions->pdata[i];
		const struct tr_json_path item = { &list, NULL, NULL, i };

		path = (struct tr_json_path){ &item, companion->source, "settings", 0 };
		if (!add_recorder(journal, companion->tool, companion->settings, &path, error))
			return false;
	}
	return true;
}

tr_journal *tr_journal_from_json(json_object *document, GError **error)
{
	g_autoptr(tr_journal) journal = NULL;

	if (!tr_json_check_schema(document, "journal/1", error))
		return NULL;
	journal = tr_mapping_read(&journal_mapping, document, NULL, error);
	if (!journal)
		return NULL;

	journal->lock = -1;
	if (!check_members(journal, error))
		return NULL;
	journal->request = tr_request_from_json(journal->manifest->request, error);
	return journal->request && read_settings(journal, error) ? g_steal_pointer(&journal) : NULL;
}

void tr_journal_update_manifest(tr_journal *journal)
{
	tr_manifest *manifest = journal->manifest;

	for (size_t i = 0; i < journal->recorders->len; i++) {
		const struct tr_journal_recorder *entry = recorder_at(journal, i);
		struct tr_manifest_companion *companion =
			i ? manifest->companions->pdata[i - 1] : NULL;
		json_object **stored = companion ? &companion->settings : &manifest->settings;

		if (!entry->settings)
			continue;
		json_object_put(*stored);
		*stored = tr_mapping_write(entry->recorder->settings, entry->settings);
	}
}

json_object *tr_journal_to_json(tr_journal *journal)
{
	tr_journal_update_manifest(journal);
	return tr_mapping_write(&journal_mapping, journal);
}

static char *path_new(const char *id)
{
	g_autofree char *dir = tr_home_path_new(TR_HOME_STATE, "jobs");

	return g_strdup_printf("%s/%s.json", dir, id);
}

static char *lock_path_new(const char *path)
{
	return g_strconcat(path, ".lock", NULL);
}

/* Returns the lock's descriptor, or -1. It does not wait. */
static int take_lock(const char *path, GError **error)
{
	g_autofree char *dir = g_path_get_dirname(path);
	g_autofree char *lock = lock_path_new(path);
	struct tr_wait now = tr_wait_within(NULL, 0);

	return tr_make_dirs(dir, 0700, error) ? tr_file_lock(lock, &now, error) : -1;
}

static tr_manifest *manifest_new(const tr_plan *plan, const char *id, const char *scratch)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();
	tr_manifest *manifest = tr_plan_manifest_new(plan);

	manifest->status = g_strdup("recovered");
	manifest->id = g_strdup(id);
	manifest->started = g_date_time_format(now, "%FT%T.%fZ");
	manifest->tracerec = g_strdup(PACKAGE_VERSION);
	manifest->scratch = g_strdup(scratch);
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
	tr_string_replace(&journal->staging, staging);
	tr_string_replace(&journal->manifest->folder, folder);
	return tr_journal_save(journal, error);
}

tr_journal *tr_journal_new(const tr_plan *plan, const struct tr_facts *facts, const char *output,
			   const char *given_id, GError **error)
{
	g_autofree char *id = given_id ? g_strdup(given_id) : tr_random_hex_new(ID_DIGITS);
	g_autofree char *fallback = tr_recording_default_path_new(plan->board->name, id);
	g_autofree char *folder = NULL;
	g_autofree char *staging = staging_new(output ? output : fallback, id, &folder, error);
	g_autoptr(tr_journal) journal = NULL;
	g_autofree char *work = NULL;

	if (!staging)
		return NULL;

	journal = g_new0(tr_journal, 1);
	journal->path = path_new(id);
	journal->lock = take_lock(journal->path, error);
	if (journal->lock < 0)
		return NULL;

	journal->schema = g_strdup("tracerec.journal/1");
	journal->id = g_strdup(id);
	journal->scratch = g_strdup(facts->scratch);
	journal->boot_id = g_strdup(facts->boot_id);
	journal->oom_kills_before = TR_KNOWN_INT(facts->oom_kills);
	journal->duration_ns = plan->duration_ns;
	journal->manifest = manifest_new(plan, id, facts->scratch);
	journal->manifest->boot_id = *facts->boot_id ? g_strdup(facts->boot_id) : NULL;
	journal->request = tr_request_ref(plan->request);
	if (!read_settings(journal, error))
		g_assert_not_reached();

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
	g_clear_pointer(&journal->recorders, g_array_unref);
	tr_request_unref(journal->request);
	g_free(journal->path);
	tr_mapping_free(&journal_mapping, journal);
}

/* NULL with no error if a process works on the job, or has just finished it. */
static tr_journal *journal_open(const char *path, GError **error)
{
	g_auto(tr_fd) lock = take_lock(path, NULL);
	g_autoptr(json_object) document = NULL;
	tr_journal *journal;

	if (lock < 0 || !g_file_test(path, G_FILE_TEST_EXISTS))
		return NULL;

	document = tr_json_file_read(path, error);
	journal = document ? tr_journal_from_json(document, error) : NULL;
	if (!journal)
		return NULL;

	journal->path = g_strdup(path);
	journal->lock = g_steal_fd(&lock);
	return journal;
}

static int by_start(const void *a, const void *b)
{
	return strcmp((*(tr_journal *const *)a)->manifest->started,
		      (*(tr_journal *const *)b)->manifest->started);
}

/* Reads it without its lock, which would hide it from a search for its own board. */
static bool is_of_board(const char *path, const char *board)
{
	g_autoptr(json_object) document =
		g_str_has_suffix(path, ".json") ? tr_json_file_read(path, NULL) : NULL;
	json_object *place = tr_json_get(tr_json_get(document, "manifest"), "board");

	return place && tr_board_is_same(tr_json_get_string(place, "name", ""), board);
}

GPtrArray *tr_journal_search(const char *board,
			     void (*damaged)(void *data, const char *id, const GError *error),
			     void *data)
{
	g_autofree char *dir = tr_home_path_new(TR_HOME_STATE, "jobs");
	g_autoptr(GPtrArray) names = tr_dir_list(dir, NULL);
	GPtrArray *found = g_ptr_array_new_with_free_func((GDestroyNotify)tr_journal_free);

	for (size_t i = 0; names && i < names->len; i++) {
		const char *name = names->pdata[i];
		g_autofree char *path = g_build_filename(dir, name, NULL);
		g_autofree char *id = g_strndup(name, strcspn(name, "."));
		g_autoptr(GError) error = NULL;
		tr_journal *journal = is_of_board(path, board) ? journal_open(path, &error) : NULL;

		if (journal)
			g_ptr_array_add(found, journal);
		if (error && !tr_error_get_remedy(error))
			tr_remedy(&error, "correct that file, or remove it");
		if (error && damaged)
			damaged(data, id, error);
	}
	g_ptr_array_sort(found, by_start);
	return found;
}

GPtrArray *tr_journal_find(const char *board)
{
	return tr_journal_search(board, NULL, NULL);
}

size_t tr_journal_count_recorders(const tr_journal *journal)
{
	return journal->recorders->len;
}

const struct tr_recorder *tr_journal_get_recorder(const tr_journal *journal, size_t index)
{
	return recorder_at(journal, index)->recorder;
}

char *tr_journal_drop_reason_new(const tr_journal *journal, size_t index)
{
	const struct tr_recorder *recorder = tr_journal_get_recorder(journal, index);
	g_autofree char *path = index && recorder ? g_strconcat(journal->staging, "/work/dropped-",
								recorder->name, NULL) :
						    NULL;
	g_autoptr(GBytes) text = path ? tr_file_read(path, MAX_REASON_BYTES, NULL) : NULL;

	return text ? g_strchomp(tr_text_valid_new(g_bytes_get_data(text, NULL))) : NULL;
}

struct tr_draft tr_journal_get_draft(const tr_journal *journal, size_t index,
				     const struct tr_observer *observer, const struct tr_wait *wait)
{
	struct tr_draft draft = tr_draft_of(journal->staging, journal->manifest, wait);
	g_autofree char *dropped = tr_journal_drop_reason_new(journal, index);

	draft.request = recorder_at(journal, index)->request;
	draft.settings = recorder_at(journal, index)->settings;
	draft.whole = journal->whole.value && !dropped;
	draft.duration_ns = journal->duration_ns;
	draft.observer = observer;
	if (journal->oom_kills_before.known)
		draft.oom_kills_before = journal->oom_kills_before.value;
	return draft;
}

bool tr_journal_save(tr_journal *journal, GError **error)
{
	g_autoptr(json_object) document = tr_journal_to_json(journal);

	return tr_json_file_write(journal->path, document, 0600, error) &&
	       tr_sync_parent(journal->path, error);
}

/* rename() cannot cross file systems, and another disk is the remedy for a full one. */
static bool move_tree(const char *from, const char *to, GError **error)
{
	const char *argv[] = { "mv", "-T", "--", from, to, NULL };
	g_auto(tr_fd) errors = -1;
	char said[1024] = "";
	pid_t pid;

	if (g_str_equal(from, to) || rename(from, to) == 0 ||
	    !g_file_test(from, G_FILE_TEST_EXISTS))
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
	g_autofree char *lock = lock_path_new(journal->path);

	tr_remove_tree(journal->staging, NULL);
	unlink(journal->path);
	unlink(lock);
}
