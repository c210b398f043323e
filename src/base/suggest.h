/* "Did you mean". */
#pragma once

#include <glib.h>

/*
 * "; did you mean a, b or c?" for the names nearest to wrong, or "" when none is near. A name
 * such as "sched:sched_switch" is also compared by its part after the colon.
 */
char *tr_suggest_new(const char *wrong, const char *const *names, size_t count);
