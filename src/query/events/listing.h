/* Chooses events from a trace of any format, from a position that can be handed to a client. */
#pragma once

#include "query/events/filter.h"

/* Every condition must hold; an empty list allows all. */
struct tr_selection {
	GStrv events;	     /* globs for NAME, SYSTEM or SYSTEM:NAME */
	GStrv names;	     /* globs for the running thread's name */
	GStrv words;	     /* in its thread, name or text; "-word" must not be. May be NULL. */
	bool user_only;	     /* markers and user-space events */
	GArray *cpus, *tids; /* of int64_t */
	uint64_t from_ns, to_ns;  /* both included */
	struct tr_filter *filter; /* optional */
	uint64_t limit;
	uint64_t skip; /* chosen events at exactly from_ns that an earlier page had */
};

typedef struct tr_selection tr_selection;
void tr_selection_clear(struct tr_selection *selection);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tr_selection, tr_selection_clear)

/* Moves the start to where tr_listing.next said. */
bool tr_selection_resume(struct tr_selection *selection, const char *position,
			 GError **error) TR_MUST_CHECK;

/* An event or a gap, with what the events before it say of the running thread. */
struct tr_event_row {
	struct tr_cursor *cursor;
	const struct tr_event *event;
	int32_t tid;
	const char *thread;
	const struct tr_trace *trace; /* of its machine alone */
	const char *board;	      /* NULL if there is only one */
};

/* TR_ROW_FULL ends the listing after this row, as the limit does. */
enum tr_row_result { TR_ROW_MORE, TR_ROW_FULL, TR_ROW_ERROR };
typedef enum tr_row_result (*tr_row_fn)(void *data, const struct tr_event_row *row, GError **error);

struct tr_listing {
	struct tr_loss loss; /* as far as it has read */
	char *partial;	     /* why only a part could be read, or NULL */
	char *steps_note;    /* on small steps back of the clock, or NULL */
	uint64_t count;	     /* of events, without gaps */
	char *next;	     /* the position of the first event left out; NULL if none was */
	char *why_empty;     /* which condition left nothing; NULL if there were events */
};

typedef struct tr_listing tr_listing;
void tr_listing_clear(struct tr_listing *listing);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tr_listing, tr_listing_clear)

bool tr_list_events(struct tr_trace *trace, const struct tr_selection *selection, tr_row_fn emit,
		    void *data, struct tr_listing *listing, const struct tr_wait *wait,
		    GError **error) TR_MUST_CHECK;

/* After a listing: fails if the selection names an event or a field that the trace lacks. */
bool tr_selection_check(const struct tr_selection *selection, const struct tr_trace *trace,
			GError **error) TR_MUST_CHECK;
