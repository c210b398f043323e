/*
 * libtraceevent runs a format's "print fmt" as a program and trusts it: a syntax error, a division
 * by zero or a wild length can crash it. Only what passes these checks is given to it.
 */
#pragma once

#include "trace/dat/formats.h"

/* The largest count or index that a print format may use, besides a dynamic array's length. */
#define DAT_MAX_PRINT_COUNT 4096
/* How far beyond the start of a record a vetted format may read. */
#define DAT_PRINT_REACH (1u << 20)

/* A field whose value, or length if it is dynamic, must lie in a range for a record to be safe to
 * print. */
struct dat_guard {
	const struct dat_field *field;
	uint64_t min, max;
};

/* Appends to `guards`. */
bool dat_vet_print(const struct dat_format *format, GArray *guards);

/* For a trace_printk() format. */
bool dat_vet_printk(const char *text);
