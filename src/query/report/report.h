/* SPDX-License-Identifier: MIT */
/* What a trace says, as the document of schemas/report.schema.json. Every format is made from it.
 */
#pragma once

#include "analysis/track.h"
#include "base/json.h"
#include "base/params.h"
#include "trace/trace.h"

/* from, to, cpu, pid and name: the values that narrow a report. */
extern const struct tr_param tr_report_selection_params[];

/* `selection` holds checked values of that table, among any others; NULL is the whole trace. */
json_object *tr_report_new(struct tr_trace *trace, json_object *selection,
			   const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

/* Prints the same document, in a fraction of the memory where there are many threads. */
bool tr_report_write_json(FILE *out, struct tr_trace *trace, json_object *selection,
			  const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
/*
 * For formats that show only the `top` rows (0: all), worst first by `sort`. A row takes
 * kilobytes, so of very many threads the rest are only counted, in "left_out", under "wakeup",
 * "threads" and "processes". At least TR_REPORT_MIN_ROWS of each are kept.
 */
#define TR_REPORT_MIN_ROWS 2000
json_object *tr_report_top_new(struct tr_trace *trace, json_object *selection, size_t top,
			       const char *sort, const struct tr_wait *wait,
			       GError **error) TR_MUST_CHECK;
size_t tr_report_count_left_out(json_object *report, const char *section);

/* The top rows for the whole of a recording or trace that is not open yet. */
json_object *tr_report_of_path(const char *path, const struct tr_wait *wait,
			       GError **error) TR_MUST_CHECK;

/* "max", "total", "p99", "mean", "count". */
extern const char *const tr_report_sorts[];
/* The kinds of latency, in the report's order: "wakeup", "irq" and so on. */

/* The latencies of one kind (NULL: of all), worst first by `sort` (NULL: "max"). Rows are lent. */
GPtrArray *tr_report_latencies_new(json_object *report, const char *kind, const char *sort);
/* The same by "max", without the cases of tracerec's own threads and the SSH server's. */
GPtrArray *tr_report_worst_new(json_object *report, const char *kind);

/*
 * The few facts that end a recording, as schemas/summary.schema.json: events, duration, loss, the
 * top hot spots. Print them with tr_report_print_summary().
 */
json_object *tr_report_summary_new(json_object *report);
