/* Writing trace.dat, version 6, with our pages as its top buffer. */
#pragma once

#include "record/ftrace/spool.h"

#include <stdio.h>

struct tr_dat_header {
	const char *kallsyms;
	const char *printk_formats;
	const char *cmdlines;
	const char *uname;
	GPtrArray *stats; /* a text for each CPU; empty if unknown */
};

/* Writes everything before the pages, and returns the place of the table of CPUs. */
off_t tr_dat_write_header(FILE *out, const tr_spool *spool, const struct tr_dat_header *header);

/* Notes in the table that the pages of cpu run from start to the present place. */
void tr_dat_note_cpu(FILE *out, const tr_spool *spool, off_t table, size_t cpu, off_t start);
