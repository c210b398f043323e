/* Results with any number of rows. They are written as they come, or returned as one page. */
#pragma once

#include "service/context.h"
#include "trace/trace.h"

struct tr_rows {
	struct tr_call *call;
	GString *text; /* not printed yet */
	uint64_t count;
	/* The text is a JSON object whose last member so far is the open array of rows. */
	bool is_document;
	json_object *members; /* to follow that array */
	GPtrArray *warnings;  /* of char *; starts with the trace's */
};

/* The position of the call's "format" among its choices; 0 if none was given. */
int tr_rows_get_format(const struct tr_call *call, const char *const *choices);

void tr_rows_init(struct tr_rows *rows, struct tr_call *call, const struct tr_trace *trace);

/* Call it after appending each row to the text. */
bool tr_rows_added(struct tr_rows *rows, GError **error) TR_MUST_CHECK;
bool tr_rows_are_full(const struct tr_rows *rows);

/*
 * Ends the output with the loss (NULL after a failure), clears `rows`, and gives what run() should
 * return. Takes `failure`, if there was one: the rows before it are still printed, and a document
 * that has begun still ends, with the error.
 */
json_object *tr_rows_finish(struct tr_rows *rows, const struct tr_loss *loss, const char *partial,
			    GError *failure, GError **error);
