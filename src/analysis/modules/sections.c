/* SPDX-License-Identifier: MIT */
/* The track types of what programs mark, and the sections that are open under one key. */
#include "analysis/modules/sections.h"

#include <errno.h>

const struct tr_track_type tr_track_type_section = {
	.name = "section",
	.title = "Sections, as programs marked them",
	.short_title = "Sections",
	.singular = "section",
	.subject = "Section",
	.row_title = "sections",
	.table = "sections",
	.options = "--markers",
	.flags = TR_TRACK_LATENCY | TR_TRACK_NESTS | TR_TRACK_SELF_TIME | TR_TRACK_SUMS |
		 TR_TRACK_MARKED | TR_TRACK_FROM_USER,
};

const struct tr_track_type tr_track_type_counter = {
	.name = "counter",
	.title = "Counters",
	.singular = "counter",
	.subject = "Counter",
	.row_title = "counters",
	.table = "counters",
	.shape = TR_COUNTER,
};

const struct tr_track_type tr_track_type_instant = {
	.name = "instant",
	.title = "Instants",
	.singular = "instant",
	.subject = "Text",
	.table = "instants",
	.shape = TR_INSTANTS,
	.flags = TR_TRACK_MARKED,
};

bool tr_section_parse_number(struct tr_str text, uint64_t *number)
{
	size_t length = tr_str_len(text);
	char digits[32], *end;

	if (!length || length >= sizeof(digits))
		return false;
	memcpy(digits, text.data, length);
	digits[length] = '\0';
	errno = 0;
	*number = g_ascii_strtoull(digits, &end, g_str_has_prefix(digits, "0x") ? 16 : 10);
	return !*end && !errno;
}

uint64_t tr_section_key_of(struct tr_str text)
{
	size_t length = tr_str_len(text);
	uint64_t key;

	if (tr_section_parse_number(text, &key))
		return key;

	/* FNV-1a. */
	key = UINT64_C(0xcbf29ce484222325);
	for (size_t i = 0; i < length; i++)
		key = (key ^ (uint8_t)text.data[i]) * UINT64_C(0x100000001b3);
	return key;
}

static uint64_t numbered_key(uint64_t key, uint64_t number)
{
	return key + number * UINT64_C(0xd6e8feb86659fd93);
}

struct tr_slice *tr_section_get(struct tr_pass *pass, const struct tr_track *track, uint64_t key,
				uint64_t number)
{
	return tr_slice_find_on(pass, track, numbered_key(key, number));
}

/* The first keeps the count of the others, so that a gap, which ends them all, also resets it. */
uint64_t tr_section_count(struct tr_pass *pass, const struct tr_track *track, uint64_t key)
{
	const struct tr_slice *first = tr_section_get(pass, track, key, 0);

	return first ? first->note + 1 : 0;
}

struct tr_slice *tr_section_push(struct tr_pass *pass, uint64_t key, struct tr_span span)
{
	uint64_t number = tr_section_count(pass, span.track, key);
	struct tr_slice *slice = span.track ? tr_slice_begin(pass, &tr_track_type_section,
							     numbered_key(key, number), span) :
					      NULL;

	if (slice)
		tr_section_get(pass, span.track, key, 0)->note = number;
	return slice;
}

bool tr_section_pop(struct tr_pass *pass, const struct tr_track *track, uint64_t key)
{
	uint64_t count = tr_section_count(pass, track, key);

	if (!count)
		return false;
	tr_section_get(pass, track, key, 0)->note -= count > 1;
	tr_slice_end(pass, tr_section_get(pass, track, key, count - 1));
	return true;
}

struct tr_span tr_pass_get_moment(const struct tr_pass *pass)
{
	return (struct tr_span){ .start_ns = pass->event->ts_ns,
				 .end_ns = pass->event->ts_ns,
				 .thread = pass->thread,
				 .cpu = pass->event->cpu };
}
