/* SPDX-License-Identifier: MIT */
/*
 * Text written to trace_marker. Android's forms make sections, counters and instants:
 *
 *	B|pid|name		E or E|pid		nested, on the writing thread
 *	S|pid|name|cookie	F|pid|name|cookie	on a track of that name in the process
 *	G|pid|track|name|cookie	H|pid|track|cookie	on that track; one cookie's nest
 *	I|pid|name		N|pid|track|name	an instant on the thread, or on that track
 *	C|pid|name|value
 *
 * Any other text, and half of a pair whose other half is missing, is an instant. Display, GPU and
 * camera drivers write the same forms as events of their own, with a field for each part.
 *Perfetto's track events and Chrome's JSON come already taken apart: see trace/marker.h.
 */
#include "analysis/modules/sections.h"
#include "trace/marker.h"

#include <math.h>

#define MAX_BYTES 4096 /* the kernel's limit on one write */
#define MAX_PARTS 3

static const char *name_of(struct tr_pass *pass, const struct tr_track_type *type,
			   struct tr_str name)
{
	return tr_pass_intern(pass, type, tr_str_len(name) ? name : tr_str_of("(no name)"));
}

static const struct tr_track *get_track(struct tr_pass *pass, const struct tr_track_type *type,
					const struct tr_marker *marker)
{
	return tr_pass_get_track(pass, type, marker->pid, name_of(pass, type, marker->track));
}

/* Beyond the limit of names tracks are shared, and the two kinds of pair never end each other. */
static uint64_t key_of(const struct tr_marker *marker)
{
	bool nests = marker->form == 'G' || marker->form == 'H';

	return marker->cookie +
	       (tr_section_key_of(marker->track) * 2 + nests + 1) * UINT64_C(0x2545f4914f6cdd1d);
}

/* Its end may be among the events that the marker's writer lost. */
static bool is_before_loss(const struct tr_slice *slice, const struct tr_marker *marker)
{
	return slice && slice->span.start_ns < marker->lost_until_ns;
}

static void drop_before_loss(struct tr_pass *pass, const struct tr_marker *marker)
{
	struct tr_slice *open;

	while (marker->lost_until_ns &&
	       is_before_loss(
		       open = tr_slice_get_innermost(pass, &tr_track_type_section, pass->thread),
		       marker))
		tr_slice_drop(pass, open);
}

/* These return whether the marker had its meaning. */
static bool begin_nested(struct tr_pass *pass, const struct tr_marker *marker)
{
	const struct tr_track_type *type = &tr_track_type_section;

	drop_before_loss(pass, marker);
	if (!pass->thread)
		tr_pass_note(
			pass,
			"Some sections are not measured, because the trace does not say which thread marked them. Record sched_switch too.");
	return tr_slice_begin(pass, type, marker->cookie,
			      (struct tr_span){ .name = name_of(pass, type, marker->name) });
}

static bool end_nested(struct tr_pass *pass, const struct tr_marker *marker)
{
	struct tr_slice *open;

	drop_before_loss(pass, marker);
	open = tr_slice_find(pass, &tr_track_type_section, pass->thread, marker->cookie);
	tr_slice_end(pass, open);
	return open;
}

static bool begin_async(struct tr_pass *pass, const struct tr_marker *marker)
{
	const struct tr_track *track = get_track(pass, &tr_track_type_section, marker);
	uint64_t key = key_of(marker), depth = tr_section_count(pass, track, key);
	struct tr_span span = { .track = track, .depth = (uint16_t)MIN(depth, TR_MAX_DEPTH) };

	/* Android's programs repeat an S, and mean the first. */
	if (depth && marker->form == 'S')
		return false;
	span.name = name_of(pass, &tr_track_type_section, marker->name);
	return tr_section_push(pass, key, span);
}

/* Chrome's programs may end a section before those inside it. False if none has that name. */
static bool bring_to_top(struct tr_pass *pass, const struct tr_track *track, uint64_t key,
			 uint64_t count, const char *name)
{
	uint64_t at = count;

	while (at && count - at < TR_MAX_DEPTH &&
	       tr_section_get(pass, track, key, at - 1)->span.name != name)
		at--;
	if (!at || count - at == TR_MAX_DEPTH)
		return false;
	for (; at < count; at++) {
		struct tr_slice *lower = tr_section_get(pass, track, key, at - 1);
		struct tr_slice *upper = tr_section_get(pass, track, key, at), kept = *lower;

		lower->span = upper->span;
		lower->inner_ns = upper->inner_ns;
		upper->span = kept.span;
		upper->inner_ns = kept.inner_ns;
	}
	return true;
}

