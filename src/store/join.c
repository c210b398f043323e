/* SPDX-License-Identifier: MIT */
#include "store/join.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/text.h"
#include "config.h"
#include "store/copy.h"
#include "store/joined.h"
#include "store/recording.h"
#include "trace/cut.h"
#include "trace/perf/hotplug.h"
#include "trace/perf/symbols.h"

#define MAX_NAME 60

struct input {
	const struct tr_join_input *given;
	tr_source *source;
	size_t leader; /* the first input of its boot */
	char *machine; /* of a leader */
};

struct join {
	struct input inputs[TR_MAX_PARTS];
	size_t count, machines;
	const char *by;
	const struct tr_wait *wait;
};

static bool is_of_boot(const struct join *join, const struct input *leader,
		       const struct input *input)
{
	const char *boot_id = input->source->info->boot_id;
	g_autofree char *difference = NULL;

	if (input->given->machine)
		return g_str_equal(leader->given->machine, input->given->machine);
	if (input->given->offset_ns.known)
		return false;
	if (boot_id && g_strcmp0(boot_id, leader->source->info->boot_id) == 0)
		return true;
	if (join->by && !g_str_equal(join->by, "clock"))
		return false;

	difference = tr_source_tell_apart_new(leader->source, input->source);
	return !difference;
}

static const char *get_own_name(const struct input *input)
{
	const struct tr_trace_info *info = input->source->info;
	const tr_board_identity *board = info->manifest ? info->manifest->board : NULL;
	const char *name = board && board->name ? board->name : info->hostname;

	return name && *name ? name : NULL;
}

/* Boards that run one image have one host name, and are then called after their files. */
static char *choose_name_new(const struct join *join, size_t index)
{
	const struct input *input = &join->inputs[index];
	const char *name = input->given->machine ?: get_own_name(input);
	g_autofree char *file = g_path_get_basename(input->given->path);
	char *dot = strrchr(file, '.');
	g_autofree char *chosen = NULL;

	for (size_t i = 0; i < join->count && !input->given->machine; i++) {
		if (i != index && join->inputs[i].leader == i &&
		    g_strcmp0(name, get_own_name(&join->inputs[i])) == 0)
			name = NULL;
	}
	if (dot && dot != file)
		*dot = '\0';
	chosen = tr_text_printable_new(name ?: file);
	for (size_t i = 0; i < index; i++) {
		if (g_strcmp0(join->inputs[i].machine, chosen) == 0)
			return g_strdup_printf("%s-%zu", chosen, index + 1);
	}
	return g_steal_pointer(&chosen);
}

static void find_machines(struct join *join)
{
	for (size_t i = 0; i < join->count; i++) {
		struct input *input = &join->inputs[i];

		while (input->leader < i &&
		       (join->inputs[input->leader].leader != input->leader ||
			!is_of_boot(join, &join->inputs[input->leader], input)))
			input->leader++;
		join->machines += input->leader == i;
	}
	for (size_t i = 0; i < join->count; i++) {
		if (join->inputs[i].leader == i)
			join->inputs[i].machine = choose_name_new(join, i);
	}
}

const char *tr_join_choose_folder(const char *machine, GPtrArray *taken)
{
	static const char *const reserved[] = { "", "work", "ctf", "sha256sums", NULL };
	g_autofree char *base = g_ascii_strdown(machine, (gssize)MIN(strlen(machine), MAX_NAME));
	char *name;

	g_strcanon(base, G_CSET_a_2_z G_CSET_DIGITS "-", '_');
	name = g_strdup(base);
	for (int n = 2; g_strv_contains(reserved, name) || tr_strings_contain(taken, name); n++) {
		g_free(name);
		name = g_strdup_printf("%s_%d", base, n);
	}
	g_ptr_array_add(taken, name);
	return name;
}

/* Where the trace itself will be, once it has been copied into `folder`. */
static char *place_new(const tr_source *source, const char *folder)
{
	g_autofree char *name = g_path_get_basename(source->info->path);

	if (source->info->recording)
		return g_strdup(folder);
	if (g_file_test(source->info->path, G_FILE_TEST_IS_DIR))
		return g_build_filename(folder, "ctf", NULL);
	return g_build_filename(folder, tr_path_is_contained(name) ? name : "trace", NULL);
}

/* A perf.data takes its names from files that lie beside it. */
static bool copy_neighbours(const char *from, const char *to, const struct tr_wait *wait,
			    GError **error)
{
	static const char *const names[] = { TR_PERF_KALLSYMS, TR_PERF_SYMBOLS, TR_PERF_HOTPLUG };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_autofree char *source_dir = g_path_get_dirname(from);
		g_autofree char *target_dir = g_path_get_dirname(to);
		g_autofree char *source = g_build_filename(source_dir, names[i], NULL);
		g_autofree char *target = g_build_filename(target_dir, names[i], NULL);

		if (g_file_test(source, G_FILE_TEST_IS_REGULAR) &&
		    !tr_copy_file(source, target, wait, error))
			return false;
	}
	return true;
}

