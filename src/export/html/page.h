/* The data of the page, as page/types.js describes it. Its times count from the page's start. */
#pragma once

#include "base/json.h"
#include "index/index.h"
#include "query/diagnose/diagnose.h"
#include "query/report/report.h"

#define TR_HTML_BINS 2048

struct tr_html_window {
	uint64_t from_ns, to_ns;
};

struct tr_html_page {
	const tr_index *index;
	const tr_diagnosis *diagnosis; /* may be NULL */
	struct tr_trace *trace;
	const struct tr_wait *wait;
	uint64_t from_ns, to_ns;
	uint64_t deadline_ns; /* in place of that of each span which has one; or 0 */
	/* Where every slice and event is kept: sorted, apart. Elsewhere there are only bins. */
	GArray *windows;
	bool whole;	     /* one window covers it all */
	GHashTable *numbers; /* of the strings, by their text */
	json_object *strings;
};

/* NULL on failure. */
json_object *tr_html_data_new(const tr_index *index, const tr_report *report,
			      const tr_diagnosis *diagnosis, const struct tr_wait *wait,
			      GError **error) TR_MUST_CHECK;

/* Sets `windows` and `whole`. */
bool tr_html_choose_windows(struct tr_html_page *page, const tr_report *report,
			    GError **error) TR_MUST_CHECK;
bool tr_html_has_detail(const struct tr_html_page *page, uint64_t from_ns, uint64_t to_ns);

static inline uint64_t tr_html_get_bin_ns(const struct tr_html_page *page)
{
	return (page->to_ns - page->from_ns) / TR_HTML_BINS + 1;
}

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
/* Sets "types", "tracks", "cases" and what was left out of them. */
void tr_html_tracks_finish(tr_html_tracks *tracks, json_object *data);

/* Where on the timeline a span lies: one row of one track. */
struct tr_html_place {
	int64_t key; /* made of the next four */
	uint8_t kind, on;
	uint32_t owner; /* a CPU, or the index of a thread or of a named track */
	unsigned int row;
	const struct tr_track *named;
	int64_t writer; /* the index of the thread of its first span, or -1 */
};

struct tr_html_place tr_html_place_of(const struct tr_span *span);
/* Appends an object that describes the place, and lends it. */
json_object *tr_html_push_track(json_object *tracks, const struct tr_html_place *place);

/* graphs.c and cases.c are parts of the tracks. */
typedef struct tr_html_graphs tr_html_graphs;

bool tr_html_is_graph(const struct tr_track_type *type);
tr_html_graphs *tr_html_graphs_new(const struct tr_html_page *page);
void tr_html_graphs_free(tr_html_graphs *graphs);
void tr_html_graphs_add(tr_html_graphs *graphs, const struct tr_span *span);
/* Appends to the page's tracks, and returns how many values were left out. */
size_t tr_html_graphs_finish(tr_html_graphs *graphs, json_object *tracks);

typedef struct tr_html_cases tr_html_cases;

/* The index of its arg "missed", which is 1 in a span that missed its deadline; or -1. */
int tr_html_find_miss_arg(const struct tr_track_type *type);
/* Whether a program marked its spans, or they have deadlines. */
bool tr_html_lists_cases(const struct tr_track_type *type);
tr_html_cases *tr_html_cases_new(struct tr_html_page *page);
void tr_html_cases_free(tr_html_cases *cases);
void tr_html_cases_add(tr_html_cases *cases, const struct tr_span *span, bool missed);
void tr_html_cases_finish(tr_html_cases *cases, json_object *list);

typedef struct tr_html_events tr_html_events;

tr_html_events *tr_html_events_new(struct tr_html_page *page);
void tr_html_events_free(tr_html_events *events);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_html_events, tr_html_events_free)
void tr_html_events_add(tr_html_events *events, struct tr_cursor *cursor,
			const struct tr_event *event, const struct tr_thread *thread);
/* Sets "events" and "events_left_out". */
void tr_html_events_finish(tr_html_events *events, json_object *data);
