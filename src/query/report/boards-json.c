/* SPDX-License-Identifier: MIT */
#include "query/report/boards.h"
#include "query/report/json.h"

json_object *tr_report_row_to_json(const tr_report *report, const void *row,
				   tr_report_row_fn *convert)
{
	const char *board = tr_report_get_row_board(report, row);
	json_object *object = convert(row);

	if (board)
		tr_json_set_string(object, "board", board);
	return object;
}

json_object *tr_report_list_to_json(const tr_report *report, const GPtrArray *rows,
				    tr_report_row_fn *convert, size_t most)
{
	json_object *array = json_object_new_array();

	for (size_t i = 0; i < MIN(rows->len, most); i++)
		tr_json_push(array, tr_report_row_to_json(report, rows->pdata[i], convert));
	return array;
}

static json_object *number_new(int64_t value)
{
	return value == TR_UNKNOWN ? NULL : json_object_new_int64(value);
}

json_object *tr_report_boards_to_json(const tr_report *report)
{
	json_object *array = json_object_new_array();
	const struct tr_report_board *board;

	for (size_t i = 0; (board = tr_report_get_board(report, i)); i++) {
		json_object *object = tr_json_push_object(array);
		const tr_report *own = board->report;

		tr_json_set_string(object, "name", own->board);
		tr_json_set_string(object, "aligned_by", board->aligned_by);
		tr_json_set(object, "error_ns", number_new(board->error_ns));
		tr_json_set(object, "info", tr_report_info_to_json(&own->info));
		tr_json_set_string(object, "loss", tr_loss_get_status(&own->loss));
	}
	return array;
}

json_object *tr_report_clock_error_to_json(const tr_report *report)
{
	return number_new(report->boards->clock_error_ns);
}
