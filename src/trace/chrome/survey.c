/* SPDX-License-Identifier: MIT */
/* Finds each element of the array of events, and learns the threads and their names. */
#include <inttypes.h>

#include "base/text.h"
#include "trace/chrome/chrome.h"

#define READ_BYTES 65536
#define SHOWN_BYTES 120
#define MAX_KEY_BYTES 32
#define MAX_ID_BYTES 100
#define MAX_NAME_BYTES 256
#define MAX_IDS 1000000
#define FIRST_MADE_UP_ID (1 << 22)

static const struct {
	const char *letters, *name;
	enum tr_kind kind;
} phases[] = {
	{ "B", "slice_begin", TR_EVENT_MARKER }, { "E", "slice_end", TR_EVENT_MARKER },
	{ "X", "slice", TR_EVENT_MARKER },	 { "bS", "async_begin", TR_EVENT_MARKER },
	{ "eF", "async_end", TR_EVENT_MARKER },	 { "n", "async_instant", TR_EVENT_MARKER },
	{ "iIR", "instant", TR_EVENT_MARKER },	 { "C", "counter", TR_EVENT_COUNTER },
	{ "s", "flow_begin", TR_EVENT_MARKER },	 { "t", "flow_step", TR_EVENT_MARKER },
	{ "f", "flow_end", TR_EVENT_MARKER },
};

struct survey {
	struct chrome *chrome;
	json_tokener *tokener;
	GHashTable *indexes; /* in chrome->threads, plus one; by "pid" or "pid\ntid" */
	GHashTable *used;    /* the ids given so far; those of processes are negated */
	int32_t next_id;
	uint64_t events, unread, first_unread_offset;
	char *first_unread;

	/* Where the scan is. */
	uint64_t depth, events_depth; /* the latter is 0 outside the array of events */
	bool in_string, escaped;
	GString *key; /* the last string of the outermost object */
	GString *element;
	uint64_t element_offset;
};

static struct tr_task *task_at(struct survey *survey, size_t index)
{
	return &g_array_index(survey->chrome->threads, struct tr_event, index).task;
}

/* An id can be text, or 0, or be used in several processes. Such a one gets a number of its own. */
static int32_t choose_id(struct survey *survey, const char *text, int sign)
{
	gint64 id;

	if (!g_ascii_string_to_signed(text, 10, 1, FIRST_MADE_UP_ID - 1, &id, NULL) ||
	    !g_hash_table_add(survey->used, GINT_TO_POINTER(sign * id)))
		return survey->next_id++;
	return (int32_t)id;
}

/* The process, or with `tid` one of its threads. NULL beyond the limit. */
static struct tr_task *need_task(struct survey *survey, const char *pid, const char *tid)
{
	char key[2 * MAX_ID_BYTES + 2];
	const char *own = tid ?: pid;
	const struct tr_task *process;
	struct tr_event event;
	size_t index;

	g_snprintf(key, sizeof(key), "%.*s%s%.*s", MAX_ID_BYTES, pid, tid ? "\n" : "", MAX_ID_BYTES,
		   tid ?: "");
	index = GPOINTER_TO_SIZE(g_hash_table_lookup(survey->indexes, key));
	if (index)
		return task_at(survey, index - 1);

	process = tid ? need_task(survey, pid, NULL) : NULL;
	if (survey->chrome->threads->len >= MAX_IDS)
		return NULL;
	tr_event_init_derived(&event, tid ? TR_EVENT_THREAD : TR_EVENT_PROCESS, 0, TR_NO_CPU);
	event.task = TR_TASK_INIT;
	event.task.tid = choose_id(survey, own, tid ? 1 : -1);
	event.task.pid = process ? process->pid : event.task.tid;
	if (event.task.tid >= FIRST_MADE_UP_ID && *own)
		event.task.name = tr_str_of(tr_trace_intern(survey->chrome->trace,
							    (struct tr_str){ own, MAX_ID_BYTES }));
	g_array_append_val(survey->chrome->threads, event);
	index = survey->chrome->threads->len;
	g_hash_table_insert(survey->indexes, g_strdup(key), GSIZE_TO_POINTER(index));
	return task_at(survey, index - 1);
}

