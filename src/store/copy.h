/* SPDX-License-Identifier: MIT */
/* Copying traces on the host. Each function makes the folders that `to` needs. */
#pragma once

#include "base/wait.h"

bool tr_copy_file(const char *from, const char *to, const struct tr_wait *wait,
		  GError **error) TR_MUST_CHECK;

/* The files of a folder and of those below it. Links are followed. */
bool tr_copy_folder(const char *from, const char *to, const struct tr_wait *wait,
		    GError **error) TR_MUST_CHECK;

/* What the manifest lists. Fails with TR_ERROR_CHECKSUM unless the copy matches it. */
bool tr_copy_recording(const char *from, const char *to, const struct tr_wait *wait,
		       GError **error) TR_MUST_CHECK;
