/* SPDX-License-Identifier: MIT */
/* Opens the input as a trace in text or in Chrome's JSON. */
#include "harness.h"
#include "trace/format.h"

extern const struct tr_format tr_format_text, tr_format_chrome;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *path = store("input", data, size);
	bool is_utf16 = size >= 2 && memcmp(data, "\xff\xfe", 2) == 0;

	if (is_utf16 || tr_format_chrome.recognise(path, data, MIN(size, 4096)) ||
	    tr_format_text.recognise(path, data, MIN(size, 4096)))
		read_trace(path, TR_OPEN_PARTIAL);
	return 0;
}
