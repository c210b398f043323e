/* Making what was written outlast a power cut. */
#pragma once

#include "base/error.h"

/* A file's bytes, or a folder's names. */
bool tr_sync(const char *path, GError **error) TR_MUST_CHECK;

/* The folder that holds path, and with that its name. */
bool tr_sync_parent(const char *path, GError **error) TR_MUST_CHECK;
