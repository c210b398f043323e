/* The values that a parameter could take, as far as is known without connecting to a board. */
#pragma once

#include "api/op.h"

struct tr_value_query {
	const struct tr_param *param;
	const char *board; /* these two from the words before; NULL if not given */
	const char *trace;
	const char *prefix;
};

/* Adds strings that values must free. They are not yet filtered by the prefix. */
void tr_values_collect(const struct tr_value_query *query, GPtrArray *values);
