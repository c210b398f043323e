/* SPDX-License-Identifier: MIT */
#include "trace/marker.h"

#include <inttypes.h>

#define MAX_NAME_BYTES 1024
#define MAX_NUMBERS_BYTES 48 /* the form, the pid, the cookie and the bars */

static struct tr_str copy_text(char **to, struct tr_str text)
{
	struct tr_str copy = { *to, (uint32_t)MIN(tr_str_len(text), MAX_NAME_BYTES) };

	*to = mempcpy(*to, copy.size ? text.data : "", copy.size);
	return copy;
}

static char *append_part(char *to, struct tr_str part, bool may_have_bars)
{
	*to++ = '|';
	for (uint32_t i = 0; i < part.size; i++)
		*to++ = part.data[i] == '|' && !may_have_bars ? '/' : part.data[i];
	return to;
}

/* Returns the text's end. */
static char *write_text(char *to, const struct tr_marker *parts)
{
	char form = parts->form;

	if (form == TR_FORM_FLOW)
		return mempcpy(to, parts->name.data, parts->name.size);

	to += g_snprintf(to, MAX_NUMBERS_BYTES, "%c|%d", form, parts->pid);
	if (form == 'G' || form == 'H' || form == 'N')
		to = append_part(to, parts->track, false);
	if (form != 'E' && form != 'H')
		to = append_part(to, parts->name, form == 'B');
	if (form == 'G' || form == 'H')
		to += g_snprintf(to, MAX_NUMBERS_BYTES / 2, "|%" PRIu32,
				 (uint32_t)(parts->cookie ^ parts->cookie >> 32) & INT32_MAX);
	return to;
}

void tr_event_set_marker(struct tr_event *event, const struct tr_marker *parts, GPtrArray *owner)
{
	size_t flow_bytes = parts->flow_count * sizeof(struct tr_flow);
	size_t name_bytes = MIN(tr_str_len(parts->track), MAX_NAME_BYTES) +
			    MIN(tr_str_len(parts->name), MAX_NAME_BYTES);
	struct tr_marker *copy =
		g_malloc(sizeof(*copy) + flow_bytes + 2 * name_bytes + MAX_NUMBERS_BYTES);
	char *at = (char *)(copy + 1) + flow_bytes;

	*copy = *parts;
	copy->flows = flow_bytes ? memcpy(copy + 1, parts->flows, flow_bytes) : NULL;
	copy->track = copy_text(&at, parts->track);
	copy->name = copy_text(&at, parts->name);
	g_ptr_array_add(owner, copy);

	event->kind = TR_EVENT_MARKER;
	event->marker.parts = copy;
	event->marker.text = (struct tr_str){ at, (uint32_t)(write_text(at, copy) - at) };
}

uint64_t tr_cookie_add(uint64_t cookie, uint64_t number)
{
	cookie = (cookie ^ number) * UINT64_C(0x9e3779b97f4a7c15) + 1;
	return cookie ^ cookie >> 29;
}

uint64_t tr_cookie_add_text(uint64_t cookie, struct tr_str text)
{
	size_t length = tr_str_len(text);

	for (size_t i = 0; i < length; i++)
		cookie = tr_cookie_add(cookie, (uint8_t)text.data[i]);
	return tr_cookie_add(cookie, 0);
}

struct tr_flow tr_flow_of_phase(char phase, uint64_t id, struct tr_str category, struct tr_str name)
{
	return (struct tr_flow){
		tr_cookie_add_text(tr_cookie_add_text(tr_cookie_add(0, id), category), name),
		(phase == 's' ? TR_FLOW_STARTS : TR_FLOW_ARRIVES) |
			(phase == 'f' ? 0 : TR_FLOW_LEAVES),
	};
}
