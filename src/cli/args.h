/* A command line, read by the operations' parameter tables. */
#pragma once

#include "api/op.h"

struct tr_args {
	const struct tr_op *op; /* NULL when the words name no single command */
	char *group;		/* then the first word of several commands ("board"), or NULL */
	json_object *params;	/* checked; NULL with help or version */
	char *repeated;		/* an option for several values that was given one of them twice */
	bool json;
	bool quiet;
	bool verbose;
	bool help;
	bool version;
};

typedef struct tr_args tr_args;
void tr_args_clear(struct tr_args *args);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tr_args, tr_args_clear)

/* words follow the program's name. The common flags are set even on failure. */
bool tr_args_parse(struct tr_args *args, char *const *words, GError **error) TR_MUST_CHECK;
