/*
 * The slowest cases of each section and of each thread's cycles. They are gathered over the whole
 * page, so that the list does not depend on where it has full detail.
 */
#include "export/html/page.h"

#include <inttypes.h>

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

struct cases {
	struct tr_html_page *page;
	GHashTable *rows;
	GPtrArray *all;
};

bool tr_html_lists_cases(const struct tr_track_type *type)
{
	return type->flags & TR_TRACK_LATENCY &&
	       (type->flags & TR_TRACK_MARKED || tr_track_type_find_miss_arg(type) >= 0);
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

static void add_case(void *data, const struct tr_span *span)
{
	struct cases *cases = data;
	bool missed = tr_span_missed(span, cases->page->deadline_ns);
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

static void append_row(GString *out, const struct tr_html_page *page, const struct row *row)
{
	g_string_append_printf(out, "{\"kind\":\"%s\",\"missed\":%" PRIu64,
			       tr_kinds[row->kind]->name, row->missed);
	if (!tr_kind_has(row->kind, TR_TRACK_BY_THREAD))
		tr_string_append_json(g_string_append(out, ",\"name\":"), row->owner);
	g_string_append(out, ",\"slowest\":[");
	for (unsigned int n = 0; n < row->slowest->len; n++) {
		struct item item = g_array_index(row->slowest, struct item, n);

		tr_numbers_append_json(out,
				       (int64_t[]){ (int64_t)(item.start_ns - page->from_ns),
						    (int64_t)item.ns, item.thread, item.track,
						    item.missed },
				       5);
	}
	g_string_append(out, "]}");
}

bool tr_html_add_cases(struct tr_html_page *page, json_object *data, GError **error)
{
	g_autoptr(GHashTable) rows = g_hash_table_new(hash_row, same_row);
	g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(row_free);
	uint64_t kinds = 0;
	GString *out;

	for (unsigned int kind = 0; tr_kinds[kind]; kind++)
		kinds |= tr_html_lists_cases(tr_kinds[kind]) ? TR_BIT(kind) : 0;
	if (!tr_html_scan(page, kinds, add_case, &(struct cases){ page, rows, all }, error))
		return false;
	out = g_string_new("[");
	for (unsigned int i = 0; i < all->len; i++)
		append_row(g_string_append(out, i ? "," : ""), page, all->pdata[i]);
	tr_json_set(data, "cases", tr_json_array_take(out));
	return true;
}
