/* SPDX-License-Identifier: MIT */
#include "store/boards.h"

#include "base/file.h"
#include "base/text.h"
#include "store/join.h"
#include "store/joined.h"
#include "store/recording.h"

#include <fcntl.h>
#include <sys/file.h>

#define SWAP(to, from, member)                           \
	do {                                             \
		typeof((to)->member) was = (to)->member; \
		(to)->member = (from)->member;           \
		(from)->member = was;                    \
	} while (0)

static tr_manifest *manifest_new(const char *folder, const char *id)
{
	tr_manifest *whole = tr_join_manifest_new(folder);

	if (id)
		tr_string_replace(&whole->id, id);
	return whole;
}

tr_manifest *tr_boards_manifest_new(const GPtrArray *names, const char *id, const char *output,
				    GError **error)
{
	g_autoptr(GPtrArray) taken = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(tr_manifest) whole = manifest_new(output ?: ".", id);
	g_autofree char *title = tr_strings_join_new(names, "-");
	g_autofree char *fallback = tr_recording_default_path_new(title, whole->id);

	if (!output) {
		g_free(whole->folder);
		whole->folder = g_canonicalize_filename(fallback, NULL);
	}
	whole->board = g_new0(tr_board_identity, 1);
	whole->board->name = tr_strings_join_new(names, ", ");
	for (size_t i = 0; i < names->len; i++)
		tr_joined_add_trace(whole, names->pdata[i], names->pdata[i])->path =
			g_strdup(tr_join_choose_folder(names->pdata[i], taken));
	return tr_recording_check_free(whole->folder, error) ? g_steal_pointer(&whole) : NULL;
}

void tr_boards_discard(const tr_manifest *whole)
{
	for (size_t i = 0; i < whole->traces->len; i++) {
		const struct tr_manifest_trace *entry = whole->traces->pdata[i];
		g_autofree char *path = g_build_filename(whole->folder, entry->path, NULL);

		tr_remove_tree(path, NULL);
	}
	rmdir(whole->folder);
}

/* Publishing hashes the files anew, which must not hide damage that they have taken since. */
static tr_source *open_trace(const char *path, const tr_manifest *own, bool verify,
			     const struct tr_wait *wait, GError **error)
{
	if (!own->clock_readings) {
		tr_fail(error, TR_ERROR_RECORD, "its clock was not read");
		return NULL;
	}
	if (verify && !tr_recording_check_intact(path, wait, error))
		return NULL;
	return tr_source_open(path, wait, error);
}

/* NULL if it is missing, or cannot be put on the timeline. The entry then says why. */
static tr_source *open_board(const tr_manifest *whole, struct tr_manifest_trace *entry, bool verify,
			     const struct tr_wait *wait)
{
	g_autofree char *path = g_build_filename(whole->folder, entry->path, NULL);
	g_autofree char *file = g_build_filename(path, "manifest.json", NULL);
	g_autoptr(GError) error = NULL;
	g_autoptr(tr_manifest) own = g_file_test(file, G_FILE_TEST_EXISTS) ?
					     tr_recording_read_manifest(path, &error) :
					     NULL;
	tr_source *source = own && own->part_of && g_str_equal(own->part_of->id, whole->id) ?
				    open_trace(path, own, verify, wait, &error) :
				    NULL;

	if (source) {
		g_clear_pointer(&entry->failure, g_free);
		return source;
	}

	if (error) {
		g_autofree char *cause = tr_error_cause_new(error);
		g_autofree char *text = g_strdup_printf("%s; its trace is in %s", cause, path);

		g_free(entry->failure);
		entry->failure = tr_text_valid_new(text);
	} else if (!entry->failure) {
		entry->failure = g_strdup_printf(
			"its recording was cut off; 'tracerec recover --board %s' finishes it",
			entry->machine);
	}
	g_clear_pointer(&entry->path, g_free);
	return NULL;
}

/* A board on which nothing happened still has a time in which it recorded. */
static void place_at_readings(tr_source *source)
{
	const GPtrArray *readings = source->info->manifest->clock_readings->readings;

	for (size_t i = 0; i < readings->len; i++) {
		source->last_ns = ((const struct tr_clock_reading *)readings->pdata[i])->board_ns;
		source->first_ns = source->first_ns ?: source->last_ns;
	}
}

/* The request and its outcome are the first board's. */
static void take_from_first(tr_manifest *whole, const tr_manifest *first)
{
	g_autoptr(tr_manifest) own = tr_manifest_copy(first);

	SWAP(whole, own, status);
	SWAP(whole, own, tool);
	SWAP(whole, own, reason);
	SWAP(whole, own, request);
	SWAP(whole, own, settings);
	SWAP(whole, own, companions);
	SWAP(whole, own, commands);
	SWAP(whole, own, ended_by);
	SWAP(whole, own, program);
	SWAP(whole, own, until);
	whole->event_bytes = TR_KNOWN_INT(0);
}

static void take_from_each(tr_manifest *whole, const char *name, const tr_manifest *given)
{
	g_autoptr(tr_manifest) own = tr_manifest_copy(given);

	for (size_t i = 0; own->warnings && i < own->warnings->len; i++) {
		g_autofree char *text =
			g_strdup_printf("%s: %s", name, (char *)own->warnings->pdata[i]);

		tr_manifest_warn(whole, text);
	}
	whole->event_bytes.value +=
		own->event_bytes.known ? own->event_bytes.value : tr_manifest_count_bytes(own);
	if (own->until && own->until->caught.value && whole->until && !whole->until->caught.value) {
		g_autofree char *text = g_strdup_printf(
			"the spike was on %s; its times here are on that board's own clock", name);

		tr_manifest_warn(whole, text);
		SWAP(whole, own, until);
		SWAP(whole, own, status);
		SWAP(whole, own, ended_by);
	} else if (g_strcmp0(own->status, "recovered") == 0) {
		SWAP(whole, own, status);
	}
}

