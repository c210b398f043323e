/* SPDX-License-Identifier: MIT */
/*
 * Text written to trace_marker. Android's forms make sections, counters and instants:
 *
 *	B|pid|name		E or E|pid		nested, on the writing thread
 *	S|pid|name|cookie	F|pid|name|cookie	on a track of that name in the process
 *	C|pid|name|value	I|pid|name
 *
 * Any other text, and half of a pair whose other half is missing, is an instant.
 */
#include "analysis/module.h"

#define MAX_BYTES 4096 /* the kernel's limit on one write */

const struct tr_track_type tr_track_type_section = {
	.name = "section",
	.title = "Sections, as programs marked them",
	.short_title = "Sections",
	.singular = "section",
	.subject = "Section",
	.row_title = "sections",
	.options = "--markers",
	.flags = TR_TRACK_LATENCY | TR_TRACK_NESTS | TR_TRACK_SELF_TIME | TR_TRACK_SUMS |
		 TR_TRACK_MARKED,
};

const struct tr_track_type tr_track_type_counter = {
	.name = "counter",
	.title = "Counters",
	.singular = "counter",
	.subject = "Counter",
	.row_title = "counters",
	.shape = TR_COUNTER,
};

const struct tr_track_type tr_track_type_instant = {
	.name = "instant",
	.title = "Instants",
	.singular = "instant",
	.subject = "Text",
	.shape = TR_INSTANTS,
	.flags = TR_TRACK_MARKED,
};

/* "X|pid|rest". */
struct marker {
	char form; /* 0 if the text has another shape */
	int32_t pid;
	const char *rest;
};

static struct marker parse(const char *text)
{
	size_t digits = text[0] && text[1] == '|' ? strspn(text + 2, "0123456789") : 0;

	if (text[0] == 'E' && (!text[1] || text[1] == '|'))
		return (struct marker){ 'E', TR_NO_TID, text };
	if (!digits || text[2 + digits] != '|')
		return (struct marker){ 0, TR_NO_TID, text };
	return (struct marker){ text[0], (int32_t)MIN(strtoull(text + 2, NULL, 10), INT32_MAX),
				text + 3 + digits };
}

static struct tr_span moment(const struct tr_pass *pass)
{
	return (struct tr_span){ .start_ns = pass->event->ts_ns,
				 .end_ns = pass->event->ts_ns,
				 .thread = pass->thread,
				 .cpu = pass->event->cpu };
}

/* The track that the text up to the next bar names, and the text after that; NULL without a bar. */
static const struct tr_track *get_track(struct tr_pass *pass, const struct tr_track_type *type,
					struct marker marker, const char **after)
{
	const char *bar = strchr(marker.rest, '|');

	if (!bar)
		return NULL;
	*after = bar + 1;
	return tr_pass_get_track(
		pass, type, marker.pid,
		tr_pass_intern(pass, type, (struct tr_str){ marker.rest, bar - marker.rest }));
}

/* FNV-1a, since a cookie need not be a number. */
static uint64_t key_of(const char *cookie)
{
	uint64_t key = UINT64_C(0xcbf29ce484222325);

	for (; *cookie; cookie++)
		key = (key ^ (uint8_t)*cookie) * UINT64_C(0x100000001b3);
	return key;
}

/* These return whether the marker had its meaning. */
static bool begin_nested(struct tr_pass *pass, const char *name)
{
	const struct tr_track_type *type = &tr_track_type_section;
	struct tr_span span = { .name = tr_pass_intern(pass, type, tr_str_of(name)) };

	return pass->thread && pass->thread->tid && tr_slice_begin(pass, type, 0, span);
}

static bool end_nested(struct tr_pass *pass)
{
	struct tr_slice *open = tr_slice_get_innermost(pass, &tr_track_type_section, pass->thread);

	tr_slice_end(pass, open);
	return open;
}

static bool follow_async(struct tr_pass *pass, struct marker marker)
{
	const char *cookie = "";
	const struct tr_track *track = get_track(pass, &tr_track_type_section, marker, &cookie);
	struct tr_slice *open = tr_slice_find_on(pass, track, key_of(cookie));

	if (marker.form == 'F') {
		tr_slice_end(pass, open);
		return open;
	}
	return track && !open &&
	       tr_slice_begin(pass, &tr_track_type_section, key_of(cookie),
			      (struct tr_span){ .track = track, .name = track->name });
}

static bool set_counter(struct tr_pass *pass, struct marker marker)
{
	struct tr_span span = moment(pass);
	const char *value = "";
	char *end;

	span.track = get_track(pass, &tr_track_type_counter, marker, &value);
	span.value = g_ascii_strtod(value, &end);
	if (end == value || !span.track)
		return false;
	span.name = span.track->name;
	tr_pass_deliver(pass, &tr_track_type_counter, span);
	return true;
}

static bool follow(struct tr_pass *pass, struct marker marker)
{
	switch (marker.form) {
	case 'B':
		return begin_nested(pass, marker.rest);
	case 'E':
		return end_nested(pass);
	case 'S':
	case 'F':
		return follow_async(pass, marker);
	case 'C':
		return set_counter(pass, marker);
	default:
		return false;
	}
}

static void on_marker(struct tr_pass *pass, const struct tr_field *args)
{
	struct tr_str raw = pass->event->marker.text;
	size_t length = MIN(tr_str_len(raw), MAX_BYTES);
	struct tr_span instant = moment(pass);
	char text[MAX_BYTES + 1];
	struct marker marker;

	memcpy(text, length ? raw.data : "", length);
	text[length] = '\0';
	marker = parse(g_strchomp(text));
	if (follow(pass, marker) || !pass->thread)
		return;

	instant.name = marker.form == 'B' || marker.form == 'I' ? marker.rest : text;
	tr_pass_deliver(pass, &tr_track_type_instant, instant);
}

const struct tr_module tr_module_markers = {
	.wants =
		(const struct tr_want[]){ { .kind = TR_EVENT_MARKER, .handle = on_marker }, { 0 } },
};
