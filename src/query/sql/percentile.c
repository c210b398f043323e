/* SPDX-License-Identifier: MIT */
/* Aggregates with the names and meanings that later versions of SQLite give them. */
#include "query/sql/database.h"

#include <math.h>
#include <stdlib.h>

struct function {
	const char *name;
	double whole; /* the second argument that stands for the maximum; 0 if there is none */
	bool interpolates;
};

struct values {
	double *items;
	size_t count, room;
	double fraction;
};

static bool is_number(sqlite3_value *value)
{
	int type = sqlite3_value_numeric_type(value);

	return (type == SQLITE_INTEGER || type == SQLITE_FLOAT) &&
	       isfinite(sqlite3_value_double(value));
}

static void fail(sqlite3_context *context, const char *rule)
{
	const struct function *function = sqlite3_user_data(context);
	g_autofree char *message = g_strdup_printf("%s() %s", function->name, rule);

	sqlite3_result_error(context, message, -1);
}

static bool append(struct values *values, double value)
{
	if (values->count == values->room) {
		size_t room = values->room * 3 / 2 + 256;
		double *items = g_try_renew(double, values->items, room);

		if (!items)
			return false;
		values->items = items;
		values->room = room;
	}
	values->items[values->count++] = value;
	return true;
}

static void step(sqlite3_context *context, int argc, sqlite3_value **argv)
{
	const struct function *function = sqlite3_user_data(context);
	struct values *values = sqlite3_aggregate_context(context, sizeof(*values));
	double fraction = argc == 1	     ? 0.5 :
			  is_number(argv[1]) ? sqlite3_value_double(argv[1]) / function->whole :
					       -1;

	if (!values) {
		sqlite3_result_error_nomem(context);
	} else if (fraction < 0 || fraction > 1 ||
		   (values->count && fraction != values->fraction)) {
		fail(context, function->whole == 1 ?
				      "needs one fraction from 0 to 1 for all rows" :
				      "needs one percentage from 0 to 100 for all rows");
	} else if (is_number(argv[0])) {
		values->fraction = fraction;
		if (!append(values, sqlite3_value_double(argv[0])))
			fail(context, "has too many values for the memory: narrow the query");
	} else if (sqlite3_value_type(argv[0]) != SQLITE_NULL) {
		fail(context, "takes only numbers");
	}
}

static int compare(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

static void finish(sqlite3_context *context)
{
	const struct function *function = sqlite3_user_data(context);
	struct values *values = sqlite3_aggregate_context(context, 0);
	double place, low, high;

	if (!values || !values->count)
		return;

	qsort(values->items, values->count, sizeof(double), compare);
	place = values->fraction * (double)(values->count - 1);
	low = values->items[(size_t)place];
	high = values->items[(size_t)ceil(place)];
	sqlite3_result_double(context, function->interpolates ?
					       low + (high - low) * (place - floor(place)) :
					       low);
	g_free(values->items);
}

bool tr_database_add_percentiles(struct tr_database *database, GError **error)
{
	static const struct function functions[] = {
		{ "median", 0, true },
		{ "percentile", 100, true },
		{ "percentile_cont", 1, true },
		{ "percentile_disc", 1, false },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
		if (sqlite3_create_function(database->db, functions[i].name,
					    functions[i].whole ? 2 : 1,
					    SQLITE_UTF8 | SQLITE_DETERMINISTIC,
					    (void *)&functions[i], NULL, step, finish) != SQLITE_OK)
			return tr_database_fail(database, error);
	}
	return true;
}
