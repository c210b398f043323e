/* Files compiled into the program (scripts, recipes, schemas), by their path in the source tree. */
#pragma once

#include <stddef.h>

struct tr_embedded {
	const char *path;
	const char *text; /* followed by a NUL that size does not count */
	size_t size;
};

/* Sorted by path; ends with a NULL path. */
extern const struct tr_embedded tr_embedded_files[];

/* The text of a file that must be there. */
const char *tr_embedded_get(const char *path);
