/*
 * The slowest cases of each section and of each thread's cycles. They are gathered over the whole
 * page, so that the list does not depend on where it has full detail.
 */
#include "export/html/page.h"

#define MAX_CASES 20 /* of each row */

struct item {
	uint64_t start_ns, ns;
	int64_t thread, track; /* their indexes, or -1 */
	bool missed;
};

struct row {
	const void *owner; /* its name, or its thread */
	uint8_t kind;
	uint64_t missed;
	GArray *slowest; /* struct item, the slowest first */
};

struct tr_html_cases {
	struct tr_html_page *page;
	GHashTable *rows;
	GPtrArray *all;
};

int tr_html_find_miss_arg(const struct tr_track_type *type)
{
	for (unsigned int i = 0; i < tr_track_type_count_args(type); i++) {
		if (g_str_equal(type->args[i].name, "missed"))
			return (int)i;
	}
	return -1;
}

bool tr_html_lists_cases(const struct tr_track_type *type)
{
	return type->flags & TR_TRACK_LATENCY &&
	       (type->flags & TR_TRACK_MARKED || tr_html_find_miss_arg(type) >= 0);
}

static unsigned int hash_row(const void *data)
{
	const struct row *row = data;

	return g_direct_hash(row->owner) + row->kind;
}

static int same_row(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return a->owner == b->owner && a->kind == b->kind;
}

static void row_free(void *data)
{
	struct row *row = data;

	g_array_unref(row->slowest);
	g_free(row);
}

tr_html_cases *tr_html_cases_new(struct tr_html_page *page)
{
	tr_html_cases *cases = g_new0(tr_html_cases, 1);

	cases->page = page;
	cases->rows = g_hash_table_new(hash_row, same_row);
	cases->all = g_ptr_array_new_with_free_func(row_free);
	return cases;
}

void tr_html_cases_free(tr_html_cases *cases)
{
	g_hash_table_unref(cases->rows);
	g_ptr_array_unref(cases->all);
	g_free(cases);
}

void tr_html_cases_add(tr_html_cases *cases, const struct tr_span *span, bool missed)
{
	struct row wanted = { .owner = tr_kind_has(span->kind, TR_TRACK_BY_THREAD) ?
					       (const void *)span->thread :
					       span->name,
			      .kind = span->kind };
	struct item item = { span->start_ns, span->end_ns - span->start_ns,
			     span->thread ? (int64_t)span->thread->index : -1,
			     span->track ? (int64_t)span->track->index : -1, missed };
	struct row *row;
	unsigned int at;

	if (span->cut || !wanted.owner || span->start_ns < cases->page->from_ns ||
	    span->end_ns > cases->page->to_ns)
		return;

	row = g_hash_table_lookup(cases->rows, &wanted);
	if (!row) {
		wanted.slowest = g_array_new(false, false, sizeof(item));
		row = g_memdup2(&wanted, sizeof(wanted));
		g_hash_table_add(cases->rows, row);
		g_ptr_array_add(cases->all, row);
	}
	row->missed += missed;
	for (at = row->slowest->len;
	     at && g_array_index(row->slowest, struct item, at - 1).ns < item.ns;)
		at--;
	if (at == MAX_CASES)
		return;
	g_array_set_size(row->slowest, MIN(row->slowest->len, MAX_CASES - 1));
	g_array_insert_val(row->slowest, at, item);
}

void tr_html_cases_finish(tr_html_cases *cases, json_object *list)
{
	for (unsigned int i = 0; i < cases->all->len; i++) {
		const struct row *row = cases->all->pdata[i];
		g_autoptr(GString) numbers = g_string_new(NULL);
		json_object *object = tr_json_push_object(list);

		for (unsigned int n = 0; n < row->slowest->len; n++) {
			struct item item = g_array_index(row->slowest, struct item, n);

			tr_html_append_numbers(
				numbers,
				(int64_t[]){ (int64_t)(item.start_ns - cases->page->from_ns),
					     (int64_t)item.ns, item.thread, item.track,
					     item.missed },
				5);
		}
		tr_json_set_string(object, "kind", tr_kinds[row->kind]->name);
		if (!tr_kind_has(row->kind, TR_TRACK_BY_THREAD))
			tr_json_set_string(object, "name", row->owner);
		tr_json_set_int(object, "missed", (int64_t)row->missed);
		tr_json_set(object, "slowest", tr_html_numbers_new(numbers));
	}
}
