/* SPDX-License-Identifier: MIT */
#include "trace/merge/parts.h"

#include "base/file.h"
#include "base/json-file.h"
#include "trace/clock.h"

/* clang-format off */
static const struct tr_mapping snapshot_mapping = TR_MAPPING(struct tr_part_snapshot,
	{ TR_MEMBER(struct tr_part_snapshot, reading_ns), .required = true, .always = true },
	{ TR_MEMBER(struct tr_part_snapshot, offset_ns), .required = true, .always = true },
	{ TR_MEMBER(struct tr_part_snapshot, error_ns), .always = true });

static const struct tr_mapping repeat_mapping = TR_MAPPING(struct tr_part_repeat,
	{ TR_MEMBER(struct tr_part_repeat, event), .required = true },
	{ TR_MEMBER(struct tr_part_repeat, from_ns), .required = true, .always = true },
	{ TR_MEMBER(struct tr_part_repeat, to_ns), .required = true, .always = true });

static const struct tr_mapping part_mapping = TR_MAPPING(struct tr_part,
	{ TR_MEMBER(struct tr_part, path), .required = true },
	{ TR_MEMBER(struct tr_part, loss_prefix) },
	{ TR_MEMBER_STRUCTS(struct tr_part, snapshots, &snapshot_mapping) },
	{ TR_MEMBER_STRUCTS(struct tr_part, repeats, &repeat_mapping) },
	{ TR_MEMBER(struct tr_part, machine) },
	{ TR_MEMBER(struct tr_part, aligned_by) },
	{ TR_MEMBER(struct tr_part, error_ns) });

static const struct tr_mapping parts_mapping = TR_MAPPING(tr_parts,
	{ TR_MEMBER(tr_parts, schema) },
	{ TR_MEMBER(tr_parts, clock) },
	{ TR_MEMBER_STRUCTS(tr_parts, parts, &part_mapping), .required = true },
	{ TR_MEMBER(tr_parts, within_first) },
	{ TR_MEMBER(tr_parts, from_ns) },
	{ TR_MEMBER(tr_parts, to_ns) },
	{ TR_MEMBER(tr_parts, recorded_apart) },
	{ TR_MEMBER(tr_parts, missing) });
/* clang-format on */

tr_parts *tr_parts_new(const char *clock)
{
	tr_parts *parts = g_new0(tr_parts, 1);

	parts->schema = g_strdup("tracerec.parts/1");
	parts->clock = g_strdup(clock);
	parts->parts = g_ptr_array_new();
	return parts;
}

static bool check_machine(const tr_parts *parts, size_t index, const char *path, GError **error)
{
	const struct tr_part *part = parts->parts->pdata[index];

	for (size_t i = 0; i < index; i++) {
		const struct tr_part *earlier = parts->parts->pdata[i];

		if (!earlier->machine != !part->machine)
			return tr_fail(error, TR_ERROR_DAMAGED,
				       "%s must name the machine of every part, or of none", path);
		if (part->machine && g_str_equal(earlier->machine, part->machine))
			return tr_fail(error, TR_ERROR_DAMAGED,
				       "%s names the machine '%.200s' twice", path, part->machine);
	}
	return true;
}

static bool check(const tr_parts *parts, const char *path, GError **error)
{
	if (!parts->parts->len || parts->parts->len > TR_MAX_PARTS)
		return tr_fail(error, TR_ERROR_DAMAGED, "%s must list from 1 to %d parts", path,
			       TR_MAX_PARTS);

	for (size_t i = 0; i < parts->parts->len; i++) {
		const struct tr_part *part = parts->parts->pdata[i];

		if (!tr_path_is_contained(part->path))
			return tr_fail(error, TR_ERROR_DAMAGED,
				       "%s names '%.200s', which is not inside its folder", path,
				       part->path);
		if (!check_machine(parts, i, path, error))
			return false;
	}
	return true;
}

