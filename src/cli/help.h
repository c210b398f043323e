#pragma once

#include "api/op.h"

/* Lists all commands, or one group's. */
void tr_help_print_commands(FILE *out, const char *group, int columns);
void tr_help_print_command(FILE *out, const struct tr_op *op, int columns);
