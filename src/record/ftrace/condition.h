/* A condition of --until that only an analysis can judge: 'section of frame > 30ms'. */
#pragma once

#include "analysis/span.h"

typedef struct tr_condition {
	unsigned int kind;
	bool misses;	  /* a cycle beyond its deadline, whatever its length */
	bool realtime;	  /* only of threads with a real-time priority */
	char *name;	  /* a pattern for the span's row in a report; NULL for all */
	char *thread;	  /* an id or a pattern; NULL for all */
	int64_t limit_ns; /* a longer span is a spike */
} tr_condition;

/* Whether the text is meant as one, and not as an event with its filter. */
bool tr_condition_is_meant(const char *text);
/* `thread` is that of --until-thread, or NULL. */
tr_condition *tr_condition_parse(const char *text, const char *thread,
				 GError **error) TR_MUST_CHECK;
void tr_condition_free(tr_condition *condition);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_condition, tr_condition_free)

/* Whether the condition is about this span, however long it is. Own threads are left out. */
bool tr_condition_covers(const tr_condition *condition, const tr_trace *trace,
			 const struct tr_span *span);
/* The span's name, as a report has it; NULL if it has only a number. */
const char *tr_condition_name_span(const tr_trace *trace, const struct tr_span *span);
