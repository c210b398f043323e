#include "trace/packed.h"

#include "base/file.h"
#include "base/text.h"
#include "base/unpack.h"
#include "trace/internal.h"

#include <fcntl.h>
#include <sys/stat.h>

#define MAX_NESTING 3
#define MAX_LISTED 20

struct search {
	tr_packed *packed;
	struct tr_unpack unpack;
	GPtrArray *found; /* paths */
};

bool tr_packed_is_pipe(const char *path)
{
	struct stat status;

	return g_str_equal(path, "-") || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode));
}

/* -1 unless it is a packed file. */
static int open_packed(const char *path)
{
	g_auto(tr_fd) fd =
		g_file_test(path, G_FILE_TEST_IS_REGULAR) && !tr_format_find(path, NULL) ?
			tr_file_open_regular(path, NULL) :
			-1;

	return fd >= 0 && tr_unpack_recognise(fd) ? g_steal_fd(&fd) : -1;
}

char *tr_packed_file_new(const char *path)
{
	for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
		g_autofree char *head = g_strndup(path, slash - path);

		if (g_file_test(head, G_FILE_TEST_IS_REGULAR))
			return g_steal_pointer(&head);
	}
	return g_strdup(path);
}

bool tr_packed_recognise(const char *path)
{
	g_autofree char *file = tr_packed_file_new(path);
	g_auto(tr_fd) fd = tr_packed_is_pipe(path) ? -1 : open_packed(file);

	return fd >= 0 || tr_packed_is_pipe(path);
}

/* Goes on after damage, which the caller may or may not accept. */
static bool unpack(struct search *search, int fd, const char *to, GError **error)
{
	g_autoptr(GError) cause = NULL;

	if (tr_unpack_file(&search->unpack, fd, to, &cause))
		return true;
	if (access(to, F_OK) || (!g_error_matches(cause, TR_ERROR, TR_ERROR_DAMAGED) &&
				 !g_error_matches(cause, TR_ERROR, TR_ERROR_TRUNCATED))) {
		g_propagate_error(error, g_steal_pointer(&cause));
		return false;
	}
	if (!search->packed->damage)
		search->packed->damage = g_steal_pointer(&cause);
	return true;
}

/* Puts what a packed file holds in its place. `nesting` counts the packed files around it. */
static bool expand(struct search *search, const char *path, int *nesting, GError **error)
{
	for (;;) {
		g_auto(tr_fd) fd = open_packed(path);

		if (fd < 0)
			return true;
		if (++*nesting > MAX_NESTING) {
			tr_fail(error, TR_ERROR_UNSUPPORTED,
				"%s is beyond the limit of %d packed files inside each other", path,
				MAX_NESTING);
			return tr_remedy(error, "unpack it yourself, and give the trace");
		}
		unlink(path);
		if (!unpack(search, fd, path, error))
			return false;
	}
}

static bool is_ctf(const char *path)
{
	const struct tr_format *format = tr_format_find(path, NULL);

	return format && g_str_equal(format->name, "ctf");
}

/* A recording, or a folder of CTF streams: the files in it are no traces of their own. */
static bool is_one_trace(const char *folder, const GPtrArray *names)
{
	for (unsigned int i = 0; i < names->len; i++) {
		const char *name = names->pdata[i];
		g_autofree char *path = g_build_filename(folder, name, NULL);

		if ((g_str_equal(name, "manifest.json") || g_str_equal(name, "parts.json")) &&
		    tr_folder_holds_trace(folder))
			return true;
		if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && is_ctf(path))
			return true;
	}
	return false;
}

/* LTTng puts these folders in the one of its session. */
static bool is_part_of_session(const char *name, const char *path)
{
	static const char *const parts[] = { "kernel", "ust", "archives", NULL };

	return g_strv_contains(parts, name) && is_ctf(path);
}

static bool find_traces(struct search *search, const char *path, int nesting, GError **error)
{
	g_autoptr(GPtrArray) names = NULL;
	bool is_session = false;

	if (!tr_wait_check(search->unpack.wait, error) || !expand(search, path, &nesting, error))
		return false;

	names = tr_dir_list(path, NULL);
	if (names ? is_one_trace(path, names) : tr_format_find(path, NULL) != NULL) {
		g_ptr_array_add(search->found, g_strdup(path));
		return true;
	}
	for (unsigned int i = 0; names && i < names->len; i++) {
		g_autofree char *child = g_build_filename(path, names->pdata[i], NULL);

		if (is_part_of_session(names->pdata[i], child))
			is_session = true;
		else if (!find_traces(search, child, nesting, error))
			return false;
	}
	if (is_session)
		g_ptr_array_add(search->found, g_strdup(path));
	return true;
}

static bool fail_several(const struct search *search, const char *path, GError **error)
{
	const tr_packed *packed = search->packed;
	g_autoptr(GString) list = g_string_new(NULL);
	g_autoptr(GString) example = g_string_new(NULL);

	for (unsigned int i = 0; i < MIN(search->found->len, MAX_LISTED); i++) {
		const char *inside = (char *)search->found->pdata[i] + strlen(packed->root);
		g_autofree char *whole =
			g_strconcat(packed->file ?: "FILE", *inside ? inside : "/.", NULL);

		g_string_append(list, i ? ", " : "");
		tr_text_append_printable(list, *inside ? inside + 1 : ".", -1);
		if (!i)
			tr_shell_append(example, whole);
	}
	tr_fail(error, TR_ERROR_USAGE, "%s holds %u traces: %s%s", path, search->found->len,
		list->str, search->found->len > MAX_LISTED ? ", ..." : "");
	return tr_remedy(error, "%sname one after the archive, as in %s",
			 packed->file ? "" : "save it as a file, and ", example->str);
}

