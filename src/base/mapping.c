/* SPDX-License-Identifier: MIT */
#include "base/mapping.h"

#include "base/json-file.h"

static void append_path(GString *out, const struct tr_json_path *path)
{
	if (path->parent)
		append_path(out, path->parent);
	if (path->key)
		g_string_append_printf(out, "%s%.80s", path->parent ? "." : "", path->key);
	else
		g_string_append_printf(out, "[%zu]", path->index);
}

bool tr_json_path_fail(const struct tr_json_path *path, const char *complaint, GError **error)
{
	g_autoptr(GString) name = g_string_new(NULL);
	const char *where;

	append_path(name, path);
	while (!path->key && path->parent)
		path = path->parent;
	where = tr_json_where(path->object, path->key);
	return tr_fail(error, TR_ERROR_DAMAGED, "%s%s %s",
		       *where ? where : tr_json_where(path->object, NULL), name->str, complaint);
}

static bool expect(json_object *value, json_type type, const struct tr_json_path *path,
		   GError **error)
{
	static const char *const complaints[] = {
		[json_type_boolean] = "must be true or false",
		[json_type_int] = "must be a whole number",
		[json_type_object] = "must be an object",
		[json_type_array] = "must be a list",
		[json_type_string] = "must be a string",
	};

	return json_object_is_type(value, type) || tr_json_path_fail(path, complaints[type], error);
}

static bool expect_list(json_object *list, json_type type, const struct tr_json_path *path,
			GError **error)
{
	for (size_t i = 0; i < tr_json_length(list); i++) {
		if (!expect(tr_json_at(list, i), type,
			    &(struct tr_json_path){ .parent = path, .index = i }, error))
			return false;
	}
	return expect(list, json_type_array, path, error);
}

static bool read_string(void *slot, const struct tr_member *member, json_object *value,
			const struct tr_json_path *path, GError **error)
{
	if (!expect(value, json_type_string, path, error))
		return false;
	*(char **)slot = g_strdup(json_object_get_string(value));
	return true;
}

static json_object *write_string(const void *slot, const struct tr_member *member,
				 json_object *stored)
{
	return tr_json_string_new(*(char *const *)slot);
}

static void clear_string(void *slot, const struct tr_member *member)
{
	g_free(*(char **)slot);
}

const struct tr_codec tr_codec_string = { read_string, write_string, clear_string };

static bool read_int(void *slot, const struct tr_member *member, json_object *value,
		     const struct tr_json_path *path, GError **error)
{
	*(int64_t *)slot = json_object_get_int64(value);
	return expect(value, json_type_int, path, error);
}

static json_object *write_int(const void *slot, const struct tr_member *member, json_object *stored)
{
	int64_t number = *(const int64_t *)slot;

	return number || stored || member->always ? json_object_new_int64(number) : NULL;
}

const struct tr_codec tr_codec_int = { read_int, write_int, NULL };

static bool read_bool(void *slot, const struct tr_member *member, json_object *value,
		      const struct tr_json_path *path, GError **error)
{
	*(bool *)slot = json_object_get_boolean(value);
	return expect(value, json_type_boolean, path, error);
}

static json_object *write_bool(const void *slot, const struct tr_member *member,
			       json_object *stored)
{
	bool truth = *(const bool *)slot;

	return truth || stored || member->always ? json_object_new_boolean(truth) : NULL;
}

const struct tr_codec tr_codec_bool = { read_bool, write_bool, NULL };

static bool read_optional_int(void *slot, const struct tr_member *member, json_object *value,
			      const struct tr_json_path *path, GError **error)
{
	*(struct tr_optional_int *)slot = TR_KNOWN_INT(json_object_get_int64(value));
	return expect(value, json_type_int, path, error);
}

static json_object *write_optional_int(const void *slot, const struct tr_member *member,
				       json_object *stored)
{
	const struct tr_optional_int *number = slot;

	return number->known ? json_object_new_int64(number->value) : NULL;
}

const struct tr_codec tr_codec_optional_int = { read_optional_int, write_optional_int, NULL };

static bool read_optional_bool(void *slot, const struct tr_member *member, json_object *value,
			       const struct tr_json_path *path, GError **error)
{
	*(struct tr_optional_bool *)slot = TR_KNOWN_BOOL(json_object_get_boolean(value));
	return expect(value, json_type_boolean, path, error);
}

static json_object *write_optional_bool(const void *slot, const struct tr_member *member,
					json_object *stored)
{
	const struct tr_optional_bool *truth = slot;

	return truth->known ? json_object_new_boolean(truth->value) : NULL;
}

const struct tr_codec tr_codec_optional_bool = { read_optional_bool, write_optional_bool, NULL };

static bool read_strings(void *slot, const struct tr_member *member, json_object *value,
			 const struct tr_json_path *path, GError **error)
{
	GPtrArray *strings = *(GPtrArray **)slot = g_ptr_array_new_with_free_func(g_free);

	if (!expect_list(value, json_type_string, path, error))
		return false;
	for (size_t i = 0; i < tr_json_length(value); i++)
		g_ptr_array_add(strings, g_strdup(json_object_get_string(tr_json_at(value, i))));
	return true;
}

static json_object *write_strings(const void *slot, const struct tr_member *member,
				  json_object *stored)
{
	const GPtrArray *strings = *(GPtrArray *const *)slot;

	return strings ? tr_json_strings_new(strings) : NULL;
}

static void clear_strings(void *slot, const struct tr_member *member)
{
	g_clear_pointer((GPtrArray **)slot, g_ptr_array_unref);
}

