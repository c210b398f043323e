/* What Ctrl-C, SIGTERM, SIGHUP and a closed pipe do to the one call of a command line. */
#pragma once

#include "api/op.h"

/* Gives call its stop and cancel, which live as long as the process. */
void tr_signals_watch(struct tr_call *call, unsigned int op_flags);

/* Whether the reader of stdout has gone: a closed terminal, or a `head` that has enough. */
bool tr_signals_reader_has_gone(void);