static bool end_async(struct tr_pass *pass, const struct tr_marker *marker)
{
	const struct tr_track *track = get_track(pass, &tr_track_type_section, marker);
	uint64_t key = key_of(marker), count = tr_section_count(pass, track, key);
	struct tr_slice *last, *outer;

	if (!count || (marker->ends_by_name &&
		       !bring_to_top(pass, track, key, count,
				     name_of(pass, &tr_track_type_section, marker->name))))
		return false;

	last = tr_section_get(pass, track, key, count - 1);
	if (is_before_loss(last, marker))
		return false;
	outer = count > 1 ? tr_section_get(pass, track, key, count - 2) : NULL;
	if (outer && outer->span.depth < last->span.depth)
		outer->inner_ns += pass->event->ts_ns - last->span.start_ns;
	return tr_section_pop(pass, track, key);
}

static bool set_counter(struct tr_pass *pass, const struct tr_marker *marker)
{
	struct tr_span span = tr_pass_get_moment(pass);

	span.track = get_track(pass, &tr_track_type_counter, marker);
	if (!span.track)
		return false;
	span.name = span.track->name;
	span.value = marker->value;
	tr_pass_deliver(pass, &tr_track_type_counter, span);
	return true;
}

static void add_instant(struct tr_pass *pass, const struct tr_track *track, struct tr_str text)
{
	struct tr_span span = tr_pass_get_moment(pass);
	size_t length = MIN(tr_str_len(text), MAX_BYTES);
	char name[MAX_BYTES + 1];

	memcpy(name, length ? text.data : "", length);
	name[length] = '\0';
	span.name = g_strchomp(name);
	span.track = track;
	if (span.thread || track)
		tr_pass_deliver(pass, &tr_track_type_instant, span);
}

static bool follow(struct tr_pass *pass, const struct tr_marker *marker)
{
	switch (marker->form) {
	case 'B':
		if (!begin_nested(pass, marker))
			add_instant(pass, NULL, marker->name);
		return true;
	case 'E':
		return end_nested(pass, marker);
	case 'S':
	case 'G':
		return begin_async(pass, marker);
	case 'F':
	case 'H':
		return end_async(pass, marker);
	case 'C':
		return set_counter(pass, marker);
	case 'I':
		add_instant(pass, NULL, marker->name);
		return true;
	case 'N':
		add_instant(pass, get_track(pass, &tr_track_type_instant, marker), marker->name);
		return true;
	default:
		return false;
	}
}

/* The first parts of the text, between bars. Returns how many there are. */
static size_t split(const char *text, struct tr_str parts[MAX_PARTS])
{
	size_t count = 0;

	while (count < MAX_PARTS) {
		size_t length = strcspn(text, "|");

		parts[count++] = (struct tr_str){ text, (uint32_t)length };
		if (!text[length])
			break;
		text += length + 1;
	}
	return count;
}

static bool parse_value(struct tr_str text, double *value)
{
	char *end;

	*value = g_ascii_strtod(text.data, &end);
	return end != text.data && end + strspn(end, " ") == text.data + text.size &&
	       isfinite(*value);
}

/* Fills in what follows "X|pid|". False if that does not fit the form. */
static bool parse_parts(struct tr_marker *marker, const char *rest)
{
	struct tr_str parts[MAX_PARTS];
	size_t count = split(rest, parts);

	marker->track = marker->name = parts[0];
	switch (marker->form) {
	case 'B':
		marker->name = tr_str_of(rest);
		return true;
	case 'I':
		return true;
	case 'C':
		return count > 1 && parse_value(parts[1], &marker->value);
	case 'S':
	case 'F':
		marker->cookie = count > 1 ? tr_section_key_of(parts[1]) : 0;
		return count > 1;
	case 'G':
	case 'H':
	case 'N':
		marker->name = parts[count > 1];
		marker->cookie = tr_section_key_of(parts[count - 1]);
		return count > (marker->form == 'G' ? 2 : 1);
	default:
		return false;
	}
}

static struct tr_marker parse(const char *text)
{
	struct tr_marker marker = { .form = text[0] };
	size_t digits = text[0] && text[1] == '|' ? strspn(text + 2, "-0123456789") : 0;

