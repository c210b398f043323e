/* SPDX-License-Identifier: MIT */
/*
 * The sections that the user defined on opening the trace. Each begin is paired with the next end
 * that has its key, so one frame ends the wait of every input before it.
 */
#include "analysis/modules/sections.h"
#include "trace/defined-sections.h"

G_STATIC_ASSERT(TR_MAX_SECTION_CONDITIONS + 1 <= TR_MAX_BOUND_FIELDS);

/*
 * Whether text fits a pattern in which * stands for any text. `starred` gets what the last * stands
 * for, which is as much as it can be.
 */
static bool fits(const char *pattern, const char *text, struct tr_str *starred)
{
	const char *star = strchr(pattern, '*'), *end = text + strlen(text);
	size_t length;

	if (!star)
		return g_str_equal(pattern, text);
	if (strncmp(pattern, text, star - pattern) != 0)
		return false;

	text += star - pattern;
	for (pattern = star + 1; (star = strchr(pattern, '*')); pattern = star + 1) {
		text = memmem(text, end - text, pattern, star - pattern);
		if (!text)
			return false;
		text += star - pattern;
	}
	length = strlen(pattern);
	if ((size_t)(end - text) < length || !g_str_equal(end - length, pattern))
		return false;
	*starred = (struct tr_str){ text, (uint32_t)(end - length - text) };
	return true;
}

static bool has_value(struct tr_pass *pass, const struct tr_field *field, const char *name,
		      const char *value)
{
	const struct tr_defined_section *section = pass->want->data;
	struct tr_str starred;
	uint64_t number;

	if (field->type == TR_FIELD_STRING)
		return fits(value, field->s, &starred);
	if (field->type == TR_FIELD_DOUBLE)
		return field->d == g_ascii_strtod(value, NULL);
	if (tr_section_parse_number(tr_str_of(value), &number))
		return field->u == number;
	tr_pass_note(pass,
		     "The section %s asks for %s=%s, but in %s events that field is a number.",
		     section->name, name, value, pass->event->type->name);
	return false;
}

/* The value of "name=value" among the words of a marker; absent if there is none. */
static struct tr_str find_value(const char *text, const char *name)
{
	static const char separators[] = " \t,;|()";
	size_t length = strlen(name);

	for (const char *at = text; (at = strstr(at, name)); at++) {
		if (at[length] == '=' && (at == text || strchr(separators, at[-1])))
			return (struct tr_str){ at + length + 1,
						(uint32_t)strcspn(at + length + 1, separators) };
	}
	return tr_str_of(NULL);
}

static bool note_missing(struct tr_pass *pass, const struct tr_section_point *point,
			 const char *field)
{
	const struct tr_defined_section *section = pass->want->data;

	tr_pass_note(pass, "The section %s leaves out the %s %s that have no field %s.",
		     section->name, point->marker ?: pass->event->type->name,
		     point->marker ? "markers" : "events", field);
	return false;
}

/* For a key that is not among the event's own fields. */
static bool get_common_key(struct tr_pass *pass, const struct tr_section_point *point,
			   uint64_t *key)
{
	if (g_str_equal(point->key, "thread") && pass->thread)
		*key = (uint64_t)pass->thread->tid;
	else if (g_str_equal(point->key, "cpu") && pass->event->cpu != TR_NO_CPU)
		*key = (uint64_t)pass->event->cpu;
	else
		return note_missing(pass, point, point->key);
	return true;
}

/* These say whether the event is the point's, and give its key. */
static bool match_marker(struct tr_pass *pass, const struct tr_section_point *point, uint64_t *key)
{
	struct tr_str raw = pass->event->marker.text, value = { 0 };
	g_autofree char *text = g_strchomp(g_strndup(raw.data ?: "", tr_str_len(raw)));

	if (!fits(point->marker, text, &value))
		return false;
	if (!point->key)
		return true;
	if (!g_str_equal(point->key, "*"))
		value = find_value(text, point->key);
	if (!value.data)
		return get_common_key(pass, point, key);
	*key = tr_section_key_of(value);
	return true;
}

static bool match_event(struct tr_pass *pass, const struct tr_section_point *point,
			const struct tr_field *args, uint64_t *key)
{
	for (size_t i = 0; point->fields[i]; i++, args++) {
		if (!args->name)
			return note_missing(pass, point, point->fields[i]);
		if (!has_value(pass, args, point->fields[i], point->values[i]))
			return false;
	}
	if (!point->key)
		return true;
	if (!args->name)
		return get_common_key(pass, point, key);
	*key = args->type == TR_FIELD_STRING ? tr_section_key_of(tr_str_of(args->s)) : args->u;
	return true;
}

/* The section's track, if the event is the point's. */
static const struct tr_track *match(struct tr_pass *pass, const struct tr_section_point *point,
				    const struct tr_field *args, uint64_t *key)
{
	const struct tr_defined_section *section = pass->want->data;
	const struct tr_track_type *type = &tr_track_type_section;

	*key = 0;
	if (point->marker ? !match_marker(pass, point, key) : !match_event(pass, point, args, key))
		return NULL;
	return tr_pass_get_track(pass, type, TR_NO_TID,
				 tr_pass_intern(pass, type, tr_str_of(section->name)));
}

static void on_begin(struct tr_pass *pass, const struct tr_field *args)
{
	const struct tr_defined_section *section = pass->want->data;
	uint64_t key;
	const struct tr_track *track = match(pass, &section->begin, args, &key);

	if (track)
		tr_section_push(pass, key, (struct tr_span){ .track = track, .name = track->name });
}

static void on_end(struct tr_pass *pass, const struct tr_field *args)
{
	const struct tr_defined_section *section = pass->want->data;
	uint64_t key;
	const struct tr_track *track = match(pass, &section->end, args, &key);

	while (tr_section_pop(pass, track, key))
		continue;
}

static struct tr_want want_of(const struct tr_defined_section *section, bool begin)
{
	const struct tr_section_point *point = begin ? &section->begin : &section->end;
	struct tr_want want = { .event = point->event,
				.kind = TR_EVENT_MARKER,
				.handle = begin ? on_begin : on_end,
				.data = section };
	size_t count = 0;

	for (; point->fields[count]; count++)
		want.fields[count] = point->fields[count];
	want.fields[count] = point->key;
	return want;
}

static struct tr_want *wants_new(const struct tr_trace *trace)
{
	const GPtrArray *sections = tr_trace_get_defined_sections(trace);
	struct tr_want *wants = g_new0(struct tr_want, 2 * (size_t)sections->len + 1);

	/* The end comes first, so that from an event to the same event is to the next one. */
	for (size_t i = 0; i < sections->len; i++) {
		wants[2 * i] = want_of(sections->pdata[i], false);
		wants[2 * i + 1] = want_of(sections->pdata[i], true);
	}
	return wants;
}

const struct tr_module tr_module_defined = {
	.wants_new = wants_new,
};
