#include "api/ops/record/printer.h"

#include "analysis/labels.h"
#include "base/lock.h"
#include "base/thread.h"
#include "export/events/row.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#define MAX_QUEUED_BYTES ((size_t)32 << 20)
/* Notices may take so much more. */
#define NOTICE_ROOM_BYTES ((size_t)1 << 20)

/* Lines for the reader, or a notice with its text. */
struct item {
	bool is_notice;
	struct tr_notice notice;
	size_t length;
	char text[];
};

struct tr_printer {
	const struct tr_observer *console;
	struct tr_wait wait;
	tr_cancel *stop;
	int fd;
	bool json;
	struct tr_live_listener listener;
	struct tr_observer observer;
	GThread *thread;
	int write_errno; /* the thread's */

	/* The job's. */
	GString *lines, *scratch;
	int32_t running[TR_MAX_CPUS];
	uint64_t skipped, skipped_from_ns, skipped_to_ns;
	uint64_t all_skipped;

	struct tr_lock lock; /* over the rest */
	GQueue items;
	size_t queued_bytes;
	bool ended;
};

static void push(tr_printer *printer, const char *text, size_t length,
		 const struct tr_notice *notice)
{
	struct item *item = g_malloc0(sizeof(*item) + length + 1);
	TR_LOCKED(&printer->lock);

	item->length = length;
	memcpy(item->text, text, length);
	if (notice) {
		item->is_notice = true;
		item->notice = *notice;
		item->notice.text = item->text;
	}
	g_queue_push_tail(&printer->items, item);
	printer->queued_bytes += sizeof(*item) + length;
	tr_lock_wake(&printer->lock);
}

/* NULL at the end. */
static struct item *pop(tr_printer *printer)
{
	TR_LOCKED(&printer->lock);
	struct item *item;

	while (!(item = g_queue_pop_head(&printer->items)) && !printer->ended)
		tr_lock_wait(&printer->lock, NULL, NULL);
	if (item)
		printer->queued_bytes -= sizeof(*item) + item->length;
	return item;
}

static size_t get_queued_bytes(tr_printer *printer)
{
	TR_LOCKED(&printer->lock);

	return printer->queued_bytes;
}

/* In pieces that a pipe takes without blocking, so that a cancel is heard. */
static void write_lines(tr_printer *printer, const char *text, size_t length)
{
	struct pollfd out = { .fd = printer->fd, .events = POLLOUT };

	while (length && !printer->write_errno &&
	       tr_wait_poll(&printer->wait, &out, 1, -1, NULL) >= 0) {
		ssize_t written = write(printer->fd, text, MIN(length, PIPE_BUF));

		if (written >= 0) {
			text += written;
			length -= written;
		} else if (errno != EINTR && errno != EAGAIN) {
			printer->write_errno = errno;
			tr_cancel_set(printer->stop);
		}
	}
}

static void *write_items(void *data)
{
	tr_printer *printer = data;
	const struct tr_observer *console = printer->console;

	for (struct item *item; (item = pop(printer)); g_free(item)) {
		if (!item->is_notice)
			write_lines(printer, item->text, item->length);
		else if (console && console->notify)
			console->notify(console->data, &item->notice);
	}
	return NULL;
}

static void on_notice(void *data, const struct tr_notice *notice)
{
	tr_printer *printer = data;
	const char *text = notice->text ?: "";

	/* A progress bar would run into the events. */
	if (notice->kind != TR_NOTICE_PROGRESS &&
	    get_queued_bytes(printer) < MAX_QUEUED_BYTES + NOTICE_ROOM_BYTES)
		push(printer, text, strlen(text), notice);
}

static void append_gap_json(GString *out, uint64_t ts_ns, int cpu, const struct tr_gap *gap)
{
	g_string_append_printf(out,
			       "{\"schema\":\"tracerec.gap/1\",\"ts_ns\":%" PRIu64
			       ",\"end_ns\":%" PRIu64 ",\"cause\":\"%s\",\"cpu\":",
			       ts_ns, gap->end_ns, gap->cause);
	g_string_append_printf(out, cpu < 0 ? "null" : "%d", cpu);
	g_string_append(out, ",\"events\":");
	g_string_append_printf(out, gap->count < 0 ? "null" : "%" PRId64, gap->count);
	g_string_append(out, "}\n");
}

