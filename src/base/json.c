#include "base/json.h"

#include "base/text.h"

#include <math.h>

json_object *tr_json_string_new(const char *text)
{
	g_autofree char *valid = NULL;

	if (!text)
		return NULL;
	if (g_utf8_validate(text, -1, NULL))
		return json_object_new_string(text);

	valid = tr_text_valid_new(text);
	return json_object_new_string(valid);
}

json_object *tr_json_strings_new(const GPtrArray *strings)
{
	json_object *array = json_object_new_array();

	for (size_t i = 0; strings && i < strings->len; i++)
		tr_json_push_string(array, strings->pdata[i]);
	return array;
}

json_object *tr_json_document_new(const char *schema)
{
	g_autofree char *name = g_strconcat("tracerec.", schema, NULL);
	json_object *document = json_object_new_object();

	tr_json_set_string(document, "schema", name);
	return document;
}

/* json_object_deep_copy() refuses the objects of a file, which carry their line numbers. */
json_object *tr_json_copy(json_object *value)
{
	json_object *copy = NULL;

	if (json_object_is_type(value, json_type_object)) {
		copy = json_object_new_object();
		json_object_object_foreach(value, key, member)
			tr_json_set(copy, key, tr_json_copy(member));
	} else if (json_object_is_type(value, json_type_array)) {
		copy = json_object_new_array();
		for (size_t i = 0; i < tr_json_length(value); i++)
			tr_json_push(copy, tr_json_copy(tr_json_at(value, i)));
	} else if (value) {
		json_object_deep_copy(value, &copy, NULL);
	}
	return copy;
}

void tr_json_set(json_object *object, const char *key, json_object *value)
{
	g_autoptr(json_object) valid = NULL;

	if (!g_utf8_validate(key, -1, NULL)) {
		valid = tr_json_string_new(key);
		key = json_object_get_string(valid);
	}
	json_object_object_add(object, key, value);
}

void tr_json_set_string(json_object *object, const char *key, const char *text)
{
	tr_json_set(object, key, tr_json_string_new(text));
}

void tr_json_set_int(json_object *object, const char *key, int64_t value)
{
	tr_json_set(object, key, json_object_new_int64(value));
}

void tr_json_set_bool(json_object *object, const char *key, bool value)
{
	tr_json_set(object, key, json_object_new_boolean(value));
}

void tr_json_set_number(json_object *object, const char *key, double value, int decimals)
{
	g_autofree char *format = g_strdup_printf("%%.%df", decimals);
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	g_ascii_formatd(text, sizeof(text), format, value);
	tr_json_set(object, key, isfinite(value) ? json_object_new_double_s(value, text) : NULL);
}

void tr_json_push(json_object *array, json_object *value)
{
	json_object_array_add(array, value);
}

void tr_json_push_string(json_object *array, const char *text)
{
	tr_json_push(array, tr_json_string_new(text));
}

json_object *tr_json_set_object(json_object *object, const char *key)
{
	json_object *child = json_object_new_object();

	tr_json_set(object, key, child);
	return child;
}

json_object *tr_json_set_array(json_object *object, const char *key)
{
	json_object *child = json_object_new_array();

	tr_json_set(object, key, child);
	return child;
}

json_object *tr_json_push_object(json_object *array)
{
	json_object *child = json_object_new_object();

	tr_json_push(array, child);
	return child;
}

json_object *tr_json_get(json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

const char *tr_json_get_string(json_object *object, const char *key, const char *fallback)
{
	json_object *value = tr_json_get(object, key);

	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) :
							      fallback;
}

int64_t tr_json_get_int(json_object *object, const char *key, int64_t fallback)
{
	json_object *value = tr_json_get(object, key);

	return json_object_is_type(value, json_type_int) ? json_object_get_int64(value) : fallback;
}

double tr_json_get_number(json_object *object, const char *key, double fallback)
{
	json_object *value = tr_json_get(object, key);
	json_type type = json_object_get_type(value);

	return type == json_type_int || type == json_type_double ? json_object_get_double(value) :
								   fallback;
}

bool tr_json_get_bool(json_object *object, const char *key, bool fallback)
{
	json_object *value = tr_json_get(object, key);

	return json_object_is_type(value, json_type_boolean) ? json_object_get_boolean(value) :
							       fallback;
}

size_t tr_json_length(json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

json_object *tr_json_at(json_object *array, size_t index)
{
	return index < tr_json_length(array) ? json_object_array_get_idx(array, index) : NULL;
}

GStrv tr_json_get_strv_new(json_object *object, const char *key)
{
	json_object *array = tr_json_get(object, key);
	GStrv strings = g_new0(char *, tr_json_length(array) + 1);

	for (size_t i = 0; i < tr_json_length(array); i++) {
		const char *text = json_object_get_string(tr_json_at(array, i));

		strings[i] = g_strdup(text ? text : "");
	}
	return strings;
}

const char *tr_json_get_text(json_object *value, bool pretty)
{
	int layout = pretty ? JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED : 0;

	return json_object_to_json_string_ext(value, layout | JSON_C_TO_STRING_NOSLASHESCAPE);
}

void tr_json_print_nested(FILE *out, json_object *value, int level)
{
	const char *text = tr_json_get_text(value, true);
	const char *stop;

	/* A newline within a string is escaped, so any other lies between members. */
	while ((stop = strpbrk(text, level ? "\xc2\n" : "\xc2")) && stop[1]) {
		unsigned char code = stop[1];

		fwrite(text, 1, stop - text, out);
		text = stop + 1;
		if (*stop == '\n') {
			fwrite("\n                ", 1, 1 + 2 * MIN(level, 8), out);
		} else if (code >= 0x80 && code < 0xa0) {
			fprintf(out, "\\u%04x", code);
			text++;
		} else {
			fputc(*stop, out);
		}
	}
	fputs(text, out);
}

void tr_json_print(FILE *out, json_object *value)
{
	tr_json_print_nested(out, value, 0);
	fputc('\n', out);
}

json_object *tr_json_error_new(const GError *error)
{
	g_autofree char *cause = tr_error_cause_new(error);
	json_object *object = json_object_new_object();

	tr_json_set_string(object, "code", tr_error_get_name(error));
	tr_json_set_string(object, "message", cause);
	tr_json_set_string(object, "remedy", tr_error_get_remedy(error));
	return object;
}