static void read_metadata(struct survey *survey, json_object *event)
{
	const char *what = chrome_get_text(event, "name"), *pid = chrome_get_text(event, "pid");
	struct tr_str name = { chrome_get_text(tr_json_get(event, "args"), "name"),
			       MAX_NAME_BYTES };
	struct tr_task *task = NULL;

	if (g_str_equal(what, "thread_name"))
		task = need_task(survey, pid, chrome_get_text(event, "tid"));
	else if (g_str_equal(what, "process_name"))
		task = need_task(survey, pid, NULL);
	if (task)
		task->name = tr_str_of(tr_trace_intern(survey->chrome->trace, name));
}

static void declare(struct chrome *chrome, char phase)
{
	g_autofree char *other = g_strdup_printf("phase_%c", phase);
	enum tr_kind kind = TR_EVENT_OTHER;
	const char *name = other;

	for (size_t i = 0; i < G_N_ELEMENTS(phases); i++) {
		if (strchr(phases[i].letters, phase)) {
			name = phases[i].name;
			kind = phases[i].kind;
		}
	}
	if (kind == TR_EVENT_OTHER)
		tr_trace_warn(chrome->trace, "%s events are counted and listed but not analysed",
			      name);
	chrome->types[(int)phase] = tr_trace_add_type(chrome->trace, "chrome", name, kind, NULL);
}

static bool read_place(struct survey *survey, json_object *event, struct chrome_place *place)
{
	const char *phase = chrome_get_text(event, "ph");
	const struct tr_task *task;

	if (!g_ascii_isgraph(*phase) || phase[1] || !chrome_get_ns(event, "ts", &place->ts_ns))
		return false;
	if (*phase == 'X' && !chrome_get_ns(event, "dur", &place->duration_ns)) {
		/* Chrome leaves out the duration of a slice that had not ended. */
		if (*chrome_get_text(event, "dur") &&
		    !g_str_equal(chrome_get_text(event, "dur"), "-1"))
			return false;
		phase = "B";
	}
	task = need_task(survey, chrome_get_text(event, "pid"), chrome_get_text(event, "tid"));
	if (!task)
		return false;

	place->tid = task->tid;
	place->pid = task->pid;
	place->phase = (uint32_t)*phase;
	if (!survey->chrome->types[place->phase])
		declare(survey->chrome, *phase);
	survey->chrome->start_ns = MIN(survey->chrome->start_ns, place->ts_ns);
	return true;
}

static void note_unread(struct survey *survey, const char *text, size_t size, uint64_t offset)
{
	GString *shown;

	if (survey->unread++)
		return;
	shown = g_string_new(NULL);
	tr_text_append_printable(shown, text, (gssize)MIN(size, SHOWN_BYTES));
	survey->first_unread = g_string_free(shown, false);
	survey->first_unread_offset = offset;
}

static bool add_element(struct survey *survey, GError **error)
{
	const GString *text = survey->element;
	struct chrome_place place = { .offset = survey->element_offset,
				      .size = (uint32_t)text->len };
	g_autoptr(json_object) event = text->len > CHROME_MAX_EVENT_BYTES ?
					       NULL :
					       chrome_parse(survey->tokener, text->str, text->len);

	if (event && g_str_equal(chrome_get_text(event, "ph"), "M")) {
		read_metadata(survey, event);
	} else if (event && read_place(survey, event, &place)) {
		survey->events++;
		return chrome_order_add(survey->chrome->order, &place, error);
	} else if (!(event && !json_object_object_length(event))) {
		note_unread(survey, text->str, text->len, place.offset);
	}
	return true;
}

static void scan_string(struct survey *survey, char c)
{
	survey->in_string = survey->escaped || c != '"';
	survey->escaped = !survey->escaped && c == '\\';
	if (survey->depth != 1)
		return;
	if (survey->in_string && survey->key->len < MAX_KEY_BYTES)
		g_string_append_c(survey->key, c);
}

