#include "trace/ctf/folders.h"

#include "base/file.h"
#include "base/temp-folder.h"
#include "base/text.h"
#include "trace/ctf/phoenix.h"
#include "trace/ctf/wire.h"

#include <stdlib.h>

#define MAX_DEPTH 10
#define MAX_ENTRIES 100000
#define HEAD_BYTES 4096
#define SPEED_UP_BYTES (1u << 20)

struct tr_ctf_folders {
	GString *groups;
	tr_temp_folder *temporary; /* NULL until a view is needed */
	unsigned int views;
	bool has_version[2]; /* CTF 1.8, and 2 */
	GHashTable *packets; /* struct tr_ctf_packets, by the path that the library gets */
	GHashTable *cut;     /* such folders */
};

struct search {
	GPtrArray *found;  /* folders with metadata */
	char *raw_phoenix; /* a folder with Phoenix-RTOS streams and none */
	size_t entries;
	bool first_only;
};

/* One trace while it is being checked. */
struct folder {
	const char *path;
	struct tr_ctf_metadata metadata;
	GPtrArray *names;   /* of its stream files */
	GArray *packets;    /* struct tr_ctf_packets for each of those, if LTTng wrote them */
	GHashTable *broken; /* the names of those that can be read only in part */
	bool strays;	    /* there are files that the library would take for streams */
};

static size_t read_head(const char *path, uint8_t head[HEAD_BYTES])
{
	g_auto(tr_fd) fd = tr_file_open_regular(path, NULL);
	ssize_t size = fd < 0 ? 0 : read(fd, head, HEAD_BYTES);

	return MAX(size, 0);
}

static bool has_file(const char *folder, const char *name)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);

	return g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

static bool holds_streams(const char *folder, const GPtrArray *names)
{
	for (unsigned int i = 0; i < MIN(names->len, 8); i++) {
		g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
		uint8_t head[HEAD_BYTES];

		if (tr_ctf_is_stream(head, read_head(path, head)))
			return true;
	}
	return false;
}

/* Streams without sound metadata count too, or half of a recording could go unnoticed. */
static bool is_trace(const char *folder, const GPtrArray *names)
{
	g_autofree char *path = g_build_filename(folder, "metadata", NULL);
	uint8_t head[HEAD_BYTES];

	return tr_ctf_metadata_recognise(head, read_head(path, head)) ||
	       holds_streams(folder, names);
}

static void search_below(struct search *search, const char *folder, unsigned int depth)
{
	g_autoptr(GPtrArray) names = tr_dir_list(folder, NULL);

	/* A recording further down is a trace of its own, not a part of this one. */
	if (!names || (depth && has_file(folder, "manifest.json")))
		return;
	if (is_trace(folder, names)) {
		g_ptr_array_add(search->found, g_strdup(folder));
		return;
	}
	for (unsigned int i = 0; i < names->len && ++search->entries <= MAX_ENTRIES; i++) {
		const char *name = names->pdata[i];
		g_autofree char *path = g_build_filename(folder, name, NULL);

		if (search->first_only && search->found->len)
			return;
		if (!search->raw_phoenix && tr_phoenix_stream_cpu(name) >= 0)
			search->raw_phoenix = g_strdup(folder);
		if (depth < MAX_DEPTH && name[0] != '.' && g_file_test(path, G_FILE_TEST_IS_DIR) &&
		    !g_file_test(path, G_FILE_TEST_IS_SYMLINK))
			search_below(search, path, depth + 1);
	}
}

bool tr_ctf_folders_recognise(const char *path)
{
	g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
	struct search search = { .found = found, .first_only = true };
	bool recognised;

	search_below(&search, path, 0);
	recognised = found->len || search.raw_phoenix;
	g_free(search.raw_phoenix);
	return recognised;
}

static GPtrArray *find_traces(const char *path, GError **error)
{
	g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
	struct search search = { .found = found };
	g_autofree char *raw_phoenix = NULL;

	search_below(&search, path, 0);
	raw_phoenix = search.raw_phoenix;
	if (search.entries > MAX_ENTRIES) {
		tr_fail(error, TR_ERROR_UNSUPPORTED, "%s holds more than %d files", path,
			MAX_ENTRIES);
		tr_remedy(error, "name the trace's own folder");
	} else if (found->len) {
		return g_steal_pointer(&found);
	} else if (raw_phoenix) {
		tr_phoenix_fail_raw(raw_phoenix, false, error);
	} else {
		tr_fail(error, TR_ERROR_UNSUPPORTED, "there is no CTF trace in %s", path);
	}
	return NULL;
}

