/* SPDX-License-Identifier: MIT */
#include "record/lttng/settings.h"

#include "base/json.h"

static void expected_clear(void *data)
{
	struct tr_lttng_expected *item = data;

	g_free(item->asked);
	g_ptr_array_unref(item->globs);
}

GArray *tr_lttng_expected_new(void)
{
	GArray *expected = g_array_new(false, false, sizeof(struct tr_lttng_expected));

	g_array_set_clear_func(expected, expected_clear);
	return expected;
}

void tr_lttng_expect(GArray *expected, const char *asked, GPtrArray *globs)
{
	for (size_t i = 0; i < expected->len; i++) {
		struct tr_lttng_expected *item =
			&g_array_index(expected, struct tr_lttng_expected, i);

		if (g_str_equal(item->asked, asked)) {
			g_ptr_array_unref(item->globs);
			item->globs = globs;
			return;
		}
	}
	g_array_append_vals(expected, &(struct tr_lttng_expected){ g_strdup(asked), globs }, 1);
}

/* It is stored as an object, with a key for each thing that was asked for. */
static bool read_expected(void *slot, const struct tr_member *member, json_object *value,
			  const struct tr_json_path *path, GError **error)
{
	GArray *expected = *(GArray **)slot = tr_lttng_expected_new();

	if (!json_object_is_type(value, json_type_object))
		return tr_json_path_fail(path, "must be an object", error);

	json_object_object_foreach(value, asked, list) {
		g_autoptr(GPtrArray) globs = NULL;

		if (!tr_codec_strings.read(&globs, member, list,
					   &(struct tr_json_path){ path, value, asked, 0 }, error))
			return false;
		g_array_append_vals(
			expected,
			&(struct tr_lttng_expected){ g_strdup(asked), g_steal_pointer(&globs) }, 1);
	}
	return true;
}

static json_object *write_expected(const void *slot, const struct tr_member *member,
				   json_object *stored)
{
	const GArray *expected = *(GArray *const *)slot;
	json_object *object = expected ? json_object_new_object() : NULL;

	for (size_t i = 0; expected && i < expected->len; i++) {
		const struct tr_lttng_expected *item =
			&g_array_index(expected, struct tr_lttng_expected, i);

		tr_json_set(object, item->asked, tr_json_strings_new(item->globs));
	}
	return object;
}

static void clear_expected(void *slot, const struct tr_member *member)
{
	g_clear_pointer((GArray **)slot, g_array_unref);
}

static const struct tr_codec expected_codec = { read_expected, write_expected, clear_expected };

/* clang-format off */
const struct tr_mapping tr_lttng_settings_mapping = TR_MAPPING(struct tr_lttng_settings,
	{ TR_MEMBER(struct tr_lttng_settings, version) },
	{ TR_MEMBER(struct tr_lttng_settings, skipped_events) },
	{ TR_MEMBER(struct tr_lttng_settings, mode) },
	{ TR_MEMBER(struct tr_lttng_settings, subbuffer_bytes) },
	{ TR_MEMBER(struct tr_lttng_settings, subbuffers) },
	{ TR_MEMBER(struct tr_lttng_settings, total_buffer_bytes) },
	{ TR_MEMBER_WITH(struct tr_lttng_settings, expected, &expected_codec) },
	{ TR_MEMBER(struct tr_lttng_settings, discarded_events) },
	{ TR_MEMBER(struct tr_lttng_settings, lost_packets) });
/* clang-format on */
