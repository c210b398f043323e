/* SPDX-License-Identifier: MIT */
#include "trace/merge/parts.h"

#include "base/file.h"
#include "base/json-file.h"

/* clang-format off */
static const struct tr_mapping snapshot_mapping = TR_MAPPING(struct tr_part_snapshot,
	{ TR_MEMBER(struct tr_part_snapshot, reading_ns), .required = true, .always = true },
	{ TR_MEMBER(struct tr_part_snapshot, offset_ns), .required = true, .always = true },
	{ TR_MEMBER(struct tr_part_snapshot, error_ns), .always = true });

static const struct tr_mapping part_mapping = TR_MAPPING(struct tr_part,
	{ TR_MEMBER(struct tr_part, path), .required = true },
	{ TR_MEMBER(struct tr_part, loss_prefix) },
	{ TR_MEMBER_STRUCTS(struct tr_part, snapshots, &snapshot_mapping) });

static const struct tr_mapping parts_mapping = TR_MAPPING(tr_parts,
	{ TR_MEMBER(tr_parts, schema) },
	{ TR_MEMBER(tr_parts, clock) },
	{ TR_MEMBER_STRUCTS(tr_parts, parts, &part_mapping), .required = true },
	{ TR_MEMBER(tr_parts, within_first) },
	{ TR_MEMBER(tr_parts, from_ns) },
	{ TR_MEMBER(tr_parts, to_ns) });
/* clang-format on */

tr_parts *tr_parts_new(const char *clock)
{
	tr_parts *parts = g_new0(tr_parts, 1);

	parts->schema = g_strdup("tracerec.parts/1");
	parts->clock = g_strdup(clock);
	parts->parts = g_ptr_array_new();
	return parts;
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

const char *tr_part_get_cause(const struct tr_part *part, const char *cause)
{
	g_autofree char *named =
		g_strdup_printf("%.32s%s", part->loss_prefix ?: "", cause ?: "lost");

	return g_intern_string(named);
}

void tr_part_add_loss(const struct tr_part *part, const struct tr_loss *loss, struct tr_loss *sum)
{
	/* Its times would be those of another clock. */
	bool timed = !part->snapshots;

	sum->known &= loss->known;
	sum->lower_bound |= loss->lower_bound;
	for (size_t i = 0; i < tr_loss_count_details(loss); i++) {
		const struct tr_loss_detail *detail = tr_loss_get_detail(loss, i);

		tr_loss_add_range(sum, tr_part_get_cause(part, detail->cause), detail->cpu,
				  detail->events, timed ? detail->from_ns : TR_LOSS_NO_TIME,
				  timed ? detail->to_ns : TR_LOSS_NO_TIME);
	}
}