static bool copy_trace(const struct tr_layout_piece *piece, const char *staging,
		       const struct tr_wait *wait, GError **error)
{
	const struct tr_trace_info *info = piece->source->info;
	g_autofree char *target = g_build_filename(staging, piece->entry->path, NULL);

	if (g_file_test(target, G_FILE_TEST_EXISTS))
		return true;
	if (info->recording)
		return tr_copy_recording(info->recording, target, wait, error);
	if (g_file_test(info->path, G_FILE_TEST_IS_DIR))
		return tr_copy_folder(info->path, target, wait, error);
	return tr_copy_file(info->path, target, wait, error) &&
	       (!g_str_equal(info->format, "perf.data") ||
		copy_neighbours(info->path, target, wait, error));
}

static struct tr_layout_piece piece_new(tr_manifest *manifest, const struct input *input,
					const char *machine, const char *folder)
{
	struct tr_manifest_trace *entry =
		tr_joined_add_trace(manifest, machine, input->given->path);

	entry->path = place_new(input->source, folder);
	return (struct tr_layout_piece){ input->source, entry, input->given->offset_ns };
}

static bool copy_and_publish(const struct join *join, const struct tr_layout *layout,
			     const char *staging, const char *folder, GError **error)
{
	g_autoptr(tr_parts) parts = tr_layout_parts_new(layout, error);

	for (size_t i = 0; parts && i < layout->count; i++) {
		if (!copy_trace(&layout->pieces[i], staging, join->wait, error))
			return false;
	}
	return parts && tr_joined_describe(layout, parts, staging, join->wait, error) &&
	       tr_recording_publish(staging, folder, layout->manifest, join->wait, error);
}

static void warn_if_assumed(tr_manifest *manifest, const struct input *leader,
			    const struct input *input)
{
	g_autofree char *difference = tr_source_tell_apart_new(leader->source, input->source);
	g_autofree char *text = NULL;

	if (difference)
		text = g_strdup_printf("%s and %s were given one name, but %s", leader->given->path,
				       input->given->path, difference);
	else if (!input->given->machine &&
		 (!leader->source->info->boot_id || !input->source->info->boot_id))
		text = g_strdup_printf(
			"%s and %s are taken to be of one boot, since nothing in them differs; if they are not, give each a --name",
			leader->given->path, input->given->path);
	if (text)
		tr_manifest_warn(manifest, text);
}

/* The switches that restate a cut's edges would pass for real ones among another trace's events. */
static bool check_not_cut(const struct input *input, GError **error)
{
	struct tr_cut_range cut = tr_cut_get_range(input->source->trace);

	if (!cut.from_ns && !cut.to_ns)
		return true;

	tr_fail(error, TR_ERROR_USAGE,
		"%s is cut from a longer trace, so it cannot be merged with another of its boot",
		input->given->path);
	return tr_remedy(
		error,
		"merge the whole traces and cut the result; for traces of different machines, give each a --name");
}

static bool join_boot(const struct join *join, size_t leader, tr_manifest *manifest,
		      const char *staging, const char *folder, GError **error)
{
	struct tr_layout_piece pieces[TR_MAX_PARTS];
	struct tr_layout layout = { pieces, .one_boot = true, .manifest = manifest,
				    .by = join->machines == 1 ? join->by : NULL };

	for (size_t i = leader; i < join->count; i++) {
		g_autofree char *number = g_strdup_printf("%zu", layout.count + 1);

		if (join->inputs[i].leader != leader)
			continue;
		if (!check_not_cut(&join->inputs[i], error))
			return false;
		pieces[layout.count++] =
			piece_new(manifest, &join->inputs[i], join->inputs[leader].machine, number);
		if (i != leader)
			warn_if_assumed(manifest, &join->inputs[leader], &join->inputs[i]);
	}
	return copy_and_publish(join, &layout, staging, folder, error);
}

static bool has_followers(const struct join *join, size_t leader)
{
	for (size_t i = leader + 1; i < join->count; i++) {
		if (join->inputs[i].leader == leader)
			return true;
	}
	return false;
}

