/* SPDX-License-Identifier: MIT */
#include "trace/merge/align.h"

#include "trace/merge/fit.h"

/* On x86, the kernel adds an offset to the "local" clock to make the other two. */
static const char *get_usual_name(const char *clock, const char *arch)
{
	bool x86 = arch && g_regex_match_simple("^(x86|i.86|amd64)", arch, G_REGEX_RAW, 0);

	if (g_str_equal(clock, "global") || (!x86 && g_str_equal(clock, "local")))
		return TR_CLOCK_OF_LOG;
	return g_str_equal(clock, "monotonic") ? "mono" : clock;
}

bool tr_clocks_are_same(const char *one, const char *other, const char *arch)
{
	return g_str_equal(get_usual_name(one, arch), get_usual_name(other, arch));
}

/* NULL if the trace does not say. */
static const char *get_clock(const tr_source *source)
{
	return g_strcmp0(source->info->clock, "unknown") ? source->info->clock : NULL;
}

static const struct tr_clock_readings *get_readings(const tr_source *source)
{
	const tr_manifest *manifest = source->info->manifest;
	const struct tr_clock_readings *readings = manifest ? manifest->clock_readings : NULL;

	return readings && (!get_clock(source) ||
			    tr_clocks_are_same(readings->clock, get_clock(source),
					       source->info->arch)) ?
		       readings :
		       NULL;
}

static bool by_offset(struct tr_alignment *alignment, struct tr_part *part)
{
	if (alignment->offset_ns.value)
		tr_part_add_snapshot(
			part, (struct tr_part_snapshot){ .offset_ns = alignment->offset_ns.value });
	return alignment->offset_ns.known;
}

static bool by_clock(struct tr_alignment *alignment, struct tr_part *part)
{
	const char *one = get_clock(alignment->anchor), *other = get_clock(alignment->source);
	const char *arch = alignment->anchor->info->arch ?: alignment->source->info->arch;

	if (alignment->by || !alignment->one_boot)
		return alignment->by;

	alignment->may_differ = !one || !other || !tr_clocks_are_same(one, other, arch);
	return !one || !other || tr_clocks_are_same(one, other, NULL);
}

static int by_value(const void *one, const void *other)
{
	uint64_t a = *(const uint64_t *)one, b = *(const uint64_t *)other;

	return (a > b) - (a < b);
}

/* Through the host's clock, which is `between_ns` further on for the anchor's host. */
static void compose(const struct tr_fit *own, int64_t between_ns, const struct tr_fit *anchor,
		    const struct tr_alignment *alignment, struct tr_part *part)
{
	g_autoptr(GArray) bends = g_array_new(false, false, sizeof(uint64_t));
	struct tr_clock to_own = { 0 }, to_anchor = { 0 }, to_host = own->clock;
	uint64_t end_ns = MAX(alignment->source->last_ns, alignment->source->first_ns + 1);

	tr_fit_invert(own, &to_own);
	tr_fit_invert(anchor, &to_anchor);
	to_host.offset_ns = between_ns;
	g_array_append_val(bends, alignment->source->first_ns);
	g_array_append_val(bends, end_ns);
	for (size_t i = 0; own->unsteady && i < own->clock.snapshots->len; i++)
		g_array_append_val(
			bends,
			g_array_index(own->clock.snapshots, struct tr_clock_snapshot, i).reading);
	for (size_t i = 0; anchor->unsteady && i < to_anchor.snapshots->len; i++) {
		uint64_t host_ns =
			g_array_index(to_anchor.snapshots, struct tr_clock_snapshot, i).reading;
		uint64_t own_ns = tr_clock_convert(&to_own, host_ns - (uint64_t)between_ns);

		g_array_append_val(bends, own_ns);
	}

	g_array_sort(bends, by_value);
	for (size_t i = 0; i < bends->len; i++) {
		uint64_t own_ns = g_array_index(bends, uint64_t, i);
		struct tr_clock lifted = to_anchor;
		int64_t anchor_ns;

		if (own_ns < alignment->source->first_ns || own_ns > end_ns)
			continue;
		/* A time before the anchor's boot is negative, and a clock would give 0 for it. */
		lifted.offset_ns = INT64_MAX / 4;
		anchor_ns = (int64_t)tr_clock_convert(&lifted, tr_clock_convert(&to_host, own_ns)) -
			    lifted.offset_ns;
		tr_part_add_snapshot(part,
				     (struct tr_part_snapshot){
					     .reading_ns = (int64_t)own_ns,
					     .offset_ns = (int64_t)((uint64_t)anchor_ns - own_ns),
					     .error_ns = alignment->error_ns.value +
							 alignment->anchor_error_ns.value });
	}
	tr_clock_clear(&to_own);
	tr_clock_clear(&to_anchor);
}

