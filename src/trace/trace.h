/*
 * Reading a trace of any format. An open trace may be shared between threads; each cursor over it
 * is independent and belongs to one thread at a time.
 *
 *	g_autoptr(tr_cursor) cursor = tr_cursor_new(trace, 0, wait, error);
 *	struct tr_batch batch;
 *
 *	if (!cursor)
 *		return false;
 *	do {
 *		if (!tr_cursor_next(cursor, &batch, error))
 *			return false;
 *		for (size_t i = 0; i < batch.count; i++)
 *			handle(&batch.events[i]);
 *	} while (batch.count);
 */
#pragma once

#include <glib.h>

#include "base/wait.h"
#include "trace/event.h"
#include "trace/loss.h"

typedef struct tr_trace tr_trace;
typedef struct tr_cursor tr_cursor;

struct tr_clock_step {
	uint64_t at_ns;
	int64_t by_ns; /* back by at least this if negative, else forward by at most; 0 if unknown
			*/
};

/* One of the computers whose events a trace holds. What the trace does not give is NULL or 0. */
struct tr_machine {
	const char *name, *kernel, *arch;
	const char *clock; /* the one that it stamped its events with */
	unsigned int cpus;
	/*
	 * The rest is set only in a trace of several machines. `trace` is this one's alone, on its
	 * own clock: ask it for symbols, names of threads and system calls, and for the manifest.
	 */
	struct tr_trace *trace;
	const struct tr_clock *conversion; /* from that clock to the whole trace's */
	const char *aligned_by; /* "readings", "wall", "offset" or "clock"; NULL for the first */
	/*
	 * Events of two machines that lie closer than the sum of these may have happened in either
	 * order. UINT64_MAX if no bound is known.
	 */
	uint64_t error_ns;
};

/* What is known once a trace is open. A string that the trace does not give is NULL. */
struct tr_trace_info {
	char *path;	 /* the tracer's own file or folder */
	char *recording; /* the folder that holds manifest.json; NULL for a bare trace */
	/* Set if those two are temporary copies; see trace/packed.h and tr_trace_get_name(). */
	struct tr_packed *packed;
	struct tr_manifest *manifest; /* of that folder; see trace/manifest.h */
	const char *format;	      /* such as "trace.dat", "ctf", "text" or "merged" */
	char *version;		      /* of the format */
	char *tracer;		      /* "ftrace", "lttng-modules", "phoenix-rtos", ... */
	char *compression;
	char *os;     /* NULL means Linux */
	char *kernel; /* the release, as `uname -r` prints it */
	char *arch;   /* as `uname -m` prints it */
	char *hostname;
	char *clock;
	char *boot_id; /* as in /proc/sys/kernel/random */
	bool has_wall_offset;
	int64_t wall_offset_ns; /* added to a time, gives the machine's own idea of UTC */
	unsigned int cpus;	/* 0 if unknown; events may name higher CPUs, up to TR_MAX_CPUS */
	/* struct tr_machine, by tr_event.machine. The members above describe the first. */
	GArray *machines;
	/* const struct tr_trace_info *, of the traces that `path` lists; empty for other formats.
	 */
	GPtrArray *parts;
	uint64_t start_ns; /* no event is earlier; 0 if only reading can tell */
	/* When the recording began, or 0. Programs can hand in older events, such as frames. */
	uint64_t recorded_from_ns;
	bool flight_recording; /* the lead-up to a spike, from `record --until` */
	bool has_unread;       /* it holds data that becomes no event, which a warning names */
	bool seekable;	       /* a cursor that starts late does not read what lies before */
	/* By the tracer's statistics. Reading can find more: report tr_cursor_get_loss(). */
	struct tr_loss loss;
	/* Differs whenever reading could give other events; NULL if that cannot be told. */
	char *identity;
	char *partial;	     /* why only a part can be read; see also tr_cursor_get_partial() */
	GArray *clock_steps; /* struct tr_clock_step; never NULL. Each also has a warning. */
	GPtrArray *warnings; /* of char *: sentences for the user; never NULL */
};

enum tr_open_flags {
	/* Read what is intact of a damaged or truncated trace, instead of failing. */
	TR_OPEN_PARTIAL = 1 << 0,
};

/* `path` is a recording folder or a bare trace, packed or not, and is recognised by its content. */
struct tr_trace *tr_trace_open(const char *path, unsigned int flags, const struct tr_wait *wait,
			       GError **error);

struct tr_open_options {
	unsigned int flags;		    /* enum tr_open_flags */
	const char *const *define_sections; /* see trace/defined-sections.h; may be NULL */
};

struct tr_trace *tr_trace_open_with(const char *path, const struct tr_open_options *options,
				    const struct tr_wait *wait, GError **error);
/* A recording whose manifest has not been written yet. */
struct tr_trace *tr_trace_open_unpublished(const char *dir, const struct tr_manifest *manifest,
					   const struct tr_wait *wait, GError **error);
