/* The web page: as one file that needs no server and no network, or as the front of `view`. */
#pragma once

#include "base/json-type.h"
#include "query/diagnose/diagnose.h"
#include "query/report/report.h"

#include <stdio.h>

/* `report` is tr_report_new()'s of the index's trace. Its selection's time range is the page's. */
bool tr_html_write(const struct tr_index *index, const tr_report *report, FILE *out,
		   const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

/* For a page that belongs to another, as a lab's report does to its run. */
struct tr_html_context {
	const char *title;
	const char *parent_title, *parent_link;
	const char *view; /* what it opens on if its address has no fragment; may be NULL */
};

bool tr_html_write_within(const struct tr_index *index, const tr_report *report,
			  const struct tr_html_context *context, FILE *out,
			  const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

/* The page of the whole trace, which opens on the findings. */
bool tr_html_write_diagnosis(const tr_diagnosis *diagnosis, FILE *out, const struct tr_wait *wait,
			     GError **error) TR_MUST_CHECK;

/* The page without a trace, which asks the server that it came from. It is given the settings. */
bool tr_html_write_viewer(const char *title, json_object *settings, FILE *out,
			  GError **error) TR_MUST_CHECK;
/* What that page asks for first: a document of schemas/overview.schema.json. */
json_object *tr_html_overview_new(const struct tr_index *index, const tr_report *report,
				  const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
