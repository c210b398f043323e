/* SPDX-License-Identifier: MIT */
#include "query/report/rows.h"

#include "analysis/labels.h"

void tr_row_set_known(json_object *row, const char *key, int64_t value)
{
	tr_json_set(row, key, value < 0 ? NULL : json_object_new_int64(value));
}

void tr_row_set_thread(json_object *row, const char *name_key, const struct tr_thread *thread)
{
	tr_row_set_known(row, "tid", thread ? thread->tid : TR_NO_TID);
	tr_json_set_string(row, name_key, thread ? thread->name : NULL);
	tr_row_set_owner(row, "owner", thread ? thread->owner : TR_OWNER_NONE);
}

void tr_row_set_owner(json_object *row, const char *key, enum tr_owner owner)
{
	if (owner)
		tr_json_set_string(row, key, tr_owner_name(owner));
}

void tr_row_set_percent(json_object *row, const char *key, uint64_t part, uint64_t whole)
{
	if (whole)
		tr_json_set_number(row, key, 100.0 * (double)part / (double)whole, 2);
	else
		tr_json_set(row, key, NULL);
}

struct deferred {
	tr_row_fill_fn fill;
	const void *context;
	uint64_t item[];
};

static json_object *make_row(const struct deferred *deferred)
{
	json_object *row = json_object_new_object();

	deferred->fill(deferred->context, deferred->item, row);
	return row;
}

static int print_deferred(json_object *stand_in, struct printbuf *out, int level, int flags)
{
	g_autoptr(json_object) row = make_row(json_object_get_userdata(stand_in));
	const char *text = json_object_to_json_string_ext(row, flags);

	/* A newline within a string is escaped, so these are all between members. */
	for (const char *end; text && (end = strchr(text, '\n')); text = end + 1) {
		if (printbuf_memappend(out, text, (int)(end - text) + 1) < 0 ||
		    sprintbuf(out, "%*s", 2 * level, "") < 0)
			return -1;
	}
	return text ? printbuf_memappend(out, text, (int)strlen(text)) : -1;
}

void tr_rows_add(json_object *rows, bool defer, tr_row_fill_fn fill, const void *context,
		 const void *item, size_t size)
{
	struct deferred *deferred;
	json_object *stand_in;

	if (!defer) {
		fill(context, item, tr_json_push_object(rows));
		return;
	}

	deferred = g_malloc(sizeof(*deferred) + size);
	*deferred = (struct deferred){ fill, context };
	memcpy(deferred->item, item, size);
	stand_in = json_object_new_boolean(false);
	json_object_set_serializer(stand_in, print_deferred, deferred, json_object_free_userdata);
	tr_json_push(rows, stand_in);
}

struct ranked {
	int64_t first, second, id;
	const char *name;
	json_object *row;
};

static int compare_ranked(const void *left, const void *right, void *unused)
{
	const struct ranked *a = left, *b = right;
	int by_name;

	if (a->first != b->first)
		return a->first > b->first ? -1 : 1;
	if (a->second != b->second)
		return a->second > b->second ? -1 : 1;
	by_name = strcmp(a->name, b->name);
	return by_name ? by_name : (a->id > b->id) - (a->id < b->id);
}

void tr_rows_sort(GPtrArray *rows, const char *key, const char *then)
{
	g_autofree struct ranked *ranked = g_new(struct ranked, rows->len + 1);
	g_autoptr(GStringChunk) names = g_string_chunk_new(4096);

	for (unsigned int i = 0; i < rows->len; i++) {
		bool deferred = json_object_is_type(rows->pdata[i], json_type_boolean);
		g_autoptr(json_object) made =
			deferred ? make_row(json_object_get_userdata(rows->pdata[i])) : NULL;
		json_object *row = deferred ? made : rows->pdata[i];

		ranked[i] = (struct ranked){
			.first = tr_json_get_int(row, key, 0),
			.second = then ? tr_json_get_int(row, then, 0) : 0,
			.id = tr_json_get_int(row, "id", tr_json_get_int(row, "tid", 0)),
			.name = g_string_chunk_insert(names, tr_json_get_string(row, "name", "")),
			.row = rows->pdata[i],
		};
	}
	g_qsort_with_data(ranked, (int)rows->len, sizeof(*ranked), compare_ranked, NULL);
	for (unsigned int i = 0; i < rows->len; i++)
		rows->pdata[i] = ranked[i].row;
}

void tr_rows_sort_array(json_object *array, const char *key, const char *then)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new();

	for (size_t i = 0; i < tr_json_length(array); i++)
		g_ptr_array_add(rows, json_object_get(tr_json_at(array, i)));
	tr_rows_sort(rows, key, then);
	for (unsigned int i = 0; i < rows->len; i++)
		json_object_array_put_idx(array, i, rows->pdata[i]);
}
