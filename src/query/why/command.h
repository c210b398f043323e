/* SPDX-License-Identifier: MIT */
/* A command that records again what a trace shows: on its board, with its program. */
#pragma once

#include "index/index.h"

/* "tracerec VERB --board B"; B is a placeholder for a trace that is no recording. */
GString *tr_command_new(const tr_index *index, const char *verb);
/* Takes it, and adds the duration, as a multiple of the trace's, and the program. */
char *tr_command_finish(GString *command, const tr_index *index, unsigned int factor);
