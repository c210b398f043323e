/* SPDX-License-Identifier: MIT */
#include "query/report/boards.h"
#include "query/report/json.h"
#include "query/report/samples.h"

#define PERCENT_DIGITS 2

json_object *tr_report_function_to_json(const void *item)
{
	const struct tr_report_function *row = item;
	json_object *object = json_object_new_object();

	tr_json_set_string(object, "name", row->name);
	tr_json_set_int(object, "self_samples", row->self_samples);
	tr_json_set_number(object, "self_percent", row->self_percent, PERCENT_DIGITS);
	tr_json_set_int(object, "samples", row->samples);
	tr_json_set_number(object, "percent", row->percent, PERCENT_DIGITS);
	tr_json_set_string(object, "event", row->event);
	tr_json_set_int(object, "self_period", row->self_period);
	tr_json_set_int(object, "period", row->period);
	tr_json_set_number(object, "overhead_percent", row->overhead_percent, PERCENT_DIGITS);
	return object;
}

static json_object *command_to_json(const void *item)
{
	const struct tr_report_command *row = item;
	json_object *object = json_object_new_object();

	tr_json_set_string(object, "name", row->name);
	tr_json_set_int(object, "samples", row->samples);
	tr_json_set_int(object, "period", row->period);
	tr_json_set_number(object, "percent", row->percent, PERCENT_DIGITS);
	return object;
}

json_object *tr_report_profiles_to_json(const tr_report *report, size_t most_commands)
{
	json_object *array = json_object_new_array();

	for (unsigned int i = 0; i < report->profiles->len; i++) {
		const struct tr_report_profile *profile = report->profiles->pdata[i];
		json_object *object = tr_json_push_object(array);
		size_t commands = profile->commands->len;

		if (report->boards)
			tr_json_set_string(object, "board",
					   tr_report_get_row_board(report, profile));
		tr_json_set_string(object, "event", profile->event);
		tr_json_set_int(object, "samples", profile->samples);
		tr_json_set_int(object, "period", profile->period);
		tr_json_set_int(object, "idle_samples", profile->idle_samples);
		tr_json_set_int(object, "idle_period", profile->idle_period);
		tr_json_set_bool(object, "periods_vary", profile->periods_vary);
		tr_json_set(
			object, "commands",
			tr_report_rows_to_json(profile->commands, command_to_json, most_commands));
		tr_json_set_int(object, "commands_omitted",
				(int64_t)(commands - MIN(commands, most_commands)));
	}
	return array;
}
