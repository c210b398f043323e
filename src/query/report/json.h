/* SPDX-License-Identifier: MIT */
/* A report at the edge: its query from parameters, and itself as schemas/report.schema.json. */
#pragma once

#include "base/json.h"
#include "base/params.h"
#include "query/report/report.h"

/* from, to, cpu, pid and name: the values that narrow a report. */
extern const struct tr_param tr_report_selection_params[];
extern const struct tr_param tr_report_deadline_params[];

/* From checked values of those tables and "sort", among any others. It asks for every row. */
struct tr_report_query tr_report_query_from_json(json_object *params);

json_object *tr_report_to_json(const tr_report *report);
/* Prints the same document row by row. As json-c values, a thread's rows take kilobytes. */
void tr_report_print_json(FILE *out, const tr_report *report);

/* The parts of the document, for results that hold only some of it. */
json_object *tr_report_info_to_json(const struct tr_report_info *info);
json_object *tr_report_selection_to_json(const struct tr_report_selection *selection);
json_object *tr_report_samples_to_json(const tr_report *report);
json_object *tr_report_profiles_to_json(const tr_report *report, size_t most_commands);
json_object *tr_report_event_counts_to_json(const tr_report *report, size_t most);

/* Each takes a row of its list. */
typedef json_object *tr_report_row_fn(const void *row);
tr_report_row_fn tr_report_latency_to_json, tr_report_cpu_to_json, tr_report_process_to_json,
	tr_report_thread_to_json, tr_report_user_event_to_json, tr_report_counter_to_json,
	tr_report_function_to_json, tr_report_stack_to_json, tr_report_missing_to_json;
tr_report_row_fn tr_report_periodic_to_json;

/* boards-json.c. A row of the report's, with its "board" if it has one. */
json_object *tr_report_row_to_json(const tr_report *report, const void *row,
				   tr_report_row_fn *convert);
/* An array of the first of such rows. */
json_object *tr_report_list_to_json(const tr_report *report, const GPtrArray *rows,
				    tr_report_row_fn *convert, size_t most);
json_object *tr_report_boards_to_json(const tr_report *report);
/* The bound, or null. */
json_object *tr_report_clock_error_to_json(const tr_report *report);

/* An array of the first rows. */
json_object *tr_report_rows_to_json(const GPtrArray *rows, tr_report_row_fn *convert, size_t most);
