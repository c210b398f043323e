/* Results for people, on the command line. */
#pragma once

#include "api/op.h"

/* fprintf() for text that holds a board's or a file's words: control bytes are escaped. */
void tr_print(const struct tr_call *call, const char *format, ...) G_GNUC_PRINTF(2, 3);
