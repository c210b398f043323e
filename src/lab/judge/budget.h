/* SPDX-License-Identifier: MIT */
/* A limit in words, such as "p99 timer_wakeup of cyclictest under 200 us", and its verdict. */
#pragma once

#include "lab/documents.h"
#include "query/report/report.h"

typedef struct tr_budget tr_budget;

tr_budget *tr_budget_parse(const char *text, GError **error) TR_MUST_CHECK;
void tr_budget_free(tr_budget *budget);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_budget, tr_budget_free)

/* As it was written, with single spaces. */
const char *tr_budget_get_text(const tr_budget *budget);

/*
 * A figure within its limit passes only if nothing was lost,
 * unless allow_loss is set. The trace is read again to count the cases over a time,
 * and to explain a figure beyond its limit.
 */
struct tr_lab_check *tr_budget_judge(const tr_budget *budget, const tr_report *report,
				     struct tr_trace *trace, bool allow_loss,
				     const struct tr_wait *wait);
