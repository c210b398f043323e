/*
 * Passwords and their like, which no child process may inherit and no log may show. Like the
 * environment, they are known to the whole process.
 */
#pragma once

#include <glib.h>

#define TR_PASSWORD_VARIABLE "TRACEREC_PASSWORD"
#define TR_JUMP_PASSWORD_VARIABLE "TRACEREC_JUMP_PASSWORD"

/* Adds a variable (NULL: none) to those two. Its value is a secret too. */
void tr_secrets_withhold(const char *variable);
/* The environment without them. Every child is started with this. */
GStrv tr_child_environ_new(void);

/* Adds a secret (NULL: none) that is in no variable, such as a typed one. */
void tr_secrets_add(const char *secret);
/* Adds the value of each line "token: VALUE", which is how a program hands one out. */
void tr_secrets_add_tokens(const char *text);
/* text with "[secret]" for each secret, plain or quoted, and for each private key in PEM form. */
GString *tr_secrets_hide_new(const char *text, size_t size);
