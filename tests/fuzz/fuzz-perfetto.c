/* Opens the input as a Perfetto trace and exports it, which asks the reader for everything. */
#include "base/file.h"
#include "export/export.h"
#include "trace/perfetto/file.h"

#include <sys/mman.h>

#define PATIENCE_MS 2000 /* a few compressed bytes can hold millions of events */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void export_twice(struct tr_trace *trace, const struct tr_wait *wait)
{
	g_autoptr(tr_cursor) first = tr_cursor_new(trace, 0, wait, NULL);
	g_autoptr(tr_cursor) second = tr_cursor_new(trace, 0, wait, NULL);
	g_autoptr(FILE) out = fopen("/dev/null", "w");
	struct tr_export_counts binary = { 0 }, text = { 0 };

	if (first && second &&
	    tr_export_perfetto(trace, 0, trace, first, false, out, &binary, wait, NULL) &&
	    tr_export_systrace(trace, second, out, &text, NULL))
		g_assert(binary.events == text.events);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_auto(tr_fd) fd = memfd_create("trace.pftrace", 0);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	struct tr_wait wait = tr_wait_within(NULL, PATIENCE_MS);
	g_autoptr(tr_trace) trace = NULL;

	if (!tr_pf_file_recognise(data, MIN(size, 4096)))
		return 0;
	if (!tr_write_all(fd, data, size, path, NULL))
		g_error("cannot store the input");

	trace = tr_trace_open(path, size % 4 == 3 ? 0 : TR_OPEN_PARTIAL, &wait, NULL);
	if (trace)
		export_twice(trace, &wait);
	return 0;
}
