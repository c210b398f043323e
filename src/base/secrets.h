/* The environment variables that hold passwords, which no child process may inherit. */
#pragma once

#include <glib.h>

#define TR_PASSWORD_VARIABLE "TRACEREC_PASSWORD"
#define TR_JUMP_PASSWORD_VARIABLE "TRACEREC_JUMP_PASSWORD"

/* Adds a variable (NULL: none) to those two. Like the environment, this is for the whole process.
 */
void tr_secrets_withhold(const char *variable);
/* The environment without them. Every child is started with this. */
GStrv tr_child_environ_new(void);