const struct tr_codec tr_codec_strings = { read_strings, write_strings, clear_strings };

static bool read_ints(void *slot, const struct tr_member *member, json_object *value,
		      const struct tr_json_path *path, GError **error)
{
	GArray *numbers = *(GArray **)slot = g_array_new(false, false, sizeof(int64_t));

	for (size_t i = 0; i < tr_json_length(value); i++)
		g_array_append_val(numbers,
				   (int64_t){ json_object_get_int64(tr_json_at(value, i)) });
	return expect_list(value, json_type_int, path, error);
}

static json_object *write_ints(const void *slot, const struct tr_member *member,
			       json_object *stored)
{
	const GArray *numbers = *(GArray *const *)slot;
	json_object *list = numbers ? json_object_new_array() : NULL;

	for (size_t i = 0; numbers && i < numbers->len; i++)
		tr_json_push(list, json_object_new_int64(g_array_index(numbers, int64_t, i)));
	return list;
}

static void clear_ints(void *slot, const struct tr_member *member)
{
	g_clear_pointer((GArray **)slot, g_array_unref);
}

const struct tr_codec tr_codec_ints = { read_ints, write_ints, clear_ints };

static bool read_object(void *slot, const struct tr_member *member, json_object *value,
			const struct tr_json_path *path, GError **error)
{
	*(json_object **)slot = json_object_get(value);
	return expect(value, json_type_object, path, error);
}

static json_object *write_object(const void *slot, const struct tr_member *member,
				 json_object *stored)
{
	return tr_json_copy(*(json_object *const *)slot);
}

static void clear_object(void *slot, const struct tr_member *member)
{
	json_object_put(*(json_object **)slot);
}

const struct tr_codec tr_codec_object = { read_object, write_object, clear_object };

static bool read_struct(void *slot, const struct tr_member *member, json_object *value,
			const struct tr_json_path *path, GError **error)
{
	*(void **)slot = tr_mapping_read(member->mapping, value, path, error);
	return *(void **)slot;
}

static json_object *write_struct(const void *slot, const struct tr_member *member,
				 json_object *stored)
{
	return tr_mapping_write(member->mapping, *(void *const *)slot);
}

static void clear_struct(void *slot, const struct tr_member *member)
{
	tr_mapping_free(member->mapping, *(void **)slot);
}

const struct tr_codec tr_codec_struct = { read_struct, write_struct, clear_struct };

static bool read_structs(void *slot, const struct tr_member *member, json_object *value,
			 const struct tr_json_path *path, GError **error)
{
	GPtrArray *items = *(GPtrArray **)slot = g_ptr_array_new();

	for (size_t i = 0; i < tr_json_length(value); i++) {
		void *item = tr_mapping_read(member->mapping, tr_json_at(value, i),
					     &(struct tr_json_path){ .parent = path, .index = i },
					     error);

		if (!item)
			return false;
		g_ptr_array_add(items, item);
	}
	return expect(value, json_type_array, path, error);
}

static json_object *write_structs(const void *slot, const struct tr_member *member,
				  json_object *stored)
{
	const GPtrArray *items = *(GPtrArray *const *)slot;
	json_object *list = items ? json_object_new_array() : NULL;

	for (size_t i = 0; items && i < items->len; i++)
		tr_json_push(list, tr_mapping_write(member->mapping, items->pdata[i]));
	return list;
}

static void clear_structs(void *slot, const struct tr_member *member)
{
	g_autoptr(GPtrArray) items = *(GPtrArray **)slot;

	for (size_t i = 0; items && i < items->len; i++)
		tr_mapping_free(member->mapping, items->pdata[i]);
}

const struct tr_codec tr_codec_structs = { read_structs, write_structs, clear_structs };

void *tr_mapping_read(const struct tr_mapping *mapping, json_object *object,
		      const struct tr_json_path *path, GError **error)
{
	char *data;

	g_assert(path || json_object_is_type(object, json_type_object));
	if (path && !expect(object, json_type_object, path, error))
		return NULL;

	data = g_malloc0(mapping->size);
	*(json_object **)data = json_object_get(object);
	for (const struct tr_member *member = mapping->members; member->key; member++) {
		const struct tr_json_path here = { path, object, member->key, 0 };
		json_object *value = tr_json_get(object, member->key);
		bool ok = true;

		if (value)
			ok = member->codec->read(data + member->offset, member, value, &here,
						 error);
		else if (member->required)
			ok = tr_json_path_fail(&here, "is missing", error);
		if (!ok) {
			tr_mapping_free(mapping, data);
			return NULL;
		}
	}
	return data;
}

json_object *tr_mapping_write(const struct tr_mapping *mapping, const void *data)
{
	json_object *source, *object;

	if (!data)
		return NULL;

	source = *(json_object *const *)data;
	object = source ? tr_json_copy(source) : json_object_new_object();
	for (const struct tr_member *member = mapping->members; member->key; member++) {
		json_object *stored = tr_json_get(source, member->key);
		json_object *value =
			member->codec->write((const char *)data + member->offset, member, stored);

		if (value || member->always)
			tr_json_set(object, member->key, value);
		else if (stored)
			json_object_object_del(object, member->key);
	}
	return object;
}

void tr_mapping_free(const struct tr_mapping *mapping, void *data)
{
	if (!data)
		return;

	for (const struct tr_member *member = mapping->members; member->key; member++) {
		if (member->codec->clear)
			member->codec->clear((char *)data + member->offset, member);
	}
	json_object_put(*(json_object **)data);
	g_free(data);
}
