#include "trace/ctf/fragments.h"

#include "base/json.h"

#define MAX_DEPTH 256

#define LTTNG_HEADER "magic uuid stream_id stream_instance_id "
#define LTTNG_CONTEXT \
	"timestamp_begin timestamp_end content_size packet_size packet_seq_num events_discarded "

struct survey {
	struct tr_ctf_metadata *metadata;
	json_object *aliases; /* field classes by name */
	bool lttng_header, other_context;
};

static bool is_of_type(json_object *object, const char *type)
{
	return g_str_equal(tr_json_get_string(object, "type", ""), type);
}

/* Takes `value`, which may be NULL to only remove the old key. */
static void replace(struct survey *survey, json_object *object, const char *old, const char *key,
		    json_object *value)
{
	if (key && value)
		tr_json_set(object, key, value);
	if (g_strcmp0(old, key))
		json_object_object_del(object, old);
	survey->metadata->patched = true;
}

static void rename_key(struct survey *survey, json_object *object, const char *old, const char *key)
{
	if (tr_json_get(object, old))
		replace(survey, object, old, key, json_object_get(tr_json_get(object, old)));
}

/* A draft's location is a list that starts with its origin. */
static void update_location(struct survey *survey, json_object *class, const char *key)
{
	json_object *list = tr_json_get(class, key), *location, *path;

	if (!json_object_is_type(list, json_type_array))
		return;
	location = json_object_new_object();
	tr_json_set(location, "origin", json_object_get(tr_json_at(list, 0)));
	path = tr_json_set_array(location, "path");
	for (size_t i = 1; i < tr_json_length(list); i++)
		tr_json_push(path, json_object_get(tr_json_at(list, i)));
	replace(survey, class, key, key, location);
}

/* For a fragment, and for the field classes, members and options below it. */
static void update_object(struct survey *survey, json_object *object)
{
	const char *type = tr_json_get_string(object, "type", "");

	for (size_t i = 0; i < tr_json_length(object); i++)
		update_object(survey, tr_json_at(object, i));
	if (!json_object_is_type(object, json_type_object))
		return;

	if (g_str_has_suffix(type, "-enumeration")) {
		g_autofree char *integer =
			g_strdup_printf("%.*s-integer", (int)(strrchr(type, '-') - type), type);

		replace(survey, object, "type", "type", json_object_new_string(integer));
	}
	rename_key(survey, object, "user-attributes", "attributes");
	update_location(survey, object, "length-field-location");
	update_location(survey, object, "selector-field-location");
	json_object_object_foreach(object, key, value) {
		if (g_str_has_suffix(key, "field-class") || g_str_equal(key, "member-classes") ||
		    g_str_equal(key, "options"))
			update_object(survey, value);
	}
}

static char *uuid_new(json_object *fragment)
{
	json_object *bytes = tr_json_get(fragment, "uuid");
	GString *text = tr_json_length(bytes) == 16 ? g_string_new(NULL) : NULL;

	/* As CTF 1.8 spells it, since both may describe one clock. */
	for (size_t i = 0; text && i < 16; i++)
		g_string_append_printf(text, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
				       (uint8_t)json_object_get_int(tr_json_at(bytes, i)));
	return text ? g_string_free(text, false) : NULL;
}

static void update_fragment(struct survey *survey, json_object *fragment)
{
	g_autofree char *uuid = is_of_type(fragment, "preamble") ? NULL : uuid_new(fragment);

	update_object(survey, fragment);
	if (uuid)
		replace(survey, fragment, "uuid", "uid", json_object_new_string(uuid));
	rename_key(survey, fragment, "default-clock-class-name", "default-clock-class-id");
	if (!is_of_type(fragment, "clock-class") || tr_json_get(fragment, "id"))
		return;

	replace(survey, fragment, "id", "id", json_object_get(tr_json_get(fragment, "name")));
	rename_key(survey, fragment, "offset", "offset-from-origin");
	replace(survey, fragment, "origin-is-unix-epoch", "origin",
		tr_json_get_bool(fragment, "origin-is-unix-epoch", true) ?
			json_object_new_string("unix-epoch") :
			NULL);
}

static json_object *get_class(const struct survey *survey, json_object *owner, const char *key)
{
	const char *alias = tr_json_get_string(owner, key, NULL);

	return alias ? tr_json_get(survey->aliases, alias) : tr_json_get(owner, key);
}

static bool starts_with(json_object *members, const char *names)
{
	g_autoptr(GString) all = g_string_new(NULL);

	for (size_t i = 0; i < tr_json_length(members); i++)
		g_string_append_printf(all, "%s ",
				       tr_json_get_string(tr_json_at(members, i), "name", ""));
	return g_str_has_prefix(all->str, names);
}

static void classify(struct survey *survey, json_object *fragment)
{
	struct tr_ctf_metadata *metadata = survey->metadata;
	const char *tracer =
		tr_json_get_string(tr_json_get(fragment, "environment"), "tracer_name", "");
	json_object *members;

	if (is_of_type(fragment, "preamble") && !metadata->uuid) {
		metadata->uuid = uuid_new(fragment);
	} else if (is_of_type(fragment, "field-class-alias")) {
		tr_json_set(survey->aliases, tr_json_get_string(fragment, "name", ""),
			    json_object_get(get_class(survey, fragment, "field-class")));
	} else if (is_of_type(fragment, "trace-class")) {
		members = tr_json_get(get_class(survey, fragment, "packet-header-field-class"),
				      "member-classes");
		survey->lttng_header = g_str_has_prefix(tracer, "lttng-") &&
				       tr_json_length(members) == 4 &&
				       starts_with(members, LTTNG_HEADER);
	} else if (is_of_type(fragment, "data-stream-class")) {
		members = tr_json_get(get_class(survey, fragment, "packet-context-field-class"),
				      "member-classes");
		survey->other_context |= !starts_with(members, LTTNG_CONTEXT);
		if (tr_json_get_int(get_class(survey, tr_json_at(members, 5), "field-class"),
				    "length", 64) == 32)
			metadata->long_bytes = 4;
	}
}

void tr_ctf_fragments_read(struct tr_ctf_metadata *metadata)
{
	g_auto(GStrv) texts =
		g_strsplit(metadata->text->str, (const char[]){ TR_CTF2_SEPARATOR, 0 }, -1);
	g_autoptr(json_object) aliases = json_object_new_object();
	g_autoptr(GString) updated = g_string_new(NULL);
	struct survey survey = { .metadata = metadata, .aliases = aliases };
	json_tokener *tokener = json_tokener_new_ex(MAX_DEPTH);

	metadata->long_bytes = 8;
	metadata->has_sequence = true;
	for (char **text = texts; *text; text++) {
		g_autoptr(json_object) fragment = NULL;

		if (!**text)
			continue;
		json_tokener_reset(tokener);
		fragment = json_tokener_parse_ex(tokener, *text, -1);
		if (json_object_is_type(fragment, json_type_object)) {
			update_fragment(&survey, fragment);
			classify(&survey, fragment);
		}
		g_string_append_printf(updated, "%c%s\n", TR_CTF2_SEPARATOR,
				       fragment ? tr_json_get_text(fragment, false) : *text);
	}
	json_tokener_free(tokener);
	metadata->lttng = survey.lttng_header && !survey.other_context;
	if (metadata->patched)
		g_string_assign(metadata->text, updated->str);
}
