/* The process of each thread, which trace.dat has no place for. */
#include "base/file.h"
#include "trace/dat/dat.h"

#define MAX_TGIDS_BYTES (64u << 20)

/* "TID TGID", from the file that a recording keeps beside the trace. */
void dat_load_tgids(struct dat *dat)
{
	g_autofree char *path = g_build_filename(dat->info->recording, "tgids", NULL);
	g_autoptr(GError) error = NULL;
	g_autofree char *text = NULL;
	char *line, *rest;

	if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return;

	rest = text = tr_file_read_text(path, MAX_TGIDS_BYTES, &error);
	if (!text)
		tr_trace_warn(dat->trace, "threads are not grouped in processes: %s",
			      error->message);

	while ((line = strsep(&rest, "\n"))) {
		uint64_t tid = g_ascii_strtoull(line, &line, 10);
		uint64_t tgid = g_ascii_strtoull(line, NULL, 10);
		int32_t pair[] = { (int32_t)tid, (int32_t)tgid };

		if (tid && tid <= INT32_MAX && tgid && tgid <= INT32_MAX)
			g_array_append_vals(dat->tgids, pair, 2);
	}
}
