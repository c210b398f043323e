/* Shared by the files of this folder; readers use format.h. */
#pragma once

#include "base/lock.h"
#include "trace/cut.h"
#include "trace/format.h"
#include "trace/states.h"

struct tr_trace {
	int refs;
	unsigned int flags;
	const struct tr_format *format;
	void *reader;
	struct tr_trace_info info;
	const struct tr_packed *packed; /* info.packed, or that of the trace whose part this is */
	const struct tr_trace *names_from; /* of symbols and threads, if they are another's */
	struct tr_cut_range cut;
	GPtrArray *defined_sections;
	char *definitions;	   /* NULL if there are none */
	struct tr_trace *whole;	   /* of which it is a part; NULL once it is open */
	unsigned int parts_opened; /* below it, at any depth */
	char *opened_path;	   /* of a snapshot, whose info.path is only a name */
	enum tr_state_encoding state_encoding;
	bool is_extracted; /* it reads what was inside the file that was named */

	struct tr_lock lock; /* guards the rest, which grows while cursors read */
	GPtrArray *types;
	GHashTable *types_by_name;
	GStringChunk *strings;

	GPtrArray *views; /* of its machines, if it names them; else NULL */
	/* Only a view has these. It has no definitions, lock, types or strings of its own. */
	struct tr_trace *view_of;
	char *board;
};

/* One without a format or a reader yet. */
struct tr_trace *tr_trace_new(unsigned int flags);

/* The format of a file, or of a folder that is not a recording; NULL if it has none. */
const struct tr_format *tr_format_find(const char *path, GError **error);
/* Whether a folder is a recording with its trace, or is a trace itself. */
bool tr_folder_holds_trace(const char *folder);
/* machine-view.c. Call it once the trace is open. */
void tr_trace_add_views(struct tr_trace *whole);
/* The trace that a view reads; any other is its own. */
struct tr_trace *tr_trace_get_source(const struct tr_trace *trace);

/* Calls the format's read_bound(); false if it has none, or that does not know the event. */
bool tr_cursor_read_bound(struct tr_cursor *cursor, const struct tr_event *event,
			  struct tr_binding *binding, struct tr_field *values);

/* Moves a tolerable error's cause to `*partial`, unless that already has one. */
bool tr_tolerate(const struct tr_trace *trace, char **partial, GError **error);

/* Takes what the trace itself does not say from its recording's manifest. */
bool tr_manifest_read(struct tr_trace_info *info, GError **error);
/* The same from a manifest at hand, which it takes. */
void tr_manifest_merge(struct tr_trace_info *info, struct tr_manifest *manifest);

/* Appends a gap, or once there are very many, adds it to its CPU's latest. */
void tr_gaps_add(struct tr_loss *gaps, const struct tr_event *event);

/* The gaps, and whatever the tracer's statistics count beyond them. */
struct tr_loss tr_gaps_combine(const struct tr_loss *gaps, const struct tr_loss *stated);