static void append_skipped(tr_printer *printer)
{
	struct tr_gap gap = { printer->skipped_to_ns, (int64_t)printer->skipped, "slow_reader" };

	if (printer->skipped && printer->json)
		append_gap_json(printer->lines, printer->skipped_from_ns, TR_NO_CPU, &gap);
	else if (printer->skipped)
		g_string_append_printf(printer->lines,
				       "[%" PRIu64 " EVENTS NOT SHOWN: THE READER IS TOO SLOW]\n",
				       printer->skipped);
	printer->all_skipped += printer->skipped;
	printer->skipped = 0;
}

static void append_row(tr_printer *printer, const struct tr_event_row *row)
{
	const struct tr_event *event = row->event;

	if (!printer->json) {
		tr_row_append_text(printer->lines, row, 0, printer->scratch);
	} else if (event->kind == TR_EVENT_GAP) {
		append_gap_json(printer->lines, event->ts_ns, event->cpu, &event->gap);
	} else {
		g_string_append(printer->lines, "{\"schema\":\"tracerec.event/1\",");
		tr_row_append_json(printer->lines, row, printer->scratch);
		g_string_append(printer->lines, "}\n");
	}
}

static void skip(tr_printer *printer, const struct tr_event *event)
{
	if (!printer->skipped)
		printer->skipped_from_ns = event->ts_ns;
	printer->skipped_to_ns = event->ts_ns;
	printer->skipped += !tr_event_is_derived(event);
}

static void push_lines(tr_printer *printer)
{
	if (printer->lines->len)
		push(printer, printer->lines->str, printer->lines->len, NULL);
	g_string_truncate(printer->lines, 0);
}

static void on_batch(void *data, tr_trace *trace, tr_cursor *cursor, const struct tr_batch *batch)
{
	tr_printer *printer = data;
	/* Once behind, the reader must catch up a good deal, or it would get only scraps. */
	bool fits = get_queued_bytes(printer) < MAX_QUEUED_BYTES / (printer->skipped ? 2 : 1);

	if (fits)
		append_skipped(printer);
	for (const struct tr_event *event = batch->events; event < batch->events + batch->count;
	     event++) {
		struct tr_event_row row = { .cursor = cursor,
					    .event = event,
					    .tid = tr_event_follow_cpu(event, printer->running),
					    .trace = trace };

		if (!fits) {
			skip(printer, event);
			continue;
		}
		row.thread = row.tid ? tr_trace_get_thread_name(trace, row.tid) : "<idle>";
		row.thread = row.thread ?: TR_UNNAMED;
		append_row(printer, &row);
	}
	push_lines(printer);
}

static void printer_free(tr_printer *printer)
{
	tr_lock_clear(&printer->lock);
	g_string_free(printer->lines, true);
	g_string_free(printer->scratch, true);
	g_free(printer);
}

tr_printer *tr_printer_new(const struct tr_call *call, bool json, GError **error)
{
	tr_printer *printer = g_new0(tr_printer, 1);

	printer->console = call->observer;
	printer->wait.cancel = call->wait.cancel;
	printer->stop = call->stop;
	printer->fd = fileno(call->out);
	printer->json = json;
	printer->listener = (struct tr_live_listener){ on_batch, printer };
	printer->observer = (struct tr_observer){ .notify = on_notice, .data = printer };
	printer->lines = g_string_new(NULL);
	printer->scratch = g_string_new(NULL);
	for (size_t cpu = 0; cpu < TR_MAX_CPUS; cpu++)
		printer->running[cpu] = TR_NO_TID;
	tr_lock_init(&printer->lock);
	printer->thread = tr_thread_start("printer", write_items, printer, error);
	if (!printer->thread)
		g_clear_pointer(&printer, printer_free);
	return printer;
}

const struct tr_live_listener *tr_printer_get_listener(const tr_printer *printer)
{
	return &printer->listener;
}

const struct tr_observer *tr_printer_get_observer(const tr_printer *printer)
{
	return &printer->observer;
}

static void end_queue(tr_printer *printer)
{
	TR_LOCKED(&printer->lock);

	printer->ended = true;
	tr_lock_wake(&printer->lock);
}

bool tr_printer_finish(tr_printer *printer, GError **error)
{
	int cause;

	append_skipped(printer);
	push_lines(printer);
	end_queue(printer);
	g_thread_join(printer->thread);
	if (printer->all_skipped)
		tr_notify(printer->console, TR_NOTICE_WARNING,
			  "%" PRIu64
			  " events were recorded but not shown, as their reader was too slow",
			  printer->all_skipped);
	cause = printer->write_errno;
	printer_free(printer);

	/* A reader that has seen enough, or a closed terminal, is no failure. */
	return !cause || cause == EPIPE || cause == EIO ||
	       tr_fail(error, TR_ERROR_IO, "cannot write the events: %s", g_strerror(cause));
}
