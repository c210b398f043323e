#include "api/schema.h"

#include "base/embedded.h"

#include <string.h>

#define SUFFIX ".schema.json"

struct bundle {
	json_object *definitions;
	const char *pointer;
};

static char *include(const struct bundle *bundle, const char *name);

static json_object *load(const char *name)
{
	g_autofree char *path = g_strconcat("schemas/", name, SUFFIX, NULL);
	json_tokener *tokener = json_tokener_new_ex(256);
	json_object *schema = json_tokener_parse_ex(tokener, tr_embedded_get(path), -1);

	g_assert(schema);
	json_tokener_free(tokener);
	json_object_object_del(schema, "$schema");
	json_object_object_del(schema, "$id");
	return schema;
}

static char *relocated_new(const struct bundle *bundle, const char *home, const char *reference)
{
	const char *hash = strchr(reference, '#');
	const char *suffix = strstr(reference, SUFFIX);
	g_autofree char *name = suffix ? g_strndup(reference, suffix - reference) : NULL;
	g_autofree char *base = name ? include(bundle, name) : g_strdup(home);

	return g_strconcat(base, hash ? hash + 1 : "", NULL);
}

/* home is the pointer of the file that value is a part of. */
static void relocate(const struct bundle *bundle, const char *home, json_object *value)
{
	const char *reference = tr_json_get_string(value, "$ref", NULL);

	for (size_t i = 0; i < tr_json_length(value); i++)
		relocate(bundle, home, tr_json_at(value, i));
	if (!json_object_is_type(value, json_type_object))
		return;

	if (reference) {
		g_autofree char *relocated = relocated_new(bundle, home, reference);

		tr_json_set_string(value, "$ref", relocated);
	}
	json_object_object_foreach(value, key, member) {
		(void)key;
		relocate(bundle, home, member);
	}
}

/* Returns the pointer of the schema. */
static char *include(const struct bundle *bundle, const char *name)
{
	char *home = g_strconcat(bundle->pointer, "/", name, NULL);

	if (!tr_json_get(bundle->definitions, name)) {
		json_object *schema = load(name);

		tr_json_set(bundle->definitions, name, schema);
		relocate(bundle, home, schema);
	}
	return home;
}

json_object *tr_schema_ref_new(const char *name, json_object *definitions, const char *pointer)
{
	const struct bundle bundle = { definitions, pointer };
	g_autofree char *home = include(&bundle, name);
	json_object *reference = json_object_new_object();

	tr_json_set_string(reference, "$ref", home);
	return reference;
}
