/* SPDX-License-Identifier: MIT */
#include "lab/judge/check.h"

#include "base/units.h"

json_object *tr_check_new(const char *name, const char *status, const char *reason,
			  const char *format, ...)
{
	json_object *check = json_object_new_object();
	g_autofree char *message = NULL;
	va_list args;

	va_start(args, format);
	message = g_strdup_vprintf(format, args);
	va_end(args);

	tr_json_set_string(check, "name", name);
	tr_json_set_string(check, "status", status);
	tr_json_set_string(check, "reason", reason);
	tr_json_set_string(check, "message", message);
	return check;
}

char *tr_check_figure_new(double value, const char *unit)
{
	if (g_str_equal(unit, "ns"))
		return g_strdup(tr_duration_text((int64_t)value).s);
	return g_strdup_printf(g_str_equal(unit, "percent") ? "%.1f%%" : "%.0f", value);
}

bool tr_lab_status_is(json_object *object, const char *status)
{
	return g_str_equal(tr_json_get_string(object, "status", ""), status);
}