/* Sorts out the stream files. People leave notes and checksums beside them. */
static bool list_streams(struct folder *folder, GError **error)
{
	g_autoptr(GPtrArray) names = tr_dir_list(folder->path, error);

	for (unsigned int i = 0; names && i < names->len; i++) {
		const char *name = names->pdata[i];
		g_autofree char *path = g_build_filename(folder->path, name, NULL);
		uint8_t head[HEAD_BYTES];
		size_t size;
		bool stream = true;

		if (name[0] == '.' || g_str_equal(name, "metadata") ||
		    !has_file(folder->path, name))
			continue;
		size = read_head(path, head);
		if (folder->metadata.lttng)
			stream = tr_ctf_is_stream(head, size) ||
				 g_regex_match_simple("_\\d+$", name, G_REGEX_RAW, 0);
		if (folder->metadata.phoenix) {
			stream = tr_phoenix_stream_cpu(name) >= 0;
			if (stream && tr_phoenix_is_raw(name, head, size))
				return tr_phoenix_fail_raw(folder->path, true, error);
		}
		if (stream)
			g_ptr_array_add(folder->names, g_strdup(name));
		folder->strays |= !stream;
	}
	return names != NULL;
}

static bool check_none_missing(const struct folder *folder, GError **error)
{
	g_autofree char *path = g_build_filename(folder->path, "index", NULL);
	g_autoptr(GPtrArray) names = tr_dir_list(path, NULL);

	for (unsigned int i = 0; names && i < names->len; i++) {
		char *name = names->pdata[i];

		if (name[0] == '.' || !g_str_has_suffix(name, ".idx"))
			continue;
		*strrchr(name, '.') = '\0';
		if (!has_file(folder->path, name))
			return tr_fail(error, TR_ERROR_TRUNCATED,
				       "%s/%s is missing, though its index is there", folder->path,
				       name);
	}
	return true;
}

static bool scan_streams(struct folder *folder, struct tr_trace *trace, const struct tr_wait *wait,
			 GError **error)
{
	for (unsigned int i = 0; i < folder->names->len; i++) {
		g_autofree char *path =
			g_build_filename(folder->path, folder->names->pdata[i], NULL);
		struct tr_ctf_packets packets;

		if (!tr_ctf_packets_scan(&packets, path, &folder->metadata, wait, error)) {
			if (!tr_trace_tolerate(trace, error))
				return false;
			g_hash_table_add(folder->broken, folder->names->pdata[i]);
		}
		g_array_append_val(folder->packets, packets);
	}
	return check_none_missing(folder, error) || tr_trace_tolerate(trace, error);
}

static bool fill_view(const struct folder *folder, const char *view, const struct tr_wait *wait,
		      GError **error)
{
	g_autofree char *metadata = g_build_filename(view, "metadata", NULL);

	if (!tr_make_dirs(view, 0700, error) ||
	    !g_file_set_contents_full(metadata, folder->metadata.text->str, -1,
				      G_FILE_SET_CONTENTS_NONE, 0600, error))
		return false;
	for (unsigned int i = 0; i < folder->names->len; i++) {
		const char *name = folder->names->pdata[i];
		g_autofree char *from = g_build_filename(folder->path, name, NULL);
		g_autofree char *target = realpath(from, NULL);
		g_autofree char *to = g_build_filename(view, name, NULL);

		if (g_hash_table_contains(folder->broken, name)) {
			if (!tr_ctf_packets_salvage(
				    &g_array_index(folder->packets, struct tr_ctf_packets, i), from,
				    to, &folder->metadata, wait, error))
				return false;
		} else if (!target || symlink(target, to)) {
			return tr_fail_errno(error, TR_ERROR_IO, "cannot link %s to %s", to, from);
		}
	}
	return true;
}

static char *view_new(tr_ctf_folders *folders, const struct folder *folder,
		      const struct tr_wait *wait, GError **error)
{
	g_autofree char *path = NULL;

	if (!folders->temporary && !(folders->temporary = tr_temp_folder_new(error)))
		return NULL;
	path = g_strdup_printf("%s/%u", tr_temp_folder_get_path(folders->temporary),
			       folders->views++);
	return fill_view(folder, path, wait, error) ? g_steal_pointer(&path) : NULL;
}

/* The absolute path of the folder, or of a view of it. */
static char *prepare(tr_ctf_folders *folders, struct folder *folder, const struct tr_wait *wait,
		     GError **error)
{
	uint64_t bytes = 0;
	char *path = NULL;
	bool faster;

	for (unsigned int i = 0; i < folder->packets->len; i++)
		bytes += g_array_index(folder->packets, struct tr_ctf_packets, i).whole_bytes;
	faster = bytes >= SPEED_UP_BYTES && tr_ctf_metadata_speed_up(&folder->metadata);
	if (folder->metadata.patched || folder->strays || g_hash_table_size(folder->broken))
		return view_new(folders, folder, wait, error);
	/* Speed alone is no reason to fail where there is no temporary folder. */
	if (faster)
		path = view_new(folders, folder, wait, NULL);
	if (!path)
		path = realpath(folder->path, NULL);
	if (!path)
		tr_fail_errno(error, TR_ERROR_IO, "cannot open %s", folder->path);
	return path;
}

