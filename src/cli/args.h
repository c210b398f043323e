/* A command line, read by the operations' parameter tables. */
#pragma once

#include "api/op.h"

struct tr_args {
	const struct tr_op *op; /* NULL when the words name no single command */
	char *group;		/* then the first word of several commands ("board"), or NULL */
	json_object *params;	/* checked; NULL with help or version */
	bool json;
	bool quiet;
	bool help;
	bool version;
};

typedef struct tr_args tr_args;
void tr_args_clear(struct tr_args *args);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tr_args, tr_args_clear)

/* words follow the program's name. The common flags are set even on failure. */
bool tr_args_parse(struct tr_args *args, char *const *words, GError **error) TR_MUST_CHECK;

/* The operations that are commands, in the order of help; only one group's, if it is given. */
GPtrArray *tr_commands_new(const char *group);
/* The command that words start with, or NULL; *used is the number of words that name it. */
const struct tr_op *tr_command_find(char *const *words, size_t *used);

/* The entries of a command's table that the command line offers. */
GPtrArray *tr_command_params_new(const struct tr_op *op);
/* The entry that "--name", "--name=value", "--no-name" or "-n..." stands for, or NULL. */
const struct tr_param *tr_option_find(const GPtrArray *params, const char *word, bool *negated);
/* The value in an option's own word: after "=", or after the letter of "-oFILE"; or NULL. */
const char *tr_option_get_attached(const char *word);
/* "--buffer-size", whether or not the entry is usually positional. */
char *tr_option_name_new(const struct tr_param *param);
/* What stands for the value in help: "FILE". */
char *tr_option_metavar_new(const struct tr_param *param);
