/* SPDX-License-Identifier: MIT */
/* What `--probe` is given: [FILE:]FUNCTION[(ARGUMENT, ...)][-> TYPE]. */
#pragma once

#include "base/error.h"

struct tr_probe_value {
	char *name;
	char *fetch; /* in the kernel's words; NULL for the function's argument at `position` */
	char *type;  /* NULL for a word in hexadecimal */
	unsigned int position;
};

typedef struct tr_probe_spec {
	char *file; /* a program, a library or a module; NULL for the kernel */
	char *function;
	GArray *arguments; /* struct tr_probe_value */
	struct tr_probe_value result;
} tr_probe_spec;

tr_probe_spec *tr_probe_spec_new(const char *given, GError **error) TR_MUST_CHECK;
void tr_probe_spec_free(tr_probe_spec *spec);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_probe_spec, tr_probe_spec_free)

/* The machine whose registers are read. */
struct tr_probe_machine {
	const char *arch; /* as `uname -m` prints it */
	unsigned int word_bytes;
	bool kernel;
};

/* Appends " NAME=FETCH:TYPE", as the kernel takes it. */
bool tr_probe_value_append(GString *out, const struct tr_probe_value *value,
			   const struct tr_probe_machine *machine, GError **error) TR_MUST_CHECK;