/* Readings that two hosts took, or one before and after its reboot, meet only in UTC. */
static bool through_hosts(struct tr_alignment *alignment, struct tr_part *part, bool one_host)
{
	const struct tr_clock_readings *first = get_readings(alignment->anchor);
	const struct tr_clock_readings *second = get_readings(alignment->source);
	g_auto(tr_fit) anchor = { 0 }, own = { 0 };
	int64_t between_ns = 0;

	if (!tr_fit_init(&anchor, first, alignment->anchor->first_ns, alignment->anchor->last_ns) ||
	    !tr_fit_init(&own, second, alignment->source->first_ns, alignment->source->last_ns))
		return false;
	if (one_host ?
		    !first->host_boot_id || g_strcmp0(first->host_boot_id, second->host_boot_id) :
		    __builtin_sub_overflow(second->host_wall_offset_ns, first->host_wall_offset_ns,
					   &between_ns))
		return false;

	if (one_host) {
		alignment->anchor_error_ns = TR_KNOWN_INT(anchor.error_ns);
		alignment->error_ns = TR_KNOWN_INT(own.error_ns);
	}
	alignment->anchor_round_trip_ns = TR_KNOWN_INT(anchor.round_trip_ns);
	alignment->round_trip_ns = TR_KNOWN_INT(own.round_trip_ns);
	alignment->anchor_unsteady = anchor.unsteady;
	alignment->unsteady = own.unsteady;
	compose(&own, between_ns, &anchor, alignment, part);
	return true;
}

static bool by_readings(struct tr_alignment *alignment, struct tr_part *part)
{
	return through_hosts(alignment, part, true);
}

/* The host's wall clock is preferred, since many boards never set their own. */
static bool get_wall_offset(const tr_source *source, int64_t *offset_ns)
{
	const struct tr_clock_readings *readings = get_readings(source);
	uint64_t middle_ns = source->first_ns / 2 + source->last_ns / 2;
	g_auto(tr_fit) fit = { 0 };

	if (tr_fit_init(&fit, readings, source->first_ns, source->last_ns))
		return !__builtin_add_overflow(
			(int64_t)(tr_clock_convert(&fit.clock, middle_ns) - middle_ns),
			readings->host_wall_offset_ns, offset_ns);

	*offset_ns = source->info->wall_offset_ns;
	return source->info->has_wall_offset;
}

static bool by_wall(struct tr_alignment *alignment, struct tr_part *part)
{
	const struct tr_trace_info *first = alignment->anchor->info;
	const struct tr_trace_info *second = alignment->source->info;
	int64_t anchor_ns = first->wall_offset_ns, own_ns = second->wall_offset_ns, offset_ns;

	/* One boot has one wall clock, which need not be right. */
	if (!alignment->one_boot || !first->has_wall_offset || !second->has_wall_offset) {
		if (through_hosts(alignment, part, false))
			return true;
		if (!get_wall_offset(alignment->anchor, &anchor_ns) ||
		    !get_wall_offset(alignment->source, &own_ns))
			return false;
	}
	if (__builtin_sub_overflow(own_ns, anchor_ns, &offset_ns))
		return false;
	tr_part_add_snapshot(part, (struct tr_part_snapshot){ .offset_ns = offset_ns });
	return true;
}

static bool refuse(const struct tr_alignment *alignment, GError **error)
{
	const tr_source *anchor = alignment->anchor, *source = alignment->source;
	g_autofree char *difference = tr_source_tell_apart_new(anchor, source);
	g_autofree char *why = NULL;

	if (g_strcmp0(alignment->by, "readings") == 0)
		why = g_strdup("they do not both have clock readings from one boot of one host");
	else if (alignment->by)
		why = g_strdup("they do not both tell the wall-clock time");
	else if (alignment->one_boot)
		why = g_strdup_printf(
			"their clocks are '%.40s' and '%.40s', and they do not both have clock readings or the wall-clock time",
			anchor->info->clock, source->info->clock);
	else
		why = g_strdup_printf(
			"they are of different machines or boots%s%s, and do not both have clock readings or the wall-clock time",
			difference ? ", as " : "", difference ?: "");

	tr_fail(error, TR_ERROR_USAGE, "%s cannot be aligned with %s: %s", source->path,
		anchor->path, why);
	return tr_remedy(error, "give --offset, the time to add to the times of %s%s", source->path,
			 alignment->one_boot ? ", or --by clock if the two clocks agree" : "");
}

bool tr_align(struct tr_alignment *alignment, struct tr_part *part, GError **error)
{
	/* From the most exact to the least. */
	static const struct {
		const char *name;
		bool (*try)(struct tr_alignment *alignment, struct tr_part *part);
	} methods[] = { { "offset", by_offset },
			{ "clock", by_clock },
			{ "readings", by_readings },
			{ "wall", by_wall } };

	for (size_t i = 0; i < G_N_ELEMENTS(methods); i++) {
		bool allowed = !i || !alignment->by || g_str_equal(alignment->by, methods[i].name);

		if (allowed && methods[i].try(alignment, part)) {
			alignment->aligned_by = methods[i].name;
			return true;
		}
	}
	return refuse(alignment, error);
}
