#include "base/json-file.h"

#include "base/staged.h"

#include <string.h>

/* The key under which an object's own place is stored; no JSON text here holds this byte. */
#define SELF "\xff"
/* In memory an object takes over 1 KB and a value up to 300 bytes, however short their text is. */
#define MAX_CONTAINERS 100000
#define MAX_VALUES 500000

/*
 * json-c reports neither lines nor repeated keys. A first pass blanks what strict JSON forbids and
 * notes the line of each object and key, in the order in which a walk of the result meets them.
 */
struct scan {
	const char *name;
	char *text;
	GArray *lines;
	GPtrArray *open; /* for each open object its keys so far; NULL for an array */
	unsigned int line;
	unsigned int containers, values;
};

static void keys_free(void *keys)
{
	if (keys)
		g_hash_table_unref(keys);
}

static char *blank_comment(struct scan *scan, char *at)
{
	char *end = at[0] == '/' && at[1] == '*' ? strstr(at + 2, "*/") : strchrnul(at, '\n');

	if (!end)
		return NULL;
	for (end += *end == '*' ? 2 : 0; at < end; at++) {
		if (*at == '\n')
			scan->line++;
		else
			*at = ' ';
	}
	return end;
}

static char *skip_string(char *at)
{
	for (at++; *at && *at != '"' && *at != '\n'; at++)
		at += at[0] == '\\' && at[1];
	return *at == '"' ? at + 1 : NULL;
}

static bool scan_fail(const struct scan *scan, GError **error, const char *cause)
{
	return tr_fail(error, TR_ERROR_USAGE, "%s:%u: %s", scan->name, scan->line, cause);
}

static bool note_key(struct scan *scan, const char *start, const char *end, GError **error)
{
	GHashTable *keys = scan->open->len ? scan->open->pdata[scan->open->len - 1] : NULL;
	g_autofree char *quoted = g_strndup(start, end - start);
	g_autoptr(json_object) key = json_tokener_parse(quoted);

	if (keys && key && !g_hash_table_add(keys, g_strdup(json_object_get_string(key))))
		return tr_fail(error, TR_ERROR_USAGE, "%s:%u: the key %.80s is given twice",
			       scan->name, scan->line, quoted);
	g_array_append_val(scan->lines, scan->line);
	return true;
}

static bool note_open(struct scan *scan, bool object, GError **error)
{
	if (scan->open->len >= TR_JSON_MAX_DEPTH)
		return scan_fail(scan, error,
				 "nested deeper than " G_STRINGIFY(TR_JSON_MAX_DEPTH) " levels");
	if (++scan->containers > MAX_CONTAINERS)
		return scan_fail(
			scan, error,
			"more than the limit of " G_STRINGIFY(MAX_CONTAINERS) " objects and lists");
	if (object)
		g_array_append_val(scan->lines, scan->line);
	g_ptr_array_add(scan->open,
			object ? g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) :
				 NULL);
	return true;
}

/* Handles the token at `at`, given the one before it, and returns its end. */
static char *scan_token(struct scan *scan, char *at, char *last, char *last_end, GError **error)
{
	char *end = *at == '"' ? skip_string(at) : at + 1;
	bool ok = true;

	if (!end) {
		ok = scan_fail(scan, error, "a string is not closed on its line");
	} else if (*at == '\'' || (unsigned char)*at >= 0x80) {
		ok = scan_fail(scan, error, "text must stand between plain double quotes (\")");
	} else if (*at == '{' || *at == '[') {
		ok = note_open(scan, *at == '{', error);
	} else if (*at == ',' && ++scan->values >= MAX_VALUES) {
		ok = scan_fail(scan, error,
			       "more than the limit of " G_STRINGIFY(MAX_VALUES) " values");
	} else if (*at == ':' && last && *last == '"') {
		ok = note_key(scan, last, last_end, error);
	} else if ((*at == '}' || *at == ']') && scan->open->len) {
		g_ptr_array_remove_index(scan->open, scan->open->len - 1);
		if (last && *last == ',')
			*last = ' ';
	}
	return ok ? end : NULL;
}

static bool scan_text(struct scan *scan, GError **error)
{
	char *last = NULL;
	char *last_end = NULL;
	char *at = scan->text;

	while (*at) {
		if (g_ascii_isspace(*at)) {
			scan->line += *at++ == '\n';
		} else if (!strncmp(at, "\xc2\xa0", 2)) {
			at[0] = at[1] = ' ';
		} else if (*at == '#' || (at[0] == '/' && (at[1] == '/' || at[1] == '*'))) {
			if (!(at = blank_comment(scan, at)))
				return scan_fail(scan, error, "a comment is not closed");
		} else {
			char *end = scan_token(scan, at, last, last_end, error);

			if (!end)
				return false;
			last = at;
			at = last_end = end;
		}
	}
	return last || scan_fail(scan, error, "the file is empty; it must hold a JSON object");
}

static void places_free(json_object *object, void *places)
{
	g_hash_table_unref(places);
}

void tr_json_set_where(json_object *object, const char *key, const char *where)
{
	GHashTable *places = json_object_get_userdata(object);

	if (!*where)
		return;
	if (!places) {
		places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
		json_object_set_userdata(object, places, places_free);
	}
	g_hash_table_insert(places, g_strdup(key ? key : SELF), g_strdup(where));
}

