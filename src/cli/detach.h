/* Letting a command go on in the background, once it has come far enough. */
#pragma once

#include "base/error.h"

/*
 * Call it before any thread is started. It returns only in a new process, which has the terminal
 * for its questions and errors. The old one exits with its status, or with 0 at tr_detach_leave().
 */
bool tr_detach_begin(GError **error) TR_MUST_CHECK;

/* Gives up the terminal, the outputs, and all else that whoever started us may be waiting for. */
void tr_detach_leave(void);
