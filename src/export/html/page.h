/* The data of the page, as page/types.js describes it. Its times count from the page's start. */
#pragma once

#include "analysis/tracker.h"
#include "base/json.h"
#include "query/report/report.h"

#define TR_HTML_BINS 2048

struct tr_html_window {
	uint64_t from_ns, to_ns;
};

struct tr_html_page {
	struct tr_trace *trace;
	const struct tr_wait *wait;
	uint64_t from_ns, to_ns;
	/* Where every slice and event is kept: sorted, apart. Elsewhere there are only bins. */
	GArray *windows;
	bool whole;	     /* one window covers it all */
	GHashTable *numbers; /* of the strings, by their text */
	json_object *strings;
};

/* NULL on failure. */
json_object *tr_html_data_new(struct tr_trace *trace, const tr_report *report,
			      const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

/* Sets `windows` and `whole`. */
bool tr_html_choose_windows(struct tr_html_page *page, const tr_report *report,
			    GError **error) TR_MUST_CHECK;
bool tr_html_has_detail(const struct tr_html_page *page, uint64_t from_ns, uint64_t to_ns);

/* The index of the text among the page's strings. */
int32_t tr_html_add_string(struct tr_html_page *page, const char *text);

/* Long lists of numbers are kept as text: a json_object for each would take ten times as much. */
void tr_html_append_numbers(GString *list, const int64_t *numbers, size_t count);
json_object *tr_html_numbers_new(const GString *list);

typedef struct tr_html_tracks tr_html_tracks;

tr_html_tracks *tr_html_tracks_new(struct tr_html_page *page);
void tr_html_tracks_free(tr_html_tracks *tracks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_html_tracks, tr_html_tracks_free)
void tr_html_tracks_add(tr_html_tracks *tracks, const struct tr_span *span);
/* The TR_BIT()s of the kinds that the page draws. */
uint64_t tr_html_get_drawn_kinds(void);
/* Sets "types", "tracks" and "threads_left_out". */
void tr_html_tracks_finish(tr_html_tracks *tracks, json_object *data);

typedef struct tr_html_events tr_html_events;

tr_html_events *tr_html_events_new(struct tr_html_page *page);
void tr_html_events_free(tr_html_events *events);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_html_events, tr_html_events_free)
void tr_html_events_add(tr_html_events *events, struct tr_cursor *cursor,
			const struct tr_event *event, const struct tr_thread *thread);
/* Sets "events" and "events_left_out". */
void tr_html_events_finish(tr_html_events *events, json_object *data);
