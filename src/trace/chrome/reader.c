/* SPDX-License-Identifier: MIT */
/* Opens a trace in Chrome's JSON: an array of events, or an object that has one in traceEvents. */
#include "base/file.h"
#include "trace/chrome/chrome.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t\r\n"

static bool recognise(const char *path, const uint8_t *head, size_t size)
{
	g_autofree char *text = head ? g_strndup((const char *)head, size) : NULL;
	const char *at = text;

	if (!text)
		return false;
	if (g_str_has_prefix(at, BYTE_ORDER_MARK))
		at += strlen(BYTE_ORDER_MARK);
	at += strspn(at, BLANKS);
	if (*at == '{')
		return strstr(at, "\"traceEvents\"");
	return *at == '[' && at[1 + strspn(at + 1, BLANKS)] == '{' && strstr(at, "\"ph\"");
}

static void chrome_close(void *reader)
{
	struct chrome *chrome = reader;

	close(chrome->fd);
	chrome_order_free(chrome->order);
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
	if (!chrome_survey(chrome, wait, error)) {
		chrome_close(chrome);
		return NULL;
	}
	info->start_ns = chrome->start_ns;
	return chrome;
}

const struct tr_format tr_format_chrome = {
	.name = "chrome-json",
	.recognise = recognise,
	.open = chrome_open,
	.close = chrome_close,
	.start = chrome_start,
	.read = chrome_read,
	.stop = chrome_stop,
	.fields = chrome_get_fields,
};