const char *tr_json_where(json_object *object, const char *key)
{
	GHashTable *places = json_object_is_type(object, json_type_object) ?
				     json_object_get_userdata(object) :
				     NULL;
	const char *where = places ? g_hash_table_lookup(places, key ? key : SELF) : NULL;

	return where ? where : "";
}

static void place(const struct scan *scan, json_object *object, const char *key, size_t *next)
{
	g_autofree char *where = NULL;

	if (*next >= scan->lines->len)
		return;
	where = g_strdup_printf("%s:%u: ", scan->name,
				g_array_index(scan->lines, unsigned int, (*next)++));
	tr_json_set_where(object, key, where);
}

static void place_all(const struct scan *scan, json_object *value, size_t *next)
{
	for (size_t i = 0; i < tr_json_length(value); i++)
		place_all(scan, tr_json_at(value, i), next);
	if (!json_object_is_type(value, json_type_object))
		return;

	place(scan, value, NULL, next);
	json_object_object_foreach(value, key, member) {
		place(scan, value, key, next);
		place_all(scan, member, next);
	}
}

/* The same JSON text with \u escapes for all that is not ASCII. Invalid UTF-8 stays. */
static char *escaped_new(const char *text)
{
	GString *out = g_string_new(NULL);

	while (*text) {
		gunichar c = g_utf8_get_char_validated(text, -1);

		if (c < 0x80 || c > 0x10ffff) {
			if (c == '\\' && text[1])
				g_string_append_c(out, *text++);
			g_string_append_c(out, *text++);
			continue;
		}
		if (c > 0xffff)
			g_string_append_printf(out, "\\u%04x", 0xd800 + ((c - 0x10000) >> 10));
		g_string_append_printf(out, "\\u%04x", c > 0xffff ? 0xdc00 + (c & 0x3ff) : c);
		text = g_utf8_next_char(text);
	}
	return g_string_free(out, false);
}

json_object *tr_json_parse_strict(json_tokener *tokener, char **text)
{
	json_object *value;
	char *escaped;

	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	value = json_tokener_parse_ex(tokener, *text, -1);
	/* json-c 0.18 takes each byte above 127 for a control character, where char is signed. */
	if (json_tokener_get_error(tokener) != json_tokener_error_parse_string ||
	    (unsigned char)(*text)[json_tokener_get_parse_end(tokener)] < 0x80)
		return value;
	escaped = escaped_new(*text);
	g_free(*text);
	*text = escaped;
	json_tokener_reset(tokener);
	return json_tokener_parse_ex(tokener, escaped, -1);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_tokener, json_tokener_free)

json_object *tr_json_file_parse(const char *name, const char *text, GError **error)
{
	g_autofree char *strict = g_strdup(text);
	g_autoptr(GArray) lines = g_array_new(false, false, sizeof(unsigned int));
	g_autoptr(GPtrArray) open = g_ptr_array_new_with_free_func(keys_free);
	g_autoptr(json_tokener) tokener = json_tokener_new_ex(TR_JSON_MAX_DEPTH + 1);
	g_autoptr(json_object) document = NULL;
	struct scan scan = {
		.name = name, .text = strict, .lines = lines, .open = open, .line = 1
	};
	size_t next = 0;

	if (!scan_text(&scan, error))
		return NULL;

	document = tr_json_parse_strict(tokener, &strict);
	if (json_object_is_type(document, json_type_object)) {
		place_all(&scan, document, &next);
		return g_steal_pointer(&document);
	}

	scan.line = 1;
	for (size_t i = 0; i < json_tokener_get_parse_end(tokener) && strict[i]; i++)
		scan.line += strict[i] == '\n' && strict[i + 1];
	scan_fail(&scan, error,
		  json_tokener_get_error(tokener) == json_tokener_success ?
			  "the file must hold one JSON object, between { and }" :
			  json_tokener_error_desc(json_tokener_get_error(tokener)));
	return NULL;
}

json_object *tr_json_file_read(const char *path, GError **error)
{
	g_autofree char *text = tr_file_read_text(path, TR_JSON_MAX_BYTES, error);

	return text ? tr_json_file_parse(path, text, error) : NULL;
}

bool tr_json_file_write(const char *path, json_object *value, int mode, GError **error)
{
	g_autofree char *text = g_strconcat(tr_json_get_text(value, true), "\n", NULL);

	return tr_file_write(path, text, strlen(text), mode, error);
}

bool tr_json_check_schema(json_object *document, const char *schema, GError **error)
{
	g_autofree char *expected = g_strconcat("tracerec.", schema, NULL);
	const char *given = tr_json_get_string(document, "schema", expected);

	if (g_ascii_strcasecmp(given, expected) == 0)
		return true;

	tr_fail(error, TR_ERROR_USAGE, "%sthe schema is '%.80s', where %s is expected",
		tr_json_where(document, "schema"), given, expected);
	if (strncmp(given, expected, strcspn(expected, "/") + 1) == 0)
		tr_remedy(error, "a newer tracerec wrote this file; upgrade");
	return false;
}
