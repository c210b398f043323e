/* The command line's observer: phases, progress and questions, on stderr. */
#pragma once

#include "api/op.h"

typedef struct tr_console tr_console;

/* A question ends unanswered when call is stopped or cancelled. */
tr_console *tr_console_new(const struct tr_call *call, bool quiet);
/* Erases the progress bar. */
void tr_console_free(tr_console *console);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_console, tr_console_free)

const struct tr_observer *tr_console_get_observer(const tr_console *console);

/* Whether fd is a terminal that understands escape sequences. */
bool tr_terminal_is_capable(int fd);
/* Of the terminal at fd, else $COLUMNS, else 100. */
int tr_terminal_columns(int fd);
