/* SPDX-License-Identifier: MIT */
/* What a report repeats of its recording's manifest. */
#pragma once

#include "export/report/page.h"

/* These add nothing for a bare trace. */
void tr_page_add_board(struct tr_page *page, const tr_report *report);
/* The request, and the commands that ran on the board. */
void tr_page_add_request(struct tr_page *page, const tr_report *report);

/* `name` is NULL for an item of a list. A value that is no string or number comes as JSON. */
typedef void tr_fact_fn(void *data, const char *section, const char *name, const char *value,
			bool is_number);
/* What is known of the trace, the selection and the recording, under the keys that JSON has. */
void tr_report_list_facts(const tr_report *report, tr_fact_fn *add, void *data);
