/* SPDX-License-Identifier: MIT */
/* Opens the input as a copy of the kernel's log. */
#include "harness.h"
#include "trace/format.h"

extern const struct tr_format tr_format_kmsg;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *path = store("input", data, size);

	if (tr_format_kmsg.recognise(path, data, MIN(size, 4096)))
		read_trace(path, size % 4 == 3 ? 0 : TR_OPEN_PARTIAL);
	return 0;
}
