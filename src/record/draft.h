/* A recording that has reached the host and is not published yet. */
#pragma once

#include "base/observer.h"
#include "base/wait.h"
#include "record/request.h"
#include "trace/manifest.h"
#include "trace/merge/parts.h"

/* The verified files and the manifest so far, for a recorder's finish() and review(). */
struct tr_draft {
	/* Holds what was in $TR_OUT. All of it is published, but for the folder "work". */
	const char *dir;
	tr_manifest *manifest; /* so far; it has a board */
	const tr_request *request;
	void *settings;		  /* the recorder's struct */
	bool whole;		  /* the collect stage ran to its end; see salvages */
	int64_t duration_ns;	  /* as planned; 0 for none */
	int64_t oom_kills_before; /* the board's count; -1 if unknown */
	const struct tr_observer *observer;
	const struct tr_wait *wait;
	/* Set by finish(), or else taken from the trace itself; review() may change it. */
	struct tr_loss loss;
	int64_t event_bytes; /* -1: the size of the files */
	/* For finish(): the recording's files so far, and the recorder's own among them. */
	tr_parts *parts;
	struct tr_part *part;
	/* For review(): event name to GSIZE_TO_POINTER(count), from reading the whole trace. */
	GHashTable *counts;
};

/* Of a job that may still run, and with no recorder's share yet. All is borrowed. */
struct tr_draft tr_draft_of(const char *dir, tr_manifest *manifest, const struct tr_wait *wait);
/* Whether what has arrived is damaged or cut short. */
bool tr_draft_is_damage(const GError *error);

void tr_draft_warn(struct tr_draft *draft, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* name is relative to dir. */
char *tr_draft_path_new(const struct tr_draft *draft, const char *name);
bool tr_draft_has(const struct tr_draft *draft, const char *name);
/* A file's bytes as a string, unchanged. */
char *tr_draft_read(const struct tr_draft *draft, const char *name, GError **error) TR_MUST_CHECK;
/* A time as tracefs prints it, such as " 12.345678", at the start of text. */
bool tr_draft_parse_seconds(const char *text, int64_t *ns);
