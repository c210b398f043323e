/* SPDX-License-Identifier: MIT */
#include "analysis/track.h"

#include "base/registry.h"

#include <glib.h>

const struct tr_track_type *tr_kinds[TR_MAX_TRACK_TYPES + 1];
const struct tr_track_type *tr_latency_types[TR_MAX_TRACK_TYPES + 1];
const char *tr_latency_kinds[TR_MAX_TRACK_TYPES + 1];

static int compare_types(const void *left, const void *right)
{
	const struct tr_track_type *a = *(void *const *)left, *b = *(void *const *)right;
	unsigned int x = a->order ?: UINT_MAX, y = b->order ?: UINT_MAX;

	return x != y ? (x < y ? -1 : 1) : strcmp(a->name, b->name);
}

/* Runs before main(), because tables of parameters point at tr_latency_kinds. */
__attribute__((constructor)) static void number_types(void)
{
	size_t count = 0, latencies = 0;

	for (; tr_track_types[count]; count++) {
		g_assert(count < TR_MAX_TRACK_TYPES);
		tr_kinds[count] = tr_track_types[count];
	}
	qsort(tr_kinds, count, sizeof(void *), compare_types);
	for (size_t kind = 0; kind < count; kind++) {
		if (!tr_kind_has(kind, TR_TRACK_LATENCY))
			continue;
		tr_latency_types[latencies] = tr_kinds[kind];
		tr_latency_kinds[latencies++] = tr_kinds[kind]->name;
	}
}

unsigned int tr_track_type_get_kind(const struct tr_track_type *type)
{
	unsigned int kind = 0;

	for (; tr_kinds[kind] != type; kind++)
		g_assert(tr_kinds[kind]);
	return kind;
}

unsigned int tr_track_type_count_args(const struct tr_track_type *type)
{
	unsigned int count = 0;

	while (count < TR_MAX_SPAN_ARGS && type->args[count].name)
		count++;
	return count;
}

int tr_kind_find(const char *name)
{
	for (int kind = 0; tr_kinds[kind]; kind++) {
		if (g_str_equal(tr_kinds[kind]->name, name))
			return kind;
	}
	return -1;
}

const struct tr_track_type *tr_track_type_find(const char *name)
{
	int kind = tr_kind_find(name);

	return kind < 0 ? NULL : tr_kinds[kind];
}

uint64_t tr_kinds_with(enum tr_track_flags flags)
{
	uint64_t kinds = 0;

	for (unsigned int kind = 0; tr_kinds[kind]; kind++)
		kinds |= tr_kind_has(kind, flags) ? TR_BIT(kind) : 0;
	return kinds;
}

uint64_t tr_kinds_of_shape(enum tr_shape shape)
{
	uint64_t kinds = 0;

	for (unsigned int kind = 0; tr_kinds[kind]; kind++)
		kinds |= tr_kinds[kind]->shape == shape ? TR_BIT(kind) : 0;
	return kinds;
}
