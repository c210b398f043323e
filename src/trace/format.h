/*
 * What a reader implements, and what it may call. A reader defines, at the start of a line,
 * `const struct tr_format tr_format_NAME = {`, and the build puts it in the table of formats.
 */
#pragma once

#include "trace/binding.h"

/* Collects the generic fields of one event. */
struct tr_fields;
struct tr_extraction;

/* `name` must stay valid as long as the event; string values are copied. */
void tr_fields_add(struct tr_fields *fields, struct tr_field field);
void tr_fields_add_int(struct tr_fields *fields, const char *name, int64_t value);
void tr_fields_add_uint(struct tr_fields *fields, const char *name, uint64_t value);
void tr_fields_add_str(struct tr_fields *fields, const char *name, struct tr_str value);
/* A copy of a field's name that lasts as long as the fields do. */
const char *tr_fields_keep_name(struct tr_fields *fields, const char *name);

/* The fields that an analysis wants of one event type; see binding.h. */
struct tr_binding {
	const struct tr_event_type *type;
	char **names; /* as ftrace calls them */
	size_t count;
	GString *texts[TR_MAX_BOUND_FIELDS]; /* to hold each field's value, if it is text */
	void *places; /* the reader's note of where the fields are: NULL, or from g_malloc() */
	struct tr_binding *of_originals, *next; /* for copied events: one for each original type */
};

/* A string field whose value is kept in `buffer`. */
struct tr_field tr_field_copy_text(const char *name, struct tr_str text, GString *buffer);

#define TR_READ_NOT_YET (-2) /* see read() */

/*
 * `reader` is what open() returned. Several threads use it at once, so whatever it loads lazily
 * needs a lock. `stream` is what start() returned, and belongs to one cursor.
 */
struct tr_format {
	const char *name; /* for tr_trace_info.format */
	const char *
		file_name; /* in a recording folder: "trace.dat"; NULL if it is only a part there */
	/* Has no magic number, so it is asked after the formats that have one. */
	bool weak_magic;
	/* Lists other traces. In a folder it is preferred to them, and alone it cannot be a part.
	 */
	bool has_parts;

	/* `head` is the first bytes of the file, up to 4096; NULL if `path` is a folder. */
	bool (*recognise)(const char *path, const uint8_t *head, size_t size);
	/* Optional: finds the traces of other formats inside the file. See trace/extraction.h. */
	void (*extract)(struct tr_extraction *to, const char *path);
	/*
	 * Opens info->path and fills in `info`, with strings from g_malloc(). info->loss starts
	 * as unknown: set `known` and add the totals of the tracer's statistics. Cursors add the
	 * gaps that they pass, and count only once what is in both. The kernel, architecture and
	 * loss of a recording's manifest are merged in afterwards. Errors name the file.
	 */
	void *(*open)(struct tr_trace *trace, struct tr_trace_info *info,
		      const struct tr_wait *wait, GError **error);
	void (*close)(void *reader);

	/* May start anywhere before `from_ns`, even at the beginning: the cursor drops the rest. */
	void *(*start)(void *reader, struct tr_cursor *cursor, uint64_t from_ns, GError **error);
	/*
	 * Writes up to `capacity` (at least 256) events, and returns how many: 0 at the end, -1
	 * on error. The array is not cleared: set every common member and the kind's payload.
	 * On damage, deliver the events before it first, and fail on the next call with
	 * TR_ERROR_DAMAGED or _TRUNCATED; under TR_OPEN_PARTIAL the cursor makes that the end.
	 * A live source that has no event at present returns TR_READ_NOT_YET.
	 */
	int (*read)(void *stream, struct tr_event *events, int capacity, GError **error);
	/*
	 * Optional, and asked before each read(): points at the next events if the reader already
	 * has them in memory of its own, and returns how many. With 0, read() is called.
	 */
	int (*lend)(void *stream, const struct tr_event **events);
	/*
	 * Optional, and asked after TR_READ_NOT_YET: no event that is still to come is earlier.
	 * Without it, that is the time of the last event.
	 */
	uint64_t (*complete_ns)(void *stream);
	void (*stop)(void *stream);

