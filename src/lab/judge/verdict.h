/* SPDX-License-Identifier: MIT */
/* Whether a recording meets a budget. */
#pragma once

#include "lab/documents.h"
#include "lab/judge/budget.h"
#include "query/report/report.h"

/* Such as "12 events were lost"; NULL if it is known that none was. */
char *tr_lab_loss_words_new(const struct tr_loss *loss);

/*
 * A figure within its limit passes only if nothing was lost, unless allow_loss is set. The trace is
 * read again to count the cases over a time, which may fail, and to explain a figure beyond its
 * limit.
 */
struct tr_lab_check *tr_budget_judge(const tr_budget *budget, const tr_report *report,
				     struct tr_trace *trace, bool allow_loss,
				     const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