	if (text[0] == 'E' && (text[1] == '|' || !text[1 + strspn(text + 1, " ")]))
		return marker;
	if (!text[0] || text[1] != '|' || text[2 + digits] != '|' ||
	    !parse_parts(&marker, text + 3 + digits))
		return (struct tr_marker){ 0 };
	marker.pid = (int32_t)CLAMP(g_ascii_strtoll(text + 2, NULL, 10), TR_NO_TID, INT32_MAX);
	return marker;
}

static void on_marker(struct tr_pass *pass, const struct tr_field *args)
{
	struct tr_str raw = pass->event->marker.text;
	size_t length = MIN(tr_str_len(raw), MAX_BYTES);
	char text[MAX_BYTES + 1];
	struct tr_marker marker;

	if (pass->event->marker.parts) {
		follow(pass, pass->event->marker.parts);
		return;
	}

	while (length && (raw.data[length - 1] == '\n' || raw.data[length - 1] == '\r'))
		length--;
	memcpy(text, length ? raw.data : "", length);
	text[length] = '\0';
	marker = parse(text);
	if (!follow(pass, &marker))
		add_instant(pass, NULL, raw);
}

/* Drivers differ in what they call the fields. */
enum { PID, VALUE, NAME, TRACE_NAME, FUNCTION_NAME, TYPE, TRACE_TYPE, BEGIN };

static struct tr_str text_of(const struct tr_field *field)
{
	return tr_str_of(field->name && field->type == TR_FIELD_STRING ? field->s : NULL);
}

static int64_t number_of(const struct tr_field *field)
{
	return field->type == TR_FIELD_STRING ? field->s[0] : field->i;
}

static void follow_driver(struct tr_pass *pass, const struct tr_field *args, char form,
			  struct tr_str name)
{
	struct tr_marker marker = { .form = form, .track = name, .name = name };
	int64_t pid = args[PID].name ? number_of(&args[PID]) : TR_NO_TID;

	marker.pid = (int32_t)CLAMP(pid, TR_NO_TID, INT32_MAX);
	marker.cookie = form == 'B' || form == 'E' ? 0 : (uint64_t)number_of(&args[VALUE]);
	marker.value = (double)number_of(&args[VALUE]);
	follow(pass, &marker);
}

static void on_driver_mark(struct tr_pass *pass, const struct tr_field *args)
{
	char form = (char)(number_of(&args[TYPE]) ?: number_of(&args[TRACE_TYPE]));
	struct tr_str name = { 0 };

	for (int i = NAME; i <= FUNCTION_NAME && !name.size; i++)
		name = text_of(&args[i]);
	if (!form && args[BEGIN].name)
		form = number_of(&args[BEGIN]) ? 'B' : 'E';
	if (form)
		follow_driver(pass, args, form, name);
	else if (pass->event->kind != TR_EVENT_MARKER)
		tr_pass_note(
			pass,
			"%s events have no field that tells a begin from an end, so they make no sections.",
			pass->event->type->name);
}

static void on_driver_counter(struct tr_pass *pass, const struct tr_field *args)
{
	if (args[NAME].name && args[VALUE].name)
		follow_driver(pass, args, 'C', text_of(&args[NAME]));
}

/* The event "0" of Samsung's kernels, which Perfetto calls "zero", has a bit for each form. */
static void on_flagged_mark(struct tr_pass *pass, const struct tr_field *args)
{
	int64_t flag = number_of(&args[NAME + 1]);

	if (flag & 7)
		follow_driver(pass, args,
			      flag & 1 ? 'B' :
			      flag & 2 ? 'E' :
					 'C',
			      text_of(&args[NAME]));
}

const struct tr_module tr_module_markers = {
	.wants =
		(const struct tr_want[]){
			{ .kind = TR_EVENT_MARKER, .handle = on_marker },
			{ "*tracing_mark_write",
			  { "pid", "value", "name", "trace_name", "func_name", "type", "trace_type",
			    "trace_begin" },
			  .handle = on_driver_mark },
			{ "*_trace_counter",
			  { "pid", "value", "counter_name" },
			  .handle = on_driver_counter },
			{ "0", { "pid", "value", "name", "flag" }, .handle = on_flagged_mark },
			{ "zero", { "pid", "value", "name", "flag" }, .handle = on_flagged_mark },
			{ 0 },
		},
};