/* Joins the traces of one machine in its folder, which from then on stands for its leader. */
static bool gather(struct join *join, size_t leader, tr_manifest *whole, const char *staging,
		   const char *name, int64_t *moved_ns, GError **error)
{
	g_autofree char *inner = g_build_filename(staging, "work", name, NULL);
	g_autofree char *folder = g_build_filename(staging, name, NULL);
	g_autofree char *final = g_build_filename(whole->folder, name, NULL);
	g_autoptr(tr_manifest) manifest = tr_join_manifest_new(final);
	struct input *input = &join->inputs[leader];
	tr_source *source;

	if (!join_boot(join, leader, manifest, inner, folder, error))
		return false;
	source = tr_source_open(folder, join->wait, error);
	if (!source)
		return false;

	*moved_ns = ((struct tr_manifest_trace *)manifest->traces->pdata[0])->offset_ns.value;
	tr_string_replace(&source->path, input->given->path);
	tr_source_free(input->source);
	input->source = source;
	for (size_t i = 0; i < manifest->warnings->len; i++)
		tr_manifest_warn(whole, manifest->warnings->pdata[i]);
	return true;
}

static bool join_machines(struct join *join, tr_manifest *manifest, const char *staging,
			  GError **error)
{
	g_autoptr(GPtrArray) taken = g_ptr_array_new_with_free_func(g_free);
	struct tr_layout_piece pieces[TR_MAX_PARTS];
	struct tr_layout layout = { pieces, .by = join->by, .manifest = manifest };
	int64_t first_moved_ns = 0;

	for (size_t i = 0; i < join->count; i++) {
		const char *machine = join->inputs[i].machine;
		const char *name = machine ? tr_join_choose_folder(machine, taken) : NULL;
		struct tr_layout_piece *piece = &pieces[layout.count];
		int64_t moved_ns = 0;

		if (!machine)
			continue;
		if (has_followers(join, i) &&
		    !gather(join, i, manifest, staging, name, &moved_ns, error))
			return false;

		*piece = piece_new(manifest, &join->inputs[i], machine, name);
		if (!layout.count++)
			first_moved_ns = moved_ns;
		if (piece->offset_ns.known)
			piece->offset_ns.value += first_moved_ns - moved_ns;
	}
	return copy_and_publish(join, &layout, staging, manifest->folder, error);
}

tr_manifest *tr_join_manifest_new(const char *folder)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();
	tr_manifest *manifest = g_new0(tr_manifest, 1);

	manifest->schema = g_strdup("tracerec.recording/1");
	manifest->status = g_strdup("complete");
	manifest->id = tr_random_hex_new(12);
	manifest->started = g_date_time_format(now, "%FT%T.%fZ");
	manifest->tracerec = g_strdup(PACKAGE_VERSION);
	manifest->tool = g_strdup("merge");
	manifest->reason = g_strdup("joins traces that were recorded apart");
	manifest->ended_by = g_strdup("recorder");
	manifest->folder = g_canonicalize_filename(folder, NULL);
	manifest->commands = g_ptr_array_new_with_free_func(g_free);
	manifest->warnings = g_ptr_array_new_with_free_func(g_free);
	tr_manifest_reset_traces(manifest);
	return manifest;
}

static bool open_input(struct join *join, const struct tr_join_input *given, GError **error)
{
	struct input *input = &join->inputs[join->count];

	input->given = given;
	input->source = tr_source_open(given->path, join->wait, error);
	if (!input->source)
		return false;

	join->count++;
	if (!input->source->count)
		return tr_fail(error, TR_ERROR_USAGE, "%s has no events, so it overlaps nothing",
			       given->path);
	if (input->source->info->parts->len && !input->source->info->recording) {
		tr_fail(error, TR_ERROR_USAGE, "%s lists parts, but has no manifest", given->path);
		return tr_remedy(error, "give the recording's folder, or the parts themselves");
	}
	return true;
}

static bool run(struct join *join, tr_manifest *manifest, GError **error)
{
	g_autofree char *parent = g_path_get_dirname(manifest->folder);
	g_autofree char *staging = g_strdup_printf("%s/.tracerec-%s", parent, manifest->id);
	bool ok;

	find_machines(join);
	ok = join->machines == 1 ? join_boot(join, 0, manifest, staging, manifest->folder, error) :
				   join_machines(join, manifest, staging, error);
	if (!ok)
		tr_remove_tree(staging, NULL);
	return ok;
}

tr_manifest *tr_join_traces(const struct tr_join_input *inputs, size_t count, const char *by,
			    const char *output, const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_manifest) manifest = tr_join_manifest_new(output);
	struct join join = { .by = by, .wait = wait };
	bool ok = tr_recording_check_free(output, error);

	if (ok && (count < 2 || count > TR_MAX_PARTS))
		ok = tr_fail(error, TR_ERROR_USAGE, "a merge takes from 2 to %d traces, not %zu",
			     TR_MAX_PARTS, count);
	for (size_t i = 0; ok && i < count; i++)
		ok = open_input(&join, &inputs[i], error);
	ok = ok && run(&join, manifest, error);

	for (size_t i = 0; i < join.count; i++) {
		tr_source_free(join.inputs[i].source);
		g_free(join.inputs[i].machine);
	}
	return ok ? g_steal_pointer(&manifest) : NULL;
}
