/* SPDX-License-Identifier: MIT */
/* The members of one event, which writers give as numbers or as strings. */
#include "trace/chrome/chrome.h"
#include "trace/scan.h"

json_object *chrome_parse(json_tokener *tokener, const char *text, size_t size)
{
	json_object *event;

	json_tokener_reset(tokener);
	event = json_tokener_parse_ex(tokener, text, (int)size);
	if (json_object_is_type(event, json_type_object))
		return event;
	json_object_put(event);
	return NULL;
}

const char *chrome_get_text(json_object *event, const char *key)
{
	json_object *value = NULL;

	json_object_object_get_ex(event, key, &value);
	return json_object_get_string(value) ?: "";
}

bool chrome_get_ns(json_object *event, const char *key, uint64_t *ns)
{
	const char *text = chrome_get_text(event, key), *at = text;
	uint64_t step_ns;
	double us;
	char *end;

	/* A double has too few digits for the time since 1970 in nanoseconds. */
	if (text_take_time(&at, 1000, ns, &step_ns) && !*at)
		return true;
	us = g_ascii_strtod(text, &end);
	if (end == text || *end || !(us >= 0 && us < 4e15))
		return false;
	*ns = (uint64_t)(us * 1000);
	return true;
}
