/* The data of the page, as page/types.js describes it. Its times count from the page's start. */
#pragma once

#include "query/diagnose/diagnose.h"
#include "query/json-text.h"
#include "query/report/report.h"
#include "query/timeline/find.h"

struct tr_html_page {
	const tr_index *index;
	const tr_diagnosis *diagnosis; /* may be NULL */
	const struct tr_wait *wait;
	uint64_t from_ns, to_ns;
	uint64_t deadline_ns; /* in place of that of each span which has one; or 0 */

	/* The rest is for a file. A server is asked for its slices and events as they are needed.
	 */
	bool is_file;
	/* Where every slice and event is kept: struct tr_time_range, sorted and apart. */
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

/* The index of the text among the page's strings. */
int32_t tr_html_add_string(struct tr_html_page *page, const char *text);

/* Sets "types", "threads", "tracks" and what was left out of them. */
bool tr_html_add_tracks(struct tr_html_page *page, json_object *data, GError **error) TR_MUST_CHECK;

/* The slices of some rows inside the page's windows, with all that the trace says of each. */
typedef struct tr_html_detail tr_html_detail;

tr_html_detail *tr_html_detail_new(struct tr_html_page *page, const GArray *rows,
				   GError **error) TR_MUST_CHECK;
void tr_html_detail_free(tr_html_detail *detail);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_html_detail, tr_html_detail_free)
/* Appends the members "detail" and "args" of one of those rows, each after a comma. */
void tr_html_detail_append(const tr_html_detail *detail, unsigned int row, GString *out);
size_t tr_html_detail_count_left_out(const tr_html_detail *detail);

/* Whether a program marked its spans, or they have deadlines. */
bool tr_html_lists_cases(const struct tr_track_type *type);
/* Sets "cases". */
bool tr_html_add_cases(struct tr_html_page *page, json_object *data, GError **error) TR_MUST_CHECK;
/* Sets "calls" and "all_calls". */
bool tr_html_add_calls(struct tr_html_page *page, json_object *data, GError **error) TR_MUST_CHECK;
/* Sets "events" and what was left out of them. */
bool tr_html_add_events(struct tr_html_page *page, json_object *data, GError **error) TR_MUST_CHECK;

/* Gives the spans of those kinds that touch the page to add(), cut ones too. */
bool tr_html_scan(const struct tr_html_page *page, uint64_t kinds,
		  void (*add)(void *data, const struct tr_span *span), void *data,
		  GError **error) TR_MUST_CHECK;
