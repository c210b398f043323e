/* SPDX-License-Identifier: MIT */
/* The "periodic_threads" of a report's document. */
#include "analysis/labels.h"
#include "query/report/json.h"
#include "query/report/periodic.h"

const struct tr_param tr_report_deadline_params[] = {
	{ .name = "deadline",
	  .type = TR_TYPE_DURATION,
	  .min = 1,
	  .max = INT64_MAX,
	  .help = "A periodic thread's cycle that lasts longer is a miss (its period)" },
	{ 0 },
};

static void set_spread(json_object *row, const char *key, const struct tr_report_spread *spread)
{
	json_object *object = spread->count ? json_object_new_object() : NULL;

	tr_json_set(row, key, object);
	if (!object)
		return;
	tr_json_set_int(object, "min_ns", spread->min_ns);
	tr_json_set_int(object, "mean_ns", spread->mean_ns);
	tr_json_set_int(object, "p50_ns", spread->p50_ns);
	tr_json_set_int(object, "p99_ns", spread->p99_ns);
	tr_json_set_int(object, "max_ns", spread->max_ns);
}

static json_object *miss_to_json(const void *item)
{
	const struct tr_report_miss *miss = item;
	json_object *object = json_object_new_object();

	tr_json_set_int(object, "release_ns", miss->release_ns);
	tr_json_set_int(object, "end_ns", miss->end_ns);
	tr_json_set_int(object, "response_ns", miss->response_ns);
	tr_json_set_int(object, "delay_ns", miss->delay_ns);
	tr_json_set_int(object, "execution_ns", miss->execution_ns);
	tr_json_set_int(object, "waiting_ns", miss->waiting_ns);
	return object;
}

json_object *tr_report_periodic_to_json(const void *item)
{
	const struct tr_report_periodic *row = item;
	json_object *object = json_object_new_object();

	tr_json_set_int(object, "tid", row->who.tid);
	tr_json_set_string(object, "name", row->who.name);
	if (row->who.owner)
		tr_json_set_string(object, "owner", tr_owner_name(row->who.owner));
	tr_json_set_string(object, "paced_by", row->paced_by);
	tr_json_set(object, "relative",
		    row->relative == TR_UNKNOWN ? NULL : json_object_new_boolean(row->relative));
	tr_json_set_int(object, "period_ns", row->period_ns);
	tr_json_set_int(object, "period_changes", row->period_changes);
	tr_json_set_int(object, "deadline_ns", row->deadline_ns);
	tr_json_set_int(object, "cycles", row->cycles);
	tr_json_set_int(object, "missed", row->missed);
	tr_json_set_int(object, "skipped", row->skipped);
	tr_json_set_int(object, "overdue", row->overdue);
	tr_json_set_int(object, "first_ns", row->first_ns);
	tr_json_set_int(object, "last_ns", row->last_ns);
	set_spread(object, "response", &row->response);
	set_spread(object, "execution", &row->execution);
	set_spread(object, "delay", &row->delay);
	set_spread(object, "jitter", &row->jitter);
	tr_json_set(object, "misses", tr_report_rows_to_json(row->misses, miss_to_json, SIZE_MAX));
	return object;
}