static bool scan(struct survey *survey, char c, uint64_t offset, GError **error)
{
	bool in_element = survey->events_depth && survey->depth > survey->events_depth;

	if (in_element && survey->element->len <= CHROME_MAX_EVENT_BYTES)
		g_string_append_c(survey->element, c);
	if (survey->in_string) {
		scan_string(survey, c);
	} else if (c == '"') {
		survey->in_string = true;
		if (survey->depth == 1)
			g_string_truncate(survey->key, 0);
	} else if (c == '{' || c == '[') {
		if (c == '{' && survey->depth == 1 && !survey->events_depth &&
		    g_str_equal(survey->key->str, "systemTraceEvents"))
			tr_trace_warn(
				survey->chrome->trace,
				"systemTraceEvents is not the text of ftrace, and is not read");
		if (survey->events_depth && !in_element) {
			g_string_append_c(g_string_truncate(survey->element, 0), c);
			survey->element_offset = offset;
		} else if (c == '[' && !in_element &&
			   (!survey->depth ||
			    (survey->depth == 1 && g_str_equal(survey->key->str, "traceEvents")))) {
			survey->events_depth = survey->depth + 1;
		}
		survey->depth++;
	} else if (survey->events_depth && !in_element &&
		   (c == '}' || (c == ']' && survey->chrome->is_bare))) {
		/* The end of an event that lacks its start. More may follow. */
		note_unread(survey, &c, 1, offset);
	} else if ((c == '}' || c == ']') && survey->depth) {
		if (survey->depth-- == survey->events_depth)
			survey->events_depth = 0;
		else if (in_element && survey->depth == survey->events_depth)
			return add_element(survey, error);
	}
	return true;
}

static bool scan_file(struct survey *survey, const struct tr_wait *wait, GError **error)
{
	g_autofree char *block = g_malloc(READ_BYTES);
	const struct chrome *chrome = survey->chrome;
	uint64_t offset = chrome->start_offset;
	ssize_t size;

	while ((size = pread(chrome->fd, block, READ_BYTES, (off_t)offset)) > 0) {
		if (!tr_wait_check(wait, error))
			return false;
		for (ssize_t i = 0; i < size; i++) {
			if (!scan(survey, block[i], offset++, error))
				return false;
		}
	}
	if (size < 0)
		return tr_fail_errno(error, TR_ERROR_IO, "cannot read %s", chrome->path);

	/* The format lets a writer leave the array open, but not an event. */
	if (survey->events_depth && survey->depth > survey->events_depth)
		return tr_fail(error, TR_ERROR_TRUNCATED,
			       "%s ends inside the event at byte %" PRIu64, chrome->path,
			       survey->element_offset);
	if (survey->depth && survey->events_depth != 1)
		tr_trace_warn(chrome->trace,
			      "the JSON lacks its closing brace, so the file may be cut off");
	return true;
}

bool chrome_survey(struct chrome *chrome, const struct tr_wait *wait, GError **error)
{
	g_autoptr(GHashTable) indexes =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) used = g_hash_table_new(NULL, NULL);
	g_autoptr(GString) key = g_string_new(NULL);
	g_autoptr(GString) element = g_string_new(NULL);
	struct survey survey = { .chrome = chrome,
				 .tokener = json_tokener_new_ex(CHROME_MAX_DEPTH),
				 .depth = chrome->is_bare,
				 .events_depth = chrome->is_bare,
				 .indexes = indexes,
				 .used = used,
				 .next_id = FIRST_MADE_UP_ID,
				 .key = key,
				 .element = element };
	bool ok;

	chrome->start_ns = UINT64_MAX;
	ok = scan_file(&survey, wait, error) || tr_trace_tolerate(chrome->trace, error);
	if (chrome->start_ns == UINT64_MAX)
		chrome->start_ns = 0;
	chrome_order_finish(chrome->order);
	if (ok && survey.unread && !survey.events)
		ok = tr_fail(error, TR_ERROR_UNSUPPORTED,
			     "none of the events of %s can be read; the first is at byte %" PRIu64
			     ": %s",
			     chrome->path, survey.first_unread_offset, survey.first_unread);
	else if (survey.unread)
		tr_trace_warn(chrome->trace,
			      "%" PRIu64
			      " of the events could not be read; the first is at byte %" PRIu64
			      ": %s",
			      survey.unread, survey.first_unread_offset, survey.first_unread);
	g_free(survey.first_unread);
	json_tokener_free(survey.tokener);
	return ok;
}
