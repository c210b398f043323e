/* LTTng keeps user events in buffers of their own, so their loss leaves the kernel's whole. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* What the cause of such a gap or loss starts with. */
#define TR_USER_CAUSE "user_"

static inline bool tr_cause_is_user(const char *cause)
{
	return cause && g_str_has_prefix(cause, TR_USER_CAUSE);
}
