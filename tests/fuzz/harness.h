/* SPDX-License-Identifier: MIT */
/* For the targets that open their input as a trace. */
#pragma once

#include "base/file.h"
#include "trace/trace.h"

#include <stdlib.h>

/* A few packed bytes can hold millions of events, which only cost time. */
#define MAX_BATCHES 20

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char *folder;

static inline void remove_folder(void)
{
	tr_remove_tree(folder, NULL);
}

/* Writes a file in `folder`, and returns its path. */
static inline char *store(const char *name, const void *data, size_t size)
{
	char *path;

	if (!folder) {
		folder = g_dir_make_tmp("tracerec-fuzz-XXXXXX", NULL);
		g_assert(folder && atexit(remove_folder) == 0);
		g_setenv("TRACEREC_UNPACK_SIZE", "4M", true);
	}
	path = g_build_filename(folder, name, NULL);
	if (!g_file_set_contents_full(path, data, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600,
				      NULL))
		g_error("cannot store the input");
	return path;
}

static inline void use_event(struct tr_cursor *cursor, const struct tr_event *event)
{
	g_autoptr(GString) text = g_string_new(NULL);
	const struct tr_frame *frames;

	g_assert(event->type && event->cpu < TR_MAX_CPUS);
	if (event->kind == TR_EVENT_SWITCH)
		g_string_append_len(text, event->sw.next_name.data, event->sw.next_name.size);
	else if (event->kind == TR_EVENT_THREAD || event->kind == TR_EVENT_RENAME)
		g_string_append_len(text, event->task.name.data, event->task.name.size);
	tr_cursor_append_text(cursor, event, text);
	tr_cursor_append_fields(cursor, event, text);
	tr_cursor_get_frames(cursor, event, &frames);
}

/* Uses all that the trace gives. It may be NULL. */
static inline void read_events(struct tr_trace *trace)
{
	g_autoptr(tr_cursor) cursor = trace ? tr_cursor_new(trace, 0, NULL, NULL) : NULL;
	struct tr_batch batch;
	uint64_t ts_ns = 0;

	for (int i = 0; cursor && i < MAX_BATCHES && tr_cursor_next(cursor, &batch, NULL); i++) {
		for (size_t k = 0; k < batch.count; k++) {
			g_assert(batch.events[k].ts_ns >= ts_ns);
			ts_ns = batch.events[k].ts_ns;
			use_event(cursor, &batch.events[k]);
		}
		tr_cursor_get_loss(cursor);
		if (!batch.count)
			break;
	}
}

static inline void read_trace(const char *path, unsigned int flags)
{
	g_autoptr(tr_trace) trace = tr_trace_open(path, flags, NULL, NULL);

	read_events(trace);
}
