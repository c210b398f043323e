#include "query/json-text.h"
#include "base/digits.h"

#include <inttypes.h>
#include <math.h>

/* Returns the bytes taken. */
static size_t append_json_special(GString *out, const char *text)
{
	gunichar c = g_utf8_get_char_validated(text, -1);

	if (!g_unichar_validate(c)) {
		g_string_append_printf(out, "\\\\x%02x", (unsigned char)*text);
		return 1;
	}

	if (c == '"' || c == '\\')
		g_string_append(out, c == '"' ? "\\\"" : "\\\\");
	else if (c < 0xa0 || c == 0x2028 || c == 0x2029)
		g_string_append_printf(out, "\\u%04x", c);
	else
		g_string_append_unichar(out, c);
	return g_utf8_next_char(text) - text;
}

void tr_string_append_json(GString *out, const char *text)
{
	g_string_append_c(out, '"');
	while (*text) {
		size_t plain = 0;

		while (text[plain] >= ' ' && text[plain] <= '~' && text[plain] != '"' &&
		       text[plain] != '\\')
			plain++;
		g_string_append_len(out, text, (gssize)plain);
		text += plain;
		if (*text)
			text += append_json_special(out, text);
	}
	g_string_append_c(out, '"');
}

static void append_json_value(GString *out, const struct tr_field *field)
{
	if (field->type == TR_FIELD_STRING)
		tr_string_append_json(out, field->s);
	else if (field->type == TR_FIELD_ADDRESS)
		g_string_append_printf(out, "\"0x%" PRIx64 "\"", field->u);
	else if (field->type == TR_FIELD_UINT || (field->type == TR_FIELD_INT && field->i >= 0))
		tr_append_uint(out, field->u, ' ', 0);
	else if (field->type == TR_FIELD_DOUBLE && !isfinite(field->d))
		g_string_append(out, "null");
	else
		tr_field_append_value(field, out);
}

void tr_fields_append_json(GString *out, struct tr_cursor *cursor, const struct tr_event *event)
{
	const struct tr_field *fields;
	size_t count = tr_cursor_get_fields(cursor, event, &fields);

	g_string_append_c(out, '{');
	for (size_t i = 0; i < count; i++) {
		if (i)
			g_string_append_c(out, ',');
		tr_string_append_json(out, fields[i].name);
		g_string_append_c(out, ':');
		append_json_value(out, &fields[i]);
	}
	g_string_append_c(out, '}');
}

void tr_numbers_append_json(GString *out, const int64_t *numbers, size_t count)
{
	char text[TR_MAX_NUMBERS * 21], *end = text + sizeof(text), *start = end;

	g_assert(count <= TR_MAX_NUMBERS);
	while (count--) {
		uint64_t rest =
			numbers[count] < 0 ? -(uint64_t)numbers[count] : (uint64_t)numbers[count];

		do
			*--start = (char)('0' + rest % 10);
		while (rest /= 10);
		if (numbers[count] < 0)
			*--start = '-';
		if (count || out->str[out->len - 1] != '[')
			*--start = ',';
	}
	g_string_append_len(out, start, end - start);
}

static void free_text(json_object *object, void *text)
{
	g_free(text);
}

json_object *tr_json_array_take(GString *text)
{
	json_object *array = json_object_new_array_ext(1);

	json_object_set_serializer(array, json_object_userdata_to_json_string,
				   g_string_free(g_string_append_c(text, ']'), false), free_text);
	return array;
}
