/* SPDX-License-Identifier: MIT */
/* Opens a trace in Chrome's JSON: an array of events, or an object that has one in traceEvents. */
#include "base/file.h"
#include "trace/chrome/chrome.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t\r\n"

/* Other members, such as a profiler's list of devices, can stand before the events. */
#define MAX_SEARCHED_BYTES (1 << 20)
#define MAX_TITLE_BYTES 4096

static bool starts_json(const char *line)
{
	const char *next = line + 1 + strspn(line + 1, BLANKS);

	return (*line == '{' && *next == '"') || (*line == '[' && *next == '{');
}

/* The first line that starts JSON, unless it lies inside a trace of another kind; else NULL. */
static const char *find_start(const char *text)
{
	const char *at = text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? 3 : 0);

	for (at += strspn(at, BLANKS); *at && at - text < MAX_TITLE_BYTES;
	     at += strspn(at, BLANKS)) {
		if (starts_json(at))
			return at;
		if (*at == '<' || g_str_has_prefix(at, "# tracer:"))
			break;
		at += strcspn(at, "\n");
	}
	return NULL;
}

static bool find_events(const char *path, uint64_t *start_offset, bool *is_bare)
{
	g_auto(tr_fd) fd = tr_file_open_regular(path, NULL);
	g_autofree char *text = g_malloc0(MAX_SEARCHED_BYTES + 1);
	const char *start, *phase;

	if (fd < 0 || pread(fd, text, MAX_SEARCHED_BYTES, 0) < 0 || !(start = find_start(text)))
		return false;

	*start_offset = (uint64_t)(start - text);
	*is_bare = false;
	if (*start == '{' && (strstr(start, "\"traceEvents\"") || strstr(start, CHROME_SYSTEM_KEY)))
		return true;
	phase = strstr(start, "\"ph\"");
	*is_bare = *start == '{';
	return phase && (!*is_bare || (phase < strchrnul(start, '\n') && strstr(start, "\"ts\"")));
}

static bool recognise(const char *path, const uint8_t *head, size_t size)
{
	g_autofree char *text = head ? g_strndup((const char *)head, size) : NULL;
	uint64_t start_offset;
	bool is_bare;

	return text && find_start(text) && find_events(path, &start_offset, &is_bare);
}

static void chrome_close(void *reader)
{
	struct chrome *chrome = reader;

	close(chrome->fd);
	chrome_order_free(chrome->order);
	g_hash_table_unref(chrome->overlaps);
	g_array_unref(chrome->threads);
	g_free(chrome);
}

static void *chrome_open(struct tr_trace *trace, struct tr_trace_info *info,
			 const struct tr_wait *wait, GError **error)
{
	int fd = tr_file_open_regular(info->path, error);
	struct chrome *chrome;

	if (fd < 0)
		return NULL;

	chrome = g_new(struct chrome, 1);
	*chrome = (struct chrome){ .trace = trace,
				   .path = info->path,
				   .fd = fd,
				   .order = chrome_order_new(),
				   .threads = g_array_new(false, false, sizeof(struct tr_event)) };
	chrome->overlaps = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	find_events(info->path, &chrome->start_offset, &chrome->is_bare);
	if (!chrome_survey(chrome, wait, error) || !chrome_find_overlaps(chrome, wait, error)) {
		chrome_close(chrome);
		return NULL;
	}
	info->start_ns = chrome->start_ns;
	return chrome;
}

const struct tr_format tr_format_chrome = {
	.name = "chrome-json",
	.recognise = recognise,
	.extract = chrome_extract,
	.open = chrome_open,
	.close = chrome_close,
	.start = chrome_start,
	.read = chrome_read,
	.stop = chrome_stop,
	.fields = chrome_get_fields,
};