static bool join(tr_manifest *whole, bool verify, const struct tr_wait *wait, GError **error)
{
	g_autoptr(GPtrArray) sources =
		g_ptr_array_new_with_free_func((GDestroyNotify)tr_source_free);
	g_autoptr(GPtrArray) missing = g_ptr_array_new_with_free_func(g_free);
	const struct tr_manifest_trace *first = whole->traces->pdata[0];
	struct tr_layout_piece pieces[TR_MAX_PARTS];
	struct tr_layout layout = { pieces, .may_lie_apart = true, .manifest = whole };
	g_autoptr(tr_parts) parts = NULL;

	for (size_t i = 0; i < whole->traces->len; i++) {
		struct tr_manifest_trace *entry = whole->traces->pdata[i];
		tr_source *source = open_board(whole, entry, verify, wait);

		if (!source && !tr_wait_check(wait, error))
			return false;
		if (!source) {
			g_ptr_array_add(missing, g_strdup(entry->machine));
			continue;
		}
		g_ptr_array_add(sources, source);
		if (!source->count)
			place_at_readings(source);
		if (!layout.count)
			take_from_first(whole, source->info->manifest);
		take_from_each(whole, entry->machine, source->info->manifest);
		pieces[layout.count++] =
			(struct tr_layout_piece){ .source = source, .entry = entry };
	}
	if (!layout.count)
		return tr_fail(error, TR_ERROR_RECORD, "none can be used (%s: %s)", first->machine,
			       first->failure);

	parts = tr_layout_parts_new(&layout, error);
	if (parts && missing->len)
		parts->missing = g_steal_pointer(&missing);
	return parts && tr_joined_describe(&layout, parts, whole->folder, wait, error) &&
	       tr_recording_publish(whole->folder, whole->folder, whole, wait, error);
}

/* Two boards may be recovered at once. Some network file systems cannot lock a folder. */
static int lock_folder(const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	flock(fd, LOCK_EX);
	return fd;
}

static bool publish(tr_manifest *whole, bool verify, const struct tr_wait *wait, GError **error)
{
	if (join(whole, verify, wait, error))
		return true;

	g_prefix_error(error, "each board's recording is in %s, but they were not joined: ",
		       whole->folder);
	return false;
}

bool tr_boards_publish(tr_manifest *whole, const struct tr_wait *wait, GError **error)
{
	G_GNUC_UNUSED g_auto(tr_fd) lock = lock_folder(whole->folder);

	return publish(whole, false, wait, error);
}

bool tr_boards_may_join_later(const GError *error)
{
	return g_error_matches(error, TR_ERROR, TR_ERROR_IO) ||
	       g_error_matches(error, TR_ERROR, TR_ERROR_TIMEOUT) ||
	       g_error_matches(error, TR_ERROR, TR_ERROR_CANCELLED);
}

static bool keep_failures(tr_manifest *whole, GError **error)
{
	g_autoptr(tr_manifest) before = tr_recording_read_manifest(whole->folder, NULL);

	if (!before)
		return true;
	if (g_strcmp0(before->id, whole->id) != 0 || !before->traces ||
	    before->traces->len != whole->traces->len)
		return tr_fail(error, TR_ERROR_USAGE,
			       "the boards were not joined: %s is another recording by now",
			       whole->folder);

	for (size_t i = 0; i < whole->traces->len; i++)
		SWAP((struct tr_manifest_trace *)whole->traces->pdata[i],
		     (struct tr_manifest_trace *)before->traces->pdata[i], failure);
	return true;
}

tr_manifest *tr_boards_rejoin(const tr_manifest *board, const struct tr_wait *wait, GError **error)
{
	g_autofree char *folder = g_path_get_dirname(board->folder);
	g_autofree char *name = g_path_get_basename(board->folder);
	g_autoptr(tr_manifest) whole = NULL;
	G_GNUC_UNUSED g_auto(tr_fd) lock = -1;
	bool in_place = false;

	if (!board->part_of || board->part_of->traces->len > TR_MAX_PARTS)
		return NULL;

	whole = manifest_new(folder, board->part_of->id);
	for (size_t i = 0; i < board->part_of->traces->len; i++) {
		const struct tr_manifest_trace *planned = board->part_of->traces->pdata[i];

		if (!planned->path || !tr_path_is_contained(planned->path))
			return NULL;
		tr_joined_add_trace(whole, planned->machine, planned->machine)->path =
			g_strdup(planned->path);
		in_place |= g_str_equal(planned->path, name);
	}
	if (!in_place)
		return NULL;

	lock = lock_folder(folder);
	return keep_failures(whole, error) && publish(whole, true, wait, error) ?
		       g_steal_pointer(&whole) :
		       NULL;
}

bool tr_boards_check_all_there(const tr_manifest *manifest, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autofree char *list = NULL;

	for (size_t i = 0; manifest->traces && i < manifest->traces->len; i++) {
		const struct tr_manifest_trace *entry = manifest->traces->pdata[i];

		if (entry->failure)
			g_ptr_array_add(names, entry->machine);
	}
	if (!names->len)
		return true;

	list = tr_strings_join_new(names, ", ");
	return tr_fail(error, TR_ERROR_RECORD, "%s failed, and the trace has only the other boards",
		       list);
}
