/* How the engine, which never prints, talks to whoever is watching. A NULL observer is silent. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum tr_notice_kind {
	TR_NOTICE_PHASE,    /* text is one word: connect, check, setup, record, stop, copy, ... */
	TR_NOTICE_PROGRESS, /* text says what; done of total (0: unknown), in unit */
	TR_NOTICE_INFO,
	TR_NOTICE_WARNING,
	TR_NOTICE_LOSS, /* done is the number of events lost so far */
};

enum tr_unit { TR_UNIT_COUNT, TR_UNIT_BYTES, TR_UNIT_MS };

struct tr_notice {
	enum tr_notice_kind kind;
	const char *text; /* may hold any bytes from a board */
	uint64_t done;
	uint64_t total;
	enum tr_unit unit;
};

struct tr_observer {
	void (*notify)(void *data, const struct tr_notice *notice);
	/* The answer, or NULL for none. The function itself is NULL when nobody can be asked. */
	char *(*ask)(void *data, const char *question, bool secret);
	void *data;
};

void tr_notify(const struct tr_observer *observer, enum tr_notice_kind kind, const char *format,
	       ...) G_GNUC_PRINTF(3, 4);
void tr_notify_progress(const struct tr_observer *observer, const char *what, uint64_t done,
			uint64_t total, enum tr_unit unit);
char *tr_ask(const struct tr_observer *observer, const char *question, bool secret);
