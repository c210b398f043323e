/* The kernel's symbols, from text as in /proc/kallsyms: megabytes that are loaded on first use. */
#pragma once

#include "trace/input.h"

#include <pthread.h>

struct ftrace_kallsyms {
	/* Where the text is. The reader sets these; without a file there are no symbols. */
	const struct tr_infile *file;
	struct tr_blob blob;

	pthread_mutex_t lock; /* guards the loading of the rest */
	struct tr_input text;
	GArray *sorted;
};

void ftrace_kallsyms_init(struct ftrace_kallsyms *kallsyms);
void ftrace_kallsyms_clear(struct ftrace_kallsyms *kallsyms);
/* NULL if the address is in no symbol. `start` may be NULL. Any thread may ask. */
const char *ftrace_kallsyms_find(struct ftrace_kallsyms *kallsyms, uint64_t address,
				 uint64_t *start);
