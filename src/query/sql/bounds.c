/* SPDX-License-Identifier: MIT */
#include "query/sql/database.h"

static int bit_of(const struct sqlite3_index_constraint *constraint)
{
	if (!constraint->usable || constraint->iColumn != 0)
		return 0;

	switch (constraint->op) {
	case SQLITE_INDEX_CONSTRAINT_GT:
	case SQLITE_INDEX_CONSTRAINT_GE:
		return TR_BOUND_FROM;
	case SQLITE_INDEX_CONSTRAINT_LT:
	case SQLITE_INDEX_CONSTRAINT_LE:
		return TR_BOUND_TO;
	case SQLITE_INDEX_CONSTRAINT_EQ:
		return TR_BOUND_AT;
	default:
		return 0;
	}
}

int tr_bounds_claim(sqlite3_index_info *info)
{
	int arguments = 0;

	for (int bit = 1; bit < TR_BOUND_END; bit <<= 1) {
		for (int i = 0; i < info->nConstraint && !(info->idxNum & bit); i++) {
			if (bit_of(&info->aConstraint[i]) == bit) {
				info->aConstraintUsage[i].argvIndex = ++arguments;
				info->idxNum |= bit;
			}
		}
	}
	return arguments;
}

/* A real number may be off by a little, so the bound is widened by `margin`. */
static uint64_t get_bound(sqlite3_value *value, int margin, uint64_t otherwise)
{
	int64_t bound = sqlite3_value_int64(value);

	if (sqlite3_value_type(value) == SQLITE_INTEGER)
		return MAX(bound, 0);
	if (sqlite3_value_type(value) == SQLITE_FLOAT && bound > 1 && bound < INT64_MAX)
		return bound + margin;
	return otherwise;
}

void tr_bounds_read(int bits, sqlite3_value **values, uint64_t *from_ns, uint64_t *to_ns)
{
	*from_ns = 0;
	*to_ns = UINT64_MAX;
	for (int bit = 1; bit < TR_BOUND_END; bit <<= 1) {
		if (bits & bit & (TR_BOUND_FROM | TR_BOUND_AT))
			*from_ns = get_bound(*values, -1, *from_ns);
		if (bits & bit & (TR_BOUND_TO | TR_BOUND_AT))
			*to_ns = get_bound(*values, 1, *to_ns);
		values += (bits & bit) != 0;
	}
}
