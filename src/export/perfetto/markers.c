/*
 * Text written to trace_marker. Android's forms make slices and counters: "B|pid|name" and "E",
 * "S|pid|name|cookie" and "F|...", "C|pid|name|value", "I|pid|name". Any other is an instant.
 */
#include "export/perfetto/writer.h"

#define MAX_OPEN_ASYNC 4096

struct async {
	uint64_t start_ns, process;
	char name[];
};

static void write_async(struct tr_pfw *w, const struct async *async, uint64_t end_ns, bool cut)
{
	struct tr_pfw_mark mark = { .ts_ns = async->start_ns,
				    .type = PF_SLICE_BEGIN,
				    .name = tr_str_of(async->name) };

	mark.track = tr_pfw_lane(w, async->process, async->name, async->start_ns, end_ns);
	tr_pfw_write_mark(w, &mark);
	tr_pfw_write_end(w, mark.track, end_ns, cut);
}

void tr_pfw_cut_markers(struct tr_pfw *w, uint64_t ts_ns)
{
	GHashTableIter iter;
	void *async;

	for (size_t i = 0; i < w->marking->len; i++) {
		struct tr_pfw_thread *state = tr_pfw_thread(w, g_ptr_array_index(w->marking, i));

		for (; state->marker_depth; state->marker_depth--)
			tr_pfw_write_end(w, state->tracks[TR_PFW_MAIN], ts_ns, true);
		state->marking = false;
	}
	g_ptr_array_set_size(w->marking, 0);

	g_hash_table_iter_init(&iter, w->async_markers);
	while (g_hash_table_iter_next(&iter, NULL, &async))
		write_async(w, async, ts_ns, true);
	g_hash_table_remove_all(w->async_markers);
}

/* `body` is the text from the pid on, which is what a start and its finish have in common. */
static bool follow_async(struct tr_pfw *w, char form, const char *body, const char *name,
			 uint64_t process, uint64_t ts_ns)
{
	struct async *async = g_hash_table_lookup(w->async_markers, body);
	size_t size = strlen(name) + 1;

	if (form == 'F' && async) {
		write_async(w, async, ts_ns, false);
		return g_hash_table_remove(w->async_markers, body);
	}
	if (form == 'F' || async || g_hash_table_size(w->async_markers) == MAX_OPEN_ASYNC)
		return false;

	async = g_malloc(sizeof(*async) + size);
	async->start_ns = ts_ns;
	async->process = process;
	memcpy(async->name, name, size);
	return g_hash_table_insert(w->async_markers, g_strdup(body), async);
}

static bool write_valued(struct tr_pfw *w, const char *text, const char *rest,
			 const struct tr_thread *thread, uint64_t ts_ns)
{
	const char *bar = strchr(rest, '|');
	g_autofree char *name = bar ? g_strndup(rest, bar - rest) : NULL;
	struct tr_pfw_mark mark = { .ts_ns = ts_ns, .type = PF_COUNTER };
	uint64_t process;
	char *end;

	if (!bar)
		return false;
	process = tr_pfw_process_track(w, tr_pfw_pid(w, thread), ts_ns);
	if (*text != 'C')
		return follow_async(w, *text, text + 2, name, process, ts_ns);

	mark.value = g_ascii_strtod(bar + 1, &end);
	if (end == bar + 1)
		return false;
	mark.track = tr_pfw_counter_track(w, process, name, ts_ns);
	tr_pfw_write_mark(w, &mark);
	return true;
}

/* What follows "X|pid|", or NULL. */
static const char *get_rest(const char *text)
{
	size_t digits = text[0] && text[1] == '|' ? strspn(text + 2, "0123456789") : 0;

	return digits && text[2 + digits] == '|' ? text + 3 + digits : NULL;
}

void tr_pfw_write_marker(struct tr_pfw *w, const struct tr_event *event,
			 const struct tr_thread *thread)
{
	g_autofree char *text =
		g_strchomp(g_strndup(event->marker.text.data ?: "", event->marker.text.size));
	struct tr_pfw_mark mark = { .ts_ns = event->ts_ns, .type = PF_INSTANT };
	struct tr_pfw_thread *state = tr_pfw_thread(w, thread);
	const char *rest = get_rest(text);
	/* Inside a gap, the other half of a pair may be lost. */
	bool pairs = event->ts_ns >= w->blind_ns;

	if (rest && (*text == 'C' || (pairs && strchr("SF", *text))) &&
	    write_valued(w, text, rest, thread, event->ts_ns))
		return;

	mark.track = tr_pfw_thread_track(w, thread, TR_PFW_MAIN, event->ts_ns);
	if (*text == 'E' && (!text[1] || text[1] == '|') && state->marker_depth) {
		state->marker_depth--;
		tr_pfw_write_end(w, mark.track, event->ts_ns, false);
		return;
	}

	mark.name = tr_str_of(rest && strchr("BI", *text) ? rest : text);
	if (rest && *text == 'B' && pairs && thread->tid) {
		mark.type = PF_SLICE_BEGIN;
		state->marker_depth++;
		if (!state->marking)
			g_ptr_array_add(w->marking, (void *)thread);
		state->marking = true;
	}
	tr_pfw_write_mark(w, &mark);
}
