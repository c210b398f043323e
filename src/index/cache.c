/* SPDX-License-Identifier: MIT */
#include "index/cache.h"

#include "base/file.h"
#include "base/units.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#define SUFFIX ".index"
#define DRAFT_PREFIX ".building-"

struct entry {
	char *path;
	uint64_t bytes;
	struct timespec used;
};

bool tr_index_cache_get_limit(uint64_t *bytes, GError **error)
{
	const char *text = g_getenv(TR_CACHE_LIMIT_VARIABLE);

	*bytes = !text || !*text ? TR_CACHE_DEFAULT_BYTES : 0;
	if (*bytes || g_str_equal(text, "0") || tr_size_parse(text, bytes, error))
		return true;
	g_prefix_error(error, "%s: ", TR_CACHE_LIMIT_VARIABLE);
	return false;
}

char *tr_index_cache_path_new(const struct tr_trace *trace)
{
	const char *identity = tr_trace_get_info(trace)->identity;
	g_autoptr(GString) key = g_string_new(identity);
	g_autofree char *hash = NULL, *name = NULL;

	/* Another build may track events otherwise, and lays out its structs otherwise. */
	if (!identity || !tr_path_append_identity(key, "/proc/self/exe"))
		return NULL;
	g_string_append_printf(key, "\n%s", tr_trace_get_definitions(trace));
	hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key->str, -1);
	name = g_strdup_printf("index/%.32s" SUFFIX, hash);
	return tr_home_path_new(TR_HOME_CACHE, name);
}

/* A draft that nobody has locked was left by a process that was killed. */
static void remove_abandoned_drafts(const char *folder)
{
	g_autoptr(GPtrArray) names = tr_dir_list(folder, NULL);

	for (unsigned int i = 0; names && i < names->len; i++) {
		g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
		g_auto(tr_fd) fd = g_str_has_prefix(names->pdata[i], DRAFT_PREFIX) ?
					   open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK) :
					   -1;

		if (fd >= 0 && !flock(fd, LOCK_EX | LOCK_NB))
			unlink(path);
	}
}

tr_index_draft *tr_index_draft_new(const char *path)
{
	g_autofree char *folder = g_path_get_dirname(path);
	g_autofree char *name = g_build_filename(folder, DRAFT_PREFIX "XXXXXX", NULL);
	tr_index_draft draft;

	if (!tr_make_dirs(folder, 0700, NULL))
		return NULL;
	remove_abandoned_drafts(folder);
	draft.fd = g_mkstemp_full(name, O_RDWR | O_CLOEXEC, 0600);
	if (draft.fd < 0)
		return NULL;

	/* If another process removes it before this, it still serves, and is only not kept. */
	flock(draft.fd, LOCK_EX | LOCK_NB);
	draft.path = g_steal_pointer(&name);
	return g_memdup2(&draft, sizeof(draft));
}

static void entry_clear(void *data)
{
	g_free(((struct entry *)data)->path);
}

static int newest_first(const void *left, const void *right)
{
	const struct timespec *a = &((const struct entry *)left)->used;
	const struct timespec *b = &((const struct entry *)right)->used;

	if (a->tv_sec != b->tv_sec)
		return a->tv_sec < b->tv_sec ? 1 : -1;
	return (a->tv_nsec < b->tv_nsec) - (a->tv_nsec > b->tv_nsec);
}

/* A process that has mapped a file keeps it, so any may go. Opening one sets its time. */
static void prune(const char *kept, uint64_t room_bytes)
{
	g_autofree char *folder = g_path_get_dirname(kept);
	g_autoptr(GPtrArray) names = tr_dir_list(folder, NULL);
	g_autoptr(GArray) entries = g_array_new(false, false, sizeof(struct entry));
	uint64_t bytes = 0;

	g_array_set_clear_func(entries, entry_clear);
	for (unsigned int i = 0; names && i < names->len; i++) {
		g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
		struct stat status;

		if (g_str_has_suffix(path, SUFFIX) && !g_str_equal(path, kept) &&
		    !lstat(path, &status)) {
			struct entry entry = { g_steal_pointer(&path), status.st_size,
					       status.st_mtim };

			g_array_append_val(entries, entry);
		}
	}
	g_array_sort(entries, newest_first);
	for (unsigned int i = 0; i < entries->len; i++) {
		const struct entry *entry = &g_array_index(entries, struct entry, i);

		bytes += entry->bytes;
		if (bytes > room_bytes || i + 1 >= TR_CACHE_MAX_FILES)
			unlink(entry->path);
	}
}

void tr_index_cache_empty(const char *path)
{
	prune(path, 0);
}

void tr_index_draft_publish(tr_index_draft *draft, const char *path, uint64_t limit_bytes)
{
	struct stat status;

	/* It needs no sync: what a power cut leaves of it fails the check of its hash. */
	if (fstat(draft->fd, &status) || (uint64_t)status.st_size > limit_bytes ||
	    rename(draft->path, path))
		return;
	g_clear_pointer(&draft->path, g_free);
	prune(path, limit_bytes - status.st_size);
}

void tr_index_draft_free(tr_index_draft *draft)
{
	if (!draft)
		return;

	if (draft->path)
		unlink(draft->path);
	close(draft->fd);
	g_free(draft->path);
	g_free(draft);
}
