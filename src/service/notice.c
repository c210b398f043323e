#include "service/notice.h"

#include "base/json.h"

#define PROGRESS_INTERVAL_US 250000

void tr_notice_add_to_json(const struct tr_notice *notice, json_object *object)
{
	static const char *const kinds[] = {
		[TR_NOTICE_PHASE] = "phase", [TR_NOTICE_PROGRESS] = "progress",
		[TR_NOTICE_INFO] = "info",   [TR_NOTICE_WARNING] = "warning",
		[TR_NOTICE_LOSS] = "loss",
	};
	static const char *const units[] = {
		[TR_UNIT_COUNT] = "count",
		[TR_UNIT_BYTES] = "bytes",
		[TR_UNIT_MS] = "ms",
	};

	tr_json_set_string(object, "kind", kinds[notice->kind]);
	tr_json_set_string(object, "text", notice->text ? notice->text : "");
	if (notice->kind == TR_NOTICE_LOSS)
		tr_json_set_int(object, "events", (int64_t)notice->done);
	if (notice->kind != TR_NOTICE_PROGRESS)
		return;

	tr_json_set_int(object, "done", (int64_t)notice->done);
	tr_json_set(object, "total", notice->total ? json_object_new_uint64(notice->total) : NULL);
	tr_json_set_string(object, "unit", units[notice->unit]);
}

bool tr_notice_is_due(const struct tr_notice *notice, int64_t *progress_us)
{
	int64_t now_us = g_get_monotonic_time();

	if (notice->kind != TR_NOTICE_PROGRESS)
		return true;
	if (now_us - *progress_us < PROGRESS_INTERVAL_US)
		return false;

	*progress_us = now_us;
	return true;
}
