/* Opens the input as a perf.data, or as a program that one names, and uses all that it gives. */
#include "base/file.h"
#include "trace/perf/symbols.h"
#include "trace/trace.h"

#include <stdlib.h>

/* A few bytes of zstd can hold millions of records, which only cost time. */
#define MAX_BATCHES 20

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char *folder;

static void remove_folder(void)
{
	tr_remove_tree(folder, NULL);
}

static void read_trace(const char *path, unsigned int flags)
{
	g_autoptr(tr_trace) trace = tr_trace_open(path, flags, NULL, NULL);
	g_autoptr(tr_cursor) cursor = trace ? tr_cursor_new(trace, 0, NULL, NULL) : NULL;
	g_autoptr(GString) text = g_string_new(NULL);
	const struct tr_frame *frames;
	struct tr_batch batch;
	uint64_t ts_ns = 0;

	for (int i = 0; cursor && i < MAX_BATCHES && tr_cursor_next(cursor, &batch, NULL); i++) {
		for (size_t k = 0; k < batch.count; k++) {
			const struct tr_event *event = &batch.events[k];

			g_assert(event->type && event->ts_ns >= ts_ns && event->cpu < TR_MAX_CPUS);
			ts_ns = event->ts_ns;
			g_string_truncate(text, 0);
			if (event->kind == TR_EVENT_THREAD || event->kind == TR_EVENT_RENAME)
				g_string_append_len(text, event->task.name.data,
						    event->task.name.size);
			tr_cursor_append_text(cursor, event, text);
			tr_cursor_append_fields(cursor, event, text);
			tr_cursor_get_frames(cursor, event, &frames);
		}
		tr_cursor_get_loss(cursor);
	}
}

static void read_program(size_t size)
{
	g_autoptr(tr_symbols) symbols = tr_symbols_read_sysroot(folder, "/input", NULL, NULL);

	for (size_t offset = 0; symbols && offset < size; offset += 16)
		tr_symbols_get_name(symbols, offset);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *path = NULL;

	if (!folder) {
		folder = g_dir_make_tmp("fuzz-perf-XXXXXX", NULL);
		g_assert(folder && atexit(remove_folder) == 0);
	}
	path = g_build_filename(folder, "input", NULL);
	if (!g_file_set_contents_full(path, (const char *)data, (gssize)size,
				      G_FILE_SET_CONTENTS_NONE, 0600, NULL))
		g_error("cannot store the input");

	if (size >= 8 && (memcmp(data, "PERFILE2", 8) == 0 || memcmp(data, "2ELIFREP", 8) == 0))
		read_trace(path, size % 4 == 3 ? 0 : TR_OPEN_PARTIAL);
	else
		read_program(size);
	return 0;
}
