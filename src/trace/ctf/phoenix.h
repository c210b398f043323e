/* The files of a Phoenix-RTOS kernel trace. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* N for channel_eventN and channel_metaN; -1 for any other name. */
int tr_phoenix_stream_cpu(const char *name);

/* Whether the file lacks the CPU's number, which the host must put in front. */
bool tr_phoenix_is_raw(const char *name, const uint8_t *head, size_t size);

/* Says what the folder lacks, and returns false. */
bool tr_phoenix_fail_raw(const char *folder, bool has_metadata, GError **error);
