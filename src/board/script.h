/* Building shell text for a board. */
#pragma once

#include <glib.h>

/* Like printf(), without numbered arguments. Whatever is not a number is quoted as one word. */
char *tr_script_new(const char *format, ...) G_GNUC_PRINTF(1, 2);
char *tr_script_new_valist(const char *format, va_list args) G_GNUC_PRINTF(1, 0);
