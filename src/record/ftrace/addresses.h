/* The addresses of kernel code in a recording's pages: those that a reader shows by name. */
#pragma once

#include "record/ftrace/spool.h"

/*
 * An array of uint64_t, ascending and distinct. It is empty if only markers have any, since theirs
 * is always the same function. strings is the kernel's printk_formats, or empty.
 */
GArray *tr_addresses_find(const tr_spool *spool, const char *strings, GError **error) TR_MUST_CHECK;
/* Adds shift to each, as the board would, and sorts them again. */
void tr_addresses_move(GArray *addresses, uint64_t shift, const tr_spool *spool);
