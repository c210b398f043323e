/*
 * The log of --verbose: each exchange with a board, with its time. Every line is made printable
 * and has the secrets of base/secrets.h taken out, so callers may pass anything.
 *
 *	[   0.412] bench: answer, status 0, 12 bytes
 *	[   0.412] bench: | Linux 6.1.0
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Whether this thread's lines go anywhere. Only needed to skip costly preparation. */
bool tr_log_is_on(void);
void tr_log(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* A script or an answer. Long text loses its middle, and of binary data only the size is given. */
void tr_log_text(const char *label, const void *bytes, size_t size);

/* Names the board that this thread's lines are about from now on; NULL for none. */
void tr_log_set_board(const char *name);

/* For a front, before it starts threads. The sink gets whole lines, from any thread. */
void tr_log_set_sink(void (*sink)(const char *lines));

/* Also appends this thread's lines to buffer, up to 16 MiB, until it is called with NULL. */
void tr_log_capture(GString *buffer);
