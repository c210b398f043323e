/* Each process's share of the latencies that have results, such as system calls. */
#include "analysis/histogram.h"
#include "export/html/page.h"

#include <inttypes.h>

#define MAX_ROWS 20000
#define MAX_ERRNO 4095

struct row {
	const struct tr_thread *leader;
	const char *name;
	int64_t id;
	uint8_t kind;

	struct tr_histogram histogram;
	uint64_t results, errors;
	int32_t max_tid;
	int16_t max_cpu;
};

struct calls {
	const struct tr_html_page *page;
	GHashTable *rows;
	GPtrArray *all;
	bool is_full;
};

static unsigned int hash_row(const void *data)
{
	const struct row *row = data;

	return (row->leader->index * 1021 + (unsigned int)row->id) * 31 + row->kind;
}

static int same_row(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return a->leader == b->leader && a->id == b->id && a->name == b->name && a->kind == b->kind;
}

static void row_free(void *data)
{
	tr_histogram_clear(&((struct row *)data)->histogram);
	g_free(data);
}

static void add_call(void *data, const struct tr_span *span)
{
	struct calls *calls = data;
	uint64_t ns = span->end_ns - span->start_ns;
	struct row *row, wanted;

	if (span->cut || !span->thread || span->start_ns < calls->page->from_ns ||
	    span->end_ns > calls->page->to_ns)
		return;

	wanted = (struct row){ span->thread->leader, span->name, span->id, .kind = span->kind };
	row = g_hash_table_lookup(calls->rows, &wanted);
	if (!row && calls->all->len == MAX_ROWS) {
		calls->is_full = true;
		return;
	}
	if (!row) {
		row = g_memdup2(&wanted, sizeof(wanted));
		g_hash_table_add(calls->rows, row);
		g_ptr_array_add(calls->all, row);
	}
	if (ns > row->histogram.max_ns || !row->histogram.count) {
		row->max_tid = span->thread->tid;
		row->max_cpu = span->cpu;
	}
	row->results += span->has_ret;
	row->errors += span->has_ret && span->ret < 0 && span->ret >= -MAX_ERRNO;
	tr_histogram_add(&row->histogram, ns, span->end_ns);
}

static void append_histogram(GString *out, const struct tr_histogram *histogram)
{
	unsigned int first = g_bit_storage(histogram->min_ns) - 1;
	uint64_t counts[TR_HISTOGRAM_OCTAVES];

	tr_histogram_octaves(histogram, counts);
	g_string_append_printf(out, ",\"histogram\":{\"first_log2_ns\":%u,\"counts\":[", first);
	for (unsigned int i = first; i < g_bit_storage(histogram->max_ns); i++)
		tr_numbers_append_json(out, (int64_t[]){ (int64_t)counts[i] }, 1);
	g_string_append(out, "]}");
}

/* With the keys of a report's latency. */
static void append_row(GString *out, const struct tr_html_page *page, const struct row *row)
{
	const struct tr_span span = { .name = row->name, .id = row->id, .kind = row->kind };
	const struct tr_histogram *histogram = &row->histogram;
	struct tr_short_text buffer;

	g_string_append_printf(
		out,
		"{\"leader\":%" PRIu32 ",\"kind\":\"%s\",\"id\":%" PRId64 ",\"count\":%" PRIu64
		",\"total_ns\":%" PRIu64 ",\"p50_ns\":%" PRIu64 ",\"p99_ns\":%" PRIu64
		",\"max_ns\":%" PRIu64 ",\"max_at_ns\":%" PRIu64 ",\"max_tid\":%" PRId32
		",\"max_cpu\":%d,\"name\":",
		row->leader->index, tr_kinds[row->kind]->name, row->id, histogram->count,
		histogram->total_ns, tr_histogram_percentile(histogram, 500),
		tr_histogram_percentile(histogram, 990), histogram->max_ns,
		histogram->max_at_ns - page->from_ns, row->max_tid, row->max_cpu);
	tr_string_append_json(out, tr_span_get_label(page->index, &span, &buffer));
	if (row->results)
		g_string_append_printf(out, ",\"errors\":%" PRIu64, row->errors);
	append_histogram(out, histogram);
	g_string_append_c(out, '}');
}

bool tr_html_add_calls(struct tr_html_page *page, json_object *data, GError **error)
{
	g_autoptr(GHashTable) rows = g_hash_table_new(hash_row, same_row);
	g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(row_free);
	struct calls calls = { page, rows, all, false };
	GString *out;

	if (!tr_html_scan(page, tr_kinds_with(TR_TRACK_RESULT), add_call, &calls, error))
		return false;
	out = g_string_new("[");
	for (unsigned int i = 0; i < all->len; i++)
		append_row(g_string_append(out, i ? "," : ""), page, all->pdata[i]);
	tr_json_set(data, "calls", tr_json_array_take(out));
	tr_json_set_bool(data, "all_calls", !calls.is_full);
	return true;
}
