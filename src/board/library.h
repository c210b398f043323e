/*
 * The shell functions that a session's shell has, and those that it can be sent. Sending and
 * parsing them costs a slow board a millisecond for each kilobyte, so it gets only the ones that
 * are named. A file must therefore spell out the name of each function that it calls.
 */
#pragma once

#include <glib.h>

typedef struct tr_library tr_library;

tr_library *tr_library_new(void);
void tr_library_free(tr_library *library);

/* Makes the functions of an embedded .sh file known. */
void tr_library_add(tr_library *library, const char *embedded_path);
/* Appends all of such a file that the shell does not have yet. */
void tr_library_append_file(tr_library *library, const char *embedded_path, GString *text);
/* Appends the known functions that the script names, and those that they name. */
void tr_library_append_named(tr_library *library, const char *script, GString *text);
/* For a new shell, which has none. */
void tr_library_reset(tr_library *library);
