#include "record/perf/names.h"

#include "base/digest.h"
#include "base/json-file.h"
#include "base/text.h"
#include "record/perf/settings.h"
#include "trace/perf/symbols.h"
#include "trace/trace.h"

#include <inttypes.h>
#include <sys/stat.h>

#define MAX_LISTED 5
#define NAME_DIGITS 16

/* A program or library that has samples. */
struct file {
	char *path;
	char *build_id;
	GHashTable *offsets;
	uint64_t frames;
};

static void file_free(void *data)
{
	struct file *file = data;

	g_free(file->path);
	g_free(file->build_id);
	g_hash_table_unref(file->offsets);
	g_free(file);
}

static void note_frame(GHashTable *by_path, GPtrArray *files, const struct tr_frame *frame)
{
	struct file *file;

	/* Not "[vdso]", nor "//anon", which is perf's name for code that was made in memory. */
	if (!frame->module || frame->module[0] != '/' || frame->module[1] == '/')
		return;
	/* Nor perf itself: it is always sampled, and is often the largest file by far. */
	if (g_str_has_suffix(frame->module, "/bin/perf"))
		return;

	file = g_hash_table_lookup(by_path, frame->module);
	if (!file) {
		file = g_new0(struct file, 1);
		file->path = g_strdup(frame->module);
		file->offsets = g_hash_table_new(NULL, NULL);
		g_hash_table_insert(by_path, file->path, file);
		g_ptr_array_add(files, file);
	}
	file->frames++;
	g_hash_table_add(file->offsets, GSIZE_TO_POINTER(frame->address));
}

static int busiest_first(const void *a, const void *b)
{
	const struct file *left = *(void *const *)a, *right = *(void *const *)b;

	return (left->frames < right->frames) - (left->frames > right->frames);
}

static bool read_frames(struct tr_cursor *cursor, GPtrArray *files, GError **error)
{
	g_autoptr(GHashTable) by_path = g_hash_table_new(g_str_hash, g_str_equal);
	struct tr_batch batch;

	do {
		if (!tr_cursor_next(cursor, &batch, error))
			return false;
		for (size_t i = 0; i < batch.count; i++) {
			const struct tr_frame *frames;
			size_t count = tr_cursor_get_frames(cursor, &batch.events[i], &frames);

			while (count--)
				note_frame(by_path, files, &frames[count]);
		}
	} while (batch.count);
	return true;
}

static GPtrArray *sampled_files_new(const struct tr_draft *draft, GError **error)
{
	g_autofree char *path = tr_draft_path_new(draft, "perf.data");
	g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(file_free);
	g_autoptr(tr_trace) trace = tr_trace_open(path, 0, draft->wait, error);
	g_autoptr(tr_cursor) cursor = trace ? tr_cursor_new(trace, 0, draft->wait, error) : NULL;
	g_autoptr(GHashTable) build_ids = cursor ? tr_perf_build_ids_new(path, error) : NULL;

	if (!build_ids || !read_frames(cursor, files, error))
		return NULL;

	for (size_t i = 0; i < files->len; i++) {
		struct file *file = files->pdata[i];

		file->build_id = g_strdup(g_hash_table_lookup(build_ids, file->path));
	}
	g_ptr_array_sort(files, busiest_first);
	return g_steal_pointer(&files);
}

/* What the copy of a file is called in the folder "work", with a slash before it. */
static char *copy_name_new(const struct file *file)
{
	return g_strdup_printf("/%.*s", NAME_DIGITS,
			       tr_digest_of(file->path, strlen(file->path)).hex);
}

/* "/NAME" for a file of --push, whose folder has a random name; otherwise NULL. */
static const char *find_pushed_name(const struct tr_draft *draft, const struct file *file)
{
	g_autofree char *folder = g_strconcat("-", draft->manifest->id, "/pushed/", NULL);
	const char *at = strstr(file->path, folder);

	return at ? at + strlen(folder) - 1 : NULL;
}

static tr_symbols *from_sysroot(const struct tr_draft *draft, const struct file *file,
				GError **error)
{
	const struct tr_perf_settings *settings = draft->settings;
	const char *sysroot = settings->sysroot;
	const char *path = find_pushed_name(draft, file) ?: file->path;

	return sysroot ? tr_symbols_read_sysroot(sysroot, path, file->build_id, error) : NULL;
}

static tr_symbols *from_board(const struct tr_draft *draft, const struct file *file)
{
	g_autofree char *work = tr_draft_path_new(draft, "work");
	g_autofree char *name = copy_name_new(file);

	return tr_symbols_read_sysroot(work, name, file->build_id, NULL);
}