static bool choose(struct search *search, const char *path, int nesting, GError **error)
{
	if (!find_traces(search, path, nesting, error))
		return false;
	if (search->found->len > 1)
		return fail_several(search, path, error);
	/* With none, opening it says what it is instead. */
	search->packed->path = g_strdup(search->found->len ? search->found->pdata[0] : path);
	return true;
}

static bool choose_member(struct search *search, const char *member, int nesting, GError **error)
{
	g_auto(GStrv) names = g_strsplit(member, "/", -1);
	g_autoptr(GString) path = g_string_new(search->packed->root);

	for (char **name = names; *name; name++) {
		if (**name && !g_str_equal(*name, "."))
			g_string_append_printf(path, "/%s", *name);
		if (g_str_equal(*name, "..") || access(path->str, F_OK)) {
			tr_fail(error, TR_ERROR_NOT_FOUND, "%s holds no '%s'", search->packed->root,
				member + 1);
			return tr_remedy(error,
					 "give the archive alone, to have its traces listed");
		}
		if (!expand(search, path->str, &nesting, error))
			return false;
	}
	/* A folder that was named is read as it would be on disk: all its CTF traces as one. */
	if (!is_ctf(path->str))
		return choose(search, path->str, nesting, error);
	search->packed->path = g_strdup(path->str);
	return true;
}

static bool save_pipe(struct search *search, const char *path, GError **error)
{
	const char *root = search->packed->root;
	g_auto(tr_fd) fd = g_str_equal(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
						    open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return tr_fail_errno(error, TR_ERROR_IO, "cannot open %s", root);
	if (isatty(fd)) {
		tr_fail(error, TR_ERROR_USAGE, "%s is a terminal", root);
		return tr_remedy(error, "pipe a trace into the command, or name its file");
	}
	return tr_unpack_save(&search->unpack, fd, root, error);
}

static bool fill(struct search *search, const char *path, GError **error)
{
	const tr_packed *packed = search->packed;
	g_auto(tr_fd) fd = -1;
	const char *member;

	if (!packed->file)
		return save_pipe(search, path, error) && choose(search, packed->root, 0, error);

	fd = tr_file_open_regular(packed->file, error);
	if (fd < 0 || !unpack(search, fd, packed->root, error))
		return false;
	member = path + strlen(packed->file);
	return member[strspn(member, "/")] ? choose_member(search, member, 1, error) :
					     choose(search, packed->root, 1, error);
}

tr_packed *tr_packed_open(const char *path, const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_packed) packed = g_new0(tr_packed, 1);
	g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
	struct search search = { .packed = packed, .found = found };
	GError *cause = NULL;

	if (!tr_unpack_init(&search.unpack, wait, error) ||
	    !(packed->folder = tr_temp_folder_new(error)))
		return NULL;
	packed->name = g_strdup(path);
	packed->root = g_build_filename(tr_temp_folder_get_path(packed->folder), "unpacked", NULL);
	packed->file = tr_packed_is_pipe(path) ? NULL : tr_packed_file_new(path);
	packed->label = g_strdup(g_str_equal(path, "-") ? "standard input" : packed->file ?: path);

	if (!fill(&search, path, &cause)) {
		/* What is missing may have stood behind the damage. */
		if (packed->damage && g_error_matches(cause, TR_ERROR, TR_ERROR_NOT_FOUND)) {
			g_error_free(cause);
			cause = g_steal_pointer(&packed->damage);
		}
		tr_packed_rename(packed, &cause->message);
		g_propagate_error(error, cause);
		return NULL;
	}

	packed->compression = search.unpack.compression;
	if (packed->damage)
		tr_packed_rename(packed, &packed->damage->message);
	if (search.unpack.skipped)
		packed->warning = g_strdup_printf(
			"links and special files in %s were left out: %u, such as %s",
			packed->label, search.unpack.skipped, search.unpack.first_skipped);
	return g_steal_pointer(&packed);
}

void tr_packed_free(tr_packed *packed)
{
	if (!packed)
		return;

	tr_temp_folder_free(packed->folder);
	g_clear_error(&packed->damage);
	g_free(packed->warning);
	g_free(packed->name);
	g_free(packed->path);
	g_free(packed->file);
	g_free(packed->root);
	g_free(packed->label);
	g_free(packed);
}

bool tr_packed_holds(const tr_packed *packed, const char *path)
{
	return packed && g_str_has_prefix(path, tr_temp_folder_get_path(packed->folder));
}

void tr_packed_rename(const tr_packed *packed, char **message)
{
	GString *text;

	if (!packed || !*message)
		return;

	text = g_string_new(*message);
	g_string_replace(text, packed->root, packed->label, 0);
	g_free(*message);
	*message = g_string_free(text, false);
}
