/* The slices that a file holds in full. page/types.js has a table of their numbers. */
#include "export/html/page.h"
#include "index/spans.h"

#define MAX_SLICES 2000000 /* many events can share one nanosecond, and so one window */

enum { CUT = 1, HAS_RESULT = 2, MISSED = 4, IN_INTERRUPT = 8, PREEMPTED = 16 };

struct row {
	int64_t key;
	uint64_t written_ns; /* the end of the last slice */
	GString *slices, *args;
};

/* What a slice says besides its time. */
struct details {
	int64_t label, thread, number, flag;
};

struct tr_html_detail {
	struct tr_html_page *page;
	struct row *rows;
	unsigned int count;
	GHashTable *by_key;
	size_t slices;
};

void tr_html_detail_free(tr_html_detail *detail)
{
	if (!detail)
		return;
	for (struct row *row = detail->rows; row < detail->rows + detail->count; row++) {
		if (row->slices) {
			g_string_free(row->slices, true);
			g_string_free(row->args, true);
		}
	}
	g_hash_table_unref(detail->by_key);
	g_free(detail->rows);
	g_free(detail);
}

static int64_t index_of(const struct tr_thread *thread)
{
	return thread ? (int64_t)thread->index : -1;
}

/* A thread's index, or -2 less the number of a string that names an interrupt; -1 if unknown. */
static int64_t waker_of(struct tr_html_page *page, const struct tr_waker *waker)
{
	g_autofree char *name = tr_waker_name_new(waker);

	return name ? -2 - tr_html_add_string(page, name) : index_of(waker->thread);
}

static struct details details_of(struct tr_html_page *page, const struct tr_span *span)
{
	struct details details = { .thread = -1, .number = span->id };
	struct tr_short_text buffer;

	if (span->kind == TR_SPAN_CPU)
		return (struct details){ index_of(span->thread), -1, span->prio, span->state };
	if (span->kind == TR_SPAN_STATE && tr_state_is_runnable(span->state) && span->waker)
		return (struct details){ span->state, waker_of(page, span->waker), span->cpu,
					 span->waker->cpu };
	if (span->kind == TR_SPAN_STATE)
		return (struct details){ span->state, -1, span->cpu, -1 };

	details.label = tr_html_add_string(page, tr_span_get_label(page->index, span, &buffer));
	details.flag = (span->cut ? CUT : 0) | (span->has_ret ? HAS_RESULT : 0) |
		       (tr_span_missed(span, page->deadline_ns) ? MISSED : 0) |
		       (span->in_interrupt ? IN_INTERRUPT : 0) |
		       (span->kind == TR_SPAN_SOFTIRQ && span->away_ns ? PREEMPTED : 0);
	if (tr_kind_has(span->kind, TR_TRACK_WAITING))
		details.thread = index_of(span->other);
	else if (span->track || tr_kind_has(span->kind, TR_TRACK_OF_CPU))
		details.thread = index_of(span->thread);
	if (tr_kind_has(span->kind, TR_TRACK_RESULT))
		details.number = span->ret;
	else if (tr_kind_has(span->kind, TR_TRACK_ADDRESS))
		details.number = 0;
	return details;
}

static void add_args(const struct tr_html_page *page, GString *args, const struct tr_span *span)
{
	if (span->kind == TR_SPAN_STATE)
		tr_numbers_append_json(args,
				       (int64_t[]){ tr_state_get_wakeup_ns(page->index, span) }, 1);
	tr_numbers_append_json(args, span->args, tr_track_type_count_args(tr_span_get_type(span)));
	if (tr_kind_has(span->kind, TR_TRACK_SELF_TIME))
		tr_numbers_append_json(args, (int64_t[]){ span->cut ? -1 : (int64_t)span->self_ns },
				       1);
}

static void add_slice(tr_html_detail *detail, const struct tr_span *span)
{
	int64_t key = tr_row_id_get_key(tr_row_id_of(span));
	struct row *row = g_hash_table_lookup(detail->by_key, &key);
	struct details details;
	uint64_t from_ns, to_ns;

	if (!row || detail->slices++ >= MAX_SLICES)
		return;
	if (!row->slices) {
		row->slices = g_string_new("[");
		row->args = g_string_new("[");
	}

	/* Only a damaged trace makes the slices of one row overlap. */
	from_ns = MAX(span->start_ns, row->written_ns);
	to_ns = MAX(MIN(span->end_ns, detail->page->to_ns), from_ns);
	details = details_of(detail->page, span);
	tr_numbers_append_json(row->slices,
			       (int64_t[]){ (int64_t)(from_ns - row->written_ns),
					    (int64_t)(to_ns - from_ns), details.label,
					    details.thread, details.number, details.flag },
			       6);
	add_args(detail->page, row->args, span);
	row->written_ns = to_ns;
}

static bool add_windows(tr_html_detail *detail, uint64_t kinds, GError **error)
{
	const struct tr_html_page *page = detail->page;
	const struct tr_time_range *windows = (const struct tr_time_range *)page->windows->data;

	for (unsigned int i = 0; i < page->windows->len; i++) {
		g_autoptr(tr_span_scan) scan =
			tr_span_scan_new(page->index, kinds, windows[i].from_ns, windows[i].to_ns);
		const struct tr_span *span;

		while ((span = tr_span_scan_next(scan))) {
			if (!i || span->start_ns > windows[i - 1].to_ns)
				add_slice(detail, span);
		}
		if (!tr_wait_check(page->wait, error))
			return false;
	}
	return true;
}

tr_html_detail *tr_html_detail_new(struct tr_html_page *page, const GArray *rows, GError **error)
{
	g_autoptr(tr_html_detail) detail = g_new0(tr_html_detail, 1);
	uint64_t kinds = 0;

	detail->page = page;
	detail->count = rows->len;
	detail->rows = g_new0(struct row, rows->len);
	detail->by_key = g_hash_table_new(g_int64_hash, g_int64_equal);
	for (unsigned int i = 0; i < rows->len; i++) {
		struct tr_row_id id = g_array_index(rows, struct tr_row_id, i);

		if (!tr_row_get_lane(page->index, id))
			continue;
		detail->rows[i].key = tr_row_id_get_key(id);
		detail->rows[i].written_ns = page->from_ns;
		g_hash_table_add(detail->by_key, &detail->rows[i]);
		kinds |= TR_BIT(id.kind);
	}
	return add_windows(detail, kinds, error) ? g_steal_pointer(&detail) : NULL;
}

void tr_html_detail_append(const tr_html_detail *detail, unsigned int row, GString *out)
{
	if (detail->rows[row].slices)
		g_string_append_printf(out, ",\"detail\":%s],\"args\":%s]",
				       detail->rows[row].slices->str, detail->rows[row].args->str);
}

size_t tr_html_detail_count_left_out(const tr_html_detail *detail)
{
	return detail->slices - MIN(detail->slices, MAX_SLICES);
}
