/* SPDX-License-Identifier: MIT */
/* Opens the input as a trace in text or in Chrome's JSON, and uses all that it gives. */
#include "base/file.h"
#include "trace/format.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

extern const struct tr_format tr_format_text, tr_format_chrome;

static char *folder;

static void remove_folder(void)
{
	tr_remove_tree(folder, NULL);
}

static void read_trace(const char *path)
{
	g_autoptr(tr_trace) trace = tr_trace_open(path, TR_OPEN_PARTIAL, NULL, NULL);
	g_autoptr(tr_cursor) cursor = trace ? tr_cursor_new(trace, 0, NULL, NULL) : NULL;
	g_autoptr(GString) text = g_string_new(NULL);
	const struct tr_frame *frames;
	struct tr_batch batch;
	uint64_t ts_ns = 0;

	while (cursor && tr_cursor_next(cursor, &batch, NULL) && batch.count) {
		for (size_t i = 0; i < batch.count; i++) {
			const struct tr_event *event = &batch.events[i];

			g_assert(event->type && event->ts_ns >= ts_ns && event->cpu < TR_MAX_CPUS);
			ts_ns = event->ts_ns;
			g_string_truncate(text, 0);
			if (event->kind == TR_EVENT_SWITCH)
				g_string_append_len(text, event->sw.next_name.data,
						    event->sw.next_name.size);
			tr_cursor_append_text(cursor, event, text);
			tr_cursor_append_fields(cursor, event, text);
			tr_cursor_get_frames(cursor, event, &frames);
		}
		tr_cursor_get_loss(cursor);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *path = NULL;

	if (!folder) {
		folder = g_dir_make_tmp("fuzz-text-XXXXXX", NULL);
		g_assert(folder && atexit(remove_folder) == 0);
		g_setenv("TRACEREC_UNPACK_SIZE", "4M", true);
	}
	path = g_build_filename(folder, "input", NULL);
	if (!g_file_set_contents_full(path, (const char *)data, (gssize)size,
				      G_FILE_SET_CONTENTS_NONE, 0600, NULL))
		g_error("cannot store the input");

	if (tr_format_chrome.recognise(path, data, MIN(size, 4096)) ||
	    tr_format_text.recognise(path, data, MIN(size, 4096)))
		read_trace(path);
	return 0;
}