struct tr_trace *tr_trace_ref(struct tr_trace *trace);
void tr_trace_unref(struct tr_trace *trace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_trace, tr_trace_unref)

const struct tr_trace_info *tr_trace_get_info(const struct tr_trace *trace);
/* What to call the trace in output: the path by which the user can open it again. */
const char *tr_trace_get_name(const struct tr_trace *trace);

/* The struct tr_defined_section that it was opened with; never NULL. */
const GPtrArray *tr_trace_get_defined_sections(const struct tr_trace *trace);
/* The same as text, a line each, whatever their order and spelling were; "" if there are none. */
const char *tr_trace_get_definitions(const struct tr_trace *trace);

/*
 * The event types that the trace declares; one may have no events. Index 0 is tr_type_derived.
 * Some formats declare types on the way, so an array by type index must be ready to grow.
 */
uint32_t tr_trace_get_type_count(const struct tr_trace *trace);
const struct tr_event_type *tr_trace_get_type(const struct tr_trace *trace, uint32_t index);
bool tr_trace_declares_kind(const struct tr_trace *trace, enum tr_kind kind);

/* Lookups for output, not for each event. NULL if unknown; else it lives as long as the trace. */
const char *tr_trace_get_symbol(const struct tr_trace *trace, uint64_t address);
/* From the tracer's own table (saved_cmdlines). Prefer the names that events carry. */
const char *tr_trace_get_thread_name(const struct tr_trace *trace, int32_t tid);
const char *tr_trace_get_syscall(const struct tr_trace *trace, int32_t number);

/* A copy that lives as long as the trace; equal strings give one pointer. Takes a lock. */
const char *tr_trace_intern(struct tr_trace *trace, struct tr_str text);

struct tr_batch {
	const struct tr_event *events;
	size_t count; /* 0 at the end of the trace, or with not_yet */
	/* Only from a live source, which has no events at present but has not ended. */
	bool not_yet;
	uint64_t complete_ns; /* with not_yet: every event before this time has been delivered */
};

/*
 * Starts at the first event at or after `from_ns`, and at the gaps that reach it. Earlier gaps and
 * thread information are not delivered, so a pass that needs state starts at 0. Holds a reference
 * to the trace, and borrows `wait` (which may be NULL) for its whole life.
 */
struct tr_cursor *tr_cursor_new(struct tr_trace *trace, uint64_t from_ns,
				const struct tr_wait *wait, GError **error);
void tr_cursor_free(struct tr_cursor *cursor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_cursor, tr_cursor_free)

/* The next events in time order, the same on every pass. Fails on damage, deadline or cancel. */
G_GNUC_WARN_UNUSED_RESULT bool tr_cursor_next(struct tr_cursor *cursor, struct tr_batch *batch,
					      GError **error);

/* Tells the wait's observer how many events have been delivered, once the pass has proved long. */
void tr_cursor_show_progress(struct tr_cursor *cursor);

/* The trace's loss together with the gaps passed so far: the whole truth after a full pass. */
const struct tr_loss *tr_cursor_get_loss(struct tr_cursor *cursor);
/* With TR_OPEN_PARTIAL, the first damage found on opening or so far; NULL if there was none. */
const char *tr_cursor_get_partial(const struct tr_cursor *cursor);

/* Small steps back of a CPU's clock. Time stands still until the clock has caught up. */
struct tr_steps_back {
	uint64_t count, first_at_ns, longest_ns;
};

/* Those passed so far. */
struct tr_steps_back tr_cursor_get_steps_back(const struct tr_cursor *cursor);
/* A sentence on them for the user; NULL if there were none. */
char *tr_cursor_steps_note_new(const struct tr_cursor *cursor);

/*
 * Details of an event of the current batch, decoded on demand. An array that is returned is valid
 * until the same function, or one that appends text, is called again.
 */
size_t tr_cursor_get_fields(struct tr_cursor *cursor, const struct tr_event *event,
			    const struct tr_field **fields);
/* Innermost first. Any kind of event may have frames; most have none. */
size_t tr_cursor_get_frames(struct tr_cursor *cursor, const struct tr_event *event,
			    const struct tr_frame **frames);
/* The payload as the tracer's reader prints it. Untrusted bytes, perhaps several lines. */
void tr_cursor_append_text(struct tr_cursor *cursor, const struct tr_event *event, GString *out);
/* The fields as name=value, and one field's value. Untrusted bytes too. */
void tr_cursor_append_fields(struct tr_cursor *cursor, const struct tr_event *event, GString *out);
void tr_field_append_value(const struct tr_field *field, GString *out);
/* The trace instance or channel that the event came from; NULL for the only or top one. */
const char *tr_cursor_get_buffer(struct tr_cursor *cursor, const struct tr_event *event);
