/* The page's list of events. */
#include "export/html/page.h"
#include "index/spans.h"

#define MAX_EVENTS 400000
#define MAX_FAR_USER_EVENTS 20000 /* outside the windows: they are what people look for */
#define MAX_TEXT_BYTES 1000
#define MAX_ALL_TEXT_BYTES (48u << 20)

struct events {
	struct tr_html_page *page;
	GString *list, *text;
	uint64_t last_ns;
	size_t count, far_user_count, left_out, text_bytes;
};

static int32_t add_text(struct events *events, struct tr_cursor *cursor,
			const struct tr_event *event)
{
	GString *text = g_string_truncate(events->text, 0);

	if (events->text_bytes > MAX_ALL_TEXT_BYTES)
		return tr_html_add_string(events->page, "(left out to keep the page small)");
	if (event->kind == TR_EVENT_MARKER)
		g_string_append_len(text, event->marker.text.data,
				    (gssize)tr_str_len(event->marker.text));
	else
		tr_cursor_append_text(cursor, event, text);
	if (text->len > MAX_TEXT_BYTES) {
		const char *end = g_utf8_find_prev_char(text->str, text->str + MAX_TEXT_BYTES);

		g_string_append(g_string_truncate(text, end ? end - text->str : 0), "…");
	}
	events->text_bytes += text->len;
	return tr_html_add_string(events->page, g_strstrip(text->str));
}

static void add_event(void *data, struct tr_cursor *cursor, const struct tr_event *event,
		      const struct tr_thread *thread)
{
	struct events *events = data;
	struct tr_html_page *page = events->page;
	bool user = event->kind == TR_EVENT_USER || event->kind == TR_EVENT_MARKER;
	bool logged = g_str_equal(event->type->name, TR_LOG_EVENT) ||
		      g_str_equal(event->type->name, TR_APP_LOG_EVENT);
	int32_t name, text;

	if (tr_event_is_derived(event) || event->ts_ns < page->from_ns ||
	    event->ts_ns > page->to_ns)
		return;
	if (!tr_html_has_detail(page, event->ts_ns, event->ts_ns) &&
	    (!(user || logged) || events->far_user_count++ >= MAX_FAR_USER_EVENTS))
		return;
	if (events->count++ >= MAX_EVENTS) {
		events->left_out++;
		return;
	}
	name = tr_html_add_string(page, event->type->name);
	text = add_text(events, cursor, event);
	tr_numbers_append_json(events->list,
			       (int64_t[]){ (int64_t)(event->ts_ns - events->last_ns), event->cpu,
					    thread ? (int64_t)thread->index : -1, name, text,
					    user },
			       6);
	events->last_ns = event->ts_ns;
}

bool tr_html_add_events(struct tr_html_page *page, json_object *data, GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);
	struct events events = { page, g_string_new("["), text, .last_ns = page->from_ns };
	const struct tr_sink sink = { .data = &events, .events = TR_ALL_KINDS, .event = add_event };
	bool was_read = tr_index_replay(page->index, page->from_ns, page->to_ns, &sink, 1,
					page->wait, error);

	tr_json_set(data, "events", tr_json_array_take(events.list));
	tr_json_set_int(data, "events_left_out", (int64_t)events.left_out);
	tr_json_set_bool(data, "all_user_events", events.far_user_count <= MAX_FAR_USER_EVENTS);
	return was_read;
}
