/* Finding commands and their options by name. */
#pragma once

#include "api/op.h"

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

/* The options that every command takes, which belong to no operation. */
extern const struct tr_param tr_common_options[];
