/*
 * libtraceevent runs a format's "print fmt" as a program and trusts it: a syntax error, a division
 * by zero or a wild length can crash it. Only what passes these checks is given to it.
 */
#pragma once

#include "trace/ftrace/formats.h"

/* The largest count or index that a print format may use, besides a dynamic array's length. */
#define FTRACE_MAX_PRINT_COUNT 4096
/* How far beyond the start of a record a vetted format may read. */
#define FTRACE_PRINT_REACH (1u << 20)

/* A field whose value, or length if it is dynamic, must lie in a range for a record to be safe to
 * print. */
struct ftrace_guard {
	const struct ftrace_field *field;
	uint64_t min, max;
};

/* Appends to `guards`. */
bool ftrace_vet_print(const struct ftrace_format *format, GArray *guards);