/* A board that has lost its host removes the pushed files, so 'recover' needs the originals. */
static tr_symbols *from_pushed(const struct tr_draft *draft, const struct file *file)
{
	const char *name = find_pushed_name(draft, file);

	for (char **path = draft->request->push; name && file->build_id && *path; path++) {
		g_autofree char *original = g_canonicalize_filename(*path, NULL);

		if (g_str_has_suffix(original, name))
			return tr_symbols_read_sysroot("/", original, file->build_id, NULL);
	}
	return NULL;
}

bool tr_perf_ask_for_files(struct tr_draft *draft, GString *script, GError **error)
{
	const struct tr_perf_settings *settings = draft->settings;
	g_autoptr(GPtrArray) files = sampled_files_new(draft, error);

	for (size_t i = 0; files && i < files->len; i++) {
		const struct file *file = files->pdata[i];
		g_autoptr(tr_symbols) symbols = from_sysroot(draft, file, NULL);
		g_autofree char *name = copy_name_new(file);
		g_autofree char *line =
			tr_script_new("tr_perf_bring %s %s\n", name + 1, file->path);

		if (!symbols && !script->len)
			g_string_append_printf(script, "tr_perf_room=%" PRId64 "\n",
					       settings->copy_limit_bytes);
		if (!symbols)
			g_string_append(script, line);
	}
	return files != NULL;
}

/* Looks up what a reader will: an address, and the byte before it in case it is a return. */
static bool use_names(tr_symbols *symbols, const struct file *file)
{
	unsigned int named = 0;
	GHashTableIter all;
	void *offset;

	g_hash_table_iter_init(&all, file->offsets);
	while (g_hash_table_iter_next(&all, &offset, NULL)) {
		bool before = tr_symbols_get_name(symbols, GPOINTER_TO_SIZE(offset) - 1);

		named += tr_symbols_get_name(symbols, GPOINTER_TO_SIZE(offset)) || before;
	}
	return named != 0;
}

/* Nearly every recording has a few samples in some stripped shell or daemon. */
static bool matters(const GPtrArray *files, const struct file *file)
{
	const struct file *busiest = files->pdata[0];

	return file->frames * 4 >= busiest->frames;
}

static void count_event_bytes(struct tr_draft *draft)
{
	g_autofree char *path = tr_draft_path_new(draft, "perf.data");
	struct stat status;

	if (stat(path, &status) == 0)
		draft->event_bytes = status.st_size;
}

static void warn_of(struct tr_draft *draft, GPtrArray *paths, const char *cause)
{
	size_t count = paths->len;
	g_autofree char *list = NULL;

	if (!count)
		return;

	g_ptr_array_set_size(paths, (int)MIN(count, MAX_LISTED));
	list = tr_strings_join_new(paths, ", ");
	tr_draft_warn(draft, "no function names for %s%s: %s; --sysroot can supply them", list,
		      count > MAX_LISTED ? " and others" : "", cause);
}

bool tr_perf_write_symbols(struct tr_draft *draft, GError **error)
{
	g_autofree char *path = tr_draft_path_new(draft, TR_PERF_SYMBOLS);
	g_autoptr(GPtrArray) files = sampled_files_new(draft, error);
	g_autoptr(GPtrArray) missing = g_ptr_array_new();
	g_autoptr(GPtrArray) stripped = g_ptr_array_new();
	g_autoptr(json_object) document = tr_json_document_new("symbols/1");
	json_object *entries = tr_json_set_array(document, "files");

	for (size_t i = 0; files && i < files->len; i++) {
		const struct file *file = files->pdata[i];
		g_autoptr(GError) cause = NULL;
		g_autoptr(tr_symbols) symbols = from_sysroot(draft, file, &cause);
		const char *source = symbols ? "sysroot" : "board";
		json_object *entry;

		if (cause && cause->code != TR_ERROR_NOT_FOUND)
			tr_draft_warn(draft, "%s", cause->message);
		if (!symbols && !(symbols = from_board(draft, file))) {
			symbols = from_pushed(draft, file);
			source = "push";
		}
		if (!symbols) {
			g_ptr_array_add(missing, file->path);
			continue;
		}
		if (!use_names(symbols, file) && matters(files, file))
			g_ptr_array_add(stripped, file->path);
		entry = tr_symbols_used_to_json(symbols, file->path);
		tr_json_set_string(entry, "source", source);
		tr_json_push(entries, entry);
	}

	count_event_bytes(draft);
	warn_of(draft, missing, "gone, replaced, or too large to copy from the board");
	warn_of(draft, stripped, "stripped");
	return files && tr_json_file_write(path, document, 0644, error);
}