	/* The rest are optional, and are never called for derived events, except frames(). */
	void (*fields)(void *stream, const struct tr_event *event, struct tr_fields *fields);
	/*
	 * Sets values[i], which starts as all zeros, for each of binding->names that the event has.
	 * It finds the names once, and notes them in binding->places. Without it, or if it returns
	 * false, the values are picked from fields().
	 */
	bool (*read_bound)(void *stream, const struct tr_event *event, struct tr_binding *binding,
			   struct tr_field *values);
	/* Without it, the text is the fields as name=value. */
	void (*text)(void *stream, const struct tr_event *event, GString *out);
	/* Appends struct tr_frame, innermost first. */
	void (*frames)(void *stream, const struct tr_event *event, GArray *frames);
	const char *(*buffer)(void *stream, const struct tr_event *event);
	/*
	 * In place of those five, where events are copies of another cursor's, and `raw` points to
	 * the original or is NULL: that cursor.
	 */
	struct tr_cursor *(*origin)(void *stream, const struct tr_event *event);
	/* All that is lost so far, for a reader that knows better than its gaps and statistics. */
	struct tr_loss (*loss)(void *stream);
	const char *(*symbol)(void *reader, uint64_t address);
	const char *(*thread_name)(void *reader, int32_t tid);
};

/* Opens a source that cannot be recognised by its content, such as a live one. */
struct tr_trace *tr_trace_open_as(const struct tr_format *format, const char *path,
				  unsigned int flags, const struct tr_wait *wait, GError **error);

/*
 * For the open() of a format that has parts: opens one, as tolerantly as the whole. Only a
 * recording folder may have parts in its turn.
 */
struct tr_trace *tr_trace_open_part(struct tr_trace *whole, const char *path,
				    const struct tr_wait *wait, GError **error);

/*
 * Declares an event type, or finds the one with that system and name. It takes a lock, so it may
 * be called while reading, but not for each event. Copies the strings. NULL beyond TR_MAX_TYPES.
 * `kernel_name` is NULL unless ftrace has another name for the event.
 */
#define TR_MAX_TYPES 65536
const struct tr_event_type *tr_trace_add_type(struct tr_trace *trace, const char *system,
					      const char *name, enum tr_kind kind,
					      const char *kernel_name);

/*
 * For open() only: adds a machine after the first, which `info` describes. Copies the strings.
 * Returns its number for tr_event.machine, or -1 beyond TR_MAX_MACHINES.
 */
int tr_trace_add_machine(struct tr_trace *trace, struct tr_machine machine);
/* The same for the first, in place of what `info` says. It must have a `trace`. */
void tr_trace_set_first_machine(struct tr_trace *trace, struct tr_machine machine);

/* For open() only. The same warning is given once. */
void tr_trace_warn(struct tr_trace *trace, const char *format, ...) G_GNUC_PRINTF(2, 3);

/*
 * For a reader that can go on past damage, in open() and in read(). If `*error` is DAMAGED or
 * TRUNCATED and TR_OPEN_PARTIAL was given, these mark the result as partial, clear the error and
 * return true. Otherwise they leave it and return false. `error` must not be NULL; the one that
 * open(), start() and read() are given never is.
 */
bool tr_trace_tolerate(struct tr_trace *trace, GError **error);
bool tr_cursor_tolerate(struct tr_cursor *cursor, GError **error);
/* Whether TR_OPEN_PARTIAL was given. If not, tr_cursor_tolerate() changes nothing. */
bool tr_cursor_is_tolerant(const struct tr_cursor *cursor);

/* tr_cursor_next() of a cursor that `cursor` copies from, whose damage and steps back it takes. */
bool tr_cursor_next_of_origin(struct tr_cursor *cursor, struct tr_cursor *origin,
			      struct tr_batch *batch, GError **error) TR_MUST_CHECK;

/* Counts a gap as loss, for a read() that does not deliver it because it cuts nothing. */
void tr_cursor_count_gap(struct tr_cursor *cursor, const struct tr_event *gap);

void tr_cursor_add_steps_back(struct tr_cursor *cursor, struct tr_steps_back steps);

/* For a read() that may work long without an event. The cursor checks it between batches. */
const struct tr_wait *tr_cursor_get_wait(const struct tr_cursor *cursor);

/*
 * While opening, before a file beside the trace is read: a change to it makes the trace's index
 * stale. NULL stands for files that are not known yet, so that the index is not kept.
 */
void tr_trace_note_input(struct tr_trace *trace, const char *path);

/* Sets the common members for an event that the reader adds; the payload is the caller's. */
static inline void tr_event_init_derived(struct tr_event *event, enum tr_kind kind, uint64_t ts_ns,
					 int cpu)
{
	*event = (struct tr_event){ .ts_ns = ts_ns,
				    .type = &tr_type_derived,
				    .tid = TR_NO_TID,
				    .pid = TR_NO_TID,
				    .cpu = (int16_t)cpu,
				    .kind = (uint8_t)kind };
}
