/*
 * Unpacks the files of lzop, the one fast compressor in busybox. The LZO library is under the GPL,
 * so this follows the description of the LZO1X stream in the kernel's documentation.
 */
#pragma once

#include "base/error.h"

/* Fails with TR_ERROR_DAMAGED unless the file is whole and every block matches its checksum. */
GBytes *tr_lzop_unpack(GBytes *file, size_t max_bytes, GError **error) TR_MUST_CHECK;
