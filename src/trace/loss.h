/* What a tracer lost, in the one form that manifests and reports share. */
#pragma once

#include "base/error.h"
#include "base/json-type.h"

#include <stdint.h>

#define TR_LOSS_UNKNOWN (-1)
#define TR_LOSS_NO_TIME INT64_MIN

struct tr_loss_detail {
	/* A static or interned word: overrun, dropped, commit_overrun, unread, discarded, ... */
	const char *cause;
	int cpu;		/* or TR_LOSS_UNKNOWN */
	int64_t events;		/* or TR_LOSS_UNKNOWN; counts toward the total */
	int64_t from_ns, to_ns; /* or TR_LOSS_NO_TIME */
};

struct tr_loss {
	bool known;	  /* the tracer's own counters were seen, so no details means no loss */
	bool lower_bound; /* more may be missing than the details count */
	GArray *details;  /* struct tr_loss_detail; NULL while there are none */
	GArray *boards;	  /* struct tr_loss_board; NULL unless it is a sum of several boards' */
};

struct tr_loss_board {
	const char *name, *status; /* interned, and static */
	size_t end;		   /* its details follow the previous board's, up to this one */
};

struct tr_loss tr_loss_copy(const struct tr_loss *loss);
void tr_loss_clear(struct tr_loss *loss);
typedef struct tr_loss tr_loss;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tr_loss, tr_loss_clear)

/* A count of 0 adds nothing. */
void tr_loss_add(struct tr_loss *loss, const char *cause, int cpu, int64_t events);
void tr_loss_add_range(struct tr_loss *loss, const char *cause, int cpu, int64_t events,
		       int64_t from_ns, int64_t to_ns);

/* Adds one board's loss to a sum that starts as all zeros. Without a name, it is the only one. */
void tr_loss_add_board(struct tr_loss *sum, const char *name, const struct tr_loss *own);

size_t tr_loss_count_details(const struct tr_loss *loss);
const struct tr_loss_detail *tr_loss_get_detail(const struct tr_loss *loss, size_t index);
/* "none", "lost" or "unknown". */
const char *tr_loss_get_status(const struct tr_loss *loss);
/* The sum of the counts that are known. */
int64_t tr_loss_events(const struct tr_loss *loss);

/* As schemas/loss.schema.json; "events" is null when nothing at all is known of the count. */
json_object *tr_loss_to_json(const struct tr_loss *loss);
