/* A report as one web page that needs no server and no network. */
#pragma once

#include "query/report/report.h"

#include <stdio.h>

/* `report` is tr_report_new()'s of this trace. Its selection's time range is the page's. */
bool tr_html_write(struct tr_trace *trace, const tr_report *report, FILE *out,
		   const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