tr_parts *tr_parts_read(const char *path, GError **error)
{
	g_autoptr(GError) cause = NULL;
	g_autoptr(json_object) document = tr_json_file_read(path, &cause);
	g_autoptr(tr_parts) parts = NULL;

	if (!document) {
		tr_fail(error, TR_ERROR_DAMAGED, "%s", cause->message);
		return NULL;
	}
	if (tr_json_check_schema(document, "parts/1", error))
		parts = tr_mapping_read(&parts_mapping, document, NULL, error);
	return parts && check(parts, path, error) ? g_steal_pointer(&parts) : NULL;
}

bool tr_parts_write(const tr_parts *parts, const char *dir, GError **error)
{
	g_autofree char *path = g_build_filename(dir, TR_PARTS_FILE, NULL);
	g_autoptr(json_object) document = tr_mapping_write(&parts_mapping, parts);

	return tr_json_file_write(path, document, 0666, error);
}

void tr_parts_free(tr_parts *parts)
{
	tr_mapping_free(&parts_mapping, parts);
}

struct tr_part *tr_parts_add(tr_parts *parts, const char *path, const char *loss_prefix)
{
	struct tr_part *part = g_new0(struct tr_part, 1);

	part->path = g_strdup(path);
	part->loss_prefix = g_strdup(loss_prefix);
	g_ptr_array_add(parts->parts, part);
	return part;
}

void tr_parts_remove_last(tr_parts *parts)
{
	tr_mapping_free(&part_mapping,
			g_ptr_array_steal_index(parts->parts, parts->parts->len - 1));
}

void tr_part_add_snapshot(struct tr_part *part, struct tr_part_snapshot snapshot)
{
	if (!part->snapshots)
		part->snapshots = g_ptr_array_new();
	g_ptr_array_add(part->snapshots, g_memdup2(&snapshot, sizeof(snapshot)));
}

void tr_part_add_repeat(struct tr_part *part, const char *event, int64_t from_ns, int64_t to_ns)
{
	struct tr_part_repeat repeat = { NULL, g_strdup(event), from_ns, to_ns };

	if (!part->repeats)
		part->repeats = g_ptr_array_new();
	g_ptr_array_add(part->repeats, g_memdup2(&repeat, sizeof(repeat)));
}

void tr_part_get_clock(const struct tr_part *part, struct tr_clock *clock)
{
	clock->drifts = true;
	for (size_t i = 0; part->snapshots && i < part->snapshots->len; i++) {
		const struct tr_part_snapshot *stored = part->snapshots->pdata[i];

		tr_clock_add_snapshot(
			clock, (struct tr_clock_snapshot){ .reading = MAX(stored->reading_ns, 0),
							   .offset_ns = stored->offset_ns });
	}
	tr_clock_sort(clock);
}

const char *tr_part_get_cause(const struct tr_part *part, const char *cause)
{
	g_autofree char *named =
		g_strdup_printf("%.32s%s", part->loss_prefix ?: "", cause ?: "lost");

	return g_intern_string(named);
}

static int64_t convert_time(const struct tr_clock *clock, int64_t ns)
{
	return ns < 0 ? ns : (int64_t)tr_clock_convert(clock, ns);
}

void tr_part_add_loss(const struct tr_part *part, const struct tr_loss *loss, struct tr_loss *sum)
{
	struct tr_clock clock = { 0 };

	tr_part_get_clock(part, &clock);
	sum->known &= loss->known;
	sum->lower_bound |= loss->lower_bound;
	for (size_t i = 0; i < tr_loss_count_details(loss); i++) {
		const struct tr_loss_detail *detail = tr_loss_get_detail(loss, i);

		tr_loss_add_range(sum, tr_part_get_cause(part, detail->cause), detail->cpu,
				  detail->events, convert_time(&clock, detail->from_ns),
				  convert_time(&clock, detail->to_ns));
	}
	tr_clock_clear(&clock);
}
