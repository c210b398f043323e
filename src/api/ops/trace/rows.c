#include "api/ops/trace/rows.h"

#include "trace/machines.h"

#include <inttypes.h>

#define FLUSH_BYTES (64u << 10)
#define PAGE_MAX_BYTES (4u << 20)

int tr_rows_get_format(const struct tr_call *call, const char *const *choices)
{
	for (int i = 0; choices[i]; i++)
		if (g_strcmp0(choices[i], tr_json_get_string(call->params, "format", NULL)) == 0)
			return i;
	return 0;
}

void tr_rows_init(struct tr_rows *rows, struct tr_call *call, const struct tr_trace *trace)
{
	const GPtrArray *warnings = tr_trace_get_info(trace)->warnings;

	*rows = (struct tr_rows){ .call = call,
				  .text = g_string_new(NULL),
				  .members = json_object_new_object(),
				  .warnings = g_ptr_array_new_with_free_func(g_free) };
	for (size_t i = 0; i < warnings->len; i++)
		g_ptr_array_add(rows->warnings, g_strdup(warnings->pdata[i]));
	if (tr_trace_count_machines(trace) == 1)
		return;

	g_ptr_array_add(rows->warnings, tr_trace_clock_text_new(trace));
	tr_trace_describe_clocks(trace, rows->members);
}

static bool flush(struct tr_rows *rows, GError **error)
{
	FILE *out = rows->call->out;

	rows->call->printed = true;
	if (fwrite(rows->text->str, 1, rows->text->len, out) != rows->text->len || fflush(out))
		return tr_fail_errno(error, TR_ERROR_IO, "cannot write the result");

	g_string_truncate(rows->text, 0);
	return true;
}

bool tr_rows_added(struct tr_rows *rows, GError **error)
{
	rows->count++;
	return rows->call->paged || rows->text->len < FLUSH_BYTES || flush(rows, error);
}

bool tr_rows_are_full(const struct tr_rows *rows)
{
	return rows->text->len >= PAGE_MAX_BYTES;
}

static void end_document(struct tr_rows *rows)
{
	if (rows->is_document)
		g_string_append_printf(rows->text, "\n],%s\n",
				       tr_json_get_text(rows->members, false) + 1);
}

static void warn(const struct tr_rows *rows, const struct tr_loss *loss, const char *partial)
{
	const struct tr_observer *observer = rows->call->observer;

	for (size_t i = 0; i < rows->warnings->len; i++)
		tr_notify(observer, TR_NOTICE_WARNING, "%s", (char *)rows->warnings->pdata[i]);
	if (partial)
		tr_notify(observer, TR_NOTICE_WARNING, "this result is partial: %s", partial);
	else if (tr_loss_events(loss))
		tr_notify(observer, TR_NOTICE_WARNING, "the tracer lost %s%" PRId64 " events",
			  loss->lower_bound ? "at least " : "", tr_loss_events(loss));
	else if (tr_loss_count_details(loss))
		tr_notify(observer, TR_NOTICE_WARNING,
			  "the tracer lost events, and did not count them");
	for (unsigned int i = 0; loss->boards && i < loss->boards->len; i++) {
		const struct tr_loss_board *board =
			&g_array_index(loss->boards, struct tr_loss_board, i);

		if (g_str_equal(board->status, "lost"))
			tr_notify(observer, TR_NOTICE_WARNING, "events were lost on %s",
				  board->name);
	}
}

static json_object *succeed(struct tr_rows *rows, const struct tr_loss *loss, const char *partial,
			    GError **error)
{
	json_object *result;

	tr_json_set(rows->members, "loss", tr_loss_to_json(loss));
	tr_json_set_string(rows->members, "partial", partial);
	tr_json_set(rows->members, "warnings", tr_json_strings_new(rows->warnings));
	end_document(rows);

	if (!rows->call->paged) {
		if (!flush(rows, error))
			return NULL;
		warn(rows, loss, partial);
		return json_object_get(rows->members);
	}

	result = json_tokener_parse(rows->text->str);
	if (!result)
		tr_fail(error, TR_ERROR_FAILED, "the result is too large to return");
	return result;
}

json_object *tr_rows_finish(struct tr_rows *rows, const struct tr_loss *loss, const char *partial,
			    GError *failure, GError **error)
{
	json_object *result = failure ? NULL : succeed(rows, loss, partial, error);

	if (failure && !rows->call->paged &&
	    (rows->call->printed || (rows->count && !rows->is_document))) {
		tr_json_set(rows->members, "error", tr_json_error_new(failure));
		end_document(rows);
		flush(rows, NULL);
	}
	if (failure)
		g_propagate_error(error, failure);

	g_string_free(rows->text, true);
	json_object_put(rows->members);
	g_ptr_array_unref(rows->warnings);
	return result;
}