static bool check_folder(struct folder *folder, struct tr_trace *trace, const struct tr_wait *wait,
			 GError **error)
{
	g_autofree char *metadata = g_build_filename(folder->path, "metadata", NULL);

	if (!has_file(folder->path, "metadata")) {
		tr_fail(error, TR_ERROR_DAMAGED, "%s holds CTF streams but no metadata file",
			folder->path);
		tr_remedy(error, "copy the trace's whole folder");
		return false;
	}
	return tr_ctf_metadata_read(&folder->metadata, metadata, error) &&
	       list_streams(folder, error) &&
	       (!folder->metadata.lttng || scan_streams(folder, trace, wait, error));
}

/* Folders with one UUID are chunks of one trace, and must go to the library together. */
static void add_to_group(tr_ctf_folders *folders, const struct folder *folder, const char *given,
			 GTree *groups)
{
	const char *key = folder->metadata.uuid ? folder->metadata.uuid : folder->path;
	GPtrArray *group = g_tree_lookup(groups, key);

	folders->has_version[folder->metadata.is_version_2] = true;
	if (!group) {
		group = g_ptr_array_new_with_free_func(g_free);
		g_tree_insert(groups, g_strdup(key), group);
	}
	g_ptr_array_add(group, g_strdup(given));
	if (g_hash_table_size(folder->broken))
		g_hash_table_add(folders->cut, g_strdup(given));
	for (unsigned int i = 0; i < folder->packets->len; i++)
		g_hash_table_insert(
			folders->packets, g_build_filename(given, folder->names->pdata[i], NULL),
			g_memdup2(&g_array_index(folder->packets, struct tr_ctf_packets, i),
				  sizeof(struct tr_ctf_packets)));
}

static bool add_folder(tr_ctf_folders *folders, struct tr_trace *trace, const char *path,
		       GTree *groups, const struct tr_wait *wait, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) packets = g_array_new(false, false, sizeof(struct tr_ctf_packets));
	g_autoptr(GHashTable) broken = g_hash_table_new(g_str_hash, g_str_equal);
	struct folder folder = {
		.path = path, .names = names, .packets = packets, .broken = broken
	};
	g_autofree char *given = NULL;

	if (check_folder(&folder, trace, wait, error))
		given = prepare(folders, &folder, wait, error);
	if (given)
		add_to_group(folders, &folder, given, groups);
	tr_ctf_metadata_clear(&folder.metadata);
	return given != NULL;
}

static gboolean append_group(void *key, void *value, void *data)
{
	const GPtrArray *group = value;

	for (unsigned int i = 0; i < group->len; i++)
		g_string_append_len(data, group->pdata[i], (gssize)strlen(group->pdata[i]) + 1);
	g_string_append_len(data, TR_CTF_GROUP_END, sizeof(TR_CTF_GROUP_END));
	return false;
}

static int compare_keys(const void *a, const void *b, void *data)
{
	return strcmp(a, b);
}

tr_ctf_folders *tr_ctf_folders_open(struct tr_trace *trace, const char *path,
				    const struct tr_wait *wait, GError **error)
{
	g_autoptr(GTree) groups =
		g_tree_new_full(compare_keys, NULL, g_free, (GDestroyNotify)g_ptr_array_unref);
	g_autoptr(GPtrArray) found = find_traces(path, error);
	tr_ctf_folders *folders;

	if (!found)
		return NULL;
	folders = g_new0(tr_ctf_folders, 1);
	folders->groups = g_string_new(NULL);
	folders->packets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	folders->cut = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (unsigned int i = 0; i < found->len; i++) {
		/* Of several traces, a partial reading can do without one. */
		if (!add_folder(folders, trace, found->pdata[i], groups, wait, error) &&
		    ((i + 1 == found->len && !g_tree_nnodes(groups)) ||
		     !tr_trace_tolerate(trace, error))) {
			tr_ctf_folders_free(folders);
			return NULL;
		}
	}
	g_tree_foreach(groups, append_group, folders->groups);
	return folders;
}

void tr_ctf_folders_free(tr_ctf_folders *folders)
{
	if (!folders)
		return;
	tr_temp_folder_free(folders->temporary);
	g_string_free(folders->groups, true);
	g_hash_table_unref(folders->packets);
	g_hash_table_unref(folders->cut);
	g_free(folders);
}

const char *tr_ctf_folders_get_version(const tr_ctf_folders *folders)
{
	return !folders->has_version[1] ? "1.8" : folders->has_version[0] ? "1.8 and 2" : "2";
}

const GString *tr_ctf_folders_get_groups(const tr_ctf_folders *folders)
{
	return folders->groups;
}

const struct tr_ctf_packets *tr_ctf_folders_get_packets(const tr_ctf_folders *folders,
							const char *path)
{
	return g_hash_table_lookup(folders->packets, path);
}

bool tr_ctf_folders_is_cut(const tr_ctf_folders *folders, const char *path)
{
	g_autofree char *folder = g_path_get_dirname(path);

	return g_hash_table_contains(folders->cut, folder);
}
