/* A report as one web page that needs no server and no network. */
#pragma once

#include "query/diagnose/diagnose.h"
#include "query/report/report.h"

#include <stdio.h>

/* `report` is tr_report_new()'s of the index's trace. Its selection's time range is the page's. */
bool tr_html_write(const struct tr_index *index, const tr_report *report, FILE *out,
		   const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
/* The page of the whole trace, which opens on the findings. */
bool tr_html_write_diagnosis(const tr_diagnosis *diagnosis, FILE *out, const struct tr_wait *wait,
			     GError **error) TR_MUST_CHECK;
