/* Opens the input as a trace.dat and asks for everything that a caller can. */
#include "base/file.h"
#include "trace/trace.h"

#include <sys/mman.h>

/* A few bytes of zstd can hold millions of events, which only cost time. */
#define MAX_EVENTS 20000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void inspect(struct tr_trace *trace, struct tr_cursor *cursor, const struct tr_event *event)
{
	g_autoptr(GString) text = g_string_new(NULL);
	const struct tr_frame *frames;

	g_assert(event->type && event->kind < TR_N_KINDS && event->cpu < TR_MAX_CPUS);
	g_assert(event->ts_ns >= tr_trace_get_info(trace)->start_ns);
	if (event->kind == TR_EVENT_GAP)
		g_assert(event->gap.end_ns >= event->ts_ns && event->gap.cause);
	else if (event->kind == TR_EVENT_SWITCH)
		g_string_append_len(text, event->sw.next_name.data, event->sw.next_name.size);
	else if (event->kind == TR_EVENT_IRQ_ENTRY)
		g_string_append_len(text, event->irq.name.data, event->irq.name.size);

	tr_cursor_append_text(cursor, event, text);
	tr_cursor_append_fields(cursor, event, text);
	tr_cursor_get_frames(cursor, event, &frames);
	tr_cursor_get_buffer(cursor, event);
	tr_trace_get_thread_name(trace, event->tid);
}

/* Returns the time of the last event. */
static uint64_t read_from(struct tr_trace *trace, uint64_t from_ns)
{
	g_autoptr(tr_cursor) cursor = tr_cursor_new(trace, from_ns, NULL, NULL);
	struct tr_batch batch;
	uint64_t ts_ns = 0;
	size_t total = 0;

	g_assert(cursor);
	while (total < MAX_EVENTS && tr_cursor_next(cursor, &batch, NULL) && batch.count) {
		for (size_t i = 0; i < batch.count; i++) {
			const struct tr_event *event = &batch.events[i];

			g_assert(event->ts_ns >= ts_ns);
			ts_ns = event->ts_ns;
			/* A gap that is open at from_ns comes too. */
			g_assert((event->kind == TR_EVENT_GAP ? event->gap.end_ns : ts_ns) >=
				 from_ns);
			inspect(trace, cursor, event);
		}
		total += batch.count;
	}
	tr_cursor_get_loss(cursor);
	return ts_ns;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_auto(tr_fd) fd = memfd_create("trace.dat", 0);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	g_autoptr(tr_trace) trace = NULL;

	/* The other formats have fuzzers of their own. */
	if (size < 3 || memcmp(data, "\x17\x08\x44", 3) != 0)
		return 0;
	if (!tr_write_all(fd, data, size, path, NULL))
		g_error("cannot store the input");

	trace = tr_trace_open(path, size % 4 == 3 ? 0 : TR_OPEN_PARTIAL, NULL, NULL);
	if (trace && g_str_equal(tr_trace_get_info(trace)->format, "trace.dat"))
		read_from(trace, read_from(trace, 0));
	return 0;
}
